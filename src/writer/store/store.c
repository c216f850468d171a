#include "writer/store/store.h"

#include <errno.h>
#include <inttypes.h>

#include "parquet/write/encoder.h"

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

batten_status bt_store_check_overwrite(const bt_settings *settings, batten_error *err) {
    if (!settings->no_overwrite) return BATTEN_OK;
    batten_file_info info;
    bool exists;
    BT_TRY(bt_path_info(settings->filesystem, settings->path, &info, &exists, err));
    return exists ? bt_store_exists(err) : BATTEN_OK;
}

void bt_store_warn_of_row_groups(bt_store *store, int64_t count) {
    if (store->settings->format != BATTEN_FORMAT_PARQUET ||
        count <= BT_PARQUET_PORTABLE_ROW_GROUPS || store->has_warned_of_row_groups) {
        return;
    }
    store->has_warned_of_row_groups = true;
    bt_warn(store->settings,
            "it has over %d row groups, where some readers stop; compact mends that",
            BT_PARQUET_PORTABLE_ROW_GROUPS);
}
