/* Operands that were given as text. Nothing here depends on the locale. */
#include <math.h>
#include <strings.h>

#include "filter/operand.h"

enum { MAX_EXPONENT = 100000000, NANOSECOND_DIGITS = 9 };

static bool take_digit(batten_bytes *text, uint32_t *digit) {
    if (text->size == 0) return false;
    *digit = text->data[0] - (uint32_t)'0';
    return *digit <= 9 && bt_bytes_take(text, 1) != NULL;
}

/* Whether there was a minus. */
static bool take_sign(batten_bytes *text) {
    return !bt_take_one_of(text, "+") && bt_take_one_of(text, "-");
}

static bool is_word(batten_bytes text, const char *word) {
    return text.size == strlen(word) && strncasecmp((const char *)text.data, word, text.size) == 0;
}

static bool take_exponent(batten_bytes *text, int64_t *out) {
    bool is_negative = take_sign(text);
    size_t size = text->size;
    int64_t value = 0;
    for (uint32_t digit; take_digit(text, &digit);)
        value = BT_MIN(value * 10 + digit, MAX_EXPONENT);
    *out += is_negative ? -value : value;
    return text->size < size;
}

static bool take_number(batten_bytes *text, bt_exact *out) {
    *out = (bt_exact){.is_negative = take_sign(text)};
    bool has_digit = false, has_point = false;
    for (;;) {
        uint32_t digit;
        if (take_digit(text, &digit)) {
            if (!bt_exact_grow(out, 10, digit)) return false;
            has_digit = true;
            out->tens -= has_point;
        } else if (!has_point && bt_take_one_of(text, ".")) {
            has_point = true;
        } else {
            return has_digit && (!bt_take_one_of(text, "eE") || take_exponent(text, &out->tens));
        }
    }
}

static bool parse_number(batten_bytes text, const batten_schema *type, bt_operand *out) {
    batten_bytes word = text;
    bool is_negative = take_sign(&word);
    if (is_word(word, "nan") || is_word(word, "inf") || is_word(word, "infinity")) {
        double magnitude = is_word(word, "nan") ? (double)NAN : (double)INFINITY;
        *out = (bt_operand){.kind = BT_OPERAND_REAL, .real = is_negative ? -magnitude : magnitude};
        return true;
    }
    if (!take_number(&text, &out->exact) || text.size > 0) return false;
    if (bt_is_real(type)) {
        out->kind = BT_OPERAND_REAL;
        out->real = bt_exact_round(&out->exact, type);
    }
    return true;
}

static bool parse_duration(batten_bytes text, bt_exact *out) {
    static const struct {
        const char *name;
        uint32_t factor;
        int tens;
    } units[] = {{"ns", 1, -9}, {"us", 1, -6},  {"ms", 1, -3},
                 {"s", 1, 0},   {"min", 60, 0}, {"h", 3600, 0}};
    if (!take_number(&text, out)) return false;
    for (size_t i = 0; i < BT_COUNT_OF(units); i++) {
        if (!is_word(text, units[i].name)) continue;
        out->tens += units[i].tens;
        return bt_exact_grow(out, units[i].factor, 0);
    }
    return false;
}

static bool parse_moment(batten_bytes text, batten_type type, bt_exact *out) {
    bt_moment moment;
    if (!bt_parse_moment(type, text, &moment)) return false;
    batten_bytes count = {(const uint8_t *)&moment.nanoseconds, sizeof moment.nanoseconds};
    *out = bt_exact_from_wide(bt_wide_load(count, true));
    out->tens = -NANOSECOND_DIGITS;
    return true;
}

bool bt_operand_parse(batten_bytes text, const batten_schema *type, bt_operand *out) {
    *out = (bt_operand){.kind = BT_OPERAND_EXACT};
    switch (bt_family_of(type)) {
    case BT_FAMILY_BOOL:
        out->exact.limbs[0] = is_word(text, "true") || is_word(text, "1");
        return out->exact.limbs[0] || is_word(text, "false") || is_word(text, "0");
    case BT_FAMILY_NUMBER: return parse_number(text, type, out);
    case BT_FAMILY_INSTANT:
    case BT_FAMILY_TIME_OF_DAY: return parse_moment(text, type->type, &out->exact);
    case BT_FAMILY_DURATION:
        return parse_duration(text, &out->exact) || parse_moment(text, type->type, &out->exact);
    default:
        *out = (bt_operand){.kind = BT_OPERAND_BYTES, .bytes = text};
        if (!bt_is_uuid(type)) return true;
        out->bytes = (batten_bytes){out->uuid, BT_UUID_SIZE};
        return bt_parse_uuid(text, out->uuid);
    }
}
