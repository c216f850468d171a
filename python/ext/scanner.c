/* Scanners. One serves a thread at a time, which batten/_scan.py sees to. */
#include "ext.h"

static const char live_name[] = "batten.scanner";
/* Exporting gives the scanner away, and renames its capsule so that nothing uses it again. */
static const char spent_name[] = "batten.spent_scanner";

static void close_scanner(batten_scanner *scanner) {
    if (!scanner) return;
    PyThreadState *thread = PyEval_SaveThread();
    batten_scanner_close(scanner);
    PyEval_RestoreThread(thread);
}

static void destroy_scanner(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, live_name)) {
        close_scanner(PyCapsule_GetPointer(capsule, live_name));
    }
}

static int to_scanner(PyObject *capsule, void *out) {
    return (*(batten_scanner **)out = PyCapsule_GetPointer(capsule, live_name)) != NULL;
}

PyObject *ext_end_with_scanner(ext_call *call, batten_status status, batten_scanner *scanner) {
    PyObject *capsule = NULL;
    if (ext_end(call, status)) capsule = PyCapsule_New(scanner, live_name, destroy_scanner);
    if (!capsule) close_scanner(scanner);
    return capsule;
}

EXT_FUNCTION(scanner_schema) {
    batten_scanner *scanner;
    if (!PyArg_ParseTuple(args, "O&", to_scanner, &scanner)) return NULL;
    return ext_wrap(EXT_SCHEMA, batten_schema_retain(batten_scanner_schema(scanner)));
}

EXT_FUNCTION(scanner_next) {
    batten_scanner *scanner;
    if (!PyArg_ParseTuple(args, "O&", to_scanner, &scanner)) return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_scanner_next(scanner, &table, &call.err);
    return ext_end_with_handle(&call, status, EXT_TABLE, table);
}

EXT_FUNCTION(scanner_export) {
    PyObject *capsule;
    int calls_python;
    batten_scanner *scanner;
    if (!PyArg_ParseTuple(args, "Op", &capsule, &calls_python) || !to_scanner(capsule, &scanner) ||
        PyCapsule_SetName(capsule, spent_name) < 0) {
        return NULL;
    }
    struct ArrowArrayStream stream;
    batten_error err;
    if (batten_scanner_export(scanner, &stream, &err) != BATTEN_OK) return ext_raise(&err);
    return ext_stream_capsule(&stream, calls_python);
}

PyMethodDef ext_scanner_functions[] = {
    EXT_ENTRY(scanner_schema),
    EXT_ENTRY(scanner_next),
    EXT_ENTRY(scanner_export),
    {0},
};
