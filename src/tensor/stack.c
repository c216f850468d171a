/* A whole column as one tensor: one walk finds its shape and the runs that hold its elements. */
#include "tensor/stack.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "tensor/dense.h"
#include "tensor/locate.h"
#include "type/field.h"

enum { UNKNOWN = -1, ROWS_BETWEEN_CHECKS = 1 << 16 };

typedef struct walk {
    const batten_schema *column;
    int32_t depth; /* Of lists. */
    bool has_tensors;
    bt_tensor_type type;
    bool knows_rank;
    bool must_copy;
    batten_tensor *out; /* Its axes are UNKNOWN until a value shows them. */
    /* Until the shape is known, a run of nulls counts values of the axis that its `start` names. */
    bt_vec runs;
    batten_error *err;
} walk;

static batten_status not_rectangular(const walk *self, const char *what, int64_t a, int64_t b) {
    bt_error_set(self->err, BATTEN_INVALID,
                 "the values are not rectangular: one has %s %" PRId64 " and another %" PRId64,
                 what, a, b);
    const char *name = self->column->name;
    bool is_named = name[0] && strcmp(name, BT_ITEM_NAME) != 0;
    return bt_at_path(BATTEN_INVALID, is_named ? &(bt_path){NULL, name} : NULL, self->err);
}

static batten_status see_axis(walk *self, int32_t axis, int64_t length) {
    int64_t *known = &self->out->shape[axis];
    if (*known == UNKNOWN) *known = length;
    return *known == length ? BATTEN_OK : not_rectangular(self, "length", *known, length);
}

static batten_status set_rank(walk *self, int32_t tensor_rank) {
    self->out->rank = 1 + self->depth + tensor_rank;
    if (self->out->rank <= BATTEN_MAX_RANK) return BATTEN_OK;
    return bt_fail(self->err, BATTEN_LIMIT, "the result has %d dimensions, and the limit is %d",
                   self->out->rank, BATTEN_MAX_RANK);
}

static batten_status visit_tensor(walk *self, const batten_array *array, int64_t index) {
    bt_tensor_place place;
    BT_TRY(bt_tensor_at(array, &self->type, index, &place, self->err));
    if (!self->knows_rank) BT_TRY(set_rank(self, place.rank));
    self->knows_rank = true;
    int32_t first = 1 + self->depth;
    if (first + place.rank != self->out->rank) {
        return not_rectangular(self, "rank", self->out->rank - first, place.rank);
    }
    for (int32_t i = 0; i < place.rank; i++) BT_TRY(see_axis(self, first + i, place.shape[i]));
    bt_runs_push(&self->runs, (bt_run){place.elements, place.span.start, place.span.count});
    return BATTEN_OK;
}

/* Visits the values that lie along `axis`. */
static batten_status visit(walk *self, int32_t axis, const batten_array *array, bt_span span) {
    if (axis == self->depth && !self->has_tensors) {
        bt_runs_push(&self->runs, (bt_run){array, span.start, span.count});
        return BATTEN_OK;
    }
    if (axis < self->depth && array->schema->type == BATTEN_TYPE_FIXED_LIST && span.count > 0 &&
        array->null_count == 0) {
        bt_span first = bt_array_list_at(array, span.start);
        first.count *= span.count;
        return visit(self, axis + 1, array->children[0], first);
    }
    for (int64_t i = span.start; i < span.start + span.count; i++) {
        if ((i + 1) % ROWS_BETWEEN_CHECKS == 0) BT_TRY(bt_check_interrupt(self->err));
        int64_t index = i;
        const batten_array *holder = bt_array_resolve(array, &index);
        if (bt_array_is_null(holder, index)) {
            bt_runs_push(&self->runs, (bt_run){NULL, axis, 1});
        } else if (axis == self->depth) {
            BT_TRY(visit_tensor(self, holder, index));
        } else {
            bt_span items = bt_array_list_at(holder, index);
            BT_TRY(see_axis(self, axis + 1, items.count));
            BT_TRY(visit(self, axis + 1, holder->children[0], items));
        }
    }
    return BATTEN_OK;
}

