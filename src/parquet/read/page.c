#include "parquet/read/page.h"

#include <inttypes.h>

#include "codec/checksum.h"
#include "codec/decompress.h"
#include "codec/deferred.h"
#include "parquet/read/convert.h"

static batten_status bad_header(uint64_t offset, batten_error *err) {
    return bt_corrupt(err, "the page header at byte %" PRIu64 " is malformed", offset);
}

/* A header's size shows only as it is parsed, and statistics can make it large. */
static batten_status fetch_header(const bt_pq_chunk_source *chunk, uint64_t offset,
                                  bt_pq_page_header *out, batten_error *err) {
    const bt_source *source = chunk->reader->base.source;
    if (offset >= source->size) {
        return bt_corrupt(err, "a page at byte %" PRIu64 " lies beyond the data's end", offset);
    }
    bt_buffer bytes = bt_pq_bytes_at_hand(chunk, offset);
    if (bt_pq_page_header_parse(bt_buffer_bytes(&bytes), out)) return BATTEN_OK;
    uint64_t most = BT_MIN(source->size - offset, 128 * BT_MIB);
    for (uint64_t size = bytes.size; size < most;) {
        size = BT_MIN(BT_MAX(16 * size, 256), most);
        BT_TRY(bt_source_get(source, (bt_extent){offset, size}, &bytes, err));
        bool is_parsed = bt_pq_page_header_parse(bt_buffer_bytes(&bytes), out);
        bt_buffer_release(&bytes);
        if (is_parsed) return BATTEN_OK;
    }
    return bad_header(offset, err);
}

batten_status bt_pq_read_page_header(const bt_pq_chunk_source *chunk, uint64_t offset,
                                     bt_pq_page_header *out, batten_error *err) {
    BT_TRY(fetch_header(chunk, offset, out, err));
    uint64_t size = (uint64_t)out->header_size + (uint64_t)out->stored_size;
    if (bt_fits(offset, size, chunk->reader->base.source->size)) return BATTEN_OK;
    return bt_corrupt(err, "the page at byte %" PRIu64 " runs beyond the data's end", offset);
}

batten_status bt_pq_in_page(batten_status status, const bt_pq_page *page, batten_error *err) {
    if (status != BATTEN_OK) bt_error_prefix(err, "page at byte %" PRIu64, page->offset);
    return status;
}

static size_t level_size(const bt_pq_page *page) {
    return (size_t)page->header.repetition_size + (size_t)page->header.definition_size;
}

static batten_bytes compressed_bytes(const bt_pq_page *page) {
    return (batten_bytes){page->stored.data + level_size(page),
                          page->stored.size - level_size(page)};
}

size_t bt_pq_decompressed_size(const bt_pq_page *page) {
    return page->codec == BT_CODEC_NONE ? 0 : (size_t)page->header.plain_size - level_size(page);
}

batten_status bt_pq_page_load(const bt_pq_chunk_source *chunk, bt_extent extent, bt_pq_page *out,
                              batten_error *err) {
    *out = (bt_pq_page){.offset = extent.offset};
    BT_TRY(bt_pq_fetch(chunk, extent, &out->stored, err));
    const bt_pq_page_header *header = &out->header;
    if (!bt_pq_page_header_parse(bt_buffer_bytes(&out->stored), &out->header) ||
        !bt_fits((uint64_t)header->header_size, (uint64_t)header->stored_size, extent.size)) {
        return bad_header(extent.offset, err);
    }
    out->stored.data += header->header_size;
    out->stored.size = (size_t)header->stored_size;
    bool is_compressed = header->is_compressed || (chunk->reader->quirks.compresses_every_page &&
                                                   header->stored_size != header->plain_size);
    out->codec = is_compressed && compressed_bytes(out).size > 0 ? chunk->codec : BT_CODEC_NONE;
    if (bt_codec_can_expand(out->codec, compressed_bytes(out).size, bt_pq_decompressed_size(out))) {
        return BATTEN_OK;
    }
    return bt_pq_in_page(bt_corrupt(err, "%d stored bytes cannot hold the stated %d",
                                    header->stored_size, header->plain_size),
                         out, err);
}

batten_status bt_pq_data_page_load(const bt_pq_chunk_source *chunk, bt_extent extent,
                                   bt_pq_page *out, batten_error *err) {
    BT_TRY(bt_pq_page_load(chunk, extent, out, err));
    if (bt_pq_is_data_page(&out->header)) return BATTEN_OK;
    return bt_corrupt(err, "its index lists byte %" PRIu64 ", where no data page is",
                      extent.offset);
}

bool bt_pq_page_is_verbatim(const bt_pq_chunk_source *chunk, const bt_pq_page *page) {
    return page->header.encoding == BT_PQ_PLAIN && bt_pq_is_verbatim(chunk->column->field);
}

bool bt_pq_page_needs_check(const bt_pq_chunk_source *chunk, const bt_pq_page *page) {
    return page->header.has_crc && chunk->reader->base.options.checksums != BATTEN_CHECKSUMS_NEVER;
}

