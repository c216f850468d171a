#include "parquet/salvage/found_page.h"

#include "base/bits.h"
#include "codec/checksum.h"
#include "codec/decompress.h"
#include "parquet/read/runs.h"

/* ---- The codec ---- */

/* Those that start with a magic number come first. */
static const bt_pq_codec codecs[] = {BT_PQ_ZSTD,    BT_PQ_GZIP, BT_PQ_SNAPPY,
                                     BT_PQ_LZ4_RAW, BT_PQ_LZ4,  BT_PQ_BROTLI};

/* The codec is the one that gives exactly `size` bytes. If none does, `out->data` stays NULL. */
static batten_status unpack(batten_bytes stored, size_t size, bt_vec *scratch, int32_t *codec,
                            batten_bytes *out, batten_error *err) {
    for (size_t i = 0; i < BT_COUNT_OF(codecs) && stored.size > 0; i++) {
        bt_codec method;
        BT_TRY(bt_pq_codec_find((int32_t)codecs[i], &method, err));
        if (!bt_codec_can_expand(method, stored.size, size)) continue;
        if (!bt_vec_reserve(scratch, size)) return bt_no_memory(err);
        batten_status status = bt_decompress(method, stored, scratch->data, size, NULL);
        if (status == BATTEN_NO_MEMORY) return bt_no_memory(err);
        if (status != BATTEN_OK) continue;
        *codec = size > 0 ? (int32_t)codecs[i] : BT_PQ_ANY_CODEC;
        *out = (batten_bytes){scratch->data, size};
        return BATTEN_OK;
    }
    if (stored.size != size) return BATTEN_OK;
    *codec = size > 0 ? BT_PQ_UNCOMPRESSED : BT_PQ_ANY_CODEC;
    *out = stored;
    return BATTEN_OK;
}

/* ---- Levels ---- */

typedef struct tally {
    uint32_t first, largest;
    int64_t matches;
} tally;

/* Reads `count` numbers, and counts those that equal `wanted`. False if there are fewer. */
static bool tally_runs(batten_bytes bytes, unsigned width, int64_t count, uint32_t wanted,
                       tally *out) {
    bt_rle runs = bt_rle_over(bytes, width);
    bt_pq_batch batch;
    *out = (tally){0};
    for (int64_t done = 0; done < count;) {
        size_t step = (size_t)BT_MIN(count - done, BT_PQ_BATCH);
        const uint32_t *numbers = bt_pq_runs_read(&runs, step, &batch);
        if (!numbers) return false;
        if (done == 0) out->first = numbers[0];
        for (size_t i = 0; i < step; i++) {
            out->largest = BT_MAX(out->largest, numbers[i]);
            out->matches += numbers[i] == wanted;
        }
        done += (int64_t)step;
    }
    return true;
}

static bool take_sized(batten_bytes *body, batten_bytes *out) {
    const uint8_t *size = bt_bytes_take(body, sizeof(uint32_t));
    if (!size) return false;
    out->size = bt_load_u32(size);
    out->data = bt_bytes_take(body, out->size);
    return out->data != NULL;
}

/* Takes one kind of levels off `*from`. A V2 page states their size in its header. */
static bool take_levels(const bt_pq_page_header *header, batten_bytes *from, int32_t stated_size,
                        uint32_t max_level, uint32_t wanted, tally *out) {
    *out = (tally){.matches = header->value_count};
    batten_bytes levels = {.size = (size_t)stated_size};
    levels.data = bt_bytes_take(from, levels.size);
    if (max_level == 0) return true;
    if (header->type == BT_PQ_DATA_PAGE && !take_sized(from, &levels)) return false;
    return tally_runs(levels, bt_pq_bit_width(max_level), header->value_count, wanted, out) &&
           out->largest <= max_level;
}

/* ---- Values ---- */

static bool plain_fits(const bt_pq_node *column, batten_bytes values, int64_t count) {
    if (column->physical == BT_PQ_BOOLEAN) return values.size == bt_bitmap_size(count);
    if (column->physical != BT_PQ_BYTE_ARRAY) {
        return values.size == (uint64_t)count * bt_pq_physical_width(column);
    }
    for (batten_bytes value; count > 0; count--) {
        if (!take_sized(&values, &value)) return false;
    }
    return values.size == 0;
}

