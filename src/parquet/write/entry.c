/* An appended file has an entry for each commit, so optional fields that readers do without are
 * left out. */
#include "parquet/write/entry.h"

#include <inttypes.h>
#include <stdio.h>

#include "codec/checksum.h"
#include "format_api/terms.h"
#include "parquet/write/sorting.h"

enum { META_DATA_FIELD = 3 };

/* The place in a pending entry, after the last field so far of a ColumnChunk's `meta_data`, where
 * the offsets of its Bloom filter and page indexes will be inserted, with the end of that struct.
 * The size of one that the chunk lacks is zero. */
typedef struct placeholder {
    size_t at;
    int32_t last_id;
    size_t column_index_size, offset_index_size, bloom_filter_size;
    int64_t string_bytes; /* Its field follows the Bloom filter's. 0 leaves it out. */
} placeholder;

/* ---- Page indexes ---- */

static void put_offset_index(const bt_pqw_chunk *chunk, bt_vec *out) {
    size_t first = bt_pqw_first_data_page(chunk), end = bt_pqw_page_count(chunk);
    bt_thrift_writer index = bt_thrift_begin(out);
    bt_thrift_put_list(&index, 1, BT_THRIFT_STRUCT, end - first);
    for (size_t i = first; i < end; i++) {
        const bt_pqw_page *page = bt_pqw_page_at(chunk, i);
        bt_thrift_writer location = bt_thrift_begin(out);
        bt_thrift_put_i64(&location, 1, (int64_t)page->offset);
        bt_thrift_put_i32(&location, 2, (int32_t)(page->header_size + page->compressed_size));
        bt_thrift_put_i64(&location, 3, page->first_row);
        bt_thrift_end(&location);
    }
    bt_thrift_end(&index);
}

static bool is_null_page(const bt_pqw_page *page) {
    return page->statistics.null_count == page->count;
}

/* A column index needs bounds for every page that has a value, so a page of NaNs rules it out. */
static bool can_have_column_index(const bt_pqw_chunk *chunk) {
    if (chunk->column->options->no_statistics) return false;
    for (size_t i = bt_pqw_first_data_page(chunk); i < bt_pqw_page_count(chunk); i++) {
        const bt_pqw_page *page = bt_pqw_page_at(chunk, i);
        bt_pqw_bounds_state wanted = is_null_page(page) ? BT_PQW_NOTHING_TO_BOUND : BT_PQW_BOUNDED;
        if (page->statistics.state != wanted) return false;
    }
    return true;
}

static int32_t boundary_order(const bt_pqw_column *column, const bt_pqw_page *pages, size_t count) {
    enum { UNORDERED, ASCENDING, DESCENDING };
    bool rises = false, falls = false;
    const bt_pqw_statistics *previous = NULL;
    for (size_t i = 0; i < count; i++) {
        if (is_null_page(&pages[i])) continue;
        const bt_pqw_statistics *next = &pages[i].statistics;
        int lower = previous ? bt_pqw_compare_bounds(column, &next->min, &previous->min) : 0;
        int upper = previous ? bt_pqw_compare_bounds(column, &next->max, &previous->max) : 0;
        rises |= lower > 0 || upper > 0;
        falls |= lower < 0 || upper < 0;
        previous = next;
    }
    return !falls ? ASCENDING : !rises ? DESCENDING : UNORDERED;
}

static void put_column_index(const bt_pqw_chunk *chunk, bt_vec *out) {
    const bt_pqw_page *pages = bt_pqw_page_at(chunk, bt_pqw_first_data_page(chunk));
    size_t count = bt_pqw_page_count(chunk) - bt_pqw_first_data_page(chunk);
    bt_thrift_writer index = bt_thrift_begin(out);
    bt_thrift_put_list(&index, 1, BT_THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++) {
        bt_vec_append_byte(out, is_null_page(&pages[i]) ? BT_THRIFT_TRUE : BT_THRIFT_FALSE);
    }
    bt_thrift_put_list(&index, 2, BT_THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++) {
        bt_thrift_put_bytes(out, bt_pqw_bound_bytes(&pages[i].statistics.min));
    }
    bt_thrift_put_list(&index, 3, BT_THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++) {
        bt_thrift_put_bytes(out, bt_pqw_bound_bytes(&pages[i].statistics.max));
    }
    bt_thrift_put_i32(&index, 4, boundary_order(chunk->column, pages, count));
    bt_thrift_put_list(&index, 5, BT_THRIFT_I64, count);
    for (size_t i = 0; i < count; i++) bt_thrift_put_zigzag(out, pages[i].statistics.null_count);
    if (chunk->column->is_float) {
        bt_thrift_put_list(&index, 8, BT_THRIFT_I64, count);
        for (size_t i = 0; i < count; i++) bt_thrift_put_zigzag(out, pages[i].statistics.nan_count);
    }
    bt_thrift_end(&index);
}

