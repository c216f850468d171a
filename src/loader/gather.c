#include "loader/gather.h"

#include "base/context.h"
#include "base/lock.h"
#include "base/parallel.h"
#include "dataset/read/read.h"

#define ROUND_SIZE (4 * BT_MIB)
/* Scattered rows share more pages when more of them are read at once. */
#define SCATTERED_ROUND_SIZE (32 * BT_MIB)
/* Up to this size, a round has a batch for each thread. */
#define LARGEST_ROUND_SIZE (64 * BT_MIB)

/* Shared, but used by one gatherer at a time. */
typedef struct bt_block_table {
    bool is_given_up; /* The blocks will not all fit, so none is held. */
    int64_t held;
    uint64_t owned_bytes;
    int64_t count;
    bt_block *blocks[];
} bt_block_table;

struct bt_gatherer {
    const batten_loader *loader;
    bt_order order;
    bt_share share;
    int64_t next, step, left; /* The batches that are still to be made. */
    int64_t most_batches;     /* In the next round. It starts at one, so that a first comes soon. */
    bt_block_table *table;    /* NULL for rows in order, and for too many of them. */
    int64_t dropped;          /* No block before this one is held. */

    /* Of the round. */
    bt_span positions[BT_MAX_ROUND_BATCHES];
    size_t starts[BT_MAX_ROUND_BATCHES + 1]; /* Where each batch's places are. */
    size_t batch_count;
    bt_vec places;
    bt_block *own_rows; /* If set, it holds the round's samples in their order. */
    bt_batch **batches;
    int64_t wanted[BT_WINDOW_BLOCKS]; /* Blocks that are about to be read. */
    size_t wanted_count;
};

static int threads_of(const bt_gatherer *self) {
    return self->loader->dataset->access.options.threads;
}

/* ---- The table of blocks ---- */

static void drop_blocks(bt_block_table *table, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++) {
        bt_release(table->blocks[i]);
        table->blocks[i] = NULL;
    }
}

static void end_table(void *object) {
    bt_block_table *table = object;
    drop_blocks(table, 0, table->count);
}

static bt_block_table *swap_kept(const batten_loader *loader, bt_block_table *table) {
    bt_lock(loader);
    bt_block_table *kept = *loader->kept;
    *loader->kept = table;
    bt_unlock(loader);
    return kept;
}

static batten_status find_table(bt_gatherer *self, batten_error *err) {
    const bt_order *order = &self->order;
    if (order->shuffle == BATTEN_SHUFFLE_NONE) return BATTEN_OK;
    if (order->shuffle == BATTEN_SHUFFLE_UNIFORM) {
        uint64_t most_rows = batten_memory_limit() / 2 / self->loader->row_size;
        self->table = swap_kept(self->loader, NULL);
        if (self->table || (uint64_t)order->rows > most_rows) return BATTEN_OK;
    }
    size_t size;
    if (bt_multiply((size_t)order->block_count, sizeof(bt_block *), &size) &&
        bt_add(size, sizeof *self->table, &size)) {
        self->table = bt_shared_new(size, end_table);
    }
    if (!self->table) return bt_no_memory(err);
    self->table->count = order->block_count;
    return BATTEN_OK;
}

static bool uses_table(const bt_gatherer *self) {
    return self->table && !self->table->is_given_up;
}

/* ---- Reading ---- */

static batten_status read_spans(const batten_loader *loader, const bt_vec *spans, bool is_scan,
                                bt_array_list *out, batten_error *err) {
    BT_TRY(bt_vec_check(spans, err));
    return bt_read_spans(loader->dataset, &loader->fields, BT_VEC_ITEMS(spans, bt_span),
                         BT_VEC_COUNT(spans, bt_span), is_scan, out, err);
}

static batten_status read_block(void *context, size_t index, batten_error *err) {
    const bt_gatherer *self = context;
    int64_t block = self->wanted[index];
    bt_vec spans = {0};
    bt_array_list arrays = {0};
    bt_rows_of_samples(&self->loader->samples, bt_order_block(&self->order, block), &spans);
    /* A scan caches no pages, and unmaps those before it. That suits blocks that are used once. */
    bool is_scan = self->order.shuffle == BATTEN_SHUFFLE_BLOCKS;
    batten_status status = read_spans(self->loader, &spans, is_scan, &arrays, err);
    if (status == BATTEN_OK)
        status = bt_block_of(&self->loader->columns, &arrays, &self->table->blocks[block], err);
    bt_array_list_free(&arrays);
    bt_vec_free(&spans);
    return status;
}

