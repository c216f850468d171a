/* Reading through the C interface: what Python does not reach, and every failure on the way. */
#include <errno.h>

#include "base/memory.h"
#include "support/check.h"
#include "support/samples.h"

#define FIELD(...)                                                                                 \
    ((batten_field_path){(const char *[]){__VA_ARGS__},                                            \
                         sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)})

/* Each holds rows 0 to 11, in batches of 3. */
static const char *const sources[] = {"/run.parquet", "/run.arrow", "/run/", "/hive", "/hive/*/*"};
enum { SOURCE_COUNT = sizeof sources / sizeof *sources };

static int make_disk(void **state) {
    test_disk *disk = *state = disk_new(false);
    for (size_t i = 0; i < 3; i++) sample_log(disk, sources[i], 0, 4, 3);
    const batten_filesystem *files = disk_filesystem(disk);
    const char *folders[] = {"/hive", "/hive/k=9", "/hive/k=10"};
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(files->make_folder(files->context, folders[i]), 0);
    sample_log(disk, "/hive/k=9/0.parquet", 0, 2, 3);
    sample_log(disk, "/hive/k=10/0.arrows", 6, 2, 3);
    return 0;
}

static int free_disk(void **state) {
    disk_free(*state);
    return 0;
}

static void test_a_selection_has_a_range_of_rows(void **state) {
    batten_filter *filter;
    assert_ok(batten_filter_new(&filter, &test_error));
    assert_ok(batten_filter_add_text(filter, FIELD("n"), BATTEN_NOT_IN, (const char *[]){"5", "7"},
                                     2, &test_error));
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        batten_dataset *dataset;
        batten_table *table;
        assert_ok(sample_open(*state, sources[i], &dataset));
        batten_selection selection = {sizeof selection, .filter = filter,
                                      .rows = &(batten_index){4, -3, 1}};
        assert_ok(batten_dataset_read(dataset, &selection, &table, &test_error));
        expect_numbers(table, 4, 6, 8);

        batten_scanner *scanner;
        struct ArrowArrayStream stream;
        selection.filter = NULL;
        assert_ok(batten_dataset_scan(dataset, &selection, &scanner, &test_error));
        assert_fails(batten_dataset_take(dataset, NULL, 0, &selection, &table, &test_error),
                     BATTEN_INVALID, "only columns");
        batten_dataset_release(dataset);
        assert_ok(batten_scanner_export(scanner, &stream, &test_error));
        assert_ok(batten_table_import(&stream, &table, &test_error));
        expect_numbers(table, 4, 5, 6, 7, 8);
    }
    batten_filter_free(filter);
    assert_int_equal(disk_open_files(*state), 0);
}

static void test_the_layout_has_a_record_for_each_stored_column(void **state) {
    batten_dataset *dataset;
    batten_table *layout;
    int64_t rows, index;
    assert_ok(sample_open(*state, "/hive", &dataset));
    assert_int_equal(batten_dataset_format(dataset), BATTEN_FORMAT_AUTO);
    assert_ok(batten_dataset_batch_rows(dataset, -1, &rows, &test_error));
    assert_int_equal(rows, 3);
    assert_ok(batten_dataset_layout(dataset, &(batten_index){1, 2, 1}, true, &layout, &test_error));
    assert_int_equal(batten_table_num_rows(layout), 5);
    batten_value record = batten_array_at(batten_table_locate(layout, 0, &index), 0);
    batten_bytes file = batten_value_bytes(batten_value_field(record, "file"));
    assert_memory_equal(file.data, "/hive/k=9/0.parquet", file.size);
    assert_int_equal(batten_value_int(batten_value_field(record, "batch")), 1);
    assert_int_equal(batten_value_int(batten_value_field(record, "values")), 3);
    batten_table_release(layout);
    batten_dataset_release(dataset);
}

