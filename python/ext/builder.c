/* The Builder type: Python objects into a batten_builder. The common types are handled here, and
 * all others by the `other` method of the subclass in batten/_builder.py. */
#include "ext.h"

#include <string.h>

typedef struct {
    PyObject base;
    batten_builder *builder;
    PyObject *borrowed; /* A list of the objects whose memory the builder refers to. */
    /* Arrays of fewer bytes are copied at once, as their owner may reuse them before the flush. */
    Py_ssize_t copy_below;
    /* A declared schema may have a place for values that inference would bring back changed: dicts
     * whose keys are neither strings nor integers, and integers beyond 64 bits. */
    int is_declared;
    int depth;
} builder_object;

static bool put_value(builder_object *self, PyObject *value);

static bool refuse(const char *cause) {
    PyErr_SetString(ext_hooks.Unstorable, cause);
    return false;
}

/* `*interned` keeps the name, so that Python's cache of methods finds it again. */
static bool call_method(PyObject *object, PyObject **interned, const char *name,
                        PyObject *argument) {
    if (!*interned && !(*interned = PyUnicode_InternFromString(name))) return false;
    PyObject *result = PyObject_CallMethodObjArgs(object, *interned, argument, NULL);
    Py_XDECREF(result);
    return result != NULL;
}

/* Adds `key` to the field's path in a pending Unstorable. */
static void blame_key(PyObject *key) {
    if (!PyErr_ExceptionMatches(ext_hooks.Unstorable)) return;
    PyObject *exception = ext_take_exception();
    static PyObject *name;
    (void)call_method(exception, &name, "blame", key);
    ext_restore(exception);
}

static inline const char *utf8_of(PyObject *text, size_t *size) {
    Py_ssize_t length = 0;
    const char *utf8 = PyUnicode_AsUTF8AndSize(text, &length);
    if (!utf8 && PyErr_ExceptionMatches(PyExc_UnicodeError)) {
        PyErr_Clear();
        refuse("the text holds a lone surrogate, which UTF-8 cannot");
    }
    *size = (size_t)length;
    return utf8;
}

static bool put_huge_int(builder_object *self, PyObject *value) {
    PyObject *text = self->is_declared ? PyNumber_ToBase(value, 10) : NULL;
    size_t size;
    const char *digits = text ? utf8_of(text, &size) : NULL;
    if (digits) batten_builder_decimal(self->builder, digits, size);
    Py_XDECREF(text);
    if (digits) return true;
    PyErr_Clear();
    return refuse("the integer does not fit 64 bits; store it as a Decimal or as text");
}

static bool put_int(builder_object *self, PyObject *value) {
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow) {
        batten_builder_int(self->builder, number);
        return true;
    }
    unsigned long long large = PyLong_AsUnsignedLongLong(value);
    if (PyErr_Occurred()) {
        PyErr_Clear();
        return put_huge_int(self, value);
    }
    batten_builder_uint(self->builder, large);
    return true;
}

static bool put_string(builder_object *self, PyObject *value) {
    size_t size;
    const char *text = utf8_of(value, &size);
    if (text) batten_builder_string_sized(self->builder, text, size);
    return text != NULL;
}

static inline bool put_key(builder_object *self, PyObject *key) {
    if (!PyUnicode_CheckExact(key) && !PyUnicode_Check(key))
        return refuse(
            "a key must be a str, unless its dict is a value whose keys are all integers");
    size_t size;
    const char *name = utf8_of(key, &size);
    if (name) batten_builder_key_sized(self->builder, name, size);
    return name != NULL;
}

static bool has_only_text_keys(PyObject *dict) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
        if (!PyUnicode_Check(key)) return false;
    }
    return true;
}

/* NumPy's integers count, and bools do not. */
static bool has_only_integer_keys(PyObject *dict) {
    PyObject *key, *value;
    Py_ssize_t at = 0;
    bool has_keys = false;
    for (; PyDict_Next(dict, &at, &key, &value); has_keys = true) {
        if (PyBool_Check(key) || !PyIndex_Check(key)) return false;
    }
    return has_keys;
}

/* Adds the commonest values, which can neither fail nor run code. False for any other. */
static inline bool put_plain(builder_object *self, PyObject *value) {
    if (PyFloat_CheckExact(value)) {
        batten_builder_float(self->builder, PyFloat_AsDouble(value));
    } else if (PyLong_CheckExact(value)) {
        int overflow;
        long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
        if (overflow) return false;
        batten_builder_int(self->builder, number);
    } else if (PyBool_Check(value)) {
        batten_builder_bool(self->builder, value == Py_True);
    } else if (value == Py_None) {
        batten_builder_null(self->builder);
    } else {
        return false;
    }
    return true;
}

