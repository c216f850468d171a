#include "parquet/write/column.h"

#include "parquet/write/schema.h"
#include "parquet/write/thrift_writer.h"
#include "type/class.h"

enum { MILLISECONDS_PER_DAY = 86400000 };

typedef struct planner {
    const bt_pq_metadata *file;
    bt_arena *arena;
    bt_pqw_column *columns;
    size_t planned;
    bt_pqw_path_field path[BATTEN_MAX_DEPTH + 1];
    bt_vec scratch;
} planner;

batten_status bt_pqw_in_column(batten_status status, const bt_pqw_column *column,
                               batten_error *err) {
    if (status != BATTEN_OK) bt_error_prefix(err, "column \"%s\"", column->name);
    return status;
}

/* ---- Values ---- */

static void plan_units(const bt_pq_node *leaf, bt_pqw_column *column) {
    const batten_schema *type = column->type;
    column->multiplier = 1;
    column->divisor = type->type == BATTEN_TYPE_DATE64 ? MILLISECONDS_PER_DAY : 1;
    bool is_int96 = leaf->physical == BT_PQ_INT96;
    if (!is_int96 && leaf->logical.kind != BT_PQ_LOGICAL_TIME &&
        leaf->logical.kind != BT_PQ_LOGICAL_TIMESTAMP) {
        return;
    }
    batten_time_unit stored = is_int96 ? BATTEN_NANOSECONDS : leaf->logical.unit;
    for (unsigned unit = type->unit; unit < stored; unit++) column->multiplier *= 1000;
    for (unsigned unit = stored; unit < type->unit; unit++) column->divisor *= 1000;
}

/* Sets `conversion`. False if values of the Arrow type cannot be stored as the physical type. */
static bool plan_conversion(bt_pqw_column *column) {
    batten_type type = column->type->type;
    bt_layout layout = bt_layout_of(column->type);
    bt_pq_physical physical = column->physical;
    bool is_integer = physical == BT_PQ_INT32 || physical == BT_PQ_INT64;
    bool is_same_width = layout == BT_LAYOUT_FIXED && bt_value_width(column->type) == column->width;
    if (type == BATTEN_TYPE_NULL || type == BATTEN_TYPE_STRUCT) {
        column->conversion = BT_PQW_NO_VALUES;
        return true;
    }
    if (bt_is_decimal(type)) {
        column->conversion = BT_PQW_DECIMALS;
        return is_integer || physical >= BT_PQ_BYTE_ARRAY;
    }
    switch (physical) {
    case BT_PQ_BOOLEAN: column->conversion = BT_PQW_BITS; return layout == BT_LAYOUT_BITS;
    case BT_PQ_INT96: column->conversion = BT_PQW_INT96; return type == BATTEN_TYPE_TIMESTAMP;
    case BT_PQ_BYTE_ARRAY:
        column->conversion = BT_PQW_BYTE_ARRAYS;
        return layout == BT_LAYOUT_BYTES || layout == BT_LAYOUT_VIEWS;
    default:
        if (is_same_width && column->multiplier == 1 && column->divisor == 1) {
            column->conversion = BT_PQW_SAME_BYTES;
            return column->width > 0;
        }
        column->conversion = BT_PQW_INTEGERS;
        return is_integer && layout == BT_LAYOUT_FIXED && bt_value_width(column->type) <= 8;
    }
}

static bool is_float(const bt_pq_node *leaf) {
    return leaf->physical == BT_PQ_FLOAT || leaf->physical == BT_PQ_DOUBLE ||
           leaf->logical.kind == BT_PQ_LOGICAL_FLOAT16;
}

