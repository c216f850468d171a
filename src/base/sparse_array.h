/* An array of zeroed items whose memory is allocated a block at a time, when an item is first used.
 * A reader has such items for each batch, and must not pay for all of them to read one. Any number
 * of threads may use it at once, and an item never moves. */
#ifndef BT_BASE_SPARSE_ARRAY_H
#define BT_BASE_SPARSE_ARRAY_H

#include <stdatomic.h>

#include "base/error.h"

/* Starts as {0}. */
typedef struct bt_sparse_array {
    _Atomic(uint8_t *) *blocks;
    size_t count, item_size;
    int block_bits; /* A block has 2^block_bits items, which is about the root of `count`. */
} bt_sparse_array;

batten_status bt_sparse_array_init(bt_sparse_array *array, size_t count, size_t item_size,
                                   batten_error *err);
/* NULL without memory. */
void *bt_sparse_array_at(const bt_sparse_array *array, size_t index);
/* Allocates nothing, and may give NULL for an item that has never been used. */
void *bt_sparse_array_find(const bt_sparse_array *array, size_t index);
/* First calls `end_item` for each item that may have been used. */
void bt_sparse_array_free(bt_sparse_array *array, void (*end_item)(void *item));

#endif