static batten_status check_crc(batten_bytes stored, uint64_t expected, batten_error *err) {
    uint32_t crc = bt_crc32(0, stored.data, stored.size);
    if (crc == expected) return BATTEN_OK;
    return bt_corrupt(err, "its checksum is %08" PRIx64 ", but its bytes give %08x", expected, crc);
}

batten_status bt_pq_page_check(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                               batten_error *err) {
    if (!bt_pq_page_needs_check(chunk, page)) return BATTEN_OK;
    return check_crc(bt_buffer_bytes(&page->stored), page->header.crc, err);
}

batten_status bt_pq_page_check_view(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                                    batten_error *err) {
    const bt_reader *reader = &chunk->reader->base;
    if (!reader->source->mapping.data || page->stored.size <= BT_ALWAYS_CHECKED_SIZE ||
        !bt_pq_page_needs_check(chunk, page)) {
        return bt_pq_page_check(chunk, page, err);
    }
    bt_extent stored = {page->offset + (uint64_t)page->header.header_size, page->stored.size};
    BT_TRY(bt_deferred_add(reader->source, stored, check_crc, page->header.crc, err));
    if (reader->options.checksums != BATTEN_CHECKSUMS_ALWAYS) return BATTEN_OK;
    return bt_deferred_check_extent(reader->source, stored, err);
}

/* BIT_PACKED has its bits most significant first. Appends them as one bit-packed RLE run. */
static void convert_bit_packed(const uint8_t *old, size_t count, unsigned width, bt_vec *out) {
    size_t groups = (count + 7) / 8, header = groups << 1 | 1;
    for (; header >= 0x80; header >>= 7) bt_vec_append_byte(out, (uint8_t)(header | 0x80));
    bt_vec_append_byte(out, (uint8_t)header);
    uint8_t *packed = bt_vec_extend(out, groups * width);
    if (!packed) return;
    memset(packed, 0, groups * width);
    for (size_t bit = 0; bit < count * width; bit++) {
        size_t mirrored = bit / width * width + (width - 1 - bit % width);
        bt_bit_set(packed, (int64_t)mirrored, old[bit / 8] >> (7 - bit % 8) & 1);
    }
}

/* Takes one of a V1 page's level streams. For a converted stream, this sets only the size:
 * `converted` may still move. */
static bool take_levels(batten_bytes *body, int32_t encoding, uint8_t most, bt_pq_page_body *page,
                        batten_bytes *out) {
    *out = (batten_bytes){0};
    if (most == 0) return true;
    if (encoding == BT_PQ_BIT_PACKED) {
        unsigned width = bt_pq_bit_width(most);
        const uint8_t *old = bt_bytes_take(body, (page->levels.count * width + 7) / 8);
        size_t before = page->converted.size;
        if (old) convert_bit_packed(old, page->levels.count, width, &page->converted);
        out->size = page->converted.size - before;
        return old != NULL;
    }
    const uint8_t *size = bt_bytes_take(body, 4);
    if (!size || encoding != BT_PQ_RLE) return false;
    out->size = bt_load_u32(size);
    return (out->data = bt_bytes_take(body, out->size)) != NULL;
}

static batten_status split_v1(const bt_pq_field *leaf, const bt_pq_page_header *header,
                              batten_bytes body, bt_pq_page_body *out, batten_error *err) {
    batten_bytes *first = &out->levels.repetitions, *second = &out->levels.definitions;
    out->converted.size = 0;
    if (!take_levels(&body, header->repetition_encoding, leaf->list_depth, out, first) ||
        !take_levels(&body, header->definition_encoding, leaf->valid_level, out, second)) {
        return bt_corrupt(err, "its levels are cut short, or in no known encoding");
    }
    BT_TRY(bt_vec_check(&out->converted, err));
    if (!first->data) first->data = out->converted.data;
    if (!second->data && second->size > 0) {
        second->data = out->converted.data + out->converted.size - second->size;
    }
    out->values = body;
    return BATTEN_OK;
}

/* `body` is what compressed_bytes() gives, decompressed. */
static batten_status split(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                           batten_bytes body, bt_pq_page_body *out, batten_error *err) {
    const bt_pq_page_header *header = &page->header;
    out->levels.count = (size_t)header->value_count;
    if (header->type == BT_PQ_DATA_PAGE) {
        return split_v1(chunk->column->field, header, body, out, err);
    }
    out->levels.repetitions = (batten_bytes){page->stored.data, (size_t)header->repetition_size};
    out->levels.definitions = (batten_bytes){page->stored.data + header->repetition_size,
                                             (size_t)header->definition_size};
    out->values = body;
    return BATTEN_OK;
}

batten_status bt_pq_page_decompress(const bt_pq_page *page, uint8_t *buffer, batten_error *err) {
    if (page->codec == BT_CODEC_NONE) return BATTEN_OK;
    return bt_decompress(page->codec, compressed_bytes(page), buffer, bt_pq_decompressed_size(page),
                         err);
}

