/* Writing the hybrid of runs and bit-packing that holds levels and dictionary indices. */
#ifndef BT_PARQUET_WRITE_RLE_H
#define BT_PARQUET_WRITE_RLE_H

#include "base/vec.h"

/* Encodes levels. It takes them as runs, so a long run costs no more than a short one. Starts as
 * {0}, and serves one page after another. */
typedef struct bt_pqw_levels {
    bt_vec encoded;
    bt_vec packed; /* The whole bytes of the open bit-packed run. */
    uint64_t bits; /* Its last `bit_count` bits, which do not fill a byte yet. */
    unsigned bit_count;
    unsigned width;
    uint64_t ones;    /* The level 1, repeated: multiplying by it repeats any level. */
    int64_t long_run; /* A run this long is not packed. */
    unsigned level;   /* The latest run, which may yet grow. */
    int64_t level_count;
} bt_pqw_levels;

void bt_pqw_levels_start(bt_pqw_levels *levels, unsigned max_level);
void bt_pqw_levels_write_long_run(bt_pqw_levels *levels);

/* Adds levels to the open bit-packed run. */
static inline void bt_pqw_levels_pack(bt_pqw_levels *levels, unsigned level, int64_t count) {
    unsigned size = (unsigned)count * levels->width;
    BT_ASSERT(size <= 56);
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

/* For many short runs it is quicker to fill a block with one level, and then change some in place.
 * The width must divide 8. Opening adds `count` copies of `level`, and returns the bytes that hold
 * them, from bit `bit_count` on; or NULL on failure. Close the block before any other call. */
uint8_t *bt_pqw_levels_open_block(bt_pqw_levels *levels, unsigned level, int64_t count);
void bt_pqw_levels_close_block(bt_pqw_levels *levels, int64_t count);

/* Appends the length of the levels and then the levels, as a V1 page has them. A column whose
 * maximum level is 0 stores neither. A failed
 * allocation shows in `out`. */
void bt_pqw_levels_finish(bt_pqw_levels *levels, bt_vec *out);
void bt_pqw_levels_free(bt_pqw_levels *levels);

/* Appends the values of a dictionary-encoded page: the width in bits, and then the indices. */
void bt_pqw_put_indices(const uint32_t *indices, size_t count, unsigned width, bt_vec *out);

#endif
