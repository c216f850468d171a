#include "dataset/read/collect.h"

#include "array/check_views.h"
#include "array/take.h"
#include "base/interrupt.h"
#include "base/parallel.h"

/* A view avoids a copy but adds a chunk to the result, which is worthwhile only for large rows or
 * long runs. */
#define LARGE_ROW (4 * BT_KIB)
#define LONG_RUN BT_MIB
#define MAX_COPIED_CHUNK (64 * BT_MIB)
enum { FEW_ROWS = 1024 };

typedef struct task_results {
    bt_array_task task;
    void *context;
    bt_array_list *lists;
} task_results;

static batten_status run_task(void *context, size_t index, batten_error *err) {
    task_results *results = context;
    return results->task(results->context, index, &results->lists[index], err);
}

batten_status bt_collect_tasks(int threads, size_t count, bt_array_task task, void *context,
                               bt_array_list *out, batten_error *err) {
    if (count == 1) return task(context, 0, out, err);
    task_results results = {task, context, bt_alloc_zeroed(count, sizeof *results.lists)};
    if (!results.lists) return bt_no_memory(err);
    batten_status status = bt_parallel_for(threads, count, run_task, &results, err);
    for (size_t i = 0; i < count; i++) {
        bt_array_list *list = &results.lists[i];
        for (size_t k = 0; k < list->count && status == BATTEN_OK; k++) {
            status = bt_array_list_push(out, batten_array_retain(list->items[k]), err);
        }
        bt_array_list_free(list);
    }
    bt_free(results.lists);
    return status;
}

/* Appends the runs as one array, or as several where one would overflow its offsets or indices. */
static batten_status push_runs(const batten_schema *schema, const bt_run *runs, size_t count,
                               bt_array_list *out, batten_error *err) {
    if (count == 0) return BATTEN_OK;
    batten_array *rows = NULL;
    batten_status status =
        count == 1 ? batten_array_slice(runs->array, runs->start, runs->count, &rows, err)
                   : bt_array_take(schema, runs, count, &rows, err);
    if (status == BATTEN_OK) return bt_array_list_push(out, rows, err);
    if (status != BATTEN_LIMIT || count == 1) return status;
    BT_TRY(push_runs(schema, runs, count / 2, out, err));
    return push_runs(schema, runs + count / 2, count - count / 2, out, err);
}

typedef struct source {
    const batten_array *array;
    int64_t first_row;
    uint64_t row_size;
    bool has_checked_views;
} source;

typedef struct collector {
    const batten_schema *schema;
    source *sources;
    size_t source_count;
    size_t current;
    bt_vec runs; /* Small ones that wait to be copied. */
    uint64_t waiting_size;
    bt_array_list *out;
} collector;

static batten_status flush(collector *state, batten_error *err) {
    BT_TRY(bt_vec_check(&state->runs, err));
    BT_TRY(bt_check_interrupt(err));
    size_t count = BT_VEC_COUNT(&state->runs, bt_run);
    state->runs.size = 0;
    state->waiting_size = 0;
    return push_runs(state->schema, BT_VEC_ITEMS(&state->runs, bt_run), count, state->out, err);
}

static source *source_of(collector *state, int64_t row) {
    source *latest = &state->sources[state->current];
    if (row >= latest->first_row && row - latest->first_row < latest->array->length) return latest;
    size_t low = 0, high = state->source_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(state->sources[middle].first_row <= row ? &low : &high) = middle;
    }
    state->current = low;
    return &state->sources[low];
}

static batten_status add_span(collector *state, bt_span span, batten_error *err) {
    while (span.count > 0) {
        source *from = source_of(state, span.start);
        bt_run run = {from->array, span.start - from->first_row, 0};
        run.count = BT_MIN(span.count, from->array->length - run.start);
        uint64_t size = from->row_size * (uint64_t)run.count;
        bool is_view = from->row_size >= LARGE_ROW || size >= LONG_RUN;
        if (!is_view && !from->has_checked_views) {
            BT_TRY(bt_array_check_views(from->array, err));
            from->has_checked_views = true;
        }
        if (is_view || state->waiting_size >= MAX_COPIED_CHUNK) BT_TRY(flush(state, err));
        bt_vec_append(&state->runs, &run, sizeof run);
        state->waiting_size += size;
        if (is_view) BT_TRY(flush(state, err));
        span = (bt_span){span.start + run.count, span.count - run.count};
    }
    return BATTEN_OK;
}

batten_status bt_collect_spans(const batten_schema *schema, const bt_array_list *arrays,
                               const bt_span *spans, size_t count, bt_array_list *out,
                               batten_error *err) {
    collector state = {.schema = schema, .source_count = arrays->count, .out = out};
    state.sources = bt_alloc_zeroed(arrays->count, sizeof *state.sources);
    if (!state.sources) return bt_no_memory(err);
    int64_t rows = 0;
    for (size_t i = 0; i < arrays->count; i++) {
        const batten_array *array = arrays->items[i];
        uint64_t row_size = batten_array_size(array) / (uint64_t)BT_MAX(array->length, 1);
        state.sources[i] = (source){array, rows, row_size};
        rows += array->length;
    }
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        status = add_span(&state, spans[i], err);
    }
    if (status == BATTEN_OK) status = flush(&state, err);
    bt_vec_free(&state.runs);
    bt_free(state.sources);
    return status;
}

batten_status bt_collect_joined(const batten_schema *schema, const bt_array_list *arrays,
                                bt_array_list *out, batten_error *err) {
    bt_span all = {0};
    for (size_t i = 0; i < arrays->count; i++) all.count += arrays->items[i]->length;
    if (arrays->count > 1 && all.count / FEW_ROWS < (int64_t)arrays->count)
        return bt_collect_spans(schema, arrays, &all, 1, out, err);
    for (size_t i = 0; i < arrays->count; i++)
        BT_TRY(bt_array_list_push(out, batten_array_retain(arrays->items[i]), err));
    return BATTEN_OK;
}

batten_status bt_array_repeat(const batten_array *value, int64_t length, batten_array **out,
                              batten_error *err) {
    enum { FAN_OUT = 64 };
    if (length <= 1) return batten_array_slice(value, 0, length, out, err);
    batten_array *block = NULL;
    BT_TRY(bt_array_repeat(value, (length - 1) / FAN_OUT + 1, &block, err));
    bt_run runs[FAN_OUT];
    size_t count = 0;
    for (int64_t left = length; left > 0; left -= block->length) {
        runs[count++] = (bt_run){block, 0, BT_MIN(left, block->length)};
    }
    batten_status status = bt_array_take(value->schema, runs, count, out, err);
    batten_array_release(block);
    return status;
}

batten_status bt_table_finish(batten_status status, const batten_schema *schema,
                              bt_array_list *arrays, batten_table **out, batten_error *err) {
    *out = NULL;
    if (status == BATTEN_OK) {
        status = batten_table_new(schema, arrays->items, arrays->count, out, err);
    }
    bt_array_list_free(arrays);
    return status;
}
