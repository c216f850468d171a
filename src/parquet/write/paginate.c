#include "parquet/write/paginate.h"

#include "array/views.h"

/* A row up to this size stays whole, so that its chunk keeps an offset index. */
#define MAX_UNSPLIT_ROW_SIZE (4 * BT_MIB)
/* A page's sizes are 32-bit and signed. The rest is room for its header. */
#define MAX_PAGE_SIZE ((uint64_t)INT32_MAX - 64 * BT_KIB)

enum { VIEWS_AT_ONCE = 512 };

/* ---- Estimating ---- */

typedef struct tally {
    const bt_pqw_column *column;
    size_t width;
    uint64_t limit;
    uint64_t bytes, values, levels;
} tally;

static bool is_over(const tally *total) {
    return total->bytes > total->limit || total->levels > total->limit;
}

static void measure_leaf(tally *total, bt_pqw_slice slice) {
    const bt_pqw_column *column = total->column;
    const batten_array *array = slice.array;
    uint64_t count = (uint64_t)slice.count;
    total->levels += count;
    total->values += count;
    if (column->conversion == BT_PQW_NO_VALUES) return;
    if (column->physical != BT_PQ_BYTE_ARRAY) {
        total->bytes += count * BT_MAX(total->width, 1);
        return;
    }
    total->bytes += count * sizeof(uint32_t);
    if (bt_layout_of(array->schema) == BT_LAYOUT_BYTES) {
        total->bytes += (uint64_t)(bt_array_offset_at(array, slice.start + slice.count) -
                                   bt_array_offset_at(array, slice.start));
    } else if (bt_layout_of(array->schema) == BT_LAYOUT_VIEWS && array->block_count == 0) {
        total->bytes += count * BT_VIEW_INLINE_MAX;
    } else if (bt_layout_of(array->schema) == BT_LAYOUT_VIEWS) {
        for (int64_t done = 0; done < slice.count && !is_over(total); done += VIEWS_AT_ONCE) {
            bt_span some = {slice.start + done, BT_MIN(slice.count - done, VIEWS_AT_ONCE)};
            total->bytes += bt_views_size(array, some);
        }
    } else if (column->conversion == BT_PQW_DECIMALS) {
        total->bytes += count * bt_value_width(array->schema);
    }
}

static void measure_slice(tally *total, bt_pqw_slice slice);

static void measure_each_value(tally *total, bt_pqw_slice slice, bool is_indirect) {
    int64_t end = slice.start + slice.count;
    for (slice.count = 1; slice.start < end && !is_over(total); slice.start++) {
        if (bt_array_is_null(slice.array, slice.start)) {
            total->levels++;
        } else if (is_indirect) {
            measure_slice(total, bt_pqw_slice_resolve(slice));
        } else {
            total->levels++;
            measure_slice(total, bt_pqw_slice_descend(total->column, slice));
        }
    }
}

static void measure_slice(tally *total, bt_pqw_slice slice) {
    if (slice.count == 0) return;
    bt_layout layout = bt_layout_of(slice.array->schema);
    bool is_indirect = bt_pqw_is_indirect(&slice);
    if (is_indirect || layout == BT_LAYOUT_LIST_VIEW) {
        measure_each_value(total, slice, is_indirect);
    } else if (slice.depth == total->column->leaf_depth) {
        measure_leaf(total, slice);
    } else {
        /* Any list may be empty, and then takes a level of its own. */
        if (layout != BT_LAYOUT_STRUCT) total->levels += (uint64_t)slice.count;
        measure_slice(total, bt_pqw_slice_descend(total->column, slice));
    }
}

bt_pqw_estimate bt_pqw_estimate_slice(const bt_pqw_chunk *chunk, bt_pqw_slice slice,
                                      uint64_t limit) {
    const bt_pqw_column *column = chunk->column;
    tally total = {column, bt_pqw_value_width(chunk), limit};
    measure_slice(&total, slice);
    if (is_over(&total)) return (bt_pqw_estimate){limit + 1, total.values};
    uint64_t level_bits =
        bt_pq_bit_width(column->max_definition) + bt_pq_bit_width(column->max_repetition);
    uint64_t size = total.bytes + (total.levels * level_bits + 7) / 8;
    return (bt_pqw_estimate){BT_MAX(size, total.levels), total.values};
}

/* ---- Dividing ---- */

typedef struct paginator {
    bt_pqw_chunk *chunk;
    bt_pqw_page_limits limits;
    uint64_t max_unsplit_row_size;
    int64_t row;      /* The first row that is in no page yet. */
    bt_pqw_page page; /* The page that is being filled. */
    uint64_t page_size;
} paginator;

static void close_page(paginator *state) {
    if (state->page.slice_count == 0) return;
    bt_vec_append(&state->chunk->pages, &state->page, sizeof state->page);
    state->page = (bt_pqw_page){.first_slice = state->page.first_slice + state->page.slice_count,
                                .first_row = state->row};
    state->page_size = 0;
}

