#include "filter/match.h"

#include <math.h>

#include "filter/compare.h"

typedef enum value_state { IS_ORDERED, IS_NULL, IS_NAN } value_state;

static value_state load_key(bt_key_kind kind, const batten_array *values, int64_t index,
                            bt_key *out) {
    values = bt_array_resolve(values, &index);
    if (bt_array_is_null(values, index)) return IS_NULL;
    switch (kind) {
    case BT_KEY_NONE: *out = (bt_key){0}; return IS_ORDERED;
    case BT_KEY_INTEGER: out->integer = bt_wide_at(values, index); return IS_ORDERED;
    case BT_KEY_BYTES: out->bytes = bt_array_bytes_at(values, index); return IS_ORDERED;
    default: out->real = bt_real_at(values, index); return isnan(out->real) ? IS_NAN : IS_ORDERED;
    }
}

bool bt_test_passes(const bt_test *test, const batten_array *values, int64_t index) {
    bt_key value;
    switch (load_key(test->kind, values, index, &value)) {
    case IS_NULL: return test->keeps_null;
    case IS_NAN: return test->keeps_nan;
    default: return bt_key_passes(test, &value);
    }
}

bool bt_test_may_pass(const bt_test *test, const bt_zone *zone) {
    if (test->keeps_null && zone->nulls != 0) return true;
    if (zone->nulls == zone->rows) return false;
    if (test->keeps_nan && !zone->has_no_nan) return true;
    bt_key lower, upper;
    bool has_lower = load_key(test->kind, zone->lower, zone->index, &lower) == IS_ORDERED;
    bool has_upper = load_key(test->kind, zone->upper, zone->index, &upper) == IS_ORDERED;
    if (test->relation != BT_AMONG) {
        if (test->is_negated) return !has_upper || bt_key_passes(test, &upper);
        return !has_lower || bt_key_passes(test, &lower);
    }
    bt_key_order order = bt_key_order_of(test->kind);
    if (test->is_negated) {
        return !has_lower || !has_upper || order(&lower, &upper) != 0 ||
               bt_key_passes(test, &lower);
    }
    if (test->key_count == 0) return false;
    const bt_key *key = has_lower ? bt_first_key_from(test, &lower) : test->keys;
    return key && (!has_upper || order(key, &upper) <= 0);
}

static void judge_nulls(const bt_test *test, const batten_array *array, uint8_t *keep) {
    for (int64_t i = 0; array->validity.data && i < array->length; i++) {
        keep[i] = bt_array_is_null(array, i) ? test->keeps_null : keep[i];
    }
}

static batten_status match_values(const bt_test *test, const batten_array *array, uint8_t *keep,
                                  batten_error *err);

/* Judges each of the dictionary's values once. */
static batten_status match_dictionary(const bt_test *test, const batten_array *array, uint8_t *keep,
                                      batten_error *err) {
    uint8_t *verdicts = bt_alloc((size_t)array->children[0]->length);
    if (!verdicts) return bt_no_memory(err);
    batten_status status = match_values(test, array->children[0], verdicts, err);
    for (int64_t i = 0; status == BATTEN_OK && i < array->length; i++) {
        keep[i] =
            bt_array_is_null(array, i) ? test->keeps_null : verdicts[bt_array_integer_at(array, i)];
    }
    bt_free(verdicts);
    return status;
}

static batten_status match_values(const bt_test *test, const batten_array *array, uint8_t *keep,
                                  batten_error *err) {
    if (array->length == 0) return BATTEN_OK;
    if (array->schema->type == BATTEN_TYPE_DICTIONARY &&
        array->children[0]->length <= array->length) {
        return match_dictionary(test, array, keep, err);
    }
    if (bt_test_array(test, array, keep)) {
        judge_nulls(test, array, keep);
    } else {
        for (int64_t i = 0; i < array->length; i++) keep[i] = bt_test_passes(test, array, i);
    }
    return BATTEN_OK;
}

static batten_status match_field(const bt_test *test, const batten_array *array, size_t depth,
                                 uint8_t *keep, batten_error *err) {
    if (depth == test->field.depth) return match_values(test, array, keep, err);
    size_t index;
    BT_TRY(batten_schema_find(array->schema, test->field.names[depth], &index, err));
    batten_array *child = NULL;
    BT_TRY(bt_array_child(array, index, &child, err));
    batten_status status = match_field(test, child, depth + 1, keep, err);
    if (status == BATTEN_OK) judge_nulls(test, array, keep);
    batten_array_release(child);
    return status;
}

