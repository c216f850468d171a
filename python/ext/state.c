/* States: the nodes of batten/state.h, to and from what batten/_state.py makes of a tree. That is
 * plain scalars, lists, tuples and dicts, Descriptions of arrays, and Labelled pairs. */
#include "ext.h"

/* ---- Into a builder ---- */

static bool to_node(PyObject *object, PyObject *kept, batten_state *out);

/* Takes `object` over. It lives as long as the list `kept`. */
static PyObject *keep(PyObject *kept, PyObject *object) {
    bool ok = object && PyList_Append(kept, object) == 0;
    Py_XDECREF(object);
    return ok ? object : NULL;
}

static void free_memory(PyObject *capsule) {
    PyMem_Free(PyCapsule_GetPointer(capsule, NULL));
}

static void *allocate(PyObject *kept, size_t count, size_t size) {
    void *memory = ext_allocate(count, size);
    PyObject *capsule = memory ? PyCapsule_New(memory, NULL, free_memory) : NULL;
    if (!capsule) PyMem_Free(memory);
    return keep(kept, capsule) ? memory : NULL;
}

static bool to_text(PyObject *text, batten_state_kind kind, batten_state *out) {
    Py_ssize_t size = 0;
    const char *utf8 = text ? PyUnicode_AsUTF8AndSize(text, &size) : NULL;
    out->kind = kind;
    out->bytes = (batten_bytes){(const uint8_t *)utf8, (size_t)size};
    return utf8 != NULL;
}

static bool to_integer(PyObject *number, PyObject *kept, batten_state *out) {
    int overflow;
    out->kind = PyBool_Check(number) ? BATTEN_STATE_BOOL : BATTEN_STATE_INT;
    out->integer = PyLong_AsLongLongAndOverflow(number, &overflow);
    return !overflow || to_text(keep(kept, PyNumber_ToBase(number, 16)), BATTEN_STATE_BIG_INT, out);
}

static bool to_dict(PyObject *dict, PyObject *kept, batten_state *out) {
    out->kind = BATTEN_STATE_DICT;
    out->count = 2 * (size_t)PyDict_Size(dict);
    batten_state *item = allocate(kept, out->count, sizeof *item);
    out->items = item;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; item && PyDict_Next(dict, &at, &key, &value); item += 2) {
        if (!to_node(key, kept, item) || !to_node(value, kept, item + 1)) return false;
    }
    return item != NULL;
}

static bool to_sequence(PyObject *sequence, PyObject *kept, batten_state *out) {
    bool is_list = PyList_CheckExact(sequence);
    out->kind = is_list ? BATTEN_STATE_LIST : BATTEN_STATE_TUPLE;
    out->count = (size_t)Py_SIZE(sequence);
    batten_state *items = allocate(kept, out->count, sizeof *items);
    out->items = items;
    for (Py_ssize_t i = 0; items && i < Py_SIZE(sequence); i++) {
        if (!to_node((is_list ? PyList_GetItem : PyTuple_GetItem)(sequence, i), kept, &items[i]))
            return false;
    }
    return items != NULL;
}

static bool to_compound(PyObject *object, PyObject *kept, batten_state *out) {
    if (PyDict_CheckExact(object)) return to_dict(object, kept, out);
    if (PyList_CheckExact(object) || PyTuple_CheckExact(object))
        return to_sequence(object, kept, out);
    if ((PyObject *)Py_TYPE(object) == ext_hooks.Labelled) {
        PyObject *value;
        return PyArg_ParseTuple(object, "sO", &out->label, &value) && to_node(value, kept, out);
    }
    batten_tensor *tensor = allocate(kept, 1, sizeof *tensor);
    out->kind = BATTEN_STATE_TENSOR;
    out->tensor = tensor;
    return tensor && ext_describe(object, tensor);
}

