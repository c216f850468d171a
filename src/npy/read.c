/* Reads a .npy file, or the arrays of an .npz file side by side, some rows at a time. */
#include "batten/npy.h"

#include "array/stream.h"
#include "base/interrupt.h"
#include "base/utf8.h"
#include "batten/input.h"
#include "io/source.h"
#include "npy/values.h"
#include "npy/zip.h"

enum { MAX_ARRAYS = 10000, BATCH_BYTES = 8 << 20, BATCH_ROWS = 1 << 18, READ_STEP = 8 << 20 };

typedef struct input {
    const char *name;
    zip_file_t *member; /* NULL for a .npy file, which is read at `position`. */
    uint64_t position;
    bt_npy_header header;
    bt_vec bytes;      /* The rows in hand. */
    bt_buffer content; /* In Fortran order a row is spread all over, so this holds them all. */
} input;

typedef struct npy_reader {
    batten_npy_options options;
    bt_file *file;
    bt_zip zip;
    bt_arena arena;
    input *inputs;
    size_t count;
    bool is_one_row, fields_are_columns;
    int64_t row, row_count, batch_rows;
    batten_schema *schema;
    batten_builder *builder;
} npy_reader;

static void end_reader(void *state) {
    npy_reader *reader = state;
    for (size_t i = 0; i < reader->count; i++) {
        if (reader->inputs[i].member) zip_fclose(reader->inputs[i].member);
        bt_vec_free(&reader->inputs[i].bytes);
        bt_buffer_release(&reader->inputs[i].content);
    }
    batten_builder_free(reader->builder);
    batten_schema_release(reader->schema);
    bt_zip_end(&reader->zip);
    bt_release(reader->file);
    bt_arena_free(&reader->arena);
    bt_free(reader);
}

static batten_status in_input(batten_status status, const input *from, batten_error *err) {
    if (status != BATTEN_OK && from->member) bt_error_prefix(err, "array '%s'", from->name);
    return status;
}

/* Bytes. */

static batten_status read_some(npy_reader *reader, input *from, void *into, size_t size,
                               size_t *done, batten_error *err) {
    if (!from->member) {
        BT_TRY(bt_file_read_some(reader->file, from->position, into, size, done, err));
        from->position += *done;
        return BATTEN_OK;
    }
    zip_int64_t count = zip_fread(from->member, into, size);
    if (count < 0) return bt_zip_failure(&reader->zip, zip_file_get_error(from->member), err);
    *done = (size_t)count;
    return BATTEN_OK;
}

static batten_status cut_short(batten_error *err) {
    return bt_corrupt(err, "the array is cut short: it has fewer bytes than its header says");
}

static batten_status has_more(batten_error *err) {
    return bt_corrupt(err, "more bytes follow the array; was numpy.save called twice on one file?");
}

/* Replaces `from->bytes`. Memory is taken as bytes arrive, and not on the header's word. */
static batten_status read_next(npy_reader *reader, input *from, uint64_t size, batten_error *err) {
    from->bytes.size = 0;
    do {
        size_t step = BT_MIN(size - from->bytes.size, READ_STEP), done = 0;
        BT_TRY(bt_check_interrupt(err));
        if (!bt_vec_reserve(&from->bytes, step + 1)) return bt_no_memory(err);
        if (step == 0) break;
        BT_TRY(read_some(reader, from, from->bytes.data + from->bytes.size, step, &done, err));
        if (done == 0) return cut_short(err);
        from->bytes.size += done;
    } while (from->bytes.size < size);
    return BATTEN_OK;
}

/* Reading to a member's end is also what makes libzip check its CRC. */
static batten_status check_end(npy_reader *reader, input *from, batten_error *err) {
    uint8_t byte;
    size_t done = 0;
    if (from->member) BT_TRY(read_some(reader, from, &byte, 1, &done, err));
    return done > 0 ? has_more(err) : BATTEN_OK;
}

static batten_status read_header(npy_reader *reader, input *from, batten_error *err) {
    BT_TRY(read_next(reader, from, strlen(BT_NPY_MAGIC) + 2, err));
    if (!bt_bytes_start_with(bt_vec_bytes(&from->bytes), bt_text(BT_NPY_MAGIC)))
        return bt_corrupt(err, "this is not a NumPy array");
    int version = from->bytes.data[strlen(BT_NPY_MAGIC)];
    if (version < 1 || version > 3)
        return bt_fail(err, BATTEN_UNSUPPORTED, "version %d of the .npy format is unknown",
                       version);
    BT_TRY(read_next(reader, from, version == 1 ? 2 : 4, err));
    size_t size = version == 1 ? bt_load_u16(from->bytes.data) : bt_load_u32(from->bytes.data);
    if (size > BT_NPY_MAX_HEADER) return bt_fail(err, BATTEN_LIMIT, "the header is over 1 MiB");
    BT_TRY(read_next(reader, from, size, err));
    return bt_npy_parse_header(bt_vec_bytes(&from->bytes), version == 3, &reader->arena,
                               &from->header, err);
}

