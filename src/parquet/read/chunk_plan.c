#include "parquet/read/chunk_plan.h"

#include "parquet/read/convert.h"
#include "parquet/read/dictionary.h"
#include "parquet/read/memo.h"

/* Fewer pages in a row than this are decoded one by one, which gives views and fills the cache. */
enum { FEWEST_JOINT_PAGES = 3 };
/* Costs are in bytes touched. */
enum { VIEW_COST = 1024, RANGE_COST = 256 };
/* A filter over fewer rows than this, and less than a chunk, is a lookup that may be repeated. */
enum { MOST_LOOKED_UP_ROWS = 1 << 16 };
/* Lists that average more values than this are copied faster as slices than picked one by one. */
enum { LONGEST_PICKED_LIST = 32 };
/* Picking from an uncompressed page up to this size takes about as long as finding it in the cache.
 */
#define SMALL_PAGE (32 * BT_KIB)

static int64_t end_of(bt_span span) {
    return span.start + span.count;
}

static bt_extent extent_of_all_pages(const bt_pq_page_index *index) {
    return bt_pq_page_index_extent(index, (bt_span){0, (int64_t)index->page_count});
}

static bool will_walk_headers(const bt_pq_chunk_read *read) {
    return bt_pq_reads_whole_chunk(read) || read->chunk.footer.offset_index.offset == 0;
}

uint64_t bt_pq_chunk_planning_cost(const bt_pq_chunk_read *read) {
    const bt_pq_page_index *kept = bt_pq_page_index_kept(&read->chunk);
    uint64_t size = bt_pq_chunk_extent(&read->chunk).size;
    bool counts_rows = read->chunk.column->field->list_depth > 0 && !bt_pq_reads_whole_chunk(read);
    if (kept) return counts_rows && kept->counted < kept->page_count ? size : 0;
    if (!will_walk_headers(read)) return 0;
    return counts_rows ? size : size / 64;
}

void bt_pq_chunk_prefetch_index(bt_pq_chunk_read *read, bt_pq_prefetch *prefetch) {
    /* Old writers leave a dictionary page's header out of the chunk's size. */
    enum { LONGEST_LEFT_OUT = 64 };
    bt_pq_chunk_source *chunk = &read->chunk;
    const bt_source *source = chunk->reader->base.source;
    if (bt_pq_page_index_kept(chunk)) return;
    if (!will_walk_headers(read)) {
        bt_pq_prefetch_add(prefetch, chunk, chunk->footer.offset_index);
    } else if (bt_pq_reads_whole_chunk(read) || bt_file_is_remote(source->file)) {
        bt_extent all = bt_pq_chunk_extent(chunk);
        all.size = BT_MIN(all.size + LONGEST_LEFT_OUT, source->size - all.offset);
        bt_pq_prefetch_add(prefetch, chunk, all);
    }
}

static bool likely_holds_arrays(const bt_pq_chunk_source *chunk) {
    const bt_pq_field *leaf = chunk->column->field;
    uint32_t plain = 1U << BT_PQ_PLAIN | 1U << BT_PQ_RLE | 1U << BT_PQ_BIT_PACKED;
    uint32_t others = chunk->footer.encodings & ~plain;
    if (others == 0) return bt_pq_is_verbatim(leaf);
    return others == 1U << BT_PQ_RLE_DICTIONARY && bt_pq_is_narrowed(leaf) &&
           chunk->footer.pages.size / bt_pq_decoded_width(leaf) >=
               (uint64_t)chunk->footer.value_count;
}

static bool is_likely_an_unchecked_view(const bt_pq_chunk_read *read) {
    const bt_pq_chunk_source *chunk = &read->chunk;
    return chunk->codec == BT_CODEC_NONE &&
           chunk->reader->base.options.checksums != BATTEN_CHECKSUMS_ALWAYS &&
           bt_is_row_lookup(read->request) && likely_holds_arrays(chunk);
}

/* Large pages are left to the kernel's own read-ahead: only part of a view may ever be touched. */
static void advise_needed(const bt_pq_chunk_read *read, int64_t page) {
    bt_pq_page_entry *entry = &read->index->pages[page];
    if (read->index->is_from_offset_index && entry->extent.size <= 2 * BT_MIB &&
        !atomic_exchange(&entry->is_advised, true)) {
        bt_pq_advise_needed(&read->chunk, entry->extent);
    }
}

static batten_status add_page_range(bt_pq_chunk_read *read, bt_span pages, batten_error *err) {
    bt_pq_page_range *page_range = (void *)bt_vec_extend(&read->page_ranges, sizeof *page_range);
    if (!page_range) return bt_no_memory(err);
    *page_range = bt_pq_page_range_of(read->index, pages);
    if (page_range->decoded) return BATTEN_OK;
    page_range->is_wholly_wanted = bt_pq_reads_whole_chunk(read);
    if (pages.count == 1 && !page_range->is_wholly_wanted && !read->passes_through)
        advise_needed(read, pages.start);
    page_range->cost = pages.count == 1 && is_likely_an_unchecked_view(read)
                           ? VIEW_COST
                           : bt_pq_pages_cost(read, pages);
    read->cost += page_range->cost;
    return BATTEN_OK;
}

