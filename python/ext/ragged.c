/* Ragged arrays. */
#include "ext.h"

/* Describes an item of the tuple: a plain ndarray as it is, or else a description. */
static bool describe_row(PyObject *row, batten_tensor *out) {
    if (PyTuple_Check(row)) return ext_describe(row, out);
    Py_buffer view;
    if (PyObject_GetBuffer(row, &view, PyBUF_RECORDS_RO) < 0) return false;
    batten_dtype dtype = ext_describe_view(&view, out);
    PyBuffer_Release(&view);
    if (dtype == BATTEN_DTYPE_NONE) PyErr_SetString(PyExc_ValueError, "a row is no plain array");
    return dtype != BATTEN_DTYPE_NONE;
}

/* Each argument is one row. */
EXT_FUNCTION(ragged_from_tensors) {
    size_t count = (size_t)PyTuple_Size(args);
    batten_tensor *tensors = ext_allocate(count, sizeof *tensors);
    bool ok = tensors != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        ok = describe_row(PyTuple_GetItem(args, (Py_ssize_t)i), &tensors[i]);
    }
    PyObject *result = NULL;
    if (ok) {
        batten_array *ragged = NULL;
        ext_call call;
        ext_begin(&call, NULL);
        batten_status status = batten_ragged_from_tensors(tensors, count, &ragged, &call.err);
        result = ext_end_with_handle(&call, status, EXT_ARRAY, ragged);
    }
    PyMem_Free(tensors);
    return result;
}

EXT_FUNCTION(ragged_from_cuts) {
    const batten_array *cuts, *content;
    int are_counts;
    if (!PyArg_ParseTuple(args, "O&O&p", ext_to_array, &cuts, ext_to_array, &content,
                          &are_counts)) {
        return NULL;
    }
    batten_array *ragged = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = are_counts
                               ? batten_ragged_from_counts(cuts, content, &ragged, &call.err)
                               : batten_ragged_from_offsets(cuts, content, &ragged, &call.err);
    return ext_end_with_handle(&call, status, EXT_ARRAY, ragged);
}

EXT_FUNCTION(ragged_from_column) {
    const batten_table *column;
    if (!PyArg_ParseTuple(args, "O&", ext_to_table, &column)) return NULL;
    batten_array *ragged = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_ragged_from_column(column, &ragged, &call.err);
    return ext_end_with_handle(&call, status, EXT_ARRAY, ragged);
}

/* Each argument is one part. */
EXT_FUNCTION(ragged_concatenate) {
    size_t count;
    batten_array **parts = ext_unwrap_all(EXT_ARRAY, args, &count);
    if (!parts) return NULL;
    batten_array *ragged = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_ragged_concatenate(parts, count, &ragged, &call.err);
    PyObject *result = ext_end_with_handle(&call, status, EXT_ARRAY, ragged);
    PyMem_Free(parts);
    return result;
}

EXT_FUNCTION(ragged_depth) {
    const batten_array *ragged;
    if (!PyArg_ParseTuple(args, "O&", ext_to_array, &ragged)) return NULL;
    return PyLong_FromLong(batten_ragged_depth(ragged));
}

EXT_FUNCTION(ragged_cuts) {
    const batten_array *ragged;
    int as_counts;
    if (!PyArg_ParseTuple(args, "O&p", ext_to_array, &ragged, &as_counts)) return NULL;
    batten_tensor cuts;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = as_counts ? batten_ragged_counts(ragged, &cuts, &call.err)
                                     : batten_ragged_offsets(ragged, &cuts, &call.err);
    return ext_end_with_ndarray(&call, status, &cuts);
}

EXT_FUNCTION(ragged_content) {
    const batten_array *ragged;
    if (!PyArg_ParseTuple(args, "O&", ext_to_array, &ragged)) return NULL;
    batten_array *content = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_ragged_content(ragged, &content, &call.err);
    return ext_end_with_handle(&call, status, EXT_ARRAY, content);
}

EXT_FUNCTION(ragged_take) {
    const batten_array *ragged;
    ext_rows rows;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_array, &ragged, ext_to_rows, &rows)) return NULL;
    batten_array *taken = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_ragged_take(ragged, rows.numbers, rows.count, &taken, &call.err);
    return ext_end_with_handle(&call, status, EXT_ARRAY, taken);
}

/* (batch, lengths) */
EXT_FUNCTION(ragged_padded) {
    const batten_array *ragged;
    PyObject *fill;
    ext_element element;
    if (!PyArg_ParseTuple(args, "O&O", ext_to_array, &ragged, &fill) ||
        !ext_fill_element(fill, batten_schema_dtype(batten_array_schema(ragged)), &element)) {
        return NULL;
    }
    batten_tensor batch, lengths;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status =
        batten_ragged_padded(ragged, element.pointer, &batch, &lengths, &call.err);
    PyObject *padded = ext_end_with_ndarray(&call, status, &batch);
    if (padded) return Py_BuildValue("NN", padded, ext_ndarray(&lengths));
    if (status == BATTEN_OK) batten_owner_release(lengths.owner);
    return NULL;
}

PyMethodDef ext_ragged_functions[] = {
    EXT_ENTRY(ragged_from_tensors), EXT_ENTRY(ragged_from_cuts),
    EXT_ENTRY(ragged_from_column),  EXT_ENTRY(ragged_concatenate),
    EXT_ENTRY(ragged_depth),        EXT_ENTRY(ragged_cuts),
    EXT_ENTRY(ragged_content),      EXT_ENTRY(ragged_take),
    EXT_ENTRY(ragged_padded),       {0},
};
