#include "base/cache.h"

#include "base/allocation.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/memory.h"
#include "batten/config.h"

typedef struct bt_cache_entry {
    struct bt_cache_entry *older, *newer; /* Among all entries. */
    struct bt_cache_entry *next;          /* In its slot, where the latest used comes first. */
    bt_cache_slot *slot;
    const void *object;
    size_t size;
    uint64_t used_at;
} entry;

/* Changes only under bt_lock(&cache), as do all slots. The atomics may be read without it. */
static struct {
    entry ring; /* Not an entry: `ring.newer` is the oldest, and `ring.older` the newest. */
    atomic_size_t size;
    atomic_uint_least64_t time;
} cache = {.ring = {&cache.ring, &cache.ring}};

static uint64_t capacity(void) {
    return batten_cache_bytes() / 2;
}

static void join_ring(entry *item) {
    item->older = cache.ring.older;
    item->newer = &cache.ring;
    item->older->newer = cache.ring.older = item;
    item->used_at = ++cache.time;
}

static void leave_ring(entry *item) {
    item->older->newer = item->newer;
    item->newer->older = item->older;
}

static void join_slot(entry *item) {
    item->next = item->slot->first;
    item->slot->first = item;
}

static void leave_slot(entry *item) {
    entry *before = item->slot->first;
    if (before == item) {
        item->slot->first = item->next;
        return;
    }
    while (before->next != item) before = before->next;
    before->next = item->next;
}

static void link_entry(entry *item) {
    join_ring(item);
    join_slot(item);
    cache.size += item->size;
}

static void unlink_entry(entry *item) {
    leave_ring(item);
    leave_slot(item);
    cache.size -= item->size;
}

static void mark_used(entry *item) {
    leave_ring(item);
    join_ring(item);
    if (item->slot->first == item) return; /* To other threads, the slot must not look empty. */
    leave_slot(item);
    join_slot(item);
}

static entry *new_entry(bt_cache_slot *slot, const void *object, size_t size) {
    entry *item = bt_alloc(sizeof *item);
    if (item) {
        *item = (entry){.slot = slot, .object = bt_retain(object), .size = sizeof *item + size};
    }
    return item;
}

/* Called without the lock, since the object's destructor may use the cache. */
static void free_entry(entry *item) {
    if (!item) return;
    bt_allocation_leave_room(cache.size);
    bt_release(item->object);
    bt_free(item);
}

static entry *search(const bt_cache_slot *slot, bt_cache_match matches, const void *key) {
    entry *item = slot->first;
    while (item && matches && !matches(item->object, key)) item = item->next;
    return item;
}

void *bt_cache_find(bt_cache_slot *slot, bt_cache_match matches, const void *key) {
    if (!slot->first) return NULL;
    bt_lock(&cache);
    entry *item = search(slot, matches, key);
    if (item) mark_used(item);
    void *object = item ? bt_retain(item->object) : NULL;
    bt_unlock(&cache);
    return object;
}

void *bt_cache_get(bt_cache_slot *slot) {
    return bt_cache_find(slot, NULL, NULL);
}

void *bt_cache_remove(bt_cache_slot *slot, bt_cache_match matches, const void *key) {
    if (!slot->first) return NULL;
    bt_lock(&cache);
    entry *item = search(slot, matches, key);
    if (item) unlink_entry(item);
    bt_unlock(&cache);
    void *object = item ? bt_retain(item->object) : NULL;
    free_entry(item);
    return object;
}

bool bt_cache_has_room(uint64_t size) {
    return cache.size + size <= capacity();
}

void bt_cache_put(bt_cache_slot *slot, const void *object, size_t size, bool is_wanted_next) {
    if (slot->first || (!is_wanted_next && !bt_cache_has_room(size))) return;
    bt_cache_add(slot, object, size, 1);
}

bool bt_cache_add(bt_cache_slot *slot, const void *object, size_t size, size_t max_count) {
    BT_ASSERT(max_count > 0);
    entry *item = new_entry(slot, object, size);
    if (!item) return false;
    bt_lock(&cache);
    link_entry(item);
    entry *excess = item;
    for (size_t i = 0; excess && i < max_count; i++) excess = excess->next;
    if (excess) unlink_entry(excess);
    bt_unlock(&cache);
    free_entry(excess);
    bt_allocation_leave_room(cache.size);
    return true;
}

void bt_cache_drop(bt_cache_slot *slot) {
    while (slot->first) bt_release(bt_cache_remove(slot, NULL, NULL));
}

uint64_t bt_cache_time(void) {
    return cache.time;
}

void bt_cache_evict(uint64_t since) {
    for (uint64_t most = capacity(); cache.size > most;) {
        bt_lock(&cache);
        entry *oldest = cache.ring.newer;
        bool is_evicted = oldest != &cache.ring && oldest->used_at <= since;
        if (is_evicted) unlink_entry(oldest);
        bt_unlock(&cache);
        if (!is_evicted) break;
        free_entry(oldest);
    }
    bt_allocation_leave_room(cache.size);
}
