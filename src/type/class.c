#include "type/class.h"

#include "type/uuid.h"

bool bt_is_placeholder(const batten_schema *schema) {
    return schema->type == BATTEN_TYPE_NULL &&
           bt_is_marked(schema, BT_KIND_KEY, BT_KIND_PLACEHOLDER);
}

bt_class bt_class_of(const batten_schema *schema) {
    schema = bt_schema_decoded(schema);
    batten_type type = schema->type;
    if (type == BATTEN_TYPE_INT8 && bt_value_dtype(schema) == BATTEN_DTYPE_BOOL)
        return BT_CLASS_BOOL;
    if (bt_is_integer(type) || bt_is_float(type)) return BT_CLASS_NUMBER;
    if (bt_is_decimal(type)) return BT_CLASS_DECIMAL;
    if (bt_is_string(type)) return BT_CLASS_STRING;
    if (bt_is_binary(type)) return BT_CLASS_BINARY;
    if (bt_is_union(type)) return BT_CLASS_UNION;
    if (bt_tensor_form_of(schema) != BT_TENSOR_NONE) return BT_CLASS_TENSOR;
    if (bt_is_list(type)) return bt_scalar_dtype(schema) ? BT_CLASS_COMPLEX : BT_CLASS_LIST;
    switch (type) {
    case BATTEN_TYPE_NULL: return BT_CLASS_NULL;
    case BATTEN_TYPE_BOOL: return BT_CLASS_BOOL;
    case BATTEN_TYPE_DATE32:
    case BATTEN_TYPE_DATE64: return BT_CLASS_DATE;
    case BATTEN_TYPE_TIME32:
    case BATTEN_TYPE_TIME64: return BT_CLASS_TIME;
    case BATTEN_TYPE_TIMESTAMP:
        return schema->time_zone[0] ? BT_CLASS_ZONED_TIMESTAMP : BT_CLASS_TIMESTAMP;
    case BATTEN_TYPE_DURATION: return BT_CLASS_DURATION;
    case BATTEN_TYPE_MAP: return BT_CLASS_MAP;
    case BATTEN_TYPE_STRUCT: return BT_CLASS_RECORD;
    default: return BT_CLASS_INTERVAL;
    }
}

bt_class bt_class_at(const batten_schema *schema, const bt_path *path) {
    bool is_rows = !path && bt_tensor_form_of(schema) == BT_TENSOR_PLAIN &&
                   !bt_is_marked(schema, BT_KIND_KEY, BT_KIND_TENSOR);
    return is_rows ? BT_CLASS_RECORD : bt_class_of(schema);
}

const batten_schema *bt_list_leaf(const batten_schema *schema, int32_t *depth) {
    schema = bt_schema_decoded(schema);
    for (*depth = 0; bt_class_of(schema) == BT_CLASS_LIST; ++*depth) {
        schema = bt_schema_decoded(schema->children[0]);
    }
    return schema;
}

static batten_kind list_kind(const batten_schema *schema) {
    int32_t depth;
    const batten_schema *leaf = bt_list_leaf(schema, &depth);
    batten_dtype dtype = bt_scalar_dtype(leaf);
    if (dtype == BATTEN_DTYPE_NONE) return BATTEN_KIND_LIST;
    if (bt_dtype_is_temporal(dtype) && !bt_is_marked(leaf, BT_DTYPE_KEY, BT_DTYPE_DATETIME)) {
        return BATTEN_KIND_LIST;
    }
    if (depth == 1) return BATTEN_KIND_VECTOR;
    return bt_is_array_nd(bt_schema_decoded(schema)) ? BATTEN_KIND_TENSOR : BATTEN_KIND_RAGGED;
}

batten_kind batten_schema_kind(const batten_schema *schema) {
    switch (bt_class_of(schema)) {
    case BT_CLASS_NULL: return BATTEN_KIND_NULL;
    case BT_CLASS_NUMBER:
        if (bt_dtype_is_float8(bt_value_dtype(schema))) return BATTEN_KIND_FLOAT8;
        return bt_value_dtype(schema) == BATTEN_DTYPE_BFLOAT16 ? BATTEN_KIND_BFLOAT16
                                                               : BATTEN_KIND_SCALAR;
    case BT_CLASS_COMPLEX: return BATTEN_KIND_COMPLEX;
    case BT_CLASS_LIST: return list_kind(schema);
    case BT_CLASS_MAP: return BATTEN_KIND_MAP;
    case BT_CLASS_RECORD: return BATTEN_KIND_RECORD;
    case BT_CLASS_TENSOR: return BATTEN_KIND_TENSOR;
    case BT_CLASS_UNION: return BATTEN_KIND_UNION;
    case BT_CLASS_BINARY:
        return bt_is_uuid(bt_schema_decoded(schema)) ? BATTEN_KIND_UUID : BATTEN_KIND_SCALAR;
    default: return BATTEN_KIND_SCALAR;
    }
}

batten_dtype batten_schema_dtype(const batten_schema *schema) {
    int32_t depth;
    const batten_schema *leaf = bt_list_leaf(schema, &depth);
    return bt_value_dtype(bt_tensor_form_of(leaf) ? bt_tensor_element(leaf) : leaf);
}

bool batten_schema_is_dict(const batten_schema *schema) {
    schema = bt_schema_decoded(schema);
    return schema->type == BATTEN_TYPE_MAP && bt_is_marked(schema, BT_KIND_KEY, BT_KIND_DICT) &&
           bt_is_integer(schema->children[0]->children[0]->type);
}
