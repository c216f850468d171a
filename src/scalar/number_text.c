#include "scalar/number_text.h"

#include <math.h>
#include <stdlib.h>

#include "scalar/charconv.h"

size_t bt_unsigned_to_text(uint64_t value, char *out) {
    size_t size = 1;
    for (uint64_t power = 1; power <= value / 10; power *= 10) size++;
    char *first = out + size;
    for (; value >= 100; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--first = (char)('0' + pair % 10);
        *--first = (char)('0' + pair / 10);
    }
    *--first = (char)('0' + value % 10);
    if (value >= 10) *--first = (char)('0' + value / 10);
    return size;
}

size_t bt_signed_to_text(int64_t value, char *out) {
    if (value >= 0) return bt_unsigned_to_text((uint64_t)value, out);
    *out = '-';
    return 1 + bt_unsigned_to_text(0 - (uint64_t)value, out + 1);
}

/* The bits of the nearest number of a float type; false if that is an infinity. */
static bool round_to(double value, batten_dtype dtype, uint64_t *bits) {
    *bits = 0;
    bt_number number = {BT_FLOATING, .real = value};
    return bt_number_store(number, dtype, BT_ROUND_FLOATS, (uint8_t *)bits);
}

static double load_real(uint64_t bits, batten_dtype dtype) {
    return bt_number_load(dtype, (const uint8_t *)&bits).real;
}

/* C++17 has no 16-bit floats. This finds the decimal with the fewest digits among those that round
 * to one. It has at most five, so the nearest float32 prints as exactly those. */
static float shortest_of_narrow(uint64_t bits, batten_dtype dtype) {
    bits &= INT16_MAX;
    if (bits == 0) return 0;
    double value = load_real(bits, dtype), next = load_real(bits + 1, dtype);
    double low = (load_real(bits - 1, dtype) + value) / 2;
    double high = isinf(next) ? value + (value - low) : (value + next) / 2;
    /* At most one multiple of a step that is wider than the interval lies within it, so start with
     * such a step: Giulietti's observation in "The Schubfach way to render doubles". */
    for (int tens = (int)floor(log10(fmin(10 * (high - low), value)));; tens--) {
        double power = pow(10, abs(tens));
        double nearest = nearbyint(tens < 0 ? value * power : value / power);
        /* Above a power of two the interval reaches further than below, so the next may fit too. */
        for (int up = 0; up < 2; up++) {
            double decimal = tens < 0 ? (nearest + up) / power : (nearest + up) * power;
            bool ties_to_it = bits % 2 == 0 && (decimal == low || decimal == high);
            if (ties_to_it || (decimal > low && decimal < high)) return (float)decimal;
        }
    }
}

static char *put(char *out, const char *text, int size) {
    memcpy(out, text, (size_t)size);
    return out + size;
}

/* Takes d.ddde+dd. From 0.0001 to under 1e16 it moves the point, and drops the exponent. */
static char *put_laid_out(char *out, const char *text, int size) {
    static const char zeros[] = "0000000000000000";
    const char *mark = text + size - (int)strlen("e+00");
    if (*mark != 'e') return put(out, text, size);
    int exponent = ((mark[2] - '0') * 10 + mark[3] - '0') * (mark[1] == '-' ? -1 : 1);
    if (exponent < -4 || exponent >= 16) return put(out, text, size);

    const char *rest = text + 2; /* The digits after the first. */
    int count = BT_MAX((int)(mark - rest), 0);
    if (exponent < 0)
        return put(put(put(put(out, "0.", 2), zeros, -exponent - 1), text, 1), rest, count);
    out = put(put(out, text, 1), rest, BT_MIN(count, exponent));
    if (count <= exponent) return put(put(out, zeros, exponent - count), ".0", 2);
    return put(put(out, ".", 1), rest + exponent, count - exponent);
}

size_t bt_float_to_text(uint64_t bits, batten_dtype dtype, char *out) {
    BT_ASSERT(bt_dtype_is_real(dtype));
    double value = load_real(bits, dtype), magnitude = fabs(value);
    if (isnan(value)) return (size_t)(put(out, "NaN", 3) - out);
    char *end = signbit(value) ? put(out, "-", 1) : out;
    if (isinf(value)) return (size_t)(put(end, "Infinity", 8) - out);

    char text[BT_NUMBER_TEXT_SIZE];
    if (batten_dtype_size(dtype) == 2) magnitude = shortest_of_narrow(bits, dtype);
    size_t size = dtype == BATTEN_DTYPE_FLOAT64
                      ? bt_chars_of_double(magnitude, text, sizeof text)
                      : bt_chars_of_float((float)magnitude, text, sizeof text);
    return (size_t)(put_laid_out(end, text, (int)size) - out);
}

bt_number_text bt_number_to_text(bt_number number) {
    bt_number_text out = {0};
    switch (number.form) {
    case BT_SIGNED: bt_signed_to_text(number.integer, out.text); break;
    case BT_BEYOND_SIGNED: bt_unsigned_to_text(number.big, out.text); break;
    case BT_FLOATING: bt_float_to_text(bt_load_u64(&number.real), BATTEN_DTYPE_FLOAT64, out.text);
    }
    return out;
}

double bt_float_printed_as(double value, batten_dtype dtype) {
    uint64_t nearest;
    if (value == 0 || !isfinite(value) || !round_to(value, dtype, &nearest)) return value;
    char given[BT_NUMBER_TEXT_SIZE], printed[BT_NUMBER_TEXT_SIZE];
    size_t size = bt_float_to_text(bt_load_u64(&value), BATTEN_DTYPE_FLOAT64, given);
    /* Rounding twice, to a double and then to `dtype`, can be off by one, so try both neighbours
     * too. */
    const uint64_t candidates[] = {nearest, nearest - 1, nearest + 1};
    for (size_t i = 0; i < BT_COUNT_OF(candidates); i++) {
        if (bt_float_to_text(candidates[i], dtype, printed) == size &&
            memcmp(given, printed, size) == 0)
            return load_real(candidates[i], dtype);
    }
    return value;
}
