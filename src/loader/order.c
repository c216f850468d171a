#include "loader/order.h"

/* SplitMix64's output function (Steele, Lea and Flood, 2014), on `value` steps from `key`. */
static inline uint64_t mix(uint64_t key, uint64_t value) {
    uint64_t bits = key + (value + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

/* A pseudorandom permutation of any size: a Feistel network over the next power of two, applied
 * again until its result is in range (Black and Rogaway's cycle walking, 2002). The rounds add
 * rather than xor, which would give only even permutations. Halves of fewer than four bits would
 * make some permutations measurably likelier than others. */
enum { ROUNDS = 8, FEWEST_BITS = 8 };

typedef struct permutation {
    uint64_t size;
    int low_bits;
    uint64_t low_mask, high_mask;
    uint64_t keys[ROUNDS];
} permutation;

static permutation permutation_of(uint64_t key, int64_t size) {
    int bits = FEWEST_BITS;
    while ((uint64_t)1 << bits < (uint64_t)size) bits++;
    permutation made = {(uint64_t)size, bits / 2, ((uint64_t)1 << bits / 2) - 1,
                        ((uint64_t)1 << (bits - bits / 2)) - 1};
    for (uint64_t round = 0; round < ROUNDS; round++) made.keys[round] = mix(key, round);
    return made;
}

static int64_t permute(const permutation *self, int64_t index) {
    uint64_t value = (uint64_t)index;
    BT_ASSERT(value < self->size);
    do {
        uint64_t low = value & self->low_mask, high = value >> self->low_bits;
        for (int round = 0; round < ROUNDS; round += 2) {
            low = (low + mix(self->keys[round], high)) & self->low_mask;
            high = (high + mix(self->keys[round + 1], low)) & self->high_mask;
        }
        value = high << self->low_bits | low;
    } while (value >= self->size);
    return (int64_t)value;
}

/* Each random choice of an epoch has a key of its own. */
enum { KEY_OF_BLOCKS, KEY_OF_SHORT_BLOCK, KEY_OF_FIRST_WINDOW };

static int64_t divide_up(int64_t count, int64_t size) {
    return count / size + (count % size > 0);
}

bt_order bt_order_of(const batten_loader_state *state, int64_t block_rows) {
    bt_order order = {(batten_shuffle)state->shuffle, mix(mix(0, state->seed), state->epoch),
                      state->rows, state->block_rows > 0 ? state->block_rows : block_rows};
    order.block_count = divide_up(order.rows, order.block_rows);
    order.window_blocks = BT_MAX(order.block_count, 1);
    if (order.shuffle == BATTEN_SHUFFLE_BLOCKS) {
        /* Windows are as equal as they can be, since a small last one would be poorly mixed. */
        int64_t windows = divide_up(order.window_blocks, BT_WINDOW_BLOCKS);
        order.window_blocks = divide_up(order.window_blocks, windows);
    }
    return order;
}

bt_span bt_order_block(const bt_order *order, int64_t block) {
    BT_ASSERT(block >= 0 && block < order->block_count);
    int64_t size = order->block_rows, whole = order->rows / size, rest = order->rows % size;
    if (order->shuffle != BATTEN_SHUFFLE_BLOCKS)
        return (bt_span){block * size, block < whole ? size : rest};
    /* The short block is cut from a random place, or the last rows would always come last. */
    int64_t short_at = (int64_t)(mix(order->key, KEY_OF_SHORT_BLOCK) % ((uint64_t)whole + 1));
    if (block == whole) return (bt_span){short_at * size, rest};
    permutation blocks = permutation_of(mix(order->key, KEY_OF_BLOCKS), whole);
    int64_t chosen = permute(&blocks, block);
    return (bt_span){chosen * size + (chosen >= short_at ? rest : 0), size};
}

int64_t bt_order_window_start(const bt_order *order, int64_t position) {
    return position / order->block_rows / order->window_blocks * order->window_blocks;
}

void bt_order_places(const bt_order *order, bt_span positions, int64_t *out) {
    int64_t at = positions.start, end = at + positions.count;
    BT_ASSERT(end <= order->rows);
    while (order->shuffle == BATTEN_SHUFFLE_NONE && at < end) *out++ = at++;
    while (at < end) {
        int64_t first_block = bt_order_window_start(order, at);
        int64_t start = first_block * order->block_rows;
        bool is_last = order->block_count - first_block <= order->window_blocks;
        int64_t size = is_last ? order->rows - start : order->window_blocks * order->block_rows;
        uint64_t key = mix(order->key, KEY_OF_FIRST_WINDOW + (uint64_t)first_block);
        permutation window = permutation_of(key, size);
        for (; at < BT_MIN(end, start + size); at++) *out++ = start + permute(&window, at - start);
    }
}

/* The steps at which every rank gets `batch_size` rows. */
static int64_t full_steps(const bt_share *share) {
    return (share->end - share->start) / share->batch_size / share->world_size;
}

static int64_t position_of_step(const bt_share *share, int64_t step) {
    return share->start + step * share->batch_size * share->world_size;
}

int64_t bt_share_batch_count(const bt_share *share) {
    int64_t full = full_steps(share), left = share->end - position_of_step(share, full);
    return full + (!share->drop_last && left >= share->world_size);
}

bt_span bt_share_batch(const bt_share *share, int64_t batch) {
    BT_ASSERT(batch >= 0 && batch < bt_share_batch_count(share));
    int64_t start = position_of_step(share, batch), rank = share->rank;
    if (batch < full_steps(share))
        return (bt_span){start + rank * share->batch_size, share->batch_size};
    int64_t each = (share->end - start) / share->world_size;
    int64_t extra = (share->end - start) % share->world_size;
    return (bt_span){start + rank * each + BT_MIN(rank, extra), each + (rank < extra)};
}

int64_t bt_share_position_after(const bt_share *share, int64_t batches) {
    BT_ASSERT(batches >= 0 && batches <= bt_share_batch_count(share));
    return batches > full_steps(share) ? share->end : position_of_step(share, batches);
}
