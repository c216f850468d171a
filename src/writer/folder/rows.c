#include "writer/folder/rows.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "dataset/partition.h"
#include "filter/match.h"
#include "writer/store/edit.h"

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static int by_part(const void *a, const void *b) {
    const bt_segment *left = *(const bt_segment *const *)a, *right = *(const bt_segment *const *)b;
    int order = compare_addresses(left->part, right->part);
    return order != 0 ? order : compare_addresses(left, right);
}

static int by_first_segment(const void *a, const void *b) {
    return compare_addresses(*((const bt_part_segments *)a)->segments,
                             *((const bt_part_segments *)b)->segments);
}

batten_status bt_part_index_new(const bt_manifest *manifest, bt_part_index *out,
                                batten_error *err) {
    size_t count = manifest->segment_count;
    bool are_interleaved = count != manifest->part_count;
    *out = (bt_part_index){bt_alloc_zeroed(count, sizeof *out->parts),
                           .segments = bt_alloc_zeroed(count, sizeof *out->segments)};
    if (!out->parts || !out->segments) return bt_no_memory(err);
    for (size_t i = 0; i < count; i++) out->segments[i] = &manifest->segments[i];
    if (are_interleaved) qsort((void *)out->segments, count, sizeof *out->segments, by_part);
    for (size_t i = 0; i < count; i++) {
        const bt_part *part = out->segments[i]->part;
        if (i == 0 || out->segments[i - 1]->part != part)
            out->parts[out->count++] = (bt_part_segments){part, out->segments + i};
        out->parts[out->count - 1].count++;
    }
    if (are_interleaved) qsort(out->parts, out->count, sizeof *out->parts, by_first_segment);
    return BATTEN_OK;
}

void bt_part_index_free(bt_part_index *index) {
    bt_free(index->parts);
    bt_free((void *)index->segments);
    *index = (bt_part_index){0};
}

static void append_span(bt_vec *spans, bt_span span) {
    size_t count = BT_VEC_COUNT(spans, bt_span);
    bt_span *last = count > 0 ? BT_VEC_ITEMS(spans, bt_span) + count - 1 : NULL;
    if (last && last->start + last->count == span.start) {
        last->count += span.count;
    } else if (span.count > 0) {
        bt_vec_append(spans, &span, sizeof span);
    }
}

/* Appends what `spans` have of `window`, renumbered so that the window starts at `to`. */
static void move_window(const bt_vec *spans, bt_span window, int64_t to, bt_vec *out) {
    const bt_span *all = BT_VEC_ITEMS(spans, bt_span);
    size_t count = BT_VEC_COUNT(spans, bt_span), first = 0;
    for (size_t left = count; left > 1; left -= left / 2) {
        if (all[first + left / 2].start <= window.start) first += left / 2;
    }
    int64_t window_end = window.start + window.count;
    for (size_t i = first; i < count && all[i].start < window_end; i++) {
        int64_t start = BT_MAX(all[i].start, window.start);
        int64_t end = BT_MIN(all[i].start + all[i].count, window_end);
        if (start < end) append_span(out, (bt_span){start - window.start + to, end - start});
    }
}

void bt_rows_in_part(const bt_part_segments *part, const bt_vec *folder_rows, bt_vec *out) {
    for (size_t i = 0; i < part->count; i++) {
        const bt_segment *segment = part->segments[i];
        move_window(folder_rows, (bt_span){segment->first_row, segment->rows}, segment->part_row,
                    out);
    }
}

void bt_rows_in_folder(const bt_part_segments *part, const bt_vec *part_rows, bt_vec *out) {
    for (size_t i = 0; i < part->count; i++) {
        const bt_segment *segment = part->segments[i];
        move_window(part_rows, (bt_span){segment->part_row, segment->rows}, segment->first_row,
                    out);
    }
}

typedef struct search {
    const bt_part_writer *writer;
    const bt_manifest *manifest;
    const batten_filter *filter;
    bt_predicate predicate; /* It has a test for each of the filter's conditions. */
} search;

typedef enum verdict { NONE_PASS, ALL_PASS, SOME_MAY_PASS } verdict;

static batten_status judge_by_partition(const search *state, const bt_part *part,
                                        const bt_test *test, verdict *out, batten_error *err) {
    const batten_schema *schema = state->manifest->schema;
    const batten_schema *column = schema->children[bt_find_child(schema, test->field.names[0], 0)];
    batten_array *value;
    BT_TRY(bt_partition_value((bt_location){part->file, 0}, column, &value, err));
    if (value) *out = bt_test_passes(test, value, 0) ? ALL_PASS : NONE_PASS;
    bt_release(value);
    return BATTEN_OK;
}

