#include "dataset/read/prune.h"

#include "cast/widen.h"
#include "commit/folder/bounds.h"
#include "dataset/partition.h"
#include "dataset/read/collect.h"
#include "dataset/sources.h"

/* Judges the tested field's value in the path. `*out` stays as it is if the path has none. */
static batten_status judge_path(const bt_query *query, const bt_test *test, bt_location location,
                                bool *out, batten_error *err) {
    batten_array *value = NULL;
    if (test->field.depth == 1) {
        const batten_schema *tested = query->tested.schema;
        size_t column = bt_find_child(tested, test->field.names[0], 0);
        BT_TRY(bt_partition_value(location, tested->children[column], &value, err));
    }
    if (value) *out = bt_test_passes(test, value, 0);
    batten_array_release(value);
    return BATTEN_OK;
}

static bt_zone zone_at(const bt_zones *zones, int64_t index, bt_span *rows) {
    rows->start = bt_load_signed(zones->row_starts.data, sizeof(int64_t), index);
    rows->count = bt_load_signed(zones->row_starts.data, sizeof(int64_t), index + 1) - rows->start;
    int64_t nulls = bt_load_signed(zones->null_counts.data, sizeof nulls, index);
    return (bt_zone){zones->lower, zones->upper, index, rows->count, nulls, zones->has_no_nan};
}

/* Judges the bounds that the manifest has for the part. `*out` stays as it is if it has none. */
static batten_status judge_bounds(const bt_test *test, const bt_part *part, bool *out,
                                  batten_error *err) {
    bt_zones zones = {0};
    batten_status status = bt_part_zones(part, test->field, test->type, &zones, err);
    if (status == BATTEN_OK && zones.count > 0) {
        bt_zone zone = zone_at(&zones, 0, &(bt_span){0});
        *out = bt_test_may_pass(test, &zone);
    }
    bt_zones_release(&zones);
    return status;
}

static bool tests_source(const bt_query *query, const bt_test *test) {
    return bt_is_source_column(query->dataset, test->field.names[0]);
}

/* `*out` stays as it is unless all the rows have one source. */
static batten_status judge_source(const bt_query *query, const bt_test *test, bt_span rows,
                                  bool *out, batten_error *err) {
    if (rows.count == 0 || bt_source_of(query->dataset, rows.start)->end < bt_span_end(rows))
        return BATTEN_OK;
    batten_array *value = NULL;
    BT_TRY(bt_source_values(query->dataset, test->type, &(bt_span){rows.start, 1}, 1, &value, err));
    *out = bt_test_passes(test, value, 0);
    batten_array_release(value);
    return BATTEN_OK;
}

/* `segment` is NULL to judge the fragment as a whole. */
static batten_status judge_unopened(const bt_query *query, const bt_test *test,
                                    const bt_fragment *fragment, const bt_segment *segment,
                                    bool *out, batten_error *err) {
    if (tests_source(query, test)) {
        bt_span rows = {fragment->first_row, fragment->rows};
        if (segment)
            rows = bt_span_overlap(rows, (bt_span){rows.start + segment->first_row, segment->rows});
        return judge_source(query, test, rows, out, err);
    }
    if (fragment->lacks_its_keys) BT_TRY(judge_path(query, test, fragment->location, out, err));
    if (!segment || !*out) return BATTEN_OK;
    if (fragment->listing->manifest->partition_by)
        BT_TRY(judge_path(query, test, (bt_location){segment->part->file, 0}, out, err));
    return *out ? judge_bounds(test, segment->part, out, err) : BATTEN_OK;
}

static batten_status may_pass_unopened(const bt_query *query, const bt_fragment *fragment,
                                       const bt_segment *segment, bool *out, batten_error *err) {
    const bt_predicate *predicate = &query->predicate;
    *out = false;
    for (size_t first = 0; first < predicate->count && !*out;
         first = bt_group_end(predicate, first)) {
        *out = true;
        for (size_t i = first, end = bt_group_end(predicate, first); i < end && *out; i++) {
            BT_TRY(
                bt_in_file(judge_unopened(query, &predicate->tests[i], fragment, segment, out, err),
                           fragment->location.path, err));
        }
    }
    return BATTEN_OK;
}

