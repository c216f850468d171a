/* On x86-64, the build compiles this file for AVX2. */
#include "codec/hash_parts.h"

uint64_t bt_hash_parts_avx2(const batten_bytes *parts, size_t count, uint64_t seed) {
    return bt_hash_parts_inline(parts, count, seed);
}
