#include "builder/finish.h"

#include "array/take.h"
#include "array/trim.h"
#include "base/interrupt.h"
#include "builder/lists.h"
#include "builder/maps.h"
#include "builder/records.h"
#include "builder/scalars.h"
#include "builder/tensors.h"
#include "cast/widen.h"
#include "type/uuid.h"

static batten_status finish_lists(bt_finisher *finisher, bt_column *column, batten_array **out) {
    batten_status status;
    batten_schema *model = NULL;
    bt_nodes items = {0};
    batten_array *child = NULL;
    BT_TRY_OR_DONE(bt_split_lists(finisher, column, &model, &items));
    BT_TRY_OR_DONE(
        bt_finish(finisher, model->children[0], &items, &(bt_path){column->path, NULL}, &child));
    if (model->type != BATTEN_TYPE_FIXED_LIST) {
        BT_TRY_OR_DONE(bt_column_set_offsets(column, model, finisher->err));
    }
    status = bt_column_finish(finisher, column, model, &child, 1, out);
done:
    batten_array_release(child);
    bt_vec_free(&items.pointers);
    batten_schema_release(model);
    return status;
}

static batten_status finish_complex(bt_finisher *finisher, bt_column *column, batten_array **out) {
    batten_schema *field = NULL;
    bt_nodes pairs = {0};
    batten_status status = bt_pair_real_numbers(finisher, column, &field, &pairs);
    bt_column lists = {&pairs, column->path, field, column->plan, column->nullable};
    if (status == BATTEN_OK) status = finish_lists(finisher, &lists, out);
    column->plan = lists.plan;
    bt_vec_free(&pairs.pointers);
    batten_schema_release(field);
    return status;
}

static batten_status finish_maps(bt_finisher *finisher, bt_column *column, batten_array **out) {
    batten_schema *fields[2] = {0};
    bt_nodes sides[2] = {0};
    batten_array *children[2] = {0};
    batten_status status = bt_split_maps(finisher, column, fields, sides);
    for (size_t i = 0; i < 2 && status == BATTEN_OK; i++) {
        status =
            bt_finish(finisher, fields[i], &sides[i], &(bt_path){column->path, NULL}, &children[i]);
    }
    if (status == BATTEN_OK) status = bt_join_maps(finisher, column, children, out);
    for (size_t i = 0; i < 2; i++) {
        batten_schema_release(fields[i]);
        bt_vec_free(&sides[i].pointers);
        batten_array_release(children[i]);
    }
    return status;
}

static batten_status finish_tensors(bt_finisher *finisher, bt_column *column, batten_array **out) {
    batten_status status;
    batten_schema *element = NULL;
    bt_row_shapes shapes = {0};
    bt_nodes nodes = {0};
    batten_array *elements = NULL;
    BT_TRY_OR_DONE(bt_split_tensors(finisher, column, &element, &shapes, &nodes));
    BT_TRY_OR_DONE(bt_finish(finisher, element, &nodes, &(bt_path){column->path, NULL}, &elements));
    status = bt_join_tensors(column, &shapes, elements, out, finisher->err);
done:
    batten_array_release(elements);
    bt_vec_free(&nodes.pointers);
    bt_row_shapes_free(&shapes);
    batten_schema_release(element);
    return status;
}

static batten_status finish_field(bt_finisher *finisher, const bt_field_nodes *field,
                                  const bt_path *parent, batten_array **out) {
    batten_schema *unknown = NULL;
    if (!field->schema) {
        const char *name = (const char *)bt_name_at(&finisher->builder->keys, field->key).data;
        BT_TRY(bt_schema_new(&(batten_schema){.name = name, .nullable = true}, &unknown,
                             finisher->err));
    }
    const batten_schema *schema = field->schema ? field->schema : unknown;
    batten_status status =
        bt_finish(finisher, schema, &field->nodes, &(bt_path){parent, schema->name}, out);
    batten_schema_release(unknown);
    return status;
}

