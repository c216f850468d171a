/* Writers. */
#include "ext.h"

static const char capsule_name[] = "batten.writer";

typedef struct {
    batten_writer *writer; /* NULL once it is abandoned. */
    bool is_closed;
    PyObject *path_bytes;
    const char *path;
    PyObject *warnings; /* A list that the library's warnings join, as bytes. */
} writer_state;

static void collect_warning(void *context, const char *message) {
    const writer_state *state = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *bytes = PyBytes_FromString(message);
    /* A warning is not worth failing a commit for. */
    if (!bytes || PyList_Append(state->warnings, bytes) < 0) PyErr_Clear();
    Py_XDECREF(bytes);
    PyGILState_Release(gil);
}

static void abandon(writer_state *state) {
    batten_writer *writer = state->writer;
    state->writer = NULL;
    if (!writer) return;
    PyThreadState *thread = PyEval_SaveThread();
    batten_writer_abandon(writer);
    PyEval_RestoreThread(thread);
}

static void destroy_writer(PyObject *capsule) {
    writer_state *state = PyCapsule_GetPointer(capsule, capsule_name);
    abandon(state);
    Py_DECREF(state->path_bytes);
    Py_DECREF(state->warnings);
    PyMem_Free(state);
}

static PyObject *new_capsule(PyObject *path, PyObject *warnings, writer_state **out) {
    writer_state *state = ext_allocate(1, sizeof *state);
    PyObject *capsule = state ? PyCapsule_New(state, capsule_name, destroy_writer) : NULL;
    if (!capsule) {
        PyMem_Free(state);
        return NULL;
    }
    *state = (writer_state){.path_bytes = Py_NewRef(path),
                            .path = PyBytes_AsString(path),
                            .warnings = Py_NewRef(warnings)};
    *out = state;
    return capsule;
}

static int to_writer(PyObject *capsule, void *out) {
    writer_state *state = PyCapsule_GetPointer(capsule, capsule_name);
    if (state && !state->writer) PyErr_SetString(PyExc_ValueError, "the writer is closed");
    *(writer_state **)out = state;
    return state && state->writer;
}

static const ext_option writer_options[] = {
    EXT_OPTION(batten_writer_options, schema),
    EXT_LIST_OPTION(batten_writer_options, metadata, metadata_count),
    EXT_OPTION(batten_writer_options, format),
    EXT_OPTION(batten_writer_options, encodings),
    EXT_OPTION(batten_writer_options, threads),
    EXT_OPTION(batten_writer_options, batch_rows),
    EXT_OPTION(batten_writer_options, no_sync),
    EXT_OPTION(batten_writer_options, filesystem),
    EXT_LIST_OPTION(batten_writer_options, partition_by, partition_count),
    EXT_OPTION(batten_writer_options, merge),
    EXT_OPTION(batten_writer_options, flush_every),
    EXT_OPTION(batten_writer_options, has_if_version),
    EXT_OPTION(batten_writer_options, if_version),
    EXT_OPTION(batten_writer_options, optimize_for),
    EXT_LIST_OPTION(batten_writer_options, column_options, column_option_count),
    {0},
};

EXT_FUNCTION(writer_open) {
    PyObject *path, *option_dict, *warnings;
    int is_whole;
    batten_writer_options options = {.struct_size = sizeof options, .warn = collect_warning};
    if (!PyArg_ParseTuple(args, "SOpO!", &path, &option_dict, &is_whole, &PyList_Type, &warnings) ||
        !PyArg_Parse(path, "y", &(const char *){NULL}) ||
        !ext_read_options(option_dict, writer_options, &options)) {
        return NULL;
    }
    writer_state *state;
    PyObject *capsule = new_capsule(path, warnings, &state);
    if (capsule) {
        options.warn_context = state;
        ext_call call;
        ext_begin(&call, state->path);
        batten_status status =
            is_whole ? batten_writer_open_whole(state->path, &options, &state->writer, &call.err)
                     : batten_writer_open(state->path, &options, &state->writer, &call.err);
        if (!ext_end(&call, status)) Py_CLEAR(capsule);
    }
    ext_free_options(writer_options, &options);
    return capsule;
}

static PyObject *end_with_none(ext_call *call, batten_status status) {
    return ext_end(call, status) ? Py_NewRef(Py_None) : NULL;
}

EXT_FUNCTION(writer_append) {
    writer_state *state;
    PyObject *builder;
    if (!PyArg_ParseTuple(args, "O&O!", to_writer, &state, ext_builder_type, &builder)) return NULL;
    batten_builder *records = ext_builder_of(builder);
    ext_call call;
    ext_begin(&call, state->path);
    PyObject *result =
        end_with_none(&call, batten_writer_append(state->writer, records, &call.err));
    ext_builder_emptied(builder);
    return result;
}

