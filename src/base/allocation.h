/* The memory behind buffers. Faulting in fresh memory costs more than decoding into it, so large
 * allocations ask for huge pages, and freed ones are kept for the next call, within the cache's
 * budget.
 *
 * Keeping them never raises the peak: a fresh allocation first frees as much of what is kept. The
 * system may also take large kept allocations back when it is short of memory, but for the newest.
 */
#ifndef BT_BASE_ALLOCATION_H
#define BT_BASE_ALLOCATION_H

#include "batten/base.h"

typedef struct bt_allocation {
    void *start;   /* What bt_alloc() gave. */
    uint8_t *data; /* Aligned to 64. */
    size_t capacity;
    bool is_offered; /* While it is kept: whether the system may take its pages back. */
} bt_allocation;

/* At least `size` unset bytes; false on failure. */
bool bt_allocation_new(size_t size, bt_allocation *out);
/* Accepts a zeroed allocation. */
void bt_allocation_free(bt_allocation allocation);

/* Leaves `bytes` of the budget to the cache's entries, and frees the kept allocations that then
 * exceed it. */
void bt_allocation_leave_room(size_t bytes);

#endif
