#include "parquet/read/elements.h"

#include "base/parallel.h"
#include "parquet/read/decode.h"
#include "parquet/read/dictionary.h"

/* One of the pages that hold the row. */
typedef struct row_page {
    bt_pq_page_range page_range;
    bt_pq_decoded *levels;
    bt_span values; /* Among the page's values: at first the row's, and later those wanted. */
} row_page;

typedef struct search {
    bt_pq_chunk_source chunk;
    bt_pq_budget budget;
    bt_pq_page_index *index;
    bt_pq_dictionary *dictionary;
    row_page *pages;
    bt_pq_slice *slices;
    size_t page_count;
    row_page *first_wanted;
} search;

static batten_status decode_levels(void *context, size_t task, batten_error *err) {
    const search *state = context;
    row_page *page = &state->pages[task];
    if (page->levels) return BATTEN_OK;
    bt_pq_page_entry *entry = &state->index->pages[page->page_range.page_numbers.start];
    BT_TRY(bt_pq_page_decode_levels(&state->chunk, entry->extent, &page->levels, err));
    bt_cache_put(&entry->levels, page->levels, bt_pq_decoded_size(page->levels), false);
    return BATTEN_OK;
}

static batten_status decode_values(void *context, size_t task, batten_error *err) {
    const search *state = context;
    row_page *page = &state->first_wanted[task];
    if (page->page_range.decoded) return BATTEN_OK;
    BT_TRY(bt_pq_decode(&state->chunk, &page->page_range, state->dictionary, err));
    if (bt_pq_leaf_nesting(page->page_range.decoded)->length !=
        bt_pq_leaf_nesting(page->levels)->length) {
        return bt_corrupt(err, "its levels changed while they were read");
    }
    return BATTEN_OK;
}

static int threads_for(const search *state, size_t uncached_pages) {
    return uncached_pages > 1 ? state->chunk.reader->base.options.threads : 1;
}

/* Finds the row's pages, and joins their levels into the nesting of that one row. */
static batten_status read_nesting(search *state, int64_t row, bt_pq_decoded **out,
                                  batten_error *err) {
    bt_span pages, rows = {row, 1};
    BT_TRY(bt_pq_page_index_get(&state->chunk, &state->index, err));
    BT_TRY(bt_pq_page_index_find(&state->chunk, state->index, rows, &pages, err));
    state->pages = bt_alloc_zeroed((size_t)pages.count, sizeof *state->pages);
    state->slices = bt_alloc_zeroed((size_t)pages.count, sizeof *state->slices);
    if (!state->pages || !state->slices) return bt_no_memory(err);
    size_t uncached = 0;
    for (int64_t number = pages.start; number < pages.start + pages.count; number++) {
        row_page *page = &state->pages[state->page_count++];
        page->page_range = bt_pq_page_range_of(state->index, (bt_span){number, 1});
        page->levels = page->page_range.decoded ? bt_retain(page->page_range.decoded)
                                                : bt_cache_get(&state->index->pages[number].levels);
        uncached += !page->levels;
    }
    BT_TRY(bt_parallel_for(threads_for(state, uncached), state->page_count, decode_levels, state,
                           err));
    int64_t first_row = state->index->pages[pages.start].first_row;
    for (size_t i = 0; i < state->page_count; i++) {
        row_page *page = &state->pages[i];
        BT_TRY(bt_pq_page_index_check(&state->chunk, state->index, page->page_range.page_numbers,
                                      first_row, page->levels, err));
        state->slices[i] = bt_pq_slice_of(page->levels, first_row, rows);
        page->values = bt_pq_slice_values(state->slices[i]);
        first_row += bt_pq_decoded_rows(page->levels);
    }
    return bt_pq_join_nesting(state->slices, state->page_count, out, err);
}

/* Turns `*elements` into a span of the row's values. False on meeting a null or a missing list. */
static bool find_values(const bt_pq_decoded *row, const int64_t *outer, bt_span *elements) {
    int64_t slot = 0;
    for (const bt_pq_nesting *nesting = row->nesting;; nesting++) {
        if (nesting->validity.data && !bt_bit(nesting->validity.data, slot)) return false;
        if (nesting->offset_width == 0) continue;
        int64_t start = bt_pq_offset_at(nesting, slot);
        int64_t length = bt_pq_offset_at(nesting, slot + 1) - start;
        if (nesting + 1 == bt_pq_leaf_nesting(row)) {
            int64_t skipped = BT_MIN(elements->start, length);
            *elements = (bt_span){start + skipped, BT_MIN(elements->count, length - skipped)};
            return elements->count > 0;
        }
        if (*outer < 0 || *outer >= length) return false;
        slot = start + *outer++;
    }
}

