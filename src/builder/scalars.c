#include "builder/scalars.h"

#include <inttypes.h>

#include "cast/widen.h"
#include "type/uuid.h"

enum { LARGEST_SCALAR = 32 };

/* The field that the values are bound for, with the facts about it that every value needs. */
typedef struct target {
    batten_schema *field;
    bt_class class;
    batten_dtype dtype;
    bool is_upper_half; /* Its bfloat16 values are stored as float32. */
} target;

static target target_of(const batten_schema *field) {
    batten_dtype dtype = bt_value_dtype(field);
    return (target){(batten_schema *)field, bt_class_of(field), dtype,
                    dtype == BATTEN_DTYPE_BFLOAT16 && field->type == BATTEN_TYPE_FLOAT32};
}

/* Takes `field` over. */
static void set_field(target *self, batten_schema *field) {
    batten_schema_release(self->field);
    *self = target_of(field);
}

static bool accepts(const target *self, const bt_node *node) {
    if (self->class == BT_CLASS_DECIMAL && node->class == BT_CLASS_NUMBER) {
        return node->number.form != BT_FLOATING;
    }
    if (bt_node_is_uuid(node)) return bt_is_uuid(self->field);
    return node->kind == BT_NODE_SCALAR && self->class == node->class;
}

/* Stores a node that a field of fixed width accepts into zeroed bytes; false if it does not fit. */
static bool store(const target *self, const bt_node *node, bt_rounding rounding, uint8_t *out) {
    bt_decimal decimal;
    switch (self->class) {
    case BT_CLASS_BOOL: *out = node->number.integer != 0; return true;
    case BT_CLASS_NUMBER:
        return bt_number_store(node->number, self->dtype, rounding,
                               self->is_upper_half ? out + 2 : out);
    case BT_CLASS_DECIMAL:
        if (node->class == BT_CLASS_NUMBER) bt_decimal_of_integer(node->number, &decimal);
        if (node->class == BT_CLASS_DECIMAL) bt_decimal_parse(node->text, &decimal);
        return bt_decimal_store(&decimal, self->field, out);
    case BT_CLASS_BINARY:
        if (node->text.size != bt_value_width(self->field)) return false;
        bt_copy(out, node->text.data, node->text.size);
        return true;
    case BT_CLASS_DATE: return bt_ticks_store(node->ticks, BT_NANOSECONDS_IN_DAY, self->field, out);
    default: return bt_ticks_store(node->ticks, bt_tick_of_unit(node->unit), self->field, out);
    }
}

bool bt_scalar_fits(const batten_schema *field, const bt_node *node, bt_rounding rounding) {
    target self = target_of(field);
    if (!accepts(&self, node)) return false;
    if (self.class >= BT_CLASS_STRING)
        return field->type != BATTEN_TYPE_FIXED_BINARY || node->text.size == bt_value_width(field);
    uint8_t scratch[LARGEST_SCALAR];
    return store(&self, node, rounding, scratch);
}

static bool needs_no_widening(const target *self, const bt_node *node) {
    if (!accepts(self, node)) return false;
    if (node->class == BT_CLASS_BOOL || node->class >= BT_CLASS_STRING) return true;
    if (node->dtype) return node->dtype == self->dtype;
    if (node->class == BT_CLASS_NUMBER && node->number.form == BT_FLOATING &&
        !bt_dtype_is_real(self->dtype)) {
        return false;
    }
    uint8_t scratch[LARGEST_SCALAR];
    return store(self, node, BT_EXACT, scratch);
}

static void plan_decimal(const bt_node *node, batten_schema *plan) {
    bt_decimal decimal;
    bt_decimal_parse(node->text, &decimal);
    int64_t scale = BT_MAX(decimal.scale, 0);
    int64_t digits = scale + BT_MAX(decimal.count - decimal.scale, 0);
    bool is_huge = digits > BT_DECIMAL128_DIGITS;
    plan->type = is_huge ? BATTEN_TYPE_DECIMAL256 : BATTEN_TYPE_DECIMAL128;
    plan->precision = is_huge ? BT_DECIMAL256_DIGITS : BT_DECIMAL128_DIGITS;
    plan->scale = (int32_t)BT_MIN(scale, plan->precision);
}

