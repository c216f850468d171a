/* Lazy columns: one field of a dataset, taken out of the structs and lists that lead to it. */
#ifndef BT_DATASET_READ_COLUMN_H
#define BT_DATASET_READ_COLUMN_H

#include "batten/column.h"
#include "dataset/read/read.h"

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

#endif
