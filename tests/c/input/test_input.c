/* Inputs from pipes, and what C callers see of a file of another format. */
#include "support/check.h"

#include <errno.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "format/detect.h"

/* Gives one string at each read, and fails after the last. */
static int read_next(void *context, void *into, size_t size, size_t *done) {
    const char *const **next = context;
    if (!**next) return EPIPE;
    *done = BT_MIN(size, strlen(**next));
    memcpy(into, *(*next)++, *done);
    return 0;
}

static bool always_pauses(void *context, int milliseconds) {
    (void)context, (void)milliseconds;
    return false;
}

static const char *const chunks[] = {"{\"a\": 1}\n{\"a\"", ": 2}\n{\"a\": 3}\n{", NULL};

/* Notes the length of each batch as a decimal digit of `*lengths`. */
static batten_status read_all(bool pauses, int64_t *lengths) {
    const char *const *next = chunks;
    batten_pipe pipe = {
        sizeof pipe,  "in", BATTEN_FILE_JSON, read_next, pauses ? always_pauses : NULL,
        (void *)&next};
    batten_input *input;
    batten_status status = batten_input_of_pipe(&pipe, NULL, &input, &test_error);
    *lengths = 0;
    for (batten_array *rows; status == BATTEN_OK; batten_array_release(rows)) {
        status = batten_input_next(input, NULL, &rows, &test_error);
        if (rows) *lengths = *lengths * 10 + batten_array_length(rows);
    }
    batten_input_close(input);
    return status;
}

static void records_come_at_each_pause_and_before_a_failure(void **state) {
    (void)state;
    int64_t lengths;
    assert_fails(read_all(true, &lengths), BATTEN_IO, "in: Broken pipe");
    assert_int_equal(lengths, 12);
    assert_fails(read_all(false, &lengths), BATTEN_IO, "in: Broken pipe");
    assert_int_equal(lengths, 3);
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    for (int64_t count = 0, lengths;; count++) {
        (void)bt_fail_allocation_after(count);
        batten_status status = read_all(true, &lengths);
        if (!bt_fail_allocation_after(-1)) return;
        assert_int_equal(status, BATTEN_NO_MEMORY);
    }
}

static void another_format_keeps_its_status(void **state) {
    (void)state;
    batten_format format;
    assert_fails(bt_format_detect(bt_text("a,b\n"), &format, &test_error), BATTEN_CORRUPT, "CSV");
    assert_true(batten_error_is_other_format(&test_error));
    assert_fails(bt_format_detect(bt_text(""), &format, &test_error), BATTEN_CORRUPT, "empty");
    assert_false(batten_error_is_other_format(&test_error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_at_each_pause_and_before_a_failure),
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(another_format_keeps_its_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
