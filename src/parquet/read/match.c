#include "parquet/read/match.h"

#include "base/parallel.h"
#include "filter/match.h"
#include "parquet/read/convert.h"
#include "parquet/read/decode.h"
#include "parquet/read/dictionary.h"
#include "parquet/read/memo.h"

/* A task tests pages of about this cost, in bytes touched. */
#define TASK_COST BT_MIB

typedef struct matching {
    bt_pq_chunk_read *read;
    const bt_field_tests *tests;
    bool keeps_null;
    bt_pq_dictionary verdicts; /* It has no values if the dictionary is not worth testing. */
    size_t pages_per_task;
} matching;

static batten_status test_values(const matching *state, const batten_array *values, uint8_t *keep,
                                 batten_error *err) {
    return bt_tests_match_values(state->tests->items, state->tests->count, values, keep, err);
}

static batten_status test_dictionary(matching *state, batten_error *err) {
    const bt_pq_chunk_read *read = state->read;
    const bt_pq_dictionary *dictionary = read->dictionary;
    const bt_pq_field *leaf = read->chunk.column->field;
    if (!dictionary || dictionary->count > bt_wanted_row_count(read->ranges) ||
        leaf->schema->type == BATTEN_TYPE_BOOL) {
        return BATTEN_OK;
    }
    state->verdicts = (bt_pq_dictionary){dictionary->count, .holds_verdicts = true};
    uint8_t *verdicts = bt_buffer_new(dictionary->count, &state->verdicts.values);
    if (!verdicts) return bt_no_memory(err);
    batten_array entries = {leaf->schema, (int64_t)dictionary->count,
                            .offsets = dictionary->offsets, .values = dictionary->values};
    batten_schema *binary = NULL;
    if (bt_pq_decoded_width(leaf) == 0) {
        BT_TRY(bt_schema_new(&(batten_schema){.type = BATTEN_TYPE_BINARY}, &binary, err));
        entries.schema = binary;
    }
    batten_status status = test_values(state, &entries, verdicts, err);
    bt_release(binary);
    return status;
}

/* Decodes one page into `page_range`: to verdicts in its `output` if it can, and else to values. */
static batten_status decode_page(const matching *state, const bt_pq_choice *choice,
                                 bt_pq_page_range *page_range, batten_error *err) {
    const bt_pq_chunk_read *read = state->read;
    /* What a page decodes to is dropped before the next, so each has a budget of its own. */
    bt_pq_chunk_source chunk = read->chunk;
    chunk.budget = &(bt_pq_budget){read->chunk.budget->limit};
    BT_TRY(bt_pq_page_range_load(&chunk, read->index, page_range, err));
    bt_pq_page *page = page_range->pages;
    BT_TRY(bt_pq_in_page(bt_pq_page_inflate(&chunk, page, err), page, err));
    if (state->tests->is_needed_again && !bt_pq_memo_page(&chunk, choice->page)) {
        chunk.memo->pages[choice->page] = *page;
        bt_retain(page->stored.owner);
    }
    const bt_pq_dictionary *dictionary = read->dictionary;
    if (page_range->uses_dictionary && state->verdicts.values.data) {
        dictionary = &state->verdicts;
        BT_TRY(
            bt_pq_allocate(chunk.budget, page_range->expected_rows, 1, &page_range->output, err));
    }
    BT_TRY(bt_pq_decode(&chunk, page_range, dictionary, err));
    if (page_range->choices) return BATTEN_OK;
    return bt_pq_page_index_check(&chunk, read->index, page_range->page_numbers,
                                  read->index->pages[choice->page].first_row, page_range->decoded,
                                  err);
}

/* Gives the page range an `output` with a verdict for each row that it decoded to. */
static batten_status judge(const matching *state, bt_pq_page_range *page_range, batten_error *err) {
    const bt_pq_nesting *nesting = bt_pq_leaf_nesting(page_range->decoded);
    bool has_verdicts = page_range->output.data != NULL; /* In which each null has a 0. */
    if (!has_verdicts && !bt_buffer_new((size_t)nesting->length, &page_range->output))
        return bt_no_memory(err);
    uint8_t *verdicts = bt_pq_writable(&page_range->output);
    if (!has_verdicts) BT_TRY(test_values(state, page_range->decoded->leaf, verdicts, err));
    /* A required field below a null struct is null too, which its array does not show. */
    bool has_judged_nulls = has_verdicts ? !state->keeps_null : nesting->field->schema->nullable;
    for (int64_t i = 0; nesting->validity.data && !has_judged_nulls && i < nesting->length; i++)
        verdicts[i] = bt_bit(nesting->validity.data, i) ? verdicts[i] : state->keeps_null;
    return BATTEN_OK;
}

