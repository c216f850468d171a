#include "codec/hasher.h"

/* Inlined, so that the state has the layout that the kernels were compiled for. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#include "base/cpu.h"

bt_hasher *bt_hasher_new(void) {
    XXH3_state_t *state = XXH3_createState();
    if (state) XXH3_64bits_reset(state);
    return (bt_hasher *)state;
}

void bt_hasher_add(bt_hasher *hasher, batten_bytes bytes) {
    bt_cpu_kernels()->hash_update(hasher, bytes);
}

uint64_t bt_hasher_finish(bt_hasher *hasher) {
    uint64_t hash = XXH3_64bits_digest((XXH3_state_t *)hasher);
    XXH3_freeState((XXH3_state_t *)hasher);
    return hash;
}
