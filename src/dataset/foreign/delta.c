#include "dataset/foreign/delta.h"

#include <stdio.h>
#include <stdlib.h>

#include "batten/json.h"
#include "dataset/foreign/delta_schema.h"
#include "dataset/names.h"
#include "dataset/partition.h"
#include "metadata/document.h"

enum { VERSION_DIGITS = 20 };

typedef struct file_action {
    const char *path;
    int64_t version;
    bool is_add, has_deletion_vector;
} file_action;

typedef struct replay {
    bt_foreign_table *table;
    int64_t version;
    bt_vec actions;
    bt_vec sidecars; /* The paths of the files that hold the rest of a checkpoint. */
    /* From the latest `metaData` and `protocol` actions. */
    const char *schema, *unknown_feature; /* In the table's arena, or NULL. */
    bt_vec partition_columns;
} replay;

/* The log has paths as URIs. Returns NULL without memory. */
static const char *decode_path(replay *log, const char *uri) {
    bt_vec path = {0};
    bt_unescape_name(bt_text(uri), &path);
    const char *kept = path.failed ? NULL : bt_arena_text(&log->table->arena, bt_vec_bytes(&path));
    bt_vec_free(&path);
    return kept;
}

static batten_status note_file(replay *log, const bt_json *action, bool is_add, batten_error *err) {
    if (bt_json_type_of(action) != BT_JSON_OBJECT) return BATTEN_OK;
    const char *uri = bt_json_string(bt_json_get(action, "path"));
    if (!uri) return bt_corrupt(err, "an action names no file");
    file_action noted = {decode_path(log, uri), log->version, is_add,
                         bt_json_get(bt_json_get(action, "deletionVector"), "storageType") != NULL};
    if (!noted.path) return bt_no_memory(err);
    bt_vec_append(&log->actions, &noted, sizeof noted);
    return bt_vec_check(&log->actions, err);
}

/* Whether the feature leaves data files as plain Parquet, or shows in the actions where not. */
static bool is_known_feature(const char *name) {
    static const char *const known[] = {"columnMapping", "deletionVectors", "timestampNtz",
                                        "typeWidening",  "v2Checkpoint",    "vacuumProtocolCheck",
                                        "variantType",   "variantShredding"};
    for (size_t i = 0; name && i < BT_COUNT_OF(known); i++) {
        if (strncmp(name, known[i], strlen(known[i])) == 0) return true; /* Or its `-preview`. */
    }
    return false;
}

static batten_status keep_text(replay *log, const bt_json *text, const char **out,
                               batten_error *err) {
    *out = bt_arena_text(&log->table->arena, bt_json_text(text));
    return *out ? BATTEN_OK : bt_no_memory(err);
}

static batten_status note_protocol(replay *log, const bt_json *protocol, batten_error *err) {
    if (bt_json_type_of(protocol) != BT_JSON_OBJECT) return BATTEN_OK;
    const bt_json *features = bt_json_get(protocol, "readerFeatures");
    log->unknown_feature = NULL;
    if (bt_json_type_of(features) != BT_JSON_ARRAY) return BATTEN_OK;
    for (const bt_json *name = bt_json_first(features); name; name = bt_json_next(features, name)) {
        if (!is_known_feature(bt_json_string(name)))
            return keep_text(log, name, &log->unknown_feature, err);
    }
    return BATTEN_OK;
}

static batten_status note_partition_columns(replay *log, const bt_json *names, batten_error *err) {
    log->partition_columns.size = 0;
    if (bt_json_type_of(names) != BT_JSON_ARRAY) return BATTEN_OK;
    for (const bt_json *name = bt_json_first(names); name; name = bt_json_next(names, name)) {
        const char *kept;
        BT_TRY(keep_text(log, name, &kept, err));
        bt_vec_append(&log->partition_columns, &kept, sizeof kept);
    }
    return bt_vec_check(&log->partition_columns, err);
}

static batten_status note_metadata(replay *log, const bt_json *metadata, batten_error *err) {
    if (bt_json_type_of(metadata) != BT_JSON_OBJECT) return BATTEN_OK;
    BT_TRY(note_partition_columns(log, bt_json_get(metadata, "partitionColumns"), err));
    const bt_json *schema = bt_json_get(metadata, "schemaString");
    log->schema = NULL;
    return schema ? keep_text(log, schema, &log->schema, err) : BATTEN_OK;
}

