#include "cast/cast_scalar.h"

#include <inttypes.h>

#include "scalar/decimal.h"
#include "scalar/number_text.h"
#include "scalar/ticks.h"
#include "type/class.h"
#include "type/type_text.h"

static bool is_visible_value(const batten_array *array, const bt_site *site, int64_t index) {
    return !bt_array_is_null(array, index) && bt_site_is_visible(site, index);
}

static void load_decimal(const batten_schema *schema, const uint8_t *element, bt_decimal *out) {
    if (bt_is_decimal(schema->type)) {
        bt_decimal_load(schema, element, out);
    } else {
        bt_decimal_of_integer(bt_number_load((batten_dtype)schema->type, element), out);
    }
}

/* As convert(), to bfloat16 that is stored as float32. */
static int64_t convert_to_upper_halves(const batten_array *array, int64_t first,
                                       bt_rounding rounding, uint8_t *out) {
    batten_dtype dtype = bt_scalar_dtype(array->schema);
    for (int64_t i = first; i < array->length; i++) {
        bt_number number = bt_number_load(dtype, bt_array_bytes_at(array, i).data);
        bt_store_u16(out + 4 * i, 0);
        if (!bt_number_store(number, BATTEN_DTYPE_BFLOAT16, rounding, out + 4 * i + 2)) return i;
    }
    return array->length;
}

/* Converts values from `first` on, and returns the index of the first that does not fit. */
static int64_t convert(const batten_array *array, int64_t first, const batten_schema *target,
                       bt_rounding rounding, uint8_t *out) {
    const batten_schema *schema = array->schema;
    int64_t from_width = (int64_t)bt_value_width(schema), width = (int64_t)bt_value_width(target);
    if (first == array->length) return first;
    if (target->type == BATTEN_TYPE_FLOAT32 && bt_value_dtype(target) == BATTEN_DTYPE_BFLOAT16) {
        return convert_to_upper_halves(array, first, rounding, out);
    }
    if (bt_class_of(target) == BT_CLASS_NUMBER) {
        return first + bt_numbers_convert(bt_scalar_dtype(schema),
                                          array->values.data + first * from_width,
                                          array->length - first, bt_scalar_dtype(target), rounding,
                                          out + first * width);
    }
    for (int64_t i = first; i < array->length; i++) {
        if (bt_is_decimal(target->type)) {
            bt_decimal decimal;
            load_decimal(schema, array->values.data + i * from_width, &decimal);
            if (!bt_decimal_store(&decimal, target, out + i * width)) return i;
        } else if (!bt_ticks_store(bt_array_integer_at(array, i), bt_tick_of_field(schema), target,
                                   out + i * width)) {
            return i;
        }
    }
    return array->length;
}

static batten_status value_misfit(const batten_array *array, int64_t index,
                                  const batten_schema *target, const bt_site *site) {
    const batten_schema *schema = array->schema;
    char text[BATTEN_DECIMAL_TEXT_SIZE];
    batten_value_decimal((batten_value){array, index}, text);
    bt_number number = {0};
    if (!bt_is_decimal(schema->type)) {
        number = bt_class_of(schema) == BT_CLASS_NUMBER
                     ? bt_number_load(bt_scalar_dtype(schema), bt_array_bytes_at(array, index).data)
                     : (bt_number){.integer = bt_array_integer_at(array, index)};
    }
    return bt_misfit(
        site->err, site->path, "the %s value %s does not fit %s exactly", bt_label(schema).text,
        bt_is_decimal(schema->type) ? text : bt_number_to_text(number).text, bt_label(target).text);
}

static bool has_same_bits(const batten_schema *a, const batten_schema *b) {
    return a->type == b->type && a->unit == b->unit && a->scale == b->scale &&
           a->precision <= b->precision && bt_value_dtype(a) == bt_value_dtype(b);
}

batten_status bt_cast_fixed(const batten_array *array, const batten_schema *target,
                            const bt_site *site, batten_array **out) {
    if (has_same_bits(array->schema, target)) {
        return bt_array_relabel(array, target, out, site->err);
    }
    batten_array plan = bt_plan_like(array, target);
    size_t width = bt_value_width(target);
    uint8_t *values = bt_buffer_new((size_t)array->length * width, &plan.values);
    batten_status status = values ? BATTEN_OK : bt_no_memory(site->err);
    for (int64_t at = 0; status == BATTEN_OK; at++) {
        at = convert(array, at, target, site->rounding, values);
        if (at == array->length) break;
        memset(values + (size_t)at * width, 0, width);
        if (is_visible_value(array, site, at)) status = value_misfit(array, at, target, site);
    }
    return bt_plan_finish(status, &plan, out, site->err);
}

static batten_bytes bytes_or_none(const batten_array *array, int64_t index) {
    return bt_array_is_null(array, index) ? (batten_bytes){0} : bt_array_bytes_at(array, index);
}

static batten_status to_fixed_size(const batten_array *array, const bt_site *site,
                                   batten_array *plan) {
    size_t width = bt_value_width(plan->schema), size;
    uint8_t *values = NULL;
    if (bt_multiply(array->length, width, &size))
        values = bt_buffer_new_zeroed(size, &plan->values);
    if (!values) return bt_no_memory(site->err);
    for (int64_t i = 0; i < array->length; i++, values += width) {
        batten_bytes bytes = bytes_or_none(array, i);
        if (bytes.size == width) {
            bt_copy(values, bytes.data, width);
        } else if (is_visible_value(array, site, i)) {
            return bt_misfit(site->err, site->path, "holds %zu bytes, and cannot take %zu", width,
                             bytes.size);
        }
    }
    return BATTEN_OK;
}