/* Narrows the pages to `values`, and returns how many hold some. */
static size_t choose_pages(search *state, bt_span values) {
    row_page *page = state->pages;
    for (; values.start >= page->values.count; page++) values.start -= page->values.count;
    state->first_wanted = page;
    for (; values.count > 0; page++) {
        page->values.start += values.start;
        page->values.count = BT_MIN(page->values.count - values.start, values.count);
        values = (bt_span){0, values.count - page->values.count};
    }
    return (size_t)(page - state->first_wanted);
}

static batten_status read_values(search *state, size_t count, batten_array **out,
                                 batten_error *err) {
    size_t uncached = 0;
    for (size_t i = 0; i < count; i++) {
        bt_pq_page_range *page_range = &state->first_wanted[i].page_range;
        uncached += !page_range->decoded;
        BT_TRY(bt_pq_page_range_load(&state->chunk, state->index, page_range, err));
        if (page_range->uses_dictionary && !state->dictionary) {
            BT_TRY(bt_pq_dictionary_get(&state->chunk, state->index, &state->dictionary, err));
        }
    }
    BT_TRY(bt_parallel_for(threads_for(state, uncached), count, decode_values, state, err));
    if (state->dictionary) bt_pq_dictionary_cache(state->index, state->dictionary, true);
    for (size_t i = 0; i < count; i++) {
        const row_page *page = &state->first_wanted[i];
        BT_TRY(bt_pq_page_range_check_view(&state->chunk, state->index, &page->page_range,
                                           count == 1, err));
        bt_pq_page_range_cache(state->index, &page->page_range, i + 1 == count);
        state->slices[i] = (bt_pq_slice){page->page_range.decoded, page->values};
    }
    return bt_pq_join_leaves(state->slices, count, out, err);
}

/* The leaf below exactly `depth` lists, or NULL. Fixed lists are checked only when read whole. */
static const bt_pq_field *leaf_below(const bt_pq_field *field, size_t depth) {
    for (; field && depth > 0; depth--) {
        batten_type type = field->schema->type;
        field = bt_is_list(type) && type != BATTEN_TYPE_FIXED_LIST ? field->children : NULL;
    }
    return field && field->child_count == 0 && field->node->is_leaf ? field : NULL;
}

batten_status bt_pq_read_elements(const bt_reader *base, int64_t batch, int64_t row,
                                  bt_field_path list, const int64_t *outer, size_t outer_count,
                                  bt_span elements, batten_array **out, batten_error *err) {
    *out = NULL;
    const bt_pq_reader *reader = (const bt_pq_reader *)base;
    const bt_pq_field *leaf = leaf_below(bt_pq_field_at(reader, list), outer_count + 1);
    /* From a remote file, the whole row takes fewer requests. */
    if (!leaf || elements.start < 0 || bt_file_is_remote(base->source->file)) return BATTEN_OK;

    uint64_t began = bt_cache_time();
    search state = {.budget.limit = base->options.max_decoded_bytes};
    BT_TRY(bt_pq_chunk_open(reader, (size_t)batch, leaf->node->first_column, &state.budget,
                            &state.chunk, err));
    bt_pq_decoded *nesting = NULL;
    batten_status status = read_nesting(&state, row, &nesting, err);
    if (status == BATTEN_OK && find_values(nesting, outer, &elements)) {
        status = read_values(&state, choose_pages(&state, elements), out, err);
    }
    for (size_t i = 0; i < state.page_count; i++) {
        bt_release(state.pages[i].levels);
        bt_pq_page_range_end(&state.pages[i].page_range);
    }
    bt_release(nesting);
    bt_free(state.pages);
    bt_free(state.slices);
    bt_release(state.dictionary);
    bt_release(state.index);
    bt_pq_chunk_close(&state.chunk);
    bt_cache_evict(began);
    return bt_pq_in_chunk(status, &state.chunk, err);
}
