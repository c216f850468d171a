/* Writing the hybrid of runs and bit-packing that holds levels and dictionary indices. */
#ifndef BT_PARQUET_WRITE_RLE_H
#define BT_PARQUET_WRITE_RLE_H

#include "base/vec.h"

/* Takes levels as runs, so its cost follows their number rather than their length. Starts as {0},
 * and serves one page after another. */
typedef struct bt_pqw_levels {
    bt_vec encoded;
    bt_vec packed; /* The whole bytes of the open bit-packed run... */
    uint64_t bits; /* ...and the rest of it. */
    unsigned bit_count;
    unsigned width;
    uint64_t ones;    /* The level 1, as many times as fit. */
    int64_t long_run; /* A run this long is not packed. */
    unsigned level;   /* The latest run, which may yet grow. */
    int64_t level_count;
} bt_pqw_levels;

void bt_pqw_levels_start(bt_pqw_levels *levels, unsigned max_level);
void bt_pqw_levels_write_long_run(bt_pqw_levels *levels);

/* `count` levels take at most 56 bits. */
static inline void bt_pqw_levels_pack(bt_pqw_levels *levels, unsigned level, int64_t count) {
    unsigned size = (unsigned)count * levels->width;
    uint64_t pattern = levels->ones * level & ((UINT64_C(1) << size) - 1);
    uint64_t bits = levels->bits | pattern << levels->bit_count;
    unsigned total = levels->bit_count + size;
    uint8_t *end = bt_vec_extend(&levels->packed, 8);
    if (!end) return;
    bt_store_u64(end, bits);
    levels->packed.size -= 8 - total / 8;
    levels->bits = bits >> (total & ~7U);
    levels->bit_count = total % 8;
}

static inline void bt_pqw_levels_end_run(bt_pqw_levels *levels) {
    if (levels->level_count < levels->long_run) {
        bt_pqw_levels_pack(levels, levels->level, levels->level_count);
    } else {
        bt_pqw_levels_write_long_run(levels);
    }
    levels->level_count = 0;
}

static inline void bt_pqw_levels_add(bt_pqw_levels *levels, unsigned level, int64_t count) {
    if (level != levels->level && count > 0) {
        bt_pqw_levels_end_run(levels);
        levels->level = level;
    }
    levels->level_count += count;
}

/* For many short runs it is quicker to pack one level throughout, and then alter some in place.
 * That needs a width that divides 8. `open` adds `count` of `level`, from bit `bit_count` of the
 * bytes that it lends; NULL on failure. `close` comes before any other call. */
uint8_t *bt_pqw_levels_open_block(bt_pqw_levels *levels, unsigned level, int64_t count);
void bt_pqw_levels_close_block(bt_pqw_levels *levels, int64_t count);

/* Appends the levels after their length, as a V1 page has them; nothing if the most is 0. A failed
 * allocation shows in `out`. */
void bt_pqw_levels_finish(bt_pqw_levels *levels, bt_vec *out);
void bt_pqw_levels_free(bt_pqw_levels *levels);

/* Appends the indices of a dictionary-encoded page, after their width. */
void bt_pqw_put_indices(const uint32_t *indices, size_t count, unsigned width, bt_vec *out);

#endif
