#include "writer/committer.h"

#include "batten/builder.h"
#include "dataset/overhead.h"
#include "metadata/foreign.h"
#include "state/check.h"
#include "type/field.h"
#include "writer/dropped.h"
#include "writer/open_store.h"
#include "writer/storage_schema.h"
#include "writer/store/metadata.h"

#define LARGE_APPEND (64 * BT_MIB)

/* Measuring the overhead costs time for each batch, so it waits for this share of new commits. */
enum { OVERHEAD_CHECK_SHARE = 8, LEAST_COMMITS_BETWEEN_OVERHEAD_CHECKS = 64 };

static bool is_whole(const bt_committer *self) {
    return self->settings.purpose == BT_WRITE_WHOLE;
}

static void set_schema(bt_committer *self, const batten_schema *schema) {
    batten_schema *before = self->schema;
    self->schema = bt_retain(schema);
    bt_release(before);
}

static void start_next_commit(bt_committer *self) {
    bt_batcher_clear(&self->batcher);
    bt_stored_values_close(&self->stored);
    bt_fit_reset(&self->fit, self->schema, is_whole(self) ? 0 : self->store->rows);
    self->is_open = false;
}

batten_status bt_committer_check(const bt_committer *committer, batten_error *err) {
    if (committer->has_failed)
        return bt_fail(err, BATTEN_INVALID, "an earlier write failed, so the file is not written");
    return bt_check_unbroken(&committer->settings, err);
}

/* ---- Upkeep ---- */

batten_status bt_committer_upkeep(bt_committer *committer, bool *has_more, batten_error *err) {
    BT_ASSERT(!committer->is_open);
    bt_store *store = committer->store;
    *has_more = false;
    if (!store->ops->upkeep || committer->settings.durability.is_broken) return BATTEN_OK;
    batten_status status = store->ops->upkeep(store, has_more, err);
    /* The thread could report a failure only by giving up, and the rows are safe without upkeep. A
     * commit with a key is never the thread's, and rolling back would forget that key. */
    bool may_skip = committer->settings.flush_every > 0 && store->key.size == 0 &&
                    status != BATTEN_INTERRUPTED && !committer->settings.durability.is_broken;
    if (status == BATTEN_OK || !may_skip) return status;
    store->ops->rollback(store);
    *has_more = false;
    return BATTEN_OK;
}

/* Merging and reclaiming come before a commit rather than after it, so that a call which they make
 * fail has committed nothing. Under `flush_every` one step will do: the thread takes the others. */
static batten_status do_upkeep(bt_committer *self, batten_error *err) {
    bool has_more;
    do {
        BT_TRY(bt_committer_upkeep(self, &has_more, err));
    } while (has_more && self->settings.flush_every == 0);
    return BATTEN_OK;
}

static bool may_have_much_overhead(const bt_settings *settings, int64_t commit_count) {
    if (settings->is_folder) return commit_count > 1;
    batten_file_info info;
    return bt_path_info(settings->filesystem, settings->path, &info, NULL, NULL) == BATTEN_OK &&
           info.size > BT_LEAST_OVERHEAD;
}

/* A warning is not worth failing a commit for, so errors are ignored. */
static void warn_of_overhead(bt_committer *self) {
    const bt_settings *settings = &self->settings;
    int64_t count = self->commit_count++;
    if (settings->merges || is_whole(self) || !settings->warn || count < self->next_overhead_check)
        return;
    self->next_overhead_check =
        count + BT_MAX(LEAST_COMMITS_BETWEEN_OVERHEAD_CHECKS, count / OVERHEAD_CHECK_SHARE);
    batten_dataset *dataset;
    if (!may_have_much_overhead(settings, count) ||
        bt_open_stored(settings, &dataset, NULL) != BATTEN_OK) {
        return;
    }
    /* The parts and batches of earlier writers cost as much to measure as this one's. */
    int64_t stored = (int64_t)batten_dataset_num_files(dataset);
    if (!settings->is_folder) (void)batten_dataset_num_batches(dataset, &stored, NULL);
    self->next_overhead_check =
        BT_MAX(self->next_overhead_check, count + stored / OVERHEAD_CHECK_SHARE);
    uint64_t overhead;
    if (batten_dataset_overhead(dataset, &overhead, NULL) == BATTEN_OK && overhead > 0) {
        self->next_overhead_check = INT64_MAX;
        bt_warn(settings,
                "its small commits have %d MiB of overhead, over ten times their data; write it "
                "with merge=True (--merge), or compact it",
                (int)(overhead / BT_MIB));
    }
    batten_dataset_release(dataset);
}

