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

#if BT_HAS_AVX2_KERNELS
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

enum { WORDS = 64, BATCH = 64 * WORDS, LONG_RUN = 64 };

typedef struct page_state {
    bt_pq_level_decoder *decoder;
    const bt_pq_field *leaf;
    bt_pq_runs repetitions, definitions;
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
    bt_pq_runs_advance(&page->repetitions, count);
    bt_pq_runs_advance(&page->definitions, count);
    return BATTEN_OK;
}

/* The three steps that depend on the processor. The batch's code is compiled once for each set. */
typedef struct primitives {
    /* Widens the low 8 numbers of `width` bits to a byte each. */
    uint64_t (*widen)(uint64_t packed, unsigned width);
    /* One bit for each of 64 bytes. */
    uint64_t (*at_least)(const uint8_t *levels, uint8_t level);
    /* Moves the bits that `mask` selects to the low end. */
    uint64_t (*extract)(uint64_t bits, uint64_t mask);
} primitives;

/* Whole groups, and 32 levels at a time, so they spill over at either end. */
typedef struct level_bytes {
    _Alignas(32) uint8_t room[32 + BATCH + 64];
} level_bytes;

INLINE void widen_groups(const primitives *use, const bt_pq_runs *runs, size_t count,
                         uint8_t *out) {
    const uint8_t *from = runs->packed, *end = out + count;
    unsigned width = runs->width;
    for (out -= runs->phase; out < end && runs->end - from >= 32; out += 32) {
        for (size_t i = 0; i < 32; i += 8, from += width) {
            bt_store_u64(out + i, use->widen(bt_load_u64(from), width));
        }
    }
    for (size_t at = 0; out < end; out += 8, at += width) {
        uint64_t packed = 0;
        memcpy(&packed, from + at, BT_MIN((size_t)(runs->end - from) - at, width));
        bt_store_u64(out, use->widen(packed, width));
    }
}

/* Lends the next `count` levels, with zeros up to the next multiple of 64; NULL on failure. */
INLINE const uint8_t *expand(const primitives *use, bt_pq_runs *stream, size_t count,
                             level_bytes *bytes) {
    bt_pq_runs runs = *stream; /* Stores of bytes could alias the original. */
    uint8_t *first = bytes->room + 32, *end = first + count;
    for (uint8_t *out = first; out < end;) {
        if (!bt_pq_runs_ready(&runs)) return NULL;
        size_t taken = BT_MIN(runs.left, (size_t)(end - out));
        if (runs.packed) {
            widen_groups(use, &runs, taken, out);
        } else if (taken <= 32) {
            memset(out, (int)runs.value, 32);
        } else {
            memset(out, (int)runs.value, taken);
        }
        bt_pq_runs_advance(&runs, taken);
        out += taken;
    }
    memset(end, 0, 64);
    *stream = runs;
    return first;
}

typedef struct batch {
    const uint8_t *repetitions, *definitions;
    size_t words;
    uint64_t slots[WORDS];
    size_t slot_count;
} batch;

INLINE size_t count_bits(const uint64_t *words, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += (size_t)__builtin_popcountll(words[i]);
    return total;
}

INLINE bool any_above(const primitives *use, const uint8_t *levels, size_t words, uint8_t most) {
    uint64_t found = 0;
    for (size_t i = 0; most < UINT8_MAX && i < words; i++) {
        found |= use->at_least(levels + 64 * i, (uint8_t)(most + 1));
    }
    return found != 0;
}

/* The bitmap has a margin. */
INLINE void append_bits(uint8_t *bitmap, size_t at, uint64_t bits) {
    uint8_t *first = bitmap + at / 8;
    unsigned shift = at % 8;
    uint64_t kept = shift > 0 ? *first & ((1U << shift) - 1) : 0;
    bt_store_u64(first, kept | bits << shift);
    first[8] = (uint8_t)(bits >> 1 >> (63 - shift));
}

/* Sets `*valid_count` to the number of slots that are not null. */
INLINE batten_status add_validity(const primitives *use, const bt_pq_level_decoder *decoder,
                                  const batch *levels, bt_pq_nesting *nesting, size_t *valid_count,
                                  batten_error *err) {
    *valid_count = levels->slot_count;
    if (nesting->field->valid_level == nesting->field->slot_level) return BATTEN_OK;
    uint64_t valid[WORDS];
    for (size_t i = 0; i < levels->words; i++) {
        valid[i] = levels->slots[i] &
                   use->at_least(levels->definitions + 64 * i, nesting->field->valid_level);
    }
    *valid_count = count_bits(valid, levels->words);
    if (*valid_count == levels->slot_count && !nesting->validity.data) return BATTEN_OK;
    BT_TRY(reserve_validity(decoder, nesting, levels->slot_count, err));
    uint8_t *bitmap = bt_pq_writable(&nesting->validity);
    for (size_t i = 0, at = (size_t)nesting->length; i < levels->words; i++) {
        append_bits(bitmap, at, use->extract(valid[i], levels->slots[i]));
        at += (size_t)__builtin_popcountll(levels->slots[i]);
    }
    return BATTEN_OK;
}

