/* The public writer. It checks each call, takes the lock, and sends the rows one of two ways.
 *
 *     a call ---------------------------------------------------+
 *        | under flush_every                                    v
 *        +--> admission.h --> queue.h --> its thread -->  committer.h  -->  store.h
 *             checks, copies  waits                       widens, casts,    a file, a folder
 *                                                         cuts batches      or an object
 *
 * A call is "direct" if it uses the committer itself, and so returns once its rows are durable.
 * Without `flush_every` all are. With it, a call is queued unless admission finds that its rows
 * cannot wait. It then turns direct: the queue is flushed and paused, and resumes when the call
 * ends. Edits and calls with a key are direct from the start. All from a begin to its commit counts
 * as one call.
 *
 * Between commits the store merges small batches and reclaims dead bytes (upkeep.h). That is the
 * thread's work if there is one, and otherwise comes before the next commit.
 *
 * 1. Rows are stored in the order in which their calls held the lock, and a call is never split
 *    between commits.
 * 2. A call that fails has stored nothing and harms no other, unless it failed in a sync.
 * 3. The lock comes before the queue's mutex, and the thread never takes it.
 * 4. A forked child has neither the thread nor a sure state, so its calls touch nothing. */
#include "writer/writer.h"

#include <stdatomic.h>

#include "array/stream.h"
#include "base/interrupt.h"
#include "base/thread.h"
#include "base/utf8.h"
#include "batten/builder.h"
#include "writer/admission.h"
#include "writer/store/metadata.h"

enum { MAX_KEY_SIZE = 4096 };

struct batten_writer {
    pid_t process;
    bt_queue *queue;      /* NULL without `flush_every`. */
    _Atomic int64_t rows; /* Without a queue, the store's count for those who hold no lock. */
    _Atomic bool key_was_new;

    pthread_mutex_t lock; /* Recursive. It guards all below. */
    int lock_depth;
    bt_committer committer; /* While there is a queue, only for a direct call. */
    bt_admission admission;
    bool has_begun; /* Between batten_writer_begin() and the commit. */
    bool has_paused_queue;
    bool is_finished;
};

static const bt_settings *settings_of(const batten_writer *writer) {
    return &writer->committer.settings;
}

const char *bt_writer_path(const batten_writer *writer) {
    return settings_of(writer)->path;
}

static bool is_whole(const batten_writer *writer) {
    return settings_of(writer)->purpose == BT_WRITE_WHOLE;
}

static bool is_inherited(const batten_writer *writer) {
    return bt_process_id() != writer->process;
}

static bool is_direct(const batten_writer *writer) {
    return !writer->queue || writer->has_paused_queue;
}

/* ---- The lock ---- */

static batten_status check_process(const batten_writer *writer, batten_error *err) {
    if (!is_inherited(writer)) return BATTEN_OK;
    return bt_fail(err, BATTEN_LOCKED,
                   "%s: the writer belongs to the process that opened it, not to a forked child",
                   bt_writer_path(writer));
}

batten_status batten_writer_lock(batten_writer *writer, batten_error *err) {
    BT_TRY(check_process(writer, err));
    for (bool is_held = pthread_mutex_trylock(&writer->lock) == 0; !is_held;) {
        BT_TRY(bt_in_file(bt_check_interrupt(err), bt_writer_path(writer), err));
        is_held = bt_mutex_lock_soon(&writer->lock);
    }
    writer->lock_depth++;
    return BATTEN_OK;
}

/* For calls that must not fail. */
static void lock_uninterruptibly(batten_writer *writer) {
    pthread_mutex_lock(&writer->lock);
    writer->lock_depth++;
}

void batten_writer_unlock(batten_writer *writer) {
    if (is_inherited(writer)) return;
    writer->lock_depth--;
    pthread_mutex_unlock(&writer->lock);
}

/* ---- How a call begins and ends ---- */

static batten_status check_usable(batten_writer *writer, batten_error *err) {
    if (writer->is_finished) return bt_fail(err, BATTEN_INVALID, "the writer is closed");
    if (is_direct(writer)) return bt_committer_check(&writer->committer, err);
    BT_TRY(bt_queue_check(writer->queue, err));
    /* Admission has a copy of the settings, as they were after the last direct call. */
    return bt_check_unbroken(&writer->admission.settings, err);
}

