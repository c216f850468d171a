/* Building filters, and binding them to a schema. */
#include "filter/filter.h"

#include "type/field.h"

#include <math.h>
#include <stdlib.h>

batten_status batten_filter_new(batten_filter **out, batten_error *err) {
    *out = bt_alloc_zeroed(1, sizeof **out);
    return *out ? BATTEN_OK : bt_no_memory(err);
}

void batten_filter_free(batten_filter *filter) {
    if (!filter) return;
    bt_condition *conditions = BT_VEC_ITEMS(&filter->conditions, bt_condition);
    for (size_t i = 0; i < BT_VEC_COUNT(&filter->conditions, bt_condition); i++) {
        for (size_t k = 0; k < conditions[i].operand_count; k++) {
            batten_array_release(conditions[i].operands[k]);
        }
    }
    bt_vec_free(&filter->conditions);
    bt_arena_free(&filter->arena);
    bt_free(filter);
}

void batten_filter_or(batten_filter *filter) {
    filter->is_group_open = false;
}

static bool copy_path(bt_arena *arena, batten_field_path path, batten_field_path *out) {
    const char **names = bt_arena_alloc(arena, path.depth, sizeof *names);
    for (size_t i = 0; names && i < path.depth; i++) {
        if (!(names[i] = bt_arena_text(arena, bt_text(path.names[i])))) return false;
    }
    *out = (batten_field_path){names, path.depth};
    return names != NULL;
}

static bool is_membership(batten_comparison comparison) {
    return comparison == BATTEN_IN || comparison == BATTEN_NOT_IN;
}

static batten_status check_condition(const bt_condition *condition, batten_error *err) {
    if (condition->field.depth == 0 || (unsigned)condition->comparison > BATTEN_NOT_IN) {
        return bt_fail(err, BATTEN_INVALID, "a condition needs a field and a comparison");
    }
    uint64_t count = 0;
    for (size_t i = 0; i < condition->operand_count; i++) {
        count += (uint64_t)BT_MIN(condition->operands[i]->length, 2);
    }
    if (count == 1 || is_membership(condition->comparison)) return BATTEN_OK;
    return bt_fail(err, BATTEN_INVALID, "this comparison of '%s' takes exactly one value",
                   condition->field.names[condition->field.depth - 1]);
}

batten_status bt_filter_add(batten_filter *filter, const bt_condition *condition,
                            batten_error *err) {
    BT_TRY(check_condition(condition, err));
    bt_condition copy = *condition;
    copy.starts_group |= !filter->is_group_open;
    copy.operands = bt_arena_alloc(&filter->arena, copy.operand_count, sizeof *copy.operands);
    if (!copy.operands || !copy_path(&filter->arena, condition->field, &copy.field) ||
        !bt_vec_reserve(&filter->conditions, sizeof copy)) {
        filter->conditions.failed = false;
        return bt_no_memory(err);
    }
    for (size_t i = 0; i < copy.operand_count; i++) {
        copy.operands[i] = batten_array_retain(condition->operands[i]);
    }
    bt_vec_append(&filter->conditions, &copy, sizeof copy);
    filter->is_group_open = true;
    return BATTEN_OK;
}

batten_status batten_filter_add(batten_filter *filter, batten_field_path field,
                                batten_comparison comparison, batten_array *const *operands,
                                size_t count, batten_error *err) {
    bt_condition condition = {.field = field, .comparison = comparison};
    condition.operands = (batten_array **)operands;
    condition.operand_count = count;
    return bt_filter_add(filter, &condition, err);
}

static batten_status array_of_texts(const char *const *texts, size_t count, batten_array **out,
                                    batten_error *err) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += texts[i] ? strlen(texts[i]) : 0;
    batten_schema *schema = NULL;
    BT_TRY(bt_schema_new(&(batten_schema){.type = BATTEN_TYPE_LARGE_BINARY, .nullable = true},
                         &schema, err));
    batten_array plan = {.schema = schema, .length = (int64_t)count, .null_count = BT_COUNT_NULLS};
    uint8_t *validity = bt_buffer_new_zeroed(bt_bitmap_size(plan.length), &plan.validity);
    int64_t *offsets = bt_buffer_new_zeroed((count + 1) * sizeof *offsets, &plan.offsets);
    uint8_t *values = bt_buffer_new(size, &plan.values);
    batten_status status = validity && offsets && values ? BATTEN_OK : bt_no_memory(err);
    for (size_t i = 0; status == BATTEN_OK && i < count; i++) {
        batten_bytes text = bt_text(texts[i] ? texts[i] : "");
        bt_bit_set(validity, (int64_t)i, texts[i] != NULL);
        bt_copy(values + offsets[i], text.data, text.size);
        offsets[i + 1] = offsets[i] + (int64_t)text.size;
    }
    if (status == BATTEN_OK) status = bt_array_new(&plan, out, err);
    bt_array_plan_release(&plan);
    batten_schema_release(schema);
    return status;
}

