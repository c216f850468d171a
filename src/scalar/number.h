/* Single machine numbers of any width, and whether another width holds them exactly. */
#ifndef BT_SCALAR_NUMBER_H
#define BT_SCALAR_NUMBER_H

#include "batten/value.h"
#include "scalar/rounding.h"
#include "type/dtype.h"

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
    return (dtype >= BATTEN_DTYPE_FLOAT16 && dtype <= BATTEN_DTYPE_BFLOAT16) ||
           bt_dtype_is_float8(dtype);
}

/* In these, a dtype is that of an integer or of a real number. */
bt_number bt_number_load(batten_dtype dtype, const uint8_t *element);
/* False if the number would change, beyond what `rounding` allows. */
bool bt_number_store(bt_number number, batten_dtype dtype, bt_rounding rounding, uint8_t *element);
/* Converts elements up to the first that does not fit, and returns how many did. */
int64_t bt_numbers_convert(batten_dtype from, const uint8_t *source, int64_t count, batten_dtype to,
                           bt_rounding rounding, uint8_t *target);
/* The narrowest dtype for both, whatever their order. Integers go with floats into float64, and
 * signed ones with uint64 into uint64; those two hold only some values. */
batten_dtype bt_wider_number(batten_dtype a, batten_dtype b);

#endif
