/* Decoding values of a fixed width. */
#ifndef BT_PARQUET_READ_FIXED_H
#define BT_PARQUET_READ_FIXED_H

#include "parquet/read/encodings.h"

/* For a leaf with a decoded width. A page may have been decompressed into `out` itself, if it holds
 * verbatim values or dictionary indices. */
batten_status bt_pq_decode_fixed(const bt_pq_field *leaf, bt_pq_encoded values,
                                 const bt_pq_dictionary *dictionary, bt_pq_budget *budget,
                                 uint8_t *out, batten_error *err);
/* Copies the entry of `width` bytes that each of the page's indices stands for. */
batten_status bt_pq_decode_indexed(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                   size_t width, uint8_t *out, batten_error *err);

#endif
