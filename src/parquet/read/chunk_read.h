/* Reading some rows of one column chunk. It is planned (chunk_plan.h), run, and ended. Each chunk
 * read has its own row ranges and needs no other column. Messages name the column. */
#ifndef BT_PARQUET_READ_CHUNK_READ_H
#define BT_PARQUET_READ_CHUNK_READ_H

#include "parquet/read/encodings.h"
#include "parquet/read/page_range.h"
#include "parquet/read/siblings.h"

typedef struct bt_pq_chunk_read {
    /* Set by the caller. */
    bt_pq_chunk_source chunk;
    const bt_read_request *request;
    const bt_row_range *ranges; /* Those of the request that lie in this chunk. */
    size_t range_count;
    const bt_field_tests *tests; /* If set, the rows are tested (match.h) and not returned. */
    uint8_t *keep;               /* Where their verdicts go. */
    bt_pq_siblings siblings;     /* The first of several siblings holds this for all. */

    /* Set by planning. */
    bt_pq_page_index *index;
    bt_vec choices; /* If rows are tested, or picked out of their pages. */
    /* Planning puts these in place of a range that has chosen rows. If those are picked, it is the
     * one range of their ranks, by which the page ranges number them. Otherwise it is their runs.
     */
    bt_vec own_ranges;
    bool passes_through; /* It filters many rows, whose pages are not worth caching. */
    bt_vec page_ranges;
    uint64_t cost; /* About the bytes that running it will touch. */
    bt_pq_dictionary *dictionary;

    /* The wanted rows in order, as pointers to bt_pq_decoded. There are several only where one
     * would overflow 32-bit offsets, or would need its strings copied together. */
    bt_vec results;
} bt_pq_chunk_read;

static inline bool bt_pq_reads_whole_chunk(const bt_pq_chunk_read *read) {
    return read->ranges->count == read->chunk.row_count && !read->ranges->chosen && !read->tests;
}

/* Whether each page is decoded, and returned, by itself. */
static inline bool bt_pq_goes_by_page(const bt_pq_chunk_read *read) {
    return read->request->prefers_views && read->range_count == 1 && read->choices.size == 0 &&
           read->chunk.codec == BT_CODEC_NONE &&
           bt_layout_of(read->chunk.column->field->schema) == BT_LAYOUT_FIXED;
}

/* About the bytes that decoding these pages whole will touch. */
uint64_t bt_pq_pages_cost(const bt_pq_chunk_read *read, bt_span pages);

/* Decodes the page ranges, and joins the wanted rows into `results`. `cost_per_thread` is the cost
 * of all chunks that run beside this one, divided by `threads`. A chunk that is large next to that
 * decodes on several threads. */
batten_status bt_pq_chunk_run(bt_pq_chunk_read *read, int threads, uint64_t cost_per_thread,
                              batten_error *err);

/* Ends a chunk read at any step. */
void bt_pq_chunk_read_end(bt_pq_chunk_read *read);

#endif
