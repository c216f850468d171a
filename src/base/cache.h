/* The process's one cache, of things that are costly to make again: decoded Parquet pages and
 * dictionaries, decoded Arrow batches, parsed footers and codec contexts.
 *
 * An entry is a shared object (base/memory.h) with a size. It hangs from a slot, which its user
 * puts beside the thing that it belongs to, so a lookup needs no hashing, and an empty slot is seen
 * without a lock. All entries are in one list by their last use, and the oldest are evicted first.
 *
 * batten_cache_bytes() is the budget. Entries may fill half of it, and freed buffers
 * (base/allocation.h) get whatever they leave. Only what the latest read needs next may pass that
 * half: a walk through very wide rows would otherwise decode every page again for every row. */
#ifndef BT_BASE_CACHE_H
#define BT_BASE_CACHE_H

#include <stdatomic.h>

#include "batten/base.h"

/* Starts zeroed, never moves, and is emptied with bt_cache_drop() before its memory ends. */
typedef struct bt_cache_slot {
    _Atomic(struct bt_cache_entry *) first;
} bt_cache_slot;

/* For a slot of one object. */

/* A new reference, or NULL. */
void *bt_cache_get(bt_cache_slot *slot);
/* Keeps a reference if the slot is empty, and there is room or the object `is_wanted_next`. */
void bt_cache_put(bt_cache_slot *slot, const void *object, size_t size, bool is_wanted_next);

/* Whether there is room for that many more bytes, as things stand. */
bool bt_cache_has_room(uint64_t size);

/* For a slot of several objects. */

/* Runs under the cache's lock, so it only compares. */
typedef bool (*bt_cache_match)(const void *object, const void *key);

/* A new reference to the latest used object that matches, or NULL. */
void *bt_cache_find(bt_cache_slot *slot, bt_cache_match matches, const void *key);
/* Takes that object out of the cache, for the caller's use alone. NULL `matches` accepts any. */
void *bt_cache_remove(bt_cache_slot *slot, bt_cache_match matches, const void *key);
/* Keeps a reference even if there is no room. Beyond `max_count`, the slot's oldest object goes.
 * Returns false without memory. */
bool bt_cache_add(bt_cache_slot *slot, const void *object, size_t size, size_t max_count);

/* For both. */

void bt_cache_drop(bt_cache_slot *slot);

/* A read notes the time when it begins. When it ends it evicts down to the budget, sparing what has
 * been used `since`. */
uint64_t bt_cache_time(void);
void bt_cache_evict(uint64_t since);

#endif
