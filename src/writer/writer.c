/* The public writer: commits, and the schema that their rows are brought to. */
#include "writer/writer.h"

#include <errno.h>
#include <unistd.h>

#include "array/check_views.h"
#include "array/stream.h"
#include "base/interrupt.h"
#include "base/utf8.h"
#include "batten/builder.h"
#include "builder/builder.h"
#include "format_api/annotation.h"
#include "metadata/categories.h"
#include "writer/batcher.h"
#include "writer/metadata.h"
#include "writer/open_store.h"
#include "writer/storage_schema.h"
#include "writer/stored_values.h"

#define LARGE_APPEND (64 * BT_MIB)

enum { MAX_KEY_SIZE = 4096 };

struct batten_writer {
    bt_settings settings;
    bt_store *store;
    pid_t process;
    batten_schema *schema;  /* Of the committed rows, or as declared; else NULL. */
    batten_schema *pending; /* The open commit's. NULL until it has rows or a schema. */
    int64_t pending_rows;
    bt_batcher batcher;
    bt_census census; /* Of the rows that it was given, and of `stored`. */
    bt_stored_values stored;
    bool has_begun;  /* Between batten_writer_begin() and the commit. */
    bool has_failed; /* A whole file lost rows to a failure, and must not appear. */
};

static bool is_whole(const batten_writer *writer) {
    return writer->settings.purpose == BT_WRITE_WHOLE;
}

static bool commits_later(const batten_writer *writer) {
    return writer->has_begun || is_whole(writer);
}

static bool is_inherited(const batten_writer *writer) {
    return getpid() != writer->process;
}

static void replace(batten_schema **held, const batten_schema *schema) {
    batten_schema *before = *held;
    *held = bt_retain(schema);
    bt_release(before);
}

static batten_status check_usable(const batten_writer *writer, batten_error *err) {
    if (is_inherited(writer)) {
        return bt_fail(err, BATTEN_LOCKED,
                       "the writer belongs to the process that opened it, not to a forked child");
    }
    if (writer->has_failed)
        return bt_fail(err, BATTEN_INVALID, "an earlier write failed, so the file is not written");
    if (!writer->settings.durability.is_broken) return BATTEN_OK;
    bt_error_set(err, BATTEN_IO,
                 "a commit could not be made durable; open the file again to see what it holds");
    if (err) err->system_errno = EIO;
    return BATTEN_IO;
}

static void roll_back(batten_writer *writer) {
    bt_batcher_clear(&writer->batcher);
    replace(&writer->pending, NULL);
    writer->pending_rows = 0;
    writer->has_begun = false;
    writer->has_failed = is_whole(writer);
    if (!is_inherited(writer)) writer->store->ops->rollback(writer->store);
}

/* How every public call that writes ends. */
static batten_status conclude(batten_writer *writer, batten_status status, batten_error *err) {
    bt_stored_values_close(&writer->stored);
    if (status != BATTEN_OK) roll_back(writer);
    return bt_in_file(status, writer->settings.path, err);
}

/* Merging and reclaiming come before a commit rather than after it, so that a call which they make
 * fail has committed nothing. */
static batten_status do_upkeep(batten_writer *writer, batten_error *err) {
    bt_store *store = writer->store;
    for (bool has_more = store->ops->upkeep && !writer->pending; has_more;)
        BT_TRY(store->ops->upkeep(store, &has_more, err));
    return BATTEN_OK;
}

static batten_status take_batch(void *context, batten_array *const *chunks, size_t count,
                                batten_error *err) {
    batten_writer *writer = context;
    return writer->store->ops->write(writer->store, writer->pending, chunks, count, err);
}

static batten_status follow_store_schema(batten_writer *writer, batten_error *err) {
    const batten_schema *stored = writer->store->schema;
    if (!stored || stored == writer->schema || (writer->schema && writer->settings.declared))
        return BATTEN_OK;
    batten_schema *shaped;
    BT_TRY(bt_storage_schema(&writer->settings, stored, &shaped, err));
    replace(&writer->schema, shaped);
    bt_release(shaped);
    return BATTEN_OK;
}

static batten_status commit(batten_writer *writer, batten_error *err) {
    BT_TRY(bt_batcher_flush(&writer->batcher, err));
    if (writer->pending) BT_TRY(take_batch(writer, NULL, 0, err));
    BT_TRY(writer->store->ops->commit(writer->store, err));
    if (writer->pending) replace(&writer->schema, writer->pending);
    replace(&writer->pending, NULL);
    writer->pending_rows = 0;
    writer->has_begun = false;
    /* Other writers of a folder may have widened it. If this fails, the next commit tries again. */
    (void)follow_store_schema(writer, NULL);
    return BATTEN_OK;
}

