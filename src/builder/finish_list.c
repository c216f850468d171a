/* Columns of lists, maps and tensors. */
#include <inttypes.h>

#include "builder/finish.h"
#include "tensor/shapes.h"

static bool is_list_node(const bt_node *node) {
    return node->kind == BT_NODE_LIST || (node->kind == BT_NODE_ARRAY && node->rank > 0);
}

/* The field as a list with offsets or a fixed size; a list of nothing yet if it has no type. */
static batten_status list_model(const batten_schema *field, batten_schema **out,
                                batten_error *err) {
    if (bt_layout_of(field) == BT_LAYOUT_LIST_VIEW) {
        return bt_field_of_list(field->children[0], field->name, true, out, err);
    }
    if (bt_is_list(field->type)) {
        *out = batten_schema_retain(field);
        return BATTEN_OK;
    }
    batten_schema *item;
    BT_TRY(bt_field_placeholder(BT_ITEM_NAME, &item, err));
    batten_status status = bt_field_of_list(item, field->name, true, out, err);
    batten_schema_release(item);
    return status;
}

/* Nested lists hold a tensor if they are as deep, and if they show its shape: (0, 3) is just `[]`.
 */
static bool holds_tensor(const batten_schema *list, const bt_node *node, bool is_declared) {
    int32_t depth;
    if (bt_class_of(bt_list_leaf(list, &depth)) == BT_CLASS_TENSOR) return false;
    for (int32_t i = 0; !is_declared && i + 1 < node->rank; i++) {
        if (bt_node_shape(node)[i] == 0) return false;
    }
    return depth == node->rank;
}

static batten_status add_list(bt_finisher *finisher, const bt_column *column,
                              const batten_schema *model, const bt_node *node, bt_nodes *items) {
    bool is_fixed = model->type == BATTEN_TYPE_FIXED_LIST;
    if (bt_node_is_null(node)) {
        bt_node fillers = {BT_NODE_FILLER, .count = node->count * model->fixed_size};
        if (is_fixed) bt_nodes_push_copy(finisher, items, fillers);
        return BATTEN_OK;
    }
    if (!is_list_node(node) ||
        (node->rank > 1 && !holds_tensor(model, node, finisher->is_declared))) {
        if (column->field->type != BATTEN_TYPE_NULL) {
            return bt_node_mismatch(column->field, node, column->path, finisher->err);
        }
        return bt_misfit(finisher->err, column->path, "mixes lists with other values");
    }
    if (is_fixed && bt_node_length(node) != model->fixed_size) {
        return bt_misfit(finisher->err, column->path,
                         "holds lists of %d, and cannot take one of %" PRId64, model->fixed_size,
                         bt_node_length(node));
    }
    bt_nodes_push_items(finisher, items, node);
    return BATTEN_OK;
}

static int64_t item_count(const bt_node *node) {
    if (bt_node_is_null(node)) return 0;
    return node->kind == BT_NODE_MAP ? node->length / 2 : bt_node_length(node);
}

static batten_status set_offsets(bt_column *column, const batten_schema *model, batten_error *err) {
    column->plan.schema = model;
    uint8_t *offsets = bt_plan_offsets(&column->plan);
    if (!offsets) return bt_no_memory(err);
    size_t width = bt_offset_width(model);
    int64_t at = 0, end = 0;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        int64_t length = item_count(node);
        for (int64_t k = 0; k < node->count; k++) {
            bt_store_integer(offsets, width, ++at, end += length);
        }
    }
    return bt_check_offset(model, end, column->path, err);
}

batten_status bt_finish_lists(bt_finisher *finisher, bt_column *column, batten_array **out) {
    batten_status status;
    batten_schema *model;
    BT_TRY(list_model(column->field, &model, finisher->err));
    bt_nodes items = {0};
    batten_array *child = NULL;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        BT_TRY_OR_DONE(add_list(finisher, column, model, bt_nodes_at(column->nodes, i), &items));
    }
    bt_path path = {column->path, NULL};
    BT_TRY_OR_DONE(bt_finish(finisher, model->children[0], &items, &path, &child));
    if (model->type != BATTEN_TYPE_FIXED_LIST) {
        BT_TRY_OR_DONE(set_offsets(column, model, finisher->err));
    }
    status = bt_column_finish(finisher, column, model, &child, 1, out);
done:
    batten_array_release(child);
    bt_vec_free(&items.pointers);
    batten_schema_release(model);
    return status;
}

