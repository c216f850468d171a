#include "parquet/write/dictionary_encoding.h"

#include "base/interrupt.h"
#include "parquet/write/bloom.h"
#include "parquet/write/dictionary.h"
#include "parquet/write/plain.h"

enum {
    VALUES_BETWEEN_CHECKS = 2048,
    VALUES_TO_SHOW_A_TREND = 16384,
    MIN_DICTIONARY_VALUES = 16 /* Fewer values cannot pay for a dictionary page's header. */
};
/* A chunk's indices stay in memory until its dictionary is complete, and one thread makes them
 * all. So a chunk that is larger than this gets no dictionary. */
#define MAX_DICTIONARY_CHUNK_SIZE (512 * BT_MIB)

bool bt_pqw_may_use_dictionary(const bt_pqw_chunk *chunk) {
    const bt_pqw_column *column = chunk->column;
    if (column->is_categorical) return true;
    return !column->options->no_dictionary && column->conversion != BT_PQW_NO_VALUES &&
           column->physical != BT_PQ_BOOLEAN && chunk->encoding == BT_PQ_PLAIN &&
           chunk->value_count >= MIN_DICTIONARY_VALUES &&
           chunk->estimated_size <= MAX_DICTIONARY_CHUNK_SIZE;
}

typedef struct dictionary_encoder {
    bt_pqw_chunk *chunk;
    bt_pqw_scratch *scratch;
    bt_pqw_dictionary dictionary;
    uint64_t seen;
    size_t halfway_count; /* The entries when `seen` was last a power of two. */
    bool gave_up;
    bt_vec indices;   /* Of the current page. */
    bt_vec last_page; /* A uint32_t for each entry: the last page that used it, plus one. */

    const batten_array *categories; /* The current Arrow dictionary. */
    bt_vec category_indices;        /* For each of its entries, the uint32_t index in ours. */
    size_t most_categories;         /* How many the Arrow index type can number. */
} dictionary_encoder;

static uint32_t *resize(bt_vec *numbers, size_t count) {
    numbers->size = 0;
    return (uint32_t *)(void *)bt_vec_extend(numbers, count * sizeof(uint32_t));
}

/* ---- Categories ----
 *
 * Readers take the dictionary page as the column's categories. So all the entries of an Arrow
 * dictionary are stored, in order, even those that no row uses. */

static bool is_same_array(const batten_array *a, const batten_array *b) {
    return a == b || (b && a->length == b->length && a->offset == b->offset &&
                      a->values.data == b->values.data && a->offsets.data == b->offsets.data &&
                      a->validity.data == b->validity.data && a->block_count == 0);
}

static batten_status add_categories(dictionary_encoder *state, const batten_array *array,
                                    batten_error *err) {
    const batten_array *categories = array->children[0];
    if (is_same_array(categories, state->categories)) return BATTEN_OK;
    state->categories = categories;
    size_t index_bits = 8 * bt_value_width(array->schema) - bt_is_signed(array->schema->index_type);
    state->most_categories = (size_t)1 << BT_MIN(index_bits, 32);
    size_t count = BT_MIN((size_t)categories->length, state->most_categories);
    uint32_t *indices = resize(&state->category_indices, count);
    if (!indices) return bt_no_memory(err);
    bt_vec *plain = &state->scratch->plain;
    for (size_t i = 0; i < count; i++) {
        if (bt_array_is_null(categories, (int64_t)i)) continue;
        batten_bytes category = bt_array_bytes_at(categories, (int64_t)i);
        if (category.size > INT32_MAX) {
            return bt_fail(err, BATTEN_LIMIT, "a category takes more than 2 GiB");
        }
        plain->size = 0;
        bt_pqw_put_byte_array(plain, category);
        if (!bt_vec_reserve(plain, sizeof(uint64_t))) return bt_no_memory(err);
        const uint8_t *cursor = plain->data;
        BT_TRY(bt_pqw_dictionary_add(&state->dictionary, &cursor, 1, &indices[i], err));
    }
    return BATTEN_OK;
}

