/* Checksums and hashes, through the system's libraries. */
#ifndef BT_CODEC_CHECKSUM_H
#define BT_CODEC_CHECKSUM_H

#include "base/error.h"

/* gzip's CRC-32. Start from 0, or continue from an earlier result. */
uint32_t bt_crc32(uint32_t crc, const void *bytes, size_t size);

/* XXH3, 64 bits. Parts hash as their concatenation does. */
uint64_t bt_hash(const void *bytes, size_t size, uint64_t seed);
uint64_t bt_hash_parts(const batten_bytes *parts, size_t count, uint64_t seed);

/* XXH64 with seed 0, which Parquet's Bloom filters use. */
uint64_t bt_xxh64(const void *bytes, size_t size);

#endif
