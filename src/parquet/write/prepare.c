#include "parquet/write/prepare.h"

#include "parquet/write/bloom.h"
#include "parquet/write/compress.h"
#include "parquet/write/dictionary_encoding.h"
#include "parquet/write/encodings.h"
#include "parquet/write/for_takes.h"
#include "parquet/write/identity.h"
#include "parquet/write/paginate.h"

enum {
    LONG_LIST = 64,           /* Lists this long on average are treated as tensors. */
    MIN_COMPRESSED_SIZE = 512 /* Under `auto`, smaller chunks stay uncompressed. */
};
#define SAMPLE_SIZE (32 * BT_KIB)
/* A page of this size stays in a core's cache, and is cheap to decode for one row of it. */
#define PAGE_SIZE_TARGET (512 * BT_KIB)
/* Mappable pages are smaller, because all that a row of one costs is fetching the page from disk.
 */
#define MAPPABLE_PAGE_SIZE_TARGET (128 * BT_KIB)
/* Without a bound on rows, a narrow column's page index would prune little. */
#define PAGE_ROWS INT64_C(16384)

batten_status bt_pqw_chunk_estimate(bt_pqw_chunk *chunk, bt_pqw_rows rows, batten_access access,
                                    batten_error *err) {
    const bt_pqw_column *column = chunk->column;
    const batten_column_options *options = column->options;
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
    if (!may_be_uncompressed || !holds_arrays || bt_pqw_has_bloom_filter(column)) return BATTEN_OK;
    if (bt_pqw_is_c_array(column)) {
        /* Wide integers are often several times their packed size, which takes must not cost. */
        chunk->is_mappable = access != BATTEN_ACCESS_TAKE || column->is_float;
        return BATTEN_OK;
    }
    if (options->no_dictionary ||
        bt_pqw_optional_encoding(column, options->encodings) != BT_PQ_PLAIN)
        return BATTEN_OK;
    return bt_pqw_suits_identity(chunk, rows, &chunk->is_mappable, err);
}

/* Estimates the fraction of an encoded page that zstd saves. The sample is from the end of the
 * page, because the levels come first. */
static batten_status try_zstd(const bt_pqw_page *page, bt_pqw_scratch *scratch, double *saved,
                              batten_error *err) {
    size_t size = BT_MIN(page->body.size, SAMPLE_SIZE);
    *saved = 0;
    if (size == 0) return BATTEN_OK;
    batten_bytes sample = {page->body.data + page->body.size - size, size};
    BT_TRY(bt_pqw_compress(BT_PQ_ZSTD, BT_FAST_LEVEL, sample, &scratch->body, err));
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

static batten_status prepare_for_scans(bt_pqw_chunk *chunk, bt_pqw_rows rows,
                                       bt_pqw_scratch *scratch, batten_error *err) {
    uint64_t page_size = chunk->is_mappable ? MAPPABLE_PAGE_SIZE_TARGET : PAGE_SIZE_TARGET;
    BT_TRY(bt_pqw_paginate(chunk, rows, (bt_pqw_page_limits){page_size, PAGE_ROWS}, err));
    if (chunk->is_mappable) return BATTEN_OK;
    if (bt_pqw_may_use_dictionary(chunk))
        BT_TRY(bt_pqw_dictionary_encode(chunk, rows, scratch, err));
    bool is_large = chunk->estimated_size >= MIN_COMPRESSED_SIZE ||
                    bt_pqw_page_at(chunk, 0)->body.size >= MIN_COMPRESSED_SIZE;
    bool is_free = chunk->column->options->compression == BATTEN_COMPRESSION_AUTO;
    if (!is_free || !is_large || chunk->has_too_many_categories) return BATTEN_OK;
    return choose_codec(chunk, scratch, err);
}

batten_status bt_pqw_chunk_prepare(bt_pqw_chunk *chunk, bt_pqw_rows rows, batten_access access,
                                   batten_error *err) {
    const bt_pqw_column *column = chunk->column;
    if (!chunk->is_mappable) {
        chunk->encoding = bt_pqw_optional_encoding(column, column->options->encodings);
        chunk->codec = stated_codec(column->options->compression);
    }
    bt_pqw_scratch scratch = {0};
    batten_status status = access == BATTEN_ACCESS_TAKE
                               ? bt_pqw_prepare_for_takes(chunk, rows, &scratch, err)
                               : prepare_for_scans(chunk, rows, &scratch, err);
    bt_pqw_scratch_free(&scratch);
    if (status != BATTEN_OK || !chunk->is_mappable || bt_pqw_is_c_array(column)) return status;
    /* The identity is made when its page is finished, so that only a few are in memory. */
    return bt_pqw_chunk_add_dictionary(chunk, &(bt_vec){0}, 0, err);
}
