/* Testing a page header's count of values, before memory is taken on its word. */
#ifndef BT_PARQUET_READ_CLAIMS_H
#define BT_PARQUET_READ_CLAIMS_H

#include "parquet/read/page.h"

/* BATTEN_CORRUPT if the pages claim much memory, and one lacks the levels or values for that. Only
 * pages that claim far more than their size are looked into, so this costs next to nothing. */
batten_status bt_pq_check_claims(const bt_pq_access *access, const bt_pq_page *pages, size_t count,
                                 batten_error *err);

#endif
