#include "writer/compact.h"

#include "writer/open_store.h"

batten_status bt_compact(const char *path, const batten_writer_options *options,
                         const bt_compaction *compaction, batten_error *err) {
    bt_settings settings = {0};
    bt_store *store = NULL;
    batten_status status = bt_settings_init(&settings, path, BT_COMPACT, options, err);
    if (status == BATTEN_OK) status = bt_store_open(&settings, &store, err);
    if (status == BATTEN_OK) {
        if (store->schema)
            status = bt_column_options_check_names(settings.columns, store->schema, err);
        if (status == BATTEN_OK) status = store->ops->compact(store, compaction, err);
        store->ops->tidy(store);
    }
    bt_release(store);
    status = bt_in_file(status, settings.path ? settings.path : path, err);
    bt_settings_free(&settings);
    return status;
}
