/* A page that no footer describes, and what can be told from its bytes alone. */
#ifndef BT_PARQUET_SALVAGE_FOUND_PAGE_H
#define BT_PARQUET_SALVAGE_FOUND_PAGE_H

#include "parquet/metadata.h"
#include "parquet/page_header.h"

enum { BT_PQ_ANY_CODEC = -1 };

/* A page as read for one column. */
typedef struct bt_pq_page_fit {
    bool fits;          /* Its levels and values are well-formed for the column. */
    bool continues_row; /* Its first level starts no row. */
    int32_t codec;      /* BT_PQ_ANY_CODEC if the page does not tell. */
    int64_t row_count;
    int64_t entries_used; /* How many the dictionary must have. */
} bt_pq_page_fit;

typedef struct bt_pq_found_page {
    uint64_t offset;
    bt_pq_page_header header;
    const uint8_t *stored;
    bool ends_chunk;                 /* What follows it says so. */
    const bt_pq_node *fitted_column; /* The last that it was tried for, and the outcome. */
    bt_pq_page_fit fit;
} bt_pq_found_page;

static inline uint64_t bt_pq_found_page_end(const bt_pq_found_page *page) {
    return page->offset + (uint64_t)page->header.header_size + (uint64_t)page->header.stored_size;
}

static inline bool bt_pq_found_page_has_indices(const bt_pq_found_page *page) {
    return bt_pq_is_data_page(&page->header) && (page->header.encoding == BT_PQ_RLE_DICTIONARY ||
                                                 page->header.encoding == BT_PQ_PLAIN_DICTIONARY);
}

/* Sets `page->fit`. It errs towards fitting: that can only make a row group doubtful, whereas a
 * page wrongly refused could leave a false reading as the only one. */
batten_status bt_pq_fit_page(bt_pq_found_page *page, const bt_pq_node *column, uint64_t max_size,
                             bt_vec *scratch, batten_error *err);

#endif
