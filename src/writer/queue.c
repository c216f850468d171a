#include "writer/queue.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/interrupt.h"
#include "base/thread.h"
#include "batten/builder.h"
#include "format_api/fault.h"
#include "type/field.h"

/* With this much ready, a commit starts early. It makes a good batch, and leaves the callers room
 * to go on while it is written. */
#define COMMIT_SIZE (BT_QUEUE_LIMIT / 8)
/* Longer than any run, and far from overflow. */
#define MAX_PERIOD_SECONDS 1e9

/* An array's description and the padding of its buffers, which dwarf a few small values. */
#define SIZE_OF_A_LEAF (2 * sizeof(batten_array))

struct bt_queue {
    bt_committer *committer;
    int64_t period; /* All times are in microseconds. */
    void (*warn)(void *context, const char *message);
    void *warn_context;
    bool failures_leave_doubt; /* An object store may make a commit whose answer never comes. */
    pthread_t thread;
    _Atomic int64_t accepted_rows, durable_rows;
    _Atomic bool is_outdated;

    pthread_mutex_t mutex; /* It guards all below. */
    pthread_cond_t wakes_thread, wakes_callers;
    bt_vec items; /* They stay here while they are being committed. */
    bool is_open;
    uint64_t size;
    size_t converted_count; /* The first items, which the thread has seen to be arrays. */
    uint64_t converted_size;
    /* Rows since the queue started: all, those taken for a commit, those that are durable, and
     * those that a caller waits for. */
    int64_t added, taken, committed, wanted;
    int64_t due;         /* When the oldest row that is not taken must be. */
    int64_t commit_time; /* How long the last commit took. */
    bool needs_upkeep, is_working, is_paused, is_stopping, drops_rows, has_stopped;
    bt_vec warnings; /* Each ends in a NUL. */
    batten_error failure;
};

static size_t item_count(const bt_queue *queue) {
    return BT_VEC_COUNT(&queue->items, bt_queue_item);
}

static bt_queue_item *item_at(const bt_queue *queue, size_t index) {
    return BT_VEC_ITEMS(&queue->items, bt_queue_item) + index;
}

static bool has_failed(const bt_queue *queue) {
    return queue->failure.status != BATTEN_OK;
}

static void release_item(bt_queue_item item) {
    bt_release(item.records);
    bt_release(item.rows);
}

uint64_t bt_queued_size(const batten_array *rows) {
    uint64_t size = batten_array_size(rows);
    /* A column that no record has takes no memory for each row. */
    for (size_t i = 0; i < rows->schema->child_count; i++) {
        const batten_array *column = rows->children[i];
        if (column->length == rows->length && bt_array_is_all_null(column))
            size -= BT_MIN(size, batten_array_size(column));
    }
    return size + bt_count_leaves(rows->schema) * SIZE_OF_A_LEAF;
}

batten_status bt_queue_items_add(const bt_vec *items, bt_committer *committer, batten_error *err) {
    for (size_t i = 0; i < BT_VEC_COUNT(items, bt_queue_item); i++) {
        const bt_queue_item *item = BT_VEC_ITEMS(items, bt_queue_item) + i;
        BT_TRY(bt_committer_add_rows(committer, item->rows, item->are_built, err));
    }
    return BATTEN_OK;
}

void bt_queue_items_free(bt_vec *items) {
    for (size_t i = 0; i < BT_VEC_COUNT(items, bt_queue_item); i++)
        release_item(BT_VEC_ITEMS(items, bt_queue_item)[i]);
    bt_vec_free(items);
}

/* ---- The thread ----
 *
 * These are called, and return, with the mutex held. They let go of it around the work itself. */

static void begin_work(bt_queue *queue) {
    queue->is_working = true;
    pthread_mutex_unlock(&queue->mutex);
}

static void end_work(bt_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    queue->is_working = false;
}

static void count_durable_rows(bt_queue *queue) {
    int64_t stored = queue->committer->store->rows;
    queue->accepted_rows = stored + queue->added - queue->committed;
    queue->durable_rows = stored;
}

static batten_status convert_next(bt_queue *queue, batten_error *err) {
    bt_queue_item item = *item_at(queue, queue->converted_count);
    if (item.records) {
        begin_work(queue);
        batten_status status = bt_gathering_finish(item.records, &item.rows, err);
        uint64_t size = item.rows ? bt_queued_size(item.rows) : 0;
        end_work(queue);
        BT_TRY(status);
        *item_at(queue, queue->converted_count) =
            (bt_queue_item){NULL, item.rows, true, item.length, size};
        queue->size = queue->size - item.size + size;
        begin_work(queue);
        bt_release(item.records);
        end_work(queue);
    }
    queue->converted_size += item_at(queue, queue->converted_count++)->size;
    return BATTEN_OK;
}

