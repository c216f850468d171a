/* Compressing bytes with a Parquet codec. */
#ifndef BT_PARQUET_WRITE_COMPRESS_H
#define BT_PARQUET_WRITE_COMPRESS_H

#include "base/vec.h"
#include "codec/compress.h"
#include "parquet/spec.h"

/* Replaces what is in `out` with `bytes`, compressed. */
batten_status bt_pqw_compress(bt_pq_codec codec, int level, batten_bytes bytes, bt_vec *out,
                              batten_error *err);

#endif