/* It never waits, so it keeps the GIL, which a busy thread could take 5 ms to give back. */
EXT_FUNCTION(writer_try_append) {
    writer_state *state;
    PyObject *builder;
    if (!PyArg_ParseTuple(args, "O&O!", to_writer, &state, ext_builder_type, &builder)) return NULL;
    if (!batten_writer_try_append(state->writer, ext_builder_of(builder))) Py_RETURN_FALSE;
    ext_builder_emptied(builder);
    Py_RETURN_TRUE;
}

EXT_FUNCTION(writer_append_array) {
    writer_state *state;
    const batten_array *rows;
    if (!PyArg_ParseTuple(args, "O&O&", to_writer, &state, ext_to_array, &rows)) return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call, batten_writer_append_array(state->writer, rows, &call.err));
}

EXT_FUNCTION(writer_extend) {
    writer_state *state;
    PyObject *capsule;
    struct ArrowArrayStream rows;
    if (!PyArg_ParseTuple(args, "O&O", to_writer, &state, &capsule) ||
        !ext_take_stream(capsule, &rows)) {
        return NULL;
    }
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call, batten_writer_extend(state->writer, &rows, &call.err));
}

EXT_FUNCTION(writer_begin) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call, batten_writer_begin(state->writer, &call.err));
}

EXT_FUNCTION(writer_begin_with_key) {
    writer_state *state;
    const uint8_t *key;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&s#", to_writer, &state, &key, &size)) return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    batten_bytes text = {key, (size_t)size};
    return end_with_none(&call, batten_writer_begin_with_key(state->writer, text, &call.err));
}

EXT_FUNCTION(writer_key_was_new) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    return PyBool_FromLong(batten_writer_key_was_new(state->writer));
}

EXT_FUNCTION(writer_commit) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call, batten_writer_commit(state->writer, &call.err));
}

EXT_FUNCTION(writer_rollback) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    batten_writer_rollback(state->writer);
    return end_with_none(&call, BATTEN_OK);
}

EXT_FUNCTION(writer_truncate) {
    writer_state *state;
    int64_t keep;
    if (!PyArg_ParseTuple(args, "O&O&", to_writer, &state, ext_to_row, &keep)) return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call, batten_writer_truncate(state->writer, keep, &call.err));
}

EXT_FUNCTION(writer_set_batch_rows) {
    writer_state *state;
    int64_t rows;
    if (!PyArg_ParseTuple(args, "O&O&", to_writer, &state, ext_to_row, &rows)) return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call, batten_writer_set_batch_rows(state->writer, rows, &call.err));
}

/* A converter for "O&", from a version or None. */
static int to_edit_options(PyObject *if_version, void *address) {
    batten_edit_options *options = address;
    *options = (batten_edit_options){sizeof *options, .has_if_version = if_version != Py_None};
    return !options->has_if_version || ext_to_row(if_version, &options->if_version);
}

EXT_FUNCTION(writer_add_columns) {
    writer_state *state;
    batten_edit_options options;
    PyObject *capsule;
    struct ArrowArrayStream columns;
    if (!PyArg_ParseTuple(args, "O&O&O", to_writer, &state, to_edit_options, &options, &capsule) ||
        !ext_take_stream(capsule, &columns)) {
        return NULL;
    }
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call,
                         batten_writer_add_columns(state->writer, &columns, &options, &call.err));
}

EXT_FUNCTION(writer_drop_columns) {
    writer_state *state;
    batten_edit_options options;
    PyObject *tuple;
    if (!PyArg_ParseTuple(args, "O&O&O!", to_writer, &state, to_edit_options, &options,
                          &PyTuple_Type, &tuple))
        return NULL;
    size_t count;
    const char **names = ext_strings(tuple, &count);
    if (!names) return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    PyObject *result = end_with_none(
        &call, batten_writer_drop_columns(state->writer, names, count, &options, &call.err));
    PyMem_Free((void *)names);
    return result;
}

EXT_FUNCTION(writer_delete) {
    writer_state *state;
    batten_edit_options options;
    PyObject *capsule;
    const batten_filter *filter = NULL;
    if (!PyArg_ParseTuple(args, "O&O&O", to_writer, &state, to_edit_options, &options, &capsule) ||
        (capsule != Py_None && !ext_to_filter(capsule, (void *)&filter))) {
        return NULL;
    }
    int64_t count;
    ext_call call;
    ext_begin(&call, state->path);
    batten_status status = batten_writer_delete(state->writer, filter, &options, &count, &call.err);
    return ext_end(&call, status) ? PyLong_FromLongLong(count) : NULL;
}

