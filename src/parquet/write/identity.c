#include "parquet/write/identity.h"

#include "parquet/write/compress.h"
#include "parquet/write/plain.h"
#include "parquet/write/thrift_writer.h"

enum { GROUP = 8, SAMPLE_COUNT = 8, WORTHWHILE_RATIO = 4 };
#define SAMPLE_SIZE (2 * BT_KIB)

/* The dictionary takes 1 KiB for 8-bit values and 256 KiB for 16-bit ones. At the second of these
 * sizes it adds a quarter, which is about what widening and then compressing adds. */
static uint64_t least_size(size_t width) {
    return width == 1 ? 16 * BT_KIB : BT_MIB;
}

/* The column's values in `rows`. The run is empty unless they lie side by side. */
static bt_run leaf_values(const bt_pqw_column *column, const batten_array *rows) {
    bt_pqw_slice slice = {rows, 0, rows->length};
    while (slice.count > 0 && !bt_pqw_is_indirect(&slice) &&
           bt_layout_of(slice.array->schema) != BT_LAYOUT_LIST_VIEW) {
        if (slice.depth == column->leaf_depth)
            return (bt_run){slice.array, slice.start, slice.count};
        slice = bt_pqw_slice_descend(column, slice);
    }
    return (bt_run){0};
}

/* Takes samples at even steps through the chunk, since the edge of an image or the start of a
 * recording says little about the rest. */
static void take_samples(const bt_pqw_chunk *chunk, bt_pqw_rows rows, size_t width, bt_vec *out) {
    size_t step = chunk->value_count / SAMPLE_COUNT * width, next = step / width / 2 * width;
    for (size_t i = 0; i < rows.count; i++) {
        bt_run run = leaf_values(chunk->column, rows.arrays[i]);
        if (run.count == 0) continue;
        batten_bytes values = bt_pqw_run_bytes(&run, width);
        for (; next < values.size; next += step) {
            size_t size = BT_MIN(SAMPLE_SIZE, values.size);
            bt_vec_append(out, values.data + BT_MIN(next, values.size - size), size);
        }
        next -= values.size;
    }
}

batten_status bt_pqw_suits_identity(const bt_pqw_chunk *chunk, bt_pqw_rows rows, bool *out,
                                    batten_error *err) {
    *out = false;
    const bt_pqw_column *column = chunk->column;
    if (column->conversion != BT_PQW_INTEGERS || column->physical != BT_PQ_INT32) return BATTEN_OK;
    size_t width = bt_value_width(column->type);
    if (width > 2 || chunk->value_count * width < least_size(width)) return BATTEN_OK;

    bt_vec samples = {0}, compressed = {0};
    take_samples(chunk, rows, width, &samples);
    batten_status status = bt_vec_check(&samples, err);
    if (status == BATTEN_OK && samples.size > 0) {
        status =
            bt_pqw_compress(BT_PQ_ZSTD, BT_FAST_LEVEL, bt_vec_bytes(&samples), &compressed, err);
        *out = compressed.size * WORTHWHILE_RATIO > samples.size;
    }
    bt_vec_free(&samples);
    bt_vec_free(&compressed);
    return status;
}

size_t bt_pqw_put_identity(const bt_pqw_column *column, bt_vec *out) {
    int32_t count = 1 << 8 * bt_value_width(column->type);
    int32_t first_negative = bt_is_signed(column->type->type) ? count / 2 : count;
    uint8_t *to = bt_vec_extend(out, (size_t)count * sizeof(int32_t));
    for (int32_t i = 0; to && i < count; i++) {
        bt_store_i32(to + (size_t)i * sizeof(int32_t), i < first_negative ? i : i - count);
    }
    return (size_t)count;
}

batten_bytes bt_pqw_begin_identity_run(size_t count, size_t width, bt_vec *out) {
    static const uint8_t zeros[GROUP * sizeof(uint16_t)];
    BT_ASSERT(width <= sizeof(uint16_t));
    size_t groups = (count + GROUP - 1) / GROUP;
    bt_vec_append_byte(out, (uint8_t)(8 * width));
    if (groups > 0) bt_thrift_put_varint(out, groups << 1 | 1);
    return (batten_bytes){zeros, (groups * GROUP - count) * width};
}