batten_status bt_prune_file(const bt_query *query, int64_t *row, batten_error *err) {
    if (query->predicate.count == 0) return BATTEN_OK;
    const bt_fragment *fragment = &query->dataset->fragments[bt_fragment_of(query->dataset, *row)];
    bool may_pass;
    BT_TRY(may_pass_unopened(query, fragment, NULL, &may_pass, err));
    if (!may_pass) *row = fragment->first_row + fragment->rows;
    if (!may_pass || !bt_fragment_is_folder(fragment)) return BATTEN_OK;

    const bt_listing *listing = fragment->listing;
    bt_segment segment = *bt_manifest_segment_of(listing->manifest, *row - fragment->first_row);
    BT_TRY(may_pass_unopened(query, fragment, &segment, &may_pass, err));
    if (!may_pass)
        *row = fragment->first_row + BT_MIN(segment.first_row + segment.rows, fragment->rows);
    return BATTEN_OK;
}

typedef enum evidence { BATCH_STATISTICS, BLOOM_FILTER, PAGE_INDEX } evidence;

/* One test against one batch. */
typedef struct inquiry {
    const bt_test *test;
    const bt_reader *reader;
    int64_t batch;
    size_t children[BATTEN_MAX_DEPTH];
    bt_field_path field;
    const batten_schema *stored; /* The type of the field's values in this file. */
} inquiry;

/* Finds the tested field in the file. `stored` stays NULL if the file lacks it. Returns false if
 * the file has it in a type that statistics cannot speak for. */
static bool locate(inquiry *ask) {
    const batten_schema *schema = ask->reader->schema;
    batten_field_path path = ask->test->field;
    for (size_t i = 0; i < path.depth; i++) {
        if (schema->type != BATTEN_TYPE_STRUCT) return false;
        ask->children[i] = bt_find_child(schema, path.names[i], 0);
        if (ask->children[i] == SIZE_MAX) return true;
        schema = schema->children[ask->children[i]];
    }
    ask->field = (bt_field_path){path.depth, ask->children};
    ask->stored = bt_schema_decoded(schema);
    bool is_stored_as_bits = bt_is_real(ask->stored) && !bt_is_float(ask->stored->type);
    return ask->reader->ops->zones && bt_is_ordered(ask->stored) && !is_stored_as_bits;
}

/* Brings bounds from a narrower file into the tested type. They become NULL if that fails. */
static batten_status widen_bounds(const batten_schema *type, batten_array **bounds,
                                  batten_error *err) {
    if (bt_schema_same_type((*bounds)->schema, type)) return BATTEN_OK;
    batten_schema plan = *type, *nullable = NULL;
    plan.nullable = true;
    BT_TRY(bt_schema_new(&plan, &nullable, err));
    batten_array *widened = NULL;
    batten_status status = bt_array_cast(*bounds, nullable, BT_EXACT, &widened, err);
    batten_schema_release(nullable);
    batten_array_release(*bounds);
    *bounds = widened;
    return status == BATTEN_NO_MEMORY ? status : BATTEN_OK;
}

static void append_passing(const bt_test *test, const bt_zones *zones, bt_vec *spans) {
    for (int64_t i = 0; i < zones->count; i++) {
        bt_span rows;
        bt_zone zone = zone_at(zones, i, &rows);
        if (bt_test_may_pass(test, &zone)) bt_spans_append(spans, rows);
    }
}

/* Replaces `*spans` with what it shares with `others`. Both are ascending. */
static void intersect(bt_vec *spans, const bt_vec *others) {
    const bt_span *a = BT_VEC_ITEMS(spans, bt_span), *b = BT_VEC_ITEMS(others, bt_span);
    bt_vec shared = {0};
    for (size_t i = 0, k = 0;
         i < BT_VEC_COUNT(spans, bt_span) && k < BT_VEC_COUNT(others, bt_span);) {
        bt_spans_append(&shared, bt_span_overlap(a[i], b[k]));
        ++*(a[i].start + a[i].count < b[k].start + b[k].count ? &i : &k);
    }
    shared.failed |= spans->failed || others->failed;
    bt_vec_free(spans);
    *spans = shared;
}

