#include "parquet/read/decode.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "parquet/read/claims.h"
#include "parquet/read/kernels.h"
#include "parquet/read/leaf.h"

static batten_status load_data_page(const bt_pq_access *access, bt_extent extent, bt_pq_page *out,
                                    batten_error *err) {
    BT_TRY(bt_pq_page_load(access, extent, out, err));
    if (bt_pq_is_data_page(&out->header)) return BATTEN_OK;
    return bt_corrupt(err, "its index lists byte %" PRIu64 ", where no data page is",
                      extent.offset);
}

batten_status bt_pq_stretch_load(const bt_pq_access *access, const bt_pq_directory *directory,
                                 bt_span pages, bt_pq_stretch *out, batten_error *err) {
    out->count = 0;
    out->uses_dictionary = false;
    out->pages =
        pages.count > 1 ? bt_alloc_zeroed((size_t)pages.count, sizeof *out->pages) : &out->only;
    if (!out->pages) return bt_no_memory(err);
    for (int64_t i = 0; i < pages.count; i++) {
        bt_pq_page *page = &out->pages[out->count++];
        BT_TRY(load_data_page(access, directory->pages[pages.start + i].extent, page, err));
        out->uses_dictionary |= bt_pq_uses_dictionary(page->header.encoding);
    }
    return bt_pq_check_claims(access, out->pages, out->count, err);
}

void bt_pq_stretch_end(bt_pq_stretch *stretch) {
    for (size_t i = 0; i < stretch->count; i++) bt_buffer_release(&stretch->pages[i].stored);
    if (stretch->pages != &stretch->only) bt_free(stretch->pages);
}

static bool is_verbatim(const bt_pq_access *access, const bt_pq_page *page) {
    return page->header.encoding == BT_PQ_PLAIN && bt_pq_is_verbatim(access->column->field);
}

/* At most how many slots the page gives the leaf: empty and null lists take a level but no slot. */
static size_t most_slots(const bt_pq_access *access, const bt_pq_page *page) {
    const bt_pq_field *leaf = access->column->field;
    size_t count = (size_t)page->header.value_count, counted;
    if (leaf->list_depth == 0 || bt_pq_levels_are_packed(page)) return count;
    bt_pq_page_parts parts = {0};
    if (bt_pq_page_open_levels(access, page, NULL, &parts, NULL) == BATTEN_OK &&
        bt_pq_levels_count_slots(leaf, parts.levels, &counted)) {
        count = counted;
    }
    bt_vec_free(&parts.respelled);
    return count;
}

static uint64_t room_for(const bt_pq_access *access, const bt_pq_stretch *stretch, size_t width) {
    uint64_t used = 0, room = 0;
    for (const bt_pq_page *page = stretch->pages; page < stretch->pages + stretch->count; page++) {
        if (is_verbatim(access, page) && bt_pq_page_room(page) >= BT_PQ_LARGE_PAGE) {
            room = BT_MAX(room, used + bt_pq_page_room(page));
        }
        used += most_slots(access, page) * width;
        if (used > PTRDIFF_MAX) return PTRDIFF_MAX;
    }
    return BT_MAX(room, used);
}

uint64_t bt_pq_stretch_room(const bt_pq_access *access, const bt_pq_stretch *stretch) {
    return room_for(access, stretch, bt_pq_decoded_width(access->column->field));
}

/* What a slot's entry in the room is. */
typedef enum entry_kind { NOTHING, VALUE, INDEX, OFFSET } entry_kind;

typedef struct decoding {
    const bt_pq_access *access;
    const bt_pq_decode_plan *plan;
    const bt_pq_field *leaf;
    entry_kind kind;
    size_t width;
    bt_pq_level_decoder levels;
    bt_buffer room, scratch;
    bt_pq_strings strings;
    bt_pq_page_parts parts;
} decoding;

static bool can_keep_indices(const decoding *state, const bt_pq_stretch *stretch) {
    const bt_pq_dictionary *dictionary = state->plan->dictionary;
    for (size_t i = 0; i < stretch->count; i++) {
        if (!bt_pq_uses_dictionary(stretch->pages[i].header.encoding)) return false;
    }
    return dictionary && dictionary->count > 0 &&
           bt_pq_can_index(state->leaf->schema, dictionary->count);
}

