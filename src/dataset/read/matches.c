#include "dataset/read/matches.h"

#include "base/interrupt.h"
#include "cast/widen.h"
#include "dataset/read/file_read.h"

/* The filtering of consecutive rows of one file, which are counted within that file. */
typedef struct filtering {
    const bt_query *query;
    bt_opened file;
    bt_span rows;
    bool is_scan;
    bool will_read; /* The rows that pass will be read. */
    bt_read_memo memo;
    bt_buffer verdicts; /* A byte for each row. */
    bt_buffer numbers;  /* Room for a number for each row, and one more. */
} filtering;

static uint8_t *verdicts_of(const filtering *state) {
    return (uint8_t *)state->verdicts.data;
}

static bt_chosen_rows all_rows(const filtering *state) {
    return (bt_chosen_rows){state->rows, NULL, (size_t)state->rows.count};
}

/* Keeps the candidates whose byte is `wanted`. Rows pass at random, so the loops have no branch. */
static void narrow(const filtering *state, const uint8_t *bytes, uint8_t wanted,
                   bt_chosen_rows *candidates) {
    int64_t *kept = (int64_t *)state->numbers.data, first_row = state->rows.start;
    size_t count = 0, total = candidates->count;
    if (candidates->rows) {
        for (size_t i = 0; i < total; count += bytes[i++] == wanted) kept[count] = kept[i];
    } else {
        for (size_t i = 0; i < total; count += bytes[i++] == wanted)
            kept[count] = first_row + (int64_t)i;
    }
    *candidates = (bt_chosen_rows){state->rows, kept, count};
}

/* Finds the field at `path`, and notes its child numbers. NULL if the schema lacks it. */
static const batten_schema *find_field(const batten_schema *schema, batten_field_path path,
                                       size_t *children) {
    for (size_t i = 0; i < path.depth; i++) {
        if (schema->type != BATTEN_TYPE_STRUCT) return NULL;
        children[i] = bt_find_child(schema, path.names[i], 0);
        if (children[i] == SIZE_MAX) return NULL;
        schema = schema->children[children[i]];
    }
    return schema;
}

static bool have_same_field(const bt_test *a, const bt_test *b) {
    bool is_same = a->field.depth == b->field.depth;
    for (size_t i = 0; is_same && i < a->field.depth; i++)
        is_same = strcmp(a->field.names[i], b->field.names[i]) == 0;
    return is_same;
}

/* Whether anything after this test needs its field. */
static bool is_needed_again(const filtering *state, const bt_test *test) {
    const bt_query *query = state->query;
    size_t children[BATTEN_MAX_DEPTH];
    if (state->will_read && find_field(query->kept.schema, test->field, children)) return true;
    const bt_test *later = test + 1, *end = query->predicate.tests + query->predicate.count;
    while (later < end && !have_same_field(test, later)) later++;
    return later < end;
}

static batten_status test_in_reader(filtering *state, const bt_field_tests *tests,
                                    bt_chosen_rows candidates, batten_error *err) {
    const bt_reader *reader = state->file.reader;
    bt_vec ranges = {0};
    bt_chosen_ranges(reader, candidates, &ranges);
    bt_read_request request = {.ranges = BT_VEC_ITEMS(&ranges, bt_row_range),
                               .range_count = BT_VEC_COUNT(&ranges, bt_row_range),
                               .is_scan = state->is_scan,
                               .memo = &state->memo};
    batten_status status = bt_vec_check(&ranges, err);
    if (status == BATTEN_OK)
        status = reader->ops->match(reader, &request, tests, verdicts_of(state), err);
    bt_vec_free(&ranges);
    return bt_in_file(status, bt_opened_location(&state->file).path, err);
}

