/* Machine numbers as decimal text, whatever the locale. */
#ifndef BT_SCALAR_NUMBER_TEXT_H
#define BT_SCALAR_NUMBER_TEXT_H

#include "scalar/number.h"

/* Room for any 64-bit number's text. */
enum { BT_NUMBER_TEXT_SIZE = 32 };

/* These return the text's length, and write no NUL. */
size_t bt_unsigned_to_text(uint64_t value, char *out);
size_t bt_signed_to_text(int64_t value, char *out);
/* The fewest digits that round back to `bits` in `dtype`, laid out as Python's repr() does, with a
 * point or an exponent; or else NaN, Infinity or -Infinity. */
size_t bt_float_to_text(uint64_t bits, batten_dtype dtype, char *out);

typedef struct bt_number_text {
    char text[BT_NUMBER_TEXT_SIZE];
} bt_number_text;

/* For messages. */
bt_number_text bt_number_to_text(bt_number number);

/* Undoes bt_float_to_text() for text that was read as a double. If some number of `dtype` prints as
 * `value` does, it returns that number, so 0.1 gives the float32 nearest to it. Otherwise it
 * returns `value`. */
double bt_float_printed_as(double value, batten_dtype dtype);

#endif