/* `are_values` if the array is the tested field itself, and not a struct that holds it. */
static batten_status match_all(const bt_test *tests, size_t count, const batten_array *array,
                               bool are_values, uint8_t *keep, batten_error *err) {
    BT_ASSERT(count > 0);
    size_t length = (size_t)array->length;
    uint8_t *passes = count > 1 ? bt_alloc(length) : NULL;
    if (count > 1 && !passes) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (const bt_test *test = tests; test < tests + count; test++) {
        size_t depth = are_values ? test->field.depth : 0;
        BT_TRY_OR_DONE(match_field(test, array, depth, test == tests ? keep : passes, err));
        if (test == tests) continue;
        for (size_t i = 0; i < length; i++) keep[i] &= passes[i];
    }
done:
    bt_free(passes);
    return status;
}

batten_status bt_tests_match_rows(const bt_test *tests, size_t count, const batten_array *rows,
                                  uint8_t *keep, batten_error *err) {
    return match_all(tests, count, rows, false, keep, err);
}

batten_status bt_tests_match_values(const bt_test *tests, size_t count, const batten_array *values,
                                    uint8_t *keep, batten_error *err) {
    return match_all(tests, count, values, true, keep, err);
}

batten_status bt_predicate_match(const bt_predicate *predicate, const batten_array *rows,
                                 uint8_t *keep, batten_error *err) {
    size_t length = (size_t)rows->length;
    memset(keep, predicate->count == 0, length);
    uint8_t *passes = bt_alloc(length);
    if (!passes) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (size_t first = 0, end; first < predicate->count; first = end) {
        end = bt_group_end(predicate, first);
        BT_TRY_OR_DONE(
            bt_tests_match_rows(predicate->tests + first, end - first, rows, passes, err));
        for (size_t i = 0; i < length; i++) keep[i] |= passes[i];
    }
done:
    bt_free(passes);
    return status;
}

/* Appends a key as its field stores it, unless the field cannot hold it. */
static bool append_key(const bt_test *test, const bt_key *key, bt_vec *values) {
    size_t width = bt_value_width(test->type);
    if (test->kind == BT_KEY_BYTES) {
        if (test->type->type == BATTEN_TYPE_FIXED_BINARY && key->bytes.size != width) return false;
        bt_vec_append(values, key->bytes.data, key->bytes.size);
    } else if (test->kind == BT_KEY_REAL && width == sizeof(float)) {
        float narrow = (float)key->real;
        bt_vec_append(values, &narrow, width);
    } else {
        bt_vec_append(values, key, width);
    }
    return true;
}

static bool has_candidates(const bt_test *test) {
    if (test->relation != BT_AMONG || test->is_negated || test->keeps_null || test->keeps_nan) {
        return false;
    }
    size_t size = 0;
    for (size_t i = 0; i < test->key_count; i++) {
        if (test->kind == BT_KEY_REAL && test->keys[i].real == 0) return false; /* Either sign. */
        if (test->kind == BT_KEY_BYTES) size += test->keys[i].bytes.size;
    }
    bt_layout layout = bt_layout_of(test->type);
    return (layout == BT_LAYOUT_FIXED || layout == BT_LAYOUT_BYTES || layout == BT_LAYOUT_VIEWS) &&
           size <= INT32_MAX && test->type->type != BATTEN_TYPE_FLOAT16;
}

batten_status bt_test_candidates(const bt_test *test, batten_array **out, batten_error *err) {
    *out = NULL;
    if (!has_candidates(test)) return BATTEN_OK;
    batten_schema *bytes = NULL;
    if (bt_layout_of(test->type) == BT_LAYOUT_VIEWS)
        BT_TRY(bt_schema_new(&(batten_schema){.type = BATTEN_TYPE_BINARY}, &bytes, err));
    batten_array plan = {.schema = bytes ? bytes : test->type};
    bt_vec values = {0}, offsets = {0};
    size_t offset_width = bt_offset_width(plan.schema);
    bt_vec_append_zeros(&offsets, offset_width);
    for (size_t i = 0; i < test->key_count; i++) {
        if (!append_key(test, &test->keys[i], &values)) continue;
        bt_vec_append(&offsets, &values.size, offset_width);
        plan.length++;
    }
    batten_status status = bt_vec_to_buffer(&values, &plan.values, err);
    if (status == BATTEN_OK && offset_width > 0) {
        status = bt_vec_to_buffer(&offsets, &plan.offsets, err);
    }
    if (status == BATTEN_OK) status = bt_array_new(&plan, out, err);
    bt_vec_free(&offsets);
    bt_array_plan_release(&plan);
    bt_release(bytes);
    return status;
}