/* For a field that is no leaf of the file, or must be cast first: a partition key, for example. */
static batten_status read_and_test(filtering *state, const bt_field_tests *tests,
                                   bt_chosen_rows candidates, batten_error *err) {
    bt_fields field;
    BT_TRY(bt_fields_select(state->query->tested.schema, &tests->items->field, 1, &field, err));
    field.memo = &state->memo;
    bt_opened file = state->file;
    file.is_alike = false; /* The projection is not from the dataset's schema, so go by names. */
    bt_array_list arrays = {0};
    batten_status status =
        bt_read_chosen_rows(&file, &field, candidates, state->is_scan, &arrays, err);
    uint8_t *verdicts = verdicts_of(state);
    for (size_t i = 0; i < arrays.count && status == BATTEN_OK; i++) {
        status = bt_tests_match_rows(tests->items, tests->count, arrays.items[i], verdicts, err);
        verdicts += arrays.items[i]->length;
    }
    bt_array_list_free(&arrays);
    bt_fields_free(&field);
    return status;
}

/* Sets a verdict for each candidate, by `count` tests of one field. */
static batten_status test_field(filtering *state, const bt_test *first, size_t count,
                                bt_chosen_rows candidates, batten_error *err) {
    size_t children[BATTEN_MAX_DEPTH];
    const batten_schema *stored = find_field(state->file.reader->schema, first->field, children);
    bt_field_tests tests = {
        {first->field.depth, children}, first, count, is_needed_again(state, first + count - 1)};
    bool is_testable = stored && first->kind != BT_KEY_NONE &&
                       bt_schema_same_type(bt_schema_decoded(stored), first->type);
    return (is_testable ? test_in_reader : read_and_test)(state, &tests, candidates, err);
}

/* Narrows the candidates to those that pass all the tests from `test` to `end`. */
static batten_status apply_group(filtering *state, const bt_test *test, const bt_test *end,
                                 bt_chosen_rows *candidates, batten_error *err) {
    for (size_t count; test < end && candidates->count > 0; test += count) {
        for (count = 1; test + count < end && have_same_field(test, test + count);) count++;
        BT_TRY(bt_check_interrupt(err));
        BT_TRY(test_field(state, test, count, *candidates, err));
        narrow(state, verdicts_of(state), 1, candidates);
    }
    return BATTEN_OK;
}

/* Once most rows have passed, the later groups test only the others. */
static batten_status apply_groups(filtering *state, bt_chosen_rows *out, batten_error *err) {
    const bt_predicate *predicate = &state->query->predicate;
    uint8_t *has_passed = bt_alloc_zeroed((size_t)state->rows.count, 1);
    if (!has_passed) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (size_t first = 0, end, passed = 0; first < predicate->count; first = end) {
        end = bt_group_end(predicate, first);
        bt_chosen_rows candidates = all_rows(state);
        if (passed > candidates.count / 2) narrow(state, has_passed, 0, &candidates);
        BT_TRY_OR_DONE(
            apply_group(state, predicate->tests + first, predicate->tests + end, &candidates, err));
        for (size_t i = 0; i < candidates.count; i++) {
            uint8_t *mark = &has_passed[candidates.rows[i] - state->rows.start];
            passed += !*mark;
            *mark = 1;
        }
    }
    *out = all_rows(state);
    narrow(state, has_passed, 1, out);
done:
    bt_free(has_passed);
    return status;
}

static batten_status choose_rows(filtering *state, bt_chosen_rows *out, batten_error *err) {
    const bt_predicate *predicate = &state->query->predicate;
    size_t count = (size_t)state->rows.count;
    if (!bt_buffer_new(count, &state->verdicts) ||
        !bt_buffer_new((count + 1) * sizeof *out->rows, &state->numbers)) {
        return bt_no_memory(err);
    }
    if (bt_group_end(predicate, 0) < predicate->count) return apply_groups(state, out, err);
    *out = all_rows(state);
    return apply_group(state, predicate->tests, predicate->tests + predicate->count, out, err);
}