/* A dictionary hides how much its strings take once decoded, and readers size their steps by that.
 * A small amount is not worth its bytes in the footer of a log. */
static int64_t string_bytes_to_state(const bt_pqw_chunk *chunk) {
    if (chunk->encoding != BT_PQ_RLE_DICTIONARY) return 0;
    int64_t size = 0;
    for (size_t i = 0; i < bt_pqw_page_count(chunk); i++)
        size += bt_pqw_page_at(chunk, i)->string_bytes;
    return size >= (int64_t)(64 * BT_KIB) ? size : 0;
}

static void add_indexes(bt_pqw_pending *pending, const bt_pqw_chunk *chunk, int32_t last_id,
                        bool skips_single_page_index) {
    size_t column_start = pending->column_indexes.size, offset_start = pending->offset_indexes.size;
    if (!chunk->has_split_rows) { /* A page index needs every page to begin a row. */
        put_offset_index(chunk, &pending->offset_indexes);
        bool has_one_page = bt_pqw_page_count(chunk) - bt_pqw_first_data_page(chunk) == 1;
        bool is_skipped =
            skips_single_page_index && has_one_page && !chunk->column->options->full_page_index;
        if (!is_skipped && can_have_column_index(chunk)) {
            put_column_index(chunk, &pending->column_indexes);
        }
    }
    bt_vec_append(&pending->bloom_filters, chunk->bloom_filter.data, chunk->bloom_filter.size);
    placeholder next = {pending->entries.size,
                        last_id,
                        pending->column_indexes.size - column_start,
                        pending->offset_indexes.size - offset_start,
                        chunk->bloom_filter.size,
                        string_bytes_to_state(chunk)};
    bt_vec_append(&pending->placeholders, &next, sizeof next);
}

/* ---- Column chunks ---- */

typedef struct totals {
    int64_t levels, uncompressed_size, compressed_size;
    bt_pqw_statistics statistics;
} totals;

static totals add_up(const bt_pqw_chunk *chunk) {
    totals sum = {0};
    for (size_t i = 0; i < bt_pqw_page_count(chunk); i++) {
        const bt_pqw_page *page = bt_pqw_page_at(chunk, i);
        sum.uncompressed_size += (int64_t)(page->header_size + page->uncompressed_size);
        sum.compressed_size += (int64_t)(page->header_size + page->compressed_size);
        if (i < bt_pqw_first_data_page(chunk)) continue;
        sum.levels += page->count;
        bt_pqw_merge_statistics(chunk->column, &page->statistics, &sum.statistics);
    }
    return sum;
}

static void put_statistics(bt_thrift_writer *metadata, const bt_pqw_chunk *chunk,
                           const bt_pqw_statistics *statistics) {
    bt_thrift_writer to = bt_thrift_begin_field(metadata, 12);
    bt_thrift_put_i64(&to, 3, statistics->null_count);
    if (statistics->state == BT_PQW_BOUNDED) {
        bt_thrift_put_binary(&to, 5, bt_pqw_bound_bytes(&statistics->max));
        bt_thrift_put_binary(&to, 6, bt_pqw_bound_bytes(&statistics->min));
        bt_thrift_put_bool(&to, 7, statistics->max.is_exact);
        bt_thrift_put_bool(&to, 8, statistics->min.is_exact);
    }
    if (chunk->column->is_float) bt_thrift_put_i64(&to, 9, statistics->nan_count);
    bt_thrift_end(&to);
}

static void put_encodings(bt_thrift_writer *metadata, const bt_pqw_chunk *chunk) {
    bool has_dictionary = chunk->encoding == BT_PQ_RLE_DICTIONARY;
    bt_thrift_put_list(metadata, 2, BT_THRIFT_I32, has_dictionary ? 3 : 2);
    if (has_dictionary) bt_thrift_put_zigzag(metadata->out, BT_PQ_PLAIN);
    bt_thrift_put_zigzag(metadata->out, BT_PQ_RLE);
    bt_thrift_put_zigzag(metadata->out, chunk->encoding);
}

