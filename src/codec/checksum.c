#include "codec/checksum.h"

#include <libdeflate.h>

#include "base/cpu.h"
#include "codec/hash_parts.h"

uint32_t bt_crc32(uint32_t crc, const void *bytes, size_t size) {
    return size == 0 ? crc : libdeflate_crc32(crc, bytes, size);
}

uint64_t bt_hash(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}

uint64_t bt_hash_parts(const batten_bytes *parts, size_t count, uint64_t seed) {
    if (bt_cpu_has_avx2()) return bt_hash_parts_avx2(parts, count, seed);
    return bt_hash_parts_inline(parts, count, seed);
}

uint64_t bt_xxh64(const void *bytes, size_t size) {
    return XXH64(bytes, size, 0);
}