/* Six at a time whatever their number, as a loop that ends at random mispredicts. The offsets that
 * are too many land in the margin, or under the next word's. */
INLINE void store_offsets(size_t width, const batch *levels, const uint64_t *elements,
                          bt_pq_nesting *nesting) {
    uint8_t *out = (uint8_t *)bt_pq_writable(&nesting->offsets) + (size_t)nesting->length * width;
    int64_t before = nesting[1].length;
    for (size_t i = 0; i < levels->words; i++) {
        uint64_t slots = levels->slots[i], inner = elements[i];
        uint8_t *end = out + (size_t)__builtin_popcountll(slots) * width;
        for (; out < end; out += 6 * width) {
            for (int64_t k = 0; k < 6; k++, slots &= slots - 1) {
                uint64_t below = ~slots & (slots - 1);
                bt_store_integer(out, width, k, before + __builtin_popcountll(inner & below));
            }
        }
        out = end;
        before += __builtin_popcountll(inner);
    }
}

/* Adds a list's offsets, and turns the batch's slots into those of its elements. */
INLINE batten_status add_offsets(const primitives *use, const bt_pq_level_decoder *decoder,
                                 batch *levels, bt_pq_nesting *nesting, batten_error *err) {
    const bt_pq_field *list = nesting->field;
    uint64_t elements[WORDS], stray = 0, carry = was_in_list(decoder, list, levels->definitions[0]);
    for (size_t i = 0; i < levels->words; i++) {
        const uint8_t *repetitions = levels->repetitions + 64 * i;
        uint64_t inside = use->at_least(levels->definitions + 64 * i, nesting[1].field->slot_level);
        uint64_t deeper = use->at_least(repetitions, (uint8_t)(list->list_depth + 2));
        uint64_t continues = use->at_least(repetitions, (uint8_t)(list->list_depth + 1));
        stray |= continues & (inside ^ (inside << 1 | carry));
        carry = inside >> 63;
        elements[i] = inside & ~deeper;
    }
    if (stray != 0) return misplaced(err);
    BT_TRY(reserve_offsets(decoder, nesting, levels->slot_count, err));
    if (nesting->offset_width == 4) {
        store_offsets(4, levels, elements, nesting);
    } else {
        store_offsets(8, levels, elements, nesting);
    }
    memcpy(levels->slots, elements, levels->words * sizeof *elements);
    levels->slot_count = count_bits(elements, levels->words);
    return BATTEN_OK;
}

INLINE batten_status add_batch(const primitives *use, page_state *page, size_t count,
                               batten_error *err) {
    bt_pq_level_decoder *decoder = page->decoder;
    level_bytes repetitions, definitions;
    batch levels;
    levels.repetitions = expand(use, &page->repetitions, count, &repetitions);
    levels.definitions = expand(use, &page->definitions, count, &definitions);
    if (!levels.repetitions || !levels.definitions) return malformed(err);
    levels.words = (count + 63) / 64;
    if (any_above(use, levels.repetitions, levels.words, page->leaf->list_depth) ||
        any_above(use, levels.definitions, levels.words, page->leaf->valid_level)) {
        return out_of_range(err);
    }
    for (size_t i = 0; i < levels.words; i++) {
        uint64_t in_batch = count - 64 * i < 64 ? (UINT64_C(1) << count % 64) - 1 : UINT64_MAX;
        levels.slots[i] = in_batch & ~use->at_least(levels.repetitions + 64 * i, 1);
    }
    levels.slot_count = count_bits(levels.slots, levels.words);

    size_t valid_count = 0;
    for (size_t i = 0; i < decoder->decoded->depth; i++) {
        bt_pq_nesting *nesting = &decoder->decoded->nesting[i];
        size_t added = levels.slot_count;
        BT_TRY(add_validity(use, decoder, &levels, nesting, &valid_count, err));
        if (nesting->offset_width > 0) BT_TRY(add_offsets(use, decoder, &levels, nesting, err));
        nesting->length += (int64_t)added;
    }
    page->present += valid_count;
    decoder->last_definition = levels.definitions[count - 1];
    return BATTEN_OK;
}

#define EACH_BYTE UINT64_C(0x0101010101010101)

