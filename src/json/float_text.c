/* The shortest decimal text of a binary float, by Raffaello Giulietti's Schubfach method.
 *
 * A float stands for the interval of real numbers that round to it. Scaled by a suitable power of
 * ten, that interval holds at least one integer and at most one multiple of ten, so the answer is
 * that multiple, or else the nearest integer. One table serves every width. */
#include "json/number_text.h"

#include <math.h>
#include <pthread.h>

#include "scalar/scalar.h"

__extension__ typedef unsigned __int128 uint128;

enum { MIN_POWER = -292, MAX_POWER = 324, BIG_LIMBS = 15 };

/* The leading 128 bits of each power of ten, rounded up. */
static uint128 powers_of_ten[MAX_POWER - MIN_POWER + 1];
static pthread_once_t powers_once = PTHREAD_ONCE_INIT;

static uint128 leading_bits(const uint64_t *limbs, bool is_exact) {
    int top = BIG_LIMBS - 1;
    while (limbs[top] == 0) top--;
    int shift = __builtin_clzll(limbs[top]);
    uint128 bits = ((uint128)limbs[top] << 64 | limbs[top - 1]) << shift;
    uint128 third = (uint128)limbs[top - 2] << shift;
    is_exact = is_exact && (uint64_t)third == 0;
    for (int i = 0; i < top - 2; i++) is_exact = is_exact && limbs[i] == 0;
    return (bits | third >> 64) + !is_exact;
}

/* Powers of ten and of five differ only in their exponents. */
static void compute_powers(void) {
    uint64_t rising[BIG_LIMBS] = {[2] = 1};
    for (int power = 0; power <= MAX_POWER; power++) {
        powers_of_ten[power - MIN_POWER] = leading_bits(rising, true);
        uint128 carry = 0;
        for (int i = 0; i < BIG_LIMBS; i++, carry >>= 64) {
            carry += (uint128)rising[i] * 5;
            rising[i] = (uint64_t)carry;
        }
    }
    uint64_t falling[BIG_LIMBS] = {[BIG_LIMBS - 1] = UINT64_C(1) << 63};
    for (int power = -1; power >= MIN_POWER; power--) {
        uint128 rest = 0;
        for (int i = BIG_LIMBS - 1; i >= 0; i--, rest %= 5) {
            rest = rest << 64 | falling[i];
            falling[i] = (uint64_t)(rest / 5);
        }
        powers_of_ten[power - MIN_POWER] = leading_bits(falling, false);
    }
}

