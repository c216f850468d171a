#include "parquet/write/encodings.h"

#include "array/array.h"
#include "parquet/write/plain.h"
#include "parquet/write/thrift_writer.h"

enum { BLOCK = 128, MINIBLOCKS = 4, MINIBLOCK = BLOCK / MINIBLOCKS };

bt_pq_encoding bt_pqw_optional_encoding(const bt_pqw_column *column, uint32_t flags) {
    if (column->is_categorical || column->conversion == BT_PQW_NO_VALUES) return BT_PQ_PLAIN;
    bool wants_delta = flags & BATTEN_ENCODING_DELTA;
    switch (column->physical) {
    case BT_PQ_INT32:
    case BT_PQ_INT64: return wants_delta ? BT_PQ_DELTA_BINARY_PACKED : BT_PQ_PLAIN;
    case BT_PQ_BYTE_ARRAY: return wants_delta ? BT_PQ_DELTA_BYTE_ARRAY : BT_PQ_PLAIN;
    case BT_PQ_FLOAT:
    case BT_PQ_DOUBLE:
        return flags & BATTEN_ENCODING_BYTE_STREAM_SPLIT ? BT_PQ_BYTE_STREAM_SPLIT : BT_PQ_PLAIN;
    default: return BT_PQ_PLAIN;
    }
}

/* Returns the bits that each value took. */
static uint8_t put_miniblock(const uint64_t values[MINIBLOCK], bt_vec *out) {
    uint64_t all = 0, words[MINIBLOCK + 1] = {0};
    for (size_t i = 0; i < MINIBLOCK; i++) all |= values[i];
    unsigned width = bt_pq_bit_width(all);
    for (unsigned i = 0, bit = 0; i < MINIBLOCK; i++, bit += width) {
        words[bit / 64] |= values[i] << bit % 64;
        words[bit / 64 + 1] |= values[i] >> 1 >> (63 - bit % 64);
    }
    bt_vec_append(out, words, MINIBLOCK / 8 * width);
    return (uint8_t)width;
}

/* Appends a block of `count` deltas, which wrap at the values' width. `before` points to the value
 * that precedes the block's first. */
static void put_block(const uint8_t *before, size_t count, size_t width, bt_vec *out) {
    uint64_t deltas[BLOCK] = {0};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t wrapped = (uint64_t)bt_load_signed(before, width, (int64_t)i + 1) -
                           (uint64_t)bt_load_signed(before, width, (int64_t)i);
        int64_t delta = width == sizeof(int32_t) ? (int32_t)wrapped : (int64_t)wrapped;
        least = BT_MIN(least, delta);
        deltas[i] = (uint64_t)delta;
    }
    for (size_t i = 0; i < count; i++) deltas[i] -= (uint64_t)least;
    bt_thrift_put_zigzag(out, least);
    size_t widths_at = out->size;
    bt_vec_append_zeros(out, MINIBLOCKS);
    for (size_t i = 0; i * MINIBLOCK < count && !out->failed; i++) {
        uint8_t bits = put_miniblock(deltas + i * MINIBLOCK, out);
        out->data[widths_at + i] = bits;
    }
}

static void put_delta_integers(const uint8_t *plain, size_t count, size_t width, bt_vec *out) {
    bt_thrift_put_varint(out, BLOCK);
    bt_thrift_put_varint(out, MINIBLOCKS);
    bt_thrift_put_varint(out, count);
    bt_thrift_put_zigzag(out, count > 0 ? bt_load_signed(plain, width, 0) : 0);
    for (size_t done = 1; done < count; done += BLOCK) {
        put_block(plain + (done - 1) * width, BT_MIN(count - done, (size_t)BLOCK), width, out);
    }
}

static void put_delta_byte_arrays(const uint8_t *plain, size_t count, bt_vec *out) {
    uint32_t *prefixes = bt_alloc(2 * count * sizeof *prefixes);
    if (!prefixes) {
        out->failed = true;
        return;
    }
    uint32_t *suffixes = prefixes + count;
    const uint8_t *cursor = plain;
    batten_bytes previous = {0};
    for (size_t i = 0; i < count; i++) {
        batten_bytes value = bt_pqw_next_plain(&cursor, 0);
        size_t shared = 0, limit = BT_MIN(value.size, previous.size);
        while (shared < limit && value.data[shared] == previous.data[shared]) shared++;
        prefixes[i] = (uint32_t)shared;
        suffixes[i] = (uint32_t)(value.size - shared);
        previous = value;
    }
    put_delta_integers((const uint8_t *)prefixes, count, sizeof *prefixes, out);
    put_delta_integers((const uint8_t *)suffixes, count, sizeof *suffixes, out);
    cursor = plain;
    for (size_t i = 0; i < count; i++) {
        bt_vec_append(out, bt_pqw_next_plain(&cursor, 0).data + prefixes[i], suffixes[i]);
    }
    bt_free(prefixes);
}

static inline void split_streams(const uint8_t *restrict plain, size_t count, size_t width,
                                 uint8_t *restrict to) {
    for (size_t stream = 0; stream < width; stream++) {
        for (size_t i = 0; i < count; i++) to[stream * count + i] = plain[i * width + stream];
    }
}

static void put_split_streams(const uint8_t *plain, size_t count, size_t width, bt_vec *out) {
    uint8_t *to = bt_vec_extend(out, count * width);
    if (!to) return;
    if (width == sizeof(float)) { /* With a constant width the compiler can use vectors. */
        split_streams(plain, count, sizeof(float), to);
    } else {
        split_streams(plain, count, sizeof(double), to);
    }
}

void bt_pqw_put_encoded(bt_pq_encoding encoding, const uint8_t *plain, size_t count, size_t width,
                        bt_vec *out) {
    switch (encoding) {
    case BT_PQ_DELTA_BINARY_PACKED: put_delta_integers(plain, count, width, out); break;
    case BT_PQ_DELTA_BYTE_ARRAY: put_delta_byte_arrays(plain, count, out); break;
    default:
        BT_ASSERT(encoding == BT_PQ_BYTE_STREAM_SPLIT);
        put_split_streams(plain, count, width, out);
    }
}