static const batten_schema *current_schema(const batten_writer *writer) {
    return writer->pending ? writer->pending : writer->schema;
}

/* Makes `schema` the open commit's, and brings the rows that wait for their batch to it. */
static batten_status set_pending(batten_writer *writer, const batten_schema *schema,
                                 batten_error *err) {
    if (schema == writer->pending) return BATTEN_OK;
    replace(&writer->pending, schema);
    bt_array_list *waiting = &writer->batcher.pending;
    for (size_t i = 0; i < waiting->count; i++) {
        batten_array *converted;
        BT_TRY(bt_array_cast(waiting->items[i], schema, BT_EXACT, &converted, err));
        bt_release(waiting->items[i]);
        waiting->items[i] = converted;
    }
    return BATTEN_OK;
}

/* Sets the open commit's schema to one that holds `rows` too. They are NULL for a bare schema. */
static batten_status make_way_for(batten_writer *writer, const batten_schema *incoming,
                                  const batten_array *rows, batten_error *err) {
    BT_TRY(do_upkeep(writer, err));
    const batten_schema *current = current_schema(writer);
    if (current) BT_TRY(bt_check_annotations_agree(current, incoming, err));
    if (current && (writer->settings.declared || incoming == current))
        return set_pending(writer, current, err);
    batten_schema *wider = NULL, *revised = NULL, *shaped = NULL;
    batten_status status;
    if (current) {
        BT_TRY_OR_DONE(bt_schema_widen_for(current, &writer->census, rows, &wider, err));
        BT_TRY_OR_DONE(bt_check_annotations_agree(current, wider, err));
        BT_TRY_OR_DONE(bt_foreign_metadata_revise(current, wider, &revised, err));
        BT_TRY_OR_DONE(bt_storage_schema(&writer->settings, revised, &shaped, err));
    } else {
        BT_TRY_OR_DONE(bt_storage_schema_of_new_file(&writer->settings, incoming, &shaped, err));
    }
    status = set_pending(writer, shaped, err);
done:
    bt_release(shaped);
    bt_release(revised);
    bt_release(wider);
    return status;
}

static bool is_stored_as_given(const batten_writer *writer, const batten_array *rows) {
    return is_whole(writer) && bt_schema_same_type(rows->schema, writer->pending);
}

/* Keeps the metadata of the open commit's schema true once `rows` have joined it. */
static batten_status describe(batten_writer *writer, const batten_array *rows, bool are_built,
                              batten_error *err) {
    int64_t stored = is_whole(writer) ? 0 : writer->store->rows;
    bt_addition addition = {are_built ? NULL : rows->schema, rows, stored + writer->pending_rows,
                            .follows_commit = stored > 0,
                            .keeps_types = is_stored_as_given(writer, rows)};
    batten_schema *described;
    BT_TRY(bt_describe_with(&writer->settings, writer->pending, addition, &described, err));
    writer->pending_rows += rows->length;
    batten_status status = set_pending(writer, described, err);
    bt_release(described);
    return status;
}

static batten_status add_noted_rows(batten_writer *writer, const batten_array *rows, bool are_built,
                                    batten_error *err) {
    BT_TRY(make_way_for(writer, rows->schema, rows, err));
    BT_TRY(describe(writer, rows, are_built, err));
    batten_array *converted, *encoded = NULL;
    BT_TRY(bt_array_cast(rows, writer->pending,
                         writer->settings.declared ? BT_ROUND_FLOATS : BT_EXACT, &converted, err));
    /* Each batch gets all the categories, so that any library sees their order in any part. */
    batten_status status =
        bt_has_categories(writer->pending) && (are_built || !is_stored_as_given(writer, rows))
            ? bt_categories_encode(converted, writer->pending, &encoded, err)
            : BATTEN_OK;
    if (status == BATTEN_OK && !writer->settings.declared)
        status = bt_census_add(&writer->census, converted, err);
    if (status == BATTEN_OK)
        status = bt_batcher_add(&writer->batcher, encoded ? encoded : converted, err);
    bt_release(encoded);
    bt_release(converted);
    return status;
}

