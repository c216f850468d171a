#include "parquet/write/prepare.h"

#include "parquet/write/compress.h"
#include "parquet/write/dictionary_encoding.h"
#include "parquet/write/encodings.h"
#include "parquet/write/identity.h"
#include "parquet/write/paginate.h"

enum {
    LONG_LIST = 64,             /* Lists this long on average are treated as tensors. */
    MIN_DICTIONARY_VALUES = 16, /* Fewer values cannot pay for a dictionary page's header. */
    MIN_COMPRESSED_SIZE = 512   /* Under `auto`, smaller chunks stay uncompressed. */
};
/* A chunk's indices stay in memory until its dictionary is complete, and one thread makes them
 * all. So a chunk that is larger than this gets no dictionary. */
#define MAX_DICTIONARY_CHUNK_SIZE (512 * BT_MIB)
#define SAMPLE_SIZE (32 * BT_KIB)

batten_status bt_pqw_chunk_estimate(bt_pqw_chunk *chunk, bt_pqw_rows rows,
                                    const bt_encode_options *options, batten_error *err) {
    const bt_pqw_column *column = chunk->column;
    uint64_t row_count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        bt_pqw_slice all = {rows.arrays[i], 0, rows.arrays[i]->length};
        bt_pqw_estimate estimate = bt_pqw_estimate_slice(chunk, all, BT_GIB);
        chunk->estimated_size += estimate.size;
        chunk->value_count += estimate.values;
        row_count += (uint64_t)all.count;
    }
    bool may_be_uncompressed = options->compression == BATTEN_COMPRESSION_AUTO ||
                               options->compression == BATTEN_COMPRESSION_NONE;
    bool holds_arrays = column->max_repetition > 0 &&
                        (column->is_tensor_data || chunk->value_count / LONG_LIST >= row_count);
    if (!may_be_uncompressed || !holds_arrays) return BATTEN_OK;
    chunk->is_mappable = bt_pqw_is_c_array(column);
    if (chunk->is_mappable || bt_pqw_optional_encoding(column, options->encodings) != BT_PQ_PLAIN)
        return BATTEN_OK;
    return bt_pqw_suits_identity(chunk, rows, &chunk->is_mappable, err);
}

static bool may_use_dictionary(const bt_pqw_chunk *chunk) {
    const bt_pqw_column *column = chunk->column;
    if (column->is_categorical) return true;
    return column->conversion != BT_PQW_NO_VALUES && column->physical != BT_PQ_BOOLEAN &&
           chunk->encoding == BT_PQ_PLAIN && chunk->value_count >= MIN_DICTIONARY_VALUES &&
           chunk->estimated_size <= MAX_DICTIONARY_CHUNK_SIZE;
}

/* Estimates the fraction of an encoded page that zstd saves. The sample is from the end of the
 * page, because the levels come first. */
static batten_status try_zstd(const bt_pqw_page *page, bt_pqw_scratch *scratch, double *saved,
                              batten_error *err) {
    size_t size = BT_MIN(page->body.size, SAMPLE_SIZE);
    *saved = 0;
    if (size == 0) return BATTEN_OK;
    batten_bytes sample = {page->body.data + page->body.size - size, size};
    BT_TRY(bt_pqw_compress(BT_PQ_ZSTD, sample, &scratch->body, err));
    *saved = 1 - (double)scratch->body.size / (double)size;
    return BATTEN_OK;
}

/* Chooses zstd if it would save an eighth of the chunk. Of the data pages, only the middle one is
 * sampled. */
static batten_status choose_codec(bt_pqw_chunk *chunk, bt_pqw_scratch *scratch, batten_error *err) {
    size_t first = bt_pqw_first_data_page(chunk), count = bt_pqw_page_count(chunk) - first;
    bt_pqw_page *middle = bt_pqw_page_at(chunk, first + (count - 1) / 2);
    if (first == 0) BT_TRY(bt_pqw_page_encode(chunk, middle, scratch, &middle->body, err));
    double share, total = (double)(middle->body.size * count);
    BT_TRY(try_zstd(middle, scratch, &share, err));
    double saved = share * total;
    if (first > 0) {
        const bt_pqw_page *dictionary = bt_pqw_page_at(chunk, 0);
        BT_TRY(try_zstd(dictionary, scratch, &share, err));
        saved += share * (double)dictionary->body.size;
        total += (double)dictionary->body.size;
    }
    /* A page of nulls is no sample of the other pages' values. */
    bool sampled_only_nulls = count > 1 && middle->statistics.null_count == middle->count;
    if (sampled_only_nulls || saved >= total / 8) chunk->codec = BT_PQ_ZSTD;
    return BATTEN_OK;
}

static bt_pq_codec stated_codec(batten_compression compression) {
    switch (compression) {
    case BATTEN_COMPRESSION_ZSTD: return BT_PQ_ZSTD;
    case BATTEN_COMPRESSION_LZ4: return BT_PQ_LZ4_RAW;
    case BATTEN_COMPRESSION_SNAPPY: return BT_PQ_SNAPPY;
    case BATTEN_COMPRESSION_GZIP: return BT_PQ_GZIP;
    case BATTEN_COMPRESSION_BROTLI: return BT_PQ_BROTLI;
    default: return BT_PQ_UNCOMPRESSED;
    }
}

batten_status bt_pqw_chunk_prepare(bt_pqw_chunk *chunk, bt_pqw_rows rows,
                                   const bt_encode_options *options, batten_error *err) {
    BT_TRY(bt_pqw_paginate(chunk, rows, err));
    if (chunk->is_mappable) {
        /* The identity is made when its page is finished, so that only a few are in memory. */
        return bt_pqw_is_c_array(chunk->column)
                   ? BATTEN_OK
                   : bt_pqw_chunk_add_dictionary(chunk, &(bt_vec){0}, 0, err);
    }
    chunk->encoding = bt_pqw_optional_encoding(chunk->column, options->encodings);
    chunk->codec = stated_codec(options->compression);
    bt_pqw_scratch scratch = {0};
    batten_status status = BATTEN_OK;
    if (may_use_dictionary(chunk))
        BT_TRY_OR_DONE(bt_pqw_dictionary_encode(chunk, rows, &scratch, err));
    bool is_large = chunk->estimated_size >= MIN_COMPRESSED_SIZE ||
                    bt_pqw_page_at(chunk, 0)->body.size >= MIN_COMPRESSED_SIZE;
    if (options->compression == BATTEN_COMPRESSION_AUTO && is_large &&
        !chunk->has_too_many_categories) {
        status = choose_codec(chunk, &scratch, err);
    }
done:
    bt_pqw_scratch_free(&scratch);
    return status;
}
