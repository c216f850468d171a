/* Finishing a builder, and what is the same for every column: nulls, and values from arrays. */
#include "builder/finish.h"

#include <stdio.h>

#include "base/interrupt.h"
#include "builder/builder.h"

void bt_nodes_push_copy(bt_finisher *finisher, bt_nodes *nodes, bt_node node) {
    bt_node *copy = bt_arena_alloc(&finisher->scratch, 1, sizeof node);
    if (!copy) {
        nodes->pointers.failed = true;
        return;
    }
    *copy = node;
    bt_nodes_push(nodes, copy);
}

void bt_nodes_push_items(bt_finisher *finisher, bt_nodes *nodes, const bt_node *list) {
    if (list->kind == BT_NODE_ARRAY) {
        bt_node items = *list;
        items.count *= bt_node_length(list);
        items.rank--;
        bt_nodes_push_copy(finisher, nodes, items);
        return;
    }
    for (const bt_node *item = list + 1; item < bt_node_next(list); item = bt_node_next(item)) {
        bt_nodes_push(nodes, item);
    }
}

batten_status bt_node_mismatch(const batten_schema *held, const bt_node *node, const bt_path *path,
                               batten_error *err) {
    static const char *const names[] = {"a null",   "a null",  "a bool", "a number",   "a decimal",
                                        "a date",   "a time",  "",       "a duration", "a string",
                                        "bytes",    "a UUID",  "",       "a list",     "a map",
                                        "a record", "a record"};
    _Static_assert(BT_COUNT_OF(names) == BT_NODE_COLUMNS + 1, "one name for each kind");
    char text[64];
    if (node->kind == BT_NODE_ARRAY) {
        (void)snprintf(text, sizeof text, "a %d-d array", node->rank);
    } else if (node->kind == BT_NODE_NUMBER) {
        (void)snprintf(text, sizeof text, "the number %s", bt_number_to_text(node->number).text);
    } else if (node->kind == BT_NODE_TIMESTAMP) {
        (void)snprintf(text, sizeof text, "a timestamp with %s time zone", node->zone ? "a" : "no");
    } else {
        return bt_mismatch(held, names[node->kind], path, err);
    }
    return bt_mismatch(held, text, path, err);
}

batten_status bt_column_finish(bt_finisher *finisher, bt_column *column, const batten_schema *model,
                               batten_array *const *children, size_t count, batten_array **out) {
    batten_schema **fields = bt_arena_alloc(&finisher->scratch, count, sizeof *fields);
    if (!fields) return bt_no_memory(finisher->err);
    for (size_t i = 0; i < count; i++) fields[i] = (batten_schema *)children[i]->schema;
    batten_status status;
    batten_schema *typed, *schema = NULL;
    BT_TRY(bt_field_with_children(model, fields, count, !column->path, &typed, finisher->err));
    BT_TRY_OR_DONE(
        bt_field_with_name(typed, column->field->name, column->nullable, &schema, finisher->err));
    batten_array plan = column->plan;
    plan.schema = schema;
    plan.children = children;
    status = bt_array_new(&plan, out, finisher->err);
done:
    batten_schema_release(schema);
    batten_schema_release(typed);
    return status;
}

static batten_status set_validity(bt_column *column, batten_error *err) {
    batten_array *plan = &column->plan;
    uint8_t *bits = bt_buffer_new(bt_bitmap_size(plan->length), &plan->validity);
    if (!bits) return bt_no_memory(err);
    memset(bits, 0xFF, plan->validity.size);
    int64_t at = 0;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        if (bt_node_is_null(node)) {
            bt_bits_fill(bits, at, node->count, false);
            plan->null_count += node->count;
        }
        at += node->count;
    }
    return BATTEN_OK;
}

static bt_class class_to_build(const bt_finisher *finisher, const bt_column *column) {
    const batten_schema *field = column->field;
    bt_class class = bt_class_at(field, column->path);
    if (finisher->is_declared) return class;
    bool was_empty = class == BT_CLASS_LIST && bt_is_placeholder(field->children[0]);
    if (class != BT_CLASS_NULL && !was_empty) return class;
    if (column->nodes->has_tensors) return BT_CLASS_TENSOR;
    if (was_empty) return column->nodes->first->kind == BT_NODE_MAP ? BT_CLASS_MAP : class;
    switch (column->nodes->first->kind) {
    case BT_NODE_ARRAY:
    case BT_NODE_LIST: return BT_CLASS_LIST;
    case BT_NODE_MAP: return BT_CLASS_MAP;
    case BT_NODE_RECORD:
    case BT_NODE_COLUMNS: return BT_CLASS_RECORD;
    default: return BT_CLASS_NULL;
    }
}