static const batten_array *categorical_array(const bt_pqw_column *column,
                                             const batten_array *rows) {
    bt_pqw_slice slice = {rows};
    for (;;) {
        const batten_array *array = slice.array;
        if (bt_pqw_is_indirect(&slice)) {
            slice.array = array->children[array->schema->child_count - 1];
        } else if (slice.depth < column->leaf_depth) {
            slice.array = array->children[column->path[slice.depth++].child];
        } else {
            return array;
        }
    }
}

static batten_status index_categories(dictionary_encoder *state, uint32_t *indices,
                                      batten_error *err) {
    const bt_vec *runs = &state->scratch->shredder.values;
    for (size_t i = 0; i < BT_VEC_COUNT(runs, bt_run); i++) {
        bt_run run = BT_VEC_ITEMS(runs, bt_run)[i];
        BT_TRY(add_categories(state, run.array, err));
        const uint32_t *mapping = BT_VEC_ITEMS(&state->category_indices, uint32_t);
        size_t width = bt_value_width(run.array->schema);
        const uint8_t *given = bt_pqw_run_bytes(&run, width).data;
        uint64_t unsigned_bits = UINT64_MAX >> (64 - 8 * width);
        for (int64_t k = 0; k < run.count; k++) {
            *indices++ = mapping[(uint64_t)bt_load_signed(given, width, k) & unsigned_bits];
        }
    }
    return BATTEN_OK;
}

/* ---- Pages ---- */

/* Sorted keys repeat a few times and never again. That shows, each time that the values seen have
 * doubled, in the entries having doubled too. */
static bool grows_without_end(dictionary_encoder *state) {
    if (__builtin_popcountll(state->seen) != 1) return false;
    size_t count = state->dictionary.count, before = state->halfway_count;
    state->halfway_count = count;
    return state->seen >= VALUES_TO_SHOW_A_TREND && count >= 2 * before - before / 32 &&
           bt_pqw_dictionary_would_outgrow(&state->dictionary, state->seen,
                                           state->chunk->value_count);
}

static batten_status index_values(dictionary_encoder *state, const uint8_t *plain, size_t count,
                                  uint32_t *indices, batten_error *err) {
    for (size_t done = 0; done < count && !state->gave_up;) {
        size_t step =
            BT_MIN(count - done, VALUES_BETWEEN_CHECKS - state->seen % VALUES_BETWEEN_CHECKS);
        BT_TRY(bt_pqw_dictionary_add(&state->dictionary, &plain, step, indices + done, err));
        done += step;
        state->seen += step;
        /* Judge the dictionary only after many values, or many bytes: a small sample says little
         * about the rest. */
        if (state->seen % VALUES_BETWEEN_CHECKS == 0 || state->dictionary.plain.size > BT_MIB) {
            state->gave_up = grows_without_end(state) ||
                             !bt_pqw_dictionary_is_promising(&state->dictionary, state->seen,
                                                             state->chunk->value_count);
        }
    }
    return BATTEN_OK;
}

/* Finds a page's bounds from the distinct entries that it uses, since comparing byte arrays is too
 * slow to do for every value. */
static batten_status find_bounds_of_entries(dictionary_encoder *state, size_t number,
                                            const uint32_t *indices, size_t count,
                                            batten_error *err) {
    size_t wanted = state->dictionary.count * sizeof(uint32_t);
    bt_vec_append_zeros(&state->last_page, wanted - state->last_page.size);
    BT_TRY(bt_vec_check(&state->last_page, err));
    uint32_t *last_page = BT_VEC_ITEMS(&state->last_page, uint32_t);
    bt_vec *used = &state->scratch->plain;
    size_t used_count = used->size = 0;
    for (size_t i = 0; i < count; i++) {
        if (last_page[indices[i]] == number + 1) continue;
        last_page[indices[i]] = (uint32_t)number + 1;
        bt_pqw_put_byte_array(used, bt_pqw_dictionary_entry(&state->dictionary, indices[i]));
        used_count++;
    }
    BT_TRY(bt_vec_check(used, err));
    bt_pqw_find_bounds(state->chunk->column, used->data, used_count,
                       &bt_pqw_page_at(state->chunk, number)->statistics);
    return BATTEN_OK;
}

