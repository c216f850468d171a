/* .npy and .npz files under failing allocations and altered bytes. NumPy itself judges their
 * content, in tests/python. */
#include "support/check.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "array/stream.h"
#include "batten/json.h"
#include "batten/npy.h"

static const char records[] = "{\"id\":1,\"name\":\"n\xC3\xA9\",\"at\":{\"xy\":[[0.5],[2.0]]}}\n"
                              "{\"id\":2,\"name\":\"\",\"at\":{\"xy\":[[3.0],[4.0]]}}\n";
static const char *const paths[] = {"t.npy", "t.npz"};
static const batten_npy_options unsynced = {sizeof unsynced, .no_sync = true};

static char folder[] = "npy-XXXXXX";
static batten_dataset *dataset;

static int set_up(void **state) {
    (void)state;
    batten_json_reader *reader;
    batten_array *rows;
    batten_table *table;
    assert_ok(batten_json_reader_new(NULL, &reader, &test_error));
    assert_ok(batten_json_reader_feed(reader, records, strlen(records), &test_error));
    assert_ok(batten_json_reader_next(reader, NULL, &rows, &test_error));
    assert_ok(batten_table_new(batten_array_schema(rows), &rows, 1, &table, &test_error));
    assert_ok(batten_dataset_from_table(table, &dataset, &test_error));
    batten_table_release(table);
    batten_array_release(rows);
    batten_json_reader_free(reader);
    return !mkdtemp(folder) || chdir(folder) != 0;
}

/* The folder is not empty if a temporary file was left behind. */
static int tear_down(void **state) {
    (void)state;
    batten_dataset_release(dataset);
    for (size_t i = 0; i < BT_COUNT_OF(paths); i++) (void)unlink(paths[i]);
    return chdir("..") != 0 || rmdir(folder) != 0;
}

static int keep(void *text, const void *bytes, size_t size) {
    bt_vec_append(text, bytes, size);
    return 0;
}

/* Sets `*is_same` to whether the file holds `records`. */
static batten_status read_back(const char *path, bool *is_same) {
    struct ArrowArrayStream stream;
    batten_schema *schema = NULL;
    bt_vec text = {0};
    batten_status status = batten_npy_read(path, NULL, &stream, &test_error);
    if (status == BATTEN_OK) status = bt_stream_schema(&stream, &schema, &test_error);
    for (batten_array *rows; status == BATTEN_OK;) {
        status = bt_stream_next(&stream, schema, &rows, &test_error);
        if (!rows) break;
        status = batten_json_write_rows(rows, keep, &text, &test_error);
        batten_array_release(rows);
    }
    if (status == BATTEN_OK) status = bt_vec_check(&text, &test_error);
    *is_same = bt_bytes_equal(bt_vec_bytes(&text), bt_text(records));
    bt_vec_free(&text);
    batten_schema_release(schema);
    bt_stream_release(&stream);
    return status;
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    for (size_t i = 0; i < BT_COUNT_OF(paths); i++) {
        bool has_failed = true;
        for (int64_t count = 0; has_failed; count++) {
            bool is_same = false;
            (void)bt_fail_allocation_after(count);
            batten_status status =
                batten_npy_write(paths[i], dataset, NULL, &unsynced, &test_error);
            if (status == BATTEN_OK) status = read_back(paths[i], &is_same);
            has_failed = bt_fail_allocation_after(-1);
            assert_true(status == BATTEN_OK ? is_same : has_failed && status == BATTEN_NO_MEMORY);
        }
    }
}

static void altered_bytes_give_rows_or_a_message(void **state) {
    (void)state;
    uint64_t seed = 8;
    for (size_t i = 0; i < BT_COUNT_OF(paths); i++) {
        assert_ok(batten_npy_write(paths[i], dataset, NULL, &unsynced, &test_error));
        uint8_t bytes[2048];
        int file = open(paths[i], O_RDWR);
        ssize_t size = pread(file, bytes, sizeof bytes, 0);
        int refused = 0;
        for (int round = 0; round < 3000; round++) {
            off_t at = (off_t)(test_random(&seed) % (uint64_t)size);
            uint8_t other = round % 2 ? (uint8_t)test_random(&seed)
                                      : bytes[test_random(&seed) % (uint64_t)size];
            assert_int_equal(pwrite(file, &other, 1, at), 1);
            bool is_same;
            if (read_back(paths[i], &is_same) != BATTEN_OK) {
                assert_non_null(strstr(test_error.message, paths[i]));
                refused++;
            }
            assert_int_equal(pwrite(file, bytes + at, 1, at), 1);
        }
        assert_true(refused > 1000);
        assert_int_equal(close(file), 0);
    }
}

static void a_file_is_replaced_only_if_that_is_allowed(void **state) {
    (void)state;
    batten_npy_options careful = {sizeof careful, .no_overwrite = true};
    assert_ok(batten_npy_write(paths[0], dataset, NULL, NULL, &test_error));
    assert_fails(batten_npy_write(paths[0], dataset, NULL, &careful, &test_error), BATTEN_IO,
                 paths[0]);
    assert_int_equal(test_error.system_errno, EEXIST);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_allocation_may_fail),
        cmocka_unit_test(altered_bytes_give_rows_or_a_message),
        cmocka_unit_test(a_file_is_replaced_only_if_that_is_allowed),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