static batten_status check_between_commits(batten_writer *writer, batten_error *err) {
    BT_TRY(check_usable(writer, err));
    return writer->has_begun ? bt_fail(err, BATTEN_INVALID, "a commit is still open") : BATTEN_OK;
}

static batten_status turn_direct(batten_writer *writer, batten_error *err) {
    if (is_direct(writer)) return BATTEN_OK;
    BT_TRY(bt_queue_pause(writer->queue, err));
    writer->has_paused_queue = true;
    return bt_admission_hand_over(&writer->admission, &writer->committer, err);
}

static batten_status commit(batten_writer *writer, batten_error *err) {
    bool is_accepted = false;
    if (!is_direct(writer))
        BT_TRY(bt_admission_accept(&writer->admission, writer->queue, &is_accepted, err));
    if (is_accepted) return BATTEN_OK;
    BT_TRY(turn_direct(writer, err));
    BT_TRY(bt_committer_commit(&writer->committer, err));
    writer->key_was_new = writer->committer.store->key_was_new;
    return BATTEN_OK;
}

static void roll_back(batten_writer *writer) {
    writer->has_begun = false;
    if (writer->is_finished) return;
    if (writer->queue) bt_admission_drop(&writer->admission);
    if (is_direct(writer)) bt_committer_rollback(&writer->committer);
}

/* Ends a call that holds the lock. */
static batten_status leave(batten_writer *writer, batten_status status, batten_error *err) {
    if (writer->has_paused_queue && !writer->has_begun) {
        bt_admission_follow(&writer->admission, &writer->committer);
        writer->has_paused_queue = false;
        bt_queue_resume(writer->queue);
    }
    if (writer->queue) bt_queue_pass_warnings_on(writer->queue);
    if (!writer->queue && !writer->is_finished) writer->rows = writer->committer.store->rows;
    batten_writer_unlock(writer);
    return bt_in_file(status, bt_writer_path(writer), err);
}

static batten_status leave_or_roll_back(batten_writer *writer, batten_status status,
                                        batten_error *err) {
    if (status != BATTEN_OK) roll_back(writer);
    return leave(writer, status, err);
}

static bool commits_at_once(const batten_writer *writer) {
    return !writer->has_begun && !is_whole(writer);
}

static batten_status commit_and_leave(batten_writer *writer, batten_status status,
                                      batten_error *err) {
    if (status == BATTEN_OK && commits_at_once(writer)) status = commit(writer, err);
    return leave_or_roll_back(writer, status, err);
}

/* ---- Adding rows ---- */

/* Admission would check rows against a schema that the folder no longer has. One direct call
 * brings it up to date. */
static bool may_queue(const batten_writer *writer) {
    return !is_direct(writer) && !bt_queue_is_outdated(writer->queue);
}

static bool gather(batten_writer *writer, batten_builder *records) {
    return may_queue(writer) && !writer->has_begun &&
           bt_admission_gather(&writer->admission, writer->queue, records);
}

bool batten_writer_try_append(batten_writer *writer, batten_builder *records) {
    if (!writer->queue || is_inherited(writer) || pthread_mutex_trylock(&writer->lock) != 0)
        return false;
    /* If this very thread holds the lock, it may be in a signal handler. */
    bool is_queued = writer->lock_depth == 0 && gather(writer, records);
    pthread_mutex_unlock(&writer->lock);
    return is_queued;
}

static batten_status add_records(batten_writer *writer, batten_builder *records,
                                 batten_error *err) {
    BT_TRY(check_usable(writer, err));
    bool is_staged = false;
    if (may_queue(writer))
        BT_TRY(bt_admission_stage_records(&writer->admission, records, &is_staged, err));
    if (is_staged) return BATTEN_OK;
    BT_TRY(turn_direct(writer, err));
    return bt_committer_add_records(&writer->committer, records, commits_at_once(writer), err);
}

batten_status batten_writer_append(batten_writer *writer, batten_builder *records,
                                   batten_error *err) {
    batten_status status = batten_writer_lock(writer, err);
    if (status == BATTEN_OK && gather(writer, records)) return leave(writer, status, err);
    if (status == BATTEN_OK)
        status = commit_and_leave(writer, add_records(writer, records, err), err);
    batten_builder_clear(records);
    return status;
}

