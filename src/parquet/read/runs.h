/* Parquet's RLE encoding: runs that either repeat one number, or hold bit-packed groups of 8. */
#ifndef BT_PARQUET_READ_RUNS_H
#define BT_PARQUET_READ_RUNS_H

#include "parquet/thrift.h"

typedef struct bt_pq_runs {
    const uint8_t *next, *end;
    unsigned width;        /* Up to 32. */
    uint64_t left;         /* In the current run. */
    uint32_t value;        /* If it repeats. */
    const uint8_t *packed; /* If not, its current group; else NULL. */
    unsigned phase;        /* How many of that group are used up. */
} bt_pq_runs;

static inline bt_pq_runs bt_pq_runs_over(batten_bytes bytes, unsigned width) {
    bt_thrift in = bt_thrift_over(bytes);
    return (bt_pq_runs){in.next, in.end, width};
}

/* Makes `left` positive; false if the runs are used up or malformed. */
static inline __attribute__((always_inline)) bool bt_pq_runs_ready(bt_pq_runs *runs) {
    while (runs->left == 0) {
        bt_thrift in = {runs->next, runs->end, false};
        uint64_t header = bt_thrift_varint(&in);
        if (in.failed || header > UINT32_MAX) return false;
        size_t size = (header >> 1) * runs->width, available = bt_thrift_left(&in);
        if (header & 1) {
            /* Some writers leave out the padding of their last group. */
            runs->left = size <= available ? (header >> 1) * 8 : available * 8 / runs->width;
            runs->packed = in.next;
            runs->phase = 0;
            runs->next = in.next + BT_MIN(size, available);
        } else {
            runs->value = 0;
            for (unsigned shift = 0; shift < runs->width; shift += 8) {
                runs->value |= (uint32_t)bt_thrift_byte(&in) << shift;
            }
            if (in.failed) return false;
            runs->left = header >> 1;
            runs->packed = NULL;
            runs->next = in.next;
        }
    }
    return true;
}

/* Uses up `count` numbers of the current run. */
static inline void bt_pq_runs_advance(bt_pq_runs *runs, size_t count) {
    runs->left -= count;
    if (!runs->packed) return;
    runs->packed += (runs->phase + count) / 8 * runs->width;
    runs->phase = (unsigned)((runs->phase + count) % 8);
}

enum { BT_PQ_BATCH = 1024 };

/* Whole groups are unpacked, so they may spill over at either end. */
typedef struct bt_pq_batch {
    uint32_t room[8 + BT_PQ_BATCH + 8];
} bt_pq_batch;

/* Lends the next `count` numbers, at most BT_PQ_BATCH; NULL if there are not so many. */
const uint32_t *bt_pq_runs_read(bt_pq_runs *runs, size_t count, bt_pq_batch *batch);

#endif
