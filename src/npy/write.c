/* Writes rows as a .npy file, or each of their columns as an array of an .npz file. */
#include "batten/npy.h"

#include <strings.h>

#include "array/array.h"
#include "array/check_views.h"
#include "base/interrupt.h"
#include "commit/staging.h"
#include "filter/dotted_name.h"
#include "npy/pack.h"
#include "npy/zip.h"

enum { BLOCK_SIZE = 1 << 20 };

typedef struct npy_writer {
    batten_npy_options options;
    const batten_dataset *dataset;
    batten_selection selection;
    batten_schema *schema; /* Of the selected rows. */
    int64_t row_count;
    bool has_row_axis;
    bt_arena arena;
    struct output *outputs;
    size_t count;
    uint64_t values_done;
    bt_zip zip;
} npy_writer;

/* One array. libzip pulls its bytes, so it makes them a block at a time. */
typedef struct output {
    npy_writer *writer;
    bt_npy_packer *packer;
    bool is_whole_row;
    uint64_t size;
    batten_scanner *scanner;
    batten_table *rows;
    int64_t next_row;
    bt_vec block;
    size_t block_taken;
} output;

static void end_scan(output *array) {
    batten_table_release(array->rows);
    batten_scanner_close(array->scanner);
    bt_vec_free(&array->block);
    array->rows = NULL;
    array->scanner = NULL;
}

static void count_values(npy_writer *writer, size_t count) {
    uint64_t total = 2 * writer->count * (uint64_t)batten_dataset_num_rows(writer->dataset);
    writer->values_done += count;
    if (writer->options.progress)
        writer->options.progress(writer->options.progress_context, writer->values_done, total);
}

static batten_value value_of(const output *array, size_t column, const batten_table *rows,
                             int64_t row) {
    batten_value record;
    record.array = batten_table_locate(rows, row, &record.index);
    return array->is_whole_row ? record : batten_value_field_at(record, column);
}

static batten_status in_array(batten_status status, const output *array, batten_error *err) {
    if (status == BATTEN_SCHEMA && !array->is_whole_row)
        bt_error_prefix(err, "field '%s'", array->packer->field.name);
    return status;
}

/* Measuring. */

static batten_status plan_outputs(npy_writer *writer, batten_error *err) {
    const batten_schema *schema = writer->schema;
    if (schema->child_count == 0) return bt_fail(err, BATTEN_SCHEMA, "there are no columns");
    bt_npy_packer *row;
    BT_TRY(bt_npy_packer_new(schema, true, &writer->arena, &row, err));
    bool is_whole_row = !writer->options.as_archive && schema->child_count > 1;
    size_t count = is_whole_row ? 1 : schema->child_count;
    writer->outputs = bt_arena_alloc(&writer->arena, count, sizeof *writer->outputs);
    if (!writer->outputs) return bt_no_memory(err);
    bt_npy_field *field = is_whole_row ? &row->field : row->field.first_child;
    for (; writer->count < count; field = field->next)
        writer->outputs[writer->count++] = (output){writer, (bt_npy_packer *)field, is_whole_row};
    return BATTEN_OK;
}

static batten_status measure_rows(npy_writer *writer, const batten_table *rows, batten_error *err) {
    int64_t count = batten_table_num_rows(rows);
    for (size_t i = 0; i < writer->count; i++) {
        output *array = &writer->outputs[i];
        BT_TRY(bt_check_interrupt(err));
        for (int64_t row = 0; row < count; row++) {
            batten_value value = value_of(array, i, rows, row);
            BT_TRY(in_array(bt_npy_measure(array->packer, value, err), array, err));
        }
    }
    writer->row_count += count;
    count_values(writer, writer->count * (size_t)count);
    return BATTEN_OK;
}

static batten_status measure(npy_writer *writer, batten_error *err) {
    batten_scanner *scanner;
    BT_TRY(batten_dataset_scan(writer->dataset, &writer->selection, &scanner, err));
    writer->schema = batten_schema_retain(batten_scanner_schema(scanner));
    batten_status status = plan_outputs(writer, err);
    for (bool has_more = true; has_more && status == BATTEN_OK;) {
        batten_table *rows;
        status = batten_scanner_next(scanner, &rows, err);
        if ((has_more = rows != NULL)) status = measure_rows(writer, rows, err);
        batten_table_release(rows);
    }
    batten_scanner_close(scanner);
    for (output *array = writer->outputs; array < writer->outputs + writer->count; array++)
        if (status == BATTEN_OK)
            status = in_array(bt_npy_finish_measuring(array->packer, err), array, err);

    const batten_bytes *note =
        bt_schema_lookup(batten_dataset_schema(writer->dataset), BT_NPY_ROWS_KEY);
    writer->has_row_axis =
        writer->row_count != 1 || !note || !bt_bytes_equal(*note, bt_text(BT_NPY_ONE_ROW));
    return status;
}

