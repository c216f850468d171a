/* One file. A commit that fits the file's schema goes through the appender. All else (the first
 * commit, a wider schema, truncation, compaction, a whole file) is a draft renamed into place. */
#include <inttypes.h>

#include "cast/widen.h"
#include "commit/file/appender.h"
#include "commit/staging.h"
#include "writer/draft.h"
#include "writer/store.h"

typedef struct file_store {
    bt_store base;
    bt_file *file;    /* Locked. NULL until the file exists. */
    bool has_content; /* It is not an empty file that merely holds the name. */
    int64_t batch_count;
    bt_appender *appender; /* NULL until the first append in place. */
    char *temporary_path;
    bt_file *temporary; /* Locked; while there is no file, it holds the name. */
    bt_draft draft;
    batten_file_info as_left; /* The file after this writer's latest change, if that is known. */
    bool is_known;
    bool is_changing; /* From a commit's first write until it ends. */
} file_store;

static bool is_whole(const file_store *store) {
    return store->base.settings->purpose == BT_WRITE_WHOLE;
}

/* A whole file does not build on what it replaces, so it is safe where there are no locks. */
static bt_locking locking_of(const file_store *store) {
    return is_whole(store) ? BT_LOCK_IF_POSSIBLE : BT_LOCK_REQUIRED;
}

/* The lock binds only Batten. Others may move, remove or overwrite the file, and then a commit
 * would be lost, or destroy what they wrote. */
static batten_status check_undisturbed(const file_store *store, const batten_file_info *now,
                                       batten_error *err) {
    if (!bt_same_file(now, &store->as_left))
        return bt_fail(err, BATTEN_STALE, "it was moved, removed or replaced under its writer");
    if (store->is_changing || now->size == store->as_left.size) return BATTEN_OK;
    return bt_fail(err, BATTEN_STALE, "another program changed it under its writer");
}

static batten_status check_path(const file_store *store, batten_error *err) {
    if (!store->is_known) return BATTEN_OK;
    const bt_settings *settings = store->base.settings;
    batten_file_info now;
    bool exists;
    BT_TRY(bt_path_info(settings->filesystem, settings->path, &now, &exists, err));
    return check_undisturbed(store, &now, err);
}

static batten_status begin_change(file_store *store, batten_error *err) {
    if (!store->is_changing) BT_TRY(check_path(store, err));
    store->is_changing = true;
    return BATTEN_OK;
}

static void end_change(file_store *store) {
    store->is_changing = false;
    store->is_known = store->file && !is_whole(store) &&
                      bt_file_info(store->file, &store->as_left, NULL) == BATTEN_OK;
}

static void remove_temporary(file_store *store) {
    bt_draft_end(&store->draft);
    if (store->temporary) {
        (void)bt_path_remove(store->temporary->filesystem, store->temporary->path, NULL);
    }
    bt_release(store->temporary);
    store->temporary = NULL;
}

static batten_status create_temporary(file_store *store, batten_error *err) {
    const bt_settings *settings = store->base.settings;
    batten_status status = bt_temporary_create_as(settings->filesystem, store->temporary_path,
                                                  locking_of(store), &store->temporary, err);
    if (status == BATTEN_LOCKED) return bt_fail(err, status, "another writer has it open");
    BT_TRY(status);
    return store->file ? bt_file_copy_permissions(store->temporary, store->file, err) : BATTEN_OK;
}

/* A file of the committed rows and those of the open commit; NULL if there are none to keep. */
static batten_status rows_so_far(file_store *store, bt_file **out, batten_error *err) {
    *out = NULL;
    if (store->draft.encoder) {
        BT_TRY(bt_draft_finish(&store->draft, err));
        *out = bt_retain(store->temporary);
        remove_temporary(store);
        return BATTEN_OK;
    }
    if (store->appender) return bt_appender_preview(store->appender, out, err);
    if (store->has_content) *out = bt_retain(store->file);
    return BATTEN_OK;
}

/* Opens a draft that holds the first `keep` rows so far. */
static batten_status redraft(file_store *store, const batten_schema *schema, int64_t keep,
                             bt_batcher *batcher, batten_error *err) {
    bt_file *source;
    BT_TRY(begin_change(store, err));
    BT_TRY(rows_so_far(store, &source, err));
    batten_status status = store->temporary ? BATTEN_OK : create_temporary(store, err);
    if (status == BATTEN_OK)
        status = bt_draft_open(&store->draft, store->base.settings, store->temporary, schema, err);
    if (status == BATTEN_OK && source)
        status = bt_draft_copy(&store->draft, source, keep, batcher, err);
    bt_release(source);
    return status;
}