static void copy_wanted_verdicts(const bt_pq_chunk_read *read, const bt_pq_choice *choice,
                                 const bt_pq_page_range *page_range) {
    const uint8_t *verdicts = page_range->output.data;
    uint8_t *keep = read->keep + choice->rank;
    if (page_range->choices) {
        memcpy(keep, verdicts, choice->count);
    } else if (choice->rows) {
        const int64_t *rows = choice->rows, first_row = choice->page_rows.start;
        for (size_t i = 0, count = choice->count; i < count; i++)
            keep[i] = verdicts[rows[i] - first_row];
    } else {
        int64_t skipped = read->ranges->start - read->index->pages[choice->page].first_row;
        memcpy(keep, verdicts + BT_MAX(skipped, 0), choice->count);
    }
}

static batten_status match_page(const matching *state, const bt_pq_choice *choice,
                                batten_error *err) {
    const bt_pq_chunk_read *read = state->read;
    bt_pq_page_range page_range = {{(int64_t)choice->page, 1}, .is_wholly_wanted = true};
    bt_pq_decoded *cached = bt_cache_get(&read->index->pages[choice->page].decoded);
    batten_status status;
    if (cached && !cached->is_view) { /* A view's checksum may not have been checked yet. */
        page_range.decoded = bt_retain(cached);
    } else {
        /* Where most rows are wanted, decoding them all is faster than picking. */
        bool picks = choice->rows && (int64_t)choice->count < choice->page_rows.count / 2;
        page_range.choices = picks ? choice : NULL;
        BT_TRY_OR_DONE(decode_page(state, choice, &page_range, err));
    }
    BT_TRY_OR_DONE(judge(state, &page_range, err));
    copy_wanted_verdicts(read, choice, &page_range);
done:
    bt_release(cached);
    bt_pq_page_range_end(&page_range);
    return status;
}

static batten_status match_pages(void *context, size_t task, batten_error *err) {
    const matching *state = context;
    const bt_pq_chunk_read *read = state->read;
    const bt_pq_choice *choices = BT_VEC_ITEMS(&read->choices, bt_pq_choice);
    size_t first = task * state->pages_per_task;
    size_t end = BT_MIN(first + state->pages_per_task, BT_VEC_COUNT(&read->choices, bt_pq_choice));
    for (size_t i = first; i < end; i++) BT_TRY(match_page(state, &choices[i], err));
    return BATTEN_OK;
}

static batten_status match(matching *state, int threads, batten_error *err) {
    bt_pq_chunk_read *read = state->read;
    if (!read->dictionary)
        BT_TRY(bt_pq_dictionary_get(&read->chunk, read->index, &read->dictionary, err));
    if (state->tests->is_needed_again) {
        if (!read->chunk.memo)
            BT_TRY(bt_pq_memo_add(read->request->memo, &read->chunk, read->index, err));
        if (!read->chunk.memo->dictionary)
            read->chunk.memo->dictionary = bt_retain(read->dictionary);
    }
    if (read->dictionary && !read->passes_through)
        bt_pq_dictionary_cache(read->index, read->dictionary, false);
    BT_TRY(test_dictionary(state, err));
    size_t pages = BT_VEC_COUNT(&read->choices, bt_pq_choice);
    state->pages_per_task = pages / (read->cost / TASK_COST + 1) + 1;
    return bt_parallel_for(threads, (pages - 1) / state->pages_per_task + 1, match_pages, state,
                           err);
}

batten_status bt_pq_chunk_match(bt_pq_chunk_read *read, int threads, batten_error *err) {
    BT_ASSERT(read->tests && read->chunk.column->field->list_depth == 0);
    matching state = {read, read->tests, .keeps_null = true};
    for (size_t i = 0; i < read->tests->count; i++)
        state.keeps_null &= read->tests->items[i].keeps_null;
    batten_status status = match(&state, threads, err);
    bt_buffer_release(&state.verdicts.values);
    return bt_pq_in_chunk(status, &read->chunk, err);
}
