#include "parquet/read/page_index.h"

#include <inttypes.h>

#include "base/interrupt.h"

typedef struct location {
    bt_extent extent;
    int64_t first_row;
} location;

static void end_page_index(void *object) {
    bt_pq_page_index *index = object;
    bt_cache_drop(&index->dictionary);
    for (size_t i = 0; i < index->page_count; i++) {
        bt_cache_drop(&index->pages[i].decoded);
        bt_cache_drop(&index->pages[i].levels);
    }
}

static batten_status new_page_index(const bt_pq_chunk_source *chunk, const bt_vec *locations,
                                    bt_extent dictionary_page, bool knows_rows,
                                    bt_pq_page_index **out, batten_error *err) {
    BT_TRY(bt_vec_check(locations, err));
    size_t count = BT_VEC_COUNT(locations, location);
    bt_pq_page_index *index =
        bt_shared_new(sizeof *index + (count + 1) * sizeof *index->pages, end_page_index);
    if (!index) return bt_no_memory(err);
    index->dictionary_page = dictionary_page;
    index->page_count = count;
    for (size_t i = 0; i < count; i++) {
        const location *page = &BT_VEC_ITEMS(locations, location)[i];
        index->pages[i].extent = page->extent;
        atomic_init(&index->pages[i].first_row, page->first_row);
    }
    atomic_init(&index->pages[count].first_row, chunk->row_count);
    atomic_init(&index->counted, knows_rows ? count : 0);
    *out = index;
    return BATTEN_OK;
}

static batten_status wrong_row_count(const bt_pq_chunk_source *chunk, int64_t found,
                                     batten_error *err) {
    return bt_corrupt(err, "its pages hold %" PRId64 " rows, and the footer says %" PRId64, found,
                      chunk->row_count);
}

/* The system maps the neighbours of each header that is touched, so a pass over a large chunk would
 * leave much of it resident. This releases what has been passed, and `*kept_from` is how far that
 * has got. */
static void forget_passed(const bt_pq_chunk_source *chunk, uint64_t *kept_from, uint64_t offset) {
    if (offset - *kept_from < 32 * BT_MIB) return;
    bt_source_forget(chunk->reader->base.source, (bt_extent){*kept_from, offset - *kept_from});
    *kept_from = offset;
}

/* Stops once it has seen enough values, and not at the chunk's stated end, since old writers
 * understate a chunk's size. */
