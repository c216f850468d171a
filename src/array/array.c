#include "array/array.h"

#include <inttypes.h>

static void end_array(void *object) {
    batten_array *array = object;
    for (size_t i = 0; i < array->schema->child_count; i++) bt_release(array->children[i]);
    for (size_t i = 0; i < array->block_count; i++) bt_release(array->blocks[i].owner);
    bt_array_plan_release(array);
    bt_release(array->schema);
}

static int64_t count_nulls(const batten_array *plan) {
    if (plan->schema->type == BATTEN_TYPE_NULL) return plan->length;
    if (!plan->validity.data || !bt_has_validity(plan->schema)) return 0;
    if (plan->null_count != BT_COUNT_NULLS) return plan->null_count;
    return plan->length - bt_bits_count(plan->validity.data, plan->offset, plan->length);
}

batten_status bt_array_new(const batten_array *plan, batten_array **out, batten_error *err) {
    size_t child_count = plan->schema->child_count;
    size_t size = sizeof *plan + child_count * sizeof plan + plan->block_count * sizeof(bt_buffer);
    batten_array *array = bt_shared_new(size, end_array);
    *out = array;
    if (!array) return bt_no_memory(err);
    batten_array **children = (batten_array **)(array + 1);
    bt_buffer *blocks = (bt_buffer *)(children + child_count);
    for (size_t i = 0; i < child_count; i++) children[i] = bt_retain(plan->children[i]);
    for (size_t i = 0; i < plan->block_count; i++) blocks[i] = bt_buffer_retain(&plan->blocks[i]);
    *array = (batten_array){
        .schema = bt_retain(plan->schema),
        .length = plan->length,
        .offset = plan->offset,
        .null_count = count_nulls(plan),
        .offsets = bt_buffer_retain(&plan->offsets),
        .values = bt_buffer_retain(&plan->values),
        .block_count = plan->block_count,
        .blocks = blocks,
        .children = children,
    };
    if (array->null_count > 0 && bt_has_validity(plan->schema)) {
        array->validity = bt_buffer_retain(&plan->validity);
    }
    /* Writers may leave out the single offset of an empty array. */
    static const int64_t zero = 0;
    if (array->length == 0 && array->offsets.size == 0 && bt_offset_width(plan->schema) > 0) {
        array->offsets.data = (const uint8_t *)&zero;
        array->offsets.size = bt_offset_width(plan->schema);
        array->offset = 0;
    }
    return BATTEN_OK;
}

void bt_array_plan_release(batten_array *plan) {
    bt_buffer_release(&plan->validity);
    bt_buffer_release(&plan->offsets);
    bt_buffer_release(&plan->values);
}

uint8_t *bt_plan_offsets(batten_array *plan) {
    size_t width = bt_offset_width(plan->schema), size;
    if (!bt_multiply((size_t)plan->length + 1, width, &size)) return NULL;
    uint8_t *offsets = bt_buffer_new(size, &plan->offsets);
    if (offsets) bt_store_integer(offsets, width, 0, 0);
    return offsets;
}

batten_status bt_check_offset(const batten_schema *schema, int64_t end, const bt_path *path,
                              batten_error *err) {
    if (bt_offset_width(schema) != 4 || end <= INT32_MAX) return BATTEN_OK;
    bt_error_set(err, BATTEN_LIMIT, "one batch has more than the 32-bit offsets of %s can reach",
                 bt_types[schema->type].name);
    return bt_at_path(BATTEN_LIMIT, path, err);
}

void bt_arrays_free(batten_array **arrays, size_t count) {
    for (size_t i = 0; arrays && i < count; i++) bt_release(arrays[i]);
    bt_free((void *)arrays);
}

batten_array *batten_array_retain(const batten_array *array) {
    return bt_retain(array);
}

void batten_array_release(const batten_array *array) {
    bt_release(array);
}

const batten_schema *batten_array_schema(const batten_array *array) {
    return array->schema;
}

int64_t batten_array_length(const batten_array *array) {
    return array->length;
}

batten_status batten_array_slice(const batten_array *array, int64_t start, int64_t count,
                                 batten_array **out, batten_error *err) {
    *out = NULL;
    if (!bt_fits((uint64_t)start, (uint64_t)count, (uint64_t)array->length)) {
        return bt_fail(err, BATTEN_OUT_OF_RANGE,
                       "%" PRId64 " values from %" PRId64 " on do not fit in %" PRId64, count,
                       start, array->length);
    }
    if (count == array->length) {
        *out = bt_retain(array);
        return BATTEN_OK;
    }
    batten_array plan = *array;
    plan.offset += start;
    plan.length = count;
    plan.null_count = BT_COUNT_NULLS;
    return bt_array_new(&plan, out, err);
}

static inline void shift_entries(const uint8_t *from, size_t from_width, int64_t count,
                                 int64_t shift, uint8_t *to, size_t to_width) {
    for (int64_t i = 0; i < count; i++) {
        bt_store_integer(to, to_width, i, bt_load_signed(from, from_width, i) + shift);
    }
}

void bt_shift_offsets(const uint8_t *from, size_t from_width, int64_t count, int64_t shift,
                      uint8_t *to, size_t to_width) {
    if (from_width == 4 && to_width == 4) {
        shift_entries(from, 4, count, shift, to, 4);
    } else if (from_width == 8 && to_width == 8) {
        shift_entries(from, 8, count, shift, to, 8);
    } else {
        shift_entries(from, from_width, count, shift, to, to_width);
    }
}

