/* Verify, recover, compact and convert. */
#include "ext.h"

static void report_progress(void *callback, uint64_t done, uint64_t total) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallFunction(callback, "KK", (unsigned long long)done, (unsigned long long)total);
    if (!result) ext_stop_call(ext_take_exception());
    Py_XDECREF(result);
    PyGILState_Release(gil);
}

/* (threads, progress, compression, batch rows, sync, format, overwrite, schema, sibling, the
 * source's filesystem, the target's) */
static int to_options(PyObject *tuple, void *out) {
    batten_maintain_options *options = out;
    *options = (batten_maintain_options){.struct_size = sizeof *options};
    PyObject *progress, *sibling;
    int compression, sync, format, overwrite;
    long long batch_rows;
    if (!PyArg_ParseTuple(tuple, "iOiLpipO&OO&O&", &options->threads, &progress, &compression,
                          &batch_rows, &sync, &format, &overwrite, ext_to_optional_schema,
                          &options->schema, &sibling, ext_to_filesystem, &options->filesystem,
                          ext_to_filesystem, &options->target_filesystem)) {
        return 0;
    }
    options->progress = progress == Py_None ? NULL : report_progress;
    options->progress_context = progress;
    options->compression = (batten_compression)compression;
    options->batch_rows = batch_rows;
    options->no_sync = !sync;
    options->format = (batten_format)format;
    options->overwrite = overwrite;
    return sibling == Py_None || PyArg_Parse(sibling, "y", &options->sibling);
}

static PyObject *findings_of(const batten_report *report) {
    PyObject *list = PyList_New((Py_ssize_t)report->finding_count);
    for (size_t i = 0; list && i < report->finding_count; i++) {
        const batten_finding *found = batten_report_finding(report, i);
        PyObject *finding =
            Py_BuildValue("iNy(LLLLL)", found->kind, ext_path(found->path), found->message,
                          (long long)found->batch, (long long)found->first_row,
                          (long long)found->rows, (long long)found->offset, (long long)found->size);
        if (!finding || PyList_SetItem(list, (Py_ssize_t)i, finding) < 0) Py_CLEAR(list);
    }
    return list;
}

/* (counts, findings, None or the CorruptError that came with the report) */
static PyObject *end_with_report(ext_call *call, batten_status status, batten_report *report) {
    PyObject *result = NULL;
    if (ext_end(call, status) || (status == BATTEN_CORRUPT && report && !call->raised)) {
        PyObject *error = status == BATTEN_OK ? Py_NewRef(Py_None) : ext_take_exception();
        result = Py_BuildValue("(LLLLLLLL)NN", (long long)report->files, (long long)report->batches,
                               (long long)report->rows, (long long)report->source_files,
                               (long long)report->source_batches, (long long)report->source_rows,
                               (long long)report->unchecksummed_batches,
                               (long long)report->damage_count, findings_of(report), error);
    }
    batten_report_release(report);
    return result;
}

#define IN_PLACE(verb)                                                                             \
    EXT_FUNCTION(verb) {                                                                           \
        const char *path;                                                                          \
        batten_maintain_options options;                                                           \
        if (!PyArg_ParseTuple(args, "yO&", &path, to_options, &options)) return NULL;              \
        batten_report *report = NULL;                                                              \
        ext_call call;                                                                             \
        ext_begin(&call, path);                                                                    \
        batten_status status = batten_##verb(path, &options, &report, &call.err);                  \
        return end_with_report(&call, status, report);                                             \
    }

#define TO_TARGET(verb)                                                                            \
    EXT_FUNCTION(verb) {                                                                           \
        const char *source, *target;                                                               \
        batten_maintain_options options;                                                           \
        if (!PyArg_ParseTuple(args, "yyO&", &source, &target, to_options, &options)) return NULL;  \
        batten_report *report = NULL;                                                              \
        ext_call call;                                                                             \
        ext_begin(&call, NULL);                                                                    \
        batten_status status = batten_##verb(source, target, &options, &report, &call.err);        \
        return end_with_report(&call, status, report);                                             \
    }

IN_PLACE(verify)
IN_PLACE(compact)
TO_TARGET(recover)
TO_TARGET(convert)

PyMethodDef ext_maintain_functions[] = {
    EXT_ENTRY(verify), EXT_ENTRY(compact), EXT_ENTRY(recover), EXT_ENTRY(convert), {0},
};
