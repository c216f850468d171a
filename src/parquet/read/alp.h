/* ALP, the encoding of Afroozeh, Kuffo and Boncz as Parquet specifies it: vectors of floats, stored
 * as bit-packed decimal integers, with exceptions beside them. */
#ifndef BT_PARQUET_READ_ALP_H
#define BT_PARQUET_READ_ALP_H

#include "parquet/read/encodings.h"

/* ALP, for a `width` of 4 or 8. */
batten_status bt_pq_decode_alp(batten_bytes bytes, size_t count, size_t width, uint8_t *out,
                               batten_error *err);

#endif
