/* Reading part of one row's list. The levels of the row's pages say where the elements lie, and
 * only the pages that hold them are decoded. */
#include "base/parallel.h"
#include "parquet/read/decode.h"

typedef struct row_page {
    bt_pq_listing *listing;
    bt_pq_strip *layers, *strip;
    bt_span values; /* In the page's leaf: first the row's, and then those wanted. */
} row_page;

typedef struct search {
    bt_pq_access access;
    bt_pq_budget budget;
    bt_pq_directory *directory;
    bt_pq_dictionary *dictionary;
    row_page *pages;
    bt_pq_piece *pieces;
    size_t page_count;
    row_page *first_wanted;
} search;

static batten_status decode_layers(void *context, size_t index, batten_error *err) {
    const search *state = context;
    row_page *page = &state->pages[index];
    if (page->layers) return BATTEN_OK;
    BT_TRY(bt_pq_decode_layers(&state->access, page->listing->extent, &page->layers, err));
    bt_pq_cache_put(&page->listing->layers, page->layers, bt_pq_strip_size(page->layers), false);
    return BATTEN_OK;
}

static batten_status load(const search *state, const row_page *page, bt_pq_stretch *out,
                          batten_error *err) {
    bt_span pages = {page->listing - state->directory->pages, 1};
    return bt_pq_stretch_load(&state->access, state->directory, pages, out, err);
}

static batten_status decode_values(void *context, size_t index, batten_error *err) {
    const search *state = context;
    row_page *page = &state->first_wanted[index];
    if (page->strip) return BATTEN_OK;
    bt_pq_stretch stretch;
    batten_status status = load(state, page, &stretch, err);
    bt_pq_decode_plan plan = {stretch.uses_dictionary ? state->dictionary : NULL};
    if (status == BATTEN_OK)
        status = bt_pq_decode(&state->access, &stretch, &plan, &page->strip, err);
    bt_pq_stretch_end(&stretch);
    BT_TRY(status);
    if (bt_pq_last_layer(page->strip)->length != bt_pq_last_layer(page->layers)->length) {
        return bt_corrupt(err, "its levels changed while they were read");
    }
    return BATTEN_OK;
}

static int threads_for(const search *state, size_t missing) {
    return missing > 1 ? state->access.reader->base.options.threads : 1;
}

/* Joins the levels of the row's pages. */
static batten_status read_layers(search *state, int64_t row, bt_pq_strip **out, batten_error *err) {
    bt_span pages, rows = {row, 1};
    BT_TRY(bt_pq_directory_get(&state->access, &state->directory, err));
    BT_TRY(bt_pq_directory_find(&state->access, state->directory, rows, &pages, err));
    state->pages = bt_alloc_zeroed((size_t)pages.count, sizeof *state->pages);
    state->pieces = bt_alloc_zeroed((size_t)pages.count, sizeof *state->pieces);
    if (!state->pages || !state->pieces) return bt_no_memory(err);
    size_t missing = 0;
    for (; state->page_count < (size_t)pages.count; state->page_count++) {
        row_page *page = &state->pages[state->page_count];
        page->listing = &state->directory->pages[(size_t)pages.start + state->page_count];
        page->strip = bt_pq_cache_get(&page->listing->strip);
        page->layers =
            page->strip ? bt_retain(page->strip) : bt_pq_cache_get(&page->listing->layers);
        missing += !page->layers;
    }
    BT_TRY(
        bt_parallel_for(threads_for(state, missing), state->page_count, decode_layers, state, err));
    int64_t first_row = state->pages->listing->first_row;
    for (size_t i = 0; i < state->page_count; i++) {
        row_page *page = &state->pages[i];
        bt_span just_it = {pages.start + (int64_t)i, 1};
        BT_TRY(bt_pq_directory_check(&state->access, state->directory, just_it, first_row,
                                     page->layers, err));
        state->pieces[i] = bt_pq_piece_of(page->layers, first_row, rows);
        page->values = bt_pq_piece_values(state->pieces[i]);
        first_row += bt_pq_strip_rows(page->layers);
    }
    return bt_pq_join_layers(state->pieces, state->page_count, out, err);
}

