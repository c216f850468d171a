/* Decompression into a buffer of a known size. The input is untrusted. */
#ifndef BT_CODEC_DECOMPRESS_H
#define BT_CODEC_DECOMPRESS_H

#include "codec/compress.h"

/* Whether `packed_size` bytes could ever decompress to `claimed_size`. Ask before allocating a size
 * that a file states. */
bool bt_codec_can_expand(bt_codec codec, uint64_t packed_size, uint64_t claimed_size);
/* Gives exactly `size` bytes and writes none beyond them, or else BATTEN_CORRUPT. */
batten_status bt_decompress(bt_codec codec, batten_bytes packed, uint8_t *out, size_t size,
                            batten_error *err);
/* Gives just the first `size` bytes, which are fewer than all, at about their cost. False if the
 * codec cannot do that, or on any failure: bt_decompress() then has the last word. */
bool bt_decompress_start(bt_codec codec, batten_bytes packed, uint8_t *out, size_t size);

#endif