bt_span bt_array_child_rows(const batten_array *array, bt_span rows) {
    BT_ASSERT(bt_has_ordered_children(array->schema));
    if (bt_layout_of(array->schema) == BT_LAYOUT_LIST) {
        int64_t start = bt_array_offset_at(array, rows.start);
        return (bt_span){start, bt_array_offset_at(array, rows.start + rows.count) - start};
    }
    int64_t each = array->schema->type == BATTEN_TYPE_FIXED_LIST ? array->schema->fixed_size : 1;
    return (bt_span){(array->offset + rows.start) * each, rows.count * each};
}

batten_status bt_array_child(const batten_array *array, size_t index, batten_array **out,
                             batten_error *err) {
    bt_span rows = bt_array_child_rows(array, (bt_span){0, array->length});
    return batten_array_slice(array->children[index], rows.start, rows.count, out, err);
}

batten_status bt_array_relabel(const batten_array *array, const batten_schema *schema,
                               batten_array **out, batten_error *err) {
    BT_ASSERT(array->schema->child_count == schema->child_count);
    *out = array->schema == schema ? bt_retain(array) : NULL;
    if (*out) return BATTEN_OK;
    batten_array **children = bt_alloc_zeroed(schema->child_count, sizeof *children);
    if (!children) return bt_no_memory(err);
    batten_array plan = *array;
    plan.schema = schema;
    plan.children = children;
    batten_status status;
    for (size_t i = 0; i < schema->child_count; i++) {
        BT_TRY_OR_DONE(
            bt_array_relabel(array->children[i], schema->children[i], &children[i], err));
    }
    status = bt_array_new(&plan, out, err);
done:
    bt_arrays_free(children, schema->child_count);
    return status;
}

int64_t bt_array_integer_at(const batten_array *array, int64_t index) {
    const batten_schema *schema = array->schema;
    size_t width = bt_value_width(schema);
    int64_t value = bt_load_signed(array->values.data, width, array->offset + index);
    bool is_unsigned = bt_is_unsigned(schema->type) || bt_is_unsigned(schema->index_type);
    return is_unsigned && width < 8 ? value & (((int64_t)1 << 8 * width) - 1) : value;
}

batten_bytes bt_array_bytes_at(const batten_array *array, int64_t index) {
    bt_layout layout = bt_layout_of(array->schema);
    size_t width = bt_value_width(array->schema);
    size_t start = (size_t)(array->offset + index) * width;
    if (layout == BT_LAYOUT_BYTES) {
        start = (size_t)bt_array_offset_at(array, index);
        width = (size_t)bt_array_offset_at(array, index + 1) - start;
    }
    if (width == 0) return bt_text("");
    const uint8_t *entry = array->values.data + start;
    if (layout != BT_LAYOUT_VIEWS) return (batten_bytes){entry, width};
    if (bt_array_is_null(array, index)) return bt_text(""); /* Its view may point anywhere. */
    size_t size = bt_load_u32(entry);
    if (size <= BT_VIEW_INLINE_MAX) return (batten_bytes){entry + 4, size};
    return (batten_bytes){array->blocks[bt_load_u32(entry + 8)].data + bt_load_u32(entry + 12),
                          size};
}

bt_span bt_array_list_at(const batten_array *array, int64_t index) {
    if (bt_layout_of(array->schema) != BT_LAYOUT_LIST_VIEW) {
        return bt_array_child_rows(array, (bt_span){index, 1});
    }
    return (bt_span){bt_array_offset_at(array, index), bt_array_integer_at(array, index)};
}

size_t bt_array_union_child_at(const batten_array *array, int64_t index) {
    const batten_schema *schema = array->schema;
    int8_t code = (int8_t)array->values.data[array->offset + index];
    size_t child = 0;
    while (child < schema->child_count && schema->type_codes[child] != code) child++;
    return child;
}

int64_t bt_array_run_at(const batten_array *array, int64_t index) {
    int64_t low = 0, high = array->children[0]->length - 1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (bt_array_integer_at(array->children[0], middle) <= array->offset + index) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const batten_array *bt_array_resolve(const batten_array *array, int64_t *index) {
    for (;;) {
        size_t child = 0;
        switch (array->schema->type) {
        case BATTEN_TYPE_DICTIONARY:
            if (bt_array_is_null(array, *index)) return array;
            *index = bt_array_integer_at(array, *index);
            break;
        case BATTEN_TYPE_RUN_END:
            child = 1;
            *index = bt_array_run_at(array, *index);
            break;
        case BATTEN_TYPE_SPARSE_UNION:
            child = bt_array_union_child_at(array, *index);
            *index += array->offset;
            break;
        case BATTEN_TYPE_DENSE_UNION:
            child = bt_array_union_child_at(array, *index);
            *index = bt_array_offset_at(array, *index);
            break;
        default: return array;
        }
        array = array->children[child];
    }
}

batten_status bt_array_list_push(bt_array_list *list, batten_array *array, batten_error *err) {
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 4;
        batten_array **items = bt_realloc((void *)list->items, capacity * sizeof *items);
        if (!items) {
            bt_release(array);
            return bt_no_memory(err);
        }
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = array;
    return BATTEN_OK;
}

void bt_array_list_free(bt_array_list *list) {
    bt_arrays_free(list->items, list->count);
    *list = (bt_array_list){0};
}

bool bt_has_own_nulls(const batten_array *field, const batten_array *parent) {
    if (field->null_count == 0 && bt_has_validity(field->schema) && !bt_is_encoded(field->schema))
        return false;
    bool is_in_record = parent && parent->schema->type == BATTEN_TYPE_STRUCT;
    int64_t count = is_in_record ? parent->length : field->length;
    for (int64_t i = 0; i < count; i++) {
        if (is_in_record && bt_array_is_null(parent, i)) continue;
        int64_t index = is_in_record ? parent->offset + i : i;
        const batten_array *holder = bt_array_resolve(field, &index);
        if (bt_array_is_null(holder, index)) return true;
    }
    return false;
}
