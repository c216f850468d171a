#include "scalar/time_text.h"

/* Dates are counted in eras, with years that start in March, as in Howard Hinnant's
 * "chrono-Compatible Low-Level Date Algorithms". The lengths of the months then follow a line, (153
 * m + 2) / 5. */
enum {
    DAYS_PER_ERA = 146097,    /* The calendar repeats every 400 years. */
    EPOCH_FROM_MARCH = 719468 /* Days from 0000-03-01. */
};

#define NANOS_PER_SECOND INT64_C(1000000000)

static const int64_t units_per_second[] = {1, 1000, 1000000, NANOS_PER_SECOND};

static int64_t floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}

static int64_t floor_remainder(int64_t value, int64_t divisor) {
    return value % divisor + (value % divisor < 0 ? divisor : 0);
}

static int64_t days_before_year(int64_t year_of_era) {
    return year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + year_of_era / 400;
}

static int days_before_month(int months_after_march) {
    return (153 * months_after_march + 2) / 5;
}

int64_t bt_days_from_date(int64_t year, int month, int day) {
    BT_ASSERT(month >= 1 && month <= 12);
    year -= month <= 2;
    return floor_divide(year, 400) * DAYS_PER_ERA + days_before_year(floor_remainder(year, 400)) +
           days_before_month((month + 9) % 12) + day - 1 - EPOCH_FROM_MARCH;
}

static inline void put_padded(bt_vec *out, const char *prefix, uint64_t value, size_t width) {
    size_t count = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10) count++;
    count = BT_MAX(count, width);
    if (*prefix) bt_vec_append_byte(out, (uint8_t)*prefix);
    uint8_t *digits = bt_vec_extend(out, count);
    for (; digits && count > 0; value /= 10) digits[--count] = (uint8_t)('0' + value % 10);
}

static void put_date(bt_vec *out, int64_t days) {
    days += EPOCH_FROM_MARCH;
    int64_t day_of_era = floor_remainder(days, DAYS_PER_ERA);
    int64_t year = day_of_era / 365;
    if (days_before_year(year) > day_of_era) year--;
    int day_of_year = (int)(day_of_era - days_before_year(year));
    int months_after_march = (5 * day_of_year + 2) / 153;
    year += floor_divide(days, DAYS_PER_ERA) * 400 + (months_after_march >= 10);

    const char *sign = year < 0 ? "-" : year > 9999 ? "+" : "";
    put_padded(out, sign, (uint64_t)(year < 0 ? -year : year), 4);
    put_padded(out, "-", (uint64_t)(months_after_march + 2) % 12 + 1, 2);
    put_padded(out, "-", (uint64_t)(day_of_year - days_before_month(months_after_march)) + 1, 2);
}

/* Nothing for whole seconds, and else every digit of the unit. */
static void put_fraction(bt_vec *out, uint64_t value, batten_time_unit unit) {
    uint64_t fraction = value % (uint64_t)units_per_second[unit];
    if (fraction > 0) put_padded(out, ".", fraction, 3 * (size_t)unit);
}

static void put_clock(bt_vec *out, const char *prefix, uint64_t value, batten_time_unit unit) {
    uint64_t seconds = value / (uint64_t)units_per_second[unit];
    put_padded(out, prefix, seconds / 3600, 2);
    put_padded(out, ":", seconds / 60 % 60, 2);
    put_padded(out, ":", seconds % 60, 2);
    put_fraction(out, value, unit);
}

static batten_time_unit unit_of(const batten_schema *field) {
    return field->type == BATTEN_TYPE_DATE64 ? BATTEN_MILLISECONDS : field->unit;
}

static bool has_zone(const batten_schema *field) {
    return field->type == BATTEN_TYPE_TIMESTAMP && field->time_zone[0] != '\0';
}

void bt_temporal_to_text(const batten_schema *field, int64_t value, bt_vec *out) {
    BT_ASSERT(bt_is_temporal(field->type));
    batten_time_unit unit = unit_of(field);
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    switch (field->type) {
    case BATTEN_TYPE_DATE32: put_date(out, value); break;
    case BATTEN_TYPE_TIME32:
    case BATTEN_TYPE_TIME64: put_clock(out, value < 0 ? "-" : "", size, unit); break;
    case BATTEN_TYPE_DURATION:
        bt_vec_append(out, value < 0 ? "-P" : "P", value < 0 ? 2 : 1);
        put_padded(out, "T", size / (uint64_t)units_per_second[unit], 1);
        put_fraction(out, size, unit);
        bt_vec_append_byte(out, 'S');
        break;
    default: {
        int64_t per_day = units_per_second[unit] * BT_SECONDS_PER_DAY;
        uint64_t clock = (uint64_t)floor_remainder(value, per_day);
        put_date(out, floor_divide(value, per_day));
        if (field->type == BATTEN_TYPE_TIMESTAMP || clock > 0) put_clock(out, "T", clock, unit);
        if (has_zone(field)) bt_vec_append_byte(out, 'Z');
    }
    }
}

static bool at_digit(const batten_bytes *text) {
    return text->size > 0 && text->data[0] >= '0' && text->data[0] <= '9';
}

static bool take_number(batten_bytes *text, int min_digits, int max_digits, bt_int128 *out) {
    int count = 0;
    for (*out = 0; count < max_digits && at_digit(text); count++)
        *out = *out * 10 + (*bt_bytes_take(text, 1) - '0');
    return count >= min_digits;
}

/* The functions below add what they read to `*nanos`. */