/* Judges by the blocks so far whether all will fit. */
static void weigh_table(bt_gatherer *self, size_t added) {
    bt_block_table *table = self->table;
    for (size_t i = 0; i < added; i++)
        table->owned_bytes += table->blocks[self->wanted[i]]->owned_bytes;
    table->held += (int64_t)added;
    table->is_given_up =
        table->owned_bytes / (uint64_t)table->held > batten_cache_bytes() / (uint64_t)table->count;
    if (table->is_given_up) drop_blocks(table, 0, table->count);
}

static batten_status read_wanted(bt_gatherer *self, batten_error *err) {
    size_t count = self->wanted_count;
    self->wanted_count = 0;
    batten_status status = bt_parallel_for(threads_of(self), count, read_block, self, err);
    if (status != BATTEN_OK) { /* A table that is kept holds no block that it has not weighed. */
        for (size_t i = 0; i < count; i++)
            drop_blocks(self->table, self->wanted[i], self->wanted[i] + 1);
        return status;
    }
    if (count > 0 && self->order.shuffle == BATTEN_SHUFFLE_UNIFORM) weigh_table(self, count);
    return BATTEN_OK;
}

static batten_status want_block(bt_gatherer *self, int64_t block, batten_error *err) {
    if (self->table->blocks[block]) return BATTEN_OK;
    for (size_t i = 0; i < self->wanted_count; i++) {
        if (self->wanted[i] == block) return BATTEN_OK;
    }
    self->wanted[self->wanted_count++] = block;
    bool is_trial = self->order.shuffle == BATTEN_SHUFFLE_UNIFORM && self->table->held == 0;
    return is_trial || self->wanted_count == BT_WINDOW_BLOCKS ? read_wanted(self, err) : BATTEN_OK;
}

/* Holds the blocks of the round's samples, unless the table is given up on the way. */
static batten_status hold_needed_blocks(bt_gatherer *self, batten_error *err) {
    const int64_t *places = BT_VEC_ITEMS(&self->places, int64_t);
    if (self->table->held == self->table->count) return BATTEN_OK;
    for (size_t i = 0; i < self->starts[self->batch_count] && uses_table(self); i++)
        BT_TRY(want_block(self, places[i] / self->order.block_rows, err));
    return read_wanted(self, err);
}

/* Reads a block of the next window for each block's worth of this one that is used. */
static batten_status slide_window(bt_gatherer *self, batten_error *err) {
    const bt_order *order = &self->order;
    int64_t first = bt_order_window_start(order, self->positions[0].start);
    drop_blocks(self->table, self->dropped, first);
    self->dropped = first;
    int64_t last = bt_span_end(self->positions[self->batch_count - 1]) - 1;
    int64_t end = BT_MIN(last / order->block_rows + order->window_blocks, order->block_count);
    end = BT_MAX(
        end, BT_MIN(bt_order_window_start(order, last) + order->window_blocks, order->block_count));
    for (int64_t block = first; block < end; block++) BT_TRY(want_block(self, block, err));
    return read_wanted(self, err);
}

static batten_status read_own_rows(bt_gatherer *self, batten_error *err) {
    const batten_loader *loader = self->loader;
    bt_array_list arrays = {0};
    batten_status status;
    if (self->order.shuffle == BATTEN_SHUFFLE_NONE) {
        bt_vec spans = {0};
        for (size_t i = 0; i < self->batch_count; i++)
            bt_rows_of_samples(&loader->samples, self->positions[i], &spans);
        status = read_spans(loader, &spans, true, &arrays, err);
        bt_vec_free(&spans);
    } else {
        int64_t *rows = BT_VEC_ITEMS(&self->places, int64_t);
        size_t count = self->starts[self->batch_count];
        for (size_t i = 0; i < count; i++) rows[i] = bt_sample_row(&loader->samples, rows[i]);
        status = bt_read_rows(loader->dataset, &loader->fields, rows, count, &arrays, err);
    }
    if (status == BATTEN_OK)
        status = bt_block_of(&self->loader->columns, &arrays, &self->own_rows, err);
    bt_array_list_free(&arrays);
    return status;
}

/* ---- Rounds ---- */

static size_t batches_in_round(const bt_gatherer *self) {
    const batten_loader *loader = self->loader;
    double size =
        (double)loader->row_size * (double)self->share.batch_size +
        (double)(bt_batch_field_count(&loader->columns) * sizeof(batten_minibatch_column));
    /* With shuffled blocks, the rows of the other ranks and workers are held too. */
    if (self->order.shuffle == BATTEN_SHUFFLE_BLOCKS)
        size *= (double)self->share.world_size * (double)self->step;
    bool is_scattered = self->order.shuffle == BATTEN_SHUFFLE_UNIFORM && !uses_table(self);
    double count = (double)(is_scattered ? SCATTERED_ROUND_SIZE : ROUND_SIZE) / size;
    double threads = bt_thread_count(threads_of(self));
    count = BT_MAX(count, BT_MIN(threads, (double)LARGEST_ROUND_SIZE / size));
    return (size_t)BT_MAX(BT_MIN(count, (double)BT_MIN(self->most_batches, self->left)), 1);
}

