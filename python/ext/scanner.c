/* Scanners, and the scan that makes trends. A scanner serves a thread at a time, which
 * batten/_scan.py sees to. */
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

/* (the names that lead to its field, its text, whether it is blank) */
static PyObject *trend_tuple(const batten_trend *trend) {
    PyObject *names = PyTuple_New((Py_ssize_t)trend->path.depth);
    for (size_t i = 0; names && i < trend->path.depth; i++) {
        PyObject *name = PyUnicode_FromString(trend->path.names[i]);
        if (!name || PyTuple_SetItem(names, (Py_ssize_t)i, name) < 0) Py_CLEAR(names);
    }
    return Py_BuildValue("NsN", names, trend->text, PyBool_FromLong(trend->blank));
}

EXT_FUNCTION(dataset_trends) {
    const batten_dataset *dataset;
    batten_trend_options options = {.struct_size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&K", ext_to_dataset, &dataset, &options.max_values)) return NULL;
    batten_trends *trends = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_trends(dataset, NULL, &options, &trends, &call.err);
    PyObject *list = ext_end(&call, status) ? PyList_New(0) : NULL;
    for (size_t i = 0; list && batten_trends_at(trends, i); i++) {
        PyObject *item = trend_tuple(batten_trends_at(trends, i));
        if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    batten_trends_release(trends);
    return list;
}

PyMethodDef ext_scanner_functions[] = {
    EXT_ENTRY(dataset_trends),
    EXT_ENTRY(scanner_schema),
    EXT_ENTRY(scanner_next),
    EXT_ENTRY(scanner_export),
    {0},
};
