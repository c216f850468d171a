#include "scalar/exact.h"

#include <float.h>
#include <math.h>

#include "base/limbs.h"

/* Room for any number's limbs times the powers of two and ten that can leave it in range. */
enum { SCRATCH_LIMBS = 160, WIDE_LIMBS = 8, WIDE_BITS = 256 };

bt_wide bt_wide_load(batten_bytes bytes, bool is_signed) {
    bt_wide value;
    bool is_negative = is_signed && (bytes.data[bytes.size - 1] & 0x80);
    memset(&value, is_negative ? 0xFF : 0, sizeof value);
    memcpy(&value, bytes.data, bytes.size);
    return value;
}

static int bit_length(const uint32_t *limbs, size_t count) {
    while (count > 0 && limbs[count - 1] == 0) count--;
    return count == 0 ? 0 : (int)count * 32 - __builtin_clz(limbs[count - 1]);
}

bt_exact bt_exact_from_wide(bt_wide value) {
    bt_exact number = {.is_negative = value.words[3] >> 63};
    memcpy(number.limbs, &value, sizeof value);
    if (number.is_negative) bt_limbs_complement(number.limbs, WIDE_LIMBS, true);
    return number;
}

bt_exact bt_exact_from_double(double value) {
    int exponent;
    uint64_t digits = (uint64_t)ldexp(frexp(fabs(value), &exponent), DBL_MANT_DIG);
    return (bt_exact){.is_negative = value < 0,
                      .limbs = {(uint32_t)digits, (uint32_t)(digits >> 32)},
                      .twos = exponent - DBL_MANT_DIG};
}

bool bt_exact_grow(bt_exact *number, uint32_t factor, uint32_t term) {
    return bt_limbs_grow(number->limbs, BT_EXACT_LIMBS, factor, term) == 0;
}

/* The magnitude lies between 2^(result - 1) and 2^result, and is not zero. */
static double rough_log2(const bt_exact *number) {
    return bit_length(number->limbs, BT_EXACT_LIMBS) + number->twos +
           (double)number->tens * log2(10);
}

/* Takes the next factor of base^*power that fits a limb. */
static uint32_t next_factor(uint32_t base, int64_t *power) {
    uint32_t factor = 1;
    for (; *power > 0 && factor <= UINT32_MAX / base; --*power) factor *= base;
    return factor;
}

/* The whole part of the magnitude over `divisor`, which rough_log2() has shown to be moderate.
 * Returns whether a fraction was dropped. */
static bool whole_part(const bt_exact *number, uint32_t divisor, uint32_t *limbs) {
    memset(limbs, 0, SCRATCH_LIMBS * sizeof *limbs);
    memcpy(limbs, number->limbs, sizeof number->limbs);
    int64_t most_bits = bit_length(limbs, BT_EXACT_LIMBS) + BT_MAX(number->twos, 0) +
                        BT_MAX(number->tens, 0) * 10 / 3;
    size_t count = BT_MIN((size_t)most_bits / 32 + 2, (size_t)SCRATCH_LIMBS);
    for (int64_t left = number->twos; left > 0;)
        bt_limbs_grow(limbs, count, next_factor(2, &left), 0);
    for (int64_t left = number->tens; left > 0;)
        bt_limbs_grow(limbs, count, next_factor(10, &left), 0);
    bool is_cut = divisor > 1 && bt_limbs_divide(limbs, count, divisor) != 0;
    for (int64_t left = -number->twos; left > 0;) {
        is_cut |= bt_limbs_divide(limbs, count, next_factor(2, &left)) != 0;
    }
    for (int64_t left = -number->tens; left > 0;) {
        is_cut |= bt_limbs_divide(limbs, count, next_factor(10, &left)) != 0;
    }
    return is_cut;
}

