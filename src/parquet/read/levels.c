/* Where both streams repeat a level, a whole run is one step. Elsewhere a batch of levels becomes
 * bytes, and then masks of one bit a level:
 *
 * - A field has a slot where the repetition is at most its list depth, and the definition at least
 *   its slot level.
 * - Its validity is the mask of `definition >= valid_level`, extracted at those slots.
 * - A list's offset is the number of its elements' slots before its own.
 * - A level that continues a list agrees with the one before on whether the list has elements. If
 *   it has none, the level means nothing: DuckDB writes such for a null array of fixed size. */
#include "parquet/read/levels.h"

#include "base/cpu.h"
#include "parquet/read/runs.h"

enum { BATCH = BT_PQ_LEVEL_BATCH, WORDS = BATCH / 64, LONG_RUN = 64 };

typedef struct page_state {
    bt_pq_level_decoder *decoder;
    const bt_pq_field *leaf;
    bt_rle repetitions, definitions;
    size_t present;
} page_state;

static batten_status malformed(batten_error *err) {
    return bt_corrupt(err, "its levels are cut short or malformed");
}

static batten_status out_of_range(batten_error *err) {
    return bt_corrupt(err, "a level is greater than the schema allows");
}

static batten_status misplaced(batten_error *err) {
    return bt_corrupt(err, "its levels continue a list that is null or empty");
}

static uint64_t room_for(const bt_pq_level_decoder *decoder, const bt_pq_nesting *nesting,
                         size_t more) {
    uint64_t needed = (uint64_t)nesting->length + more;
    return nesting->field->list_depth == 0 ? BT_MAX(needed, decoder->expected_rows) : needed;
}

/* Starts the bitmap if there is none yet. */
static batten_status reserve_validity(const bt_pq_level_decoder *decoder, bt_pq_nesting *nesting,
                                      size_t more, batten_error *err) {
    bool is_new = !nesting->validity.data;
    size_t used = bt_bitmap_size(nesting->length);
    uint64_t needed = room_for(decoder, nesting, more) / 8 + 1;
    BT_TRY(bt_pq_grow(decoder->budget, &nesting->validity, used, needed, err));
    if (is_new) memset(bt_pq_writable(&nesting->validity), 0xFF, used);
    return BATTEN_OK;
}

static batten_status reserve_offsets(const bt_pq_level_decoder *decoder, bt_pq_nesting *nesting,
                                     size_t more, batten_error *err) {
    size_t width = nesting->offset_width;
    return bt_pq_grow(decoder->budget, &nesting->offsets, (size_t)nesting->length * width,
                      (room_for(decoder, nesting, more) + 1) * width, err);
}

/* Whether the level before `definition` had an element in the list. Before the decoder's first
 * level that is not known, and is taken to be the same as for this one. */
static bool was_in_list(const bt_pq_level_decoder *decoder, const bt_pq_field *list,
                        uint32_t definition) {
    return (decoder->has_begun ? decoder->last_definition : definition) > list->valid_level;
}

static batten_status add_run_to_nesting(const bt_pq_level_decoder *decoder, bt_pq_nesting *nesting,
                                        uint32_t definition, size_t count, batten_error *err) {
    bool is_valid = definition >= nesting->field->valid_level;
    if (!is_valid || nesting->validity.data) {
        BT_TRY(reserve_validity(decoder, nesting, count, err));
        bt_bits_fill(bt_pq_writable(&nesting->validity), nesting->length, (int64_t)count, is_valid);
    }
    if (nesting->offset_width > 0) {
        BT_TRY(reserve_offsets(decoder, nesting, count, err));
        int64_t step = definition > nesting->field->valid_level, first = nesting[1].length;
        for (int64_t i = 0; i < (int64_t)count; i++) {
            bt_store_integer(bt_pq_writable(&nesting->offsets), nesting->offset_width,
                             nesting->length + i, first + i * step);
        }
    }
    nesting->length += (int64_t)count;
    return BATTEN_OK;
}

static batten_status add_run(page_state *page, size_t count, batten_error *err) {
    bt_pq_level_decoder *decoder = page->decoder;
    uint32_t repetition = page->repetitions.value, definition = page->definitions.value;
    if (repetition > page->leaf->list_depth || definition > page->leaf->valid_level) {
        return out_of_range(err);
    }
    for (size_t i = 0; i < decoder->decoded->depth; i++) {
        bt_pq_nesting *nesting = &decoder->decoded->nesting[i];
        const bt_pq_field *field = nesting->field;
        if (repetition <= field->list_depth && definition >= field->slot_level) {
            BT_TRY(add_run_to_nesting(decoder, nesting, definition, count, err));
        } else if (nesting->offset_width > 0 && repetition > field->list_depth &&
                   (definition > field->valid_level) != was_in_list(decoder, field, definition)) {
            return misplaced(err);
        }
    }
    if (definition == page->leaf->valid_level) page->present += count;
    decoder->last_definition = (uint8_t)definition;
    bt_rle_advance(&page->repetitions, count);
    bt_rle_advance(&page->definitions, count);
    return BATTEN_OK;
}

