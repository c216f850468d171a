/* Arrow's PyCapsule interface, and the tables and arrays that cross it. */
#include "ext.h"

#include <stdlib.h>

/* A consumer moves the struct out of its capsule and leaves `release` NULL. */
#define DESTRUCTOR(function, type, name)                                                           \
    static void function(PyObject *capsule) {                                                      \
        struct type *exported = PyCapsule_GetPointer(capsule, name);                               \
        if (exported->release) exported->release(exported);                                        \
        PyMem_Free(exported);                                                                      \
    }

DESTRUCTOR(destroy_schema, ArrowSchema, "arrow_schema")
DESTRUCTOR(destroy_array, ArrowArray, "arrow_array")
DESTRUCTOR(destroy_stream, ArrowArrayStream, "arrow_array_stream")

/* A capsule around a zeroed struct, which counts as released. */
static PyObject *new_capsule(size_t size, const char *name, PyCapsule_Destructor destroy,
                             void **exported) {
    *exported = ext_allocate(1, size);
    PyObject *capsule = *exported ? PyCapsule_New(*exported, name, destroy) : NULL;
    if (!capsule) PyMem_Free(*exported);
    return capsule;
}

static PyObject *capsule_if(batten_status status, const batten_error *err, PyObject *capsule) {
    if (status == BATTEN_OK) return capsule;
    Py_DECREF(capsule);
    return ext_raise(err);
}

/* A consumer that held the GIL while the library's threads read through Python would wait for ever.
 * The stable ABI cannot tell whether it does, so this takes the GIL in order to give it up. */
static int unlocked_get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    struct ArrowArrayStream *inner = stream->private_data;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyThreadState *thread = PyEval_SaveThread();
    int code = inner->get_next(inner, out);
    PyEval_RestoreThread(thread);
    PyGILState_Release(gil);
    return code;
}

static int unlocked_get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    struct ArrowArrayStream *inner = stream->private_data;
    return inner->get_schema(inner, out);
}

static const char *unlocked_get_last_error(struct ArrowArrayStream *stream) {
    struct ArrowArrayStream *inner = stream->private_data;
    return inner->get_last_error(inner);
}

static void unlocked_release(struct ArrowArrayStream *stream) {
    struct ArrowArrayStream *inner = stream->private_data;
    inner->release(inner);
    free(inner);
    stream->release = NULL;
}

static bool make_unlocked(struct ArrowArrayStream *stream) {
    struct ArrowArrayStream *inner = malloc(sizeof *inner); /* It is freed without the GIL. */
    if (!inner) return PyErr_NoMemory();
    *inner = *stream;
    *stream = (struct ArrowArrayStream){unlocked_get_schema, unlocked_get_next,
                                        unlocked_get_last_error, unlocked_release, inner};
    return true;
}

PyObject *ext_stream_capsule(struct ArrowArrayStream *stream, bool calls_python) {
    void *exported;
    PyObject *capsule = NULL;
    if (!calls_python || make_unlocked(stream)) {
        capsule = new_capsule(sizeof *stream, "arrow_array_stream", destroy_stream, &exported);
    }
    if (capsule) {
        *(struct ArrowArrayStream *)exported = *stream;
    } else {
        stream->release(stream);
    }
    return capsule;
}

static PyObject *refuse_consumed(void) {
    PyErr_SetString(PyExc_ValueError, "the Arrow capsule was already consumed");
    return NULL;
}

bool ext_take_stream(PyObject *capsule, struct ArrowArrayStream *out) {
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    if (!stream) return false;
    if (!stream->release) return refuse_consumed();
    *out = *stream;
    stream->release = NULL;
    return true;
}

EXT_FUNCTION(schema_import) {
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O", &capsule)) return NULL;
    const struct ArrowSchema *source = PyCapsule_GetPointer(capsule, "arrow_schema");
    if (!source) return NULL;
    if (!source->release) return refuse_consumed();
    batten_schema *schema = NULL;
    batten_error err;
    batten_status status = batten_schema_import(source, &schema, &err);
    return ext_result(status, &err, EXT_SCHEMA, schema);
}

EXT_FUNCTION(schema_export) {
    const batten_schema *schema;
    if (!PyArg_ParseTuple(args, "O&", ext_to_schema, &schema)) return NULL;
    void *exported;
    batten_error err;
    PyObject *capsule =
        new_capsule(sizeof(struct ArrowSchema), "arrow_schema", destroy_schema, &exported);
    return capsule ? capsule_if(batten_schema_export(schema, exported, &err), &err, capsule) : NULL;
}

