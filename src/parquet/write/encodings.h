/* The encodings that a user must ask for: the deltas, and byte stream split. Each is made from
 * plain values. A failed allocation shows in `out`.
 */
#ifndef BT_PARQUET_WRITE_ENCODINGS_H
#define BT_PARQUET_WRITE_ENCODINGS_H

#include "parquet/write/column.h"

/* The encoding that batten_encoding flags ask for in this column, or else BT_PQ_PLAIN. */
bt_pq_encoding bt_pqw_optional_encoding(const bt_pqw_column *column, uint32_t flags);

/* Appends `count` plain values in an encoding from bt_pqw_optional_encoding(). */
void bt_pqw_put_encoded(bt_pq_encoding encoding, const uint8_t *plain, size_t count, size_t width,
                        bt_vec *out);

#endif