static batten_status plan_round(bt_gatherer *self, batten_error *err) {
    self->batch_count = batches_in_round(self);
    self->places.size = 0;
    for (size_t i = 0; i < self->batch_count; i++) {
        bt_span positions = bt_share_batch(&self->share, self->next + (int64_t)i * self->step);
        size_t size;
        int64_t *places = NULL;
        if (bt_multiply((size_t)positions.count, sizeof *places, &size))
            places = (void *)bt_vec_extend(&self->places, size);
        if (!places) return bt_no_memory(err);
        bt_order_places(&self->order, positions, places);
        self->positions[i] = positions;
        self->starts[i + 1] = BT_VEC_COUNT(&self->places, int64_t);
    }
    return BATTEN_OK;
}

static bt_block_run sample_at(const bt_gatherer *self, size_t index) {
    if (self->own_rows) return bt_block_row(self->own_rows, (int64_t)index);
    int64_t place = BT_VEC_ITEMS(&self->places, int64_t)[index], size = self->order.block_rows;
    return bt_block_row(self->table->blocks[place / size], place % size);
}

static batten_status make_batch(void *context, size_t batch, batten_error *err) {
    const bt_gatherer *self = context;
    size_t first = self->starts[batch], end = self->starts[batch + 1], count = 0;
    bt_block_run *runs = bt_alloc_zeroed(end - first, sizeof *runs);
    if (!runs) return bt_no_memory(err);
    for (size_t i = first; i < end; i++) {
        bt_block_run next = sample_at(self, i);
        bt_run *last = count > 0 ? &runs[count - 1].rows : NULL;
        if (last && last->array == next.rows.array &&
            last->start + last->count == next.rows.start) {
            last->count++;
        } else {
            runs[count++] = next;
        }
    }
    batten_status status =
        bt_collate(&self->loader->columns, runs, count, &self->batches[batch], err);
    bt_free(runs);
    return status;
}

static batten_status run_round(bt_gatherer *self, batten_error *err) {
    BT_TRY(plan_round(self, err));
    if (self->order.shuffle == BATTEN_SHUFFLE_BLOCKS) {
        BT_TRY(slide_window(self, err));
    } else if (uses_table(self)) {
        BT_TRY(hold_needed_blocks(self, err));
    }
    if (!uses_table(self)) BT_TRY(read_own_rows(self, err));
    return bt_parallel_for(threads_of(self), self->batch_count, make_batch, self, err);
}

batten_status bt_gatherer_next(bt_gatherer *self, bt_batch **out, size_t *count,
                               batten_error *err) {
    *count = 0;
    if (self->left == 0) return BATTEN_OK;
    for (size_t i = 0; i < BT_MAX_ROUND_BATCHES; i++) out[i] = NULL;
    self->batches = out;
    batten_status status = run_round(self, err);
    bt_release(self->own_rows);
    self->own_rows = NULL;
    if (status != BATTEN_OK) {
        for (size_t i = 0; i < BT_MAX_ROUND_BATCHES; i++) bt_release(out[i]);
        return bt_in_dataset(status, self->loader->dataset, err);
    }
    *count = self->batch_count;
    self->left -= (int64_t)*count;
    if (self->left > 0) self->next += (int64_t)*count * self->step;
    self->most_batches = BT_MIN(2 * self->most_batches, BT_MAX_ROUND_BATCHES);
    return BATTEN_OK;
}

static void end_gatherer(void *object) {
    bt_gatherer *self = object;
    if (self->table && self->order.shuffle == BATTEN_SHUFFLE_UNIFORM)
        self->table = swap_kept(self->loader, self->table);
    bt_release(self->table);
    bt_vec_free(&self->places);
    bt_release(self->loader);
}

batten_status bt_gatherer_new(const batten_loader *loader, const batten_loader_state *state,
                              int64_t first, int64_t step, bt_gatherer **out, batten_error *err) {
    bt_gatherer *self = *out = bt_shared_new(sizeof *self, end_gatherer);
    if (!self) return bt_no_memory(err);
    self->loader = bt_retain(loader);
    self->order = bt_order_of(state, bt_block_rows(loader->row_size));
    self->share = bt_share_from(loader, state);
    int64_t count = bt_share_batch_count(&self->share);
    self->next = first;
    self->step = step;
    self->left = first < count ? (count - first - 1) / step + 1 : 0;
    self->most_batches = 1;
    batten_status status = find_table(self, err);
    if (status != BATTEN_OK) {
        bt_release(self);
        *out = NULL;
    }
    return status;
}
