/* Single numbers, times and decimals, and whether another type holds them exactly. */
#ifndef BT_SCALAR_SCALAR_H
#define BT_SCALAR_SCALAR_H

#include "batten/value.h"
#include "cast/widen.h"
#include "type/meaning.h"

typedef enum bt_number_form { BT_SIGNED, BT_BEYOND_SIGNED, BT_FLOATING } bt_number_form;

typedef struct bt_number {
    bt_number_form form;
    union {
        int64_t integer;
        uint64_t big; /* Above INT64_MAX. */
        double real;
    };
} bt_number;

static inline bt_number bt_number_of_unsigned(uint64_t value) {
    return (bt_number){value > INT64_MAX ? BT_BEYOND_SIGNED : BT_SIGNED, .big = value};
}

static inline bool bt_dtype_is_real(batten_dtype dtype) {
    return dtype >= BATTEN_DTYPE_FLOAT16 && dtype <= BATTEN_DTYPE_BFLOAT16;
}

/* In these, a dtype is one from INT8 to BFLOAT16. */
bt_number bt_number_load(batten_dtype dtype, const uint8_t *element);
/* False if the number would change, beyond what `rounding` allows. */
bool bt_number_store(bt_number number, batten_dtype dtype, bt_rounding rounding, uint8_t *element);
/* Converts elements up to the first that does not fit, and returns how many did. */
int64_t bt_numbers_convert(batten_dtype from, const uint8_t *source, int64_t count, batten_dtype to,
                           bt_rounding rounding, uint8_t *target);
/* The narrowest dtype for both, whatever their order. Integers go with floats into float64, and
 * signed ones with uint64 into uint64; those two hold only some values. */
batten_dtype bt_wider_number(batten_dtype a, batten_dtype b);

typedef struct bt_number_text {
    char text[32];
} bt_number_text;

bt_number_text bt_number_to_text(bt_number number);

#define BT_NANOSECONDS_IN_DAY INT64_C(86400000000000)

/* The nanoseconds in one tick of a unit, and of a date, time, timestamp or duration field. */
int64_t bt_tick_of_unit(batten_time_unit unit);
int64_t bt_tick_of_field(const batten_schema *schema);
/* Stores `count` ticks of `tick` nanoseconds in the unit of `schema`; false if it would change. */
bool bt_ticks_store(int64_t count, int64_t tick, const batten_schema *schema, uint8_t *element);

enum { BT_DECIMAL128_DIGITS = 38, BT_DECIMAL256_DIGITS = 76 };

/* The integer `digits`, times ten to the power of minus `scale`. */
typedef struct bt_decimal {
    bool is_negative;
    int32_t count;   /* Of digits; none for zero. */
    char digits[81]; /* '0' to '9', from the most significant, which is not '0'. */
    int64_t scale;
} bt_decimal;

/* False unless the text is a finite number of at most BT_DECIMAL256_DIGITS digits. */
bool bt_decimal_parse(batten_bytes text, bt_decimal *out);
void bt_decimal_load(const batten_schema *schema, const uint8_t *element, bt_decimal *out);
/* Of a number that is not floating. */
void bt_decimal_of_integer(bt_number integer, bt_decimal *out);
/* False if the value needs more digits than `schema` has, before or after the point. */
bool bt_decimal_store(const bt_decimal *decimal, const batten_schema *schema, uint8_t *element);
size_t bt_decimal_to_text(const bt_decimal *decimal, char text[BATTEN_DECIMAL_TEXT_SIZE]);

#endif
