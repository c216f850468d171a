#include "parquet/read/chunk_read.h"

#include "base/parallel.h"
#include "parquet/read/convert.h"
#include "parquet/read/decode.h"
#include "parquet/read/dictionary.h"

enum { LEAST_SPLIT_COST = 1 << 20 };

static bt_span rows_of(const bt_row_range *range) {
    return (bt_span){range->start, range->count};
}

static int64_t end_of(bt_span span) {
    return span.start + span.count;
}

static bt_pq_page_range *page_ranges_of(const bt_pq_chunk_read *read) {
    return BT_VEC_ITEMS(&read->page_ranges, bt_pq_page_range);
}

static size_t page_range_count(const bt_pq_chunk_read *read) {
    return BT_VEC_COUNT(&read->page_ranges, bt_pq_page_range);
}

static bool picks_rows(const bt_pq_chunk_read *read) {
    return read->choices.size > 0;
}

static bt_layout leaf_layout(const bt_pq_chunk_read *read) {
    return bt_layout_of(read->chunk.column->field->schema);
}

/* Takes the whole chunk's cost from the footer, and scales it by the pages' stored size. */
uint64_t bt_pq_pages_cost(const bt_pq_chunk_read *read, bt_span pages) {
    const bt_pq_chunk *footer = &read->chunk.footer;
    size_t width = BT_MAX(bt_pq_decoded_width(read->chunk.column->field), 4);
    double whole = (double)footer->plain_size + (double)footer->value_count * (double)width;
    uint64_t stored = bt_pq_page_index_extent(read->index, pages).size;
    double fraction = (double)stored / (double)BT_MAX(footer->pages.size, stored);
    return (uint64_t)BT_MIN(whole * fraction, 1e12) + 1;
}

/* ---- Spreading a large chunk over threads ---- */

/* Splits the one page range that picks rows into parts of about `cost` each. */
static void split_picks(const bt_pq_chunk_read *read, uint64_t cost, bt_vec *out) {
    const bt_pq_page_range *all = page_ranges_of(read);
    int64_t count = all->page_numbers.count, step = count / (int64_t)(all->cost / cost + 1) + 1;
    for (int64_t first = 0; first < count; first += step) {
        bt_pq_page_range part = {{0, BT_MIN(step, count - first)}, all->choices + first};
        bt_vec_append(out, &part, sizeof part);
    }
}

/* Splits each page range of several pages into smaller ones, of about `cost` each. */
static batten_status split_page_ranges(bt_pq_chunk_read *read, uint64_t cost, batten_error *err) {
    /* For a field of dictionary type, each page range could end up with a different dictionary. */
    if (leaf_layout(read) == BT_LAYOUT_DICTIONARY) return BATTEN_OK;
    bt_vec split = {0};
    if (picks_rows(read)) split_picks(read, cost, &split);
    for (size_t i = 0; i < page_range_count(read) && !picks_rows(read); i++) {
        bt_pq_page_range page_range = page_ranges_of(read)[i];
        bt_span *pages = &page_range.page_numbers;
        for (int64_t end = end_of(*pages); pages->start < end; pages->start += pages->count) {
            pages->count = 1;
            while (end_of(*pages) < end && bt_pq_pages_cost(read, *pages) < cost) pages->count++;
            bt_vec_append(&split, &page_range, sizeof page_range);
        }
    }
    batten_status status = bt_vec_check(&split, err);
    bt_vec_free(status == BATTEN_OK ? &read->page_ranges : &split);
    if (status == BATTEN_OK) read->page_ranges = split;
    return status;
}

/* Gives split page ranges adjacent outputs in one buffer, so that joining them copies nothing. */
static batten_status allocate_outputs(bt_pq_chunk_read *read, batten_error *err) {
    bt_pq_page_range *first = page_ranges_of(read), *end = first + page_range_count(read);
    size_t width = bt_pq_decoded_width(read->chunk.column->field);
    uint64_t total = 0;
    for (bt_pq_page_range *page_range = first; page_range < end; page_range++) {
        if (page_range->is_cacheable) continue;
        page_range->output.size =
            (bt_pq_output_size(&read->chunk, page_range) + width - 1) / width * width;
        if (!bt_add(total, page_range->output.size, &total)) total = UINT64_MAX;
    }
    if (total == 0) return BATTEN_OK;
    bt_buffer all;
    BT_TRY(bt_pq_allocate(read->chunk.budget, total, 1, &all, err));
    size_t at = 0;
    for (bt_pq_page_range *page_range = first; page_range < end; at += page_range++->output.size) {
        if (!page_range->is_cacheable)
            page_range->output = bt_buffer_slice(&all, at, page_range->output.size);
    }
    bt_buffer_release(&all);
    return BATTEN_OK;
}

