/* The body of bt_hash_parts(). xxHash picks its vector code when it is compiled, so this is
 * compiled once for each kind of processor. */
#ifndef BT_CODEC_HASH_PARTS_H
#define BT_CODEC_HASH_PARTS_H

/* Inlined, so that the streaming state can live on the stack whatever library is installed. */
#ifdef __clang_analyzer__
#define XXH_STATIC_LINKING_ONLY
#else
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#include "batten/base.h"

static inline uint64_t bt_hash_parts_inline(const batten_bytes *parts, size_t count,
                                            uint64_t seed) {
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset_withSeed(&state, seed);
    for (size_t i = 0; i < count; i++) {
        if (parts[i].size > 0) XXH3_64bits_update(&state, parts[i].data, parts[i].size);
    }
    return XXH3_64bits_digest(&state);
}

uint64_t bt_hash_parts_avx2(const batten_bytes *parts, size_t count, uint64_t seed);

#endif
