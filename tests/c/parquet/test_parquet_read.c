/* Drives every operation of the Parquet reader through damaged files and failed allocations. Each
 * gives an error or valid arrays. BATTEN_EXAMPLES sets how many damaged copies a file gets. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/validate.h"
#include "batten/builder.h"
#include "batten/writer.h"
#include "commit/file/snapshot.h"
#include "support/check.h"

/* Off while allocations fail, since checking allocates too. */
static bool checks_arrays = true;

static void check_valid(const batten_array *array) {
    if (!checks_arrays) return;
    assert_ok(bt_array_check_sizes(array, &test_error));
    for (size_t i = 0; i < array->schema->child_count; i++) check_valid(array->children[i]);
    assert_ok(bt_array_validate(array, (bt_span){0, array->length}, &test_error));
}

static batten_status read_ranges(const bt_reader *reader, const bt_row_range *ranges, size_t count,
                                 bool is_scan) {
    bt_read_request request = {NULL, reader->schema, ranges, count, is_scan};
    bt_array_list arrays = {0};
    batten_status status = reader->ops->read(reader, &request, &arrays, &test_error);
    int64_t missing = 0;
    for (size_t i = 0; i < count; i++) missing += ranges[i].count;
    for (size_t i = 0; i < arrays.count; i++) {
        check_valid(arrays.items[i]);
        missing -= arrays.items[i]->length;
    }
    bt_array_list_free(&arrays);
    if (status == BATTEN_OK) assert_int_equal(missing, 0);
    return status;
}

static batten_status ask_about_column(const bt_reader *reader, size_t column) {
    bt_field_path path = {1, &column};
    for (int by_page = 0; by_page < 2; by_page++) {
        bt_zones zones;
        BT_TRY(reader->ops->zones(reader, 0, path, by_page, &zones, &test_error));
        batten_status status = BATTEN_OK;
        if (zones.count > 0) {
            check_valid(zones.lower);
            check_valid(zones.upper);
            bool *answers = calloc((size_t)zones.count, sizeof *answers);
            status = reader->ops->may_contain(reader, 0, path, zones.lower, answers, &test_error);
            free(answers);
        }
        bt_zones_release(&zones);
        BT_TRY(status);
    }
    for (size_t depth = 0; depth < 2; depth++) {
        batten_array *elements;
        BT_TRY(reader->ops->read_elements(reader, 0, bt_reader_batch_rows(reader, 0) / 2, path,
                                          &(int64_t){0}, depth, (bt_span){1, 900}, &elements,
                                          &test_error));
        if (elements) check_valid(elements);
        bt_release(elements);
    }
    return BATTEN_OK;
}

static batten_status describe(const bt_reader *reader) {
    BT_TRY(reader->ops->estimate_size(reader, 0, NULL, &(uint64_t){0}, &test_error));
    BT_TRY(reader->ops->fingerprint(reader, 0, &(uint64_t){0}, &(bool){0}, &test_error));
    BT_TRY(reader->ops->extent(reader, 0, &(bt_extent){0}, &test_error));
    batten_builder *builder;
    BT_TRY(batten_builder_new(&builder, &test_error));
    batten_status status = reader->ops->describe(reader, 0, true, builder, &test_error);
    batten_builder_free(builder);
    return status;
}

/* Goes on after a failure, and returns the last one. */
static batten_status use_reader(const bt_reader *reader) {
    int64_t rows = reader->batch_count > 0 ? bt_reader_batch_rows(reader, 0) : 0;
    if (rows == 0) return BATTEN_OK;
    bt_row_range parts[] = {{0, rows / 4, rows / 4 + 1}, {0, rows - 1, 1}};
    batten_status results[] = {read_ranges(reader, &(bt_row_range){0, 0, rows}, 1, false),
                               read_ranges(reader, parts, rows > 2 ? 2 : 1, false),
                               read_ranges(reader, parts + 1, 1, true), describe(reader)};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < BT_COUNT_OF(results); i++) {
        if (results[i] != BATTEN_OK) status = results[i];
    }
    for (size_t i = 0; i < reader->schema->child_count; i++) {
        batten_status asked = ask_about_column(reader, i);
        if (asked != BATTEN_OK) status = asked;
    }
    return status;
}

/* Checksums are off, so that damage reaches the decoders. */
static batten_status use_file(batten_bytes bytes) {
    bt_read_options options = {BATTEN_CHECKSUMS_NEVER, 3, BATTEN_MICROSECONDS, BT_MIB, 64 * BT_MIB};
    bt_file *file;
    bt_snapshot *snapshot = NULL;
    BT_TRY(bt_file_from_memory(&(bt_buffer){bytes.data, bytes.size}, "test", &file, &test_error));
    batten_status status = bt_snapshot_open(file, &options, &snapshot, &test_error);
    if (status == BATTEN_OK) status = use_reader(snapshot->reader);
    bt_release(snapshot);
    bt_release(file);
    return status;
}

