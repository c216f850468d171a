#include "parquet/write/for_takes.h"

#include <math.h>

#include "base/interrupt.h"
#include "parquet/write/compress.h"
#include "parquet/write/dictionary_encoding.h"
#include "parquet/write/paginate.h"

#define PLAIN_PAGE_SIZE (8 * BT_KIB)
/* A reader loads a whole dictionary for one row, so integers prefer differences to a larger one. */
#define SMALL_DICTIONARY_SIZE (32 * BT_KIB)
/* A row group may be this many times its size in a format that is made for random access. */
#define ALLOWED_EXCESS 1.24

enum {
    INDICES_PER_PAGE = 8192,
    DIFFERENCES_PER_PAGE = 2048, /* A reader adds up those before the row that it wants. */
    /* fastparquet misreads differences that are over 28 bits wide. A page's bounds are no further
     * apart than this, and their difference needs one bit for its sign. */
    MAX_DIFFERENCE_RANGE = (1 << 27) - 1,
    SAMPLED_PAGES = 8,
    PAGE_OVERHEAD = 48 /* Its header, and its lines in the page indexes apart from its bounds. */
};

/* Text in such a format takes about this share of what zstd makes of a small page, since its table
 * of symbols serves a whole column, and this many bytes more for each value. */
#define PACKED_TEXT_SHARE 0.9
#define PACKED_TEXT_OVERHEAD 3

/* ---- Encodings ---- */

static batten_status paginate_by_count(bt_pqw_chunk *chunk, bt_pqw_rows rows, uint64_t values,
                                       batten_error *err) {
    uint64_t value_size = chunk->estimated_size / BT_MAX(chunk->value_count, 1) + 1;
    bt_pqw_page_limits limits = {BT_MAX(values * value_size, PLAIN_PAGE_SIZE), (int64_t)values};
    return bt_pqw_paginate(chunk, rows, limits, err);
}

static uint64_t encoded_size(const bt_pqw_chunk *chunk) {
    uint64_t size = 0;
    for (size_t i = 0; i < bt_pqw_page_count(chunk); i++)
        size += bt_pqw_page_at(chunk, i)->body.size;
    return size;
}

static bool is_integer(const bt_pqw_column *column) {
    return column->order == BT_PQW_SIGNED || column->order == BT_PQW_UNSIGNED;
}

static uint64_t bits_of(const bt_pqw_bound *bound) {
    return (uint64_t)bt_load_signed(bound->bytes, bound->size, 0);
}

/* Leaves the chunk plain unless differences would save a fifth of it. */
static batten_status try_differences(bt_pqw_chunk *chunk, bt_pqw_rows rows, bt_pqw_scratch *scratch,
                                     batten_error *err) {
    BT_TRY(paginate_by_count(chunk, rows, DIFFERENCES_PER_PAGE, err));
    chunk->encoding = BT_PQ_DELTA_BINARY_PACKED;
    bool are_narrow = true;
    for (size_t i = 0; i < bt_pqw_page_count(chunk) && are_narrow; i++) {
        bt_pqw_page *page = bt_pqw_page_at(chunk, i);
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(bt_pqw_page_encode(chunk, page, scratch, &page->body, err));
        const bt_pqw_statistics *found = &page->statistics;
        are_narrow = found->state != BT_PQW_BOUNDED ||
                     bits_of(&found->max) - bits_of(&found->min) <= MAX_DIFFERENCE_RANGE;
    }
    if (!are_narrow || encoded_size(chunk) > chunk->estimated_size / 5 * 4)
        chunk->encoding = BT_PQ_PLAIN;
    return BATTEN_OK;
}

/* Indices into a small dictionary are quicker to read than differences, and others slower. */
static bool prefers_dictionary(const bt_pqw_chunk *indexed, const bt_pqw_chunk *differences) {
    if (indexed->encoding != BT_PQ_RLE_DICTIONARY) return false;
    bool is_small = bt_pqw_page_at(indexed, 0)->body.size <= SMALL_DICTIONARY_SIZE;
    return 8 * encoded_size(indexed) <= (is_small ? 9 : 7) * encoded_size(differences);
}

