#include "scalar/decimal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/limbs.h"
#include "base/text.h"
#include "scalar/charconv.h"
#include "scalar/number_text.h"

enum {
    MAX_WIDTH = 32,            /* Of an integer, in bytes. */
    MAX_INTEGER_DIGITS = 78,   /* Of an integer that wide. */
    MAX_LIMBS = 9,             /* They hold any number of that many digits. */
    MAX_DOUBLE_DIGITS = 767,   /* In the exact decimal form of any double. */
    MAX_EXPONENT = 1000000000, /* A larger one is out of every range just the same. */
    GROUP_DIGITS = 9,          /* As many as one limb holds. */
    GROUP = 1000000000
};

/* Text. */

/* Multiplies by ten, and adds the digit. */
static void push_digit(bt_decimal *decimal, char digit) {
    if (decimal->count == BT_DECIMAL_CAPACITY) {
        char *last = &decimal->digits[BT_DECIMAL_CAPACITY - 1];
        if (digit != '0' && *last == '0') *last = '1';
        decimal->scale--;
    } else if (digit != '0' || decimal->count > 0) {
        decimal->digits[decimal->count++] = digit;
    }
}

static bool starts_with_digit(batten_bytes text) {
    return text.size > 0 && bt_is_digit(text.data[0]);
}

/* Returns how many digits there were. */
static int64_t take_digits(batten_bytes *text, bt_decimal *decimal) {
    int64_t count = 0;
    for (; starts_with_digit(*text); count++) push_digit(decimal, (char)*bt_bytes_take(text, 1));
    return count;
}

/* Moves past a sign, and says whether it was a minus. */
static bool take_sign(batten_bytes *text) {
    return !bt_take_one_of(text, "+") && bt_take_one_of(text, "-");
}

bool bt_decimal_take(batten_bytes *text, bt_decimal *out) {
    *out = (bt_decimal){.is_negative = take_sign(text)};
    int64_t whole_digits = take_digits(text, out);
    int64_t fraction_digits = bt_take_one_of(text, ".") ? take_digits(text, out) : 0;
    out->scale += fraction_digits;
    if (whole_digits + fraction_digits == 0) return false;
    if (!bt_take_one_of(text, "eE")) return true;

    bool is_negative = take_sign(text);
    if (!starts_with_digit(*text)) return false;
    int64_t exponent = 0;
    while (starts_with_digit(*text)) {
        int digit = *bt_bytes_take(text, 1) - '0';
        exponent = BT_MIN(exponent * 10 + digit, MAX_EXPONENT);
    }
    out->scale += is_negative ? exponent : -exponent;
    return true;
}

bool bt_decimal_parse(batten_bytes text, bt_decimal *out) {
    return bt_decimal_take(&text, out) && text.size == 0 && out->count <= BT_DECIMAL256_DIGITS;
}

size_t bt_decimal_to_text(const bt_decimal *decimal, char text[BATTEN_DECIMAL_TEXT_SIZE]) {
    const char *digits = decimal->count ? decimal->digits : "0";
    int count = BT_MAX(decimal->count, 1);
    if (decimal->scale < 0 || decimal->scale > BT_DECIMAL256_DIGITS) {
        return (size_t)snprintf(text, BATTEN_DECIMAL_TEXT_SIZE, "%s%.*sE%+" PRId64,
                                decimal->is_negative ? "-" : "", count, digits, -decimal->scale);
    }
    char *end = text;
    if (decimal->is_negative) *end++ = '-';
    int scale = (int)decimal->scale;
    for (int place = BT_MAX(count, scale + 1); place > 0; place--) {
        if (place == scale) *end++ = '.';
        *end++ = (char)(place > count ? '0' : digits[count - place]);
    }
    *end = 0;
    return (size_t)(end - text);
}

/* Integers. */

void bt_decimal_of_bytes(batten_bytes integer, bool is_signed, bt_decimal *out) {
    BT_ASSERT(integer.size > 0 && integer.size <= MAX_WIDTH);
    out->is_negative = is_signed && integer.data[integer.size - 1] >> 7;
    out->scale = 0;
    uint32_t limbs[MAX_LIMBS];
    size_t count = (integer.size + 3) / 4;
    memset(limbs, out->is_negative ? 0xFF : 0, sizeof limbs);
    memcpy(limbs, integer.data, integer.size);
    if (out->is_negative) bt_limbs_complement(limbs, count, true);

    char *end = out->digits + sizeof out->digits, *first = end;
    for (;;) {
        while (count > 0 && limbs[count - 1] == 0) count--;
        if (count == 0) break;
        uint32_t rest = bt_limbs_divide(limbs, count, GROUP);
        for (int i = 0; i < GROUP_DIGITS; i++, rest /= 10) *--first = (char)('0' + rest % 10);
    }
    while (first < end && *first == '0') first++;
    out->count = (int32_t)(end - first);
    memmove(out->digits, first, (size_t)out->count);
}

void bt_decimal_of_integer(bt_number integer, bt_decimal *out) {
    BT_ASSERT(integer.form != BT_FLOATING);
    batten_bytes bytes = {(const uint8_t *)&integer.big, sizeof integer.big};
    bt_decimal_of_bytes(bytes, integer.form == BT_SIGNED, out);
}

void bt_decimal_multiply(bt_decimal *decimal, uint32_t factor) {
    char product[BT_DECIMAL_CAPACITY + sizeof "4294967295"];
    char *end = product + sizeof product, *first = end;
    for (uint64_t carry = 0; decimal->count > 0 || carry > 0; carry /= 10) {
        if (decimal->count > 0)
            carry += (uint64_t)(decimal->digits[--decimal->count] - '0') * factor;
        *--first = (char)('0' + carry % 10);
    }
    while (first < end) push_digit(decimal, *first++);
}

