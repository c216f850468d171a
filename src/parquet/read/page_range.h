/* A page range is consecutive data pages of a column chunk, which one thread decodes together. */
#ifndef BT_PARQUET_READ_PAGE_RANGE_H
#define BT_PARQUET_READ_PAGE_RANGE_H

#include "parquet/read/choice.h"

typedef struct bt_pq_page_range {
    bt_span page_numbers;
    /* NULL to decode the pages whole. Otherwise their chosen rows are picked out of them. There is
     * then a choice for each of `page_numbers.count` pages, which need not be consecutive. */
    const bt_pq_choice *choices;
    bool is_cacheable; /* It is a single page, with buffers of its own. */
    /* All its rows are wanted, so an unaligned view, which is copied later, would save nothing. */
    bool is_wholly_wanted;
    uint64_t cost; /* About the bytes that decoding touches; 0 if it was in the cache. */

    /* Set by bt_pq_page_range_load(). */
    bt_pq_page *pages;
    size_t page_count;
    bool uses_dictionary;
    uint64_t expected_rows; /* A guess where the page index has not counted them. */

    /* Where fixed-width values are to go. If it is empty, decoding allocates. */
    bt_buffer output;
    bool has_decompressed_first_page; /* Into `output`. */

    bt_pq_decoded *decoded;
    int64_t first_row;
} bt_pq_page_range;

/* The number of its page `i` in the page index. */
static inline size_t bt_pq_page_number(const bt_pq_page_range *page_range, int64_t i) {
    return page_range->choices ? page_range->choices[i].page
                               : (size_t)(page_range->page_numbers.start + i);
}

/* Where its pages lie, with any that are between them. */
bt_extent bt_pq_page_range_extent(const bt_pq_page_index *index,
                                  const bt_pq_page_range *page_range);

/* If it is a single page, `decoded` is taken from the cache where possible. */
bt_pq_page_range bt_pq_page_range_of(bt_pq_page_index *index, bt_span page_numbers);

/* Gets the pages and parses their headers. Does nothing for a page range that is decoded already.
 */
batten_status bt_pq_page_range_load(const bt_pq_chunk_source *chunk, const bt_pq_page_index *index,
                                    bt_pq_page_range *page_range, batten_error *err);
/* Lets go of the stored pages. */
void bt_pq_page_range_unload(bt_pq_page_range *page_range);

/* Offers a decoded, cacheable page range to the cache. */
void bt_pq_page_range_cache(bt_pq_page_index *index, const bt_pq_page_range *page_range,
                            bool is_wanted_next);

/* If a decoded page range is a view, runs its page's deferred check. If the caller `returns_view`
 * of only a part of the page, and the page's rows are large arrays, the check stays deferred. */
batten_status bt_pq_page_range_check_view(const bt_pq_chunk_source *chunk,
                                          const bt_pq_page_index *index,
                                          const bt_pq_page_range *page_range, bool returns_view,
                                          batten_error *err);

void bt_pq_page_range_end(bt_pq_page_range *page_range);

#endif
