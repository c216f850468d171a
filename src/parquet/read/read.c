/* Reading rows. Row groups are taken a wave at a time, with one job for each of their columns. A
 * small job is one task. A large one is divided, so that a single column fills every core. */
#include <stdlib.h>

#include "base/cpu.h"
#include "base/parallel.h"
#include "parquet/read/assemble.h"
#include "parquet/read/job.h"

/* Less work than this is done before another thread would wake. */
#define WORTH_THREADS (256 * BT_KIB)
#define SMALLEST_PART BT_MIB
/* A wave's bookkeeping, and without a mapping its stored bytes, are all held at once. */
#define WAVE_JOBS 2048
#define WAVE_BYTES (64 * BT_MIB)
/* How far before its own pages a scan drops the mapping: earlier views were touched since. */
#define SCAN_WAKE (256 * BT_MIB)

typedef struct reading {
    const bt_pq_reader *reader;
    const bt_read_request *request;
    size_t *columns;
    size_t column_count;
    bt_pq_budget budget;
    bt_pq_job *jobs; /* Of the wave: column_count for each of its row groups. */
    size_t job_count;
} reading;

/* One unit of a divided job, or all of another. */
typedef struct task {
    bt_pq_job *job;
    size_t unit;
    uint64_t cost;
} task;

typedef struct dividing {
    task *jobs;
    uint64_t share; /* One thread's, of the wave's cost. */
    int threads_each;
} dividing;

static int threads_for(const reading *state, uint64_t cost) {
    int allowed = state->reader->base.options.threads;
    if (cost < WORTH_THREADS) return 1;
    return allowed > 0 ? allowed : bt_cpu_count();
}

static batten_status plan_task(void *context, size_t index, batten_error *err) {
    return bt_pq_job_plan((bt_pq_job *)context + index, err);
}

static batten_status divide_task(void *context, size_t index, batten_error *err) {
    const dividing *state = context;
    bt_pq_job *job = state->jobs[index].job;
    uint64_t cost = state->share / (bt_pq_job_divides_freely(job) ? 16 : 2);
    return bt_pq_job_divide(job, BT_MAX(cost, SMALLEST_PART), state->threads_each, err);
}

static batten_status finish_task(void *context, size_t index, batten_error *err) {
    return bt_pq_job_finish(((task *)context)[index].job, err);
}

static batten_status do_whole_job(bt_pq_job *job, batten_error *err) {
    for (size_t i = 0; i < bt_pq_job_unit_count(job); i++) BT_TRY(bt_pq_job_decode(job, i, err));
    return bt_pq_job_finish(job, err);
}

static batten_status decode_task(void *context, size_t index, batten_error *err) {
    const task *work = (const task *)context + index;
    if (work->job->is_divided) return bt_pq_job_decode(work->job, work->unit, err);
    return do_whole_job(work->job, err);
}

/* The costliest first, so that the threads end together. */
static int by_cost(const void *a, const void *b) {
    const task *first = a, *second = b;
    if (first->cost != second->cost) return first->cost > second->cost ? -1 : 1;
    if (first->job != second->job) return first->job < second->job ? -1 : 1;
    return (first->unit > second->unit) - (first->unit < second->unit);
}

static void list_tasks(const reading *state, bt_vec *tasks) {
    for (bt_pq_job *job = state->jobs; job < state->jobs + state->job_count; job++) {
        if (!job->is_divided) bt_vec_append(tasks, &(task){job, 0, job->cost}, sizeof(task));
        for (size_t i = 0; job->is_divided && i < bt_pq_job_unit_count(job); i++) {
            bt_vec_append(tasks, &(task){job, i, bt_pq_job_units(job)[i].cost}, sizeof(task));
        }
    }
    if (tasks->data) qsort(tasks->data, BT_VEC_COUNT(tasks, task), sizeof(task), by_cost);
}