static batten_status commit_items(bt_committer *committer, const bt_vec *items, batten_error *err) {
    batten_status status = bt_vec_check(items, err);
    if (status == BATTEN_OK) status = bt_queue_items_add(items, committer, err);
    if (status == BATTEN_OK) status = bt_committer_commit(committer, err);
    if (status != BATTEN_OK) bt_committer_rollback(committer);
    return status;
}

static batten_status commit_all(bt_queue *queue, batten_error *err) {
    int64_t start = bt_now_microseconds();
    size_t count = item_count(queue), bytes = queue->items.size;
    queue->is_open = false;
    queue->taken = queue->added;
    while (queue->converted_count < count) BT_TRY(convert_next(queue, err));

    bt_vec items = {0}; /* The queue's own list may move meanwhile. */
    bt_vec_append(&items, queue->items.data, bytes);
    begin_work(queue);
    batten_status status = commit_items(queue->committer, &items, err);
    end_work(queue);
    if (status != BATTEN_OK) {
        bt_vec_free(&items);
        return status;
    }
    queue->items.size -= bytes;
    memmove(queue->items.data, queue->items.data + bytes, queue->items.size);
    queue->size -= queue->converted_size;
    queue->converted_count = queue->converted_size = 0;
    queue->committed = queue->taken;
    queue->commit_time = bt_now_microseconds() - start;
    queue->needs_upkeep = true;
    if (queue->committer->was_overtaken) queue->is_outdated = true;
    count_durable_rows(queue);
    begin_work(queue);
    bt_queue_items_free(&items);
    end_work(queue);
    return BATTEN_OK;
}

static batten_status do_upkeep(bt_queue *queue, batten_error *err) {
    bool has_more = false;
    begin_work(queue);
    batten_status status = bt_committer_upkeep(queue->committer, &has_more, err);
    end_work(queue);
    queue->needs_upkeep = has_more;
    return status;
}

static bool is_commit_due(const bt_queue *queue) {
    return queue->added > queue->taken &&
           (queue->wanted > queue->committed || queue->is_stopping ||
            queue->converted_size >= COMMIT_SIZE || bt_now_microseconds() >= queue->due);
}

static void sleep_until_due(bt_queue *queue) {
    if (queue->added == queue->taken) {
        pthread_cond_wait(&queue->wakes_thread, &queue->mutex);
        return;
    }
    int64_t left = BT_MAX(queue->due - bt_now_microseconds(), 0);
    bt_cond_wait_for(&queue->wakes_thread, &queue->mutex, left);
}

static void *run(void *context) {
    bt_queue *queue = context;
    batten_error failure;
    pthread_mutex_lock(&queue->mutex);
    while (!has_failed(queue) && !queue->drops_rows) {
        batten_status status;
        if (is_commit_due(queue)) {
            status = commit_all(queue, &failure);
        } else if (queue->is_stopping) {
            break;
        } else if (queue->converted_count + queue->is_open < item_count(queue)) {
            status = convert_next(queue, &failure);
        } else if (queue->needs_upkeep && !queue->is_paused) {
            status = do_upkeep(queue, &failure);
        } else {
            sleep_until_due(queue);
            continue;
        }
        if (status != BATTEN_OK) queue->failure = failure;
        pthread_cond_broadcast(&queue->wakes_callers);
    }
    pthread_mutex_unlock(&queue->mutex);
    return NULL;
}

/* ---- Waiting ---- */

static batten_status report_failure(const bt_queue *queue, batten_error *err) {
    if (!has_failed(queue)) return BATTEN_OK;
    int64_t lost = queue->added - queue->committed;
    if (lost == 0) return bt_pass_on(queue->failure.status, &queue->failure, err);
    const char *verdict = lost == 1 ? "row is not" : "rows are not";
    if (queue->failures_leave_doubt) verdict = lost == 1 ? "row may not be" : "rows may not be";
    bt_error_set(err, queue->failure.status,
                 "%s; the last %" PRId64 " accepted %s durable, and the writer takes no more",
                 queue->failure.message, lost, verdict);
    if (err) err->system_errno = queue->failure.system_errno;
    return queue->failure.status;
}

/* With the mutex held, waits a little for the thread to get on. The interrupt check may run a
 * signal handler that uses the writer, so it is made without the mutex. */
static batten_status wait_for_thread(bt_queue *queue, batten_error *err) {
    BT_TRY(report_failure(queue, err));
    pthread_cond_signal(&queue->wakes_thread);
    bt_cond_wait_for(&queue->wakes_callers, &queue->mutex, BT_WAIT_STEP_MICROSECONDS);
    pthread_mutex_unlock(&queue->mutex);
    batten_status status = bt_check_interrupt(err);
    pthread_mutex_lock(&queue->mutex);
    return status;
}

