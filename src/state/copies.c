#include "state/copies.h"

#include "base/parallel.h"
#include "codec/deferred.h"
#include "type/tensor_type.h"

/* Page faults are most of the cost of a copy. So small copies share an allocation of this size,
 * which is enough for huge pages, and yet little for one surviving tensor to keep alive. */
#define SHARED_ALLOCATION_SIZE (16 * BT_MIB)
/* A larger tensor is copied in several pieces, since one tensor may be most of a model. */
#define PIECE_SIZE (16 * BT_MIB)
enum { ALIGNMENT = 64 };

typedef struct copy {
    bt_buffer source, target;
} copy;

typedef struct view {
    batten_tensor *tensor;
    size_t copy;
    int64_t offset;
} view;

static copy *copy_at(const bt_state_copies *copies, size_t number) {
    return &BT_VEC_ITEMS(&copies->copies, copy)[number];
}

static size_t copy_count(const bt_state_copies *copies) {
    return BT_VEC_COUNT(&copies->copies, copy);
}

static batten_status add_copy(bt_state_copies *copies, batten_value list, batten_error *err) {
    if (batten_value_kind(list) != BATTEN_KIND_VECTOR)
        return bt_corrupt(err, "a tensor's elements are missing, or were not selected");
    if (!bt_vec_reserve(&copies->copies, sizeof(copy))) return bt_no_memory(err);
    batten_tensor elements;
    BT_TRY(batten_value_tensor(list, &elements, err));
    size_t size = (size_t)elements.shape[0] * batten_dtype_size(elements.dtype);
    bt_vec_append(&copies->copies, &(copy){{elements.data, size, elements.owner}}, sizeof(copy));
    batten_dtype named = bt_dtype_named(batten_schema_name(batten_array_schema(list.array)));
    if (elements.mask || !bt_state_can_hold(elements.dtype, bt_state_stored_dtype(named)))
        return bt_corrupt(err, "a tensor's elements have nulls, or are not of the stated dtype");
    return BATTEN_OK;
}

static bool fits(const batten_tensor *tensor, int64_t offset, int64_t size, bool is_all) {
    int64_t count;
    bt_reach reach = {0};
    if (!bt_shape_size(tensor->rank, tensor->shape, &count)) return false;
    if (count > 0 && !bt_tensor_reach(tensor, &reach)) return false;
    if (is_all) return reach.end == size;
    return offset >= 0 && offset <= size && reach.start >= -offset && reach.end <= size - offset;
}

batten_status bt_state_copies_add(bt_state_copies *copies, batten_value list, batten_tensor *tensor,
                                  int64_t offset, bool is_all, batten_error *err) {
    batten_bytes identity = {(const uint8_t *)&list, sizeof list};
    view added = {tensor, bt_names_find(&copies->sources, identity), offset};
    if (added.copy == BT_NO_NAME) {
        added.copy = copy_count(copies);
        BT_TRY(add_copy(copies, list, err));
        BT_TRY(bt_names_add(&copies->sources, identity, err));
    }
    if (!fits(tensor, offset, (int64_t)copy_at(copies, added.copy)->source.size, is_all))
        return bt_corrupt(err, "a tensor's shape disagrees with its elements");
    bt_vec_append(&copies->views, &added, sizeof added);
    return bt_vec_check(&copies->views, err);
}

static size_t room_for(const copy *next) {
    return bt_align_up(next->source.size, ALIGNMENT);
}

static batten_status allocate_targets(bt_state_copies *copies, batten_error *err) {
    for (size_t next = 0; next < copy_count(copies);) {
        size_t end = next, size = 0;
        while (end < copy_count(copies) && size < SHARED_ALLOCATION_SIZE)
            size += room_for(copy_at(copies, end++));
        bt_buffer memory;
        if (!bt_buffer_new(size, &memory)) return bt_no_memory(err);
        for (size_t at = 0; next < end; at += room_for(copy_at(copies, next++))) {
            copy *each = copy_at(copies, next);
            each->target = bt_buffer_slice(&memory, at, each->source.size);
        }
        bt_buffer_release(&memory);
    }
    return BATTEN_OK;
}

/* Task 0 checks the source, and each of the others copies a piece. */
static batten_status check_or_copy(void *context, size_t task, batten_error *err) {
    const copy *each = context;
    if (task == 0) return bt_deferred_check(bt_buffer_bytes(&each->source), err);
    size_t start = (task - 1) * PIECE_SIZE;
    memcpy((uint8_t *)each->target.data + start, each->source.data + start,
           BT_MIN(PIECE_SIZE, each->source.size - start));
    return BATTEN_OK;
}

static batten_status make_copy(void *context, size_t number, batten_error *err) {
    copy *each = copy_at(context, number);
    size_t pieces = (each->source.size + PIECE_SIZE - 1) / PIECE_SIZE;
    BT_TRY(bt_parallel_for(pieces > 1 ? 0 : 1, 1 + pieces, check_or_copy, each, err));
    bt_buffer_release(&each->source);
    return BATTEN_OK;
}

batten_status bt_state_copies_make(bt_state_copies *copies, batten_error *err) {
    BT_TRY(allocate_targets(copies, err));
    size_t size = 0;
    for (size_t i = 0; i < copy_count(copies); i++) size += copy_at(copies, i)->source.size;
    BT_TRY(bt_parallel_for(size < BT_MIB ? 1 : 0, copy_count(copies), make_copy, copies, err));
    for (size_t i = 0; i < BT_VEC_COUNT(&copies->views, view); i++) {
        const view *each = &BT_VEC_ITEMS(&copies->views, view)[i];
        const bt_buffer *memory = &copy_at(copies, each->copy)->target;
        each->tensor->data = memory->data + each->offset;
        each->tensor->owner = (batten_owner *)memory->owner;
    }
    return BATTEN_OK;
}

void bt_state_copies_free(bt_state_copies *copies) {
    for (size_t i = 0; i < copy_count(copies); i++) {
        bt_buffer_release(&copy_at(copies, i)->source);
        bt_buffer_release(&copy_at(copies, i)->target);
    }
    bt_names_free(&copies->sources);
    bt_vec_free(&copies->copies);
    bt_vec_free(&copies->views);
}
