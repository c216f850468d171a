#include "parquet/read/choice.h"

#include "base/cpu.h"
#include "base/search.h"

/* ---- Pages ---- */

static bt_pq_choice choice_of_page(const bt_pq_page_index *index, size_t page, int64_t shift) {
    const bt_pq_page_entry *entry = &index->pages[page];
    int64_t first_row = entry->first_row;
    return (bt_pq_choice){
        page, {shift + first_row, entry[1].first_row - first_row}, entry->starts_inside_row};
}

/* How many of the range's wanted rows come before `row`, which is counted within the file. */
static size_t rank_of(const bt_row_range *range, int64_t shift, int64_t row) {
    if (!range->chosen) return (size_t)BT_MAX(BT_MIN(row - shift - range->start, range->count), 0);
    if (range->chosen[0] >= row) return 0;
    return bt_last_at_most(range->chosen, range->chosen_count, row - 1) + 1;
}

batten_status bt_pq_list_choices(const bt_pq_chunk_source *chunk, bt_pq_page_index *index,
                                 const bt_row_range *range, bt_vec *out, batten_error *err) {
    int64_t shift = chunk->reader->base.row_starts[chunk->row_group];
    size_t total = bt_wanted_row_count(range), page = 0;
    BT_TRY(bt_pq_page_index_count(chunk, index, range->start + range->count, err));
    for (size_t next = 0; next < total;) {
        int64_t row = range->chosen ? range->chosen[next] - shift : range->start + (int64_t)next;
        if (row >= index->pages[page + 1].first_row) page = bt_pq_page_index_search(index, row);
        do {
            bt_pq_choice choice = choice_of_page(index, page, shift);
            size_t first = next;
            bool continues = choice.starts_inside_row && next > 0 && range->chosen &&
                             range->chosen[next - 1] == choice.page_rows.start - 1;
            choice.rank = next;
            next = rank_of(range, shift, choice.page_rows.start + choice.page_rows.count);
            choice.rows = range->chosen ? range->chosen + first - continues : NULL;
            choice.count = next - first + continues;
            if (choice.count == 0) break;
            bt_vec_append(out, &choice, sizeof choice);
        } while (++page < index->counted);
    }
    return bt_vec_check(out, err);
}

/* ---- Levels and values ---- */

enum { WORDS = BT_PQ_LEVEL_BATCH / 64, MARGIN = 16 };

typedef struct choosing {
    const bt_kernels *kernels;
    const bt_pq_field *leaf;
    const int64_t *next_chosen, *end_of_chosen;

    /* The batch of levels at hand, and what came before it. */
    const uint8_t *repetitions, *definitions;
    size_t count, words;
    uint64_t has_value[WORDS];
    int64_t next_row; /* The next to start. */
    size_t values_before;

    /* Where the next chosen level and position go. */
    uint8_t *repetition, *definition;
    uint32_t *position;
} choosing;

static batten_status other_rows(batten_error *err) {
    return bt_corrupt(err, "it holds other rows than its index says");
}

/* Outside lists, each level is a row. */
static void choose_flat_rows(choosing *state) {
    uint32_t before[WORDS], counted = (uint32_t)state->values_before;
    for (size_t i = 0; i < state->words; i++) {
        before[i] = counted;
        counted += (uint32_t)__builtin_popcountll(state->has_value[i]);
    }
    int64_t first_row = state->next_row, end_row = first_row + (int64_t)state->count;
    const int64_t *row = state->next_chosen, *end = state->end_of_chosen;
    const uint8_t *definitions = state->definitions;
    uint8_t *definition = state->definition;
    uint32_t *position = state->position;
    for (; row < end && *row < end_row; row++) {
        size_t at = (size_t)(*row - first_row);
        uint64_t up_to_it = state->has_value[at / 64] << (63 - at % 64);
        *definition++ = definitions[at];
        *position = before[at / 64] + (uint32_t)__builtin_popcountll(up_to_it << 1);
        position += up_to_it >> 63;
    }
    state->next_row = end_row;
    state->next_chosen = row;
    state->definition = definition;
    state->position = position;
}

/* Copies MARGIN at a time, so that most rows take one round. The next row overwrites the excess. */
static void copy_row(choosing *state, const uint32_t *level, const uint32_t *value) {
    uint32_t level_count = level[1] - level[0], value_count = value[1] - value[0];
    uint32_t first_level = level[0], first_value = value[0];
    uint8_t *repetition = state->repetition, *definition = state->definition;
    uint32_t *position = state->position;
    for (uint32_t done = 0; done < level_count; done += MARGIN) {
        memcpy(repetition + done, state->repetitions + first_level + done, MARGIN);
        memcpy(definition + done, state->definitions + first_level + done, MARGIN);
        for (uint32_t i = 0; i < MARGIN; i++) (position + done)[i] = first_value + done + i;
    }
    state->repetition += level_count;
    state->definition += level_count;
    state->position += value_count;
}

