#include "parquet/read/page.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "codec/checksum.h"

typedef struct held_bytes {
    uint64_t offset;
    bt_buffer bytes;
} held_bytes;

batten_status bt_pq_in_chunk(batten_status status, const bt_pq_access *access, batten_error *err) {
    if (status == BATTEN_OK || status == BATTEN_IO || status == BATTEN_STALE) return status;
    bt_error_prefix(err, "row group %zu", access->row_group);
    return bt_pq_in_column(status, access->column, err);
}

batten_status bt_pq_access_begin(const bt_pq_reader *reader, size_t row_group, size_t column,
                                 bt_pq_budget *budget, bt_pq_access *out, batten_error *err) {
    const bt_pq_metadata *metadata = &reader->metadata;
    *out = (bt_pq_access){reader, row_group, &metadata->columns[column],
                          metadata->row_groups[row_group].row_count, .budget = budget};
    BT_TRY(bt_pq_chunk_parse(metadata, row_group, column, &out->chunk, err));
    batten_status status = bt_pq_codec_find(out->chunk.codec, &out->codec, err);
    if (out->chunk.is_elsewhere && reader->base.source->size <= sizeof "PAR1") {
        status = bt_fail(err, BATTEN_UNSUPPORTED,
                         "this is a summary of other files, so open their folder instead");
    }
    return bt_pq_in_chunk(status, out, err);
}

static void drop_held(bt_pq_access *access) {
    for (size_t i = 0; i < BT_VEC_COUNT(&access->held, held_bytes); i++) {
        bt_buffer_release(&BT_VEC_ITEMS(&access->held, held_bytes)[i].bytes);
    }
    access->held.size = 0;
}

void bt_pq_access_end(bt_pq_access *access) {
    drop_held(access);
    bt_vec_free(&access->held);
}

bt_extent bt_pq_chunk_extent(const bt_pq_reader *reader, const bt_pq_chunk *chunk) {
    uint64_t offset = BT_MIN(chunk->pages.offset, reader->base.source->size);
    return (bt_extent){offset, BT_MIN(chunk->pages.size, reader->base.source->size - offset)};
}

