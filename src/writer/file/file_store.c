#include "writer/file/file_store.h"

#include "metadata/foreign.h"
#include "writer/file/upkeep.h"

typedef struct file_store {
    bt_store base;
    bt_log_file log;
    bt_upkeep upkeep;
    batten_schema *pending; /* The open commit's schema, if it is not the store's. */
} file_store;

static void set_pending(file_store *store, const batten_schema *schema) {
    batten_schema *before = store->pending;
    store->pending = bt_retain(schema);
    bt_release(before);
}

/* A rewrite that is under way has copied what the edit is about to change. It is finished first,
 * unless this commit has rows already, which that would publish too early. */
static batten_status begin_edit(file_store *store, bt_log_state *state, batten_error *err) {
    bt_log_file *log = &store->log;
    if (store->upkeep.draft.encoder && log->appender &&
        bt_appender_has_open_commit(log->appender)) {
        bt_upkeep_cancel(&store->upkeep);
        bt_locked_file_remove_temporary(&log->locked);
    }
    BT_TRY(bt_upkeep_finish(&store->upkeep, err));
    return bt_log_file_read(log, state, err);
}

/* ---- Appending ---- */

static batten_status widen(file_store *store, const batten_schema *schema, batten_error *err) {
    bt_log_state state = {0};
    batten_status status = begin_edit(store, &state, err);
    if (status == BATTEN_OK)
        status = bt_log_file_edit(&store->log, &state, schema, (bt_edit){0}, err);
    bt_log_state_free(&state);
    set_pending(store, schema);
    /* A log that merges is looked at soon enough, and in step with its tiers. */
    if (!store->base.settings->merges) bt_upkeep_wake(&store->upkeep);
    return status;
}

static batten_status write_batch(bt_store *base, const batten_schema *schema,
                                 batten_array *const *chunks, size_t count, batten_error *err) {
    file_store *store = (file_store *)base;
    const batten_schema *current = store->pending ? store->pending : base->schema;
    bool fits = current && bt_same_type_and_metadata(schema, current);
    if (fits && count == 0) return BATTEN_OK;
    if (fits) BT_TRY(bt_log_file_can_append(&store->log, &fits, err));
    if (!fits) BT_TRY(widen(store, schema, err));
    return count > 0 ? bt_log_file_append(&store->log, chunks, count, err) : BATTEN_OK;
}

static batten_status commit(bt_store *base, batten_error *err) {
    file_store *store = (file_store *)base;
    BT_TRY(bt_log_file_commit(&store->log, err));
    bt_store_set_state(base, store->pending ? store->pending : base->schema, store->log.rows);
    set_pending(store, NULL);
    bt_store_warn_of_row_groups(base, store->log.batch_count);
    return BATTEN_OK;
}

static void rollback(bt_store *base) {
    file_store *store = (file_store *)base;
    bt_upkeep_cancel(&store->upkeep);
    bt_log_file_rollback(&store->log);
    set_pending(store, NULL);
}

/* ---- Changing what is stored ---- */

static batten_status commit_edit(file_store *store, const bt_log_state *state,
                                 const batten_schema *schema, bt_edit edit, batten_error *err) {
    bool keeps_schema = schema == store->base.schema;
    BT_TRY(bt_log_file_edit(&store->log, state, keeps_schema ? state->reader->schema : schema, edit,
                            err));
    if (edit.added) BT_TRY(bt_row_feed_finish(edit.added, err));
    set_pending(store, schema);
    bt_upkeep_wake(&store->upkeep);
    return commit(&store->base, err);
}

static batten_status truncate_rows(bt_store *base, int64_t keep, batten_error *err) {
    file_store *store = (file_store *)base;
    BT_TRY(bt_store_check_keep(base, keep, err));
    if (keep == base->rows) return BATTEN_OK;
    bt_log_state state = {0};
    batten_schema *schema = NULL;
    bt_edit edit = {&(bt_span){keep, base->rows - keep}, 1, .states_from = INT64_MAX};
    /* Other rows will take the places of the removed ones, and must not pass for them. */
    batten_status status = bt_log_file_new_term(&store->log, err);
    if (status == BATTEN_OK) status = begin_edit(store, &state, err);
    if (status == BATTEN_OK) status = bt_foreign_metadata_remove_rows(base->schema, &schema, err);
    if (status == BATTEN_OK) status = commit_edit(store, &state, schema, edit, err);
    bt_release(schema);
    bt_log_state_free(&state);
    return status;
}

/* Gives the rows from the first affected one a new term, and notes that in the history. */
static batten_status note_change(file_store *store, const bt_change *change, bt_log_state *state,
                                 bt_edit *edit, batten_error *err) {
    BT_TRY(bt_log_file_new_term(&store->log, err));
    bt_terms *terms = &state->lineage.terms;
    bt_history_entry entry = {.terms = terms,
                              .rows = store->base.rows,
                              .removed = edit->removed,
                              .removed_count = edit->removed_count,
                              .dropped = change->dropped,
                              .dropped_count = change->dropped ? change->count : 0};
    /* It is not the writer's own term, which the next rows get even if this change fails. */
    BT_TRY(bt_term_draw(&entry.term, err));
    if (entry.rows > 0) BT_TRY(bt_history_add(&state->history, &entry, err));
    edit->states_from = bt_history_first_row(&entry);
    bt_terms_set_from(terms, edit->states_from, entry.term);
    return bt_vec_check(&terms->runs, err);
}

