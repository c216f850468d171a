/* The nodes of one column on their way to an array: what the steps of finishing share. */
#ifndef BT_BUILDER_COLUMN_H
#define BT_BUILDER_COLUMN_H

#include "builder/tape.h"
#include "cast/census.h"
#include "type/field.h"

typedef struct bt_finisher {
    const batten_builder *builder;
    bool is_declared, may_borrow;
    bt_census *census; /* Of the values that gave the fields their types so far; may be NULL. */
    bt_arena scratch;
    size_t *field_of_key; /* One more than each key's field, while a struct is being split. */
    batten_error *err;
} bt_finisher;

/* The nodes of one column, in row order. Starts as {0}. */
typedef struct bt_nodes {
    bt_vec pointers;
    int64_t length; /* The values that they stand for. */
    /* These are noted as nodes are added, since a later walk over the nodes would miss the CPU's
     * cache. */
    const bt_node *first; /* That is not null. */
    bool has_nulls, has_fillers, has_tensors, has_maps, has_arrays;
    bool is_mixed; /* Those that are not null are not all scalars of one sort. */
} bt_nodes;

static inline size_t bt_nodes_count(const bt_nodes *nodes) {
    return BT_VEC_COUNT(&nodes->pointers, const bt_node *);
}

static inline const bt_node *bt_nodes_at(const bt_nodes *nodes, size_t index) {
    /* Columns are walked in order, and their nodes lie a whole record apart. */
    enum { PREFETCH_DISTANCE = 24 };
    const bt_node *const *all = BT_VEC_ITEMS(&nodes->pointers, const bt_node *);
    if (index + PREFETCH_DISTANCE < bt_nodes_count(nodes))
        __builtin_prefetch(all[index + PREFETCH_DISTANCE]);
    return all[index];
}

/* Whether both are scalars that differ at most in their value, and in its time zone. */
static inline bool bt_nodes_are_alike(const bt_node *a, const bt_node *b) {
    return a->kind == BT_NODE_SCALAR && memcmp(a, b, offsetof(bt_node, key)) == 0 &&
           (a->class != BT_CLASS_NUMBER || a->number.form == b->number.form);
}

/* These remember a failure, which bt_finish() reports. */
static inline void bt_nodes_push(bt_nodes *nodes, const bt_node *node) {
    bt_vec_append(&nodes->pointers, &node, sizeof node);
    if (!bt_add(nodes->length, node->count, &nodes->length)) nodes->pointers.failed = true;
    if (!nodes->first && !bt_node_is_null(node)) nodes->first = node;
    if (nodes->first && bt_nodes_are_alike(node, nodes->first)) return;
    nodes->is_mixed |= !bt_node_is_null(node);
    nodes->has_nulls |= node->kind == BT_NODE_NULL && node->count > 0;
    nodes->has_fillers |= node->kind == BT_NODE_FILLER;
    nodes->has_tensors |= node->kind == BT_NODE_ARRAY && node->rank > 1;
    nodes->has_maps |= node->kind == BT_NODE_MAP;
    nodes->has_arrays |= bt_node_is_from_array(node);
}
/* For a node that is not on the tape. */
void bt_nodes_push_copy(bt_finisher *finisher, bt_nodes *nodes, bt_node node);
/* What is inside a node of a list, or along the first axis of a node of tensors. */
void bt_nodes_push_items(bt_finisher *finisher, bt_nodes *nodes, const bt_node *list);

/* A column that has some value, and whose values were given one by one rather than in arrays. */
typedef struct bt_column {
    const bt_nodes *nodes;
    const bt_path *path;
    const batten_schema *field; /* Not encoded; of the null type if no type is known yet. */
    batten_array plan;          /* Has its length and validity, and is released by bt_finish(). */
    bool nullable;
} bt_column;

/* Gives the plan of a column of lists or maps its offsets, in the width of `model`. */
batten_status bt_column_set_offsets(bt_column *column, const batten_schema *model,
                                    batten_error *err);

/* Completes the column's plan as `model` with these children, and the column's nullability. */
batten_status bt_column_finish(bt_finisher *finisher, bt_column *column, const batten_schema *model,
                               batten_array *const *children, size_t count, batten_array **out);

/* Says that a field of type `held` cannot take the node. */
batten_status bt_node_mismatch(const batten_schema *held, const bt_node *node, const bt_path *path,
                               batten_error *err);

#endif
