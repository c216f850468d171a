#include "array/validate.h"

#include <inttypes.h>

#include "array/validate_text.h"
#include "array/views.h"
#include "base/parallel.h"

/* Fewer values than this are checked sooner than a thread wakes. */
enum { MIN_PARALLEL_VALUES = 1 << 18 };

static batten_status check_room(const bt_buffer *buffer, const char *what, uint64_t entries,
                                size_t width, batten_error *err) {
    uint64_t needed;
    if (bt_multiply(entries, width, &needed) && needed <= buffer->size) return BATTEN_OK;
    return bt_corrupt(err, "%zu bytes of %s are too few for the stated length", buffer->size, what);
}

static batten_status check_sizes(const batten_array *plan, batten_error *err) {
    const batten_schema *schema = plan->schema;
    bt_layout layout = bt_layout_of(schema);
    int64_t end;
    if (plan->length < 0 || plan->offset < 0 || !bt_add(plan->offset, plan->length, &end) ||
        plan->null_count < BT_COUNT_NULLS || plan->null_count > plan->length) {
        return bt_corrupt(err, "impossible length %" PRId64 " with %" PRId64 " nulls", plan->length,
                          plan->null_count);
    }
    bool has_nulls = plan->null_count > 0 || (plan->null_count < 0 && plan->validity.data);
    if (has_nulls && bt_has_validity(schema)) {
        BT_TRY(check_room(&plan->validity, "validity", bt_bitmap_size(end), 1, err));
    }
    if (layout == BT_LAYOUT_BITS)
        return check_room(&plan->values, "values", bt_bitmap_size(end), 1, err);
    BT_TRY(check_room(&plan->values, "values", (uint64_t)end, bt_value_width(schema), err));
    if (plan->length > 0 || plan->offsets.size > 0) {
        uint64_t entries = (uint64_t)end + (layout == BT_LAYOUT_BYTES || layout == BT_LAYOUT_LIST);
        BT_TRY(check_room(&plan->offsets, "offsets", entries, bt_offset_width(schema), err));
    }
    if (layout == BT_LAYOUT_LIST || !bt_has_ordered_children(schema)) return BATTEN_OK;
    int64_t each = layout == BT_LAYOUT_FIXED_LIST ? schema->fixed_size : 1, needed;
    for (size_t i = 0; i < schema->child_count; i++) {
        if (!bt_multiply(end, each, &needed) || plan->children[i]->length < needed) {
            return bt_corrupt(err, "child '%s' has only %" PRId64 " values for %" PRId64 " rows",
                              schema->children[i]->name, plan->children[i]->length, end);
        }
    }
    return BATTEN_OK;
}

batten_status bt_array_check_sizes(const batten_array *plan, batten_error *err) {
    return bt_in_field(check_sizes(plan, err), plan->schema, err);
}

/* Without a branch in the loop, the compiler vectorises it. */
#define DEFINE_ASCENDS(name, type)                                                                 \
    static bool name(const uint8_t *offsets, int64_t count) {                                      \
        int falls = 0;                                                                             \
        for (int64_t i = 0; i < count; i++) {                                                      \
            const uint8_t *pair = offsets + (size_t)i * sizeof bt_load_##type(offsets);            \
            falls |= bt_load_##type(pair) > bt_load_##type(pair + sizeof bt_load_##type(offsets)); \
        }                                                                                          \
        return !falls;                                                                             \
    }
DEFINE_ASCENDS(ascends32, i32)
DEFINE_ASCENDS(ascends64, i64)

static batten_status check_offsets(const batten_array *array, bt_span rows, int64_t limit,
                                   batten_error *err) {
    size_t width = bt_offset_width(array->schema);
    const uint8_t *first = array->offsets.data + (size_t)(array->offset + rows.start) * width;
    if (!(width == 4 ? ascends32 : ascends64)(first, rows.count)) {
        return bt_corrupt(err, "offsets go backwards");
    }
    int64_t start = bt_load_signed(first, width, 0), end = bt_load_signed(first, width, rows.count);
    if (start >= 0 && end <= limit) return BATTEN_OK;
    return bt_corrupt(err, "offsets from %" PRId64 " to %" PRId64 " leave the %" PRId64 " values",
                      start, end, limit);
}