static void put_page_encoding_stats(bt_vec *out, bt_pq_page_type type, bt_pq_encoding encoding,
                                    size_t count) {
    bt_thrift_writer kind = bt_thrift_begin(out);
    bt_thrift_put_i32(&kind, 1, (int32_t)type);
    bt_thrift_put_i32(&kind, 2, (int32_t)encoding);
    bt_thrift_put_i32(&kind, 3, (int32_t)count);
    bt_thrift_end(&kind);
}

/* This tells readers that the dictionary holds every value, so that they may filter by it. */
static void put_encoding_stats(bt_thrift_writer *metadata, const bt_pqw_chunk *chunk) {
    bt_thrift_put_list(metadata, 13, BT_THRIFT_STRUCT, 2);
    put_page_encoding_stats(metadata->out, BT_PQ_DICTIONARY_PAGE, BT_PQ_PLAIN, 1);
    put_page_encoding_stats(metadata->out, BT_PQ_DATA_PAGE, chunk->encoding,
                            bt_pqw_page_count(chunk) - 1);
}

static uint64_t digest_of(const bt_pqw_row_group *group) {
    uint64_t digest = (uint64_t)group->row_count;
    for (const bt_pqw_chunk *chunk = group->chunks; chunk < group->chunks + group->chunk_count;
         chunk++) {
        for (size_t i = 0; i < bt_pqw_page_count(chunk); i++) {
            const bt_pqw_page *page = bt_pqw_page_at(chunk, i);
            uint32_t facts[] = {page->crc, (uint32_t)page->compressed_size, (uint32_t)page->count};
            digest = bt_hash(facts, sizeof facts, digest);
        }
    }
    return digest;
}

size_t bt_pqw_put_own_pairs(const uint64_t *digest, batten_bytes terms, bt_vec *out) {
    if (out && digest) {
        char text[sizeof "0123456789abcdef"];
        (void)snprintf(text, sizeof text, "%016" PRIx64, *digest);
        bt_thrift_put_pair(out, (batten_key_value){bt_text(BT_PQ_DIGEST_KEY), bt_text(text)});
    }
    if (out && terms.size > 0)
        bt_thrift_put_pair(out, (batten_key_value){bt_text(BT_TERMS_KEY), terms});
    return (size_t)(digest != NULL) + (terms.size > 0);
}

/* The first chunk holds the row group's digest, and the last its terms. */
static void put_pairs(bt_thrift_writer *metadata, const bt_pqw_row_group *group, size_t column) {
    uint64_t digest = column == 0 ? digest_of(group) : 0;
    batten_bytes terms = column + 1 == group->chunk_count ? group->terms : (batten_bytes){0};
    size_t count = bt_pqw_put_own_pairs(column == 0 ? &digest : NULL, terms, NULL);
    if (count == 0) return;
    bt_thrift_put_list(metadata, 8, BT_THRIFT_STRUCT, count);
    bt_pqw_put_own_pairs(column == 0 ? &digest : NULL, terms, metadata->out);
}

/* Leaves the struct open for its placeholder, and returns the id of its last field. */
static int32_t put_metadata(bt_thrift_writer *to, const bt_pqw_row_group *group,
                            const bt_pqw_chunk *chunk, const totals *sum) {
    const bt_pqw_column *column = chunk->column;
    size_t first_data_page = bt_pqw_first_data_page(chunk);
    bt_thrift_writer metadata = bt_thrift_begin_field(to, META_DATA_FIELD);
    bt_thrift_put_i32(&metadata, 1, (int32_t)column->physical);
    put_encodings(&metadata, chunk);
    bt_thrift_put_field(&metadata, 3, BT_THRIFT_LIST);
    bt_vec_append(to->out, column->stored_path.data, column->stored_path.size);
    bt_thrift_put_i32(&metadata, 4, (int32_t)chunk->codec);
    bt_thrift_put_i64(&metadata, 5, sum->levels);
    bt_thrift_put_i64(&metadata, 6, sum->uncompressed_size);
    bt_thrift_put_i64(&metadata, 7, sum->compressed_size);
    put_pairs(&metadata, group, (size_t)(chunk - group->chunks));
    bt_thrift_put_i64(&metadata, 9, (int64_t)bt_pqw_page_at(chunk, first_data_page)->offset);
    if (first_data_page > 0) {
        bt_thrift_put_i64(&metadata, 11, (int64_t)bt_pqw_page_at(chunk, 0)->offset);
    }
    if (!column->options->no_statistics) put_statistics(&metadata, chunk, &sum->statistics);
    if (first_data_page > 0) put_encoding_stats(&metadata, chunk);
    return metadata.last_id;
}

