#include "support/samples.h"

#include <stdio.h>

#include "support/check.h"

static void add_row(batten_builder *builder, int64_t n, const int32_t *counting) {
    char text[32];
    (void)snprintf(text, sizeof text, "row %d", (int)n);
    batten_builder_begin_record(builder);
    batten_builder_int(batten_builder_key(builder, "n"), n);
    batten_builder_string(batten_builder_key(builder, "text"), text);
    batten_builder_begin_record(batten_builder_key(builder, "nest"));
    batten_builder_float(batten_builder_key(builder, "x"), (double)n / 4);
    batten_builder_end(builder);
    batten_builder_tensor(batten_builder_key(builder, "grid"), BATTEN_DTYPE_INT32, 2,
                          (int64_t[]){2, 3}, counting + n);
    batten_builder_end(builder);
}

void sample_log(test_disk *disk, const char *path, int64_t first, int commits, int rows) {
    int32_t counting[512];
    for (int32_t i = 0; i < 512; i++) counting[i] = i;
    assert_true(first + commits * rows < 500);
    batten_writer_options options = {.struct_size = sizeof options,
                                     .filesystem = disk_filesystem(disk)};
    batten_writer *writer;
    batten_builder *builder;
    assert_ok(batten_writer_open(path, &options, &writer, &test_error));
    assert_ok(batten_builder_new(&builder, &test_error));
    for (int commit = 0; commit < commits; commit++) {
        for (int row = 0; row < rows; row++) add_row(builder, first++, counting);
        assert_ok(batten_writer_append(writer, builder, &test_error));
    }
    batten_builder_free(builder);
    assert_ok(batten_writer_close(writer, &test_error));
}

batten_status sample_open(test_disk *disk, const char *path, batten_dataset **out) {
    batten_dataset_options options = {
        .struct_size = sizeof options, .filesystem = disk_filesystem(disk), .threads = 1};
    return batten_dataset_open(path, &options, out, &test_error);
}

void sample_expect(batten_table *table, const int64_t *numbers, size_t count) {
    assert_int_equal(batten_table_num_rows(table), count);
    bool has_rows = batten_schema_type(batten_table_schema(table)) == BATTEN_TYPE_STRUCT;
    for (size_t i = 0; i < count; i++) {
        int64_t index;
        const batten_array *chunk = batten_table_locate(table, (int64_t)i, &index);
        batten_value value = batten_array_at(chunk, index);
        if (has_rows) value = batten_value_field(value, "n");
        assert_false(batten_value_is_null(value));
        assert_int_equal(batten_value_int(value), numbers[i]);
    }
    batten_table_release(table);
}
