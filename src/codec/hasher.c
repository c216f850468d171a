#include "codec/hasher.h"

#include <xxhash.h>

bt_hasher *bt_hasher_new(void) {
    XXH3_state_t *state = XXH3_createState();
    if (state) XXH3_64bits_reset(state);
    return (bt_hasher *)state;
}

void bt_hasher_add(bt_hasher *hasher, batten_bytes bytes) {
    XXH3_64bits_update((XXH3_state_t *)hasher, bytes.data, bytes.size);
}

uint64_t bt_hasher_finish(bt_hasher *hasher) {
    uint64_t hash = XXH3_64bits_digest((XXH3_state_t *)hasher);
    XXH3_freeState((XXH3_state_t *)hasher);
    return hash;
}