static batten_status judge(const search *state, const bt_part *part, const bt_test *test,
                           verdict *out, batten_error *err) {
    const batten_schema *keys = state->manifest->partition_by;
    *out = SOME_MAY_PASS;
    if (keys && bt_find_child(keys, test->field.names[0], 0) != SIZE_MAX)
        return judge_by_partition(state, part, test, out, err);
    bt_zones zones;
    batten_status status = bt_part_zones(part, test->field, test->type, &zones, err);
    if (zones.count > 0) {
        bt_zone zone = {zones.lower, zones.upper, 0, part->rows,
                        bt_load_i64(zones.null_counts.data)};
        if (!bt_test_may_pass(test, &zone)) *out = NONE_PASS;
    }
    bt_zones_release(&zones);
    return status;
}

/* Judges the part by the manifest alone. If that leaves it open, `rest` has the conditions that its
 * values must decide. */
static batten_status narrow_filter(const search *state, const bt_part *part, verdict *verdicts,
                                   batten_filter *rest, verdict *out, batten_error *err) {
    const bt_test *tests = state->predicate.tests;
    size_t count = state->predicate.count;
    *out = count == 0 ? ALL_PASS : NONE_PASS;
    for (size_t first = 0, end; first < count && *out != ALL_PASS; first = end) {
        bool may_pass = true;
        for (end = first; end < count && (end == first || !tests[end].starts_group); end++) {
            if (may_pass) BT_TRY(judge(state, part, &tests[end], &verdicts[end], err));
            may_pass = may_pass && verdicts[end] != NONE_PASS;
        }
        if (may_pass) *out = ALL_PASS;
        for (size_t i = first; may_pass && i < end; i++) {
            if (verdicts[i] == ALL_PASS) continue;
            bt_condition condition = BT_VEC_ITEMS(&state->filter->conditions, bt_condition)[i];
            condition.starts_group = *out == ALL_PASS;
            *out = SOME_MAY_PASS;
            BT_TRY(bt_filter_add(rest, &condition, err));
        }
    }
    return BATTEN_OK;
}

static batten_status search_file(const search *state, const bt_part *part,
                                 const batten_filter *filter, bt_vec *out, batten_error *err) {
    bt_file *file;
    bt_snapshot *snapshot = NULL;
    BT_TRY(bt_folder_open_part(state->writer->folder, part, &file, err));
    batten_status status =
        bt_snapshot_open(file, &state->writer->settings->reading, &snapshot, err);
    if (status == BATTEN_OK)
        status = bt_find_passing_rows(snapshot->reader, state->manifest->schema, filter, out, err);
    /* Rows go on the word of this file, so it must be the one that was committed. */
    if (status == BATTEN_OK && out->size > 0) status = bt_part_check(part, file, err);
    status = bt_in_file(status, file->path, err);
    bt_release(snapshot);
    bt_release(file);
    return status;
}

static batten_status search_part(const search *state, const bt_part_segments *part,
                                 verdict *verdicts, bt_vec *out, batten_error *err) {
    batten_filter *rest;
    BT_TRY(batten_filter_new(&rest, err));
    bt_vec passing = {0};
    verdict overall;
    batten_status status = narrow_filter(state, part->part, verdicts, rest, &overall, err);
    if (status == BATTEN_OK && overall == ALL_PASS)
        append_span(&passing, (bt_span){0, part->part->rows});
    if (status == BATTEN_OK && overall == SOME_MAY_PASS)
        status = search_file(state, part->part, rest, &passing, err);
    if (status == BATTEN_OK) status = bt_vec_check(&passing, err);
    if (status == BATTEN_OK) bt_rows_in_folder(part, &passing, out);
    bt_vec_free(&passing);
    batten_filter_free(rest);
    return status;
}

static int by_start(const void *a, const void *b) {
    int64_t left = ((const bt_span *)a)->start, right = ((const bt_span *)b)->start;
    return (left > right) - (left < right);
}

batten_status bt_folder_find_rows(const bt_part_writer *writer, const bt_manifest *manifest,
                                  const bt_part_index *index, const batten_filter *filter,
                                  bt_vec *out, batten_error *err) {
    search state = {writer, manifest, filter};
    BT_TRY(bt_predicate_bind(filter, manifest->schema, &state.predicate, err));
    verdict *verdicts = bt_alloc_zeroed(state.predicate.count, sizeof *verdicts);
    bt_vec found = {0};
    batten_status status;
    BT_TRY_OR_DONE(verdicts ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < index->count; i++) {
        BT_TRY_OR_DONE(bt_check_interrupt(err));
        BT_TRY_OR_DONE(search_part(&state, &index->parts[i], verdicts, &found, err));
    }
    BT_TRY_OR_DONE(bt_vec_check(&found, err));
    size_t count = BT_VEC_COUNT(&found, bt_span);
    if (count > 1) qsort(found.data, count, sizeof(bt_span), by_start);
    for (size_t i = 0; i < count; i++) append_span(out, BT_VEC_ITEMS(&found, bt_span)[i]);
    status = bt_vec_check(out, err);
done:
    bt_vec_free(&found);
    bt_free(verdicts);
    bt_predicate_free(&state.predicate);
    return status;
}
