#include "parquet/read/decode.h"

#include "base/interrupt.h"
#include "parquet/read/convert.h"
#include "parquet/read/fixed.h"
#include "parquet/read/leaf.h"
#include "parquet/read/siblings.h"

/* At most how many slots the page gives the leaf: empty and null lists take a level but no slot. */
static size_t most_slots(const bt_pq_chunk_source *chunk, const bt_pq_page *page) {
    const bt_pq_field *leaf = chunk->column->field;
    size_t count = (size_t)page->header.value_count, counted;
    if (leaf->list_depth == 0 || bt_pq_levels_are_compressed(page)) return count;
    bt_pq_page_body body = {0};
    if (bt_pq_page_open_levels(chunk, page, NULL, &body, NULL) == BATTEN_OK &&
        bt_pq_levels_count_slots(leaf, body.levels, &counted)) {
        count = counted;
    }
    bt_vec_free(&body.converted);
    return count;
}

/* What part of a page's rows is decoded. For an estimate, it errs a little on the high side. */
static double wanted_share(const bt_pq_page_range *page_range, size_t page) {
    if (!page_range->choices) return 1;
    const bt_pq_choice *choice = &page_range->choices[page];
    return BT_MIN(1.125 * (double)choice->count / (double)BT_MAX(choice->page_rows.count, 1), 1);
}

/* The slots of chosen rows. Inside lists it is an estimate, and the output may have to grow. */
static uint64_t chosen_slots(const bt_pq_chunk_source *chunk, const bt_pq_page_range *page_range) {
    if (chunk->column->field->list_depth == 0) return page_range->expected_rows;
    double slots = 0;
    for (size_t i = 0; i < page_range->page_count; i++)
        slots += wanted_share(page_range, i) * page_range->pages[i].header.value_count;
    return (uint64_t)BT_MIN(slots, INT32_MAX);
}

static uint64_t output_size(const bt_pq_chunk_source *chunk, const bt_pq_page_range *page_range,
                            size_t width) {
    if (page_range->choices) {
        uint64_t size;
        bool fits = bt_multiply(chosen_slots(chunk, page_range), width, &size);
        return fits ? BT_MIN(size, PTRDIFF_MAX) : PTRDIFF_MAX;
    }
    uint64_t used = 0, size = 0;
    for (const bt_pq_page *page = page_range->pages;
         page < page_range->pages + page_range->page_count; page++) {
        if (bt_pq_page_is_verbatim(chunk, page) &&
            bt_pq_decompressed_size(page) >= BT_PQ_LARGE_PAGE) {
            size = BT_MAX(size, used + bt_pq_decompressed_size(page));
        }
        used += most_slots(chunk, page) * width;
        if (used > PTRDIFF_MAX) return PTRDIFF_MAX;
    }
    return BT_MAX(size, used);
}

uint64_t bt_pq_output_size(const bt_pq_chunk_source *chunk, const bt_pq_page_range *page_range) {
    return output_size(chunk, page_range, bt_pq_decoded_width(chunk->column->field));
}

/* What the output holds for each slot: nothing for the null type, a fixed-width value, an index for
 * a field of dictionary type, the 32-bit offset or the view of a byte array, or a filter's verdict.
 */
typedef enum entry_kind { NOTHING, VALUE, INDEX, OFFSET, VIEW, VERDICT } entry_kind;

typedef struct decoding {
    const bt_pq_chunk_source *chunk;
    const bt_pq_page_range *page_range;
    const bt_pq_dictionary *dictionary;
    const bt_pq_field *leaf;
    entry_kind kind;
    size_t width;
    bt_pq_level_decoder levels;
    bt_pq_level_sharing sharing;
    bt_buffer output, scratch;
    bt_pq_strings strings;
    bt_pq_views views;
    bt_pq_page_body body;
    bt_pq_chosen chosen;
} decoding;

static bool can_keep_indices(const decoding *state) {
    const bt_pq_page_range *page_range = state->page_range;
    const bt_pq_dictionary *dictionary = state->dictionary;
    for (size_t i = 0; i < page_range->page_count; i++) {
        if (!bt_pq_uses_dictionary(page_range->pages[i].header.encoding)) return false;
    }
    return dictionary && dictionary->count > 0 &&
           bt_pq_can_index(state->leaf->schema, dictionary->count);
}