static void damage_at_random(batten_bytes bytes, long rounds) {
    static const uint8_t telling[] = {0, 1, 0x7F, 0x80, 0xFF};
    uint8_t *copy = malloc(bytes.size);
    uint64_t seed = bytes.size;
    for (long round = 0; round < rounds; round++) {
        memcpy(copy, bytes.data, bytes.size);
        for (long i = 0; i <= round % 3; i++) {
            uint64_t place = test_random(&seed) % bytes.size, choice = test_random(&seed);
            copy[place] = (uint8_t)(choice % 2 ? telling[choice / 2 % sizeof telling]
                                               : copy[place] ^ 1 << choice / 2 % 8);
        }
        batten_status status = use_file((batten_bytes){copy, bytes.size});
        if (status != BATTEN_OK && status != BATTEN_UNSUPPORTED && status != BATTEN_LIMIT) {
            assert_fails(status, BATTEN_CORRUPT, "");
        }
    }
    free(copy);
}

static long examples(void) {
    const char *given = getenv("BATTEN_EXAMPLES");
    return given ? strtol(given, NULL, 10) : 40;
}

/* Empty if the file is larger than `most`. */
static bt_vec load(const char *path, size_t most) {
    bt_vec content = {0};
    FILE *file = fopen(path, "rb");
    if (!file) abort();
    content.size = fread(bt_vec_extend(&content, most), 1, most, file) % most;
    assert_int_equal(fclose(file), 0);
    return content;
}

static void add_record(batten_builder *builder, int64_t row) {
    static const int64_t shape[] = {2, 1}, weights[] = {0, 1};
    batten_builder_begin_record(builder);
    batten_builder_int(batten_builder_key(builder, "id"), row * row);
    batten_builder_string(batten_builder_key(builder, "kind"), row % 3 ? "usual" : "ünusual");
    if (row % 5) batten_builder_float(batten_builder_key(builder, "loss"), 1.0 / (double)row);
    batten_builder_begin_list(batten_builder_key(builder, "hits"));
    for (int64_t i = 0; i < row % 4; i++) batten_builder_bool(builder, i == 1);
    batten_builder_end(builder);
    batten_builder_tensor(batten_builder_key(builder, "weights"), BATTEN_DTYPE_INT64, 2, shape,
                          weights);
    batten_builder_end(builder);
}

static bt_vec own_file(batten_compression compression, uint32_t encodings, int64_t row_count) {
    batten_builder *builder;
    batten_array *rows;
    assert_ok(batten_builder_new(&builder, &test_error));
    for (int64_t row = 0; row < row_count; row++) add_record(builder, row);
    assert_ok(batten_builder_finish(builder, NULL, &rows, &test_error));
    bt_vec content = {0};
    bt_sink sink = bt_sink_to_vec(&content);
    bt_encoder *encoder;
    bt_encode_options options = {compression, encodings, .is_whole = true};
    assert_ok(bt_encoder_new(BATTEN_FORMAT_PARQUET, rows->schema, &options, &encoder, &test_error));
    assert_ok(encoder->ops->write_header(encoder, &sink, &test_error));
    assert_ok(encoder->ops->write_batch(encoder, &rows, 1, &sink, &test_error));
    assert_ok(bt_encoder_write_ending(encoder, &sink, &test_error));
    bt_release(encoder);
    bt_release(rows);
    batten_builder_free(builder);
    return content;
}

static void damage_to_our_own_files_is_survived(void **state) {
    (void)state;
    for (uint32_t kind = 0; kind < 4; kind++) {
        batten_compression compression =
            kind % 2 ? BATTEN_COMPRESSION_SNAPPY : BATTEN_COMPRESSION_NONE;
        uint32_t encodings = kind / 2 * (BATTEN_ENCODING_DELTA | BATTEN_ENCODING_BYTE_STREAM_SPLIT);
        bt_vec content = own_file(compression, encodings, 200);
        assert_ok(use_file(bt_vec_bytes(&content)));
        damage_at_random(bt_vec_bytes(&content), 10 * examples());
        bt_vec_free(&content);
    }
}

static void damage_to_other_writers_files_is_survived(void **state) {
    (void)state;
    const char *corpus = getenv("BATTEN_CORPUS");
    char pattern[4096];
    (void)snprintf(pattern, sizeof pattern, "%s/*/*.parquet", corpus ? corpus : "../shared/corpus");
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) {
        print_message("other writers' files are absent: set BATTEN_CORPUS\n");
        skip();
    }
    for (size_t i = 0; i < found.gl_pathc; i++) {
        bt_vec content = load(found.gl_pathv[i], 40 * BT_KIB);
        if (content.size > 0) damage_at_random(bt_vec_bytes(&content), examples());
        bt_vec_free(&content);
    }
    globfree(&found);
}

/* The larger file's columns are divided among threads. */
static void any_allocation_may_fail(void **state) {
    (void)state;
    for (int64_t rows = 50, step = 1; rows < 100000; rows *= 1000, step = 41) {
        bt_vec content = own_file(BATTEN_COMPRESSION_SNAPPY, 0, rows);
        checks_arrays = false;
        for (int64_t count = 0, has_failed = true; has_failed; count += step) {
            bt_fail_allocation_after(count);
            batten_status status = use_file(bt_vec_bytes(&content));
            has_failed = bt_fail_allocation_after(-1);
            assert_int_equal(status,
                             has_failed && status != BATTEN_OK ? BATTEN_NO_MEMORY : BATTEN_OK);
        }
        checks_arrays = true;
        bt_vec_free(&content);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_to_our_own_files_is_survived),
        cmocka_unit_test(damage_to_other_writers_files_is_survived),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
