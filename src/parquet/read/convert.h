/* Values whose Arrow form differs from their plain one. None is ever wrapped to fit. */
#ifndef BT_PARQUET_READ_CONVERT_H
#define BT_PARQUET_READ_CONVERT_H

#include "parquet/read/encodings.h"

/* The bytes of one decoded value, where a boolean takes one; 0 for byte arrays and nulls. */
size_t bt_pq_decoded_width(const bt_pq_field *leaf);
/* Whether it is read in seconds, and stored in milliseconds. */
static inline bool bt_pq_is_rescaled(const bt_pq_field *leaf) {
    return leaf->node->logical.kind == BT_PQ_LOGICAL_TIMESTAMP &&
           leaf->node->logical.unit != leaf->schema->unit;
}

/* Whether it is an 8- or 16-bit integer, which Parquet stores in 32. */
static inline bool bt_pq_is_narrowed(const bt_pq_field *leaf) {
    return bt_is_integer(leaf->schema->type) && bt_pq_decoded_width(leaf) < sizeof(int32_t);
}

/* Whether its plain values are its decoded values. */
bool bt_pq_is_verbatim(const bt_pq_field *leaf);

/* From plain values, which are not verbatim, to decoded ones. */
batten_status bt_pq_convert(const bt_pq_field *leaf, const uint8_t *plain, size_t count,
                            uint8_t *out, batten_error *err);
/* From a big-endian number of any size to a decimal of `width` bytes. */
batten_status bt_pq_convert_decimal(batten_bytes stored, size_t width, uint8_t *out,
                                    batten_error *err);

#endif
