/* The parts of the Parquet encoder that no file shows. Other libraries judge its files in
 * tests/python/parquet/test_parquet_write*.py. */
#include "support/check.h"

#include <math.h>

#include "base/cpu.h"
#include "batten/builder.h"
#include "format/format.h"
#include "parquet/salvage/salvage.h"
#include "parquet/write/encoder.h"
#include "parquet/write/statistics.h"

enum { TENSOR_SIZE = 1024 };

static float tensor[TENSOR_SIZE];

static batten_array *records(int count, bool with_tensor) {
    static const char *const words[] = {"red", "green", "a colour with a long name"};
    batten_builder *builder;
    assert_ok(batten_builder_new(&builder, &test_error));
    for (int i = 0; i < count; i++) {
        batten_builder_begin_record(builder);
        batten_builder_int(batten_builder_key(builder, "step"), i);
        batten_builder_string(batten_builder_key(builder, "word"), words[i % 3]);
        batten_builder_begin_list(batten_builder_key(builder, "list"));
        for (int k = 0; k < i % 4; k++) batten_builder_float(builder, i / 7.0);
        batten_builder_end(builder);
        if (with_tensor) {
            batten_builder_tensor(batten_builder_key(builder, "tensor"), BATTEN_DTYPE_FLOAT32, 2,
                                  (int64_t[]){2, TENSOR_SIZE / 2}, tensor);
        }
        batten_builder_end(builder);
    }
    batten_array *rows;
    assert_ok(batten_builder_finish(builder, NULL, &rows, &test_error));
    batten_builder_free(builder);
    return rows;
}

static bt_encoder *encoder_for(const batten_array *rows, bt_encode_options options) {
    bt_encoder *encoder;
    assert_ok(bt_parquet_encoder_new(rows->schema, &options, &bt_arrow_schema_codec, &encoder,
                                     &test_error));
    return encoder;
}

/* A sink that stores nothing. */
typedef struct watcher {
    int calls, fails_at;
    const uint8_t *wanted;
    bool saw_wanted;
} watcher;

static batten_status watch(bt_sink *sink, const batten_bytes *parts, size_t count,
                           batten_error *err) {
    watcher *seen = sink->context;
    if (++seen->calls == seen->fails_at) return bt_fail(err, BATTEN_IO, "the disk is full");
    for (size_t i = 0; i < count; i++) seen->saw_wanted |= parts[i].data == seen->wanted;
    return BATTEN_OK;
}

static void a_small_commit_is_one_call_with_a_copy_of_its_tensor(void **unused) {
    (void)unused;
    batten_array *rows = records(1, true);
    bt_encoder *encoder = encoder_for(rows, (bt_encode_options){0});
    watcher seen = {.wanted = rows->children[3]->children[0]->children[0]->values.data};
    bt_sink sink = {watch, &seen};
    assert_ok(encoder->ops->write_batch(encoder, &rows, 1, &sink, &test_error));
    assert_int_equal(seen.calls, 1);
    assert_false(seen.saw_wanted); /* The caller may change it after its CRC is computed. */
    assert_true(encoder->entries.size < 400);
    bt_release(encoder);
    batten_array_release(rows);
}

static void row_groups_stop_before_a_million(void **unused) {
    (void)unused;
    batten_array *rows = records(1, false);
    bt_encoder *encoder = encoder_for(rows, (bt_encode_options){0});
    watcher seen = {0};
    bt_sink sink = {watch, &seen};
    encoder->batch_count = 999998;
    assert_ok(encoder->ops->write_batch(encoder, &rows, 1, &sink, &test_error));
    assert_fails(encoder->ops->write_batch(encoder, &rows, 1, &sink, &test_error), BATTEN_LIMIT,
                 "compact");
    assert_int_equal(seen.calls, 1);
    bt_release(encoder);
    batten_array_release(rows);
}

static void ordinals_stop_where_their_type_does(void **unused) {
    (void)unused;
    batten_array *rows = records(1, false);
    bt_encoder *first = encoder_for(rows, (bt_encode_options){0}), *resumed;
    bt_vec bytes = {0}, footer = {0};
    bt_sink sink = bt_sink_to_vec(&bytes), footer_sink = bt_sink_to_vec(&footer);
    assert_ok(first->ops->write_header(first, &sink, &test_error));
    assert_ok(first->ops->write_batch(first, &rows, 1, &sink, &test_error));
    first->entries.size--; /* Give the row group ordinal 0, as another writer would. */
    bt_vec_append(&first->entries, "\x44\0\0", 3);
    assert_ok(bt_encoder_write_footer(first, &footer_sink, &test_error));

    bt_file *file;
    bt_reader *reader;
    assert_ok(bt_file_from_memory(&(bt_buffer){bytes.data, bytes.size}, "a", &file, &test_error));
    bt_reader_input input = {file, {footer.data, footer.size - 8}, bytes.size, bt_read_defaults()};
    assert_ok(bt_reader_open(BATTEN_FORMAT_PARQUET, &input, &reader, &test_error));
    assert_ok(bt_parquet_encoder_resume(reader, &first->options, &resumed, &test_error));
    resumed->batch_count = INT16_MAX;
    static const uint8_t endings[2][5] = {{0x44, 0xFE, 0xFF, 0x03, 0}, {0x16, 0x02, 0}};
    for (size_t i = 0, size = 5; i < 2; i++, size = 3) {
        bt_sink nowhere = {watch, &(watcher){0}};
        assert_ok(resumed->ops->write_batch(resumed, &rows, 1, &nowhere, &test_error));
        assert_memory_equal(resumed->entries.data + resumed->entries.size - size, endings[i], size);
    }
    bt_release(resumed);
    bt_release(reader);
    bt_release(file);
    bt_release(first);
    bt_vec_free(&bytes);
    bt_vec_free(&footer);
    batten_array_release(rows);
}

