#include "cast/disassemble.h"

#include "array/trim.h"
#include "batten/value.h"
#include "tensor/locate.h"

typedef struct tensors {
    bt_tensor_type from, to;
    bt_row_shapes *shapes;
    bt_vec runs;
} tensors;

/* Adds the elements of the lists in `span`, which must have the lengths in `shape`. */
static bool collect_nested(const batten_array *array, bt_span span, const int64_t *shape,
                           int32_t depth, bt_vec *runs) {
    if (depth == 0) {
        bt_runs_push(runs, (bt_run){array, span.start, span.count});
        return true;
    }
    for (int64_t i = span.start; i < span.start + span.count; i++) {
        int64_t index = i;
        const batten_array *lists = bt_array_resolve(array, &index);
        if (bt_array_is_null(lists, index)) return false;
        bt_span items = bt_array_list_at(lists, index);
        if (items.count != *shape) return false;
        if (!collect_nested(lists->children[0], items, shape + 1, depth - 1, runs)) return false;
    }
    return true;
}

static batten_status add_lists(tensors *self, const batten_array *array, int64_t index,
                               const bt_site *site) {
    int32_t depth;
    bt_list_leaf(array->schema, &depth);
    int64_t shape[BATTEN_MAX_RANK] = {0}, size;
    batten_value first = {array, index};
    for (int32_t i = 0; i < BT_MIN(depth, BATTEN_MAX_RANK); i++) {
        shape[i] = batten_value_length(first);
        first = batten_value_item(first, 0);
    }
    if (depth > BATTEN_MAX_RANK || !bt_shape_size(depth, shape, &size) ||
        !collect_nested(array, (bt_span){index, 1}, shape, depth, &self->runs)) {
        return bt_misfit(site->err, site->path, "holds tensors, and cannot take uneven lists");
    }
    bt_row_shapes_add(self->shapes, 1, depth, shape);
    return BATTEN_OK;
}

static void collect_strided(const bt_tensor_place *place, const int64_t *shape,
                            const int64_t *strides, int32_t axis, int64_t at, bt_vec *runs) {
    if (axis == place->rank) bt_runs_push(runs, (bt_run){place->elements, at, 1});
    for (int64_t i = 0; axis < place->rank && i < shape[axis]; i++) {
        collect_strided(place, shape, strides, axis + 1, at + i * strides[axis], runs);
    }
}

static int32_t stored_axis(const bt_tensor_type *type, int32_t rank, int32_t axis) {
    return type->is_permuted && type->rank == rank ? type->permutation[axis] : axis;
}

static batten_status add_tensor(tensors *self, const batten_array *array, int64_t index,
                                const bt_site *site) {
    bt_tensor_place place;
    BT_TRY(bt_tensor_at(array, &self->from, index, &place, site->err));
    int64_t own_strides[BATTEN_MAX_RANK], shape[BATTEN_MAX_RANK], strides[BATTEN_MAX_RANK];
    int64_t stride = 1;
    for (int32_t i = place.rank; i-- > 0; stride *= place.shape[i]) own_strides[i] = stride;
    bool is_reordered = false;
    for (int32_t i = 0; i < place.rank; i++) {
        int32_t from = stored_axis(&self->from, place.rank, i);
        int32_t to = stored_axis(&self->to, place.rank, i);
        shape[to] = place.shape[from];
        strides[to] = own_strides[from];
        is_reordered |= from != to;
    }
    bt_row_shapes_add(self->shapes, 1, place.rank, shape);
    if (is_reordered && place.span.count > 0) {
        collect_strided(&place, shape, strides, 0, place.span.start, &self->runs);
    } else {
        bt_runs_push(&self->runs, (bt_run){place.elements, place.span.start, place.span.count});
    }
    return BATTEN_OK;
}

static batten_status add_rows(tensors *self, const batten_array *array, const bt_site *site,
                              batten_array **elements) {
    bool has_tensors = bt_tensor_form_of(array->schema) != BT_TENSOR_NONE;
    if (!has_tensors && self->to.is_permuted) {
        return bt_misfit(site->err, site->path, "holds permuted tensors, and cannot take lists");
    }
    for (int64_t i = 0; i < array->length; i++) {
        if (bt_array_is_null(array, i) || !bt_site_is_visible(site, i)) {
            bt_row_shapes_add_nulls(self->shapes, 1);
        } else {
            BT_TRY(has_tensors ? add_tensor(self, array, i, site)
                               : add_lists(self, array, i, site));
        }
    }
    const batten_schema *element = has_tensors ? bt_tensor_element(array->schema) : array->schema;
    while (bt_class_of(element) == BT_CLASS_LIST) element = bt_schema_decoded(element)->children[0];
    return bt_runs_join(element, &self->runs, elements, site->err);
}

batten_status bt_disassemble_tensors(const batten_array *array, const batten_schema *target,
                                     const bt_site *site, bt_row_shapes *shapes,
                                     batten_array **elements) {
    tensors self = {.shapes = shapes};
    BT_TRY(bt_tensor_type_of(array->schema, &self.from, site->err));
    BT_TRY(bt_tensor_type_of(target, &self.to, site->err));
    batten_status status = add_rows(&self, array, site, elements);
    bt_vec_free(&self.runs);
    return status;
}