static batten_status run_in_parallel(const reading *state, uint64_t cost, int threads,
                                     batten_error *err) {
    uint64_t share = cost / (uint64_t)threads;
    bt_vec large = {0}, tasks = {0};
    for (bt_pq_job *job = state->jobs; job < state->jobs + state->job_count; job++) {
        if (job->cost > (bt_pq_job_divides_freely(job) ? share / 4 : share)) {
            bt_vec_append(&large, &(task){job}, sizeof(task));
        }
    }
    size_t large_count = BT_VEC_COUNT(&large, task);
    dividing division = {BT_VEC_ITEMS(&large, task), share, threads / (int)BT_MAX(large_count, 1)};
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_check(&large, err));
    BT_TRY_OR_DONE(bt_parallel_for(threads, large_count, divide_task, &division, err));
    list_tasks(state, &tasks);
    BT_TRY_OR_DONE(bt_vec_check(&tasks, err));
    BT_TRY_OR_DONE(
        bt_parallel_for(threads, BT_VEC_COUNT(&tasks, task), decode_task, tasks.data, err));
    status = bt_parallel_for(threads, large_count, finish_task, large.data, err);
done:
    bt_vec_free(&tasks);
    bt_vec_free(&large);
    return status;
}

static batten_status fetch_ahead(const reading *state, void (*wish)(bt_pq_job *, bt_pq_wishes *),
                                 batten_error *err) {
    const bt_source *source = state->reader->base.source;
    if (source->mapping.data) return BATTEN_OK;
    bt_pq_wishes wishes = {0};
    for (size_t i = 0; i < state->job_count; i++) wish(&state->jobs[i], &wishes);
    return bt_pq_grant(&wishes, source, err);
}

static batten_status run_jobs(const reading *state, batten_error *err) {
    uint64_t cost = 0;
    for (size_t i = 0; i < state->job_count; i++) cost += bt_pq_job_planning_cost(&state->jobs[i]);
    BT_TRY(fetch_ahead(state, bt_pq_job_wish_directory, err));
    BT_TRY(
        bt_parallel_for(threads_for(state, cost), state->job_count, plan_task, state->jobs, err));
    BT_TRY(fetch_ahead(state, bt_pq_job_wish_pages, err));
    cost = 0;
    for (size_t i = 0; i < state->job_count; i++) cost += state->jobs[i].cost;
    int threads = threads_for(state, cost);
    if (threads > 1) return run_in_parallel(state, cost, threads, err);
    for (size_t i = 0; i < state->job_count; i++) BT_TRY(do_whole_job(&state->jobs[i], err));
    return BATTEN_OK;
}

/* The portion of a job that holds its `row`, which then counts within that portion. */
static const bt_pq_strip *portion_at(const bt_pq_job *job, int64_t *row) {
    bt_pq_strip *const *portion = BT_VEC_ITEMS(&job->portions, bt_pq_strip *);
    for (; *row >= bt_pq_strip_rows(*portion); portion++) *row -= bt_pq_strip_rows(*portion);
    return *portion;
}

/* Appends the rows from `rows->start` on, and cuts `rows` where any column's portion ends. */
static batten_status add_array(reading *state, const bt_pq_job *jobs, bt_span *rows,
                               bt_array_list *out, batten_error *err) {
    size_t count = state->column_count;
    for (size_t i = 0; i < count; i++) {
        int64_t row = rows->start;
        const bt_pq_strip *portion = portion_at(&jobs[i], &row);
        rows->count = BT_MIN(rows->count, bt_pq_strip_rows(portion) - row);
    }
    bt_pq_strip **strips = bt_alloc_zeroed(count, sizeof *strips);
    if (!strips) return bt_no_memory(err);
    batten_status status;
    for (size_t i = 0; i < count; i++) {
        bt_pq_piece piece = {.rows = *rows, .is_all_kept = true};
        piece.strip = portion_at(&jobs[i], &piece.rows.start);
        BT_TRY_OR_DONE(bt_pq_join(&piece, 1, &strips[i], err));
    }
    batten_array *array;
    BT_TRY_OR_DONE(bt_pq_assemble(&state->reader->metadata, state->request, strips, rows->count,
                                  &state->budget, &array, err));
    status = bt_array_list_push(out, array, err);
done:
    for (size_t i = 0; i < count; i++) bt_release(strips[i]);
    bt_free((void *)strips);
    return status;
}

static batten_status add_arrays(reading *state, const bt_pq_job *jobs, const bt_row_range *ranges,
                                size_t range_count, bt_array_list *out, batten_error *err) {
    int64_t total = 0;
    for (size_t i = 0; i < range_count; i++) total += ranges[i].count;
    for (bt_span rows = {0}; rows.start < total; rows.start += rows.count) {
        rows.count = total - rows.start;
        BT_TRY(add_array(state, jobs, &rows, out, err));
    }
    return BATTEN_OK;
}