static bool take_fraction(batten_bytes *text, bt_int128 *nanos) {
    if (!bt_take_one_of(text, ".,")) return true;
    if (!at_digit(text)) return false;
    for (int64_t worth = NANOS_PER_SECOND / 10; at_digit(text); worth /= 10) {
        int digit = *bt_bytes_take(text, 1) - '0';
        if (worth == 0 && digit != 0) return false;
        *nanos += digit * worth;
    }
    return true;
}

static bool take_date(batten_bytes *text, bt_int128 *nanos) {
    bool is_negative = bt_take_one_of(text, "-");
    bool is_signed = is_negative || bt_take_one_of(text, "+");
    bt_int128 year, month, day;
    if (!take_number(text, 4, is_signed ? 12 : 4, &year) || !bt_take_one_of(text, "-") ||
        !take_number(text, 2, 2, &month) || !bt_take_one_of(text, "-") ||
        !take_number(text, 2, 2, &day) || month < 1 || month > 12 || day < 1)
        return false;
    if (is_negative) year = -year;
    int64_t days = bt_days_from_date((int64_t)year, (int)month, (int)day);
    *nanos += (bt_int128)days * BT_SECONDS_PER_DAY * NANOS_PER_SECOND;
    return days < bt_days_from_date((int64_t)year + (month == 12), (int)month % 12 + 1, 1);
}

static bool take_clock(batten_bytes *text, bt_int128 *nanos) {
    bt_int128 hours, minutes, seconds = 0;
    if (!take_number(text, 2, 2, &hours) || !bt_take_one_of(text, ":") ||
        !take_number(text, 2, 2, &minutes))
        return false;
    if (bt_take_one_of(text, ":") &&
        !(take_number(text, 2, 2, &seconds) && take_fraction(text, nanos)))
        return false;
    *nanos += (hours * 3600 + minutes * 60 + seconds) * NANOS_PER_SECOND;
    return hours < 24 && minutes < 60 && seconds < 60;
}

static bool take_zone(batten_bytes *text, bt_int128 *nanos) {
    if (bt_take_one_of(text, "Zz")) return true;
    bool is_behind = bt_take_one_of(text, "-");
    bt_int128 hours, minutes = 0;
    if (!(is_behind || bt_take_one_of(text, "+")) || !take_number(text, 2, 2, &hours)) return false;
    if ((bt_take_one_of(text, ":") || text->size > 0) && !take_number(text, 2, 2, &minutes))
        return false;
    *nanos += (is_behind ? 1 : -1) * (hours * 3600 + minutes * 60) * NANOS_PER_SECOND;
    return hours < 24 && minutes < 60;
}

/* Days, hours, minutes and seconds. Months and years have no fixed length. */
static bool take_duration(batten_bytes *text, bt_int128 *nanos) {
    static const struct {
        const char *letter;
        int seconds;
    } parts[] = {{"D", BT_SECONDS_PER_DAY}, {"H", 3600}, {"M", 60}, {"S", 1}};
    bool is_negative = bt_take_one_of(text, "-"), has_part = false;
    if (!bt_take_one_of(text, "P")) return false;
    for (size_t i = 0; i < BT_COUNT_OF(parts); i++) {
        if (i == 1 && !bt_take_one_of(text, "T")) break;
        batten_bytes rest = *text;
        bt_int128 count, fraction = 0;
        if (!take_number(&rest, 1, 20, &count) || !take_fraction(&rest, &fraction) ||
            !bt_take_one_of(&rest, parts[i].letter))
            continue;
        *nanos += (count * NANOS_PER_SECOND + fraction) * parts[i].seconds;
        *text = rest;
        has_part = true;
    }
    if (is_negative) *nanos = -*nanos;
    return has_part;
}

static bool is_time_of_day(batten_type type) {
    return type == BATTEN_TYPE_TIME32 || type == BATTEN_TYPE_TIME64;
}

bool bt_parse_moment(batten_type type, batten_bytes text, bt_moment *out) {
    *out = (bt_moment){0};
    bt_int128 *nanos = &out->nanoseconds;
    if (type == BATTEN_TYPE_DURATION) return take_duration(&text, nanos) && text.size == 0;
    if (is_time_of_day(type)) return take_clock(&text, nanos) && text.size == 0;
    if (!take_date(&text, nanos)) return false;
    out->names_time = bt_take_one_of(&text, "Tt ");
    if (out->names_time && !take_clock(&text, nanos)) return false;
    out->names_zone = text.size > 0;
    return !out->names_zone || (take_zone(&text, nanos) && text.size == 0);
}

static const char *malformed(batten_type type) {
    if (type == BATTEN_TYPE_DURATION) return "is not a duration like PT90.5S";
    if (type == BATTEN_TYPE_TIMESTAMP) return "is not a timestamp like 2024-12-31T23:59:30.5";
    return is_time_of_day(type) ? "is not a time like 23:59:30.5" : "is not a date like 2024-12-31";
}

const char *bt_parse_temporal(const batten_schema *field, batten_bytes text, int64_t *out) {
    bt_moment moment;
    if (!bt_parse_moment(field->type, text, &moment)) return malformed(field->type);
    if (moment.names_zone != has_zone(field)) {
        return moment.names_zone
                   ? "has a time zone, and the field has none"
                   : "needs a time zone, such as Z or +02:00, because the field has one";
    }
    bt_int128 nanos = moment.nanoseconds;
    bool in_days = field->type == BATTEN_TYPE_DATE32;
    int64_t step = in_days ? BT_SECONDS_PER_DAY * NANOS_PER_SECOND
                           : NANOS_PER_SECOND / units_per_second[unit_of(field)];
    if (nanos % step != 0) return "is finer than the field's unit";
    bt_int128 count = nanos / step, limit = in_days ? INT32_MAX : INT64_MAX;
    if (count > limit || count < -limit - 1) return "is beyond the field's range";
    *out = (int64_t)count;
    return NULL;
}
