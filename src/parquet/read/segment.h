/* A segment is consecutive data pages of one column chunk, which one thread decodes together. */
#ifndef BT_PARQUET_READ_SEGMENT_H
#define BT_PARQUET_READ_SEGMENT_H

#include "parquet/read/page_index.h"

typedef struct bt_pq_segment {
    bt_span page_numbers;
    bool is_cacheable;     /* It is a single page, with buffers of its own. */
    bool is_wholly_wanted; /* So an unaligned view, which is copied in the end, would save nothing.
                            */
    uint64_t cost;         /* About the bytes that decoding touches; 0 if it was in the cache. */

    /* Set by bt_pq_segment_load(). */
    bt_pq_page *pages;
    size_t page_count;
    bool uses_dictionary;
    uint64_t expected_rows; /* A guess where the page index has not counted them. */

    /* Where fixed-width values are to go. If it is empty, decoding allocates. */
    bt_buffer output;
    bool has_decompressed_first_page; /* Into `output`. */

    bt_pq_decoded *decoded;
    int64_t first_row;
} bt_pq_segment;

/* A segment of these pages. If it is one page, `decoded` is taken from the cache where possible. */
bt_pq_segment bt_pq_segment_of(bt_pq_page_index *index, bt_span page_numbers);

/* Gets the pages and parses their headers. Does nothing for a segment that is decoded already. */
batten_status bt_pq_segment_load(const bt_pq_chunk_source *chunk, const bt_pq_page_index *index,
                                 bt_pq_segment *segment, batten_error *err);
/* Lets go of the stored pages. */
void bt_pq_segment_unload(bt_pq_segment *segment);

/* Offers a decoded, cacheable segment to the cache. */
void bt_pq_segment_cache(bt_pq_page_index *index, const bt_pq_segment *segment,
                         bool is_wanted_next);

/* If a decoded segment is a view, runs its page's deferred check. If the caller `returns_view` of
 * only a part of the page, and the page's rows are large arrays, the check stays deferred. */
batten_status bt_pq_segment_check_view(const bt_pq_chunk_source *chunk,
                                       const bt_pq_page_index *index, const bt_pq_segment *segment,
                                       bool returns_view, batten_error *err);

void bt_pq_segment_end(bt_pq_segment *segment);

#endif
