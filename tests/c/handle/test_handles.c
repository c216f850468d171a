/* Serialized handles: the cache behind them, and bytes that are wrong in spite of their checksum.
 */
#include <stdlib.h>

#include "codec/checksum.h"
#include "codec/decompress.h"
#include "dataset/cache.h"
#include "support/check.h"
#include "support/samples.h"

enum { HEADER_SIZE = 16, AT_VERSION = 4, AT_KIND = 5, AT_IS_COMPRESSED = 6, AT_PLAIN_SIZE = 8 };

static int make_disk(void **state) {
    *state = disk_new(false);
    sample_log(*state, "/run.parquet", 0, 4, 3);
    sample_log(*state, "/run/", 0, 4, 3);
    return 0;
}

static int free_disk(void **state) {
    disk_free(*state);
    return 0;
}

static void ignore(void *context) {
    (void)context;
}

static bt_snapshot *open_shared(test_disk *disk, const char *path) {
    batten_filesystem retainable = *disk_filesystem(disk);
    retainable.retain = retainable.release = ignore;
    bt_file *file;
    bt_snapshot *snapshot;
    bt_read_options options = bt_read_defaults();
    assert_ok(bt_file_open(&retainable, path, BATTEN_OPEN_READ, &file, &test_error));
    assert_ok(bt_snapshot_open_shared(file, &options, &snapshot, &test_error));
    bt_release(file);
    return snapshot;
}

static void test_a_footer_is_parsed_once_until_its_file_changes(void **state) {
    sample_log(*state, "/cached.parquet", 0, 2, 1);
    bt_snapshot *first = open_shared(*state, "/cached.parquet");
    bt_snapshot *second = open_shared(*state, "/cached.parquet");
    assert_ptr_equal(first, second);
    sample_log(*state, "/cached.parquet", 2, 1, 1);
    bt_snapshot *third = open_shared(*state, "/cached.parquet");
    assert_int_equal(bt_reader_rows(third->reader), 3);
    bt_release(first);
    bt_release(second);
    bt_release(third);
    assert_int_equal(disk_open_files(*state), 1);
    batten_clear_file_cache();
    assert_int_equal(disk_open_files(*state), 0);
}

static void read_values(batten_status status, batten_table **table) {
    if (status != BATTEN_OK) return;
    uint8_t *bytes;
    size_t size;
    (void)batten_table_serialize(*table, &bytes, &size, NULL);
    batten_free(bytes);
    batten_table_release(*table);
}

/* Decodes a handle of any kind, and reads it. Returns how the decoding went. */
static batten_status use(batten_bytes bytes, const batten_filesystem *files) {
    batten_dataset *dataset = NULL;
    batten_column *column = NULL;
    batten_piece *piece = NULL;
    batten_schema *schema = NULL;
    batten_table *table = NULL;
    batten_status status;
    switch (bytes.data[AT_KIND]) {
    case 'D': status = batten_dataset_deserialize(bytes, files, &dataset, &test_error); break;
    case 'C': status = batten_column_deserialize(bytes, files, &column, &test_error); break;
    case 'P': status = batten_piece_deserialize(bytes, files, &piece, &test_error); break;
    case 'S': status = batten_schema_deserialize(bytes, &schema, &test_error); break;
    default: status = batten_table_deserialize(bytes, NULL, NULL, &table, &test_error);
    }
    if (table) read_values(status, &table);
    if (dataset) read_values(batten_dataset_read(dataset, NULL, &table, NULL), &table);
    if (column) read_values(batten_column_read(column, &table, NULL), &table);
    if (piece) read_values(batten_piece_read(piece, NULL, &table, NULL), &table);
    batten_dataset_release(dataset);
    batten_column_release(column);
    batten_piece_release(piece);
    batten_schema_release(schema);
    return status;
}

/* The handle with its body expanded and no checksum. Frees `bytes`. */
static bt_vec unseal(uint8_t *bytes, size_t size) {
    batten_bytes body = {bytes + HEADER_SIZE, size - HEADER_SIZE - sizeof(uint64_t)};
    size_t plain_size = bt_load_u64(bytes + AT_PLAIN_SIZE);
    bt_vec plain = {0};
    bt_vec_append(&plain, bytes, HEADER_SIZE);
    if (bytes[AT_IS_COMPRESSED]) {
        assert_ok(bt_decompress(BT_CODEC_ZSTD, body, bt_vec_extend(&plain, plain_size), plain_size,
                                &test_error));
    } else {
        bt_vec_append(&plain, body.data, body.size);
    }
    plain.data[AT_IS_COMPRESSED] = 0;
    batten_free(bytes);
    return plain;
}

