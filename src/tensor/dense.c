#include "tensor/dense.h"

#include "array/check_views.h"
#include "batten/value.h"
#include "tensor/flatten.h"

batten_owner *batten_owner_retain(batten_owner *owner) {
    return bt_retain(owner);
}

void batten_owner_release(batten_owner *owner) {
    bt_release(owner);
}

batten_status bt_complex_at(const batten_array *array, int64_t index, int64_t *first,
                            batten_error *err) {
    bt_span parts = bt_array_list_at(array, index);
    *first = parts.start;
    if (parts.count == 2 && !bt_array_is_null(array->children[0], parts.start) &&
        !bt_array_is_null(array->children[0], parts.start + 1)) {
        return BATTEN_OK;
    }
    return bt_corrupt(err, "field '%s': a complex number does not have two parts",
                      array->schema->name);
}

/* Lends the run's elements, if they are stored as a tensor holds them. */
static bool find_view(bt_run run, batten_dtype dtype, bt_buffer *out) {
    const batten_array *array = run.array;
    size_t size = batten_dtype_size(dtype), width = size;
    if (!array || dtype == BATTEN_DTYPE_BOOL) return false; /* A true bool8 may be any byte. */
    int64_t first = array->offset + run.start;
    if (array->schema->type == BATTEN_TYPE_FIXED_LIST && array->children[0]->null_count == 0) {
        array = array->children[0];
        first = array->offset + 2 * first;
        width = size / 2;
    }
    if (bt_layout_of(array->schema) != BT_LAYOUT_FIXED || bt_value_width(array->schema) != width) {
        return false;
    }
    const uint8_t *data = array->values.data;
    *out = (bt_buffer){data ? data + (size_t)first * width : NULL, (size_t)run.count * size,
                       array->values.owner};
    return true;
}

batten_status bt_dense_start(bt_dense *dense, batten_error *err) {
    size_t size = (size_t)dense->size * batten_dtype_size(dense->dtype);
    return bt_buffer_new(size, &dense->data) ? BATTEN_OK : bt_no_memory(err);
}

void bt_dense_free(bt_dense *dense) {
    bt_buffer_release(&dense->data);
    bt_buffer_release(&dense->mask);
}

static uint8_t *element_at(const bt_dense *dense, int64_t at) {
    return (uint8_t *)dense->data.data + (size_t)at * batten_dtype_size(dense->dtype);
}

void bt_dense_fill(bt_dense *dense, int64_t at, int64_t count, const void *element) {
    size_t size = batten_dtype_size(dense->dtype), total = (size_t)count * size;
    uint8_t *out = element_at(dense, at);
    if (!element || count == 0) {
        memset(out, 0, total);
        return;
    }
    memcpy(out, element, size);
    for (size_t done = size; done < total; done *= 2) {
        memcpy(out + done, out, BT_MIN(done, total - done));
    }
}

static batten_status mask(bt_dense *dense, int64_t at, int64_t count, batten_error *err) {
    if (count == 0 || dense->fill) return BATTEN_OK;
    if (!dense->mask.data && !bt_buffer_new_zeroed((size_t)dense->size, &dense->mask)) {
        return bt_no_memory(err);
    }
    memset((uint8_t *)dense->mask.data + at, 1, (size_t)count);
    return BATTEN_OK;
}

static batten_status put_nulls(bt_dense *dense, int64_t at, int64_t count, batten_error *err) {
    bt_dense_fill(dense, at, count, dense->fill);
    return mask(dense, at, count, err);
}

/* Calls `mark` for each range of nulls in the run. */
static batten_status mark_nulls(bt_dense *dense, int64_t at, bt_run run,
                                batten_status (*mark)(bt_dense *, int64_t, int64_t, batten_error *),
                                batten_error *err) {
    const uint8_t *validity = run.array->validity.data;
    int64_t first = run.array->offset + run.start;
    for (int64_t done = 0; validity && done < run.count;) {
        done += bt_bits_run(validity, first + done, run.count - done, true);
        int64_t nulls = bt_bits_run(validity, first + done, run.count - done, false);
        BT_TRY(mark(dense, at + done, nulls, err));
        done += nulls;
    }
    return BATTEN_OK;
}

