#include "parquet/read/read.h"

#include "base/parallel.h"
#include "parquet/read/assemble.h"
#include "parquet/read/chunk_plan.h"
#include "parquet/read/memo.h"
#include "parquet/read/schedule.h"

/* Row groups are read together until they have this many chunks, or, where the file is not mapped,
 * this many stored bytes to prefetch. */
#define MOST_CHUNKS_AT_ONCE 2048
#define MOST_PREFETCHED (64 * BT_MIB)
/* A scan also unmaps this much before its rows, since its user has touched earlier views there. */
#define SCAN_LOOKBACK (256 * BT_MIB)
#define NEIGHBOURS (2 * BT_MIB)

typedef struct reading {
    const bt_pq_reader *reader;
    const bt_read_request *request;
    const bt_row_range *next_range;
    size_t *columns;
    size_t column_count;
    bt_pq_budget budget;
    const bt_field_tests
        *tests; /* If set, the rows of the one column are tested and not returned. */
    uint8_t *next_verdict;

    /* Of the row groups that are being read together. */
    bt_pq_chunk_read *chunks; /* column_count for each row group. */
    size_t chunk_count, chunk_capacity;
} reading;

static const bt_row_range *end_of_ranges(const reading *state) {
    return state->request->ranges + state->request->range_count;
}

/* Siblings are neighbours among a read's columns. */
static void link_siblings(bt_pq_chunk_read *before, bt_pq_chunk_read *read) {
    if (!bt_pq_are_siblings(before->chunk.column->field, read->chunk.column->field)) return;
    if (!before->chunk.siblings) before->chunk.siblings = &before->siblings;
    read->chunk.siblings = before->chunk.siblings;
}

/* Opens the chunks of as many of the remaining row groups as are read together. */
static batten_status open_chunks(reading *state, batten_error *err) {
    const bt_row_range *end = end_of_ranges(state);
    bool is_mapped = state->reader->base.source->mapping.data != NULL;
    uint64_t stored = 0;
    while (state->next_range < end && state->chunk_count < state->chunk_capacity &&
           stored < MOST_PREFETCHED) {
        const bt_row_range *first = state->next_range;
        while (state->next_range < end && state->next_range->batch == first->batch)
            state->next_range++;
        for (size_t i = 0; i < state->column_count; i++) {
            bt_pq_chunk_read *read = &state->chunks[state->chunk_count++];
            *read = (bt_pq_chunk_read){.request = state->request,
                                       .ranges = first,
                                       .range_count = (size_t)(state->next_range - first),
                                       .tests = state->tests,
                                       .keep = state->next_verdict};
            if (state->tests) state->next_verdict += bt_wanted_row_count(first);
            BT_TRY(bt_pq_chunk_open(state->reader, (size_t)first->batch, state->columns[i],
                                    &state->budget, &read->chunk, err));
            read->chunk.memo = bt_pq_memo_find(state->request->memo, &read->chunk);
            if (i > 0) link_siblings(read - 1, read);
            if (!is_mapped) stored += bt_pq_chunk_extent(&read->chunk).size;
        }
    }
    return BATTEN_OK;
}

static batten_status prefetch(const reading *state,
                              void (*add_extents)(bt_pq_chunk_read *, bt_pq_prefetch *),
                              batten_error *err) {
    const bt_source *source = state->reader->base.source;
    if (source->mapping.data) return BATTEN_OK;
    bt_pq_prefetch extents = {0};
    for (size_t i = 0; i < state->chunk_count; i++) add_extents(&state->chunks[i], &extents);
    return bt_pq_prefetch_run(&extents, source, err);
}

static batten_status plan_task(void *context, size_t task, batten_error *err) {
    return bt_pq_chunk_plan((bt_pq_chunk_read *)context + task, err);
}

static batten_status plan_chunks(const reading *state, batten_error *err) {
    uint64_t cost = 0;
    for (size_t i = 0; i < state->chunk_count; i++)
        cost += bt_pq_chunk_planning_cost(&state->chunks[i]);
    BT_TRY(prefetch(state, bt_pq_chunk_prefetch_index, err));
    return bt_parallel_for(bt_pq_threads_for(state->reader, cost), state->chunk_count, plan_task,
                           state->chunks, err);
}

/* The result of a chunk read that holds its `*row`, which is changed to count within that result.
 */
static const bt_pq_decoded *result_at(const bt_pq_chunk_read *read, int64_t *row) {
    bt_pq_decoded *const *result = BT_VEC_ITEMS(&read->results, bt_pq_decoded *);
    for (; *row >= bt_pq_decoded_rows(*result); result++) *row -= bt_pq_decoded_rows(*result);
    return *result;
}

/* Appends one array. It shortens `rows` so that they lie within one result of every column. */
static batten_status add_array(reading *state, const bt_pq_chunk_read *chunks, bt_span *rows,
                               bt_array_list *out, batten_error *err) {
    size_t count = state->column_count;
    for (size_t i = 0; i < count; i++) {
        int64_t row = rows->start;
        const bt_pq_decoded *result = result_at(&chunks[i], &row);
        rows->count = BT_MIN(rows->count, bt_pq_decoded_rows(result) - row);
    }
    bt_pq_decoded **columns = bt_alloc_zeroed(count, sizeof *columns);
    if (!columns) return bt_no_memory(err);
    batten_status status;
    for (size_t i = 0; i < count; i++) {
        bt_pq_slice slice = {.rows = *rows, .is_all_kept = true};
        slice.decoded = result_at(&chunks[i], &slice.rows.start);
        BT_TRY_OR_DONE(bt_pq_join(&slice, 1, &columns[i], err));
    }
    batten_array *array;
    BT_TRY_OR_DONE(bt_pq_assemble(&state->reader->metadata, state->request, columns, rows->count,
                                  &state->budget, &array, err));
    status = bt_array_list_push(out, array, err);
done:
    for (size_t i = 0; i < count; i++) bt_release(columns[i]);
    bt_free((void *)columns);
    return status;
}