/* A malformed footer can point all its chunks at the same pages. Going through a page takes time
 * even if it yields no values, so the budget for memory alone would not stop that. */
static batten_status check_overlap(const bt_pq_chunk_read *read, batten_error *err) {
    const bt_pq_chunk_source *chunk = &read->chunk;
    bt_extent pages = extent_of_all_pages(read->index);
    uint64_t size = pages.offset + pages.size - chunk->footer.pages.offset;
    uint64_t total = atomic_fetch_add(&chunk->budget->chunk_bytes, size) + size;
    return bt_check_overlap("the file's column chunks", total, chunk->reader->base.source->size,
                            err);
}

static batten_status plan_ranges(bt_pq_chunk_read *read, batten_error *err) {
    bool is_whole = bt_pq_reads_whole_chunk(read);
    read->cost = read->range_count * RANGE_COST;
    int64_t next_page = 0; /* The first that is in no page range yet. */
    for (const bt_row_range *range = read->ranges; range < read->ranges + read->range_count;
         range++) {
        bool is_planned = next_page > 0 && (size_t)next_page <= read->index->counted &&
                          range->start + range->count < read->index->pages[next_page].first_row;
        if (is_planned) continue;
        bt_span pages;
        BT_TRY(bt_pq_page_index_find(&read->chunk, read->index,
                                     (bt_span){range->start, range->count}, &pages, err));
        next_page = BT_MAX(pages.start, next_page);
        int64_t count = end_of(pages) - next_page;
        bool is_joint = (count >= FEWEST_JOINT_PAGES || is_whole) && !bt_pq_goes_by_page(read);
        int64_t step = is_joint ? count : 1;
        for (; next_page < end_of(pages); next_page += step) {
            BT_TRY(add_page_range(read, (bt_span){next_page, step}, err));
        }
    }
    return BATTEN_OK;
}

static const bt_pq_choice *end_of_choices(const bt_pq_chunk_read *read) {
    return BT_VEC_ITEMS(&read->choices, bt_pq_choice) + BT_VEC_COUNT(&read->choices, bt_pq_choice);
}

#define FOR_EACH_CHOICE(choice, read)                                                              \
    for (const bt_pq_choice *(choice) = BT_VEC_ITEMS(&(read)->choices, bt_pq_choice),              \
                            *choices_end = end_of_choices(read);                                   \
         (choice) < choices_end; (choice)++)

static bool is_indexed_in_place(const bt_pq_chunk_read *read, size_t page) {
    return read->chunk.codec == BT_CODEC_NONE && read->index->pages[page].extent.size <= SMALL_PAGE;
}

static batten_status list_choices(bt_pq_chunk_read *read, batten_error *err) {
    BT_TRY(bt_pq_list_choices(&read->chunk, read->index, read->ranges, &read->choices, err));
    FOR_EACH_CHOICE(choice, read) {
        bool is_checked =
            is_indexed_in_place(read, choice->page) && read->index->pages[choice->page].was_picked;
        read->cost +=
            is_checked ? VIEW_COST : bt_pq_pages_cost(read, (bt_span){(int64_t)choice->page, 1});
    }
    return BATTEN_OK;
}

/* Picking saves nothing for the next read. So once most of the wanted pages have been wanted
 * before, they are decoded whole and cached, as far as the cache has room. */
static bool is_worth_caching(const bt_pq_chunk_read *read) {
    if (read->passes_through) return false;
    size_t warm = 0;
    uint64_t size = 0;
    FOR_EACH_CHOICE(choice, read) {
        const bt_pq_page_entry *entry = &read->index->pages[choice->page];
        if (entry->decoded.first) {
            warm++;
        } else if (entry->was_picked && !is_indexed_in_place(read, choice->page)) {
            size += bt_pq_pages_cost(read, (bt_span){(int64_t)choice->page, 1});
            warm += bt_cache_has_room(size);
        }
    }
    return 2 * warm > BT_VEC_COUNT(&read->choices, bt_pq_choice);
}

static batten_status use_own_ranges(bt_pq_chunk_read *read, batten_error *err) {
    BT_TRY(bt_vec_check(&read->own_ranges, err));
    read->ranges = BT_VEC_ITEMS(&read->own_ranges, bt_row_range);
    read->range_count = BT_VEC_COUNT(&read->own_ranges, bt_row_range);
    return BATTEN_OK;
}

static batten_status plan_runs(bt_pq_chunk_read *read, batten_error *err) {
    const bt_row_range *range = read->ranges;
    int64_t shift = read->chunk.reader->base.row_starts[range->batch];
    for (size_t i = 0; i < range->chosen_count;) {
        bt_row_range run = {range->batch, range->chosen[i] - shift, 1};
        for (i++; i < range->chosen_count && range->chosen[i] == range->chosen[i - 1] + 1; i++)
            run.count++;
        bt_vec_append(&read->own_ranges, &run, sizeof run);
    }
    read->choices.size = 0;
    BT_TRY(use_own_ranges(read, err));
    return plan_ranges(read, err);
}

