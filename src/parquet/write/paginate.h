/* Dividing a column chunk into pages. Sizes are estimated from offsets, without encoding anything.
 */
#ifndef BT_PARQUET_WRITE_PAGINATE_H
#define BT_PARQUET_WRITE_PAGINATE_H

#include "parquet/write/chunk.h"

/* Upper bounds on what a slice holds of one column. */
typedef struct bt_pqw_estimate {
    /* The bytes of its levels and plain values. Each level counts as at least one byte, which
     * limits the number of nulls in a page. */
    uint64_t size;
    uint64_t values;
} bt_pqw_estimate;

/* Once the size is known to exceed `limit`, this may stop counting and give `limit` + 1. */
bt_pqw_estimate bt_pqw_estimate_slice(const bt_pqw_chunk *chunk, bt_pqw_slice slice,
                                      uint64_t limit);

typedef struct bt_pqw_page_limits {
    uint64_t size; /* As bt_pqw_estimate counts it. Only a page of one value or row exceeds it. */
    int64_t rows;
} bt_pqw_page_limits;

/* Sets the chunk's slices and data pages. The column's options override the limits.
 * BATTEN_LIMIT for a value that no page can hold. */
batten_status bt_pqw_paginate(bt_pqw_chunk *chunk, bt_pqw_rows rows, bt_pqw_page_limits limits,
                              batten_error *err);

#endif
