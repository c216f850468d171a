/* What the command line cannot show of the JSON reader and writer. */
#include "support/check.h"

#include <errno.h>
#include <locale.h>

#include "base/vec.h"
#include "batten/json.h"

static const char sample[] =
    "\xEF\xBB\xBF[{\"a\": \"NaN\", \"s\": \"\\\\\\\"}\\ud83d\\ude00\"},\r\n"
    " {\"a\": 1.5,\r\n \"s\": \"\xF0\x9F\x98\x80\"}]\r\n"
    "{\"a\": 2, \"s\": [\"\"]}\n";

static int keep(void *text, const void *bytes, size_t size) {
    bt_vec_append(text, bytes, size);
    return ((bt_vec *)text)->failed ? ENOMEM : 0;
}

/* Feeds `text` in chunks of `step` bytes, and prints its records into `out`. With `is_eager` they
 * are taken after each chunk. */
static batten_status reprint(batten_bytes text, size_t step, bool is_eager, bt_vec *out) {
    batten_json_reader *reader;
    batten_schema *schema = NULL;
    batten_status status = batten_json_reader_new(NULL, &reader, &test_error);
    for (bool is_last = false; !is_last && status == BATTEN_OK;) {
        size_t size = BT_MIN(step, text.size);
        status = batten_json_reader_feed(reader, bt_bytes_take(&text, size), size, &test_error);
        if ((is_last = text.size == 0)) batten_json_reader_end_input(reader);
        for (batten_array *rows; status == BATTEN_OK && (is_eager || is_last);) {
            status = batten_json_reader_next(reader, schema, &rows, &test_error);
            if (!rows) break;
            batten_schema_release(schema);
            schema = batten_schema_retain(batten_array_schema(rows));
            status = batten_json_write_rows(rows, keep, out, &test_error);
            batten_array_release(rows);
        }
    }
    batten_schema_release(schema);
    batten_json_reader_free(reader);
    return status;
}

static void assert_text(bt_vec *got, const char *wanted) {
    bt_vec_append_byte(got, 0);
    assert_string_equal((const char *)got->data, wanted);
    bt_vec_free(got);
}

static void chunks_may_end_anywhere(void **state) {
    (void)state;
    for (size_t step = 1; step < sizeof sample; step++) {
        bt_vec out = {0};
        assert_fails(reprint(bt_text(sample), step, false, &out), BATTEN_SCHEMA, "line 4: ");
        assert_text(&out, "{\"a\":\"NaN\",\"s\":\"\\\\\\\"}\xF0\x9F\x98\x80\"}\n"
                          "{\"a\":1.5,\"s\":\"\xF0\x9F\x98\x80\"}\n");
    }
}

static void wide_characters_may_be_cut(void **state) {
    (void)state;
    static const uint16_t wide[] = {0xFEFF, '{',  '"', 0xD83D, 0xDE00, '"', ':', '1', '}',
                                    '\r',   '\n', '{', '"',    0xD83D, '"', ':', '2', '}'};
    for (size_t step = 1; step < 8; step++) {
        bt_vec out = {0};
        assert_fails(reprint((batten_bytes){(const uint8_t *)wide, sizeof wide}, step, true, &out),
                     BATTEN_CORRUPT, "line 2: the text is not valid Unicode");
        assert_text(&out, "{\"\xF0\x9F\x98\x80\":1}\n");
    }
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    for (int64_t count = 0;; count++) {
        bt_vec out = {0};
        assert_true(bt_vec_reserve(&out, 1000));
        (void)bt_fail_allocation_after(count);
        batten_status status = reprint(bt_text(sample), 20, false, &out);
        bt_vec_free(&out);
        if (!bt_fail_allocation_after(-1)) {
            assert_int_equal(status, BATTEN_SCHEMA);
            assert_true(count > 10);
            return;
        }
        /* The allocation may have been only for the words of the last line's message. */
        assert_true(status == BATTEN_NO_MEMORY || status == BATTEN_SCHEMA);
    }
}

