/* The 8-bit floats. They differ in their exponent's width and bias, and in which bits they give up
 * for NaN and the infinities. */
#ifndef BT_SCALAR_FLOAT8_H
#define BT_SCALAR_FLOAT8_H

#include "type/dtype.h"

double bt_float8_load(batten_dtype dtype, uint8_t bits);
/* Rounds to the nearest, ties to even. False for a value outside the type's range. */
bool bt_float8_round(batten_dtype dtype, double value, uint8_t *out);

#endif
