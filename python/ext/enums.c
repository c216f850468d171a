/* The values of the library's enumerations, by name, so that Python holds no copy of a number.
 * An enumeration that an argument chooses from is named in that argument's words. */
#include "ext.h"

#include <string.h>

typedef struct {
    const char *name;
    int value;
} member;

#define MEMBER(name) {#name, BATTEN_##name}
#define TYPE(name) {#name, BATTEN_TYPE_##name}
#define KIND(name) {#name, BATTEN_KIND_##name}

/* clang-format off */
static const member statuses[] = {
    MEMBER(INVALID), MEMBER(NOT_FOUND), MEMBER(OUT_OF_RANGE), MEMBER(NO_MEMORY), MEMBER(IO),
    MEMBER(CORRUPT), MEMBER(UNSUPPORTED), MEMBER(SCHEMA), MEMBER(STALE), MEMBER(LOCKED),
    MEMBER(LIMIT), {0},
};
static const member types[] = {
    TYPE(NULL), TYPE(INT8), TYPE(DECIMAL256), TYPE(DATE32), TYPE(TIME64), TYPE(TIMESTAMP),
    TYPE(DURATION),
    TYPE(INTERVAL_MONTHS), TYPE(INTERVAL_DAY_TIME), TYPE(INTERVAL_MONTH_DAY_NANO), TYPE(BINARY),
    TYPE(LARGE_BINARY), TYPE(STRING), TYPE(LARGE_STRING), TYPE(LIST_VIEW), TYPE(LARGE_LIST_VIEW),
    TYPE(STRUCT), TYPE(SPARSE_UNION), TYPE(DENSE_UNION), TYPE(RUN_END), TYPE(DICTIONARY), {0},
};
static const member kinds[] = {
    KIND(NULL), KIND(SCALAR), KIND(BFLOAT16), KIND(COMPLEX), KIND(TENSOR), KIND(LIST),
    KIND(RECORD), KIND(UUID), KIND(FLOAT8), {0},
};
/* As NumPy names them. It has no bfloat16 and no float8. */
static const member dtypes[] = {
    {"none", BATTEN_DTYPE_NONE}, {"bool", BATTEN_DTYPE_BOOL},
    {"int8", BATTEN_DTYPE_INT8}, {"int16", BATTEN_DTYPE_INT16},
    {"int32", BATTEN_DTYPE_INT32}, {"int64", BATTEN_DTYPE_INT64},
    {"uint8", BATTEN_DTYPE_UINT8}, {"uint16", BATTEN_DTYPE_UINT16},
    {"uint32", BATTEN_DTYPE_UINT32}, {"uint64", BATTEN_DTYPE_UINT64},
    {"float16", BATTEN_DTYPE_FLOAT16}, {"float32", BATTEN_DTYPE_FLOAT32},
    {"float64", BATTEN_DTYPE_FLOAT64}, {"bfloat16", BATTEN_DTYPE_BFLOAT16},
    {"complex64", BATTEN_DTYPE_COMPLEX64}, {"complex128", BATTEN_DTYPE_COMPLEX128},
    {"M8[D]", BATTEN_DTYPE_DATETIME_DAYS},
    {"M8[s]", BATTEN_DTYPE_DATETIME_S}, {"M8[ms]", BATTEN_DTYPE_DATETIME_MS},
    {"M8[us]", BATTEN_DTYPE_DATETIME_US}, {"M8[ns]", BATTEN_DTYPE_DATETIME_NS},
    {"m8[s]", BATTEN_DTYPE_TIMEDELTA_S}, {"m8[ms]", BATTEN_DTYPE_TIMEDELTA_MS},
    {"m8[us]", BATTEN_DTYPE_TIMEDELTA_US}, {"m8[ns]", BATTEN_DTYPE_TIMEDELTA_NS},
    {"float8_e4m3fn", BATTEN_DTYPE_FLOAT8_E4M3FN},
    {"float8_e4m3fnuz", BATTEN_DTYPE_FLOAT8_E4M3FNUZ},
    {"float8_e5m2", BATTEN_DTYPE_FLOAT8_E5M2},
    {"float8_e5m2fnuz", BATTEN_DTYPE_FLOAT8_E5M2FNUZ},
    {"float8_e8m0fnu", BATTEN_DTYPE_FLOAT8_E8M0FNU},
    {0},
};
static const member time_units[] = {
    {"s", BATTEN_SECONDS}, {"ms", BATTEN_MILLISECONDS},
    {"us", BATTEN_MICROSECONDS}, {"ns", BATTEN_NANOSECONDS}, {0},
};
static const member open_modes[] = {
    {"READ", BATTEN_OPEN_READ}, {"UPDATE", BATTEN_OPEN_UPDATE}, {"CREATE", BATTEN_OPEN_CREATE}, {0},
};
static const member capabilities[] = {
    {"STATED", BATTEN_STORAGE_STATED}, {"OBJECTS", BATTEN_STORAGE_OBJECTS},
    {"IMMUTABLE", BATTEN_STORAGE_IMMUTABLE}, {"HIGH_LATENCY", BATTEN_STORAGE_HIGH_LATENCY}, {0},
};
static const member config_values[] = {
    {"default", BATTEN_CONFIG_DEFAULT}, {"no cache", BATTEN_CONFIG_NO_CACHE}, {0},
};
static const member merging[] = {
    {"always", BATTEN_MERGE_ALWAYS}, {"never", BATTEN_MERGE_NEVER}, {0},
};
static const member formats[] = {
    {"parquet", BATTEN_FORMAT_PARQUET}, {"arrow", BATTEN_FORMAT_ARROW},
    {"arrows", BATTEN_FORMAT_ARROW_STREAM}, {0},
};
static const member compressions[] = {
    {"auto", BATTEN_COMPRESSION_AUTO}, {"none", BATTEN_COMPRESSION_NONE},
    {"zstd", BATTEN_COMPRESSION_ZSTD}, {"lz4", BATTEN_COMPRESSION_LZ4},
    {"snappy", BATTEN_COMPRESSION_SNAPPY}, {"gzip", BATTEN_COMPRESSION_GZIP},
    {"brotli", BATTEN_COMPRESSION_BROTLI}, {0},
};
static const member accesses[] = {
    {"scan", BATTEN_ACCESS_SCAN}, {"take", BATTEN_ACCESS_TAKE}, {0},
};
static const member encodings[] = {
    {"delta", BATTEN_ENCODING_DELTA}, {"byte_stream_split", BATTEN_ENCODING_BYTE_STREAM_SPLIT}, {0},
};
static const member checksums[] = {
    {"auto", BATTEN_CHECKSUMS_AUTO}, {"always", BATTEN_CHECKSUMS_ALWAYS},
    {"never", BATTEN_CHECKSUMS_NEVER}, {0},
};
static const member int96_units[] = {
    {"ns", BATTEN_INT96_NANOSECONDS}, {"us", BATTEN_INT96_MICROSECONDS},
    {"ms", BATTEN_INT96_MILLISECONDS}, {"s", BATTEN_INT96_SECONDS}, {0},
};
static const member comparisons[] = {
    {"==", BATTEN_EQUAL}, {"=", BATTEN_EQUAL}, {"!=", BATTEN_NOT_EQUAL},
    {"<", BATTEN_LESS}, {"<=", BATTEN_LESS_EQUAL}, {">", BATTEN_GREATER},
    {">=", BATTEN_GREATER_EQUAL}, {"in", BATTEN_IN}, {"not in", BATTEN_NOT_IN}, {0},
};
static const member finding_kinds[] = {
    {"damage", BATTEN_FINDING_DAMAGE}, {"uncommitted", BATTEN_FINDING_UNCOMMITTED},
    {"note", BATTEN_FINDING_NOTE}, {0},
};
static const member shuffles[] = {
    {"none", BATTEN_SHUFFLE_NONE}, {"uniform", BATTEN_SHUFFLE_UNIFORM},
    {"blocks", BATTEN_SHUFFLE_BLOCKS}, {0},
};
static const member forms[] = {
    {"VALUES", BATTEN_FORM_VALUES}, {"STACKED", BATTEN_FORM_STACKED},
    {"MASKED", BATTEN_FORM_MASKED}, {"RAGGED", BATTEN_FORM_RAGGED},
    {"PADDED", BATTEN_FORM_PADDED}, {"PADDED_MASKED", BATTEN_FORM_PADDED_MASKED}, {0},
};
/* clang-format on */