/* The column's complex field, widened if one of its real numbers needs that. */
static batten_status complex_field(const bt_finisher *finisher, const bt_column *column,
                                   batten_schema **out) {
    bool is_exact = true;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        if (bt_node_is_null(node)) continue;
        if (node->kind != BT_NODE_NUMBER) {
            return bt_node_mismatch(column->field, node, column->path, finisher->err);
        }
        uint8_t part[sizeof(float)];
        is_exact &= bt_number_store(node->number, BATTEN_DTYPE_FLOAT32, BT_EXACT, part);
    }
    const batten_schema *field = column->field;
    if (finisher->is_declared) {
        *out = batten_schema_retain(field);
        return BATTEN_OK;
    }
    batten_schema *wider = NULL;
    if (!is_exact && bt_scalar_dtype(field) == BATTEN_DTYPE_COMPLEX64) {
        BT_TRY(bt_field_of_element(BATTEN_DTYPE_COMPLEX128, &wider, finisher->err));
    }
    batten_status status = bt_field_with_name(wider ? wider : field, field->name, column->nullable,
                                              out, finisher->err);
    batten_schema_release(wider);
    return status;
}

/* Complex numbers come as arrays, so these are real ones. Each becomes a list of two parts. */
batten_status bt_finish_complex(bt_finisher *finisher, bt_column *column, batten_array **out) {
    enum { NODES_OF_A_PAIR = 3 };
    size_t count = bt_nodes_count(column->nodes);
    bt_node *pair = bt_arena_alloc(&finisher->scratch, count, NODES_OF_A_PAIR * sizeof *pair);
    if (!pair) return bt_no_memory(finisher->err);
    batten_schema *field;
    BT_TRY(complex_field(finisher, column, &field));
    bt_nodes pairs = {0};
    for (size_t i = 0; i < count; i++, pair += NODES_OF_A_PAIR) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        pair[0] = (bt_node){BT_NODE_LIST, .count = 1, .inner_nodes = 2, .length = 2};
        pair[1] = (bt_node){BT_NODE_NUMBER, .count = 1, .number = node->number};
        pair[2] = (bt_node){BT_NODE_NUMBER, .count = 1};
        bt_nodes_push(&pairs, bt_node_is_null(node) ? node : pair);
    }
    bt_column lists = {&pairs, column->path, field, column->plan, column->nullable};
    batten_status status = bt_vec_check(&pairs.pointers, finisher->err);
    if (status == BATTEN_OK) status = bt_finish_lists(finisher, &lists, out);
    column->plan = lists.plan;
    bt_vec_free(&pairs.pointers);
    batten_schema_release(field);
    return status;
}

/* Adds a record's or a map's entries, or a list of pairs; false for any other node. */
static bool add_entries(bt_finisher *finisher, const bt_node *node, bt_nodes sides[2]) {
    if (bt_node_is_null(node)) return true;
    if (node->kind < BT_NODE_LIST || node->kind == BT_NODE_COLUMNS) return false;
    size_t side = 0;
    for (const bt_node *item = node + 1; item < bt_node_next(node); item = bt_node_next(item)) {
        if (node->kind == BT_NODE_MAP) {
            bt_nodes_push(&sides[side++ % 2], item);
        } else if (node->kind == BT_NODE_RECORD) {
            batten_bytes key = bt_name_at(&finisher->builder->keys, item->key);
            bt_nodes_push_copy(finisher, &sides[0],
                               (bt_node){BT_NODE_STRING, .count = 1, .text = key});
            bt_nodes_push(&sides[1], item);
        } else {
            const bt_node *key = item + 1, *end = bt_node_next(item);
            if (item->kind != BT_NODE_LIST || item->length != 2 || key->count != 1 ||
                bt_node_next(bt_node_next(key)) != end) {
                return false;
            }
            bt_nodes_push(&sides[0], key);
            bt_nodes_push(&sides[1], bt_node_next(key));
        }
    }
    return true;
}