static inline uint64_t widen_portable(uint64_t packed, unsigned width) {
    uint64_t four = (UINT64_C(1) << 4 * width) - 1;
    uint64_t two = ((UINT64_C(1) << 2 * width) - 1) * 0x0000000100000001;
    uint64_t one = ((UINT64_C(1) << width) - 1) * 0x0001000100010001;
    packed = (packed & four) | (packed >> 4 * width & four) << 32;
    packed = (packed & two) | (packed >> 2 * width & two) << 16;
    return (packed & one) | (packed >> width & one) << 8;
}

static inline uint64_t at_least_portable(const uint8_t *levels, uint8_t level) {
    uint8_t flags[64];
    for (size_t i = 0; i < 64; i++) flags[i] = levels[i] >= level;
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 8) {
        bits |= bt_load_u64(flags + i) * 0x0102040810204080 >> 56 << i;
    }
    return bits;
}

static inline uint64_t extract_portable(uint64_t bits, uint64_t mask) {
    if (mask == UINT64_MAX) return bits;
    uint64_t kept = 0;
    for (unsigned i = 0; mask != 0; i++, mask &= mask - 1) {
        kept |= (bits >> __builtin_ctzll(mask) & 1) << i;
    }
    return kept;
}

static batten_status add_batch_portable(page_state *page, size_t count, batten_error *err) {
    static const primitives portable = {widen_portable, at_least_portable, extract_portable};
    return add_batch(&portable, page, count, err);
}

#if BT_HAS_AVX2_KERNELS

BT_TARGET_AVX2 static inline uint64_t widen_avx2(uint64_t packed, unsigned width) {
    return _pdep_u64(packed, ((UINT64_C(1) << width) - 1) * EACH_BYTE);
}

BT_TARGET_AVX2 static inline uint64_t at_least_avx2(const uint8_t *levels, uint8_t level) {
    __m256i least = _mm256_set1_epi8((char)level);
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 32) {
        __m256i half = _mm256_loadu_si256((const void *)(levels + i));
        __m256i reaches = _mm256_cmpeq_epi8(_mm256_max_epu8(half, least), half);
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(reaches) << i;
    }
    return bits;
}

BT_TARGET_AVX2 static inline uint64_t extract_avx2(uint64_t bits, uint64_t mask) {
    return _pext_u64(bits, mask);
}

BT_TARGET_AVX2 static batten_status add_batch_avx2(page_state *page, size_t count,
                                                   batten_error *err) {
    static const primitives avx2 = {widen_avx2, at_least_avx2, extract_avx2};
    return add_batch(&avx2, page, count, err);
}

#endif

static batten_status add_any_batch(page_state *page, size_t count, batten_error *err) {
#if BT_HAS_AVX2_KERNELS
    if (bt_cpu_has_avx2()) return add_batch_avx2(page, count, err);
#endif
    return add_batch_portable(page, count, err);
}

static bt_pq_runs level_runs(batten_bytes bytes, uint8_t most, size_t count) {
    if (most == 0) return (bt_pq_runs){.left = count};
    return bt_pq_runs_over(bytes, bt_pq_bit_width(most));
}

batten_status bt_pq_levels_decode(bt_pq_level_decoder *decoder, bt_pq_levels levels,
                                  size_t *present, batten_error *err) {
    const bt_pq_field *leaf = bt_pq_leaf_nesting(decoder->decoded)->field;
    page_state page = {decoder, leaf,
                       level_runs(levels.repetitions, leaf->list_depth, levels.count),
                       level_runs(levels.definitions, leaf->valid_level, levels.count)};
    /* Batches start small, since a few odd levels often stand between two long runs. */
    size_t batch_size = 64;
    for (size_t left = levels.count, taken; left > 0; left -= taken) {
        if (!bt_pq_runs_ready(&page.repetitions) || !bt_pq_runs_ready(&page.definitions)) {
            return malformed(err);
        }
        taken = BT_MIN(left, BT_MIN(page.repetitions.left, page.definitions.left));
        if (!page.repetitions.packed && !page.definitions.packed &&
            taken >= BT_MIN(left, LONG_RUN)) {
            BT_TRY(add_run(&page, taken, err));
            batch_size = 64;
        } else {
            taken = BT_MIN(left, batch_size);
            BT_TRY(add_any_batch(&page, taken, err));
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
    bt_pq_runs runs = level_runs(levels.definitions, leaf->valid_level, levels.count);
    *out = 0;
    for (size_t left = levels.count, taken; left > 0; left -= taken) {
        if (!bt_pq_runs_ready(&runs)) return false;
        taken = BT_MIN(left, runs.left);
        if (!runs.packed) {
            if (runs.value >= leaf->slot_level) *out += taken;
            bt_pq_runs_advance(&runs, taken);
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
