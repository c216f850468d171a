/* Arguments that say what to read: rows, slices, columns and filters. */
#include "ext.h"

int ext_to_row(PyObject *object, void *out) {
    Py_ssize_t row = PyNumber_AsSsize_t(object, PyExc_IndexError);
    *(int64_t *)out = row;
    return row != -1 || !PyErr_Occurred();
}

int ext_to_index(PyObject *object, void *out) {
    batten_index *index = out;
    *index = (batten_index){0};
    if (!PySlice_Check(object)) return ext_to_row(object, &index->start);
    Py_ssize_t start, stop, step;
    if (PySlice_Unpack(object, &start, &stop, &step) < 0) return 0;
    *index = (batten_index){start, stop, step};
    return 1;
}

int ext_to_rows(PyObject *object, void *out) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(object, &bytes, &size) < 0) return 0;
    *(ext_rows *)out = (ext_rows){(const void *)bytes, (size_t)size / sizeof(int64_t)};
    return 1;
}

const char **ext_strings(PyObject *tuple, size_t *count) {
    Py_ssize_t size = PyTuple_Size(tuple);
    const char **strings = size < 0 ? NULL : ext_allocate((size_t)size, sizeof *strings);
    if (!strings) return NULL;
    for (Py_ssize_t i = 0; i < size; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        if (!PyArg_Parse(item, PyBytes_Check(item) ? "y" : "s", &strings[i])) {
            PyMem_Free(strings);
            return NULL;
        }
    }
    *count = (size_t)size;
    return strings;
}

static bool read_columns(ext_selection *out, PyObject *columns) {
    Py_ssize_t count = PyTuple_Size(columns);
    out->paths = count < 0 ? NULL : ext_allocate((size_t)count, sizeof *out->paths);
    if (!out->paths) return false;
    out->selection.columns = out->paths;
    out->selection.column_count = (size_t)count;
    for (Py_ssize_t i = 0; i < count; i++) {
        out->paths[i].names = ext_strings(PyTuple_GetItem(columns, i), &out->paths[i].depth);
        if (!out->paths[i].names) return false;
    }
    return true;
}

static bool read_rows(ext_selection *out, PyObject *slice) {
    batten_index *rows = ext_allocate(1, sizeof *rows);
    out->selection.rows = rows;
    return rows && ext_to_index(slice, rows);
}

int ext_to_selection(PyObject *selection, void *address) {
    ext_selection *out = address;
    if (selection) { /* It is NULL once a later argument has failed. */
        *out = (ext_selection){.selection.struct_size = sizeof out->selection};
        PyObject *columns = ext_member(selection, "columns");
        PyObject *filter = columns ? ext_member(selection, "filter") : NULL;
        PyObject *rows = filter ? ext_member(selection, "rows") : NULL;
        if (!rows) return 0;
        if (filter != Py_None && !(out->selection.filter = ext_unwrap(EXT_FILTER, filter)))
            return 0;
        if ((columns == Py_None || read_columns(out, columns)) &&
            (rows == Py_None || read_rows(out, rows)))
            return Py_CLEANUP_SUPPORTED;
    }
    ext_selection_free(out);
    return 0;
}

void ext_selection_free(ext_selection *selection) {
    for (size_t i = 0; i < selection->selection.column_count; i++) {
        PyMem_Free((void *)selection->paths[i].names);
    }
    PyMem_Free(selection->paths);
    PyMem_Free((void *)selection->selection.rows);
}

EXT_FUNCTION(filter_new) {
    if (!PyArg_ParseTuple(args, "")) return NULL;
    batten_filter *filter = NULL;
    batten_error err;
    batten_status status = batten_filter_new(&filter, &err);
    return ext_result(status, &err, EXT_FILTER, filter);
}

EXT_FUNCTION(filter_parse) {
    const char *expression;
    if (!PyArg_ParseTuple(args, "s", &expression)) return NULL;
    batten_filter *filter = NULL;
    batten_error err;
    batten_status status = batten_filter_parse(&expression, 1, &filter, &err);
    return ext_result(status, &err, EXT_FILTER, filter);
}

EXT_FUNCTION(filter_add) {
    batten_filter *filter;
    PyObject *path, *operand_tuple;
    int comparison;
    if (!PyArg_ParseTuple(args, "O&OiO", ext_to_filter, &filter, &path, &comparison,
                          &operand_tuple))
        return NULL;
    size_t depth, count;
    const char **names = ext_strings(path, &depth);
    batten_array **operands = names ? ext_unwrap_all(EXT_ARRAY, operand_tuple, &count) : NULL;
    bool ok = operands != NULL;
    if (ok) {
        ext_call call;
        ext_begin(&call, NULL);
        ok = ext_end(&call,
                     batten_filter_add(filter, (batten_field_path){names, depth},
                                       (batten_comparison)comparison, operands, count, &call.err));
    }
    PyMem_Free(operands);
    PyMem_Free(names);
    return ok ? Py_NewRef(Py_None) : NULL;
}

EXT_FUNCTION(filter_or) {
    batten_filter *filter;
    if (!PyArg_ParseTuple(args, "O&", ext_to_filter, &filter)) return NULL;
    batten_filter_or(filter);
    Py_RETURN_NONE;
}

PyMethodDef ext_selection_functions[] = {
    EXT_ENTRY(filter_new),
    EXT_ENTRY(filter_parse),
    EXT_ENTRY(filter_add),
    EXT_ENTRY(filter_or),
    {0},
};
