/* The module: its functions, its two types, and the Python objects that it calls back. */
#include "ext.h"

ext_hook_table ext_hooks;
PyTypeObject *ext_builder_type, *ext_memory_type;

#define HOOK(name) {#name, &ext_hooks.name}

static const struct {
    const char *name;
    PyObject **place;
} hook_places[] = {
    HOOK(error_of),
    HOOK(Unstorable),
    HOOK(TooDeep),
    HOOK(ndarray),
    HOOK(DTYPES),
    HOOK(NUMPY_NUMBERS),
    HOOK(as_floats),
    HOOK(as_masked),
    HOOK(ragged_of),
    HOOK(Decimal),
    HOOK(uuid_of),
    HOOK(date_of),
    HOOK(time_of),
    HOOK(duration_of),
    HOOK(timestamp_of),
    HOOK(failure_of),
    HOOK(Labelled),
    HOOK(restore_labelled),
    HOOK(restore_tensor),
    HOOK(Mapping),
    HOOK(date),
    HOOK(time),
    HOOK(datetime),
    HOOK(timedelta),
    HOOK(EPOCH),
    HOOK(UTC_EPOCH),
    HOOK(zone_of),
    HOOK(lasting_name_of),
    HOOK(ordinal_of_date),
    HOOK(date_of_ordinal),
    HOOK(combine),
};

EXT_FUNCTION(install_hooks) {
    PyObject *hooks;
    if (!PyArg_ParseTuple(args, "O", &hooks)) return NULL;
    for (size_t i = 0; i < sizeof hook_places / sizeof *hook_places; i++) {
        PyObject *hook = PyObject_GetAttrString(hooks, hook_places[i].name);
        if (!hook) return NULL;
        PyObject *earlier = *hook_places[i].place;
        *hook_places[i].place = hook;
        Py_XDECREF(earlier);
    }
    Py_RETURN_NONE;
}

static PyMethodDef module_functions[] = {EXT_ENTRY(install_hooks), {0}};

static PyMethodDef *const function_tables[] = {
    ext_arrow_functions,     ext_buffer_functions,   ext_call_functions,
    ext_column_functions,    ext_command_functions,  ext_config_functions,
    ext_dataset_functions,   ext_enum_functions,     ext_filesystem_functions,
    ext_loader_functions,    ext_maintain_functions, ext_piece_functions,
    ext_ragged_functions,    ext_scanner_functions,  ext_schema_functions,
    ext_selection_functions, ext_tensor_functions,   ext_trend_functions,
    ext_value_functions,     ext_writer_functions,
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "batten._core",
    .m_doc = "Batten's C library. This module is private, and may change in any release.",
    .m_size = -1,
    .m_methods = module_functions,
};

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **out) {
    *out = (PyTypeObject *)PyType_FromSpec(spec);
    return *out && PyModule_AddType(module, *out) == 0;
}

static bool fill_module(PyObject *module) {
    for (size_t i = 0; i < sizeof function_tables / sizeof *function_tables; i++) {
        if (PyModule_AddFunctions(module, function_tables[i]) < 0) return false;
    }
    return add_type(module, &ext_builder_spec, &ext_builder_type) &&
           add_type(module, &ext_memory_spec, &ext_memory_type) &&
           PyModule_AddStringConstant(module, "VERSION", batten_version()) == 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module)) Py_CLEAR(module);
    return module;
}
