#include "parquet/read/segment.h"

#include "codec/deferred.h"
#include "parquet/read/encodings.h"
#include "parquet/read/value_counts.h"

bt_pq_segment bt_pq_segment_of(bt_pq_page_index *index, bt_span page_numbers) {
    bt_pq_segment segment = {page_numbers, .is_cacheable = page_numbers.count == 1};
    if (segment.is_cacheable)
        segment.decoded = bt_cache_get(&index->pages[page_numbers.start].decoded);
    return segment;
}

static uint64_t expected_rows(const bt_pq_chunk_source *chunk, const bt_pq_page_index *index,
                              bt_span pages) {
    size_t end = (size_t)(pages.start + pages.count);
    if (end <= index->counted) {
        return (uint64_t)(index->pages[end].first_row - index->pages[pages.start].first_row);
    }
    double rows = (double)chunk->row_count * (double)pages.count / (double)index->page_count;
    return (uint64_t)BT_MIN(rows * 1.125, (double)INT32_MAX);
}

batten_status bt_pq_segment_load(const bt_pq_chunk_source *chunk, const bt_pq_page_index *index,
                                 bt_pq_segment *segment, batten_error *err) {
    if (segment->decoded) return BATTEN_OK;
    BT_ASSERT(!segment->pages);
    bt_span numbers = segment->page_numbers;
    segment->expected_rows = expected_rows(chunk, index, numbers);
    segment->pages = bt_alloc_zeroed((size_t)numbers.count, sizeof *segment->pages);
    if (!segment->pages) return bt_no_memory(err);
    for (int64_t i = 0; i < numbers.count; i++) {
        bt_pq_page *page = &segment->pages[segment->page_count++];
        BT_TRY(bt_pq_data_page_load(chunk, index->pages[numbers.start + i].extent, page, err));
        segment->uses_dictionary |= bt_pq_uses_dictionary(page->header.encoding);
    }
    return bt_pq_check_value_counts(chunk, segment->pages, segment->page_count, err);
}

void bt_pq_segment_unload(bt_pq_segment *segment) {
    while (segment->page_count > 0)
        bt_buffer_release(&segment->pages[--segment->page_count].stored);
    bt_free(segment->pages);
    segment->pages = NULL;
}

void bt_pq_segment_cache(bt_pq_page_index *index, const bt_pq_segment *segment,
                         bool is_wanted_next) {
    BT_ASSERT(segment->is_cacheable && segment->decoded);
    bt_cache_put(&index->pages[segment->page_numbers.start].decoded, segment->decoded,
                 bt_pq_decoded_size(segment->decoded), is_wanted_next);
}

batten_status bt_pq_segment_check_view(const bt_pq_chunk_source *chunk,
                                       const bt_pq_page_index *index, const bt_pq_segment *segment,
                                       bool returns_view, batten_error *err) {
    bt_extent page = index->pages[segment->page_numbers.start].extent;
    if (!segment->decoded->is_view || page.size <= BT_ALWAYS_CHECKED_SIZE) return BATTEN_OK;
    uint64_t rows = (uint64_t)bt_pq_decoded_rows(segment->decoded);
    if (returns_view && rows <= page.size / BT_LARGE_ARRAY_SIZE) return BATTEN_OK;
    batten_status status = bt_deferred_check_extent(chunk->reader->base.source, page, err);
    return bt_pq_in_page(status, &(bt_pq_page){.offset = page.offset}, err);
}

void bt_pq_segment_end(bt_pq_segment *segment) {
    bt_pq_segment_unload(segment);
    bt_buffer_release(&segment->output);
    bt_release(segment->decoded);
}