static batten_status find_removed(const file_store *store, const bt_change *change,
                                  const bt_reader *reader, bt_vec *out, batten_error *err) {
    if (change->kind == BT_CHANGE_DELETE)
        return bt_find_passing_rows(reader, reader->schema, change->filter, out, err);
    if (change->kind == BT_CHANGE_KEEP_LAST)
        bt_vec_append(out, &(bt_span){0, store->base.rows - change->keep}, sizeof(bt_span));
    return bt_vec_check(out, err);
}

static batten_status make_change(bt_store *base, const bt_change *change, int64_t *removed,
                                 batten_error *err) {
    file_store *store = (file_store *)base;
    int64_t rows = base->rows;
    *removed = 0;
    if (change->kind == BT_CHANGE_KEEP_LAST && change->keep >= rows) return BATTEN_OK;
    bt_log_state state = {0};
    bt_vec spans = {0};
    batten_schema *schema = NULL;
    batten_status status;
    bool removes_rows = change->kind == BT_CHANGE_KEEP_LAST || change->kind == BT_CHANGE_DELETE;
    BT_TRY_OR_DONE(removes_rows ? bt_foreign_metadata_remove_rows(base->schema, &schema, err)
                                : bt_change_schema(change, base->schema, &schema, err));
    BT_TRY_OR_DONE(begin_edit(store, &state, err));
    BT_TRY_OR_DONE(find_removed(store, change, state.reader, &spans, err));
    bt_edit edit = {BT_VEC_ITEMS(&spans, bt_span), BT_VEC_COUNT(&spans, bt_span),
                    .added = change->added, .states_from = INT64_MAX};
    if (change->kind == BT_CHANGE_DELETE && edit.removed_count == 0) {
        status = commit(base, err);
        goto done;
    }
    if (change->kind != BT_CHANGE_METADATA)
        BT_TRY_OR_DONE(note_change(store, change, &state, &edit, err));
    BT_TRY_OR_DONE(commit_edit(store, &state, schema, edit, err));
    *removed = rows - base->rows;
done:
    bt_release(schema);
    bt_vec_free(&spans);
    bt_log_state_free(&state);
    return status;
}

/* ---- Compacting ---- */

typedef struct compacting {
    file_store *store;
    const bt_compaction *compaction;
} compacting;

static batten_status write_compacted(void *context, batten_array *const *chunks, size_t count,
                                     batten_error *err) {
    const compacting *state = context;
    bt_draft *draft = &state->store->log.draft;
    BT_TRY(bt_draft_write(draft, chunks, count, err));
    bt_compaction_report(state->compaction, draft->encoder->row_count, state->store->base.rows);
    return BATTEN_OK;
}

static batten_status compact(bt_store *base, const bt_compaction *compaction, batten_error *err) {
    file_store *store = (file_store *)base;
    bt_log_file *log = &store->log;
    bt_batcher batcher = bt_batcher_for(base->settings->format, base->settings->batch_rows, true,
                                        write_compacted, &(compacting){store, compaction});
    bt_log_state state = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_log_file_read(log, &state, err));
    BT_TRY_OR_DONE(bt_log_file_open_draft(log, &log->draft, &state, base->schema, false, err));
    log->draft.encoder->terms = &state.lineage.terms;
    log->draft.encoder->commits = 1;
    BT_TRY_OR_DONE(bt_draft_copy(&log->draft, log->locked.file, INT64_MAX, &batcher, err));
    BT_TRY_OR_DONE(bt_batcher_flush(&batcher, err));
    status = commit(base, err);
done:
    bt_batcher_clear(&batcher);
    bt_log_state_free(&state);
    return status;
}

/* ---- Opening and closing ---- */

static batten_status upkeep(bt_store *base, bool *has_more, batten_error *err) {
    return bt_upkeep_step(&((file_store *)base)->upkeep, has_more, err);
}

static batten_status close_file(bt_store *base, batten_error *err) {
    file_store *store = (file_store *)base;
    if (base->settings->purpose == BT_APPEND) BT_TRY(bt_upkeep_close(&store->upkeep, err));
    return bt_log_file_close(&store->log, err);
}

static void tidy(bt_store *base) {
    bt_locked_file_remove_temporary(&((file_store *)base)->log.locked);
}

static void end_store(void *object) {
    file_store *store = object;
    bt_upkeep_cancel(&store->upkeep);
    bt_log_file_free(&store->log);
    bt_release(store->pending);
    bt_release(store->base.schema);
}

batten_status bt_file_store_open(bt_settings *settings, bt_store **out, batten_error *err) {
    static const bt_store_ops ops = {.write = write_batch,
                                     .commit = commit,
                                     .rollback = rollback,
                                     .truncate = truncate_rows,
                                     .compact = compact,
                                     .close = close_file,
                                     .tidy = tidy,
                                     .change = make_change,
                                     .upkeep = upkeep};
    file_store *store = bt_shared_new(sizeof *store, end_store);
    *out = (bt_store *)store;
    if (!store) return bt_no_memory(err);
    store->base = (bt_store){&ops, settings};
    store->log.locked.settings = settings;
    store->upkeep.log = &store->log;
    BT_TRY(bt_log_file_open(&store->log, &store->base.schema, err));
    store->base.rows = store->log.rows;
    return settings->purpose == BT_WRITE_WHOLE ? bt_store_check_overwrite(settings, err)
                                               : BATTEN_OK;
}