static void choose_entries(decoding *state, const bt_pq_stretch *stretch) {
    const batten_schema *schema = state->leaf->schema;
    state->width = bt_pq_decoded_width(state->leaf);
    if (state->width > 0 || schema->type == BATTEN_TYPE_NULL) {
        state->kind = state->width > 0 ? VALUE : NOTHING;
    } else if (schema->type == BATTEN_TYPE_DICTIONARY && can_keep_indices(state, stretch)) {
        state->kind = INDEX;
        state->width = bt_value_width(schema);
    } else {
        state->kind = OFFSET;
        state->width = 4;
    }
}

/* Growing means copying, so this errs on the high side: what is not touched costs no memory. */
static uint64_t expected_bytes(const bt_pq_stretch *stretch, const bt_pq_dictionary *dictionary) {
    uint64_t plain = 0, indices = 0;
    for (const bt_pq_page *page = stretch->pages; page < stretch->pages + stretch->count; page++) {
        const bt_pq_page_header *header = &page->header;
        if (bt_pq_uses_dictionary(header->encoding)) {
            indices += (uint64_t)BT_MAX(header->value_count - header->null_count, 0);
        } else {
            plain += page->codec == BT_CODEC_NONE ? page->stored.size : bt_pq_page_room(page);
        }
    }
    if (!dictionary || dictionary->count == 0) return BT_MIN(plain, BT_GIB);
    uint64_t each =
        BT_MIN(dictionary->longest, dictionary->values.size * 5 / 4 / dictionary->count + 1);
    return BT_MIN(plain + BT_MIN(indices, BT_GIB) * each, BT_GIB);
}

static batten_status make_room(decoding *state, const bt_pq_stretch *stretch, batten_error *err) {
    bt_pq_budget *budget = state->access->budget;
    if (state->plan->room.data) {
        state->room = bt_buffer_retain(&state->plan->room);
    } else if (state->kind != NOTHING) {
        uint64_t size = room_for(state->access, stretch, state->width);
        BT_TRY(
            bt_pq_allocate(budget, size + (state->kind == OFFSET ? 4 : 0), 1, &state->room, err));
    }
    if (state->kind != OFFSET) return BATTEN_OK;
    bt_store_u32(bt_pq_writable(&state->room), 0);
    uint64_t expected = BT_MIN(expected_bytes(stretch, state->plan->dictionary), budget->limit / 8);
    return bt_pq_grow(budget, &state->strings.data, 0, expected, err);
}

static batten_status store_indices(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                   size_t width, uint8_t *out, batten_error *err) {
    bt_pq_indices indices;
    BT_TRY(bt_pq_indices_begin(values.bytes, dictionary, &indices, err));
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
    const bt_pq_dictionary *dictionary = state->plan->dictionary;
    bt_pq_encoded values = {encoding, state->parts.values, slots.present};
    uint8_t *out = (uint8_t *)bt_pq_writable(&state->room) + (size_t)slots.start * state->width;
    if (state->kind == OFFSET) {
        BT_TRY(bt_pq_decode_strings(values, dictionary, bt_pq_is_text(state->leaf), (void *)out,
                                    &state->strings, err));
        bt_pq_spread_offsets((void *)out, slots);
        return BATTEN_OK;
    }
    if (state->kind == VALUE) {
        BT_TRY(
            bt_pq_decode_fixed(state->leaf, values, dictionary, state->access->budget, out, err));
    } else if (values.count > 0) {
        BT_TRY(store_indices(values, dictionary, state->width, out, err));
    }
    bt_pq_spread(out, state->width, slots);
    return BATTEN_OK;
}

static batten_status decode_levels(decoding *state, bt_pq_slots *slots, batten_error *err) {
    const bt_pq_layer *layer = bt_pq_last_layer(state->levels.strip);
    slots->start = layer->length;
    BT_TRY(bt_pq_levels_decode(&state->levels, state->parts.levels, &slots->present, err));
    slots->count = (size_t)(layer->length - slots->start);
    slots->validity = layer->validity.data;
    return BATTEN_OK;
}

/* Where in a room for values a page can be decompressed, or NULL. Plain values go to where they
 * belong. A large page of indices goes to the far end, and its values follow it there. */
