/* The process's cache of decoded pages and dictionaries, for reading row by row.
 *
 * It holds 64 MiB, and beyond that only the last page and dictionary of each column of the latest
 * read: a walk through very wide rows would otherwise decode every page for every row. */
#ifndef BT_PARQUET_READ_CACHE_H
#define BT_PARQUET_READ_CACHE_H

#include <stdatomic.h>

#include "batten/base.h"

/* A place for one shared object. It starts zeroed, and is dropped before its memory ends. */
typedef struct bt_pq_cache_slot {
    _Atomic(struct bt_pq_cache_entry *) entry;
} bt_pq_cache_slot;

/* A new reference, or NULL. */
void *bt_pq_cache_get(bt_pq_cache_slot *slot);
/* Keeps a reference if there is room, or if it `is_wanted_next`. */
void bt_pq_cache_put(bt_pq_cache_slot *slot, const void *object, size_t size, bool is_wanted_next);
void bt_pq_cache_drop(bt_pq_cache_slot *slot);

/* A read notes the time first. Last it evicts, sparing what has been used since. */
uint64_t bt_pq_cache_time(void);
void bt_pq_cache_evict(uint64_t since);

#endif