/* Opening. */

static batten_status name_input(npy_reader *reader, input *from, const char *name, bool is_file,
                                batten_error *err) {
    batten_bytes text = bt_text(name);
    if (is_file && text.size > 4 && strcmp(name + text.size - 4, ".npy") == 0) text.size -= 4;
    if (!bt_utf8_is_valid(text.data, text.size)) text = bt_text("array");
    from->name = bt_arena_text(&reader->arena, text);
    return from->name ? BATTEN_OK : bt_no_memory(err);
}

static batten_status open_plain(npy_reader *reader, batten_error *err) {
    input *from = reader->inputs = bt_arena_alloc(&reader->arena, 1, sizeof *from);
    if (!from) return bt_no_memory(err);
    reader->count = 1;
    const char *name = reader->options.column_name;
    BT_TRY(name_input(reader, from, name ? name : bt_path_name(reader->file->path), !name, err));
    BT_TRY(read_header(reader, from, err));
    batten_file_info info;
    BT_TRY(bt_file_info(reader->file, &info, err));
    if (!bt_fits(from->position, from->header.data_size, info.size)) return cut_short(err);
    reader->fields_are_columns = from->header.array->first_child && from->header.array->rank <= 1;
    return from->position + from->header.data_size < info.size ? has_more(err) : BATTEN_OK;
}

static batten_status open_archive(npy_reader *reader, batten_error *err) {
    BT_TRY(bt_zip_open(&reader->zip, reader->file, false, err));
    zip_t *archive = reader->zip.archive;
    zip_uint64_t count = (zip_uint64_t)zip_get_num_entries(archive, 0);
    if (count > MAX_ARRAYS)
        return bt_fail(err, BATTEN_LIMIT, "the archive has over %d arrays", MAX_ARRAYS);
    reader->inputs = bt_arena_alloc(&reader->arena, count, sizeof *reader->inputs);
    if (!reader->inputs) return bt_no_memory(err);
    for (zip_uint64_t i = 0; i < count; i++) {
        const char *name = zip_get_name(archive, i, 0);
        if (!name) return bt_zip_failure(&reader->zip, zip_get_error(archive), err);
        /* Zipping a folder by hand adds these. */
        if ((*name && name[strlen(name) - 1] == '/') || !strncmp(name, "__MACOSX/", 9)) continue;
        input *from = &reader->inputs[reader->count++];
        BT_TRY(name_input(reader, from, name, true, err));
        if (!(from->member = zip_fopen_index(archive, i, 0)))
            return bt_zip_failure(&reader->zip, zip_get_error(archive), err);
        BT_TRY(in_input(read_header(reader, from, err), from, err));
    }
    return BATTEN_OK;
}

/* A value with no bytes behind it still takes memory, and a batch holds at least one row. */
static batten_status plan_rows(npy_reader *reader, batten_error *err) {
    enum { MAX_HOLLOW_IN_A_ROW = 1 << 18, HOLLOW_VALUE_SIZE = 64 };
    double size = 0, hollow = 0;
    for (size_t i = 0; i < reader->count; i++) {
        const bt_npy_header *header = &reader->inputs[i].header;
        int64_t length = header->array->shape[0];
        if (i == 0) reader->row_count = length;
        if (header->array->rank == 0 || length != reader->row_count) reader->is_one_row = true;
        size += (double)header->data_size;
        hollow += bt_npy_count_hollow(header->array);
    }
    if (reader->is_one_row) reader->row_count = 1;
    double rows = (double)BT_MAX(reader->row_count, 1);
    if ((hollow - size) / rows > (double)MAX_HOLLOW_IN_A_ROW)
        return bt_fail(err, BATTEN_LIMIT, "a row has over %d empty values", MAX_HOLLOW_IN_A_ROW);
    double row_size = 1 + (size + hollow * (double)HOLLOW_VALUE_SIZE) / rows;
    reader->batch_rows = (int64_t)BT_MIN((double)BATCH_BYTES / row_size + 1, (double)BATCH_ROWS);
    return BATTEN_OK;
}

static batten_status columns_schema(const npy_reader *reader, batten_schema **out,
                                    batten_error *err) {
    if (reader->fields_are_columns) {
        const bt_npy_field *array = reader->inputs[0].header.array;
        return bt_npy_schema(array, array->rank, false, out, err);
    }
    const char **names = bt_alloc_zeroed(reader->count, sizeof *names);
    batten_schema **fields = bt_alloc_zeroed(reader->count, sizeof *fields);
    batten_status status = names && fields ? BATTEN_OK : bt_no_memory(err);
    for (size_t i = 0; i < reader->count && status == BATTEN_OK; i++) {
        names[i] = reader->inputs[i].name;
        status = bt_npy_schema(reader->inputs[i].header.array, !reader->is_one_row,
                               reader->row_count == 0, &fields[i], err);
    }
    if (status == BATTEN_OK)
        status = batten_schema_of_record(names, fields, reader->count, out, err);
    bt_schemas_free(fields, reader->count);
    bt_free(names);
    return status;
}

