#include "writer/open_store.h"

#include "writer/file/file_store.h"
#include "writer/folder/folder_store.h"
#include "writer/write_once/object_store.h"
#include "writer/write_once/partition_store.h"

static batten_status open_by_kind(bt_settings *settings, bt_store **out, batten_error *err) {
    if (settings->has_if_version && settings->purpose != BT_WRITE_WHOLE)
        return bt_fail(err, BATTEN_INVALID, "the option `if_version` is for whole-file writes");
    if (settings->is_folder) return bt_folder_store_open(settings, out, err);
    if (settings->has_if_version)
        return bt_fail(err, BATTEN_UNSUPPORTED, "only a folder with a manifest has versions");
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
