/* Reading the samples of a pass's batches, a few batches at a time.
 *
 * Reading a row by its number costs far more than copying it, so samples are read in blocks
 * wherever a block will be used up before it must be dropped:
 *
 * - When blocks are shuffled, one window of them is held, and the next is read a little at a time.
 * - Under a uniform shuffle every block is held, also for later epochs, if all are likely to fit:
 *   the decoded bytes in the size of the cache, and the views in half of the memory limit.
 *
 * Otherwise just the batches' own rows are read. */
#ifndef BT_LOADER_GATHER_H
#define BT_LOADER_GATHER_H

#include "loader/collate.h"
#include "loader/loader.h"

enum { BT_MAX_ROUND_BATCHES = 64 };

typedef struct bt_gatherer bt_gatherer;

/* Makes batch `first` of the state's pass, and then every `step`th. It ends with bt_release(). */
batten_status bt_gatherer_new(const batten_loader *loader, const batten_loader_state *state,
                              int64_t first, int64_t step, bt_gatherer **out, batten_error *err);
/* Makes the next round of at most BT_MAX_ROUND_BATCHES batches, which has none at the end. */
batten_status bt_gatherer_next(bt_gatherer *self, bt_batch **out, size_t *count, batten_error *err);

#endif