static bool put_dict(builder_object *self, PyObject *dict) {
    bool is_map = has_only_integer_keys(dict) ||
                  (self->is_declared && self->depth > 1 && !has_only_text_keys(dict));
    if (is_map) {
        batten_builder_begin_map(self->builder);
    } else {
        batten_builder_begin_record(self->builder);
    }
    PyObject *key, *value;
    bool ok = true;
    for (Py_ssize_t at = 0; ok && PyDict_Next(dict, &at, &key, &value);) {
        /* Converting a value may run code that changes the dict. */
        Py_INCREF(key);
        Py_INCREF(value);
        ok = (is_map ? put_value(self, key) : put_key(self, key)) &&
             (put_plain(self, value) || put_value(self, value));
        if (!ok) blame_key(key);
        Py_DECREF(value);
        Py_DECREF(key);
    }
    batten_builder_end(self->builder);
    return ok;
}

static bool put_sequence(builder_object *self, PyObject *sequence) {
    bool is_list = PyList_CheckExact(sequence), ok = true;
    batten_builder_begin_list(self->builder);
    for (Py_ssize_t i = 0; ok && i < Py_SIZE(sequence); i++) {
        PyObject *item = Py_NewRef((is_list ? PyList_GetItem : PyTuple_GetItem)(sequence, i));
        ok = (put_plain(self, item) || put_value(self, item)) && ext_count_item();
        Py_DECREF(item);
    }
    batten_builder_end(self->builder);
    return ok;
}

static bool put_other(builder_object *self, PyObject *value) {
    static PyObject *name;
    return call_method(&self->base, &name, "other", value);
}

static bool put_copy(builder_object *self, const Py_buffer *view, batten_tensor *tensor) {
    batten_error err;
    if (view->len > 0 && batten_check_view(view->buf, &err) != BATTEN_OK) return ext_raise(&err);
    PyObject *copy = PyBytes_FromStringAndSize(NULL, view->len);
    if (!copy) return false;
    tensor->data = PyBytes_AsString(copy);
    bool ok = PyBuffer_ToContiguous((void *)tensor->data, view, view->len, 'C') == 0 &&
              PyList_Append(self->borrowed, copy) == 0;
    Py_DECREF(copy);
    int64_t stride = view->itemsize;
    for (int32_t axis = tensor->rank - 1; axis >= 0; axis--) {
        tensor->strides[axis] = stride;
        stride *= tensor->shape[axis];
    }
    if (ok) batten_builder_strided(self->builder, tensor);
    return ok;
}

