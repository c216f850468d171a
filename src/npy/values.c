#include "npy/values.h"

#include "array/array.h"
#include "base/text.h"
#include "scalar/time_text.h"
#include "type/dtype.h"

bt_npy_view bt_npy_view_of(const bt_npy_field *field, const uint8_t *data, bool is_fortran) {
    bt_npy_view view = {.field = field, .data = data, .rank = field->rank};
    int64_t stride = (int64_t)field->element_size;
    for (int32_t i = 0; i < field->rank; i++) {
        int32_t axis = is_fortran ? i : field->rank - 1 - i;
        view.shape[axis] = field->shape[axis];
        view.strides[axis] = stride;
        stride *= field->shape[axis];
    }
    return view;
}

/* Types. */

/* Times may be null (NaT), which the elements of a tensor may not. */
static bool is_tensor_element(const bt_npy_field *field) {
    return field->kind == BT_NPY_NUMBER && !bt_dtype_is_temporal(field->dtype);
}

static batten_status record_schema(const bt_npy_field *record, batten_schema **out,
                                   batten_error *err) {
    size_t count = 0, done = 0;
    for (const bt_npy_field *child = record->first_child; child; child = child->next) count++;
    const char **names = bt_alloc_zeroed(count, sizeof *names);
    batten_schema **fields = bt_alloc_zeroed(count, sizeof *fields);
    batten_status status = names && fields ? BATTEN_OK : bt_no_memory(err);
    for (const bt_npy_field *child = record->first_child; child && status == BATTEN_OK;
         child = child->next, done++) {
        names[done] = child->name;
        status = bt_npy_schema(child, 0, false, &fields[done], err);
    }
    if (status == BATTEN_OK) status = batten_schema_of_record(names, fields, count, out, err);
    bt_schemas_free(fields, count);
    bt_free(names);
    return status;
}

static batten_status element_schema(const bt_npy_field *field, batten_schema **out,
                                    batten_error *err) {
    switch (field->kind) {
    case BT_NPY_NUMBER: return batten_schema_of_dtype(field->dtype, out, err);
    case BT_NPY_RECORD: return record_schema(field, out, err);
    case BT_NPY_TEXT: return batten_schema_of_type(BATTEN_TYPE_STRING, out, err);
    default: return batten_schema_of_type(BATTEN_TYPE_BINARY, out, err);
    }
}

static batten_status list_schema(const batten_schema *item, bool may_be_null, int64_t fixed_size,
                                 batten_schema **out, batten_error *err) {
    if (fixed_size <= 0 || fixed_size > INT32_MAX)
        return batten_schema_of_list(item, may_be_null, out, err);
    batten_schema *list;
    BT_TRY(batten_schema_of_list(item, may_be_null, &list, err));
    batten_schema plan = *list;
    plan.type = BATTEN_TYPE_FIXED_LIST;
    plan.fixed_size = (int32_t)fixed_size;
    batten_status status = bt_schema_new(&plan, out, err);
    batten_schema_release(list);
    return status;
}

batten_status bt_npy_schema(const bt_npy_field *field, int32_t first_axis, bool keep_shape,
                            batten_schema **out, batten_error *err) {
    int32_t rank = field->rank - first_axis;
    if (rank == 0) return element_schema(field, out, err);
    if (rank > 1 && is_tensor_element(field) && !keep_shape)
        return batten_schema_of_tensor(field->dtype, out, err);
    batten_schema *item;
    BT_TRY(bt_npy_schema(field, rank > 1 ? first_axis + 1 : field->rank, keep_shape, &item, err));
    batten_status status = list_schema(item, !is_tensor_element(field),
                                       keep_shape ? field->shape[first_axis] : 0, out, err);
    batten_schema_release(item);
    return status;
}

/* Values. */

static batten_status build_axis(batten_builder *builder, const bt_npy_view *view, int32_t axis,
                                const uint8_t *data, batten_error *err);

static batten_status build_time(batten_builder *builder, const bt_npy_field *field,
                                const uint8_t *data, batten_error *err) {
    uint64_t bits = bt_load_u64(data);
    int64_t count = (int64_t)(field->is_big_endian ? __builtin_bswap64(bits) : bits);
    if (count == INT64_MIN) {
        batten_builder_null(builder);
        return BATTEN_OK;
    }
    if (!bt_multiply(count, field->time_step, &count) || count == INT64_MIN ||
        (field->in_months && (count < INT32_MIN || count > INT32_MAX)))
        return bt_fail(err, BATTEN_UNSUPPORTED, "a time is beyond the range of Arrow's");
    if (field->in_months) {
        int month = (int)((count % 12 + 12) % 12);
        count = bt_days_from_date(1970 + (count - month) / 12, month + 1, 1);
    }
    batten_builder_scalar(builder, field->dtype, &count);
    return BATTEN_OK;
}

