#include "writer/folder/edit.h"

#include <stdlib.h>

#include "writer/folder/columns.h"

enum { MAX_ATTEMPTS = 8, NO_SUCCESSOR = -1 };

typedef struct touched_part {
    const bt_part *part;
    int64_t successor; /* Its index on the stage. */
} touched_part;

/* One attempt at an edit. */
typedef struct editing {
    bt_commit_kind kind;
    const bt_change *change; /* NULL for a truncation, which keeps these rows: */
    int64_t keep;
    int64_t seen_version;

    bt_part_writer writer;
    bt_manifest *plan;
    bt_part_index index;
    batten_schema *part_schema; /* What the successors have. */
    bt_vec removed;             /* bt_span */
    bt_vec touched;
} editing;

static bool changes_schema(const editing *edit) {
    return edit->kind == BT_COMMIT_ADD_COLUMNS || edit->kind == BT_COMMIT_DROP_COLUMNS ||
           edit->kind == BT_COMMIT_UPDATE_METADATA;
}

static int64_t count_rows(const bt_vec *spans) {
    int64_t rows = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(spans, bt_span); i++)
        rows += BT_VEC_ITEMS(spans, bt_span)[i].count;
    return rows;
}

static batten_status check_conditions(const editing *edit, batten_error *err) {
    const bt_folder *folder = edit->writer.folder;
    if (edit->change && edit->change->has_if_version)
        BT_TRY(bt_folder_check_version(folder, edit->change->if_version, err));
    if (edit->kind != BT_COMMIT_ADD_COLUMNS || folder->manifest->last.rows <= edit->seen_version)
        return BATTEN_OK;
    return bt_fail(err, BATTEN_STALE,
                   "another writer has changed its rows, so the new columns may not match them");
}

static batten_status find_removed(editing *edit, batten_error *err) {
    int64_t rows = edit->plan->rows;
    if (edit->kind == BT_COMMIT_DELETE) {
        return bt_folder_find_rows(&edit->writer, edit->plan, &edit->index, edit->change->filter,
                                   &edit->removed, err);
    }
    bt_span span = {0};
    if (edit->kind == BT_COMMIT_TRUNCATE) span = (bt_span){edit->keep, rows - edit->keep};
    if (edit->kind == BT_COMMIT_KEEP_LAST) span.count = rows - edit->change->keep;
    if (span.count > 0) bt_vec_append(&edit->removed, &span, sizeof span);
    return bt_vec_check(&edit->removed, err);
}

static batten_status find_part_schema(editing *edit, batten_error *err) {
    const bt_manifest *plan = edit->plan;
    if (!changes_schema(edit))
        return bt_schema_of_parts(plan->schema, plan->partition_by, &edit->part_schema, err);
    const bt_change *change = edit->change;
    for (size_t i = 0; edit->kind == BT_COMMIT_DROP_COLUMNS && i < change->count; i++) {
        if (plan->partition_by &&
            bt_find_child(plan->partition_by, change->dropped[i], 0) != SIZE_MAX)
            return bt_fail(err, BATTEN_SCHEMA, "'%s' is a partition key", change->dropped[i]);
    }
    batten_schema *changed;
    BT_TRY(bt_change_schema(change, plan->schema, &changed, err));
    batten_status status = bt_schema_of_parts(changed, plan->partition_by, &edit->part_schema, err);
    bt_release(changed);
    return status;
}

static batten_status note_touched(editing *edit, const bt_part *part, bool has_successor,
                                  batten_error *err) {
    int64_t last_staged = (int64_t)bt_stage_count(&edit->writer.stage) - 1;
    touched_part touched = {part, has_successor ? last_staged : NO_SUCCESSOR};
    bt_vec_append(&edit->touched, &touched, sizeof touched);
    return bt_vec_check(&edit->touched, err);
}

static bool has_dropped_column(const editing *edit, const batten_schema *schema) {
    for (size_t i = 0; i < edit->change->count; i++) {
        if (bt_find_child(schema, edit->change->dropped[i], 0) != SIZE_MAX) return true;
    }
    return false;
}

/* Stages the part's successor, unless the edit turns out to leave it as it is. */
static batten_status rewrite_part(editing *edit, const bt_part *part, const bt_edit *steps,
                                  batten_error *err) {
    bt_part_writer *writer = &edit->writer;
    bt_file *file;
    bt_snapshot *snapshot = NULL;
    BT_TRY(bt_folder_open_checked_part(writer->folder, part, &file, err));
    batten_status status;
    BT_TRY_OR_DONE(bt_snapshot_open(file, &writer->settings->reading, &snapshot, err));
    if (edit->kind == BT_COMMIT_DROP_COLUMNS && !has_dropped_column(edit, snapshot->reader->schema))
        goto done;
    batten_bytes partition = edit->plan->partition_by ? bt_part_partition(part) : bt_text("");
    /* A part that only loses rows keeps its schema, even if narrow, so that no column is decoded.
     */
    const batten_schema *schema =
        changes_schema(edit) ? edit->part_schema : snapshot->reader->schema;
    BT_TRY_OR_DONE(
        bt_part_writer_open_edited(writer, partition, part, snapshot->reader, schema, steps, err));
    int64_t rows = part->rows;
    for (size_t i = 0; i < steps->removed_count; i++) rows -= steps->removed[i].count;
    BT_TRY_OR_DONE(bt_part_writer_check_rows(writer, rows, err));
    BT_TRY_OR_DONE(bt_part_writer_finish(writer, BT_MAX(part->commits, 1), part->bounds, err));
    status = note_touched(edit, part, true, err);
done:
    bt_release(snapshot);
    bt_release(file);
    return status;
}

