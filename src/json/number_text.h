/* Numbers as decimal text, whatever the locale. */
#ifndef BT_JSON_NUMBER_TEXT_H
#define BT_JSON_NUMBER_TEXT_H

#include "batten/tensor.h"

/* Room for any 64-bit number's text. */
enum { BT_NUMBER_TEXT_SIZE = 32 };

/* These return the text's length, and write no NUL. */
size_t bt_unsigned_to_text(uint64_t value, char *out);
size_t bt_signed_to_text(int64_t value, char *out);
/* The fewest digits that round back to `bits` in `dtype`, with a point or an exponent; or else
 * NaN, Infinity or -Infinity. */
size_t bt_float_to_text(uint64_t bits, batten_dtype dtype, char *out);

/* If `value`, read from text, is how some number of `dtype` is spelled, that number: 0.1 gives the
 * float32 nearest to it. Otherwise `value` itself. */
double bt_float_as_spelled(double value, batten_dtype dtype);

#endif
