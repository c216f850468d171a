#include "parquet/salvage/infer.h"

#include "base/interrupt.h"

#define MISFIT "the next pages are damaged, or do not have the given schema"
#define UNFINISHED "the next row group is incomplete"
#define AMBIGUOUS "the next pages could belong to more than one column"

/* pyarrow ends a page after a batch of this many levels, once the page is full: by default at
 * 1 MiB, or when its dictionary is. */
enum { WRITER_BATCH = 1024 };
#define USUAL_FULL_PAGE BT_MIB

typedef enum outcome { HOLDS, FAILS, RUNS_OUT } outcome;

typedef struct inference {
    const bt_pq_page_run *run;
    bt_vec scratch;
    batten_status status; /* After a failure nothing fits. */
    batten_error *err;
} inference;

/* A chunk that grows by a page at a time. */
typedef struct growing_chunk {
    const bt_pq_node *column;
    size_t first, end;
    int32_t codec;
    int64_t row_count;
    int64_t entry_count; /* Negative where no page of indices may follow. */
    bool has_data;
} growing_chunk;

static growing_chunk begin_chunk(const inference *state, size_t column, size_t first) {
    return (growing_chunk){state->run->file->columns[column].node, first, first, BT_PQ_ANY_CODEC,
                           .entry_count = -1};
}

static bt_pq_page_fit fit_of(inference *state, size_t index, const bt_pq_node *column) {
    bt_pq_found_page *page = &state->run->pages[index];
    if (state->status == BATTEN_OK) state->status = bt_check_interrupt(state->err);
    if (state->status == BATTEN_OK) {
        state->status =
            bt_pq_fit_page(page, column, state->run->max_page_size, &state->scratch, state->err);
    }
    return state->status == BATTEN_OK ? page->fit : (bt_pq_page_fit){0};
}

/* A page that fits no column is damaged, and could have been anything: the file ends there. */
static outcome misfit(inference *state, size_t index) {
    const bt_pq_metadata *file = state->run->file;
    for (size_t i = 0; i < file->column_count; i++) {
        if (fit_of(state, index, file->columns[i].node).fits) return FAILS;
    }
    return RUNS_OUT;
}

static outcome add_page(inference *state, growing_chunk *chunk) {
    if (chunk->end > chunk->first && state->run->pages[chunk->end - 1].ends_chunk) return FAILS;
    if (chunk->end == state->run->page_count) return RUNS_OUT;
    const bt_pq_found_page *page = &state->run->pages[chunk->end];
    bool is_data = bt_pq_is_data_page(&page->header);
    if (!is_data && chunk->end > chunk->first) return FAILS;
    bt_pq_page_fit fit = fit_of(state, chunk->end, chunk->column);
    if (!fit.fits) return misfit(state, chunk->end);
    bool has_indices = bt_pq_found_page_has_indices(page);
    bool codecs_differ = fit.codec != chunk->codec && fit.codec != BT_PQ_ANY_CODEC &&
                         chunk->codec != BT_PQ_ANY_CODEC;
    if (codecs_differ || (has_indices && fit.entries_used > chunk->entry_count) ||
        (fit.continues_row && !chunk->has_data)) {
        return FAILS;
    }
    if (!has_indices) chunk->entry_count = is_data ? -1 : page->header.value_count;
    if (fit.codec != BT_PQ_ANY_CODEC) chunk->codec = fit.codec;
    chunk->row_count += fit.row_count;
    chunk->has_data = is_data;
    chunk->end++;
    return HOLDS;
}

/* ---- The end of a chunk ---- */

static bool is_continued(inference *state, const growing_chunk *chunk) {
    const bt_pq_page_run *run = state->run;
    if (chunk->column->max_repetition == 0 || chunk->end == run->page_count) return false;
    if (run->pages[chunk->end - 1].ends_chunk) return false;
    bt_pq_page_fit next = fit_of(state, chunk->end, chunk->column);
    return next.fits && next.continues_row;
}

/* Whether the writer may have ended the chunk's last page for being full. */
static bool seems_full(const bt_pq_page_run *run, const growing_chunk *chunk) {
    const bt_pq_page_header *last = &run->pages[chunk->end - 1].header;
    uint64_t size = (uint64_t)last->plain_size, full_size = USUAL_FULL_PAGE;
    for (size_t i = chunk->first; i < chunk->end - 1; i++) {
        uint64_t earlier_size = (uint64_t)run->pages[i].header.plain_size;
        if (bt_pq_is_data_page(&run->pages[i].header)) {
            full_size = BT_MIN(full_size, earlier_size);
        } else if (chunk->entry_count >= 0 && earlier_size >= USUAL_FULL_PAGE / 2) {
            return true;
        }
    }
    return last->value_count % WRITER_BATCH == 0 || size >= full_size / 2;
}

