#include "type/field.h"

static batten_key_value pair(const char *key, const char *value) {
    return (batten_key_value){bt_text(key), bt_text(value)};
}

static bool is_extension_key(batten_bytes key) {
    return bt_bytes_equal(key, bt_text(BT_EXTENSION_NAME_KEY)) ||
           bt_bytes_equal(key, bt_text(BT_EXTENSION_METADATA_KEY));
}

static bool is_meaning_key(batten_bytes key) {
    return is_extension_key(key) || bt_bytes_start_with(key, bt_text(BT_MARK_PREFIX));
}

/* Makes `plan` with the pairs of `model` that `is_dropped` spares, and then the plan's own. */
static batten_status new_with_pairs_of(const batten_schema *model, bool (*is_dropped)(batten_bytes),
                                       batten_schema plan, batten_schema **out, batten_error *err) {
    *out = NULL;
    bt_vec pairs = {0};
    for (size_t i = 0; i < model->metadata_count; i++) {
        const batten_key_value *kept = &model->metadata[i];
        if (!is_dropped(kept->key)) bt_vec_append(&pairs, kept, sizeof *kept);
    }
    bt_vec_append(&pairs, plan.metadata, plan.metadata_count * sizeof *plan.metadata);
    batten_status status = bt_schema_new_with_pairs(plan, &pairs, out, err);
    bt_vec_free(&pairs);
    return status;
}

batten_status bt_field_retype(const batten_schema *model, const batten_schema *plan,
                              batten_schema **out, batten_error *err) {
    return new_with_pairs_of(model, is_meaning_key, *plan, out, err);
}

static bool is_dtype_key(batten_bytes key) {
    return bt_bytes_equal(key, bt_text(BT_DTYPE_KEY));
}

batten_status bt_field_with_name(const batten_schema *type, const char *name, bool nullable,
                                 batten_schema **out, batten_error *err) {
    batten_schema plan = *type;
    plan.name = name;
    plan.nullable = nullable || type->type == BATTEN_TYPE_NULL;
    /* pyarrow cannot read a null fixed list from Parquet. */
    if (type->type == BATTEN_TYPE_FIXED_LIST && nullable && bt_scalar_dtype(type)) {
        plan.type = BATTEN_TYPE_LIST;
        plan.fixed_size = 0;
    }
    bool is_renamed = strcmp(name, type->name) != 0;
    if (!is_renamed && plan.nullable == type->nullable && plan.type == type->type) {
        *out = batten_schema_retain(type);
        return BATTEN_OK;
    }
    /* This mark says how a list reads, so a field of a record has no use for it. */
    if (is_renamed && name[0] && strcmp(name, BT_ITEM_NAME) != 0 &&
        bt_is_marked(type, BT_DTYPE_KEY, BT_DTYPE_DATETIME)) {
        plan.metadata_count = 0;
        return new_with_pairs_of(type, is_dtype_key, plan, out, err);
    }
    return bt_schema_new(&plan, out, err);
}

static batten_status new_marked(batten_schema plan, const char *key, const char *value,
                                batten_schema **out, batten_error *err) {
    batten_key_value mark = pair(key, value);
    plan.metadata = &mark;
    plan.metadata_count = 1;
    return bt_schema_new(&plan, out, err);
}

static batten_status complex_element(batten_dtype dtype, batten_schema **out, batten_error *err) {
    bool is_narrow = dtype == BATTEN_DTYPE_COMPLEX64;
    batten_schema *part;
    BT_TRY(
        bt_field_of_element(is_narrow ? BATTEN_DTYPE_FLOAT32 : BATTEN_DTYPE_FLOAT64, &part, err));
    batten_schema plan = {.name = BT_ITEM_NAME,
                          .type = BATTEN_TYPE_FIXED_LIST,
                          .fixed_size = 2,
                          .children = &part,
                          .child_count = 1};
    batten_status status = new_marked(plan, BT_DTYPE_KEY, batten_dtype_name(dtype), out, err);
    batten_schema_release(part);
    return status;
}

batten_status bt_field_of_element(batten_dtype dtype, batten_schema **out, batten_error *err) {
    *out = NULL;
    if (batten_dtype_size(dtype) == 0) {
        return bt_fail(err, BATTEN_INVALID, "there is no dtype %d", (int)dtype);
    }
    batten_schema plan = {.name = BT_ITEM_NAME, .type = (batten_type)dtype};
    if (dtype <= BATTEN_DTYPE_FLOAT64) return bt_schema_new(&plan, out, err);
    if (bt_dtype_is_complex(dtype)) return complex_element(dtype, out, err);
    if (bt_dtype_is_stored_as_bits(dtype)) {
        plan.type = bt_dtype_is_float8(dtype) ? BATTEN_TYPE_UINT8 : BATTEN_TYPE_UINT16;
        return new_marked(plan, BT_DTYPE_KEY, batten_dtype_name(dtype), out, err);
    }
    if (dtype == BATTEN_DTYPE_DATETIME_DAYS) {
        plan.type = BATTEN_TYPE_DATE32;
    } else if (dtype <= BATTEN_DTYPE_DATETIME_NS) {
        plan.type = BATTEN_TYPE_TIMESTAMP;
        plan.unit = (batten_time_unit)(dtype - BATTEN_DTYPE_DATETIME_S);
    } else {
        plan.type = BATTEN_TYPE_DURATION;
        plan.unit = (batten_time_unit)(dtype - BATTEN_DTYPE_TIMEDELTA_S);
    }
    return new_marked(plan, BT_DTYPE_KEY, BT_DTYPE_DATETIME, out, err);
}

