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
