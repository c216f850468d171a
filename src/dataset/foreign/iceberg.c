#include "dataset/foreign/iceberg.h"

#include <stdlib.h>

#include "dataset/names.h"

/* The item of an array whose member `key` equals `id`, or NULL. */
static const bt_json *find_by_id(const bt_json *items, const char *key, const bt_json *id) {
    int64_t wanted, found;
    if (bt_json_type_of(items) != BT_JSON_ARRAY || !bt_json_int64(id, &wanted)) return NULL;
    for (const bt_json *item = bt_json_first(items); item; item = bt_json_next(items, item)) {
        if (bt_json_int64(bt_json_get(item, key), &found) && found == wanted) return item;
    }
    return NULL;
}

static bool keeps_fields(const bt_json *earlier, const bt_json *current) {
    const bt_json *fields = bt_json_get(earlier, "fields");
    if (bt_json_type_of(fields) != BT_JSON_ARRAY) return true;
    for (const bt_json *old = bt_json_first(fields); old; old = bt_json_next(fields, old)) {
        const bt_json *now =
            find_by_id(bt_json_get(current, "fields"), "id", bt_json_get(old, "id"));
        if (!now || bt_json_get(now, "initial-default") ||
            !bt_bytes_equal(bt_json_text(bt_json_get(old, "name")),
                            bt_json_text(bt_json_get(now, "name"))) ||
            !keeps_fields(bt_json_get(old, "type"), bt_json_get(now, "type"))) {
            return false;
        }
    }
    return true;
}

/* Iceberg renames and drops columns without rewriting a file. */
static bool only_gained_columns(const bt_json *metadata) {
    const bt_json *schemas = bt_json_get(metadata, "schemas");
    if (bt_json_type_of(schemas) != BT_JSON_ARRAY) return true;
    const bt_json *current =
        find_by_id(schemas, "schema-id", bt_json_get(metadata, "current-schema-id"));
    for (const bt_json *old = bt_json_first(schemas); old; old = bt_json_next(schemas, old)) {
        if (!keeps_fields(old, current)) return false;
    }
    return true;
}

/* A summary has its numbers as text. Returns -1 for one that is absent. */
static long long summary_total(const bt_json *snapshot, const char *key) {
    const char *text = bt_json_string(bt_json_get(bt_json_get(snapshot, "summary"), key));
    return text ? strtoll(text, NULL, 10) : -1;
}

static batten_status check_snapshot(const bt_foreign_table *table, const bt_json *metadata,
                                    batten_error *err) {
    const bt_json *snapshot = find_by_id(bt_json_get(metadata, "snapshots"), "snapshot-id",
                                         bt_json_get(metadata, "current-snapshot-id"));
    if (summary_total(snapshot, "total-delete-files") > 0)
        return bt_foreign_refuse(table, "delete files hide some of its rows", err);
    if (summary_total(snapshot, "total-data-files") !=
        (long long)BT_VEC_COUNT(&table->files, const char *)) {
        return bt_foreign_refuse(table, "its data files are not just those of its snapshot", err);
    }
    if (only_gained_columns(metadata)) return BATTEN_OK;
    return bt_foreign_refuse(table, "it has renamed, dropped or filled in columns", err);
}

batten_status bt_iceberg_find_files(bt_foreign_table *table, batten_error *err) {
    bt_vec paths = {0};
    bt_json *metadata = NULL;
    const char *latest = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_foreign_list(table, "metadata", false, &paths, err));
    for (size_t i = 0; i < BT_VEC_COUNT(&paths, const char *); i++) {
        const char *path = BT_VEC_ITEMS(&paths, const char *)[i];
        if (strstr(path, ".metadata.json")) latest = path;
    }
    if (!latest || strstr(latest, ".gz")) {
        status = bt_foreign_refuse(table, "its metadata is compressed", err);
        goto done;
    }
    BT_TRY_OR_DONE(bt_foreign_read_json(table, latest, &metadata, err));
    paths.size = 0;
    BT_TRY_OR_DONE(bt_foreign_list(table, "data", true, &paths, err));
    for (size_t i = 0; i < BT_VEC_COUNT(&paths, const char *); i++) {
        const char *path = BT_VEC_ITEMS(&paths, const char *)[i];
        if (!bt_is_hidden(bt_path_name(path), false) && bt_ends_with(path, ".parquet"))
            BT_TRY_OR_DONE(bt_foreign_add_file(table, path, err));
    }
    status = check_snapshot(table, metadata, err);
done:
    bt_free(metadata);
    bt_vec_free(&paths);
    return status;
}
