/* Decoding byte arrays. */
#ifndef BT_PARQUET_READ_STRINGS_H
#define BT_PARQUET_READ_STRINGS_H

#include "parquet/read/encodings.h"

/* Where byte arrays go. Their 32-bit offsets may wrap around. No single value is that long, so
 * 64-bit offsets can be recovered from the differences. */
typedef struct bt_pq_strings {
    bt_buffer data; /* Its size is the capacity. */
    size_t size;
    bt_pq_budget *budget;
} bt_pq_strings;

/* Appends the bytes to `out`. `offsets[0]` is set already, and the next `count` are stored. Text is
 * checked if `is_text`. `dictionary` is for the encodings that use one. */
batten_status bt_pq_decode_strings(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                   bool is_text, uint32_t *offsets, bt_pq_strings *out,
                                   batten_error *err);

#endif
