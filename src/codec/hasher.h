/* bt_hash() with seed 0, for bytes that are never all in memory at once. */
#ifndef BT_CODEC_HASHER_H
#define BT_CODEC_HASHER_H

#include "batten/base.h"

typedef struct bt_hasher bt_hasher;

/* NULL on failure. */
bt_hasher *bt_hasher_new(void);
void bt_hasher_add(bt_hasher *hasher, batten_bytes bytes);
/* Gives the hash, and frees the hasher. */
uint64_t bt_hasher_finish(bt_hasher *hasher);

#endif
