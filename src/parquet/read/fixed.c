#include "parquet/read/fixed.h"

#include "base/bits.h"
#include "base/cpu.h"
#include "parquet/read/alp.h"
#include "parquet/read/convert.h"
#include "parquet/read/delta.h"
#include "parquet/read/strings.h"
#include "parquet/read/unpack.h"

/* A large page of indices is decompressed into the far end of the output. If writing `size` bytes
 * at `out` would overwrite indices that are still unread, this copies them to `aside` first. */
static batten_status move_out_of_the_way(bt_rle *runs, const uint8_t *out, size_t size,
                                         bt_buffer *aside, batten_error *err) {
    const uint8_t *first = runs->packed && runs->left > 0 ? runs->packed : runs->next;
    if ((uintptr_t)first >= (uintptr_t)out + size || (uintptr_t)runs->end <= (uintptr_t)out) {
        return BATTEN_OK;
    }
    BT_TRY(bt_buffer_copy((batten_bytes){first, (size_t)(runs->end - first)}, aside, err));
    if (runs->packed) runs->packed = aside->data;
    runs->next = aside->data + (runs->next - first);
    runs->end = aside->data + aside->size;
    return BATTEN_OK;
}

batten_status bt_pq_decode_indexed(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                   size_t width, uint8_t *out, batten_error *err) {
    bt_pq_indices indices;
    BT_TRY(bt_pq_indices_begin(values, dictionary, &indices, err));
    BT_ASSERT(dictionary);
    if (dictionary->is_identity && !values.positions) {
        batten_bytes array = bt_pq_index_array(values.bytes, width);
        if (array.size >= values.count * width) {
            memmove(out, array.data, values.count * width);
            return BATTEN_OK;
        }
    }
    bt_buffer aside = {0};
    batten_status status = BATTEN_OK;
    for (size_t left = values.count; left > 0; left -= indices.count) {
        BT_TRY_OR_DONE(bt_pq_indices_next(&indices, left, err));
        BT_TRY_OR_DONE(move_out_of_the_way(&indices.runs, out, indices.count * width, &aside, err));
        bt_cpu_kernels()->gather(bt_buffer_bytes(&dictionary->values), width, indices.batch,
                                 indices.count, out);
        out += indices.count * width;
    }
done:
    bt_buffer_release(&aside);
    return status;
}

static batten_status decode_booleans(bt_pq_encoded values, uint8_t *out, batten_error *err) {
    if (values.encoding == BT_PQ_PLAIN) {
        if (values.bytes.size < bt_bitmap_size((int64_t)values.count)) {
            return bt_pq_too_few_values(err);
        }
        bt_pq_unpack_bits(values.bytes.data, values.count, out);
        return BATTEN_OK;
    }
    if (values.encoding != BT_PQ_RLE) return bt_pq_unsuitable_encoding(values.encoding, err);
    const uint8_t *size = bt_bytes_take(&values.bytes, 4);
    if (!size || bt_load_u32(size) > values.bytes.size) return bt_pq_too_few_values(err);
    bt_rle runs = bt_rle_over((batten_bytes){values.bytes.data, bt_load_u32(size)}, 1);
    for (size_t done = 0, taken; done < values.count; done += taken) {
        if (!bt_rle_ready(&runs)) return bt_pq_too_few_values(err);
        taken = BT_MIN(runs.left, values.count - done);
        if (runs.packed) {
            bt_pq_unpack_bits(runs.packed, taken, out + done);
        } else {
            memset(out + done, runs.value != 0, taken);
        }
        bt_rle_advance(&runs, taken);
    }
    return BATTEN_OK;
}

static batten_status store_byte_array(const bt_pq_field *leaf, batten_bytes value, uint8_t *out,
                                      batten_error *err) {
    size_t width = bt_pq_decoded_width(leaf), size = bt_pq_physical_width(leaf->node);
    if (size > 0 && value.size != size) {
        return bt_corrupt(err, "a value has %zu bytes where its type has %zu", value.size, size);
    }
    if (bt_is_decimal(leaf->schema->type)) return bt_pq_convert_decimal(value, width, out, err);
    bt_copy(out, value.data, width);
    return BATTEN_OK;
}