/* Appends the spans that pass, for a reader that cannot test rows. */
static batten_status match_read_rows(filtering *state, bt_vec *spans, batten_error *err) {
    uint8_t *keep = bt_buffer_new((size_t)state->rows.count, &state->verdicts), *end = keep;
    if (!keep) return bt_no_memory(err);
    bt_array_list tested = {0};
    batten_status status = bt_read_file_spans(&state->file, &state->query->tested, &state->rows, 1,
                                              state->is_scan, &tested, err);
    for (size_t i = 0; i < tested.count && status == BATTEN_OK; end += tested.items[i++]->length)
        status = bt_predicate_match(&state->query->predicate, tested.items[i], end, err);
    bt_array_list_free(&tested);
    BT_TRY(status);
    for (const uint8_t *next = keep, *stop; (next = memchr(next, 1, (size_t)(end - next)));
         next = stop) {
        stop = memchr(next, 0, (size_t)(end - next));
        if (!stop) stop = end;
        bt_spans_append(spans, (bt_span){state->rows.start + (next - keep), stop - next});
    }
    return bt_vec_check(spans, err);
}

static batten_status list_spans(filtering *state, bt_vec *spans, batten_error *err) {
    if (!state->file.reader->ops->match) return match_read_rows(state, spans, err);
    bt_chosen_rows chosen;
    BT_TRY(choose_rows(state, &chosen, err));
    BT_ASSERT(chosen.rows);
    for (size_t i = 0; i < chosen.count; i++) bt_spans_append(spans, (bt_span){chosen.rows[i], 1});
    return bt_vec_check(spans, err);
}

static batten_status add_spans(filtering *state, void *out, batten_error *err) {
    bt_vec spans = {0};
    batten_status status = list_spans(state, &spans, err);
    for (size_t i = 0; i < BT_VEC_COUNT(&spans, bt_span); i++) {
        bt_span span = BT_VEC_ITEMS(&spans, bt_span)[i];
        bt_spans_append(out, (bt_span){span.start + state->file.shift, span.count});
    }
    bt_vec_free(&spans);
    return status == BATTEN_OK ? bt_vec_check(out, err) : status;
}

static batten_status add_arrays(filtering *state, void *out, batten_error *err) {
    bt_fields kept = state->query->kept;
    state->will_read = true;
    if (state->file.reader->ops->match) {
        bt_chosen_rows chosen;
        BT_TRY(choose_rows(state, &chosen, err));
        kept.memo = &state->memo;
        return bt_read_chosen_rows(&state->file, &kept, chosen, state->is_scan, out, err);
    }
    bt_vec spans = {0};
    batten_status status = list_spans(state, &spans, err);
    if (status == BATTEN_OK && spans.size > 0) {
        status = bt_read_file_spans(&state->file, &kept, BT_VEC_ITEMS(&spans, bt_span),
                                    BT_VEC_COUNT(&spans, bt_span), state->is_scan, out, err);
    }
    bt_vec_free(&spans);
    return status;
}

/* The rows lie in one file, unless its part has been replaced since they were listed. */
static batten_status filter_files(const bt_query *query, bt_span rows, bool is_scan, bool is_broad,
                                  batten_status (*add)(filtering *, void *, batten_error *),
                                  void *out, batten_error *err) {
    BT_ASSERT(query->predicate.count > 0 && rows.count > 0);
    for (int64_t row = rows.start, stop = bt_span_end(rows); row < stop;) {
        filtering state = {query, .memo.is_broad = is_broad};
        BT_TRY(bt_open_row(query->dataset, row, &state.file, err));
        state.rows.start = row - state.file.shift;
        state.rows.count = BT_MIN(stop, bt_span_end(state.file.rows)) - row;
        /* A scan comes back to the pages of an interleaved file, so those are worth caching. */
        state.is_scan = is_scan && !state.file.interleaved;
        batten_status status = add(&state, out, err);
        bt_release(state.memo.object);
        bt_buffer_release(&state.numbers);
        bt_buffer_release(&state.verdicts);
        bt_opened_release(&state.file);
        BT_TRY(status);
        row += state.rows.count;
    }
    return BATTEN_OK;
}

batten_status bt_query_match(const bt_query *query, bt_span rows, bool is_scan, bt_vec *spans,
                             batten_error *err) {
    return filter_files(query, rows, is_scan, false, add_spans, spans, err);
}

batten_status bt_read_matches(const bt_query *query, bt_span rows, bool is_scan, bool is_broad,
                              bt_array_list *out, batten_error *err) {
    return filter_files(query, rows, is_scan, is_broad, add_arrays, out, err);
}
