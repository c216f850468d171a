/* The functions that walk a slice return false if they meet a null in a required field. */
#include "parquet/write/shred.h"

static const bt_pqw_path_field *field_of(const bt_pqw_shredder *shredder,
                                         const bt_pqw_slice *slice) {
    return &shredder->column->path[slice->depth];
}

/* Part of a slice; `offset` counts from its start. */
static bt_pqw_slice subslice(const bt_pqw_shredder *shredder, bt_pqw_slice slice, int64_t offset,
                             int64_t count) {
    if (offset > 0) slice.first_repetition = field_of(shredder, &slice)->repetition;
    slice.start += offset;
    slice.count = count;
    return slice;
}

bt_pqw_slice bt_pqw_slice_resolve(bt_pqw_slice slice) {
    const batten_array *array = slice.array;
    slice.count = 1;
    if (array->schema->type == BATTEN_TYPE_RUN_END) {
        slice.start = bt_array_run_at(array, slice.start);
        slice.array = array->children[1];
    } else {
        slice.start = bt_array_integer_at(array, slice.start);
        slice.array = array->children[0];
    }
    return slice;
}

bt_pqw_slice bt_pqw_slice_descend(const bt_pqw_column *column, bt_pqw_slice slice) {
    BT_ASSERT(slice.depth < column->leaf_depth && slice.count > 0);
    const batten_array *array = slice.array;
    if (array->schema->type == BATTEN_TYPE_STRUCT) {
        slice.start += array->offset;
    } else {
        bt_span first = bt_array_list_at(array, slice.start);
        bt_span last = bt_array_list_at(array, slice.start + slice.count - 1);
        slice.start = first.start;
        slice.count = last.start + last.count - first.start;
    }
    slice.array = array->children[column->path[slice.depth++].child];
    return slice;
}

/* ---- Results ---- */

static void add_levels(bt_pqw_shredder *shredder, const bt_pqw_slice *slice, unsigned definition) {
    shredder->level_count += slice->count;
    if (shredder->repetition.width > 0) {
        bt_pqw_levels_add(&shredder->repetition, slice->first_repetition, 1);
        bt_pqw_levels_add(&shredder->repetition, field_of(shredder, slice)->repetition,
                          slice->count - 1);
    }
    bt_pqw_levels_add(&shredder->definition, definition, slice->count);
}

static void add_values(bt_pqw_shredder *shredder, const bt_pqw_slice *slice) {
    if (slice->count == 0) return;
    shredder->value_count += slice->count;
    size_t count = BT_VEC_COUNT(&shredder->values, bt_run);
    bt_run *last = count > 0 ? &BT_VEC_ITEMS(&shredder->values, bt_run)[count - 1] : NULL;
    if (last && last->array == slice->array && last->start + last->count == slice->start) {
        last->count += slice->count;
    } else {
        bt_run run = {slice->array, slice->start, slice->count};
        bt_vec_append(&shredder->values, &run, sizeof run);
    }
}

static bool add_nulls(bt_pqw_shredder *shredder, bt_pqw_slice slice) {
    const bt_pqw_path_field *field = field_of(shredder, &slice);
    if (!field->may_be_null) return false;
    add_levels(shredder, &slice, field->valid_level - 1U);
    return true;
}

/* ---- Values that are not null ---- */

static bool shred_slice(bt_pqw_shredder *shredder, bt_pqw_slice slice);

/* An index that is not null may still lead to a null. */
static bool shred_categories(bt_pqw_shredder *shredder, bt_pqw_slice slice) {
    for (int64_t i = 0; i < slice.count; i++) {
        bt_pqw_slice one = subslice(shredder, slice, i, 1);
        bt_pqw_slice entry = bt_pqw_slice_resolve(one);
        if (bt_array_is_null(entry.array, entry.start)) {
            if (!add_nulls(shredder, one)) return false;
        } else {
            add_levels(shredder, &one, shredder->column->max_definition);
            add_values(shredder, &one);
        }
    }
    return true;
}

static bool shred_leaf(bt_pqw_shredder *shredder, bt_pqw_slice slice) {
    if (shredder->column->is_categorical && slice.array->children[0]->validity.data) {
        return shred_categories(shredder, slice);
    }
    add_levels(shredder, &slice, field_of(shredder, &slice)->valid_level);
    if (shredder->column->conversion != BT_PQW_NO_VALUES) add_values(shredder, &slice);
    return true;
}

/* Lists are dense if they are adjacent in memory, and their elements are leaf values, or structs
 * around such values, with no nulls. */
