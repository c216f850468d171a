/* A page header can claim billions of values. This tests such a count before memory is allocated
 * for it. */
#ifndef BT_PARQUET_READ_VALUE_COUNTS_H
#define BT_PARQUET_READ_VALUE_COUNTS_H

#include "parquet/read/page.h"

/* BATTEN_CORRUPT if the pages claim much memory, and one lacks the levels or values for that. Only
 * pages that claim far more than their size are looked into, so this costs next to nothing. */
batten_status bt_pq_check_value_counts(const bt_pq_chunk_source *chunk, const bt_pq_page *pages,
                                       size_t count, batten_error *err);

#endif