/* ---- Adding rows ---- */

/* Brings the rows that wait for their batch to the open commit's schema. */
static batten_status cast_waiting_rows(bt_committer *self, batten_error *err) {
    bt_array_list *waiting = &self->batcher.pending;
    for (size_t i = 0; i < waiting->count; i++) {
        if (waiting->items[i]->schema == self->fit.schema) continue;
        batten_array *converted;
        BT_TRY(bt_array_cast(waiting->items[i], self->fit.schema, BT_EXACT, &converted, err));
        bt_release(waiting->items[i]);
        waiting->items[i] = converted;
    }
    return BATTEN_OK;
}

/* The chunks are the batcher's own list, if there are any. */
static batten_status take_batch(void *context, batten_array *const *chunks, size_t count,
                                batten_error *err) {
    bt_committer *self = context;
    BT_TRY(cast_waiting_rows(self, err));
    return self->store->ops->write(self->store, self->fit.schema, chunks, count, err);
}

static void start_batcher(bt_committer *self) {
    const bt_settings *settings = &self->settings;
    bool must_join = settings->partition_by || settings->flush_every > 0;
    self->batcher =
        bt_batcher_for(settings->format, settings->batch_rows, must_join, take_batch, self);
}

batten_status bt_committer_set_batch_rows(bt_committer *committer, int64_t rows,
                                          batten_error *err) {
    if (rows < 0) return bt_fail(err, BATTEN_INVALID, "the option `batch_rows` is out of range");
    BT_TRY(bt_batcher_flush(&committer->batcher, err)); /* Rows wait there in a whole-file write. */
    committer->settings.batch_rows = rows;
    start_batcher(committer);
    return BATTEN_OK;
}

static batten_status open_commit(bt_committer *self, batten_error *err) {
    if (!self->is_open) BT_TRY(do_upkeep(self, err));
    self->is_open = true;
    return BATTEN_OK;
}

batten_status bt_committer_add_rows(bt_committer *committer, const batten_array *rows,
                                    bool are_built, batten_error *err) {
    batten_array *kept, *fitted;
    BT_TRY(bt_without_dropped(&committer->dropped, rows, &kept, err));
    batten_schema *before = bt_retain(committer->fit.schema);
    batten_status status = bt_fit_rows(&committer->fit, kept, are_built, &fitted, err);
    bt_release(kept);
    if (!fitted) goto done;
    BT_TRY_OR_DONE(open_commit(committer, err));
    /* A cast that can fail belongs to this call. Others wait, so that many new keys cost one. */
    if (before && !bt_keeps_value_types(before, committer->fit.schema))
        BT_TRY_OR_DONE(cast_waiting_rows(committer, err));
    status = bt_batcher_add(&committer->batcher, fitted, err);
done:
    bt_release(fitted);
    bt_release(before);
    return status;
}

batten_status bt_committer_add_records(bt_committer *committer, batten_builder *records,
                                       bool follows_at_once, batten_error *err) {
    /* Rows that wait for more to fill their batch are copied. Large ones need not wait. */
    bool may_wait = !follows_at_once && batten_builder_size(records) < LARGE_APPEND;
    batten_array *rows;
    BT_TRY(
        bt_builder_finish(records, bt_fit_finish_options(&committer->fit, !may_wait), &rows, err));
    batten_status status = bt_committer_add_rows(committer, rows, true, err);
    if (status == BATTEN_OK && !may_wait) status = bt_batcher_flush(&committer->batcher, err);
    bt_release(rows);
    return status;
}

batten_status bt_committer_add_schema(bt_committer *committer, const batten_schema *schema,
                                      batten_error *err) {
    if (committer->fit.schema) return BATTEN_OK;
    BT_TRY(open_commit(committer, err));
    return bt_fit_schema(&committer->fit, schema, err);
}

/* ---- Ending a commit ---- */