static batten_status resume(file_store *store, const bt_snapshot *snapshot, batten_error *err) {
    bt_settings *settings = store->base.settings;
    BT_TRY(bt_appender_resume(snapshot, &settings->encoding, &settings->durability,
                              &store->appender, err));
    if (snapshot->reader->is_cut) {
        bt_warn(settings, "the stream was cut inside a message; it goes on after row %" PRId64,
                store->base.rows);
    }
    return BATTEN_OK;
}

static batten_status look_at_file(file_store *store, batten_error *err) {
    bt_settings *settings = store->base.settings;
    bt_snapshot *snapshot;
    BT_TRY(bt_snapshot_open(store->file, &settings->reading, &snapshot, err));
    const bt_reader *reader = snapshot->reader;
    if (!store->base.schema)
        bt_store_set_state(&store->base, reader->schema, bt_reader_rows(reader));
    store->batch_count = reader->batch_count;
    batten_status status = bt_settings_adopt_format(settings, reader->format, err);
    if (status == BATTEN_OK) status = bt_check_nothing_follows(reader, err);
    if (status == BATTEN_OK && settings->purpose == BT_APPEND)
        status = resume(store, snapshot, err);
    if (status == BATTEN_OK && settings->purpose == BT_COMPACT && reader->is_cut) {
        status = bt_corrupt(
            err, "the stream is cut inside a message; `batten recover` salvages its whole batches");
    }
    bt_release(snapshot);
    return status;
}

/* The appender has the schema that the file is read with, which need not be the one that it was
 * written with: Parquet keeps seconds as milliseconds, for one. */
static batten_status append_in_place(file_store *store, batten_array *const *chunks, size_t count,
                                     batten_error *err) {
    const batten_schema *stored = bt_appender_encoder(store->appender)->schema;
    if (bt_schema_same_type(chunks[0]->schema, stored))
        return bt_appender_write(store->appender, chunks, count, err);
    bt_array_list converted = {0};
    batten_status status;
    for (size_t i = 0; i < count; i++) {
        batten_array *chunk;
        BT_TRY_OR_DONE(bt_array_cast(chunks[i], stored, BT_EXACT, &chunk, err));
        BT_TRY_OR_DONE(bt_array_list_push(&converted, chunk, err));
    }
    status = bt_appender_write(store->appender, converted.items, count, err);
done:
    bt_array_list_free(&converted);
    return status;
}

static batten_status write_batch(bt_store *base, const batten_schema *schema,
                                 batten_array *const *chunks, size_t count, batten_error *err) {
    file_store *store = (file_store *)base;
    const bt_encoder *encoder = store->draft.encoder;
    if (!encoder && base->schema && bt_schema_same_type(schema, base->schema)) {
        if (count == 0) return BATTEN_OK;
        BT_TRY(begin_change(store, err));
        if (!store->appender) BT_TRY(look_at_file(store, err));
        if (store->appender) return append_in_place(store, chunks, count, err);
    }
    if (!encoder || !bt_schema_same_type(schema, encoder->schema))
        BT_TRY(redraft(store, schema, INT64_MAX, NULL, err));
    return count > 0 ? bt_draft_write(&store->draft, chunks, count, err) : BATTEN_OK;
}

static batten_status install_draft(file_store *store, batten_error *err) {
    bt_settings *settings = store->base.settings;
    BT_TRY(bt_draft_finish(&store->draft, err));
    BT_TRY(bt_barrier(&settings->durability, store->temporary, err));
    BT_TRY(check_path(store, err));
    BT_TRY(bt_file_rename(store->temporary, settings->path, store->file != NULL, err));
    const bt_encoder *encoder = store->draft.encoder;
    bt_store_set_state(&store->base, encoder->schema, encoder->row_count);
    store->batch_count = encoder->batch_count;
    bt_draft_end(&store->draft);
    bt_release(store->appender);
    bt_release(store->file);
    store->appender = NULL;
    store->file = store->temporary;
    store->temporary = NULL;
    store->has_content = true;
    return bt_name_barrier(&settings->durability, settings->filesystem, settings->path, err);
}

static batten_status commit(bt_store *base, batten_error *err) {
    file_store *store = (file_store *)base;
    if (store->draft.encoder) {
        BT_TRY(install_draft(store, err));
    } else if (store->appender) {
        BT_TRY(bt_appender_commit(store->appender, err));
        base->rows = bt_appender_encoder(store->appender)->row_count;
        store->batch_count = bt_appender_encoder(store->appender)->batch_count;
    }
    if (store->is_changing) end_change(store);
    bt_store_warn_of_row_groups(base, store->batch_count);
    return BATTEN_OK;
}

