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

int ext_to_selection(PyObject *columns_and_filter, void *address) {
    ext_selection *out = address;
    if (columns_and_filter) { /* It is NULL once a later argument has failed. */
        *out = (ext_selection){.selection.struct_size = sizeof out->selection};
        PyObject *columns, *filter;
        if (!PyArg_ParseTuple(columns_and_filter, "OO", &columns, &filter)) return 0;
        if (filter != Py_None && !(out->selection.filter = ext_unwrap(EXT_FILTER, filter)))
            return 0;
        if (columns == Py_None || read_columns(out, columns)) return Py_CLEANUP_SUPPORTED;
    }
    ext_selection_free(out);
    return 0;
}

void ext_selection_free(ext_selection *selection) {
    for (size_t i = 0; i < selection->selection.column_count; i++) {
        PyMem_Free((void *)selection->paths[i].names);
    }
    PyMem_Free(selection->paths);
}

static bool add_condition(batten_filter *filter, PyObject *condition) {
    PyObject *path, *operand_tuple;
    int comparison;
    if (!PyArg_ParseTuple(condition, "OiO", &path, &comparison, &operand_tuple)) return false;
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
    return ok;
}

/* Each argument is a condition, (names, comparison, operands), or None between two groups. */
EXT_FUNCTION(filter_new) {
    batten_filter *filter = NULL;
    batten_error err;
    batten_status status = batten_filter_new(&filter, &err);
    PyObject *capsule = ext_result(status, &err, EXT_FILTER, filter);
    for (Py_ssize_t i = 0; capsule && i < PyTuple_Size(args); i++) {
        PyObject *condition = PyTuple_GetItem(args, i);
        if (condition == Py_None) {
            batten_filter_or(filter);
        } else if (!add_condition(filter, condition)) {
            Py_CLEAR(capsule);
        }
    }
    return capsule;
}

PyMethodDef ext_selection_functions[] = {EXT_ENTRY(filter_new), {0}};
