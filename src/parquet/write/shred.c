/* The functions that walk a piece return false on a null that has no level to stand for it. */
#include "parquet/write/shred.h"

static const bt_pqw_step *step_of(const bt_pqw_shredder *shredder, const bt_pqw_piece *piece) {
    return &shredder->column->steps[piece->depth];
}

/* Part of a piece; `offset` counts from its start. */
static bt_pqw_piece part_of(const bt_pqw_shredder *shredder, bt_pqw_piece piece, int64_t offset,
                            int64_t count) {
    if (offset > 0) piece.first_repetition = step_of(shredder, &piece)->repetition;
    piece.start += offset;
    piece.count = count;
    return piece;
}

bt_pqw_piece bt_pqw_piece_resolve(bt_pqw_piece piece) {
    const batten_array *array = piece.array;
    piece.count = 1;
    if (array->schema->type == BATTEN_TYPE_RUN_END) {
        piece.start = bt_array_run_at(array, piece.start);
        piece.array = array->children[1];
    } else {
        piece.start = bt_array_integer_at(array, piece.start);
        piece.array = array->children[0];
    }
    return piece;
}

bt_pqw_piece bt_pqw_piece_descend(const bt_pqw_column *column, bt_pqw_piece piece) {
    const batten_array *array = piece.array;
    if (array->schema->type == BATTEN_TYPE_STRUCT) {
        piece.start += array->offset;
    } else {
        bt_span first = bt_array_list_at(array, piece.start);
        bt_span last = bt_array_list_at(array, piece.start + piece.count - 1);
        piece.start = first.start;
        piece.count = last.start + last.count - first.start;
    }
    piece.array = array->children[column->steps[piece.depth++].child];
    return piece;
}

/* ---- Results ---- */

static void add_levels(bt_pqw_shredder *shredder, const bt_pqw_piece *piece, unsigned definition) {
    shredder->level_count += piece->count;
    if (shredder->repetition.width > 0) {
        bt_pqw_levels_add(&shredder->repetition, piece->first_repetition, 1);
        bt_pqw_levels_add(&shredder->repetition, step_of(shredder, piece)->repetition,
                          piece->count - 1);
    }
    bt_pqw_levels_add(&shredder->definition, definition, piece->count);
}

static void add_values(bt_pqw_shredder *shredder, const bt_pqw_piece *piece) {
    if (piece->count == 0) return;
    shredder->value_count += piece->count;
    size_t count = BT_VEC_COUNT(&shredder->values, bt_run);
    bt_run *last = count > 0 ? &BT_VEC_ITEMS(&shredder->values, bt_run)[count - 1] : NULL;
    if (last && last->array == piece->array && last->start + last->count == piece->start) {
        last->count += piece->count;
    } else {
        bt_run run = {piece->array, piece->start, piece->count};
        bt_vec_append(&shredder->values, &run, sizeof run);
    }
}

static bool add_nulls(bt_pqw_shredder *shredder, bt_pqw_piece piece) {
    const bt_pqw_step *step = step_of(shredder, &piece);
    if (!step->may_be_null) return false;
    add_levels(shredder, &piece, step->valid_level - 1U);
    return true;
}

/* ---- Values that are not null ---- */

static bool shred_piece(bt_pqw_shredder *shredder, bt_pqw_piece piece);

/* An index that is not null may still lead to a null. */
static bool shred_categories(bt_pqw_shredder *shredder, bt_pqw_piece piece) {
    for (int64_t i = 0; i < piece.count; i++) {
        bt_pqw_piece one = part_of(shredder, piece, i, 1);
        bt_pqw_piece entry = bt_pqw_piece_resolve(one);
        if (bt_array_is_null(entry.array, entry.start)) {
            if (!add_nulls(shredder, one)) return false;
        } else {
            add_levels(shredder, &one, shredder->column->max_definition);
            add_values(shredder, &one);
        }
    }
    return true;
}

static bool shred_leaf(bt_pqw_shredder *shredder, bt_pqw_piece piece) {
    if (shredder->column->is_categorical && piece.array->children[0]->validity.data) {
        return shred_categories(shredder, piece);
    }
    add_levels(shredder, &piece, step_of(shredder, &piece)->valid_level);
    if (shredder->column->conversion != BT_PQW_NO_VALUES) add_values(shredder, &piece);
    return true;
}

/* Whether the piece is of lists, back to back, of leaf values that are all there. */
static bool is_dense_lists(const bt_pqw_shredder *shredder, const bt_pqw_piece *piece) {
    if (piece->depth + 1 != shredder->column->leaf_depth) return false;
    if (bt_layout_of(piece->array->schema) != BT_LAYOUT_LIST) return false;
    const batten_array *elements = piece->array->children[0];
    return !elements->validity.data && elements->schema->child_count == 0 &&
           shredder->column->conversion != BT_PQW_NO_VALUES;
}

/* The offsets of a piece of lists. */
typedef struct offsets {
    const uint8_t *entries;
    size_t width;
    int64_t list_count;
} offsets;

static inline int64_t list_size(offsets lists, int64_t index) {
    return bt_load_signed(lists.entries, lists.width, index + 1) -
           bt_load_signed(lists.entries, lists.width, index);
}

/* Returns the number of levels. Only an empty list ends a run of them. */
static int64_t add_dense_definitions(bt_pqw_levels *levels, offsets lists, unsigned empty_level,
                                     unsigned full_level) {
    int64_t total = 0, run = 0;
    for (int64_t i = 0; i < lists.list_count; i++) {
        int64_t size = list_size(lists, i);
        run += size;
        if (size > 0) continue;
        bt_pqw_levels_add(levels, full_level, run);
        bt_pqw_levels_add(levels, empty_level, 1);
        total += run + 1;
        run = 0;
    }
    bt_pqw_levels_add(levels, full_level, run);
    return total + run;
}

