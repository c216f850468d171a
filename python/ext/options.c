/* Fills the library's options structs from dicts, whose keys are the names of the members. */
#include "ext.h"

batten_key_value *ext_pairs(PyObject *tuple, size_t *count) {
    Py_ssize_t size = PyTuple_Size(tuple);
    batten_key_value *pairs = size < 0 ? NULL : ext_allocate((size_t)size, sizeof *pairs);
    for (Py_ssize_t i = 0, key_size, value_size; pairs && i < size; i++) {
        const uint8_t *key, *value;
        if (!PyArg_ParseTuple(PyTuple_GetItem(tuple, i), "y#z#", &key, &key_size, &value,
                              &value_size)) {
            PyMem_Free(pairs);
            return NULL;
        }
        pairs[i] = (batten_key_value){{key, (size_t)key_size}, {value, (size_t)value_size}};
    }
    *count = (size_t)size;
    return pairs;
}

static const ext_option column_options[] = {
    EXT_OPTION(batten_column_options, name),
    EXT_OPTION(batten_column_options, compression),
    EXT_OPTION(batten_column_options, has_compression_level),
    EXT_OPTION(batten_column_options, compression_level),
    EXT_OPTION(batten_column_options, bloom_filter),
    EXT_OPTION(batten_column_options, bloom_false_positive_rate),
    EXT_OPTION(batten_column_options, encodings),
    EXT_OPTION(batten_column_options, no_dictionary),
    EXT_OPTION(batten_column_options, no_statistics),
    EXT_OPTION(batten_column_options, full_page_index),
    EXT_OPTION(batten_column_options, page_rows),
    EXT_OPTION(batten_column_options, page_bytes),
    EXT_OPTION(batten_column_options, descending),
    EXT_OPTION(batten_column_options, nulls_first),
    EXT_OPTION(batten_column_options, sort_key),
    {0},
};

static batten_column_options *read_columns(PyObject *tuple, size_t *count) {
    Py_ssize_t size = PyTuple_Size(tuple);
    batten_column_options *columns = size < 0 ? NULL : ext_allocate((size_t)size, sizeof *columns);
    for (Py_ssize_t i = 0; columns && i < size; i++) {
        columns[i] = (batten_column_options){.struct_size = sizeof *columns};
        if (!ext_read_options(PyTuple_GetItem(tuple, i), column_options, &columns[i])) {
            PyMem_Free(columns);
            return NULL;
        }
    }
    *count = (size_t)size;
    return columns;
}

static bool is_list(const ext_option *option) {
    return option->type == EXT_OPTION_STRINGS || option->type == EXT_OPTION_PAIRS ||
           option->type == EXT_OPTION_COLUMNS;
}

static bool read_option(PyObject *value, const ext_option *option, char *options) {
    void *member = options + option->offset, *count = options + option->count_offset;
    switch (option->type) {
    case EXT_OPTION_BOOL: {
        int truth = PyObject_IsTrue(value);
        *(bool *)member = truth > 0;
        return truth >= 0;
    }
    case EXT_OPTION_INT32: return PyArg_Parse(value, "i", member);
    case EXT_OPTION_INT64: return PyArg_Parse(value, "L", member);
    case EXT_OPTION_DOUBLE: return PyArg_Parse(value, "d", member);
    case EXT_OPTION_STRING: return PyArg_Parse(value, PyBytes_Check(value) ? "y" : "s", member);
    case EXT_OPTION_SCHEMA: return ext_to_schema(value, member);
    case EXT_OPTION_FILESYSTEM: return ext_to_filesystem(value, member);
    case EXT_OPTION_STRINGS: return (*(const char ***)member = ext_strings(value, count)) != NULL;
    case EXT_OPTION_PAIRS: return (*(batten_key_value **)member = ext_pairs(value, count)) != NULL;
    case EXT_OPTION_COLUMNS:
        return (*(batten_column_options **)member = read_columns(value, count)) != NULL;
    }
    return false;
}

static const ext_option *find_option(const ext_option *table, PyObject *key) {
    for (; table->name; table++) {
        if (PyUnicode_CompareWithASCIIString(key, table->name) == 0) return table;
    }
    PyErr_Format(PyExc_TypeError, "there is no option %R", key);
    return NULL;
}

bool ext_read_options(PyObject *dict, const ext_option *table, void *options) {
    if (!PyArg_Parse(dict, "O!", &PyDict_Type, &dict)) return false;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &key, &value);) {
        const ext_option *option = find_option(table, key);
        if (!option || (value != Py_None && !read_option(value, option, options))) {
            ext_free_options(table, options);
            return false;
        }
    }
    return true;
}

void ext_free_options(const ext_option *table, void *options) {
    for (; table->name; table++) {
        if (is_list(table)) PyMem_Free(*(void **)((char *)options + table->offset));
    }
}