/* A V1 page may end inside a row, so the rest of the chunk's last row could be in a page that is
 * lost. */
static bool may_be_cut(inference *state, const growing_chunk *chunk) {
    static const uint8_t v1_header[] = {1 << 4 | BT_THRIFT_I32, BT_PQ_DATA_PAGE};
    const bt_pq_page_run *run = state->run;
    const bt_pq_found_page *last = &run->pages[chunk->end - 1];
    if (chunk->column->max_repetition == 0 || last->header.type == BT_PQ_DATA_PAGE_V2 ||
        last->ends_chunk) {
        return false;
    }
    if (chunk->end < run->page_count) {
        return run->pages[chunk->end].header.type == BT_PQ_DATA_PAGE &&
               misfit(state, chunk->end) == RUNS_OUT;
    }
    size_t known = BT_MIN(run->after.size, sizeof v1_header);
    if (known > 0 && run->after.data[0] != 0) return memcmp(run->after.data, v1_header, known) == 0;
    return seems_full(run, chunk);
}

static bt_pq_found_chunk found_chunk(const inference *state, const growing_chunk *chunk) {
    return (bt_pq_found_chunk){state->run->pages + chunk->first, chunk->end - chunk->first,
                               chunk->codec == BT_PQ_ANY_CODEC ? BT_PQ_UNCOMPRESSED : chunk->codec};
}

/* ---- Row groups ---- */

/* Reads the chunks that follow `first_chunk`, given that it is whole. `out` may be NULL. */
static outcome read_group(inference *state, growing_chunk first_chunk, bt_pq_found_chunk *out) {
    growing_chunk chunk = first_chunk;
    for (size_t i = 0; i < state->run->file->column_count; i++) {
        if (i > 0) chunk = begin_chunk(state, i, chunk.end);
        while (chunk.row_count < first_chunk.row_count || (i > 0 && is_continued(state, &chunk))) {
            outcome added = add_page(state, &chunk);
            if (added != HOLDS) return added;
        }
        if (chunk.row_count != first_chunk.row_count) return FAILS;
        if (out) out[i] = found_chunk(state, &chunk);
    }
    return may_be_cut(state, &chunk) ? RUNS_OUT : HOLDS;
}

/* Tries each possible end for the first column's chunk. If exactly one lets the other columns'
 * pages form a row group, it sets `*out`. Otherwise it returns the reason. */
static const char *find_first_chunk(inference *state, size_t first, growing_chunk *out) {
    /* With one column, every reading gives the same rows: the longest is the best. */
    bool is_alone = state->run->file->column_count == 1;
    size_t holding = 0, unfinished = 0;
    growing_chunk chunk = begin_chunk(state, 0, first);
    outcome added;
    while ((added = add_page(state, &chunk)) == HOLDS) {
        if (chunk.row_count == 0 || is_continued(state, &chunk)) continue;
        outcome reading = read_group(state, chunk, NULL);
        if (reading == HOLDS) *out = chunk;
        holding += reading == HOLDS;
        unfinished += reading == RUNS_OUT;
        if (!is_alone && holding > 0 && holding + unfinished > 1) return AMBIGUOUS;
    }
    if (holding > 0) return added == RUNS_OUT && !is_alone ? AMBIGUOUS : NULL;
    bool ran_out = unfinished > 0 || (added == RUNS_OUT && chunk.end > first);
    return ran_out ? UNFINISHED : MISFIT;
}

batten_status bt_pq_infer_row_group(const bt_pq_page_run *run, size_t first,
                                    bt_pq_found_chunk *chunks, int64_t *row_count,
                                    const char **doubt, batten_error *err) {
    inference state = {.run = run, .err = err};
    growing_chunk first_chunk = {0};
    *doubt = run->file->column_count == 0 ? MISFIT : find_first_chunk(&state, first, &first_chunk);
    if (!*doubt) read_group(&state, first_chunk, chunks);
    *row_count = first_chunk.row_count;
    bt_vec_free(&state.scratch);
    return state.status;
}
