/* Reading RLE runs as batches of 32-bit numbers. */
#ifndef BT_PARQUET_READ_RUNS_H
#define BT_PARQUET_READ_RUNS_H

#include "base/rle.h"

enum { BT_PQ_BATCH = 1024 };

/* Whole groups are unpacked, so they may spill over at either end. */
typedef struct bt_pq_batch {
    uint32_t room[8 + BT_PQ_BATCH + 8];
} bt_pq_batch;

/* Lends the next `count` numbers, at most BT_PQ_BATCH; NULL if there are not so many. */
const uint32_t *bt_pq_runs_read(bt_rle *runs, size_t count, bt_pq_batch *batch);
/* The same for just the numbers at `count` ascending positions. It passes over whole runs, and
 * never uses up part of one. `*run_start` is the position at which the current run starts, at first
 * 0. */
const uint32_t *bt_pq_runs_pick(bt_rle *runs, uint64_t *run_start, const uint32_t *positions,
                                size_t count, bt_pq_batch *batch);

#endif