static batten_status open_reader(npy_reader *reader, const char *path, batten_error *err) {
    BT_TRY(bt_file_open(reader->options.filesystem, path, BATTEN_OPEN_READ, &reader->file, err));
    uint8_t start[4];
    size_t done;
    BT_TRY(bt_file_read_some(reader->file, 0, start, sizeof start, &done, err));
    batten_file_type type = batten_file_type_of_start((batten_bytes){start, done}, path);
    BT_TRY(type == BATTEN_FILE_NPZ ? open_archive(reader, err) : open_plain(reader, err));
    BT_TRY(plan_rows(reader, err));

    batten_schema *columns;
    BT_TRY(columns_schema(reader, &columns, err));
    batten_key_value note = {bt_text(BT_NPY_ROWS_KEY), bt_text(BT_NPY_ONE_ROW)};
    batten_status status =
        bt_schema_with_metadata(columns, &note, reader->is_one_row, &reader->schema, err);
    batten_schema_release(columns);
    BT_TRY(status);
    return batten_builder_new(&reader->builder, err);
}

/* Rows. */

static batten_status load_content(npy_reader *reader, input *from, batten_error *err) {
    bt_extent extent = {from->position, from->header.data_size};
    if (from->member) {
        BT_TRY(read_next(reader, from, extent.size, err));
        return bt_vec_to_buffer(&from->bytes, &from->content, err);
    }
    bt_source *source;
    BT_TRY(bt_source_new(reader->file, extent.offset + extent.size, &source, err));
    batten_status status = bt_source_get(source, extent, &from->content, err);
    bt_release(source);
    return status;
}

static batten_status view_rows(npy_reader *reader, input *from, int64_t count, bt_npy_view *out,
                               batten_error *err) {
    const bt_npy_header *header = &from->header;
    bool is_spread = header->is_fortran && header->array->rank > 1 && header->data_size > 0;
    *out = bt_npy_view_of(header->array, NULL, is_spread);
    if (reader->is_one_row) {
        memmove(out->shape + 1, out->shape, (size_t)out->rank * sizeof(int64_t));
        memmove(out->strides + 1, out->strides, (size_t)out->rank++ * sizeof(int64_t));
        out->strides[0] = (int64_t)header->data_size;
    }
    out->shape[0] = count;
    if (is_spread && !from->content.data) BT_TRY(load_content(reader, from, err));
    if (!is_spread) BT_TRY(read_next(reader, from, (uint64_t)(count * out->strides[0]), err));
    out->data = is_spread ? from->content.data + reader->row * out->strides[0] : from->bytes.data;
    return reader->row + count == reader->row_count ? check_end(reader, from, err) : BATTEN_OK;
}

static batten_status build_input(npy_reader *reader, input *from, int64_t count,
                                 batten_error *err) {
    bt_npy_view view;
    BT_TRY(view_rows(reader, from, count, &view, err));
    if (reader->fields_are_columns) return bt_npy_build_fields(reader->builder, &view, err);
    return bt_npy_build_column(batten_builder_key(reader->builder, from->name), &view, err);
}

static batten_status read_batch(npy_reader *reader, batten_array **out, batten_error *err) {
    int64_t count = BT_MIN(reader->row_count - reader->row, reader->batch_rows);
    if (count == 0) return BATTEN_OK;
    batten_builder_clear(reader->builder);
    batten_builder_begin_columns(reader->builder);
    for (input *from = reader->inputs; from < reader->inputs + reader->count; from++)
        BT_TRY(in_input(build_input(reader, from, count, err), from, err));
    batten_builder_end(reader->builder);
    BT_TRY(batten_builder_finish(reader->builder, reader->schema, out, err));
    reader->row += count;
    if (reader->options.progress)
        reader->options.progress(reader->options.progress_context, (uint64_t)reader->row,
                                 (uint64_t)reader->row_count);
    return BATTEN_OK;
}

static batten_status next_batch(void *state, batten_array **out, batten_error *err) {
    npy_reader *reader = state;
    *out = NULL;
    if (reader->row < 0) return bt_fail(err, BATTEN_INVALID, "the stream has failed already");
    batten_status status = read_batch(reader, out, err);
    if (status != BATTEN_OK) reader->row = -1; /* The arrays are no longer at the same row. */
    return bt_in_file(status, reader->file->path, err);
}

batten_status batten_npy_read(const char *path, const batten_npy_options *options,
                              struct ArrowArrayStream *out, batten_error *err) {
    *out = (struct ArrowArrayStream){0};
    npy_reader *reader = bt_alloc_zeroed(1, sizeof *reader);
    if (!reader) return bt_no_memory(err);
    batten_status status = bt_options_copy(&reader->options, sizeof reader->options, options, err);
    if (status == BATTEN_OK) status = open_reader(reader, path, err);
    if (status == BATTEN_OK)
        return bt_stream_export(reader->schema, next_batch, reader, end_reader, out, err);
    end_reader(reader);
    return bt_in_file(status, path, err);
}
