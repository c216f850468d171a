/* Planning a chunk read: which pages it needs, and how they are decoded. The steps come in the
 * order declared. */
#ifndef BT_PARQUET_READ_CHUNK_PLAN_H
#define BT_PARQUET_READ_CHUNK_PLAN_H

#include "parquet/read/chunk_read.h"

/* Estimates how many bytes planning will touch. */
uint64_t bt_pq_chunk_planning_cost(const bt_pq_chunk_read *read);
/* Requests what planning will read: the offset index, or else the chunk for its page headers. */
void bt_pq_chunk_prefetch_index(bt_pq_chunk_read *read, bt_pq_prefetch *prefetch);
/* Finds the pages that hold the rows, and groups them into page ranges. */
batten_status bt_pq_chunk_plan(bt_pq_chunk_read *read, batten_error *err);
/* Requests the pages that are not in the cache. */
void bt_pq_chunk_prefetch_pages(bt_pq_chunk_read *read, bt_pq_prefetch *prefetch);

#endif