/* Each list starts with `outer`, but for the first, and goes on with the level above. */
static void add_dense_repetitions(bt_pqw_levels *levels, offsets lists, unsigned first,
                                  unsigned outer, int64_t total) {
    unsigned inner = outer + 1, width = levels->width;
    bool are_short = total < lists.list_count * levels->long_run;
    if (!are_short || 8 % width != 0) {
        for (int64_t i = 0; i < lists.list_count; i++) {
            bt_pqw_levels_add(levels, i == 0 ? first : outer, 1);
            bt_pqw_levels_add(levels, inner, BT_MAX(list_size(lists, i), 1) - 1);
        }
        return;
    }
    uint8_t *block = bt_pqw_levels_open_block(levels, inner, total);
    if (!block) return;
    size_t bit = levels->bit_count;
    for (int64_t i = 0; i < lists.list_count; i++) {
        block[bit / 8] ^= (uint8_t)((inner ^ (i == 0 ? first : outer)) << bit % 8);
        int64_t size = list_size(lists, i);
        bit += (size_t)(size + (size == 0)) * width;
    }
    bt_pqw_levels_close_block(levels, total);
}

/* The common case of shred_lists(), with nothing but levels in its loops. */
static void shred_dense_lists(bt_pqw_shredder *shredder, bt_pqw_piece piece) {
    const bt_pqw_step *step = step_of(shredder, &piece);
    const batten_array *array = piece.array;
    size_t width = bt_offset_width(array->schema);
    offsets lists = {array->offsets.data + (size_t)(array->offset + piece.start) * width, width,
                     piece.count};
    int64_t total = add_dense_definitions(&shredder->definition, lists, step->valid_level,
                                          shredder->column->max_definition);
    add_dense_repetitions(&shredder->repetition, lists, piece.first_repetition, step->repetition,
                          total);
    shredder->level_count += total;
    bt_pqw_piece elements = bt_pqw_piece_descend(shredder->column, piece);
    add_values(shredder, &elements);
}

static bool shred_lists(bt_pqw_shredder *shredder, bt_pqw_piece piece) {
    for (int64_t i = 0; i < piece.count; i++) {
        bt_pqw_piece list = part_of(shredder, piece, i, 1);
        bt_pqw_piece elements = bt_pqw_piece_descend(shredder->column, list);
        if (elements.count == 0) {
            add_levels(shredder, &list, step_of(shredder, &list)->valid_level);
        } else if (!shred_piece(shredder, elements)) {
            return false;
        }
    }
    return true;
}

static bool shred_indirect(bt_pqw_shredder *shredder, bt_pqw_piece piece) {
    for (int64_t i = 0; i < piece.count; i++) {
        if (!shred_piece(shredder, bt_pqw_piece_resolve(part_of(shredder, piece, i, 1)))) {
            return false;
        }
    }
    return true;
}

static bool shred_valid(bt_pqw_shredder *shredder, bt_pqw_piece piece) {
    if (bt_pqw_is_indirect(&piece)) return shred_indirect(shredder, piece);
    if (piece.depth == shredder->column->leaf_depth) return shred_leaf(shredder, piece);
    if (piece.array->schema->type == BATTEN_TYPE_STRUCT) {
        return shred_piece(shredder, bt_pqw_piece_descend(shredder->column, piece));
    }
    if (!is_dense_lists(shredder, &piece)) return shred_lists(shredder, piece);
    shred_dense_lists(shredder, piece);
    return true;
}

/* ---- Any values ---- */

/* The piece is not empty. Whatever lies under a null is never looked at. */
static bool shred_piece(bt_pqw_shredder *shredder, bt_pqw_piece piece) {
    const batten_array *array = piece.array;
    if (array->schema->type == BATTEN_TYPE_NULL) return add_nulls(shredder, piece);
    if (!array->validity.data) return shred_valid(shredder, piece);
    int64_t first = array->offset + piece.start;
    bool is_valid = bt_bit(array->validity.data, first);
    for (int64_t done = 0; done < piece.count; is_valid = !is_valid) {
        int64_t run = bt_bits_run(array->validity.data, first + done, piece.count - done, is_valid);
        bt_pqw_piece part = part_of(shredder, piece, done, run);
        if (!(is_valid ? shred_valid(shredder, part) : add_nulls(shredder, part))) return false;
        done += run;
    }
    return true;
}

batten_status bt_pqw_shred(bt_pqw_shredder *shredder, const bt_pqw_column *column,
                           const bt_pqw_piece *pieces, size_t count, bt_vec *out,
                           batten_error *err) {
    shredder->column = column;
    shredder->values.size = 0;
    shredder->level_count = shredder->value_count = 0;
    bt_pqw_levels_start(&shredder->repetition, column->max_repetition);
    bt_pqw_levels_start(&shredder->definition, column->max_definition);
    for (size_t i = 0; i < count; i++) {
        if (!shred_piece(shredder, pieces[i])) {
            return bt_fail(err, BATTEN_SCHEMA, "a value is null where the file allows no null");
        }
    }
    bt_pqw_levels_finish(&shredder->repetition, out);
    bt_pqw_levels_finish(&shredder->definition, out);
    BT_TRY(bt_vec_check(&shredder->values, err));
    return bt_vec_check(out, err);
}

void bt_pqw_shredder_free(bt_pqw_shredder *shredder) {
    bt_pqw_levels_free(&shredder->repetition);
    bt_pqw_levels_free(&shredder->definition);
    bt_vec_free(&shredder->values);
}