static uint8_t *place_in_room(const bt_pq_access *access, const bt_pq_page *page,
                              const bt_buffer *room, size_t used) {
    size_t needed = bt_pq_page_room(page);
    uint8_t *start = bt_pq_writable(room);
    if (needed > room->size - used) return NULL;
    if (is_verbatim(access, page)) return start + used;
    bool follows = needed >= BT_PQ_LARGE_PAGE && bt_pq_uses_dictionary(page->header.encoding);
    return follows ? start + room->size - needed : NULL;
}

static batten_status inflate(const bt_pq_access *access, const bt_pq_page *page, uint8_t *place,
                             batten_error *err) {
    if (bt_pq_page_needs_check(access, page, false)) BT_TRY(bt_pq_page_check(page, err));
    return bt_pq_page_inflate(page, place, err);
}

batten_status bt_pq_decode_begin(const bt_pq_access *access, const bt_pq_stretch *stretch,
                                 const bt_buffer *room, bool *has_begun, batten_error *err) {
    const bt_pq_page *page = stretch->pages;
    uint8_t *place = place_in_room(access, page, room, 0);
    *has_begun = place && bt_pq_uses_dictionary(page->header.encoding);
    return *has_begun ? bt_pq_in_page(inflate(access, page, place, err), page, err) : BATTEN_OK;
}

static batten_status open_page(decoding *state, const bt_pq_page *page, bool is_inflated,
                               batten_error *err) {
    const bt_pq_access *access = state->access;
    size_t used = (size_t)bt_pq_last_layer(state->levels.strip)->length * state->width;
    uint8_t *place = state->kind == VALUE ? place_in_room(access, page, &state->room, used) : NULL;
    if (!place && page->codec != BT_CODEC_NONE) {
        BT_TRY(bt_pq_scratch(access->budget, &state->scratch, bt_pq_page_room(page), err));
        place = bt_pq_writable(&state->scratch);
    }
    if (!is_inflated) BT_TRY(inflate(access, page, place, err));
    return bt_pq_page_split(access, page, place, &state->parts, err);
}

static batten_status decode_page(decoding *state, const bt_pq_page *page, bool is_inflated,
                                 batten_error *err) {
    BT_TRY(open_page(state, page, is_inflated, err));
    bt_pq_slots slots;
    BT_TRY(decode_levels(state, &slots, err));
    if (state->kind == NOTHING) return BATTEN_OK;
    /* The levels were counted for the room, and another program may have changed them since. */
    size_t entries = (size_t)slots.start + slots.count + (state->kind == OFFSET);
    if (entries > state->room.size / state->width)
        return bt_corrupt(err, "its levels do not add up");
    BT_TRY(decode_values(state, page->header.encoding, slots, err));
    bt_pq_forget_if_large(state->access, page);
    return BATTEN_OK;
}

static batten_status make_leaf(decoding *state, batten_error *err) {
    bt_pq_strip *strip = state->levels.strip;
    BT_TRY(bt_pq_levels_finish(&state->levels, err));
    const bt_pq_layer *layer = bt_pq_last_layer(strip);
    const bt_pq_dictionary *dictionary = state->plan->dictionary;
    bt_buffer entries = {state->room.data, (size_t)layer->length * state->width, state->room.owner};
    switch (state->kind) {
    case OFFSET:
        return bt_pq_leaf_of_strings(layer, &entries, &state->strings, dictionary, &strip->leaf,
                                     err);
    case INDEX: return bt_pq_leaf_of_indices(layer, &entries, dictionary->array, &strip->leaf, err);
    default: return bt_pq_leaf_of_fixed(layer, &entries, &strip->leaf, err);
    }
}

static batten_status start_strip(decoding *state, const bt_pq_stretch *stretch, batten_error *err) {
    uint64_t level_count = 0;
    for (size_t i = 0; i < stretch->count; i++) {
        level_count += (uint64_t)stretch->pages[i].header.value_count;
    }
    bt_release(state->levels.strip);
    state->levels = (bt_pq_level_decoder){
        .budget = state->access->budget,
        .expected_rows = BT_MIN(BT_MIN(state->plan->expected_rows, level_count), 16 * BT_MIB)};
    return bt_pq_strip_new(state->leaf, level_count, &state->levels.strip, err);
}

