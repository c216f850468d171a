/* Indexing inside one value, through list levels and tensor axes. Levels are followed as runs of
 * rows, so that only the final elements are copied, and not even those if they lie together. */
#ifndef BT_DATASET_READ_NARROW_H
#define BT_DATASET_READ_NARROW_H

#include "batten/column.h"
#include "dataset/dataset.h"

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

/* The same without reading the whole value. `*out` stays NULL if that is not possible. */
batten_status bt_narrow_stored(const bt_cell *cell, bt_indices indices, batten_array **out,
                               batten_error *err);

#endif
