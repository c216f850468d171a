/* Memory that the library lends to Python, and that Python lends to the library. */
#include "ext.h"

typedef struct {
    PyObject base;
    const void *data;
    size_t size;
    bool is_writable;
    void (*release)(void *);
    void *context;
} memory_object;

PyObject *ext_memory(const void *data, size_t size, void (*release)(void *), void *context) {
    static const max_align_t nothing;
    memory_object *memory = PyObject_New(memory_object, ext_memory_type);
    if (!memory) {
        release(context);
        return NULL;
    }
    /* Given NULL, NumPy would allocate an array of its own, and a writable one. */
    memory->data = data ? data : &nothing;
    memory->size = size;
    memory->is_writable = false;
    memory->release = release;
    memory->context = context;
    return &memory->base;
}

PyObject *ext_writable_memory(void *data, size_t size, void (*release)(void *), void *context) {
    PyObject *memory = ext_memory(data, size, release, context);
    if (memory) ((memory_object *)memory)->is_writable = true;
    return memory;
}

static void memory_dealloc(PyObject *self) {
    memory_object *memory = (memory_object *)self;
    PyObject *type = (PyObject *)Py_TYPE(self);
    memory->release(memory->context);
    PyObject_Free(self);
    Py_DECREF(type);
}

static int memory_get_buffer(PyObject *self, Py_buffer *view, int flags) {
    const memory_object *memory = (memory_object *)self;
    return PyBuffer_FillInfo(view, self, (void *)memory->data, (Py_ssize_t)memory->size,
                             !memory->is_writable, flags);
}

static PyType_Slot memory_slots[] = {
    {Py_tp_dealloc, memory_dealloc},
    {Py_bf_getbuffer, memory_get_buffer},
    {0},
};

PyType_Spec ext_memory_spec = {
    .name = "batten._core.Memory",
    .basicsize = sizeof(memory_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = memory_slots,
};

void *ext_lend(PyObject *object, batten_bytes *out) {
    /* While a memoryview of it lives, the object can neither move nor free its bytes. */
    PyObject *loan = PyMemoryView_FromObject(object);
    Py_buffer view;
    if (!loan || PyObject_GetBuffer(loan, &view, PyBUF_SIMPLE) < 0) {
        Py_XDECREF(loan);
        return NULL;
    }
    *out = (batten_bytes){view.buf, (size_t)view.len};
    PyBuffer_Release(&view);
    return loan;
}

void ext_end_loan(void *object) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_DECREF((PyObject *)object);
    PyGILState_Release(gil);
}
