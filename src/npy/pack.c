#include "npy/pack.h"

#include "array/array.h"
#include "base/text.h"
#include "base/utf8.h"
#include "scalar/number.h"
#include "type/class.h"

static bt_npy_packer *packer_of(bt_npy_field *field) {
    return (bt_npy_packer *)field;
}

static batten_status in_field(batten_status status, const bt_npy_field *field, batten_error *err) {
    if (status == BATTEN_SCHEMA) bt_error_prefix(err, "field '%s'", field->name);
    return status;
}

static batten_status too_many_axes(batten_error *err) {
    return bt_fail(err, BATTEN_SCHEMA, "an array may have at most %d axes", BATTEN_MAX_RANK);
}

/* Types. */

static batten_status plan_record(const batten_schema *record, bt_arena *arena, bt_npy_field *out,
                                 batten_error *err) {
    out->kind = BT_NPY_RECORD;
    bt_npy_field **link = &out->first_child;
    for (size_t i = 0; i < record->child_count; i++) {
        size_t index;
        bt_npy_packer *child;
        if (batten_schema_find(record, record->children[i]->name, &index, err) != BATTEN_OK)
            return bt_fail(err, BATTEN_SCHEMA, "several fields are called '%s'",
                           record->children[i]->name);
        BT_TRY(bt_npy_packer_new(record->children[i], false, arena, &child, err));
        *link = &child->field;
        link = &child->field.next;
    }
    return BATTEN_OK;
}

static batten_status plan_element(const batten_schema *element, bt_npy_field *out,
                                  batten_error *err) {
    if (bt_is_string(element->type) || bt_is_binary(element->type)) {
        out->kind = bt_is_string(element->type) ? BT_NPY_TEXT : BT_NPY_BYTES;
        return BATTEN_OK;
    }
    batten_dtype dtype = bt_value_dtype(element);
    out->dtype = bt_dtype_is_stored_as_bits(dtype) ? BATTEN_DTYPE_FLOAT32 : dtype;
    out->element_size = batten_dtype_size(out->dtype);
    if (dtype != BATTEN_DTYPE_NONE) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA, "NumPy has no type for %s", bt_types[element->type].name);
}

static batten_status plan(const batten_schema *schema, bt_arena *arena, bt_npy_packer *out,
                          batten_error *err) {
    schema = bt_schema_decoded(schema);
    batten_kind kind = batten_schema_kind(schema);
    if (kind == BATTEN_KIND_RECORD) return plan_record(schema, arena, &out->field, err);
    if (bt_tensor_form_of(schema) != BT_TENSOR_NONE) {
        out->has_tensors = true;
        return plan_element(bt_schema_decoded(bt_tensor_element(schema)), &out->field, err);
    }
    if (kind == BATTEN_KIND_COMPLEX || !bt_is_list(schema->type))
        return plan_element(schema, &out->field, err);
    if (out->field.rank == BATTEN_MAX_RANK - 1) return too_many_axes(err);
    out->field.shape[out->field.rank] =
        schema->type == BATTEN_TYPE_FIXED_LIST ? schema->fixed_size : -1;
    out->list_rank = ++out->field.rank;
    return plan(schema->children[0], arena, out, err);
}

batten_status bt_npy_packer_new(const batten_schema *schema, bool is_row, bt_arena *arena,
                                bt_npy_packer **out, batten_error *err) {
    bt_npy_packer *packer = *out = bt_arena_alloc(arena, 1, sizeof *packer);
    if (!packer || !(packer->field.name = bt_arena_text(arena, bt_text(schema->name))))
        return bt_no_memory(err);
    packer->least_size = UINT64_MAX;
    if (is_row) return plan_record(schema, arena, &packer->field, err);
    return in_field(plan(schema, arena, packer, err), &packer->field, err);
}

