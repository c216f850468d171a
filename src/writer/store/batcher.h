/* Cutting and joining arrays of rows into batches of a good size. */
#ifndef BT_WRITER_STORE_BATCHER_H
#define BT_WRITER_STORE_BATCHER_H

#include "array/array.h"

typedef batten_status (*bt_batch_taker)(void *context, batten_array *const *chunks, size_t count,
                                        batten_error *err);

typedef struct bt_batcher {
    bt_batch_taker take;
    void *context;
    int64_t max_rows;
    uint64_t max_bytes; /* A single row may be larger. */
    bool joins;         /* Otherwise a batch ends where an array does. */
    bt_array_list pending;
    int64_t pending_rows;
    uint64_t pending_bytes;
} bt_batcher;

/* `batch_rows` is 0 for the default. Parquet always gets large row groups; Arrow's batches stay as
 * they come, uncopied, unless `batch_rows` or `must_join` say otherwise. */
bt_batcher bt_batcher_for(batten_format format, int64_t batch_rows, bool must_join,
                          bt_batch_taker take, void *context);

batten_status bt_batcher_add(bt_batcher *batcher, const batten_array *rows, batten_error *err);
/* Hands over what is pending. */
batten_status bt_batcher_flush(bt_batcher *batcher, batten_error *err);
/* Drops what is pending. */
void bt_batcher_clear(bt_batcher *batcher);

#endif