/* Replaces `*spans` with what is in it or in `others`. */
static void unite(bt_vec *spans, const bt_vec *others) {
    const bt_span *a = BT_VEC_ITEMS(spans, bt_span), *b = BT_VEC_ITEMS(others, bt_span);
    size_t a_count = BT_VEC_COUNT(spans, bt_span), b_count = BT_VEC_COUNT(others, bt_span);
    bt_vec either = {0};
    int64_t reached = 0;
    for (size_t i = 0, k = 0; i < a_count || k < b_count;) {
        bt_span next = k == b_count || (i < a_count && a[i].start < b[k].start) ? a[i++] : b[k++];
        bt_spans_append(&either, bt_span_overlap(next, (bt_span){reached, INT64_MAX - reached}));
        reached = BT_MAX(reached, next.start + next.count);
    }
    either.failed |= spans->failed || others->failed;
    bt_vec_free(spans);
    *spans = either;
}

static batten_status ask_zones(const inquiry *ask, bool by_page, bt_vec *spans, batten_error *err) {
    bt_zones zones = {0};
    bt_vec passing = {0};
    batten_status status;
    BT_TRY_OR_DONE(
        ask->reader->ops->zones(ask->reader, ask->batch, ask->field, by_page, &zones, err));
    if (zones.count == 0) goto done;
    BT_TRY_OR_DONE(widen_bounds(ask->test->type, &zones.lower, err));
    BT_TRY_OR_DONE(widen_bounds(ask->test->type, &zones.upper, err));
    if (!zones.lower || !zones.upper) goto done;
    append_passing(ask->test, &zones, &passing);
    intersect(spans, &passing);
done:
    bt_vec_free(&passing);
    bt_zones_release(&zones);
    return status;
}

static batten_status ask_bloom_filter(const inquiry *ask, bt_vec *spans, batten_error *err) {
    const bt_reader *reader = ask->reader;
    if (!reader->ops->may_contain || !bt_schema_same_type(ask->stored, ask->test->type)) {
        return BATTEN_OK;
    }
    batten_array *candidates = NULL;
    BT_TRY(bt_test_candidates(ask->test, &candidates, err));
    if (!candidates) return BATTEN_OK;
    size_t count = (size_t)candidates->length;
    bool *answers = bt_alloc_zeroed(count, sizeof *answers);
    batten_status status;
    BT_TRY_OR_DONE(answers ? BATTEN_OK : bt_no_memory(err));
    BT_TRY_OR_DONE(
        reader->ops->may_contain(reader, ask->batch, ask->field, candidates, answers, err));
    if (!memchr(answers, true, count)) spans->size = 0;
done:
    bt_free(answers);
    batten_array_release(candidates);
    return status;
}

static batten_status narrow_by(const bt_query *query, const bt_opened *file, int64_t batch,
                               const bt_test *test, evidence kind, bt_vec *spans,
                               batten_error *err) {
    inquiry ask = {.test = test, .reader = file->reader, .batch = batch};
    if (tests_source(query, test) || !locate(&ask)) return BATTEN_OK;
    if (ask.stored) {
        return kind == BLOOM_FILTER ? ask_bloom_filter(&ask, spans, err)
                                    : ask_zones(&ask, kind == PAGE_INDEX, spans, err);
    }
    if (kind != BATCH_STATISTICS) return BATTEN_OK;
    /* A column that the file lacks is a partition key, or else all null. */
    bool passes = test->keeps_null;
    BT_TRY(judge_path(query, test, bt_opened_location(file), &passes, err));
    if (!passes) spans->size = 0;
    return BATTEN_OK;
}

batten_status bt_prune_batch(const bt_query *query, const bt_opened *file, int64_t batch,
                             bt_vec *spans, batten_error *err) {
    const bt_predicate *predicate = &query->predicate;
    bt_span all = {0, bt_reader_batch_rows(file->reader, batch)};
    if (predicate->count == 0) bt_spans_append(spans, all);
    bt_vec group = {0};
    batten_status status;
    for (size_t first = 0, end; first < predicate->count; first = end) {
        end = bt_group_end(predicate, first);
        group.size = 0;
        bt_spans_append(&group, all);
        for (evidence kind = BATCH_STATISTICS; kind <= PAGE_INDEX; kind++) {
            for (size_t i = first; i < end && group.size > 0; i++) {
                BT_TRY_OR_DONE(
                    narrow_by(query, file, batch, &predicate->tests[i], kind, &group, err));
            }
        }
        unite(spans, &group);
    }
    status = bt_vec_check(spans, err);
done:
    bt_vec_free(&group);
    return bt_in_file(status, bt_opened_location(file).path, err);
}
