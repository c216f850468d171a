/* Numbers as strings of decimal digits: the one form that holds any integer, decimal, float or time
 * exactly enough to compare it with any other. Rescaling one, or checking its precision, is just
 * counting digits. */
#ifndef BT_SCALAR_DECIMAL_H
#define BT_SCALAR_DECIMAL_H

#include "scalar/number.h"

enum { BT_DECIMAL128_DIGITS = 38, BT_DECIMAL256_DIGITS = 76, BT_DECIMAL_CAPACITY = 81 };

/* The integer `digits`, times ten to the power of minus `scale`.
 *
 * A longer number is cut to the capacity. If the digits cut off were not all zero, the last one
 * kept is not zero either. That is a float's sticky bit in base ten: the number still lies between
 * the same two values of any stored type. */
typedef struct bt_decimal {
    bool is_negative;
    int32_t count;                    /* Of digits; none for zero. */
    char digits[BT_DECIMAL_CAPACITY]; /* '0' to '9', from the most significant, which is not '0'. */
    int64_t scale;
} bt_decimal;

/* Reads a finite number of any length, such as "-12.50" or "1.2E+7", and moves past it. */
bool bt_decimal_take(batten_bytes *text, bt_decimal *out);
/* False unless all the text is such a number, of at most BT_DECIMAL256_DIGITS digits. */
bool bt_decimal_parse(batten_bytes text, bt_decimal *out);
size_t bt_decimal_to_text(const bt_decimal *decimal, char text[BATTEN_DECIMAL_TEXT_SIZE]);

/* Of a little-endian integer of up to 32 bytes. */
void bt_decimal_of_bytes(batten_bytes integer, bool is_signed, bt_decimal *out);
/* Of a number that is not floating. */
void bt_decimal_of_integer(bt_number integer, bt_decimal *out);
/* `value` is finite. */
void bt_decimal_of_double(double value, bt_decimal *out);
void bt_decimal_multiply(bt_decimal *decimal, uint32_t factor);

/* An element of a decimal field. Storing is false if the value needs more digits than `schema` has,
 * before or after the point. */
void bt_decimal_load(const batten_schema *schema, const uint8_t *element, bt_decimal *out);
bool bt_decimal_store(const bt_decimal *decimal, const batten_schema *schema, uint8_t *element);

typedef enum bt_fit { BT_FITS_EXACTLY, BT_ROUNDED_DOWN, BT_TOO_LOW, BT_TOO_HIGH } bt_fit;

/* Stores the floor of decimal * 10^tens / divisor as a little-endian integer in two's complement.
 * `width` is a multiple of 4, up to 32. Nothing is stored if it is too low or too high. */
bt_fit bt_decimal_floor(const bt_decimal *decimal, int64_t tens, uint32_t divisor, void *out,
                        size_t width);
/* The largest double, or negative infinity, that is not above the number. */
bt_fit bt_decimal_floor_double(const bt_decimal *decimal, double *out);
/* The nearest value of a float type, ties to even. Beyond the type's range, the nearest double. */
double bt_decimal_round(const bt_decimal *decimal, batten_dtype dtype);

#endif
