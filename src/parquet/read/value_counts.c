#include "parquet/read/value_counts.h"

#include "parquet/read/convert.h"

#define TRUSTED_BYTES (16 * BT_MIB)
enum { TRUSTED_GROWTH = 1024, MOST_ALP_VALUES_PER_BYTE = 4096 };

/* Counts up to `most` numbers, and in `*repeats` those that are `wanted` in a repeating run. */
static uint64_t count_numbers(bt_rle runs, uint64_t most, uint32_t wanted, uint64_t *repeats) {
    uint64_t count = 0;
    for (*repeats = 0; count < most && bt_rle_ready(&runs); runs.left = 0) {
        uint64_t taken = BT_MIN(runs.left, most - count);
        count += taken;
        if (!runs.packed && runs.value == wanted) *repeats += taken;
    }
    return count;
}

/* Whether the stream has `count` levels. Sets `*highest` to a lower bound on how many equal `most`.
 */
static bool has_levels(batten_bytes stream, uint8_t most, uint64_t count, uint64_t *highest) {
    *highest = count;
    if (most == 0) return true;
    bt_rle runs = bt_rle_over(stream, bt_pq_bit_width(most));
    return count_numbers(runs, count, most, highest) == count;
}

static bool may_hold_deltas(batten_bytes bytes, uint64_t count) {
    bt_thrift in = bt_thrift_over(bytes);
    uint64_t block_size = bt_thrift_varint(&in), miniblocks = bt_thrift_varint(&in);
    if (bt_thrift_varint(&in) < count || block_size == 0 || miniblocks > INT32_MAX) return false;
    return (count - 1) / block_size <= bytes.size / (1 + miniblocks);
}

static bool may_hold_values(const bt_pq_node *leaf, bt_pq_encoded values) {
    batten_bytes bytes = values.bytes;
    uint64_t count = values.count, repeats;
    bool is_indexed = bt_pq_uses_dictionary(values.encoding);
    if (is_indexed || values.encoding == BT_PQ_RLE) {
        const uint8_t *head = bt_bytes_take(&bytes, is_indexed ? 1 : 4);
        if (!head || (is_indexed && *head > 32)) return false;
        bt_rle runs = bt_rle_over(bytes, is_indexed ? *head : 1);
        return count_numbers(runs, count, 0, &repeats) == count;
    }
    switch (values.encoding) {
    case BT_PQ_DELTA_BINARY_PACKED:
    case BT_PQ_DELTA_LENGTH_BYTE_ARRAY:
    case BT_PQ_DELTA_BYTE_ARRAY: return may_hold_deltas(bytes, count);
    case BT_PQ_ALP: return count / MOST_ALP_VALUES_PER_BYTE <= bytes.size;
    case BT_PQ_PLAIN:
    case BT_PQ_BYTE_STREAM_SPLIT:
        if (leaf->physical == BT_PQ_BOOLEAN) return count / 8 <= bytes.size;
        return count <= bytes.size / BT_MAX(bt_pq_physical_width(leaf), 1);
    default: return true; /* Decoding says what is wrong with it. */
    }
}

static batten_status check_body(const bt_pq_field *leaf, int32_t encoding,
                                const bt_pq_page_body *body, batten_error *err) {
    bt_pq_levels levels = body->levels;
    uint64_t present;
    if (!has_levels(levels.repetitions, leaf->list_depth, levels.count, &present) ||
        !has_levels(levels.definitions, leaf->valid_level, levels.count, &present)) {
        return bt_corrupt(err, "it has fewer levels than the %zu that it states", levels.count);
    }
    if (present == 0 || leaf->schema->type == BATTEN_TYPE_NULL) return BATTEN_OK;
    bt_pq_encoded values = {encoding, body->values, present};
    return may_hold_values(leaf->node, values) ? BATTEN_OK : bt_pq_too_few_values(err);
}

static batten_status check_page(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                                batten_error *err) {
    bt_buffer scratch = {0};
    bt_pq_page_body body = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_scratch(chunk->budget, &scratch, bt_pq_decompressed_size(page), err));
    BT_TRY_OR_DONE(bt_pq_page_open(chunk, page, bt_pq_writable(&scratch), &body, err));
    status = check_body(chunk->column->field, page->header.encoding, &body, err);
done:
    bt_vec_free(&body.converted);
    bt_buffer_release(&scratch);
    return bt_pq_in_page(status, page, err);
}

batten_status bt_pq_check_value_counts(const bt_pq_chunk_source *chunk, const bt_pq_page *pages,
                                       size_t count, batten_error *err) {
    uint64_t width = BT_MAX(bt_pq_decoded_width(chunk->column->field), 4), values = 0;
    for (size_t i = 0; i < count; i++) values += (uint64_t)pages[i].header.value_count;
    if (values <= TRUSTED_BYTES / width) return BATTEN_OK;
    for (const bt_pq_page *page = pages; page < pages + count; page++) {
        uint64_t size = page->stored.size + bt_pq_decompressed_size(page);
        if ((uint64_t)page->header.value_count * width > TRUSTED_GROWTH * size) {
            BT_TRY(check_page(chunk, page, err));
        }
    }
    return BATTEN_OK;
}