batten_status bt_npy_finish_measuring(bt_npy_packer *packer, batten_error *err) {
    bt_npy_field *field = &packer->field;
    for (int32_t axis = 0; axis < field->rank; axis++)
        field->shape[axis] = BT_MAX(field->shape[axis], 0);
    if (packer->has_final_zero && field->kind == BT_NPY_BYTES &&
        packer->least_size == field->element_size) {
        field->kind = BT_NPY_RAW;
    } else if (packer->has_final_zero) {
        return bt_fail(err, BATTEN_SCHEMA, "a value ends in a zero byte, which NumPy would drop");
    }
    if (field->element_size == 0 && field->kind != BT_NPY_RECORD)
        field->element_size = field->kind == BT_NPY_TEXT ? 4 : 1;
    for (bt_npy_field *child = field->first_child; child; child = child->next) {
        BT_TRY(in_field(bt_npy_finish_measuring(packer_of(child), err), child, err));
        uint64_t size;
        if (!bt_npy_field_size(child, &size)) size = INT64_MAX;
        if ((field->element_size += size) > INT32_MAX) break;
    }
    if (field->element_size <= INT32_MAX) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA, "NumPy has no records or strings of over 2 GiB");
}

/* Values. One walk serves both passes: `out` is NULL while measuring. */

static batten_status refuse_null(batten_error *err) {
    return bt_fail(err, BATTEN_SCHEMA, "a NumPy array cannot hold a null");
}

static batten_status match_axis(bt_npy_field *field, int32_t axis, int64_t length,
                                batten_error *err) {
    if (field->shape[axis] < 0) field->shape[axis] = length;
    if (field->shape[axis] == length) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA,
                   "a NumPy array has one shape, but lengths %lld and %lld occur",
                   (long long)field->shape[axis], (long long)length);
}

static const int64_t not_a_time = INT64_MIN;

/* `*next` counts the elements so far, for the mask. */
static void pack_axis(const batten_tensor *tensor, int32_t axis, const uint8_t *data, int64_t *next,
                      bt_vec *out) {
    size_t size = batten_dtype_size(tensor->dtype);
    bool is_plain = !tensor->mask && !bt_dtype_is_stored_as_bits(tensor->dtype);
    if (axis == tensor->rank && bt_dtype_is_float8(tensor->dtype)) {
        float wide = (float)bt_number_load(tensor->dtype, data).real;
        bt_vec_append(out, &wide, sizeof wide);
    } else if (axis == tensor->rank) {
        if (tensor->dtype == BATTEN_DTYPE_BFLOAT16) bt_vec_append_zeros(out, 2); /* As float32. */
        bool is_null = tensor->mask && tensor->mask[(*next)++];
        bt_vec_append(out, is_null ? (const void *)&not_a_time : data, size);
    } else if (is_plain && axis == tensor->rank - 1 && tensor->strides[axis] == (int64_t)size) {
        bt_vec_append(out, data, (size_t)tensor->shape[axis] * size);
    } else {
        for (int64_t i = 0; i < tensor->shape[axis]; i++)
            pack_axis(tensor, axis + 1, data + i * tensor->strides[axis], next, out);
    }
}

static batten_status match_shape(bt_npy_packer *packer, int32_t axis, const batten_tensor *tensor,
                                 batten_error *err) {
    bt_npy_field *field = &packer->field;
    if (packer->has_tensors && !packer->has_seen_tensor) {
        if (axis + tensor->rank >= BATTEN_MAX_RANK) return too_many_axes(err);
        while (field->rank < axis + tensor->rank) field->shape[field->rank++] = -1;
        packer->has_seen_tensor = true;
    }
    if (axis + tensor->rank != field->rank)
        return bt_fail(err, BATTEN_SCHEMA, "a NumPy array has one shape, but ranks %d and %d occur",
                       field->rank - axis, tensor->rank);
    for (int32_t i = 0; i < tensor->rank; i++)
        BT_TRY(match_axis(field, axis + i, tensor->shape[i], err));
    return tensor->mask && !bt_dtype_is_temporal(field->dtype) ? refuse_null(err) : BATTEN_OK;
}

