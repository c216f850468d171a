/* Encoding a page, and packing it: compression and the CRC. All pages are V1, which every reader
 * takes and which lets a row go on in the next page. */
#ifndef BT_PARQUET_WRITE_PAGE_H
#define BT_PARQUET_WRITE_PAGE_H

#include "parquet/write/chunk.h"

/* One thread's working memory. Starts as {0}. */
typedef struct bt_pqw_scratch {
    bt_pqw_shredder shredder;
    bt_vec plain, body;
} bt_pqw_scratch;

void bt_pqw_scratch_free(bt_pqw_scratch *scratch);

/* Appends a data page's levels to the empty `body`, and leaves its values in the shredder. */
batten_status bt_pqw_page_shred(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                bt_pqw_scratch *scratch, bt_vec *body, batten_error *err);
/* After that, lends the plain values until the scratch is used again. */
batten_status bt_pqw_page_values(bt_pqw_scratch *scratch, const uint8_t **out, batten_error *err);

/* Appends a data page's levels and values to the empty `body`, unless it has a dictionary. */
batten_status bt_pqw_page_encode(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                 bt_pqw_scratch *scratch, bt_vec *body, batten_error *err);

/* What follows a page's header in the file. Starts as {0}, and serves one page after another. */
typedef struct bt_pqw_payload {
    bt_vec bytes;
    bt_vec borrowed; /* Then these batten_bytes, which lie in the caller's arrays. */
} bt_pqw_payload;

/* Encodes the page too, if that is still to do. */
batten_status bt_pqw_page_finish(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                 bt_pqw_scratch *scratch, bt_pqw_payload *out, batten_error *err);

/* Replaces what is in `out` with `plain`, compressed. */
batten_status bt_pqw_compress(bt_pq_codec codec, batten_bytes plain, bt_vec *out,
                              batten_error *err);

#endif