static batten_status walk_headers(const bt_pq_chunk_source *chunk, bt_vec *locations,
                                  bt_extent *dictionary_page, batten_error *err) {
    bool is_flat = chunk->column->field->list_depth == 0;
    int64_t wanted = is_flat ? chunk->row_count : chunk->footer.value_count, seen = 0;
    for (uint64_t offset = chunk->footer.pages.offset, kept_from = offset; seen < wanted;) {
        forget_passed(chunk, &kept_from, offset);
        if (locations->size > 0) BT_TRY(bt_check_interrupt(err));
        if (seen >= chunk->footer.value_count &&
            offset - chunk->footer.pages.offset >= chunk->footer.pages.size) {
            return wrong_row_count(chunk, seen, err);
        }
        bt_pq_page_header header;
        BT_TRY(bt_pq_read_page_header(chunk, offset, &header, err));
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
    bool adds_up = is_flat ? seen == wanted : seen >= chunk->row_count;
    return adds_up ? BATTEN_OK : wrong_row_count(chunk, seen, err);
}

batten_status bt_pq_page_index_from_headers(const bt_pq_chunk_source *chunk, bt_pq_page_index **out,
                                            batten_error *err) {
    *out = NULL;
    bt_vec locations = {0};
    bt_extent dictionary_page = {0};
    batten_status status;
    BT_TRY_OR_DONE(walk_headers(chunk, &locations, &dictionary_page, err));
    bool knows_rows = chunk->column->field->list_depth == 0 || locations.size == sizeof(location);
    status = new_page_index(chunk, &locations, dictionary_page, knows_rows, out, err);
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
static bool parse_offset_index(const bt_pq_chunk_source *chunk, batten_bytes bytes,
                               bt_vec *locations) {
    bt_thrift in = bt_thrift_over(bytes);
    bt_thrift_field field = {0};
    if (!bt_thrift_next(&in, &field) || field.id != 1) return false;
    uint64_t file_size = chunk->reader->base.source->size;
    location last = {{chunk->footer.pages.offset, 0}, -1};
    for (size_t left = bt_thrift_structs(&in, field.type); left > 0; left--) {
        location page = parse_location(&in);
        bool is_first = last.first_row < 0;
        if (in.failed || !bt_fits(page.extent.offset, page.extent.size, file_size) ||
            page.extent.size == 0 || page.extent.offset < last.extent.offset + last.extent.size ||
            page.first_row <= last.first_row || page.first_row >= chunk->row_count ||
            (is_first && page.first_row != 0)) {
            return false;
        }
        last.extent.size = page.extent.offset - last.extent.offset;
        if (!is_first) bt_vec_append(locations, &last, sizeof last);
        last = page;
    }
    bt_extent all = bt_pq_chunk_extent(chunk);
    if (last.first_row < 0 || last.extent.offset >= all.offset + all.size) return false;
    last.extent.size = BT_MAX(last.extent.size, all.offset + all.size - last.extent.offset);
    bt_vec_append(locations, &last, sizeof last);
    return true;
}

/* `*out` stays NULL if there is no offset index that makes sense. */
static batten_status from_offset_index(const bt_pq_chunk_source *chunk, bt_pq_page_index **out,
                                       batten_error *err) {
    *out = NULL;
    bt_extent stored = chunk->footer.offset_index;
    if (stored.offset == 0 ||
        !bt_fits(stored.offset, stored.size, chunk->reader->base.source->size)) {
        return BATTEN_OK;
    }
    bt_buffer bytes;
    BT_TRY(bt_pq_fetch(chunk, stored, &bytes, err));
    bt_vec locations = {0};
    batten_status status = BATTEN_OK;
    if (parse_offset_index(chunk, bt_buffer_bytes(&bytes), &locations)) {
        BT_TRY_OR_DONE(bt_vec_check(&locations, err));
        uint64_t start = chunk->footer.pages.offset;
        bt_extent before = {start, BT_VEC_ITEMS(&locations, location)->extent.offset - start};
        BT_TRY_OR_DONE(new_page_index(chunk, &locations, before, true, out, err));
        (*out)->is_from_offset_index = true;
    }
done:
    bt_vec_free(&locations);
    bt_buffer_release(&bytes);
    return status;
}

bt_pq_page_index *bt_pq_page_index_kept(const bt_pq_chunk_source *chunk) {
    _Atomic(bt_pq_page_index *) *place =
        bt_sparse_array_find(&chunk->reader->page_indexes, bt_pq_chunk_number(chunk));
    return place ? *place : NULL;
}

batten_status bt_pq_page_index_count(const bt_pq_chunk_source *chunk, bt_pq_page_index *index,
                                     int64_t row, batten_error *err) {
    uint64_t kept_from = index->pages[index->counted].extent.offset;
    size_t page;
    while ((page = index->counted) < index->page_count && index->pages[page].first_row <= row) {
        forget_passed(chunk, &kept_from, index->pages[page].extent.offset);
        bt_pq_decoded *levels;
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(bt_pq_page_decode_levels(chunk, index->pages[page].extent, &levels, err));
        int64_t first_row = index->pages[page].first_row;
        int64_t next_row = first_row + bt_pq_decoded_rows(levels);
        bool starts_inside_row = bt_pq_starts_inside_row(levels);
        batten_status status = bt_pq_page_index_check(chunk, index, (bt_span){(int64_t)page, 1},
                                                      first_row, levels, err);
        bt_release(levels);
        BT_TRY(status);
        index->pages[page].starts_inside_row = starts_inside_row;
        index->pages[page + 1].first_row = next_row;
        atomic_compare_exchange_strong(&index->counted, &page, page + 1);
    }
    return BATTEN_OK;
}

static batten_status build(const bt_pq_chunk_source *chunk, bt_pq_page_index **out,
                           batten_error *err) {
    BT_TRY(from_offset_index(chunk, out, err));
    if (*out) return BATTEN_OK;
    BT_TRY(bt_pq_page_index_from_headers(chunk, out, err));
    /* A remote chunk has just been prefetched whole. Counting its rows later would take a request
     * for each page. */
    bool is_remote = bt_file_is_remote(chunk->reader->base.source->file);
    return is_remote ? bt_pq_page_index_count(chunk, *out, INT64_MAX, err) : BATTEN_OK;
}

batten_status bt_pq_page_index_get(const bt_pq_chunk_source *chunk, bt_pq_page_index **out,
                                   batten_error *err) {
    *out = NULL;
    _Atomic(bt_pq_page_index *) *place =
        bt_sparse_array_at(&chunk->reader->page_indexes, bt_pq_chunk_number(chunk));
    if (!place) return bt_no_memory(err);
    bt_pq_page_index *kept = *place, *built = NULL;
    if (!kept) {
        batten_status status = build(chunk, &built, err);
        if (status == BATTEN_OK && atomic_compare_exchange_strong(place, &kept, built)) {
            kept = built;
        } else {
            bt_release(built);
        }
        BT_TRY(status);
    }
    *out = bt_retain(kept);
    return BATTEN_OK;
}

size_t bt_pq_page_index_search(const bt_pq_page_index *index, int64_t row) {
    size_t found = 0;
    for (size_t beyond = index->counted; beyond - found > 1;) {
        size_t middle = found + (beyond - found) / 2;
        *(index->pages[middle].first_row <= row ? &found : &beyond) = middle;
    }
    return found;
}

static batten_status page_of(const bt_pq_chunk_source *chunk, bt_pq_page_index *index, int64_t row,
                             size_t *out, batten_error *err) {
    *out = 0;
    if (row == 0) return BATTEN_OK;
    BT_TRY(bt_pq_page_index_count(chunk, index, row, err));
    *out = bt_pq_page_index_search(index, row);
    return BATTEN_OK;
}

batten_status bt_pq_page_index_find(const bt_pq_chunk_source *chunk, bt_pq_page_index *index,
                                    bt_span rows, bt_span *pages, batten_error *err) {
    BT_ASSERT(rows.start >= 0 && rows.count > 0 && rows.count <= chunk->row_count - rows.start);
    size_t first, beyond = index->page_count;
    int64_t end = rows.start + rows.count;
    BT_TRY(page_of(chunk, index, rows.start, &first, err));
    if (end < chunk->row_count) {
        BT_TRY(page_of(chunk, index, end, &beyond, err));
        beyond += index->pages[beyond].first_row < end || index->pages[beyond].starts_inside_row;
    }
    *pages = (bt_span){(int64_t)first, (int64_t)(beyond - first)};
    return BATTEN_OK;
}

bt_extent bt_pq_page_index_extent(const bt_pq_page_index *index, bt_span pages) {
    BT_ASSERT(pages.count > 0 && (size_t)(pages.start + pages.count) <= index->page_count);
    uint64_t start = index->pages[pages.start].extent.offset;
    bt_extent last = index->pages[pages.start + pages.count - 1].extent;
    return (bt_extent){start, last.offset + last.size - start};
}

batten_status bt_pq_page_index_check(const bt_pq_chunk_source *chunk, const bt_pq_page_index *index,
                                     bt_span pages, int64_t first_row, const bt_pq_decoded *decoded,
                                     batten_error *err) {
    size_t first = (size_t)pages.start, beyond = first + (size_t)pages.count;
    size_t counted = index->counted;
    int64_t next_row = first_row + bt_pq_decoded_rows(decoded);
    uint64_t offset = index->pages[first].extent.offset;
    if ((first == 0 || first < counted) &&
        bt_pq_starts_inside_row(decoded) != index->pages[first].starts_inside_row) {
        return bt_corrupt(err, "the page at byte %" PRIu64 " starts inside a row", offset);
    }
    if (next_row > chunk->row_count ||
        (beyond == index->page_count && next_row != chunk->row_count)) {
        return wrong_row_count(chunk, next_row, err);
    }
    if (beyond <= counted && next_row != index->pages[beyond].first_row) {
        return bt_corrupt(err, "the page at byte %" PRIu64 " holds other rows than its index says",
                          offset);
    }
    return BATTEN_OK;
}
