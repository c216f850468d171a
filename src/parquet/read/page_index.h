/* Where a column chunk's pages lie, and which rows they hold. This is the file's offset index where
 * it has a usable one, and is otherwise built from the page headers. */
#ifndef BT_PARQUET_READ_PAGE_INDEX_H
#define BT_PARQUET_READ_PAGE_INDEX_H

#include "base/cache.h"
#include "parquet/read/page.h"

typedef struct bt_pq_page_entry {
    bt_extent extent;
    atomic_int_least64_t first_row; /* How many rows start before the page. */
    atomic_bool starts_inside_row;
    atomic_bool is_advised;        /* By bt_pq_advise_needed(). */
    atomic_bool was_picked;        /* Chosen rows have been decoded from it. */
    bt_cache_slot decoded, levels; /* The whole page decoded, or only its levels. */
} bt_pq_page_entry;

/* Shared; ends with bt_release().
 *
 * The header of a page of lists does not say how many rows it holds: only its levels do. Without an
 * offset index, such pages are counted in order, as far as a read needs. Threads may count at the
 * same time, since they all store the same numbers. */
typedef struct bt_pq_page_index {
    bt_extent dictionary_page; /* Empty if there is none. */
    bt_cache_slot dictionary;
    bool is_from_offset_index;
    /* This many pages have been counted. `first_row` is known for them and for the next one. */
    atomic_size_t counted;
    size_t page_count;        /* Of data pages. */
    bt_pq_page_entry pages[]; /* With one more at the end, whose `first_row` is the row count. */
} bt_pq_page_index;

/* Builds one that the reader does not keep. */
batten_status bt_pq_page_index_from_headers(const bt_pq_chunk_source *chunk, bt_pq_page_index **out,
                                            batten_error *err);

/* Lends the one that the reader keeps, or NULL. */
bt_pq_page_index *bt_pq_page_index_kept(const bt_pq_chunk_source *chunk);
/* A new reference to the one that the reader keeps, built now if need be. */
batten_status bt_pq_page_index_get(const bt_pq_chunk_source *chunk, bt_pq_page_index **out,
                                   batten_error *err);

/* Counts the rows of further pages, until `row` is known to start in one of them. */
batten_status bt_pq_page_index_count(const bt_pq_chunk_source *chunk, bt_pq_page_index *index,
                                     int64_t row, batten_error *err);
/* The page in which `row` starts, once the index has been counted that far. */
size_t bt_pq_page_index_search(const bt_pq_page_index *index, int64_t row);

/* Finds the pages that hold `rows`, which are in bounds and not empty. */
batten_status bt_pq_page_index_find(const bt_pq_chunk_source *chunk, bt_pq_page_index *index,
                                    bt_span rows, bt_span *pages, batten_error *err);

/* Where one or more consecutive pages lie. */
bt_extent bt_pq_page_index_extent(const bt_pq_page_index *index, bt_span pages);

/* Checks that `pages`, which start at `first_row`, decoded to the rows that the index expects. */
batten_status bt_pq_page_index_check(const bt_pq_chunk_source *chunk, const bt_pq_page_index *index,
                                     bt_span pages, int64_t first_row, const bt_pq_decoded *decoded,
                                     batten_error *err);

#endif
