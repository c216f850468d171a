#include "dataset/read/column.h"

#include "array/unwrap.h"
#include "dataset/read/narrow.h"
#include "state/read.h"

static void end_column(void *object) {
    batten_column *column = object;
    batten_schema_release(column->schema);
    bt_fields_free(&column->fields);
    bt_release(column->dataset);
}

static void borrow_names(batten_column *column) {
    const batten_schema *schema = column->fields.schema;
    for (size_t i = 0; i < column->depth; schema = schema->children[0]) {
        if (schema->type == BATTEN_TYPE_STRUCT) column->names[i++] = schema->children[0]->name;
    }
}

batten_status bt_column_at(const batten_dataset *dataset, batten_field_path path, bt_stride rows,
                           batten_column **out, batten_error *err) {
    *out = NULL;
    batten_column *column =
        bt_shared_new(sizeof *column + path.depth * sizeof *column->names, end_column);
    if (!column) return bt_no_memory(err);
    column->dataset = bt_retain(dataset);
    column->rows = rows;
    column->depth = path.depth;
    batten_status status;
    BT_TRY_OR_DONE(bt_fields_at(dataset->schema, &path, 1, &column->fields, err));
    borrow_names(column);
    BT_TRY_OR_DONE(
        bt_unwrap_schema(column->fields.schema, bt_only_field(path.depth), &column->schema, err));
    *out = bt_retain(column);
done:
    bt_release(column);
    return bt_in_dataset(status, dataset, err);
}

batten_status batten_dataset_column(const batten_dataset *dataset, const char *name,
                                    batten_column **out, batten_error *err) {
    *out = NULL;
    const char *names[BATTEN_MAX_DEPTH];
    batten_field_path path;
    BT_TRY(bt_in_dataset(batten_field_path_find(dataset->schema, name, names, &path, err), dataset,
                         err));
    return bt_column_at(dataset, path, (bt_stride){0, dataset->rows, 1}, out, err);
}

batten_status batten_column_field(const batten_column *column, const char *name,
                                  batten_column **out, batten_error *err) {
    const char *names[BATTEN_MAX_DEPTH + 1];
    memcpy(names, column->names, column->depth * sizeof *names);
    names[column->depth] = name;
    return bt_column_at(column->dataset, (batten_field_path){names, column->depth + 1},
                        column->rows, out, err);
}

batten_status batten_column_slice(const batten_column *column, batten_index rows,
                                  batten_column **out, batten_error *err) {
    *out = NULL;
    bt_stride outer = column->rows, inner;
    BT_TRY(
        bt_in_dataset(bt_stride_of(rows, outer.count, "row", &inner, err), column->dataset, err));
    bt_stride stride = {outer.start + inner.start * outer.step, inner.count,
                        inner.count > 1 ? inner.step * outer.step : 1};
    return bt_column_at(column->dataset, (batten_field_path){column->names, column->depth}, stride,
                        out, err);
}

batten_column *batten_column_retain(const batten_column *column) {
    return bt_retain(column);
}

void batten_column_release(const batten_column *column) {
    bt_release(column);
}

const batten_schema *batten_column_schema(const batten_column *column) {
    return column->schema;
}

int64_t batten_column_length(const batten_column *column) {
    return column->rows.count;
}

/* Replaces rows with the column's values in them. */
static batten_status extract(const batten_column *column, batten_array **rows, batten_error *err) {
    batten_array *values = NULL;
    BT_TRY(bt_unwrap_array(*rows, bt_only_field(column->depth), column->schema, &values, err));
    batten_array_release(*rows);
    *rows = values;
    return BATTEN_OK;
}

batten_status bt_column_table(batten_status status, const batten_column *column,
                              bt_array_list *rows, batten_table **out, batten_error *err) {
    for (size_t i = 0; i < rows->count && status == BATTEN_OK; i++) {
        status = extract(column, &rows->items[i], err);
    }
    status = bt_table_finish(status, column->schema, rows, out, err);
    return bt_in_dataset(status, column->dataset, err);
}

batten_status batten_column_read(const batten_column *column, batten_table **out,
                                 batten_error *err) {
    bt_array_list rows = {0};
    batten_status status =
        bt_read_stride(column->dataset, &column->fields, column->rows, &rows, err);
    return bt_column_table(status, column, &rows, out, err);
}