static bool indices_fit(batten_bytes values, int64_t count, int64_t *entries_used) {
    if (count == 0) return true;
    const uint8_t *width = bt_bytes_take(&values, 1);
    tally indices;
    if (!width || *width > 32 || !tally_runs(values, *width, count, 0, &indices)) return false;
    *entries_used = (int64_t)indices.largest + 1;
    return true;
}

static bool values_fit(const bt_pq_node *column, int32_t encoding, batten_bytes values,
                       int64_t count, int64_t *entries_used) {
    bt_pq_physical physical = column->physical;
    switch (encoding) {
    case BT_PQ_PLAIN: return plain_fits(column, values, count);
    case BT_PQ_PLAIN_DICTIONARY:
    case BT_PQ_RLE_DICTIONARY: return indices_fit(values, count, entries_used);
    case BT_PQ_RLE: return physical == BT_PQ_BOOLEAN;
    case BT_PQ_DELTA_BINARY_PACKED: return physical == BT_PQ_INT32 || physical == BT_PQ_INT64;
    case BT_PQ_DELTA_LENGTH_BYTE_ARRAY:
    case BT_PQ_DELTA_BYTE_ARRAY: return physical >= BT_PQ_BYTE_ARRAY;
    case BT_PQ_BYTE_STREAM_SPLIT:
        return values.size == (uint64_t)count * bt_pq_physical_width(column);
    case BT_PQ_ALP: return physical == BT_PQ_FLOAT || physical == BT_PQ_DOUBLE;
    default: return false;
    }
}

/* ---- Pages ---- */

static bool data_fits(bt_pq_found_page *page, const bt_pq_node *column, batten_bytes body) {
    const bt_pq_page_header *header = &page->header;
    bool is_v2 = header->type == BT_PQ_DATA_PAGE_V2;
    batten_bytes before_body = {page->stored, (size_t)header->stored_size};
    batten_bytes *from = is_v2 ? &before_body : &body;
    tally rows, values;
    if (!take_levels(header, from, header->repetition_size, column->max_repetition, 0, &rows) ||
        !take_levels(header, from, header->definition_size, column->max_definition,
                     column->max_definition, &values)) {
        return false;
    }
    page->fit.row_count = rows.matches;
    page->fit.continues_row = rows.first > 0;
    if (is_v2 && (rows.matches != header->row_count || rows.first > 0)) return false;
    return values_fit(column, header->encoding, body, values.matches, &page->fit.entries_used);
}

batten_status bt_pq_fit_page(bt_pq_found_page *page, const bt_pq_node *column, uint64_t max_size,
                             bt_vec *scratch, batten_error *err) {
    if (page->fitted_column == column) return BATTEN_OK;
    const bt_pq_page_header *header = &page->header;
    page->fitted_column = column;
    page->fit = (bt_pq_page_fit){.codec = BT_PQ_ANY_CODEC};
    size_t stored_size = (size_t)header->stored_size, plain_size = (size_t)header->plain_size;
    if (header->has_crc && bt_crc32(0, page->stored, stored_size) != header->crc) return BATTEN_OK;
    if (plain_size > max_size) return BATTEN_OK;

    size_t levels_size = (size_t)header->repetition_size + (size_t)header->definition_size;
    batten_bytes stored = {page->stored + levels_size, stored_size - levels_size}, body = {0};
    if (header->is_compressed) {
        BT_TRY(unpack(stored, plain_size - levels_size, scratch, &page->fit.codec, &body, err));
    } else if (stored_size == plain_size) {
        body = stored;
    }
    if (!body.data) return BATTEN_OK;
    page->fit.fits = bt_pq_is_data_page(header) ? data_fits(page, column, body)
                                                : column->physical != BT_PQ_BOOLEAN &&
                                                      plain_fits(column, body, header->value_count);
    return BATTEN_OK;
}
