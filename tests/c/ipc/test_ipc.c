/* The IPC layer under sanitizers: bad bytes, failing allocations, and a stream that grows. */
#include <errno.h>

#include "array/stream.h"
#include "array/validate.h"
#include "batten/builder.h"
#include "batten/stream.h"
#include "commit/file/snapshot.h"
#include "ipc/encoder.h"
#include "ipc/inspect.h"
#include "ipc/message.h"
#include "ipc/open_file.h"
#include "ipc/open_stream.h"
#include "ipc/salvage.h"
#include "support/check.h"

enum { ROWS = 4, BATCHES = 3 };

static batten_schema *field(batten_schema plan) {
    batten_schema *made;
    plan.nullable = true;
    assert_ok(bt_schema_new(&plan, &made, &test_error));
    for (size_t i = 0; i < plan.child_count; i++) batten_schema_release(plan.children[i]);
    return made;
}

static batten_schema *sample_schema(bool with_dictionary) {
    batten_schema *item = field((batten_schema){"item", BATTEN_TYPE_FLOAT64});
    batten_schema *word = field((batten_schema){"", BATTEN_TYPE_STRING});
    batten_schema *columns[] = {
        field((batten_schema){"n", BATTEN_TYPE_INT64}),
        field((batten_schema){"text", BATTEN_TYPE_STRING_VIEW}),
        field((batten_schema){"values", BATTEN_TYPE_LIST, .child_count = 1, .children = &item}),
        with_dictionary
            ? field((batten_schema){"kind", BATTEN_TYPE_DICTIONARY, .index_type = BATTEN_TYPE_INT8,
                                    .child_count = 1, .children = &word})
            : field((batten_schema){"kind", BATTEN_TYPE_STRING}),
    };
    if (!with_dictionary) batten_schema_release(word);
    return field((batten_schema){"", BATTEN_TYPE_STRUCT, .child_count = BT_COUNT_OF(columns),
                                 .children = columns});
}

/* Each batch has a kind of its own, so that a file's dictionary grows. */
static bt_array_list sample_batches(bool with_dictionary) {
    static const char *const kinds[BATCHES] = {"first", "second", "third"};
    batten_schema *schema = sample_schema(with_dictionary);
    batten_builder *builder;
    bt_array_list batches = {0};
    assert_ok(batten_builder_new(&builder, &test_error));
    for (int n = 0; n < BATCHES * ROWS; n++) {
        batten_builder_begin_record(builder);
        batten_builder_int(batten_builder_key(builder, "n"), n);
        if (n % 2)
            batten_builder_string(batten_builder_key(builder, "text"), "too long to be inline");
        batten_builder_begin_list(batten_builder_key(builder, "values"));
        for (int i = 0; i < n % ROWS; i++) batten_builder_float(builder, i + 0.5);
        batten_builder_end(builder);
        batten_builder_string(batten_builder_key(builder, "kind"), kinds[n / ROWS]);
        batten_builder_end(builder);
        if (n % ROWS < ROWS - 1) continue;
        batten_array *rows;
        assert_ok(batten_builder_finish(builder, schema, &rows, &test_error));
        assert_ok(bt_array_list_push(&batches, rows, &test_error));
    }
    batten_builder_free(builder);
    batten_schema_release(schema);
    return batches;
}

typedef struct layout {
    batten_format format;
    batten_compression compression;
} layout;

static const layout layouts[] = {
    {BATTEN_FORMAT_ARROW, BATTEN_COMPRESSION_NONE},
    {BATTEN_FORMAT_ARROW_STREAM, BATTEN_COMPRESSION_LZ4},
};

static batten_status encode(const bt_array_list *batches, layout how, bt_vec *out,
                            batten_error *err) {
    bt_encode_options options = {.compression = how.compression, .is_whole = true};
    bt_sink sink = bt_sink_to_vec(out);
    bt_encoder *encoder;
    BT_TRY(bt_ipc_encoder_new(how.format, batches->items[0]->schema, &options, &encoder, err));
    batten_status status = encoder->ops->write_header(encoder, &sink, err);
    for (size_t i = 0; i < batches->count && status == BATTEN_OK; i++) {
        status = encoder->ops->write_batch(encoder, &batches->items[i], 1, &sink, err);
    }
    if (status == BATTEN_OK) status = bt_encoder_write_ending(encoder, &sink, err);
    bt_release(encoder);
    return status;
}

