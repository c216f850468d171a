#include "filter/predicate.h"

#include <math.h>
#include <stdlib.h>

#include "type/type_text.h"

static int order_integers(const void *a, const void *b) {
    const uint64_t *left = ((const bt_key *)a)->integer.words;
    const uint64_t *right = ((const bt_key *)b)->integer.words;
    if (left[3] != right[3]) return (int64_t)left[3] < (int64_t)right[3] ? -1 : 1;
    for (int i = 2; i >= 0; i--) {
        if (left[i] != right[i]) return left[i] < right[i] ? -1 : 1;
    }
    return 0;
}

static int order_reals(const void *a, const void *b) {
    double left = ((const bt_key *)a)->real, right = ((const bt_key *)b)->real;
    return (left > right) - (left < right);
}

static int order_bytes(const void *a, const void *b) {
    batten_bytes left = ((const bt_key *)a)->bytes, right = ((const bt_key *)b)->bytes;
    size_t common = BT_MIN(left.size, right.size);
    int order = common > 0 ? memcmp(left.data, right.data, common) : 0;
    return order != 0 ? order : (left.size > right.size) - (left.size < right.size);
}

bt_key_order bt_key_order_of(bt_key_kind kind) {
    return kind == BT_KEY_INTEGER ? order_integers
           : kind == BT_KEY_REAL  ? order_reals
                                  : order_bytes;
}

