/* Whole JSON documents: looking into them, and printing them back. */
#include "support/check.h"

#include "codec/json.h"

static bt_json *parse(const char *text) {
    bt_json *root;
    assert_ok(bt_json_parse(bt_text(text), &root, &test_error));
    return root;
}

static void assert_prints(const bt_json *root, bt_json_edit *edits, size_t count,
                          const char *wanted) {
    bt_vec text = {0};
    bt_json_print_edited(root, edits, count, &text);
    bt_vec_append_byte(&text, 0);
    assert_string_equal((const char *)text.data, wanted);
    bt_vec_free(&text);
}

static void documents_print_as_they_were_written(void **state) {
    (void)state;
    const char *cases[][2] = {
        {"[1.10, -0, 1e400, 123456789012345678901234567890, NaN, {}, [], \"\"]"},
        {"{\"a\": 1, \"a\": {\"12345678\": \"\\u0000\\n\"}}"},
        {"5"},
        {" \"\\ud83d\\ude00\\/\" ", "\"\xF0\x9F\x98\x80/\""},
        {"{'a': [True, NULL,], /* b */ } // c", "{\"a\": [true, null]}"},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        bt_json *root = parse(cases[i][0]);
        assert_prints(root, NULL, 0, cases[i][cases[i][1] != NULL]);
        bt_free(root);
    }
}

static void what_is_not_json_is_refused(void **state) {
    (void)state;
    const char *cases[] = {"",    "[",       "[1 2]", "[,]",      "{\"a\"}", "{\"a\":}", "{1: 2}",
                           "[1}", "\"\\x\"", "\"a",   "\"\\u1\"", "1 2",     "]",        "1e"};
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        bt_json *root;
        assert_fails(bt_json_parse(bt_text(cases[i]), &root, &test_error), BATTEN_CORRUPT,
                     "not JSON");
        assert_null(root);
    }
}

static void integers_are_read_only_where_they_fit(void **state) {
    (void)state;
    bt_json *root = parse("{\"low\": -9223372036854775808, \"top\": 18446744073709551615,"
                          " \"over\": 18446744073709551616, \"real\": 1.0, \"none\": null}");
    int64_t number;
    uint64_t big;
    assert_true(bt_json_int64(bt_json_get(root, "low"), &number) && number == INT64_MIN);
    assert_true(bt_json_uint64(bt_json_get(root, "top"), &big) && big == UINT64_MAX);
    assert_false(bt_json_int64(bt_json_get(root, "top"), &number));
    assert_false(bt_json_uint64(bt_json_get(root, "low"), &big));
    assert_false(bt_json_uint64(bt_json_get(root, "over"), &big));
    assert_false(bt_json_int64(bt_json_get(root, "real"), &number));
    assert_null(bt_json_get(bt_json_get(root, "none"), "deeper"));
    bt_free(root);
}

static void edits_change_only_their_targets(void **state) {
    (void)state;
    bt_json *root = parse("{\"a\": 1, \"b\": [2, 3], \"c\": {}, \"d\": 0.10}");
    bt_json_edit edits[] = {
        {BT_JSON_APPEND, bt_json_get(root, "c"), bt_text("\"e\": 4")},
        {BT_JSON_REPLACE, bt_json_first(bt_json_get(root, "b")), bt_text("\"two\"")},
        {BT_JSON_REMOVE, bt_json_get(root, "a")},
        {BT_JSON_REMOVE, bt_json_get(root, "absent")},
    };
    assert_prints(root, edits, BT_COUNT_OF(edits),
                  "{\"b\": [\"two\", 3], \"c\": {\"e\": 4}, \"d\": 0.10}");
    bt_free(root);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(documents_print_as_they_were_written),
        cmocka_unit_test(what_is_not_json_is_refused),
        cmocka_unit_test(integers_are_read_only_where_they_fit),
        cmocka_unit_test(edits_change_only_their_targets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