static batten_status walk_numbers(bt_npy_packer *packer, int32_t axis, batten_value value,
                                  bt_vec *out, batten_error *err) {
    const batten_schema *stored = value.array->schema;
    if ((bt_is_integer(stored->type) || bt_is_float(stored->type)) &&
        bt_value_width(stored) == packer->field.element_size) {
        if (out) bt_vec_append(out, batten_value_bytes(value).data, packer->field.element_size);
        return BATTEN_OK;
    }
    batten_tensor tensor;
    BT_TRY(batten_value_tensor(value, &tensor, err));
    batten_status status = match_shape(packer, axis, &tensor, err);
    bool is_empty = false;
    for (int32_t i = 0; i < tensor.rank; i++) is_empty = is_empty || tensor.shape[i] == 0;
    int64_t next = 0;
    if (status == BATTEN_OK && out && !is_empty) pack_axis(&tensor, 0, tensor.data, &next, out);
    batten_owner_release(tensor.owner);
    return status;
}

static batten_status walk_string(bt_npy_packer *packer, batten_bytes bytes, bt_vec *out,
                                 batten_error *err) {
    bt_npy_field *field = &packer->field;
    bool is_text = field->kind == BT_NPY_TEXT;
    uint64_t size = is_text ? 0 : bytes.size;
    for (size_t i = 0; is_text && i < bytes.size; i++)
        size += bt_utf8_is_continuation(bytes.data[i]) ? 0 : 4;
    if (!out) {
        field->element_size = BT_MAX(field->element_size, size);
        packer->least_size = BT_MIN(packer->least_size, size);
        packer->has_final_zero |= bytes.size > 0 && bytes.data[bytes.size - 1] == 0;
        return BATTEN_OK;
    }
    if (size > field->element_size) return bt_fail(err, BATTEN_STALE, "the rows have changed");
    if (!is_text) bt_vec_append(out, bytes.data, bytes.size);
    for (uint64_t done = 0; is_text && done < size; done += 4) {
        uint32_t code = bt_utf8_next(&bytes.data);
        bt_vec_append(out, &code, sizeof code);
    }
    bt_vec_append_zeros(out, field->element_size - size);
    return BATTEN_OK;
}

static batten_status walk(bt_npy_packer *packer, int32_t axis, batten_value value, bt_vec *out,
                          batten_error *err) {
    bt_npy_field *field = &packer->field;
    if (batten_value_is_null(value)) {
        if (axis < packer->list_rank || packer->has_tensors || !bt_dtype_is_temporal(field->dtype))
            return refuse_null(err);
        if (out) bt_vec_append(out, &not_a_time, sizeof not_a_time);
        return BATTEN_OK;
    }
    if (axis < packer->list_rank && batten_value_kind(value) != BATTEN_KIND_VECTOR) {
        int64_t length = batten_value_length(value);
        BT_TRY(match_axis(field, axis, length, err));
        for (int64_t i = 0; i < length; i++)
            BT_TRY(walk(packer, axis + 1, batten_value_item(value, i), out, err));
        return BATTEN_OK;
    }
    if (field->kind == BT_NPY_NUMBER) return walk_numbers(packer, axis, value, out, err);
    if (field->kind != BT_NPY_RECORD)
        return walk_string(packer, batten_value_bytes(value), out, err);
    size_t index = 0;
    for (bt_npy_field *child = field->first_child; child; child = child->next) {
        batten_value member = batten_value_field_at(value, index++);
        BT_TRY(in_field(walk(packer_of(child), 0, member, out, err), child, err));
    }
    return BATTEN_OK;
}

batten_status bt_npy_measure(bt_npy_packer *packer, batten_value value, batten_error *err) {
    return walk(packer, 0, value, NULL, err);
}

batten_status bt_npy_pack(bt_npy_packer *packer, batten_value value, bt_vec *out,
                          batten_error *err) {
    BT_TRY(walk(packer, 0, value, out, err));
    return bt_vec_check(out, err);
}
