#include "parquet/read/runs.h"

#include "base/error.h"
#include "parquet/read/unpack.h"

const uint32_t *bt_pq_runs_read(bt_rle *runs, size_t count, bt_pq_batch *batch) {
    BT_ASSERT(count <= BT_PQ_BATCH);
    uint32_t *first = batch->room + 8;
    for (uint32_t *out = first; out < first + count;) {
        if (!bt_rle_ready(runs)) return NULL;
        size_t taken = BT_MIN(runs->left, (size_t)(first + count - out));
        if (runs->packed) {
            batten_bytes packed = {runs->packed, (size_t)(runs->end - runs->packed)};
            bt_pq_unpack32(packed, runs->width, runs->phase + taken, out - runs->phase);
        } else {
            uint32_t value = runs->value;
            for (size_t i = 0; i < taken; i += 8) {
                for (size_t k = 0; k < 8; k++) out[i + k] = value;
            }
        }
        bt_rle_advance(runs, taken);
        out += taken;
    }
    return first;
}

/* The last few numbers of a page have no 8 bytes to load. */
static uint64_t load_near_end(const uint8_t *from, const uint8_t *end) {
    uint64_t bits = 0;
    bt_copy(&bits, from, BT_MIN((size_t)(end - from), sizeof bits));
    return bits;
}

const uint32_t *bt_pq_runs_pick(bt_rle *runs, uint64_t *run_start, const uint32_t *positions,
                                size_t count, bt_pq_batch *batch) {
    BT_ASSERT(count <= BT_PQ_BATCH);
    uint32_t *out = batch->room;
    uint64_t width = runs->width, mask = (UINT64_C(1) << width) - 1, start = *run_start;
    for (size_t i = 0; i < count;) {
        while (positions[i] >= start + runs->left) {
            start += runs->left;
            runs->left = 0;
            if (!bt_rle_ready(runs)) return NULL;
        }
        uint64_t end = start + runs->left;
        const uint8_t *packed = runs->packed;
        if (!packed) {
            for (uint32_t value = runs->value; i < count && positions[i] < end; i++) out[i] = value;
            continue;
        }
        for (const uint8_t *page_end = runs->end; i < count && positions[i] < end; i++) {
            uint64_t bit = (positions[i] - start) * width;
            const uint8_t *from = packed + bit / 8;
            uint64_t bits =
                page_end - from >= 8 ? bt_load_u64(from) : load_near_end(from, page_end);
            out[i] = (uint32_t)(bits >> bit % 8 & mask);
        }
    }
    *run_start = start;
    return out;
}
