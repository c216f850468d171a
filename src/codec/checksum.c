#include "codec/checksum.h"

#include <libdeflate.h>
#include <xxhash.h>

#include "base/cpu.h"

uint32_t bt_crc32(uint32_t crc, const void *bytes, size_t size) {
    return size == 0 ? crc : libdeflate_crc32(crc, bytes, size);
}

uint64_t bt_hash(const void *bytes, size_t size, uint64_t seed) {
    /* For a few bytes, setting up the vector kernel takes longer than hashing them. */
    if (size < 4 * BT_KIB) return XXH3_64bits_withSeed(bytes, size, seed);
    return bt_hash_parts(&(batten_bytes){bytes, size}, 1, seed);
}

uint64_t bt_hash_parts(const batten_bytes *parts, size_t count, uint64_t seed) {
    return bt_cpu_kernels()->hash_parts(parts, count, seed);
}

uint64_t bt_xxh64(const void *bytes, size_t size) {
    return XXH64(bytes, size, 0);
}