/* A bfloat16 is the upper half of a float32. */
static batten_status narrow_to_bfloat16(const batten_array *array, int64_t index, uint8_t *out,
                                        batten_error *err) {
    const uint8_t *stored = bt_array_bytes_at(array, index).data;
    bt_store_u16(out, bt_load_u16(stored + 2));
    if (bt_load_u16(stored) == 0) return BATTEN_OK;
    return bt_corrupt(err,
                      "field '%s': it is marked as bfloat16, but holds a float32 that is not one",
                      array->schema->name);
}

static batten_status put_one_by_one(bt_dense *dense, int64_t at, bt_run run, batten_error *err) {
    size_t size = batten_dtype_size(dense->dtype);
    for (int64_t i = 0; i < run.count; i++) {
        int64_t index = run.start + i;
        const batten_array *array = bt_array_resolve(run.array, &index);
        uint8_t *out = element_at(dense, at + i);
        if (bt_array_is_null(array, index)) {
            BT_TRY(put_nulls(dense, at + i, 1, err));
        } else if (dense->dtype == BATTEN_DTYPE_BOOL) {
            *out = batten_value_bool((batten_value){array, index});
        } else if (dense->dtype == BATTEN_DTYPE_BFLOAT16 &&
                   array->schema->type == BATTEN_TYPE_FLOAT32) {
            BT_TRY(narrow_to_bfloat16(array, index, out, err));
        } else if (dense->dtype == BATTEN_DTYPE_DATETIME_DAYS) {
            bt_store_i64(out, bt_array_integer_at(array, index));
        } else if (bt_dtype_is_complex(dense->dtype)) {
            BT_TRY(bt_complex_at(array, index, &index, err));
            memcpy(out, bt_array_bytes_at(array->children[0], index).data, size);
        } else {
            memcpy(out, bt_array_bytes_at(array, index).data, size);
        }
    }
    return BATTEN_OK;
}

static void unpack_bools(bt_run run, uint8_t *out) {
    const uint8_t *bits = run.array->values.data;
    int64_t first = run.array->offset + run.start, i = 0;
    for (; i < run.count && (first + i) % 8 != 0; i++) out[i] = bt_bit(bits, first + i);
    for (; i + 8 <= run.count; i += 8) {
        /* Byte k keeps bit k of eight copies, and a carry then moves it to the byte's top. */
        uint64_t spread = bits[(first + i) / 8] * 0x0101010101010101U & 0x8040201008040201U;
        bt_store_u64(out + i, (spread + 0x7F7F7F7F7F7F7F7FU) >> 7 & 0x0101010101010101U);
    }
    for (; i < run.count; i++) out[i] = bt_bit(bits, first + i);
}

batten_status bt_dense_put(bt_dense *dense, int64_t at, bt_run run, batten_error *err) {
    if (!run.array) return put_nulls(dense, at, run.count, err);
    if (run.array != dense->checked) BT_TRY(bt_array_check_views(run.array, err));
    dense->checked = run.array;
    bt_buffer view;
    if (find_view(run, dense->dtype, &view)) {
        if (view.data) memcpy(element_at(dense, at), view.data, view.size);
    } else if (run.array->schema->type == BATTEN_TYPE_BOOL) {
        unpack_bools(run, element_at(dense, at));
    } else {
        return put_one_by_one(dense, at, run, err);
    }
    return mark_nulls(dense, at, run, put_nulls, err);
}

static void end_dense(void *object) {
    bt_dense_free(object);
}