/* Decimals of any length, and fixed byte arrays in an encoding for those of any length. */
static batten_status decode_byte_arrays(const bt_pq_field *leaf, bt_pq_encoded values,
                                        bt_pq_budget *budget, uint8_t *out, batten_error *err) {
    bt_pq_budget passing = {budget->limit};
    bt_pq_strings strings = {.budget = &passing};
    bt_buffer offset_room = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_allocate(&passing, values.count + 1, 4, &offset_room, err));
    uint32_t *offsets = bt_pq_writable(&offset_room);
    offsets[0] = 0;
    BT_TRY_OR_DONE(bt_pq_decode_strings(values, NULL, false, offsets, &strings, err));
    batten_bytes value = {strings.data.data, 0};
    for (size_t i = 0, width = bt_pq_decoded_width(leaf); i < values.count; i++) {
        value = (batten_bytes){value.data + value.size, offsets[i + 1] - offsets[i]};
        BT_TRY_OR_DONE(store_byte_array(leaf, value, out + i * width, err));
    }
done:
    bt_buffer_release(&strings.data);
    bt_buffer_release(&offset_room);
    return status;
}

/* Decodes to the plain form. */
static batten_status decode_physical(const bt_pq_node *node, bt_pq_encoded values, uint8_t *out,
                                     batten_error *err) {
    size_t width = bt_pq_physical_width(node);
    bool is_integer = node->physical == BT_PQ_INT32 || node->physical == BT_PQ_INT64;
    bool is_float = node->physical == BT_PQ_FLOAT || node->physical == BT_PQ_DOUBLE;
    if (values.encoding == BT_PQ_DELTA_BINARY_PACKED && is_integer) {
        return bt_pq_decode_deltas(&values.bytes, values.count, width, out, err);
    }
    if (values.encoding == BT_PQ_ALP && is_float) {
        return bt_pq_decode_alp(values.bytes, values.count, width, out, err);
    }
    if (values.encoding != BT_PQ_BYTE_STREAM_SPLIT) {
        return bt_pq_unsuitable_encoding(values.encoding, err);
    }
    /* The size must be exact: with extra bytes, the start of each stream would be ambiguous. */
    if (values.bytes.size != values.count * width) {
        return bt_corrupt(err, "its byte streams hold %zu bytes, for %zu values of %zu",
                          values.bytes.size, values.count, width);
    }
    bt_cpu_kernels()->unsplit(values.bytes.data, width, values.count, out);
    return BATTEN_OK;
}

static batten_status decode_plain(const bt_pq_field *leaf, bt_pq_encoded values, uint8_t *out,
                                  batten_error *err) {
    size_t size = values.count * bt_pq_physical_width(leaf->node);
    if (values.bytes.size < size) return bt_pq_too_few_values(err);
    if (!bt_pq_is_verbatim(leaf)) {
        return bt_pq_convert(leaf, values.bytes.data, values.count, out, err);
    }
    /* The page may have been decompressed right here. */
    if (out != values.bytes.data) memmove(out, values.bytes.data, size);
    return BATTEN_OK;
}

/* Plain values are indexed where they lie. Only the wanted ones are converted. */
static batten_status pick_plain(const bt_pq_field *leaf, bt_pq_encoded values, bt_pq_budget *budget,
                                uint8_t *out, batten_error *err) {
    size_t width = bt_pq_physical_width(leaf->node);
    if (values.bytes.size / width < values.stored_count) return bt_pq_too_few_values(err);
    bool is_verbatim = bt_pq_is_verbatim(leaf);
    bt_buffer plain = {0};
    if (!is_verbatim) BT_TRY(bt_pq_scratch(budget, &plain, values.count * width, err));
    bt_cpu_kernels()->gather(values.bytes, width, values.positions, values.count,
                             is_verbatim ? out : bt_pq_writable(&plain));
    batten_status status =
        is_verbatim ? BATTEN_OK : bt_pq_convert(leaf, plain.data, values.count, out, err);
    bt_buffer_release(&plain);
    return status;
}