/* Rows that `are_built` from records have the writer's own metadata, and none of their own. */
static batten_status add_rows(batten_writer *writer, const batten_array *rows, bool are_built,
                              batten_error *err) {
    if (rows->schema->type != BATTEN_TYPE_STRUCT || rows->null_count > 0) {
        return bt_fail(err, BATTEN_SCHEMA, "each row must be a record of named columns");
    }
    if (rows->length == 0 && (current_schema(writer) || rows->schema->child_count == 0))
        return BATTEN_OK;
    /* Damage that went unnoticed must not get a fresh checksum in the new file. */
    BT_TRY(bt_array_check_views(rows, err));
    batten_array *noted = NULL;
    if (!are_built && bt_lacks_category_note(rows->schema))
        BT_TRY(bt_note_categories(rows, &noted, err));
    batten_status status = add_noted_rows(writer, noted ? noted : rows, are_built, err);
    bt_release(noted);
    return status;
}

static batten_status add_stream(batten_writer *writer, struct ArrowArrayStream *stream,
                                batten_error *err) {
    batten_schema *schema;
    BT_TRY(bt_stream_schema(stream, &schema, err));
    batten_status status = BATTEN_OK;
    for (bool has_more = true; has_more && status == BATTEN_OK;) {
        batten_array *rows = NULL;
        status = bt_check_interrupt(err);
        if (status == BATTEN_OK) status = bt_stream_next(stream, schema, &rows, err);
        has_more = rows != NULL;
        if (rows) status = add_rows(writer, rows, false, err);
        bt_release(rows);
    }
    if (status == BATTEN_OK && !current_schema(writer))
        status = make_way_for(writer, schema, NULL, err);
    bt_release(schema);
    return status;
}

static batten_status commit_unless_later(batten_writer *writer, batten_status status,
                                         batten_error *err) {
    if (status == BATTEN_OK && !commits_later(writer)) status = commit(writer, err);
    return conclude(writer, status, err);
}

batten_status batten_writer_append(batten_writer *writer, batten_builder *records,
                                   batten_error *err) {
    /* Rows that wait for more to fill their batch are copied. Large ones need not wait. */
    bool may_wait = commits_later(writer) && batten_builder_size(records) < LARGE_APPEND;
    batten_array *rows;
    bt_finish_options options = {.schema = current_schema(writer),
                                 .is_declared = writer->settings.declared != NULL,
                                 .may_borrow = !may_wait,
                                 .census = &writer->census};
    batten_status status = bt_builder_finish_with(records, options, &rows, err);
    if (status == BATTEN_OK) status = check_usable(writer, err);
    if (status == BATTEN_OK) status = add_rows(writer, rows, true, err);
    if (status == BATTEN_OK && !may_wait) status = bt_batcher_flush(&writer->batcher, err);
    bt_release(rows);
    return commit_unless_later(writer, status, err);
}

batten_status batten_writer_append_array(batten_writer *writer, const batten_array *rows,
                                         batten_error *err) {
    batten_status status = check_usable(writer, err);
    if (status == BATTEN_OK) status = add_rows(writer, rows, false, err);
    return commit_unless_later(writer, status, err);
}

batten_status batten_writer_extend(batten_writer *writer, struct ArrowArrayStream *rows,
                                   batten_error *err) {
    batten_status status = check_usable(writer, err);
    if (status == BATTEN_OK) status = add_stream(writer, rows, err);
    status = commit_unless_later(writer, status, err);
    bt_stream_release(rows);
    return status;
}

static batten_status check_between_commits(const batten_writer *writer, batten_error *err) {
    batten_status status = check_usable(writer, err);
    if (status == BATTEN_OK && writer->has_begun)
        status = bt_fail(err, BATTEN_INVALID, "a commit is still open");
    return bt_in_file(status, writer->settings.path, err);
}

batten_status batten_writer_begin(batten_writer *writer, batten_error *err) {
    BT_TRY(check_between_commits(writer, err));
    writer->has_begun = true;
    return BATTEN_OK;
}

static batten_status check_key(const batten_writer *writer, batten_bytes key, batten_error *err) {
    if (!writer->settings.is_folder || is_whole(writer))
        return bt_fail(err, BATTEN_UNSUPPORTED, "only an append to a folder can have a key");
    if (key.size > MAX_KEY_SIZE)
        return bt_fail(err, BATTEN_LIMIT, "a key may have at most %d bytes", MAX_KEY_SIZE);
    if (bt_utf8_is_valid(key.data, key.size)) return BATTEN_OK;
    return bt_fail(err, BATTEN_INVALID, "the key is not UTF-8");
}

