/* The library's handles, in capsules. */
#include "ext.h"

/* The names are rows of one array, so that the address of a capsule's name tells its kind. */
static const char capsule_names[][16] = {
    [EXT_SCHEMA] = "batten.schema", [EXT_ARRAY] = "batten.array",
    [EXT_TABLE] = "batten.table",   [EXT_DATASET] = "batten.dataset",
    [EXT_COLUMN] = "batten.column", [EXT_PIECE] = "batten.piece",
    [EXT_FILTER] = "batten.filter", [EXT_FOLLOWER] = "batten.follower",
    [EXT_LOADER] = "batten.loader", [EXT_PASS] = "batten.pass",
};

static void release_now(ext_kind kind, void *handle) {
    switch (kind) {
    case EXT_SCHEMA: batten_schema_release(handle); break;
    case EXT_ARRAY: batten_array_release(handle); break;
    case EXT_TABLE: batten_table_release(handle); break;
    case EXT_DATASET: batten_dataset_release(handle); break;
    case EXT_COLUMN: batten_column_release(handle); break;
    case EXT_PIECE: batten_piece_release(handle); break;
    case EXT_FILTER: batten_filter_free(handle); break;
    case EXT_LOADER: batten_loader_release(handle); break;
    case EXT_PASS: batten_pass_close(handle); break;
    case EXT_FOLLOWER: batten_follower_close(handle); break;
    }
}

void ext_release(ext_kind kind, void *handle) {
    if (!handle) return;
    /* Closing files may wait for a lock whose holder is in a filesystem written in Python. */
    bool closes_files = kind == EXT_DATASET || kind == EXT_COLUMN || kind == EXT_FOLLOWER ||
                        kind == EXT_LOADER || kind == EXT_PASS;
    PyThreadState *thread = closes_files ? PyEval_SaveThread() : NULL;
    release_now(kind, handle);
    if (thread) PyEval_RestoreThread(thread);
}

static void destroy_capsule(PyObject *capsule) {
    const char *name = PyCapsule_GetName(capsule);
    size_t row = (size_t)(name - (const char *)capsule_names) / sizeof *capsule_names;
    ext_release((ext_kind)row, PyCapsule_GetPointer(capsule, name));
}

PyObject *ext_wrap(ext_kind kind, void *handle) {
    if (!handle) Py_RETURN_NONE;
    PyObject *capsule = PyCapsule_New(handle, capsule_names[kind], destroy_capsule);
    if (!capsule) ext_release(kind, handle);
    return capsule;
}

void *ext_unwrap(ext_kind kind, PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, capsule_names[kind]);
}

void *ext_unwrap_all(ext_kind kind, PyObject *tuple, size_t *count) {
    Py_ssize_t size = PyTuple_Size(tuple);
    void **handles = size < 0 ? NULL : ext_allocate((size_t)size, sizeof *handles);
    if (!handles) return NULL;
    for (Py_ssize_t i = 0; i < size; i++) {
        handles[i] = ext_unwrap(kind, PyTuple_GetItem(tuple, i));
        if (!handles[i]) {
            PyMem_Free(handles);
            return NULL;
        }
    }
    *count = (size_t)size;
    return handles;
}

#define CONVERTER(noun, kind)                                                                      \
    int ext_to_##noun(PyObject *capsule, void *out) {                                              \
        return (*(batten_##noun **)out = ext_unwrap(kind, capsule)) != NULL;                       \
    }

CONVERTER(schema, EXT_SCHEMA)
CONVERTER(array, EXT_ARRAY)
CONVERTER(table, EXT_TABLE)
CONVERTER(dataset, EXT_DATASET)
CONVERTER(column, EXT_COLUMN)
CONVERTER(piece, EXT_PIECE)
CONVERTER(filter, EXT_FILTER)

int ext_to_optional_schema(PyObject *capsule, void *out) {
    *(batten_schema **)out = NULL;
    return capsule == Py_None || ext_to_schema(capsule, out);
}

void *ext_allocate(size_t count, size_t size) {
    void *memory = PyMem_Calloc(count ? count : 1, size);
    if (!memory) PyErr_NoMemory();
    return memory;
}

PyObject *ext_member(PyObject *named_tuple, const char *name) {
    PyObject *member = PyObject_GetAttrString(named_tuple, name);
    Py_XDECREF(member); /* The tuple keeps it alive. */
    return member;
}

PyObject *ext_path(const char *path) {
    return path ? PyUnicode_DecodeFSDefault(path) : Py_NewRef(Py_None);
}
