#include "ipc/cache.h"

#include <stdatomic.h>

#include "base/parallel.h"

/* The size may be passed for the sake of the batch in use, which has to be in memory anyway. */
enum { MAX_ENTRIES = 64, MAX_SIZE = 128 << 20 };

typedef struct entry {
    const void *reader;
    int64_t batch;
    bt_vec picks; /* The projection, flattened. */
    batten_array *array;
    uint64_t size;
} entry;

/* Oldest first, under bt_cache_lock(). The count may be read without it, as a hint. */
static entry entries[MAX_ENTRIES];
static atomic_size_t entry_count;

#define WHOLE SIZE_MAX

static void flatten(const bt_projection *projection, bt_vec *out) {
    size_t count = projection ? projection->count : WHOLE;
    bt_vec_append(out, &count, sizeof count);
    for (size_t i = 0; projection && i < count; i++) {
        bt_vec_append(out, &projection->picks[i].child, sizeof(size_t));
        flatten(projection->picks[i].within, out);
    }
}

static bool matches(const bt_projection *projection, const size_t **picks) {
    if (*(*picks)++ != (projection ? projection->count : WHOLE)) return false;
    for (size_t i = 0; projection && i < projection->count; i++) {
        bt_pick pick = projection->picks[i];
        if (*(*picks)++ != pick.child || !matches(pick.within, picks)) return false;
    }
    return true;
}

static bool is_of_batch(const entry *held, const void *reader, int64_t batch) {
    return held->reader == reader && (batch == BT_IPC_EVERY_BATCH || held->batch == batch);
}

static entry take(size_t index) {
    entry taken = entries[index];
    entry_count--;
    memmove(&entries[index], &entries[index + 1], (entry_count - index) * sizeof(entry));
    return taken;
}

static void end_entries(entry *ended, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bt_vec_free(&ended[i].picks);
        batten_array_release(ended[i].array);
    }
}

batten_array *bt_ipc_cache_find(bt_ipc_cache_key key) {
    if (entry_count == 0) return NULL;
    batten_array *found = NULL;
    bt_cache_lock();
    for (size_t i = entry_count; i-- > 0 && !found;) {
        const size_t *picks = BT_VEC_ITEMS(&entries[i].picks, size_t);
        if (!is_of_batch(&entries[i], key.reader, key.batch) || !matches(key.projection, &picks)) {
            continue;
        }
        entry used = take(i);
        entries[entry_count++] = used;
        found = batten_array_retain(used.array);
    }
    bt_cache_unlock();
    return found;
}

batten_status bt_ipc_cache_add(bt_ipc_cache_key key, const batten_array *batch, uint64_t size,
                               batten_error *err) {
    entry added = {.reader = key.reader, .batch = key.batch, .size = size};
    flatten(key.projection, &added.picks);
    if (added.picks.failed) {
        bt_vec_free(&added.picks);
        return bt_no_memory(err);
    }
    added.array = batten_array_retain(batch);

    entry ended[MAX_ENTRIES];
    size_t ended_count = 0;
    bt_cache_lock();
    if (entry_count == MAX_ENTRIES) ended[ended_count++] = take(0);
    for (size_t i = entry_count; i-- > 0;) {
        size += entries[i].size;
        if (size > MAX_SIZE && !is_of_batch(&entries[i], key.reader, key.batch)) {
            ended[ended_count++] = take(i);
        }
    }
    entries[entry_count++] = added;
    bt_cache_unlock();
    end_entries(ended, ended_count);
    return BATTEN_OK;
}

void bt_ipc_cache_drop(const void *reader, int64_t batch) {
    if (entry_count == 0) return;
    entry ended[MAX_ENTRIES];
    size_t ended_count = 0;
    bt_cache_lock();
    for (size_t i = entry_count; i-- > 0;) {
        if (is_of_batch(&entries[i], reader, batch)) ended[ended_count++] = take(i);
    }
    bt_cache_unlock();
    end_entries(ended, ended_count);
}
