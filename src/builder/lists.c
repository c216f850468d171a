#include "builder/lists.h"

#include <inttypes.h>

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

/* Nested lists can hold a tensor of as many axes as they have levels. They would lose a shape such
 * as (0, 3), which becomes `[]`, so only declared lists take one, or an ArrayND, whose type has
 * the other axes. */
static bool holds_tensor(const batten_schema *list, const bt_node *node, bool is_declared) {
    int32_t depth;
    if (bt_class_of(bt_list_leaf(list, &depth)) == BT_CLASS_TENSOR) return false;
    for (int32_t i = 0; !is_declared && !bt_is_array_nd(list) && i + 1 < node->rank; i++) {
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
    if (!bt_node_is_list(node) ||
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

batten_status bt_split_lists(bt_finisher *finisher, const bt_column *column, batten_schema **model,
                             bt_nodes *items) {
    BT_TRY(list_model(column->field, model, finisher->err));
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        BT_TRY(add_list(finisher, column, *model, bt_nodes_at(column->nodes, i), items));
    }
    return BATTEN_OK;
}

/* The column's complex field, widened if one of its real numbers needs that. */
static batten_status complex_field(const bt_finisher *finisher, const bt_column *column,
                                   batten_schema **out) {
    bool is_exact = true;
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        if (bt_node_is_null(node)) continue;
        if (node->class != BT_CLASS_NUMBER) {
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

batten_status bt_pair_real_numbers(bt_finisher *finisher, const bt_column *column,
                                   batten_schema **field, bt_nodes *pairs) {
    enum { NODES_OF_A_PAIR = 3 };
    size_t count = bt_nodes_count(column->nodes);
    bt_node *pair = bt_arena_alloc(&finisher->scratch, count, NODES_OF_A_PAIR * sizeof *pair);
    if (!pair) return bt_no_memory(finisher->err);
    BT_TRY(complex_field(finisher, column, field));
    for (size_t i = 0; i < count; i++, pair += NODES_OF_A_PAIR) {
        const bt_node *node = bt_nodes_at(column->nodes, i);
        pair[0] = (bt_node){BT_NODE_LIST, .count = 1, .inner_nodes = 2, .length = 2};
        pair[1] = (bt_node){BT_NODE_SCALAR, BT_CLASS_NUMBER, .count = 1, .number = node->number};
        pair[2] = (bt_node){BT_NODE_SCALAR, BT_CLASS_NUMBER, .count = 1};
        bt_nodes_push(pairs, bt_node_is_null(node) ? node : pair);
    }
    return bt_vec_check(&pairs->pointers, finisher->err);
}