/* `value` is an ndarray or a NumPy number, whose memory stays put while it is referred to. */
static bool put_numpy(builder_object *self, PyObject *value) {
    Py_buffer view;
    batten_tensor tensor;
    if (PyObject_GetBuffer(value, &view, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear(); /* The buffer protocol has no format code for times or for bfloat16. */
        return put_other(self, value);
    }
    bool ok = true;
    if (ext_describe_view(&view, &tensor) == BATTEN_DTYPE_NONE) {
        ok = put_other(self, value);
    } else if (tensor.rank == 0 && !tensor.byte_swapped) {
        batten_builder_scalar(self->builder, tensor.dtype, tensor.data);
    } else if (view.len < self->copy_below) {
        ok = put_copy(self, &view, &tensor);
    } else if ((ok = PyList_Append(self->borrowed, value) == 0)) {
        batten_builder_strided(self->builder, &tensor);
    }
    PyBuffer_Release(&view);
    return ok;
}

static bool put_decimal(builder_object *self, PyObject *value) {
    PyObject *text = PyObject_Str(value);
    size_t size;
    const char *digits = text ? utf8_of(text, &size) : NULL;
    bool is_finite = digits && !strpbrk(digits, "IN"); /* Neither Infinity nor NaN. */
    if (is_finite) batten_builder_decimal(self->builder, digits, size);
    Py_XDECREF(text);
    return is_finite || (digits && put_other(self, value));
}

static bool put_compound(builder_object *self, PyObject *value) {
    PyObject *type = (PyObject *)Py_TYPE(value);
    if (PyDict_CheckExact(value)) return put_dict(self, value);
    if (PyList_CheckExact(value) || PyTuple_CheckExact(value)) return put_sequence(self, value);
    if (type == ext_hooks.Decimal) return put_decimal(self, value);
    ext_outcome outcome = ext_put_temporal(self->builder, value);
    if (outcome != EXT_DECLINED) return outcome == EXT_DONE;
    int is_numpy = type == ext_hooks.ndarray ? 1 : PySet_Contains(ext_hooks.NUMPY_NUMBERS, type);
    return is_numpy >= 0 && (is_numpy ? put_numpy : put_other)(self, value);
}

static bool put_nested(builder_object *self, PyObject *value) {
    if (self->depth > BATTEN_MAX_DEPTH) {
        PyErr_Format(ext_hooks.TooDeep, "the value is nested more than %d deep, or holds itself",
                     BATTEN_MAX_DEPTH);
        return false;
    }
    self->depth++;
    bool ok = put_compound(self, value);
    self->depth--;
    return ok;
}

static bool put_value(builder_object *self, PyObject *value) {
    if (put_plain(self, value)) return true;
    if (PyUnicode_CheckExact(value)) return put_string(self, value);
    unsigned long flags = PyType_GetFlags(Py_TYPE(value)); /* Each test of a subclass is a call. */
    if (flags & Py_TPFLAGS_LONG_SUBCLASS) return put_int(self, value);
    if (flags & Py_TPFLAGS_UNICODE_SUBCLASS) return put_string(self, value);
    if (!(flags & Py_TPFLAGS_BYTES_SUBCLASS)) return put_nested(self, value);
    batten_builder_bytes(self->builder, PyBytes_AsString(value), (size_t)PyBytes_Size(value));
    return true;
}

static PyObject *none_if(bool ok) {
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *builder_value(builder_object *self, PyObject *value) {
    return none_if(put_value(self, value));
}

/* Adds an iterator's mappings until the builder holds `most` bytes. Returns how many it added, and
 * a tuple with the item that was no mapping, if it stopped at one. */
static PyObject *builder_records(builder_object *self, PyObject *args) {
    PyObject *items, *item;
    unsigned long long most;
    if (!PyArg_ParseTuple(args, "OK", &items, &most)) return NULL;
    if (!PyIter_Check(items)) return PyErr_Format(PyExc_TypeError, "records() takes an iterator");
    Py_ssize_t count = 0;
    for (; batten_builder_size(self->builder) < most && (item = PyIter_Next(items)); count++) {
        int is_record = PyDict_CheckExact(item) ? 1 : PyObject_IsInstance(item, ext_hooks.Mapping);
        if (is_record == 0) return Py_BuildValue("n(N)", count, item);
        bool ok = is_record > 0 && put_value(self, item) && ext_count_item();
        Py_DECREF(item);
        if (!ok) return NULL;
    }
    return PyErr_Occurred() ? NULL : Py_BuildValue("n()", count);
}

static PyObject *builder_key(builder_object *self, PyObject *key) {
    return none_if(put_key(self, key));
}

static PyObject *builder_begin_columns(builder_object *self, PyObject *Py_UNUSED(nothing)) {
    batten_builder_begin_columns(self->builder);
    Py_RETURN_NONE;
}

static PyObject *builder_end(builder_object *self, PyObject *Py_UNUSED(nothing)) {
    batten_builder_end(self->builder);
    Py_RETURN_NONE;
}

static PyObject *builder_uuid(builder_object *self, PyObject *args) {
    const uint8_t *bytes;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &bytes, &size)) return NULL;
    if (size != 16) return none_if(refuse("a UUID has 16 bytes"));
    batten_builder_uuid(self->builder, bytes);
    Py_RETURN_NONE;
}

static PyObject *builder_decimal(builder_object *self, PyObject *text) {
    size_t size;
    const char *digits = utf8_of(text, &size);
    if (digits) batten_builder_decimal(self->builder, digits, size);
    return none_if(digits != NULL);
}

static PyObject *builder_temporal(builder_object *self, PyObject *args) {
    int type, unit;
    long long count;
    const char *zone;
    if (!PyArg_ParseTuple(args, "iLis", &type, &count, &unit, &zone)) return NULL;
    if (type == BATTEN_TYPE_DATE32) {
        batten_builder_date(self->builder, (int32_t)count);
    } else if (type == BATTEN_TYPE_TIMESTAMP) {
        batten_builder_timestamp(self->builder, count, (batten_time_unit)unit, zone);
    } else if (type == BATTEN_TYPE_DURATION) {
        batten_builder_duration(self->builder, count, (batten_time_unit)unit);
    } else {
        batten_builder_time(self->builder, count, (batten_time_unit)unit);
    }
    Py_RETURN_NONE;
}