static batten_status flush(bt_queue *queue, batten_error *err) {
    int64_t wanted = queue->wanted = queue->added;
    while (queue->committed < wanted) BT_TRY(wait_for_thread(queue, err));
    return report_failure(queue, err);
}

batten_status bt_queue_flush(bt_queue *queue, batten_error *err) {
    pthread_mutex_lock(&queue->mutex);
    batten_status status = flush(queue, err);
    pthread_mutex_unlock(&queue->mutex);
    return status;
}

batten_status bt_queue_pause(bt_queue *queue, batten_error *err) {
    pthread_mutex_lock(&queue->mutex);
    queue->is_paused = true;
    batten_status status = flush(queue, err);
    while (status == BATTEN_OK && queue->is_working) status = wait_for_thread(queue, err);
    if (status == BATTEN_OK) status = report_failure(queue, err);
    queue->is_paused = status == BATTEN_OK;
    pthread_mutex_unlock(&queue->mutex);
    return status;
}

void bt_queue_resume(bt_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    BT_ASSERT(queue->is_paused && queue->added == queue->committed);
    count_durable_rows(queue);
    queue->is_paused = false;
    queue->is_outdated = false;
    queue->needs_upkeep = true;
    pthread_cond_signal(&queue->wakes_thread);
    pthread_mutex_unlock(&queue->mutex);
}

/* ---- Adding ---- */

static bool has_room(const bt_queue *queue, uint64_t size) {
    return queue->size == 0 || queue->size + size <= BT_QUEUE_LIMIT;
}

static void note_added(bt_queue *queue, int64_t rows, uint64_t size) {
    if (queue->added == queue->taken) {
        /* The commit must end in time, so it starts earlier by what the last took, and a margin. */
        int64_t lead = BT_MIN(queue->commit_time + queue->period / 8, queue->period / 2);
        queue->due = bt_now_microseconds() + queue->period - lead;
        pthread_cond_signal(&queue->wakes_thread);
    }
    queue->added += rows;
    queue->accepted_rows += rows;
    queue->size += size;
}

static bool reserve_items(bt_queue *queue, size_t size) {
    bool has_reserved = bt_vec_reserve(&queue->items, size);
    queue->items.failed = false;
    return has_reserved;
}

static bool gather(bt_queue *queue, bt_checker *checker, batten_builder *records) {
    if (queue->is_open) {
        if (!bt_gathering_add(item_at(queue, item_count(queue) - 1)->records, records))
            return false;
    } else {
        bt_queue_item item = {bt_gathering_new(checker)};
        if (!item.records || !reserve_items(queue, sizeof item) ||
            !bt_gathering_add(item.records, records)) {
            release_item(item);
            return false;
        }
        bt_vec_append(&queue->items, &item, sizeof item);
    }
    bt_queue_item *last = item_at(queue, item_count(queue) - 1), before = *last;
    last->length = bt_gathering_rows(last->records);
    last->size = bt_gathering_size(last->records);
    note_added(queue, last->length - before.length, last->size - before.size);
    queue->is_open = !bt_gathering_is_full(last->records);
    if (!queue->is_open) pthread_cond_signal(&queue->wakes_thread);
    return true;
}

bool bt_queue_gather(bt_queue *queue, bt_checker *checker, batten_builder *records) {
    pthread_mutex_lock(&queue->mutex);
    bool is_added = !has_failed(queue) && !queue->is_stopping && queue->warnings.size == 0 &&
                    has_room(queue, batten_builder_size(records)) &&
                    gather(queue, checker, records);
    pthread_mutex_unlock(&queue->mutex);
    return is_added;
}

static batten_status push(bt_queue *queue, bt_vec *items, batten_error *err) {
    int64_t rows = 0;
    uint64_t size = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(items, bt_queue_item); i++) {
        rows += BT_VEC_ITEMS(items, bt_queue_item)[i].length;
        size += BT_VEC_ITEMS(items, bt_queue_item)[i].size;
    }
    BT_ASSERT(rows > 0);
    while (!has_room(queue, size) && !queue->is_stopping) {
        queue->wanted = BT_MAX(queue->wanted, queue->committed + 1);
        BT_TRY(wait_for_thread(queue, err));
    }
    BT_TRY(report_failure(queue, err));
    if (queue->is_stopping) return BATTEN_OK;
    if (!reserve_items(queue, items->size)) return bt_no_memory(err);
    bt_vec_append(&queue->items, items->data, items->size);
    items->size = 0;
    queue->is_open = false;
    note_added(queue, rows, size);
    /* A call to the kernel for each small item would cost more than the item. */
    if (queue->size >= COMMIT_SIZE) pthread_cond_signal(&queue->wakes_thread);
    return BATTEN_OK;
}