#define ENUMERATION(members) {#members, members}

static const struct {
    const char *name;
    const member *members;
} enumerations[] = {
    ENUMERATION(statuses),      ENUMERATION(types),        ENUMERATION(kinds),
    ENUMERATION(dtypes),        ENUMERATION(time_units),   ENUMERATION(open_modes),
    ENUMERATION(formats),       ENUMERATION(compressions), ENUMERATION(merging),
    ENUMERATION(config_values), ENUMERATION(encodings),    ENUMERATION(checksums),
    ENUMERATION(int96_units),   ENUMERATION(comparisons),  ENUMERATION(finding_kinds),
    ENUMERATION(capabilities),  ENUMERATION(shuffles),     ENUMERATION(forms),
    ENUMERATION(accesses),
};

static PyObject *dict_of(const member *members) {
    PyObject *dict = PyDict_New();
    for (; dict && members->name; members++) {
        PyObject *value = PyLong_FromLong(members->value);
        if (!value || PyDict_SetItemString(dict, members->name, value) < 0) Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}

EXT_FUNCTION(enumeration) {
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name)) return NULL;
    for (size_t i = 0; i < sizeof enumerations / sizeof *enumerations; i++) {
        if (strcmp(name, enumerations[i].name) == 0) return dict_of(enumerations[i].members);
    }
    return PyErr_Format(PyExc_KeyError, "there is no enumeration '%s'", name);
}

PyMethodDef ext_enum_functions[] = {EXT_ENTRY(enumeration), {0}};
