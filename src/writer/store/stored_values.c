#include "writer/store/stored_values.h"

#include "commit/folder/load.h"
#include "dataset/fragment.h"

batten_status bt_open_stored(const bt_settings *settings, batten_dataset **out, batten_error *err) {
    batten_dataset_options options = {.struct_size = sizeof options,
                                      .filesystem = settings->filesystem};
    return batten_dataset_open(settings->path, &options, out, err);
}

/* A folder that nobody has committed to yet has no log, and is no dataset. */
static batten_status has_log(const bt_settings *settings, bool *out, batten_error *err) {
    bt_log *log;
    BT_TRY(bt_log_find(settings->filesystem, settings->path, &log, err));
    *out = log->exists;
    bt_release(log);
    return BATTEN_OK;
}

batten_status bt_read_last_row(const bt_settings *settings, batten_array **out, batten_error *err) {
    *out = NULL;
    bool exists = true;
    if (settings->is_folder) BT_TRY(has_log(settings, &exists, err));
    if (!exists) return BATTEN_OK;
    batten_dataset *dataset;
    BT_TRY(bt_open_stored(settings, &dataset, err));
    int64_t rows = batten_dataset_num_rows(dataset);
    batten_status status = rows > 0 ? batten_dataset_row(dataset, rows - 1, out, err) : BATTEN_OK;
    batten_dataset_release(dataset);
    return status;
}

static batten_status search(bt_stored_values *stored, const bt_path *path, bool *found,
                            batten_error *err) {
    *found = false;
    if (!stored->dataset) BT_TRY(bt_open_stored(stored->settings, &stored->dataset, err));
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
