#include "writer/store/batcher.h"

#define DEFAULT_ROWS ((int64_t)1 << 20)
#define DEFAULT_BYTES (128 * BT_MIB)
/* Joined arrays must stay clear of 32-bit offsets. */
#define MAX_JOINED_BYTES BT_GIB

bt_batcher bt_batcher_for(batten_format format, int64_t batch_rows, bool must_join,
                          bt_batch_taker take, void *context) {
    if (batch_rows > 0) return (bt_batcher){take, context, batch_rows, MAX_JOINED_BYTES, true};
    if (must_join || format == BATTEN_FORMAT_PARQUET)
        return (bt_batcher){take, context, DEFAULT_ROWS, DEFAULT_BYTES, true};
    return (bt_batcher){take, context, INT64_MAX, UINT64_MAX, false};
}

void bt_batcher_clear(bt_batcher *batcher) {
    bt_array_list_free(&batcher->pending);
    batcher->pending_rows = 0;
    batcher->pending_bytes = 0;
}

batten_status bt_batcher_flush(bt_batcher *batcher, batten_error *err) {
    const bt_array_list *pending = &batcher->pending;
    batten_status status = BATTEN_OK;
    if (pending->count > 0)
        status = batcher->take(batcher->context, pending->items, pending->count, err);
    bt_batcher_clear(batcher);
    return status;
}

/* The longest slice from `start` on that the open batch has room for; NULL if not one row fits. */
static batten_status cut(const bt_batcher *batcher, const batten_array *rows, int64_t start,
                         batten_array **out, uint64_t *size, batten_error *err) {
    int64_t count = BT_MIN(rows->length - start, batcher->max_rows - batcher->pending_rows);
    uint64_t room = batcher->max_bytes - batcher->pending_bytes;
    for (;;) {
        BT_TRY(batten_array_slice(rows, start, count, out, err));
        *size = batcher->joins ? batten_array_size(*out) : 0;
        if (*size <= room || (count == 1 && batcher->pending_rows == 0)) return BATTEN_OK;
        bt_release(*out);
        *out = NULL;
        if (count == 1) return BATTEN_OK;
        int64_t share = (int64_t)((double)count * 0.95 * (double)room / (double)*size);
        count = BT_MAX(BT_MIN(share, count - 1), 1);
    }
}

batten_status bt_batcher_add(bt_batcher *batcher, const batten_array *rows, batten_error *err) {
    for (int64_t start = 0; start < rows->length;) {
        batten_array *slice;
        uint64_t size;
        BT_TRY(cut(batcher, rows, start, &slice, &size, err));
        if (slice) {
            start += slice->length;
            batcher->pending_rows += slice->length;
            /* Each array also costs its structs, which outweigh a few small values. */
            batcher->pending_bytes += size + (rows->schema->child_count + 1) * sizeof *rows;
            BT_TRY(bt_array_list_push(&batcher->pending, slice, err));
        }
        if (!batcher->joins || start < rows->length || batcher->pending_rows == batcher->max_rows ||
            batcher->pending_bytes >= batcher->max_bytes) {
            BT_TRY(bt_batcher_flush(batcher, err));
        }
    }
    return BATTEN_OK;
}
