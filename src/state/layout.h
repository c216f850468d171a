/* How a state is stored. Start here.
 *
 * The root, each tensor, and each container with a tensor beneath it is a struct. Its first field
 * is a "tree": JSON that describes that node. The other fields are the structs of its items, named
 * by their keys, or for a tensor the list of its elements, named by their dtype:
 *
 *     {"lr": 0.1, "w": w}    batten:tree   ["dict", "lr", 0.1, "w", ["field", "w"]]
 *                            w
 *                              batten:tree ["tensor", "float32", [2, 3]]
 *                              float32     [0.5, 0.25, ...]
 *
 * In a tree, null, bools, integers, finite floats and strings stand for themselves. The rest are
 * arrays that start with a tag:
 *
 *     ["list", item...]   ["tuple", item...]   ["dict", key, value...]
 *     ["int", "-0x1f"]    ["float", its bits]  ["complex", float, float]   ["bytes", base64]
 *     ["label", text, node]
 *     ["field", name]                          the item is described by that field's own tree
 *     ["tensor", dtype, shape]                 all of this struct's elements, in C order
 *     ["view", dtype, shape, strides, offset, levels up, names...]
 *
 * A view lies within the elements that its path leads to. Its strides and offset count bytes.
 *
 * 1. A column's type follows from its path alone, and its path from the one tree. So the states of
 *    any two rows, files or writers fit one schema, and no widening ever changes their values.
 * 2. Each struct describes itself, so a part of a state can be read without the rest.
 * 3. Reading takes time and memory in proportion to what is stored: no struct is read twice, and no
 *    elements are copied twice. */
#ifndef BT_STATE_LAYOUT_H
#define BT_STATE_LAYOUT_H

#include "batten/state.h"
#include "type/dtype.h"

#define BT_TREE_FIELD BT_MARK_PREFIX "tree"

/* Which child of a state's struct is its tree. SIZE_MAX for any other field. */
size_t bt_state_tree_field(const batten_schema *schema);

static inline bool bt_state_is_struct(const batten_schema *schema) {
    return bt_state_tree_field(schema) != SIZE_MAX;
}

static inline bool bt_state_is_container(const batten_state *node) {
    return node->kind >= BATTEN_STATE_LIST;
}

/* The dtype of the list that holds such elements. Times are stored as their counts, because Arrow
 * and Parquet would turn NaT into a null, and change some units. */
static inline batten_dtype bt_state_stored_dtype(batten_dtype dtype) {
    return bt_dtype_is_temporal(dtype) ? BATTEN_DTYPE_INT64 : dtype;
}

/* Whether a list of `found` can be the elements that are stored as `stored`. Another library's
 * rewrite drops the mark that tells a narrow float from its bits. */
bool bt_state_can_hold(batten_dtype found, batten_dtype stored);

/* The dtype of that name, or NONE. */
batten_dtype bt_dtype_named(const char *name);

/* The bytes from a tensor's lowest element to the end of its highest, counted from its first. */
typedef struct bt_reach {
    int64_t start, end;
} bt_reach;

/* For a checked shape that has elements. False if the strides overflow. */
bool bt_tensor_reach(const batten_tensor *tensor, bt_reach *out);

/* Checks the rules of batten/state.h for one node and its keys, but not for its other items. The
 * writer and the reader both do. A node that breaks one gives the status `fault`. */
batten_status bt_state_check_node(const batten_state *node, batten_status fault, batten_error *err);

#endif
