#include "builder/tensors.h"

#include "cast/cast.h"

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
                                 const bt_node *node, bt_row_shapes *shapes, bt_nodes *elements) {
    if (bt_node_is_null(node)) {
        bt_row_shapes_add_nulls(shapes, node->count);
        return BATTEN_OK;
    }
    if (!bt_node_is_list(node)) {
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
    bt_row_shapes_add(shapes, node->count, rank, shape);
    return BATTEN_OK;
}

batten_status bt_split_tensors(bt_finisher *finisher, const bt_column *column,
                               batten_schema **element, bt_row_shapes *shapes, bt_nodes *elements) {
    for (size_t i = 0; i < bt_nodes_count(column->nodes); i++) {
        BT_TRY(add_tensors(finisher, column, bt_nodes_at(column->nodes, i), shapes, elements));
    }
    if (!bt_tensor_form_of(column->field))
        return bt_field_placeholder(BT_ITEM_NAME, element, finisher->err);
    *element = batten_schema_retain(bt_tensor_element(column->field));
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

batten_status bt_join_tensors(const bt_column *column, const bt_row_shapes *shapes,
                              const batten_array *elements, batten_array **out, batten_error *err) {
    batten_status status;
    batten_schema *field, *own = NULL;
    batten_array *tensors = NULL;
    bt_tensor_type type;
    BT_TRY(tensor_field(column, elements->schema, &field, err));
    BT_TRY_OR_DONE(bt_tensor_type_of(field, &type, err));
    if (type.is_permuted) {
        /* Such a type stores its elements in another order, into which a cast puts them. */
        BT_TRY_OR_DONE(bt_field_of_tensor(elements->schema, "", column->nullable, &own, err));
        BT_TRY_OR_DONE(bt_assemble_tensors(shapes, own, elements, &tensors, err));
        status = bt_field_cast(tensors, field, BT_EXACT, column->path, out, err);
    } else {
        status = bt_cast_to_tensors(shapes, elements, field, column->path, out, err);
    }
done:
    batten_array_release(tensors);
    batten_schema_release(own);
    batten_schema_release(field);
    return status;
}