static batten_status build(bt_finisher *finisher, bt_column *column, batten_array **out) {
    if (column->nullable && (column->nodes->has_nulls || column->nodes->has_fillers)) {
        BT_TRY(set_validity(column, finisher->err));
    }
    switch (class_to_build(finisher, column)) {
    case BT_CLASS_LIST: return bt_finish_lists(finisher, column, out);
    case BT_CLASS_MAP: return bt_finish_maps(finisher, column, out);
    case BT_CLASS_RECORD: return bt_finish_records(finisher, column, out);
    case BT_CLASS_TENSOR: return bt_finish_tensors(finisher, column, out);
    case BT_CLASS_COMPLEX: return bt_finish_complex(finisher, column, out);
    case BT_CLASS_INTERVAL:
    case BT_CLASS_UNION:
        return bt_node_mismatch(column->field, column->nodes->first, column->path, finisher->err);
    default: return bt_finish_scalars(finisher, column, out);
    }
}

static bt_rounding rounding_of(const bt_finisher *finisher) {
    return finisher->is_declared ? BT_ROUND_FLOATS : BT_EXACT;
}

/* Replaces `*field` with one that takes `rows` too. */
static batten_status widen_for(bt_finisher *finisher, batten_schema **field,
                               const batten_array *rows, const bt_path *path) {
    if (finisher->is_declared) return BATTEN_OK;
    batten_schema *wider;
    BT_TRY(bt_field_widen(*field, rows->schema, rows, path, &wider, finisher->err));
    batten_schema_release(*field);
    *field = wider;
    return BATTEN_OK;
}

/* Brings what was built in a plain layout to the field's own spelling. */
static batten_status respell(bt_finisher *finisher, const batten_schema *field,
                             const batten_array *built, const bt_path *path, batten_array **out) {
    batten_schema *target = batten_schema_retain(field);
    batten_status status = widen_for(finisher, &target, built, path);
    if (status == BATTEN_OK) {
        status = bt_field_cast(built, target, rounding_of(finisher), path, out, finisher->err);
    }
    batten_schema_release(target);
    return status;
}

static batten_status only_nulls(bt_finisher *finisher, const bt_column *column,
                                const batten_schema *field, batten_array **out) {
    batten_schema *schema;
    if (bt_is_placeholder(field) && column->plan.length > 0 && !finisher->is_declared) {
        batten_schema plan = {.name = field->name, .nullable = true};
        BT_TRY(bt_schema_new(&plan, &schema, finisher->err));
    } else if (field->nullable || !column->nullable) {
        schema = batten_schema_retain(field);
    } else {
        BT_TRY(bt_field_with_name(field, field->name, true, &schema, finisher->err));
    }
    batten_status status = bt_array_of_nulls(schema, column->plan.length, out, finisher->err);
    batten_schema_release(schema);
    return status;
}

static bool is_built_directly(const batten_schema *field) {
    bt_layout layout = bt_layout_of(field);
    return !bt_is_encoded(field) && layout != BT_LAYOUT_VIEWS && layout != BT_LAYOUT_LIST_VIEW;
}

static batten_status settle_nodes(bt_finisher *finisher, const batten_schema *field,
                                  const bt_nodes *nodes, const bt_path *path, batten_array **out) {
    if (nodes->has_nulls && !field->nullable && finisher->is_declared) {
        return bt_misfit(finisher->err, path, "cannot be null or missing");
    }
    bt_column column = {.nodes = nodes,
                        .path = path,
                        .field = bt_schema_decoded(field),
                        .plan = {.length = nodes->length},
                        .nullable =
                            nodes->has_nulls || (field->nullable && !bt_is_placeholder(field))};
    if (!nodes->first) return only_nulls(finisher, &column, field, out);
    batten_array *built = NULL;
    batten_status status = build(finisher, &column, is_built_directly(field) ? out : &built);
    if (built) status = respell(finisher, field, built, path, out);
    batten_array_release(built);
    bt_array_plan_release(&column.plan);
    return status;
}

/* The parts of a column that has values from arrays, which are whole and so end to end. */
typedef struct mixture {
    batten_schema *field;
    bt_nodes others;
    batten_array *built; /* Of the others. */
    bt_array_list converted;
    bt_vec runs;
    bool is_borrowed;
} mixture;

static batten_status settle_others(bt_finisher *finisher, mixture *parts, const bt_nodes *nodes,
                                   const bt_path *path) {
    for (size_t i = 0; i < bt_nodes_count(nodes); i++) {
        const bt_node *node = bt_nodes_at(nodes, i);
        if (bt_node_is_from_array(node)) {
            BT_TRY(widen_for(finisher, &parts->field, node->source->array, path));
        } else {
            bt_nodes_push(&parts->others, node);
        }
    }
    BT_TRY(bt_vec_check(&parts->others.pointers, finisher->err));
    if (bt_nodes_count(&parts->others) == 0) return BATTEN_OK;
    BT_TRY(settle_nodes(finisher, parts->field, &parts->others, path, &parts->built));
    batten_schema_release(parts->field);
    parts->field = batten_schema_retain(parts->built->schema);
    return BATTEN_OK;
}

