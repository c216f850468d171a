/* The sort order that a row group states.
 *
 * Readers skip rows on its word, so it is never taken on trust. Whether it comes from the options
 * or from the rows' earlier file, the rows of each new row group are checked against it. */
#ifndef BT_PARQUET_WRITE_SORTING_H
#define BT_PARQUET_WRITE_SORTING_H

#include "parquet/sort_keys.h"
#include "parquet/write/chunk.h"
#include "parquet/write/thrift_writer.h"

/* Appends a bt_pq_sort_key for each column whose options make it one, in their order. */
batten_status bt_pqw_sort_keys_of(const bt_pqw_column *columns, size_t count, bt_vec *out,
                                  batten_error *err);

/* Counts the leading keys that the rows are really sorted by. A NaN is in no order. */
batten_status bt_pqw_count_sorted_keys(const bt_pqw_column *columns, const bt_vec *keys,
                                       bt_pqw_rows rows, size_t *out, batten_error *err);

/* Adds the field `sorting_columns` to a RowGroup struct, unless there are no keys. */
void bt_pqw_put_sort_keys(bt_thrift_writer *entry, const bt_pq_sort_key *keys, size_t count);

#endif
