/* Loaders and their passes. A pass serves one thread at a time, which batten/_loader.py sees to. */
#include "ext.h"

static int to_loader(PyObject *capsule, void *out) {
    return (*(batten_loader **)out = ext_unwrap(EXT_LOADER, capsule)) != NULL;
}

static int to_pass(PyObject *capsule, void *out) {
    return (*(batten_pass **)out = ext_unwrap(EXT_PASS, capsule)) != NULL;
}

/* A state is a tuple of the struct's members. */
static int to_state(PyObject *tuple, void *out) {
    batten_loader_state *state = out;
    return PyArg_Parse(tuple, "(KKLLLLKKK)", &state->seed, &state->epoch, &state->position,
                       &state->rows, &state->shuffle, &state->block_rows, &state->passing,
                       &state->terms, &state->digest);
}

static PyObject *tuple_of_state(batten_loader_state state) {
    return Py_BuildValue("KKLLLLKKK", state.seed, state.epoch, state.position, state.rows,
                         state.shuffle, state.block_rows, state.passing, state.terms, state.digest);
}

static const ext_option loader_options[] = {
    EXT_OPTION(batten_loader_options, batch_size), EXT_OPTION(batten_loader_options, rank),
    EXT_OPTION(batten_loader_options, world_size), EXT_OPTION(batten_loader_options, shuffle),
    EXT_OPTION(batten_loader_options, drop_last),  {0},
};

EXT_FUNCTION(loader_new) {
    const batten_dataset *dataset;
    ext_selection selection;
    PyObject *given, *pad;
    batten_loader_options options = {.struct_size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&O&OKO", ext_to_dataset, &dataset, ext_to_selection, &selection,
                          &given, &options.seed, &pad)) {
        return NULL;
    }
    PyObject *result = NULL;
    if (ext_read_options(given, loader_options, &options) &&
        (pad == Py_None || ext_to_array(pad, (void *)&options.pad))) {
        batten_loader *loader = NULL;
        ext_call call;
        ext_begin(&call, NULL);
        batten_status status =
            batten_loader_new(dataset, &selection.selection, &options, &loader, &call.err);
        result = ext_end_with_handle(&call, status, EXT_LOADER, loader);
    }
    ext_selection_free(&selection);
    return result;
}

EXT_FUNCTION(loader_length) {
    const batten_loader *loader;
    if (!PyArg_ParseTuple(args, "O&", to_loader, &loader)) return NULL;
    return PyLong_FromLongLong(batten_loader_num_batches(loader));
}

static PyObject *tuple_of_column(const batten_loader_column *column) {
    PyObject *path = PyTuple_New((Py_ssize_t)column->path.depth);
    for (size_t i = 0; path && i < column->path.depth; i++) {
        PyObject *name = PyUnicode_FromString(column->path.names[i]);
        if (!name || PyTuple_SetItem(path, (Py_ssize_t)i, name) < 0) Py_CLEAR(path);
    }
    const char *dtype = batten_dtype_name(batten_schema_dtype(column->schema));
    return path ? Py_BuildValue("Nis", path, (int)column->form, dtype) : NULL;
}

/* The path, the form and the dtype's name of each column. */
EXT_FUNCTION(loader_columns) {
    const batten_loader *loader;
    if (!PyArg_ParseTuple(args, "O&", to_loader, &loader)) return NULL;
    size_t count = batten_loader_num_columns(loader);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = tuple_of_column(batten_loader_column_at(loader, i));
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
    }
    return list;
}

EXT_FUNCTION(loader_first_state) {
    const batten_loader *loader;
    if (!PyArg_ParseTuple(args, "O&", to_loader, &loader)) return NULL;
    return tuple_of_state(batten_loader_first_state(loader));
}

EXT_FUNCTION(loader_advance) {
    const batten_loader *loader;
    batten_loader_state state;
    long long batches;
    if (!PyArg_ParseTuple(args, "O&O&L", to_loader, &loader, to_state, &state, &batches))
        return NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_loader_advance(loader, &state, batches, &call.err);
    return ext_end(&call, status) ? tuple_of_state(state) : NULL;
}

EXT_FUNCTION(loader_start) {
    const batten_loader *loader;
    batten_loader_state state;
    long long worker, workers;
    if (!PyArg_ParseTuple(args, "O&O&LL", to_loader, &loader, to_state, &state, &worker, &workers))
        return NULL;
    batten_pass *pass = NULL;
    batten_error err;
    batten_status status = batten_loader_start(loader, &state, worker, workers, &pass, &err);
    return ext_result(status, &err, EXT_PASS, pass);
}

/* With `as_bits`, a dtype that torch cannot take from NumPy comes as integers of its width. */
static PyObject *take_ndarray(batten_tensor *tensor, bool as_bits) {
    if (as_bits && tensor->dtype >= BATTEN_DTYPE_BFLOAT16) {
        switch (batten_dtype_size(tensor->dtype)) {
        case 1: tensor->dtype = BATTEN_DTYPE_INT8; break;
        case 2: tensor->dtype = BATTEN_DTYPE_INT16; break;
        case 8: tensor->dtype = BATTEN_DTYPE_INT64; break;
        default: break;
        }
    }
    PyObject *array = ext_writable_ndarray(tensor);
    tensor->owner = NULL;
    return array;
}

static PyObject *take_column(batten_minibatch_column *column, batten_form form, bool as_bits) {
    if (column->array) {
        batten_array *array = column->array;
        column->array = NULL;
        return ext_wrap(EXT_ARRAY, array);
    }
    bool is_padded = form == BATTEN_FORM_PADDED || form == BATTEN_FORM_PADDED_MASKED;
    PyObject *values = take_ndarray(&column->tensor, as_bits);
    if (!values || !is_padded) return values;
    return Py_BuildValue("NN", values, take_ndarray(&column->lengths, false));
}

/* A list with an ndarray, a pair of them or an array's handle for each column; None at the end. */
EXT_FUNCTION(pass_next) {
    const batten_loader *loader;
    batten_pass *pass;
    int as_bits;
    if (!PyArg_ParseTuple(args, "O&O&p", to_loader, &loader, to_pass, &pass, &as_bits)) return NULL;
    size_t count = batten_loader_num_columns(loader);
    batten_minibatch_column *columns = ext_allocate(count, sizeof *columns);
    if (!columns) return NULL;
    int64_t rows;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_pass_next(pass, columns, &rows, &call.err);
    PyObject *list = NULL;
    if (ext_end(&call, status))
        list = rows > 0 ? PyList_New((Py_ssize_t)count) : Py_NewRef(Py_None);
    for (size_t i = 0; list && rows > 0 && i < count; i++) {
        PyObject *item =
            take_column(&columns[i], batten_loader_column_at(loader, i)->form, as_bits);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
    }
    batten_minibatch_columns_release(columns, count);
    PyMem_Free(columns);
    return list;
}

PyMethodDef ext_loader_functions[] = {
    EXT_ENTRY(loader_new),     EXT_ENTRY(loader_length),
    EXT_ENTRY(loader_columns), EXT_ENTRY(loader_first_state),
    EXT_ENTRY(loader_advance), EXT_ENTRY(loader_start),
    EXT_ENTRY(pass_next),      {0},
};