static batten_status plan_picks(bt_pq_chunk_read *read, batten_error *err) {
    const bt_pq_choice *choices = BT_VEC_ITEMS(&read->choices, bt_pq_choice);
    bt_pq_page_range all = {{0, end_of_choices(read) - choices}, choices, .cost = read->cost};
    for (int64_t i = 0, count = all.page_numbers.count; i < count; i++) {
        /* Consecutive pages are left to the kernel's own read-ahead. */
        bool is_amid_others =
            i > 0 && i + 1 < count && choices[i - 1].page + 2 == choices[i + 1].page;
        if (!is_amid_others) advise_needed(read, (int64_t)choices[i].page);
    }
    bt_vec_append(&read->page_ranges, &all, sizeof all);
    BT_TRY(bt_vec_check(&read->page_ranges, err));
    bt_row_range ranks = {read->ranges->batch, 0, (int64_t)read->ranges->chosen_count};
    bt_vec_append(&read->own_ranges, &ranks, sizeof ranks);
    return use_own_ranges(read, err);
}

static batten_status plan_chosen_rows(bt_pq_chunk_read *read, batten_error *err) {
    BT_ASSERT(read->range_count == 1 && read->ranges->chosen_count < (size_t)read->ranges->count);
    const bt_pq_chunk_source *chunk = &read->chunk;
    if (chunk->footer.value_count / LONGEST_PICKED_LIST > chunk->row_count)
        return plan_runs(read, err);
    BT_TRY(list_choices(read, err));
    return is_worth_caching(read) ? plan_runs(read, err) : plan_picks(read, err);
}

static bool passes_through(const bt_pq_chunk_read *read) {
    const bt_read_memo *memo = read->request->memo;
    if (read->request->is_scan || (memo && memo->is_broad)) return true;
    return memo && read->ranges->count >= BT_MIN(read->chunk.row_count, MOST_LOOKED_UP_ROWS);
}

static batten_status plan(bt_pq_chunk_read *read, batten_error *err) {
    if (bt_pq_reads_whole_chunk(read) && !bt_pq_page_index_kept(&read->chunk)) {
        BT_TRY(bt_pq_page_index_from_headers(&read->chunk, &read->index, err));
    } else {
        BT_TRY(bt_pq_page_index_get(&read->chunk, &read->index, err));
    }
    BT_TRY(check_overlap(read, err));
    read->passes_through = passes_through(read);
    if (read->tests) return list_choices(read, err);
    return read->ranges->chosen ? plan_chosen_rows(read, err) : plan_ranges(read, err);
}

batten_status bt_pq_chunk_plan(bt_pq_chunk_read *read, batten_error *err) {
    BT_ASSERT(read->range_count > 0 && !read->index);
    return bt_pq_in_chunk(plan(read, err), &read->chunk, err);
}

/* Requests the pages that the memo lacks, and before the first of them the dictionary. */
static void prefetch_pages(bt_pq_chunk_read *read, bt_span pages, bool *needs_dictionary,
                           bt_pq_prefetch *prefetch) {
    bt_pq_chunk_source *chunk = &read->chunk;
    while (pages.count > 0 && bt_pq_memo_page(chunk, (size_t)pages.start))
        pages = (bt_span){pages.start + 1, pages.count - 1};
    if (pages.count == 0) return;
    if (*needs_dictionary) bt_pq_prefetch_add(prefetch, chunk, read->index->dictionary_page);
    *needs_dictionary = false;
    bt_pq_prefetch_add(prefetch, chunk, bt_pq_page_index_extent(read->index, pages));
}

void bt_pq_chunk_prefetch_pages(bt_pq_chunk_read *read, bt_pq_prefetch *prefetch) {
    bt_extent all = extent_of_all_pages(read->index);
    if (bt_pq_bytes_at_hand(&read->chunk, all.offset).size >= all.size) return;
    read->dictionary = bt_pq_dictionary_at_hand(&read->chunk, read->index);
    bool needs_dictionary = !read->dictionary && read->index->dictionary_page.size > 0;
    if (read->choices.size > 0) {
        FOR_EACH_CHOICE(choice, read) {
            if (read->tests && read->index->pages[choice->page].decoded.first) continue;
            bt_span pages = {(int64_t)choice->page, 1};
            for (; choice + 1 < choices_end && choice[1].page == choice->page + 1; choice++)
                pages.count++;
            prefetch_pages(read, pages, &needs_dictionary, prefetch);
        }
        return;
    }
    const bt_pq_page_range *page_ranges = BT_VEC_ITEMS(&read->page_ranges, bt_pq_page_range);
    for (size_t i = 0; i < BT_VEC_COUNT(&read->page_ranges, bt_pq_page_range); i++) {
        if (!page_ranges[i].decoded)
            prefetch_pages(read, page_ranges[i].page_numbers, &needs_dictionary, prefetch);
    }
}
