/* Messages keep their file and their cause, however long the names that they quote. */
#include <string.h>

#include "base/error.h"
#include "base/utf8.h"
#include "support/check.h"

enum { LONGEST = 1200 };

static const char *const letters[] = {"x", "\xc3\xa9", "\xe2\x82\xac", "\xf0\x9f\x98\x80"};

static void repeat(char *out, const char *letter, size_t count) {
    size_t size = strlen(letter);
    for (size_t i = 0; i < count; i++) memcpy(out + i * size, letter, size);
    out[count * size] = '\0';
}

static void assert_message(const char *start, const char *end) {
    const char *message = test_error.message;
    assert_memory_equal(message, start, strlen(start));
    assert_string_equal(message + strlen(message) - strlen(end), end);
    assert_true(bt_utf8_is_valid((const uint8_t *)message, strlen(message)));
}

static void a_long_name_leaves_room_for_the_rest(void **state) {
    (void)state;
    char name[4 * LONGEST + 1];
    for (size_t i = 0; i < sizeof letters / sizeof *letters; i++) {
        for (size_t count = 1; count <= LONGEST; count++) {
            repeat(name, letters[i], count);
            bt_error_set(&test_error, BATTEN_CORRUPT, "child '%s' is damaged", name);
            assert_message("child '", "' is damaged");
            bt_error_prefix(&test_error, "field '%s'", name);
            bt_error_name_file(&test_error, "/data/run.arrow");
            assert_message("/data/run.arrow: field '", "' is damaged");
            assert_non_null(strstr(test_error.message, "': child '"));
            if (strlen(name) < 400) assert_null(strstr(test_error.message, "..."));
        }
    }
}

static void a_long_path_keeps_its_end_and_is_named_once(void **state) {
    (void)state;
    static const char end[] = "/run.arrow";
    char path[LONGEST + sizeof end];
    for (size_t count = 1; count <= LONGEST; count++) {
        repeat(path, "d", count);
        memcpy(path + count, end, sizeof end);
        bt_error_set(&test_error, BATTEN_CORRUPT, "it is damaged");
        bt_error_name_file(&test_error, path);
        bt_error_name_file(&test_error, path);
        assert_string_equal(strchr(test_error.message, '/'), "/run.arrow: it is damaged");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_name_leaves_room_for_the_rest),
        cmocka_unit_test(a_long_path_keeps_its_end_and_is_named_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
