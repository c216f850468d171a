#include "parquet/write/relocate.h"

#include <inttypes.h>

#include "codec/checksum.h"
#include "format_api/terms.h"
#include "parquet/page_header.h"
#include "parquet/write/entry.h"
#include "parquet/write/thrift_writer.h"

enum {
    /* Old versions of parquet-mr leave a dictionary page's header out of a chunk's size. */
    SIZE_SLACK = 128,
    MAX_BLOOM_HEADER_SIZE = 256,
    MAPPED_ALIGNMENT = 64,
};

/* ---- Copying ---- */

/* Walks the pages at the start of `bytes`, and returns in `*size` where the last one ends. */
static batten_status check_pages(batten_bytes bytes, const bt_pq_chunk *chunk, size_t *size,
                                 batten_error *err) {
    batten_bytes rest = bytes;
    for (int64_t values = 0; values < chunk->value_count;) {
        uint64_t offset = chunk->pages.offset + (bytes.size - rest.size);
        bt_pq_page_header header;
        const uint8_t *page = NULL;
        if (rest.size > 0 && bt_pq_page_header_parse(rest, &header))
            page =
                bt_bytes_take(&rest, (uint64_t)header.header_size + (uint64_t)header.stored_size);
        if (!page) return bt_corrupt(err, "the page at byte %" PRIu64 " is damaged", offset);
        if (header.has_crc &&
            bt_crc32(0, page + header.header_size, (size_t)header.stored_size) != header.crc) {
            return bt_corrupt(err, "the page at byte %" PRIu64 " fails its checksum", offset);
        }
        if (bt_pq_is_data_page(&header)) values += header.value_count;
    }
    *size = BT_MAX(bytes.size - rest.size, BT_MIN(chunk->pages.size, bytes.size));
    return BATTEN_OK;
}

/* Uncompressed values may be read as views, so they keep their alignment in the file. */
static size_t padding_before(const bt_pq_chunk *chunk, uint64_t position) {
    if (chunk->codec != BT_PQ_UNCOMPRESSED) return 0;
    size_t alignment =
        chunk->pages.size < 4 * MAPPED_ALIGNMENT ? sizeof(int64_t) : MAPPED_ALIGNMENT;
    return (chunk->pages.offset - position) % alignment;
}

static batten_status copy_pages(const bt_source *source, const bt_pq_chunk *chunk, bt_sink *sink,
                                int64_t *shift, batten_error *err) {
    static const uint8_t zeros[MAPPED_ALIGNMENT];
    bt_extent extent = {BT_MIN(chunk->pages.offset, source->size)};
    extent.size =
        BT_MIN(BT_MIN(chunk->pages.size, source->size) + SIZE_SLACK, source->size - extent.offset);
    bt_buffer pages;
    BT_TRY(bt_source_get(source, extent, &pages, err));
    batten_bytes parts[] = {{zeros, padding_before(chunk, sink->position)}, {pages.data}};
    *shift = (int64_t)(sink->position + parts[0].size - extent.offset);
    batten_status status = check_pages(bt_buffer_bytes(&pages), chunk, &parts[1].size, err);
    if (status == BATTEN_OK) status = bt_sink_write(sink, parts, BT_COUNT_OF(parts), err);
    bt_buffer_release(&pages);
    bt_source_forget(source, extent);
    return status;
}

static void copy_field(bt_thrift *in, bt_thrift_field field, bt_thrift_writer *to) {
    batten_bytes value = bt_thrift_raw(in, field.type);
    bt_thrift_put_field(to, field.id, field.type);
    bt_vec_append(to->out, value.data, value.size);
}

/* Returns the new offset. Zero stands for a page that is absent, and stays. */
static uint64_t shift_field(bt_thrift *in, bt_thrift_field field, int64_t shift,
                            bt_thrift_writer *to) {
    uint64_t offset = (uint64_t)bt_thrift_i64(in, field.type);
    if (offset != 0) offset += (uint64_t)shift;
    bt_thrift_put_i64(to, field.id, (int64_t)offset);
    return offset;
}