static void a_failing_sink_stops_every_thread_and_leaves_no_trace(void **unused) {
    (void)unused;
    batten_array *rows = records(50000, false);
    bt_encode_options options = {.compression = BATTEN_COMPRESSION_NONE, .threads = 4};
    bt_encoder *encoder = encoder_for(rows, options);
    watcher seen = {0};
    batten_status status = BATTEN_IO;
    while (status == BATTEN_IO) {
        assert_int_equal(encoder->entries.size + (size_t)encoder->batch_count, 0);
        seen = (watcher){.fails_at = seen.fails_at + 1};
        status = encoder->ops->write_batch(encoder, &rows, 1, &(bt_sink){watch, &seen}, NULL);
    }
    assert_int_equal(status, BATTEN_OK);
    assert_true(seen.calls > 2);
    bt_release(encoder);
    batten_array_release(rows);
}

static void check_filler(const bt_encoder *encoder, uint64_t gap) {
    uint8_t filler[BT_MAX_FILLER_SIZE];
    bt_thrift in =
        bt_thrift_over((batten_bytes){filler, encoder->ops->footer_filler(encoder, gap, filler)});
    uint64_t covered = 0;
    while (bt_thrift_left(&in) > 0) {
        assert_int_equal(covered, 0);
        assert_int_equal(bt_thrift_byte(&in), 0xF8);
        covered = bt_thrift_varint(&in);
    }
    assert_false(in.failed);
    assert_int_equal((uint64_t)(in.next - filler) + covered, gap);
}

static void the_filler_covers_any_gap_exactly(void **unused) {
    (void)unused;
    batten_array *rows = records(1, false);
    bt_encoder *encoder = encoder_for(rows, (bt_encode_options){0});
    for (uint64_t gap = 64; gap < 20000; gap++) check_filler(encoder, gap);
    for (uint64_t gap = 2 * BT_MIB - 9; gap < 2 * BT_MIB + 9; gap++) check_filler(encoder, gap);
    check_filler(encoder, 64 * BT_MIB - 1);
    uint8_t filler[BT_MAX_FILLER_SIZE];
    assert_int_equal(encoder->ops->footer_filler(encoder, 64 * BT_MIB, filler), 1);
    assert_int_equal(filler[0], 0);
    bt_release(encoder);
    batten_array_release(rows);
}

static void bounds_are_the_same_on_every_processor(void **unused) {
    (void)unused;
    uint64_t seed = 3;
    bt_pqw_column column = {.physical = BT_PQ_FLOAT, .width = 4, .order = BT_PQW_FLOATING};
    for (size_t count = 1; count < 200; count++) {
        float values[200], least = INFINITY, most = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            values[i] = (float)(test_random(&seed) % 1000) - 499.5F;
            if (i > 0 && test_random(&seed) % 100 == 0) values[i] = NAN;
            least = values[i] < least ? values[i] : least;
            most = values[i] > most ? values[i] : most;
        }
        for (int portable = 1; portable >= 0; portable--) {
            bt_cpu_force_portable(portable);
            bt_pqw_statistics found = {0};
            bt_pqw_find_bounds(&column, (const uint8_t *)values, count, &found);
            assert_memory_equal(found.min.bytes, &least, sizeof least);
            assert_memory_equal(found.max.bytes, &most, sizeof most);
        }
    }
}

static batten_status write_file(batten_array *rows, const bt_encode_options *options, bt_vec *out) {
    bt_encoder *encoder;
    bt_sink sink = bt_sink_to_vec(out);
    BT_TRY(bt_parquet_encoder_new(rows->schema, options, &bt_arrow_schema_codec, &encoder, NULL));
    batten_status status;
    BT_TRY_OR_DONE(encoder->ops->write_header(encoder, &sink, NULL));
    BT_TRY_OR_DONE(encoder->ops->write_batch(encoder, &rows, 1, &sink, NULL));
    BT_TRY_OR_DONE(encoder->ops->write_batch(encoder, &rows, 1, &sink, NULL));
    status = bt_encoder_write_ending(encoder, &sink, NULL);
done:
    bt_release(encoder);
    return status;
}

