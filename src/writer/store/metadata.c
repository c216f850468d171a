#include "writer/store/metadata.h"

#include "batten/dataset.h"
#include "metadata/categories.h"
#include "metadata/pandas.h"

static batten_status note_categories_in(const batten_schema *schema, const batten_array *rows,
                                        batten_schema **out, batten_error *err) {
    bt_vec unheard = {0}; /* A note that was already wrong is no news of this writer's. */
    bt_addition own = {rows->schema, rows, .is_rereading = true, .keeps_types = true,
                       .warning = &unheard};
    *out = bt_retain(schema);
    batten_status status = bt_categories_combine(out, &own, err);
    bt_vec_free(&unheard);
    if (status != BATTEN_OK) bt_release(*out);
    return status;
}

batten_status bt_note_categories(const batten_array *rows, batten_array **out, batten_error *err) {
    *out = NULL;
    batten_schema *noted;
    BT_TRY(note_categories_in(rows->schema, rows, &noted, err));
    batten_status status = bt_array_relabel(rows, noted, out, err);
    bt_release(noted);
    return status;
}

static batten_status open_stored(const char *path, const batten_filesystem *filesystem,
                                 batten_dataset **out, batten_error *err) {
    batten_dataset_options options = {.struct_size = sizeof options,
                                      .checksums = BATTEN_CHECKSUMS_ALWAYS,
                                      .filesystem = filesystem};
    return batten_dataset_open(path, &options, out, err);
}

batten_status bt_note_stored_categories(const bt_settings *settings, const batten_schema *stored,
                                        batten_schema **out, batten_error *err) {
    if (!bt_lacks_category_note(stored)) {
        *out = bt_retain(stored);
        return BATTEN_OK;
    }
    batten_dataset *dataset;
    batten_array *row = NULL;
    BT_TRY(open_stored(settings->path, settings->filesystem, &dataset, err));
    batten_status status = batten_dataset_row(dataset, 0, &row, err);
    if (status == BATTEN_OK) status = note_categories_in(stored, row, out, err);
    bt_release(row);
    batten_dataset_release(dataset);
    return status;
}

batten_status bt_describe_with(const bt_settings *settings, const batten_schema *schema,
                               bt_addition addition, batten_schema **out, batten_error *err) {
    bt_vec warning = {0};
    addition.warning = &warning;
    batten_status status = bt_foreign_metadata_combine(schema, &addition, out, err);
    if (status == BATTEN_OK && warning.size > 0)
        bt_warn(settings, "%.*s", (int)BT_MIN(warning.size, 4 * BT_KIB),
                (const char *)warning.data);
    bt_vec_free(&warning);
    return status;
}

batten_status bt_has_range_index(const batten_schema *stored, int64_t rows, bool *out,
                                 batten_error *err) {
    bt_range_index range;
    BT_TRY(bt_pandas_range(stored, &range, out, err));
    *out = *out && range.length == rows;
    return BATTEN_OK;
}

/* Appends `rows` with their labels, and moves the start of `range` past them. */
static batten_status append_labelled(batten_writer *writer, const batten_schema *schema,
                                     const batten_array *rows, bt_range_index *range,
                                     batten_error *err) {
    size_t last = schema->child_count - 1;
    batten_array **columns = bt_alloc_zeroed(last + 1, sizeof *columns), *labelled = NULL;
    batten_array labels = {schema->children[last], rows->length};
    int64_t *numbers = bt_buffer_new((size_t)rows->length * sizeof *numbers, &labels.values);
    batten_status status;
    BT_TRY_OR_DONE(columns && numbers ? BATTEN_OK : bt_no_memory(err));
    for (int64_t i = 0; i < rows->length; i++) {
        numbers[i] = range->start;
        (void)bt_add(range->start, range->step, &range->start); /* Only the unused last can wrap. */
    }
    for (size_t i = 0; i < last; i++) BT_TRY_OR_DONE(bt_array_child(rows, i, &columns[i], err));
    BT_TRY_OR_DONE(bt_array_new(&labels, &columns[last], err));
    BT_TRY_OR_DONE(
        bt_array_new(&(batten_array){schema, rows->length, .children = columns}, &labelled, err));
    status = batten_writer_append_array(writer, labelled, err);
done:
    bt_release(labelled);
    bt_array_plan_release(&labels);
    bt_arrays_free(columns, last + 1);
    return status;
}

static batten_status copy_labelled(const batten_dataset *source, batten_writer *writer,
                                   batten_error *err) {
    batten_schema *schema = bt_retain(batten_dataset_schema(source));
    batten_scanner *scanner = NULL;
    batten_table *table = NULL;
    bt_range_index range;
    bool found;
    batten_status status;
    BT_TRY_OR_DONE(bt_pandas_range(schema, &range, &found, err));
    if (!found || range.length != batten_dataset_num_rows(source))
        BT_TRY_OR_DONE(bt_fail(err, BATTEN_LOCKED, "another writer has just changed it"));
    BT_TRY_OR_DONE(bt_pandas_add_index_column(&schema, err));
    BT_TRY_OR_DONE(batten_dataset_scan(source, NULL, &scanner, err));
    while ((status = batten_scanner_next(scanner, &table, err)) == BATTEN_OK && table) {
        for (size_t i = 0; i < batten_table_num_chunks(table); i++)
            BT_TRY_OR_DONE(
                append_labelled(writer, schema, batten_table_chunk(table, i), &range, err));
        batten_table_release(table);
    }
done:
    batten_table_release(table);
    batten_scanner_close(scanner);
    bt_release(schema);
    return status;
}

batten_status bt_store_range_index(const char *path, batten_format format,
                                   const batten_writer_options *options, batten_error *err) {
    batten_writer_options given;
    BT_TRY(bt_options_copy(&given, sizeof given, options, err));
    batten_writer_options whole = {.struct_size = sizeof whole,
                                   .format = format,
                                   .compression = given.compression,
                                   .threads = given.threads,
                                   .no_sync = given.no_sync,
                                   .filesystem = given.filesystem};
    batten_writer *writer;
    batten_dataset *source = NULL;
    BT_TRY(
        batten_writer_open_whole(path, &whole, &writer, err)); /* Its lock comes before the read. */
    batten_status status = open_stored(path, given.filesystem, &source, err);
    if (status == BATTEN_OK) status = copy_labelled(source, writer, err);
    batten_dataset_release(source);
    if (status == BATTEN_OK) return batten_writer_close(writer, err);
    batten_writer_abandon(writer);
    return status;
}