/* False if the index is malformed. */
static bool shift_offset_index(batten_bytes stored, int64_t shift, bt_vec *out) {
    bt_thrift in = bt_thrift_over(stored);
    bt_thrift_writer index = bt_thrift_begin(out);
    for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
        if (field.id != 1) {
            copy_field(&in, field, &index);
            continue;
        }
        size_t count = bt_thrift_structs(&in, field.type);
        bt_thrift_put_list(&index, field.id, BT_THRIFT_STRUCT, count);
        for (; count > 0 && !in.failed; count--) {
            bt_thrift_writer location = bt_thrift_begin(out);
            for (bt_thrift_field inner = {0}; bt_thrift_next(&in, &inner);) {
                if (inner.id == 1) {
                    shift_field(&in, inner, shift, &location);
                } else {
                    copy_field(&in, inner, &location);
                }
            }
            bt_thrift_end(&location);
        }
    }
    bt_thrift_end(&index);
    return !in.failed;
}

/* Older writers do not give a Bloom filter's size, which then follows from its header. */
static batten_status measure_bloom_filter(const bt_source *source, bt_extent *filter,
                                          batten_error *err) {
    if (filter->offset == 0 || filter->size > 0 || filter->offset >= source->size) return BATTEN_OK;
    bt_extent start = {filter->offset,
                       BT_MIN(MAX_BLOOM_HEADER_SIZE, source->size - filter->offset)};
    bt_buffer header;
    BT_TRY(bt_source_get(source, start, &header, err));
    bt_thrift in = bt_thrift_over(bt_buffer_bytes(&header));
    int32_t size = 0;
    for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
        if (field.id == 1) {
            size = bt_thrift_i32(&in, field.type);
        } else {
            bt_thrift_skip(&in, field.type);
        }
    }
    if (!in.failed && size > 0) filter->size = header.size - bt_thrift_left(&in) + (size_t)size;
    bt_buffer_release(&header);
    return BATTEN_OK;
}

/* An index only saves time, so one that cannot be right is left behind. `shift` is NULL unless it
 * is an offset index. */
static batten_status copy_index(const bt_source *source, bt_extent extent, const int64_t *shift,
                                bt_sink *sink, bt_extent *out, batten_error *err) {
    *out = (bt_extent){0};
    if (extent.offset == 0 || extent.size == 0 ||
        !bt_fits(extent.offset, extent.size, source->size))
        return BATTEN_OK;
    bt_buffer stored;
    BT_TRY(bt_source_get(source, extent, &stored, err));
    bt_vec copy = {0};
    if (!shift) {
        bt_vec_append(&copy, stored.data, stored.size);
    } else if (!shift_offset_index(bt_buffer_bytes(&stored), *shift, &copy)) {
        copy.size = 0;
    }
    bt_buffer_release(&stored);
    if (copy.size > 0) *out = (bt_extent){sink->position, copy.size};
    return bt_sink_write_vec(sink, &copy, err);
}

batten_status bt_pqw_copy_chunk(const bt_source *source, const bt_pq_chunk *chunk, bt_sink *sink,
                                bt_pqw_move *out, batten_error *err) {
    bt_extent bloom_filter = chunk->bloom_filter;
    BT_TRY(copy_pages(source, chunk, sink, &out->shift, err));
    BT_TRY(copy_index(source, chunk->offset_index, &out->shift, sink, &out->offset_index, err));
    BT_TRY(copy_index(source, chunk->column_index, NULL, sink, &out->column_index, err));
    BT_TRY(measure_bloom_filter(source, &bloom_filter, err));
    return copy_index(source, bloom_filter, NULL, sink, &out->bloom_filter, err);
}

/* ---- Copying a chunk's entry ---- */

/* Passes over the pairs of a chunk, and copies to `out` (unless NULL) those that are not Batten's.
 */