static batten_status to_offsets(const batten_array *array, const bt_site *site,
                                batten_array *plan) {
    uint8_t *offsets = bt_plan_offsets(plan);
    if (!offsets) return bt_no_memory(site->err);
    bool is_scattered = bt_layout_of(array->schema) == BT_LAYOUT_VIEWS;
    int64_t end = 0;
    for (int64_t i = 0; i < array->length; i++) {
        end += (int64_t)(is_scattered ? bytes_or_none(array, i) : bt_array_bytes_at(array, i)).size;
        bt_store_integer(offsets, bt_offset_width(plan->schema), i + 1, end);
    }
    BT_TRY(bt_check_offset(plan->schema, end, site->path, site->err));
    if (!is_scattered) {
        plan->values = bt_buffer_retain(&array->values);
        return BATTEN_OK;
    }
    uint8_t *values = bt_buffer_new((size_t)end, &plan->values);
    if (!values) return bt_no_memory(site->err);
    for (int64_t i = 0; i < array->length; i++) {
        batten_bytes bytes = bytes_or_none(array, i);
        bt_copy(values, bytes.data, bytes.size);
        values += bytes.size;
    }
    return BATTEN_OK;
}

/* Points a long view into the array's own values, which are cut into blocks that 32 bits span. */
static void refer(const batten_array *array, batten_bytes bytes, bt_vec *blocks, uint8_t *view) {
    size_t count = BT_VEC_COUNT(blocks, bt_buffer);
    const uint8_t *start = count ? BT_VEC_ITEMS(blocks, bt_buffer)[count - 1].data : NULL;
    if (!start || bytes.data + bytes.size - start > INT32_MAX) {
        start = bytes.data;
        bt_vec_append(blocks, &(bt_buffer){start, 0, array->values.owner}, sizeof(bt_buffer));
        if (blocks->failed) return;
        count++;
    }
    BT_VEC_ITEMS(blocks, bt_buffer)[count - 1].size = (size_t)(bytes.data - start) + bytes.size;
    memcpy(view + 4, bytes.data, 4);
    bt_store_u32(view + 8, (uint32_t)count - 1);
    bt_store_u32(view + 12, (uint32_t)(bytes.data - start));
}

static batten_status to_views(const batten_array *array, const bt_site *site, batten_array *plan,
                              bt_vec *blocks) {
    uint8_t *view = bt_buffer_new_zeroed((size_t)array->length * BT_VIEW_SIZE, &plan->values);
    if (!view) return bt_no_memory(site->err);
    for (int64_t i = 0; i < array->length; i++, view += BT_VIEW_SIZE) {
        batten_bytes bytes = bytes_or_none(array, i);
        if (bytes.size > INT32_MAX) {
            return bt_misfit(site->err, site->path, "a view cannot hold %zu bytes", bytes.size);
        }
        bt_store_u32(view, (uint32_t)bytes.size);
        if (bytes.size <= BT_VIEW_INLINE_MAX) bt_copy(view + 4, bytes.data, bytes.size);
        if (bytes.size > BT_VIEW_INLINE_MAX) refer(array, bytes, blocks, view);
    }
    plan->blocks = BT_VEC_ITEMS(blocks, bt_buffer);
    plan->block_count = BT_VEC_COUNT(blocks, bt_buffer);
    return bt_vec_check(blocks, site->err);
}

batten_status bt_cast_bytes(const batten_array *array, const batten_schema *target,
                            const bt_site *site, batten_array **out) {
    if (array->schema->type == target->type && array->schema->fixed_size == target->fixed_size) {
        return bt_array_relabel(array, target, out, site->err);
    }
    batten_array plan = bt_plan_like(array, target);
    bt_vec blocks = {0};
    batten_status status;
    switch (bt_layout_of(target)) {
    case BT_LAYOUT_FIXED: status = to_fixed_size(array, site, &plan); break;
    case BT_LAYOUT_BYTES: status = to_offsets(array, site, &plan); break;
    default: status = to_views(array, site, &plan, &blocks);
    }
    status = bt_plan_finish(status, &plan, out, site->err);
    bt_vec_free(&blocks);
    return status;
}

batten_status bt_cast_bools(const batten_array *array, const batten_schema *target,
                            const bt_site *site, batten_array **out) {
    if (array->schema->type == target->type) return bt_array_relabel(array, target, out, site->err);
    batten_array plan = bt_plan_like(array, target);
    bool has_bits = target->type == BATTEN_TYPE_BOOL;
    uint8_t *values = bt_buffer_new_zeroed(
        has_bits ? bt_bitmap_size(plan.length) : (size_t)plan.length, &plan.values);
    for (int64_t i = 0; values && i < plan.length; i++) {
        if (has_bits) {
            bt_bit_set(values, i, bt_array_integer_at(array, i) != 0);
        } else {
            values[i] = bt_bit(array->values.data, array->offset + i);
        }
    }
    return bt_plan_finish(values ? BATTEN_OK : bt_no_memory(site->err), &plan, out, site->err);
}
