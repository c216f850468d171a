#include "codec/checksum.h"

#include <libdeflate.h>
/* Inlined, so that the streaming state can live on the stack whatever library is installed. */
#ifdef __clang_analyzer__
#define XXH_STATIC_LINKING_ONLY
#else
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

uint32_t bt_crc32(uint32_t crc, const void *bytes, size_t size) {
    return size == 0 ? crc : libdeflate_crc32(crc, bytes, size);
}

uint64_t bt_hash(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed);
}

uint64_t bt_hash_parts(const batten_bytes *parts, size_t count, uint64_t seed) {
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset_withSeed(&state, seed);
    for (size_t i = 0; i < count; i++) {
        if (parts[i].size > 0) XXH3_64bits_update(&state, parts[i].data, parts[i].size);
    }
    return XXH3_64bits_digest(&state);
}

uint64_t bt_xxh64(const void *bytes, size_t size) {
    return XXH64(bytes, size, 0);
}
