/* Decoded batches in the process's cache, so that a walk through one decodes it once. Each batch of
 * a reader has a slot, with an entry for each projection that it was decoded under. */
#ifndef BT_IPC_CACHE_H
#define BT_IPC_CACHE_H

#include "base/cache.h"
#include "format_api/projection.h"

/* A new reference, or NULL. */
batten_array *bt_ipc_cache_find(bt_cache_slot *slot, const bt_projection *projection);
/* Keeps `batch`, whose buffers hold `size` bytes of memory. */
batten_status bt_ipc_cache_add(bt_cache_slot *slot, const bt_projection *projection,
                               const batten_array *batch, uint64_t size, batten_error *err);

#endif
