/* What the files of the extension, batten._core, share. batten/_core.pyi lists what it offers.
 *
 * Python holds each C handle in a capsule. A call's arguments keep their capsules alive, so another
 * thread that closes a dataset cannot end it under a read. Unless a comment says otherwise, NULL
 * or false means that a Python exception is set. */
#ifndef BATTEN_EXT_H
#define BATTEN_EXT_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "batten/batten.h"

#define EXT_FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)
#define EXT_ENTRY(name) {#name, name, METH_VARARGS, NULL}
/* Defines `noun_property(handle)`, which returns `result`, an expression in the handle `noun`. */
#define EXT_GETTER(noun, property, result)                                                         \
    EXT_FUNCTION(noun##_##property) {                                                              \
        const batten_##noun *(noun);                                                               \
        return PyArg_ParseTuple(args, "O&", ext_to_##noun, &(noun)) ? (result) : NULL;             \
    }

/* module.c */

/* The attributes of batten._hooks, which says what each is. */
typedef struct {
    PyObject *error_of, *failure_of, *Unstorable, *TooDeep;
    PyObject *ndarray, *DTYPES, *NUMPY_NUMBERS, *as_floats, *as_masked, *ragged_of;
    PyObject *Mapping, *Decimal, *uuid_of, *date_of, *time_of, *timestamp_of, *duration_of;
    PyObject *date, *time, *datetime, *timedelta, *EPOCH, *UTC_EPOCH, *zone_of, *lasting_name_of;
    PyObject *ordinal_of_date, *date_of_ordinal, *combine;
    PyObject *Labelled, *restore_labelled, *restore_tensor;
} ext_hook_table;
extern ext_hook_table ext_hooks;

extern PyMethodDef ext_arrow_functions[], ext_buffer_functions[], ext_call_functions[],
    ext_column_functions[], ext_command_functions[], ext_config_functions[],
    ext_dataset_functions[], ext_enum_functions[], ext_filesystem_functions[],
    ext_loader_functions[], ext_maintain_functions[], ext_piece_functions[], ext_ragged_functions[],
    ext_scanner_functions[], ext_schema_functions[], ext_selection_functions[],
    ext_tensor_functions[], ext_trend_functions[], ext_value_functions[], ext_writer_functions[];
extern PyType_Spec ext_builder_spec, ext_memory_spec;
extern PyTypeObject *ext_builder_type, *ext_memory_type;

/* handle.c */

typedef enum {
    EXT_SCHEMA,
    EXT_ARRAY,
    EXT_TABLE,
    EXT_DATASET,
    EXT_COLUMN,
    EXT_PIECE,
    EXT_FILTER,
    EXT_LOADER,
    EXT_PASS,
    EXT_FOLLOWER
} ext_kind;

/* Takes `handle` over, on failure too. NULL becomes None. */
PyObject *ext_wrap(ext_kind kind, void *handle);
void ext_release(ext_kind kind, void *handle);
void *ext_unwrap(ext_kind kind, PyObject *capsule);
/* Lends the handles of a tuple's capsules. End the result with PyMem_Free(). */
void *ext_unwrap_all(ext_kind kind, PyObject *tuple, size_t *count);

/* Converters for "O&", which lend the handle. The last takes None as well. */
int ext_to_schema(PyObject *capsule, void *out);
int ext_to_array(PyObject *capsule, void *out);
int ext_to_table(PyObject *capsule, void *out);
int ext_to_dataset(PyObject *capsule, void *out);
int ext_to_column(PyObject *capsule, void *out);
int ext_to_piece(PyObject *capsule, void *out);
int ext_to_filter(PyObject *capsule, void *out);
int ext_to_optional_schema(PyObject *capsule, void *out);

/* Zeroed, and never NULL for a count of 0. End it with PyMem_Free(). */
void *ext_allocate(size_t count, size_t size);
/* Lends a field of a NamedTuple. */
PyObject *ext_member(PyObject *named_tuple, const char *name);
/* The path as a str, or None. */
PyObject *ext_path(const char *path);

/* options.c */

typedef enum {
    EXT_OPTION_BOOL,
    EXT_OPTION_INT32, /* Enumerations too. */
    EXT_OPTION_INT64,
    EXT_OPTION_DOUBLE,
    EXT_OPTION_STRING,
    EXT_OPTION_SCHEMA,
    EXT_OPTION_FILESYSTEM,
    EXT_OPTION_STRINGS, /* From a tuple of str or bytes. */
    EXT_OPTION_PAIRS,   /* From a tuple of pairs of bytes. */
    EXT_OPTION_COLUMNS  /* From a tuple of dicts, each a batten_column_options. */
} ext_option_type;

/* A member of an options struct that Python may set. A table of these ends in {0}. To offer a new
 * option, add its line to the table, and give its name as a key. */
typedef struct {
    const char *name;
    ext_option_type type;
    size_t offset, count_offset;
} ext_option;

/* clang-format off */
#define EXT_TYPE_OF(member) _Generic((member),                                                     \
    bool: EXT_OPTION_BOOL, int32_t: EXT_OPTION_INT32, uint32_t: EXT_OPTION_INT32,                  \
    int64_t: EXT_OPTION_INT64, uint64_t: EXT_OPTION_INT64, double: EXT_OPTION_DOUBLE,              \
    const char *: EXT_OPTION_STRING, const batten_schema *: EXT_OPTION_SCHEMA,                     \
    const batten_filesystem *: EXT_OPTION_FILESYSTEM,                                              \
    const char *const *: EXT_OPTION_STRINGS, const batten_key_value *: EXT_OPTION_PAIRS,           \
    const batten_column_options *: EXT_OPTION_COLUMNS)