batten_status bt_pq_page_inflate(const bt_pq_chunk_source *chunk, bt_pq_page *page,
                                 batten_error *err) {
    BT_TRY(bt_pq_page_check(chunk, page, err));
    page->header.has_crc = false;
    if (page->codec == BT_CODEC_NONE) return BATTEN_OK;
    bt_buffer plain;
    BT_TRY(bt_pq_allocate(chunk->budget, (uint64_t)page->header.plain_size, 1, &plain, err));
    uint8_t *levels = bt_pq_writable(&plain);
    bt_copy(levels, page->stored.data, level_size(page));
    batten_status status = bt_pq_page_decompress(page, levels + level_size(page), err);
    bt_pq_forget_if_large(chunk, page);
    bt_buffer_release(&page->stored);
    page->stored = plain;
    page->codec = BT_CODEC_NONE;
    return status;
}

batten_status bt_pq_page_split(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                               const uint8_t *buffer, bt_pq_page_body *out, batten_error *err) {
    batten_bytes decompressed = {buffer, bt_pq_decompressed_size(page)};
    return split(chunk, page, page->codec == BT_CODEC_NONE ? compressed_bytes(page) : decompressed,
                 out, err);
}

batten_status bt_pq_page_open(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                              uint8_t *buffer, bt_pq_page_body *out, batten_error *err) {
    BT_TRY(bt_pq_page_decompress(page, buffer, err));
    return bt_pq_page_split(chunk, page, buffer, out, err);
}

batten_status bt_pq_page_open_levels(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                                     bt_buffer *scratch, bt_pq_page_body *out, batten_error *err) {
    if (!bt_pq_levels_are_compressed(page))
        return split(chunk, page, compressed_bytes(page), out, err);
    size_t whole = bt_pq_decompressed_size(page);
    for (size_t size = 32 * BT_KIB; size < whole; size *= 8) {
        BT_TRY(bt_pq_scratch(chunk->budget, scratch, size, err));
        if (!bt_decompress_start(page->codec, compressed_bytes(page), bt_pq_writable(scratch),
                                 size)) {
            break;
        }
        batten_status status = split(chunk, page, (batten_bytes){scratch->data, size}, out, err);
        if (status != BATTEN_CORRUPT) return status;
    }
    BT_TRY(bt_pq_scratch(chunk->budget, scratch, whole, err));
    return bt_pq_page_open(chunk, page, bt_pq_writable(scratch), out, err);
}

void bt_pq_forget_if_large(const bt_pq_chunk_source *chunk, const bt_pq_page *page) {
    if (page->stored.size < BT_PQ_LARGE_PAGE || !bt_pq_page_is_mapped(chunk, page)) return;
    bt_source_forget(chunk->reader->base.source, (bt_extent){page->offset, page->stored.size});
}

/* Whether the page's values, or the indices that may turn out to be them, lie there as a C array.
 */
static bool holds_array(const bt_pq_chunk_source *chunk, const bt_pq_page *page) {
    const bt_pq_field *leaf = chunk->column->field;
    if (page->codec != BT_CODEC_NONE) return false;
    if (!bt_pq_uses_dictionary(page->header.encoding)) return bt_pq_page_is_verbatim(chunk, page);
    bt_pq_page_body body = {0};
    bool is_array = bt_pq_is_narrowed(leaf) &&
                    bt_pq_page_open(chunk, page, NULL, &body, NULL) == BATTEN_OK &&
                    bt_pq_index_array(body.values, bt_pq_decoded_width(leaf)).data;
    bt_vec_free(&body.converted);
    return is_array;
}

static batten_status decode_levels(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                                   bt_pq_level_decoder *decoder, batten_error *err) {
    BT_TRY((holds_array(chunk, page) ? bt_pq_page_check_view : bt_pq_page_check)(chunk, page, err));
    BT_TRY(bt_pq_decoded_new(chunk->column->field, (uint64_t)page->header.value_count,
                             &decoder->decoded, err));
    bt_buffer scratch = {0};
    bt_pq_page_body body = {0};
    size_t present;
    batten_status status;
    BT_TRY_OR_DONE(bt_pq_page_open_levels(chunk, page, &scratch, &body, err));
    BT_TRY_OR_DONE(bt_pq_levels_decode(decoder, body.levels, &present, err));
    status = bt_pq_levels_finish(decoder, err);
done:
    bt_vec_free(&body.converted);
    bt_buffer_release(&scratch);
    return status;
}

batten_status bt_pq_page_decode_levels(const bt_pq_chunk_source *chunk, bt_extent extent,
                                       bt_pq_decoded **out, batten_error *err) {
    /* Counting rows passes over many pages and keeps none, so each has a budget of its own. */
    bt_pq_level_decoder decoder = {.budget = &(bt_pq_budget){chunk->budget->limit}};
    bt_pq_page page;
    batten_status status = bt_pq_data_page_load(chunk, extent, &page, err);
    if (status == BATTEN_OK)
        status = bt_pq_in_page(decode_levels(chunk, &page, &decoder, err), &page, err);
    bt_buffer_release(&page.stored);
    *out = status == BATTEN_OK ? decoder.decoded : NULL;
    if (!*out) bt_release(decoder.decoded);
    return status;
}
