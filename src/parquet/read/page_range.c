#include "parquet/read/page_range.h"

#include "codec/deferred.h"
#include "parquet/read/memo.h"
#include "parquet/read/value_counts.h"

bt_pq_page_range bt_pq_page_range_of(bt_pq_page_index *index, bt_span page_numbers) {
    bt_pq_page_range page_range = {page_numbers, .is_cacheable = page_numbers.count == 1};
    if (page_range.is_cacheable)
        page_range.decoded = bt_cache_get(&index->pages[page_numbers.start].decoded);
    return page_range;
}

bt_extent bt_pq_page_range_extent(const bt_pq_page_index *index,
                                  const bt_pq_page_range *page_range) {
    size_t first = bt_pq_page_number(page_range, 0);
    size_t last = bt_pq_page_number(page_range, page_range->page_numbers.count - 1);
    return bt_pq_page_index_extent(index, (bt_span){(int64_t)first, (int64_t)(last - first + 1)});
}

static uint64_t expected_rows(const bt_pq_chunk_source *chunk, const bt_pq_page_index *index,
                              const bt_pq_page_range *page_range) {
    bt_span pages = page_range->page_numbers;
    if (page_range->choices) {
        const bt_pq_choice *last = page_range->choices + pages.count - 1;
        return last->rank + last->count - page_range->choices->rank;
    }
    size_t end = (size_t)(pages.start + pages.count);
    if (end <= index->counted) {
        return (uint64_t)(index->pages[end].first_row - index->pages[pages.start].first_row);
    }
    double rows = (double)chunk->row_count * (double)pages.count / (double)index->page_count;
    return (uint64_t)BT_MIN(rows * 1.125, (double)INT32_MAX);
}

static batten_status load_page(const bt_pq_chunk_source *chunk, const bt_pq_page_index *index,
                               size_t number, bt_pq_page *out, batten_error *err) {
    const bt_pq_page *kept = bt_pq_memo_page(chunk, number);
    if (kept) {
        *out = *kept;
        bt_retain(out->stored.owner);
        return BATTEN_OK;
    }
    BT_TRY(bt_pq_data_page_load(chunk, index->pages[number].extent, out, err));
    /* Like a view, a mapped page that is indexed where it lies is checked once. */
    if (index->pages[number].was_picked && out->codec == BT_CODEC_NONE &&
        bt_pq_page_is_mapped(chunk, out) &&
        chunk->reader->base.options.checksums != BATTEN_CHECKSUMS_ALWAYS) {
        out->header.has_crc = false;
    }
    return BATTEN_OK;
}

batten_status bt_pq_page_range_load(const bt_pq_chunk_source *chunk, const bt_pq_page_index *index,
                                    bt_pq_page_range *page_range, batten_error *err) {
    if (page_range->decoded) return BATTEN_OK;
    BT_ASSERT(!page_range->pages);
    bt_span numbers = page_range->page_numbers;
    page_range->expected_rows = expected_rows(chunk, index, page_range);
    page_range->pages = bt_alloc_zeroed((size_t)numbers.count, sizeof *page_range->pages);
    if (!page_range->pages) return bt_no_memory(err);
    for (int64_t i = 0; i < numbers.count; i++) {
        if (i + 1 < numbers.count) { /* Scattered headers are each a cache miss. */
            uint64_t next = index->pages[bt_pq_page_number(page_range, i + 1)].extent.offset;
            __builtin_prefetch(bt_pq_bytes_at_hand(chunk, next).data);
        }
        bt_pq_page *page = &page_range->pages[page_range->page_count++];
        BT_TRY(load_page(chunk, index, bt_pq_page_number(page_range, i), page, err));
        page_range->uses_dictionary |= bt_pq_uses_dictionary(page->header.encoding);
    }
    return bt_pq_check_value_counts(chunk, page_range->pages, page_range->page_count, err);
}

void bt_pq_page_range_unload(bt_pq_page_range *page_range) {
    while (page_range->page_count > 0)
        bt_buffer_release(&page_range->pages[--page_range->page_count].stored);
    bt_free(page_range->pages);
    page_range->pages = NULL;
}

void bt_pq_page_range_cache(bt_pq_page_index *index, const bt_pq_page_range *page_range,
                            bool is_wanted_next) {
    BT_ASSERT(page_range->is_cacheable && page_range->decoded);
    bt_cache_put(&index->pages[page_range->page_numbers.start].decoded, page_range->decoded,
                 bt_pq_decoded_size(page_range->decoded), is_wanted_next);
}

batten_status bt_pq_page_range_check_view(const bt_pq_chunk_source *chunk,
                                          const bt_pq_page_index *index,
                                          const bt_pq_page_range *page_range, bool returns_view,
                                          batten_error *err) {
    bt_extent page = index->pages[page_range->page_numbers.start].extent;
    if (!page_range->decoded->is_view || page.size <= BT_ALWAYS_CHECKED_SIZE) return BATTEN_OK;
    uint64_t rows = (uint64_t)bt_pq_decoded_rows(page_range->decoded);
    if (returns_view && rows <= page.size / BT_LARGE_ARRAY_SIZE) return BATTEN_OK;
    batten_status status = bt_deferred_check_extent(chunk->reader->base.source, page, err);
    return bt_pq_in_page(status, &(bt_pq_page){.offset = page.offset}, err);
}

void bt_pq_page_range_end(bt_pq_page_range *page_range) {
    bt_pq_page_range_unload(page_range);
    bt_buffer_release(&page_range->output);
    bt_release(page_range->decoded);
}
