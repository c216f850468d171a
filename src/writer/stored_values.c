#include "writer/stored_values.h"

#include "dataset/fragment.h"

static batten_status search(bt_stored_values *stored, const bt_path *path, bool *found,
                            batten_error *err) {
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

batten_status bt_stored_values_search(void *context, const bt_path *path, bool *found,
                                      batten_error *err) {
    return bt_assume_value_if_unreadable(search(context, path, found, err), found);
}

void bt_stored_values_close(bt_stored_values *stored) {
    bt_value_finder_free(&stored->finder);
    batten_dataset_release(stored->dataset);
    stored->dataset = NULL;
}
