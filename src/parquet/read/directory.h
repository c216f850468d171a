/* Where a column chunk's pages lie, and which rows they hold. */
#ifndef BT_PARQUET_READ_DIRECTORY_H
#define BT_PARQUET_READ_DIRECTORY_H

#include "parquet/read/cache.h"
#include "parquet/read/encodings.h"
#include "parquet/read/page.h"

typedef struct bt_pq_listing {
    bt_extent extent;
    atomic_int_least64_t first_row; /* How many rows start before the page. */
    atomic_bool has_head;           /* It starts inside a row. */
    atomic_bool is_announced;
    bt_pq_cache_slot strip, layers; /* The whole page, or its levels alone. */
} bt_pq_listing;

/* Shared; ends with bt_release(). Without an offset index, only its levels tell how many rows a
 * page of lists holds. They are counted as far as needed, and every thread finds the same. */
typedef struct bt_pq_directory {
    bt_extent dictionary_page; /* Empty if there is none. */
    bt_pq_cache_slot dictionary;
    bool is_from_index;
    atomic_size_t counted; /* These pages' heads are known, and the first row of one more. */
    size_t page_count;     /* Of data pages. */
    bt_pq_listing pages[]; /* One more than that. */
} bt_pq_directory;

/* Builds one from the page headers. */
batten_status bt_pq_directory_hop(const bt_pq_access *access, bt_pq_directory **out,
                                  batten_error *err);

/* Lends the one that the reader keeps, or NULL. */
bt_pq_directory *bt_pq_directory_kept(const bt_pq_access *access);
/* A new reference to the one that the reader keeps, built now if need be. */
batten_status bt_pq_directory_get(const bt_pq_access *access, bt_pq_directory **out,
                                  batten_error *err);

/* Finds the pages that hold `rows`, which are in bounds and not empty. */
batten_status bt_pq_directory_find(const bt_pq_access *access, bt_pq_directory *directory,
                                   bt_span rows, bt_span *pages, batten_error *err);

/* Checks that `strip`, decoded from `pages` and starting at `first_row`, is as listed. */
batten_status bt_pq_directory_check(const bt_pq_access *access, const bt_pq_directory *directory,
                                    bt_span pages, int64_t first_row, const bt_pq_strip *strip,
                                    batten_error *err);

#endif