static void any_allocation_may_fail(void **unused) {
    (void)unused;
    batten_array *rows = records(100, true);
    const size_t size = sizeof(batten_column_options);
    const batten_column_options given[] = {
        {size, .bloom_filter = true},
        {size, "step", BATTEN_COMPRESSION_GZIP, .sort_key = 1},
        {size, "word", .has_compression_level = true, .compression_level = 5, .sort_key = 2}};
    bt_column_options columns = {0};
    assert_ok(bt_column_options_init(&columns, BATTEN_COMPRESSION_AUTO, given, BT_COUNT_OF(given),
                                     &test_error));
    const bt_encode_options choices[] = {
        {.threads = 1},
        {.threads = 1, .is_whole = true, .access = BATTEN_ACCESS_TAKE, .columns = &columns},
        {BATTEN_COMPRESSION_SNAPPY, .encodings = 3, .threads = 1, .is_whole = true}};
    for (size_t i = 0; i < BT_COUNT_OF(choices); i++) {
        bt_vec wanted = {0};
        assert_int_equal(write_file(rows, &choices[i], &wanted), BATTEN_OK);
        for (int64_t count = 0, failed = true; failed; count++) {
            bt_vec got = {0};
            bt_fail_allocation_after(count);
            batten_status status = write_file(rows, &choices[i], &got);
            failed = bt_fail_allocation_after(-1);
            assert_true(status == BATTEN_OK
                            ? bt_bytes_equal(bt_vec_bytes(&got), bt_vec_bytes(&wanted))
                            : status == BATTEN_NO_MEMORY && failed);
            bt_vec_free(&got);
        }
        bt_vec_free(&wanted);
    }
    bt_column_options_free(&columns);
    batten_array_release(rows);
}

/* Returns the rows found, or -1 for a failure. */
static int64_t salvage(batten_bytes bytes, const batten_schema *schema) {
    bt_buffer copy = {0};
    bt_file *file = NULL;
    bt_reader *reader = NULL;
    bt_parquet_salvage_report report;
    batten_status status;
    BT_TRY_OR_DONE(bt_buffer_copy(bytes, &copy, NULL));
    BT_TRY_OR_DONE(bt_file_from_memory(&copy, "cut", &file, NULL));
    bt_parquet_salvage_input input = {file, .schema = schema, .options = bt_read_defaults()};
    status = bt_parquet_salvage(&input, &bt_arrow_schema_codec, &reader, &report, NULL);
done:;
    int64_t rows = status == BATTEN_OK ? bt_reader_rows(reader) : -1;
    bt_release(reader);
    bt_release(file);
    bt_buffer_release(&copy);
    return rows;
}

static void salvage_takes_any_cut_and_any_damage(void **unused) {
    (void)unused;
    batten_array *rows = records(20, false);
    bt_vec file = {0};
    assert_int_equal(write_file(rows, &(bt_encode_options){0}, &file), BATTEN_OK);
    int64_t found = -1;
    for (size_t size = 0; size <= file.size; size++) {
        int64_t next = salvage((batten_bytes){file.data, size}, NULL);
        assert_true(next >= found && (next < 0 || next % 20 == 0));
        found = next;
    }
    assert_int_equal(found, 40);

    /* With the signposts gone, the first row group has to be inferred. */
    size_t first_page = 4 + 8 + bt_load_u32(file.data + 8) + 4;
    uint8_t *start = file.data + first_page - 4, *end = start;
    memcpy(start, file.data, 4);
    while (memcmp(end, "BTNG", 4) != 0) end++;
    batten_bytes bare = {start, (size_t)(end - start)};
    assert_int_equal(salvage(bare, rows->schema), 20);
    for (size_t i = 0; i < 8 * bare.size; i += 3) {
        start[i / 8] ^= (uint8_t)(1 << i % 8);
        assert_true(salvage(bare, rows->schema) <= 20);
        start[i / 8] ^= (uint8_t)(1 << i % 8);
    }
    for (int64_t count = 0, failed = true; failed; count++) {
        bt_fail_allocation_after(count);
        found = salvage(bare, rows->schema);
        failed = bt_fail_allocation_after(-1);
        assert_true(found == 20 || (found == -1 && failed));
    }
    bt_vec_free(&file);
    batten_array_release(rows);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_commit_is_one_call_with_a_copy_of_its_tensor),
        cmocka_unit_test(row_groups_stop_before_a_million),
        cmocka_unit_test(ordinals_stop_where_their_type_does),
        cmocka_unit_test(a_failing_sink_stops_every_thread_and_leaves_no_trace),
        cmocka_unit_test(the_filler_covers_any_gap_exactly),
        cmocka_unit_test(bounds_are_the_same_on_every_processor),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(salvage_takes_any_cut_and_any_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