static void test_a_follower_waits_for_its_file(void **state) {
    batten_dataset_options options = {sizeof options, .filesystem = disk_filesystem(*state)};
    batten_field_path column = FIELD("n");
    batten_selection selection = {sizeof selection, &column, 1};
    batten_follower *follower;
    batten_array *rows;
    int64_t first;
    assert_ok(batten_follower_open("/later.arrow", &options, 1, &follower, &test_error));
    assert_ok(batten_follower_next(follower, &selection, 0.002, &first, &rows, &test_error));
    assert_null(rows);
    sample_log(*state, "/later.arrow", 40, 3, 1);
    assert_ok(batten_follower_next(follower, &selection, -1, &first, &rows, &test_error));
    assert_int_equal(first, 1);
    assert_int_equal(batten_array_length(rows), 2);
    assert_int_equal(batten_schema_num_children(batten_array_schema(rows)), 1);
    assert_int_equal(batten_value_int(batten_value_field(batten_array_at(rows, 0), "n")), 41);
    batten_array_release(rows);
    batten_follower_close(follower);
}

static void count_release(void *count) {
    ++*(int *)count;
}

static void test_bytes_are_released_once_on_failure_too(void **state) {
    (void)state;
    int releases = 0;
    batten_dataset *dataset;
    batten_bytes text = {(const uint8_t *)"not a file at all", 17};
    assert_int_not_equal(batten_dataset_open_bytes(text, count_release, &releases, "upload", NULL,
                                                   &dataset, &test_error),
                         BATTEN_OK);
    assert_memory_equal(test_error.message, "upload: ", 8);
    assert_int_equal(releases, 1);
}

static void test_a_scan_that_failed_goes_on_where_it_was(void **state) {
    for (int64_t allowed = 0;; allowed += 3) {
        batten_dataset *dataset;
        batten_scanner *scanner;
        batten_table *table;
        assert_ok(sample_open(*state, "/run/", &dataset));
        assert_ok(batten_dataset_scan(dataset, NULL, &scanner, &test_error));
        disk_fail_after(*state, allowed, EIO);
        batten_status status = batten_scanner_next(scanner, &table, &test_error);
        disk_fail_after(*state, -1, 0);
        if (status != BATTEN_OK) assert_ok(batten_scanner_next(scanner, &table, &test_error));
        expect_numbers(table, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
        batten_scanner_close(scanner);
        batten_dataset_release(dataset);
        assert_true(allowed > 0 || status == BATTEN_IO);
        if (status == BATTEN_OK) break;
    }
}

/* All that a job makes, so that one place frees it wherever the job stops. */
typedef struct job {
    const batten_filesystem *files;
    batten_dataset *dataset, *copy;
    batten_filter *filter;
    batten_column *column;
    batten_follower *follower;
    batten_array *value;
    batten_piece **pieces, *piece;
    size_t piece_count, size;
    uint8_t *bytes;
} job;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        batten_status tried = (call);                                                              \
        if (tried != BATTEN_OK) return tried;                                                      \
    } while (0)

static batten_status take_and_index(job *made) {
    batten_table *table;
    TRY(batten_dataset_take(made->dataset, (int64_t[]){7, 1, 7, -1}, 4, NULL, &table, &test_error));
    expect_numbers(table, 7, 1, 7, 11);
    TRY(batten_dataset_column(made->dataset, "grid", &made->column, &test_error));
    batten_index indices[] = {{INT64_MAX, INT64_MIN, -1}, {.start = 2}};
    TRY(batten_column_value(made->column, 4, indices, 2, &made->value, &test_error));
    assert_int_equal(batten_value_int(batten_value_item(batten_array_at(made->value, 0), 0)), 9);
    return BATTEN_OK;
}

