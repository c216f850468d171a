/* One-shot compression through the system's libraries. Contexts are kept per thread. */
#ifndef BT_CODEC_COMPRESS_H
#define BT_CODEC_COMPRESS_H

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
/* `out` has that room. A `level` of 0 means a fast one. */
batten_status bt_compress(bt_codec codec, int level, batten_bytes plain, uint8_t *out,
                          size_t *out_size, batten_error *err);

/* Whether `packed_size` bytes could ever give `claimed_size`. Ask before allocating on a file's
 * word. */
bool bt_codec_can_expand(bt_codec codec, uint64_t packed_size, uint64_t claimed_size);
/* Gives exactly `size` bytes and writes none beyond them, or else BATTEN_CORRUPT. */
batten_status bt_decompress(bt_codec codec, batten_bytes packed, uint8_t *out, size_t size,
                            batten_error *err);
/* Gives just the first `size` bytes, which are fewer than all, at about their cost. False if the
 * codec cannot do that, or on any failure: bt_decompress() then has the last word. */
bool bt_decompress_start(bt_codec codec, batten_bytes packed, uint8_t *out, size_t size);

#endif
