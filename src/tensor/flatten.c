#include "tensor/flatten.h"

#include <inttypes.h>

batten_status bt_tensor_check(const batten_tensor *tensor, int64_t *size, batten_error *err) {
    if (batten_dtype_size(tensor->dtype) == 0) {
        return bt_fail(err, BATTEN_INVALID, "there is no dtype %d", (int)tensor->dtype);
    }
    if (tensor->rank > BATTEN_MAX_RANK) {
        return bt_fail(err, BATTEN_LIMIT, "a tensor has %d dimensions, and the limit is %d",
                       tensor->rank, BATTEN_MAX_RANK);
    }
    if (tensor->rank < 0 || !bt_shape_size(tensor->rank, tensor->shape, size)) {
        return bt_fail(err, BATTEN_INVALID, "a tensor's shape is negative or too large");
    }
    if (*size > 0 && !tensor->data) return bt_fail(err, BATTEN_INVALID, "a tensor has no data");
    return BATTEN_OK;
}

static int64_t size_of(const batten_tensor *tensor) {
    int64_t size = 1;
    for (int32_t i = 0; i < tensor->rank; i++) size *= tensor->shape[i];
    return size;
}

void bt_tensor_set_strides(batten_tensor *tensor) {
    int64_t stride = (int64_t)batten_dtype_size(tensor->dtype);
    for (int32_t i = tensor->rank; i-- > 0; stride *= BT_MAX(tensor->shape[i], 1)) {
        tensor->strides[i] = stride;
    }
}

/* How many leading axes must be walked to reach blocks of `*block` bytes that lie in C order. */
static int32_t strided_axes(const batten_tensor *tensor, int64_t *block) {
    *block = (int64_t)batten_dtype_size(tensor->dtype);
    int32_t axes = tensor->rank;
    while (axes > 0 && (tensor->shape[axes - 1] == 1 || tensor->strides[axes - 1] == *block)) {
        *block *= tensor->shape[--axes];
    }
    return axes;
}

bool bt_tensor_is_in_c_order(const batten_tensor *tensor) {
    int64_t block;
    return strided_axes(tensor, &block) == 0;
}

static inline void copy_blocks(uint8_t *out, const uint8_t *from, int64_t count, int64_t stride,
                               int64_t block) {
    for (int64_t i = 0; i < count; i++) memcpy(out + i * block, from + i * stride, (size_t)block);
}

static uint8_t *copy_axis(const batten_tensor *tensor, int32_t axis, int32_t axes, int64_t block,
                          const uint8_t *from, uint8_t *out) {
    int64_t count = tensor->shape[axis], stride = tensor->strides[axis];
    if (axis + 1 < axes) {
        for (int64_t i = 0; i < count; i++) {
            out = copy_axis(tensor, axis + 1, axes, block, from + i * stride, out);
        }
        return out;
    }
    /* With a constant size, each copy is one instruction. */
    switch (block) {
    case 1: copy_blocks(out, from, count, stride, 1); break;
    case 2: copy_blocks(out, from, count, stride, 2); break;
    case 4: copy_blocks(out, from, count, stride, 4); break;
    case 8: copy_blocks(out, from, count, stride, 8); break;
    default: copy_blocks(out, from, count, stride, block);
    }
    return out + count * block;
}

void bt_tensor_copy(const batten_tensor *tensor, uint8_t *out) {
    if (size_of(tensor) == 0) return;
    int64_t block;
    int32_t axes = strided_axes(tensor, &block);
    if (axes == 0) memcpy(out, tensor->data, (size_t)block);
    if (axes > 0) copy_axis(tensor, 0, axes, block, tensor->data, out);
}

/* The bytes of one number: a complex element holds two. */
static size_t number_size(batten_dtype dtype) {
    return batten_dtype_size(dtype) >> bt_dtype_is_complex(dtype);
}

static bool lies_in_order(const batten_tensor *tensor) {
    int64_t block;
    size_t size = number_size(tensor->dtype);
    return (!tensor->byte_swapped || size == 1) && ((uintptr_t)tensor->data & (size - 1)) == 0 &&
           strided_axes(tensor, &block) == 0;
}

bool bt_tensor_is_shareable(const batten_tensor *tensor) {
    return tensor->dtype != BATTEN_DTYPE_BOOL && tensor->dtype != BATTEN_DTYPE_DATETIME_DAYS &&
           lies_in_order(tensor);
}

static void swap_bytes(uint8_t *data, size_t size, size_t width) {
    for (uint8_t *end = data + size; data < end; data += width) {
        if (width == 2) bt_store_u16(data, __builtin_bswap16(bt_load_u16(data)));
        if (width == 4) bt_store_u32(data, __builtin_bswap32(bt_load_u32(data)));
        if (width == 8) bt_store_u64(data, __builtin_bswap64(bt_load_u64(data)));
    }
}