/* Sets the keys and the values. A map that has had no key yet is taken to have strings. */
static batten_status settle_sides(bt_finisher *finisher, const bt_column *column,
                                  const bt_nodes sides[2], batten_array *children[2]) {
    bool is_known = column->field->type == BATTEN_TYPE_MAP;
    for (size_t i = 0; i < 2; i++) {
        const char *name = i == 0 ? "key" : "value";
        batten_schema *field, plan = {.name = name, .type = BATTEN_TYPE_STRING};
        if (is_known) {
            field = batten_schema_retain(column->field->children[0]->children[i]);
        } else if (i == 0 && sides[0].length > 0) {
            BT_TRY(bt_field_placeholder(name, &field, finisher->err));
        } else {
            if (i == 1) plan = (batten_schema){.name = name, .nullable = true};
            BT_TRY(bt_schema_new(&plan, &field, finisher->err));
        }
        bt_path path = {column->path, NULL};
        batten_status status = bt_finish(finisher, field, &sides[i], &path, &children[i]);
        batten_schema_release(field);
        BT_TRY(status);
    }
    if (children[0]->null_count == 0 && children[0]->schema->type != BATTEN_TYPE_NULL) {
        return BATTEN_OK;
    }
    return bt_misfit(finisher->err, column->path, "the key of a map cannot be null");
}

static batten_status map_model(const bt_finisher *finisher, const batten_schema *field,
                               batten_array *const sides[2], batten_schema **out) {
    batten_schema *fields[2] = {(batten_schema *)sides[0]->schema,
                                (batten_schema *)sides[1]->schema};
    batten_schema *entries, plan = {.name = field->name, .type = BATTEN_TYPE_MAP};
    if (field->type == BATTEN_TYPE_MAP) {
        plan = *field;
        /* Nothing says that these keys are in order. */
        plan.ordered &= finisher->is_declared;
        BT_TRY(
            bt_field_with_children(field->children[0], fields, 2, true, &entries, finisher->err));
    } else {
        batten_schema pair = {
            .name = "entries", .type = BATTEN_TYPE_STRUCT, .children = fields, .child_count = 2};
        BT_TRY(bt_schema_new(&pair, &entries, finisher->err));
    }
    bool is_same = field->type == BATTEN_TYPE_MAP && entries == field->children[0] &&
                   plan.ordered == field->ordered;
    plan.children = &entries;
    plan.child_count = 1;
    if (is_same) *out = batten_schema_retain(field);
    batten_status status = is_same ? BATTEN_OK : bt_schema_new(&plan, out, finisher->err);
    batten_schema_release(entries);
    return status;
}

batten_status bt_finish_maps(bt_finisher *finisher, bt_column *column, batten_array **out) {
    batten_status status;
    bt_nodes sides[2] = {0};
    batten_array *children[2] = {0}, *entries = NULL;
    batten_schema *model = NULL;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        if (add_entries(finisher, bt_nodes_at(column->nodes, i), sides)) continue;
        BT_TRY_OR_DONE(bt_misfit(finisher->err, column->path,
                                 "holds maps, and can take only maps, records and lists of pairs"));
    }
    BT_TRY_OR_DONE(settle_sides(finisher, column, sides, children));
    BT_TRY_OR_DONE(map_model(finisher, column->field, children, &model));
    batten_array plan = {model->children[0], sides[0].length, .children = children};
    BT_TRY_OR_DONE(bt_array_new(&plan, &entries, finisher->err));
    BT_TRY_OR_DONE(set_offsets(column, model, finisher->err));
    status = bt_column_finish(finisher, column, model, &entries, 1, out);
done:
    for (size_t i = 0; i < 2; i++) {
        bt_vec_free(&sides[i].pointers);
        batten_array_release(children[i]);
    }
    batten_array_release(entries);
    batten_schema_release(model);
    return status;
}

/* The shape that the first items at each level suggest. A rank beyond the limit is -1. */
static int32_t guess_shape(const bt_node *node, int64_t shape[BATTEN_MAX_RANK]) {
    int32_t rank = 0;
    for (; node->kind == BT_NODE_LIST; node++) {
        if (rank == BATTEN_MAX_RANK) return -1;
        shape[rank++] = node->length;
        if (node->inner_nodes == 0) return rank;
    }
    if (node->kind != BT_NODE_ARRAY) return rank;
    if (rank + node->rank > BATTEN_MAX_RANK) return -1;
    bt_copy(shape + rank, bt_node_shape(node), node->rank * sizeof *shape);
    return rank + node->rank;
}

