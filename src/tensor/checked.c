/* The checked getters of batten/value.h, which fail where the plain ones give zero. */
#include <inttypes.h>

#include "array/array.h"
#include "scalar/number.h"
#include "scalar/time_text.h"
#include "type/class.h"
#include "type/type_text.h"

/* Passes if the value is there, is not null, and `has_type`. */
static batten_status expect(const char *wanted, batten_value value, bool has_type,
                            batten_error *err) {
    if (!value.array)
        return bt_fail(err, BATTEN_NOT_FOUND, "there is no such row, field or item to read as %s",
                       wanted);
    bool is_null = batten_value_is_null(value);
    if (has_type && !is_null) return BATTEN_OK;
    const batten_schema *field = value.array->schema;
    return bt_misfit(err, (&(bt_path){NULL, field->name}), "%s is not %s",
                     is_null ? "a null" : bt_label(field).text, wanted);
}

static bt_class class_of(batten_value value) {
    return value.array ? bt_class_of(value.array->schema) : BT_CLASS_NULL;
}

static batten_type type_of(batten_value value) {
    return value.array ? value.array->schema->type : BATTEN_TYPE_NULL;
}

batten_status batten_value_get_field(batten_value record, const char *name, batten_value *out,
                                     batten_error *err) {
    *out = (batten_value){0};
    size_t index;
    BT_TRY(expect("a record", record, type_of(record) == BATTEN_TYPE_STRUCT, err));
    BT_TRY(batten_schema_find(record.array->schema, name, &index, err));
    *out = batten_value_field_at(record, index);
    return BATTEN_OK;
}

batten_status batten_value_get_item(batten_value list, int64_t index, batten_value *out,
                                    batten_error *err) {
    *out = batten_value_item(list, index);
    batten_type type = type_of(list);
    BT_TRY(expect("a list", list, bt_is_list(type) || type == BATTEN_TYPE_MAP, err));
    if (out->array) return BATTEN_OK;
    return bt_fail(err, BATTEN_OUT_OF_RANGE, "field '%s': there is no item %" PRId64 " of %" PRId64,
                   list.array->schema->name, index, batten_value_length(list));
}

batten_status batten_value_get_bool(batten_value value, bool *out, batten_error *err) {
    *out = batten_value_bool(value);
    return expect("a bool", value, class_of(value) == BT_CLASS_BOOL, err);
}

/* `out` is one element of `dtype`, which has eight bytes. */
static batten_status get_number(batten_value value, batten_dtype dtype, void *out,
                                batten_error *err) {
    memset(out, 0, 8);
    bool is_count = dtype == BATTEN_DTYPE_INT64 && bt_is_temporal(type_of(value));
    BT_TRY(expect(dtype == BATTEN_DTYPE_FLOAT64 ? "a float" : "an integer", value,
                  is_count || class_of(value) == BT_CLASS_NUMBER, err));
    const batten_schema *field = value.array->schema;
    bt_number number = is_count
                           ? (bt_number){BT_SIGNED, .integer = batten_value_int(value)}
                           : bt_number_load(bt_scalar_dtype(field), batten_value_bytes(value).data);
    uint8_t element[8];
    if (!bt_number_store(number, dtype, BT_EXACT, element))
        return bt_misfit(err, (&(bt_path){NULL, field->name}), "%s cannot hold %.17g exactly",
                         batten_dtype_name(dtype), batten_value_float(value));
    memcpy(out, element, sizeof element);
    return BATTEN_OK;
}

batten_status batten_value_get_int(batten_value value, int64_t *out, batten_error *err) {
    return get_number(value, BATTEN_DTYPE_INT64, out, err);
}

batten_status batten_value_get_uint(batten_value value, uint64_t *out, batten_error *err) {
    return get_number(value, BATTEN_DTYPE_UINT64, out, err);
}

batten_status batten_value_get_float(batten_value value, double *out, batten_error *err) {
    return get_number(value, BATTEN_DTYPE_FLOAT64, out, err);
}

batten_status batten_value_get_bytes(batten_value value, batten_bytes *out, batten_error *err) {
    bool has_bytes = class_of(value) == BT_CLASS_STRING || class_of(value) == BT_CLASS_BINARY;
    *out = has_bytes ? batten_value_bytes(value) : (batten_bytes){0};
    return expect("text or bytes", value, has_bytes, err);
}
