/* Looking into ragged arrays. ragged_new.c makes them. */
#include "batten/ragged.h"

#include <inttypes.h>

#include "array/check_views.h"
#include "array/take.h"
#include "array/trim.h"
#include "cast/cast.h"
#include "tensor/dense.h"
#include "type/field.h"

int32_t batten_ragged_depth(const batten_array *ragged) {
    int32_t depth;
    const batten_schema *leaf = bt_list_leaf(ragged->schema, &depth);
    return bt_scalar_dtype(leaf) == BATTEN_DTYPE_NONE ? 0 : depth;
}

static batten_status check_ragged(const batten_array *array, batten_error *err) {
    if (batten_ragged_depth(array) > 0) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA, "an array of %s is not ragged",
                   bt_label(array->schema).text);
}

/* The same rows as lists that lie end to end. */
static batten_status with_offsets(const batten_array *ragged, batten_array **out,
                                  batten_error *err) {
    BT_TRY(check_ragged(ragged, err));
    if (bt_layout_of(ragged->schema) == BT_LAYOUT_LIST && ragged->length > 0) {
        *out = batten_array_retain(ragged);
        return BATTEN_OK;
    }
    batten_schema *schema;
    BT_TRY(
        bt_field_of_list(bt_schema_decoded(ragged->schema)->children[0], "", true, &schema, err));
    batten_status status = ragged->length > 0
                               ? bt_field_cast(ragged, schema, BT_EXACT, NULL, out, err)
                               : bt_array_of_nulls(schema, 0, out, err);
    batten_schema_release(schema);
    return status;
}

static batten_status finish_int64s(batten_status status, bt_dense *dense, batten_tensor *out,
                                   batten_error *err) {
    out->rank = 1;
    out->shape[0] = dense->size;
    if (status == BATTEN_OK) status = bt_dense_finish(dense, out, err);
    bt_dense_free(dense);
    return status;
}

batten_status batten_ragged_offsets(const batten_array *ragged, batten_tensor *out,
                                    batten_error *err) {
    out->owner = NULL;
    batten_array *lists;
    BT_TRY(with_offsets(ragged, &lists, err));
    bt_dense dense = {BATTEN_DTYPE_INT64, lists->length + 1};
    batten_status status = BATTEN_OK;
    int64_t first = bt_array_offset_at(lists, 0);
    if (first == 0 && bt_offset_width(lists->schema) == sizeof first) {
        dense.data = bt_buffer_slice(&lists->offsets, (size_t)lists->offset * sizeof first,
                                     (size_t)dense.size * sizeof first);
    } else if ((status = bt_dense_start(&dense, err)) == BATTEN_OK) {
        int64_t *offsets = (int64_t *)dense.data.data;
        for (int64_t i = 0; i < dense.size; i++) offsets[i] = bt_array_offset_at(lists, i) - first;
    }
    batten_array_release(lists);
    return finish_int64s(status, &dense, out, err);
}

batten_status batten_ragged_counts(const batten_array *ragged, batten_tensor *out,
                                   batten_error *err) {
    out->owner = NULL;
    batten_array *lists;
    BT_TRY(with_offsets(ragged, &lists, err));
    bt_dense dense = {BATTEN_DTYPE_INT64, lists->length};
    batten_status status = bt_dense_start(&dense, err);
    int64_t *counts = (int64_t *)dense.data.data;
    for (int64_t i = 0; status == BATTEN_OK && i < dense.size; i++) {
        counts[i] = bt_array_offset_at(lists, i + 1) - bt_array_offset_at(lists, i);
        if (bt_array_is_null(lists, i)) status = bt_dense_put(&dense, i, (bt_run){.count = 1}, err);
    }
    batten_array_release(lists);
    return finish_int64s(status, &dense, out, err);
}

batten_status batten_ragged_content(const batten_array *ragged, batten_array **out,
                                    batten_error *err) {
    *out = NULL;
    batten_array *lists;
    BT_TRY(with_offsets(ragged, &lists, err));
    int64_t first = bt_array_offset_at(lists, 0), end = bt_array_offset_at(lists, lists->length);
    batten_status status = batten_array_slice(lists->children[0], first, end - first, out, err);
    batten_array_release(lists);
    return status;
}

batten_status batten_ragged_take(const batten_array *ragged, const int64_t *rows, size_t count,
                                 batten_array **out, batten_error *err) {
    *out = NULL;
    BT_TRY(check_ragged(ragged, err));
    for (size_t i = 0; i < count; i++) {
        if (rows[i] >= -ragged->length && rows[i] < ragged->length) continue;
        return bt_fail(err, BATTEN_OUT_OF_RANGE, "row %" PRId64 " is outside %" PRId64 " rows",
                       rows[i], ragged->length);
    }
    BT_TRY(bt_array_check_views(ragged, err));
    bt_vec runs = {0};
    for (size_t i = 0; i < count; i++) {
        bt_runs_push(&runs, (bt_run){ragged, rows[i] + (rows[i] < 0 ? ragged->length : 0), 1});
    }
    batten_status status = bt_runs_join(ragged->schema, &runs, out, err);
    bt_vec_free(&runs);
    return status;
}

