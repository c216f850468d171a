/* Finding a stored tensor: what its type says of its shape, and whether its data agrees. */
#include <inttypes.h>
#include <json-c/json.h>

#include "type/meaning.h"

/* Reads a JSON array of sizes, where null is -1. Returns how many, or -1 for anything else. */
static int32_t read_axes(const json_object *list, int64_t axes[BATTEN_MAX_RANK]) {
    if (!json_object_is_type(list, json_type_array)) return -1;
    size_t count = json_object_array_length(list);
    if (count > BATTEN_MAX_RANK) return -1;
    for (size_t i = 0; i < count; i++) {
        const json_object *axis = json_object_array_get_idx(list, i);
        axes[i] = axis ? json_object_get_int64(axis) : -1;
        if (axis && (!json_object_is_type(axis, json_type_int) || axes[i] < 0)) return -1;
    }
    return (int32_t)count;
}

static bool read_permutation(const json_object *list, bt_tensor_type *type) {
    int64_t axes[BATTEN_MAX_RANK];
    int32_t count = read_axes(list, axes);
    if (count == 0) return true; /* Some writers spell "none" so. */
    if (count != type->rank) return false;
    uint64_t seen = 0;
    for (int32_t i = 0; i < count; i++) {
        if (axes[i] < 0 || axes[i] >= count || (seen >> axes[i] & 1)) return false;
        seen |= UINT64_C(1) << axes[i];
        type->permutation[i] = (int32_t)axes[i];
        type->is_permuted |= axes[i] != i;
    }
    return true;
}

static bool read_parameters(const json_object *root, bt_tensor_form form, bt_tensor_type *type) {
    if (!json_object_is_type(root, json_type_object)) return false;
    if (form == BT_TENSOR_FIXED) {
        type->rank = read_axes(json_object_object_get(root, "shape"), type->shape);
        if (type->rank < 0) return false;
    } else {
        const json_object *uniform = json_object_object_get(root, "uniform_shape");
        if (uniform && read_axes(uniform, type->shape) != type->rank) return false;
    }
    const json_object *permutation = json_object_object_get(root, "permutation");
    return !permutation || read_permutation(permutation, type);
}

static batten_status too_many_axes(const batten_schema *schema, int64_t rank, batten_error *err) {
    return bt_fail(err, BATTEN_LIMIT,
                   "field '%s': a tensor has %" PRId64 " dimensions, and the limit is %d",
                   schema->name, rank, BATTEN_MAX_RANK);
}

batten_status bt_tensor_type_of(const batten_schema *schema, bt_tensor_type *out,
                                batten_error *err) {
    bt_tensor_form form = bt_tensor_form_of(schema);
    out->rank = -1;
    out->is_permuted = false;
    if (form == BT_TENSOR_NONE || form == BT_TENSOR_PLAIN) return BATTEN_OK;

    const batten_bytes *text = bt_schema_lookup(schema, BT_EXTENSION_METADATA_KEY);
    if (form == BT_TENSOR_VARIABLE) {
        out->rank = schema->children[1 - bt_tensor_data_child(schema)]->fixed_size;
        if (out->rank > BATTEN_MAX_RANK) return too_many_axes(schema, out->rank, err);
        for (int32_t i = 0; i < out->rank; i++) out->shape[i] = -1;
        if (!text || text->size == 0) return BATTEN_OK;
    }
    json_object *root = text ? json_tokener_parse((const char *)text->data) : NULL;
    bool is_valid = read_parameters(root, form, out);
    json_object_put(root);
    if (is_valid) return BATTEN_OK;
    return bt_corrupt(err,
                      "field '%s': its tensor type states no valid shape and permutation of up "
                      "to %d dimensions",
                      schema->name, BATTEN_MAX_RANK);
}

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
    if (axes.count > BATTEN_MAX_RANK) return too_many_axes(array->schema, axes.count, err);
    out->rank = (int32_t)axes.count;
    for (int32_t i = 0; i < out->rank; i++) {
        bool is_null = bt_array_is_null(shape->children[0], axes.start + i);
        out->shape[i] = is_null ? -1 : bt_array_integer_at(shape->children[0], axes.start + i);
    }
    return BATTEN_OK;
}

bool bt_shape_size(int32_t rank, const int64_t *shape, int64_t *size) {
    /* Strides must not overflow even where another axis is empty. */
    int64_t bytes = BT_LARGEST_ELEMENT;
    bool is_empty = false;
    for (int32_t i = 0; i < rank; i++) {
        if (shape[i] < 0 || !bt_multiply(bytes, BT_MAX(shape[i], 1), &bytes)) return false;
        is_empty |= shape[i] == 0;
    }
    *size = is_empty ? 0 : bytes / BT_LARGEST_ELEMENT;
    return true;
}

batten_status bt_tensor_at(const batten_array *array, const bt_tensor_type *type, int64_t index,
                           bt_tensor_place *out, batten_error *err) {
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
