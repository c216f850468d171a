#include "scalar/number_text.h"

#include <math.h>

#include "scalar/charconv.h"

size_t bt_unsigned_to_text(uint64_t value, char *out) {
    return bt_chars_of_unsigned(value, out, BT_NUMBER_TEXT_SIZE);
}

size_t bt_signed_to_text(int64_t value, char *out) {
    return bt_chars_of_signed(value, out, BT_NUMBER_TEXT_SIZE);
}

/* The bits of the nearest number of a float type; false if that is an infinity. */
static bool round_to(double value, batten_dtype dtype, uint64_t *bits) {
    *bits = 0;
    bt_number number = {BT_FLOATING, .real = value};
    return bt_number_store(number, dtype, BT_ROUND_FLOATS, (uint8_t *)bits);
}

static bool reads_back(const char *text, size_t size, batten_dtype dtype, uint64_t bits) {
    double value;
    uint64_t rounded;
    return bt_double_of_chars(text, size, &value) && round_to(value, dtype, &rounded) &&
           rounded == bits;
}

/* C++17 has no 16-bit floats, so this tries one precision after another. Five digits suffice. */
static size_t chars_of_narrow(double magnitude, batten_dtype dtype, char *out) {
    uint64_t bits;
    round_to(magnitude, dtype, &bits);
    int exponent;
    bool is_power_of_two = frexp(magnitude, &exponent) == 0.5;
    for (int precision = 0;; precision++) {
        BT_ASSERT(precision < 5);
        size_t size = bt_chars_with_precision(magnitude, precision, out, BT_NUMBER_TEXT_SIZE);
        if (reads_back(out, size, dtype, bits)) return size;
        /* The gap above a power of two is twice the gap below. So the next text up may read back
         * where the nearest one does not. */
        char *last = out + precision + (precision > 0);
        if (!is_power_of_two || *last == '9') continue;
        ++*last;
        if (reads_back(out, size, dtype, bits)) return size;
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
    double value = bt_number_load(dtype, (const uint8_t *)&bits).real, magnitude = fabs(value);
    if (isnan(value)) return (size_t)(put(out, "NaN", 3) - out);
    char *end = signbit(value) ? put(out, "-", 1) : out;
    if (isinf(value)) return (size_t)(put(end, "Infinity", 8) - out);

    char text[BT_NUMBER_TEXT_SIZE];
    size_t size = dtype == BATTEN_DTYPE_FLOAT64 ? bt_chars_of_double(magnitude, text, sizeof text)
                  : dtype == BATTEN_DTYPE_FLOAT32
                      ? bt_chars_of_float((float)magnitude, text, sizeof text)
                      : chars_of_narrow(magnitude, dtype, text);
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
    /* The text was rounded to a double first, so the number meant may be beside the nearest. */
    const uint64_t candidates[] = {nearest, nearest - 1, nearest + 1};
    for (size_t i = 0; i < BT_COUNT_OF(candidates); i++) {
        if (bt_float_to_text(candidates[i], dtype, printed) == size &&
            memcmp(given, printed, size) == 0)
            return bt_number_load(dtype, (const uint8_t *)&candidates[i]).real;
    }
    return value;
}