static batten_status malformed_entry(const batten_array *array, int64_t index, batten_error *err) {
    return bt_corrupt(err, "%s entry %" PRId64 " is malformed or out of bounds",
                      bt_types[array->schema->type].name, index);
}

static bool is_valid_long_view(const batten_array *array, const uint8_t *view) {
    uint32_t size = bt_load_u32(view), block = bt_load_u32(view + 8),
             start = bt_load_u32(view + 12);
    return (size | start) <= INT32_MAX && block < array->block_count &&
           (uint64_t)start + size <= array->blocks[block].size &&
           bt_load_u32(view + 4) == bt_load_u32(array->blocks[block].data + start);
}

static batten_status check_views(const batten_array *array, bt_span rows, bt_view_survey *out,
                                 batten_error *err) {
    /* The 16 bytes from `12 - size` on are a mask of the padding of an inline view. */
    static const uint8_t padding[] = {0,   0,   0,   0,   0,   0,   0,   0,   0,   0,
                                      0,   0,   0,   0,   0,   0,   255, 255, 255, 255,
                                      255, 255, 255, 255, 255, 255, 255, 255};
    uint64_t inline_bits = 0, used = 0;
    for (int64_t i = rows.start; i < rows.start + rows.count; i++) {
        if (array->validity.data && bt_array_is_null(array, i)) continue;
        const uint8_t *view = bt_view_at(array, i);
        uint32_t size = bt_load_u32(view);
        if (size > BT_VIEW_INLINE_MAX) {
            if (!is_valid_long_view(array, view)) return malformed_entry(array, i, err);
            used += size;
            continue;
        }
        const uint8_t *mask = padding + BT_VIEW_INLINE_MAX - size;
        uint64_t low = bt_load_u64(view), high = bt_load_u64(view + 8);
        if ((low & bt_load_u64(mask)) | (high & bt_load_u64(mask + 8)))
            return malformed_entry(array, i, err);
        inline_bits |= low | high;
    }
    *out = (bt_view_survey){used, (inline_bits & UINT64_C(0x8080808080808080)) == 0};
    return BATTEN_OK;
}

/* For the layouts whose entries each point somewhere. */
static bool is_valid_entry(const batten_array *array, int64_t index) {
    const batten_schema *schema = array->schema;
    if (bt_is_union(schema->type)) {
        size_t child = bt_array_union_child_at(array, index);
        return child < schema->child_count && (schema->type == BATTEN_TYPE_SPARSE_UNION ||
                                               (uint64_t)bt_array_offset_at(array, index) <
                                                   (uint64_t)array->children[child]->length);
    }
    if (bt_layout_of(schema) == BT_LAYOUT_LIST_VIEW) {
        bt_span list = bt_array_list_at(array, index);
        return bt_fits((uint64_t)list.start, (uint64_t)list.count,
                       (uint64_t)array->children[0]->length);
    }
    BT_ASSERT(schema->type == BATTEN_TYPE_DICTIONARY);
    return bt_array_is_null(array, index) ||
           (uint64_t)bt_array_integer_at(array, index) < (uint64_t)array->children[0]->length;
}

static batten_status check_entries(const batten_array *array, bt_span rows, batten_error *err) {
    for (int64_t i = rows.start; i < rows.start + rows.count; i++) {
        if (!is_valid_entry(array, i)) return malformed_entry(array, i, err);
    }
    return BATTEN_OK;
}