batten_status bt_field_placeholder(const char *name, batten_schema **out, batten_error *err) {
    batten_schema plan = {.name = name, .type = BATTEN_TYPE_NULL, .nullable = true};
    return new_marked(plan, BT_KIND_KEY, BT_KIND_PLACEHOLDER, out, err);
}

static batten_status new_list(batten_type type, const batten_schema *item, const char *name,
                              bool nullable, batten_schema **out, batten_error *err) {
    batten_schema *child = (batten_schema *)item;
    batten_schema plan = {
        .name = name, .type = type, .nullable = nullable, .children = &child, .child_count = 1};
    return bt_schema_new(&plan, out, err);
}

batten_status bt_field_of_list(const batten_schema *item, const char *name, bool nullable,
                               batten_schema **out, batten_error *err) {
    return new_list(BATTEN_TYPE_LARGE_LIST, item, name, nullable, out, err);
}

batten_status bt_field_of_tensor(const batten_schema *element, const char *name, bool nullable,
                                 batten_schema **out, batten_error *err) {
    *out = NULL;
    batten_status status;
    batten_schema *axis = NULL, *children[2] = {0};
    BT_TRY_OR_DONE(bt_field_of_list(element, "data", true, &children[0], err));
    BT_TRY_OR_DONE(bt_field_of_element(BATTEN_DTYPE_INT64, &axis, err));
    BT_TRY_OR_DONE(new_list(BATTEN_TYPE_LIST, axis, "shape", true, &children[1], err));
    batten_schema plan = {.name = name,
                          .type = BATTEN_TYPE_STRUCT,
                          .nullable = nullable,
                          .children = children,
                          .child_count = 2};
    status = new_marked(plan, BT_KIND_KEY, BT_KIND_TENSOR, out, err);
done:
    batten_schema_release(axis);
    batten_schema_release(children[0]);
    batten_schema_release(children[1]);
    return status;
}

batten_status bt_field_with_children(const batten_schema *model, batten_schema *const *children,
                                     size_t count, bool is_root, batten_schema **out,
                                     batten_error *err) {
    bool is_same = count == model->child_count;
    for (size_t i = 0; is_same && i < count; i++) is_same = children[i] == model->children[i];
    if (is_same) {
        *out = batten_schema_retain(model);
        return BATTEN_OK;
    }
    batten_schema plan = *model;
    plan.children = children;
    plan.child_count = count;
    bool needs_mark = !is_root && bt_class_of(model) == BT_CLASS_RECORD && bt_tensor_form_of(&plan);
    batten_key_value mark = pair(BT_KIND_KEY, BT_KIND_RECORD);
    plan.metadata = &mark;
    plan.metadata_count = needs_mark;
    return new_with_pairs_of(model, needs_mark ? is_meaning_key : is_extension_key, plan, out, err);
}

batten_status bt_field_with_float_scalars(const batten_schema *schema, bool is_in_record,
                                          batten_schema **out, batten_error *err) {
    if (is_in_record && schema->type == BATTEN_TYPE_UINT16 &&
        bt_scalar_dtype(schema) == BATTEN_DTYPE_BFLOAT16) {
        batten_schema plan = *schema;
        plan.type = BATTEN_TYPE_FLOAT32;
        return bt_schema_new(&plan, out, err);
    }
    if (schema->child_count == 0 || !bt_schema_contains(schema, BATTEN_TYPE_UINT16)) {
        *out = batten_schema_retain(schema);
        return BATTEN_OK;
    }
    *out = NULL;
    batten_schema **children = bt_alloc_zeroed(schema->child_count, sizeof *children);
    if (!children) return bt_no_memory(err);
    batten_status status;
    bool is_same = true;
    for (size_t i = 0; i < schema->child_count; i++) {
        BT_TRY_OR_DONE(bt_field_with_float_scalars(
            schema->children[i], schema->type == BATTEN_TYPE_STRUCT, &children[i], err));
        is_same &= children[i] == schema->children[i];
    }
    if (is_same) *out = batten_schema_retain(schema);
    status = is_same ? BATTEN_OK
                     : bt_schema_with_children(schema, children, schema->child_count, out, err);
done:
    bt_schemas_free(children, schema->child_count);
    return status;
}

size_t bt_count_leaves(const batten_schema *field) {
    size_t count = field->child_count == 0;
    for (size_t i = 0; i < field->child_count; i++) count += bt_count_leaves(field->children[i]);
    return count;
}
