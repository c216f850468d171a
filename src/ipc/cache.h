/* The process's few most recently decoded batches, so that a walk through one decodes it once. */
#ifndef BT_IPC_CACHE_H
#define BT_IPC_CACHE_H

#include "format_api/projection.h"

typedef struct bt_ipc_cache_key {
    const void *reader;
    int64_t batch;
    const bt_projection *projection;
} bt_ipc_cache_key;

/* A new reference, or NULL. */
batten_array *bt_ipc_cache_find(bt_ipc_cache_key key);
/* Keeps `batch`, which holds `size` bytes of memory. */
batten_status bt_ipc_cache_add(bt_ipc_cache_key key, const batten_array *batch, uint64_t size,
                               batten_error *err);

enum { BT_IPC_EVERY_BATCH = -1 };

void bt_ipc_cache_drop(const void *reader, int64_t batch);

#endif
