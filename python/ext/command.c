/* The command line inside the interpreter, where it can reach URLs. See cli/urls.h. */
#include "ext.h"

#include <stdlib.h>

#include "cli/urls.h"

static PyObject *locate;

static PyObject *list_of(const char **words, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *word = PyBytes_FromString(words[i]);
        if (!word || PyList_SetItem(list, (Py_ssize_t)i, word) < 0) Py_CLEAR(list);
    }
    return list;
}

/* Points `words` at the items of a list of bytes, which must stay. */
static bool lend_words(PyObject *list, const char **words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        PyObject *word = PyList_GetItem(list, (Py_ssize_t)i);
        if (!word || !(words[i] = PyBytes_AsString(word))) return false;
    }
    return true;
}

/* The answer is kept until the process ends, as the command's arguments are. */
static const batten_filesystem *locate_in_python(const char **operands, size_t count) {
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *answer = PyObject_CallFunction(locate, "(N)", list_of(operands, count)), *paths;
    const batten_filesystem *filesystem = NULL;
    if (!answer || !PyArg_ParseTuple(answer, "OO&", &paths, ext_to_filesystem, &filesystem) ||
        !lend_words(paths, operands, count)) {
        PyErr_Print();
        exit(EXIT_FAILURE);
    }
    PyGILState_Release(gil);
    return filesystem;
}

EXT_FUNCTION(run_command) {
    PyObject *list;
    if (!PyArg_ParseTuple(args, "O!O", &PyList_Type, &list, &locate)) return NULL;
    size_t count = (size_t)PyList_Size(list);
    const char **words = ext_allocate(count + 1, sizeof *words);
    if (!words || !lend_words(list, words, count)) {
        PyMem_Free((void *)words);
        return NULL;
    }
    words[count] = NULL;
    url_locator = locate_in_python;
    (void)PyEval_SaveThread();
    run_command_line((int)count, (char **)words);
}

PyMethodDef ext_command_functions[] = {EXT_ENTRY(run_command), {0}};