static batten_status encode_page(dictionary_encoder *state, size_t number, batten_error *err) {
    const bt_pqw_column *column = state->chunk->column;
    bt_pqw_page *page = bt_pqw_page_at(state->chunk, number);
    BT_TRY(bt_pqw_page_shred(state->chunk, page, state->scratch, &page->body, err));
    size_t count = (size_t)state->scratch->shredder.value_count;
    uint32_t *indices = resize(&state->indices, count);
    if (!indices) return bt_no_memory(err);
    const uint8_t *plain = NULL;
    if (column->is_categorical) {
        BT_TRY(index_categories(state, indices, err));
    } else {
        BT_TRY(bt_pqw_page_values(state->scratch, &plain, err));
        BT_TRY(index_values(state, plain, count, indices, err));
        if (state->gave_up) return BATTEN_OK;
        if (column->physical == BT_PQ_BYTE_ARRAY)
            page->string_bytes = (int64_t)(state->scratch->plain.size - count * sizeof(uint32_t));
    }
    if (column->physical == BT_PQ_BYTE_ARRAY) {
        BT_TRY(find_bounds_of_entries(state, number, indices, count, err));
    } else {
        bt_pqw_find_bounds(column, plain, count, &page->statistics);
    }
    /* Some readers mishandle a width of zero. */
    unsigned width = bt_pq_bit_width(BT_MAX(state->dictionary.count, 2) - 1);
    bt_pqw_put_indices(indices, count, width, &page->body);
    return bt_vec_check(&page->body, err);
}

static batten_status encode_chunk(dictionary_encoder *state, bt_pqw_rows rows, batten_error *err) {
    bt_pqw_chunk *chunk = state->chunk;
    bool is_categorical = chunk->column->is_categorical;
    for (size_t i = 0; is_categorical && i < rows.count; i++) {
        BT_TRY(add_categories(state, categorical_array(chunk->column, rows.arrays[i]), err));
        chunk->has_too_many_categories = state->dictionary.count > state->most_categories;
        if (chunk->has_too_many_categories) return BATTEN_OK;
    }
    for (size_t i = 0; i < bt_pqw_page_count(chunk) && !state->gave_up; i++) {
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(encode_page(state, i, err));
    }
    bool pays = !state->gave_up && state->seen > 0 &&
                bt_pqw_dictionary_is_promising(&state->dictionary, state->seen, state->seen);
    if (is_categorical || pays) {
        size_t count = state->dictionary.count;
        BT_TRY(bt_pqw_chunk_add_dictionary(chunk, &state->dictionary.plain, count, err));
        bt_pqw_page *page = bt_pqw_page_at(chunk, 0);
        return bt_pqw_hash_values(chunk->column, page->body.data, count, page, err);
    }
    for (size_t i = 0; i < bt_pqw_page_count(chunk); i++) {
        bt_vec_free(&bt_pqw_page_at(chunk, i)->body);
    }
    return BATTEN_OK;
}

batten_status bt_pqw_dictionary_encode(bt_pqw_chunk *chunk, bt_pqw_rows rows,
                                       bt_pqw_scratch *scratch, batten_error *err) {
    BT_ASSERT(chunk->encoding == BT_PQ_PLAIN && !chunk->is_mappable);
    dictionary_encoder state = {chunk, scratch, .dictionary = {.width = chunk->column->width}};
    batten_status status = encode_chunk(&state, rows, err);
    bt_pqw_dictionary_free(&state.dictionary);
    bt_vec_free(&state.indices);
    bt_vec_free(&state.last_page);
    bt_vec_free(&state.category_indices);
    return status;
}
