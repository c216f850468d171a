/* Lazy columns. */
#include "ext.h"

EXT_FUNCTION(dataset_column) {
    const batten_dataset *dataset;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s", ext_to_dataset, &dataset, &name)) return NULL;
    batten_column *column = NULL;
    batten_error err;
    batten_status status = batten_dataset_column(dataset, name, &column, &err);
    return ext_result(status, &err, EXT_COLUMN, column);
}

EXT_FUNCTION(column_field) {
    const batten_column *column;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s", ext_to_column, &column, &name)) return NULL;
    batten_column *field = NULL;
    batten_error err;
    batten_status status = batten_column_field(column, name, &field, &err);
    return ext_result(status, &err, EXT_COLUMN, field);
}

EXT_FUNCTION(column_slice) {
    const batten_column *column;
    batten_index rows;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_column, &column, ext_to_index, &rows)) return NULL;
    batten_column *slice = NULL;
    batten_error err;
    batten_status status = batten_column_slice(column, rows, &slice, &err);
    return ext_result(status, &err, EXT_COLUMN, slice);
}

EXT_GETTER(column, schema, ext_wrap(EXT_SCHEMA, batten_schema_retain(batten_column_schema(column))))
EXT_GETTER(column, length, PyLong_FromLongLong(batten_column_length(column)))

EXT_FUNCTION(column_read) {
    const batten_column *column;
    if (!PyArg_ParseTuple(args, "O&", ext_to_column, &column)) return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_column_read(column, &table, &call.err);
    return ext_end_with_handle(&call, status, EXT_TABLE, table);
}

EXT_FUNCTION(column_scan) {
    const batten_column *column;
    if (!PyArg_ParseTuple(args, "O&", ext_to_column, &column)) return NULL;
    batten_scanner *scanner = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_column_scan(column, &scanner, &call.err);
    return ext_end_with_scanner(&call, status, scanner);
}

EXT_FUNCTION(column_take) {
    const batten_column *column;
    ext_rows rows;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_column, &column, ext_to_rows, &rows)) return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_column_take(column, rows.numbers, rows.count, &table, &call.err);
    return ext_end_with_handle(&call, status, EXT_TABLE, table);
}

/* The arguments are the column, the row, and any indices into its value. */
EXT_FUNCTION(column_value) {
    batten_index indices[BATTEN_MAX_DEPTH + BATTEN_MAX_RANK];
    Py_ssize_t count = PyTuple_Size(args) - 2;
    if (count < 0 || (size_t)count > sizeof indices / sizeof *indices) {
        return PyErr_Format(PyExc_IndexError, "no value takes %zd indices", count);
    }
    const batten_column *column;
    int64_t row;
    if (!ext_to_column(PyTuple_GetItem(args, 0), &column) ||
        !ext_to_row(PyTuple_GetItem(args, 1), &row)) {
        return NULL;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!ext_to_index(PyTuple_GetItem(args, i + 2), &indices[i])) return NULL;
    }
    batten_array *array = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status =
        batten_column_value(column, row, count ? indices : NULL, (size_t)count, &array, &call.err);
    return ext_end_with_value(&call, status, array, false);
}

EXT_FUNCTION(column_state) {
    const batten_column *column;
    int64_t row;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_column, &column, ext_to_row, &row)) return NULL;
    batten_state *tree;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_column_state(column, row, &tree, &call.err);
    return ext_end_with_state(&call, status, tree);
}

PyMethodDef ext_column_functions[] = {
    EXT_ENTRY(dataset_column),
    EXT_ENTRY(column_field),
    EXT_ENTRY(column_slice),
    EXT_ENTRY(column_schema),
    EXT_ENTRY(column_length),
    EXT_ENTRY(column_read),
    EXT_ENTRY(column_scan),
    EXT_ENTRY(column_take),
    EXT_ENTRY(column_value),
    EXT_ENTRY(column_state),
    {0},
};
