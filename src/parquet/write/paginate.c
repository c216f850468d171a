#include "parquet/write/paginate.h"

/* A page of this weight stays in a core's cache, and is cheap to decode for one row of it. */
#define PAGE_WEIGHT (512 * BT_KIB)
/* A row of a mappable page is a view, and costs only the fetching of that page from the disk. */
#define MAPPABLE_PAGE_WEIGHT (128 * BT_KIB)
/* Without a bound on rows, a narrow column's page index would prune little. */
#define PAGE_ROWS INT64_C(16384)
/* A row up to this weight stays whole, so that its chunk keeps an offset index. */
#define WHOLE_ROW_WEIGHT (4 * BT_MIB)
/* A page's sizes are 32-bit and signed. The rest is room for its header. */
#define MAX_PAGE_WEIGHT ((uint64_t)INT32_MAX - 64 * BT_KIB)

/* ---- Weighing ---- */

typedef struct scale {
    const bt_pqw_column *column;
    uint64_t limit;
    uint64_t bytes, values, levels;
} scale;

static bool is_over(const scale *total) {
    return total->bytes > total->limit || total->levels > total->limit;
}

static void weigh_leaf(scale *total, bt_pqw_piece piece) {
    const bt_pqw_column *column = total->column;
    const batten_array *array = piece.array;
    uint64_t count = (uint64_t)piece.count;
    total->levels += count;
    total->values += count;
    if (column->conversion == BT_PQW_NO_VALUES) return;
    if (column->physical != BT_PQ_BYTE_ARRAY) {
        total->bytes += count * BT_MAX(column->width, 1);
        return;
    }
    total->bytes += count * sizeof(uint32_t);
    if (bt_layout_of(array->schema) == BT_LAYOUT_BYTES) {
        total->bytes += (uint64_t)(bt_array_offset_at(array, piece.start + piece.count) -
                                   bt_array_offset_at(array, piece.start));
    } else if (bt_layout_of(array->schema) == BT_LAYOUT_VIEWS) {
        for (int64_t i = piece.start; i < piece.start + piece.count && !is_over(total); i++) {
            const uint8_t *view = array->values.data + (array->offset + i) * BT_VIEW_SIZE;
            if (!bt_array_is_null(array, i)) total->bytes += bt_load_u32(view);
        }
    } else if (column->conversion == BT_PQW_DECIMALS) {
        total->bytes += count * bt_value_width(array->schema);
    }
}

static void weigh_piece(scale *total, bt_pqw_piece piece);

static void weigh_one_by_one(scale *total, bt_pqw_piece piece, bool is_indirect) {
    int64_t end = piece.start + piece.count;
    for (piece.count = 1; piece.start < end && !is_over(total); piece.start++) {
        if (bt_array_is_null(piece.array, piece.start)) {
            total->levels++;
        } else if (is_indirect) {
            weigh_piece(total, bt_pqw_piece_resolve(piece));
        } else {
            total->levels++;
            weigh_piece(total, bt_pqw_piece_descend(total->column, piece));
        }
    }
}

static void weigh_piece(scale *total, bt_pqw_piece piece) {
    if (piece.count == 0) return;
    bt_layout layout = bt_layout_of(piece.array->schema);
    bool is_indirect = bt_pqw_is_indirect(&piece);
    if (is_indirect || layout == BT_LAYOUT_LIST_VIEW) {
        weigh_one_by_one(total, piece, is_indirect);
    } else if (piece.depth == total->column->leaf_depth) {
        weigh_leaf(total, piece);
    } else {
        /* Any list may be empty, and then takes a level of its own. */
        if (layout != BT_LAYOUT_STRUCT) total->levels += (uint64_t)piece.count;
        weigh_piece(total, bt_pqw_piece_descend(total->column, piece));
    }
}

bt_pqw_load bt_pqw_weigh(const bt_pqw_column *column, bt_pqw_piece piece, uint64_t limit) {
    scale total = {.column = column, .limit = limit};
    weigh_piece(&total, piece);
    if (is_over(&total)) return (bt_pqw_load){limit + 1, total.values};
    uint64_t level_bits =
        bt_pq_bit_width(column->max_definition) + bt_pq_bit_width(column->max_repetition);
    uint64_t weight = total.bytes + (total.levels * level_bits + 7) / 8;
    return (bt_pqw_load){BT_MAX(weight, total.levels), total.values};
}

/* ---- Cutting ---- */

typedef struct cutter {
    bt_pqw_chunk *chunk;
    uint64_t most_weight, whole_row_weight;
    int64_t row;      /* The first that is in no page yet. */
    bt_pqw_page page; /* The open one. */
    uint64_t page_weight;
} cutter;