static bt_pqw_order order_of(const bt_pq_column *stored) {
    const bt_pq_logical *logical = &stored->node->logical;
    if (stored->order != BT_PQ_ORDER_OF_TYPE && stored->order != BT_PQ_ORDER_UNSTATED) {
        return BT_PQW_UNORDERED;
    }
    if (logical->kind == BT_PQ_LOGICAL_OTHER || logical->kind == BT_PQ_LOGICAL_INTERVAL ||
        logical->kind == BT_PQ_LOGICAL_NULL) {
        return BT_PQW_UNORDERED;
    }
    switch (stored->node->physical) {
    case BT_PQ_INT96: return BT_PQW_UNORDERED;
    case BT_PQ_INT32:
    case BT_PQ_INT64:
        return logical->kind == BT_PQ_LOGICAL_INTEGER && !logical->is_signed ? BT_PQW_UNSIGNED
                                                                             : BT_PQW_SIGNED;
    case BT_PQ_FLOAT:
    case BT_PQ_DOUBLE: return BT_PQW_FLOATING;
    default:
        if (logical->kind == BT_PQ_LOGICAL_FLOAT16) return BT_PQW_FLOATING;
        return logical->kind == BT_PQ_LOGICAL_DECIMAL ? BT_PQW_BIG_ENDIAN_SIGNED : BT_PQW_BYTEWISE;
    }
}

/* ---- Names ---- */

static void put_dotted_name(const bt_pq_node *node, bt_vec *out) {
    if (node->parent->parent) {
        put_dotted_name(node->parent, out);
        bt_vec_append_byte(out, '.');
    }
    bt_vec_append(out, node->name, strlen(node->name));
}

static void put_names(const bt_pq_node *node, size_t names_after, bt_vec *out) {
    if (!node->parent) {
        bt_thrift_put_list_head(out, BT_THRIFT_BINARY, names_after);
        return;
    }
    put_names(node->parent, names_after + 1, out);
    bt_thrift_put_bytes(out, bt_text(node->name));
}

void bt_pqw_put_path(const bt_pq_node *leaf, bt_vec *out) {
    put_names(leaf, 0, out);
}

static batten_status plan_names(planner *plan, const bt_pq_node *leaf, bt_pqw_column *column,
                                batten_error *err) {
    plan->scratch.size = 0;
    put_dotted_name(leaf, &plan->scratch);
    column->name = bt_arena_text(plan->arena, bt_vec_bytes(&plan->scratch));
    plan->scratch.size = 0;
    bt_pqw_put_path(leaf, &plan->scratch);
    const char *path = bt_arena_text(plan->arena, bt_vec_bytes(&plan->scratch));
    column->stored_path = (batten_bytes){(const uint8_t *)path, plan->scratch.size};
    return column->name && path ? bt_vec_check(&plan->scratch, err) : bt_no_memory(err);
}

/* ---- Matching the Arrow schema with the stored one ---- */

static batten_status mismatch(const char *name, batten_error *err) {
    return bt_fail(err, BATTEN_UNSUPPORTED,
                   "column \"%s\" is stored in a way that Batten reads but does not write", name);
}

static bool is_categorical(const batten_schema *field) {
    while (!bt_pqw_is_categorical(field) && bt_schema_decoded(field) != field) {
        field = field->children[field->child_count - 1];
    }
    return bt_pqw_is_categorical(field);
}

static bool may_be_null(const bt_pq_field *stored) {
    const bt_pq_field *parent = stored->parent;
    if (!parent) return false;
    bool is_element = stored->list_depth > parent->list_depth;
    return stored->valid_level > parent->valid_level + is_element;
}

