/* Deciding which structs a state is stored in, their names, and which of them hold the elements. */
#ifndef BT_STATE_PLAN_H
#define BT_STATE_PLAN_H

#include "base/vec.h"
#include "state/layout.h"

/* A node that is stored as a struct. */
typedef struct bt_state_struct {
    const batten_state *node;
    const char *name;
    size_t parent, depth;
    size_t end; /* The structs within this one follow it, up to here. */

    /* For a tensor: which struct holds its elements. If that is this one, `elements` are they. */
    size_t holder;
    const batten_tensor *elements;
} bt_state_struct;

/* Starts as {0}. */
typedef struct bt_state_plan {
    bt_vec structs; /* The root is first. */
    bt_arena arena;
} bt_state_plan;

static inline bt_state_struct *bt_state_struct_at(const bt_state_plan *plan, size_t number) {
    BT_ASSERT(number < BT_VEC_COUNT(&plan->structs, bt_state_struct));
    return &BT_VEC_ITEMS(&plan->structs, bt_state_struct)[number];
}

/* Also checks the tree. The plan borrows from it. */
batten_status bt_state_make_plan(const batten_state *tree, bt_state_plan *out, batten_error *err);
void bt_state_plan_free(bt_state_plan *plan);

/* Whether two tensors are the same elements in the same order. */
bool bt_is_same_tensor(const batten_tensor *a, const batten_tensor *b);

#endif