/* Adds the elements of a node; false if it has another shape. */
static bool add_elements(bt_finisher *finisher, const bt_node *node, int32_t rank,
                         const int64_t *shape, bt_nodes *elements) {
    if (node->kind == BT_NODE_ARRAY) {
        if (node->rank != rank ||
            memcmp(bt_node_shape(node), shape, node->rank * sizeof *shape) != 0) {
            return false;
        }
        bt_node flat = {BT_NODE_ARRAY, .count = node->source->array->length,
                        .source = node->source};
        bt_nodes_push_copy(finisher, elements, flat);
        return true;
    }
    if (rank == 0) {
        bt_nodes_push(elements, node);
        return node->kind < BT_NODE_LIST;
    }
    if (node->kind != BT_NODE_LIST || node->length != *shape) return false;
    for (const bt_node *item = node + 1; item < bt_node_next(node); item = bt_node_next(item)) {
        if (!add_elements(finisher, item, rank - 1, shape + 1, elements)) return false;
    }
    return true;
}

static batten_status add_tensors(bt_finisher *finisher, const bt_column *column,
                                 const bt_node *node, bt_shapes *shapes, bt_nodes *elements) {
    if (bt_node_is_null(node)) {
        bt_shapes_add_nulls(shapes, node->count);
        return BATTEN_OK;
    }
    if (!is_list_node(node)) {
        if (bt_tensor_form_of(column->field)) {
            return bt_node_mismatch(column->field, node, column->path, finisher->err);
        }
        return bt_misfit(finisher->err, column->path, "mixes tensors with other values");
    }
    int64_t shape[BATTEN_MAX_RANK], size;
    int32_t rank = guess_shape(node, shape);
    if (rank < 0 || !bt_shape_size(rank, shape, &size) ||
        !add_elements(finisher, node, rank, shape, elements)) {
        return bt_misfit(finisher->err, column->path,
                         "holds tensors, and cannot take uneven lists");
    }
    bt_shapes_add(shapes, node->count, rank, shape);
    return BATTEN_OK;
}

/* The field itself if it holds these elements, and otherwise Batten's own type of tensor. */
static batten_status tensor_field(const bt_column *column, const batten_schema *element,
                                  batten_schema **out, batten_error *err) {
    const batten_schema *field = column->field;
    if (bt_tensor_form_of(field) && bt_tensor_element(field) == element) {
        return bt_field_with_name(field, field->name, column->nullable, out, err);
    }
    return bt_field_of_tensor(element, field->name, column->nullable, out, err);
}

/* A permuted type stores its elements in another order, to which casting brings them. */
static batten_status assemble(const bt_column *column, const bt_shapes *shapes,
                              const batten_array *elements, batten_array **out, batten_error *err) {
    batten_status status;
    batten_schema *field, *plain = NULL;
    batten_array *in_order = NULL;
    bt_tensor_type type;
    BT_TRY(tensor_field(column, elements->schema, &field, err));
    BT_TRY_OR_DONE(bt_tensor_type_of(field, &type, err));
    if (type.is_permuted) {
        BT_TRY_OR_DONE(bt_field_of_tensor(elements->schema, "", column->nullable, &plain, err));
        BT_TRY_OR_DONE(bt_shapes_to_tensors(shapes, plain, elements, &in_order, err));
        status = bt_field_cast(in_order, field, BT_EXACT, column->path, out, err);
    } else {
        status = bt_shapes_to_tensors(shapes, field, elements, out, err);
        bt_at_path(status, column->path, err);
    }
done:
    batten_array_release(in_order);
    batten_schema_release(plain);
    batten_schema_release(field);
    return status;
}

batten_status bt_finish_tensors(bt_finisher *finisher, bt_column *column, batten_array **out) {
    batten_status status;
    batten_schema *element;
    if (bt_tensor_form_of(column->field)) {
        element = batten_schema_retain(bt_tensor_element(column->field));
    } else {
        BT_TRY(bt_field_placeholder(BT_ITEM_NAME, &element, finisher->err));
    }
    bt_shapes shapes = {0};
    bt_nodes nodes = {0};
    batten_array *elements = NULL;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        BT_TRY_OR_DONE(
            add_tensors(finisher, column, bt_nodes_at(column->nodes, i), &shapes, &nodes));
    }
    BT_TRY_OR_DONE(bt_finish(finisher, element, &nodes, &(bt_path){column->path, NULL}, &elements));
    status = assemble(column, &shapes, elements, out, finisher->err);
done:
    batten_array_release(elements);
    bt_vec_free(&nodes.pointers);
    bt_shapes_free(&shapes);
    batten_schema_release(element);
    return status;
}