/* Takes the page's own bytes for the room, if they are just what decoding would give. */
static batten_status try_view(decoding *state, const bt_pq_page *page, batten_error *err) {
    const bt_pq_access *access = state->access;
    if (bt_pq_page_needs_check(access, page, true)) BT_TRY(bt_pq_page_check(page, err));
    BT_TRY(bt_pq_page_open(access, page, NULL, &state->parts, err));
    batten_bytes values = state->parts.values;
    bool is_aligned = (uintptr_t)values.data % BT_MIN(state->width & -state->width, 8) == 0;
    if (!is_aligned && (state->plan->is_kept || bt_pq_page_needs_check(access, page, false))) {
        return BATTEN_OK;
    }
    bt_pq_slots slots;
    BT_TRY(decode_levels(state, &slots, err));
    if (slots.present < slots.count) return BATTEN_OK;
    if (values.size / state->width < slots.count) return bt_pq_too_few_values(err);
    state->room = (bt_buffer){values.data, values.size, bt_retain(page->stored.owner)};
    state->levels.strip->is_view = access->reader->base.source->mapping.data != NULL;
    return BATTEN_OK;
}

static batten_status decode_stretch(decoding *state, const bt_pq_stretch *stretch,
                                    batten_error *err) {
    const bt_pq_page *page = stretch->pages;
    choose_entries(state, stretch);
    if (stretch->count == 1 && !state->plan->room.data && page->codec == BT_CODEC_NONE &&
        is_verbatim(state->access, page)) {
        BT_TRY(start_strip(state, stretch, err));
        BT_TRY(bt_pq_in_page(try_view(state, page, err), page, err));
        if (state->room.data) return make_leaf(state, err);
    }
    BT_TRY(start_strip(state, stretch, err));
    BT_TRY(make_room(state, stretch, err));
    for (; page < stretch->pages + stretch->count; page++) {
        BT_TRY(bt_check_interrupt(err));
        bool is_inflated = page == stretch->pages && state->plan->has_begun;
        BT_TRY(bt_pq_in_page(decode_page(state, page, is_inflated, err), page, err));
    }
    bt_buffer_release(&state->scratch);
    return make_leaf(state, err);
}

static batten_status end_decoding(decoding *state, batten_status status, bt_pq_strip **out) {
    *out = status == BATTEN_OK ? state->levels.strip : NULL;
    if (!*out) bt_release(state->levels.strip);
    bt_buffer_release(&state->room);
    bt_buffer_release(&state->scratch);
    bt_buffer_release(&state->strings.data);
    bt_vec_free(&state->parts.respelled);
    return status;
}

batten_status bt_pq_decode(const bt_pq_access *access, const bt_pq_stretch *stretch,
                           const bt_pq_decode_plan *plan, bt_pq_strip **out, batten_error *err) {
    decoding state = {access, plan, access->column->field, .strings.budget = access->budget};
    return end_decoding(&state, decode_stretch(&state, stretch, err), out);
}

static batten_status decode_layers(decoding *state, bt_pq_page *page, batten_error *err) {
    const bt_pq_access *access = state->access;
    bool is_view = page->codec == BT_CODEC_NONE && is_verbatim(access, page);
    if (bt_pq_page_needs_check(access, page, is_view)) BT_TRY(bt_pq_page_check(page, err));
    BT_TRY(start_strip(state, &(bt_pq_stretch){page, 1}, err));
    BT_TRY(bt_pq_page_open_levels(access, page, &state->scratch, &state->parts, err));
    BT_TRY(decode_levels(state, &(bt_pq_slots){0}, err));
    return bt_pq_levels_finish(&state->levels, err);
}

batten_status bt_pq_decode_layers(const bt_pq_access *access, bt_extent extent, bt_pq_strip **out,
                                  batten_error *err) {
    /* Counting rows passes over many pages and keeps nothing of them. */
    bt_pq_budget passing = {access->budget->limit};
    bt_pq_access own = *access;
    own.budget = &passing;
    decoding state = {&own, &(bt_pq_decode_plan){0}, access->column->field};
    bt_pq_page page;
    batten_status status = load_data_page(access, extent, &page, err);
    if (status == BATTEN_OK) status = bt_pq_in_page(decode_layers(&state, &page, err), &page, err);
    bt_buffer_release(&page.stored);
    return end_decoding(&state, status, out);
}
