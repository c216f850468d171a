#include "parquet/read/directory.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "parquet/read/decode.h"

typedef struct location {
    bt_extent extent;
    int64_t first_row;
} location;

static void end_directory(void *object) {
    bt_pq_directory *directory = object;
    bt_pq_cache_drop(&directory->dictionary);
    for (size_t i = 0; i < directory->page_count; i++) {
        bt_pq_cache_drop(&directory->pages[i].strip);
        bt_pq_cache_drop(&directory->pages[i].layers);
    }
}

static batten_status new_directory(const bt_pq_access *access, const bt_vec *locations,
                                   bt_extent dictionary_page, bool knows_rows,
                                   bt_pq_directory **out, batten_error *err) {
    BT_TRY(bt_vec_check(locations, err));
    size_t count = BT_VEC_COUNT(locations, location);
    bt_pq_directory *directory =
        bt_shared_new(sizeof *directory + (count + 1) * sizeof *directory->pages, end_directory);
    if (!directory) return bt_no_memory(err);
    directory->dictionary_page = dictionary_page;
    directory->page_count = count;
    for (size_t i = 0; i < count; i++) {
        const location *page = &BT_VEC_ITEMS(locations, location)[i];
        directory->pages[i].extent = page->extent;
        atomic_init(&directory->pages[i].first_row, page->first_row);
    }
    atomic_init(&directory->pages[count].first_row, access->row_count);
    atomic_init(&directory->counted, knows_rows ? count : 0);
    *out = directory;
    return BATTEN_OK;
}

static batten_status wrong_row_count(const bt_pq_access *access, int64_t found, batten_error *err) {
    return bt_corrupt(err, "its pages hold %" PRId64 " rows, and the footer says %" PRId64, found,
                      access->row_count);
}

/* The system maps the neighbours of each header that is touched, so a pass over a large chunk would
 * leave much of it resident. `*kept_from` is where the part that still may be starts. */
static void forget_passed(const bt_pq_access *access, uint64_t *kept_from, uint64_t offset) {
    if (offset - *kept_from < 32 * BT_MIB) return;
    bt_source_forget(access->reader->base.source, (bt_extent){*kept_from, offset - *kept_from});
    *kept_from = offset;
}

/* Goes by the number of values, since old writers understate a chunk's size. */
static batten_status hop(const bt_pq_access *access, bt_vec *locations, bt_extent *dictionary_page,
                         batten_error *err) {
    bool is_flat = access->column->field->list_depth == 0;
    int64_t wanted = is_flat ? access->row_count : access->chunk.value_count, seen = 0;
    for (uint64_t offset = access->chunk.pages.offset, kept_from = offset; seen < wanted;) {
        forget_passed(access, &kept_from, offset);
        if (locations->size > 0) BT_TRY(bt_check_interrupt(err));
        if (seen >= access->chunk.value_count &&
            offset - access->chunk.pages.offset >= access->chunk.pages.size) {
            return wrong_row_count(access, seen, err);
        }
        bt_pq_page_header header;
        BT_TRY(bt_pq_peek(access, offset, &header, err));
        bt_extent extent = {offset, (uint64_t)header.header_size + (uint64_t)header.stored_size};
        if (header.type == BT_PQ_DICTIONARY_PAGE) {
            if (dictionary_page->size > 0 || seen > 0) {
                return bt_corrupt(err, "the dictionary at byte %" PRIu64 " is not its first page",
                                  offset);
            }
            *dictionary_page = extent;
        } else if (bt_pq_is_data_page(&header) && header.value_count > 0) {
            bt_vec_append(locations, &(location){extent, seen}, sizeof(location));
            seen += header.value_count;
        }
        offset += extent.size;
    }
    bool adds_up = is_flat ? seen == wanted : seen >= access->row_count;
    return adds_up ? BATTEN_OK : wrong_row_count(access, seen, err);
}

