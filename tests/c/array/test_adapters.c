/* The public calls that only other programs need: neither the package nor the command uses them. */
#include <string.h>

#include "batten/batten.h"
#include "support/check.h"
#include "support/disk.h"

static void release_nothing(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static batten_schema *field_of(const char *format) {
    struct ArrowSchema source = {format, "", .release = release_nothing};
    batten_schema *schema;
    assert_ok(batten_schema_import(&source, &schema, &test_error));
    return schema;
}

static void sizes_of_types(void **state) {
    (void)state;
    batten_schema *decimal = field_of("d:12,-3"), *fixed = field_of("w:7");
    assert_int_equal(batten_schema_precision(decimal), 12);
    assert_int_equal(batten_schema_scale(decimal), -3);
    assert_int_equal(batten_schema_fixed_size(fixed), 7);
    batten_schema_release(decimal);
    batten_schema_release(fixed);
}

static void blocks_of_long_views(void **state) {
    (void)state;
    static const uint8_t text[] = "..longer than twelve";
    _Alignas(16) uint32_t view[] = {18, 0, 0, 2}; /* The size, a prefix, the block, the offset. */
    memcpy(&view[1], text + 2, 4);
    batten_buffers buffers = {1, .values = {(const uint8_t *)view, sizeof view}, .block_count = 1};
    batten_schema *schema = field_of("vu");
    batten_array *array;
    assert_ok(batten_array_from_buffers(schema, &buffers, &(batten_bytes){text, 20}, NULL, NULL,
                                        NULL, &array, &test_error));
    assert_int_equal(batten_array_block(array, 0).size, 20);
    assert_memory_equal(batten_array_block(array, 0).data, text, 20);
    assert_int_equal(batten_array_block(array, 1).size, 0);
    assert_memory_equal(batten_value_bytes(batten_array_at(array, 0)).data, text + 2, 18);
    batten_array_release(array);
    batten_schema_release(schema);
}

static struct ArrowArrayStream stream_of_one_row(int64_t number) {
    batten_builder *builder;
    batten_array *row;
    batten_table *table;
    struct ArrowArrayStream stream;
    assert_ok(batten_builder_new(&builder, &test_error));
    batten_builder_begin_record(builder);
    batten_builder_int(batten_builder_key(builder, "n"), number);
    batten_builder_end(builder);
    assert_ok(batten_builder_finish(builder, NULL, &row, &test_error));
    assert_ok(batten_table_new(batten_array_schema(row), &row, 1, &table, &test_error));
    assert_ok(batten_table_export(table, &stream, &test_error));
    batten_table_release(table);
    batten_array_release(row);
    batten_builder_free(builder);
    return stream;
}

static void a_whole_file_from_a_stream_and_a_retained_piece(void **state) {
    (void)state;
    test_disk *disk = disk_new(false);
    batten_writer_options writing = {sizeof writing, .filesystem = disk_filesystem(disk)};
    for (int64_t number = 1; number <= 3; number++) {
        struct ArrowArrayStream rows = stream_of_one_row(number);
        writing.no_overwrite = number == 3;
        assert_int_equal(batten_write("/a.parquet", &rows, &writing, &test_error),
                         writing.no_overwrite ? BATTEN_IO : BATTEN_OK);
        assert_null(rows.release);
    }

    batten_dataset_options reading = {sizeof reading, .filesystem = writing.filesystem};
    batten_dataset *dataset;
    batten_piece **pieces;
    size_t count;
    assert_ok(batten_dataset_open("/a.parquet", &reading, &dataset, &test_error));
    assert_ok(batten_dataset_pieces(dataset, NULL, 0, &pieces, &count, &test_error));
    assert_int_equal(count, 1);
    batten_piece *piece = batten_piece_retain(pieces[0]);
    batten_piece_release(pieces[0]);
    batten_free(pieces);
    batten_dataset_release(dataset);

    batten_table *table;
    assert_ok(batten_piece_read(piece, NULL, &table, &test_error));
    batten_value row = batten_array_at(batten_table_chunk(table, 0), 0);
    assert_int_equal(batten_value_int(batten_value_field(row, "n")), 2);
    batten_table_release(table);
    batten_piece_release(piece);
    batten_clear_file_cache();
    disk_free(disk);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_of_types),
        cmocka_unit_test(blocks_of_long_views),
        cmocka_unit_test(a_whole_file_from_a_stream_and_a_retained_piece),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
