#include "parquet/read/cache.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "base/parallel.h"

#define CAPACITY (64 * BT_MIB)

typedef struct bt_pq_cache_entry {
    struct bt_pq_cache_entry *older, *newer;
    bt_pq_cache_slot *slot;
    const void *object;
    size_t size;
    uint64_t used_at;
} entry;

/* All change only under bt_cache_lock(). The ring runs from `ring.newer`, the oldest. */
static entry ring = {&ring, &ring};
static atomic_size_t total_size;
static atomic_uint_least64_t now;

static void link_as_newest(entry *item) {
    item->older = ring.older;
    item->newer = &ring;
    item->older->newer = ring.older = item;
    item->used_at = ++now;
}

static void unlink_entry(entry *item) {
    item->older->newer = item->newer;
    item->newer->older = item->older;
}

static void remove_entry(entry *item) {
    unlink_entry(item);
    total_size -= item->size;
    item->slot->entry = NULL;
}

static void free_entry(entry *item) {
    if (item) bt_release(item->object);
    bt_free(item);
}

void *bt_pq_cache_get(bt_pq_cache_slot *slot) {
    if (!slot->entry) return NULL;
    void *object = NULL;
    bt_cache_lock();
    entry *item = slot->entry;
    if (item) {
        unlink_entry(item);
        link_as_newest(item);
        object = bt_retain(item->object);
    }
    bt_cache_unlock();
    return object;
}

void bt_pq_cache_put(bt_pq_cache_slot *slot, const void *object, size_t size, bool is_wanted_next) {
    if (slot->entry || (!is_wanted_next && total_size + size > CAPACITY)) return;
    entry *item = bt_alloc(sizeof *item);
    if (!item) return;
    *item = (entry){.slot = slot, .object = bt_retain(object), .size = size};
    bt_cache_lock();
    if (!slot->entry) {
        link_as_newest(item);
        total_size += size;
        slot->entry = item;
        item = NULL;
    }
    bt_cache_unlock();
    free_entry(item);
}

void bt_pq_cache_drop(bt_pq_cache_slot *slot) {
    if (!slot->entry) return;
    bt_cache_lock();
    entry *item = slot->entry;
    if (item) remove_entry(item);
    bt_cache_unlock();
    free_entry(item);
}

uint64_t bt_pq_cache_time(void) {
    return now;
}

void bt_pq_cache_evict(uint64_t since) {
    while (total_size > CAPACITY) {
        bt_cache_lock();
        entry *oldest = ring.newer;
        bool is_evicted = oldest != &ring && oldest->used_at <= since;
        if (is_evicted) remove_entry(oldest);
        bt_cache_unlock();
        if (!is_evicted) return;
        free_entry(oldest);
    }
}
