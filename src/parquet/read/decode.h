/* Decoding a loaded page range. Each page's levels extend the nesting. Its values are decoded
 * without gaps into one output buffer, and are then spread out to leave room for the nulls. */
#ifndef BT_PARQUET_READ_DECODE_H
#define BT_PARQUET_READ_DECODE_H

#include "parquet/read/encodings.h"
#include "parquet/read/page_range.h"

/* The size of `output` that a page range of fixed-width values needs. It is exact where the levels
 * are cheap to count, and otherwise an upper bound. It is not for chosen rows of lists. */
uint64_t bt_pq_output_size(const bt_pq_chunk_source *chunk, const bt_pq_page_range *page_range);

/* Optional, and needs no dictionary. If the first page is a large one of dictionary indices,
 * decompresses it into the page range's `output`. */
batten_status bt_pq_decompress_first_page(const bt_pq_chunk_source *chunk,
                                          bt_pq_page_range *page_range, batten_error *err);

/* Sets `page_range->decoded`, and unloads the pages. `dictionary` is NULL if the chunk has none.
 * If it holds verdicts, those go to the page range's `output`, and only the levels are decoded. */
batten_status bt_pq_decode(const bt_pq_chunk_source *chunk, bt_pq_page_range *page_range,
                           const bt_pq_dictionary *dictionary, batten_error *err);

#endif