/* How many digits decimal * 10^tens has before the point. */
static int64_t whole_digits(const bt_decimal *decimal, int64_t tens) {
    return decimal->count > 0 ? BT_MAX(decimal->count - decimal->scale + tens, 0) : 0;
}

bt_fit bt_decimal_floor(const bt_decimal *decimal, int64_t tens, uint32_t divisor, void *out,
                        size_t width) {
    BT_ASSERT(width % 4 == 0 && width > 0 && width <= MAX_WIDTH && divisor > 0);
    bt_fit beyond = decimal->is_negative ? BT_TOO_LOW : BT_TOO_HIGH;
    int64_t count = whole_digits(decimal, tens);
    if (count > MAX_INTEGER_DIGITS) return beyond;

    uint32_t limbs[MAX_LIMBS] = {0};
    for (int64_t i = 0; i < count;) {
        uint32_t factor = 1, group = 0;
        for (; i < count && factor < GROUP; i++, factor *= 10)
            group = group * 10 + (i < decimal->count ? (uint32_t)(decimal->digits[i] - '0') : 0);
        bt_limbs_grow(limbs, MAX_LIMBS, factor, group);
    }
    bool is_cut = divisor > 1 && bt_limbs_divide(limbs, MAX_LIMBS, divisor) != 0;
    for (int64_t i = count; i < decimal->count; i++) is_cut |= decimal->digits[i] != '0';
    if (decimal->is_negative) bt_limbs_complement(limbs, MAX_LIMBS, !is_cut);

    uint32_t sign = limbs[width / 4 - 1] >> 31 ? UINT32_MAX : 0;
    for (size_t i = width / 4; i < MAX_LIMBS; i++) {
        if (limbs[i] != sign) return beyond;
    }
    memcpy(out, limbs, width);
    return is_cut ? BT_ROUNDED_DOWN : BT_FITS_EXACTLY;
}

void bt_decimal_load(const batten_schema *schema, const uint8_t *element, bt_decimal *out) {
    bt_decimal_of_bytes((batten_bytes){element, bt_value_width(schema)}, true, out);
    out->scale = schema->scale;
}

bool bt_decimal_store(const bt_decimal *decimal, const batten_schema *schema, uint8_t *element) {
    /* Both limits count, since a stored schema may claim more digits than its width holds. */
    return whole_digits(decimal, schema->scale) <= schema->precision &&
           bt_decimal_floor(decimal, schema->scale, 1, element, bt_value_width(schema)) ==
               BT_FITS_EXACTLY;
}

/* Floats. */

void bt_decimal_of_double(double value, bt_decimal *out) {
    BT_ASSERT(isfinite(value));
    if (fabs(value) < 0x1p63 && value == trunc(value)) {
        bt_decimal_of_integer((bt_number){BT_SIGNED, .integer = (int64_t)value}, out);
        return;
    }
    char text[MAX_DOUBLE_DIGITS + sizeof "-.e-308"];
    size_t size = bt_chars_with_precision(value, MAX_DOUBLE_DIGITS - 1, text, sizeof text);
    bt_decimal_take(&(batten_bytes){(const uint8_t *)text, size}, out);
}

static int compare_magnitudes(const bt_decimal *a, const bt_decimal *b) {
    if (a->count == 0 || b->count == 0) return (a->count > 0) - (b->count > 0);
    int64_t longer = (a->count - a->scale) - (b->count - b->scale);
    if (longer != 0) return longer > 0 ? 1 : -1;
    for (int32_t i = 0; i < a->count || i < b->count; i++) {
        int order = (i < a->count ? a->digits[i] : '0') - (i < b->count ? b->digits[i] : '0');
        if (order != 0) return order;
    }
    return 0;
}

static double nearest_double(const bt_decimal *decimal) {
    char text[BT_DECIMAL_CAPACITY + sizeof "0e-9223372036854775808"] = "0";
    size_t size = 1 + (size_t)decimal->count;
    memcpy(text + 1, decimal->digits, (size_t)decimal->count);
    text[size++] = 'e';
    size += bt_signed_to_text(-decimal->scale, text + size);
    double magnitude;
    if (!bt_double_of_chars(text, size, &magnitude))
        magnitude = whole_digits(decimal, 0) > 0 ? INFINITY : 0;
    return decimal->is_negative ? -magnitude : magnitude;
}

bt_fit bt_decimal_floor_double(const bt_decimal *decimal, double *out) {
    *out = nearest_double(decimal);
    int order = -1;
    if (isfinite(*out)) {
        bt_decimal nearest;
        bt_decimal_of_double(*out, &nearest);
        order = compare_magnitudes(decimal, &nearest);
    }
    if (order == 0) return BT_FITS_EXACTLY;
    if ((order < 0) != decimal->is_negative) *out = nextafter(*out, -INFINITY);
    return BT_ROUNDED_DOWN;
}

double bt_decimal_round(const bt_decimal *decimal, batten_dtype dtype) {
    BT_ASSERT(bt_dtype_is_real(dtype));
    double nearest = nearest_double(decimal);
    if (dtype == BATTEN_DTYPE_FLOAT64 || isinf(nearest)) return nearest;
    /* Rounding twice to the nearest can go wrong. It cannot if the first step takes the neighbour
     * whose last bit is odd: Boldo and Melquiond's rounding to odd. */
    bt_number odd = {BT_FLOATING};
    if (bt_decimal_floor_double(decimal, &odd.real) == BT_ROUNDED_DOWN && odd.big % 2 == 0)
        odd.real = nextafter(odd.real, INFINITY);
    uint8_t element[sizeof(double)];
    if (!bt_number_store(odd, dtype, BT_ROUND_FLOATS, element)) return nearest;
    return bt_number_load(dtype, element).real;
}
