/* A batten_filesystem whose operations are the methods of a Python object. batten/_filesystem.py
 * states their signatures. The library calls them from any thread, without the GIL. */
#include "ext.h"

#include <errno.h>
#include <string.h>

static const char capsule_name[] = "batten.filesystem";

static _Thread_local char failure_text[512];

typedef struct {
    PyGILState_STATE gil;
    PyObject *pending; /* A file may be closed while an exception unwinds. */
} entry;

/* Once Python has shut down, nothing of it can be called. */
#define ENTER(name)                                                                                \
    if (!Py_IsInitialized()) return EIO;                                                           \
    entry name = enter()

static entry enter(void) {
    PyGILState_STATE gil = PyGILState_Ensure();
    failure_text[0] = '\0';
    return (entry){gil, ext_take_exception()};
}

static int errno_of(PyObject *exception) {
    int code = EIO;
    const char *text;
    PyObject *failure = PyObject_CallFunctionObjArgs(ext_hooks.failure_of, exception, NULL);
    if (failure && PyArg_ParseTuple(failure, "iy", &code, &text)) {
        (void)PyOS_snprintf(failure_text, sizeof failure_text, "%s", text);
    }
    PyErr_Clear();
    Py_XDECREF(failure);
    return code;
}

/* Drops `result`, and gives 0 or the errno for the exception that is set. */
static int leave(entry entered, PyObject *result) {
    int code = 0;
    PyObject *exception = ext_take_exception();
    Py_XDECREF(result);
    if (exception && PyErr_GivenExceptionMatches(exception, PyExc_Exception)) {
        code = errno_of(exception);
        ext_explain_call(exception);
    } else if (exception) {
        code = ECANCELED;
        ext_stop_call(exception);
    }
    ext_restore(entered.pending);
    PyGILState_Release(entered.gil);
    return code;
}

static void retain(void *self) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_INCREF((PyObject *)self);
    PyGILState_Release(gil);
}

static const char *last_message(void *Py_UNUSED(self)) {
    return failure_text[0] ? failure_text : NULL;
}

static int open_file(void *self, const char *path, batten_open_mode mode, void **file) {
    ENTER(entered);
    *file = PyObject_CallMethod(self, "open", "Ni", ext_path(path), mode);
    return leave(entered, NULL);
}

static int close_file(void *self, void *file) {
    ENTER(entered);
    return leave(entered, PyObject_CallMethod(self, "close", "(N)", file));
}

static int leave_with_info(entry entered, PyObject *info, batten_file_info *out) {
    unsigned long long size, version;
    int is_folder;
    if (info && PyArg_Parse(info, "(KKp)", &size, &version, &is_folder)) {
        *out = (batten_file_info){
            .size = size, .modified_ns = (int64_t)version, .is_folder = is_folder};
    }
    return leave(entered, info);
}

static int file_info(void *self, void *file, batten_file_info *out) {
    ENTER(entered);
    return leave_with_info(entered, PyObject_CallMethod(self, "file_info", "(O)", file), out);
}

static int path_info(void *self, const char *path, batten_file_info *out) {
    ENTER(entered);
    PyObject *info = PyObject_CallMethod(self, "path_info", "N", ext_path(path));
    return leave_with_info(entered, info, out);
}

/* Bytes are copied, since Python might keep a view of the library's memory after it is freed. */
static bool copy_out(PyObject *bytes, void *into, size_t least, size_t most, size_t *done) {
    Py_buffer view;
    if (!bytes || PyObject_GetBuffer(bytes, &view, PyBUF_SIMPLE) < 0) return false;
    size_t size = (size_t)view.len;
    bool fits = size >= least && size <= most;
    if (fits && size > 0) memcpy(into, view.buf, size);
    if (!fits) PyErr_Format(PyExc_OSError, "a read of %zu bytes gave %zu", most, size);
    PyBuffer_Release(&view);
    *done = fits ? size : 0;
    return fits;
}

static int read_range(void *self, void *file, uint64_t offset, void *into, size_t size,
                      size_t *done) {
    ENTER(entered);
    PyObject *bytes = PyObject_CallMethod(self, "read", "OKn", file, (unsigned long long)offset,
                                          (Py_ssize_t)size);
    (void)copy_out(bytes, into, 0, size, done);
    return leave(entered, bytes);
}