static batten_status check_run_ends(const batten_array *array, batten_error *err) {
    const batten_array *ends = array->children[0];
    if (ends->null_count > 0 || ends->length > array->children[1]->length) {
        return bt_corrupt(err, "a run has no end or no value");
    }
    int64_t reached = 0;
    for (int64_t i = 0; i < ends->length; i++) {
        int64_t end = bt_array_integer_at(ends, i);
        if (end <= reached) return bt_corrupt(err, "run ends do not ascend");
        reached = end;
    }
    if (array->length == 0 || reached >= array->offset + array->length) return BATTEN_OK;
    return bt_corrupt(err, "the runs end before the rows do");
}

static batten_status check_level(const batten_array *array, bt_span rows, batten_error *err) {
    if (array->validity.data && rows.count == array->length &&
        bt_bits_count(array->validity.data, array->offset, rows.count) !=
            rows.count - array->null_count) {
        return bt_corrupt(err, "the count of nulls disagrees with the validity bitmap");
    }
    bool is_text = bt_is_string(array->schema->type);
    switch (bt_layout_of(array->schema)) {
    case BT_LAYOUT_BYTES:
        BT_TRY(check_offsets(array, rows, (int64_t)array->values.size, err));
        return is_text ? bt_validate_text(array, rows, err) : BATTEN_OK;
    case BT_LAYOUT_VIEWS: {
        bt_view_survey survey = {0};
        BT_TRY(check_views(array, rows, &survey, err));
        return is_text ? bt_validate_text_views(array, rows, survey, err) : BATTEN_OK;
    }
    case BT_LAYOUT_LIST:
        if (array->schema->type == BATTEN_TYPE_MAP &&
            (array->children[0]->null_count > 0 ||
             array->children[0]->children[0]->null_count > 0)) {
            return bt_corrupt(err, "a map has a null key");
        }
        return check_offsets(array, rows, array->children[0]->length, err);
    case BT_LAYOUT_LIST_VIEW:
    case BT_LAYOUT_SPARSE_UNION:
    case BT_LAYOUT_DENSE_UNION:
    case BT_LAYOUT_DICTIONARY: return check_entries(array, rows, err);
    case BT_LAYOUT_RUN_END: return check_run_ends(array, err);
    default: return BATTEN_OK;
    }
}

static batten_status validate(const batten_array *array, bt_span rows, bool with_dictionaries,
                              batten_error *err) {
    const batten_schema *schema = array->schema;
    batten_status status = check_level(array, rows, err);
    if (schema->type == BATTEN_TYPE_DICTIONARY && !with_dictionaries)
        return bt_in_field(status, schema, err);
    for (size_t i = 0; i < schema->child_count && status == BATTEN_OK; i++) {
        bt_span within = {0, array->children[i]->length};
        if (bt_has_ordered_children(schema)) within = bt_array_child_rows(array, rows);
        status = validate(array->children[i], within, with_dictionaries, err);
    }
    return bt_in_field(status, schema, err);
}

static batten_status validate_column(void *context, size_t index, batten_error *err) {
    const batten_array *table = context;
    return validate(table->children[index], (bt_span){table->offset, table->length}, true, err);
}

batten_status bt_array_validate(const batten_array *array, bt_span rows, batten_error *err) {
    return validate(array, rows, true, err);
}

batten_status bt_array_validate_whole(const batten_array *array, int threads, batten_error *err) {
    const batten_schema *schema = array->schema;
    bt_span all = {0, array->length};
    if (schema->type != BATTEN_TYPE_STRUCT || schema->child_count < 2 ||
        (uint64_t)array->length < MIN_PARALLEL_VALUES / schema->child_count) {
        return validate(array, all, true, err);
    }
    batten_status status = check_level(array, all, err);
    if (status == BATTEN_OK)
        status = bt_parallel_for(threads, schema->child_count, validate_column, (void *)array, err);
    return bt_in_field(status, schema, err);
}

batten_status bt_array_validate_trusting_dictionaries(const batten_array *array, bt_span rows,
                                                      batten_error *err) {
    return validate(array, rows, false, err);
}
