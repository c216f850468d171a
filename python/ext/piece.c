/* Pieces, and handles as bytes. */
#include "ext.h"

/* Takes the pieces over, but not their list. */
static PyObject *wrap_pieces(batten_piece **pieces, size_t count, bool is_wanted) {
    PyObject *list = is_wanted ? PyList_New((Py_ssize_t)count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (!list) {
            batten_piece_release(pieces[i]);
            continue;
        }
        PyObject *piece = ext_wrap(EXT_PIECE, pieces[i]);
        if (!piece || PyList_SetItem(list, (Py_ssize_t)i, piece) < 0) Py_CLEAR(list);
    }
    return list;
}

EXT_FUNCTION(dataset_pieces) {
    const batten_dataset *dataset;
    long long target_bytes;
    ext_selection what;
    if (!PyArg_ParseTuple(args, "O&O&L", ext_to_dataset, &dataset, ext_to_selection, &what,
                          &target_bytes))
        return NULL;
    batten_piece **pieces = NULL;
    size_t count = 0;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_dataset_pieces(dataset, &what.selection, (uint64_t)target_bytes,
                                                 &pieces, &count, &call.err);
    PyObject *list = wrap_pieces(pieces, pieces ? count : 0, ext_end(&call, status));
    batten_free(pieces);
    ext_selection_free(&what);
    return list;
}

EXT_GETTER(piece, path, ext_path(batten_piece_path(piece)))
EXT_GETTER(piece, first_row, PyLong_FromLongLong(batten_piece_first_row(piece)))
EXT_GETTER(piece, length, PyLong_FromLongLong(batten_piece_num_rows(piece)))

EXT_FUNCTION(piece_read) {
    const batten_piece *piece;
    ext_selection what;
    if (!PyArg_ParseTuple(args, "O&O&", ext_to_piece, &piece, ext_to_selection, &what)) return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_piece_read(piece, &what.selection, &table, &call.err);
    PyObject *result = ext_end_with_handle(&call, status, EXT_TABLE, table);
    ext_selection_free(&what);
    return result;
}

#define SERIALIZER(noun)                                                                           \
    EXT_FUNCTION(noun##_serialize) {                                                               \
        const batten_##noun *handle;                                                               \
        if (!PyArg_ParseTuple(args, "O&", ext_to_##noun, &handle)) return NULL;                    \
        uint8_t *bytes = NULL;                                                                     \
        size_t size = 0;                                                                           \
        ext_call call;                                                                             \
        ext_begin(&call, NULL);                                                                    \
        batten_status status = batten_##noun##_serialize(handle, &bytes, &size, &call.err);        \
        return ext_end_with_bytes(&call, status, bytes, size);                                     \
    }

SERIALIZER(schema)
SERIALIZER(table)
SERIALIZER(dataset)
SERIALIZER(column)
SERIALIZER(piece)

#define DESERIALIZER(noun, kind)                                                                   \
    EXT_FUNCTION(noun##_deserialize) {                                                             \
        const uint8_t *data;                                                                       \
        Py_ssize_t size;                                                                           \
        const batten_filesystem *filesystem;                                                       \
        if (!PyArg_ParseTuple(args, "y#O&", &data, &size, ext_to_filesystem, &filesystem)) {       \
            return NULL;                                                                           \
        }                                                                                          \
        batten_##noun *handle = NULL;                                                              \
        ext_call call;                                                                             \
        ext_begin(&call, NULL);                                                                    \
        batten_status status = batten_##noun##_deserialize((batten_bytes){data, (size_t)size},     \
                                                           filesystem, &handle, &call.err);        \
        return ext_end_with_handle(&call, status, kind, handle);                                   \
    }

DESERIALIZER(dataset, EXT_DATASET)
DESERIALIZER(column, EXT_COLUMN)
DESERIALIZER(piece, EXT_PIECE)

EXT_FUNCTION(schema_deserialize) {
    const uint8_t *data;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "y#", &data, &size)) return NULL;
    batten_schema *schema = NULL;
    batten_error err;
    batten_status status =
        batten_schema_deserialize((batten_bytes){data, (size_t)size}, &schema, &err);
    return ext_result(status, &err, EXT_SCHEMA, schema);
}

EXT_FUNCTION(table_deserialize) {
    PyObject *content;
    if (!PyArg_ParseTuple(args, "O", &content)) return NULL;
    batten_bytes bytes;
    void *loan = ext_lend(content, &bytes);
    if (!loan) return NULL;
    batten_table *table = NULL;
    ext_call call;
    ext_begin(&call, NULL);
    batten_status status = batten_table_deserialize(bytes, ext_end_loan, loan, &table, &call.err);
    return ext_end_with_handle(&call, status, EXT_TABLE, table);
}

PyMethodDef ext_piece_functions[] = {
    EXT_ENTRY(dataset_pieces),      EXT_ENTRY(piece_path),
    EXT_ENTRY(piece_first_row),     EXT_ENTRY(piece_length),
    EXT_ENTRY(piece_read),          EXT_ENTRY(schema_serialize),
    EXT_ENTRY(schema_deserialize),  EXT_ENTRY(table_serialize),
    EXT_ENTRY(table_deserialize),   EXT_ENTRY(dataset_serialize),
    EXT_ENTRY(dataset_deserialize), EXT_ENTRY(column_serialize),
    EXT_ENTRY(column_deserialize),  EXT_ENTRY(piece_serialize),
    EXT_ENTRY(piece_deserialize),   {0},
};