/* Up to BATCH levels of each kind, a byte for each, and zeros up to a multiple of 64. */
typedef struct batch {
    const bt_kernels *kernels;
    const uint8_t *repetitions, *definitions;
    size_t words;
    uint64_t slots[WORDS]; /* Which levels give a slot to the field that is being decoded. */
    size_t slot_count;
} batch;

batten_status bt_pq_levels_expand(bt_rle *runs, size_t count, bt_pq_level_bytes *room,
                                  const uint8_t **out, batten_error *err) {
    BT_ASSERT(count <= BATCH);
    uint8_t *first = room->bytes + 32;
    *out = first;
    if (!bt_cpu_kernels()->expand_rle(runs, count, first)) return malformed(err);
    memset(first + count, 0, 64);
    return BATTEN_OK;
}

static void mask_at_least(const batch *levels, const uint8_t *stream, int least, uint64_t *out) {
    levels->kernels->mask_at_least(stream, levels->words, (uint8_t)least, out);
}

static size_t count_bits(const batch *levels, const uint64_t *mask) {
    return levels->kernels->count_bits(mask, levels->words);
}

static bool any_above(const batch *levels, const uint8_t *stream, uint8_t most) {
    if (most == 0 || most == UINT8_MAX) return false; /* Not stored, or nothing is greater. */
    uint64_t above[WORDS], found = 0;
    mask_at_least(levels, stream, most + 1, above);
    for (size_t i = 0; i < levels->words; i++) found |= above[i];
    return found != 0;
}

/* Sets `*valid_count` to the number of slots that are not null. */
static batten_status add_validity(const bt_pq_level_decoder *decoder, const batch *levels,
                                  bt_pq_nesting *nesting, size_t *valid_count, batten_error *err) {
    *valid_count = levels->slot_count;
    if (nesting->field->valid_level == nesting->field->slot_level) return BATTEN_OK;
    uint64_t valid[WORDS];
    mask_at_least(levels, levels->definitions, nesting->field->valid_level, valid);
    for (size_t i = 0; i < levels->words; i++) valid[i] &= levels->slots[i];
    *valid_count = count_bits(levels, valid);
    if (*valid_count == levels->slot_count && !nesting->validity.data) return BATTEN_OK;
    BT_TRY(reserve_validity(decoder, nesting, levels->slot_count, err));
    levels->kernels->append_selected(valid, levels->slots, levels->words,
                                     bt_pq_writable(&nesting->validity), (size_t)nesting->length);
    return BATTEN_OK;
}

/* Adds a list's offsets, and turns the batch's slots into those of its elements. */
static batten_status add_offsets(const bt_pq_level_decoder *decoder, batch *levels,
                                 bt_pq_nesting *nesting, batten_error *err) {
    const bt_pq_field *list = nesting->field;
    uint64_t elements[WORDS], deeper[WORDS], continues[WORDS];
    bool has_inner_list =
        bt_pq_leaf_nesting(decoder->decoded)->field->list_depth > list->list_depth + 1;
    mask_at_least(levels, levels->definitions, nesting[1].field->slot_level, elements);
    if (has_inner_list) mask_at_least(levels, levels->repetitions, list->list_depth + 2, deeper);
    mask_at_least(levels, levels->repetitions, list->list_depth + 1, continues);
    uint64_t stray = 0, carry = was_in_list(decoder, list, levels->definitions[0]);
    for (size_t i = 0; i < levels->words; i++) {
        uint64_t inside = elements[i];
        stray |= continues[i] & (inside ^ (inside << 1 | carry));
        carry = inside >> 63;
        if (has_inner_list) elements[i] = inside & ~deeper[i];
    }
    if (stray != 0) return misplaced(err);
    BT_TRY(reserve_offsets(decoder, nesting, levels->slot_count, err));
    uint8_t *offsets = (uint8_t *)bt_pq_writable(&nesting->offsets) +
                       (size_t)nesting->length * nesting->offset_width;
    levels->kernels->store_ranks(elements, levels->slots, levels->words, nesting[1].length,
                                 nesting->offset_width, offsets);
    memcpy(levels->slots, elements, levels->words * sizeof *elements);
    levels->slot_count = count_bits(levels, elements);
    return BATTEN_OK;
}

