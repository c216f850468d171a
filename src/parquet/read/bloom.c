#include "parquet/read/bloom.h"

#include "codec/checksum.h"
#include "parquet/bloom_block.h"
#include "parquet/read/convert.h"
#include "parquet/read/reader.h"

enum { BLOCK_SIZE = BT_PQ_BLOOM_BLOCK_SIZE, LONGEST_HEADER = 64, WIDEST_DECIMAL = 32 };

/* Zero has two bit patterns and NaN has many, so their hashes prove nothing. */
static bool has_one_bit_pattern(batten_bytes number) {
    double value = number.size == 4 ? bt_load_f32(number.data) : bt_load_f64(number.data);
    return value < 0 || value > 0;
}

static bool hash_value(const bt_pq_node *node, const batten_array *values, int64_t index,
                       uint64_t *out) {
    values = bt_array_resolve(values, &index);
    batten_type type = values->schema->type;
    if (bt_array_is_null(values, index) || type == BATTEN_TYPE_BOOL) return false;
    batten_bytes plain = bt_array_bytes_at(values, index);
    size_t width = bt_pq_physical_width(node);
    int64_t widened;
    uint8_t big_endian[WIDEST_DECIMAL];
    switch (node->physical) {
    case BT_PQ_INT32:
    case BT_PQ_INT64:
        if (plain.size < width) {
            widened = bt_load_signed(plain.data, plain.size, 0);
            if (widened < 0 && bt_is_unsigned(type)) return false; /* Java may extend its sign. */
            plain.data = (const uint8_t *)&widened;
        }
        plain.size = width;
        break;
    case BT_PQ_FLOAT:
    case BT_PQ_DOUBLE:
        if (!has_one_bit_pattern(plain)) return false;
        break;
    case BT_PQ_BYTE_ARRAY:
        if (bt_is_decimal(type)) return false;
        break;
    default:
        if (bt_is_decimal(type) && width <= BT_MIN(plain.size, sizeof big_endian)) {
            for (size_t i = 0; i < width; i++) big_endian[i] = plain.data[width - 1 - i];
            plain = (batten_bytes){big_endian, width};
        } else if (type != BATTEN_TYPE_FIXED_BINARY || (node->logical.kind != BT_PQ_LOGICAL_NONE &&
                                                        node->logical.kind != BT_PQ_LOGICAL_UUID)) {
            return false;
        }
    }
    *out = bt_xxh64(plain.data, plain.size);
    return true;
}

static bool is_first_choice(bt_thrift *in, bt_thrift_type type) {
    bt_thrift choice = bt_thrift_over(bt_thrift_raw(in, type));
    bt_thrift_field field = {0};
    return type == BT_THRIFT_STRUCT && bt_thrift_next(&choice, &field) && field.id == 1;
}

/* Turns the header's place into that of the blocks. Their size stays 0 unless the filter is of the
 * one kind that exists: split blocks, XXH64, uncompressed. */
static batten_status find_blocks(const bt_source *source, uint64_t offset, bt_extent *out,
                                 batten_error *err) {
    *out = (bt_extent){0};
    if (offset == 0 || offset >= source->size) return BATTEN_OK;
    bt_buffer header;
    bt_extent start = {offset, BT_MIN(LONGEST_HEADER, source->size - offset)};
    BT_TRY(bt_source_get(source, start, &header, err));
    bt_thrift in = bt_thrift_over(bt_buffer_bytes(&header));
    int32_t size = 0;
    unsigned known = 0;
    for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
        if (field.id == 1) {
            size = bt_thrift_i32(&in, field.type);
        } else if (field.id >= 2 && field.id <= 4) {
            known |= (unsigned)is_first_choice(&in, field.type) << (field.id - 2);
        } else {
            bt_thrift_skip(&in, field.type);
        }
    }
    bt_extent blocks = {offset + (uint64_t)(in.next - header.data), (uint64_t)size};
    if (!in.failed && known == 7 && size % BLOCK_SIZE == 0 &&
        bt_fits(blocks.offset, blocks.size, source->size)) {
        *out = blocks;
    }
    bt_buffer_release(&header);
    return BATTEN_OK;
}

static bool block_has(const uint8_t *block, uint64_t hash) {
    for (unsigned i = 0; i < BT_PQ_BLOOM_BLOCK_WORDS; i++) {
        if (!(bt_load_u32(block + sizeof(uint32_t) * i) & bt_pq_bloom_bit(hash, i))) return false;
    }
    return true;
}

/* Fetches only the blocks that the values select. */
static batten_status probe(const bt_source *source, bt_extent filter, const bt_pq_node *node,
                           const batten_array *values, bool *out, batten_error *err) {
    size_t length = (size_t)values->length, count = 0;
    struct question {
        uint64_t hash;
        size_t value;
    } *questions = bt_alloc_zeroed(length, sizeof *questions);
    bt_extent *extents = bt_alloc_zeroed(length, sizeof *extents);
    bt_buffer *blocks = bt_alloc_zeroed(length, sizeof *blocks);
    batten_status status;
    BT_TRY_OR_DONE(questions && extents && blocks ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < length; i++) {
        uint64_t hash;
        if (!hash_value(node, values, (int64_t)i, &hash)) continue;
        uint64_t block = bt_pq_bloom_block(hash, filter.size / BLOCK_SIZE);
        questions[count] = (struct question){hash, i};
        extents[count++] = (bt_extent){filter.offset + block * BLOCK_SIZE, BLOCK_SIZE};
    }
    BT_TRY_OR_DONE(bt_source_get_many(source, extents, count, blocks, err));
    for (size_t i = 0; i < count; i++) {
        out[questions[i].value] = block_has(blocks[i].data, questions[i].hash);
        bt_buffer_release(&blocks[i]);
    }
done:
    bt_free(blocks);
    bt_free(extents);
    bt_free(questions);
    return status;
}

batten_status bt_pq_may_contain(const bt_reader *base, int64_t batch, bt_field_path field,
                                const batten_array *values, bool *out, batten_error *err) {
    for (int64_t i = 0; i < values->length; i++) out[i] = true;
    const bt_pq_reader *reader = (const bt_pq_reader *)base;
    const bt_pq_field *leaf = bt_pq_field_at(reader, field);
    if (!leaf || !leaf->node->is_leaf || leaf->child_count > 0) return BATTEN_OK;
    bt_pq_chunk chunk;
    BT_TRY(
        bt_pq_chunk_parse(&reader->metadata, (size_t)batch, leaf->node->first_column, &chunk, err));
    if (chunk.bloom_filter.offset == 0 || bt_pq_is_rescaled(leaf)) return BATTEN_OK;
    bt_extent filter;
    BT_TRY(find_blocks(base->source, chunk.bloom_filter.offset, &filter, err));
    return filter.size > 0 ? probe(base->source, filter, leaf->node, values, out, err) : BATTEN_OK;
}
