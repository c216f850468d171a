/* Making ragged arrays. */
#include <inttypes.h>

#include "array/check_views.h"
#include "array/take.h"
#include "array/trim.h"
#include "batten/ragged.h"
#include "batten/value.h"
#include "cast/widen.h"
#include "tensor/assemble.h"
#include "tensor/flatten.h"
#include "tensor/locate.h"

static batten_status copy_of(const batten_array *array, batten_array **out, batten_error *err) {
    BT_TRY(bt_array_check_views(array, err));
    return bt_array_take(array->schema, &(bt_run){array, 0, array->length}, 1, out, err);
}

static batten_status elements_of(const batten_tensor *tensor, const void *owner, batten_array **out,
                                 batten_error *err) {
    batten_schema *element;
    BT_TRY(bt_field_of_element(tensor->dtype, &element, err));
    batten_array *flat;
    batten_status status = bt_tensor_flatten(tensor, element, owner, &flat, err);
    batten_schema_release(element);
    BT_TRY(status);
    if (owner || !bt_tensor_is_shareable(tensor)) {
        *out = flat;
        return BATTEN_OK;
    }
    status = copy_of(flat, out, err);
    batten_array_release(flat);
    return status;
}

static batten_status check_rows(const batten_tensor *tensor, batten_error *err) {
    int64_t size;
    BT_TRY(bt_tensor_check(tensor, &size, err));
    if (tensor->rank > 0) return BATTEN_OK;
    return bt_fail(err, BATTEN_INVALID, "an array is needed here, not a single number");
}

batten_status batten_array_from_tensor(const batten_tensor *tensor, void (*release)(void *context),
                                       void *context, batten_array **out, batten_error *err) {
    *out = NULL;
    batten_status status;
    bt_buffer keeper = {0};
    batten_array *elements = NULL;
    bt_row_shapes shapes = {0};
    if (release) BT_TRY(bt_buffer_adopt((batten_bytes){0}, release, context, &keeper, err));
    BT_TRY_OR_DONE(check_rows(tensor, err));
    BT_TRY_OR_DONE(elements_of(tensor, keeper.owner, &elements, err));
    bt_row_shapes_add(&shapes, tensor->shape[0], tensor->rank - 1, tensor->shape + 1);
    status = bt_assemble_lists(&shapes, tensor->rank - 1, elements, out, err);
done:
    bt_row_shapes_free(&shapes);
    batten_array_release(elements);
    bt_buffer_release(&keeper);
    return status;
}

/* Copies the arrays end to end, in the narrowest type for them all. */
static batten_status join_widened(batten_array *const *parts, size_t count, batten_array **out,
                                  batten_error *err) {
    batten_status status;
    /* Empty parts have no say in the type. */
    size_t first = 0;
    while (first < count && parts[first]->length == 0) first++;
    if (first == count) first = 0;
    batten_schema *schema = batten_schema_retain(parts[first]->schema);
    bt_array_list converted = {0};
    bt_vec runs = {0};
    for (size_t i = first + 1; i < count; i++) {
        if (parts[i]->length == 0) continue;
        batten_schema *wider;
        BT_TRY_OR_DONE(bt_schema_widen(schema, parts[i]->schema, &wider, err));
        batten_schema_release(schema);
        schema = wider;
    }
    for (size_t i = 0; i < count; i++) {
        batten_array *part = parts[i];
        BT_TRY_OR_DONE(bt_array_check_views(part, err));
        if (!bt_schema_same_type(part->schema, schema)) {
            BT_TRY_OR_DONE(bt_field_cast(parts[i], schema, BT_EXACT, NULL, &part, err));
            BT_TRY_OR_DONE(bt_array_list_push(&converted, part, err));
        }
        bt_runs_push(&runs, (bt_run){part, 0, part->length});
    }
    BT_TRY_OR_DONE(bt_vec_check(&runs, err));
    status =
        bt_array_take(schema, BT_VEC_ITEMS(&runs, bt_run), BT_VEC_COUNT(&runs, bt_run), out, err);
done:
    bt_vec_free(&runs);
    bt_array_list_free(&converted);
    batten_schema_release(schema);
    return status;
}

/* Tensors on their way to being rows. */
typedef struct stack {
    batten_schema *element; /* Of the latest. */
    bt_array_list parts;
    bt_row_shapes shapes;
} stack;

static batten_status stack_push(stack *self, const batten_tensor *tensor, batten_error *err) {
    BT_TRY(check_rows(tensor, err));
    if (!self->element || bt_scalar_dtype(self->element) != tensor->dtype) {
        batten_schema_release(self->element);
        BT_TRY(bt_field_of_element(tensor->dtype, &self->element, err));
    }
    batten_array *flat;
    BT_TRY(bt_tensor_flatten(tensor, self->element, NULL, &flat, err));
    return bt_array_list_push(&self->parts, flat, err);
}

