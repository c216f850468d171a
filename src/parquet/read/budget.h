/* Memory for decoded values. A few stored bytes can stand for gigabytes, so each call has a limit.
 */
#ifndef BT_PARQUET_READ_BUDGET_H
#define BT_PARQUET_READ_BUDGET_H

#include <stdatomic.h>

#include "base/buffer.h"

/* Shared by the threads of one call. */
typedef struct bt_pq_budget {
    uint64_t limit;
    atomic_uint_least64_t spent;
    atomic_uint_least64_t
        chunk_bytes; /* The stored size of the chunks that the call has planned. */
} bt_pq_budget;

/* BATTEN_LIMIT if `size` more bytes are too many. */
batten_status bt_pq_spend(bt_pq_budget *budget, uint64_t size, batten_error *err);

/* A new buffer of `count` entries, counted against the limit. */
batten_status bt_pq_allocate(bt_pq_budget *budget, uint64_t count, size_t width, bt_buffer *out,
                             batten_error *err);

/* The same for `size` bytes, which are taken from the front of `spare` if that is not NULL and has
 * room. Like any buffer, they are aligned and have a margin. */
batten_status bt_pq_carve(bt_pq_budget *budget, bt_buffer *spare, uint64_t size, bt_buffer *out,
                          batten_error *err);

static inline size_t bt_pq_carved_size(size_t size) {
    return bt_align_up(size, BT_BUFFER_MARGIN) + BT_BUFFER_MARGIN;
}

/* Makes `buffer->size` at least `needed`, and keeps the first `used` bytes. */
batten_status bt_pq_grow(bt_pq_budget *budget, bt_buffer *buffer, size_t used, uint64_t needed,
                         batten_error *err);

/* Makes `scratch->size` at least `size`. Scratch is short-lived, so it must be within the limit but
 * is not counted against it. */
batten_status bt_pq_scratch(const bt_pq_budget *budget, bt_buffer *scratch, uint64_t size,
                            batten_error *err);

/* For a buffer from here that is not shared yet. */
static inline void *bt_pq_writable(const bt_buffer *buffer) {
    return (void *)buffer->data;
}

#endif
