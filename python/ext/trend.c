/* Trends, for the notebook view. */
#include "ext.h"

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

PyMethodDef ext_trend_functions[] = {EXT_ENTRY(dataset_trends), {0}};