batten_status bt_queue_push(bt_queue *queue, bt_vec *items, batten_error *err) {
    pthread_mutex_lock(&queue->mutex);
    batten_status status = push(queue, items, err);
    pthread_mutex_unlock(&queue->mutex);
    return status;
}

/* ---- Asking ---- */

batten_status bt_queue_check(bt_queue *queue, batten_error *err) {
    pthread_mutex_lock(&queue->mutex);
    batten_status status = report_failure(queue, err);
    pthread_mutex_unlock(&queue->mutex);
    return status;
}

static void keep_warning(void *context, const char *message) {
    bt_queue *queue = context;
    pthread_mutex_lock(&queue->mutex);
    bt_vec_append(&queue->warnings, message, strlen(message) + 1);
    pthread_mutex_unlock(&queue->mutex);
}

void bt_queue_pass_warnings_on(bt_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    bt_vec warnings = queue->warnings;
    queue->warnings = (bt_vec){0};
    pthread_mutex_unlock(&queue->mutex);
    for (size_t at = 0; at < warnings.size; at += strlen((const char *)warnings.data + at) + 1)
        queue->warn(queue->warn_context, (const char *)warnings.data + at);
    bt_vec_free(&warnings);
}

batten_status bt_queue_last(bt_queue *queue, batten_array **out, batten_error *err) {
    *out = NULL;
    pthread_mutex_lock(&queue->mutex);
    size_t count = item_count(queue);
    bt_queue_item item = count > 0 ? *item_at(queue, count - 1) : (bt_queue_item){0};
    bt_retain(item.records);
    bt_retain(item.rows);
    pthread_mutex_unlock(&queue->mutex);
    batten_status status = BATTEN_OK;
    if (item.records) status = bt_gathering_last(item.records, out, err);
    if (item.rows) status = batten_array_slice(item.rows, item.length - 1, 1, out, err);
    release_item(item);
    return status;
}

bool bt_queue_is_outdated(const bt_queue *queue) {
    return queue->is_outdated;
}

int64_t bt_queue_accepted_rows(const bt_queue *queue) {
    return queue->accepted_rows;
}

int64_t bt_queue_durable_rows(const bt_queue *queue) {
    return queue->durable_rows;
}

/* ---- Starting and stopping ---- */

batten_status bt_queue_start(bt_committer *committer, bt_queue **out, batten_error *err) {
    *out = NULL;
    bt_queue *queue = bt_alloc(sizeof *queue);
    if (!queue) return bt_no_memory(err);
    bt_settings *settings = &committer->settings;
    *queue =
        (bt_queue){committer, (int64_t)(BT_MIN(settings->flush_every, MAX_PERIOD_SECONDS) * 1e6),
                   settings->warn, settings->warn_context, .mutex = PTHREAD_MUTEX_INITIALIZER};
    queue->failures_leave_doubt = bt_is_object_store(settings->filesystem);
    bt_cond_init(&queue->wakes_thread);
    bt_cond_init(&queue->wakes_callers);
    count_durable_rows(queue);
    if (bt_thread_start(&queue->thread, run, queue) != 0) {
        bt_queue_free(queue);
        return bt_fail(err, BATTEN_LIMIT, "the system refused a thread for `flush_every`");
    }
    if (settings->warn) {
        settings->warn = keep_warning;
        settings->warn_context = queue;
    }
    *out = queue;
    return BATTEN_OK;
}

void bt_queue_stop(bt_queue *queue, bool drops_rows) {
    pthread_mutex_lock(&queue->mutex);
    queue->drops_rows |= drops_rows;
    if (!queue->is_stopping) {
        queue->is_stopping = true;
        pthread_cond_signal(&queue->wakes_thread);
        pthread_mutex_unlock(&queue->mutex);
        pthread_join(queue->thread, NULL);
        pthread_mutex_lock(&queue->mutex);
        queue->has_stopped = true;
        pthread_cond_broadcast(&queue->wakes_callers);
    }
    while (!queue->has_stopped) pthread_cond_wait(&queue->wakes_callers, &queue->mutex);
    pthread_mutex_unlock(&queue->mutex);
}

void bt_queue_free(bt_queue *queue) {
    if (!queue) return;
    bt_queue_items_free(&queue->items);
    bt_vec_free(&queue->warnings);
    pthread_cond_destroy(&queue->wakes_thread);
    pthread_cond_destroy(&queue->wakes_callers);
    pthread_mutex_destroy(&queue->mutex);
    bt_free(queue);
}
