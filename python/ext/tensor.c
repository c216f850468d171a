/* Tensors to and from NumPy arrays. The buffer protocol carries both ways, so the extension does
 * not depend on NumPy's binary interface. */
#include "ext.h"

#include <string.h>

static PyObject *tuple_of(const int64_t *numbers, int32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0) Py_CLEAR(tuple);
    }
    return tuple;
}

static size_t element_count(const batten_tensor *tensor) {
    size_t count = 1;
    for (int32_t axis = 0; axis < tensor->rank; axis++) count *= (size_t)tensor->shape[axis];
    return count;
}

static bool is_in_c_order(const batten_tensor *tensor) {
    uint64_t stride = batten_dtype_size(tensor->dtype);
    for (int32_t axis = tensor->rank - 1; axis >= 0; axis--) {
        if ((uint64_t)tensor->strides[axis] != stride) return element_count(tensor) == 0;
        stride *= (uint64_t)tensor->shape[axis];
    }
    return true;
}

static void release_owner(void *owner) {
    batten_owner_release(owner);
}

static PyObject *view_of(const batten_tensor *tensor, PyObject *shape, PyObject *memory) {
    PyObject *dtype = PyTuple_GetItem(ext_hooks.DTYPES, tensor->dtype);
    if (!dtype) return NULL;
    if (is_in_c_order(tensor)) {
        return PyObject_CallFunctionObjArgs(ext_hooks.ndarray, shape, dtype, memory, NULL);
    }
    return PyObject_CallFunction(ext_hooks.ndarray, "OOOiN", shape, dtype, memory, 0,
                                 tuple_of(tensor->strides, tensor->rank));
}

static PyObject *ndarray_of(const batten_tensor *tensor, bool is_writable) {
    size_t count = element_count(tensor);
    size_t size = count * batten_dtype_size(tensor->dtype);
    PyObject *memory =
        is_writable ? ext_writable_memory((void *)tensor->data, size, release_owner, tensor->owner)
                    : ext_memory(tensor->data, size, release_owner, tensor->owner);
    PyObject *shape = memory ? tuple_of(tensor->shape, tensor->rank) : NULL;
    PyObject *array = shape ? view_of(tensor, shape, memory) : NULL;
    if (array &&
        (tensor->dtype == BATTEN_DTYPE_BFLOAT16 || tensor->dtype >= BATTEN_DTYPE_FLOAT8_E4M3FN)) {
        array = PyObject_CallFunction(ext_hooks.as_floats, "Ni", array, (int)tensor->dtype);
    }
    if (array && tensor->mask) {
        array =
            PyObject_CallFunction(ext_hooks.as_masked, "NN", array,
                                  ext_memory(tensor->mask, count, ext_end_loan, Py_NewRef(memory)));
    }
    Py_XDECREF(shape);
    Py_XDECREF(memory);
    return array;
}

PyObject *ext_ndarray(const batten_tensor *tensor) {
    return ndarray_of(tensor, false);
}

PyObject *ext_writable_ndarray(const batten_tensor *tensor) {
    return ndarray_of(tensor, true);
}

PyObject *ext_writable_bits(const batten_tensor *tensor) {
    PyObject *dtype = PyTuple_GetItem(ext_hooks.DTYPES, tensor->dtype);
    if (!dtype) return NULL;
    /* The bytes before the first element, and from it on. */
    int64_t before = 0,
            after = element_count(tensor) ? (int64_t)batten_dtype_size(tensor->dtype) : 0;
    for (int32_t axis = 0; after > 0 && axis < tensor->rank; axis++) {
        int64_t step = (tensor->shape[axis] - 1) * tensor->strides[axis];
        *(step < 0 ? &before : &after) += step < 0 ? -step : step;
    }
    PyObject *memory = ext_writable_memory((char *)tensor->data - before, (size_t)(before + after),
                                           release_owner, batten_owner_retain(tensor->owner));
    return PyObject_CallFunction(ext_hooks.ndarray, "NONLN", tuple_of(tensor->shape, tensor->rank),
                                 dtype, memory, (long long)before,
                                 tuple_of(tensor->strides, tensor->rank));
}

/* One of the dtypes that follow `narrowest`, each twice as wide as the last. */
static batten_dtype of_width(batten_dtype narrowest, batten_dtype widest, Py_ssize_t size) {
    for (batten_dtype dtype = narrowest; dtype <= widest; dtype++) {
        if (batten_dtype_size(dtype) == (size_t)size) return dtype;
    }
    return BATTEN_DTYPE_NONE;
}

/* `code` is as in Python's struct module, without the byte order. */
static batten_dtype dtype_of_code(const char *code, Py_ssize_t size) {
    if (strcmp(code, "Zf") == 0) return BATTEN_DTYPE_COMPLEX64;
    if (strcmp(code, "Zd") == 0) return BATTEN_DTYPE_COMPLEX128;
    if (code[0] == '\0' || code[1] != '\0') return BATTEN_DTYPE_NONE;
    if (strchr("efd", *code)) return of_width(BATTEN_DTYPE_FLOAT16, BATTEN_DTYPE_FLOAT64, size);
    if (strchr("bhilqn", *code)) return of_width(BATTEN_DTYPE_INT8, BATTEN_DTYPE_INT64, size);
    if (strchr("BHILQN", *code)) return of_width(BATTEN_DTYPE_UINT8, BATTEN_DTYPE_UINT64, size);
    return *code == '?' ? BATTEN_DTYPE_BOOL : BATTEN_DTYPE_NONE;
}

