/* A loader turns a dataset into batches. This comment describes the whole subsystem.
 *
 * Making one settles all that every epoch shares:
 *
 *   samples.h   which rows pass the filter
 *   columns.h   the columns of a batch
 *   survey.h    whether each of those is stacked or ragged
 *   identity.h  which rows these are, for a saved state
 *
 * A pass (pass.c) then goes through an epoch:
 *
 *   order.h     says which samples a batch has
 *   gather.h    reads them, into blocks (block.h)
 *   collate.h   copies them into the batch
 *   prefetch.h  does all that on a thread of its own, ahead of the caller
 *
 * 1. A batch follows from the state and its number alone. Threads, memory and the way in which its
 *    rows were read make no difference, so a pass can begin again at any batch.
 * 2. A column has the same form in every batch.
 * 3. No batch shares writable memory with a file, a cache or another batch. */
#ifndef BT_LOADER_LOADER_H
#define BT_LOADER_LOADER_H

#include "dataset/read/fields.h"
#include "loader/columns.h"
#include "loader/order.h"
#include "loader/samples.h"

/* Shared. Only `*kept` changes. */
struct batten_loader {
    batten_dataset *dataset;
    bt_fields fields;
    bt_samples samples;
    bt_batch_fields columns;
    uint64_t row_size; /* About the bytes of the fields, in one row. */
    bt_share share;    /* Of a whole epoch. */
    batten_loader_state first_state;
    /* The blocks that a pass left for the next one, or NULL. Guarded by bt_lock(loader). */
    struct bt_block_table **kept;
};

/* How many rows of this size make a block. */
int64_t bt_block_rows(uint64_t row_size);

/* The rank's share of the rest of the state's epoch. */
static inline bt_share bt_share_from(const batten_loader *loader,
                                     const batten_loader_state *state) {
    bt_share share = loader->share;
    share.start = state->position;
    return share;
}

#endif