static batten_status pick_plain_booleans(bt_pq_encoded values, uint8_t *out, batten_error *err) {
    if (values.bytes.size < bt_bitmap_size((int64_t)values.stored_count))
        return bt_pq_too_few_values(err);
    for (size_t i = 0; i < values.count; i++)
        out[i] = bt_bit(values.bytes.data, values.positions[i]);
    return BATTEN_OK;
}

/* In the other encodings a value depends on its neighbours, so those are decoded too. */
static batten_status decode_and_pick(const bt_pq_field *leaf, bt_pq_encoded values,
                                     bt_pq_budget *budget, uint8_t *out, batten_error *err) {
    bt_pq_encoded all = bt_pq_all_stored(values);
    if (values.encoding == BT_PQ_DELTA_BINARY_PACKED)
        all.count = (size_t)values.positions[values.count - 1] + 1;
    size_t width = bt_pq_decoded_width(leaf);
    bt_buffer decoded = {0};
    BT_TRY(bt_pq_scratch(budget, &decoded, all.count * width, err));
    batten_status status =
        bt_pq_decode_fixed(leaf, all, NULL, budget, bt_pq_writable(&decoded), err);
    if (status == BATTEN_OK) {
        bt_cpu_kernels()->gather((batten_bytes){decoded.data, all.count * width}, width,
                                 values.positions, values.count, out);
    }
    bt_buffer_release(&decoded);
    return status;
}

static batten_status pick(const bt_pq_field *leaf, bt_pq_encoded values, bt_pq_budget *budget,
                          uint8_t *out, batten_error *err) {
    if (values.encoding != BT_PQ_PLAIN || leaf->node->physical == BT_PQ_BYTE_ARRAY)
        return decode_and_pick(leaf, values, budget, out, err);
    if (leaf->node->physical == BT_PQ_BOOLEAN) return pick_plain_booleans(values, out, err);
    return pick_plain(leaf, values, budget, out, err);
}

batten_status bt_pq_decode_fixed(const bt_pq_field *leaf, bt_pq_encoded values,
                                 const bt_pq_dictionary *dictionary, bt_pq_budget *budget,
                                 uint8_t *out, batten_error *err) {
    const bt_pq_node *node = leaf->node;
    if (values.count == 0) return BATTEN_OK;
    if (bt_pq_uses_dictionary(values.encoding)) {
        return bt_pq_decode_indexed(values, dictionary, bt_pq_decoded_width(leaf), out, err);
    }
    if (values.positions) return pick(leaf, values, budget, out, err);
    if (node->physical == BT_PQ_BOOLEAN) return decode_booleans(values, out, err);
    if (node->physical == BT_PQ_BYTE_ARRAY || (node->physical == BT_PQ_FIXED_LEN_BYTE_ARRAY &&
                                               values.encoding == BT_PQ_DELTA_BYTE_ARRAY)) {
        return decode_byte_arrays(leaf, values, budget, out, err);
    }
    if (values.encoding == BT_PQ_PLAIN) return decode_plain(leaf, values, out, err);
    if (bt_pq_is_verbatim(leaf)) return decode_physical(node, values, out, err);

    bt_buffer plain = {0};
    BT_TRY(bt_pq_scratch(budget, &plain, values.count * bt_pq_physical_width(node), err));
    batten_status status = decode_physical(node, values, bt_pq_writable(&plain), err);
    if (status == BATTEN_OK) status = bt_pq_convert(leaf, plain.data, values.count, out, err);
    bt_buffer_release(&plain);
    return status;
}
