/* Arrays one level at a time, for libraries that lay their data out much as Arrow does. */
#include "ext.h"

static void release_array(void *array) {
    batten_array_release(array);
}

static PyObject *memory_of(const batten_array *array, batten_bytes bytes) {
    return ext_memory(bytes.data, bytes.size, release_array, batten_array_retain(array));
}

static PyObject *children_of(const batten_array *array) {
    size_t count = batten_schema_num_children(batten_array_schema(array));
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *child = ext_wrap(EXT_ARRAY, batten_array_retain(batten_array_child(array, i)));
        if (!child || PyList_SetItem(list, (Py_ssize_t)i, child) < 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *level_of(const batten_array *array) {
    struct ArrowSchema type;
    batten_error err;
    if (batten_schema_export(batten_array_schema(array), &type, &err) != BATTEN_OK) {
        return ext_raise(&err);
    }
    batten_buffers buffers = batten_array_buffers(array);
    PyObject *level = Py_BuildValue(
        "{sssNsNsNsN}", "format", type.format, "validity", memory_of(array, buffers.validity),
        "offsets", memory_of(array, buffers.offsets), "values", memory_of(array, buffers.values),
        "children", children_of(array));
    type.release(&type);
    return level;
}

/* The buffers and children of just the array's own rows. */
EXT_FUNCTION(array_level) {
    const batten_array *array;
    if (!PyArg_ParseTuple(args, "O&", ext_to_array, &array)) return NULL;
    batten_array *trimmed = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_array_trim(array, &trimmed, &call.err);
    PyObject *level = ext_end(&call, status) ? level_of(trimmed) : NULL;
    batten_array_release(trimmed);
    return level;
}

/* Lends the validity, offsets and values in a tuple, for as long as the result lives. */
static PyObject *lend_buffers(PyObject *tuple, batten_buffers *out) {
    batten_bytes *places[] = {&out->validity, &out->offsets, &out->values};
    PyObject *loans = PyTuple_New(3);
    for (Py_ssize_t i = 0; loans && i < 3; i++) {
        PyObject *object = PyTuple_GetItem(tuple, i);
        PyObject *loan = object ? ext_lend(object, places[i]) : NULL;
        if (!loan || PyTuple_SetItem(loans, i, loan) < 0) Py_CLEAR(loans);
    }
    return loans;
}

EXT_FUNCTION(array_from_buffers) {
    const batten_schema *schema;
    long long length;
    PyObject *buffer_tuple, *child_tuple, *result = NULL;
    if (!PyArg_ParseTuple(args, "O&LOO", ext_to_schema, &schema, &length, &buffer_tuple,
                          &child_tuple)) {
        return NULL;
    }
    size_t count;
    batten_array **children = ext_unwrap_all(EXT_ARRAY, child_tuple, &count);
    if (!children) return NULL;
    batten_buffers buffers = {.length = length};
    PyObject *loans = count == batten_schema_num_children(schema)
                          ? lend_buffers(buffer_tuple, &buffers)
                          : PyErr_Format(PyExc_ValueError, "the children do not match the type");
    if (loans) {
        batten_array *array = NULL;
        ext_call call;
        ext_begin(&call, NULL);
        batten_status status = batten_array_from_buffers(schema, &buffers, NULL, children,
                                                         ext_end_loan, loans, &array, &call.err);
        result = ext_end_with_handle(&call, status, EXT_ARRAY, array);
    }
    PyMem_Free(children);
    return result;
}

EXT_FUNCTION(array_convert) {
    const batten_array *array;
    const batten_schema *schema;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_array, &array, ext_to_schema, &schema)) return NULL;
    batten_builder *builder;
    batten_array *converted = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_builder_new(&builder, &call.err);
    if (status == BATTEN_OK) {
        batten_builder_values(builder, array, 0, batten_array_length(array));
        status = batten_builder_finish(builder, schema, &converted, &call.err);
    }
    batten_builder_free(builder);
    return ext_end_with_handle(&call, status, EXT_ARRAY, converted);
}

EXT_FUNCTION(table_combine) {
    const batten_table *table;
    if (!PyArg_ParseTuple(args, "O&", ext_to_table, &table)) return NULL;
    batten_array *array = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_table_combine(table, &array, &call.err);
    return ext_end_with_handle(&call, status, EXT_ARRAY, array);
}

PyMethodDef ext_buffer_functions[] = {
    EXT_ENTRY(array_level),
    EXT_ENTRY(array_from_buffers),
    EXT_ENTRY(array_convert),
    EXT_ENTRY(table_combine),
    {0},
};
