/* A task is one chunk read, or a few of one column in consecutive row groups. Those few decode into
 * one allocation, which is then large enough for huge pages: faulting small pages in takes a third
 * of the time of a read whose chunks are a megabyte each. Columns never share an allocation, so one
 * that is kept does not keep the others alive. */
#include "parquet/read/schedule.h"

#include <stdlib.h>

#include "base/context.h"
#include "base/parallel.h"
#include "parquet/read/match.h"

/* A read of fewer bytes is over before another thread would have woken. */
#define WORTH_THREADS (256 * BT_KIB)
#define MOST_SHARED_OUTPUT (16 * BT_MIB)
enum { FEWEST_TASKS_PER_THREAD = 8, FEW_CHUNKS = 32 };

typedef struct task {
    bt_pq_chunk_read *first;
    size_t count;
    uint64_t cost, output_size;
} task;

typedef struct schedule {
    task *tasks;
    size_t task_count, column_count;
    int threads;
    uint64_t cost_per_thread;
} schedule;

int bt_pq_threads_for(const bt_pq_reader *reader, uint64_t cost) {
    return cost < WORTH_THREADS ? 1 : bt_thread_count(reader->base.options.threads);
}

/* The room that the chunk needs in a shared allocation, or 0 if it is better off with its own. */
static uint64_t shared_output_size(const bt_pq_chunk_read *read) {
    if (read->cost < WORTH_THREADS || !bt_pq_reads_whole_chunk(read)) return 0;
    const bt_pq_field *leaf = read->chunk.column->field;
    size_t width = bt_layout_of(leaf->schema) == BT_LAYOUT_BYTES ? sizeof(uint32_t)
                                                                 : bt_value_width(leaf->schema);
    uint64_t count = (uint64_t)read->chunk.footer.value_count + 1;
    if (width == 0 || count >= MOST_SHARED_OUTPUT / 4 / width) return 0;
    return bt_pq_carved_size(count * width);
}

static void list_tasks(schedule *plan, bt_pq_chunk_read *chunks, size_t count) {
    for (size_t column = 0; column < plan->column_count; column++) {
        task *last = NULL;
        for (size_t i = column; i < count; i += plan->column_count) {
            uint64_t size = shared_output_size(&chunks[i]);
            bool joins =
                last && size > 0 && last->output_size > 0 &&
                last->output_size + size <= MOST_SHARED_OUTPUT &&
                last->cost + chunks[i].cost <= plan->cost_per_thread / FEWEST_TASKS_PER_THREAD;
            if (!joins) *(last = &plan->tasks[plan->task_count++]) = (task){&chunks[i]};
            last->count++;
            last->cost += chunks[i].cost;
            last->output_size += size;
        }
    }
}

static int costliest_first(const void *a, const void *b) {
    const task *first = a, *second = b;
    if (first->cost != second->cost) return first->cost > second->cost ? -1 : 1;
    return (first->first > second->first) - (first->first < second->first);
}

static batten_status run_task(void *context, size_t index, batten_error *err) {
    const schedule *plan = context;
    const task *work = &plan->tasks[index];
    bt_pq_chunk_read *read = work->first;
    if (read->tests) return bt_pq_chunk_match(read, plan->threads, err);
    if (work->count == 1) return bt_pq_chunk_run(read, plan->threads, plan->cost_per_thread, err);
    bt_buffer spare;
    if (!bt_buffer_new(work->output_size, &spare)) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < work->count && status == BATTEN_OK; i++) {
        read = work->first + i * plan->column_count;
        read->chunk.spare = &spare;
        status = bt_pq_chunk_run(read, 1, plan->cost_per_thread, err);
        read->chunk.spare = NULL;
    }
    bt_buffer_release(&spare);
    return status;
}

batten_status bt_pq_run_chunks(bt_pq_chunk_read *chunks, size_t count, size_t column_count,
                               batten_error *err) {
    task few[FEW_CHUNKS]; /* Reading a single row takes only microseconds. */
    schedule plan = {count <= FEW_CHUNKS ? few : bt_alloc(count * sizeof *few), 0, column_count};
    if (!plan.tasks) return bt_no_memory(err);
    uint64_t cost = 0;
    for (size_t i = 0; i < count; i++) cost += chunks[i].cost;
    plan.threads = bt_pq_threads_for(chunks->chunk.reader, cost);
    plan.cost_per_thread = cost / (uint64_t)plan.threads;
    list_tasks(&plan, chunks, count);
    if (plan.threads > 1) { /* With the small tasks last, the threads end together. */
        qsort(plan.tasks, plan.task_count, sizeof *plan.tasks, costliest_first);
    }
    batten_status status = bt_parallel_for(plan.threads, plan.task_count, run_task, &plan, err);
    if (plan.tasks != few) bt_free(plan.tasks);
    return status;
}