EXT_FUNCTION(writer_keep_last) {
    writer_state *state;
    batten_edit_options options;
    int64_t count;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_writer, &state, to_edit_options, &options, ext_to_row,
                          &count))
        return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call, batten_writer_keep_last(state->writer, count, &options, &call.err));
}

EXT_FUNCTION(writer_update_metadata) {
    writer_state *state;
    PyObject *tuple;
    if (!PyArg_ParseTuple(args, "O&O!", to_writer, &state, &PyTuple_Type, &tuple)) return NULL;
    size_t count;
    batten_key_value *pairs = ext_pairs(tuple, &count);
    if (!pairs) return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    PyObject *result =
        end_with_none(&call, batten_writer_update_metadata(state->writer, pairs, count, &call.err));
    PyMem_Free(pairs);
    return result;
}

EXT_FUNCTION(writer_length) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    return PyLong_FromLongLong(batten_writer_num_rows(state->writer));
}

EXT_FUNCTION(writer_schema) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    const batten_schema *schema = batten_writer_schema(state->writer);
    return ext_wrap(EXT_SCHEMA, schema ? batten_schema_retain(schema) : NULL);
}

EXT_FUNCTION(writer_durable_rows) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    return PyLong_FromLongLong(batten_writer_durable_rows(state->writer));
}

EXT_FUNCTION(writer_last) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    batten_array *row;
    ext_call call;
    ext_begin(&call, state->path);
    batten_status status = batten_writer_last(state->writer, &row, &call.err);
    return row ? ext_end_with_value(&call, status, row, true) : end_with_none(&call, status);
}

EXT_FUNCTION(writer_flush) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call, batten_writer_flush(state->writer, &call.err));
}

EXT_FUNCTION(writer_stop_thread) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    if (state->is_closed) Py_RETURN_NONE; /* Closing has raised any failure. */
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call, batten_writer_stop_thread(state->writer, &call.err));
}

/* Calls a function under the writer's lock. Python code could be interrupted between taking the
 * lock and the `try` that gives it back. */
EXT_FUNCTION(writer_locked) {
    writer_state *state;
    PyObject *function, *arguments;
    if (!PyArg_ParseTuple(args, "O&OO!", to_writer, &state, &function, &PyTuple_Type, &arguments))
        return NULL;
    ext_call call;
    ext_begin(&call, state->path);
    batten_status status = batten_writer_lock(state->writer, &call.err);
    PyObject *result = ext_end(&call, status) ? PyObject_CallObject(function, arguments) : NULL;
    if (status == BATTEN_OK) batten_writer_unlock(state->writer);
    return result;
}

/* Other threads may be waiting for its lock, so the writer stays until its capsule goes. */
EXT_FUNCTION(writer_close) {
    writer_state *state;
    if (!PyArg_ParseTuple(args, "O&", to_writer, &state)) return NULL;
    state->is_closed = true;
    ext_call call;
    ext_begin(&call, state->path);
    return end_with_none(&call, batten_writer_finish(state->writer, &call.err));
}

EXT_FUNCTION(writer_abandon) {
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O", &capsule)) return NULL;
    writer_state *state = PyCapsule_GetPointer(capsule, capsule_name);
    if (!state) return NULL;
    abandon(state);
    Py_RETURN_NONE;
}

PyMethodDef ext_writer_functions[] = {
    EXT_ENTRY(writer_open),
    EXT_ENTRY(writer_append),
    EXT_ENTRY(writer_append_array),
    EXT_ENTRY(writer_extend),
    EXT_ENTRY(writer_begin),
    EXT_ENTRY(writer_begin_with_key),
    EXT_ENTRY(writer_key_was_new),
    EXT_ENTRY(writer_commit),
    EXT_ENTRY(writer_rollback),
    EXT_ENTRY(writer_truncate),
    EXT_ENTRY(writer_set_batch_rows),
    EXT_ENTRY(writer_add_columns),
    EXT_ENTRY(writer_drop_columns),
    EXT_ENTRY(writer_delete),
    EXT_ENTRY(writer_keep_last),
    EXT_ENTRY(writer_update_metadata),
    EXT_ENTRY(writer_length),
    EXT_ENTRY(writer_schema),
    EXT_ENTRY(writer_try_append),
    EXT_ENTRY(writer_durable_rows),
    EXT_ENTRY(writer_last),
    EXT_ENTRY(writer_flush),
    EXT_ENTRY(writer_stop_thread),
    EXT_ENTRY(writer_locked),
    EXT_ENTRY(writer_close),
    EXT_ENTRY(writer_abandon),
    {0},
};
