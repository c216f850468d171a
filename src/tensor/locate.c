#include "tensor/locate.h"

#include <inttypes.h>

static batten_status read_shape(const batten_array *array, int64_t index, bt_tensor_place *out,
                                batten_error *err) {
    size_t data_at = bt_tensor_data_child(array->schema);
    const batten_array *data = array->children[data_at], *shape = array->children[1 - data_at];
    index += array->offset;
    if (bt_array_is_null(data, index) || bt_array_is_null(shape, index)) {
        return bt_corrupt(err, "field '%s': a tensor lacks its data or its shape",
                          array->schema->name);
    }
    out->elements = data->children[0];
    out->span = bt_array_list_at(data, index);
    bt_span axes = bt_array_list_at(shape, index);
    if (axes.count > BATTEN_MAX_RANK) return bt_too_many_axes(array->schema, axes.count, err);
    out->rank = (int32_t)axes.count;
    for (int32_t i = 0; i < out->rank; i++) {
        bool is_null = bt_array_is_null(shape->children[0], axes.start + i);
        out->shape[i] = is_null ? -1 : bt_array_integer_at(shape->children[0], axes.start + i);
    }
    return BATTEN_OK;
}

batten_status bt_tensor_at(const batten_array *array, const bt_tensor_type *type, int64_t index,
                           bt_tensor_place *out, batten_error *err) {
    BT_ASSERT(!bt_array_is_null(array, index));
    if (array->schema->type == BATTEN_TYPE_FIXED_LIST) {
        out->elements = array->children[0];
        out->span = bt_array_list_at(array, index);
        out->rank = type->rank;
        bt_copy(out->shape, type->shape, (size_t)type->rank * sizeof *out->shape);
    } else {
        BT_TRY(read_shape(array, index, out, err));
    }
    int64_t size;
    if (bt_shape_size(out->rank, out->shape, &size) && size == out->span.count) return BATTEN_OK;
    return bt_corrupt(err, "field '%s': a tensor's shape disagrees with its %" PRId64 " elements",
                      array->schema->name, out->span.count);
}
