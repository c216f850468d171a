/* One-shot compression through the system's libraries. Contexts are kept per thread. */
#ifndef BT_CODEC_COMPRESS_H
#define BT_CODEC_COMPRESS_H

#include <limits.h>

#include "base/error.h"

typedef enum bt_codec {
    BT_CODEC_NONE = 0,
    BT_CODEC_SNAPPY,
    BT_CODEC_GZIP, /* Reading also takes concatenated members, and a zlib stream. */
    BT_CODEC_BROTLI,
    BT_CODEC_ZSTD,
    BT_CODEC_LZ4_RAW,
    BT_CODEC_LZ4_FRAME,
    BT_CODEC_LZ4_HADOOP /* Read only. Takes a raw block too, as some writers stored one. */
} bt_codec;

const char *bt_codec_name(bt_codec codec);

/* The room that bt_compress() needs for `size` bytes. */
size_t bt_compress_bound(bt_codec codec, size_t size);

/* Stands for a level of each codec that puts speed first. */
enum { BT_FAST_LEVEL = INT_MIN };
/* At this level zstd looks for next to no matches, and stores the bytes as they are. */
enum { BT_ZSTD_LEAST_LEVEL = -(1 << 17) };

/* `out` has that room. A codec that has no levels ignores `level`. */
batten_status bt_compress(bt_codec codec, int level, batten_bytes plain, uint8_t *out,
                          size_t *out_size, batten_error *err);

#endif
