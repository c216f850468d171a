/* The limits of the whole process. */
#include "ext.h"

static const ext_option config_options[] = {
    EXT_OPTION(batten_config, threads),
    EXT_OPTION(batten_config, cache_bytes),
    EXT_OPTION(batten_config, memory_limit),
    {0},
};

EXT_FUNCTION(configure) {
    PyObject *changes;
    batten_config config = {.struct_size = sizeof config};
    if (!PyArg_ParseTuple(args, "O!", &PyDict_Type, &changes) ||
        !ext_read_options(changes, config_options, &config)) {
        return NULL;
    }
    ext_call call;
    ext_begin(&call, NULL);
    bool ok = ext_end(&call, batten_configure(&config, &call.err));
    ext_free_options(config_options, &config);
    return ok ? Py_NewRef(Py_None) : NULL;
}

EXT_FUNCTION(config_in_force) {
    (void)args;
    return Py_BuildValue("{si sK sK}", "threads", batten_threads(), "cache_bytes",
                         (unsigned long long)batten_cache_bytes(), "memory_limit",
                         (unsigned long long)batten_memory_limit());
}

PyMethodDef ext_config_functions[] = {EXT_ENTRY(configure), EXT_ENTRY(config_in_force), {0}};
