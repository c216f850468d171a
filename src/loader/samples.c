#include "loader/samples.h"

#include "dataset/read/query.h"

enum { WORD_BITS = 64, GROUP_WORDS = 8 };

static batten_status mark_passing(const bt_query *query, uint8_t *bits, batten_error *err) {
    bt_cursor cursor = bt_cursor_over(query, query->rows);
    bt_vec matches = {0};
    batten_status status;
    for (bt_morsel morsel;; matches.size = 0) {
        BT_TRY_OR_DONE(bt_cursor_next(&cursor, BT_SCAN_BUDGET, &morsel, err));
        if (morsel.rows.count == 0) break;
        BT_TRY_OR_DONE(bt_query_match(query, morsel.rows, true, &matches, err));
        const bt_span *spans = BT_VEC_ITEMS(&matches, bt_span);
        for (size_t i = 0; i < BT_VEC_COUNT(&matches, bt_span); i++)
            bt_bits_fill(bits, spans[i].start, spans[i].count, true);
    }
done:
    bt_vec_free(&matches);
    bt_cursor_free(&cursor);
    return status;
}

static size_t group_count(const bt_samples *samples) {
    return (samples->word_count + GROUP_WORDS - 1) / GROUP_WORDS;
}

static batten_status list_passing(const bt_query *query, bt_samples *out, batten_error *err) {
    out->word_count = (size_t)(query->dataset->rows / WORD_BITS) + 1;
    out->passes = bt_alloc_zeroed(out->word_count, sizeof *out->passes);
    out->counts = bt_alloc_zeroed(group_count(out), sizeof *out->counts);
    if (!out->passes || !out->counts) return bt_no_memory(err);
    BT_TRY(mark_passing(query, (uint8_t *)out->passes, err));
    out->count = 0;
    for (size_t i = 0; i < out->word_count; i++) {
        if (i % GROUP_WORDS == 0) out->counts[i / GROUP_WORDS] = out->count;
        out->count += __builtin_popcountll(out->passes[i]);
    }
    if (out->count == query->dataset->rows) bt_samples_free(out);
    return BATTEN_OK;
}

batten_status bt_samples_find(const batten_dataset *dataset, const batten_filter *filter,
                              bt_samples *out, batten_error *err) {
    *out = (bt_samples){.count = dataset->rows};
    batten_selection no_columns = {sizeof no_columns, &(batten_field_path){0}, 0, filter};
    bt_query *query = NULL;
    BT_TRY(bt_query_new(dataset, &no_columns, &query, err));
    batten_status status = query->predicate.count > 0 ? list_passing(query, out, err) : BATTEN_OK;
    bt_release(query);
    return status;
}

void bt_samples_free(bt_samples *samples) {
    bt_free(samples->passes);
    bt_free(samples->counts);
    *samples = (bt_samples){.count = samples->count};
}

int64_t bt_sample_row(const bt_samples *samples, int64_t sample) {
    BT_ASSERT(sample >= 0 && sample < samples->count);
    if (!samples->passes) return sample;
    size_t low = 0, high = group_count(samples);
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(samples->counts[middle] <= sample ? &low : &high) = middle;
    }
    int64_t skipped = sample - samples->counts[low];
    const uint64_t *word = samples->passes + low * GROUP_WORDS;
    for (; skipped >= __builtin_popcountll(*word); word++) skipped -= __builtin_popcountll(*word);
    uint64_t bits = *word;
    for (; skipped > 0; skipped--) bits &= bits - 1;
    return (word - samples->passes) * WORD_BITS + __builtin_ctzll(bits);
}

int64_t bt_next_sample_row(const bt_samples *samples, int64_t row, int64_t end) {
    const uint8_t *bits = (const uint8_t *)samples->passes;
    return bits ? row + bt_bits_run(bits, row, end - row, false) : row;
}

void bt_rows_of_samples(const bt_samples *samples, bt_span range, bt_vec *spans) {
    int64_t first = bt_sample_row(samples, range.start);
    int64_t last = bt_sample_row(samples, bt_span_end(range) - 1);
    bt_samples_within(samples, (bt_span){first, last + 1 - first}, spans);
}

void bt_samples_within(const bt_samples *samples, bt_span rows, bt_vec *spans) {
    const uint8_t *bits = (const uint8_t *)samples->passes;
    for (int64_t row = rows.start, end = bt_span_end(rows); row < end;) {
        row = bt_next_sample_row(samples, row, end);
        int64_t count = bits ? bt_bits_run(bits, row, end - row, true) : end - row;
        if (count > 0) bt_spans_append(spans, (bt_span){row, count});
        row += count;
    }
}