static batten_status build_text(batten_builder *builder, const bt_npy_field *field,
                                const uint8_t *data, batten_error *err) {
    size_t size = field->element_size;
    while (size > 0 && bt_load_u32(data + size - 4) == 0) size -= 4;
    bt_vec text = {0};
    batten_status status = BATTEN_OK;
    for (size_t at = 0; at < size; at += 4) {
        uint32_t code = bt_load_u32(data + at);
        if (field->is_big_endian) code = __builtin_bswap32(code);
        if (code > 0x10FFFF || bt_is_high_surrogate(code) || bt_is_low_surrogate(code)) {
            status = bt_corrupt(err, "a string holds U+%04X, which is no character", code);
            goto done;
        }
        bt_utf8_append(code, &text);
    }
    BT_TRY_OR_DONE(bt_vec_check(&text, err));
    batten_builder_string_sized(builder, text.data ? (const char *)text.data : "", text.size);
done:
    bt_vec_free(&text);
    return status;
}

static batten_status build_element(batten_builder *builder, const bt_npy_field *field,
                                   const uint8_t *data, batten_error *err) {
    if (field->kind == BT_NPY_NUMBER) return build_time(builder, field, data, err);
    if (field->kind == BT_NPY_TEXT) return build_text(builder, field, data, err);
    if (field->kind != BT_NPY_RECORD) {
        size_t size = field->element_size;
        while (field->kind == BT_NPY_BYTES && size > 0 && data[size - 1] == 0) size--;
        batten_builder_bytes(builder, data, size);
        return BATTEN_OK;
    }
    batten_builder_begin_record(builder);
    for (const bt_npy_field *child = field->first_child; child; child = child->next) {
        bt_npy_view view = bt_npy_view_of(child, data + child->offset, false);
        BT_TRY(build_axis(batten_builder_key(builder, child->name), &view, 0, view.data, err));
    }
    batten_builder_end(builder);
    return BATTEN_OK;
}

static batten_status build_axis(batten_builder *builder, const bt_npy_view *view, int32_t axis,
                                const uint8_t *data, batten_error *err) {
    const bt_npy_field *field = view->field;
    if (is_tensor_element(field) && view->rank - axis <= BATTEN_MAX_RANK) {
        batten_tensor tensor = {field->dtype, view->rank - axis, field->is_big_endian, data};
        memcpy(tensor.shape, view->shape + axis, (size_t)tensor.rank * sizeof(int64_t));
        memcpy(tensor.strides, view->strides + axis, (size_t)tensor.rank * sizeof(int64_t));
        batten_builder_strided(builder, &tensor);
        return BATTEN_OK;
    }
    if (axis == view->rank) return build_element(builder, field, data, err);
    batten_builder_begin_list(builder);
    for (int64_t i = 0; i < view->shape[axis]; i++)
        BT_TRY(build_axis(builder, view, axis + 1, data + i * view->strides[axis], err));
    batten_builder_end(builder);
    return BATTEN_OK;
}

double bt_npy_count_hollow(const bt_npy_field *field) {
    bool is_hollow = field->element_size == 0;
    double count = is_hollow;
    for (const bt_npy_field *child = field->first_child; child; child = child->next)
        count += bt_npy_count_hollow(child);
    for (int32_t axis = field->rank - 1; axis >= 0; axis--) {
        is_hollow |= field->shape[axis] == 0;
        count = count * (double)field->shape[axis] + is_hollow;
    }
    return is_tensor_element(field) ? is_hollow : count;
}

batten_status bt_npy_build_fields(batten_builder *builder, const bt_npy_view *rows,
                                  batten_error *err) {
    for (const bt_npy_field *child = rows->field->first_child; child; child = child->next) {
        bt_npy_view one = bt_npy_view_of(child, NULL, false);
        bt_npy_view column = {
            child, rows->data + child->offset, one.rank + 1, {rows->shape[0]}, {rows->strides[0]}};
        memcpy(column.shape + 1, one.shape, (size_t)one.rank * sizeof(int64_t));
        memcpy(column.strides + 1, one.strides, (size_t)one.rank * sizeof(int64_t));
        BT_TRY(bt_npy_build_column(batten_builder_key(builder, child->name), &column, err));
    }
    return BATTEN_OK;
}

batten_status bt_npy_build_column(batten_builder *builder, const bt_npy_view *rows,
                                  batten_error *err) {
    if (rows->rank > 1 || !rows->field->first_child)
        return build_axis(builder, rows, 0, rows->data, err);
    batten_builder_begin_columns(builder);
    BT_TRY(bt_npy_build_fields(builder, rows, err));
    batten_builder_end(builder);
    return BATTEN_OK;
}
