/* A folder's history, as a table with a row for each commit. */
#include "batten/builder.h"
#include "batten/maintain.h"
#include "commit/folder/load.h"

static batten_status add_commit(void *context, const bt_commit *commit, bt_effect effect,
                                batten_error *err) {
    (void)err;
    batten_builder *rows = context;
    batten_builder_begin_record(rows);
    batten_builder_int(batten_builder_key(rows, "version"), commit->version);
    if (commit->time > 0) {
        batten_builder_timestamp(batten_builder_key(rows, "time"), commit->time,
                                 BATTEN_MICROSECONDS, "UTC");
    }
    batten_builder_string(batten_builder_key(rows, "operation"), bt_commit_kind_name(commit->kind));
    batten_builder_int(batten_builder_key(rows, "rows"), effect.added);
    batten_builder_int(batten_builder_key(rows, "removed_rows"), effect.removed);
    batten_builder_int(batten_builder_key(rows, "total_rows"), effect.total);
    if (commit->key.data) {
        batten_builder_string_sized(batten_builder_key(rows, "key"), (const char *)commit->key.data,
                                    commit->key.size);
    }
    batten_builder_end(rows);
    return BATTEN_OK;
}

static batten_status history_schema(batten_schema **out, batten_error *err) {
    static const batten_schema plans[] = {
        {"version", BATTEN_TYPE_INT64},
        {"time", BATTEN_TYPE_TIMESTAMP, true, .unit = BATTEN_MICROSECONDS, .time_zone = "UTC"},
        {"operation", BATTEN_TYPE_STRING},
        {"rows", BATTEN_TYPE_INT64},
        {"removed_rows", BATTEN_TYPE_INT64},
        {"total_rows", BATTEN_TYPE_INT64},
        {"key", BATTEN_TYPE_STRING, true},
    };
    batten_schema *fields[BT_COUNT_OF(plans)] = {0};
    batten_schema plan = {
        .type = BATTEN_TYPE_STRUCT, .child_count = BT_COUNT_OF(plans), .children = fields};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < BT_COUNT_OF(plans) && status == BATTEN_OK; i++)
        status = bt_schema_new(&plans[i], &fields[i], err);
    if (status == BATTEN_OK) status = bt_schema_new(&plan, out, err);
    for (size_t i = 0; i < BT_COUNT_OF(plans); i++) bt_release(fields[i]);
    return status;
}

static batten_status tabulate(bt_log *log, batten_table **out, batten_error *err) {
    batten_builder *builder;
    BT_TRY(batten_builder_new(&builder, err));
    bt_replay replay = {.visit = add_commit, .context = builder};
    batten_schema *schema = NULL;
    batten_array *rows = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_log_replay(log, &replay, err));
    BT_TRY_OR_DONE(history_schema(&schema, err));
    BT_TRY_OR_DONE(batten_builder_finish(builder, schema, &rows, err));
    status = batten_table_new(batten_array_schema(rows), &rows, 1, out, err);
done:
    bt_release(rows);
    bt_release(schema);
    bt_release(replay.manifest);
    batten_builder_free(builder);
    return status;
}

batten_status batten_history(const char *folder, const batten_maintain_options *options,
                             batten_table **out, batten_error *err) {
    *out = NULL;
    batten_maintain_options known;
    BT_TRY(bt_options_copy(&known, sizeof known, options, err));
    const batten_filesystem *filesystem;
    BT_TRY(bt_filesystem_copy(known.filesystem, &filesystem, err));
    bt_log *log = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_log_find(filesystem, folder, &log, err));
    status = log->exists ? tabulate(log, out, err) : bt_no_versions(filesystem, folder, err);
done:
    bt_release(log);
    bt_release(filesystem);
    return bt_in_file(status, folder, err);
}
