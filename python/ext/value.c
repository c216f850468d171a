/* Stored values as Python objects. */
#include "ext.h"

#include <string.h>

static PyObject *object_of(batten_value value);

/* Every row repeats its schema's names, so their strings are kept, by the name's address. Each
 * opened file has its names at new addresses; interning makes all of those share one string. */
PyObject *ext_name_of(const char *name) {
    enum { SLOTS = 1024, LONGEST = 256 };
    static struct {
        PyObject *key;
        const char *text;
    } kept[SLOTS];
    size_t slot = (size_t)(((uint64_t)(uintptr_t)name * 0x9E3779B97F4A7C15U) >> 32) % SLOTS;
    if (kept[slot].key && strcmp(kept[slot].text, name) == 0) return Py_NewRef(kept[slot].key);

    size_t size = strlen(name);
    PyObject *key = PyUnicode_DecodeUTF8(name, (Py_ssize_t)size, "replace");
    if (!key || size > LONGEST) return key;
    PyUnicode_InternInPlace(&key);
    const char *text = PyUnicode_AsUTF8AndSize(key, NULL);
    if (!text) {
        Py_DECREF(key);
        return NULL;
    }
    Py_XDECREF(kept[slot].key);
    kept[slot].key = Py_NewRef(key);
    kept[slot].text = text;
    return key;
}

/* A dict would lose one of two fields that share a name. */
static void raise_duplicate(const batten_schema *schema) {
    batten_error err;
    for (size_t i = 0, found; i < batten_schema_num_children(schema); i++) {
        const char *name = batten_schema_name(batten_schema_child(schema, i));
        if (batten_schema_find(schema, name, &found, &err) != BATTEN_OK) {
            ext_raise(&err);
            return;
        }
    }
    PyErr_SetString(PyExc_KeyError, "a field's name is duplicated");
}

/* `model` is NULL, or the dict of another such record. Copying that is faster than growing one. */
static PyObject *dict_like(batten_value record, PyObject *model) {
    if (batten_value_is_null(record)) Py_RETURN_NONE;
    const batten_schema *schema = batten_array_schema(record.array);
    size_t count = batten_schema_num_children(schema);
    PyObject *dict = model ? PyDict_Copy(model) : PyDict_New();
    for (size_t i = 0; dict && i < count; i++) {
        PyObject *key = ext_name_of(batten_schema_name(batten_schema_child(schema, i)));
        PyObject *field = key ? object_of(batten_value_field_at(record, i)) : NULL;
        if (!field || PyDict_SetItem(dict, key, field) < 0) Py_CLEAR(dict);
        Py_XDECREF(field);
        Py_XDECREF(key);
    }
    if (dict && (size_t)PyDict_Size(dict) != count) {
        Py_CLEAR(dict);
        raise_duplicate(schema);
    }
    return dict;
}

static PyObject *dict_of(batten_value record) {
    return dict_like(record, NULL);
}

static PyObject *pair_of(batten_value entry) {
    PyObject *key = object_of(batten_value_field_at(entry, 0));
    if (!key) return NULL;
    return Py_BuildValue("NN", key, object_of(batten_value_field_at(entry, 1)));
}

/* Takes `item` over, which may be NULL. A list grows as its items come, because a stored length,
 * of nulls for instance, need not be backed by any bytes. */
static bool append(PyObject *list, PyObject *item) {
    if (!item) return false;
    int failed = PyList_Append(list, item);
    Py_DECREF(item);
    return !failed && ext_count_item();
}

static PyObject *list_of(batten_value value, PyObject *(*convert)(batten_value)) {
    int64_t length = batten_value_length(value);
    PyObject *list = PyList_New(0);
    for (int64_t i = 0; list && i < length; i++) {
        if (!append(list, convert(batten_value_item(value, i)))) Py_CLEAR(list);
    }
    return list;
}

/* A map that was stored from a dict is one again, unless that would lose a repeated key. */
static PyObject *map_of(batten_value value) {
    PyObject *pairs = list_of(value, pair_of);
    if (!pairs || !batten_schema_is_dict(batten_array_schema(value.array))) return pairs;
    PyObject *dict = PyDict_New();
    if (dict && PyDict_MergeFromSeq2(dict, pairs, 1) < 0) Py_CLEAR(dict);
    bool has_repeats = dict && PyDict_Size(dict) != PyList_Size(pairs);
    Py_DECREF(has_repeats ? dict : pairs);
    return has_repeats ? pairs : dict;
}

static PyObject *ndarray_of(batten_value value) {
    batten_tensor tensor;
    batten_error err;
    if (batten_value_tensor(value, &tensor, &err) != BATTEN_OK) return ext_raise(&err);
    return ext_ndarray(&tensor);
}

static PyObject *ragged_of(batten_value value) {
    batten_array *items;
    batten_error err;
    if (batten_value_items(value, &items, &err) != BATTEN_OK) return ext_raise(&err);
    return PyObject_CallFunction(ext_hooks.ragged_of, "N", ext_wrap(EXT_ARRAY, items));
}

static PyObject *complex_of(batten_value value) {
    double parts[2];
    batten_error err;
    if (batten_value_complex(value, parts, &err) != BATTEN_OK) return ext_raise(&err);
    return PyComplex_FromDoubles(parts[0], parts[1]);
}

