/* The sort order that a row group's entry states. */
#ifndef BT_PARQUET_SORT_KEYS_H
#define BT_PARQUET_SORT_KEYS_H

#include "parquet/metadata.h"

enum { BT_PQ_SORTING_FIELD = 4 }; /* Of the RowGroup struct. */

typedef struct bt_pq_sort_key {
    size_t column;
    bool descending, nulls_first;
} bt_pq_sort_key;

/* Appends the row group's keys. They end before the first that is malformed or names no column. */
batten_status bt_pq_sort_keys_parse(const bt_pq_metadata *file, size_t row_group, bt_vec *out,
                                    batten_error *err);

#endif
