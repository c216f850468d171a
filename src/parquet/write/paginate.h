/* Cutting a column chunk into pages, by offsets alone wherever the arrays have them. */
#ifndef BT_PARQUET_WRITE_PAGINATE_H
#define BT_PARQUET_WRITE_PAGINATE_H

#include "parquet/write/chunk.h"

/* Upper bounds on what some rows hold of one column. */
typedef struct bt_pqw_estimate {
    uint64_t size; /* The bytes of levels and plain values, and at least one for each level. */
    uint64_t values;
} bt_pqw_estimate;

/* It may stop early once the size is over `limit`. */
bt_pqw_estimate bt_pqw_estimate_slice(const bt_pqw_column *column, bt_pqw_slice slice,
                                      uint64_t limit);

/* Sets the chunk's slices and data pages. BATTEN_LIMIT for a value that no page can hold. */
batten_status bt_pqw_paginate(bt_pqw_chunk *chunk, bt_pqw_rows rows, batten_error *err);

#endif