EXT_FUNCTION(array_import) {
    const batten_schema *schema;
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O&O", ext_to_schema, &schema, &capsule)) return NULL;
    struct ArrowArray *source = PyCapsule_GetPointer(capsule, "arrow_array");
    if (!source) return NULL;
    if (!source->release) return refuse_consumed();
    struct ArrowArray moved = *source;
    source->release = NULL;
    batten_array *array = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_array_import(schema, &moved, &array, &call.err);
    return ext_end_with_handle(&call, status, EXT_ARRAY, array);
}

EXT_FUNCTION(array_export) {
    const batten_array *array;
    if (!PyArg_ParseTuple(args, "O&", ext_to_array, &array)) return NULL;
    void *exported;
    batten_error err;
    PyObject *capsule =
        new_capsule(sizeof(struct ArrowArray), "arrow_array", destroy_array, &exported);
    return capsule ? capsule_if(batten_array_export(array, exported, &err), &err, capsule) : NULL;
}

EXT_GETTER(array, schema, ext_wrap(EXT_SCHEMA, batten_schema_retain(batten_array_schema(array))))
EXT_GETTER(array, length, PyLong_FromLongLong(batten_array_length(array)))

EXT_FUNCTION(array_slice) {
    const batten_array *array;
    long long start, count;
    if (!PyArg_ParseTuple(args, "O&LL", ext_to_array, &array, &start, &count)) return NULL;
    batten_array *slice = NULL;
    batten_error err;
    batten_status status = batten_array_slice(array, start, count, &slice, &err);
    return ext_result(status, &err, EXT_ARRAY, slice);
}

EXT_FUNCTION(table_of_array) {
    batten_array *array;
    if (!PyArg_ParseTuple(args, "O&", ext_to_array, &array)) return NULL;
    batten_table *table = NULL;
    batten_error err;
    batten_status status = batten_table_new(batten_array_schema(array), &array, 1, &table, &err);
    return ext_result(status, &err, EXT_TABLE, table);
}

EXT_FUNCTION(table_import) {
    PyObject *capsule;
    struct ArrowArrayStream stream;
    if (!PyArg_ParseTuple(args, "O", &capsule) || !ext_take_stream(capsule, &stream)) return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_table_import(&stream, &table, &call.err);
    return ext_end_with_handle(&call, status, EXT_TABLE, table);
}

EXT_FUNCTION(table_export) {
    const batten_table *table;
    if (!PyArg_ParseTuple(args, "O&", ext_to_table, &table)) return NULL;
    struct ArrowArrayStream stream;
    batten_error err;
    if (batten_table_export(table, &stream, &err) != BATTEN_OK) return ext_raise(&err);
    return ext_stream_capsule(&stream, false);
}

EXT_FUNCTION(table_detach) {
    const batten_table *table;
    int is_unlimited;
    if (!PyArg_ParseTuple(args, "O&p", ext_to_table, &table, &is_unlimited)) return NULL;
    batten_table *detached = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status =
        batten_table_detach(table, is_unlimited ? UINT64_MAX : 0, &detached, &call.err);
    return ext_end_with_handle(&call, status, EXT_TABLE, detached);
}

/* (table, None or a warning as bytes) */
EXT_FUNCTION(table_repair_metadata) {
    const batten_table *table;
    if (!PyArg_ParseTuple(args, "O&", ext_to_table, &table)) return NULL;
    batten_table *repaired = NULL;
    char *warning = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_table_repair_metadata(table, &repaired, &warning, &call.err);
    PyObject *handle = ext_end_with_handle(&call, status, EXT_TABLE, repaired);
    PyObject *result = handle ? Py_BuildValue("Ny", handle, warning) : NULL;
    batten_free(warning);
    return result;
}

EXT_GETTER(table, schema, ext_wrap(EXT_SCHEMA, batten_schema_retain(batten_table_schema(table))))
EXT_GETTER(table, length, PyLong_FromLongLong(batten_table_num_rows(table)))
EXT_GETTER(table, size, PyLong_FromUnsignedLongLong(batten_table_size(table)))

PyMethodDef ext_arrow_functions[] = {
    EXT_ENTRY(schema_import),         EXT_ENTRY(schema_export),
    EXT_ENTRY(array_import),          EXT_ENTRY(array_export),
    EXT_ENTRY(array_schema),          EXT_ENTRY(array_length),
    EXT_ENTRY(array_slice),           EXT_ENTRY(table_of_array),
    EXT_ENTRY(table_import),          EXT_ENTRY(table_export),
    EXT_ENTRY(table_length),          EXT_ENTRY(table_size),
    EXT_ENTRY(table_schema),          EXT_ENTRY(table_detach),
    EXT_ENTRY(table_repair_metadata), {0},
};
