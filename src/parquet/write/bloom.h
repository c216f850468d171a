/* Making a column chunk's Bloom filter. Each page keeps the hashes of its values when it is
 * encoded, and the filter is made from those once all pages are. */
#ifndef BT_PARQUET_WRITE_BLOOM_H
#define BT_PARQUET_WRITE_BLOOM_H

#include "format_api/column_options.h"
#include "parquet/write/chunk.h"

static inline bool bt_pqw_has_bloom_filter(const bt_pqw_column *column) {
    return column->options->bloom_filter && column->conversion != BT_PQW_NO_VALUES &&
           !bt_why_no_bloom_filter(column->type);
}

/* Sets the page's hashes to those of `count` plain values, if the column has a filter. */
batten_status bt_pqw_hash_values(const bt_pqw_column *column, const uint8_t *plain, size_t count,
                                 bt_pqw_page *page, batten_error *err);

/* Sets the chunk's `bloom_filter`, with its header, and frees the hashes. */
batten_status bt_pqw_make_bloom_filter(bt_pqw_chunk *chunk, batten_error *err);

#endif