static batten_status add_batch(page_state *page, size_t count, batten_error *err) {
    BT_ASSERT(count > 0 && count <= BATCH);
    bt_pq_level_decoder *decoder = page->decoder;
    bt_pq_level_bytes repetitions, definitions;
    batch levels;
    levels.kernels = bt_cpu_kernels();
    levels.words = (count + 63) / 64;
    BT_TRY(bt_pq_levels_expand(&page->repetitions, count, &repetitions, &levels.repetitions, err));
    BT_TRY(bt_pq_levels_expand(&page->definitions, count, &definitions, &levels.definitions, err));
    if (any_above(&levels, levels.repetitions, page->leaf->list_depth) ||
        any_above(&levels, levels.definitions, page->leaf->valid_level)) {
        return out_of_range(err);
    }
    /* A top-level field has a slot wherever a row starts. */
    mask_at_least(&levels, levels.repetitions, 1, levels.slots);
    for (size_t i = 0; i < levels.words; i++) levels.slots[i] = ~levels.slots[i];
    if (count % 64 != 0) levels.slots[count / 64] &= (UINT64_C(1) << count % 64) - 1;
    levels.slot_count = count_bits(&levels, levels.slots);

    size_t valid_count = 0;
    for (size_t i = 0; i < decoder->decoded->depth; i++) {
        bt_pq_nesting *nesting = &decoder->decoded->nesting[i];
        size_t added = levels.slot_count;
        BT_TRY(add_validity(decoder, &levels, nesting, &valid_count, err));
        if (nesting->offset_width > 0) BT_TRY(add_offsets(decoder, &levels, nesting, err));
        nesting->length += (int64_t)added;
    }
    page->present += valid_count;
    decoder->last_definition = levels.definitions[count - 1];
    return BATTEN_OK;
}

bt_rle bt_pq_level_runs(bt_pq_levels levels, batten_bytes stream, uint8_t most) {
    if (most == 0) return (bt_rle){.left = levels.count};
    if (!levels.are_bytes) return bt_rle_over(stream, bt_pq_bit_width(most));
    const uint8_t *end = stream.data + stream.size; /* Bytes are one bit-packed run of width 8. */
    return (bt_rle){end, end, 8, stream.size, .packed = stream.data};
}

batten_status bt_pq_levels_decode(bt_pq_level_decoder *decoder, bt_pq_levels levels,
                                  size_t *present, batten_error *err) {
    const bt_pq_field *leaf = bt_pq_leaf_nesting(decoder->decoded)->field;
    page_state page = {decoder, leaf,
                       bt_pq_level_runs(levels, levels.repetitions, leaf->list_depth),
                       bt_pq_level_runs(levels, levels.definitions, leaf->valid_level)};
    /* Batches start small, since a few odd levels often stand between two long runs. */
    size_t batch_size = 64;
    for (size_t left = levels.count, taken; left > 0; left -= taken) {
        if (!bt_rle_ready(&page.repetitions) || !bt_rle_ready(&page.definitions)) {
            return malformed(err);
        }
        taken = BT_MIN(left, BT_MIN(page.repetitions.left, page.definitions.left));
        if (!page.repetitions.packed && !page.definitions.packed &&
            taken >= BT_MIN(left, LONG_RUN)) {
            BT_TRY(add_run(&page, taken, err));
            batch_size = 64;
        } else {
            taken = BT_MIN(left, batch_size);
            BT_TRY(add_batch(&page, taken, err));
            batch_size = BT_MIN(2 * batch_size, BATCH);
        }
        decoder->has_begun = true;
    }
    *present = page.present;
    return BATTEN_OK;
}

batten_status bt_pq_levels_finish(bt_pq_level_decoder *decoder, batten_error *err) {
    decoder->expected_rows = 0;
    for (size_t i = 0; i < decoder->decoded->depth; i++) {
        bt_pq_nesting *nesting = &decoder->decoded->nesting[i];
        const bt_pq_field *field = nesting->field;
        if (nesting->validity.data) {
            nesting->validity.size = bt_bitmap_size(nesting->length);
            /* Nulls that no parent's null explains, in a field that may have none. */
            if (!field->schema->nullable && field->parent->valid_level == field->slot_level) {
                return bt_corrupt(err, "a map has a null key");
            }
        }
        if (nesting->offset_width == 0) continue;
        BT_TRY(reserve_offsets(decoder, nesting, 0, err));
        bt_store_integer(bt_pq_writable(&nesting->offsets), nesting->offset_width, nesting->length,
                         nesting[1].length);
        nesting->offsets.size = (size_t)(nesting->length + 1) * nesting->offset_width;
    }
    return BATTEN_OK;
}

bool bt_pq_levels_count_slots(const bt_pq_field *leaf, bt_pq_levels levels, size_t *out) {
    if (levels.definitions.size > levels.count / LONG_RUN) return false;
    bt_rle runs = bt_pq_level_runs(levels, levels.definitions, leaf->valid_level);
    *out = 0;
    for (size_t left = levels.count, taken; left > 0; left -= taken) {
        if (!bt_rle_ready(&runs)) return false;
        taken = BT_MIN(left, runs.left);
        if (!runs.packed) {
            if (runs.value >= leaf->slot_level) *out += taken;
            bt_rle_advance(&runs, taken);
            continue;
        }
        taken = BT_MIN(taken, BT_PQ_BATCH);
        bt_pq_batch room;
        const uint32_t *definitions = bt_pq_runs_read(&runs, taken, &room);
        for (size_t i = 0; definitions && i < taken; i++)
            *out += definitions[i] >= leaf->slot_level;
    }
    return true;
}
