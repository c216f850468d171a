#include "filter/match.h"

#include <math.h>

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
    if (test->keeps_nan) return true;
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

/* Loops that the compiler can vectorize, for machine numbers against one key. Each comparison is
 * written out rather than negated, so that NaN fails all but `!=`. */
#define EACH(condition)                                                                            \
    for (int64_t i = 0; i < count; i++) keep[i] = (condition);                                     \
    return
#define DEFINE_COMPARE(name, type, key_type, member)                                               \
    static void compare_##name(const bt_test *test, const batten_array *array,                     \
                               uint8_t *restrict keep) {                                           \
        const type *values = (const type *)(const void *)array->values.data + array->offset;       \
        key_type key = (key_type)test->keys->member;                                               \
        int64_t count = array->length;                                                             \
        switch (2 * test->relation + test->is_negated) {                                           \
        case 2 * BT_AMONG: EACH((key_type)values[i] == key);                                       \
        case 2 * BT_AMONG + 1: EACH((key_type)values[i] != key);                                   \
        case 2 * BT_BELOW: EACH((key_type)values[i] < key);                                        \
        case 2 * BT_BELOW + 1: EACH((key_type)values[i] >= key);                                   \
        case 2 * BT_AT_MOST: EACH((key_type)values[i] <= key);                                     \
        default: EACH((key_type)values[i] > key);                                                  \
        }                                                                                          \
    }
DEFINE_COMPARE(i8, int8_t, int8_t, integer.words[0])
DEFINE_COMPARE(i16, int16_t, int16_t, integer.words[0])
DEFINE_COMPARE(i32, int32_t, int32_t, integer.words[0])
DEFINE_COMPARE(i64, int64_t, int64_t, integer.words[0])
DEFINE_COMPARE(u8, uint8_t, uint8_t, integer.words[0])
DEFINE_COMPARE(u16, uint16_t, uint16_t, integer.words[0])
DEFINE_COMPARE(u32, uint32_t, uint32_t, integer.words[0])
DEFINE_COMPARE(u64, uint64_t, uint64_t, integer.words[0])
DEFINE_COMPARE(f32, float, double, real)
DEFINE_COMPARE(f64, double, double, real)

/* Most values differ from the key in their size or their first byte, which needs no call. */
static void equate_bytes(const bt_test *test, const batten_array *array, uint8_t *restrict keep) {
    batten_bytes key = test->keys->bytes;
    size_t width = bt_offset_width(array->schema);
    const uint8_t *offsets = array->offsets.data + (size_t)array->offset * width;
    for (int64_t i = 0; i < array->length; i++) {
        int64_t start = bt_load_signed(offsets, width, i);
        bool is_equal = (size_t)(bt_load_signed(offsets, width, i + 1) - start) == key.size;
        if (is_equal && key.size > 0) {
            const uint8_t *value = array->values.data + start;
            is_equal = *value == *key.data && memcmp(value, key.data, key.size) == 0;
        }
        keep[i] = is_equal != test->is_negated;
    }
}

typedef void (*comparer)(const bt_test *test, const batten_array *array, uint8_t *keep);

static comparer comparer_for(const bt_test *test, const batten_schema *schema) {
    if (test->key_count != 1) return NULL;
    if (bt_layout_of(schema) == BT_LAYOUT_BYTES && test->relation == BT_AMONG) return equate_bytes;
    if (bt_layout_of(schema) != BT_LAYOUT_FIXED) return NULL;
    size_t width = bt_value_width(schema);
    if (test->kind == BT_KEY_REAL) {
        bool nan_follows = test->keeps_nan == (test->relation == BT_AMONG && test->is_negated);
        return !nan_follows || width < 4 ? NULL : width == 4 ? compare_f32 : compare_f64;
    }
    if (test->kind == BT_KEY_BYTES) return NULL;
    bool is_unsigned = bt_is_unsigned(schema->type);
    switch (width) {
    case 1: return is_unsigned ? compare_u8 : compare_i8;
    case 2: return is_unsigned ? compare_u16 : compare_i16;
    case 4: return is_unsigned ? compare_u32 : compare_i32;
    case 8: return is_unsigned ? compare_u64 : compare_i64;
    default: return NULL;
    }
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
    comparer compare = comparer_for(test, array->schema);
    if (compare) {
        compare(test, array, keep);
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

batten_status bt_predicate_match(const bt_predicate *predicate, const batten_array *rows,
                                 uint8_t *keep, batten_error *err) {
    size_t length = (size_t)rows->length;
    memset(keep, predicate->count == 0, length);
    uint8_t *group = bt_alloc_zeroed(length, 2);
    if (!group) return bt_no_memory(err);
    uint8_t *passes = group + length;
    batten_status status = BATTEN_OK;
    for (size_t t = 0; t < predicate->count; t++) {
        const bt_test *test = &predicate->tests[t];
        BT_TRY_OR_DONE(match_field(test, rows, 0, test->starts_group ? group : passes, err));
        if (!test->starts_group) {
            for (size_t i = 0; i < length; i++) group[i] &= passes[i];
        }
        if (t + 1 == predicate->count || test[1].starts_group) {
            for (size_t i = 0; i < length; i++) keep[i] |= group[i];
        }
    }
done:
    bt_free(group);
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
    return (layout == BT_LAYOUT_FIXED || layout == BT_LAYOUT_BYTES) && size <= INT32_MAX &&
           test->type->type != BATTEN_TYPE_FLOAT16;
}

batten_status bt_test_candidates(const bt_test *test, batten_array **out, batten_error *err) {
    *out = NULL;
    if (!has_candidates(test)) return BATTEN_OK;
    batten_array plan = {.schema = test->type};
    bt_vec values = {0}, offsets = {0};
    size_t offset_width = bt_offset_width(test->type);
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
    return status;
}