static PyObject *decimal_of(batten_value value) {
    char text[BATTEN_DECIMAL_TEXT_SIZE];
    size_t size = batten_value_decimal(value, text);
    PyObject *digits = PyUnicode_FromStringAndSize(text, (Py_ssize_t)size);
    PyObject *decimal =
        digits ? PyObject_CallFunctionObjArgs(ext_hooks.Decimal, digits, NULL) : NULL;
    Py_XDECREF(digits);
    return decimal;
}

static PyObject *uuid_of(batten_value value) {
    batten_bytes bytes = batten_value_bytes(value);
    return PyObject_CallFunction(ext_hooks.uuid_of, "y#", bytes.data, (Py_ssize_t)bytes.size);
}

static PyObject *interval_of(batten_value value) {
    batten_interval interval = batten_value_interval(value);
    return Py_BuildValue("iiL", interval.months, interval.days, (long long)interval.nanoseconds);
}

static bool is_between(batten_type type, batten_type first, batten_type last) {
    return type >= first && type <= last;
}

static PyObject *scalar_of(batten_value value) {
    const batten_schema *schema = batten_array_schema(value.array);
    batten_type type = batten_schema_type(schema);
    if (type == BATTEN_TYPE_BOOL ||
        (type == BATTEN_TYPE_INT8 && batten_schema_dtype(schema) == BATTEN_DTYPE_BOOL))
        return PyBool_FromLong(batten_value_bool(value));
    if (type == BATTEN_TYPE_UINT64) return PyLong_FromUnsignedLongLong(batten_value_uint(value));
    if (is_between(type, BATTEN_TYPE_INT8, BATTEN_TYPE_UINT32)) {
        return PyLong_FromLongLong(batten_value_int(value));
    }
    if (is_between(type, BATTEN_TYPE_FLOAT16, BATTEN_TYPE_FLOAT64)) {
        return PyFloat_FromDouble(batten_value_float(value));
    }
    if (is_between(type, BATTEN_TYPE_DECIMAL32, BATTEN_TYPE_DECIMAL256)) return decimal_of(value);
    if (is_between(type, BATTEN_TYPE_DATE32, BATTEN_TYPE_DURATION)) {
        return ext_temporal_of(value, schema);
    }
    if (is_between(type, BATTEN_TYPE_INTERVAL_MONTHS, BATTEN_TYPE_INTERVAL_MONTH_DAY_NANO)) {
        return interval_of(value);
    }
    batten_bytes bytes = batten_value_bytes(value);
    const char *data = bytes.size ? (const char *)bytes.data : "";
    if (is_between(type, BATTEN_TYPE_STRING, BATTEN_TYPE_STRING_VIEW)) {
        return PyUnicode_DecodeUTF8(data, (Py_ssize_t)bytes.size, NULL);
    }
    return PyBytes_FromStringAndSize(data, (Py_ssize_t)bytes.size);
}

/* Recurses no deeper than the schema, which BATTEN_MAX_DEPTH bounds. */
static PyObject *object_of(batten_value value) {
    switch (batten_value_kind(value)) {
    case BATTEN_KIND_SCALAR: return scalar_of(value);
    case BATTEN_KIND_FLOAT8:
    case BATTEN_KIND_BFLOAT16: return PyFloat_FromDouble(batten_value_float(value));
    case BATTEN_KIND_COMPLEX: return complex_of(value);
    case BATTEN_KIND_UUID: return uuid_of(value);
    case BATTEN_KIND_VECTOR:
    case BATTEN_KIND_TENSOR: return ndarray_of(value);
    case BATTEN_KIND_RAGGED: return ragged_of(value);
    case BATTEN_KIND_LIST: return list_of(value, object_of);
    case BATTEN_KIND_MAP: return map_of(value);
    case BATTEN_KIND_RECORD: return (batten_value_is_state(value) ? ext_state_of : dict_of)(value);
    /* No value has this kind, since a union has been resolved to its member by now. */
    case BATTEN_KIND_UNION:
    case BATTEN_KIND_NULL: break;
    }
    Py_RETURN_NONE;
}

PyObject *ext_end_with_value(ext_call *call, batten_status status, batten_array *array,
                             bool is_row) {
    PyObject *object = NULL;
    if (ext_end(call, status)) object = (is_row ? dict_of : object_of)(batten_array_at(array, 0));
    batten_array_release(array);
    return object;
}

EXT_FUNCTION(array_value) {
    const batten_array *array;
    long long index;
    if (!PyArg_ParseTuple(args, "O&L", ext_to_array, &array, &index)) return NULL;
    return object_of(batten_array_at(array, index));
}

/* A list of the values from `start` up to `stop` or the table's end. */
EXT_FUNCTION(table_values) {
    const batten_table *table;
    long long start, stop;
    int are_rows;
    if (!PyArg_ParseTuple(args, "O&LLp", ext_to_table, &table, &start, &stop, &are_rows)) {
        return NULL;
    }
    PyObject *list = PyList_New(0);
    for (int64_t row = start, index; list && row < stop;) {
        const batten_array *chunk = batten_table_locate(table, row, &index);
        if (!chunk) break;
        PyObject *model = NULL; /* The list keeps it alive. */
        for (int64_t end = batten_array_length(chunk); list && index < end && row < stop; row++) {
            batten_value value = batten_array_at(chunk, index++);
            PyObject *item = are_rows ? dict_like(value, model) : object_of(value);
            if (item != Py_None) model = item;
            if (!append(list, item)) Py_CLEAR(list);
        }
    }
    return list;
}

PyMethodDef ext_value_functions[] = {EXT_ENTRY(array_value), EXT_ENTRY(table_values), {0}};
