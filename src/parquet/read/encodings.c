#include "parquet/read/encodings.h"

#include "base/cpu.h"

batten_status bt_pq_too_few_values(batten_error *err) {
    return bt_corrupt(err, "it holds fewer values than its levels call for");
}

batten_status bt_pq_not_text(batten_error *err) {
    return bt_corrupt(err, "a string is not valid UTF-8");
}

batten_status bt_pq_unsuitable_encoding(int32_t encoding, batten_error *err) {
    if (encoding > BT_PQ_ALP) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "encoding %d is unknown", encoding);
    }
    return bt_corrupt(err, "encoding %d (%s) does not suit its type", encoding,
                      bt_pq_encoding_name(encoding));
}

batten_status bt_pq_indices_begin(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                  bt_pq_indices *out, batten_error *err) {
    if (!dictionary) return bt_corrupt(err, "it refers to a dictionary, and the chunk has none");
    const uint8_t *width = bt_bytes_take(&values.bytes, 1);
    if (!width) return bt_pq_too_few_values(err);
    if (*width > 32) return bt_corrupt(err, "its dictionary indices claim %d bits", *width);
    out->runs = bt_rle_over(values.bytes, *width);
    out->positions = values.positions;
    out->run_start = 0;
    out->entry_count = dictionary->count;
    return BATTEN_OK;
}

batten_status bt_pq_indices_next(bt_pq_indices *indices, size_t wanted, batten_error *err) {
    indices->count = BT_MIN(wanted, BT_PQ_BATCH);
    if (indices->positions) {
        indices->batch = bt_pq_runs_pick(&indices->runs, &indices->run_start, indices->positions,
                                         indices->count, &indices->room);
        indices->positions += indices->count;
    } else {
        indices->batch = bt_pq_runs_read(&indices->runs, indices->count, &indices->room);
    }
    if (!indices->batch) return bt_pq_too_few_values(err);
    uint32_t largest = bt_cpu_kernels()->largest(indices->batch, indices->count);
    if (largest < indices->entry_count) return BATTEN_OK;
    return bt_corrupt(err, "index %u is beyond its dictionary of %zu values", largest,
                      indices->entry_count);
}

batten_bytes bt_pq_index_array(batten_bytes encoded, size_t width) {
    const uint8_t *bits = bt_bytes_take(&encoded, 1);
    if (!bits || *bits != 8 * width || width > sizeof(uint32_t)) return (batten_bytes){0};
    bt_rle runs = bt_rle_over(encoded, *bits);
    if (!bt_rle_ready(&runs) || !runs.packed || runs.next != runs.end) return (batten_bytes){0};
    return (batten_bytes){runs.packed, runs.left * width};
}
