#include "ipc/cache.h"

/* ARRAY_OVERHEAD is about what an array takes beside its buffers. */
enum { MAX_PROJECTIONS = 64, ARRAY_OVERHEAD = 512 };

typedef struct cached_batch {
    bt_vec projection; /* Flattened. */
    batten_array *array;
} cached_batch;

#define WHOLE SIZE_MAX

static void flatten(const bt_projection *projection, bt_vec *out) {
    size_t count = projection ? projection->count : WHOLE;
    bt_vec_append(out, &count, sizeof count);
    for (size_t i = 0; projection && i < count; i++) {
        bt_vec_append(out, &projection->children[i].child, sizeof(size_t));
        flatten(projection->children[i].within, out);
    }
}

static bool matches(const bt_projection *projection, const size_t **flat) {
    if (*(*flat)++ != (projection ? projection->count : WHOLE)) return false;
    for (size_t i = 0; projection && i < projection->count; i++) {
        bt_kept_child kept = projection->children[i];
        if (*(*flat)++ != kept.child || !matches(kept.within, flat)) return false;
    }
    return true;
}

static bool has_projection(const void *object, const void *projection) {
    const size_t *flat = BT_VEC_ITEMS(&((const cached_batch *)object)->projection, size_t);
    return matches(projection, &flat);
}

batten_array *bt_ipc_cache_find(bt_cache_slot *slot, const bt_projection *projection) {
    cached_batch *found = bt_cache_find(slot, has_projection, projection);
    batten_array *array = found ? batten_array_retain(found->array) : NULL;
    bt_release(found);
    return array;
}

static size_t count_arrays(const batten_schema *schema) {
    size_t count = 1;
    for (size_t i = 0; i < schema->child_count; i++) count += count_arrays(schema->children[i]);
    return count;
}

static void end_cached_batch(void *object) {
    cached_batch *cached = object;
    bt_vec_free(&cached->projection);
    batten_array_release(cached->array);
}

batten_status bt_ipc_cache_add(bt_cache_slot *slot, const bt_projection *projection,
                               const batten_array *batch, uint64_t size, batten_error *err) {
    cached_batch *cached = bt_shared_new(sizeof *cached, end_cached_batch);
    if (!cached) return bt_no_memory(err);
    cached->array = batten_array_retain(batch);
    flatten(projection, &cached->projection);
    batten_status status = bt_vec_check(&cached->projection, err);
    size += count_arrays(batch->schema) * ARRAY_OVERHEAD;
    if (status == BATTEN_OK && !bt_cache_add(slot, cached, size, MAX_PROJECTIONS))
        status = bt_no_memory(err);
    bt_release(cached);
    return status;
}