/* A few chosen values are copied, so that they do not keep a large dictionary alive. */
static bool views_share_dictionary(const decoding *state) {
    const bt_pq_dictionary *dictionary = state->dictionary;
    return dictionary &&
           (!state->page_range->choices || dictionary->longest <= BT_VIEW_INLINE_MAX ||
            dictionary->values.size / BT_VIEW_SIZE <= state->page_range->expected_rows);
}

static void choose_entries(decoding *state) {
    const batten_schema *schema = state->leaf->schema;
    state->width = bt_pq_decoded_width(state->leaf);
    if (state->dictionary && state->dictionary->holds_verdicts) {
        state->kind = VERDICT;
        state->width = 1;
    } else if (state->width > 0 || schema->type == BATTEN_TYPE_NULL) {
        state->kind = state->width > 0 ? VALUE : NOTHING;
    } else if (schema->type == BATTEN_TYPE_DICTIONARY && can_keep_indices(state)) {
        state->kind = INDEX;
        state->width = bt_value_width(schema);
    } else if (bt_layout_of(schema) == BT_LAYOUT_VIEWS) {
        state->kind = VIEW;
        state->width = BT_VIEW_SIZE;
        state->views.strings = &state->strings;
        state->views.shared = views_share_dictionary(state) ? state->dictionary : NULL;
    } else {
        state->kind = OFFSET;
        state->width = 4;
    }
}

/* Estimates the bytes of the page range's byte arrays. It errs on the high side, since growing
 * means copying, and memory that is never touched costs nothing. */
static uint64_t expected_bytes(const bt_pq_page_range *page_range,
                               const bt_pq_dictionary *dictionary) {
    uint64_t plain = 0, indices = 0;
    for (const bt_pq_page *page = page_range->pages;
         page < page_range->pages + page_range->page_count; page++) {
        const bt_pq_page_header *header = &page->header;
        double share = wanted_share(page_range, (size_t)(page - page_range->pages));
        if (bt_pq_uses_dictionary(header->encoding)) {
            indices += (uint64_t)(share * BT_MAX(header->value_count - header->null_count, 0));
        } else {
            size_t size =
                page->codec == BT_CODEC_NONE ? page->stored.size : bt_pq_decompressed_size(page);
            plain += (uint64_t)(share * (double)size);
        }
    }
    if (!dictionary || dictionary->count == 0) return BT_MIN(plain, BT_GIB);
    uint64_t each =
        BT_MIN(dictionary->longest, dictionary->values.size * 5 / 4 / dictionary->count + 1);
    return BT_MIN(plain + BT_MIN(indices, BT_GIB) * each, BT_GIB);
}

static batten_status allocate_output(decoding *state, batten_error *err) {
    const bt_pq_page_range *page_range = state->page_range;
    bt_pq_budget *budget = state->chunk->budget;
    if (state->page_range->output.data) {
        state->output = bt_buffer_retain(&state->page_range->output);
    } else if (state->kind != NOTHING) {
        uint64_t size = output_size(state->chunk, page_range, state->width);
        if (state->kind == OFFSET) size += sizeof(uint32_t);
        BT_TRY(bt_pq_carve(budget, state->chunk->spare, size, &state->output, err));
    }
    if (state->kind != OFFSET && state->kind != VIEW) return BATTEN_OK;
    if (state->kind == OFFSET) bt_store_u32(bt_pq_writable(&state->output), 0);
    const bt_pq_dictionary *copied = state->views.shared ? NULL : state->dictionary;
    uint64_t expected = BT_MIN(expected_bytes(page_range, copied), budget->limit / 8);
    return bt_pq_grow(budget, &state->strings.data, 0, expected, err);
}