batten_status batten_writer_begin_with_key(batten_writer *writer, batten_bytes key,
                                           batten_error *err) {
    BT_TRY(bt_in_file(check_key(writer, key, err), writer->settings.path, err));
    BT_TRY(batten_writer_begin(writer, err));
    bt_store *store = writer->store;
    store->key_was_new = false;
    bt_vec_append(&store->key, key.data, key.size);
    bt_vec_append_byte(&store->key, 0);
    return conclude(writer, bt_vec_check(&store->key, err), err);
}

bool batten_writer_key_was_new(const batten_writer *writer) {
    return writer->store->key_was_new;
}

batten_status batten_writer_commit(batten_writer *writer, batten_error *err) {
    batten_status status = check_usable(writer, err);
    if (status == BATTEN_OK && !writer->has_begun) {
        status = bt_fail(err, BATTEN_INVALID,
                         "no commit is open: none was begun, or it was rolled back");
    }
    writer->has_begun = false;
    return commit_unless_later(writer, status, err);
}

void batten_writer_rollback(batten_writer *writer) {
    if (writer->has_begun) roll_back(writer);
}

batten_status batten_writer_truncate(batten_writer *writer, int64_t keep, batten_error *err) {
    BT_TRY(check_between_commits(writer, err));
    batten_status status =
        is_whole(writer) ? bt_fail(err, BATTEN_INVALID, "a whole-file write cannot be truncated")
                         : do_upkeep(writer, err);
    if (status == BATTEN_OK) status = writer->store->ops->truncate(writer->store, keep, err);
    (void)follow_store_schema(writer, NULL);
    return conclude(writer, status, err);
}

int64_t batten_writer_num_rows(const batten_writer *writer) {
    return writer->store->rows;
}

const batten_schema *batten_writer_schema(const batten_writer *writer) {
    return current_schema(writer);
}

/* Commits no rows, so that a file of the writer's schema exists. */
static batten_status commit_schema(batten_writer *writer, batten_error *err) {
    const batten_schema *schema = current_schema(writer);
    BT_TRY(make_way_for(writer, schema ? schema : writer->settings.metadata, NULL, err));
    return commit(writer, err);
}

static batten_status make_change(batten_writer *writer, const bt_change *change, int64_t *removed,
                                 batten_error *err) {
    bt_store *store = writer->store;
    if (is_whole(writer) || !store->ops->change)
        return bt_fail(err, BATTEN_INVALID, "a whole-file write cannot be edited");
    if (change->has_if_version && !writer->settings.is_folder)
        return bt_fail(err, BATTEN_UNSUPPORTED, "only a folder has versions");
    /* Others may have committed to a folder since this writer last looked, so that store decides.
     */
    bool is_empty = !writer->schema && !writer->settings.is_folder;
    if (is_empty && (change->kind == BT_CHANGE_KEEP_LAST || change->kind == BT_CHANGE_DELETE))
        return BATTEN_OK;
    if (is_empty && change->kind != BT_CHANGE_METADATA)
        return bt_fail(err, BATTEN_SCHEMA, "it has no columns yet");
    if (!store->schema && (writer->schema || change->kind == BT_CHANGE_METADATA))
        BT_TRY(commit_schema(writer, err));
    BT_TRY(do_upkeep(writer, err));
    BT_TRY(store->ops->change(store, change, removed, err));
    /* What was known of the stored values no longer holds, and even a declared schema changes. */
    bt_census_free(&writer->census);
    writer->census = (bt_census){writer->census.search, writer};
    batten_schema *stored;
    if (store->schema &&
        bt_storage_schema(&writer->settings, store->schema, &stored, NULL) == BATTEN_OK) {
        replace(&writer->schema, stored);
        bt_release(stored);
    } else {
        replace(&writer->schema, store->schema);
    }
    return BATTEN_OK;
}

batten_status bt_writer_change(batten_writer *writer, const bt_change *change, int64_t *removed,
                               batten_error *err) {
    *removed = 0;
    BT_TRY(check_between_commits(writer, err));
    return conclude(writer, make_change(writer, change, removed, err), err);
}

const char *bt_writer_path(const batten_writer *writer) {
    return writer->settings.path;
}

static batten_status search_stored_rows(void *context, const bt_path *path, bool *found,
                                        batten_error *err) {
    batten_writer *writer = context;
    *found = false;
    if (is_whole(writer) || writer->store->rows == 0) return BATTEN_OK;
    return bt_stored_values_search(&writer->stored, path, found, err);
}