static size_t ranges_in_group(const bt_row_range *first, const bt_row_range *end) {
    size_t count = 1;
    while (first + count < end && first[count].batch == first->batch) count++;
    return count;
}

/* Begins the jobs of the next row groups, and moves `*next` past their ranges. */
static batten_status begin_wave(reading *state, const bt_row_range **next, size_t most_jobs,
                                batten_error *err) {
    const bt_row_range *end = state->request->ranges + state->request->range_count;
    bool is_mapped = state->reader->base.source->mapping.data != NULL;
    for (uint64_t stored = 0; *next < end && state->job_count < most_jobs && stored < WAVE_BYTES;) {
        size_t count = ranges_in_group(*next, end);
        for (size_t i = 0; i < state->column_count; i++) {
            bt_pq_job *job = &state->jobs[state->job_count++];
            *job = (bt_pq_job){.ranges = *next,
                               .range_count = count,
                               .is_scan = state->request->is_scan,
                               .is_last = *next + count == end};
            BT_TRY(bt_pq_access_begin(state->reader, (size_t)(*next)->batch, state->columns[i],
                                      &state->budget, &job->access, err));
            if (!is_mapped) stored += bt_pq_chunk_extent(state->reader, &job->access.chunk).size;
        }
        *next += count;
    }
    return BATTEN_OK;
}

/* The system maps the neighbours of each page that is touched, so this takes a margin too. */
static void forget_wave(const reading *state) {
    const bt_source *source = state->reader->base.source;
    uint64_t start = source->size, end = 0;
    for (size_t i = 0; i < state->job_count; i++) {
        bt_extent chunk = bt_pq_chunk_extent(state->reader, &state->jobs[i].access.chunk);
        start = BT_MIN(start, chunk.offset);
        end = BT_MAX(end, chunk.offset + chunk.size);
    }
    start -= BT_MIN(start, SCAN_WAKE);
    bt_source_forget(source, (bt_extent){start, BT_MIN(end + 2 * BT_MIB, source->size) - start});
}

static batten_status read_wave(reading *state, const bt_row_range **next, size_t most_jobs,
                               bt_array_list *out, batten_error *err) {
    batten_status status;
    BT_TRY_OR_DONE(begin_wave(state, next, most_jobs, err));
    BT_TRY_OR_DONE(run_jobs(state, err));
    for (size_t i = 0; i < state->job_count; i += state->column_count) {
        const bt_pq_job *jobs = &state->jobs[i];
        BT_TRY_OR_DONE(add_arrays(state, jobs, jobs->ranges, jobs->range_count, out, err));
    }
    if (state->request->is_scan) forget_wave(state);
done:
    while (state->job_count > 0) bt_pq_job_end(&state->jobs[--state->job_count]);
    return status;
}

batten_status bt_pq_read(const bt_reader *base, const bt_read_request *request, bt_array_list *out,
                         batten_error *err) {
    reading state = {(const bt_pq_reader *)base, request,
                     .budget.limit = base->options.max_decoded_bytes};
    const bt_pq_field *root = &state.reader->metadata.fields;
    size_t count = state.column_count = bt_pq_list_columns(root, request->projection, NULL);
    if (count == 0)
        return add_arrays(&state, NULL, request->ranges, request->range_count, out, err);

    size_t most_jobs = count * BT_MIN(request->range_count, BT_MAX(WAVE_JOBS / count, 1));
    state.jobs = bt_alloc(most_jobs * sizeof *state.jobs + count * sizeof *state.columns);
    if (!state.jobs) return bt_no_memory(err);
    state.columns = (size_t *)(state.jobs + most_jobs);
    bt_pq_list_columns(root, request->projection, state.columns);
    uint64_t began = bt_pq_cache_time();
    batten_status status = BATTEN_OK;
    const bt_row_range *next = request->ranges, *end = next + request->range_count;
    while (next < end && status == BATTEN_OK)
        status = read_wave(&state, &next, most_jobs, out, err);
    bt_pq_cache_evict(began);
    bt_free(state.jobs);
    return status;
}
