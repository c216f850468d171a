/* The header of a .npy file: a Python literal that gives the element type, the order and the shape.
 * It is parsed as data, and never evaluated. */
#ifndef BT_NPY_HEADER_H
#define BT_NPY_HEADER_H

#include "base/vec.h"
#include "batten/tensor.h"

#define BT_NPY_MAGIC "\x93NUMPY"
/* Schema metadata: the file's arrays are one row, rather than rows along their first axis. */
#define BT_NPY_ROWS_KEY "numpy.rows"
#define BT_NPY_ONE_ROW "one"

enum { BT_NPY_MAX_HEADER = 1 << 20 };

typedef enum bt_npy_kind {
    BT_NPY_NUMBER, /* Times too. */
    BT_NPY_TEXT,   /* UTF-32, padded with zeros. */
    BT_NPY_BYTES,  /* Padded with zeros. */
    BT_NPY_RAW,
    BT_NPY_RECORD
} bt_npy_kind;

/* A whole array, or a field of a structured one: elements of one type, in some shape. */
typedef struct bt_npy_field {
    const char *name;
    bt_npy_kind kind;
    batten_dtype dtype;
    bool is_big_endian;
    /* A stored time counts this many of `dtype`'s unit, or of months if `in_months`. */
    int64_t time_step;
    bool in_months;

    uint64_t element_size;
    uint64_t offset; /* Within the record that holds the field. */
    int32_t rank;
    int64_t shape[BATTEN_MAX_RANK];
    struct bt_npy_field *first_child, *next;
} bt_npy_field;

typedef struct bt_npy_header {
    bt_npy_field *array;
    bool is_fortran;
    uint64_t data_size; /* As the header claims. */
} bt_npy_header;

/* `text` is Latin-1 before version 3 of the format, and then UTF-8. */
batten_status bt_npy_parse_header(batten_bytes text, bool is_utf8, bt_arena *arena,
                                  bt_npy_header *out, batten_error *err);
/* Appends all that comes before the elements of a little-endian array in C order. */
void bt_npy_write_header(const bt_npy_field *array, bt_vec *out);

/* The bytes of all of the field's elements; false if that is beyond int64. */
bool bt_npy_field_size(const bt_npy_field *field, uint64_t *out);

#endif