static void skip(const paginator *state, bt_pqw_slice *slice, int64_t count) {
    BT_ASSERT(count <= slice->count);
    slice->start += count;
    slice->count -= count;
    slice->first_repetition = state->chunk->column->path[slice->depth].repetition;
}

static void add_to_page(paginator *state, bt_pqw_slice *slice, int64_t count) {
    bt_pqw_slice taken = *slice;
    taken.count = count;
    bt_vec_append(&state->chunk->slices, &taken, sizeof taken);
    state->page.slice_count++;
    if (slice->depth == 0) state->row += count;
    skip(state, slice, count);
}

/* Returns how many of the slice's values fit into the open page, and adds their size to it. */
static int64_t count_fitting(paginator *state, bt_pqw_slice slice) {
    int64_t left = slice.count, fitted = 0;
    if (slice.depth == 0)
        left = BT_MIN(left, state->limits.rows - (state->row - state->page.first_row));
    for (int64_t step = left; step > 0; step = BT_MIN(step, left - fitted)) {
        uint64_t room = state->limits.size - state->page_size;
        slice.count = step;
        uint64_t size = bt_pqw_estimate_slice(state->chunk, slice, room).size;
        if (size > room) {
            step /= 2;
            continue;
        }
        state->page_size += size;
        slice.start += step;
        fitted += step;
    }
    return fitted;
}

static batten_status add_slice(paginator *state, bt_pqw_slice slice, batten_error *err);

/* Places the slice's first value, which is larger than a page, in pages of its own. */
static batten_status add_oversized_value(paginator *state, bt_pqw_slice *slice, batten_error *err) {
    BT_ASSERT(state->page.slice_count == 0);
    const bt_pqw_column *column = state->chunk->column;
    bt_pqw_slice first = *slice;
    first.count = 1;
    bool is_indirect = bt_pqw_is_indirect(&first);
    bool is_null = bt_array_is_null(first.array, first.start);
    bool is_leaf = !is_indirect && first.depth == column->leaf_depth;
    uint64_t most = is_leaf ? MAX_PAGE_SIZE : first.depth == 0 ? state->max_unsplit_row_size : 0;
    if (is_null || bt_pqw_estimate_slice(state->chunk, first, most).size <= most) {
        add_to_page(state, slice, 1);
    } else if (is_leaf) {
        return bt_fail(err, BATTEN_LIMIT, "Parquet cannot hold a string or bytes of 2 GiB or more");
    } else {
        size_t pages_before = bt_pqw_page_count(state->chunk);
        BT_TRY(add_slice(
            state, is_indirect ? bt_pqw_slice_resolve(first) : bt_pqw_slice_descend(column, first),
            err));
        size_t pages = bt_pqw_page_count(state->chunk) - pages_before;
        if (pages + (state->page.slice_count > 0) > 1) state->chunk->has_split_rows = true;
        state->row += slice->depth == 0;
        skip(state, slice, 1);
    }
    close_page(state);
    state->page.first_row = state->row;
    return BATTEN_OK;
}

static batten_status add_slice(paginator *state, bt_pqw_slice slice, batten_error *err) {
    while (slice.count > 0) {
        int64_t count = count_fitting(state, slice);
        if (count > 0) {
            add_to_page(state, &slice, count);
            if (slice.count > 0) close_page(state);
        } else if (state->page.slice_count > 0) {
            close_page(state);
        } else {
            BT_TRY(add_oversized_value(state, &slice, err));
        }
        BT_TRY(bt_vec_check(&state->chunk->pages, err));
    }
    return BATTEN_OK;
}

batten_status bt_pqw_paginate(bt_pqw_chunk *chunk, bt_pqw_rows rows, bt_pqw_page_limits limits,
                              batten_error *err) {
    const batten_column_options *options = chunk->column->options;
    if (options->page_rows > 0) limits.rows = options->page_rows;
    if (options->page_bytes > 0) limits.size = (uint64_t)options->page_bytes;
    limits.size = BT_MIN(limits.size, BT_GIB);
    paginator state = {chunk, limits, chunk->is_mappable ? MAX_PAGE_SIZE : MAX_UNSPLIT_ROW_SIZE};
    /* A chunk this small is one page, since a row counts as at least a byte. */
    bool is_one_page = chunk->estimated_size <= BT_MIN(limits.size, (uint64_t)limits.rows);
    for (size_t i = 0; i < rows.count; i++) {
        bt_pqw_slice all = {rows.arrays[i], 0, rows.arrays[i]->length};
        if (is_one_page && all.count > 0) add_to_page(&state, &all, all.count);
        BT_TRY(add_slice(&state, all, err));
    }
    close_page(&state);
    BT_TRY(bt_vec_check(&chunk->slices, err));
    return bt_vec_check(&chunk->pages, err);
}
