#include "parquet/read/budget.h"

#include <inttypes.h>

static batten_status over_limit(const bt_pq_budget *budget, batten_error *err) {
    return bt_fail(err, BATTEN_LIMIT,
                   "decoding needs more than the %" PRIu64
                   " bytes that one call may take; read fewer rows or columns at once",
                   budget->limit);
}

batten_status bt_pq_spend(bt_pq_budget *budget, uint64_t size, batten_error *err) {
    if (size > budget->limit || size > PTRDIFF_MAX) return over_limit(budget, err);
    uint64_t before = atomic_fetch_add_explicit(&budget->spent, size, memory_order_relaxed);
    return before <= budget->limit - size ? BATTEN_OK : over_limit(budget, err);
}

batten_status bt_pq_allocate(bt_pq_budget *budget, uint64_t count, size_t width, bt_buffer *out,
                             batten_error *err) {
    uint64_t size;
    BT_TRY(bt_pq_spend(budget, bt_multiply(count, width, &size) ? size : UINT64_MAX, err));
    return bt_buffer_new(size, out) ? BATTEN_OK : bt_no_memory(err);
}

batten_status bt_pq_carve(bt_pq_budget *budget, bt_buffer *spare, uint64_t size, bt_buffer *out,
                          batten_error *err) {
    if (!spare || size > spare->size || bt_pq_carved_size(size) > spare->size)
        return bt_pq_allocate(budget, size, 1, out, err);
    BT_TRY(bt_pq_spend(budget, size, err));
    *out = bt_buffer_slice(spare, 0, size);
    spare->data += bt_pq_carved_size(size);
    spare->size -= bt_pq_carved_size(size);
    return BATTEN_OK;
}

batten_status bt_pq_grow(bt_pq_budget *budget, bt_buffer *buffer, size_t used, uint64_t needed,
                         batten_error *err) {
    if (buffer->data && needed <= buffer->size) return BATTEN_OK;
    uint64_t size = BT_MAX(needed, 2 * buffer->size);
    BT_TRY(bt_pq_spend(budget, size - buffer->size, err));
    bt_buffer larger;
    void *data = bt_buffer_new(size, &larger);
    if (!data) return bt_no_memory(err);
    if (buffer->data) memcpy(data, buffer->data, used);
    bt_buffer_release(buffer);
    *buffer = larger;
    return BATTEN_OK;
}

batten_status bt_pq_scratch(const bt_pq_budget *budget, bt_buffer *scratch, uint64_t size,
                            batten_error *err) {
    if (scratch->data && size <= scratch->size) return BATTEN_OK;
    if (size > budget->limit) return over_limit(budget, err);
    bt_buffer_release(scratch);
    /* A chunk's pages are about one size, so a little more saves most later allocations. */
    return bt_buffer_new(size + BT_MIN(size / 8, BT_MIB), scratch) ? BATTEN_OK : bt_no_memory(err);
}
