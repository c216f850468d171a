#include "filter/operand.h"

#include <math.h>

#include "array/array.h"
#include "base/text.h"
#include "batten/value.h"
#include "type/class.h"

bool bt_is_ordered(const batten_schema *type) {
    bt_class own = bt_comparison_class(type);
    return own == BT_CLASS_BOOL || own == BT_CLASS_NUMBER || own == BT_CLASS_TIMESTAMP ||
           own == BT_CLASS_TIME || own == BT_CLASS_DURATION || own == BT_CLASS_BINARY;
}

bt_class bt_comparison_class(const batten_schema *type) {
    bt_class own = bt_class_of(type);
    switch (own) {
    case BT_CLASS_NUMBER: return bt_value_dtype(type) == BATTEN_DTYPE_BOOL ? BT_CLASS_BOOL : own;
    case BT_CLASS_DECIMAL: return BT_CLASS_NUMBER;
    case BT_CLASS_DATE:
    case BT_CLASS_ZONED_TIMESTAMP: return BT_CLASS_TIMESTAMP;
    case BT_CLASS_STRING: return BT_CLASS_BINARY;
    default: return own;
    }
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
    return bt_is_float(type->type) || bt_dtype_is_stored_as_bits(bt_scalar_dtype(type));
}

double bt_real_at(const batten_array *array, int64_t index) {
    return batten_value_float((batten_value){array, index});
}

bt_wide bt_wide_load(batten_bytes bytes, bool is_signed) {
    BT_ASSERT(bytes.size > 0 && bytes.size <= sizeof(bt_wide));
    bt_wide value;
    bool is_negative = is_signed && (bytes.data[bytes.size - 1] & 0x80);
    memset(&value, is_negative ? 0xFF : 0, sizeof value);
    memcpy(&value, bytes.data, bytes.size);
    return value;
}

bt_wide bt_wide_at(const batten_array *array, int64_t index) {
    batten_type type = array->schema->type;
    if (type == BATTEN_TYPE_BOOL) {
        return (bt_wide){{bt_bit(array->values.data, array->offset + index)}};
    }
    return bt_wide_load(bt_array_bytes_at(array, index), !bt_is_unsigned(type));
}

bt_operand bt_operand_at(const batten_array *array, int64_t index) {
    BT_ASSERT(!bt_is_encoded(array->schema));
    if (bt_array_is_null(array, index)) return (bt_operand){.kind = BT_OPERAND_NULL};
    if (bt_comparison_class(array->schema) == BT_CLASS_BINARY) {
        return (bt_operand){.kind = BT_OPERAND_BYTES, .bytes = bt_array_bytes_at(array, index)};
    }
    if (bt_is_real(array->schema)) {
        return (bt_operand){.kind = BT_OPERAND_REAL, .real = bt_real_at(array, index)};
    }
    bt_scaling scaling = bt_scaling_of(array->schema);
    bt_wide stored = bt_wide_at(array, index);
    bt_operand operand = {.kind = BT_OPERAND_EXACT};
    bt_decimal_of_bytes((batten_bytes){(const uint8_t *)&stored, sizeof stored}, true,
                        &operand.exact);
    operand.exact.scale = scaling.tens;
    if (scaling.divisor > 1) bt_decimal_multiply(&operand.exact, scaling.divisor);
    return operand;
}

/* Operands that were given as text. Nothing here depends on the locale. */

enum { NANOSECOND_DIGITS = 9 };

static bool parse_number(batten_bytes text, const batten_schema *type, bt_operand *out) {
    batten_bytes word = text;
    bool is_negative = !bt_take_one_of(&word, "+") && bt_take_one_of(&word, "-");
    if (bt_equals_word(word, "nan") || bt_equals_word(word, "inf") ||
        bt_equals_word(word, "infinity")) {
        double magnitude = bt_equals_word(word, "nan") ? (double)NAN : (double)INFINITY;
        *out = (bt_operand){.kind = BT_OPERAND_REAL, .real = is_negative ? -magnitude : magnitude};
        return true;
    }
    if (!bt_decimal_take(&text, &out->exact) || text.size > 0) return false;
    if (bt_is_real(type)) {
        out->kind = BT_OPERAND_REAL;
        out->real = bt_decimal_round(&out->exact, bt_value_dtype(type));
    }
    return true;
}

static bool parse_duration(batten_bytes text, bt_decimal *out) {
    static const struct {
        const char *name;
        uint32_t factor;
        int tens;
    } units[] = {{"ns", 1, -9}, {"us", 1, -6},  {"ms", 1, -3},
                 {"s", 1, 0},   {"min", 60, 0}, {"h", 3600, 0}};
    if (!bt_decimal_take(&text, out)) return false;
    for (size_t i = 0; i < BT_COUNT_OF(units); i++) {
        if (!bt_equals_word(text, units[i].name)) continue;
        out->scale -= units[i].tens;
        bt_decimal_multiply(out, units[i].factor);
        return true;
    }
    return false;
}

static bool parse_moment(batten_bytes text, batten_type type, bt_decimal *out) {
    bt_moment moment;
    if (!bt_parse_moment(type, text, &moment)) return false;
    batten_bytes count = {(const uint8_t *)&moment.nanoseconds, sizeof moment.nanoseconds};
    bt_decimal_of_bytes(count, true, out);
    out->scale = NANOSECOND_DIGITS;
    return true;
}

bool bt_operand_parse(batten_bytes text, const batten_schema *type, bt_operand *out) {
    *out = (bt_operand){.kind = BT_OPERAND_EXACT};
    switch (bt_comparison_class(type)) {
    case BT_CLASS_BOOL:
        if (bt_equals_word(text, "false") || bt_equals_word(text, "0")) return true;
        out->exact = (bt_decimal){.count = 1, .digits = "1"};
        return bt_equals_word(text, "true") || bt_equals_word(text, "1");
    case BT_CLASS_NUMBER: return parse_number(text, type, out);
    case BT_CLASS_TIMESTAMP:
    case BT_CLASS_TIME: return parse_moment(text, type->type, &out->exact);
    case BT_CLASS_DURATION:
        return parse_duration(text, &out->exact) || parse_moment(text, type->type, &out->exact);
    default:
        *out = (bt_operand){.kind = BT_OPERAND_BYTES, .bytes = text};
        if (!bt_is_uuid(type)) return true;
        out->bytes = (batten_bytes){out->uuid, BT_UUID_SIZE};
        return bt_parse_uuid(text, out->uuid);
    }
}
