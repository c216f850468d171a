/* DELTA_BINARY_PACKED: blocks of bit-packed differences. All sums wrap. */
#ifndef BT_PARQUET_READ_DELTA_H
#define BT_PARQUET_READ_DELTA_H

#include "parquet/read/encodings.h"

/* DELTA_BINARY_PACKED, for a `width` of 4 or 8. Moves `*bytes` past the numbers. */
batten_status bt_pq_decode_deltas(batten_bytes *bytes, size_t count, size_t width, void *out,
                                  batten_error *err);

#endif