static batten_status follow_store_schema(bt_committer *self, batten_error *err) {
    const batten_schema *stored = self->store->schema;
    bool *is_ahead = &self->store->is_ahead_of_writer;
    if (!stored || stored == self->schema || (self->schema && self->settings.declared)) {
        *is_ahead = stored && !bt_same_type_and_metadata(stored, self->schema);
        return BATTEN_OK;
    }
    batten_schema *shaped;
    batten_status status = BATTEN_OK;
    if (self->schema && self->settings.flush_every > 0)
        status = bt_note_dropped(&self->dropped, self->schema, stored, err);
    if (status == BATTEN_OK) status = bt_storage_schema(&self->settings, stored, &shaped, err);
    *is_ahead = status != BATTEN_OK;
    BT_TRY(status);
    set_schema(self, shaped);
    bt_release(shaped);
    return BATTEN_OK;
}

batten_status bt_committer_commit(bt_committer *committer, batten_error *err) {
    BT_TRY(bt_batcher_flush(&committer->batcher, err));
    if (committer->is_open) BT_TRY(take_batch(committer, NULL, 0, err));
    BT_TRY(committer->store->ops->commit(committer->store, err));
    set_schema(committer, committer->fit.schema);
    /* Other writers of a folder may have widened it. If this fails, the next commit tries again. */
    (void)follow_store_schema(committer, NULL);
    committer->was_overtaken = committer->settings.is_folder && committer->fit.schema &&
                               !bt_same_type_and_metadata(committer->schema, committer->fit.schema);
    start_next_commit(committer);
    warn_of_overhead(committer);
    return BATTEN_OK;
}

void bt_committer_rollback(bt_committer *committer) {
    start_next_commit(committer);
    committer->has_failed = is_whole(committer);
    committer->store->ops->rollback(committer->store);
}

/* Commits no more rows, so that a file of the writer's schema exists. */
static batten_status commit_schema(bt_committer *self, batten_error *err) {
    BT_TRY(open_commit(self, err));
    BT_TRY(bt_fit_schema(&self->fit, self->settings.metadata, err));
    return bt_committer_commit(self, err);
}

/* ---- Changing what is stored ---- */

batten_status bt_committer_truncate(bt_committer *committer, int64_t keep, batten_error *err) {
    if (is_whole(committer))
        return bt_fail(err, BATTEN_INVALID, "a whole-file write cannot be truncated");
    BT_TRY(do_upkeep(committer, err));
    batten_status status = committer->store->ops->truncate(committer->store, keep, err);
    (void)follow_store_schema(committer, NULL);
    start_next_commit(committer);
    return status;
}

/* What was known of the stored values no longer holds, and even a declared schema changes. */
static void follow_change(bt_committer *self) {
    const batten_schema *stored = self->store->schema;
    bt_census_free(&self->census);
    self->census = (bt_census){self->census.search, self};
    batten_schema *shaped = NULL;
    if (stored) (void)bt_storage_schema(&self->settings, stored, &shaped, NULL);
    set_schema(self, shaped ? shaped : stored);
    self->store->is_ahead_of_writer = false;
    bt_release(shaped);
    start_next_commit(self);
}

/* New columns are stored as they would be if they were appended. */
static batten_status shape_columns(const bt_settings *settings, bt_row_feed *columns,
                                   batten_error *err) {
    batten_schema *described, *readable = NULL, *stored = NULL;
    BT_TRY(bt_row_feed_describe(columns, &described, err));
    batten_status status = bt_field_with_float_scalars(described, false, &readable, err);
    if (status == BATTEN_OK) status = bt_storage_schema(settings, readable, &stored, err);
    if (status == BATTEN_OK) status = bt_check_state_types(NULL, stored, err);
    if (status == BATTEN_OK) bt_row_feed_cast_to(columns, stored);
    bt_release(stored);
    bt_release(readable);
    bt_release(described);
    return status;
}

batten_status bt_committer_change(bt_committer *committer, const bt_change *change,
                                  int64_t *removed, batten_error *err) {
    bt_store *store = committer->store;
    bool is_folder = committer->settings.is_folder;
    if (is_whole(committer) || !store->ops->change)
        return bt_fail(err, BATTEN_INVALID, "a whole-file write cannot be edited");
    if (change->has_if_version && !is_folder)
        return bt_fail(err, BATTEN_UNSUPPORTED, "only a folder has versions");
    /* Others may have committed to a folder since this writer last looked, so its store decides. */
    bool is_empty = !committer->schema && !is_folder;
    if (is_empty && (change->kind == BT_CHANGE_KEEP_LAST || change->kind == BT_CHANGE_DELETE))
        return BATTEN_OK;
    if (is_empty && change->kind != BT_CHANGE_METADATA)
        return bt_fail(err, BATTEN_SCHEMA, "it has no columns yet");
    if (!store->schema && !committer->schema && committer->settings.partition_by &&
        change->kind == BT_CHANGE_METADATA) {
        return bt_fail(err, BATTEN_SCHEMA,
                       "the types of its partition keys are not known yet; append a row first, or "
                       "give the writer a `schema` or this `metadata`");
    }
    if (!store->schema && (committer->schema || change->kind == BT_CHANGE_METADATA))
        BT_TRY(commit_schema(committer, err));
    if (change->added) BT_TRY(shape_columns(&committer->settings, change->added, err));
    BT_TRY(do_upkeep(committer, err));
    batten_status status = store->ops->change(store, change, removed, err);
    if (status == BATTEN_OK) {
        follow_change(committer);
    } else {
        /* A conflict has shown the store what others committed. */
        (void)follow_store_schema(committer, NULL);
        start_next_commit(committer);
    }
    return status;
}