static batten_status store_indices(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                   size_t width, uint8_t *out, batten_error *err) {
    bt_pq_indices indices;
    BT_TRY(bt_pq_indices_begin(values, dictionary, &indices, err));
    for (size_t left = values.count; left > 0; left -= indices.count) {
        BT_TRY(bt_pq_indices_next(&indices, left, err));
        const uint32_t *batch = indices.batch;
        for (int64_t i = 0, count = (int64_t)indices.count; i < count; i++) {
            bt_store_integer(out, width, i, batch[i]);
        }
        out += indices.count * width;
    }
    return BATTEN_OK;
}

static batten_status decode_values(decoding *state, int32_t encoding, bt_pq_slots slots,
                                   batten_error *err) {
    const bt_pq_dictionary *dictionary = state->dictionary;
    bt_pq_encoded values = {encoding, state->body.values, slots.present, state->chosen.positions,
                            state->chosen.stored_count};
    uint8_t *out = (uint8_t *)bt_pq_writable(&state->output) + (size_t)slots.start * state->width;
    if (state->kind == OFFSET) {
        BT_TRY(bt_pq_decode_strings(values, dictionary, bt_pq_is_text(state->leaf), (void *)out,
                                    &state->strings, err));
        bt_pq_spread_offsets((void *)out, slots);
        return BATTEN_OK;
    }
    if (state->kind == VALUE) {
        BT_TRY(bt_pq_decode_fixed(state->leaf, values, dictionary, state->chunk->budget, out, err));
    } else if (state->kind == VIEW) {
        BT_TRY(bt_pq_decode_views(values, dictionary, bt_pq_is_text(state->leaf), &state->views,
                                  out, err));
    } else if (values.count > 0 && state->kind == VERDICT) {
        BT_TRY(bt_pq_decode_indexed(values, dictionary, 1, out, err));
    } else if (values.count > 0) {
        BT_TRY(store_indices(values, dictionary, state->width, out, err));
    }
    bt_pq_spread(out, state->width, slots);
    return BATTEN_OK;
}

static batten_status decode_levels(decoding *state, bt_pq_slots *slots, batten_error *err) {
    bt_pq_levels levels = state->page_range->choices ? state->chosen.levels : state->body.levels;
    return bt_pq_sharing_decode(&state->sharing, &state->levels, levels, slots, err);
}

/* Where in the output a page can be decompressed to save a buffer, or NULL. Plain values go
 * straight to their final place. A large page of indices goes to the far end of the output, which
 * the values then fill from the front. */
static uint8_t *place_in_output(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                                const bt_buffer *output, size_t used) {
    size_t needed = bt_pq_decompressed_size(page);
    uint8_t *start = bt_pq_writable(output);
    if (needed > output->size - used) return NULL;
    if (bt_pq_page_is_verbatim(chunk, page)) return start + used;
    bool follows = needed >= BT_PQ_LARGE_PAGE && bt_pq_uses_dictionary(page->header.encoding);
    return follows ? start + output->size - needed : NULL;
}

static batten_status decompress(const bt_pq_chunk_source *chunk, const bt_pq_page *page,
                                uint8_t *place, batten_error *err) {
    BT_TRY(bt_pq_page_check(chunk, page, err));
    return bt_pq_page_decompress(page, place, err);
}

batten_status bt_pq_decompress_first_page(const bt_pq_chunk_source *chunk,
                                          bt_pq_page_range *page_range, batten_error *err) {
    const bt_pq_page *page = page_range->pages;
    uint8_t *place = place_in_output(chunk, page, &page_range->output, 0);
    if (!place || page_range->choices || !bt_pq_uses_dictionary(page->header.encoding))
        return BATTEN_OK;
    page_range->has_decompressed_first_page = true;
    return bt_pq_in_page(decompress(chunk, page, place, err), page, err);
}