/* The type that the node has on its own. */
static batten_status field_of_node(const bt_node *node, batten_schema **out, batten_error *err) {
    static const batten_type weak[] = {BATTEN_TYPE_INT64, BATTEN_TYPE_UINT64, BATTEN_TYPE_FLOAT64};
    if (bt_node_is_uuid(node)) return batten_schema_of_uuid(out, err);
    batten_schema plan = {.unit = node->unit};
    switch (node->class) {
    case BT_CLASS_NUMBER:
        if (node->dtype) return bt_field_of_element(node->dtype, out, err);
        plan.type = weak[node->number.form];
        break;
    case BT_CLASS_DECIMAL: plan_decimal(node, &plan); break;
    case BT_CLASS_BOOL: plan.type = BATTEN_TYPE_BOOL; break;
    case BT_CLASS_DATE: plan.type = BATTEN_TYPE_DATE32; break;
    case BT_CLASS_TIME:
        plan.type = plan.unit < BATTEN_MICROSECONDS ? BATTEN_TYPE_TIME32 : BATTEN_TYPE_TIME64;
        break;
    case BT_CLASS_TIMESTAMP:
    case BT_CLASS_ZONED_TIMESTAMP:
        plan.type = BATTEN_TYPE_TIMESTAMP;
        plan.time_zone = node->zone;
        break;
    case BT_CLASS_DURATION: plan.type = BATTEN_TYPE_DURATION; break;
    case BT_CLASS_STRING: plan.type = BATTEN_TYPE_STRING; break;
    default: plan.type = BATTEN_TYPE_BINARY;
    }
    return bt_schema_new(&plan, out, err);
}

static batten_status widen_for_node(target *self, const bt_node *node, const bt_path *path,
                                    batten_error *err) {
    if (node->kind >= BT_NODE_ARRAY ||
        (self->class != BT_CLASS_NULL && self->class != node->class)) {
        return BATTEN_OK; /* Storing it says what is wrong. */
    }
    batten_schema *own, *wider;
    BT_TRY(field_of_node(node, &own, err));
    batten_status status =
        bt_field_widen((bt_typed_data){self->field}, (bt_typed_data){own}, path, &wider, err);
    batten_schema_release(own);
    if (status == BATTEN_OK) set_field(self, wider);
    return status;
}

/* Values whose width was given come first, so that the others can take their type. */
static batten_status infer(target *self, const bt_column *column, batten_error *err) {
    for (int pass = 0; pass < 2; pass++) {
        batten_dtype last_dtype = BATTEN_DTYPE_NONE;
        for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
            const bt_node *node = bt_nodes_at(column->nodes, i);
            if (bt_node_is_null(node) || (pass == 0 ? node->dtype == last_dtype : node->dtype)) {
                continue;
            }
            if ((pass == 0 && !node->dtype) || needs_no_widening(self, node)) continue;
            last_dtype = node->dtype;
            BT_TRY(widen_for_node(self, node, column->path, err));
        }
    }
    return BATTEN_OK;
}

static batten_status does_not_fit(const target *self, const bt_node *node, const bt_path *path,
                                  batten_error *err) {
    bt_type_label type = bt_label(self->field);
    switch (node->class) {
    case BT_CLASS_NUMBER:
        return bt_misfit(err, path, "%s does not fit %s exactly",
                         bt_number_to_text(node->number).text, type.text);
    case BT_CLASS_DECIMAL:
        return bt_misfit(err, path, "%.100s does not fit %s exactly", (const char *)node->text.data,
                         type.text);
    case BT_CLASS_BINARY:
        return bt_misfit(err, path, "%zu bytes do not fit %s", node->text.size, type.text);
    default: return bt_misfit(err, path, "a time does not fit %s exactly", type.text);
    }
}

/* Whether the nodes hold their numbers just as the field stores them. */
static bool are_verbatim(const target *self, const bt_nodes *nodes) {
    if (nodes->is_mixed || self->class != BT_CLASS_NUMBER) return false;
    if (nodes->first->number.form == BT_SIGNED) return self->dtype == BATTEN_DTYPE_INT64;
    return nodes->first->number.form == BT_FLOATING && self->dtype == BATTEN_DTYPE_FLOAT64;
}