static void rollback(bt_store *base) {
    file_store *store = (file_store *)base;
    if (store->appender) bt_appender_rollback(store->appender);
    if (store->is_changing) end_change(store);
    bool holds_the_name = store->temporary && !store->file;
    if (holds_the_name && bt_file_truncate(store->temporary, 0, NULL) == BATTEN_OK) {
        bt_draft_end(&store->draft);
    } else {
        remove_temporary(store);
    }
}

static batten_status truncate_rows(bt_store *base, int64_t keep, batten_error *err) {
    BT_TRY(bt_store_check_keep(base, keep, err));
    if (keep == base->rows) return BATTEN_OK;
    BT_TRY(redraft((file_store *)base, base->schema, keep, NULL, err));
    return commit(base, err);
}

typedef struct merging {
    file_store *store;
    const bt_compaction *compaction;
} merging;

static batten_status write_merged(void *context, batten_array *const *chunks, size_t count,
                                  batten_error *err) {
    const merging *state = context;
    bt_draft *draft = &state->store->draft;
    BT_TRY(bt_draft_write(draft, chunks, count, err));
    bt_compaction_report(state->compaction, draft->encoder->row_count, state->store->base.rows);
    return BATTEN_OK;
}

static batten_status compact(bt_store *base, const bt_compaction *compaction, batten_error *err) {
    file_store *store = (file_store *)base;
    merging state = {store, compaction};
    bt_batcher batcher = bt_batcher_for(base->settings->format, base->settings->batch_rows, true,
                                        write_merged, &state);
    batten_status status = redraft(store, base->schema, INT64_MAX, &batcher, err);
    if (status == BATTEN_OK) status = bt_batcher_flush(&batcher, err);
    bt_batcher_clear(&batcher);
    if (status == BATTEN_OK) status = commit(base, err);
    return status;
}

static batten_status close_file(bt_store *base, batten_error *err) {
    file_store *store = (file_store *)base;
    if (store->is_known) { /* A file that was only moved is still worth closing. */
        batten_file_info now;
        BT_TRY(bt_file_info(store->file, &now, err));
        BT_TRY(check_undisturbed(store, &now, err));
    }
    if (store->appender) BT_TRY(bt_appender_close(store->appender, err));
    return store->file ? bt_file_close(store->file, err) : BATTEN_OK;
}

static void tidy(bt_store *base) {
    remove_temporary((file_store *)base);
}

/* The file's own lock, or while there is no file its temporary's. */
static batten_status take_lock(file_store *store, batten_error *err) {
    const bt_settings *settings = store->base.settings;
    BT_TRY(bt_open_locked_as(settings->filesystem, settings->path, locking_of(store), &store->file,
                             err));
    if (store->file) {
        (void)bt_temporary_sweep(settings->filesystem, store->temporary_path, NULL);
        return BATTEN_OK;
    }
    BT_TRY(create_temporary(store, err));
    /* The temporary is free again once another writer has renamed it into place. */
    BT_TRY(bt_open_locked_as(settings->filesystem, settings->path, locking_of(store), &store->file,
                             err));
    if (store->file) remove_temporary(store);
    return BATTEN_OK;
}

static batten_status open_file(file_store *store, batten_error *err) {
    bt_settings *settings = store->base.settings;
    store->temporary_path = bt_temporary_path(settings->path);
    if (!store->temporary_path) return bt_no_memory(err);
    BT_TRY(take_lock(store, err));
    if (is_whole(store)) {
        BT_TRY(bt_store_check_overwrite(settings, err));
        return bt_settings_choose_format(settings, err);
    }
    batten_file_info info = {0};
    if (store->file) BT_TRY(bt_file_info(store->file, &info, err));
    store->has_content = info.size > 0;
    if (store->has_content) return look_at_file(store, err);
    if (settings->purpose == BT_COMPACT) return bt_corrupt(err, "the file is empty");
    return bt_settings_choose_format(settings, err);
}

static void end_store(void *object) {
    file_store *store = object;
    bt_draft_end(&store->draft);
    bt_release(store->appender);
    bt_release(store->temporary);
    bt_release(store->file);
    bt_release(store->base.schema);
    bt_free(store->temporary_path);
}

batten_status bt_file_store_open(bt_settings *settings, bt_store **out, batten_error *err) {
    static const bt_store_ops ops = {write_batch, commit,     rollback, truncate_rows,
                                     compact,     close_file, tidy};
    file_store *store = bt_shared_new(sizeof *store, end_store);
    *out = (bt_store *)store;
    if (!store) return bt_no_memory(err);
    store->base = (bt_store){&ops, settings};
    BT_TRY(open_file(store, err));
    end_change(store);
    return BATTEN_OK;
}
