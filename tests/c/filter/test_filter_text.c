/* Operands that are given as text. The C library's strtod() and gmtime_r() are the judges. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "filter/operand.h"
#include "support/check.h"

static bool parse(const char *text, batten_type type, bt_operand *out) {
    return bt_operand_parse(bt_text(text), &(batten_schema){.type = type, .time_zone = ""}, out);
}

/* The text's value in units of 10^-tens, which must be whole. */
static int64_t whole(const char *text, batten_type type, int64_t tens) {
    bt_operand operand;
    bt_wide value;
    assert_true(parse(text, type, &operand));
    assert_int_equal(bt_decimal_floor(&operand.exact, tens, 1, &value, sizeof value),
                     BT_FITS_EXACTLY);
    return (int64_t)value.words[0];
}

static void check_rounding(const char *text) {
    bt_operand wide = {0}, narrow = {0};
    assert_true(parse(text, BATTEN_TYPE_FLOAT64, &wide) &&
                parse(text, BATTEN_TYPE_FLOAT32, &narrow));
    if (wide.real != strtod(text, NULL)) fail_msg("%s became %.17g", text, wide.real);
    float wanted = strtof(text, NULL);
    if (!isinf(wanted) && narrow.real != (double)wanted)
        fail_msg("%s became %.9g", text, narrow.real);
}

static void test_numbers_round_to_a_float_fields_width(void **state) {
    (void)state;
    const char *edges[] = {"0",
                           "-0.0",
                           ".5",
                           "5.",
                           "9007199254740993",
                           "9007199254740993.0000001",
                           "16777217",
                           "4.9e-324",
                           "2.4e-324",
                           "2.5e-324",
                           "1.7976931348623158e308",
                           "1.8e308",
                           "1e-99999999999",
                           "1E+99999999999",
                           "-inf"};
    for (size_t i = 0; i < BT_COUNT_OF(edges); i++) check_rounding(edges[i]);
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        char text[80];
        unsigned long long digits = test_random(&seed) >> (test_random(&seed) % 64);
        int range = i % 2 ? 50 : 345,
            exponent = (int)(test_random(&seed) % (2 * (unsigned)range)) - range;
        (void)snprintf(text, sizeof text, "%s%llu.%de%d", i % 3 ? "" : "-", digits, i, exponent);
        check_rounding(text);
    }
}

static void test_other_numbers_are_exact(void **state) {
    (void)state;
    assert_int_equal(whole("9223372036854775807", BATTEN_TYPE_INT64, 0), INT64_MAX);
    assert_int_equal(whole("-1.5e3", BATTEN_TYPE_INT32, 0), -1500);
    assert_int_equal(whole("0.10", BATTEN_TYPE_DECIMAL128, 2), 10);
    assert_int_equal(whole("TRUE", BATTEN_TYPE_BOOL, 0), 1);
    assert_int_equal(whole("1.5min", BATTEN_TYPE_DURATION, 0), 90);
    assert_int_equal(whole("-7ns", BATTEN_TYPE_DURATION, 9), -7);
    assert_int_equal(whole("-PT90.500S", BATTEN_TYPE_DURATION, 3), -90500);
    assert_int_equal(whole("+10000-01-01", BATTEN_TYPE_DATE32, 0), 253402300800);
    assert_int_equal(whole("12:30:00.25", BATTEN_TYPE_TIME32, 3), 45000250);
    assert_int_equal(whole("1969-12-31 23:59:59.75", BATTEN_TYPE_TIMESTAMP, 3), -250);
    assert_int_equal(whole("1970-01-01T01:30+01:30", BATTEN_TYPE_TIMESTAMP, 0), 0);
    assert_int_equal(whole("1970-01-01T00:00:00-08", BATTEN_TYPE_TIMESTAMP, 0), 8 * 3600);
}

static void test_dates_are_those_of_the_calendar(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 2000; i++) {
        time_t second = (time_t)(test_random(&seed) % 300000000000) - 62000000000;
        struct tm date;
        assert_non_null(gmtime_r(&second, &date));
        char text[80];
        (void)snprintf(text, sizeof text, "%04d-%02d-%02dT%02d:%02d:%02dZ", date.tm_year + 1900,
                       date.tm_mon + 1, date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec);
        assert_int_equal(whole(text, BATTEN_TYPE_TIMESTAMP, 0), second);
    }
}

static void test_what_is_no_value_is_refused(void **state) {
    (void)state;
    const struct {
        const char *text;
        batten_type type;
    } cases[] = {{"", BATTEN_TYPE_INT8},
                 {".", BATTEN_TYPE_FLOAT32},
                 {"1e", BATTEN_TYPE_INT8},
                 {"1.2.3", BATTEN_TYPE_INT8},
                 {"0x10", BATTEN_TYPE_INT8},
                 {"yes", BATTEN_TYPE_BOOL},
                 {"2023-02-29", BATTEN_TYPE_DATE32},
                 {"2023-13-01", BATTEN_TYPE_DATE32},
                 {"2023-01-01T", BATTEN_TYPE_TIMESTAMP},
                 {"24:00", BATTEN_TYPE_TIME32},
                 {"00:00:00.1234567891", BATTEN_TYPE_TIME64},
                 {"5", BATTEN_TYPE_DURATION}};
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        bt_operand operand;
        if (parse(cases[i].text, cases[i].type, &operand)) fail_msg("took '%s'", cases[i].text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_round_to_a_float_fields_width),
        cmocka_unit_test(test_other_numbers_are_exact),
        cmocka_unit_test(test_dates_are_those_of_the_calendar),
        cmocka_unit_test(test_what_is_no_value_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