static batten_status finish_records(bt_finisher *finisher, bt_column *column, batten_array **out) {
    batten_schema *empty = NULL;
    if (column->field->type != BATTEN_TYPE_STRUCT) {
        batten_schema plan = {.name = column->field->name, .type = BATTEN_TYPE_STRUCT};
        BT_TRY(bt_schema_new(&plan, &empty, finisher->err));
    }
    const batten_schema *model = empty ? empty : column->field;
    bt_vec fields = {0};
    batten_status status = bt_split_records(finisher, column, model, &fields);
    size_t count = BT_VEC_COUNT(&fields, bt_field_nodes);
    batten_array **children = bt_alloc_zeroed(count, sizeof *children);
    if (status == BATTEN_OK && !children) status = bt_no_memory(finisher->err);
    for (size_t i = 0; i < count; i++) {
        bt_field_nodes *field = BT_VEC_ITEMS(&fields, bt_field_nodes) + i;
        if (status == BATTEN_OK) status = finish_field(finisher, field, column->path, &children[i]);
        bt_vec_free(&field->nodes.pointers);
    }
    if (status == BATTEN_OK)
        status = bt_column_finish(finisher, column, model, children, count, out);
    bt_arrays_free(children, count);
    bt_vec_free(&fields);
    batten_schema_release(empty);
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
    /* A dict without keys comes as a record, even among maps. */
    bool has_no_keys =
        class == BT_CLASS_NULL || (class == BT_CLASS_RECORD && field->child_count == 0);
    if (has_no_keys && column->nodes->has_maps && column->nodes->first->kind >= BT_NODE_MAP)
        return BT_CLASS_MAP;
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
    case BT_CLASS_LIST: return finish_lists(finisher, column, out);
    case BT_CLASS_MAP: return finish_maps(finisher, column, out);
    case BT_CLASS_RECORD: return finish_records(finisher, column, out);
    case BT_CLASS_TENSOR: return finish_tensors(finisher, column, out);
    case BT_CLASS_COMPLEX: return finish_complex(finisher, column, out);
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
    bt_typed_data current = {*field, finisher->census}, incoming = {rows->schema, .rows = rows};
    BT_TRY(bt_field_widen(current, incoming, path, &wider, finisher->err));
    batten_schema_release(*field);
    *field = wider;
    return BATTEN_OK;
}

