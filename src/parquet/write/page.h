/* Encoding a page, and finishing it: compression and the CRC. All pages are V1, which every reader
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
/* Copies the values of the page that was shredded last, in the plain encoding. `*out` is valid
 * until the scratch is used again. */
batten_status bt_pqw_page_values(bt_pqw_scratch *scratch, const uint8_t **out, batten_error *err);

/* Appends a data page's levels and values to the empty `body`. The chunk has no dictionary. */
batten_status bt_pqw_page_encode(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                 bt_pqw_scratch *scratch, bt_vec *body, batten_error *err);

/* What follows a page's header in the file. Starts as {0}, and serves one page after another. */
typedef struct bt_pqw_payload {
    bt_vec bytes;
    /* The values of a mappable page may follow those bytes, in one of two forms. */
    bt_buffer copied_values;
    bt_vec uncopied_values; /* batten_bytes in the caller's arrays, too many to copy at once. */
    size_t large_size;      /* Of those values, even after they were copied after all; else 0. */
} bt_pqw_payload;

void bt_pqw_payload_free(bt_pqw_payload *payload);

/* Makes the payload, and sets the page's sizes and CRC. It encodes the page first, unless that was
 * done while the chunk was prepared. Uncopied values are not in the CRC yet. */
batten_status bt_pqw_page_finish(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                 bt_pqw_scratch *scratch, bt_pqw_payload *out, batten_error *err);

/* Replaces the uncopied values with a copy, and adds them to the CRC. */
batten_status bt_pqw_payload_copy(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                  bt_pqw_payload *payload, batten_error *err);

typedef struct bt_pqw_value_observer {
    const bt_pqw_column *column;
    bt_pqw_page *page;
} bt_pqw_value_observer;

/* A bt_copy_observer that adds a mappable page's values to its CRC and to its count of NaNs. */
void bt_pqw_observe_values(void *observer, batten_bytes copy);

#endif