/* ---- Row groups ---- */

batten_status bt_pqw_pending_add(bt_pqw_pending *pending, const bt_pqw_row_group *group,
                                 batten_error *err) {
    bt_thrift_writer entry = bt_thrift_begin(&pending->entries);
    int64_t uncompressed_size = 0;
    bt_thrift_put_list(&entry, 1, BT_THRIFT_STRUCT, group->chunk_count);
    for (size_t i = 0; i < group->chunk_count; i++) {
        const bt_pqw_chunk *chunk = &group->chunks[i];
        totals sum = add_up(chunk);
        uncompressed_size += sum.uncompressed_size;
        bt_thrift_writer to = bt_thrift_begin(&pending->entries);
        bt_thrift_put_i64(&to, 2, 0); /* Required, but deprecated. */
        int32_t last_id = put_metadata(&to, group, chunk, &sum);
        add_indexes(pending, chunk, last_id, group->skips_single_page_index);
        bt_thrift_end(&to);
    }
    bt_thrift_put_i64(&entry, 2, uncompressed_size);
    bt_thrift_put_i64(&entry, 3, group->row_count);
    bt_pqw_put_sort_keys(&entry, group->sort_keys, group->sort_key_count);
    if (group->ordinal >= 0) {
        bt_thrift_put_field(&entry, 7, BT_THRIFT_I16);
        bt_thrift_put_zigzag(entry.out, group->ordinal);
    }
    bt_thrift_end(&entry);
    bool failed = pending->entries.failed || pending->placeholders.failed ||
                  pending->column_indexes.failed || pending->offset_indexes.failed ||
                  pending->bloom_filters.failed;
    return failed ? bt_no_memory(err) : BATTEN_OK;
}

static void put_extent(bt_thrift_writer *to, int32_t id, uint64_t *offset, size_t size) {
    if (size == 0) return;
    bt_thrift_put_i64(to, id, (int64_t)*offset);
    bt_thrift_put_i32(to, id + 1, (int32_t)size);
    *offset += size;
}

batten_status bt_pqw_pending_finish(const bt_pqw_pending *pending, uint64_t offset, bt_vec *entries,
                                    batten_error *err) {
    if (pending->entries.size == 0) return BATTEN_OK;
    uint64_t column_index = offset, offset_index = offset + pending->column_indexes.size;
    uint64_t bloom_filter = offset_index + pending->offset_indexes.size;
    size_t copied = 0, size_before = entries->size;
    for (size_t i = 0; i < BT_VEC_COUNT(&pending->placeholders, placeholder); i++) {
        const placeholder *next = &BT_VEC_ITEMS(&pending->placeholders, placeholder)[i];
        bt_vec_append(entries, pending->entries.data + copied, next->at - copied);
        copied = next->at;
        bt_thrift_writer metadata = {entries, next->last_id};
        put_extent(&metadata, 14, &bloom_filter, next->bloom_filter_size);
        if (next->string_bytes > 0) {
            bt_thrift_writer sizes = bt_thrift_begin_field(&metadata, 16);
            bt_thrift_put_i64(&sizes, 1, next->string_bytes);
            bt_thrift_end(&sizes);
        }
        bt_thrift_end(&metadata);
        bt_thrift_writer chunk = {entries, META_DATA_FIELD};
        put_extent(&chunk, 4, &offset_index, next->offset_index_size);
        put_extent(&chunk, 6, &column_index, next->column_index_size);
    }
    bt_vec_append(entries, pending->entries.data + copied, pending->entries.size - copied);
    if (!entries->failed) return BATTEN_OK;
    entries->size = size_before; /* The encoder outlives a failed batch. */
    entries->failed = false;
    return bt_no_memory(err);
}

void bt_pqw_pending_free(bt_pqw_pending *pending) {
    bt_vec_free(&pending->entries);
    bt_vec_free(&pending->placeholders);
    bt_vec_free(&pending->column_indexes);
    bt_vec_free(&pending->offset_indexes);
    bt_vec_free(&pending->bloom_filters);
    *pending = (bt_pqw_pending){0};
}