static bool is_dense_lists(const bt_pqw_shredder *shredder, const bt_pqw_slice *slice) {
    const bt_pqw_column *column = shredder->column;
    if (bt_layout_of(slice->array->schema) != BT_LAYOUT_LIST) return false;
    const batten_array *inner = slice->array->children[0];
    for (size_t depth = slice->depth + 1; depth < column->leaf_depth; depth++) {
        if (inner->validity.data || inner->schema->type != BATTEN_TYPE_STRUCT) return false;
        inner = inner->children[column->path[depth].child];
    }
    return !inner->validity.data && inner->schema->child_count == 0 &&
           column->conversion != BT_PQW_NO_VALUES;
}

/* The offsets of a slice of lists. */
typedef struct offsets {
    const uint8_t *entries;
    size_t width;
    int64_t list_count;
} offsets;

static inline int64_t list_size(offsets lists, int64_t index) {
    return bt_load_signed(lists.entries, lists.width, index + 1) -
           bt_load_signed(lists.entries, lists.width, index);
}

/* Adds the definition levels, which change only at an empty list, and returns their number. */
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

/* Adds the repetition levels. A list's first element has `outer`, and its others `outer` + 1. The
 * very first element has `first`. */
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
static void shred_dense_lists(bt_pqw_shredder *shredder, bt_pqw_slice slice) {
    const bt_pqw_path_field *field = field_of(shredder, &slice);
    const batten_array *array = slice.array;
    size_t width = bt_offset_width(array->schema);
    offsets lists = {array->offsets.data + (size_t)(array->offset + slice.start) * width, width,
                     slice.count};
    int64_t total = add_dense_definitions(&shredder->definition, lists, field->valid_level,
                                          shredder->column->max_definition);
    add_dense_repetitions(&shredder->repetition, lists, slice.first_repetition, field->repetition,
                          total);
    shredder->level_count += total;
    while (slice.count > 0 && slice.depth < shredder->column->leaf_depth)
        slice = bt_pqw_slice_descend(shredder->column, slice);
    add_values(shredder, &slice);
}

static bool shred_lists(bt_pqw_shredder *shredder, bt_pqw_slice slice) {
    for (int64_t i = 0; i < slice.count; i++) {
        bt_pqw_slice list = subslice(shredder, slice, i, 1);
        bt_pqw_slice elements = bt_pqw_slice_descend(shredder->column, list);
        if (elements.count == 0) {
            add_levels(shredder, &list, field_of(shredder, &list)->valid_level);
        } else if (!shred_slice(shredder, elements)) {
            return false;
        }
    }
    return true;
}

static bool shred_indirect(bt_pqw_shredder *shredder, bt_pqw_slice slice) {
    for (int64_t i = 0; i < slice.count; i++) {
        if (!shred_slice(shredder, bt_pqw_slice_resolve(subslice(shredder, slice, i, 1)))) {
            return false;
        }
    }
    return true;
}

static bool shred_valid(bt_pqw_shredder *shredder, bt_pqw_slice slice) {
    if (bt_pqw_is_indirect(&slice)) return shred_indirect(shredder, slice);
    if (slice.depth == shredder->column->leaf_depth) return shred_leaf(shredder, slice);
    if (slice.array->schema->type == BATTEN_TYPE_STRUCT) {
        return shred_slice(shredder, bt_pqw_slice_descend(shredder->column, slice));
    }
    if (!is_dense_lists(shredder, &slice)) return shred_lists(shredder, slice);
    shred_dense_lists(shredder, slice);
    return true;
}

/* ---- Any values ---- */

/* The children of a null are never looked at. */
static bool shred_slice(bt_pqw_shredder *shredder, bt_pqw_slice slice) {
    BT_ASSERT(slice.count > 0);
    const batten_array *array = slice.array;
    if (array->schema->type == BATTEN_TYPE_NULL) return add_nulls(shredder, slice);
    if (!array->validity.data) return shred_valid(shredder, slice);
    int64_t first = array->offset + slice.start;
    bool is_valid = bt_bit(array->validity.data, first);
    for (int64_t done = 0; done < slice.count; is_valid = !is_valid) {
        int64_t run = bt_bits_run(array->validity.data, first + done, slice.count - done, is_valid);
        bt_pqw_slice part = subslice(shredder, slice, done, run);
        if (!(is_valid ? shred_valid(shredder, part) : add_nulls(shredder, part))) return false;
        done += run;
    }
    return true;
}

batten_status bt_pqw_shred(bt_pqw_shredder *shredder, const bt_pqw_column *column,
                           const bt_pqw_slice *slices, size_t count, bt_vec *out,
                           batten_error *err) {
    shredder->column = column;
    shredder->values.size = 0;
    shredder->level_count = shredder->value_count = 0;
    bt_pqw_levels_start(&shredder->repetition, column->max_repetition);
    bt_pqw_levels_start(&shredder->definition, column->max_definition);
    for (size_t i = 0; i < count; i++) {
        if (!shred_slice(shredder, slices[i])) {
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