/* ---- Opening and closing ---- */

static batten_status search_stored_rows(void *context, const bt_path *path, bool *found,
                                        batten_error *err) {
    bt_committer *self = context;
    *found = false;
    if (is_whole(self) || self->store->rows == 0) return BATTEN_OK;
    return bt_stored_values_search(&self->stored, path, found, err);
}

static batten_status resume(bt_committer *self, batten_error *err) {
    const bt_store *store = self->store;
    BT_TRY(bt_storage_schema_check_resumed(&self->settings, store->schema, err));
    if (store->rows == 0 || is_whole(self)) return follow_store_schema(self, err);
    batten_schema *noted;
    BT_TRY(bt_note_stored_categories(&self->settings, store->schema, &noted, err));
    batten_status status = bt_storage_schema(&self->settings, noted, &self->schema, err);
    bt_release(noted);
    return status;
}

batten_status bt_committer_open(bt_committer *committer, const char *path, bt_purpose purpose,
                                const batten_writer_options *options, batten_error *err) {
    bt_settings *settings = &committer->settings;
    BT_TRY(bt_settings_init(settings, path, purpose, options, err));
    BT_TRY(bt_store_open(settings, &committer->store, err));
    start_batcher(committer);
    committer->stored.settings = settings;
    committer->census = (bt_census){search_stored_rows, committer};
    committer->fit = (bt_fit){settings, &committer->census};
    bool is_resumed = committer->store->schema != NULL;
    if (is_resumed) {
        BT_TRY(resume(committer, err));
    } else if (settings->declared) {
        BT_TRY(
            bt_storage_schema_of_new_file(settings, settings->declared, &committer->schema, err));
    }
    start_next_commit(committer);
    /* A folder waits, so that its parts and its commits stay one to one. */
    if (is_resumed || !settings->declared || is_whole(committer) || settings->is_folder)
        return BATTEN_OK;
    return commit_schema(committer, err);
}

/* An inferred schema may gain a column with any row, so only now is a name known to be wrong. The
 * commits of a log stand whatever was asked for them. */
static batten_status check_column_options(const bt_committer *self, batten_error *err) {
    const bt_settings *settings = &self->settings;
    if (!self->fit.schema || settings->declared) return BATTEN_OK;
    if (is_whole(self))
        return bt_column_options_check_names(settings->columns, self->fit.schema, err);
    batten_error failure;
    if (bt_column_options_check_names(settings->columns, self->fit.schema, &failure) ==
        BATTEN_SCHEMA)
        bt_warn(settings, "%s", failure.message);
    return BATTEN_OK;
}

batten_status bt_committer_close(bt_committer *committer, batten_error *err) {
    BT_TRY(bt_committer_check(committer, err));
    BT_TRY(check_column_options(committer, err));
    if (is_whole(committer) || (committer->schema && !committer->store->schema))
        BT_TRY(commit_schema(committer, err));
    return committer->store->ops->close(committer->store, err);
}

void bt_committer_end(bt_committer *committer, bool tidies) {
    if (committer->store && tidies) committer->store->ops->tidy(committer->store);
    bt_batcher_clear(&committer->batcher);
    bt_stored_values_close(&committer->stored);
    bt_release(committer->store);
    committer->store = NULL;
}

void bt_committer_free(bt_committer *committer) {
    BT_ASSERT(!committer->store);
    bt_census_free(&committer->census);
    bt_names_free(&committer->dropped);
    bt_release(committer->fit.schema);
    bt_release(committer->schema);
    bt_settings_free(&committer->settings);
}
