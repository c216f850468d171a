#include "writer/stored_values.h"

#include "dataset/fragment.h"

batten_status bt_stored_values_search(void *context, const bt_path *path, bool *found,
                                      batten_error *err) {
    bt_stored_values *stored = context;
    *found = false;
    if (!stored->dataset) {
        batten_dataset_options options = {.struct_size = sizeof options,
                                          .filesystem = stored->settings->filesystem};
        BT_TRY(batten_dataset_open(stored->settings->path, &options, &stored->dataset, err));
    }
    /* A field that came late has its values in the last files. */
    for (int64_t end = batten_dataset_num_rows(stored->dataset); end > 0 && !*found;) {
        bt_opened opened = {0};
        BT_TRY(bt_open_row(stored->dataset, end - 1, &opened, err));
        batten_status status = bt_find_value(&stored->finder, opened.reader, path, found, err);
        *found |= stored->settings->partition_by && bt_may_be_partition_key(opened.reader, path);
        end = opened.rows.start;
        bt_opened_release(&opened);
        BT_TRY(status);
    }
    return BATTEN_OK;
}

void bt_stored_values_close(bt_stored_values *stored) {
    bt_value_finder_free(&stored->finder);
    batten_dataset_release(stored->dataset);
    stored->dataset = NULL;
}

batten_status bt_widen_stored_schema(const bt_settings *settings, const batten_schema *current,
                                     bt_typed_data incoming, batten_schema **out,
                                     batten_error *err) {
    bt_stored_values stored = {settings};
    bt_census census = {bt_stored_values_search, &stored};
    batten_status status =
        bt_field_widen((bt_typed_data){current, &census}, incoming, NULL, out, err);
    bt_census_free(&census);
    bt_stored_values_close(&stored);
    return status;
}