batten_status bt_dense_finish(bt_dense *dense, batten_tensor *out, batten_error *err) {
    static const max_align_t no_elements;
    out->dtype = dense->dtype;
    out->byte_swapped = false;
    out->data = dense->data.data ? (const void *)dense->data.data : &no_elements;
    out->mask = dense->mask.data;
    bt_tensor_set_strides(out);
    out->owner = (batten_owner *)dense->data.owner;
    if (out->mask) {
        bt_dense *both = bt_shared_new(sizeof *both, end_dense);
        out->owner = (batten_owner *)both;
        if (!both) {
            bt_dense_free(dense);
            return bt_no_memory(err);
        }
        *both = *dense;
    }
    dense->data = dense->mask = (bt_buffer){0};
    return BATTEN_OK;
}

static void permute(const bt_tensor_type *type, batten_tensor *tensor) {
    batten_tensor stored = *tensor;
    int32_t first = tensor->rank - type->rank;
    for (int32_t i = 0; i < type->rank; i++) {
        tensor->shape[first + i] = stored.shape[first + type->permutation[i]];
        tensor->strides[first + i] = stored.strides[first + type->permutation[i]];
    }
}

/* A mask is in the C order of the shape that the caller sees. */
static batten_status permute_mask(const bt_tensor_type *type, const batten_tensor *tensor,
                                  bt_dense *dense, batten_error *err) {
    batten_tensor stored = *tensor;
    stored.dtype = BATTEN_DTYPE_BOOL;
    stored.data = dense->mask.data;
    bt_tensor_set_strides(&stored);
    permute(type, &stored);
    bt_buffer permuted;
    uint8_t *out = bt_buffer_new(dense->mask.size, &permuted);
    if (!out) return bt_no_memory(err);
    bt_tensor_copy(&stored, out);
    bt_buffer_release(&dense->mask);
    dense->mask = permuted;
    return BATTEN_OK;
}

static bool holds_nulls(bt_run run) {
    const batten_array *array = run.array;
    return array && array->validity.data &&
           bt_bits_run(array->validity.data, array->offset + run.start, run.count, true) <
               run.count;
}

const void *bt_elements_in_place(bt_run run, batten_dtype dtype) {
    bt_buffer view;
    return !holds_nulls(run) && find_view(run, dtype, &view) ? view.data : NULL;
}

static batten_status view_or_copy(const bt_run *runs, size_t count, bool may_view, bt_dense *dense,
                                  batten_error *err) {
    if (may_view && count == 1 && !(dense->fill && holds_nulls(runs[0])) &&
        find_view(runs[0], dense->dtype, &dense->data)) {
        bt_retain(dense->data.owner);
        return mark_nulls(dense, 0, runs[0], mask, err);
    }
    BT_TRY(bt_dense_start(dense, err));
    int64_t at = 0;
    for (size_t i = 0; i < count; at += runs[i++].count) {
        BT_TRY(bt_dense_put(dense, at, runs[i], err));
    }
    return BATTEN_OK;
}

static batten_status from_runs(const bt_run *runs, size_t count, bool may_view, const void *fill,
                               const bt_tensor_type *type, batten_tensor *out, batten_error *err) {
    batten_status status;
    bt_dense dense = {.dtype = out->dtype, .fill = fill};
    for (size_t i = 0; i < count; i++) dense.size += runs[i].count;
    BT_TRY_OR_DONE(view_or_copy(runs, count, may_view, &dense, err));
    if (type->is_permuted && dense.mask.data) BT_TRY_OR_DONE(permute_mask(type, out, &dense, err));
    BT_TRY_OR_DONE(bt_dense_finish(&dense, out, err));
    if (type->is_permuted) permute(type, out);
done:
    bt_dense_free(&dense);
    return status;
}

batten_status bt_tensor_from_runs(const bt_run *runs, size_t count, const void *fill,
                                  const bt_tensor_type *type, batten_tensor *out,
                                  batten_error *err) {
    return from_runs(runs, count, true, fill, type, out, err);
}

batten_status bt_tensor_copy_runs(const bt_run *runs, size_t count, const void *fill,
                                  const bt_tensor_type *type, batten_tensor *out,
                                  batten_error *err) {
    return from_runs(runs, count, false, fill, type, out, err);
}
