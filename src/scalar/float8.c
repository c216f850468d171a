#include "scalar/float8.h"

#include <math.h>

enum { SIGN = 0x80 };

typedef struct float8_format {
    int fraction_bits, bias;
    uint8_t largest; /* Above it lie the infinity, if there is one, and NaNs. */
    uint8_t nan;     /* If this is SIGN, it takes the place of the negative zero. */
    bool has_infinity;
    bool is_scale; /* A power of two alone: no sign, no fraction and no zero. */
} float8_format;

static float8_format format_of(batten_dtype dtype) {
    static const float8_format formats[] = {
        {3, 7, 0x7E, 0x7F},                        /* e4m3fn */
        {3, 8, 0x7F, SIGN},                        /* e4m3fnuz */
        {2, 15, 0x7B, 0x7E, .has_infinity = true}, /* e5m2 */
        {2, 16, 0x7F, SIGN},                       /* e5m2fnuz */
        {0, 127, 0xFE, 0xFF, .is_scale = true},    /* e8m0fnu */
    };
    BT_ASSERT(bt_dtype_is_float8(dtype));
    return formats[dtype - BATTEN_DTYPE_FLOAT8_E4M3FN];
}

static double magnitude_of(float8_format format, int bits) {
    if (bits > format.largest)
        return format.has_infinity && bits == format.largest + 1 ? INFINITY : NAN;
    int one = 1 << format.fraction_bits, exponent = bits / one, fraction = bits % one;
    if (exponent == 0 && !format.is_scale)
        return ldexp(fraction, 1 - format.bias - format.fraction_bits);
    return ldexp(one + fraction, exponent - format.bias - format.fraction_bits);
}

double bt_float8_load(batten_dtype dtype, uint8_t bits) {
    float8_format format = format_of(dtype);
    if (bits == format.nan) return NAN;
    bool is_negative = !format.is_scale && (bits & SIGN);
    return is_negative ? -magnitude_of(format, bits - SIGN) : magnitude_of(format, bits);
}

/* Magnitudes rise with their bits, so a binary search finds the two neighbours. */
static int nearest_bits(float8_format format, double magnitude) {
    int below = 0, above = format.largest;
    while (above - below > 1) {
        int middle = (below + above) / 2;
        *(magnitude_of(format, middle) <= magnitude ? &below : &above) = middle;
    }
    double halfway = (magnitude_of(format, below) + magnitude_of(format, above)) / 2;
    return magnitude > halfway || (magnitude == halfway && above % 2 == 0) ? above : below;
}

bool bt_float8_round(batten_dtype dtype, double value, uint8_t *out) {
    float8_format format = format_of(dtype);
    *out = format.nan;
    if (isnan(value)) return true;
    bool is_infinity = isinf(value) && format.has_infinity;
    if (!is_infinity && fabs(value) > magnitude_of(format, format.largest)) return false;
    if (format.is_scale && value <= 0) return false;
    int bits = is_infinity ? format.largest + 1 : nearest_bits(format, fabs(value));
    *out = (uint8_t)(signbit(value) && (bits | SIGN) != format.nan ? bits | SIGN : bits);
    return true;
}