static PyObject *builder_tensor(builder_object *self, PyObject *description) {
    batten_tensor tensor;
    Py_buffer view;
    if (!ext_describe(description, &tensor) ||
        PyObject_GetBuffer(ext_member(description, "elements"), &view, PyBUF_RECORDS_RO) < 0) {
        return NULL;
    }
    bool ok;
    if (view.len < self->copy_below) { /* Its mask is a copy already. */
        ok = PyList_Append(self->borrowed, ext_member(description, "mask")) == 0 &&
             put_copy(self, &view, &tensor);
    } else if ((ok = PyList_Append(self->borrowed, description) == 0)) {
        batten_builder_strided(self->builder, &tensor);
    }
    PyBuffer_Release(&view);
    return none_if(ok);
}

static PyObject *builder_state(builder_object *self, PyObject *tree) {
    return none_if(PyList_Append(self->borrowed, tree) == 0 &&
                   ext_put_state(self->builder, tree, (size_t)self->copy_below));
}

/* One list of all the values of a table, with their Arrow types. */
static PyObject *builder_items(builder_object *self, PyObject *capsule) {
    const batten_table *table = ext_unwrap(EXT_TABLE, capsule);
    if (!table) return NULL;
    size_t count = batten_table_num_chunks(table);
    if (count > 1 && batten_table_num_rows(table) > 0) {
        batten_builder_begin_list(self->builder);
        for (size_t i = 0; i < count; i++) {
            const batten_array *chunk = batten_table_chunk(table, i);
            batten_builder_values(self->builder, chunk, 0, batten_array_length(chunk));
        }
        batten_builder_end(self->builder);
        Py_RETURN_NONE;
    }
    batten_array *array;
    batten_error err;
    if (batten_table_combine(table, &array, &err) != BATTEN_OK) return ext_raise(&err);
    batten_builder_list(self->builder, array);
    batten_array_release(array);
    Py_RETURN_NONE;
}

static PyObject *builder_finish(builder_object *self, PyObject *capsule) {
    const batten_schema *schema;
    if (!ext_to_optional_schema(capsule, &schema)) return NULL;
    batten_array *array = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_builder_finish(self->builder, schema, &array, &call.err);
    PyObject *result = ext_end_with_handle(&call, status, EXT_ARRAY, array);
    ext_builder_emptied(&self->base);
    return result;
}

batten_builder *ext_builder_of(PyObject *builder) {
    return ((builder_object *)builder)->builder;
}

void ext_builder_emptied(PyObject *builder) {
    PyObject *pending = ext_take_exception();
    (void)PyList_SetSlice(((builder_object *)builder)->borrowed, 0, PY_SSIZE_T_MAX, NULL);
    ext_restore(pending);
}

static PyObject *builder_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    builder_object *self = (builder_object *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    batten_error err;
    bool ok = PyArg_ParseTuple(args, "|pn", &self->is_declared, &self->copy_below) &&
              (self->borrowed = PyList_New(0)) &&
              (batten_builder_new(&self->builder, &err) == BATTEN_OK || ext_raise(&err));
    if (!ok) Py_CLEAR(self);
    return (PyObject *)self;
}

static void builder_dealloc(builder_object *self) {
    PyTypeObject *type = Py_TYPE(&self->base);
    batten_builder_free(self->builder);
    Py_XDECREF(self->borrowed);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *builder_copy_below(builder_object *self, void *Py_UNUSED(closure)) {
    return PyLong_FromSsize_t(self->copy_below);
}

#define METHOD(name, flags) {#name, (PyCFunction)builder_##name, flags, NULL}

static PyMethodDef builder_methods[] = {
    METHOD(value, METH_O),
    METHOD(key, METH_O),
    METHOD(begin_columns, METH_NOARGS),
    METHOD(end, METH_NOARGS),
    METHOD(decimal, METH_O),
    METHOD(uuid, METH_VARARGS),
    METHOD(temporal, METH_VARARGS),
    METHOD(tensor, METH_O),
    METHOD(state, METH_O),
    METHOD(items, METH_O),
    METHOD(finish, METH_O),
    METHOD(records, METH_VARARGS),
    {0},
};

static PyGetSetDef builder_attributes[] = {{"copy_below", (getter)builder_copy_below}, {0}};

static PyType_Slot builder_slots[] = {
    {Py_tp_new, builder_new},
    {Py_tp_dealloc, builder_dealloc},
    {Py_tp_methods, builder_methods},
    {Py_tp_getset, builder_attributes},
    {0},
};

PyType_Spec ext_builder_spec = {
    .name = "batten._core.Builder",
    .basicsize = sizeof(builder_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = builder_slots,
};
