/* The arithmetic of Parquet's split block Bloom filter. The upper half of a value's XXH64 selects a
 * block of eight 32-bit words, and the lower half selects one bit in each word. */
#ifndef BT_PARQUET_BLOOM_BLOCK_H
#define BT_PARQUET_BLOOM_BLOCK_H

#include <stdint.h>

enum { BT_PQ_BLOOM_BLOCK_WORDS = 8, BT_PQ_BLOOM_BLOCK_SIZE = 32 };

static inline uint64_t bt_pq_bloom_block(uint64_t hash, uint64_t block_count) {
    return (hash >> 32) * block_count >> 32;
}

static inline uint32_t bt_pq_bloom_bit(uint64_t hash, unsigned word) {
    static const uint32_t salts[BT_PQ_BLOOM_BLOCK_WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b,
                                                            0xa2b7289d, 0x705495c7, 0x2df1424b,
                                                            0x9efc4947, 0x5c6bfb31};
    return UINT32_C(1) << ((uint32_t)hash * salts[word] >> 27);
}

#endif