/* Seals the first `size` bytes, with `byte` at `position`, and uses them. */
static batten_status use_altered(const bt_vec *plain, size_t size, size_t position, uint8_t byte,
                                 const batten_filesystem *files) {
    uint8_t *bytes = malloc(size + sizeof(uint64_t));
    assert_non_null(bytes);
    memcpy(bytes, plain->data, size);
    bytes[position] = byte;
    bt_store_u64(bytes + AT_PLAIN_SIZE, size - HEADER_SIZE);
    bt_store_u64(bytes + size, bt_hash(bytes, size, 0));
    batten_status status = use((batten_bytes){bytes, size + sizeof(uint64_t)}, files);
    free(bytes);
    return status;
}

static void try_each_alteration(uint8_t *bytes, size_t size, const batten_filesystem *files) {
    bt_vec plain = unseal(bytes, size);
    assert_ok(use_altered(&plain, plain.size, 0, plain.data[0], files));
    assert_fails(use_altered(&plain, plain.size, AT_VERSION, 3, files), BATTEN_UNSUPPORTED,
                 "later Batten");
    uint64_t seed = size;
    for (size_t at = HEADER_SIZE; at < plain.size; at++) {
        assert_fails(use_altered(&plain, at, 0, plain.data[0], files), BATTEN_CORRUPT,
                     "serialized handle");
        uint8_t was = plain.data[at], others[] = {0, 0xFF, (uint8_t)(was + 1), (uint8_t)(was - 1),
                                                  (uint8_t)test_random(&seed)};
        for (size_t i = 0; i < sizeof others; i++) {
            assert_int_not_equal(use_altered(&plain, plain.size, at, others[i], files),
                                 BATTEN_NO_MEMORY);
        }
    }
    bt_vec_free(&plain);
}

static void alter_handles_of(const batten_dataset *dataset, const batten_filesystem *files) {
    uint8_t *bytes;
    size_t size, count;
    assert_ok(batten_dataset_serialize(dataset, &bytes, &size, &test_error));
    try_each_alteration(bytes, size, files);

    batten_column *whole, *column;
    assert_ok(batten_dataset_column(dataset, "grid", &whole, &test_error));
    assert_ok(batten_column_slice(whole, (batten_index){-1, 0, -2}, &column, &test_error));
    assert_ok(batten_column_serialize(column, &bytes, &size, &test_error));
    try_each_alteration(bytes, size, files);
    batten_column_release(column);
    batten_column_release(whole);

    batten_filter *filter;
    batten_piece **pieces;
    batten_field_path paths[] = {{(const char *[]){"nest", "x"}, 2},
                                 {(const char *[]){"grid", "shape"}, 2}};
    assert_ok(batten_filter_new(&filter, &test_error));
    assert_ok(batten_filter_add_text(filter, paths[0], BATTEN_GREATER, (const char *[]){"0.3"}, 1,
                                     &test_error));
    batten_selection selection = {sizeof selection, paths, 2, filter};
    assert_ok(batten_dataset_pieces(dataset, &selection, 0, &pieces, &count, &test_error));
    assert_int_equal(count, 1);
    assert_ok(batten_piece_serialize(pieces[0], &bytes, &size, &test_error));
    try_each_alteration(bytes, size, files);
    batten_piece_release(pieces[0]);
    batten_free((void *)pieces);
    batten_filter_free(filter);
}

static void test_well_sealed_nonsense_is_refused_or_harmless(void **state) {
    const char *sources[] = {"/run.parquet", "/run/"};
    batten_table *table = NULL;
    batten_dataset *dataset;
    for (size_t i = 0; i < 2; i++) {
        assert_ok(sample_open(*state, sources[i], &dataset));
        alter_handles_of(dataset, disk_filesystem(*state));
        if (!table)
            assert_ok(batten_dataset_slice(dataset, (batten_index){2, 4, 1}, &table, &test_error));
        batten_dataset_release(dataset);
    }
    assert_ok(batten_dataset_from_table(table, &dataset, &test_error));
    alter_handles_of(dataset, NULL);
    uint8_t *bytes;
    size_t size;
    assert_ok(batten_table_serialize(table, &bytes, &size, &test_error));
    batten_piece *piece;
    assert_fails(batten_piece_deserialize((batten_bytes){bytes, size}, NULL, &piece, &test_error),
                 BATTEN_INVALID, "another kind");
    try_each_alteration(bytes, size, NULL);
    assert_ok(batten_schema_serialize(batten_table_schema(table), &bytes, &size, &test_error));
    try_each_alteration(bytes, size, NULL);
    batten_dataset_release(dataset);
    batten_table_release(table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_footer_is_parsed_once_until_its_file_changes),
        cmocka_unit_test(test_well_sealed_nonsense_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, make_disk, free_disk);
}