/* Finds where a compressed page is to be decompressed. */
static batten_status place_page(decoding *state, const bt_pq_page *page, uint8_t **out,
                                batten_error *err) {
    const bt_pq_chunk_source *chunk = state->chunk;
    size_t size = bt_pq_decompressed_size(page);
    bool is_whole = !state->page_range->choices;
    if (is_whole && state->kind == VIEW && page->header.encoding == BT_PQ_PLAIN) {
        bt_pq_strings *strings = &state->strings;
        BT_TRY(bt_pq_grow(chunk->budget, &strings->data, strings->size, strings->size + size, err));
        *out = (uint8_t *)bt_pq_writable(&strings->data) + strings->size;
        return BATTEN_OK;
    }
    size_t used = (size_t)bt_pq_leaf_nesting(state->levels.decoded)->length * state->width;
    *out = is_whole && state->kind == VALUE ? place_in_output(chunk, page, &state->output, used)
                                            : NULL;
    if (*out) return BATTEN_OK;
    BT_TRY(bt_pq_scratch(chunk->budget, &state->scratch, size, err));
    *out = bt_pq_writable(&state->scratch);
    return BATTEN_OK;
}

static batten_status open_page(decoding *state, size_t number, batten_error *err) {
    const bt_pq_page_range *page_range = state->page_range;
    const bt_pq_page *page = &page_range->pages[number];
    uint8_t *place = NULL;
    if (page->codec != BT_CODEC_NONE) BT_TRY(place_page(state, page, &place, err));
    if (number > 0 || !page_range->has_decompressed_first_page)
        BT_TRY(decompress(state->chunk, page, place, err));
    BT_TRY(bt_pq_page_split(state->chunk, page, place, &state->body, err));
    if (!page_range->choices) return BATTEN_OK;
    return bt_pq_choose(state->chunk, &page_range->choices[number], state->body.levels,
                        &state->chosen, err);
}

static batten_status make_room(decoding *state, bt_pq_slots slots, batten_error *err) {
    size_t used = (size_t)slots.start + (state->kind == OFFSET), entries = used + slots.count;
    bool has_choices = state->page_range->choices != NULL;
    if (has_choices && state->leaf->list_depth > 0) {
        BT_TRY(bt_pq_grow(state->chunk->budget, &state->output, used * state->width,
                          entries * state->width, err));
    }
    /* The levels were counted to size the output, but another program may have changed the mapped
     * file since. */
    if (entries > state->output.size / state->width ||
        (has_choices && slots.present != state->chosen.count)) {
        return bt_corrupt(err, "its levels do not add up");
    }
    return BATTEN_OK;
}

static batten_status decode_page(decoding *state, size_t number, batten_error *err) {
    const bt_pq_page *page = &state->page_range->pages[number];
    BT_TRY(open_page(state, number, err));
    bt_pq_slots slots;
    BT_TRY(decode_levels(state, &slots, err));
    if (state->kind == NOTHING) return BATTEN_OK;
    BT_TRY(make_room(state, slots, err));
    BT_TRY(decode_values(state, page->header.encoding, slots, err));
    bt_pq_forget_if_large(state->chunk, page);
    return BATTEN_OK;
}

static batten_status make_leaf(decoding *state, batten_error *err) {
    bt_pq_decoded *decoded = state->levels.decoded;
    BT_TRY(bt_pq_sharing_finish(&state->sharing, &state->levels, err));
    const bt_pq_nesting *nesting = bt_pq_leaf_nesting(decoded);
    const bt_pq_dictionary *dictionary = state->dictionary;
    bt_buffer entries = {state->output.data, (size_t)nesting->length * state->width,
                         state->output.owner};
    switch (state->kind) {
    case OFFSET:
        return bt_pq_leaf_of_strings(nesting, &entries, &state->strings, dictionary, &decoded->leaf,
                                     err);
    case VIEW: return bt_pq_leaf_of_views(nesting, &entries, &state->views, &decoded->leaf, err);
    case VERDICT: return BATTEN_OK;
    case INDEX:
        return bt_pq_leaf_of_indices(nesting, &entries, dictionary->array, &decoded->leaf, err);
    default: return bt_pq_leaf_of_fixed(nesting, &entries, &decoded->leaf, err);
    }
}

static batten_status start_levels(decoding *state, batten_error *err) {
    const bt_pq_page_range *page_range = state->page_range;
    uint64_t level_count = 0;
    for (size_t i = 0; i < page_range->page_count; i++) {
        level_count += (uint64_t)page_range->pages[i].header.value_count;
    }
    bt_release(state->levels.decoded);
    state->levels = (bt_pq_level_decoder){
        .budget = state->chunk->budget,
        .expected_rows =
            BT_MIN(BT_MIN(state->page_range->expected_rows, level_count), 16 * BT_MIB)};
    return bt_pq_decoded_new(state->leaf, level_count, &state->levels.decoded, err);
}