static batten_status add_rows(batten_writer *writer, const batten_array *rows, batten_error *err) {
    bool is_staged = false;
    if (may_queue(writer))
        BT_TRY(bt_admission_stage_rows(&writer->admission, rows, &is_staged, err));
    if (is_staged) return BATTEN_OK;
    BT_TRY(turn_direct(writer, err));
    return bt_committer_add_rows(&writer->committer, rows, false, err);
}

batten_status batten_writer_append_array(batten_writer *writer, const batten_array *rows,
                                         batten_error *err) {
    BT_TRY(batten_writer_lock(writer, err));
    batten_status status = check_usable(writer, err);
    if (status == BATTEN_OK) status = add_rows(writer, rows, err);
    return commit_and_leave(writer, status, err);
}

static batten_status add_stream(batten_writer *writer, struct ArrowArrayStream *stream,
                                batten_error *err) {
    BT_TRY(check_usable(writer, err));
    batten_schema *schema;
    BT_TRY(bt_stream_schema(stream, &schema, err));
    batten_status status;
    for (bool has_more = true; has_more;) {
        batten_array *rows;
        BT_TRY_OR_DONE(bt_check_interrupt(err));
        BT_TRY_OR_DONE(bt_stream_next_in_parallel(
            stream, schema, settings_of(writer)->encoding.threads, &rows, err));
        has_more = rows != NULL;
        if (rows) status = add_rows(writer, rows, err);
        bt_release(rows);
        if (status != BATTEN_OK) goto done;
    }
    if (batten_writer_schema(writer)) goto done;
    BT_TRY_OR_DONE(turn_direct(writer, err));
    status = bt_committer_add_schema(&writer->committer, schema, err);
done:
    bt_release(schema);
    return status;
}

batten_status batten_writer_extend(batten_writer *writer, struct ArrowArrayStream *rows,
                                   batten_error *err) {
    batten_status status = batten_writer_lock(writer, err);
    if (status == BATTEN_OK) status = commit_and_leave(writer, add_stream(writer, rows, err), err);
    bt_stream_release(rows);
    return status;
}

/* ---- Commits of several calls ---- */

batten_status batten_writer_begin(batten_writer *writer, batten_error *err) {
    BT_TRY(batten_writer_lock(writer, err));
    batten_status status = check_between_commits(writer, err);
    if (status == BATTEN_OK) writer->has_begun = true;
    return leave(writer, status, err);
}

static batten_status check_key(const batten_writer *writer, batten_bytes key, batten_error *err) {
    if (!settings_of(writer)->is_folder || is_whole(writer))
        return bt_fail(err, BATTEN_UNSUPPORTED, "only an append to a folder can have a key");
    if (key.size > MAX_KEY_SIZE)
        return bt_fail(err, BATTEN_LIMIT, "a key may have at most %d bytes", MAX_KEY_SIZE);
    if (bt_utf8_is_valid(key.data, key.size)) return BATTEN_OK;
    return bt_fail(err, BATTEN_INVALID, "the key is not UTF-8");
}

static batten_status begin_with_key(batten_writer *writer, batten_bytes key, batten_error *err) {
    BT_TRY(turn_direct(writer, err));
    bt_store *store = writer->committer.store;
    writer->has_begun = true;
    writer->key_was_new = store->key_was_new = false;
    bt_vec_append(&store->key, key.data, key.size);
    bt_vec_append_byte(&store->key, 0);
    return bt_vec_check(&store->key, err);
}

batten_status batten_writer_begin_with_key(batten_writer *writer, batten_bytes key,
                                           batten_error *err) {
    BT_TRY(batten_writer_lock(writer, err));
    batten_status status = check_key(writer, key, err);
    if (status == BATTEN_OK) status = check_between_commits(writer, err);
    if (status != BATTEN_OK) return leave(writer, status, err);
    return leave_or_roll_back(writer, begin_with_key(writer, key, err), err);
}

bool batten_writer_key_was_new(const batten_writer *writer) {
    return writer->key_was_new;
}