static batten_status apply_action(replay *log, const bt_json *action, batten_error *err) {
    BT_TRY(note_protocol(log, bt_json_get(action, "protocol"), err));
    BT_TRY(note_metadata(log, bt_json_get(action, "metaData"), err));
    BT_TRY(note_file(log, bt_json_get(action, "add"), true, err));
    BT_TRY(note_file(log, bt_json_get(action, "remove"), false, err));
    const char *sidecar = bt_json_string(bt_json_get(bt_json_get(action, "sidecar"), "path"));
    if (!sidecar) return BATTEN_OK;
    const char *path = bt_foreign_join(log->table, "_delta_log/_sidecars", bt_path_name(sidecar));
    if (!path) return bt_no_memory(err);
    bt_vec_append(&log->sidecars, &path, sizeof path);
    return bt_vec_check(&log->sidecars, err);
}

static batten_status apply_lines(replay *log, batten_bytes text, batten_error *err) {
    while (text.size > 0) {
        const uint8_t *newline = memchr(text.data, '\n', text.size);
        batten_bytes line = {text.data, newline ? (size_t)(newline - text.data) + 1 : text.size};
        (void)bt_bytes_take(&text, line.size);
        if (line.data[0] == '\n' || line.data[0] == '\r') continue;
        bt_json *action;
        BT_TRY(bt_json_parse(line, &action, err));
        batten_status status = apply_action(log, action, err);
        bt_free(action);
        BT_TRY(status);
    }
    return BATTEN_OK;
}

static int collect_text(void *text, const void *bytes, size_t size) {
    bt_vec_append(text, bytes, size);
    return 0;
}

/* A checkpoint's row has the same members as a line of the log, so it is read as one. */
static batten_status apply_rows(void *log, const batten_array *rows, bool ends_batch,
                                batten_error *err) {
    (void)ends_batch;
    bt_vec text = {0};
    batten_status status = batten_json_write_rows(rows, collect_text, &text, err);
    if (status == BATTEN_OK) status = bt_vec_check(&text, err);
    if (status == BATTEN_OK) status = apply_lines(log, bt_vec_bytes(&text), err);
    bt_vec_free(&text);
    return status;
}

static batten_status apply_file(replay *log, const char *path, batten_error *err) {
    bt_vec text = {0};
    bt_file *file = NULL;
    bt_snapshot *checkpoint = NULL;
    batten_status status;
    if (bt_ends_with(path, ".json")) {
        BT_TRY_OR_DONE(bt_foreign_read(log->table, path, &text, err));
        status = apply_lines(log, bt_vec_bytes(&text), err);
    } else {
        BT_TRY_OR_DONE(bt_foreign_open(log->table, path, &file, err));
        BT_TRY_OR_DONE(bt_snapshot_open(file, &log->table->access->options, &checkpoint, err));
        const bt_reader *reader = checkpoint->reader;
        status = bt_reader_visit(reader, bt_reader_rows(reader), apply_rows, log, err);
    }
    if (status != BATTEN_OK) bt_error_prefix(err, "%s: the Delta log's %s", log->table->root, path);
done:
    bt_release(checkpoint);
    bt_release(file);
    bt_vec_free(&text);
    return status;
}

/* What follows the version in the name of a log's file; NULL if the name has no version. */
static const char *after_version(const char *path, int64_t *version) {
    const char *name = bt_path_name(path);
    if (strspn(name, "0123456789") != VERSION_DIGITS) return NULL;
    *version = strtoll(name, NULL, 10);
    return *version < INT64_MAX ? name + VERSION_DIGITS : NULL;
}

/* How many files make up the checkpoint that starts at `paths[0]`; 0 if there is no whole one.
 * One of several files is named `<version>.checkpoint.<number>.<count>.parquet`. */
static size_t checkpoint_size(const char *const *paths, size_t left) {
    int64_t version, last_version;
    const char *rest = after_version(paths[0], &version);
    if (!rest || !bt_bytes_start_with(bt_text(rest), bt_text(".checkpoint."))) return 0;
    if (!bt_ends_with(rest, ".parquet") && !bt_ends_with(rest, ".json")) return 0;
    char *end;
    unsigned long long number = strtoull(rest + strlen(".checkpoint."), &end, 10);
    if (*end != '.') return 1;
    unsigned long long count = strtoull(end + 1, NULL, 10);
    if (number != 1 || count == 0 || count > left) return 0;
    const char *last = after_version(paths[count - 1], &last_version);
    return last && last_version == version && bt_ends_with(last, end) ? count : 0;
}

static batten_status apply_latest_checkpoint(replay *log, const char *const *paths, size_t count,
                                             batten_error *err) {
    size_t first = count, size = 0;
    while (first > 0 && size == 0) {
        first--;
        size = checkpoint_size(paths + first, count - first);
    }
    if (size > 0) (void)after_version(paths[first], &log->version);
    for (size_t i = 0; i < size; i++) BT_TRY(apply_file(log, paths[first + i], err));
    for (size_t i = 0, sidecars = BT_VEC_COUNT(&log->sidecars, const char *); i < sidecars; i++)
        BT_TRY(apply_file(log, BT_VEC_ITEMS(&log->sidecars, const char *)[i], err));
    return BATTEN_OK;
}