bt_fit bt_exact_floor(const bt_exact *number, int64_t tens, uint32_t divisor, bt_wide *out) {
    *out = (bt_wide){{0}};
    if (bit_length(number->limbs, BT_EXACT_LIMBS) == 0) return BT_FITS_EXACTLY;
    bt_exact scaled = *number;
    scaled.tens += tens;
    bt_fit beyond = number->is_negative ? BT_TOO_LOW : BT_TOO_HIGH;
    double size = rough_log2(&scaled);
    if (size > WIDE_BITS + 64) return beyond;

    uint32_t limbs[SCRATCH_LIMBS] = {0};
    bool is_cut = size < -1 || whole_part(&scaled, divisor, limbs);
    if (bit_length(limbs, SCRATCH_LIMBS) >= WIDE_BITS) return beyond;
    if (number->is_negative) bt_limbs_complement(limbs, WIDE_LIMBS, !is_cut);
    memcpy(out, limbs, sizeof *out);
    return is_cut ? BT_ROUNDED_DOWN : BT_FITS_EXACTLY;
}

/* A magnitude cut to a float's precision: digits * 2^exponent, and what was cut off. */
typedef struct cut_float {
    uint64_t digits;
    int exponent;
    bool has_half, has_less;
} cut_float;

static cut_float cut_to_precision(const bt_exact *number, int precision, int lowest_exponent) {
    if (bit_length(number->limbs, BT_EXACT_LIMBS) == 0) return (cut_float){0};
    double size = rough_log2(number);
    if (size > DBL_MAX_EXP + 8) return (cut_float){1, DBL_MAX_EXP, false, true};
    if (size < lowest_exponent - 2) return (cut_float){0, lowest_exponent, false, true};

    int exponent = (int)floor(size) - 58; /* Leaves 58 or 59 bits, more than any float has. */
    bt_exact scaled = *number;
    scaled.twos -= exponent;
    uint32_t limbs[SCRATCH_LIMBS];
    bool is_cut = whole_part(&scaled, 1, limbs);
    uint64_t digits = (uint64_t)limbs[1] << 32 | limbs[0];
    int extra = BT_MAX(BT_MAX(bit_length(limbs, 2) - precision, lowest_exponent - exponent), 1);
    uint64_t half = (uint64_t)1 << (extra - 1);
    return (cut_float){digits >> extra, exponent + extra, (digits & half) != 0,
                       is_cut || (digits & (half - 1)) != 0};
}

bt_fit bt_exact_floor_double(const bt_exact *number, double *out) {
    cut_float cut = cut_to_precision(number, DBL_MANT_DIG, DBL_MIN_EXP - DBL_MANT_DIG);
    bool is_cut = cut.has_half || cut.has_less;
    double magnitude = ldexp((double)(cut.digits + (is_cut && number->is_negative)), cut.exponent);
    *out = number->is_negative ? -magnitude : fmin(magnitude, DBL_MAX);
    return is_cut || isinf(magnitude) ? BT_ROUNDED_DOWN : BT_FITS_EXACTLY;
}

static cut_float cut_to_type(const bt_exact *number, const batten_schema *type) {
    switch (type->type) {
    case BATTEN_TYPE_FLOAT64:
        return cut_to_precision(number, DBL_MANT_DIG, DBL_MIN_EXP - DBL_MANT_DIG);
    case BATTEN_TYPE_FLOAT32:
        return cut_to_precision(number, FLT_MANT_DIG, FLT_MIN_EXP - FLT_MANT_DIG);
    case BATTEN_TYPE_FLOAT16: return cut_to_precision(number, 11, -24);
    default: return cut_to_precision(number, 8, FLT_MIN_EXP - 8); /* bfloat16 */
    }
}

double bt_exact_round(const bt_exact *number, const batten_schema *type) {
    cut_float cut = cut_to_type(number, type);
    bool rounds_up = cut.has_half && (cut.has_less || (cut.digits & 1));
    double magnitude = ldexp((double)(cut.digits + rounds_up), cut.exponent);
    return number->is_negative ? -magnitude : magnitude;
}
