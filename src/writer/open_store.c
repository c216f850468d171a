#include "writer/open_store.h"

#include "writer/object_store.h"
#include "writer/partition.h"

static batten_status open_by_kind(bt_settings *settings, bt_store **out, batten_error *err) {
    if (settings->is_folder) return bt_folder_store_open(settings, out, err);
    if (settings->partition_by) return bt_partition_store_open(settings, out, err);
    if (bt_is_object_store(settings->filesystem)) return bt_object_store_open(settings, out, err);
    return bt_file_store_open(settings, out, err);
}

batten_status bt_store_open(bt_settings *settings, bt_store **out, batten_error *err) {
    batten_status status = open_by_kind(settings, out, err);
    if (status == BATTEN_OK || !*out) return status;
    (*out)->ops->tidy(*out);
    bt_release(*out);
    *out = NULL;
    return status;
}
