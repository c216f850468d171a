/* The order of an epoch, and each rank's share of it. Both are computed and never stored, so they
 * take no memory, and an epoch can start anywhere.
 *
 * Saved states depend on every constant and step here. tests/python/loader/test_order.py pins them.
 */
#ifndef BT_LOADER_ORDER_H
#define BT_LOADER_ORDER_H

#include "array/array.h"
#include "batten/loader.h"

enum { BT_WINDOW_BLOCKS = 16, BT_MAX_BLOCK_ROWS = 1 << 16 };

/* Samples are cut into blocks of `block_rows`, and the blocks are laid end to end. A sample's
 * place is its number in that sequence. Only the last block may be short. */
typedef struct bt_order {
    batten_shuffle shuffle;
    uint64_t key;
    int64_t rows, block_rows, block_count;
    int64_t window_blocks; /* Places are shuffled within each run of this many blocks. */
} bt_order;

/* `block_rows` counts only where the state has none. The order then does not depend on it. */
bt_order bt_order_of(const batten_loader_state *state, int64_t block_rows);
/* The samples of a block. They follow those of the block before, unless blocks are shuffled. */
bt_span bt_order_block(const bt_order *order, int64_t block);
/* The first block of the window that holds a position. */
int64_t bt_order_window_start(const bt_order *order, int64_t position);
/* Lists the place of the sample at each of these positions of the epoch. */
void bt_order_places(const bt_order *order, bt_span positions, int64_t *out);

/* How the positions from `start` to `end` are dealt to ranks. */
typedef struct bt_share {
    int64_t start, end;
    int64_t batch_size, rank, world_size;
    bool drop_last;
} bt_share;

/* The same for every rank. */
int64_t bt_share_batch_count(const bt_share *share);
/* The positions of one of this rank's batches. */
bt_span bt_share_batch(const bt_share *share, int64_t batch);
/* The first position that no rank has had after that many batches. */
int64_t bt_share_position_after(const bt_share *share, int64_t batches);

#endif