/* Appends the arrays of one row group, whose chunk reads start at `chunks`. */
static batten_status add_arrays(reading *state, const bt_pq_chunk_read *chunks,
                                const bt_row_range *ranges, size_t range_count, bt_array_list *out,
                                batten_error *err) {
    int64_t total = 0;
    for (size_t i = 0; i < range_count; i++) total += (int64_t)bt_wanted_row_count(&ranges[i]);
    for (bt_span rows = {0}; rows.start < total; rows.start += rows.count) {
        rows.count = total - rows.start;
        BT_TRY(add_array(state, chunks, &rows, out, err));
    }
    return BATTEN_OK;
}

/* Unmaps the chunks of a scan or a filter, so that resident memory does not grow with the file. The
 * kernel also maps the neighbours of what is touched, so this unmaps a little on either side. */
static void forget_passed(const reading *state) {
    const bt_source *source = state->reader->base.source;
    bool is_scan = state->request->is_scan, is_passing = is_scan;
    for (size_t i = 0; i < state->chunk_count && source->size > 4 * NEIGHBOURS; i++)
        is_passing |= state->chunks[i].passes_through;
    if (!is_passing) return;
    uint64_t start = source->size, end = 0;
    for (size_t i = 0; i < state->chunk_count; i++) {
        bt_extent chunk = bt_pq_chunk_extent(&state->chunks[i].chunk);
        start = BT_MIN(start, chunk.offset);
        end = BT_MAX(end, chunk.offset + chunk.size);
    }
    start -= BT_MIN(start, is_scan ? SCAN_LOOKBACK : NEIGHBOURS);
    bt_source_forget(source, (bt_extent){start, BT_MIN(end + NEIGHBOURS, source->size) - start});
}

static batten_status read_next_row_groups(reading *state, bt_array_list *out, batten_error *err) {
    batten_status status;
    BT_TRY_OR_DONE(open_chunks(state, err));
    BT_TRY_OR_DONE(plan_chunks(state, err));
    BT_TRY_OR_DONE(prefetch(state, bt_pq_chunk_prefetch_pages, err));
    BT_TRY_OR_DONE(bt_pq_run_chunks(state->chunks, state->chunk_count, state->column_count, err));
    for (size_t i = 0; i < state->chunk_count && !state->tests; i += state->column_count) {
        const bt_pq_chunk_read *chunks = &state->chunks[i];
        BT_TRY_OR_DONE(add_arrays(state, chunks, chunks->ranges, chunks->range_count, out, err));
    }
    forget_passed(state);
done:
    while (state->chunk_count > 0) bt_pq_chunk_read_end(&state->chunks[--state->chunk_count]);
    return status;
}

static reading start_reading(const bt_reader *base, const bt_read_request *request) {
    return (reading){(const bt_pq_reader *)base, request, request->ranges,
                     .budget.limit = base->options.max_decoded_bytes};
}

/* Reads the columns of a projection of `field`, of which there is at least one. */
static batten_status read_columns(reading *state, const bt_pq_field *field,
                                  const bt_projection *projection, bt_array_list *out,
                                  batten_error *err) {
    /* One allocation for two arrays, since reading a single row takes only microseconds. */
    size_t count = state->column_count;
    size_t capacity =
        count * BT_MIN(state->request->range_count, BT_MAX(MOST_CHUNKS_AT_ONCE / count, 1));
    state->chunks = bt_alloc(capacity * sizeof *state->chunks + count * sizeof *state->columns);
    if (!state->chunks) return bt_no_memory(err);
    state->chunk_capacity = capacity;
    state->columns = (size_t *)(state->chunks + capacity);
    bt_pq_list_columns(field, projection, state->columns);

    uint64_t began = bt_cache_time();
    batten_status status = BATTEN_OK;
    while (state->next_range < end_of_ranges(state) && status == BATTEN_OK) {
        status = read_next_row_groups(state, out, err);
    }
    bt_cache_evict(began);
    bt_free(state->chunks);
    return status;
}

batten_status bt_pq_read(const bt_reader *base, const bt_read_request *request, bt_array_list *out,
                         batten_error *err) {
    reading state = start_reading(base, request);
    const bt_pq_field *root = &state.reader->metadata.fields;
    state.column_count = bt_pq_list_columns(root, request->projection, NULL);
    if (state.column_count == 0)
        return add_arrays(&state, NULL, request->ranges, request->range_count, out, err);
    return read_columns(&state, root, request->projection, out, err);
}

batten_status bt_pq_match(const bt_reader *base, const bt_read_request *request,
                          const bt_field_tests *tests, uint8_t *keep, batten_error *err) {
    reading state = start_reading(base, request);
    const bt_pq_field *leaf = bt_pq_field_at(state.reader, tests->field);
    BT_ASSERT(request->memo && leaf && bt_pq_list_columns(leaf, NULL, NULL) == 1);
    state.column_count = 1;
    state.tests = tests;
    state.next_verdict = keep;
    if (tests->is_needed_again) BT_TRY(bt_pq_memo_begin(request->memo, state.reader, err));
    return read_columns(&state, leaf, NULL, NULL, err);
}