static bt_vec sample_bytes(layout how, bool with_dictionary) {
    bt_array_list batches = sample_batches(with_dictionary);
    bt_vec bytes = {0};
    assert_ok(encode(&batches, how, &bytes, &test_error));
    bt_array_list_free(&batches);
    return bytes;
}

/* Makes Batten's messages look like another writer's, so that no checksum guards the parser. */
static void strip_identifiers(bt_vec *bytes) {
    for (uint8_t *found; (found = memmem(bytes->data, bytes->size, BT_IPC_IDENTIFIER, 4));)
        memset(found, 0, 4);
}

/* Reads each row by itself and then all at once, and adds up the first column. */
static batten_status read_rows(const bt_reader *reader, int64_t *sum, batten_error *err) {
    bt_array_list rows = {0};
    batten_status status = BATTEN_OK;
    for (int64_t batch = 0; batch < reader->batch_count && status == BATTEN_OK; batch++) {
        int64_t count = bt_reader_batch_rows(reader, batch);
        for (int64_t row = 0; row < BT_MIN(count, ROWS) && status == BATTEN_OK; row += 3) {
            bt_row_range range = {batch, row, row == 0 ? count : 1};
            bt_read_request request = {
                .schema = reader->schema, .ranges = &range, .range_count = 1};
            status = reader->ops->read(reader, &request, &rows, err);
        }
    }
    for (size_t i = 0; i < rows.count; i++) {
        const batten_array *array = rows.items[i];
        assert_ok(bt_array_validate(array, (bt_span){0, array->length}, &test_error));
        if (sum) *sum += bt_array_integer_at(array->children[0], 0);
    }
    bt_array_list_free(&rows);
    return status;
}

enum { SUM_OF_READ_ROWS = (0 + 3) + (4 + 7) + (8 + 11) };

typedef batten_status (*way_to_read)(batten_bytes bytes, int64_t *sum, batten_error *err);

/* The bytes are copied to an allocation of their exact size, so that any overrun is caught. */
static batten_status open_copy(batten_bytes bytes, bt_file **out, batten_error *err) {
    uint8_t *copy = bt_alloc(bytes.size);
    if (!copy) return bt_no_memory(err);
    bt_copy(copy, bytes.data, bytes.size);
    bt_buffer buffer;
    BT_TRY(bt_buffer_adopt((batten_bytes){copy, bytes.size}, bt_free, copy, &buffer, err));
    batten_status status = bt_file_from_memory(&buffer, "sample", out, err);
    bt_buffer_release(&buffer);
    return status;
}

static batten_status read_opened(batten_bytes bytes, int64_t *sum, batten_error *err) {
    bt_read_options options = bt_read_defaults();
    options.checksums = BATTEN_CHECKSUMS_ALWAYS;
    bt_file *file;
    bt_snapshot *snapshot;
    BT_TRY(open_copy(bytes, &file, err));
    batten_status status = bt_snapshot_open(file, &options, &snapshot, err);
    if (status == BATTEN_OK) status = read_rows(snapshot->reader, sum, err);
    if (status == BATTEN_OK) status = bt_ipc_check_footer(snapshot->reader, false, err);
    bt_release(snapshot);
    bt_release(file);
    return status;
}

static batten_status read_salvaged(batten_bytes bytes, int64_t *sum, batten_error *err) {
    bt_read_options options = bt_read_defaults();
    bt_file *file;
    bt_reader *reader;
    bt_vec gaps = {0};
    BT_TRY(open_copy(bytes, &file, err));
    batten_status status = bt_ipc_salvage(file, &options, &reader, &gaps, err);
    if (status == BATTEN_OK) status = read_rows(reader, sum, err);
    bt_vec_free(&gaps);
    bt_release(reader);
    bt_release(file);
    return status;
}

static int trickle(void *context, void *into, size_t size, size_t *done) {
    batten_bytes *rest = context;
    *done = BT_MIN(BT_MIN(size, rest->size), 7);
    bt_copy(into, bt_bytes_take(rest, *done), *done);
    return 0;
}

