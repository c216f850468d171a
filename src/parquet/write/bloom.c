/* The number of distinct values is not known, so a filter starts large enough for all the values to
 * be distinct. It is then halved for as long as it keeps the wanted rate of false positives. The
 * upper bits of a hash select its block, so halving only joins each pair of neighbouring blocks. */
#include "parquet/write/bloom.h"

#include <math.h>

#include "codec/checksum.h"
#include "parquet/bloom_block.h"
#include "parquet/write/plain.h"
#include "parquet/write/thrift_writer.h"

#define DEFAULT_FALSE_POSITIVE_RATE 0.01
/* Arrow C++ and parquet-java take no filter over 128 MiB, nor one whose size is no power of two. */
#define MAX_BLOCKS (128 * BT_MIB / BT_PQ_BLOOM_BLOCK_SIZE)

enum { WORDS = BT_PQ_BLOOM_BLOCK_WORDS, MAX_SAMPLED_BLOCKS = 1024 };

typedef struct block {
    uint32_t words[WORDS];
} block;

static void add_hash(bt_vec *hashes, const void *value, size_t size) {
    uint64_t hash = bt_xxh64(value, size);
    bt_vec_append(hashes, &hash, sizeof hash);
}

/* The two zeros are equal, but a reader looks only for the one in its query. */
static void add_both_zeros(const uint8_t *plain, size_t count, size_t width, bt_vec *hashes) {
    uint64_t sign = UINT64_C(1) << (8 * width - 1);
    for (size_t i = 0; i < count; i++) {
        if (((uint64_t)bt_load_signed(plain, width, (int64_t)i) & (sign - 1)) != 0) continue;
        add_hash(hashes, &(uint64_t){0}, width);
        add_hash(hashes, &sign, width);
        return;
    }
}

batten_status bt_pqw_hash_values(const bt_pqw_column *column, const uint8_t *plain, size_t count,
                                 bt_pqw_page *page, batten_error *err) {
    if (!bt_pqw_has_bloom_filter(column)) return BATTEN_OK;
    page->hashes.size = 0;
    if (column->is_float) add_both_zeros(plain, count, column->width, &page->hashes);
    for (size_t i = 0; i < count; i++) {
        batten_bytes value = bt_pqw_next_plain(&plain, column->width);
        add_hash(&page->hashes, value.data, value.size);
    }
    return bt_vec_check(&page->hashes, err);
}

/* The usual formula assumes that all blocks are equally full. They are not, hence the margin. */
static size_t blocks_for(size_t value_count, double rate) {
    double bits = 1.25 * WORDS * (double)value_count / -log1p(-pow(rate, 1.0 / WORDS));
    size_t count = 1;
    while (count < MAX_BLOCKS && (double)(8 * sizeof(block) * count) < bits) count *= 2;
    return count;
}

static block join_pair(const block *pair) {
    block joined;
    for (unsigned i = 0; i < WORDS; i++) joined.words[i] = pair[0].words[i] | pair[1].words[i];
    return joined;
}

/* The chance that an absent value would find all its bits set, if the filter were halved. */
static double rate_if_halved(const block *blocks, size_t count) {
    size_t sampled = BT_MIN(count / 2, (size_t)MAX_SAMPLED_BLOCKS);
    double sum = 0;
    for (size_t i = 0; i < sampled; i++) {
        block joined = join_pair(&blocks[2 * i]);
        double chance = 1;
        for (unsigned k = 0; k < WORDS; k++) chance *= __builtin_popcount(joined.words[k]) / 32.0;
        sum += chance;
    }
    return sum / (double)sampled;
}

static void insert(block *blocks, size_t count, const bt_vec *hashes) {
    for (size_t i = 0; i < BT_VEC_COUNT(hashes, uint64_t); i++) {
        uint64_t hash = BT_VEC_ITEMS(hashes, uint64_t)[i];
        block *chosen = &blocks[bt_pq_bloom_block(hash, count)];
        for (unsigned k = 0; k < WORDS; k++) chosen->words[k] |= bt_pq_bloom_bit(hash, k);
    }
}

static void put_header(size_t size, bt_vec *out) {
    bt_thrift_writer header = bt_thrift_begin(out);
    bt_thrift_put_i32(&header, 1, (int32_t)size);
    /* The algorithm, the hash and the compression are each a union with only one choice. */
    for (int32_t id = 2; id <= 4; id++) {
        bt_thrift_writer choice = bt_thrift_begin_field(&header, id);
        bt_thrift_put_empty_struct(&choice, 1);
        bt_thrift_end(&choice);
    }
    bt_thrift_end(&header);
}

batten_status bt_pqw_make_bloom_filter(bt_pqw_chunk *chunk, batten_error *err) {
    if (!bt_pqw_has_bloom_filter(chunk->column)) return BATTEN_OK;
    double rate = chunk->column->options->bloom_false_positive_rate;
    if (rate == 0) rate = DEFAULT_FALSE_POSITIVE_RATE;
    size_t value_count = 0;
    for (size_t i = 0; i < bt_pqw_page_count(chunk); i++)
        value_count += BT_VEC_COUNT(&bt_pqw_page_at(chunk, i)->hashes, uint64_t);
    size_t count = blocks_for(value_count, rate);
    block *blocks = bt_alloc_zeroed(count, sizeof *blocks);
    if (!blocks) return bt_no_memory(err);
    for (size_t i = 0; i < bt_pqw_page_count(chunk); i++) {
        insert(blocks, count, &bt_pqw_page_at(chunk, i)->hashes);
        bt_vec_free(&bt_pqw_page_at(chunk, i)->hashes);
    }
    for (; count > 1 && rate_if_halved(blocks, count) <= rate; count /= 2) {
        for (size_t i = 0; i < count / 2; i++) blocks[i] = join_pair(&blocks[2 * i]);
    }
    put_header(count * sizeof *blocks, &chunk->bloom_filter);
    bt_vec_append(&chunk->bloom_filter, blocks, count * sizeof *blocks);
    bt_free(blocks);
    return bt_vec_check(&chunk->bloom_filter, err);
}