/* Lends what is at hand from `offset` on, with no new reference. */
static bt_buffer at_hand(const bt_pq_access *access, uint64_t offset) {
    held_bytes found = {0, access->reader->base.source->mapping};
    const held_bytes *held = BT_VEC_ITEMS(&access->held, held_bytes);
    for (size_t low = 0, high = BT_VEC_COUNT(&access->held, held_bytes); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (held[middle].offset <= offset) {
            found = held[middle];
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    uint64_t skipped = offset - found.offset;
    if (skipped >= found.bytes.size) return (bt_buffer){0};
    return (bt_buffer){found.bytes.data + skipped, found.bytes.size - skipped, found.bytes.owner};
}

bool bt_pq_holds(const bt_pq_access *access, bt_extent extent) {
    return at_hand(access, extent.offset).size >= extent.size;
}

batten_status bt_pq_fetch(const bt_pq_access *access, bt_extent extent, bt_buffer *out,
                          batten_error *err) {
    bt_buffer bytes = at_hand(access, extent.offset);
    if (bytes.size < extent.size)
        return bt_source_get(access->reader->base.source, extent, out, err);
    *out = bt_buffer_slice(&bytes, 0, extent.size);
    return BATTEN_OK;
}

void bt_pq_announce(const bt_pq_access *access, bt_extent extent) {
    const uint8_t *mapping = access->reader->base.source->mapping.data;
    if (!mapping) return;
    size_t lead = (uintptr_t)(mapping + extent.offset) % (size_t)sysconf(_SC_PAGESIZE);
    if (lead > extent.offset) return;
    (void)posix_madvise((void *)(mapping + extent.offset - lead), lead + extent.size,
                        POSIX_MADV_WILLNEED);
}

void bt_pq_wish(bt_pq_wishes *wishes, bt_pq_access *access, bt_extent extent) {
    if (!bt_fits(extent.offset, extent.size, access->reader->base.source->size)) return;
    drop_held(access);
    bt_vec_append(&wishes->extents, &extent, sizeof extent);
    bt_vec_append(&wishes->accesses, (const void *)&access, sizeof access);
}

batten_status bt_pq_grant(bt_pq_wishes *wishes, const bt_source *source, batten_error *err) {
    const bt_extent *extents = BT_VEC_ITEMS(&wishes->extents, bt_extent);
    size_t count = BT_VEC_COUNT(&wishes->extents, bt_extent);
    bt_buffer *fetched = bt_alloc_zeroed(count, sizeof *fetched);
    batten_status status;
    BT_TRY_OR_DONE(fetched && !wishes->extents.failed && !wishes->accesses.failed
                       ? BATTEN_OK
                       : bt_no_memory(err));
    if (count > 0) BT_TRY_OR_DONE(bt_source_get_many(source, extents, count, fetched, err));
    for (size_t i = 0; i < count; i++) {
        bt_vec *held = &BT_VEC_ITEMS(&wishes->accesses, bt_pq_access *)[i]->held;
        uint8_t *place = bt_vec_extend(held, sizeof(held_bytes));
        if (place) {
            memcpy(place, &(held_bytes){extents[i].offset, fetched[i]}, sizeof(held_bytes));
        } else {
            bt_buffer_release(&fetched[i]);
            status = bt_no_memory(err);
        }
    }
done:
    bt_free(fetched);
    bt_vec_free(&wishes->extents);
    bt_vec_free(&wishes->accesses);
    return status;
}

static batten_status bad_header(uint64_t offset, batten_error *err) {
    return bt_corrupt(err, "the page header at byte %" PRIu64 " is malformed", offset);
}

/* A header's size shows only as it is parsed, and statistics can make it large. */
static batten_status fetch_header(const bt_pq_access *access, uint64_t offset,
                                  bt_pq_page_header *out, batten_error *err) {
    const bt_source *source = access->reader->base.source;
    if (offset >= source->size) {
        return bt_corrupt(err, "a page at byte %" PRIu64 " lies beyond the data's end", offset);
    }
    bt_buffer bytes = at_hand(access, offset);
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

batten_status bt_pq_peek(const bt_pq_access *access, uint64_t offset, bt_pq_page_header *out,
                         batten_error *err) {
    BT_TRY(fetch_header(access, offset, out, err));
    uint64_t size = (uint64_t)out->header_size + (uint64_t)out->stored_size;
    if (bt_fits(offset, size, access->reader->base.source->size)) return BATTEN_OK;
    return bt_corrupt(err, "the page at byte %" PRIu64 " runs beyond the data's end", offset);
}

batten_status bt_pq_in_page(batten_status status, const bt_pq_page *page, batten_error *err) {
    if (status != BATTEN_OK) bt_error_prefix(err, "page at byte %" PRIu64, page->offset);
    return status;
}

static size_t level_size(const bt_pq_page *page) {
    return (size_t)page->header.repetition_size + (size_t)page->header.definition_size;
}

static batten_bytes packed_part(const bt_pq_page *page) {
    return (batten_bytes){page->stored.data + level_size(page),
                          page->stored.size - level_size(page)};
}

size_t bt_pq_page_room(const bt_pq_page *page) {
    return page->codec == BT_CODEC_NONE ? 0 : (size_t)page->header.plain_size - level_size(page);
}

batten_status bt_pq_page_load(const bt_pq_access *access, bt_extent extent, bt_pq_page *out,
                              batten_error *err) {
    *out = (bt_pq_page){.offset = extent.offset};
    BT_TRY(bt_pq_fetch(access, extent, &out->stored, err));
    const bt_pq_page_header *header = &out->header;
    if (!bt_pq_page_header_parse(bt_buffer_bytes(&out->stored), &out->header) ||
        !bt_fits((uint64_t)header->header_size, (uint64_t)header->stored_size, extent.size)) {
        return bad_header(extent.offset, err);
    }
    out->stored.data += header->header_size;
    out->stored.size = (size_t)header->stored_size;
    bool is_compressed = header->is_compressed || (access->reader->quirks.compresses_every_page &&
                                                   header->stored_size != header->plain_size);
    out->codec = is_compressed && packed_part(out).size > 0 ? access->codec : BT_CODEC_NONE;
    if (bt_codec_can_expand(out->codec, packed_part(out).size, bt_pq_page_room(out))) {
        return BATTEN_OK;
    }
    return bt_pq_in_page(bt_corrupt(err, "%d stored bytes cannot hold the stated %d",
                                    header->stored_size, header->plain_size),
                         out, err);
}

bool bt_pq_page_needs_check(const bt_pq_access *access, const bt_pq_page *page, bool is_view) {
    batten_checksums choice = access->reader->base.options.checksums;
    return page->header.has_crc &&
           (choice == BATTEN_CHECKSUMS_ALWAYS || (choice == BATTEN_CHECKSUMS_AUTO && !is_view));
}

batten_status bt_pq_page_check(const bt_pq_page *page, batten_error *err) {
    uint32_t crc = bt_crc32(0, page->stored.data, page->stored.size);
    if (crc == page->header.crc) return BATTEN_OK;
    return bt_corrupt(err, "its checksum is %08x, but its bytes give %08x", page->header.crc, crc);
}

/* BIT_PACKED has its bits most significant first. Appends them as one bit-packed RLE run. */
static void respell(const uint8_t *old, size_t count, unsigned width, bt_vec *out) {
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

/* Takes one of a V1 page's level streams. A respelled one is left with its size and no data. */
static bool take_levels(batten_bytes *body, int32_t encoding, uint8_t most, bt_pq_page_parts *parts,
                        batten_bytes *out) {
    *out = (batten_bytes){0};
    if (most == 0) return true;
    if (encoding == BT_PQ_BIT_PACKED) {
        unsigned width = bt_pq_bit_width(most);
        const uint8_t *old = bt_bytes_take(body, (parts->levels.count * width + 7) / 8);
        size_t before = parts->respelled.size;
        if (old) respell(old, parts->levels.count, width, &parts->respelled);
        out->size = parts->respelled.size - before;
        return old != NULL;
    }
    const uint8_t *size = bt_bytes_take(body, 4);
    if (!size || encoding != BT_PQ_RLE) return false;
    out->size = bt_load_u32(size);
    return (out->data = bt_bytes_take(body, out->size)) != NULL;
}

static batten_status split_v1(const bt_pq_field *leaf, const bt_pq_page_header *header,
                              batten_bytes body, bt_pq_page_parts *out, batten_error *err) {
    batten_bytes *first = &out->levels.repetitions, *second = &out->levels.definitions;
    out->respelled.size = 0;
    if (!take_levels(&body, header->repetition_encoding, leaf->list_depth, out, first) ||
        !take_levels(&body, header->definition_encoding, leaf->valid_level, out, second)) {
        return bt_corrupt(err, "its levels are cut short, or in no known encoding");
    }
    BT_TRY(bt_vec_check(&out->respelled, err));
    if (!first->data) first->data = out->respelled.data;
    if (!second->data && second->size > 0) {
        second->data = out->respelled.data + out->respelled.size - second->size;
    }
    out->values = body;
    return BATTEN_OK;
}

/* `body` is the packed part, decompressed. */
static batten_status split(const bt_pq_access *access, const bt_pq_page *page, batten_bytes body,
                           bt_pq_page_parts *out, batten_error *err) {
    const bt_pq_page_header *header = &page->header;
    out->levels.count = (size_t)header->value_count;
    if (header->type == BT_PQ_DATA_PAGE) {
        return split_v1(access->column->field, header, body, out, err);
    }
    out->levels.repetitions = (batten_bytes){page->stored.data, (size_t)header->repetition_size};
    out->levels.definitions = (batten_bytes){page->stored.data + header->repetition_size,
                                             (size_t)header->definition_size};
    out->values = body;
    return BATTEN_OK;
}

batten_status bt_pq_page_inflate(const bt_pq_page *page, uint8_t *room, batten_error *err) {
    if (page->codec == BT_CODEC_NONE) return BATTEN_OK;
    return bt_decompress(page->codec, packed_part(page), room, bt_pq_page_room(page), err);
}

batten_status bt_pq_page_split(const bt_pq_access *access, const bt_pq_page *page,
                               const uint8_t *room, bt_pq_page_parts *out, batten_error *err) {
    batten_bytes inflated = {room, bt_pq_page_room(page)};
    return split(access, page, page->codec == BT_CODEC_NONE ? packed_part(page) : inflated, out,
                 err);
}

batten_status bt_pq_page_open(const bt_pq_access *access, const bt_pq_page *page, uint8_t *room,
                              bt_pq_page_parts *out, batten_error *err) {
    BT_TRY(bt_pq_page_inflate(page, room, err));
    return bt_pq_page_split(access, page, room, out, err);
}

batten_status bt_pq_page_open_levels(const bt_pq_access *access, const bt_pq_page *page,
                                     bt_buffer *scratch, bt_pq_page_parts *out, batten_error *err) {
    if (!bt_pq_levels_are_packed(page)) return split(access, page, packed_part(page), out, err);
    size_t whole = bt_pq_page_room(page);
    for (size_t size = 32 * BT_KIB; size < whole; size *= 8) {
        BT_TRY(bt_pq_scratch(access->budget, scratch, size, err));
        if (!bt_decompress_start(page->codec, packed_part(page), bt_pq_writable(scratch), size)) {
            break;
        }
        batten_status status = split(access, page, (batten_bytes){scratch->data, size}, out, err);
        if (status != BATTEN_CORRUPT) return status;
    }
    BT_TRY(bt_pq_scratch(access->budget, scratch, whole, err));
    return bt_pq_page_open(access, page, bt_pq_writable(scratch), out, err);
}

void bt_pq_forget_if_large(const bt_pq_access *access, const bt_pq_page *page) {
    if (page->stored.size < BT_PQ_LARGE_PAGE) return;
    bt_source_forget(access->reader->base.source, (bt_extent){page->offset, page->stored.size});
}