batten_status batten_column_take(const batten_column *column, const int64_t *rows, size_t count,
                                 batten_table **out, batten_error *err) {
    bt_array_list arrays = {0};
    int64_t *numbers = NULL;
    batten_status status = bt_rows_within(column->rows, rows, count, &numbers, err);
    if (status == BATTEN_OK) {
        status = bt_read_rows(column->dataset, &column->fields, numbers, count, &arrays, err);
    }
    bt_free(numbers);
    return bt_column_table(status, column, &arrays, out, err);
}

/* Asks the format for just the wanted part, if structs alone lead to the field, and the file has it
 * in the column's type. */
static batten_status read_part(const batten_column *column, const bt_opened *file, int64_t row,
                               bt_indices indices, batten_array **out, batten_error *err) {
    const bt_reader *reader = file->reader;
    size_t children[BATTEN_MAX_DEPTH];
    const batten_schema *schema = reader->schema;
    const bt_projection *kept = column->fields.projection;
    for (size_t i = 0; i < column->depth; i++, kept = kept->children->within) {
        if (schema->type != BATTEN_TYPE_STRUCT) return BATTEN_OK;
        children[i] = bt_find_child(schema, column->names[i], kept->children->child);
        if (children[i] == SIZE_MAX) return BATTEN_OK;
        schema = schema->children[children[i]];
    }
    if (!file->is_alike && !bt_schema_same_type(schema, column->schema)) return BATTEN_OK;
    int64_t batch = bt_reader_batch_of(reader, row);
    bt_cell cell = {
        reader, batch, row - reader->row_starts[batch], {column->depth, children}, schema};
    return bt_in_file(bt_narrow_stored(&cell, indices, out, err), bt_opened_location(file).path,
                      err);
}

static batten_status read_value(const batten_column *column, const bt_opened *file, int64_t row,
                                bt_indices indices, batten_array **out, batten_error *err) {
    if (indices.count > 0 && file->reader->ops->read_elements) {
        BT_TRY(read_part(column, file, row, indices, out, err));
        if (*out) return BATTEN_OK;
    }
    batten_array *value = NULL;
    BT_TRY(bt_read_row(file, &column->fields, row, &value, err));
    batten_status status = extract(column, &value, err);
    if (status == BATTEN_OK) {
        status = bt_in_field(bt_narrow(value, indices, out, err), column->schema, err);
    }
    batten_array_release(value);
    return status;
}

batten_status batten_column_value(const batten_column *column, int64_t row,
                                  const batten_index *indices, size_t count, batten_array **out,
                                  batten_error *err) {
    *out = NULL;
    const batten_dataset *dataset = column->dataset;
    bt_opened file = {0};
    bt_stride one;
    batten_status status;
    BT_TRY_OR_DONE(
        bt_stride_of((batten_index){.start = row}, column->rows.count, "row", &one, err));
    row = column->rows.start + one.start * column->rows.step;
    BT_TRY_OR_DONE(bt_open_row(dataset, row, &file, err));
    status = read_value(column, &file, row - file.shift, (bt_indices){indices, count}, out, err);
done:
    bt_opened_release(&file);
    return bt_in_dataset(status, dataset, err);
}

typedef struct column_row {
    const batten_column *column;
    int64_t row;
} column_row;

static batten_status read_other_field(const void *context, batten_field_path field,
                                      batten_array **out, batten_error *err) {
    const column_row *place = context;
    batten_column *other = NULL;
    BT_TRY(bt_column_at(place->column->dataset, field, place->column->rows, &other, err));
    batten_status status = batten_column_value(other, place->row, NULL, 0, out, err);
    batten_column_release(other);
    return status;
}

batten_status batten_column_state(const batten_column *column, int64_t row, batten_state **out,
                                  batten_error *err) {
    *out = NULL;
    batten_array *part;
    BT_TRY(batten_column_value(column, row, NULL, 0, &part, err));
    bt_state_surroundings surroundings = {
        {column->names, column->depth}, read_other_field, &(column_row){column, row}};
    batten_status status = bt_state_read(batten_array_at(part, 0), &surroundings, out, err);
    batten_array_release(part);
    return bt_in_dataset(status, column->dataset, err);
}