/* The product's top 64 bits, made odd if it is inexact, so that comparisons stay exact. */
static uint64_t scale_to_odd(uint128 power, uint64_t value) {
    uint128 product = (power >> 64) * value + (((uint128)(uint64_t)power * value) >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

typedef struct decimal {
    uint64_t digits;
    int exponent;
} decimal;

/* For significand * 2^exponent. At a power of two the float below is nearer than the one above. */
static decimal shortest(uint64_t significand, int exponent, bool below_is_nearer) {
    pthread_once(&powers_once, compute_powers);
    /* In fixed point, the constants are log10(2), log10(4/3) and log2(10). */
    int tens = (exponent * 1262611 - (below_is_nearer ? 524031 : 0)) >> 22;
    int shift = exponent + ((-tens * 1741647) >> 19) + 1;
    uint128 power = powers_of_ten[-tens - MIN_POWER];

    /* In quarters. The interval includes its ends only if the significand is even. */
    uint64_t odd = significand & 1;
    uint64_t low = scale_to_odd(power, (4 * significand - 2 + below_is_nearer) << shift) + odd;
    uint64_t middle = scale_to_odd(power, 4 * significand << shift);
    uint64_t high = scale_to_odd(power, (4 * significand + 2) << shift) - odd;

    uint64_t whole = middle / 4;
    if (whole >= 10) {
        uint64_t coarse = whole / 10;
        bool down_fits = low <= 40 * coarse, up_fits = 40 * coarse + 40 <= high;
        if (down_fits != up_fits) return (decimal){coarse + up_fits, tens + 1};
    }
    bool down_fits = low <= 4 * whole, up_fits = 4 * whole + 4 <= high;
    if (down_fits != up_fits) return (decimal){whole + up_fits, tens};
    uint64_t half = 4 * whole + 2;
    return (decimal){whole + (middle > half || (middle == half && (whole & 1))), tens};
}

size_t bt_unsigned_to_text(uint64_t value, char *out) {
    char digits[20];
    size_t start = sizeof digits;
    for (; value >= 100; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        digits[--start] = (char)('0' + pair % 10);
        digits[--start] = (char)('0' + pair / 10);
    }
    digits[--start] = (char)('0' + value % 10);
    if (value >= 10) digits[--start] = (char)('0' + value / 10);
    memcpy(out, digits + start, sizeof digits - start);
    return sizeof digits - start;
}

size_t bt_signed_to_text(int64_t value, char *out) {
    if (value >= 0) return bt_unsigned_to_text((uint64_t)value, out);
    *out = '-';
    return 1 + bt_unsigned_to_text(0 - (uint64_t)value, out + 1);
}

static char *put(char *out, const char *text, int size) {
    memcpy(out, text, (size_t)size);
    return out + size;
}

/* Plain from 0.0001 to under 1e16, and with an exponent beyond. */
static char *put_decimal(char *out, decimal number) {
    static const char zeros[] = "0000000000000000";
    char digits[BT_NUMBER_TEXT_SIZE];
    int count = (int)bt_unsigned_to_text(number.digits, digits);
    int point = count + number.exponent;
    while (count > 1 && digits[count - 1] == '0') count--;

    if (point < -3 || point > 16) {
        *out++ = digits[0];
        if (count > 1) out = put(put(out, ".", 1), digits + 1, count - 1);
        out = put(out, point > 0 ? "e+" : "e-", 2);
        uint64_t exponent = (uint64_t)(point > 0 ? point - 1 : 1 - point);
        if (exponent < 10) *out++ = '0';
        return out + bt_unsigned_to_text(exponent, out);
    }
    if (point <= 0) return put(put(put(out, "0.", 2), zeros, -point), digits, count);
    if (point >= count) return put(put(put(out, digits, count), zeros, point - count), ".0", 2);
    return put(put(put(out, digits, point), ".", 1), digits + point, count - point);
}

typedef struct float_parts {
    bool is_negative, is_finite, below_is_nearer;
    uint64_t significand; /* Zero for an infinity, and not for a NaN. */
    int exponent;
} float_parts;

static float_parts split(uint64_t bits, batten_dtype dtype) {
    int fraction_bits = dtype == BATTEN_DTYPE_FLOAT64   ? 52
                        : dtype == BATTEN_DTYPE_FLOAT32 ? 23
                        : dtype == BATTEN_DTYPE_FLOAT16 ? 10
                                                        : 7;
    int sign_bit = 8 * (int)batten_dtype_size(dtype) - 1;
    int all_ones = (1 << (sign_bit - fraction_bits)) - 1;
    int biased = (int)(bits >> fraction_bits) & all_ones;
    uint64_t hidden_bit = UINT64_C(1) << fraction_bits;
    float_parts parts = {.is_negative = (bits >> sign_bit) & 1,
                         .is_finite = biased != all_ones,
                         .significand = bits & (hidden_bit - 1),
                         .exponent = BT_MAX(biased, 1) - all_ones / 2 - fraction_bits};
    parts.below_is_nearer = parts.significand == 0 && biased > 1;
    if (parts.is_finite && biased > 0) parts.significand |= hidden_bit;
    return parts;
}

size_t bt_float_to_text(uint64_t bits, batten_dtype dtype, char *out) {
    float_parts parts = split(bits, dtype);
    if (!parts.is_finite && parts.significand != 0) return (size_t)(put(out, "NaN", 3) - out);
    char *end = parts.is_negative ? put(out, "-", 1) : out;
    if (!parts.is_finite) {
        end = put(end, "Infinity", 8);
    } else if (parts.significand == 0) {
        end = put(end, "0.0", 3);
    } else {
        end = put_decimal(end, shortest(parts.significand, parts.exponent, parts.below_is_nearer));
    }
    return (size_t)(end - out);
}

double bt_float_as_spelled(double value, batten_dtype dtype) {
    if (value == 0 || !isfinite(value)) return value;
    char given[BT_NUMBER_TEXT_SIZE], spelled[BT_NUMBER_TEXT_SIZE];
    size_t size = bt_float_to_text(bt_load_u64(&value), BATTEN_DTYPE_FLOAT64, given);
    /* The text was rounded to a double first, so the number meant may be beside the nearest. */
    uint64_t nearest = 0;
    bt_number number = {BT_FLOATING, .real = value};
    if (!bt_number_store(number, dtype, BT_ROUND_FLOATS, (uint8_t *)&nearest)) return value;
    const uint64_t candidates[] = {nearest, nearest - 1, nearest + 1};
    for (size_t i = 0; i < BT_COUNT_OF(candidates); i++) {
        if (bt_float_to_text(candidates[i], dtype, spelled) == size &&
            !memcmp(given, spelled, size))
            return bt_number_load(dtype, (const uint8_t *)&candidates[i]).real;
    }
    return value;
}
