/* The files and handles that each release stored, through the C API and on every target that the C
 * tests run on. tests/golden/contents.py says what they hold. */
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "batten/batten.h"
#include "support/check.h"

/* Lends the content until the next call. */
static batten_bytes content_of(const char *path) {
    static uint8_t content[4096];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t size = file ? fread(content, 1, sizeof content, file) : 0;
    assert_true(file && fclose(file) == 0);
    return (batten_bytes){content, size};
}

static batten_value row_of(const batten_table *table, int64_t row) {
    int64_t index = 0;
    const batten_array *chunk = batten_table_locate(table, row, &index);
    assert_non_null(chunk);
    return batten_array_at(chunk, index);
}

/* Takes `table` over. */
static void assert_log(batten_table *table) {
    assert_int_equal(batten_table_num_rows(table), 3);
    for (int64_t epoch = 0; epoch < 3; epoch++) {
        batten_value row = row_of(table, epoch), weights = batten_value_field(row, "weights");
        assert_int_equal(batten_value_int(batten_value_field(row, "epoch")), epoch);
        assert_true(batten_value_float(batten_value_field(row, "loss")) == 1.0 / (1 << epoch));
        batten_tensor fc1;
        assert_ok(batten_value_tensor(batten_value_field(weights, "fc1"), &fc1, &test_error));
        assert_true(fc1.dtype == BATTEN_DTYPE_FLOAT32 && fc1.rank == 2 && fc1.shape[1] == 3);
        for (int i = 0; i < 6; i++) assert_true(((const float *)fc1.data)[i] == (float)(epoch + i));
        batten_owner_release(fc1.owner);
    }
    batten_table_release(table);
}

/* Takes `dataset` over. */
static batten_table *all_of(batten_dataset *dataset) {
    batten_table *table;
    assert_ok(batten_dataset_read(dataset, NULL, &table, &test_error));
    batten_dataset_release(dataset);
    return table;
}

static void logs(void **state) {
    (void)state;
    glob_t found;
    assert_int_equal(glob("{closed,crashed,growing}*", GLOB_BRACE, NULL, &found), 0);
    assert_true(found.gl_pathc >= 11);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        batten_dataset *dataset;
        assert_ok(batten_verify(found.gl_pathv[i], NULL, NULL, &test_error));
        assert_ok(batten_dataset_open(found.gl_pathv[i], NULL, &dataset, &test_error));
        assert_log(all_of(dataset));
    }
    globfree(&found);
}

/* Since 0.2.0: the steps from 10 to 37 but for 25, which merges and every kind of edit left. */
static void edited_logs(void **state) {
    (void)state;
    if (access("tables", F_OK) != 0) return;
    glob_t found;
    assert_int_equal(glob("tables/edited/*", 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 10);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        batten_dataset *dataset;
        assert_ok(batten_verify(found.gl_pathv[i], NULL, NULL, &test_error));
        assert_ok(batten_dataset_open(found.gl_pathv[i], NULL, &dataset, &test_error));
        batten_table *table = all_of(dataset);
        assert_int_equal(batten_table_num_rows(table), 27);
        for (int64_t row = 0; row < 27; row++) {
            int64_t step = 10 + row + (row >= 15);
            batten_value record = row_of(table, row);
            assert_int_equal(batten_value_int(batten_value_field(record, "step")), step);
            assert_int_equal(batten_value_bool(batten_value_field(record, "even")), step % 2 == 0);
        }
        batten_table_release(table);
    }
    globfree(&found);
}

static void handles_of_values(void **state) {
    (void)state;
    batten_schema *schema;
    batten_table *table;
    assert_ok(batten_schema_deserialize(content_of("handles/schema.handle"), &schema, &test_error));
    assert_ok(batten_table_deserialize(content_of("handles/table.handle"), NULL, NULL, &table,
                                       &test_error));
    assert_true(batten_schema_equals(schema, batten_table_schema(table)));
    assert_string_equal(batten_schema_name(batten_schema_child(schema, 2)), "split");
    assert_log(table);
    batten_schema_release(schema);
}

static void handles_of_files(void **state) {
    (void)state;
    if (access("/proc/self/cwd", F_OK) != 0) skip(); /* Their paths start with that. */
    batten_dataset *dataset;
    assert_ok(batten_dataset_deserialize(content_of("handles/dataset.handle"), NULL, &dataset,
                                         &test_error));
    assert_log(all_of(dataset));

    batten_column *column;
    batten_table *table;
    assert_ok(
        batten_column_deserialize(content_of("handles/column.handle"), NULL, &column, &test_error));
    assert_ok(batten_column_read(column, &table, &test_error));
    assert_int_equal(batten_table_num_rows(table), 2);
    for (int row = 0; row < 2; row++)
        assert_int_equal(batten_value_int(row_of(table, row)), 2 - 2 * row);
    batten_table_release(table);
    batten_column_release(column);

    batten_piece *piece;
    assert_ok(
        batten_piece_deserialize(content_of("handles/piece.handle"), NULL, &piece, &test_error));
    assert_ok(batten_piece_read(piece, NULL, &table, &test_error));
    assert_int_equal(batten_table_num_rows(table), 2);
    for (int row = 0; row < 2; row++)
        assert_int_equal(batten_value_int(batten_value_field_at(row_of(table, row), 0)), row + 1);
    batten_table_release(table);
    batten_piece_release(piece);
    batten_clear_file_cache();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(logs),
        cmocka_unit_test(edited_logs),
        cmocka_unit_test(handles_of_values),
        cmocka_unit_test(handles_of_files),
    };
    glob_t versions;
    if (chdir(GOLDEN_FOLDER "/0.1.0") != 0 || glob("../[0-9]*", 0, NULL, &versions) != 0) return 1;
    int failures = 0;
    for (size_t i = 0; i < versions.gl_pathc; i++)
        failures += chdir(versions.gl_pathv[i]) != 0 || cmocka_run_group_tests(tests, NULL, NULL);
    globfree(&versions);
    return failures;
}
