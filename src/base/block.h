/* The memory behind buffers. Faulting in fresh memory costs more than decoding into it, so large
 * blocks ask for huge pages, and freed ones are kept for the next call, within the cache's budget.
 *
 * Keeping them never raises the peak: a fresh block first frees as much of what is kept. The system
 * may also take kept pages back whenever it is short of memory. */
#ifndef BT_BASE_BLOCK_H
#define BT_BASE_BLOCK_H

#include "batten/base.h"

typedef struct bt_block {
    void *allocation;
    uint8_t *data; /* Aligned to 64. */
    size_t capacity;
} bt_block;

/* At least `size` unset bytes; false on failure. */
bool bt_block_new(size_t size, bt_block *out);
/* Accepts a zeroed block. */
void bt_block_free(bt_block block);

/* Leaves `bytes` of the budget to the cache's entries, and frees the kept blocks that then exceed
 * it. */
void bt_block_leave_room(size_t bytes);

#endif