static batten_status resume(batten_writer *writer, batten_error *err) {
    const bt_store *store = writer->store;
    BT_TRY(bt_storage_schema_check_resumed(&writer->settings, store->schema, err));
    if (store->rows == 0 || is_whole(writer)) return follow_store_schema(writer, err);
    batten_schema *noted;
    BT_TRY(bt_note_stored_categories(&writer->settings, store->schema, &noted, err));
    batten_status status = bt_storage_schema(&writer->settings, noted, &writer->schema, err);
    bt_release(noted);
    return status;
}

static batten_status start(batten_writer *writer, batten_error *err) {
    bt_settings *settings = &writer->settings;
    BT_TRY(bt_store_open(settings, &writer->store, err));
    writer->batcher = bt_batcher_for(settings->format, settings->batch_rows,
                                     settings->partition_by != NULL, take_batch, writer);
    writer->stored.settings = settings;
    writer->census = (bt_census){search_stored_rows, writer};
    if (writer->store->schema) return resume(writer, err);
    if (!settings->declared) return BATTEN_OK;
    BT_TRY(bt_storage_schema_of_new_file(settings, settings->declared, &writer->schema, err));
    /* A folder waits, so that its parts and its commits stay one to one. */
    return is_whole(writer) || settings->is_folder ? BATTEN_OK : commit_schema(writer, err);
}

static batten_status open_writer(const char *path, bt_purpose purpose,
                                 const batten_writer_options *options, batten_writer **out,
                                 batten_error *err) {
    *out = NULL;
    batten_writer *writer = bt_alloc_zeroed(1, sizeof *writer);
    if (!writer) return bt_in_file(bt_no_memory(err), path, err);
    writer->process = getpid();
    batten_status status = bt_settings_init(&writer->settings, path, purpose, options, err);
    if (status == BATTEN_OK) status = start(writer, err);
    if (status == BATTEN_OK) {
        *out = writer;
        return BATTEN_OK;
    }
    bt_error_name_file(err, writer->settings.path ? writer->settings.path : path);
    batten_writer_abandon(writer);
    return status;
}

batten_status batten_writer_open(const char *path, const batten_writer_options *options,
                                 batten_writer **out, batten_error *err) {
    BT_TRY(open_writer(path, BT_APPEND, options, out, err));
    const batten_writer *writer = *out;
    if (writer->settings.is_folder || writer->settings.declared || writer->store->rows == 0)
        return BATTEN_OK;
    bool has_range;
    batten_status status = bt_has_range_index(writer->schema, writer->store->rows, &has_range, err);
    if (status == BATTEN_OK && !has_range) return BATTEN_OK;
    batten_format format = writer->settings.format;
    batten_writer_abandon(*out);
    *out = NULL;
    if (status == BATTEN_OK) status = bt_store_range_index(path, format, options, err);
    BT_TRY(bt_in_file(status, path, err));
    return open_writer(path, BT_APPEND, options, out, err);
}

batten_status batten_writer_open_whole(const char *path, const batten_writer_options *options,
                                       batten_writer **out, batten_error *err) {
    return open_writer(path, BT_WRITE_WHOLE, options, out, err);
}

static batten_status finish(batten_writer *writer, batten_error *err) {
    batten_writer_rollback(writer);
    BT_TRY(check_usable(writer, err));
    if (is_whole(writer) || (writer->schema && !writer->store->schema))
        BT_TRY(commit_schema(writer, err));
    return writer->store->ops->close(writer->store, err);
}

batten_status batten_writer_close(batten_writer *writer, batten_error *err) {
    if (!writer) return BATTEN_OK;
    batten_status status = is_inherited(writer) ? BATTEN_OK : finish(writer, err);
    status = bt_in_file(status, writer->settings.path, err);
    batten_writer_abandon(writer);
    return status;
}

void batten_writer_abandon(batten_writer *writer) {
    if (!writer) return;
    if (writer->store && !is_inherited(writer)) writer->store->ops->tidy(writer->store);
    bt_batcher_clear(&writer->batcher);
    bt_census_free(&writer->census);
    bt_stored_values_close(&writer->stored);
    bt_release(writer->store);
    bt_release(writer->pending);
    bt_release(writer->schema);
    bt_settings_free(&writer->settings);
    bt_free(writer);
}

batten_status batten_write(const char *path, struct ArrowArrayStream *rows,
                           const batten_writer_options *options, batten_error *err) {
    batten_writer *writer;
    batten_status status = batten_writer_open_whole(path, options, &writer, err);
    if (status == BATTEN_OK) status = batten_writer_extend(writer, rows, err);
    bt_stream_release(rows);
    if (status == BATTEN_OK) return batten_writer_close(writer, err);
    batten_writer_abandon(writer);
    return status;
}
