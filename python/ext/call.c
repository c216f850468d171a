/* Calls into the library: giving up the GIL, hearing Ctrl-C, and turning failures to exceptions. */
#include "ext.h"

static _Thread_local ext_call *current_call;
static unsigned long main_thread;

PyObject *ext_take_exception(void) {
    PyObject *type, *exception, *traceback;
    PyErr_Fetch(&type, &exception, &traceback);
    if (!type) return NULL;
    PyErr_NormalizeException(&type, &exception, &traceback);
    if (traceback) (void)PyException_SetTraceback(exception, traceback);
    Py_DECREF(type);
    Py_XDECREF(traceback);
    return exception;
}

void ext_restore(PyObject *exception) {
    if (!exception) return;
    PyErr_Restore(Py_NewRef((PyObject *)Py_TYPE(exception)), exception,
                  PyException_GetTraceback(exception));
}

void ext_stop_call(PyObject *exception) {
    if (current_call && !current_call->raised) {
        current_call->raised = exception;
    } else {
        Py_DECREF(exception);
    }
}

void ext_explain_call(PyObject *exception) {
    PyObject *dropped = exception;
    if (current_call) {
        dropped = current_call->cause;
        current_call->cause = exception;
    }
    Py_XDECREF(dropped);
}

static bool should_stop(void *context) {
    ext_call *call = context;
    /* Python runs signal handlers on its main thread alone, so others need not wait for the GIL. */
    if (!call->raised && PyThread_get_thread_ident() == main_thread) {
        PyGILState_STATE gil = PyGILState_Ensure();
        if (PyErr_CheckSignals() < 0) ext_stop_call(ext_take_exception());
        PyGILState_Release(gil);
    }
    return call->raised != NULL;
}

static void set_current(ext_call *call) {
    current_call = call;
    batten_set_interrupt_check(call ? should_stop : NULL, call);
}

void ext_begin(ext_call *call, const char *path) {
    call->outer = current_call;
    call->path = path;
    call->raised = call->cause = NULL;
    set_current(call);
    call->thread = PyEval_SaveThread();
}

static void raise_error(const batten_error *err, const char *path, PyObject *cause) {
    PyObject *exception = PyObject_CallFunction(ext_hooks.error_of, "iiyy", (int)err->status,
                                                err->system_errno, err->message, path);
    if (!exception) return;
    if (cause) PyException_SetCause(exception, Py_NewRef(cause));
    PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_DECREF(exception);
}

bool ext_end(ext_call *call, batten_status status) {
    PyEval_RestoreThread(call->thread);
    set_current(call->outer);
    if (call->raised) {
        ext_restore(call->raised);
    } else if (status != BATTEN_OK) {
        bool is_from_storage = status == BATTEN_IO || status == BATTEN_STALE;
        raise_error(&call->err, call->path, is_from_storage ? call->cause : NULL);
    }
    Py_XDECREF(call->cause);
    return status == BATTEN_OK && !call->raised;
}

PyObject *ext_end_with_handle(ext_call *call, batten_status status, ext_kind kind, void *handle) {
    if (ext_end(call, status)) return ext_wrap(kind, handle);
    ext_release(kind, handle);
    return NULL;
}

PyObject *ext_end_with_bytes(ext_call *call, batten_status status, uint8_t *bytes, size_t size) {
    if (ext_end(call, status)) return ext_memory(bytes, size, batten_free, bytes);
    batten_free(bytes);
    return NULL;
}

PyObject *ext_raise(const batten_error *err) {
    raise_error(err, NULL, NULL);
    return NULL;
}

PyObject *ext_result(batten_status status, const batten_error *err, ext_kind kind, void *handle) {
    return status == BATTEN_OK ? ext_wrap(kind, handle) : ext_raise(err);
}

EXT_FUNCTION(set_main_thread) {
    if (!PyArg_ParseTuple(args, "k", &main_thread)) return NULL;
    Py_RETURN_NONE;
}

PyMethodDef ext_call_functions[] = {EXT_ENTRY(set_main_thread), {0}};