/* Packing. */

/* Makes the header the first block, and works out the array's whole size. */
static batten_status start_array(output *array, batten_error *err) {
    bt_npy_field whole = array->packer->field;
    if (array->writer->has_row_axis) {
        memmove(whole.shape + 1, whole.shape, (size_t)whole.rank++ * sizeof(int64_t));
        whole.shape[0] = array->writer->row_count;
    }
    if (!bt_npy_field_size(&whole, &array->size))
        return bt_fail(err, BATTEN_LIMIT, "the array is too large for NumPy");
    bt_npy_write_header(&whole, &array->block);
    array->size += array->block.size;
    return bt_vec_check(&array->block, err);
}

/* Scans only what was selected of the array's own column. */
static batten_status start_scan(output *array, batten_error *err) {
    npy_writer *writer = array->writer;
    batten_selection selection = writer->selection;
    if (writer->count == 1)
        return batten_dataset_scan(writer->dataset, &selection, &array->scanner, err);
    batten_field_path whole = {&array->packer->field.name, 1};
    bt_vec chosen = {0};
    batten_status status = bt_expand_columns(
        batten_dataset_schema(writer->dataset), selection.columns ? selection.columns : &whole,
        selection.columns ? selection.column_count : 1, &writer->arena, &chosen, err);
    batten_field_path *paths = BT_VEC_ITEMS(&chosen, batten_field_path);
    selection.columns = paths;
    selection.column_count = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(&chosen, batten_field_path); i++) {
        if (strcmp(paths[i].names[0], whole.names[0]) == 0)
            paths[selection.column_count++] = paths[i];
    }
    if (status == BATTEN_OK)
        status = batten_dataset_scan(writer->dataset, &selection, &array->scanner, err);
    bt_vec_free(&chosen);
    return status;
}

/* Leaves the block empty only at the array's end. */
static batten_status next_block(output *array, batten_error *err) {
    array->block.size = array->block_taken = 0;
    BT_TRY(bt_check_interrupt(err));
    if (!array->scanner) BT_TRY(start_scan(array, err));
    size_t count = 0;
    for (; array->block.size < BLOCK_SIZE; count++) {
        if (!array->rows || array->next_row == batten_table_num_rows(array->rows)) {
            batten_table_release(array->rows);
            array->next_row = 0;
            BT_TRY(batten_scanner_next(array->scanner, &array->rows, err));
            if (!array->rows) break;
            BT_TRY(bt_table_check_views(array->rows, err));
        }
        batten_value value = value_of(array, 0, array->rows, array->next_row++);
        BT_TRY(bt_npy_pack(array->packer, value, &array->block, err));
    }
    count_values(array->writer, count);
    return BATTEN_OK;
}

static batten_status write_plain(output *array, bt_file *file, batten_error *err) {
    BT_TRY(start_array(array, err));
    for (uint64_t at = 0; array->block.size > 0;) {
        BT_TRY(bt_file_write(file, at, array->block.data, array->block.size, err));
        at += array->block.size;
        BT_TRY(next_block(array, err));
    }
    return BATTEN_OK;
}

static zip_int64_t serve_array(void *context, void *data, zip_uint64_t length,
                               zip_source_cmd_t command) {
    output *array = context;
    bt_zip *zip = &array->writer->zip;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&zip->code, data, length);
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = array->size;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_READ:
        if (array->block_taken == array->block.size) {
            bt_zip_leave(zip);
            batten_status status = next_block(array, &zip->failure);
            bt_zip_enter(zip);
            if (bt_zip_result(zip, status, 0) < 0) return -1;
        }
        length = BT_MIN(length, array->block.size - array->block_taken);
        bt_copy(data, array->block.data + array->block_taken, length);
        array->block_taken += length;
        return (zip_int64_t)length;
    case ZIP_SOURCE_CLOSE:
        bt_zip_leave(zip);
        end_scan(array);
        bt_zip_enter(zip);
        return 0;
    default: return 0;
    }
}

