/* Opening, reading and following datasets. */
#include "ext.h"

static const ext_option open_options[] = {
    EXT_OPTION(batten_dataset_options, checksums),
    EXT_OPTION(batten_dataset_options, threads),
    EXT_OPTION(batten_dataset_options, int96_unit),
    EXT_OPTION(batten_dataset_options, max_footer_bytes),
    EXT_OPTION(batten_dataset_options, max_decoded_bytes),
    EXT_OPTION(batten_dataset_options, filesystem),
    EXT_OPTION(batten_dataset_options, no_mmap),
    EXT_OPTION(batten_dataset_options, source_column),
    {0},
};

/* A converter for "O&". None of these options is a list, so there is nothing to free. */
static int to_options(PyObject *given, void *out) {
    batten_dataset_options *options = out;
    *options = (batten_dataset_options){.struct_size = sizeof *options};
    if (!PyTuple_Check(given)) return ext_read_options(given, open_options, options);
    /* Version 0.1 took a tuple, and its tests, which later versions must pass, give one. */
    return PyArg_ParseTuple(given, "iiiLLO&", &options->checksums, &options->threads,
                            &options->int96_unit, &options->max_footer_bytes,
                            &options->max_decoded_bytes, ext_to_filesystem, &options->filesystem);
}

EXT_FUNCTION(dataset_open) {
    const char *path;
    batten_dataset_options options;
    if (!PyArg_ParseTuple(args, "yO&", &path, to_options, &options)) return NULL;
    batten_dataset *dataset = NULL;
    ext_call call;
    ext_begin(&call, path);
    batten_status status = batten_dataset_open(path, &options, &dataset, &call.err);
    return ext_end_with_handle(&call, status, EXT_DATASET, dataset);
}

EXT_FUNCTION(dataset_open_version) {
    const char *path;
    int64_t version;
    batten_dataset_options options;
    if (!PyArg_ParseTuple(args, "yO&O&", &path, ext_to_row, &version, to_options, &options))
        return NULL;
    batten_dataset *dataset = NULL;
    ext_call call;
    ext_begin(&call, path);
    batten_status status =
        batten_dataset_open_version(path, version, &options, &dataset, &call.err);
    return ext_end_with_handle(&call, status, EXT_DATASET, dataset);
}

EXT_FUNCTION(dataset_open_paths) {
    PyObject *tuple;
    batten_dataset_options options;
    if (!PyArg_ParseTuple(args, "OO&", &tuple, to_options, &options)) return NULL;
    size_t count;
    const char **paths = ext_strings(tuple, &count);
    if (!paths) return NULL;
    batten_dataset *dataset = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_open_paths(paths, count, &options, &dataset, &call.err);
    PyObject *result = ext_end_with_handle(&call, status, EXT_DATASET, dataset);
    PyMem_Free(paths);
    return result;
}

EXT_FUNCTION(dataset_open_bytes) {
    PyObject *content;
    batten_dataset_options options;
    if (!PyArg_ParseTuple(args, "OO&", &content, to_options, &options)) return NULL;
    batten_bytes bytes;
    void *loan = ext_lend(content, &bytes);
    if (!loan) return NULL;
    batten_dataset *dataset = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status =
        batten_dataset_open_bytes(bytes, ext_end_loan, loan, NULL, &options, &dataset, &call.err);
    return ext_end_with_handle(&call, status, EXT_DATASET, dataset);
}

EXT_FUNCTION(dataset_from_table) {
    const batten_table *table;
    if (!PyArg_ParseTuple(args, "O&", ext_to_table, &table)) return NULL;
    batten_dataset *dataset = NULL;
    batten_error err;
    batten_status status = batten_dataset_from_table(table, &dataset, &err);
    return ext_result(status, &err, EXT_DATASET, dataset);
}

EXT_GETTER(dataset, schema,
           ext_wrap(EXT_SCHEMA, batten_schema_retain(batten_dataset_schema(dataset))))
EXT_GETTER(dataset, length, PyLong_FromLongLong(batten_dataset_num_rows(dataset)))
EXT_GETTER(dataset, path, ext_path(batten_dataset_path(dataset)))
EXT_GETTER(dataset, version, PyLong_FromLongLong(batten_dataset_version(dataset)))
EXT_GETTER(dataset, is_live, PyBool_FromLong(batten_dataset_is_live(dataset)))
EXT_GETTER(dataset, is_cut, PyBool_FromLong(batten_dataset_is_cut(dataset)))

EXT_FUNCTION(dataset_files) {
    const batten_dataset *dataset;
    if (!PyArg_ParseTuple(args, "O&", ext_to_dataset, &dataset)) return NULL;
    size_t count = batten_dataset_num_files(dataset);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        const char *file = batten_dataset_file(dataset, i);
        PyObject *path = file ? ext_path(file) : PyErr_NoMemory();
        if (!path || PyList_SetItem(list, (Py_ssize_t)i, path) < 0) Py_CLEAR(list);
    }
    return list;
}

EXT_FUNCTION(dataset_warnings) {
    const batten_dataset *dataset;
    if (!PyArg_ParseTuple(args, "O&", ext_to_dataset, &dataset)) return NULL;
    size_t count = batten_dataset_num_warnings(dataset);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *message = PyBytes_FromString(batten_dataset_warning(dataset, i));
        if (!message || PyList_SetItem(list, (Py_ssize_t)i, message) < 0) Py_CLEAR(list);
    }
    return list;
}

