/* A tensor's elements as a plain C array: lent if they are one already, or else copied. */
#include <inttypes.h>

#include "scalar/number.h"
#include "tensor/flatten.h"

int64_t batten_tensor_size(const batten_tensor *tensor) {
    int64_t size;
    return bt_tensor_check(tensor, &size, NULL) == BATTEN_OK ? size : 0;
}

static batten_status check_source(const batten_tensor *tensor, int64_t *size, batten_error *err) {
    BT_TRY(bt_tensor_check(tensor, size, err));
    if (!tensor->byte_swapped) return BATTEN_OK;
    return bt_fail(err, BATTEN_INVALID, "the tensor is not in native byte order");
}

static batten_status has_nulls(batten_error *err) {
    return bt_fail(err, BATTEN_SCHEMA,
                   "the tensor has nulls; batten_tensor_copy() can fill them in");
}

batten_status batten_tensor_get_elements(const batten_tensor *tensor, batten_dtype dtype,
                                         const void **out, batten_error *err) {
    *out = NULL;
    int64_t size;
    BT_TRY(check_source(tensor, &size, err));
    if (tensor->dtype != dtype)
        return bt_fail(err, BATTEN_SCHEMA,
                       "the tensor holds %s, not %s; batten_tensor_copy() converts numbers",
                       batten_dtype_name(tensor->dtype), batten_dtype_name(dtype));
    if (tensor->mask) return has_nulls(err);
    if (size > 0 && !bt_tensor_is_in_c_order(tensor))
        return bt_fail(err, BATTEN_SCHEMA,
                       "the tensor is not in C order; batten_tensor_copy() reorders it");
    *out = tensor->data;
    return BATTEN_OK;
}

static bool is_number(batten_dtype dtype) {
    return (dtype >= BATTEN_DTYPE_INT8 && dtype <= BATTEN_DTYPE_UINT64) || bt_dtype_is_real(dtype);
}

/* The dtype under which elements are converted: a bool is a byte, and a time is a count. */
static batten_dtype read_as(batten_dtype from, batten_dtype to) {
    if (from == to) return from;
    if (from == BATTEN_DTYPE_BOOL) return BATTEN_DTYPE_UINT8;
    return bt_dtype_is_temporal(from) ? BATTEN_DTYPE_INT64 : from;
}

/* `elements` are the tensor's, in C order. */
static batten_status convert(const batten_tensor *tensor, const uint8_t *elements, int64_t size,
                             batten_dtype to, const void *fill, uint8_t *out, batten_error *err) {
    batten_dtype from = read_as(tensor->dtype, to);
    size_t from_size = batten_dtype_size(from), to_size = batten_dtype_size(to);
    for (int64_t at = 0, count; at < size; at += count) {
        const uint8_t *source = elements + (size_t)at * from_size;
        uint8_t *target = out + (size_t)at * to_size;
        count = tensor->mask ? 1 : size;
        if (tensor->mask && tensor->mask[at]) {
            if (!fill) return has_nulls(err);
            memcpy(target, fill, to_size);
        } else if (from == to) {
            memcpy(target, source, (size_t)count * to_size);
        } else {
            int64_t done = bt_numbers_convert(from, source, count, to, BT_ROUND_FLOATS, target);
            if (done < count)
                return bt_fail(err, BATTEN_SCHEMA, "%s cannot hold element %" PRId64 " of this %s",
                               batten_dtype_name(to), at + done, batten_dtype_name(tensor->dtype));
        }
    }
    return BATTEN_OK;
}

batten_status batten_tensor_copy(const batten_tensor *tensor, batten_dtype dtype, const void *fill,
                                 void *out, size_t capacity, batten_error *err) {
    int64_t size;
    BT_TRY(check_source(tensor, &size, err));
    if (dtype != tensor->dtype && !(is_number(read_as(tensor->dtype, dtype)) && is_number(dtype)))
        return bt_fail(err, BATTEN_SCHEMA, "a tensor of %s cannot be copied as %s",
                       batten_dtype_name(tensor->dtype), batten_dtype_name(dtype));
    if ((uint64_t)size > capacity)
        return bt_fail(err, BATTEN_INVALID,
                       "the tensor has %" PRId64 " elements, and there is room for %zu", size,
                       capacity);
    if (size == 0) return BATTEN_OK;
    BT_TRY(batten_check_view(tensor->data, err));
    if (bt_tensor_is_in_c_order(tensor))
        return convert(tensor, tensor->data, size, dtype, fill, out, err);
    uint8_t *ordered = bt_alloc((size_t)size * batten_dtype_size(tensor->dtype));
    if (!ordered) return bt_no_memory(err);
    bt_tensor_copy(tensor, ordered);
    batten_status status = convert(tensor, ordered, size, dtype, fill, out, err);
    bt_free(ordered);
    return status;
}