static batten_status read_piped(batten_bytes bytes, int64_t *sum, batten_error *err) {
    if (bt_bytes_start_with(bytes, bt_text(BT_IPC_MAGIC))) bt_bytes_take(&bytes, BT_IPC_MAGIC_SIZE);
    struct ArrowArrayStream stream;
    batten_schema *schema = NULL;
    batten_array *rows;
    BT_TRY(batten_stream_open(trickle, &bytes, &stream, err));
    batten_status status = bt_stream_schema(&stream, &schema, err);
    while (status == BATTEN_OK &&
           (status = bt_stream_next(&stream, schema, &rows, err)) == BATTEN_OK && rows) {
        assert_ok(bt_array_validate(rows, (bt_span){0, rows->length}, &test_error));
        if (sum)
            *sum += bt_array_integer_at(rows->children[0], 0) +
                    bt_array_integer_at(rows->children[0], 3);
        batten_array_release(rows);
    }
    batten_schema_release(schema);
    bt_stream_release(&stream);
    return status;
}

static const way_to_read ways[] = {read_opened, read_salvaged, read_piped};

static void bad_bytes_give_an_error_or_valid_rows(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < BT_COUNT_OF(layouts); i++) {
        bt_vec bytes = sample_bytes(layouts[i], true);
        strip_identifiers(&bytes);
        size_t refused = 0;
        for (size_t at = 0; at < bytes.size; at++) {
            uint8_t sound = bytes.data[at];
            uint64_t random = test_random(&seed);
            bytes.data[at] = (uint8_t)(random % 2 ? 0xFFU : sound ^ 1U << (random >> 8) % 8);
            batten_status status =
                ways[(random >> 16) % BT_COUNT_OF(ways)](bt_vec_bytes(&bytes), NULL, NULL);
            assert_true(status == BATTEN_OK || bt_is_fault(status));
            refused += status != BATTEN_OK;
            bytes.data[at] = sound;
            status = ways[at % BT_COUNT_OF(ways)]((batten_bytes){bytes.data, at}, NULL, NULL);
            assert_true(status == BATTEN_OK || status == BATTEN_CORRUPT);
        }
        assert_true(refused > bytes.size / 10);
        bt_vec_free(&bytes);
    }
}

static void any_allocation_may_fail_in_reading(void **state) {
    (void)state;
    for (size_t i = 0; i < BT_COUNT_OF(layouts) * BT_COUNT_OF(ways); i++) {
        bt_vec bytes = sample_bytes(layouts[i / BT_COUNT_OF(ways)], true);
        for (int64_t count = 0, has_failed = true; has_failed; count++) {
            int64_t sum = 0;
            bt_fail_allocation_after(count);
            batten_status status = ways[i % BT_COUNT_OF(ways)](bt_vec_bytes(&bytes), &sum, NULL);
            has_failed = bt_fail_allocation_after(-1);
            assert_int_equal(status, has_failed ? BATTEN_NO_MEMORY : BATTEN_OK);
            if (!has_failed) assert_int_equal(sum, SUM_OF_READ_ROWS);
        }
        bt_vec_free(&bytes);
    }
}

static void any_allocation_may_fail_in_writing(void **state) {
    (void)state;
    bt_array_list batches = sample_batches(true);
    for (size_t i = 0; i < BT_COUNT_OF(layouts); i++) {
        for (int64_t count = 0, has_failed = true; has_failed; count++) {
            bt_vec bytes = {0};
            bt_fail_allocation_after(count);
            batten_status status = encode(&batches, layouts[i], &bytes, NULL);
            has_failed = bt_fail_allocation_after(-1);
            assert_int_equal(status, has_failed ? BATTEN_NO_MEMORY : BATTEN_OK);
            bt_vec_free(&bytes);
        }
    }
    bt_array_list_free(&batches);
}