static batten_status remove_from_part(editing *edit, const bt_part_segments *part, bt_vec *rows,
                                      batten_error *err) {
    rows->size = 0;
    bt_rows_in_part(part, &edit->removed, rows);
    BT_TRY(bt_vec_check(rows, err));
    int64_t count = count_rows(rows);
    /* An empty part goes too, since other libraries would take their schema from it. A truncation
     * leaves the one before its kept rows, and so stays a splice. */
    bool keeps_first_rows = edit->kind == BT_COMMIT_TRUNCATE && edit->keep > 0;
    if (count == 0 && (part->part->rows > 0 || keeps_first_rows)) return BATTEN_OK;
    if (count == part->part->rows) return note_touched(edit, part->part, false, err);
    bt_edit steps = {BT_VEC_ITEMS(rows, bt_span), BT_VEC_COUNT(rows, bt_span)};
    return rewrite_part(edit, part->part, &steps, err);
}

static batten_status stage_removal(editing *edit, batten_error *err) {
    bt_part_writer *writer = &edit->writer;
    bt_vec rows = {0};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < edit->index.count && status == BATTEN_OK; i++)
        status = remove_from_part(edit, &edit->index.parts[i], &rows, err);
    bt_vec_free(&rows);
    BT_TRY(status);
    if (edit->plan->partition_by || bt_stage_count(&writer->stage) > 0 ||
        BT_VEC_COUNT(&edit->touched, touched_part) < edit->index.count) {
        return BATTEN_OK;
    }
    /* With no part left, an empty one keeps the folder's format, and shows others its schema. */
    touched_part *first = BT_VEC_ITEMS(&edit->touched, touched_part);
    first->successor = 0;
    BT_TRY(bt_part_writer_open(writer, bt_text(""), first->part, edit->part_schema, err));
    return bt_part_writer_finish(writer, 1, "", err);
}

static batten_status stage_added_columns(editing *edit, batten_error *err) {
    bt_column_dealer dealer;
    batten_status status;
    BT_TRY_OR_DONE(
        bt_column_dealer_open(&dealer, &edit->writer, edit->plan, edit->change->added, err));
    for (size_t i = 0; i < edit->index.count; i++) {
        const bt_part_segments *part = &edit->index.parts[i];
        BT_TRY_OR_DONE(bt_column_dealer_start(&dealer, part, &edit->writer.bounds, err));
        BT_TRY_OR_DONE(rewrite_part(edit, part->part, &(bt_edit){.added = &dealer.feed}, err));
    }
    status = bt_column_dealer_finish(&dealer, err);
done:
    bt_column_dealer_free(&dealer);
    return status;
}

static batten_status stage_parts(editing *edit, batten_error *err) {
    if (edit->kind == BT_COMMIT_ADD_COLUMNS) return stage_added_columns(edit, err);
    if (!changes_schema(edit)) return stage_removal(edit, err);
    for (size_t i = 0; edit->kind == BT_COMMIT_DROP_COLUMNS && i < edit->index.count; i++)
        BT_TRY(rewrite_part(edit, edit->index.parts[i].part, &(bt_edit){0}, err));
    return BATTEN_OK;
}

static int by_address(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const touched_part *)a)->part;
    uintptr_t right = (uintptr_t)((const touched_part *)b)->part;
    return (left > right) - (left < right);
}

static batten_status conflict(batten_error *err) {
    return bt_fail(err, BATTEN_STALE, "another writer changed it during this edit; try again");
}

/* Lists the touched parts by where they now stand. */
static batten_status list_replaced(const editing *edit, bt_commit *commit, batten_error *err) {
    const bt_manifest *manifest = edit->writer.folder->manifest;
    size_t count = BT_VEC_COUNT(&edit->touched, touched_part);
    int64_t none = (int64_t)bt_stage_count(&edit->writer.stage);
    for (size_t i = 0; i < manifest->segment_count; i++) {
        const bt_part *part = manifest->segments[i].part;
        if (manifest->segments[i].part_row > 0) continue;
        /* A newer part may have a column that is being dropped. */
        if (changes_schema(edit) && part->version > edit->plan->version) return conflict(err);
        const touched_part *found = count == 0 ? NULL
                                               : bsearch(&(touched_part){part}, edit->touched.data,
                                                         count, sizeof *found, by_address);
        if (!found) continue;
        bt_pair pair = {(int64_t)i, found->successor == NO_SUCCESSOR ? none : found->successor};
        bt_vec_append(&commit->replaced, &pair, sizeof pair);
    }
    BT_TRY(bt_vec_check(&commit->replaced, err));
    return BT_VEC_COUNT(&commit->replaced, bt_pair) == count ? BATTEN_OK : conflict(err);
}

