#include "type/tensor_type.h"

#include <inttypes.h>

#include "codec/json.h"
#include "type/extension.h"

size_t bt_tensor_data_child(const batten_schema *schema) {
    return strcmp(schema->children[0]->name, "data") == 0 ? 0 : 1;
}

static bool is_list_of_elements(const batten_schema *schema) {
    return bt_is_list(schema->type) && bt_scalar_dtype(schema->children[0]) != BATTEN_DTYPE_NONE;
}

static bool has_data_and_shape(const batten_schema *schema) {
    if (schema->child_count != 2) return false;
    size_t data_at = bt_tensor_data_child(schema);
    const batten_schema *data = schema->children[data_at], *shape = schema->children[1 - data_at];
    return strcmp(data->name, "data") == 0 && strcmp(shape->name, "shape") == 0 &&
           is_list_of_elements(data) && bt_is_list(shape->type) &&
           bt_is_integer(shape->children[0]->type);
}

bt_tensor_form bt_tensor_form_of(const batten_schema *schema) {
    if (schema->type == BATTEN_TYPE_FIXED_LIST) {
        bool is_tensor = bt_extension_of(schema) == BT_EXTENSION_FIXED_TENSOR;
        return is_tensor && is_list_of_elements(schema) ? BT_TENSOR_FIXED : BT_TENSOR_NONE;
    }
    if (schema->type != BATTEN_TYPE_STRUCT || !has_data_and_shape(schema) ||
        bt_is_marked(schema, BT_KIND_KEY, BT_KIND_RECORD)) {
        return BT_TENSOR_NONE;
    }
    const batten_schema *shape = schema->children[1 - bt_tensor_data_child(schema)];
    bool is_canonical = shape->type == BATTEN_TYPE_FIXED_LIST &&
                        bt_extension_of(schema) == BT_EXTENSION_VARIABLE_TENSOR;
    return is_canonical ? BT_TENSOR_VARIABLE : BT_TENSOR_PLAIN;
}

const batten_schema *bt_tensor_element(const batten_schema *schema) {
    if (bt_is_array_nd(schema)) {
        while (schema->child_count > 0) schema = schema->children[0];
        return schema;
    }
    BT_ASSERT(bt_tensor_form_of(schema) != BT_TENSOR_NONE);
    if (schema->type == BATTEN_TYPE_FIXED_LIST) return schema->children[0];
    return schema->children[bt_tensor_data_child(schema)]->children[0];
}

/* Reads a JSON array of sizes, where null is -1. Returns how many, or -1 for anything else. */
static int32_t read_axes(const bt_json *list, int64_t axes[BATTEN_MAX_RANK]) {
    if (bt_json_type_of(list) != BT_JSON_ARRAY || bt_json_count(list) > BATTEN_MAX_RANK) return -1;
    int32_t count = 0;
    for (const bt_json *axis = bt_json_first(list); axis; axis = bt_json_next(list, axis)) {
        int64_t size = -1;
        if (bt_json_type_of(axis) != BT_JSON_NULL && (!bt_json_int64(axis, &size) || size < 0))
            return -1;
        axes[count++] = size;
    }
    return count;
}

static bool read_permutation(const bt_json *list, bt_tensor_type *type) {
    int64_t axes[BATTEN_MAX_RANK];
    int32_t count = read_axes(list, axes);
    if (count == 0) return true; /* Some writers give an empty list for no permutation. */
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

static bool read_parameters(const bt_json *root, bt_tensor_form form, bt_tensor_type *type) {
    if (bt_json_type_of(root) != BT_JSON_OBJECT) return false;
    if (form == BT_TENSOR_FIXED) {
        type->rank = read_axes(bt_json_get(root, "shape"), type->shape);
        if (type->rank < 0) return false;
    } else {
        const bt_json *uniform = bt_json_get(root, "uniform_shape");
        if (uniform && read_axes(uniform, type->shape) != type->rank) return false;
    }
    const bt_json *permutation = bt_json_get(root, "permutation");
    return !permutation || read_permutation(permutation, type);
}

batten_status bt_too_many_axes(const batten_schema *schema, int64_t rank, batten_error *err) {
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
        if (out->rank > BATTEN_MAX_RANK) return bt_too_many_axes(schema, out->rank, err);
        for (int32_t i = 0; i < out->rank; i++) out->shape[i] = -1;
        if (!text || text->size == 0) return BATTEN_OK;
    }
    bt_json *root = NULL;
    if (text && bt_json_parse(*text, &root, NULL) == BATTEN_NO_MEMORY) return bt_no_memory(err);
    bool is_valid = read_parameters(root, form, out);
    bt_free(root);
    if (is_valid) return BATTEN_OK;
    return bt_corrupt(err,
                      "field '%s': its tensor type states no valid shape and permutation of up "
                      "to %d dimensions",
                      schema->name, BATTEN_MAX_RANK);
}

bool bt_is_array_nd(const batten_schema *schema) {
    if (schema->type != BATTEN_TYPE_LIST) return false;
    bt_extension extension = bt_extension_of(schema);
    return extension >= BT_EXTENSION_ARRAY_2D && extension <= BT_EXTENSION_ARRAY_5D;
}

batten_status bt_array_nd_type(const batten_schema *schema, bt_tensor_type *out,
                               batten_error *err) {
    BT_ASSERT(bt_is_array_nd(schema));
    const batten_bytes *text = bt_schema_lookup(schema, BT_EXTENSION_METADATA_KEY);
    bt_json *root = NULL;
    if (text && bt_json_parse(*text, &root, NULL) == BATTEN_NO_MEMORY) return bt_no_memory(err);
    out->is_permuted = false;
    out->rank = read_axes(bt_json_first(root), out->shape);
    bt_free(root);
    int32_t depth = 0;
    for (const batten_schema *level = schema; level->child_count > 0; level = level->children[0])
        depth++;
    if (out->rank == depth) return BATTEN_OK;
    return bt_corrupt(err, "field '%s': its array type states no shape of %d dimensions",
                      schema->name, depth);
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