static void choose_list_rows(choosing *state) {
    const bt_kernels *kernels = state->kernels;
    uint64_t starts[WORDS], every[WORDS];
    kernels->mask_at_least(state->repetitions, state->words, 1, starts);
    for (size_t i = 0; i < state->words; i++) starts[i] = ~starts[i];
    if (state->count % 64 != 0) starts[state->count / 64] &= (UINT64_C(1) << state->count % 64) - 1;
    size_t row_count = kernels->count_bits(starts, state->words);
    int64_t first_row = state->next_row - 1, last_row = first_row + (int64_t)row_count;
    state->next_row = last_row + 1;
    if (state->next_chosen == state->end_of_chosen || *state->next_chosen > last_row) return;

    /* Where the levels and values of each row start. Entry 0 is for the row that was under way. */
    uint32_t levels[BT_PQ_LEVEL_BATCH + MARGIN], values[BT_PQ_LEVEL_BATCH + MARGIN];
    memset(every, 0xFF, sizeof every);
    kernels->store_ranks(every, starts, state->words, 0, 4, (uint8_t *)(levels + 1));
    kernels->store_ranks(state->has_value, starts, state->words, (int64_t)state->values_before, 4,
                         (uint8_t *)(values + 1));
    levels[0] = 0;
    values[0] = (uint32_t)state->values_before;
    levels[row_count + 1] = (uint32_t)state->count;
    values[row_count + 1] =
        values[0] + (uint32_t)kernels->count_bits(state->has_value, state->words);
    for (; state->next_chosen < state->end_of_chosen; state->next_chosen++) {
        int64_t row = *state->next_chosen;
        if (row <= last_row)
            copy_row(state, levels + (row - first_row), values + (row - first_row));
        if (row >= last_row) break; /* The last row may go on in the next batch. */
    }
}

/* Whether the first level adds an element to a list that an earlier page began. */
static bool continues_row(const choosing *state) {
    const bt_pq_field *list = state->leaf;
    while (list->list_depth > 0) list = list->parent;
    return state->repetitions[0] > 0 && state->definitions[0] > list->valid_level;
}

static batten_status choose_in_batches(choosing *state, const bt_pq_choice *choice,
                                       bt_pq_levels levels, batten_error *err) {
    const bt_pq_field *leaf = state->leaf;
    bt_rle repetitions = bt_pq_level_runs(levels, levels.repetitions, leaf->list_depth);
    bt_rle definitions = bt_pq_level_runs(levels, levels.definitions, leaf->valid_level);
    bt_pq_level_bytes repetition_room, definition_room;
    for (size_t done = 0; done < levels.count; done += state->count) {
        state->count = BT_MIN(levels.count - done, BT_PQ_LEVEL_BATCH);
        state->words = (state->count + 63) / 64;
        BT_TRY(bt_pq_levels_expand(&definitions, state->count, &definition_room,
                                   &state->definitions, err));
        state->kernels->mask_at_least(state->definitions, state->words, leaf->valid_level,
                                      state->has_value);
        if (leaf->list_depth == 0) {
            choose_flat_rows(state);
        } else {
            BT_TRY(bt_pq_levels_expand(&repetitions, state->count, &repetition_room,
                                       &state->repetitions, err));
            if (done == 0 && continues_row(state) && !choice->starts_inside_row)
                return bt_corrupt(err, "it starts inside a row");
            choose_list_rows(state);
        }
        state->values_before += state->kernels->count_bits(state->has_value, state->words);
    }
    return state->next_row - choice->page_rows.start == choice->page_rows.count ? BATTEN_OK
                                                                                : other_rows(err);
}

static bool has_a_value_in_each_row(const bt_pq_field *leaf, bt_pq_levels levels) {
    bt_rle runs = bt_pq_level_runs(levels, levels.definitions, leaf->valid_level);
    return leaf->list_depth == 0 && bt_rle_ready(&runs) && !runs.packed &&
           runs.left >= levels.count && runs.value == leaf->valid_level;
}

batten_status bt_pq_choose(const bt_pq_chunk_source *chunk, const bt_pq_choice *choice,
                           bt_pq_levels levels, bt_pq_chosen *out, batten_error *err) {
    BT_ASSERT(choice->rows && choice->count > 0);
    const bt_pq_field *leaf = chunk->column->field;
    bool is_flat = leaf->list_depth == 0;
    if (levels.count == 0 || (is_flat && (int64_t)levels.count != choice->page_rows.count))
        return other_rows(err);
    size_t most = (is_flat ? choice->count : levels.count) + MARGIN;
    BT_TRY(bt_pq_scratch(chunk->budget, &out->room, most * (sizeof(uint32_t) + 2), err));
    uint32_t *positions = bt_pq_writable(&out->room);
    out->positions = positions;

    if (has_a_value_in_each_row(leaf, levels)) {
        const int64_t *rows = choice->rows, first_row = choice->page_rows.start;
        for (size_t i = 0, count = choice->count; i < count; i++)
            positions[i] = (uint32_t)(rows[i] - first_row);
        out->stored_count = levels.count;
        out->levels = levels;
        out->levels.count = out->count = choice->count;
        return BATTEN_OK;
    }
    uint8_t *repetitions = (uint8_t *)(positions + most), *definitions = repetitions + most;
    choosing state = {bt_cpu_kernels(),
                      leaf,
                      choice->rows,
                      choice->rows + choice->count,
                      .next_row = choice->page_rows.start,
                      .repetition = repetitions,
                      .definition = definitions,
                      .position = positions};
    BT_TRY(choose_in_batches(&state, choice, levels, err));
    size_t count = (size_t)(state.definition - definitions);
    out->levels = (bt_pq_levels){{repetitions, count}, {definitions, count}, count, true};
    out->count = (size_t)(state.position - positions);
    out->stored_count = state.values_before;
    return BATTEN_OK;
}