static PyObject *ranges_of(const batten_read_request *requests, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *range = Py_BuildValue("Kn", (unsigned long long)requests[i].offset,
                                        (Py_ssize_t)requests[i].size);
        if (!range || PyList_SetItem(list, (Py_ssize_t)i, range) < 0) Py_CLEAR(list);
    }
    return list;
}

static int read_many(void *self, void *file, const batten_read_request *requests, size_t count) {
    ENTER(entered);
    PyObject *answer =
        PyObject_CallMethod(self, "read_many", "ON", file, ranges_of(requests, count));
    PyObject *parts = answer ? PyObject_GetIter(answer) : NULL;
    Py_XDECREF(answer);
    bool ok = parts != NULL;
    for (size_t i = 0, done; ok && i < count; i++) {
        PyObject *part = PyIter_Next(parts);
        if (!part && !PyErr_Occurred()) PyErr_SetString(PyExc_OSError, "a range went unanswered");
        ok = copy_out(part, requests[i].into, requests[i].size, requests[i].size, &done);
        Py_XDECREF(part);
    }
    return leave(entered, parts);
}

static int write_parts(void *self, void *file, uint64_t offset, const batten_bytes *parts,
                       size_t count, size_t *done) {
    /* Python gets a copy of at most this much, and the library calls again for the rest. */
    enum { MOST_BYTES = 64 << 20 };
    ENTER(entered);
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += parts[i].size;
    if (size > MOST_BYTES) size = MOST_BYTES;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!bytes) return leave(entered, NULL);
    char *into = PyBytes_AsString(bytes);
    for (size_t i = 0, at = 0; at < size; i++) {
        size_t part = parts[i].size < size - at ? parts[i].size : size - at;
        if (part > 0) memcpy(into + at, parts[i].data, part);
        at += part;
    }
    PyObject *result =
        PyObject_CallMethod(self, "write", "OKN", file, (unsigned long long)offset, bytes);
    *done = result ? size : 0;
    return leave(entered, result);
}

static int truncate_file(void *self, void *file, uint64_t size) {
    ENTER(entered);
    return leave(entered,
                 PyObject_CallMethod(self, "truncate", "OK", file, (unsigned long long)size));
}

static int sync_file(void *self, void *file) {
    ENTER(entered);
    return leave(entered, PyObject_CallMethod(self, "sync", "(O)", file));
}

static int lock_file(void *self, void *file) {
    ENTER(entered);
    return leave(entered, PyObject_CallMethod(self, "lock", "(O)", file));
}

static int resolve(void *self, const char *path, char *out, size_t capacity) {
    ENTER(entered);
    PyObject *resolved = PyObject_CallMethod(self, "resolve", "N", ext_path(path)), *bytes;
    bool fits = true;
    if (resolved && PyUnicode_FSConverter(resolved, &bytes)) {
        size_t size = (size_t)PyBytes_Size(bytes) + 1;
        fits = size <= capacity;
        if (fits) memcpy(out, PyBytes_AsString(bytes), size);
        Py_DECREF(bytes);
    }
    int code = leave(entered, resolved);
    return fits ? code : ENAMETOOLONG;
}

static int visit_entry(PyObject *item, batten_list_visitor visit, void *visitor_context) {
    PyObject *name;
    int is_folder;
    if (!PyArg_Parse(item, "(O&p)", PyUnicode_FSConverter, &name, &is_folder)) return 0;
    const char *text = PyBytes_AsString(name);
    PyThreadState *thread = PyEval_SaveThread();
    int code = visit(visitor_context, text, is_folder);
    PyEval_RestoreThread(thread);
    Py_DECREF(name);
    return code;
}

static int leave_with_listing(entry entered, PyObject *listing, batten_list_visitor visit,
                              void *visitor_context) {
    PyObject *items = listing ? PyObject_GetIter(listing) : NULL, *item;
    Py_XDECREF(listing);
    int stopped = 0;
    while (!PyErr_Occurred() && stopped == 0 && (item = PyIter_Next(items))) {
        stopped = visit_entry(item, visit, visitor_context);
        Py_DECREF(item);
    }
    int code = leave(entered, items);
    return stopped ? stopped : code;
}

static int list_folder(void *self, const char *folder, batten_list_visitor visit,
                       void *visitor_context) {
    ENTER(entered);
    PyObject *listing = PyObject_CallMethod(self, "list", "N", ext_path(folder));
    return leave_with_listing(entered, listing, visit, visitor_context);
}

