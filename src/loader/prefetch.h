/* A thread that runs a gatherer ahead of the one who takes its batches, by at most two rounds. */
#ifndef BT_LOADER_PREFETCH_H
#define BT_LOADER_PREFETCH_H

#include "loader/gather.h"

typedef struct bt_prefetcher bt_prefetcher;

/* Takes `gatherer` over, on failure too. */
batten_status bt_prefetcher_start(bt_gatherer *gatherer, bt_prefetcher **out, batten_error *err);
/* Whether this process is a child of the one that started it, and so lacks its thread. It can then
 * only be stopped. */
bool bt_prefetcher_is_inherited(const bt_prefetcher *self);
/* Waits for a batch, which is NULL at the end. The gatherer's failure comes after the batches that
 * it made before, and no more follow. An interrupted wait loses nothing. */
batten_status bt_prefetcher_next(bt_prefetcher *self, bt_batch **out, batten_error *err);
/* Accepts NULL. */
void bt_prefetcher_stop(bt_prefetcher *self);

#endif