static void close_page(cutter *state) {
    if (state->page.piece_count == 0) return;
    bt_vec_append(&state->chunk->pages, &state->page, sizeof state->page);
    state->page = (bt_pqw_page){.first_piece = state->page.first_piece + state->page.piece_count,
                                .first_row = state->row};
    state->page_weight = 0;
}

static void skip(const cutter *state, bt_pqw_piece *piece, int64_t count) {
    piece->start += count;
    piece->count -= count;
    piece->first_repetition = state->chunk->column->steps[piece->depth].repetition;
}

static void take(cutter *state, bt_pqw_piece *piece, int64_t count) {
    bt_pqw_piece taken = *piece;
    taken.count = count;
    bt_vec_append(&state->chunk->pieces, &taken, sizeof taken);
    state->page.piece_count++;
    if (piece->depth == 0) state->row += count;
    skip(state, piece, count);
}

/* Counts as many of the piece's values as fit into the open page's weight, and returns how many. */
static int64_t fit(cutter *state, bt_pqw_piece piece) {
    int64_t left = piece.count, fitted = 0;
    if (piece.depth == 0) left = BT_MIN(left, PAGE_ROWS - (state->row - state->page.first_row));
    for (int64_t step = left; step > 0; step = BT_MIN(step, left - fitted)) {
        uint64_t room = state->most_weight - state->page_weight;
        piece.count = step;
        uint64_t weight = bt_pqw_weigh(state->chunk->column, piece, room).weight;
        if (weight > room) {
            step /= 2;
            continue;
        }
        state->page_weight += weight;
        piece.start += step;
        fitted += step;
    }
    return fitted;
}

static batten_status cut(cutter *state, bt_pqw_piece piece, batten_error *err);

/* Places the piece's first value, which outweighs a page, in pages of its own. */
static batten_status cut_heavy(cutter *state, bt_pqw_piece *piece, batten_error *err) {
    const bt_pqw_column *column = state->chunk->column;
    bt_pqw_piece first = *piece;
    first.count = 1;
    bool is_indirect = bt_pqw_is_indirect(&first);
    bool is_null = bt_array_is_null(first.array, first.start);
    bool is_leaf = !is_indirect && first.depth == column->leaf_depth;
    uint64_t most = is_leaf ? MAX_PAGE_WEIGHT : first.depth == 0 ? state->whole_row_weight : 0;
    if (is_null || bt_pqw_weigh(column, first, most).weight <= most) {
        take(state, piece, 1);
    } else if (is_leaf) {
        return bt_fail(err, BATTEN_LIMIT, "Parquet cannot hold a string or bytes of 2 GiB or more");
    } else {
        size_t pages_before = bt_pqw_page_count(state->chunk);
        BT_TRY(cut(state,
                   is_indirect ? bt_pqw_piece_resolve(first) : bt_pqw_piece_descend(column, first),
                   err));
        size_t pages = bt_pqw_page_count(state->chunk) - pages_before;
        if (pages + (state->page.piece_count > 0) > 1) state->chunk->has_split_rows = true;
        state->row += piece->depth == 0;
        skip(state, piece, 1);
    }
    close_page(state);
    state->page.first_row = state->row;
    return BATTEN_OK;
}

static batten_status cut(cutter *state, bt_pqw_piece piece, batten_error *err) {
    while (piece.count > 0) {
        int64_t count = fit(state, piece);
        if (count > 0) {
            take(state, &piece, count);
            if (piece.count > 0) close_page(state);
        } else if (state->page.piece_count > 0) {
            close_page(state);
        } else {
            BT_TRY(cut_heavy(state, &piece, err));
        }
        BT_TRY(bt_vec_check(&state->chunk->pages, err));
    }
    return BATTEN_OK;
}

batten_status bt_pqw_paginate(bt_pqw_chunk *chunk, bt_pqw_rows rows, batten_error *err) {
    cutter state = chunk->is_mappable ? (cutter){chunk, MAPPABLE_PAGE_WEIGHT, MAX_PAGE_WEIGHT}
                                      : (cutter){chunk, PAGE_WEIGHT, WHOLE_ROW_WEIGHT};
    for (size_t i = 0; i < rows.count; i++) {
        BT_TRY(cut(&state, (bt_pqw_piece){rows.arrays[i], 0, rows.arrays[i]->length}, err));
    }
    close_page(&state);
    BT_TRY(bt_vec_check(&chunk->pieces, err));
    return bt_vec_check(&chunk->pages, err);
}
