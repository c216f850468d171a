/* Decimals as strings of digits, in which rescaling and checking a precision are just counting. */
#include <inttypes.h>
#include <stdio.h>

#include "base/limbs.h"
#include "scalar/scalar.h"

enum { MAX_LIMBS = 8, GROUP_DIGITS = 9, GROUP = 1000000000, MAX_EXPONENT = 100000000 };

static bool is_digit(uint8_t byte) {
    return byte >= '0' && byte <= '9';
}

/* Moves past a sign, and says whether it was a minus. */
static bool take_sign(batten_bytes text, size_t *at) {
    if (*at == text.size || (text.data[*at] != '-' && text.data[*at] != '+')) return false;
    return text.data[(*at)++] == '-';
}

static bool parse_exponent(batten_bytes text, size_t at, int64_t *out) {
    *out = 0;
    if (at == text.size) return true;
    if (text.data[at] != 'e' && text.data[at] != 'E') return false;
    at++;
    bool is_negative = take_sign(text, &at);
    if (at == text.size) return false;
    for (; at < text.size; at++) {
        if (!is_digit(text.data[at]) || *out > MAX_EXPONENT) return false;
        *out = *out * 10 + (text.data[at] - '0');
    }
    if (is_negative) *out = -*out;
    return true;
}

bool bt_decimal_parse(batten_bytes text, bt_decimal *out) {
    size_t at = 0;
    *out = (bt_decimal){.is_negative = take_sign(text, &at)};
    bool has_point = false, has_digit = false;
    for (; at < text.size; at++) {
        uint8_t byte = text.data[at];
        if (byte == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (!is_digit(byte)) break;
        has_digit = true;
        out->scale += has_point;
        if (byte == '0' && out->count == 0) continue;
        if (out->count == BT_DECIMAL256_DIGITS) return false;
        out->digits[out->count++] = (char)byte;
    }
    int64_t exponent;
    if (!has_digit || !parse_exponent(text, at, &exponent)) return false;
    out->scale -= exponent;
    return true;
}

/* Sets the digits from a magnitude, which it uses up. */
static void take_digits(uint32_t *limbs, size_t count, bt_decimal *out) {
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

void bt_decimal_load(const batten_schema *schema, const uint8_t *element, bt_decimal *out) {
    uint32_t limbs[MAX_LIMBS];
    size_t width = bt_value_width(schema);
    memcpy(limbs, element, width);
    out->is_negative = element[width - 1] >> 7;
    out->scale = schema->scale;
    if (out->is_negative) bt_limbs_complement(limbs, width / 4, true);
    take_digits(limbs, width / 4, out);
}

void bt_decimal_of_integer(bt_number integer, bt_decimal *out) {
    out->is_negative = integer.form == BT_SIGNED && integer.integer < 0;
    out->scale = 0;
    uint64_t magnitude = out->is_negative ? 0 - integer.big : integer.big;
    take_digits((uint32_t[]){(uint32_t)magnitude, (uint32_t)(magnitude >> 32)}, 2, out);
}

bool bt_decimal_store(const bt_decimal *decimal, const batten_schema *schema, uint8_t *element) {
    int64_t count = decimal->count ? decimal->count + schema->scale - decimal->scale : 0;
    if (count > schema->precision) return false;
    for (int64_t i = BT_MAX(count, 0); i < decimal->count; i++) {
        if (decimal->digits[i] != '0') return false;
    }
    uint32_t limbs[MAX_LIMBS] = {0};
    size_t limb_count = bt_value_width(schema) / 4;
    for (int64_t i = 0; i < count; i++) {
        uint32_t digit = i < decimal->count ? (uint32_t)(decimal->digits[i] - '0') : 0;
        uint32_t carry = bt_limbs_grow(limbs, limb_count, 10, digit);
        /* A stored schema may claim more digits than its width holds. */
        if (carry || limbs[limb_count - 1] >> 31) return false;
    }
    if (decimal->is_negative) bt_limbs_complement(limbs, limb_count, true);
    memcpy(element, limbs, limb_count * 4);
    return true;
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
