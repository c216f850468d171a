/* Numbers held without loss, and the arithmetic that places them among the values of a type. */
#ifndef BT_SCALAR_EXACT_H
#define BT_SCALAR_EXACT_H

#include "type/schema.h"

/* A 256-bit integer in two's complement, least significant word first. */
typedef struct bt_wide {
    uint64_t words[4];
} bt_wide;

/* A little-endian integer of up to 32 bytes. */
bt_wide bt_wide_load(batten_bytes bytes, bool is_signed);

enum { BT_EXACT_LIMBS = 32 };

/* The number limbs * 2^twos * 10^tens, with a sign. */
typedef struct bt_exact {
    bool is_negative;
    uint32_t limbs[BT_EXACT_LIMBS];
    int twos;
    int64_t tens;
} bt_exact;

bt_exact bt_exact_from_wide(bt_wide value);
/* `value` is finite. */
bt_exact bt_exact_from_double(double value);
/* Replaces the limbs by limbs * factor + term; false if that does not fit. */
bool bt_exact_grow(bt_exact *number, uint32_t factor, uint32_t term);

typedef enum bt_fit { BT_FITS_EXACTLY, BT_ROUNDED_DOWN, BT_TOO_LOW, BT_TOO_HIGH } bt_fit;

/* The floor of number * 10^tens / divisor. */
bt_fit bt_exact_floor(const bt_exact *number, int64_t tens, uint32_t divisor, bt_wide *out);
/* The largest double, or negative infinity, that is not above the number. */
bt_fit bt_exact_floor_double(const bt_exact *number, double *out);
/* The nearest value of a float type, ties to even. */
double bt_exact_round(const bt_exact *number, const batten_schema *type);

#endif
