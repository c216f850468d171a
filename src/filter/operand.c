#include "filter/operand.h"

#include "batten/value.h"
#include "type/meaning.h"

bt_family bt_family_of(const batten_schema *type) {
    switch (type->type) {
    case BATTEN_TYPE_NULL: return BT_FAMILY_NULL;
    case BATTEN_TYPE_BOOL: return BT_FAMILY_BOOL;
    case BATTEN_TYPE_DATE32:
    case BATTEN_TYPE_DATE64:
    case BATTEN_TYPE_TIMESTAMP: return BT_FAMILY_INSTANT;
    case BATTEN_TYPE_TIME32:
    case BATTEN_TYPE_TIME64: return BT_FAMILY_TIME_OF_DAY;
    case BATTEN_TYPE_DURATION: return BT_FAMILY_DURATION;
    default: break;
    }
    if (bt_is_binary(type->type) || bt_is_string(type->type)) return BT_FAMILY_BYTES;
    bool is_number =
        bt_is_integer(type->type) || bt_is_float(type->type) || bt_is_decimal(type->type);
    return is_number ? BT_FAMILY_NUMBER : BT_FAMILY_NONE;
}

bt_scaling bt_scaling_of(const batten_schema *type) {
    switch (type->type) {
    case BATTEN_TYPE_DATE32: return (bt_scaling){0, BT_SECONDS_PER_DAY};
    case BATTEN_TYPE_DATE64: return (bt_scaling){3, 1};
    case BATTEN_TYPE_TIME32:
    case BATTEN_TYPE_TIME64:
    case BATTEN_TYPE_TIMESTAMP:
    case BATTEN_TYPE_DURATION: return (bt_scaling){3 * (int64_t)type->unit, 1};
    default: return (bt_scaling){bt_is_decimal(type->type) ? type->scale : 0, 1};
    }
}

bool bt_is_real(const batten_schema *type) {
    return bt_is_float(type->type) || bt_scalar_dtype(type) == BATTEN_DTYPE_BFLOAT16;
}

double bt_real_at(const batten_array *array, int64_t index) {
    return batten_value_float((batten_value){array, index});
}

bt_wide bt_wide_at(const batten_array *array, int64_t index) {
    batten_type type = array->schema->type;
    if (type == BATTEN_TYPE_BOOL) {
        return (bt_wide){{bt_bit(array->values.data, array->offset + index)}};
    }
    return bt_wide_load(bt_array_bytes_at(array, index), !bt_is_unsigned(type));
}

bt_operand bt_operand_at(const batten_array *array, int64_t index) {
    if (bt_array_is_null(array, index)) return (bt_operand){.kind = BT_OPERAND_NULL};
    if (bt_family_of(array->schema) == BT_FAMILY_BYTES) {
        return (bt_operand){.kind = BT_OPERAND_BYTES, .bytes = bt_array_bytes_at(array, index)};
    }
    if (bt_is_real(array->schema)) {
        return (bt_operand){.kind = BT_OPERAND_REAL, .real = bt_real_at(array, index)};
    }
    bt_scaling scaling = bt_scaling_of(array->schema);
    bt_exact exact = bt_exact_from_wide(bt_wide_at(array, index));
    exact.tens = -scaling.tens;
    bt_exact_grow(&exact, scaling.divisor, 0);
    return (bt_operand){.kind = BT_OPERAND_EXACT, .exact = exact};
}