batten_status batten_writer_commit(batten_writer *writer, batten_error *err) {
    BT_TRY(batten_writer_lock(writer, err));
    batten_status status = check_usable(writer, err);
    if (status == BATTEN_OK && !writer->has_begun) {
        status = bt_fail(err, BATTEN_INVALID,
                         "no commit is open: none was begun, or it was rolled back");
    }
    writer->has_begun = false;
    return commit_and_leave(writer, status, err);
}

void batten_writer_rollback(batten_writer *writer) {
    if (is_inherited(writer)) return;
    lock_uninterruptibly(writer);
    if (writer->has_begun) roll_back(writer);
    (void)leave(writer, BATTEN_OK, NULL);
}

/* ---- Edits ---- */

/* On success the call holds the lock, and is direct. */
static batten_status begin_edit(batten_writer *writer, batten_error *err) {
    BT_TRY(batten_writer_lock(writer, err));
    batten_status status = check_between_commits(writer, err);
    if (status == BATTEN_OK) status = turn_direct(writer, err);
    return status == BATTEN_OK ? BATTEN_OK : leave(writer, status, err);
}

batten_status batten_writer_truncate(batten_writer *writer, int64_t keep, batten_error *err) {
    BT_TRY(begin_edit(writer, err));
    return leave_or_roll_back(writer, bt_committer_truncate(&writer->committer, keep, err), err);
}

batten_status batten_writer_set_batch_rows(batten_writer *writer, int64_t rows, batten_error *err) {
    BT_TRY(begin_edit(writer, err));
    return leave_or_roll_back(writer, bt_committer_set_batch_rows(&writer->committer, rows, err),
                              err);
}

batten_status bt_writer_change(batten_writer *writer, const bt_change *change, int64_t *removed,
                               batten_error *err) {
    *removed = 0;
    BT_TRY(begin_edit(writer, err));
    batten_status status = bt_committer_change(&writer->committer, change, removed, err);
    return leave_or_roll_back(writer, status, err);
}

/* ---- What it holds ---- */

batten_status batten_writer_flush(batten_writer *writer, batten_error *err) {
    BT_TRY(check_process(writer, err));
    /* Other threads go on appending meanwhile. */
    if (writer->queue)
        BT_TRY(bt_in_file(bt_queue_flush(writer->queue, err), bt_writer_path(writer), err));
    BT_TRY(batten_writer_lock(writer, err));
    return leave(writer, check_usable(writer, err), err);
}

int64_t batten_writer_num_rows(const batten_writer *writer) {
    return writer->queue ? bt_queue_accepted_rows(writer->queue) : writer->rows;
}

int64_t batten_writer_durable_rows(const batten_writer *writer) {
    return writer->queue ? bt_queue_durable_rows(writer->queue) : writer->rows;
}

const batten_schema *batten_writer_schema(const batten_writer *writer) {
    return is_direct(writer) ? writer->committer.fit.schema : writer->admission.fit.schema;
}

static batten_status find_last(batten_writer *writer, batten_array **out, batten_error *err) {
    BT_TRY(check_usable(writer, err));
    if (is_whole(writer))
        return bt_fail(err, BATTEN_INVALID,
                       "a whole-file write cannot be read before it is closed");
    if (!is_direct(writer)) BT_TRY(bt_admission_last(&writer->admission, writer->queue, out, err));
    bool may_have_rows = settings_of(writer)->is_folder || batten_writer_durable_rows(writer) > 0;
    return *out || !may_have_rows ? BATTEN_OK : bt_read_last_row(settings_of(writer), out, err);
}

batten_status batten_writer_last(batten_writer *writer, batten_array **out, batten_error *err) {
    *out = NULL;
    BT_TRY(batten_writer_lock(writer, err));
    return leave(writer, find_last(writer, out, err), err);
}

/* ---- Opening and closing ---- */

static void init_lock(pthread_mutex_t *lock) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