batten_status batten_filter_add_text(batten_filter *filter, batten_field_path field,
                                     batten_comparison comparison, const char *const *operands,
                                     size_t count, batten_error *err) {
    batten_array *texts = NULL;
    BT_TRY(array_of_texts(operands, count, &texts, err));
    bt_condition condition = {.field = field, .comparison = comparison, .is_text = true};
    condition.operands = &texts;
    condition.operand_count = 1;
    batten_status status = bt_filter_add(filter, &condition, err);
    batten_array_release(texts);
    return status;
}

static batten_status refuse_type(const batten_schema *field, const batten_schema *operand,
                                 batten_error *err) {
    bt_vec text = {0};
    bt_schema_to_text(field, &text);
    bt_vec_printf(&text, "%s", operand ? " does not compare with " : " cannot be compared");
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
    return bt_family_of(*out) == BT_FAMILY_NONE ? refuse_type(*out, NULL, err) : BATTEN_OK;
}

static bool are_comparable(const batten_schema *field, const batten_schema *operand) {
    bt_family ours = bt_family_of(field), theirs = bt_family_of(operand);
    if (theirs == BT_FAMILY_NONE) return false;
    if (ours == BT_FAMILY_NULL || theirs == BT_FAMILY_NULL) return true;
    if (field->type == BATTEN_TYPE_TIMESTAMP && operand->type == BATTEN_TYPE_TIMESTAMP) {
        return (field->time_zone[0] == 0) == (operand->time_zone[0] == 0);
    }
    return ours == theirs;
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

/* Every value passes, or none: none is among no keys. */
static void make_constant(bt_test *test, bool passes) {
    test->relation = BT_AMONG;
    test->is_negated = passes;
}

static batten_status add_operand(bt_test *test, batten_comparison comparison,
                                 const bt_operand *operand, bt_arena *arena, batten_error *err) {
    bool is_null = operand->kind == BT_OPERAND_NULL;
    if (is_null || (operand->kind == BT_OPERAND_REAL && isnan(operand->real))) {
        if (is_membership(comparison)) {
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

static batten_status add_operands(bt_test *test, const bt_condition *condition,
                                  const batten_array *operands, bt_arena *arena,
                                  batten_error *err) {
    const batten_schema *type = bt_schema_decoded(operands->schema);
    bool is_text = condition->is_text && bt_family_of(type) == BT_FAMILY_BYTES;
    if (!is_text && !are_comparable(test->type, type)) return refuse_type(test->type, type, err);
    for (int64_t i = 0; i < operands->length; i++) {
        int64_t index = i;
        const batten_array *values = bt_array_resolve(operands, &index);
        bt_operand operand = bt_operand_at(values, index);
        batten_bytes text = operand.bytes;
        if (is_text && operand.kind == BT_OPERAND_BYTES &&
            !bt_operand_parse(text, test->type, &operand)) {
            return bt_fail(err, BATTEN_SCHEMA, "'%.*s' is not a value of type %s",
                           (int)BT_MIN(text.size, 200), text.size ? (const char *)text.data : "",
                           bt_label(test->type).text);
        }
        BT_TRY(add_operand(test, condition->comparison, &operand, arena, err));
    }
    return BATTEN_OK;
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
        .kind = bt_is_real(type)                        ? BT_KEY_REAL
                : bt_family_of(type) == BT_FAMILY_BYTES ? BT_KEY_BYTES
                                                        : BT_KEY_INTEGER,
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
    BT_TRY(find_type(schema, condition->field, &type, err));
    *test = start_test(condition, type);
    size_t count = 0;
    for (size_t i = 0; i < condition->operand_count; i++) {
        if (!bt_add(count, condition->operands[i]->length, &count)) return bt_no_memory(err);
    }
    test->keys = bt_arena_alloc(arena, count, sizeof *test->keys);
    if (!test->keys || !copy_path(arena, condition->field, &test->field)) return bt_no_memory(err);
    for (size_t i = 0; i < condition->operand_count; i++) {
        BT_TRY(add_operands(test, condition, condition->operands[i], arena, err));
    }
    if (test->key_count == 0) test->relation = BT_AMONG;
    if (test->kind != BT_KEY_REAL) test->keeps_nan = false;
    qsort(test->keys, test->key_count, sizeof *test->keys, bt_key_order_of(test->kind));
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