batten_dtype ext_describe_view(const Py_buffer *view, batten_tensor *out) {
    if (view->ndim > BATTEN_MAX_RANK || !view->format) return BATTEN_DTYPE_NONE;
    const char *code = view->format;
    out->byte_swapped = *code == '>' || *code == '!';
    if (*code && strchr("@=<>!^", *code)) code++;
    out->dtype = dtype_of_code(code, view->itemsize);
    out->rank = view->ndim;
    out->data = view->buf;
    out->mask = NULL;
    out->owner = NULL;
    for (int axis = 0; axis < view->ndim; axis++) {
        out->shape[axis] = view->shape[axis];
        out->strides[axis] = view->strides[axis];
    }
    return out->dtype;
}

bool ext_describe(PyObject *description, batten_tensor *out) {
    PyObject *elements = ext_member(description, "elements");
    PyObject *code = elements ? ext_member(description, "dtype") : NULL;
    PyObject *nulls = code ? ext_member(description, "mask") : NULL;
    int dtype;
    const char *mask;
    Py_ssize_t mask_size;
    if (!nulls || !PyArg_Parse(code, "i", &dtype) || !PyArg_Parse(nulls, "z#", &mask, &mask_size)) {
        return false;
    }
    Py_buffer view;
    /* `elements` is an ndarray, which cannot move its memory while it is referred to. */
    if (PyObject_GetBuffer(elements, &view, PyBUF_RECORDS_RO) < 0) return false;
    size_t size = batten_dtype_size(ext_describe_view(&view, out));
    PyBuffer_Release(&view);
    if (size == 0 || size != batten_dtype_size((batten_dtype)dtype) ||
        (mask && (size_t)mask_size != element_count(out))) {
        PyErr_SetString(PyExc_ValueError, "an array does not match its description");
        return false;
    }
    out->dtype = (batten_dtype)dtype;
    out->mask = (const uint8_t *)mask;
    return true;
}

EXT_FUNCTION(array_from_tensor) {
    PyObject *description;
    batten_tensor tensor;
    if (!PyArg_ParseTuple(args, "O", &description) || !ext_describe(description, &tensor)) {
        return NULL;
    }
    batten_array *array = NULL;
    ext_call call;
    Py_INCREF(description);
    ext_begin(&call, NULL);
    batten_status status =
        batten_array_from_tensor(&tensor, ext_end_loan, description, &array, &call.err);
    return ext_end_with_handle(&call, status, EXT_ARRAY, array);
}

bool ext_fill_element(PyObject *fill, batten_dtype dtype, ext_element *out) {
    out->pointer = NULL;
    if (fill == Py_None) return true;
    const batten_array *array = ext_unwrap(EXT_ARRAY, fill);
    if (!array) return false;
    batten_tensor tensor;
    batten_error err;
    if (batten_array_to_tensor(array, NULL, &tensor, &err) != BATTEN_OK) return ext_raise(&err);
    bool fits = tensor.dtype == dtype && element_count(&tensor) == 1;
    if (fits && !tensor.mask) {
        memcpy(out->storage, tensor.data, batten_dtype_size(dtype));
    } else if (fits && dtype >= BATTEN_DTYPE_DATETIME_DAYS && dtype <= BATTEN_DTYPE_TIMEDELTA_NS) {
        out->storage[0] = INT64_MIN; /* NaT */
    } else {
        PyErr_Format(PyExc_ValueError, "fill must be one value of %s", batten_dtype_name(dtype));
    }
    batten_owner_release(tensor.owner);
    out->pointer = out->storage;
    return !PyErr_Occurred();
}

PyObject *ext_end_with_ndarray(ext_call *call, batten_status status, const batten_tensor *tensor) {
    if (ext_end(call, status)) return ext_ndarray(tensor);
    if (status == BATTEN_OK) batten_owner_release(tensor->owner);
    return NULL;
}

EXT_FUNCTION(table_to_numpy) {
    const batten_table *column;
    PyObject *fill;
    ext_element element;
    if (!PyArg_ParseTuple(args, "O&O", ext_to_table, &column, &fill) ||
        !ext_fill_element(fill, batten_schema_dtype(batten_table_schema(column)), &element)) {
        return NULL;
    }
    batten_tensor tensor;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_table_to_tensor(column, element.pointer, &tensor, &call.err);
    return ext_end_with_ndarray(&call, status, &tensor);
}

/* Runs the deferred checksum of the view that an address lies in, if any. */
EXT_FUNCTION(check_view) {
    PyObject *number;
    if (!PyArg_ParseTuple(args, "O", &number)) return NULL;
    const void *address = PyLong_AsVoidPtr(number);
    if (PyErr_Occurred()) return NULL;
    ext_call call;
    ext_begin(&call, NULL);
    return ext_end(&call, batten_check_view(address, &call.err)) ? Py_NewRef(Py_None) : NULL;
}

/* The start of DLPack's DLTensor, with which an unversioned capsule's struct begins. */
typedef struct {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t type_code, bits;
} dlpack_head;

enum { DLPACK_UNSIGNED = 1, DLPACK_BFLOAT = 4 };

/* NumPy refuses bfloat16, so a capsule that holds it is made to say uint16. */
EXT_FUNCTION(relabel_bfloat16) {
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O", &capsule)) return NULL;
    dlpack_head *head = PyCapsule_GetPointer(capsule, "dltensor");
    if (!head) return NULL;
    if (head->type_code != DLPACK_BFLOAT || head->bits != 16) Py_RETURN_FALSE;
    head->type_code = DLPACK_UNSIGNED;
    Py_RETURN_TRUE;
}

PyMethodDef ext_tensor_functions[] = {
    EXT_ENTRY(array_from_tensor),
    EXT_ENTRY(table_to_numpy),
    EXT_ENTRY(check_view),
    EXT_ENTRY(relabel_bfloat16),
    {0},
};