/* Other rows would invalidate a pandas index that is a range, so it first becomes a column. */
static batten_status open_to_append(bt_committer *committer, const char *path,
                                    const batten_writer_options *options, batten_error *err) {
    BT_TRY(bt_committer_open(committer, path, BT_APPEND, options, err));
    int64_t rows = committer->store->rows, removed;
    if (committer->settings.is_folder || committer->settings.declared || rows == 0)
        return BATTEN_OK;
    batten_schema *schema;
    struct ArrowArrayStream labels;
    BT_TRY(bt_range_index_as_column(committer->schema, rows, &schema, &labels, err));
    if (!schema) return BATTEN_OK;
    bt_row_feed feed = {0};
    bt_change change = {BT_CHANGE_ADD_COLUMNS, .added = &feed, .schema = schema};
    batten_status status = bt_row_feed_open(&feed, &labels, err);
    if (status == BATTEN_OK) status = bt_committer_change(committer, &change, &removed, err);
    bt_row_feed_free(&feed);
    bt_stream_release(&labels);
    bt_release(schema);
    return status;
}

static batten_status start(batten_writer *writer, const char *path, bt_purpose purpose,
                           const batten_writer_options *options, batten_error *err) {
    bt_committer *committer = &writer->committer;
    BT_TRY(purpose == BT_APPEND ? open_to_append(committer, path, options, err)
                                : bt_committer_open(committer, path, purpose, options, err));
    writer->rows = committer->store->rows;
    if (committer->settings.flush_every == 0) return BATTEN_OK;
    bt_admission_follow(&writer->admission, committer);
    return bt_queue_start(committer, &writer->queue, err);
}

static batten_status open_writer(const char *path, bt_purpose purpose,
                                 const batten_writer_options *options, batten_writer **out,
                                 batten_error *err) {
    *out = NULL;
    batten_writer *writer = bt_alloc_zeroed(1, sizeof *writer);
    if (!writer) return bt_in_file(bt_no_memory(err), path, err);
    writer->process = bt_process_id();
    init_lock(&writer->lock);
    batten_status status = start(writer, path, purpose, options, err);
    if (status == BATTEN_OK) {
        *out = writer;
        return BATTEN_OK;
    }
    bt_error_name_file(err, bt_writer_path(writer) ? bt_writer_path(writer) : path);
    batten_writer_abandon(writer);
    return status;
}

batten_status batten_writer_open(const char *path, const batten_writer_options *options,
                                 batten_writer **out, batten_error *err) {
    return open_writer(path, BT_APPEND, options, out, err);
}

batten_status batten_writer_open_whole(const char *path, const batten_writer_options *options,
                                       batten_writer **out, batten_error *err) {
    return open_writer(path, BT_WRITE_WHOLE, options, out, err);
}

batten_status batten_writer_stop_thread(batten_writer *writer, batten_error *err) {
    if (!writer->queue || is_inherited(writer)) return BATTEN_OK;
    bt_queue_stop(writer->queue, false);
    return bt_in_file(bt_queue_check(writer->queue, err), bt_writer_path(writer), err);
}

batten_status batten_writer_finish(batten_writer *writer, batten_error *err) {
    if (is_inherited(writer)) return BATTEN_OK;
    lock_uninterruptibly(writer);
    if (writer->is_finished) return leave(writer, BATTEN_OK, err);
    batten_writer_rollback(writer);
    /* After a failure of the thread, the rows before it still deserve an ordinary file. */
    batten_status status = batten_writer_stop_thread(writer, err);
    batten_status closing =
        bt_committer_close(&writer->committer, status == BATTEN_OK ? err : NULL);
    bt_committer_end(&writer->committer, true);
    writer->is_finished = true;
    return leave(writer, status == BATTEN_OK ? closing : status, err);
}

batten_status batten_writer_close(batten_writer *writer, batten_error *err) {
    if (!writer) return BATTEN_OK;
    batten_status status = batten_writer_finish(writer, err);
    batten_writer_abandon(writer);
    return status;
}

void batten_writer_abandon(batten_writer *writer) {
    if (!writer) return;
    /* The fork may have caught another thread in the middle of a change. */
    if (is_inherited(writer) && (writer->queue || writer->lock_depth > 0)) return;
    if (writer->queue) bt_queue_stop(writer->queue, true);
    bt_committer_end(&writer->committer, !is_inherited(writer));
    bt_admission_free(&writer->admission);
    bt_queue_free(writer->queue);
    bt_committer_free(&writer->committer);
    pthread_mutex_destroy(&writer->lock);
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