EXT_FUNCTION(dataset_num_batches) {
    const batten_dataset *dataset;
    if (!PyArg_ParseTuple(args, "O&", ext_to_dataset, &dataset)) return NULL;
    int64_t count = 0;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_num_batches(dataset, &count, &call.err);
    return ext_end(&call, status) ? PyLong_FromLongLong(count) : NULL;
}

EXT_FUNCTION(dataset_row) {
    const batten_dataset *dataset;
    int64_t row;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_dataset, &dataset, ext_to_row, &row)) return NULL;
    batten_array *array = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_row(dataset, row, &array, &call.err);
    return ext_end_with_value(&call, status, array, true);
}

EXT_FUNCTION(dataset_slice) {
    const batten_dataset *dataset;
    batten_index rows;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_dataset, &dataset, ext_to_index, &rows)) return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_slice(dataset, rows, &table, &call.err);
    return ext_end_with_handle(&call, status, EXT_TABLE, table);
}

EXT_FUNCTION(dataset_batch) {
    const batten_dataset *dataset;
    int64_t batch;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_dataset, &dataset, ext_to_row, &batch)) return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_batch(dataset, batch, &table, &call.err);
    return ext_end_with_handle(&call, status, EXT_TABLE, table);
}

EXT_FUNCTION(dataset_layout) {
    const batten_dataset *dataset;
    int with_pages;
    if (!PyArg_ParseTuple(args, "O&p", ext_to_dataset, &dataset, &with_pages)) return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_layout(dataset, NULL, with_pages, &table, &call.err);
    return ext_end_with_handle(&call, status, EXT_TABLE, table);
}

EXT_FUNCTION(dataset_read) {
    const batten_dataset *dataset;
    ext_selection what;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_dataset, &dataset, ext_to_selection, &what))
        return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_read(dataset, &what.selection, &table, &call.err);
    PyObject *result = ext_end_with_handle(&call, status, EXT_TABLE, table);
    ext_selection_free(&what);
    return result;
}

EXT_FUNCTION(dataset_take) {
    const batten_dataset *dataset;
    ext_rows rows;
    ext_selection what;
    if (!PyArg_ParseTuple(args, "O&O&O&", ext_to_dataset, &dataset, ext_to_rows, &rows,
                          ext_to_selection, &what))
        return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status =
        batten_dataset_take(dataset, rows.numbers, rows.count, &what.selection, &table, &call.err);
    PyObject *result = ext_end_with_handle(&call, status, EXT_TABLE, table);
    ext_selection_free(&what);
    return result;
}

EXT_FUNCTION(dataset_scan) {
    const batten_dataset *dataset;
    ext_selection what;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_dataset, &dataset, ext_to_selection, &what))
        return NULL;
    batten_scanner *scanner = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_scan(dataset, &what.selection, &scanner, &call.err);
    PyObject *result = ext_end_with_scanner(&call, status, scanner);
    ext_selection_free(&what);
    return result;
}

EXT_FUNCTION(dataset_refresh) {
    const batten_dataset *dataset;
    if (!PyArg_ParseTuple(args, "O&", ext_to_dataset, &dataset)) return NULL;
    batten_dataset *later = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_refresh(dataset, &later, &call.err);
    return ext_end_with_handle(&call, status, EXT_DATASET, later);
}

EXT_FUNCTION(dataset_follow) {
    const batten_dataset *dataset;
    int64_t start;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_dataset, &dataset, ext_to_row, &start)) return NULL;
    batten_follower *follower = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_follow(dataset, start, &follower, &call.err);
    return ext_end_with_handle(&call, status, EXT_FOLLOWER, follower);
}

/* (number of the first row, array of rows), where the array is None after a timeout. */
EXT_FUNCTION(follower_next) {
    PyObject *capsule;
    double timeout;
    if (!PyArg_ParseTuple(args, "Od", &capsule, &timeout)) return NULL;
    batten_follower *follower = ext_unwrap(EXT_FOLLOWER, capsule);
    if (!follower) return NULL;
    int64_t first = 0;
    batten_array *rows = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_follower_next(follower, NULL, timeout, &first, &rows, &call.err);
    PyObject *array = ext_end_with_handle(&call, status, EXT_ARRAY, rows);
    return array ? Py_BuildValue("LN", (long long)first, array) : NULL;
}

PyMethodDef ext_dataset_functions[] = {
    EXT_ENTRY(dataset_open),
    EXT_ENTRY(dataset_open_paths),
    EXT_ENTRY(dataset_open_bytes),
    EXT_ENTRY(dataset_from_table),
    EXT_ENTRY(dataset_schema),
    EXT_ENTRY(dataset_length),
    EXT_ENTRY(dataset_path),
    EXT_ENTRY(dataset_is_live),
    EXT_ENTRY(dataset_version),
    EXT_ENTRY(dataset_open_version),
    EXT_ENTRY(dataset_is_cut),
    EXT_ENTRY(dataset_files),
    EXT_ENTRY(dataset_num_batches),
    EXT_ENTRY(dataset_row),
    EXT_ENTRY(dataset_slice),
    EXT_ENTRY(dataset_batch),
    EXT_ENTRY(dataset_layout),
    EXT_ENTRY(dataset_read),
    EXT_ENTRY(dataset_take),
    EXT_ENTRY(dataset_scan),
    EXT_ENTRY(dataset_refresh),
    EXT_ENTRY(dataset_follow),
    EXT_ENTRY(follower_next),
    EXT_ENTRY(dataset_warnings),
    {0},
};
