#include "state/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tensor/flatten.h"
#include "type/names.h"

/* ---- Structs and their names ---- */

static size_t struct_count(const bt_state_plan *plan) {
    return BT_VEC_COUNT(&plan->structs, bt_state_struct);
}

static batten_status check_tensor(const batten_tensor *tensor, batten_error *err) {
    int64_t size;
    bt_reach reach;
    BT_TRY(bt_tensor_check(tensor, &size, err));
    if (tensor->mask || tensor->byte_swapped)
        return bt_fail(err, BATTEN_SCHEMA, "a tensor in a state is masked, or has swapped bytes");
    if (size > 0 && !bt_tensor_reach(tensor, &reach))
        return bt_fail(err, BATTEN_INVALID, "a tensor's strides are too large");
    return BATTEN_OK;
}

/* Appends an item's key or position, as text that can name a field. */
static void put_key(const batten_state *container, size_t item, bt_vec *out) {
    const batten_state *key =
        container->kind == BATTEN_STATE_DICT ? &container->items[item - 1] : NULL;
    if (!key || key->kind == BATTEN_STATE_INT) {
        bt_vec_printf(out, "%" PRId64, key ? key->integer : (int64_t)item);
        return;
    }
    for (size_t i = 0; i < key->bytes.size; i++)
        bt_vec_append_byte(out, key->bytes.data[i] ? key->bytes.data[i] : '_');
}

/* The names of a tree and of elements are reserved, since those fields are not structs. */
static bool is_free(const char *name, const bt_names *taken) {
    return name[0] && strcmp(name, BT_TREE_FIELD) != 0 && !bt_dtype_named(name) &&
           bt_names_find(taken, bt_text(name)) == BT_NO_NAME;
}

/* A key that cannot be the name, such as "1" beside 1, gets the item's position added. */
static batten_status name_item(bt_state_plan *plan, const batten_state *container, size_t item,
                               bt_names *taken, const char **out, batten_error *err) {
    bt_vec name = {0};
    put_key(container, item, &name);
    while ((*out = bt_arena_text(&plan->arena, bt_vec_bytes(&name))) && !name.failed &&
           !is_free(*out, taken)) {
        bt_vec_printf(&name, "_%zu", item / 2);
    }
    bool is_named = *out && !name.failed;
    bt_vec_free(&name);
    return is_named ? bt_names_add(taken, bt_text(*out), err) : bt_no_memory(err);
}

static batten_status add_node(bt_state_plan *plan, bt_state_struct added, int levels,
                              batten_error *err);

static batten_status add_items(bt_state_plan *plan, size_t number, int levels, batten_error *err) {
    bt_state_struct container = *bt_state_struct_at(plan, number);
    bt_names taken = {0};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < container.node->count && status == BATTEN_OK; i++) {
        size_t next = struct_count(plan);
        bt_state_struct item = {&container.node->items[i], NULL, number, container.depth + 1};
        status = add_node(plan, item, levels, err);
        if (status != BATTEN_OK || struct_count(plan) == next) continue;
        status =
            name_item(plan, container.node, i, &taken, &bt_state_struct_at(plan, next)->name, err);
    }
    bt_names_free(&taken);
    return status;
}

/* Adds the node's struct, if it needs one, and those within it. `levels` of JSON may enclose it. */
static batten_status add_node(bt_state_plan *plan, bt_state_struct added, int levels,
                              batten_error *err) {
    /* Each level may become a struct, and pyarrow reads an Arrow file only to 64 levels. */
    enum { MAX_LEVELS = 61 };
    const batten_state *node = added.node;
    levels += (node->label != NULL) + bt_state_is_container(node);
    if (levels > MAX_LEVELS)
        return bt_fail(err, BATTEN_LIMIT, "a state is nested too deep, or holds itself");
    BT_TRY(bt_state_check_node(node, BATTEN_SCHEMA, err));
    bool is_tensor = node->kind == BATTEN_STATE_TENSOR;
    if (is_tensor) BT_TRY(check_tensor(node->tensor, err));

    size_t number = added.holder = struct_count(plan);
    added.elements = is_tensor ? node->tensor : NULL;
    bt_vec_append(&plan->structs, &added, sizeof added);
    BT_TRY(bt_vec_check(&plan->structs, err));
    if (bt_state_is_container(node)) BT_TRY(add_items(plan, number, levels, err));
    bt_state_struct_at(plan, number)->end = struct_count(plan);
    if (!is_tensor && number > 0 && struct_count(plan) == number + 1)
        plan->structs.size -= sizeof added;
    return BATTEN_OK;
}

