/* Verify, recover, compact, convert and history. */
#include "ext.h"

static void report_progress(void *callback, uint64_t done, uint64_t total) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallFunction(callback, "KK", (unsigned long long)done, (unsigned long long)total);
    if (!result) ext_stop_call(ext_take_exception());
    Py_XDECREF(result);
    PyGILState_Release(gil);
}

static const ext_option maintain_options[] = {
    EXT_OPTION(batten_maintain_options, threads),
    EXT_OPTION(batten_maintain_options, filesystem),
    EXT_OPTION(batten_maintain_options, batch_rows),
    EXT_OPTION(batten_maintain_options, no_sync),
    EXT_OPTION(batten_maintain_options, format),
    EXT_OPTION(batten_maintain_options, overwrite),
    EXT_OPTION(batten_maintain_options, target_filesystem),
    EXT_OPTION(batten_maintain_options, schema),
    EXT_OPTION(batten_maintain_options, sibling),
    EXT_OPTION(batten_maintain_options, part_bytes),
    EXT_OPTION(batten_maintain_options, optimize_for),
    EXT_LIST_OPTION(batten_maintain_options, column_options, column_option_count),
    {0},
};

static bool read_options(PyObject *dict, PyObject *progress, batten_maintain_options *out) {
    *out = (batten_maintain_options){.struct_size = sizeof *out,
                                     .progress = progress == Py_None ? NULL : report_progress,
                                     .progress_context = progress};
    return ext_read_options(dict, maintain_options, out);
}

/* The two arguments of Py_BuildValue() for the format "sL". */
#define NUMBER(record, member) #member, (long long)(record)->member

static PyObject *findings_of(const batten_report *report) {
    PyObject *list = PyList_New((Py_ssize_t)report->finding_count);
    for (size_t i = 0; list && i < report->finding_count; i++) {
        const batten_finding *found = batten_report_finding(report, i);
        PyObject *finding = Py_BuildValue(
            "{sNsysLsLsLsLsLsL}", "path", ext_path(found->path), "message", found->message,
            NUMBER(found, kind), NUMBER(found, batch), NUMBER(found, first_row),
            NUMBER(found, rows), NUMBER(found, offset), NUMBER(found, size));
        if (!finding || PyList_SetItem(list, (Py_ssize_t)i, finding) < 0) Py_CLEAR(list);
    }
    return list;
}

/* The report as a dict, whose "error" is None or the CorruptError that came with it. */
static PyObject *end_with_report(ext_call *call, batten_status status, batten_report *report) {
    PyObject *result = NULL;
    if (ext_end(call, status) || (status == BATTEN_CORRUPT && report && !call->raised)) {
        PyObject *error = status == BATTEN_OK ? Py_NewRef(Py_None) : ext_take_exception();
        result = Py_BuildValue("{sNsNsLsLsLsLsLsLsLsL}", "error", error, "findings",
                               findings_of(report), NUMBER(report, files), NUMBER(report, batches),
                               NUMBER(report, rows), NUMBER(report, source_files),
                               NUMBER(report, source_batches), NUMBER(report, source_rows),
                               NUMBER(report, unchecksummed_batches), NUMBER(report, damage_count));
    }
    batten_report_release(report);
    return result;
}

#define IN_PLACE(verb)                                                                             \
    EXT_FUNCTION(verb) {                                                                           \
        const char *path;                                                                          \
        PyObject *dict, *progress;                                                                 \
        batten_maintain_options options;                                                           \
        if (!PyArg_ParseTuple(args, "yOO", &path, &dict, &progress) ||                             \
            !read_options(dict, progress, &options))                                               \
            return NULL;                                                                           \
        batten_report *report = NULL;                                                              \
        ext_call call;                                                                             \
        ext_begin(&call, path);                                                                    \
        batten_status status = batten_##verb(path, &options, &report, &call.err);                  \
        PyObject *result = end_with_report(&call, status, report);                                 \
        ext_free_options(maintain_options, &options);                                              \
        return result;                                                                             \
    }

#define TO_TARGET(verb)                                                                            \
    EXT_FUNCTION(verb) {                                                                           \
        const char *source, *target;                                                               \
        PyObject *dict, *progress;                                                                 \
        batten_maintain_options options;                                                           \
        if (!PyArg_ParseTuple(args, "yyOO", &source, &target, &dict, &progress) ||                 \
            !read_options(dict, progress, &options))                                               \
            return NULL;                                                                           \
        batten_report *report = NULL;                                                              \
        ext_call call;                                                                             \
        ext_begin(&call, NULL);                                                                    \
        batten_status status = batten_##verb(source, target, &options, &report, &call.err);        \
        PyObject *result = end_with_report(&call, status, report);                                 \
        ext_free_options(maintain_options, &options);                                              \
        return result;                                                                             \
    }

IN_PLACE(verify)
IN_PLACE(compact)
TO_TARGET(recover)
TO_TARGET(convert)

EXT_FUNCTION(history) {
    const char *path;
    PyObject *dict;
    batten_maintain_options options;
    if (!PyArg_ParseTuple(args, "yO", &path, &dict) || !read_options(dict, Py_None, &options))
        return NULL;
    batten_table *commits = NULL;
    ext_call call;
    ext_begin(&call, path);
    batten_status status = batten_history(path, &options, &commits, &call.err);
    PyObject *result = ext_end_with_handle(&call, status, EXT_TABLE, commits);
    ext_free_options(maintain_options, &options);
    return result;
}

PyMethodDef ext_maintain_functions[] = {
    EXT_ENTRY(verify),  EXT_ENTRY(compact), EXT_ENTRY(recover),
    EXT_ENTRY(convert), EXT_ENTRY(history), {0},
};