/* A page range that needed less than its output leaves a gap, so this moves the later values down.
 * They may still change, since page ranges with an output never go into the cache. */
static void close_gaps(bt_pq_chunk_read *read) {
    uint8_t *next = NULL;
    for (size_t i = 0; i < page_range_count(read); i++) {
        const bt_pq_page_range *page_range = &page_ranges_of(read)[i];
        if (!page_range->output.data) continue;
        BT_ASSERT(!page_range->is_cacheable);
        bt_buffer *values = &page_range->decoded->leaf->values;
        if (next && next != values->data) values->data = memmove(next, values->data, values->size);
        next = (uint8_t *)bt_pq_writable(values) + values->size;
    }
}

/* ---- Decoding ---- */

/* pyarrow puts a long row in one dictionary and one page of indices. Decompressing those two can be
 * most of the work, so they are tasks 0 and 1 of a parallel loop. */
static batten_status prepare_task(void *context, size_t task, batten_error *err) {
    bt_pq_chunk_read *read = context;
    if (task == 1) return bt_pq_decompress_first_page(&read->chunk, page_ranges_of(read), err);
    return bt_pq_dictionary_get(&read->chunk, read->index, &read->dictionary, err);
}

static batten_status load_dictionary(bt_pq_chunk_read *read, int threads, batten_error *err) {
    bool is_used = false;
    for (size_t i = 0; i < page_range_count(read); i++)
        is_used |= page_ranges_of(read)[i].uses_dictionary;
    if (read->dictionary || !is_used) return BATTEN_OK;
    bool has_large_page = page_ranges_of(read)->output.size >= BT_PQ_LARGE_PAGE;
    return bt_parallel_for(threads, has_large_page ? 2 : 1, prepare_task, read, err);
}

/* Whether the result will be a view of just a part of this page range. Otherwise, its values are
 * either copied or all asked for. */
static bool returns_partial_view(const bt_pq_chunk_read *read, const bt_pq_page_range *page_range) {
    if (page_range_count(read) > 1 || read->range_count > 1 || read->request->is_scan) return false;
    return bt_is_row_lookup(read->request) ||
           read->ranges->count < bt_pq_decoded_rows(page_range->decoded);
}

static batten_status decode_task(void *context, size_t task, batten_error *err) {
    const bt_pq_chunk_read *read = context;
    bt_pq_page_range *page_range = &page_ranges_of(read)[task];
    if (!page_range->decoded) BT_TRY(bt_pq_decode(&read->chunk, page_range, read->dictionary, err));
    /* Unmapping here, in parallel, is quicker than unmapping everything when the file is closed. */
    bt_extent stored = bt_pq_page_range_extent(read->index, page_range);
    bool may_be_read_again = page_range->choices ? !read->passes_through : page_range->is_cacheable;
    if (!may_be_read_again && !page_range->decoded->is_view && stored.size >= 256 * BT_KIB)
        bt_source_forget(read->chunk.reader->base.source, stored);
    return bt_pq_page_range_check_view(&read->chunk, read->index, page_range,
                                       returns_partial_view(read, page_range), err);
}

/* Sets each page range's first row, and checks its rows against the page index. */
static batten_status number_rows(bt_pq_chunk_read *read, batten_error *err) {
    const bt_pq_page_index *index = read->index;
    int64_t next_row = 0;
    for (size_t i = 0; i < page_range_count(read); i++) {
        bt_pq_page_range *page_range = &page_ranges_of(read)[i];
        if (page_range->choices) { /* Each of its pages was checked as it was decoded. */
            page_range->first_row = (int64_t)page_range->choices->rank;
            continue;
        }
        bt_span pages = page_range->page_numbers;
        bool is_counted = (size_t)pages.start <= index->counted;
        page_range->first_row = is_counted ? index->pages[pages.start].first_row : next_row;
        BT_TRY(bt_pq_page_index_check(&read->chunk, index, pages, page_range->first_row,
                                      page_range->decoded, err));
        next_row = page_range->first_row + bt_pq_decoded_rows(page_range->decoded);
    }
    return BATTEN_OK;
}

/* ---- Caching ---- */

/* Whether the request ends in this chunk, so that the next read may well go on from here. */
static bool ends_request(const bt_pq_chunk_read *read) {
    const bt_read_request *request = read->request;
    return read->ranges->batch == request->ranges[request->range_count - 1].batch;
}

/* A scan never comes back, so it keeps only what its next step starts with: the dictionary and the
 * last page, if the chunk has rows left. */
