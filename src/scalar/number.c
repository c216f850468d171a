#include "scalar/number.h"

#include <math.h>

#include "scalar/float8.h"

/* The bits after the point in the two 16-bit floats. The rest, but for the sign, is exponent. */
enum { HALF_FRACTION = 10, BRAIN_FRACTION = 7, SIGN_16 = 0x8000 };

static double widen_16(uint16_t bits, int fraction_bits) {
    int top = (1 << (15 - fraction_bits)) - 1, one = 1 << fraction_bits;
    int exponent = (bits >> fraction_bits) & top, fraction = bits & (one - 1);
    double magnitude;
    if (exponent == top) {
        magnitude = fraction ? NAN : INFINITY;
    } else {
        int power = BT_MAX(exponent, 1) - top / 2 - fraction_bits;
        double unit = bt_load_f64(&(uint64_t){(uint64_t)(power + 1023) << 52});
        magnitude = (exponent ? one + fraction : fraction) * unit;
    }
    return bits & SIGN_16 ? -magnitude : magnitude;
}

/* Rounds to the nearest, ties to even. */
static uint16_t narrow_16(double value, int fraction_bits) {
    int top = (1 << (15 - fraction_bits)) - 1, one = 1 << fraction_bits;
    int sign = signbit(value) ? SIGN_16 : 0, infinity = top * one;
    if (isnan(value)) return (uint16_t)(sign | infinity | one / 2);
    if (isinf(value)) return (uint16_t)(sign | infinity);
    if (value == 0) return (uint16_t)sign;
    int exponent = BT_MAX(ilogb(value) + top / 2, 1);
    int units = (int)nearbyint(ldexp(fabs(value), fraction_bits + top / 2 - exponent));
    /* The leading one, or a carry out of the fraction, adds to the exponent. */
    return (uint16_t)(sign | BT_MIN((exponent - 1) * one + units, infinity));
}

static inline bt_number integer(int64_t value) {
    return (bt_number){BT_SIGNED, .integer = value};
}

static inline bt_number real(double value) {
    return (bt_number){BT_FLOATING, .real = value};
}

static inline bt_number load(batten_dtype dtype, const uint8_t *element) {
    switch (dtype) {
    case BATTEN_DTYPE_INT8: return integer((int8_t)*element);
    case BATTEN_DTYPE_INT16: return integer(bt_load_i16(element));
    case BATTEN_DTYPE_INT32: return integer(bt_load_i32(element));
    case BATTEN_DTYPE_UINT8: return integer(*element);
    case BATTEN_DTYPE_UINT16: return integer(bt_load_u16(element));
    case BATTEN_DTYPE_UINT32: return integer(bt_load_u32(element));
    case BATTEN_DTYPE_UINT64: return bt_number_of_unsigned(bt_load_u64(element));
    case BATTEN_DTYPE_FLOAT16: return real(widen_16(bt_load_u16(element), HALF_FRACTION));
    case BATTEN_DTYPE_BFLOAT16: return real(widen_16(bt_load_u16(element), BRAIN_FRACTION));
    case BATTEN_DTYPE_FLOAT32: return real(bt_load_f32(element));
    case BATTEN_DTYPE_FLOAT64: return real(bt_load_f64(element));
    case BATTEN_DTYPE_INT64: return integer(bt_load_i64(element));
    default: return real(bt_float8_load(dtype, *element));
    }
}

static inline bool store_real(double value, batten_dtype dtype, bt_rounding rounding,
                              uint8_t *element) {
    switch (dtype) {
    case BATTEN_DTYPE_FLOAT64: bt_store_f64(element, value); return true;
    case BATTEN_DTYPE_FLOAT32: bt_store_f32(element, (float)value); break;
    case BATTEN_DTYPE_FLOAT16: bt_store_u16(element, narrow_16(value, HALF_FRACTION)); break;
    case BATTEN_DTYPE_BFLOAT16: bt_store_u16(element, narrow_16(value, BRAIN_FRACTION)); break;
    default:
        if (!bt_float8_round(dtype, value, element)) return false;
    }
    double stored = load(dtype, element).real;
    return stored == value || isnan(value) || (rounding == BT_ROUND_FLOATS && isfinite(stored));
}

/* False unless `value` is a whole number that 64 bits hold. */
static inline bool whole_number(double value, bt_number *out) {
    if (!(value >= -0x1p63 && value < 0x1p64)) return false;
    if (value >= 0x1p63) {
        *out = bt_number_of_unsigned((uint64_t)value);
        return true;
    }
    *out = integer((int64_t)value);
    return (double)out->integer == value;
}

static inline bool same_integer(bt_number a, bt_number b) {
    return a.form == b.form && a.big == b.big;
}

static inline bool store(bt_number number, batten_dtype dtype, bt_rounding rounding,
                         uint8_t *element) {
    if (!bt_dtype_is_real(dtype)) {
        if (number.form == BT_FLOATING && !whole_number(number.real, &number)) return false;
        bt_store_integer(element, bt_types[dtype].value_width, 0, number.integer);
        return same_integer(load(dtype, element), number);
    }
    if (number.form == BT_FLOATING) return store_real(number.real, dtype, rounding, element);
    double value = number.form == BT_SIGNED ? (double)number.integer : (double)number.big;
    bt_number back;
    return whole_number(value, &back) && same_integer(back, number) &&
           store_real(value, dtype, BT_EXACT, element);
}

bt_number bt_number_load(batten_dtype dtype, const uint8_t *element) {
    BT_ASSERT(bt_is_integer((batten_type)dtype) || bt_dtype_is_real(dtype));
    return load(dtype, element);
}

bool bt_number_store(bt_number number, batten_dtype dtype, bt_rounding rounding, uint8_t *element) {
    return store(number, dtype, rounding, element);
}

int64_t bt_numbers_convert(batten_dtype from, const uint8_t *source, int64_t count, batten_dtype to,
                           bt_rounding rounding, uint8_t *target) {
    size_t from_size = batten_dtype_size(from), to_size = batten_dtype_size(to);
    int64_t done = 0;
    for (; done < count; done++, source += from_size, target += to_size) {
        if (!store(load(from, source), to, rounding, target)) break;
    }
    return done;
}

batten_dtype bt_wider_number(batten_dtype a, batten_dtype b) {
    if (a == b) return a;
    batten_dtype low = BT_MIN(a, b), high = BT_MAX(a, b);
    if (bt_dtype_is_real(high)) {
        bool is_narrow =
            bt_dtype_is_real(low) && low != BATTEN_DTYPE_FLOAT64 && high != BATTEN_DTYPE_FLOAT64;
        return is_narrow ? BATTEN_DTYPE_FLOAT32 : BATTEN_DTYPE_FLOAT64;
    }
    if (high <= BATTEN_DTYPE_INT64 || low >= BATTEN_DTYPE_UINT8 || high == BATTEN_DTYPE_UINT64) {
        return high;
    }
    batten_dtype signed_for_high = (batten_dtype)(high - BATTEN_DTYPE_UINT8 + BATTEN_DTYPE_INT16);
    return BT_MAX(low, signed_for_high);
}
