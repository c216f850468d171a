#include "parquet/write/rle.h"

#include "parquet/spec.h"
#include "parquet/write/thrift_writer.h"

enum {
    GROUP = 8, /* Values are bit-packed this many at a time. */
    MOST_PACKED_BITS = 56,
    SHORTEST_INDEX_RUN = 32
};

static void put_run(bt_vec *out, uint32_t value, uint64_t count, unsigned width) {
    bt_thrift_put_varint(out, count << 1);
    bt_vec_append(out, &value, (width + 7) / 8);
}

static void put_packed_header(bt_vec *out, uint64_t groups) {
    bt_thrift_put_varint(out, groups << 1 | 1);
}

/* ---- Levels ---- */

void bt_pqw_levels_start(bt_pqw_levels *levels, unsigned max_level) {
    levels->encoded.size = levels->packed.size = 0;
    levels->bits = levels->bit_count = levels->level = 0;
    levels->level_count = 0;
    if (levels->width == bt_pq_bit_width(max_level)) return; /* The rest follows from the width. */
    levels->width = bt_pq_bit_width(max_level);
    levels->ones = 0;
    levels->long_run = 0;
    if (max_level == 0) return;
    for (unsigned bit = 0; bit < MOST_PACKED_BITS; bit += levels->width) {
        levels->ones |= UINT64_C(1) << bit;
    }
    levels->long_run = MOST_PACKED_BITS / levels->width + 1;
}

/* Ends the open bit-packed run, filling its last group with `level`. Returns how many levels that
 * took, which is always fewer than a long run has. */
static int64_t close_packed_run(bt_pqw_levels *levels, unsigned level) {
    size_t count = (8 * levels->packed.size + levels->bit_count) / levels->width;
    if (count == 0) return 0;
    int64_t filling = (int64_t)(bt_align_up(count, GROUP) - count);
    bt_pqw_levels_pack(levels, level, filling);
    put_packed_header(&levels->encoded, levels->packed.size / levels->width);
    bt_vec_append(&levels->encoded, levels->packed.data, levels->packed.size);
    levels->packed.size = 0;
    return filling;
}

void bt_pqw_levels_write_long_run(bt_pqw_levels *levels) {
    int64_t left = levels->level_count - close_packed_run(levels, levels->level);
    put_run(&levels->encoded, levels->level, (uint64_t)left, levels->width);
}

uint8_t *bt_pqw_levels_open_block(bt_pqw_levels *levels, unsigned level, int64_t count) {
    BT_ASSERT(8 % levels->width == 0);
    bt_pqw_levels_end_run(levels);
    size_t size = (levels->bit_count + (size_t)count * levels->width) / 8 + 1;
    uint8_t *block = bt_vec_extend(&levels->packed, size);
    if (!block) return NULL;
    uint8_t pattern = (uint8_t)(levels->ones * level);
    memset(block, pattern, size);
    block[0] = (uint8_t)(levels->bits | (unsigned)pattern << levels->bit_count);
    return block;
}

void bt_pqw_levels_close_block(bt_pqw_levels *levels, int64_t count) {
    levels->bit_count = (unsigned)((levels->bit_count + (size_t)count * levels->width) % 8);
    levels->bits = levels->packed.data[--levels->packed.size] & ((1U << levels->bit_count) - 1);
}

void bt_pqw_levels_finish(bt_pqw_levels *levels, bt_vec *out) {
    if (levels->width == 0) return;
    bool is_one_run = levels->packed.size == 0 && levels->bit_count == 0;
    if (levels->level_count >= (is_one_run ? 1 : levels->long_run)) {
        bt_pqw_levels_write_long_run(levels);
    } else {
        bt_pqw_levels_pack(levels, levels->level, levels->level_count);
        close_packed_run(levels, 0);
    }
    uint32_t size = (uint32_t)levels->encoded.size;
    bt_vec_append(out, &size, sizeof size);
    bt_vec_append(out, levels->encoded.data, size);
    out->failed |= levels->encoded.failed || levels->packed.failed;
}

void bt_pqw_levels_free(bt_pqw_levels *levels) {
    bt_vec_free(&levels->encoded);
    bt_vec_free(&levels->packed);
}

/* ---- Indices ---- */

/* Packs `step` indices with each store. */
static inline __attribute__((always_inline)) void
pack_indices(const uint32_t *indices, size_t count, unsigned width, unsigned step, uint8_t *to) {
    BT_ASSERT(step * width <= MOST_PACKED_BITS && count % step == 0);
    uint64_t bits = 0;
    unsigned held = 0;
    for (size_t i = 0; i < count; i += step) {
        uint64_t word = 0;
        for (unsigned k = 0; k < step; k++) word |= (uint64_t)indices[i + k] << k * width;
        bits |= word << held;
        held += step * width;
        bt_store_u64(to, bits);
        to += held / 8;
        bits >>= held & ~7U;
        held %= 8;
    }
}

static void put_packed(const uint32_t *indices, size_t count, unsigned width, bt_vec *out) {
    if (count == 0) return;
    size_t groups = (count + GROUP - 1) / GROUP, leading = (groups - 1) * GROUP;
    put_packed_header(out, groups);
    uint8_t *to = bt_vec_extend(out, groups * width + sizeof(uint64_t));
    if (!to) return;
    out->size -= sizeof(uint64_t);
    if (width <= MOST_PACKED_BITS / 8) {
        pack_indices(indices, leading, width, 8, to);
    } else if (width <= MOST_PACKED_BITS / 4) {
        pack_indices(indices, leading, width, 4, to);
    } else {
        pack_indices(indices, leading, width, 1, to);
    }
    uint32_t last_group[GROUP] = {0};
    memcpy(last_group, indices + leading, (count - leading) * sizeof *indices);
    pack_indices(last_group, GROUP, width, 1, to + (groups - 1) * width);
}

/* The length of the run of equal indices that starts here, or 0 if bit-packing would suit it
 * better. */
static size_t run_length(const uint32_t *indices, size_t limit) {
    if (limit < SHORTEST_INDEX_RUN) return 0;
    uint32_t differences = 0;
    for (size_t i = 0; i < GROUP; i++) differences |= indices[i] ^ indices[0];
    if (differences != 0) return 0;
    size_t length = GROUP;
    while (length < limit && indices[length] == indices[0]) length++;
    return length < SHORTEST_INDEX_RUN ? 0 : length;
}

void bt_pqw_put_indices(const uint32_t *indices, size_t count, unsigned width, bt_vec *out) {
    bt_vec_append_byte(out, (uint8_t)width);
    size_t written = 0;
    for (size_t at = 0; at < count;) {
        size_t run = run_length(indices + at, count - at);
        if (run == 0) {
            at += GROUP;
            continue;
        }
        put_packed(indices + written, at - written, width, out);
        put_run(out, indices[at], run, width);
        written = at += run;
    }
    if (written < count) put_packed(indices + written, count - written, width, out);
}
