#include "filter/filter.h"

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

bool bt_field_path_copy(bt_arena *arena, batten_field_path path, batten_field_path *out) {
    const char **names = bt_arena_alloc(arena, path.depth, sizeof *names);
    for (size_t i = 0; names && i < path.depth; i++) {
        if (!(names[i] = bt_arena_text(arena, bt_text(path.names[i])))) return false;
    }
    *out = (batten_field_path){names, path.depth};
    return names != NULL;
}

static batten_status check_condition(const bt_condition *condition, batten_error *err) {
    if (condition->field.depth == 0 || (unsigned)condition->comparison > BATTEN_NOT_IN) {
        return bt_fail(err, BATTEN_INVALID, "a condition needs a field and a comparison");
    }
    uint64_t count = 0;
    for (size_t i = 0; i < condition->operand_count; i++) {
        count += (uint64_t)BT_MIN(condition->operands[i]->length, 2);
    }
    if (count == 1 || bt_is_membership(condition->comparison)) return BATTEN_OK;
    return bt_fail(err, BATTEN_INVALID, "this comparison of '%s' takes exactly one value",
                   condition->field.names[condition->field.depth - 1]);
}

batten_status bt_filter_add(batten_filter *filter, const bt_condition *condition,
                            batten_error *err) {
    BT_TRY(check_condition(condition, err));
    bt_condition copy = *condition;
    copy.starts_group |= !filter->is_group_open;
    copy.operands = bt_arena_alloc(&filter->arena, copy.operand_count, sizeof *copy.operands);
    if (!copy.operands || !bt_field_path_copy(&filter->arena, condition->field, &copy.field) ||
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