static batten_status fill_fixed(const target *self, bt_column *column, bt_rounding rounding,
                                batten_error *err) {
    batten_array *plan = &column->plan;
    bool has_bits = self->field->type == BATTEN_TYPE_BOOL;
    size_t width = bt_value_width(self->field), size = bt_bitmap_size(plan->length);
    if (!has_bits && !bt_multiply(plan->length, width, &size)) return bt_no_memory(err);
    uint8_t *values = bt_buffer_new_zeroed(size, &plan->values);
    if (!values) return bt_no_memory(err);
    bool is_verbatim = are_verbatim(self, column->nodes);
    const bt_nodes nodes = *column->nodes;
    int64_t end = 0;
    for (size_t i = 0; i < bt_nodes_count(&nodes); i++) {
        const bt_node *node = bt_nodes_at(&nodes, i);
        int64_t at = end;
        end += node->count;
        if (bt_node_is_null(node)) continue;
        if (has_bits) {
            bt_bit_set(values, at, node->number.integer);
        } else if (is_verbatim) {
            bt_store_u64(values + (size_t)at * width, node->number.big);
        } else if (!store(self, node, rounding, values + (size_t)at * width)) {
            return does_not_fit(self, node, column->path, err);
        }
    }
    return BATTEN_OK;
}

static batten_status use_large_offsets(target *self, batten_error *err) {
    batten_schema plan = *self->field, *large;
    plan.type =
        self->class == BT_CLASS_STRING ? BATTEN_TYPE_LARGE_STRING : BATTEN_TYPE_LARGE_BINARY;
    BT_TRY(bt_schema_new(&plan, &large, err));
    set_field(self, large);
    return BATTEN_OK;
}

static batten_status fill_bytes(target *self, bt_column *column, bool may_widen,
                                batten_error *err) {
    size_t total = 0;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        if (!bt_node_is_null(node)) total += node->text.size;
    }
    if (bt_layout_of(self->field) == BT_LAYOUT_VIEWS || (may_widen && total > INT32_MAX)) {
        BT_TRY(use_large_offsets(self, err));
    }
    BT_TRY(bt_check_offset(self->field, (int64_t)total, column->path, err));
    column->plan.schema = self->field;
    uint8_t *offsets = bt_plan_offsets(&column->plan);
    uint8_t *values = bt_buffer_new(total, &column->plan.values);
    if (!offsets || !values) return bt_no_memory(err);
    size_t width = bt_offset_width(self->field);
    int64_t at = 0, end = 0;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        if (!bt_node_is_null(node)) {
            bt_copy(values + end, node->text.data, node->text.size);
            end += (int64_t)node->text.size;
        }
        for (int64_t k = 0; k < node->count; k++) bt_store_integer(offsets, width, ++at, end);
    }
    return BATTEN_OK;
}

static batten_status refuse_other_classes(const target *self, const bt_column *column,
                                          batten_error *err) {
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        if (!bt_node_is_null(node) && !accepts(self, node)) {
            return bt_node_mismatch(self->field, node, column->path, err);
        }
        if (!bt_node_is_null(node) && !column->nodes->is_mixed) break;
    }
    return BATTEN_OK;
}

static batten_status fill(target *self, bt_column *column, bool is_declared, batten_error *err) {
    BT_TRY(refuse_other_classes(self, column, err));
    bt_layout layout = bt_layout_of(self->field);
    if (layout == BT_LAYOUT_BYTES || layout == BT_LAYOUT_VIEWS)
        return fill_bytes(self, column, !is_declared, err);
    return fill_fixed(self, column, is_declared ? BT_ROUND_FLOATS : BT_EXACT, err);
}

/* Among values of one sort, the type of the first nearly always holds the rest. Trying it saves
 * several walks over nodes that do not fit the CPU's cache. */
static batten_status infer_and_fill(target *self, bt_column *column, batten_error *err) {
    const bt_node *first = column->nodes->first;
    if (!column->nodes->is_mixed) {
        if (!needs_no_widening(self, first)) BT_TRY(widen_for_node(self, first, column->path, err));
        batten_status status = fill(self, column, false, err);
        if (status != BATTEN_SCHEMA) return status;
        bt_buffer_release(&column->plan.values);
    }
    BT_TRY(infer(self, column, err));
    return fill(self, column, false, err);
}

batten_status bt_finish_scalars(bt_finisher *finisher, bt_column *column, batten_array **out) {
    target self = {0};
    set_field(&self, batten_schema_retain(column->field));
    batten_status status = finisher->is_declared ? fill(&self, column, true, finisher->err)
                                                 : infer_and_fill(&self, column, finisher->err);
    if (status == BATTEN_OK) status = bt_column_finish(finisher, column, self.field, NULL, 0, out);
    batten_schema_release(self.field);
    return status;
}