/* Sets what the schema alone says of the shape. */
static batten_status start(walk *self) {
    batten_tensor *out = self->out;
    const batten_schema *leaf = bt_list_leaf(self->column, &self->depth);
    out->dtype = batten_schema_dtype(self->column);
    if (out->dtype == BATTEN_DTYPE_NONE) {
        return bt_misfit(self->err, (&(bt_path){NULL, self->column->name}),
                         "%s is not made of numbers", bt_label(self->column).text);
    }
    self->has_tensors = bt_tensor_form_of(leaf) != BT_TENSOR_NONE;
    BT_TRY(bt_tensor_type_of(leaf, &self->type, self->err));
    self->knows_rank = self->type.rank >= 0;
    BT_TRY(set_rank(self, BT_MAX(self->type.rank, 0)));
    out->shape[0] = 0;
    for (int32_t i = 1; i < BATTEN_MAX_RANK; i++) out->shape[i] = UNKNOWN;
    const batten_schema *level = self->column;
    for (int32_t i = 1; i <= self->depth; i++, level = level->children[0]) {
        level = bt_schema_decoded(level);
        if (level->type == BATTEN_TYPE_FIXED_LIST) out->shape[i] = level->fixed_size;
    }
    if (bt_tensor_form_of(leaf) == BT_TENSOR_FIXED) {
        bt_copy(out->shape + 1 + self->depth, self->type.shape,
                (size_t)self->type.rank * sizeof *out->shape);
    }
    return BATTEN_OK;
}

static batten_status finish(walk *self, const void *fill) {
    batten_tensor *out = self->out;
    BT_TRY(bt_vec_check(&self->runs, self->err));
    for (int32_t i = 0; i < out->rank; i++) out->shape[i] = BT_MAX(out->shape[i], 0);
    int64_t size;
    if (!bt_shape_size(out->rank, out->shape, &size)) {
        return bt_fail(self->err, BATTEN_LIMIT, "the result is too large for any memory");
    }
    bt_run *runs = BT_VEC_ITEMS(&self->runs, bt_run);
    size_t count = BT_VEC_COUNT(&self->runs, bt_run);
    for (size_t i = 0; i < count; i++) {
        if (runs[i].array) continue;
        for (int64_t axis = runs[i].start + 1; axis < out->rank; axis++) {
            runs[i].count *= out->shape[axis];
        }
    }
    return (self->must_copy ? bt_tensor_copy_runs
                            : bt_tensor_from_runs)(runs, count, fill, &self->type, out, self->err);
}

static batten_status add_chunk(walk *self, const batten_array *chunk) {
    self->out->shape[0] += chunk->length;
    return visit(self, 0, chunk, (bt_span){0, chunk->length});
}

batten_status batten_array_to_tensor(const batten_array *array, const void *fill,
                                     batten_tensor *out, batten_error *err) {
    out->owner = NULL;
    walk self = {.column = array->schema, .out = out, .err = err};
    batten_status status = start(&self);
    if (status == BATTEN_OK) status = add_chunk(&self, array);
    if (status == BATTEN_OK) status = finish(&self, fill);
    bt_vec_free(&self.runs);
    return status;
}

batten_status batten_table_to_tensor(const batten_table *column, const void *fill,
                                     batten_tensor *out, batten_error *err) {
    out->owner = NULL;
    walk self = {.column = batten_table_schema(column), .out = out, .err = err};
    batten_status status = start(&self);
    for (size_t i = 0; status == BATTEN_OK && i < batten_table_num_chunks(column); i++) {
        status = add_chunk(&self, batten_table_chunk(column, i));
    }
    if (status == BATTEN_OK) status = finish(&self, fill);
    bt_vec_free(&self.runs);
    return status;
}

batten_status bt_stack_runs(const batten_schema *column, const bt_run *runs, size_t count,
                            batten_tensor *out, batten_error *err) {
    out->owner = NULL;
    walk self = {.column = column, .must_copy = true, .out = out, .err = err};
    batten_status status = start(&self);
    for (const bt_run *run = runs; status == BATTEN_OK && run < runs + count; run++) {
        out->shape[0] += run->count;
        if (run->array) {
            status = visit(&self, 0, run->array, (bt_span){run->start, run->count});
        } else {
            bt_runs_push(&self.runs, (bt_run){NULL, 0, run->count});
        }
    }
    if (status == BATTEN_OK) status = finish(&self, NULL);
    bt_vec_free(&self.runs);
    return status;
}

batten_status bt_stack_in_place(const batten_schema *column, bt_run rows, batten_tensor *out,
                                batten_error *err) {
    out->data = NULL;
    walk self = {.column = column, .out = out, .err = err};
    batten_status status = start(&self);
    out->shape[0] = rows.count;
    if (status == BATTEN_OK)
        status = visit(&self, 0, rows.array, (bt_span){rows.start, rows.count});
    if (status == BATTEN_OK) status = bt_vec_check(&self.runs, err);
    if (status == BATTEN_OK && BT_VEC_COUNT(&self.runs, bt_run) == 1 && !self.type.is_permuted)
        out->data = bt_elements_in_place(*BT_VEC_ITEMS(&self.runs, bt_run), out->dtype);
    bt_vec_free(&self.runs);
    return status;
}