const bt_key *bt_first_key_from(const bt_test *test, const bt_key *value) {
    bt_key_order order = bt_key_order_of(test->kind);
    size_t low = 0, high = test->key_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (order(&test->keys[middle], value) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < test->key_count ? &test->keys[low] : NULL;
}

bool bt_key_passes(const bt_test *test, const bt_key *value) {
    bt_key_order order = bt_key_order_of(test->kind);
    if (test->relation != BT_AMONG) {
        BT_ASSERT(test->key_count == 1);
        int place = order(value, test->keys);
        return (test->relation == BT_BELOW ? place < 0 : place <= 0) != test->is_negated;
    }
    const bt_key *key = test->key_count == 1 ? test->keys : bt_first_key_from(test, value);
    return (key && order(key, value) == 0) != test->is_negated;
}

static batten_status refuse_type(const batten_schema *field, const batten_schema *operand,
                                 batten_error *err) {
    bt_vec text = {0};
    bt_schema_to_text(field, &text);
    bt_vec_printf(&text, "%s",
                  operand ? " does not compare with "
                          : " cannot be compared, but only tested for null");
    if (operand) bt_schema_to_text(operand, &text);
    batten_status status =
        text.failed ? bt_no_memory(err)
                    : bt_fail(err, BATTEN_SCHEMA, "%.*s", (int)text.size, (const char *)text.data);
    bt_vec_free(&text);
    return status;
}

static batten_status find_type(const batten_schema *schema, batten_field_path path,
                               const batten_schema **out, batten_error *err) {
    for (size_t i = 0; i < path.depth; i++) {
        if (schema->type != BATTEN_TYPE_STRUCT) {
            return bt_fail(err, BATTEN_SCHEMA, "'%s' is not a struct", schema->name);
        }
        size_t child;
        BT_TRY(batten_schema_find(schema, path.names[i], &child, err));
        schema = schema->children[child];
    }
    *out = bt_schema_decoded(schema);
    return BATTEN_OK;
}

static bool are_comparable(const batten_schema *field, const batten_schema *operand) {
    if (operand->type == BATTEN_TYPE_NULL) return true;
    if (!bt_is_ordered(operand)) return false;
    if (field->type == BATTEN_TYPE_NULL) return true;
    if (bt_is_integer(field->type) && bt_is_integer(operand->type)) return true; /* Bool8 too. */
    if (field->type == BATTEN_TYPE_TIMESTAMP && operand->type == BATTEN_TYPE_TIMESTAMP) {
        return (field->time_zone[0] == 0) == (operand->time_zone[0] == 0);
    }
    return bt_comparison_class(field) == bt_comparison_class(operand);
}

static bt_fit fit_integer(const bt_operand *operand, const batten_schema *type, bt_wide *out) {
    bool is_real = operand->kind == BT_OPERAND_REAL;
    if (is_real && isinf(operand->real)) return operand->real < 0 ? BT_TOO_LOW : BT_TOO_HIGH;
    bt_decimal number = operand->exact;
    if (is_real) bt_decimal_of_double(operand->real, &number);
    bt_scaling scaling = bt_scaling_of(type);
    bt_fit fit = bt_decimal_floor(&number, scaling.tens, scaling.divisor, out, sizeof *out);
    if (fit == BT_TOO_LOW || fit == BT_TOO_HIGH) return fit;
    batten_bytes stored = {(const uint8_t *)out, BT_MAX(bt_value_width(type), 1)};
    bt_wide narrowed = bt_wide_load(stored, !bt_is_unsigned(type->type));
    if (memcmp(&narrowed, out, sizeof narrowed) == 0) return fit;
    return number.is_negative ? BT_TOO_LOW : BT_TOO_HIGH;
}

static bt_fit fit_key(const bt_test *test, const bt_operand *operand, bt_key *out) {
    if (test->kind == BT_KEY_INTEGER) return fit_integer(operand, test->type, &out->integer);
    if (operand->kind == BT_OPERAND_EXACT)
        return bt_decimal_floor_double(&operand->exact, &out->real);
    if (test->kind == BT_KEY_REAL) {
        out->real = operand->real;
    } else {
        out->bytes = operand->bytes;
    }
    return BT_FITS_EXACTLY;
}

/* Makes a test that every value passes, or that none does, as membership in an empty set. */
static void make_constant(bt_test *test, bool passes) {
    test->relation = BT_AMONG;
    test->is_negated = passes;
}

static batten_status add_operand(bt_test *test, batten_comparison comparison,
                                 const bt_operand *operand, bt_arena *arena, batten_error *err) {
    bool is_null = operand->kind == BT_OPERAND_NULL;
    if (is_null || (operand->kind == BT_OPERAND_REAL && isnan(operand->real))) {
        if (bt_is_membership(comparison)) {
            *(is_null ? &test->keeps_null : &test->keeps_nan) = comparison == BATTEN_IN;
        } else if (is_null || comparison != BATTEN_NOT_EQUAL) {
            make_constant(test, false);
            test->keeps_nan = false;
        }
        return BATTEN_OK;
    }
    if (test->type->type == BATTEN_TYPE_NULL) return BATTEN_OK;

    bt_key *key = &test->keys[test->key_count];
    bt_fit fit = fit_key(test, operand, key);
    if (test->relation == BT_AMONG && fit != BT_FITS_EXACTLY) return BATTEN_OK;
    if (fit == BT_TOO_LOW || fit == BT_TOO_HIGH) {
        make_constant(test, (fit == BT_TOO_HIGH) != test->is_negated);
        return BATTEN_OK;
    }
    if (fit == BT_ROUNDED_DOWN) test->relation = BT_AT_MOST;
    if (test->kind == BT_KEY_BYTES) {
        key->bytes.data = (const uint8_t *)bt_arena_text(arena, key->bytes);
        if (!key->bytes.data) return bt_no_memory(err);
    }
    test->key_count++;
    return BATTEN_OK;
}

/* Whether the text could mean a time in UTC, or another in the field's zone. */
static bool is_ambiguous_time(batten_bytes text, const batten_schema *type) {
    static const char *const unshifted[] = {"", "UTC", "Etc/UTC", "GMT", "Etc/GMT", "+00:00", "Z"};
    if (type->type != BATTEN_TYPE_TIMESTAMP) return false;
    for (size_t i = 0; i < BT_COUNT_OF(unshifted); i++) {
        if (strcmp(type->time_zone, unshifted[i]) == 0) return false;
    }
    bt_moment moment;
    return bt_parse_moment(type->type, text, &moment) && moment.names_time && !moment.names_zone;
}

/* Replaces an operand that is text with the value that it stands for. */
static batten_status parse_operand(const batten_schema *type, bt_operand *operand,
                                   batten_error *err) {
    batten_bytes text = operand->bytes;
    const char *wrong = !bt_operand_parse(text, type, operand) ? "is not a value of type"
                        : is_ambiguous_time(text, type)
                            ? "needs a time zone, such as Z or +02:00, to be a value of type"
                            : NULL;
    if (!wrong) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA, "'%.*s' %s %s", (int)BT_MIN(text.size, 200),
                   text.size ? (const char *)text.data : "", wrong, bt_label(type).text);
}

static batten_status add_operands(bt_test *test, const bt_condition *condition,
                                  const batten_array *operands, bt_arena *arena,
                                  batten_error *err) {
    const batten_schema *type = bt_schema_decoded(operands->schema);
    bool is_text = condition->is_text && bt_comparison_class(type) == BT_CLASS_BINARY;
    if (!is_text && !are_comparable(test->type, type)) return refuse_type(test->type, type, err);
    for (int64_t i = 0; i < operands->length; i++) {
        int64_t index = i;
        const batten_array *values = bt_array_resolve(operands, &index);
        bt_operand operand = bt_operand_at(values, index);
        if (test->kind == BT_KEY_NONE && test->type->type != BATTEN_TYPE_NULL &&
            (operand.kind != BT_OPERAND_NULL || !bt_is_membership(condition->comparison)))
            return refuse_type(test->type, NULL, err);
        if (is_text && operand.kind == BT_OPERAND_BYTES)
            BT_TRY(parse_operand(test->type, &operand, err));
        BT_TRY(add_operand(test, condition->comparison, &operand, arena, err));
    }
    return BATTEN_OK;
}