/* Leaves the chunk plain if nothing else suits it. */
static batten_status try_encodings(bt_pqw_chunk *chunk, bt_pqw_rows rows, bt_pqw_scratch *scratch,
                                   batten_error *err) {
    if (!bt_pqw_may_use_dictionary(chunk)) return BATTEN_OK;
    bt_pqw_chunk other = *chunk;
    batten_status status;
    BT_TRY_OR_DONE(paginate_by_count(chunk, rows, INDICES_PER_PAGE, err));
    BT_TRY_OR_DONE(bt_pqw_dictionary_encode(chunk, rows, scratch, err));
    if (is_integer(chunk->column)) BT_TRY_OR_DONE(try_differences(&other, rows, scratch, err));
    if (other.encoding != BT_PQ_PLAIN && !prefers_dictionary(chunk, &other)) {
        bt_pqw_chunk_free(chunk);
        *chunk = other;
        return BATTEN_OK;
    }
done:
    bt_pqw_chunk_free(&other);
    return status;
}

/* ---- Sizes ---- */

/* The bits of the largest of a page's integers, or their whole width if any is negative. */
static unsigned packed_width(const bt_pqw_column *column, const bt_pqw_statistics *found) {
    unsigned width = bt_pq_bit_width(bits_of(&found->min) | bits_of(&found->max));
    return BT_MIN(width, 8 * (unsigned)BT_MIN(column->width, bt_value_width(column->type)));
}

static size_t count_runs(const uint8_t *plain, size_t count, size_t width) {
    size_t runs = count > 0;
    for (size_t i = 1; i < count; i++, plain += width)
        runs += memcmp(plain, plain + width, width) != 0;
    return runs;
}

/* About what a page takes in a format that is made for random access. Such a format has
 * dictionaries too. It bit-packs integers, stores a run of equal values once, and compresses each
 * string by itself. `plain` has the page's values. */
static double packed_size(const bt_pqw_chunk *chunk, const bt_pqw_page *page, const uint8_t *plain,
                          size_t compressed) {
    const bt_pqw_column *column = chunk->column;
    size_t count = (size_t)(page->count - page->statistics.null_count);
    double size = (double)page->body.size, levels = (double)page->levels_size;
    bool is_indexed = chunk->encoding == BT_PQ_RLE_DICTIONARY;
    if (column->physical == BT_PQ_BYTE_ARRAY && !is_indexed)
        return fmin(size,
                    PACKED_TEXT_SHARE * (double)compressed + PACKED_TEXT_OVERHEAD * (double)count);
    if (column->width == 0) return size;
    if (is_integer(column) && !is_indexed && page->statistics.state == BT_PQW_BOUNDED)
        size = levels + (double)(count * packed_width(column, &page->statistics)) / 8;
    return fmin(size,
                levels + (double)(count_runs(plain, count, column->width) * (column->width + 1)));
}

static batten_status sample_page(const bt_pqw_chunk *chunk, bt_pqw_page *page,
                                 bt_pqw_scratch *scratch, bt_pqw_sizes *out, batten_error *err) {
    if (page->body.size == 0) BT_TRY(bt_pqw_page_encode(chunk, page, scratch, &page->body, err));
    const uint8_t *plain = NULL;
    if (chunk->column->width > 0) {
        bt_pqw_page copy = *page;
        scratch->body.size = 0;
        BT_TRY(bt_pqw_page_shred(chunk, &copy, scratch, &scratch->body, err));
        BT_TRY(bt_pqw_page_values(scratch, &plain, err));
    }
    BT_TRY(
        bt_pqw_compress(BT_PQ_ZSTD, BT_FAST_LEVEL, bt_vec_bytes(&page->body), &scratch->body, err));
    size_t overhead = (size_t)PAGE_OVERHEAD + page->statistics.min.size + page->statistics.max.size;
    *out = (bt_pqw_sizes){(double)(overhead + page->body.size),
                          (double)(overhead + scratch->body.size),
                          packed_size(chunk, page, plain, scratch->body.size)};
    return BATTEN_OK;
}

