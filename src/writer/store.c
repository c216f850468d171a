#include "writer/store.h"

#include <errno.h>
#include <inttypes.h>

#include "writer/partition.h"

batten_status bt_store_open(bt_settings *settings, bt_store **out, batten_error *err) {
    batten_status status = settings->partition_by ? bt_partition_store_open(settings, out, err)
                           : settings->is_folder  ? bt_folder_store_open(settings, out, err)
                                                  : bt_file_store_open(settings, out, err);
    if (status == BATTEN_OK || !*out) return status;
    (*out)->ops->tidy(*out);
    bt_release(*out);
    *out = NULL;
    return status;
}

void bt_store_set_state(bt_store *store, const batten_schema *schema, int64_t rows) {
    batten_schema *before = store->schema;
    store->schema = bt_retain(schema);
    store->rows = rows;
    bt_release(before);
}

batten_status bt_store_check_keep(const bt_store *store, int64_t keep, batten_error *err) {
    if (keep >= 0 && keep <= store->rows) return BATTEN_OK;
    return bt_fail(err, BATTEN_OUT_OF_RANGE, "cannot keep %" PRId64 " rows of %" PRId64, keep,
                   store->rows);
}

batten_status bt_store_exists(batten_error *err) {
    bt_error_set(err, BATTEN_IO, "it exists already");
    if (err) err->system_errno = EEXIST;
    return BATTEN_IO;
}