batten_status bt_pq_directory_hop(const bt_pq_access *access, bt_pq_directory **out,
                                  batten_error *err) {
    *out = NULL;
    bt_vec locations = {0};
    bt_extent dictionary_page = {0};
    batten_status status;
    BT_TRY_OR_DONE(hop(access, &locations, &dictionary_page, err));
    bool knows_rows = access->column->field->list_depth == 0 || locations.size == sizeof(location);
    status = new_directory(access, &locations, dictionary_page, knows_rows, out, err);
done:
    bt_vec_free(&locations);
    return status;
}

static location parse_location(bt_thrift *in) {
    location page = {.first_row = -1};
    for (bt_thrift_field field = {0}; bt_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: page.extent.offset = (uint64_t)bt_thrift_i64(in, field.type); break;
        case 2: page.extent.size = (uint64_t)bt_thrift_i64(in, field.type); break;
        case 3: page.first_row = bt_thrift_i64(in, field.type); break;
        default: bt_thrift_skip(in, field.type);
        }
    }
    return page;
}

/* Each page is taken to reach the next, whether or not its stated size counts its header. */
static bool parse_index(const bt_pq_access *access, batten_bytes bytes, bt_vec *locations) {
    bt_thrift in = bt_thrift_over(bytes);
    bt_thrift_field field = {0};
    if (!bt_thrift_next(&in, &field) || field.id != 1) return false;
    uint64_t file_size = access->reader->base.source->size;
    location last = {{access->chunk.pages.offset, 0}, -1};
    for (size_t left = bt_thrift_structs(&in, field.type); left > 0; left--) {
        location page = parse_location(&in);
        bool is_first = last.first_row < 0;
        if (in.failed || !bt_fits(page.extent.offset, page.extent.size, file_size) ||
            page.extent.size == 0 || page.extent.offset < last.extent.offset + last.extent.size ||
            page.first_row <= last.first_row || page.first_row >= access->row_count ||
            (is_first && page.first_row != 0)) {
            return false;
        }
        last.extent.size = page.extent.offset - last.extent.offset;
        if (!is_first) bt_vec_append(locations, &last, sizeof last);
        last = page;
    }
    bt_extent chunk = bt_pq_chunk_extent(access->reader, &access->chunk);
    if (last.first_row < 0 || last.extent.offset >= chunk.offset + chunk.size) return false;
    last.extent.size = BT_MAX(last.extent.size, chunk.offset + chunk.size - last.extent.offset);
    bt_vec_append(locations, &last, sizeof last);
    return true;
}

/* `*out` stays NULL if there is no offset index that makes sense. */
static batten_status build_from_index(const bt_pq_access *access, bt_pq_directory **out,
                                      batten_error *err) {
    *out = NULL;
    bt_extent index = access->chunk.offset_index;
    if (index.offset == 0 ||
        !bt_fits(index.offset, index.size, access->reader->base.source->size)) {
        return BATTEN_OK;
    }
    bt_buffer bytes;
    BT_TRY(bt_pq_fetch(access, index, &bytes, err));
    bt_vec locations = {0};
    batten_status status = BATTEN_OK;
    if (parse_index(access, bt_buffer_bytes(&bytes), &locations)) {
        BT_TRY_OR_DONE(bt_vec_check(&locations, err));
        uint64_t start = access->chunk.pages.offset;
        bt_extent before = {start, BT_VEC_ITEMS(&locations, location)->extent.offset - start};
        BT_TRY_OR_DONE(new_directory(access, &locations, before, true, out, err));
        (*out)->is_from_index = true;
    }
done:
    bt_vec_free(&locations);
    bt_buffer_release(&bytes);
    return status;
}

static _Atomic(bt_pq_directory *) *place_of(const bt_pq_access *access) {
    size_t column_count = access->reader->metadata.column_count;
    size_t column = access->column->node->first_column;
    return &access->reader->directories[access->row_group * column_count + column];
}

bt_pq_directory *bt_pq_directory_kept(const bt_pq_access *access) {
    return *place_of(access);
}