/* Turns `*elements` into a span of the row's values. False on meeting a null or a missing list. */
static bool find_values(const bt_pq_strip *row, const int64_t *outer, bt_span *elements) {
    int64_t slot = 0;
    for (const bt_pq_layer *layer = row->layers;; layer++) {
        if (layer->validity.data && !bt_bit(layer->validity.data, slot)) return false;
        if (layer->offset_width == 0) continue;
        int64_t start = bt_pq_offset_at(layer, slot);
        int64_t length = bt_pq_offset_at(layer, slot + 1) - start;
        if (layer + 1 == bt_pq_last_layer(row)) {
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
    size_t missing = 0;
    for (const row_page *page = state->first_wanted; page < state->first_wanted + count; page++) {
        missing += !page->strip;
        if (page->strip || state->dictionary || state->directory->dictionary_page.size == 0)
            continue;
        bt_pq_stretch stretch;
        batten_status status = load(state, page, &stretch, err);
        bt_pq_stretch_end(&stretch);
        BT_TRY(status);
        if (!stretch.uses_dictionary) continue;
        BT_TRY(bt_pq_dictionary_get(&state->access, state->directory, &state->dictionary, err));
    }
    BT_TRY(bt_parallel_for(threads_for(state, missing), count, decode_values, state, err));
    if (state->dictionary) bt_pq_dictionary_keep(state->directory, state->dictionary, true);
    for (size_t i = 0; i < count; i++) {
        const row_page *page = &state->first_wanted[i];
        bt_pq_cache_put(&page->listing->strip, page->strip, bt_pq_strip_size(page->strip),
                        i + 1 == count);
        state->pieces[i] = (bt_pq_piece){page->strip, page->values};
    }
    return bt_pq_join_leaves(state->pieces, count, out, err);
}

/* The leaf below exactly `depth` lists, or NULL. Fixed lists are checked only when read whole. */
static const bt_pq_field *leaf_below(const bt_pq_field *field, size_t depth) {
    for (; field && depth > 0; depth--) {
        batten_type type = field->schema->type;
        field = bt_is_list(type) && type != BATTEN_TYPE_FIXED_LIST ? field->children : NULL;
    }
    return field && field->child_count == 0 ? field : NULL;
}

batten_status bt_pq_read_elements(const bt_reader *base, int64_t batch, int64_t row,
                                  bt_field_path list, const int64_t *outer, size_t outer_count,
                                  bt_span elements, batten_array **out, batten_error *err) {
    *out = NULL;
    const bt_pq_reader *reader = (const bt_pq_reader *)base;
    const bt_pq_field *leaf = leaf_below(bt_pq_field_at(reader, list), outer_count + 1);
    /* From a remote file, the whole row takes fewer requests. */
    if (!leaf || elements.start < 0 || bt_file_is_remote(base->source->file)) return BATTEN_OK;

    uint64_t began = bt_pq_cache_time();
    search state = {.budget.limit = base->options.max_decoded_bytes};
    BT_TRY(bt_pq_access_begin(reader, (size_t)batch, leaf->node->first_column, &state.budget,
                              &state.access, err));
    bt_pq_strip *layers = NULL;
    batten_status status = read_layers(&state, row, &layers, err);
    if (status == BATTEN_OK && find_values(layers, outer, &elements)) {
        status = read_values(&state, choose_pages(&state, elements), out, err);
    }
    for (size_t i = 0; i < state.page_count; i++) {
        bt_release(state.pages[i].layers);
        bt_release(state.pages[i].strip);
    }
    bt_release(layers);
    bt_free(state.pages);
    bt_free(state.pieces);
    bt_release(state.dictionary);
    bt_release(state.directory);
    bt_pq_access_end(&state.access);
    bt_pq_cache_evict(began);
    return bt_pq_in_chunk(status, &state.access, err);
}