static batten_status prepare(void *context, bt_commit *commit, bool *is_wanted, batten_error *err) {
    const editing *edit = context;
    const bt_manifest *manifest = edit->writer.folder->manifest;
    *is_wanted = true;
    commit->kind = edit->kind;
    BT_TRY(check_conditions(edit, err));
    if (edit->kind != BT_COMMIT_UPDATE_METADATA) {
        if (manifest->last.edit > edit->plan->version) return conflict(err);
        BT_TRY(list_replaced(edit, commit, err));
        commit->is_rewrite = true;
    }
    if (changes_schema(edit)) {
        commit->partition_by = bt_retain(manifest->partition_by);
        return bt_change_schema(edit->change, manifest->schema, &commit->schema, err);
    }
    /* Batten 0.1 can read a truncation that is a splice. */
    if (edit->kind == BT_COMMIT_TRUNCATE && !manifest->partition_by &&
        manifest->rows == edit->plan->rows) {
        commit->is_rewrite = false;
        commit->keep = (size_t)BT_VEC_ITEMS(&commit->replaced, bt_pair)->first;
        commit->drop = manifest->segment_count - commit->keep;
        return BATTEN_OK;
    }
    bt_vec_append(&commit->removed, edit->removed.data, edit->removed.size);
    return bt_vec_check(&commit->removed, err);
}

static batten_status attempt(editing *edit, batten_error *err) {
    bt_folder *folder = edit->writer.folder;
    BT_TRY(bt_folder_catch_up(folder, err));
    BT_TRY(check_conditions(edit, err));
    if (!folder->manifest->schema) {
        return changes_schema(edit) ? bt_fail(err, BATTEN_SCHEMA, "it has no columns yet")
                                    : BATTEN_OK;
    }
    BT_TRY(bt_manifest_copy(folder->manifest, &edit->plan, err));
    BT_TRY(bt_part_index_new(edit->plan, &edit->index, err));
    BT_TRY(find_removed(edit, err));
    if (!changes_schema(edit) && edit->removed.size == 0) return BATTEN_OK;
    BT_TRY(find_part_schema(edit, err));
    BT_TRY(stage_parts(edit, err));
    size_t count = BT_VEC_COUNT(&edit->touched, touched_part);
    if (count > 1) qsort(edit->touched.data, count, sizeof(touched_part), by_address);
    return bt_folder_commit(folder, &edit->writer.stage, prepare, edit, err);
}

/* `request` has its first members and its writer's set. */
static batten_status edit_folder(const editing *request, int64_t *removed, batten_error *err) {
    batten_status status = BATTEN_STALE;
    int attempts = request->kind == BT_COMMIT_ADD_COLUMNS ? 1 : MAX_ATTEMPTS;
    for (; status == BATTEN_STALE && attempts > 0; attempts--) {
        editing edit = *request;
        status = attempt(&edit, err);
        *removed = status == BATTEN_OK ? count_rows(&edit.removed) : 0;
        bt_part_writer_discard(&edit.writer);
        bt_part_index_free(&edit.index);
        bt_release(edit.plan);
        bt_release(edit.part_schema);
        bt_vec_free(&edit.removed);
        bt_vec_free(&edit.touched);
    }
    return status;
}

batten_status bt_folder_truncate(bt_settings *settings, bt_folder *folder, int64_t keep,
                                 batten_error *err) {
    editing request = {BT_COMMIT_TRUNCATE, .keep = keep, .writer = {settings, folder}};
    return edit_folder(&request, &(int64_t){0}, err);
}

batten_status bt_folder_change(bt_settings *settings, bt_folder *folder, const bt_change *change,
                               int64_t seen_version, int64_t *removed, batten_error *err) {
    static const bt_commit_kind kinds[] = {
        [BT_CHANGE_KEEP_LAST] = BT_COMMIT_KEEP_LAST,
        [BT_CHANGE_DELETE] = BT_COMMIT_DELETE,
        [BT_CHANGE_ADD_COLUMNS] = BT_COMMIT_ADD_COLUMNS,
        [BT_CHANGE_DROP_COLUMNS] = BT_COMMIT_DROP_COLUMNS,
        [BT_CHANGE_METADATA] = BT_COMMIT_UPDATE_METADATA,
    };
    editing request = {kinds[change->kind], change, .seen_version = seen_version,
                       .writer = {settings, folder}};
    return edit_folder(&request, removed, err);
}