/* clang-format on */
#define EXT_OPTION(type, member) {#member, EXT_TYPE_OF((type){0}.member), offsetof(type, member), 0}
#define EXT_LIST_OPTION(type, member, count)                                                       \
    {#member, EXT_TYPE_OF((type){0}.member), offsetof(type, member), offsetof(type, count)}

/* Sets the members of a zeroed struct that `dict` names, and skips those that it gives as None.
 * The struct borrows from `dict`. After success, end it with ext_free_options(). */
bool ext_read_options(PyObject *dict, const ext_option *table, void *options);
void ext_free_options(const ext_option *table, void *options);
/* Lends the bytes of a tuple of pairs. End the result with PyMem_Free(). */
batten_key_value *ext_pairs(PyObject *tuple, size_t *count);

/* call.c */

/* One call into the library, made without the GIL and open to Ctrl-C:
 *
 *     ext_call call;
 *     ext_begin(&call, path);
 *     batten_status status = batten_something(..., &call.err);
 *     if (!ext_end(&call, status)) return NULL;
 */
typedef struct ext_call {
    PyThreadState *thread;
    struct ext_call *outer; /* A callback may call the library in its turn. */
    const char *path;       /* For an OSError's filename; may be NULL. */
    PyObject *raised;       /* What a signal handler or a callback raised to stop the call. */
    PyObject *cause;        /* What the filesystem last raised. */
    batten_error err;
} ext_call;

void ext_begin(ext_call *call, const char *path);
bool ext_end(ext_call *call, batten_status status);
/* These two end a call and take its result over, on failure too. */
PyObject *ext_end_with_handle(ext_call *call, batten_status status, ext_kind kind, void *handle);
PyObject *ext_end_with_bytes(ext_call *call, batten_status status, uint8_t *bytes, size_t size);

/* For loops that hold the GIL: lets Ctrl-C in every so many items. The count is shared, so many
 * short loops add up as one long one does. */
static inline bool ext_count_item(void) {
    enum { ITEMS_BETWEEN_SIGNAL_CHECKS = 1 << 10 };
    static unsigned items;
    return ++items % ITEMS_BETWEEN_SIGNAL_CHECKS != 0 || PyErr_CheckSignals() == 0;
}

/* For calls too short to give up the GIL. Both raise `err` on failure. */
PyObject *ext_raise(const batten_error *err);
PyObject *ext_result(batten_status status, const batten_error *err, ext_kind kind, void *handle);

/* Clears the exception that is set, and returns it. ext_restore() undoes that. */
PyObject *ext_take_exception(void);
void ext_restore(PyObject *exception);
/* For callbacks. Each takes `exception` over: the first makes this thread's call stop and raise
 * it, and the second makes it the cause of that call's failure. */
void ext_stop_call(PyObject *exception);
void ext_explain_call(PyObject *exception);

/* memory.c */

/* Lends `size` bytes to Python, read-only, and calls `release(context)` at the end, on failure too.
 */
PyObject *ext_memory(const void *data, size_t size, void (*release)(void *), void *context);
/* The same for memory that Python may write to. */
PyObject *ext_writable_memory(void *data, size_t size, void (*release)(void *), void *context);
/* Lends the bytes of `object` to the library, which calls ext_end_loan() on the result. */
void *ext_lend(PyObject *object, batten_bytes *out);
/* Drops a reference to a Python object, from any thread. */
void ext_end_loan(void *object);

/* tensor.c */

/* Takes `tensor->owner` over, on failure too. */
PyObject *ext_ndarray(const batten_tensor *tensor);
/* The same for a tensor whose elements nothing else refers to. */
PyObject *ext_writable_ndarray(const batten_tensor *tensor);
/* A writable array over private memory, with integers for the floats that NumPy lacks. It retains
 * `tensor->owner`. */
PyObject *ext_writable_bits(const batten_tensor *tensor);
PyObject *ext_end_with_ndarray(ext_call *call, batten_status status, const batten_tensor *tensor);
/* Describes what `view` shows. BATTEN_DTYPE_NONE, with no exception, if that is no plain number. */
batten_dtype ext_describe_view(const Py_buffer *view, batten_tensor *out);
/* Describes the result of _arrays.describe(), which must outlive `out`. */
bool ext_describe(PyObject *description, batten_tensor *out);

typedef struct {
    const void *pointer; /* To `storage`, or NULL for none. */
    int64_t storage[2];
} ext_element;

/* `fill` is None, or an array that holds one value of `dtype`. */
bool ext_fill_element(PyObject *fill, batten_dtype dtype, ext_element *out);

/* temporal.c */

typedef enum { EXT_FAILED, EXT_DONE, EXT_DECLINED } ext_outcome;

/* Adds a date, time, datetime or timedelta. It declines other objects, and the unusual among those,
 * with no exception. */
ext_outcome ext_put_temporal(batten_builder *builder, PyObject *value);
PyObject *ext_temporal_of(batten_value value, const batten_schema *schema);

/* value.c */

/* A name from a schema, as a str. */
PyObject *ext_name_of(const char *name);

/* Takes `array` over, and converts its only value; a row of a file is always a record. */
PyObject *ext_end_with_value(ext_call *call, batten_status status, batten_array *array,
                             bool is_row);

/* state.c */

/* Adds a tree that batten/_state.py has reduced. The builder borrows from its arrays. */
bool ext_put_state(batten_builder *builder, PyObject *tree, size_t copy_below);
PyObject *ext_state_of(batten_value value);
/* As ext_end(), for a call that read a tree. Ends the tree. */
PyObject *ext_end_with_state(ext_call *call, batten_status status, batten_state *tree);

/* builder.c */

batten_builder *ext_builder_of(PyObject *builder);
/* Lets go of what an emptied builder borrowed. */
void ext_builder_emptied(PyObject *builder);

/* selection.c */

typedef struct {
    const int64_t *numbers;
    size_t count;
} ext_rows;

/* Converters for "O&". An index is an int or a slice. Rows are lent from a bytes object of int64s,
 * which no other thread can change. */
int ext_to_rows(PyObject *object, void *out);
int ext_to_row(PyObject *object, void *out);
int ext_to_index(PyObject *object, void *out);

/* Lends the texts of a tuple of str or bytes. End the result with PyMem_Free(). */
const char **ext_strings(PyObject *tuple, size_t *count);

typedef struct {
    batten_selection selection;
    batten_field_path *paths;
} ext_selection;

/* A converter for "O&", from a _selection.Selection. End the ext_selection with
 * ext_selection_free(), unless the parsing fails. */
int ext_to_selection(PyObject *selection, void *address);
void ext_selection_free(ext_selection *selection);

/* arrow.c */

/* Takes `stream` over, on failure too. If it `calls_python`, it runs without the GIL whether or not
 * its consumer holds that. */
PyObject *ext_stream_capsule(struct ArrowArrayStream *stream, bool calls_python);
/* Moves the stream out of its capsule. */
bool ext_take_stream(PyObject *capsule, struct ArrowArrayStream *out);

/* scanner.c */

/* Ends a call that made `scanner`, as ext_end_with_handle() does. */
PyObject *ext_end_with_scanner(ext_call *call, batten_status status, batten_scanner *scanner);

/* filesystem.c */

/* A converter for "O&" that lends a `const batten_filesystem *`; None gives NULL. */
int ext_to_filesystem(PyObject *capsule, void *out);

#endif