static batten_status add_member(output *array, batten_error *err) {
    enum { NUMPY_DEFLATE_LEVEL = 6 };
    bt_zip *zip = &array->writer->zip;
    BT_TRY(start_array(array, err));
    bt_vec name = {0};
    bt_vec_printf(&name, "%s.npy%c", array->packer->field.name, '\0');
    zip_source_t *source =
        name.failed ? NULL : zip_source_function(zip->archive, serve_array, array);
    zip_int64_t index =
        source ? zip_file_add(zip->archive, (const char *)name.data, source, ZIP_FL_ENC_UTF_8) : -1;
    bt_vec_free(&name);
    if (!source) return bt_no_memory(err);
    if (index < 0) zip_source_free(source);
    bool deflate = array->writer->options.deflate;
    if (index < 0 || zip_set_file_compression(zip->archive, (zip_uint64_t)index,
                                              deflate ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                              deflate ? NUMPY_DEFLATE_LEVEL : 0) != 0)
        return bt_zip_failure(zip, zip_get_error(zip->archive), err);
    return BATTEN_OK;
}

static batten_status write_archive(npy_writer *writer, bt_file *file, batten_error *err) {
    BT_TRY(bt_zip_open(&writer->zip, file, true, err));
    for (size_t i = 0; i < writer->count; i++) BT_TRY(add_member(&writer->outputs[i], err));
    return bt_zip_finish(&writer->zip, err);
}

static batten_status fill_and_rename(npy_writer *writer, bt_file *file, const bt_file *old,
                                     const char *path, batten_error *err) {
    if (old) BT_TRY(bt_file_copy_permissions(file, old, err));
    BT_TRY(writer->options.as_archive ? write_archive(writer, file, err)
                                      : write_plain(writer->outputs, file, err));
    if (!writer->options.no_sync) BT_TRY(bt_file_sync(file, err));
    return bt_file_rename(file, path, !writer->options.no_overwrite, err);
}

static batten_status write_file(npy_writer *writer, const char *given_path, batten_error *err) {
    const batten_filesystem *filesystem = writer->options.filesystem;
    char *path = NULL, *temporary = NULL, *folder = NULL;
    bt_file *old = NULL, *file = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_path_resolve(filesystem, given_path, &path, err));
    temporary = bt_temporary_path(path);
    folder = bt_path_folder(path);
    BT_TRY_OR_DONE(temporary && folder ? BATTEN_OK : bt_no_memory(err));
    BT_TRY_OR_DONE(bt_open_locked_as(filesystem, path, BT_LOCK_IF_POSSIBLE, &old, err));
    BT_TRY_OR_DONE(bt_temporary_create_as(filesystem, temporary, BT_LOCK_IF_POSSIBLE, &file, err));
    status = fill_and_rename(writer, file, old, path, err);
    if (status != BATTEN_OK) (void)bt_path_remove(filesystem, file->path, NULL);
    if (status == BATTEN_OK) status = bt_file_close(file, err);
    if (status == BATTEN_OK && !writer->options.no_sync)
        status = bt_folder_sync(filesystem, folder, err);
done:
    bt_zip_end(&writer->zip);
    bt_release(file);
    bt_release(old);
    bt_free(folder);
    bt_free(temporary);
    bt_free(path);
    return status;
}

batten_status batten_npy_write(const char *path, const batten_dataset *dataset,
                               const batten_selection *selection, const batten_npy_options *options,
                               batten_error *err) {
    npy_writer writer = {.dataset = dataset};
    BT_TRY(bt_options_copy(&writer.options, sizeof writer.options, options, err));
    BT_TRY(bt_options_copy(&writer.selection, sizeof writer.selection, selection, err));
    writer.selection.struct_size = sizeof writer.selection;
    const char *ending = strrchr(path, '.');
    writer.options.as_archive |= ending && strcasecmp(ending, ".npz") == 0;

    batten_status status = measure(&writer, err);
    if (status == BATTEN_OK) status = write_file(&writer, path, err);
    for (size_t i = 0; i < writer.count; i++) end_scan(&writer.outputs[i]);
    bt_arena_free(&writer.arena);
    batten_schema_release(writer.schema);
    return bt_in_file(status, path, err);
}
