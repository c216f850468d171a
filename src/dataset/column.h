/* The inside of a lazy column. */
#ifndef BT_DATASET_COLUMN_H
#define BT_DATASET_COLUMN_H

#include "batten/column.h"
#include "dataset/read.h"

/* Shared and immutable. */
struct batten_column {
    batten_dataset *dataset;
    bt_fields fields; /* The rows' structs and lists, down to just this field. */
    batten_schema *schema;
    bt_stride rows;
    size_t depth;
    const char *names[]; /* Lent by the fields' schema. */
};

batten_status bt_column_at(const batten_dataset *dataset, batten_field_path path, bt_stride rows,
                           batten_column **out, batten_error *err);
/* As bt_table_finish(), for the column's values within rows that were read with its fields. */
batten_status bt_column_table(batten_status status, const batten_column *column,
                              bt_array_list *rows, batten_table **out, batten_error *err);

/* narrow.c */

typedef struct bt_indices {
    const batten_index *items;
    size_t count;
} bt_indices;

/* Applies indices to the one value of `value`, as batten_column_value() does. */
batten_status bt_narrow(const batten_array *value, bt_indices indices, batten_array **out,
                        batten_error *err);

/* One row's value in a file. `field` leads to it through structs. */
typedef struct bt_cell {
    const bt_reader *reader;
    int64_t batch, row;
    bt_field_path field;
    const batten_schema *schema;
} bt_cell;

/* The same without reading the whole value. `*out` stays NULL where there is no such way. */
batten_status bt_narrow_stored(const bt_cell *cell, bt_indices indices, batten_array **out,
                               batten_error *err);

#endif
