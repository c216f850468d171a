/* Pages enter a bounded queue in file order. Every thread finishes pages. The calling thread also
 * writes the oldest one out, which makes room for another.
 *
 * The values of a large mappable page are left uncopied, for the writer to pass through its staging
 * buffer. A thread with nothing else to do copies and checksums them ahead of it, within a budget.
 * Where no work is left for it here, it goes back to the pool, and can help with the staging.
 */
#include "parquet/write/pipeline.h"

#include <pthread.h>

#include "base/interrupt.h"
#include "base/parallel.h"

enum { QUEUED_PAGES_PER_THREAD = 6 };
#define MOST_COPIED_AHEAD (24 * BT_MIB)
/* Checking for an interrupt reads the clock, which costs as much as writing a page this small. */
enum { TINY_PAGE_VALUES = 8 };

typedef struct queued_page {
    const bt_pqw_chunk *chunk;
    bt_pqw_page *page;
    bt_pqw_payload payload;
    bool is_ready;
    size_t copied_ahead;
} queued_page;

/* The mutex guards the members after it, and `is_ready`. */
typedef struct pipeline {
    bt_pqw_output *output;
    queued_page *queue;
    size_t capacity, page_count;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    const bt_pqw_chunk *next_chunk;
    size_t next_page; /* Within that chunk. */
    size_t started, written;
    size_t copied_ahead; /* In bytes. */
    bool has_writer, failed;
} pipeline;

/* These are called, and return, with the mutex held. */

static batten_status finish_next(pipeline *line, bt_pqw_scratch *scratch, batten_error *err) {
    queued_page *next = &line->queue[line->started++ % line->capacity];
    next->chunk = line->next_chunk;
    next->page = bt_pqw_page_at(next->chunk, line->next_page++);
    if (line->next_page == bt_pqw_page_count(next->chunk)) {
        line->next_chunk++;
        line->next_page = 0;
    }
    pthread_mutex_unlock(&line->mutex);
    batten_status status =
        bt_pqw_page_finish(next->chunk, next->page, scratch, &next->payload, err);
    pthread_mutex_lock(&line->mutex);
    next->is_ready = status == BATTEN_OK;
    return bt_pqw_in_column(status, next->chunk->column, err);
}

/* The oldest page is left to the writer, which may have started on it. */
static queued_page *next_to_copy(const pipeline *line) {
    for (size_t i = line->written + 1; i < line->started; i++) {
        queued_page *next = &line->queue[i % line->capacity];
        if (!next->is_ready || next->payload.uncopied_values.size == 0) continue;
        return line->copied_ahead + next->payload.large_size <= MOST_COPIED_AHEAD ? next : NULL;
    }
    return NULL;
}

static batten_status copy_ahead(pipeline *line, queued_page *next, batten_error *err) {
    next->is_ready = false;
    line->copied_ahead += next->copied_ahead = next->payload.large_size;
    pthread_mutex_unlock(&line->mutex);
    batten_status status = bt_pqw_payload_copy(next->chunk, next->page, &next->payload, err);
    pthread_mutex_lock(&line->mutex);
    next->is_ready = status == BATTEN_OK;
    return status;
}

static batten_status write_next(pipeline *line, queued_page *next, batten_error *err) {
    pthread_mutex_unlock(&line->mutex);
    bool is_tiny = next->page->count < TINY_PAGE_VALUES && next->page->uncompressed_size < BT_KIB;
    batten_status status = is_tiny ? BATTEN_OK : bt_check_interrupt(err);
    if (status == BATTEN_OK) {
        status = bt_pqw_output_page(line->output, next->chunk, next->page, &next->payload, err);
    }
    if (next->payload.large_size > 0) bt_buffer_release(&next->payload.copied_values);
    pthread_mutex_lock(&line->mutex);
    line->copied_ahead -= next->copied_ahead;
    next->copied_ahead = 0;
    next->is_ready = false;
    line->written++;
    return status;
}

/* Whether a page has yet to be finished, or room for copying one ahead has yet to be given back. */
static bool may_get_work(const pipeline *line) {
    return line->started < line->page_count || line->copied_ahead > 0;
}

/* Task 0 is the writer, and runs on the calling thread. After an interrupt it may never start, so
 * the other tasks wait for room in the queue only once it has. */
static batten_status work(void *context, size_t task, batten_error *err) {
    pipeline *line = context;
    bool is_writer = task == 0;
    bt_pqw_scratch scratch = {0};
    batten_status status = BATTEN_OK;
    pthread_mutex_lock(&line->mutex);
    line->has_writer |= is_writer;
    while (!line->failed && line->written < line->page_count) {
        queued_page *oldest = &line->queue[line->written % line->capacity];
        if (is_writer && oldest->is_ready) {
            status = write_next(line, oldest, err);
        } else if (line->started < BT_MIN(line->page_count, line->written + line->capacity)) {
            status = finish_next(line, &scratch, err);
        } else if (!is_writer && next_to_copy(line)) {
            status = copy_ahead(line, next_to_copy(line), err);
        } else if (line->has_writer && (is_writer || may_get_work(line))) {
            pthread_cond_wait(&line->changed, &line->mutex);
            continue;
        } else {
            break;
        }
        line->failed |= status != BATTEN_OK;
        pthread_cond_broadcast(&line->changed);
    }
    pthread_mutex_unlock(&line->mutex);
    bt_pqw_scratch_free(&scratch);
    return status;
}

batten_status bt_pqw_write_pages(const bt_pqw_chunk *chunks, size_t count, int threads,
                                 bt_pqw_output *output, batten_error *err) {
    pipeline line = {.output = output,
                     .mutex = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER,
                     .next_chunk = chunks};
    for (size_t i = 0; i < count; i++) {
        BT_ASSERT(bt_pqw_page_count(&chunks[i]) > 0);
        line.page_count += bt_pqw_page_count(&chunks[i]);
    }
    output->threads = threads;
    size_t tasks = BT_MIN((size_t)threads, line.page_count);
    line.capacity = tasks > 1 ? tasks * QUEUED_PAGES_PER_THREAD : 1;
    line.queue = bt_alloc_zeroed(line.capacity, sizeof *line.queue);
    if (!line.queue) return bt_no_memory(err);
    batten_status status = bt_parallel_for(threads, tasks, work, &line, err);
    for (size_t i = 0; i < line.capacity; i++) bt_pqw_payload_free(&line.queue[i].payload);
    bt_free(line.queue);
    pthread_cond_destroy(&line.changed);
    pthread_mutex_destroy(&line.mutex);
    return status;
}