static int list_first(void *self, const char *folder, size_t count, batten_list_visitor visit,
                      void *visitor_context) {
    ENTER(entered);
    PyObject *listing =
        PyObject_CallMethod(self, "list_first", "Nn", ext_path(folder), (Py_ssize_t)count);
    return leave_with_listing(entered, listing, visit, visitor_context);
}

static int create_object(void *self, const char *path, batten_bytes content) {
    ENTER(entered);
    PyObject *bytes =
        PyBytes_FromStringAndSize((const char *)content.data, (Py_ssize_t)content.size);
    return leave(entered, PyObject_CallMethod(self, "create_object", "NN", ext_path(path), bytes));
}

static int get_object(void *self, const char *path, batten_object_receiver receive,
                      void *receiver_context) {
    ENTER(entered);
    PyObject *bytes = PyObject_CallMethod(self, "get_object", "N", ext_path(path));
    Py_buffer view;
    int refused = 0;
    if (bytes && PyObject_GetBuffer(bytes, &view, PyBUF_SIMPLE) == 0) {
        refused = receive(receiver_context, (batten_bytes){view.buf, (size_t)view.len});
        PyBuffer_Release(&view);
    }
    int code = leave(entered, bytes);
    return refused ? refused : code;
}

static int rename_path(void *self, const char *from, const char *to, bool replace) {
    ENTER(entered);
    return leave(entered, PyObject_CallMethod(self, "rename", "NNN", ext_path(from), ext_path(to),
                                              PyBool_FromLong(replace)));
}

static int call_on_path(void *self, const char *method, const char *path) {
    ENTER(entered);
    return leave(entered, PyObject_CallMethod(self, method, "N", ext_path(path)));
}

static int remove_path(void *self, const char *path) {
    return call_on_path(self, "remove", path);
}

static int make_folder(void *self, const char *path) {
    return call_on_path(self, "make_folder", path);
}

static int sync_folder(void *self, const char *path) {
    return call_on_path(self, "sync_folder", path);
}

static void fill_table(batten_filesystem *table, PyObject *self, uint64_t capabilities) {
#define OFFER(member, function) .member = PyObject_HasAttrString(self, #member) ? (function) : NULL
    *table = (batten_filesystem){
        .struct_size = sizeof *table,
        .context = Py_NewRef(self),
        .retain = retain,
        .release = ext_end_loan,
        .last_message = last_message,
        .capabilities = capabilities,
        OFFER(open, open_file),
        OFFER(close, close_file),
        OFFER(file_info, file_info),
        OFFER(read, read_range),
        OFFER(read_many, read_many),
        OFFER(write, write_parts),
        OFFER(sync, sync_file),
        OFFER(truncate, truncate_file),
        OFFER(lock, lock_file),
        OFFER(path_info, path_info),
        OFFER(resolve, resolve),
        OFFER(list, list_folder),
        OFFER(rename, rename_path),
        OFFER(remove, remove_path),
        OFFER(make_folder, make_folder),
        OFFER(sync_folder, sync_folder),
        OFFER(create_object, create_object),
        OFFER(get_object, get_object),
        OFFER(list_first, list_first),
    };
#undef OFFER
}

static void destroy_filesystem(PyObject *capsule) {
    batten_filesystem *table = PyCapsule_GetPointer(capsule, capsule_name);
    Py_DECREF((PyObject *)table->context);
    PyMem_Free(table);
}

EXT_FUNCTION(filesystem_new) {
    PyObject *self;
    unsigned long long capabilities;
    if (!PyArg_ParseTuple(args, "OK", &self, &capabilities)) return NULL;
    batten_filesystem *table = ext_allocate(1, sizeof *table);
    PyObject *capsule = table ? PyCapsule_New(table, capsule_name, destroy_filesystem) : NULL;
    if (capsule) {
        fill_table(table, self, capabilities);
    } else {
        PyMem_Free(table);
    }
    return capsule;
}

int ext_to_filesystem(PyObject *capsule, void *out) {
    const batten_filesystem **table = out;
    *table = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, capsule_name);
    return capsule == Py_None || *table;
}

PyMethodDef ext_filesystem_functions[] = {EXT_ENTRY(filesystem_new), {0}};
