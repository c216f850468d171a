/* The decisions that are made once for a column chunk: whether it is mappable, where its pages
 * begin, its encoding, and its codec. */
#ifndef BT_PARQUET_WRITE_PREPARE_H
#define BT_PARQUET_WRITE_PREPARE_H

#include "parquet/write/chunk.h"

/* Sets `estimated_size`, `value_count` and `is_mappable`. This reads offsets and at most a sample
 * of the values, so it is cheap enough to run before the number of threads is chosen. */
batten_status bt_pqw_chunk_estimate(bt_pqw_chunk *chunk, bt_pqw_rows rows, batten_access access,
                                    batten_error *err);

/* Divides an estimated chunk into pages, and chooses its encoding and codec. The pages that had to
 * be encoded in order to choose keep their bodies. */
batten_status bt_pqw_chunk_prepare(bt_pqw_chunk *chunk, bt_pqw_rows rows, batten_access access,
                                   batten_error *err);

#endif