/* The tree is private to this call, and batten/_state.py has limited its depth. */
static bool to_node(PyObject *object, PyObject *kept, batten_state *out) {
    if (PyLong_Check(object)) return to_integer(object, kept, out);
    if (PyUnicode_Check(object)) return to_text(object, BATTEN_STATE_STRING, out);
    if (PyFloat_Check(object)) {
        out->kind = BATTEN_STATE_FLOAT;
        out->parts[0] = PyFloat_AsDouble(object);
    } else if (PyComplex_Check(object)) {
        out->kind = BATTEN_STATE_COMPLEX;
        out->parts[0] = PyComplex_RealAsDouble(object);
        out->parts[1] = PyComplex_ImagAsDouble(object);
    } else if (PyBytes_Check(object)) {
        out->kind = BATTEN_STATE_BYTES;
        out->bytes =
            (batten_bytes){(const uint8_t *)PyBytes_AsString(object), (size_t)PyBytes_Size(object)};
    } else if (object != Py_None) {
        return to_compound(object, kept, out);
    }
    return true;
}

bool ext_put_state(batten_builder *builder, PyObject *tree, size_t copy_below) {
    PyObject *kept = PyList_New(0);
    batten_state root = {0};
    bool ok = kept && to_node(tree, kept, &root);
    if (ok) batten_builder_state(builder, &root, copy_below);
    Py_XDECREF(kept);
    return ok;
}

/* ---- Out of a value ---- */

static PyObject *object_of(const batten_state *node);

static PyObject *list_of(const batten_state *node) {
    PyObject *list = PyList_New((Py_ssize_t)node->count);
    for (size_t i = 0; list && i < node->count; i++) {
        PyObject *item = ext_count_item() ? object_of(&node->items[i]) : NULL;
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
    }
    return list;
}

static PyObject *tuple_of(const batten_state *node) {
    PyObject *list = list_of(node), *tuple = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}

static PyObject *unlabelled_object_of(const batten_state *node);

static PyObject *dict_of(const batten_state *node) {
    PyObject *dict = PyDict_New();
    for (size_t i = 0; dict && i < node->count; i += 2) {
        PyObject *key = unlabelled_object_of(&node->items[i]);
        PyObject *value = key ? object_of(&node->items[i + 1]) : NULL;
        if (!value || PyDict_SetItem(dict, key, value) < 0) Py_CLEAR(dict);
        Py_XDECREF(value);
        Py_XDECREF(key);
    }
    return dict;
}

static PyObject *unlabelled_object_of(const batten_state *node) {
    const char *text = (const char *)node->bytes.data;
    switch (node->kind) {
    case BATTEN_STATE_NONE: break;
    case BATTEN_STATE_BOOL: return PyBool_FromLong(node->integer);
    case BATTEN_STATE_INT: return PyLong_FromLongLong(node->integer);
    case BATTEN_STATE_BIG_INT:
        return PyObject_CallFunction((PyObject *)&PyLong_Type, "s#i", text,
                                     (Py_ssize_t)node->bytes.size, 16);
    case BATTEN_STATE_FLOAT: return PyFloat_FromDouble(node->parts[0]);
    case BATTEN_STATE_COMPLEX: return PyComplex_FromDoubles(node->parts[0], node->parts[1]);
    case BATTEN_STATE_STRING:
        return PyUnicode_FromStringAndSize(text, (Py_ssize_t)node->bytes.size);
    case BATTEN_STATE_BYTES: return PyBytes_FromStringAndSize(text, (Py_ssize_t)node->bytes.size);
    case BATTEN_STATE_TENSOR: return ext_writable_bits(node->tensor);
    case BATTEN_STATE_LIST: return list_of(node);
    case BATTEN_STATE_TUPLE: return tuple_of(node);
    case BATTEN_STATE_DICT: return dict_of(node);
    }
    Py_RETURN_NONE;
}

static PyObject *object_of(const batten_state *node) {
    PyObject *object = unlabelled_object_of(node);
    if (object && node->kind == BATTEN_STATE_TENSOR) {
        return PyObject_CallFunction(ext_hooks.restore_tensor, "zNi", node->label, object,
                                     (int)node->tensor->dtype);
    }
    if (!object || !node->label) return object;
    return PyObject_CallFunction(ext_hooks.restore_labelled, "sN", node->label, object);
}

PyObject *ext_end_with_state(ext_call *call, batten_status status, batten_state *tree) {
    PyObject *object = ext_end(call, status) ? object_of(tree) : NULL;
    batten_state_free(tree);
    return object;
}

PyObject *ext_state_of(batten_value value) {
    batten_state *tree;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_value_state(value, &tree, &call.err);
    return ext_end_with_state(&call, status, tree);
}