/* Makes the page's own bytes the output, if it has no nulls. Otherwise the output stays empty. */
static batten_status try_view(decoding *state, const bt_pq_page *page, batten_error *err) {
    const bt_pq_chunk_source *chunk = state->chunk;
    BT_TRY(bt_pq_page_check_view(chunk, page, err));
    BT_TRY(bt_pq_page_open(chunk, page, NULL, &state->body, err));
    batten_bytes values = state->body.values;
    if (bt_pq_uses_dictionary(page->header.encoding)) {
        values = bt_pq_index_array(values, state->width);
        if (!values.data) return BATTEN_OK;
    }
    bool is_aligned = (uintptr_t)values.data % BT_MIN(state->width & -state->width, 8) == 0;
    if (!is_aligned &&
        (state->page_range->is_wholly_wanted || bt_pq_page_needs_check(chunk, page))) {
        return BATTEN_OK;
    }
    bt_pq_slots slots;
    BT_TRY(decode_levels(state, &slots, err));
    if (slots.present < slots.count) return BATTEN_OK;
    if (values.size / state->width < slots.count) return bt_pq_too_few_values(err);
    state->output = (bt_buffer){values.data, values.size, bt_retain(page->stored.owner)};
    state->levels.decoded->is_view = bt_pq_page_is_mapped(chunk, page);
    return BATTEN_OK;
}

static bool may_be_view(const decoding *state, const bt_pq_page *page) {
    if (page->codec != BT_CODEC_NONE || state->page_range->choices) return false;
    if (!bt_pq_uses_dictionary(page->header.encoding))
        return bt_pq_page_is_verbatim(state->chunk, page);
    return state->dictionary && state->dictionary->is_identity;
}

static batten_status decode_page_range(decoding *state, batten_error *err) {
    const bt_pq_page_range *page_range = state->page_range;
    const bt_pq_page *page = page_range->pages;
    choose_entries(state);
    if (page_range->page_count == 1 && !state->page_range->output.data &&
        may_be_view(state, page)) {
        BT_TRY(start_levels(state, err));
        BT_TRY(bt_pq_in_page(try_view(state, page, err), page, err));
        if (state->output.data) return make_leaf(state, err);
    }
    BT_TRY(start_levels(state, err));
    bt_pq_siblings *siblings = state->chunk->siblings;
    if (siblings && !page_range->choices &&
        (page_range->page_count > 1 || page_range->is_wholly_wanted))
        BT_TRY(bt_pq_sharing_begin(siblings, page_range->page_numbers, &state->sharing, err));
    BT_TRY(allocate_output(state, err));
    for (size_t i = 0; i < page_range->page_count; i++) {
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(bt_pq_in_page(decode_page(state, i, err), page + i, err));
    }
    bt_buffer_release(&state->scratch);
    return make_leaf(state, err);
}

batten_status bt_pq_decode(const bt_pq_chunk_source *chunk, bt_pq_page_range *page_range,
                           const bt_pq_dictionary *dictionary, batten_error *err) {
    BT_ASSERT(page_range->page_count > 0 && !page_range->decoded);
    decoding state = {chunk, page_range, page_range->uses_dictionary ? dictionary : NULL,
                      chunk->column->field, .strings.budget = chunk->budget};
    batten_status status = decode_page_range(&state, err);
    if (status == BATTEN_OK) page_range->decoded = bt_retain(state.levels.decoded);
    bt_pq_sharing_end(&state.sharing);
    bt_release(state.levels.decoded);
    bt_buffer_release(&state.output);
    bt_buffer_release(&state.scratch);
    bt_buffer_release(&state.strings.data);
    bt_buffer_release(&state.chosen.room);
    bt_vec_free(&state.views.block_ends);
    bt_vec_free(&state.body.converted);
    bt_pq_page_range_unload(page_range);
    return status;
}
