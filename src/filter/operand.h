/* The operands of filters, held without loss whatever their type. */
#ifndef BT_FILTER_OPERAND_H
#define BT_FILTER_OPERAND_H

#include "array/array.h"
#include "scalar/decimal.h"
#include "scalar/time_text.h"
#include "type/class.h"
#include "type/uuid.h"

/* Whether values of the type compare with anything. Those of the null type do not. */
bool bt_is_ordered(const batten_schema *type);
/* Types compare with each other where this is the same. It is the type's class, but that decimals
 * count as numbers, dates and zoned timestamps as timestamps, text as binary, and arrow.bool8 as
 * bool. */
bt_class bt_comparison_class(const batten_schema *type);

/* A type stores value * 10^tens / divisor as an integer. Times count in seconds. */
typedef struct bt_scaling {
    int64_t tens;
    uint32_t divisor;
} bt_scaling;

bt_scaling bt_scaling_of(const batten_schema *type);

typedef struct bt_operand {
    enum { BT_OPERAND_NULL, BT_OPERAND_EXACT, BT_OPERAND_REAL, BT_OPERAND_BYTES } kind;
    bt_decimal exact;
    double real;
    batten_bytes bytes; /* Lent, or in `uuid`. */
    uint8_t uuid[BT_UUID_SIZE];
} bt_operand;

/* Any float type, and those that are stored as integers, such as bfloat16. */
bool bt_is_real(const batten_schema *type);
/* A value of such a type. */
double bt_real_at(const batten_array *array, int64_t index);

/* A 256-bit integer in two's complement, least significant word first. */
typedef struct bt_wide {
    uint64_t words[4];
} bt_wide;

/* A little-endian integer of up to 32 bytes. */
bt_wide bt_wide_load(batten_bytes bytes, bool is_signed);
/* A value that is stored as an integer or a bit. */
bt_wide bt_wide_at(const batten_array *array, int64_t index);

/* `array` is not encoded, and is ordered or of the null type. */
bt_operand bt_operand_at(const batten_array *array, int64_t index);
/* Reads text as a value of `type`, which is ordered; false if it is none. */
bool bt_operand_parse(batten_bytes text, const batten_schema *type, bt_operand *out);

#endif
