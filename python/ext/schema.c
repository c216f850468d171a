/* Looking into schemas, and making them. */
#include "ext.h"

#include <string.h>

static PyObject *text_of(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

EXT_GETTER(schema, name, text_of(batten_schema_name(schema)))
EXT_GETTER(schema, type, PyLong_FromLong(batten_schema_type(schema)))
EXT_GETTER(schema, kind, PyLong_FromLong(batten_schema_kind(schema)))
EXT_GETTER(schema, dtype, PyLong_FromLong(batten_schema_dtype(schema)))
EXT_GETTER(schema, is_nullable, PyBool_FromLong(batten_schema_is_nullable(schema)))

EXT_FUNCTION(schema_names) {
    const batten_schema *schema;
    if (!PyArg_ParseTuple(args, "O&", ext_to_schema, &schema)) return NULL;
    bool is_struct = batten_schema_type(schema) == BATTEN_TYPE_STRUCT;
    size_t count = is_struct ? batten_schema_num_children(schema) : 0;
    PyObject *names = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; names && i < count; i++) {
        PyObject *name = text_of(batten_schema_name(batten_schema_child(schema, i)));
        if (!name || PyList_SetItem(names, (Py_ssize_t)i, name) < 0) Py_CLEAR(names);
    }
    return names;
}

EXT_FUNCTION(schema_find) {
    const batten_schema *schema;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s", ext_to_schema, &schema, &name)) return NULL;
    size_t index;
    batten_error err;
    if (batten_schema_find(schema, name, &index, &err) != BATTEN_OK) return ext_raise(&err);
    return PyLong_FromSize_t(index);
}

EXT_FUNCTION(schema_has) {
    const batten_schema *schema;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s", ext_to_schema, &schema, &name)) return NULL;
    size_t index = SIZE_MAX;
    (void)batten_schema_find(schema, name, &index, NULL);
    return PyBool_FromLong(index != SIZE_MAX);
}

EXT_FUNCTION(schema_child) {
    const batten_schema *schema;
    Py_ssize_t index;
    if (!PyArg_ParseTuple(args, "O&n", ext_to_schema, &schema, &index)) return NULL;
    const batten_schema *child = batten_schema_child(schema, (size_t)index);
    if (!child) return PyErr_Format(PyExc_IndexError, "there is no field %zd", index);
    return ext_wrap(EXT_SCHEMA, batten_schema_retain(child));
}

static PyObject *bytes_of(batten_bytes bytes) {
    return PyBytes_FromStringAndSize((const char *)bytes.data, (Py_ssize_t)bytes.size);
}

EXT_FUNCTION(schema_metadata) {
    const batten_schema *schema;
    if (!PyArg_ParseTuple(args, "O&", ext_to_schema, &schema)) return NULL;
    size_t count;
    const batten_key_value *pairs = batten_schema_metadata(schema, &count);
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *pair = Py_BuildValue("NN", bytes_of(pairs[i].key), bytes_of(pairs[i].value));
        if (!pair || PyList_SetItem(list, (Py_ssize_t)i, pair) < 0) Py_CLEAR(list);
    }
    return list;
}

EXT_FUNCTION(schema_equals) {
    const batten_schema *a, *b;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_schema, &a, ext_to_schema, &b)) return NULL;
    return PyBool_FromLong(batten_schema_equals(a, b));
}

EXT_FUNCTION(schema_text) {
    const batten_schema *schema;
    int by_field;
    if (!PyArg_ParseTuple(args, "O&p", ext_to_schema, &schema, &by_field)) return NULL;
    char *text;
    batten_error err;
    batten_status status = by_field ? batten_schema_text(schema, &text, &err)
                                    : batten_schema_value_text(schema, &text, &err);
    if (status != BATTEN_OK) return ext_raise(&err);
    PyObject *result = text_of(text);
    batten_free(text);
    return result;
}

EXT_FUNCTION(schema_of_type) {
    int type;
    if (!PyArg_ParseTuple(args, "i", &type)) return NULL;
    batten_schema *schema = NULL;
    batten_error err;
    batten_status status = batten_schema_of_type((batten_type)type, &schema, &err);
    return ext_result(status, &err, EXT_SCHEMA, schema);
}

EXT_FUNCTION(schema_of_dtype) {
    int dtype, is_tensor;
    if (!PyArg_ParseTuple(args, "ip", &dtype, &is_tensor)) return NULL;
    batten_schema *schema = NULL;
    batten_error err;
    batten_status status = is_tensor ? batten_schema_of_tensor((batten_dtype)dtype, &schema, &err)
                                     : batten_schema_of_dtype((batten_dtype)dtype, &schema, &err);
    return ext_result(status, &err, EXT_SCHEMA, schema);
}