/* Dictionaries, run ends and views are built in a plain layout first, and then cast. */
static batten_status cast_to_field(bt_finisher *finisher, const batten_schema *field,
                                   const batten_array *built, const bt_path *path,
                                   batten_array **out) {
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

static batten_status finish_as(bt_finisher *finisher, const batten_schema *field,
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
    if (built) status = cast_to_field(finisher, field, built, path, out);
    batten_array_release(built);
    bt_array_plan_release(&column.plan);
    return status;
}

/* Whether a field of that type would refuse the first value, or read it back as another type. */
static bool would_retype(const batten_schema *field, const bt_node *first, const bt_path *path) {
    bt_class class = bt_class_at(field, path);
    switch (class) {
    case BT_CLASS_NULL: return false;
    case BT_CLASS_RECORD: return first->kind < BT_NODE_RECORD;
    case BT_CLASS_MAP: return first->kind < BT_NODE_LIST;
    case BT_CLASS_LIST:
    case BT_CLASS_TENSOR: return !bt_node_is_list(first);
    default: break;
    }
    if (first->class != class) return true;
    if (first->dtype) return first->dtype != bt_value_dtype(field);
    if (bt_node_is_uuid(first)) return !bt_is_uuid(bt_schema_decoded(field));
    return class == BT_CLASS_NUMBER && first->number.form != BT_FLOATING &&
           bt_dtype_is_real(bt_value_dtype(field));
}

/* Whether the type of a field is in the way of the nodes, although no value has that type. */
static batten_status gives_way(const bt_finisher *finisher, const batten_schema *field,
                               const bt_nodes *nodes, const bt_path *path, bool *out) {
    *out = false;
    if (finisher->is_declared || !finisher->census || !nodes->first) return BATTEN_OK;
    bool has_value = true;
    if (would_retype(field, nodes->first, path))
        BT_TRY(bt_census_has_value(finisher->census, path, &has_value, finisher->err));
    bool is_flat_list = bt_is_list(field->type) && field->children[0]->child_count == 0 &&
                        field->children[0]->type != BATTEN_TYPE_NULL;
    if (has_value && (nodes->has_tensors || nodes->has_maps) && is_flat_list) {
        /* Lists that were all empty may turn out to be tensors or maps. */
        BT_TRY(bt_census_has_value(finisher->census, &(bt_path){path, NULL}, &has_value,
                                   finisher->err));
    }
    *out = !has_value;
    return BATTEN_OK;
}

/* Finishes values that were given one by one. */
static batten_status finish_nodes(bt_finisher *finisher, const batten_schema *field,
                                  const bt_nodes *nodes, const bt_path *path, batten_array **out) {
    bool starts_afresh;
    BT_TRY(gives_way(finisher, field, nodes, path, &starts_afresh));
    if (!starts_afresh) {
        batten_status status = finish_as(finisher, field, nodes, path, out);
        if (status != BATTEN_SCHEMA || finisher->is_declared || !bt_has_fixed_shape(field))
            return status;
        /* Only trying shows whether the values fit a size or shape, which no value may have yet. */
        bool has_value;
        BT_TRY(bt_census_has_value(finisher->census, path, &has_value, finisher->err));
        if (has_value) return status;
    }
    batten_schema *unknown, plan = {.name = field->name, .nullable = true};
    BT_TRY(field->nullable ? bt_schema_new(&plan, &unknown, finisher->err)
                           : bt_field_placeholder(field->name, &unknown, finisher->err));
    batten_status status = finish_as(finisher, unknown, nodes, path, out);
    batten_schema_release(unknown);
    return status;
}

/* A column in which some values come from arrays. Those are cast as they are, the other nodes are
 * finished as one array, and runs of both are then joined in the order of the rows. */
typedef struct mixture {
    const bt_nodes *nodes;
    const bt_path *path;
    batten_schema *field;
    size_t widened;     /* How many nodes `field` has been widened for. */
    bool had_type;      /* Whether it had a type before that, */
    bt_census *earlier; /* and the census of the values that gave it one. */
    bt_nodes others;
    batten_array *built; /* Of the others. */
    bt_array_list converted;
    bt_vec runs;
    bool is_borrowed;
} mixture;

/* A bt_value_search of all that has had a say in the field's type so far. */
static batten_status search_mixture(void *context, const bt_path *path, bool *found,
                                    batten_error *err) {
    const mixture *parts = context;
    *found = false;
    for (size_t i = 0; i < parts->widened && !*found; i++) {
        const bt_node *node = bt_nodes_at(parts->nodes, i);
        *found = bt_node_is_from_array(node) &&
                 bt_array_has_value(node->source->array, parts->path, path);
    }
    return *found || !parts->had_type ? BATTEN_OK
                                      : bt_census_has_value(parts->earlier, path, found, err);
}

/* Widens the field for the arrays, and then finishes the other nodes. */
static batten_status finish_others(bt_finisher *finisher, mixture *parts) {
    for (; parts->widened < bt_nodes_count(parts->nodes); parts->widened++) {
        const bt_node *node = bt_nodes_at(parts->nodes, parts->widened);
        if (bt_node_is_from_array(node)) {
            BT_TRY(widen_for(finisher, &parts->field, node->source->array, parts->path));
        } else {
            bt_nodes_push(&parts->others, node);
        }
    }
    BT_TRY(bt_vec_check(&parts->others.pointers, finisher->err));
    if (bt_nodes_count(&parts->others) == 0) return BATTEN_OK;
    BT_TRY(finish_nodes(finisher, parts->field, &parts->others, parts->path, &parts->built));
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

static batten_status join_mixture(bt_finisher *finisher, mixture *parts, batten_array **out) {
    const bt_nodes *nodes = parts->nodes;
    int64_t used = 0;
    for (size_t i = 0; i < bt_nodes_count(nodes); i++) {
        const bt_node *node = bt_nodes_at(nodes, i);
        if (bt_node_is_from_array(node)) {
            BT_TRY(add_array(finisher, parts, node->source, parts->path));
        } else {
            bt_runs_push(&parts->runs, (bt_run){parts->built, used, node->count});
            used += node->count;
        }
    }
    BT_TRY(bt_vec_check(&parts->runs, finisher->err));
    if (!parts->is_borrowed || finisher->may_borrow) {
        return bt_runs_join(parts->field, &parts->runs, out, finisher->err);
    }
    return bt_array_take(parts->field, BT_VEC_ITEMS(&parts->runs, bt_run),
                         BT_VEC_COUNT(&parts->runs, bt_run), out, finisher->err);
}

batten_status bt_finish(bt_finisher *finisher, const batten_schema *field, const bt_nodes *nodes,
                        const bt_path *path, batten_array **out) {
    *out = NULL;
    BT_TRY(bt_vec_check(&nodes->pointers, finisher->err));
    BT_TRY(bt_check_interrupt(finisher->err));
    if (!nodes->has_arrays) return finish_nodes(finisher, field, nodes, path, out);
    mixture parts = {nodes, path, batten_schema_retain(field),
                     .had_type = field->type != BATTEN_TYPE_NULL, .earlier = finisher->census};
    bt_census census = {search_mixture, &parts};
    finisher->census = &census;
    batten_status status = finish_others(finisher, &parts);
    finisher->census = parts.earlier;
    if (status == BATTEN_OK) status = join_mixture(finisher, &parts, out);
    bt_census_free(&census);
    batten_schema_release(parts.field);
    bt_vec_free(&parts.others.pointers);
    batten_array_release(parts.built);
    bt_array_list_free(&parts.converted);
    bt_vec_free(&parts.runs);
    return status;
}