static batten_status add_array(bt_finisher *finisher, mixture *parts, const bt_tape_array *source,
                               const bt_path *path) {
    const batten_array *array = source->array;
    parts->is_borrowed |= source->is_borrowed;
    if (!bt_schema_same_type(array->schema, parts->field) ||
        (!parts->field->nullable && (array->null_count > 0 || bt_is_encoded(array->schema)))) {
        batten_array *converted;
        BT_TRY(bt_field_cast(array, parts->field, rounding_of(finisher), path, &converted,
                             finisher->err));
        BT_TRY(bt_array_list_push(&parts->converted, converted, finisher->err));
        array = converted;
    }
    bt_runs_push(&parts->runs, (bt_run){array, 0, array->length});
    return BATTEN_OK;
}

static batten_status settle_mixture(bt_finisher *finisher, mixture *parts, const bt_nodes *nodes,
                                    const bt_path *path, batten_array **out) {
    BT_TRY(settle_others(finisher, parts, nodes, path));
    int64_t used = 0;
    for (size_t i = 0; i < bt_nodes_count(nodes); i++) {
        const bt_node *node = bt_nodes_at(nodes, i);
        if (bt_node_is_from_array(node)) {
            BT_TRY(add_array(finisher, parts, node->source, path));
        } else {
            bt_runs_push(&parts->runs, (bt_run){parts->built, used, node->count});
            used += node->count;
        }
    }
    BT_TRY(bt_vec_check(&parts->runs, finisher->err));
    if (!parts->is_borrowed || finisher->may_borrow) {
        return bt_runs_join(parts->field, &parts->runs, out, finisher->err);
    }
    return bt_array_gather(parts->field, BT_VEC_ITEMS(&parts->runs, bt_run),
                           BT_VEC_COUNT(&parts->runs, bt_run), out, finisher->err);
}

batten_status bt_finish(bt_finisher *finisher, const batten_schema *field, const bt_nodes *nodes,
                        const bt_path *path, batten_array **out) {
    *out = NULL;
    BT_TRY(bt_vec_check(&nodes->pointers, finisher->err));
    BT_TRY(bt_check_interrupt(finisher->err));
    if (!nodes->has_arrays) return settle_nodes(finisher, field, nodes, path, out);
    mixture parts = {.field = batten_schema_retain(field)};
    batten_status status = settle_mixture(finisher, &parts, nodes, path, out);
    batten_schema_release(parts.field);
    bt_vec_free(&parts.others.pointers);
    batten_array_release(parts.built);
    bt_array_list_free(&parts.converted);
    bt_vec_free(&parts.runs);
    return status;
}

static bool is_records(const bt_node *node) {
    if (!bt_node_is_from_array(node)) return node->kind >= BT_NODE_RECORD;
    const batten_array *array = node->source->array;
    return array->schema->type == BATTEN_TYPE_STRUCT && array->null_count == 0;
}

static batten_status collect_rows(const batten_builder *builder, bool needs_records, bt_nodes *rows,
                                  batten_error *err) {
    BT_TRY(batten_builder_check(builder, err));
    if (builder->depth > 0) return bt_fail(err, BATTEN_INVALID, "a record or list was not ended");
    const bt_node *tape = BT_VEC_ITEMS(&builder->tape, bt_node);
    size_t count = BT_VEC_COUNT(&builder->tape, bt_node);
    for (size_t at = 0; at < count; at = (size_t)(bt_node_next(&tape[at]) - tape)) {
        if (needs_records && !is_records(&tape[at])) {
            return bt_fail(err, BATTEN_SCHEMA, "each row must be a record of named values");
        }
        bt_nodes_push(rows, &tape[at]);
    }
    return BATTEN_OK;
}

static batten_status finish(batten_builder *builder, bt_finisher finisher,
                            const batten_schema *schema, bool needs_records, batten_array **out) {
    *out = NULL;
    batten_status status;
    batten_error *err = finisher.err;
    bt_nodes rows = {0};
    batten_schema *unknown = NULL;
    BT_TRY_OR_DONE(collect_rows(builder, needs_records, &rows, err));
    if (!schema && needs_records && bt_nodes_count(&rows) == 0) {
        BT_TRY_OR_DONE(bt_schema_new(&(batten_schema){.type = BATTEN_TYPE_STRUCT}, &unknown, err));
    } else if (!schema) {
        BT_TRY_OR_DONE(bt_field_placeholder("", &unknown, err));
    }
    finisher.field_of_key =
        bt_arena_alloc(&finisher.scratch, bt_names_count(&builder->keys), sizeof(size_t));
    status = finisher.field_of_key
                 ? bt_finish(&finisher, schema ? schema : unknown, &rows, NULL, out)
                 : bt_no_memory(err);
done:
    batten_schema_release(unknown);
    bt_vec_free(&rows.pointers);
    bt_arena_free(&finisher.scratch);
    batten_builder_clear(builder);
    return status;
}

batten_status bt_builder_finish(batten_builder *builder, const batten_schema *schema,
                                bool is_declared, bool may_borrow, batten_array **out,
                                batten_error *err) {
    bt_finisher finisher = {builder, is_declared && schema, may_borrow, .err = err};
    return finish(builder, finisher, schema, true, out);
}

batten_status batten_builder_finish(batten_builder *builder, const batten_schema *schema,
                                    batten_array **out, batten_error *err) {
    return finish(builder, (bt_finisher){builder, schema != NULL, .err = err}, schema, false, out);
}