/* Counts the rows of further pages, until `row` is known to start in one of them. */
static batten_status count_rows(const bt_pq_access *access, bt_pq_directory *directory, int64_t row,
                                batten_error *err) {
    uint64_t kept_from = directory->pages[directory->counted].extent.offset;
    size_t page;
    while ((page = directory->counted) < directory->page_count &&
           directory->pages[page].first_row <= row) {
        forget_passed(access, &kept_from, directory->pages[page].extent.offset);
        bt_pq_strip *layers;
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(bt_pq_decode_layers(access, directory->pages[page].extent, &layers, err));
        int64_t first_row = directory->pages[page].first_row;
        int64_t next_row = first_row + bt_pq_strip_rows(layers);
        bool has_head = bt_pq_strip_has_head(layers);
        batten_status status = bt_pq_directory_check(access, directory, (bt_span){(int64_t)page, 1},
                                                     first_row, layers, err);
        bt_release(layers);
        BT_TRY(status);
        directory->pages[page].has_head = has_head;
        directory->pages[page + 1].first_row = next_row;
        atomic_compare_exchange_strong(&directory->counted, &page, page + 1);
    }
    return BATTEN_OK;
}

static batten_status build(const bt_pq_access *access, bt_pq_directory **out, batten_error *err) {
    BT_TRY(build_from_index(access, out, err));
    if (*out) return BATTEN_OK;
    BT_TRY(bt_pq_directory_hop(access, out, err));
    /* The whole chunk is at hand now, and later each page would be a request. */
    bool is_remote = bt_file_is_remote(access->reader->base.source->file);
    return is_remote ? count_rows(access, *out, INT64_MAX, err) : BATTEN_OK;
}

batten_status bt_pq_directory_get(const bt_pq_access *access, bt_pq_directory **out,
                                  batten_error *err) {
    *out = NULL;
    bt_pq_directory *kept = *place_of(access), *built = NULL;
    if (!kept) {
        batten_status status = build(access, &built, err);
        if (status == BATTEN_OK && atomic_compare_exchange_strong(place_of(access), &kept, built)) {
            kept = built;
        } else {
            bt_release(built);
        }
        BT_TRY(status);
    }
    *out = bt_retain(kept);
    return BATTEN_OK;
}

static batten_status page_of(const bt_pq_access *access, bt_pq_directory *directory, int64_t row,
                             size_t *out, batten_error *err) {
    *out = 0;
    if (row == 0) return BATTEN_OK;
    BT_TRY(count_rows(access, directory, row, err));
    for (size_t beyond = directory->counted; beyond - *out > 1;) {
        size_t middle = *out + (beyond - *out) / 2;
        *(directory->pages[middle].first_row <= row ? out : &beyond) = middle;
    }
    return BATTEN_OK;
}

batten_status bt_pq_directory_find(const bt_pq_access *access, bt_pq_directory *directory,
                                   bt_span rows, bt_span *pages, batten_error *err) {
    size_t first, beyond = directory->page_count;
    int64_t end = rows.start + rows.count;
    BT_TRY(page_of(access, directory, rows.start, &first, err));
    if (end < access->row_count) {
        BT_TRY(page_of(access, directory, end, &beyond, err));
        beyond += directory->pages[beyond].first_row < end || directory->pages[beyond].has_head;
    }
    *pages = (bt_span){(int64_t)first, (int64_t)(beyond - first)};
    return BATTEN_OK;
}

batten_status bt_pq_directory_check(const bt_pq_access *access, const bt_pq_directory *directory,
                                    bt_span pages, int64_t first_row, const bt_pq_strip *strip,
                                    batten_error *err) {
    size_t first = (size_t)pages.start, beyond = first + (size_t)pages.count;
    size_t counted = directory->counted;
    int64_t next_row = first_row + bt_pq_strip_rows(strip);
    uint64_t offset = directory->pages[first].extent.offset;
    if ((first == 0 || first < counted) &&
        bt_pq_strip_has_head(strip) != directory->pages[first].has_head) {
        return bt_corrupt(err, "the page at byte %" PRIu64 " starts inside a row", offset);
    }
    if (next_row > access->row_count ||
        (beyond == directory->page_count && next_row != access->row_count)) {
        return wrong_row_count(access, next_row, err);
    }
    if (beyond <= counted && next_row != directory->pages[beyond].first_row) {
        return bt_corrupt(err, "the page at byte %" PRIu64 " holds other rows than its index says",
                          offset);
    }
    return BATTEN_OK;
}
