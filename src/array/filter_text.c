/* Operands that were given as text. Nothing here depends on the locale. */
#include <math.h>
#include <strings.h>

#include "array/filter_operand.h"

enum { MAX_EXPONENT = 100000000, NANOSECOND_DIGITS = 9 };

static bool take_one_of(batten_bytes *text, const char *characters) {
    if (text->size == 0 || text->data[0] == 0 || !strchr(characters, text->data[0])) return false;
    return bt_bytes_take(text, 1) != NULL;
}

static bool take_digit(batten_bytes *text, uint32_t *digit) {
    if (text->size == 0) return false;
    *digit = text->data[0] - (uint32_t)'0';
    return *digit <= 9 && bt_bytes_take(text, 1) != NULL;
}

/* Whether there was a minus. */
static bool take_sign(batten_bytes *text) {
    return !take_one_of(text, "+") && take_one_of(text, "-");
}

static bool is_word(batten_bytes text, const char *word) {
    return text.size == strlen(word) && strncasecmp((const char *)text.data, word, text.size) == 0;
}

/* Exactly `digits` digits, whose value is at most `highest`. */
static bool take_field(batten_bytes *text, int digits, int64_t highest, int64_t *out) {
    *out = 0;
    for (uint32_t digit; digits > 0 && take_digit(text, &digit); digits--) *out = *out * 10 + digit;
    return digits == 0 && *out <= highest;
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
        } else if (!has_point && take_one_of(text, ".")) {
            has_point = true;
        } else {
            return has_digit && (!take_one_of(text, "eE") || take_exponent(text, &out->tens));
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

typedef struct moment {
    int64_t seconds, nanoseconds;
} moment;

static bool is_leap(int64_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* Since the start of year 0, which was a leap year. */
static int64_t days_before(int64_t year) {
    return 365 * year + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
}

static bool take_date(batten_bytes *text, moment *out) {
    int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    int64_t year, month, day;
    if (!take_field(text, 4, 9999, &year) || !take_one_of(text, "-")) return false;
    if (!take_field(text, 2, 12, &month) || month == 0 || !take_one_of(text, "-")) return false;
    lengths[1] += is_leap(year);
    if (!take_field(text, 2, lengths[month - 1], &day) || day == 0) return false;
    int64_t days = days_before(year) - days_before(1970) + day - 1;
    for (int64_t i = 0; i < month - 1; i++) days += lengths[i];
    out->seconds += days * BT_SECONDS_PER_DAY;
    return true;
}

static bool take_time(batten_bytes *text, moment *out) {
    int64_t hour, minute, second = 0;
    if (!take_field(text, 2, 23, &hour) || !take_one_of(text, ":")) return false;
    if (!take_field(text, 2, 59, &minute)) return false;
    bool has_seconds = take_one_of(text, ":");
    if (has_seconds && !take_field(text, 2, 59, &second)) return false;
    out->seconds += hour * 3600 + minute * 60 + second;
    if (!has_seconds || !take_one_of(text, ".")) return true;
    size_t size = text->size;
    for (int i = 0; i < NANOSECOND_DIGITS; i++) {
        uint32_t digit;
        out->nanoseconds = out->nanoseconds * 10 + (take_digit(text, &digit) ? digit : 0);
    }
    return text->size < size;
}

static bool take_offset(batten_bytes *text, moment *out) {
    if (text->size == 0 || take_one_of(text, "Zz")) return true;
    bool is_west = take_one_of(text, "-");
    int64_t hours, minutes = 0;
    if ((!is_west && !take_one_of(text, "+")) || !take_field(text, 2, 23, &hours)) return false;
    bool has_minutes = take_one_of(text, ":") || text->size > 0;
    if (has_minutes && !take_field(text, 2, 59, &minutes)) return false;
    out->seconds += (is_west ? 60 : -60) * (hours * 60 + minutes);
    return true;
}

static bool parse_moment(batten_bytes text, bool has_date, bt_exact *out) {
    moment when = {0};
    if (has_date && !take_date(&text, &when)) return false;
    bool has_time = !has_date || take_one_of(&text, "Tt ");
    if (has_time && !take_time(&text, &when)) return false;
    if ((has_date && has_time && !take_offset(&text, &when)) || text.size > 0) return false;

    const int64_t billion = 1000000000;
    bool is_negative = when.seconds < 0;
    if (is_negative) when = (moment){-when.seconds - 1, billion - when.nanoseconds};
    *out = bt_exact_from_wide((bt_wide){{(uint64_t)when.seconds}});
    out->is_negative = is_negative;
    out->tens = -NANOSECOND_DIGITS;
    return bt_exact_grow(out, (uint32_t)billion, (uint32_t)when.nanoseconds);
}

bool bt_operand_parse(batten_bytes text, const batten_schema *type, bt_operand *out) {
    *out = (bt_operand){.kind = BT_OPERAND_EXACT};
    switch (bt_family_of(type)) {
    case BT_FAMILY_BOOL:
        out->exact.limbs[0] = is_word(text, "true") || is_word(text, "1");
        return out->exact.limbs[0] || is_word(text, "false") || is_word(text, "0");
    case BT_FAMILY_NUMBER: return parse_number(text, type, out);
    case BT_FAMILY_INSTANT: return parse_moment(text, true, &out->exact);
    case BT_FAMILY_TIME_OF_DAY: return parse_moment(text, false, &out->exact);
    case BT_FAMILY_DURATION: return parse_duration(text, &out->exact);
    default: *out = (bt_operand){.kind = BT_OPERAND_BYTES, .bytes = text}; return true;
    }
}