static batten_status send_a_piece(job *made) {
    batten_table *table;
    batten_field_path columns[] = {FIELD("n"), FIELD("nest", "x")};
    TRY(batten_filter_new(&made->filter, &test_error));
    TRY(batten_filter_add_text(made->filter, FIELD("text"), BATTEN_IN,
                               (const char *[]){"row 1", "row 4"}, 2, &test_error));
    batten_selection selection = {sizeof selection, columns, 2, made->filter};
    TRY(batten_dataset_pieces(made->dataset, &selection, 0, &made->pieces, &made->piece_count,
                              &test_error));
    TRY(batten_piece_serialize(made->pieces[0], &made->bytes, &made->size, &test_error));
    TRY(batten_piece_deserialize((batten_bytes){made->bytes, made->size}, made->files, &made->piece,
                                 &test_error));
    selection = (batten_selection){sizeof selection, columns, 1};
    TRY(batten_piece_read(made->piece, &selection, &table, &test_error));
    assert_int_equal(batten_schema_num_children(batten_table_schema(table)), 1);
    expect_numbers(table, 1, 4);
    return BATTEN_OK;
}

static batten_status send_and_follow(job *made) {
    int64_t first;
    TRY(batten_dataset_serialize(made->dataset, &made->bytes, &made->size, &test_error));
    TRY(batten_dataset_deserialize((batten_bytes){made->bytes, made->size}, made->files,
                                   &made->copy, &test_error));
    TRY(batten_dataset_follow(made->copy, 12, &made->follower, &test_error));
    TRY(batten_follower_next(made->follower, NULL, 0, &first, &made->value, &test_error));
    assert_null(made->value);
    return BATTEN_OK;
}

static batten_status run_job(test_disk *disk, const char *source, batten_status (*work)(job *)) {
    job made = {disk_filesystem(disk)};
    batten_status status = sample_open(disk, source, &made.dataset);
    if (status == BATTEN_OK) status = work(&made);
    for (size_t i = 0; i < made.piece_count; i++) batten_piece_release(made.pieces[i]);
    batten_free((void *)made.pieces);
    batten_free(made.bytes);
    batten_piece_release(made.piece);
    batten_array_release(made.value);
    batten_follower_close(made.follower);
    batten_column_release(made.column);
    batten_filter_free(made.filter);
    batten_dataset_release(made.copy);
    batten_dataset_release(made.dataset);
    return status;
}

static batten_status (*const jobs[])(job *) = {take_and_index, send_a_piece, send_and_follow};

static void test_any_allocation_may_fail(void **state) {
    for (size_t i = 0; i < SOURCE_COUNT * 3; i++) {
        for (int64_t allowed = 0;; allowed++) {
            bt_fail_allocation_after(allowed);
            batten_status status = run_job(*state, sources[i / 3], jobs[i % 3]);
            bool has_failed = bt_fail_allocation_after(-1);
            if (status != BATTEN_OK) assert_fails(status, BATTEN_NO_MEMORY, "memory");
            if (has_failed) continue;
            assert_ok(status);
            break;
        }
    }
}

static void test_any_file_operation_may_fail(void **state) {
    for (size_t i = 0; i < SOURCE_COUNT * 3; i++) {
        for (int64_t allowed = 0;; allowed++) {
            disk_fail_after(*state, allowed, EIO);
            batten_status status = run_job(*state, sources[i / 3], jobs[i % 3]);
            bool has_failed = disk_failed_operation(*state) != NULL;
            disk_fail_after(*state, -1, 0);
            if (status != BATTEN_OK) assert_fails(status, BATTEN_IO, i / 3 < 3 ? "/run" : "/hive");
            if (has_failed) continue;
            assert_ok(status);
            break;
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_selection_has_a_range_of_rows),
        cmocka_unit_test(test_the_layout_has_a_record_for_each_stored_column),
        cmocka_unit_test(test_a_follower_waits_for_its_file),
        cmocka_unit_test(test_bytes_are_released_once_on_failure_too),
        cmocka_unit_test(test_a_scan_that_failed_goes_on_where_it_was),
        cmocka_unit_test(test_any_allocation_may_fail),
        cmocka_unit_test(test_any_file_operation_may_fail),
    };
    return cmocka_run_group_tests(tests, make_disk, free_disk);
}