static void cache_for_scan(const bt_pq_chunk_read *read) {
    bt_pq_page_index *index = read->index;
    const bt_pq_page_range *first = page_ranges_of(read),
                           *last = first + page_range_count(read) - 1;
    bool has_rows_left =
        end_of(rows_of(&read->ranges[read->range_count - 1])) < read->chunk.row_count;
    /* The step before kept its last page, which is this one's first page or the one before it. */
    if (first->page_numbers.start > 0)
        bt_cache_drop(&index->pages[first->page_numbers.start - 1].decoded);
    for (const bt_pq_page_range *page_range = first; page_range <= last; page_range++) {
        if (page_range == last && last->is_cacheable && has_rows_left && ends_request(read)) {
            bt_pq_page_range_cache(index, page_range, true);
        } else {
            bt_cache_drop(&index->pages[page_range->page_numbers.start].decoded);
        }
    }
    if (!has_rows_left) {
        bt_cache_drop(&index->dictionary);
    } else if (read->dictionary) {
        bt_pq_dictionary_cache(index, read->dictionary, ends_request(read));
    }
}

/* A read of part of a chunk is likely to be followed by reads of other parts. */
static void cache_for_later_reads(const bt_pq_chunk_read *read) {
    if (read->dictionary) bt_pq_dictionary_cache(read->index, read->dictionary, ends_request(read));
    for (size_t i = 0, count = page_range_count(read); i < count; i++) {
        const bt_pq_page_range *page_range = &page_ranges_of(read)[i];
        if (page_range->is_cacheable && page_range->cost > 0) {
            bt_pq_page_range_cache(read->index, page_range, ends_request(read) && i + 1 == count);
        }
    }
}

static void cache_pages(const bt_pq_chunk_read *read) {
    if (picks_rows(read)) {
        const bt_pq_choice *choices = BT_VEC_ITEMS(&read->choices, bt_pq_choice);
        for (size_t i = 0; i < BT_VEC_COUNT(&read->choices, bt_pq_choice); i++)
            atomic_store_explicit(&read->index->pages[choices[i].page].was_picked, true,
                                  memory_order_relaxed);
        if (read->dictionary && !read->passes_through)
            bt_pq_dictionary_cache(read->index, read->dictionary, ends_request(read));
    } else if (read->request->is_scan) {
        cache_for_scan(read);
    } else if (!bt_pq_reads_whole_chunk(read) && !read->passes_through) {
        cache_for_later_reads(read);
    }
}

/* ---- Joining ---- */

/* Adds a slice for each page range that holds some of `rows`. The search starts at `*cursor`. */
static void add_slices(const bt_pq_chunk_read *read, bt_span rows, size_t *cursor, bt_vec *slices) {
    const bt_pq_page_range *page_ranges = page_ranges_of(read);
    size_t count = page_range_count(read), i = *cursor;
    while (i + 1 < count && page_ranges[i + 1].first_row <= rows.start) i++;
    for (*cursor = i; i < count && page_ranges[i].first_row <= end_of(rows); i++) {
        if (page_ranges[i].first_row == end_of(rows) &&
            !bt_pq_starts_inside_row(page_ranges[i].decoded))
            break;
        bt_pq_slice slice = bt_pq_slice_of(page_ranges[i].decoded, page_ranges[i].first_row, rows);
        bt_vec_append(slices, &slice, sizeof slice);
    }
}

static batten_status join_ranges(const bt_pq_chunk_read *read, const bt_row_range *ranges,
                                 size_t count, bt_pq_decoded **out, batten_error *err) {
    if (count == 1 && page_range_count(read) == 1) {
        const bt_pq_page_range *page_range = page_ranges_of(read);
        bt_pq_slice only =
            bt_pq_slice_of(page_range->decoded, page_range->first_row, rows_of(ranges));
        return bt_pq_join(&only, 1, out, err);
    }
    bt_vec slices = {0};
    size_t cursor = 0;
    for (size_t i = 0; i < count; i++) add_slices(read, rows_of(&ranges[i]), &cursor, &slices);
    batten_status status = bt_vec_check(&slices, err);
    if (status == BATTEN_OK) {
        status = bt_pq_join(BT_VEC_ITEMS(&slices, bt_pq_slice), BT_VEC_COUNT(&slices, bt_pq_slice),
                            out, err);
    }
    bt_vec_free(&slices);
    return status;
}

