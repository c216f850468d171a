/* Reading some rows of one column chunk. The steps come in the order declared. Each chunk read has
 * its own row ranges and needs no other column. Messages name the column. */
#ifndef BT_PARQUET_READ_CHUNK_READ_H
#define BT_PARQUET_READ_CHUNK_READ_H

#include "parquet/read/encodings.h"
#include "parquet/read/page_range.h"

typedef struct bt_pq_chunk_read {
    /* Set by the caller. */
    bt_pq_chunk_source chunk;
    const bt_read_request *request;
    const bt_row_range *ranges; /* Those of the request that lie in this chunk. */
    size_t range_count;

    /* Set by planning. */
    bt_pq_page_index *index;
    bt_vec page_ranges;
    uint64_t cost; /* About the bytes that running it will touch. */
    bt_pq_dictionary *dictionary;

    /* The wanted rows in order, as pointers to bt_pq_decoded. There are several only where one
     * would overflow 32-bit offsets, or would need its strings copied together. */
    bt_vec results;
} bt_pq_chunk_read;

/* Estimates how many bytes planning will touch. */
uint64_t bt_pq_chunk_planning_cost(const bt_pq_chunk_read *read);
/* Requests what planning will read: the offset index, or else the chunk for its page headers. */
void bt_pq_chunk_prefetch_index(bt_pq_chunk_read *read, bt_pq_prefetch *prefetch);
/* Finds the pages that hold the rows, and groups them into page ranges. */
batten_status bt_pq_chunk_plan(bt_pq_chunk_read *read, batten_error *err);
/* Requests the pages that are not in the cache. */
void bt_pq_chunk_prefetch_pages(bt_pq_chunk_read *read, bt_pq_prefetch *prefetch);

/* Decodes the page ranges, and joins the wanted rows into `results`. `cost_per_thread` is the cost
 * of all chunks that run beside this one, divided by `threads`. A chunk that is large next to that
 * decodes on several threads. */
batten_status bt_pq_chunk_run(bt_pq_chunk_read *read, int threads, uint64_t cost_per_thread,
                              batten_error *err);

/* Ends a chunk read at any step. */
void bt_pq_chunk_read_end(bt_pq_chunk_read *read);

#endif
