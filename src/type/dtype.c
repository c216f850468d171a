#include "type/dtype.h"

#include "type/extension.h"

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
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
    {"float8_e8m0fnu", 1},
};
_Static_assert(BT_COUNT_OF(dtypes) == BT_DTYPE_COUNT, "one entry for each dtype");
_Static_assert((int)BATTEN_DTYPE_FLOAT64 == (int)BATTEN_TYPE_FLOAT64, "plain dtypes are types");

size_t batten_dtype_size(batten_dtype dtype) {
    return (size_t)dtype < BT_COUNT_OF(dtypes) ? dtypes[dtype].size : 0;
}

const char *batten_dtype_name(batten_dtype dtype) {
    return dtypes[(size_t)dtype < BT_COUNT_OF(dtypes) ? dtype : 0].name;
}

/* A dtype in the metadata is ignored if the field's type cannot store it. */
static batten_dtype complex_dtype(const batten_schema *list) {
    if (list->metadata_count == 0) return BATTEN_DTYPE_NONE;
    if (list->type == BATTEN_TYPE_FIXED_LIST && list->fixed_size != 2) return BATTEN_DTYPE_NONE;
    batten_type part = list->children[0]->type;
    if (part != BATTEN_TYPE_FLOAT32 && part != BATTEN_TYPE_FLOAT64) return BATTEN_DTYPE_NONE;
    batten_dtype dtype =
        part == BATTEN_TYPE_FLOAT32 ? BATTEN_DTYPE_COMPLEX64 : BATTEN_DTYPE_COMPLEX128;
    return bt_is_marked(list, BT_DTYPE_KEY, dtypes[dtype].name) ? dtype : BATTEN_DTYPE_NONE;
}

static batten_dtype byte_dtype(const batten_schema *bytes) {
    for (int i = BATTEN_DTYPE_FLOAT8_E4M3FN; bt_dtype_is_float8((batten_dtype)i); i++) {
        if (bt_is_marked(bytes, BT_DTYPE_KEY, dtypes[i].name)) return (batten_dtype)i;
    }
    return BATTEN_DTYPE_UINT8;
}

batten_dtype bt_scalar_dtype(const batten_schema *schema) {
    schema = bt_schema_decoded(schema);
    batten_type type = schema->type;
    if (type == BATTEN_TYPE_UINT16 &&
        bt_is_marked(schema, BT_DTYPE_KEY, dtypes[BATTEN_DTYPE_BFLOAT16].name)) {
        return BATTEN_DTYPE_BFLOAT16;
    }
    if (type == BATTEN_TYPE_UINT8 && schema->metadata_count > 0) return byte_dtype(schema);
    if (type <= BATTEN_TYPE_FLOAT64) return (batten_dtype)type;
    switch (type) {
    case BATTEN_TYPE_DATE32: return BATTEN_DTYPE_DATETIME_DAYS;
    case BATTEN_TYPE_DATE64: return BATTEN_DTYPE_DATETIME_MS;
    case BATTEN_TYPE_TIMESTAMP: return (batten_dtype)(BATTEN_DTYPE_DATETIME_S + (int)schema->unit);
    case BATTEN_TYPE_DURATION: return (batten_dtype)(BATTEN_DTYPE_TIMEDELTA_S + (int)schema->unit);
    default: return bt_is_list(type) ? complex_dtype(schema) : BATTEN_DTYPE_NONE;
    }
}

batten_dtype bt_value_dtype(const batten_schema *schema) {
    schema = bt_schema_decoded(schema);
    if (schema->type == BATTEN_TYPE_INT8 && bt_extension_of(schema) == BT_EXTENSION_BOOL8)
        return BATTEN_DTYPE_BOOL;
    if (schema->type == BATTEN_TYPE_FLOAT32 &&
        bt_is_marked(schema, BT_DTYPE_KEY, dtypes[BATTEN_DTYPE_BFLOAT16].name)) {
        return BATTEN_DTYPE_BFLOAT16;
    }
    return bt_scalar_dtype(schema);
}