static batten_status plan_leaf(planner *plan, const batten_schema *field, const bt_pq_field *stored,
                               size_t depth, bool is_tensor_data, batten_error *err) {
    const bt_pq_node *leaf = stored->node;
    if (!leaf->is_leaf || leaf->first_column != plan->planned) return mismatch(leaf->name, err);
    bt_pqw_path_field *path = bt_arena_alloc(plan->arena, depth + 1, sizeof *path);
    if (!path) return bt_no_memory(err);
    memcpy(path, plan->path, (depth + 1) * sizeof *path);
    bt_pqw_column *column = &plan->columns[plan->planned++];
    *column = (bt_pqw_column){.path = path,
                              .leaf_depth = depth,
                              .max_definition = leaf->max_definition,
                              .max_repetition = leaf->max_repetition,
                              .type = bt_schema_decoded(field),
                              .is_categorical = is_categorical(field),
                              .is_tensor_data = is_tensor_data,
                              .physical = leaf->physical,
                              .annotation = leaf->logical.kind,
                              .is_float = is_float(leaf),
                              .width = bt_pq_physical_width(leaf),
                              .order = order_of(&plan->file->columns[leaf->first_column])};
    BT_TRY(plan_names(plan, leaf, column, err));
    plan_units(leaf, column);
    bool levels_agree =
        stored->valid_level == leaf->max_definition && stored->list_depth == leaf->max_repetition;
    return levels_agree && plan_conversion(column) ? BATTEN_OK : mismatch(column->name, err);
}

static batten_status plan_field(planner *plan, const batten_schema *field,
                                const bt_pq_field *stored, size_t depth, bool is_tensor_data,
                                batten_error *err) {
    const batten_schema *type = bt_schema_decoded(field);
    bt_pqw_path_field *position = &plan->path[depth];
    *position =
        (bt_pqw_path_field){0, stored->list_depth, stored->valid_level, may_be_null(stored)};
    if (depth > 0 && type->child_count == 0) {
        bool is_empty_struct = type->type == BATTEN_TYPE_STRUCT && stored->child_count == 1;
        return plan_leaf(plan, field, is_empty_struct ? stored->children : stored, depth,
                         is_tensor_data, err);
    }
    if (type->child_count != stored->child_count) return mismatch(stored->node->name, err);
    bt_tensor_form form = bt_tensor_form_of(type);
    for (size_t i = 0; i < type->child_count; i++) {
        bool is_data =
            form == BT_TENSOR_FIXED || (form != BT_TENSOR_NONE && i == bt_tensor_data_child(type));
        position->child = i;
        BT_TRY(plan_field(plan, type->children[i], &stored->children[i], depth + 1,
                          is_tensor_data || is_data, err));
    }
    return BATTEN_OK;
}

static batten_status plan_options(const planner *plan, const batten_schema *schema,
                                  const bt_encode_options *options, batten_error *err) {
    batten_column_options defaults = {.compression = options->compression,
                                      .encodings = options->encodings};
    batten_column_options *kept = bt_arena_alloc(plan->arena, plan->planned, sizeof *kept);
    if (!kept) return bt_no_memory(err);
    bt_vec resolved = {0};
    batten_status status =
        bt_column_options_resolve(options->columns, defaults, schema, &resolved, err);
    BT_ASSERT(status != BATTEN_OK || resolved.size == plan->planned * sizeof *kept);
    for (size_t i = 0; i < plan->planned && status == BATTEN_OK; i++) {
        kept[i] = BT_VEC_ITEMS(&resolved, batten_column_options)[i];
        plan->columns[i].options = &kept[i];
    }
    bt_vec_free(&resolved);
    return status;
}

batten_status bt_pqw_plan_columns(const batten_schema *schema, const bt_pq_metadata *file,
                                  const bt_encode_options *options, bt_arena *arena,
                                  bt_pqw_column **out, batten_error *err) {
    planner plan = {.file = file, .arena = arena};
    *out = plan.columns = bt_arena_alloc(arena, file->column_count, sizeof *plan.columns);
    if (!plan.columns) return bt_no_memory(err);
    batten_status status = plan_field(&plan, schema, &file->fields, 0, false, err);
    bt_vec_free(&plan.scratch);
    BT_TRY(status);
    if (plan.planned < file->column_count)
        return mismatch(file->columns[plan.planned].node->name, err);
    return plan_options(&plan, schema, options, err);
}