/* ---- Shared memory ----
 *
 * Tensors whose addresses overlap form a group, whose memory one of them holds for all. */

typedef struct placed_tensor {
    size_t number;
    const batten_tensor *tensor;
    const uint8_t *start, *end;
} placed_tensor;

bool bt_is_same_tensor(const batten_tensor *a, const batten_tensor *b) {
    size_t size = (size_t)a->rank * sizeof *a->shape;
    return a->data == b->data && a->dtype == b->dtype && a->rank == b->rank &&
           memcmp(a->shape, b->shape, size) == 0 && memcmp(a->strides, b->strides, size) == 0;
}

static int by_address(const void *a, const void *b) {
    const placed_tensor *first = a, *second = b;
    uintptr_t one = (uintptr_t)first->start, other = (uintptr_t)second->start;
    if (one != other) return one < other ? -1 : 1;
    return first->number < second->number ? -1 : 1;
}

/* Whether storing the tensor stores exactly these bytes. Bools are stored as bits, so they cannot
 * stand for memory that something else reads as numbers. */
static bool covers(const placed_tensor *placed, const uint8_t *start, const uint8_t *end) {
    return placed->start == start && placed->end == end &&
           placed->tensor->dtype != BATTEN_DTYPE_BOOL && bt_tensor_is_in_c_order(placed->tensor);
}

/* All of a group's memory as one vector: of its tensors' dtype if they agree, and else of bytes. */
static batten_tensor whole_memory(const placed_tensor *group, size_t count, const uint8_t *end) {
    batten_dtype dtype = group->tensor->dtype;
    size_t size = (size_t)(end - group->start);
    bool is_uniform = dtype != BATTEN_DTYPE_BOOL && size % batten_dtype_size(dtype) == 0;
    for (size_t i = 1; i < count; i++) is_uniform &= group[i].tensor->dtype == dtype;
    if (!is_uniform) dtype = BATTEN_DTYPE_UINT8;
    size_t width = batten_dtype_size(dtype);
    return (batten_tensor){dtype, 1, .data = group->start, .shape = {(int64_t)(size / width)},
                           .strides = {(int64_t)width}};
}

static batten_status choose_holder(bt_state_plan *plan, const placed_tensor *group, size_t count,
                                   const uint8_t *end, batten_error *err) {
    size_t alike = 1, holder = 0;
    while (alike < count && bt_is_same_tensor(group->tensor, group[alike].tensor)) alike++;
    while (alike < count && holder < count && !covers(&group[holder], group->start, end)) holder++;
    if (holder == count) {
        batten_tensor *memory = bt_arena_alloc(&plan->arena, 1, sizeof *memory);
        if (!memory) return bt_no_memory(err);
        *memory = whole_memory(group, count, end);
        holder = 0;
        bt_state_struct_at(plan, group->number)->elements = memory;
    }
    for (size_t i = 0; i < count; i++) {
        bt_state_struct *member = bt_state_struct_at(plan, group[i].number);
        member->holder = group[holder].number;
        if (i != holder) member->elements = NULL;
    }
    return BATTEN_OK;
}

static batten_status find_shared_memory(bt_state_plan *plan, batten_error *err) {
    placed_tensor *tensors = bt_arena_alloc(&plan->arena, struct_count(plan), sizeof *tensors);
    if (!tensors) return bt_no_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < struct_count(plan); i++) {
        const batten_tensor *tensor = bt_state_struct_at(plan, i)->elements;
        int64_t size;
        bt_reach reach;
        if (!tensor || !bt_shape_size(tensor->rank, tensor->shape, &size) || size == 0) continue;
        (void)bt_tensor_reach(tensor, &reach);
        const uint8_t *first = tensor->data;
        tensors[count++] = (placed_tensor){i, tensor, first + reach.start, first + reach.end};
    }
    qsort(tensors, count, sizeof *tensors, by_address);
    for (size_t first = 0, next; first < count; first = next) {
        const uint8_t *end = tensors[first].end;
        for (next = first + 1; next < count && (uintptr_t)tensors[next].start < (uintptr_t)end;
             next++) {
            end = BT_MAX(end, tensors[next].end);
        }
        BT_TRY(choose_holder(plan, tensors + first, next - first, end, err));
    }
    return BATTEN_OK;
}

batten_status bt_state_make_plan(const batten_state *tree, bt_state_plan *out, batten_error *err) {
    BT_TRY(add_node(out, (bt_state_struct){tree, ""}, 0, err));
    return find_shared_memory(out, err);
}

void bt_state_plan_free(bt_state_plan *plan) {
    bt_vec_free(&plan->structs);
    bt_arena_free(&plan->arena);
}