batten_status batten_ragged_from_tensors(const batten_tensor *tensors, size_t count,
                                         batten_array **out, batten_error *err) {
    static const batten_tensor none = {.dtype = BATTEN_DTYPE_FLOAT64, .rank = 1};
    *out = NULL;
    batten_status status;
    stack self = {0};
    batten_array *elements = NULL;
    if (count == 0) BT_TRY_OR_DONE(stack_push(&self, tensors = &none, err));
    for (size_t i = 0; i < count; i++) {
        BT_TRY_OR_DONE(stack_push(&self, &tensors[i], err));
        bt_row_shapes_add(&self.shapes, 1, tensors[i].rank, tensors[i].shape);
    }
    BT_TRY_OR_DONE(join_widened(self.parts.items, self.parts.count, &elements, err));
    status = bt_assemble_lists(&self.shapes, tensors[0].rank, elements, out, err);
done:
    batten_array_release(elements);
    batten_schema_release(self.element);
    bt_array_list_free(&self.parts);
    bt_row_shapes_free(&self.shapes);
    return status;
}

static batten_status check_cuts(const batten_array *cuts, const char *what,
                                const batten_array *content, batten_error *err) {
    if (!bt_is_integer(cuts->schema->type) || cuts->null_count > 0) {
        return bt_fail(err, BATTEN_INVALID, "the %s must be a 1-d array of integers", what);
    }
    if (bt_scalar_dtype(content->schema) || batten_ragged_depth(content) > 0) return BATTEN_OK;
    return bt_fail(err, BATTEN_SCHEMA, "the content must be numbers or a ragged array, not %s",
                   bt_label(content->schema).text);
}

/* Completes and releases a plan that has its length and offsets. */
static batten_status cut(batten_status status, batten_array *plan, const batten_array *content,
                         batten_array **out, batten_error *err) {
    batten_schema *item = NULL, *schema = NULL;
    batten_array *items = NULL;
    batten_schema renamed = *content->schema;
    renamed.name = BT_ITEM_NAME;
    if (status == BATTEN_OK) status = bt_schema_new(&renamed, &item, err);
    if (status == BATTEN_OK) status = bt_array_relabel(content, item, &items, err);
    if (status == BATTEN_OK) status = bt_field_of_list(item, BT_ITEM_NAME, false, &schema, err);
    plan->schema = schema;
    plan->children = &items;
    status = bt_plan_finish(status, plan, out, err);
    batten_array_release(items);
    batten_schema_release(schema);
    batten_schema_release(item);
    return status;
}

static batten_status check_offsets(const batten_array *offsets, int64_t limit, batten_error *err) {
    if (offsets->length == 0) {
        return bt_fail(err, BATTEN_INVALID, "there must be one more offset than there are rows");
    }
    int64_t previous = 0;
    for (int64_t i = 0; i < offsets->length; i++) {
        int64_t offset = bt_array_integer_at(offsets, i);
        if (offset < 0 || offset > limit) {
            return bt_fail(err, BATTEN_INVALID,
                           "offsets[%" PRId64 "] is %" PRId64 ", outside the content of %" PRId64,
                           i, offset, limit);
        }
        if (offset < previous) {
            return bt_fail(err, BATTEN_INVALID,
                           "offsets[%" PRId64 "] is %" PRId64 ", below the %" PRId64 " before it",
                           i, offset, previous);
        }
        previous = offset;
    }
    return BATTEN_OK;
}

batten_status batten_ragged_from_offsets(const batten_array *offsets, const batten_array *content,
                                         batten_array **out, batten_error *err) {
    *out = NULL;
    BT_TRY(check_cuts(offsets, "offsets", content, err));
    BT_TRY(check_offsets(offsets, content->length, err));
    batten_array plan = {.length = offsets->length - 1};
    size_t size = (size_t)offsets->length * sizeof(int64_t);
    if (bt_value_width(offsets->schema) == sizeof(int64_t)) {
        plan.offsets = bt_buffer_slice(&offsets->values, (size_t)offsets->offset * 8, size);
    } else {
        int64_t *wide = bt_buffer_new(size, &plan.offsets);
        if (!wide) return bt_no_memory(err);
        for (int64_t i = 0; i < offsets->length; i++) wide[i] = bt_array_integer_at(offsets, i);
    }
    return cut(BATTEN_OK, &plan, content, out, err);
}

static batten_status add_up(const batten_array *counts, int64_t total, int64_t *offsets,
                            batten_error *err) {
    offsets[0] = 0;
    for (int64_t i = 0; i < counts->length; i++) {
        int64_t count = bt_array_integer_at(counts, i);
        if (count < 0) {
            return bt_fail(err, BATTEN_INVALID, "counts[%" PRId64 "] is negative or too large", i);
        }
        if (count > total - offsets[i]) {
            return bt_fail(err, BATTEN_INVALID,
                           "the counts add up to more than the content of %" PRId64, total);
        }
        offsets[i + 1] = offsets[i] + count;
    }
    if (offsets[counts->length] == total) return BATTEN_OK;
    return bt_fail(err, BATTEN_INVALID,
                   "the counts add up to %" PRId64 ", but the content has %" PRId64,
                   offsets[counts->length], total);
}