/* A schema message of `depth` structs, each of which has the next as both of its children. */
static bt_vec doubling_schema(int depth) {
    bt_vec bytes = {0};
    bt_flat_builder builder;
    bt_flat_slot message[] = {{2, BT_IPC_V5}, {1, BT_IPC_SCHEMA}, bt_flat_link_if(true)};
    bt_flat_slot schema[BT_SCHEMA_SLOTS] = {[BT_SCHEMA_FIELDS] = bt_flat_link_if(true)};
    bt_vec_append_zeros(&bytes, BT_IPC_OLD_PREFIX_SIZE);
    bt_flat_link link = bt_flat_begin(&builder, &bytes, NULL);
    bt_flat_add_table(&builder, link, message, BT_COUNT_OF(message));
    bt_flat_add_table(&builder, message[BT_MESSAGE_HEADER].link, schema, BT_SCHEMA_SLOTS);
    link = schema[BT_SCHEMA_FIELDS].link;
    for (int level = 0; level < depth; level++) {
        bt_flat_slot slots[BT_FIELD_SLOTS] = {[BT_FIELD_TYPE_TAG] = {1, BT_TAG_STRUCT},
                                              [BT_FIELD_CHILDREN] = bt_flat_link_if(true)};
        bt_flat_link first = bt_flat_add_links(&builder, link, 2);
        bt_flat_add_table(&builder, first, slots, BT_FIELD_SLOTS);
        bt_store_u32(bytes.data + bt_flat_nth_link(first, 1),
                     bt_load_u32(bytes.data + first) - BT_FLAT_LINK_SIZE);
        link = slots[BT_FIELD_CHILDREN].link;
    }
    bt_flat_add_links(&builder, link, 0);
    bt_store_u32(bytes.data, (uint32_t)bytes.size - BT_IPC_OLD_PREFIX_SIZE);
    return bytes;
}

static void shared_tables_are_read_but_cannot_blow_up(void **state) {
    (void)state;
    batten_schema *schema;
    bt_vec modest = doubling_schema(3), huge = doubling_schema(60);
    assert_ok(bt_ipc_schema_decode(bt_vec_bytes(&modest), &schema, &test_error));
    assert_int_equal(schema->children[1]->children[1]->child_count, 2);
    batten_schema_release(schema);
    assert_fails(bt_ipc_schema_decode(bt_vec_bytes(&huge), &schema, &test_error), BATTEN_LIMIT,
                 "expands");
    bt_vec_free(&modest);
    bt_vec_free(&huge);
}

/* A file that is `before` for some operations, and then `after`. */
typedef struct changing_file {
    batten_bytes before, after;
    int operations_left;
    size_t bytes_read;
} changing_file;

static batten_bytes content_now(changing_file *file) {
    return file->operations_left-- > 0 ? file->before : file->after;
}

static int open_changing(void *context, const char *path, batten_open_mode mode, void **file) {
    (void)path;
    *file = context;
    return mode == BATTEN_OPEN_READ ? 0 : EROFS;
}

static int close_changing(void *context, void *file) {
    return context == file ? 0 : EBADF;
}

static int measure_changing(void *context, void *file, batten_file_info *out) {
    (void)context;
    *out = (batten_file_info){.size = content_now(file).size};
    return 0;
}

static int read_changing(void *context, void *file, uint64_t offset, void *into, size_t size,
                         size_t *done) {
    batten_bytes content = content_now(file);
    *done = offset < content.size ? BT_MIN(size, content.size - offset) : 0;
    if (*done > 0) memcpy(into, content.data + offset, *done);
    ((changing_file *)context)->bytes_read += *done;
    return 0;
}

static bt_file *open_file(changing_file *content) {
    batten_filesystem table = {sizeof table,
                               content,
                               .open = open_changing,
                               .close = close_changing,
                               .file_info = measure_changing,
                               .read = read_changing};
    bt_file *file;
    assert_ok(bt_file_open(&table, "changing", BATTEN_OPEN_READ, &file, &test_error));
    return file;
}

static void a_commit_at_any_instant_is_seen_whole_or_not_at_all(void **state) {
    (void)state;
    layout how = {BATTEN_FORMAT_ARROW_STREAM, BATTEN_COMPRESSION_NONE};
    bt_array_list batches = sample_batches(false), first = {batches.items, 1};
    bt_vec before = {0}, after = sample_bytes(how, false);
    assert_ok(encode(&first, how, &before, &test_error));
    bool has_seen[BATCHES + 1] = {false};
    for (int instant = 0; instant < 6; instant++) {
        changing_file content = {bt_vec_bytes(&before), bt_vec_bytes(&after), instant};
        bt_file *file = open_file(&content);
        bt_reader_input input = {.file = file, .options = bt_read_defaults()};
        bt_reader *reader, *later;
        assert_ok(bt_ipc_open_stream(&input, &reader, &test_error));
        assert_false(reader->is_cut);
        has_seen[reader->batch_count] = true;

        int64_t sum = 0;
        content.operations_left = 0;
        input.previous = reader;
        assert_ok(bt_ipc_open_stream(&input, &later, &test_error));
        assert_ok(read_rows(later, &sum, &test_error));
        assert_int_equal(sum, SUM_OF_READ_ROWS);
        bt_release(later);
        bt_release(reader);
        bt_release(file);
    }
    assert_true(!has_seen[0] && has_seen[1] && !has_seen[2] && has_seen[BATCHES]);
    bt_vec_free(&before);
    bt_vec_free(&after);
    bt_array_list_free(&batches);
}

