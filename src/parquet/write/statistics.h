/* The bounds and counts of a page's values, and of a column chunk's. */
#ifndef BT_PARQUET_WRITE_STATISTICS_H
#define BT_PARQUET_WRITE_STATISTICS_H

#include "parquet/write/column.h"

/* Longer strings and bytes are cut to a bound of this size. */
enum { BT_PQW_MAX_BOUND_SIZE = 64 };

/* A plain value, without a length in front. */
typedef struct bt_pqw_bound {
    uint8_t bytes[BT_PQW_MAX_BOUND_SIZE];
    uint8_t size;
    bool is_exact;
} bt_pqw_bound;

/* Merging two states gives the later one. */
typedef enum bt_pqw_bounds_state {
    BT_PQW_NOTHING_TO_BOUND, /* Every value is null or NaN. */
    BT_PQW_BOUNDED,
    BT_PQW_UNKNOWN_BOUNDS
} bt_pqw_bounds_state;

/* Starts as {0}. */
typedef struct bt_pqw_statistics {
    bt_pqw_bounds_state state;
    bt_pqw_bound min, max;
    int64_t null_count, nan_count;
} bt_pqw_statistics;

static inline batten_bytes bt_pqw_bound_bytes(const bt_pqw_bound *bound) {
    return (batten_bytes){bound->bytes, bound->size};
}

/* Sets every member but `null_count`, from `count` plain values. If they have a fixed width, at
 * least 8 readable bytes must follow them. */
void bt_pqw_find_bounds(const bt_pqw_column *column, const uint8_t *plain, size_t count,
                        bt_pqw_statistics *out);
/* Counts the NaNs among plain floats that are `width` bytes wide. */
int64_t bt_pqw_count_nans(batten_bytes plain, size_t width);
void bt_pqw_merge_statistics(const bt_pqw_column *column, const bt_pqw_statistics *part,
                             bt_pqw_statistics *whole);
/* Negative, zero or positive, in the column's order. */
int bt_pqw_compare_bounds(const bt_pqw_column *column, const bt_pqw_bound *a,
                          const bt_pqw_bound *b);

#endif