/* Sets the chunk's `sizes` from a few of its data pages, at even steps. */
static batten_status sample_sizes(bt_pqw_chunk *chunk, bt_pqw_scratch *scratch, batten_error *err) {
    size_t first = bt_pqw_first_data_page(chunk), count = bt_pqw_page_count(chunk) - first;
    size_t sampled = BT_MIN(count, (size_t)SAMPLED_PAGES);
    double weight = (double)count / (double)sampled;
    double dictionary = first > 0 ? (double)bt_pqw_page_at(chunk, 0)->body.size : 0;
    chunk->sizes = (bt_pqw_sizes){dictionary, dictionary, dictionary};
    for (size_t i = 0; i < sampled; i++) {
        bt_pqw_page *page = bt_pqw_page_at(chunk, first + (2 * i + 1) * count / (2 * sampled));
        bt_pqw_sizes sizes;
        BT_TRY(sample_page(chunk, page, scratch, &sizes, err));
        chunk->sizes.uncompressed += weight * sizes.uncompressed;
        chunk->sizes.compressed += weight * sizes.compressed;
        chunk->sizes.packed += weight * sizes.packed;
    }
    return BATTEN_OK;
}

batten_status bt_pqw_prepare_for_takes(bt_pqw_chunk *chunk, bt_pqw_rows rows,
                                       bt_pqw_scratch *scratch, batten_error *err) {
    bt_pqw_page_limits small_pages = {PLAIN_PAGE_SIZE, INT64_MAX};
    if (chunk->is_mappable) {
        double size = (double)(chunk->value_count * bt_pqw_value_width(chunk));
        chunk->sizes = (bt_pqw_sizes){size, size, size};
        return bt_pqw_paginate(chunk, rows, small_pages, err);
    }
    BT_TRY(try_encodings(chunk, rows, scratch, err));
    if (chunk->has_too_many_categories) return BATTEN_OK;
    if (chunk->encoding == BT_PQ_PLAIN) {
        bt_pqw_chunk_free(chunk);
        chunk->has_split_rows = false;
    }
    if (bt_pqw_page_count(chunk) == 0) BT_TRY(bt_pqw_paginate(chunk, rows, small_pages, err));
    return sample_sizes(chunk, scratch, err);
}

/* ---- Codecs ---- */

/* The share of the chunk that compressing it would save, if that is for us to choose. */
static double possible_saving(const bt_pqw_chunk *chunk) {
    bool is_free = chunk->column->options->compression == BATTEN_COMPRESSION_AUTO &&
                   chunk->codec == BT_PQ_UNCOMPRESSED && chunk->sizes.uncompressed > 0;
    return is_free ? 1 - chunk->sizes.compressed / chunk->sizes.uncompressed : 0;
}

/* A chunk has one codec. But zstd can hold bytes as they are, which costs a reader only a copy, so
 * just a share of the data pages is really compressed, at even steps from the first. */
static void compress_share(bt_pqw_chunk *chunk, double share) {
    chunk->codec = BT_PQ_ZSTD;
    size_t first = bt_pqw_first_data_page(chunk);
    for (size_t i = 0; first + i < bt_pqw_page_count(chunk); i++) {
        bt_pqw_page_at(chunk, first + i)->is_only_framed =
            ceil((double)(i + 1) * share) == ceil((double)i * share);
    }
}

void bt_pqw_choose_codecs_for_takes(bt_pqw_chunk *chunks, size_t count) {
    double excess = 0;
    for (size_t i = 0; i < count; i++) {
        const bt_pqw_sizes *sizes = &chunks[i].sizes;
        excess += chunks[i].codec == BT_PQ_UNCOMPRESSED ? sizes->uncompressed : sizes->compressed;
        excess -= ALLOWED_EXCESS * sizes->packed;
    }
    /* Each pass settles for a smaller saving, down to an eighth. */
    for (int sixteenths = 15; sixteenths >= 2; sixteenths--) {
        for (size_t i = 0; i < count && excess > 0; i++) {
            if (16 * possible_saving(&chunks[i]) < sixteenths) continue;
            double saving = chunks[i].sizes.uncompressed - chunks[i].sizes.compressed;
            compress_share(&chunks[i], fmin(excess / saving, 1));
            excess -= saving;
        }
    }
}