static batten_status order_values(const batten_tensor *tensor, const void *owner,
                                  batten_array *plan, batten_error *err) {
    size_t size = (size_t)plan->length * batten_dtype_size(tensor->dtype);
    if (size > 0 && lies_in_order(tensor)) {
        plan->values = (bt_buffer){tensor->data, size, bt_retain(owner)};
        return BATTEN_OK;
    }
    uint8_t *data = bt_buffer_new(size, &plan->values);
    if (!data) return bt_no_memory(err);
    bt_tensor_copy(tensor, data);
    if (tensor->byte_swapped) swap_bytes(data, size, number_size(tensor->dtype));
    return BATTEN_OK;
}

static batten_status find_nulls(const batten_tensor *tensor, batten_array *plan,
                                batten_error *err) {
    bool has_times = bt_dtype_is_temporal(tensor->dtype);
    if (!tensor->mask && !has_times) return BATTEN_OK;
    uint8_t *validity = NULL;
    for (int64_t i = 0; i < plan->length; i++) {
        bool is_null = (tensor->mask && tensor->mask[i]) ||
                       (has_times && bt_load_i64(plan->values.data + 8 * i) == INT64_MIN);
        if (!is_null) continue;
        if (!validity) {
            validity = bt_buffer_new(bt_bitmap_size(plan->length), &plan->validity);
            if (!validity) return bt_no_memory(err);
            memset(validity, 0xFF, plan->validity.size);
        }
        bt_bit_set(validity, i, false);
        plan->null_count++;
    }
    return BATTEN_OK;
}

static batten_status pack_bools(batten_array *plan, batten_error *err) {
    bt_buffer packed;
    uint8_t *bits = bt_buffer_new_zeroed(bt_bitmap_size(plan->length), &packed);
    if (!bits) return bt_no_memory(err);
    const uint8_t *bools = plan->values.data;
    for (int64_t i = 0; i < plan->length; i += 8) {
        unsigned byte = 0, count = (unsigned)BT_MIN(8, plan->length - i);
        for (unsigned k = 0; k < count; k++) byte |= (unsigned)(bools[i + k] != 0) << k;
        bits[i / 8] = (uint8_t)byte;
    }
    bt_buffer_release(&plan->values);
    plan->values = packed;
    return BATTEN_OK;
}

static batten_status narrow_days(batten_array *plan, batten_error *err) {
    bt_buffer wide = plan->values;
    int32_t *days = bt_buffer_new((size_t)plan->length * sizeof *days, &plan->values);
    batten_status status = days ? BATTEN_OK : bt_no_memory(err);
    for (int64_t i = 0; status == BATTEN_OK && i < plan->length; i++) {
        int64_t day = bt_array_is_null(plan, i) ? 0 : bt_load_i64(wide.data + 8 * i);
        days[i] = (int32_t)day;
        if (days[i] != day) {
            status = bt_fail(err, BATTEN_SCHEMA, "day %" PRId64 " does not fit date32", day);
        }
    }
    bt_buffer_release(&wide);
    return status;
}

/* Moves the plan's values into a child of twice as many floats. */
static batten_status split_parts(batten_array *plan, batten_array **parts, batten_error *err) {
    batten_array child = {
        .schema = plan->schema->children[0], .length = 2 * plan->length, .values = plan->values};
    BT_TRY(bt_array_new(&child, parts, err));
    bt_buffer_release(&plan->values);
    plan->children = parts;
    return BATTEN_OK;
}

batten_status bt_tensor_flatten(const batten_tensor *tensor, const batten_schema *element,
                                const void *owner, batten_array **out, batten_error *err) {
    *out = NULL;
    batten_status status;
    batten_schema *nullable = NULL;
    batten_array *parts = NULL, plan = {.schema = element, .length = size_of(tensor)};
    BT_TRY_OR_DONE(order_values(tensor, owner, &plan, err));
    BT_TRY_OR_DONE(find_nulls(tensor, &plan, err));
    if (tensor->dtype == BATTEN_DTYPE_BOOL) BT_TRY_OR_DONE(pack_bools(&plan, err));
    if (tensor->dtype == BATTEN_DTYPE_DATETIME_DAYS) BT_TRY_OR_DONE(narrow_days(&plan, err));
    if (bt_dtype_is_complex(tensor->dtype)) BT_TRY_OR_DONE(split_parts(&plan, &parts, err));
    if (plan.null_count > 0) {
        batten_schema field = *element;
        field.nullable = true;
        BT_TRY_OR_DONE(bt_schema_new(&field, &nullable, err));
        plan.schema = nullable;
    }
    status = bt_array_new(&plan, out, err);
done:
    bt_array_plan_release(&plan);
    batten_array_release(parts);
    batten_schema_release(nullable);
    return status;
}