batten_status batten_ragged_from_counts(const batten_array *counts, const batten_array *content,
                                        batten_array **out, batten_error *err) {
    *out = NULL;
    BT_TRY(check_cuts(counts, "counts", content, err));
    batten_array plan = {.length = counts->length};
    int64_t *offsets = bt_buffer_new(((size_t)counts->length + 1) * sizeof *offsets, &plan.offsets);
    if (!offsets) return bt_no_memory(err);
    return cut(add_up(counts, content->length, offsets, err), &plan, content, out, err);
}

/* The rank of the first tensor in a column; 1 if nothing shows it. */
static batten_status find_rank(const batten_table *column, int32_t *rank, batten_error *err) {
    bt_tensor_type type;
    BT_TRY(bt_tensor_type_of(bt_schema_decoded(batten_table_schema(column)), &type, err));
    *rank = BT_MAX(type.rank, 1);
    for (size_t i = 0; i < batten_table_num_chunks(column); i++) {
        const batten_array *chunk = batten_table_chunk(column, i);
        for (int64_t row = 0; row < chunk->length; row++) {
            batten_value value = batten_array_at(chunk, row);
            if (batten_value_is_null(value)) continue;
            bt_tensor_place place;
            BT_TRY(bt_tensor_at(value.array, &type, value.index, &place, err));
            *rank = BT_MAX(place.rank, 1);
            return BATTEN_OK;
        }
    }
    return BATTEN_OK;
}

/* `field` as `depth` levels of large lists around `leaf`, with the nullability of its own. */
static batten_status nested_field(const batten_schema *field, int32_t depth,
                                  const batten_schema *leaf, batten_schema **out,
                                  batten_error *err) {
    if (depth == 0) {
        batten_key_value mark = {bt_text(BT_DTYPE_KEY), bt_text(BT_DTYPE_DATETIME)};
        batten_schema plan = *leaf;
        plan.name = BT_ITEM_NAME;
        plan.nullable |= field && field->nullable;
        if (plan.type == BATTEN_TYPE_NULL) plan.type = BATTEN_TYPE_FLOAT64;
        plan.metadata = &mark;
        plan.metadata_count = bt_dtype_is_temporal(bt_scalar_dtype(leaf));
        if (plan.metadata_count || leaf->type == BATTEN_TYPE_NULL) {
            return bt_schema_new(&plan, out, err);
        }
        plan.metadata = leaf->metadata;
        plan.metadata_count = leaf->metadata_count;
        return bt_schema_new(&plan, out, err);
    }
    bool has_level = field && bt_class_of(field) == BT_CLASS_LIST;
    batten_schema *item;
    BT_TRY(nested_field(has_level ? bt_schema_decoded(field)->children[0] : NULL, depth - 1, leaf,
                        &item, err));
    batten_status status = bt_field_of_list(item, BT_ITEM_NAME, field && field->nullable, out, err);
    batten_schema_release(item);
    return status;
}

static batten_status ragged_field(const batten_table *column, batten_schema **out,
                                  batten_error *err) {
    const batten_schema *field = batten_table_schema(column);
    int32_t depth;
    const batten_schema *leaf = bt_list_leaf(field, &depth);
    if (depth == 0 && bt_tensor_form_of(leaf)) {
        BT_TRY(find_rank(column, &depth, err));
        leaf = bt_tensor_element(leaf);
    }
    if (depth > 0 && (bt_scalar_dtype(leaf) || leaf->type == BATTEN_TYPE_NULL)) {
        return nested_field(field, depth, leaf, out, err);
    }
    return bt_misfit(err, (&(bt_path){NULL, field->name}), "%s is not made of lists of numbers",
                     bt_label(field).text);
}

batten_status batten_ragged_from_column(const batten_table *column, batten_array **out,
                                        batten_error *err) {
    *out = NULL;
    batten_status status;
    batten_schema *schema;
    BT_TRY(ragged_field(column, &schema, err));
    bt_array_list parts = {0};
    bt_path path = {NULL, batten_table_schema(column)->name};
    for (size_t i = 0; i < batten_table_num_chunks(column); i++) {
        batten_array *part;
        BT_TRY_OR_DONE(
            bt_field_cast(batten_table_chunk(column, i), schema, BT_EXACT, &path, &part, err));
        BT_TRY_OR_DONE(bt_array_list_push(&parts, part, err));
    }
    if (parts.count > 1) BT_TRY_OR_DONE(bt_table_check_views(column, err));
    status = bt_array_concat(schema, parts.items, parts.count, out, err);
done:
    bt_array_list_free(&parts);
    batten_schema_release(schema);
    return status;
}

batten_status batten_ragged_concatenate(batten_array *const *parts, size_t count,
                                        batten_array **out, batten_error *err) {
    *out = NULL;
    if (count == 0) return bt_fail(err, BATTEN_INVALID, "there is nothing to concatenate");
    for (size_t i = 0; i < count; i++) {
        int32_t depth = batten_ragged_depth(parts[i]);
        if (depth > 0 && depth == batten_ragged_depth(parts[0])) continue;
        return bt_fail(err, BATTEN_SCHEMA, "the parts must be ragged arrays of one depth");
    }
    return join_widened(parts, count, out, err);
}