/* Joins the ranges into one result. If they overflow 32-bit offsets, halves them until they fit. */
static batten_status add_results(bt_pq_chunk_read *read, const bt_row_range *ranges, size_t count,
                                 batten_error *err) {
    if (!bt_vec_reserve(&read->results, sizeof(bt_pq_decoded *))) return bt_no_memory(err);
    bt_pq_decoded *joined;
    batten_status status = join_ranges(read, ranges, count, &joined, err);
    if (status == BATTEN_OK) bt_vec_append(&read->results, (const void *)&joined, sizeof joined);
    if (status != BATTEN_LIMIT || (count == 1 && ranges->count == 1)) return status;
    bt_row_range halves[] = {*ranges, *ranges};
    if (count == 1) {
        halves[0].count /= 2;
        halves[1].start += halves[0].count;
        halves[1].count -= halves[0].count;
        ranges = halves;
        count = 2;
    }
    BT_TRY(add_results(read, ranges, count / 2, err));
    return add_results(read, ranges + count / 2, count - count / 2, err);
}

static batten_status join(bt_pq_chunk_read *read, batten_error *err) {
    bool has_strings = leaf_layout(read) == BT_LAYOUT_BYTES || leaf_layout(read) == BT_LAYOUT_VIEWS;
    bool is_split = has_strings && read->range_count == 1 && !page_ranges_of(read)->is_cacheable;
    if (!is_split && !bt_pq_goes_by_page(read)) {
        return add_results(read, read->ranges, read->range_count, err);
    }
    /* Split page ranges of strings, and views, have buffers of their own. A result for each saves a
     * copy. */
    bt_row_range rest = *read->ranges;
    for (size_t i = 1; i < page_range_count(read); i++) {
        bt_row_range rows = {rest.batch, rest.start,
                             page_ranges_of(read)[i].first_row - rest.start};
        if (rows.count <= 0 || rows.count >= rest.count) continue;
        BT_TRY(add_results(read, &rows, 1, err));
        rest.start += rows.count;
        rest.count -= rows.count;
    }
    return add_results(read, &rest, 1, err);
}

/* ---- Running ---- */

static batten_status run(bt_pq_chunk_read *read, int threads, uint64_t cost_per_thread,
                         batten_error *err) {
    /* Splitting strings cuts up the result, so that is done later and more coarsely. */
    bool is_fixed = leaf_layout(read) == BT_LAYOUT_FIXED;
    bool splits_freely = is_fixed || page_ranges_of(read)->is_cacheable;
    if (read->cost <= cost_per_thread / (splits_freely ? 4 : 1)) threads = 1;
    if (threads > 1) {
        uint64_t cost = cost_per_thread / (splits_freely ? 16 : 2);
        BT_TRY(split_page_ranges(read, BT_MAX(cost, LEAST_SPLIT_COST), err));
    }
    for (size_t i = 0; i < page_range_count(read); i++) {
        BT_TRY(bt_pq_page_range_load(&read->chunk, read->index, &page_ranges_of(read)[i], err));
    }
    bool knows_size = !picks_rows(read) || read->chunk.column->field->list_depth == 0;
    if (threads > 1 && is_fixed && knows_size) BT_TRY(allocate_outputs(read, err));
    BT_TRY(load_dictionary(read, threads, err));
    BT_TRY(bt_parallel_for(threads, page_range_count(read), decode_task, read, err));
    BT_TRY(number_rows(read, err));
    close_gaps(read);
    cache_pages(read);
    return join(read, err);
}

static void release_all_but_results(bt_pq_chunk_read *read) {
    for (size_t i = 0; i < page_range_count(read); i++)
        bt_pq_page_range_end(&page_ranges_of(read)[i]);
    bt_vec_free(&read->page_ranges);
    bt_vec_free(&read->choices);
    bt_release(read->dictionary);
    bt_release(read->index);
    read->dictionary = NULL;
    read->index = NULL;
    bt_pq_chunk_close(&read->chunk);
}

batten_status bt_pq_chunk_run(bt_pq_chunk_read *read, int threads, uint64_t cost_per_thread,
                              batten_error *err) {
    BT_ASSERT(threads > 0 && page_range_count(read) > 0);
    batten_status status = run(read, threads, cost_per_thread, err);
    release_all_but_results(read);
    return bt_pq_in_chunk(status, &read->chunk, err);
}

void bt_pq_chunk_read_end(bt_pq_chunk_read *read) {
    release_all_but_results(read);
    for (size_t i = 0; i < BT_VEC_COUNT(&read->results, bt_pq_decoded *); i++) {
        bt_release(BT_VEC_ITEMS(&read->results, bt_pq_decoded *)[i]);
    }
    bt_vec_free(&read->results);
    bt_vec_free(&read->own_ranges);
    bt_pq_siblings_end(&read->siblings);
}