static batten_status apply_log(replay *log, const char *const *paths, size_t count,
                               batten_error *err) {
    BT_TRY(apply_latest_checkpoint(log, paths, count, err));
    for (size_t i = 0; i < count; i++) {
        int64_t version;
        const char *rest = after_version(paths[i], &version);
        if (!rest || strcmp(rest, ".json") != 0 || version <= log->version) continue;
        if (version != ++log->version)
            return bt_foreign_refuse(log->table, "its log lacks a version", err);
        BT_TRY(apply_file(log, paths[i], err));
    }
    if (log->version < 0) return bt_foreign_refuse(log->table, "its log has no version", err);
    return BATTEN_OK;
}

static batten_status check_features(const replay *log, batten_error *err) {
    if (log->schema && strstr(log->schema, "\"delta.columnMapping.physicalName\"")) {
        return bt_foreign_refuse(log->table, "column mapping stores its columns under other names",
                                 err);
    }
    if (!log->unknown_feature) return BATTEN_OK;
    char reason[160];
    (void)snprintf(reason, sizeof reason, "it needs the feature '%.100s', which Batten lacks",
                   log->unknown_feature);
    return bt_foreign_refuse(log->table, reason, err);
}

static batten_status declare_schema(const replay *log, batten_error *err) {
    if (!log->schema) return BATTEN_OK;
    batten_status status = bt_delta_parse_schema(log->schema, &log->table->schema, err);
    if (status != BATTEN_OK) bt_error_prefix(err, "%s: the Delta log's schema", log->table->root);
    return status;
}

/* One version removes a file and adds it again to change its deletion vector, so adds go last. */
static int by_path_and_age(const void *left, const void *right) {
    const file_action *a = left, *b = right;
    int order = strcmp(a->path, b->path);
    if (order != 0) return order;
    return a->version == b->version ? a->is_add - b->is_add : a->version < b->version ? -1 : 1;
}

/* The values are taken from the paths. Writers need not put them there, and some do not escape a
 * name that has a slash or an equals sign. */
static batten_status check_partitions(const replay *log, const char *path, batten_error *err) {
    for (size_t i = 0; i < BT_VEC_COUNT(&log->partition_columns, const char *); i++) {
        const char *name = BT_VEC_ITEMS(&log->partition_columns, const char *)[i];
        bool is_in_path;
        BT_TRY(bt_partition_has_key((bt_location){path, 0}, name, &is_in_path, err));
        const batten_schema *column = bt_field_named(log->table->schema, name);
        bool is_binary = column && column->type == BATTEN_TYPE_BINARY;
        if (is_in_path && !is_binary) continue;
        char reason[160];
        (void)snprintf(reason, sizeof reason, "%s '%.100s'",
                       is_binary ? "it is partitioned by the binary column"
                                 : "only its log has the partition values of",
                       name);
        return bt_foreign_refuse(log->table, reason, err);
    }
    return BATTEN_OK;
}

static batten_status add_live_files(replay *log, batten_error *err) {
    file_action *actions = BT_VEC_ITEMS(&log->actions, file_action);
    size_t count = BT_VEC_COUNT(&log->actions, file_action);
    if (count > 1) qsort(actions, count, sizeof *actions, by_path_and_age);
    for (size_t i = 0; i < count; i++) {
        bool is_latest = i + 1 == count || strcmp(actions[i].path, actions[i + 1].path) != 0;
        if (!is_latest || !actions[i].is_add) continue;
        if (actions[i].has_deletion_vector)
            return bt_foreign_refuse(log->table, "deletion vectors hide some of its rows", err);
        BT_TRY(check_partitions(log, actions[i].path, err));
        BT_TRY(bt_foreign_add_file(log->table, actions[i].path, err));
    }
    return BATTEN_OK;
}

batten_status bt_delta_find_files(bt_foreign_table *table, batten_error *err) {
    replay log = {.table = table, .version = -1};
    bt_vec paths = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_foreign_list(table, "_delta_log", false, &paths, err));
    BT_TRY_OR_DONE(apply_log(&log, BT_VEC_ITEMS(&paths, const char *),
                             BT_VEC_COUNT(&paths, const char *), err));
    BT_TRY_OR_DONE(check_features(&log, err));
    BT_TRY_OR_DONE(declare_schema(&log, err));
    status = add_live_files(&log, err);
done:
    bt_vec_free(&paths);
    bt_vec_free(&log.actions);
    bt_vec_free(&log.sidecars);
    bt_vec_free(&log.partition_columns);
    return status;
}
