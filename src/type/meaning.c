#include "type/meaning.h"

#include "type/uuid.h"

static const struct {
    const char *name;
    uint8_t size;
} dtypes[] = {
    {"none", 0},
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"float32", 4},
    {"float64", 8},
    {"bfloat16", 2},
    {"complex64", 8},
    {"complex128", 16},
    {"datetime64[D]", 8},
    {"datetime64[s]", 8},
    {"datetime64[ms]", 8},
    {"datetime64[us]", 8},
    {"datetime64[ns]", 8},
    {"timedelta64[s]", 8},
    {"timedelta64[ms]", 8},
    {"timedelta64[us]", 8},
    {"timedelta64[ns]", 8},
};
_Static_assert(BT_COUNT_OF(dtypes) == BATTEN_DTYPE_TIMEDELTA_NS + 1, "one entry for each dtype");
_Static_assert((int)BATTEN_DTYPE_FLOAT64 == (int)BATTEN_TYPE_FLOAT64, "plain dtypes are types");

size_t batten_dtype_size(batten_dtype dtype) {
    return (size_t)dtype < BT_COUNT_OF(dtypes) ? dtypes[dtype].size : 0;
}

const char *batten_dtype_name(batten_dtype dtype) {
    return dtypes[(size_t)dtype < BT_COUNT_OF(dtypes) ? dtype : 0].name;
}

bool bt_is_marked(const batten_schema *schema, const char *key, const char *value) {
    if (schema->metadata_count == 0) return false;
    const batten_bytes *mark = bt_schema_lookup(schema, key);
    return mark && bt_bytes_equal(*mark, bt_text(value));
}

bool bt_is_placeholder(const batten_schema *schema) {
    return schema->type == BATTEN_TYPE_NULL &&
           bt_is_marked(schema, BT_KIND_KEY, BT_KIND_PLACEHOLDER);
}

const batten_schema *bt_schema_decoded(const batten_schema *schema) {
    while (bt_is_encoded(schema)) schema = schema->children[schema->child_count - 1];
    return schema;
}

/* A mark that disagrees with the type under it means nothing. */
static batten_dtype complex_dtype(const batten_schema *list) {
    if (list->metadata_count == 0) return BATTEN_DTYPE_NONE;
    if (list->type == BATTEN_TYPE_FIXED_LIST && list->fixed_size != 2) return BATTEN_DTYPE_NONE;
    batten_type part = list->children[0]->type;
    if (part != BATTEN_TYPE_FLOAT32 && part != BATTEN_TYPE_FLOAT64) return BATTEN_DTYPE_NONE;
    batten_dtype dtype =
        part == BATTEN_TYPE_FLOAT32 ? BATTEN_DTYPE_COMPLEX64 : BATTEN_DTYPE_COMPLEX128;
    return bt_is_marked(list, BT_DTYPE_KEY, dtypes[dtype].name) ? dtype : BATTEN_DTYPE_NONE;
}

batten_dtype bt_scalar_dtype(const batten_schema *schema) {
    schema = bt_schema_decoded(schema);
    batten_type type = schema->type;
    if (type == BATTEN_TYPE_UINT16 &&
        bt_is_marked(schema, BT_DTYPE_KEY, dtypes[BATTEN_DTYPE_BFLOAT16].name)) {
        return BATTEN_DTYPE_BFLOAT16;
    }
    if (type <= BATTEN_TYPE_FLOAT64) return (batten_dtype)type;
    switch (type) {
    case BATTEN_TYPE_DATE32: return BATTEN_DTYPE_DATETIME_DAYS;
    case BATTEN_TYPE_DATE64: return BATTEN_DTYPE_DATETIME_MS;
    case BATTEN_TYPE_TIMESTAMP: return (batten_dtype)(BATTEN_DTYPE_DATETIME_S + (int)schema->unit);
    case BATTEN_TYPE_DURATION: return (batten_dtype)(BATTEN_DTYPE_TIMEDELTA_S + (int)schema->unit);
    default: return bt_is_list(type) ? complex_dtype(schema) : BATTEN_DTYPE_NONE;
    }
}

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
        bool is_tensor = bt_is_marked(schema, BT_EXTENSION_NAME_KEY, "arrow.fixed_shape_tensor");
        return is_tensor && is_list_of_elements(schema) ? BT_TENSOR_FIXED : BT_TENSOR_NONE;
    }
    if (schema->type != BATTEN_TYPE_STRUCT || !has_data_and_shape(schema) ||
        bt_is_marked(schema, BT_KIND_KEY, BT_KIND_RECORD)) {
        return BT_TENSOR_NONE;
    }
    const batten_schema *shape = schema->children[1 - bt_tensor_data_child(schema)];
    bool is_canonical = shape->type == BATTEN_TYPE_FIXED_LIST &&
                        bt_is_marked(schema, BT_EXTENSION_NAME_KEY, "arrow.variable_shape_tensor");
    return is_canonical ? BT_TENSOR_VARIABLE : BT_TENSOR_PLAIN;
}

const batten_schema *bt_tensor_element(const batten_schema *schema) {
    if (schema->type == BATTEN_TYPE_FIXED_LIST) return schema->children[0];
    return schema->children[bt_tensor_data_child(schema)]->children[0];
}

bt_class bt_class_of(const batten_schema *schema) {
    schema = bt_schema_decoded(schema);
    batten_type type = schema->type;
    if (bt_is_integer(type) || bt_is_float(type)) return BT_CLASS_NUMBER;
    if (bt_is_decimal(type)) return BT_CLASS_DECIMAL;
    if (bt_is_string(type)) return BT_CLASS_STRING;
    if (bt_is_binary(type)) return BT_CLASS_BINARY;
    if (bt_is_union(type)) return BT_CLASS_UNION;
    if (bt_tensor_form_of(schema) != BT_TENSOR_NONE) return BT_CLASS_TENSOR;
    if (bt_is_list(type)) return complex_dtype(schema) ? BT_CLASS_COMPLEX : BT_CLASS_LIST;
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
    return depth == 1 ? BATTEN_KIND_VECTOR : BATTEN_KIND_RAGGED;
}

batten_kind batten_schema_kind(const batten_schema *schema) {
    switch (bt_class_of(schema)) {
    case BT_CLASS_NULL: return BATTEN_KIND_NULL;
    case BT_CLASS_NUMBER:
        return bt_scalar_dtype(schema) == BATTEN_DTYPE_BFLOAT16 ? BATTEN_KIND_BFLOAT16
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
    return bt_scalar_dtype(bt_tensor_form_of(leaf) ? bt_tensor_element(leaf) : leaf);
}
