/* Structs that state their size, as programs built against other versions of the headers pass them.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "batten/batten.h"
#include "support/check.h"

static int refuse_to_open(void *context, const char *path, batten_open_mode mode, void **file) {
    (void)context, (void)path, (void)mode, (void)file;
    return EACCES;
}

static const batten_filesystem nowhere = {sizeof nowhere, .open = refuse_to_open};

static batten_dataset *one_row;

static int make_one_row(void **state) {
    (void)state;
    batten_builder *builder;
    batten_array *row;
    batten_table *table;
    assert_ok(batten_builder_new(&builder, &test_error));
    batten_builder_begin_record(builder);
    batten_builder_int(batten_builder_key(builder, "a"), 1);
    batten_builder_end(builder);
    assert_ok(batten_builder_finish(builder, NULL, &row, &test_error));
    assert_ok(batten_table_new(batten_array_schema(row), &row, 1, &table, &test_error));
    assert_ok(batten_dataset_from_table(table, &one_row, &test_error));
    batten_table_release(table);
    batten_array_release(row);
    batten_builder_free(builder);
    return 0;
}

static int release_one_row(void **state) {
    (void)state;
    batten_dataset_release(one_row);
    return 0;
}

/* Each passes `given` to one function. A file cannot exist below a device. */
#define PATH "/dev/null/a.parquet"

static batten_status open_dataset(const void *given) {
    batten_dataset *dataset;
    return batten_dataset_open(PATH, given, &dataset, &test_error);
}

static batten_status open_in_filesystem(const void *given) {
    return open_dataset(
        &(batten_dataset_options){sizeof(batten_dataset_options), .filesystem = given});
}

static batten_status open_writer(const void *given) {
    batten_writer *writer;
    return batten_writer_open(PATH, given, &writer, &test_error);
}

static batten_status verify(const void *given) {
    return batten_verify(PATH, given, NULL, &test_error);
}

static batten_status compact(const void *given) {
    return batten_compact(PATH, given, NULL, &test_error);
}

static batten_status convert(const void *given) {
    return batten_convert(PATH, PATH ".arrow", given, NULL, &test_error);
}

static batten_status recover(const void *given) {
    return batten_recover(PATH, PATH ".arrow", given, NULL, &test_error);
}

static batten_status read_npy(const void *given) {
    struct ArrowArrayStream stream;
    return batten_npy_read(PATH, given, &stream, &test_error);
}

static batten_status write_npy(const void *given) {
    return batten_npy_write(PATH, one_row, NULL, given, &test_error);
}

static batten_status read_json(const void *given) {
    batten_json_reader *reader;
    batten_status status = batten_json_reader_new(given, &reader, &test_error);
    batten_json_reader_free(reader);
    return status;
}

static batten_status read_rows(const void *given) {
    batten_table *table;
    batten_status status = batten_dataset_read(one_row, given, &table, &test_error);
    batten_table_release(table);
    return status;
}

static batten_status take_rows(const void *given) {
    batten_table *table;
    batten_status status =
        batten_dataset_take(one_row, (int64_t[]){0}, 1, given, &table, &test_error);
    batten_table_release(table);
    return status;
}

static const struct {
    batten_status (*call)(const void *given);
    size_t size;
    batten_status by_default;
} takers[] = {
    {open_dataset, sizeof(batten_dataset_options), BATTEN_IO},
    {open_in_filesystem, sizeof(batten_filesystem), BATTEN_IO},
    {open_writer, sizeof(batten_writer_options), BATTEN_IO},
    {verify, sizeof(batten_maintain_options), BATTEN_IO},
    {compact, sizeof(batten_maintain_options), BATTEN_IO},
    {convert, sizeof(batten_maintain_options), BATTEN_IO},
    {recover, sizeof(batten_maintain_options), BATTEN_IO},
    {read_npy, sizeof(batten_npy_options), BATTEN_IO},
    {write_npy, sizeof(batten_npy_options), BATTEN_IO},
    {read_json, sizeof(batten_json_options), BATTEN_OK},
    {read_rows, sizeof(batten_selection), BATTEN_OK},
    {take_rows, sizeof(batten_selection), BATTEN_OK},
};
#define FOR_EACH_TAKER(i) for (size_t i = 0; (i) < sizeof takers / sizeof *takers; (i)++)

/* A struct of `size` bytes, zero up to `zeros` and set from there on, that claims `claimed`. */
static batten_status call_with(size_t taker, size_t size, size_t zeros, size_t claimed) {
    uint8_t *given = calloc(1, size);
    if (!given) return BATTEN_NO_MEMORY;
    memcpy(given, &claimed, sizeof claimed);
    memset(given + zeros, 0xFF, size - zeros);
    batten_status status = takers[taker].call(given);
    free(given);
    return status;
}

static void what_an_older_program_lacks_is_default(void **state) {
    (void)state;
    FOR_EACH_TAKER(i) {
        for (size_t size = 2 * sizeof(void *); size <= takers[i].size; size += sizeof(void *)) {
            assert_int_equal(call_with(i, takers[i].size, size, size), takers[i].by_default);
            assert_int_equal(call_with(i, size, size, size), takers[i].by_default);
        }
    }
}

static void a_newer_program_may_set_only_what_is_known(void **state) {
    (void)state;
    FOR_EACH_TAKER(i) {
        size_t size = takers[i].size + 16;
        assert_int_equal(call_with(i, size, size, size), takers[i].by_default);
        assert_fails(call_with(i, size, size - 1, size), BATTEN_UNSUPPORTED, "a later Batten");
    }
}

static void a_size_that_no_version_has_is_refused(void **state) {
    (void)state;
    FOR_EACH_TAKER(i) {
        size_t size = takers[i].size, wrong[] = {0, sizeof(void *), size - 1, SIZE_MAX - 7};
        for (size_t j = 0; j < sizeof wrong / sizeof *wrong; j++)
            assert_fails(call_with(i, size, size, wrong[j]), BATTEN_INVALID, "struct_size");
    }
}

static void a_short_struct_keeps_the_members_that_it_has(void **state) {
    (void)state;
    batten_filesystem older = nowhere;
    older.struct_size = offsetof(batten_filesystem, close);
    assert_int_equal(open_in_filesystem(&older), BATTEN_IO);
    assert_int_equal(test_error.system_errno, EACCES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_an_older_program_lacks_is_default),
        cmocka_unit_test(a_newer_program_may_set_only_what_is_known),
        cmocka_unit_test(a_size_that_no_version_has_is_refused),
        cmocka_unit_test(a_short_struct_keeps_the_members_that_it_has),
    };
    return cmocka_run_group_tests(tests, make_one_row, release_one_row);
}