EXT_FUNCTION(schema_of_time) {
    int type, unit;
    if (!PyArg_ParseTuple(args, "ii", &type, &unit)) return NULL;
    batten_schema *schema = NULL;
    batten_error err;
    batten_status status =
        batten_schema_of_time((batten_type)type, (batten_time_unit)unit, NULL, &schema, &err);
    return ext_result(status, &err, EXT_SCHEMA, schema);
}

EXT_FUNCTION(schema_of_uuid) {
    if (!PyArg_ParseTuple(args, "")) return NULL;
    batten_schema *schema = NULL;
    batten_error err;
    batten_status status = batten_schema_of_uuid(&schema, &err);
    return ext_result(status, &err, EXT_SCHEMA, schema);
}

EXT_FUNCTION(schema_of_decimal) {
    int precision, scale;
    if (!PyArg_ParseTuple(args, "ii", &precision, &scale)) return NULL;
    batten_schema *schema = NULL;
    batten_error err;
    batten_status status = batten_schema_of_decimal(precision, scale, &schema, &err);
    return ext_result(status, &err, EXT_SCHEMA, schema);
}

EXT_FUNCTION(schema_of_list) {
    const batten_schema *item;
    int items_may_be_null;
    if (!PyArg_ParseTuple(args, "O&p", ext_to_schema, &item, &items_may_be_null)) return NULL;
    batten_schema *schema = NULL;
    batten_error err;
    batten_status status = batten_schema_of_list(item, items_may_be_null, &schema, &err);
    return ext_result(status, &err, EXT_SCHEMA, schema);
}

EXT_FUNCTION(schema_of_record) {
    PyObject *name_tuple, *field_tuple, *result = NULL;
    if (!PyArg_ParseTuple(args, "OO", &name_tuple, &field_tuple)) return NULL;
    size_t name_count, count;
    const char **names = ext_strings(name_tuple, &name_count);
    batten_schema **fields = names ? ext_unwrap_all(EXT_SCHEMA, field_tuple, &count) : NULL;
    if (fields) {
        batten_schema *schema = NULL;
        batten_error err;
        if (name_count < count) count = name_count;
        batten_status status = batten_schema_of_record(names, fields, count, &schema, &err);
        result = ext_result(status, &err, EXT_SCHEMA, schema);
    }
    PyMem_Free(fields);
    PyMem_Free(names);
    return result;
}

/* Takes its metadata and its children in the forms of Arrow's C Data interface. */
EXT_FUNCTION(schema_altered) {
    const batten_schema *model;
    int is_nullable;
    PyObject *metadata, *capsules;
    if (!PyArg_ParseTuple(args, "O&pSO!", ext_to_schema, &model, &is_nullable, &metadata,
                          &PyTuple_Type, &capsules)) {
        return NULL;
    }
    struct ArrowSchema exported;
    batten_error err;
    if (batten_schema_export(model, &exported, &err) != BATTEN_OK) return ext_raise(&err);
    struct ArrowSchema plan = exported;
    plan.flags = (plan.flags & ~ARROW_FLAG_NULLABLE) | (is_nullable ? ARROW_FLAG_NULLABLE : 0);
    plan.metadata = PyBytes_AsString(metadata);
    plan.n_children = PyTuple_Size(capsules);
    plan.children = (struct ArrowSchema **)PyMem_Calloc((size_t)plan.n_children, sizeof(void *));
    bool is_ready = plan.children != NULL;
    if (!is_ready) PyErr_NoMemory();
    for (Py_ssize_t i = 0; is_ready && i < plan.n_children; i++) {
        plan.children[i] = PyCapsule_GetPointer(PyTuple_GetItem(capsules, i), "arrow_schema");
        is_ready = plan.children[i] != NULL;
    }
    PyObject *result = NULL;
    if (is_ready) {
        batten_schema *schema = NULL;
        batten_status status = batten_schema_import(&plan, &schema, &err);
        result = ext_result(status, &err, EXT_SCHEMA, schema);
    }
    PyMem_Free((void *)plan.children);
    exported.release(&exported);
    return result;
}

PyMethodDef ext_schema_functions[] = {
    EXT_ENTRY(schema_name),       EXT_ENTRY(schema_type),        EXT_ENTRY(schema_kind),
    EXT_ENTRY(schema_dtype),      EXT_ENTRY(schema_is_nullable), EXT_ENTRY(schema_names),
    EXT_ENTRY(schema_find),       EXT_ENTRY(schema_has),         EXT_ENTRY(schema_child),
    EXT_ENTRY(schema_metadata),   EXT_ENTRY(schema_equals),      EXT_ENTRY(schema_text),
    EXT_ENTRY(schema_of_type),    EXT_ENTRY(schema_of_dtype),    EXT_ENTRY(schema_of_time),
    EXT_ENTRY(schema_of_decimal), EXT_ENTRY(schema_of_uuid),     EXT_ENTRY(schema_of_list),
    EXT_ENTRY(schema_of_record),  EXT_ENTRY(schema_altered),     {0},
};