static bt_key_kind key_kind_of(const batten_schema *type) {
    if (!bt_is_ordered(type)) return BT_KEY_NONE;
    if (bt_is_real(type)) return BT_KEY_REAL;
    return bt_comparison_class(type) == BT_CLASS_BINARY ? BT_KEY_BYTES : BT_KEY_INTEGER;
}

/* arrow.bool8 takes any byte but zero for true, so its tests may only ask whether it is zero. */
static void compare_with_zero(bt_test *test) {
    bool passes[2];
    for (uint64_t value = 0; value < 2; value++)
        passes[value] = bt_key_passes(test, &(bt_key){.integer = {{value}}});
    test->relation = BT_AMONG;
    test->is_negated = passes[true];
    test->key_count = passes[false] != passes[true];
    test->keys[0] = (bt_key){0};
}

static bt_test start_test(const bt_condition *condition, const batten_schema *type) {
    static const struct {
        bt_relation relation;
        bool is_negated;
    } forms[] = {[BATTEN_EQUAL] = {BT_AMONG, false},    [BATTEN_NOT_EQUAL] = {BT_AMONG, true},
                 [BATTEN_LESS] = {BT_BELOW, false},     [BATTEN_LESS_EQUAL] = {BT_AT_MOST, false},
                 [BATTEN_GREATER] = {BT_AT_MOST, true}, [BATTEN_GREATER_EQUAL] = {BT_BELOW, true},
                 [BATTEN_IN] = {BT_AMONG, false},       [BATTEN_NOT_IN] = {BT_AMONG, true}};
    batten_comparison comparison = condition->comparison;
    return (bt_test){
        .type = type,
        .kind = key_kind_of(type),
        .relation = forms[comparison].relation,
        .is_negated = forms[comparison].is_negated,
        .keeps_null = comparison == BATTEN_NOT_IN,
        .keeps_nan = comparison == BATTEN_NOT_IN || comparison == BATTEN_NOT_EQUAL,
        .starts_group = condition->starts_group,
    };
}

static batten_status bind_condition(const bt_condition *condition, const batten_schema *schema,
                                    bt_arena *arena, bt_test *test, batten_error *err) {
    const batten_schema *type = NULL;
    const char *names[BATTEN_MAX_DEPTH];
    batten_field_path field = condition->field;
    if (field.depth == 1)
        BT_TRY(batten_field_path_find(schema, field.names[0], names, &field, err));
    BT_TRY(find_type(schema, field, &type, err));
    *test = start_test(condition, type);
    size_t count = 0;
    for (size_t i = 0; i < condition->operand_count; i++) {
        if (!bt_add(count, condition->operands[i]->length, &count)) return bt_no_memory(err);
    }
    test->keys = bt_arena_alloc(arena, count, sizeof *test->keys);
    if (!test->keys || !bt_field_path_copy(arena, field, &test->field)) return bt_no_memory(err);
    for (size_t i = 0; i < condition->operand_count; i++) {
        BT_TRY(add_operands(test, condition, condition->operands[i], arena, err));
    }
    if (test->key_count == 0) test->relation = BT_AMONG;
    if (test->kind != BT_KEY_REAL) test->keeps_nan = false;
    qsort(test->keys, test->key_count, sizeof *test->keys, bt_key_order_of(test->kind));
    if (test->key_count > 0 && bt_value_dtype(type) == BATTEN_DTYPE_BOOL &&
        bt_is_integer(type->type))
        compare_with_zero(test);
    return BATTEN_OK;
}

batten_status bt_predicate_bind(const batten_filter *filter, const batten_schema *schema,
                                bt_predicate *out, batten_error *err) {
    *out = (bt_predicate){0};
    if (!filter || filter->conditions.size == 0) return BATTEN_OK;
    const bt_condition *conditions = BT_VEC_ITEMS(&filter->conditions, bt_condition);
    size_t count = BT_VEC_COUNT(&filter->conditions, bt_condition);
    out->tests = bt_arena_alloc(&out->arena, count, sizeof *out->tests);
    if (!out->tests) return bt_no_memory(err);
    for (; out->count < count; out->count++) {
        const bt_condition *condition = &conditions[out->count];
        batten_status status =
            bind_condition(condition, schema, &out->arena, &out->tests[out->count], err);
        if (status == BATTEN_OK) continue;
        bt_error_prefix(err, "filter on '%s'", condition->field.names[condition->field.depth - 1]);
        bt_predicate_free(out);
        return status;
    }
    return BATTEN_OK;
}

void bt_predicate_free(bt_predicate *predicate) {
    bt_arena_free(&predicate->arena);
    *predicate = (bt_predicate){0};
}