typedef struct padder {
    int32_t depth;
    int64_t *shape;
    const void *fill;
    bt_dense batch, lengths;
    int64_t filled; /* The elements before this one are set. */
    batten_error *err;
} padder;

/* Lends the array that holds the items of a list, of which a null one has none. */
static const batten_array *items_at(const batten_array *array, int64_t index, bt_span *items) {
    array = bt_array_resolve(array, &index);
    *items = bt_array_is_null(array, index) ? (bt_span){0} : bt_array_list_at(array, index);
    return array->children[0];
}

/* `lists` lie along `axis`. */
static void measure(padder *self, int32_t axis, const batten_array *array, bt_span lists) {
    for (int64_t i = 0; i < lists.count; i++) {
        bt_span items;
        const batten_array *child = items_at(array, lists.start + i, &items);
        self->shape[axis + 1] = BT_MAX(self->shape[axis + 1], items.count);
        if (axis + 1 < self->depth) measure(self, axis + 1, child, items);
    }
}

static void pad_up_to(padder *self, int64_t end) {
    bt_dense_fill(&self->batch, self->filled, end - self->filled, self->fill);
    self->filled = end;
}

/* `first` is the place of the first list, counting along all axes up to `axis`. */
static batten_status place(padder *self, int32_t axis, const batten_array *array, bt_span lists,
                           int64_t first) {
    for (int64_t i = 0; i < lists.count; i++) {
        bt_span items;
        const batten_array *child = items_at(array, lists.start + i, &items);
        int64_t at = (first + i) * self->shape[axis + 1];
        if (axis + 1 < self->depth) {
            BT_TRY(place(self, axis + 1, child, items, at));
        } else if (items.count > 0) {
            ((int64_t *)self->lengths.data.data)[first + i] = items.count;
            pad_up_to(self, at);
            BT_TRY(bt_dense_put(&self->batch, at, (bt_run){child, items.start, items.count},
                                self->err));
            self->filled += items.count;
        }
    }
    return BATTEN_OK;
}

static batten_status pad(padder *self, const batten_array *ragged) {
    bt_span rows = {0, ragged->length};
    memset(self->shape, 0, BATTEN_MAX_RANK * sizeof *self->shape);
    self->shape[0] = rows.count;
    measure(self, 0, ragged, rows);
    if (!bt_shape_size(self->depth + 1, self->shape, &self->batch.size) ||
        !bt_shape_size(self->depth, self->shape, &self->lengths.size)) {
        return bt_fail(self->err, BATTEN_LIMIT, "the padded batch is too large for any memory");
    }
    BT_TRY(bt_dense_start(&self->batch, self->err));
    BT_TRY(bt_dense_start(&self->lengths, self->err));
    bt_dense_fill(&self->lengths, 0, self->lengths.size, NULL);
    BT_TRY(place(self, 0, ragged, rows, 0));
    pad_up_to(self, self->batch.size);
    return BATTEN_OK;
}

batten_status batten_ragged_padded(const batten_array *ragged, const void *fill,
                                   batten_tensor *batch, batten_tensor *lengths,
                                   batten_error *err) {
    batch->owner = lengths->owner = NULL;
    BT_TRY(check_ragged(ragged, err));
    padder self = {.depth = batten_ragged_depth(ragged),
                   .shape = batch->shape,
                   .fill = fill,
                   .batch = {batten_schema_dtype(ragged->schema)},
                   .lengths = {BATTEN_DTYPE_INT64},
                   .err = err};
    if (self.depth >= BATTEN_MAX_RANK) {
        return bt_fail(err, BATTEN_LIMIT, "the batch has %d dimensions, and the limit is %d",
                       self.depth + 1, BATTEN_MAX_RANK);
    }
    batten_status status;
    BT_TRY_OR_DONE(pad(&self, ragged));
    batch->rank = self.depth + 1;
    lengths->rank = self.depth;
    memcpy(lengths->shape, batch->shape, sizeof lengths->shape);
    BT_TRY_OR_DONE(bt_dense_finish(&self.batch, batch, err));
    status = bt_dense_finish(&self.lengths, lengths, err); /* With no mask, this cannot fail. */
done:
    bt_dense_free(&self.batch);
    bt_dense_free(&self.lengths);
    return status;
}