/* Whatever is accepted must print as text that reads back and prints the same. */
static void altered_text_is_refused_or_stable(void **state) {
    (void)state;
    static const char alphabet[] = "{}[]\",:\\u0d8-e.N \n\0\xFF";
    uint64_t seed = 8;
    int accepted = 0;
    for (int round = 0; round < 4000; round++) {
        char text[] =
            "{\"a\": [1, -0, 2e3], \"b\": {\"c\": \"\\u00e9\\ud83d\\ude00\", \"d\": NaN}}";
        for (uint64_t edits = test_random(&seed) % 3; edits < 3; edits++) {
            size_t at = test_random(&seed) % (sizeof text - 1);
            text[at] = alphabet[test_random(&seed) % (sizeof alphabet - 1)];
        }
        bt_vec first = {0}, second = {0};
        batten_status status =
            reprint((batten_bytes){(const uint8_t *)text, sizeof text - 1}, 7, true, &first);
        if (status == BATTEN_OK && first.size > 0) {
            accepted++;
            assert_ok(reprint(bt_vec_bytes(&first), 1000, true, &second));
            assert_true(bt_bytes_equal(bt_vec_bytes(&first), bt_vec_bytes(&second)));
        } else if (status != BATTEN_OK) {
            assert_non_null(strstr(test_error.message, "JSON input: line "));
        }
        bt_vec_free(&first);
        bt_vec_free(&second);
    }
    assert_true(accepted > 100);
}

static void the_locale_plays_no_part(void **state) {
    (void)state;
    if (!setlocale(LC_ALL, "de_DE.UTF-8")) skip(); /* It writes one and a half as 1,5. */
    const char *text = "{\"a\":[1.5,2.5e-07,1e+20]}\n";
    bt_vec out = {0};
    assert_ok(reprint(bt_text(text), 100, true, &out));
    assert_text(&out, text);
    assert_non_null(setlocale(LC_ALL, "C"));
}

/* Several pieces' worth. Every line starts with a brace, and every other one is within a record. */
static bt_vec many_records(const char *line_break) {
    bt_vec text = {0};
    for (int i = 0; i < 3000; i++)
        bt_vec_printf(&text, "{\"n\":%d,\"in\":%s{\"s\":\"%0*d\"}}\n", i, line_break, 400 + i % 61,
                      i);
    return text;
}

static void large_chunks_may_end_anywhere(void **state) {
    (void)state;
    bt_vec text = many_records("\n"), wanted = many_records("");
    bt_vec_append_byte(&wanted, 0);
    const size_t steps[] = {100003, 540001, 610007, SIZE_MAX};
    for (size_t i = 0; i < 2 * BT_COUNT_OF(steps); i++) {
        bt_vec out = {0};
        assert_int_equal(reprint(bt_vec_bytes(&text), steps[i / 2], i % 2, &out), BATTEN_OK);
        assert_text(&out, (const char *)wanted.data);
    }
    bt_vec_free(&text);
    bt_vec_free(&wanted);
}

static void allocations_may_fail_on_any_thread(void **state) {
    (void)state;
    bt_vec text = many_records("");
    bool has_failed = true;
    for (int64_t count = 0; has_failed; count += 1 + count / 32) {
        bt_vec out = {0};
        assert_true(bt_vec_reserve(&out, 2 * text.size));
        (void)bt_fail_allocation_after(count);
        batten_status status = reprint(bt_vec_bytes(&text), SIZE_MAX, false, &out);
        has_failed = bt_fail_allocation_after(-1);
        if (status != BATTEN_NO_MEMORY || !has_failed) {
            assert_int_equal(status, BATTEN_OK);
            assert_true(bt_bytes_equal(bt_vec_bytes(&out), bt_vec_bytes(&text)));
        }
        bt_vec_free(&out);
    }
    bt_vec_free(&text);
}

static int refuse(void *context, const void *bytes, size_t size) {
    (void)context, (void)bytes, (void)size;
    return ENOSPC;
}

static void an_outputs_failure_is_passed_on(void **state) {
    (void)state;
    batten_json_reader *reader;
    batten_array *rows;
    assert_ok(batten_json_reader_new(NULL, &reader, &test_error));
    assert_ok(batten_json_reader_feed(reader, "\n{\"a\":\n1}", 9, &test_error));
    assert_ok(batten_json_reader_next(reader, NULL, &rows, &test_error));
    assert_int_equal(batten_json_reader_line(reader), 3);
    assert_fails(batten_json_write_rows(rows, refuse, NULL, &test_error), BATTEN_IO, "space");
    assert_int_equal(test_error.system_errno, ENOSPC);
    batten_array_release(rows);
    batten_json_reader_free(reader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_may_end_anywhere),
        cmocka_unit_test(wide_characters_may_be_cut),
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(altered_text_is_refused_or_stable),
        cmocka_unit_test(large_chunks_may_end_anywhere),
        cmocka_unit_test(allocations_may_fail_on_any_thread),
        cmocka_unit_test(the_locale_plays_no_part),
        cmocka_unit_test(an_outputs_failure_is_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