static size_t pass_foreign_pairs(bt_thrift in, bt_vec *out) {
    size_t count = 0;
    for (size_t left = in.next ? bt_thrift_structs(&in, BT_THRIFT_LIST) : 0; left > 0; left--) {
        const uint8_t *start = in.next;
        batten_bytes key = bt_thrift_pair(&in).key;
        if (in.failed) break;
        if (bt_bytes_equal(key, bt_text(BT_PQ_DIGEST_KEY)) ||
            bt_bytes_equal(key, bt_text(BT_TERMS_KEY))) {
            continue;
        }
        if (out) bt_vec_append(out, start, (size_t)(in.next - start));
        count++;
    }
    return count;
}

static void put_pairs(bt_thrift_writer *to, batten_bytes stored,
                      const bt_pqw_entry_changes *changes) {
    size_t count = pass_foreign_pairs(bt_thrift_over(stored), NULL) +
                   bt_pqw_put_own_pairs(changes->digest, changes->terms, NULL);
    if (count == 0) return;
    bt_thrift_put_list(to, 8, BT_THRIFT_STRUCT, count);
    pass_foreign_pairs(bt_thrift_over(stored), to->out);
    bt_pqw_put_own_pairs(changes->digest, changes->terms, to->out);
}

/* Writes an offset and then a size, unless the extent was left behind. */
static void put_extent(bt_thrift_writer *to, int32_t id, bt_extent extent) {
    if (extent.offset == 0) return;
    bt_thrift_put_i64(to, id, (int64_t)extent.offset);
    bt_thrift_put_i32(to, id + 1, (int32_t)extent.size);
}

static bool is_number(bt_thrift_field field) {
    return field.type == BT_THRIFT_I32 || field.type == BT_THRIFT_I64;
}

static bt_pqw_chunk_size copy_chunk_metadata(bt_thrift *in, const bt_pqw_entry_changes *changes,
                                             bt_thrift_writer *to) {
    const bt_pqw_move *move = changes->move;
    bt_pqw_chunk_size size = {0};
    batten_bytes pairs = {0};
    for (bt_thrift_field field = {0}; bt_thrift_next(in, &field);) {
        if (field.id == 9) put_pairs(to, pairs, changes); /* That field is required. */
        if (field.id == 8) {
            pairs = bt_thrift_raw(in, field.type);
            if (field.type != BT_THRIFT_LIST) pairs = (batten_bytes){0};
        } else if ((field.id == 6 || field.id == 7) && is_number(field)) {
            *(field.id == 6 ? &size.uncompressed : &size.compressed) =
                shift_field(in, field, 0, to);
        } else if (field.id >= 9 && field.id <= 11 && is_number(field)) {
            uint64_t offset = shift_field(in, field, move ? move->shift : 0, to);
            if (field.id == 9) size.offset = offset;
        } else if (move && (field.id == 14 || field.id == 15)) {
            bt_thrift_skip(in, field.type);
            if (field.id == 14) put_extent(to, 14, move->bloom_filter);
        } else {
            copy_field(in, field, to);
        }
    }
    bt_thrift_end(to);
    return size;
}

bt_pqw_chunk_size bt_pqw_copy_chunk_entry(bt_thrift *in, const bt_pqw_entry_changes *changes,
                                          bt_vec *out) {
    const bt_pqw_move *move = changes->move;
    bt_pqw_chunk_size size = {0};
    bt_thrift_writer to = bt_thrift_begin(out);
    for (bt_thrift_field field = {0}; bt_thrift_next(in, &field);) {
        if (field.id == 3 && field.type == BT_THRIFT_STRUCT) {
            bt_thrift_writer metadata = bt_thrift_begin_field(&to, field.id);
            size = copy_chunk_metadata(in, changes, &metadata);
        } else if (move && (field.id == 2 || (field.id >= 4 && field.id <= 7))) {
            bt_thrift_skip(in, field.type);
            if (field.id == 2) bt_thrift_put_i64(&to, 2, 0); /* Required, but deprecated. */
        } else {
            copy_field(in, field, &to);
        }
    }
    if (move) {
        put_extent(&to, 4, move->offset_index);
        put_extent(&to, 6, move->column_index);
    }
    bt_thrift_end(&to);
    return size;
}