static size_t bytes_to_read_row(const bt_reader *reader, changing_file *content, int64_t row,
                                const bt_projection *projection) {
    size_t before = content->bytes_read;
    batten_schema *schema;
    assert_ok(bt_project_schema(reader->schema, projection, &schema, &test_error));
    bt_row_range range = {1, row, 1};
    bt_array_list rows = {0};
    assert_ok(reader->ops->read(reader, &(bt_read_request){projection, schema, &range, 1}, &rows,
                                &test_error));
    assert_int_equal(bt_array_integer_at(rows.items[0]->children[0], 0), ROWS + row);
    bt_array_list_free(&rows);
    batten_schema_release(schema);
    return content->bytes_read - before;
}

static void only_what_is_needed_is_read_and_only_once(void **state) {
    (void)state;
    bt_vec bytes = sample_bytes((layout){BATTEN_FORMAT_ARROW, BATTEN_COMPRESSION_ZSTD}, false);
    changing_file content = {.after = bt_vec_bytes(&bytes)};
    bt_file *file = open_file(&content);
    size_t trailer_at = bytes.size - bt_trailer_size(bt_framing_of(BATTEN_FORMAT_ARROW));
    size_t footer_size = bt_load_u32(bytes.data + trailer_at), footer_at = trailer_at - footer_size;
    bt_reader_input input = {
        file, {bytes.data + footer_at, footer_size}, footer_at, bt_read_defaults()};
    bt_reader *reader;
    assert_ok(bt_ipc_open_file(&input, &reader, &test_error));
    assert_int_equal(bt_reader_rows(reader), BATCHES * ROWS);
    assert_int_equal(content.bytes_read, 0);

    bt_projection first_column = {1, &(bt_kept_child){0}};
    size_t whole = bytes_to_read_row(reader, &content, 0, NULL);
    assert_in_range(bytes_to_read_row(reader, &content, 0, &first_column), 1, whole - 1);
    for (int64_t row = 1; row < ROWS; row++) {
        assert_int_equal(bytes_to_read_row(reader, &content, row, NULL), 0);
        assert_int_equal(bytes_to_read_row(reader, &content, row, &first_column), 0);
    }
    bt_release(reader);
    bt_release(file);
    bt_vec_free(&bytes);
}

static void a_pipe_is_read_no_further_than_needed(void **state) {
    (void)state;
    bt_vec bytes = sample_bytes((layout){BATTEN_FORMAT_ARROW_STREAM}, true);
    batten_bytes rest = {bytes.data, bytes.size - BT_MARKER_SIZE + 3};
    struct ArrowArrayStream stream;
    batten_schema *schema;
    batten_array *rows;
    assert_ok(batten_stream_open(trickle, &rest, &stream, &test_error));
    assert_ok(bt_stream_schema(&stream, &schema, &test_error));
    for (int batch = 0; batch < BATCHES; batch++) {
        assert_ok(bt_stream_next(&stream, schema, &rows, &test_error));
        assert_int_equal(bt_load_u32(rest.data), BT_IPC_CONTINUATION);
        int64_t index = 0;
        const batten_array *words = bt_array_resolve(rows->children[3], &index);
        assert_int_equal(bt_array_bytes_at(words, index).data[0], "fst"[batch]);
        batten_array_release(rows);
    }
    assert_fails(bt_stream_next(&stream, schema, &rows, &test_error), BATTEN_CORRUPT, "cut");
    batten_schema_release(schema);
    bt_stream_release(&stream);
    bt_vec_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_bytes_give_an_error_or_valid_rows),
        cmocka_unit_test(any_allocation_may_fail_in_reading),
        cmocka_unit_test(any_allocation_may_fail_in_writing),
        cmocka_unit_test(shared_tables_are_read_but_cannot_blow_up),
        cmocka_unit_test(a_commit_at_any_instant_is_seen_whole_or_not_at_all),
        cmocka_unit_test(only_what_is_needed_is_read_and_only_once),
        cmocka_unit_test(a_pipe_is_read_no_further_than_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
