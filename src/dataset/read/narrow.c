#include "dataset/read/narrow.h"

#include "array/array.h"
#include "array/check_views.h"
#include "array/take.h"
#include "cast/cast.h"
#include "tensor/locate.h"
#include "type/class.h"

/* Parts of a stored tensor that lie this many elements apart, on average, are read one by one. */
enum { FAR_APART = 1 << 16, MAX_STORED_RUNS = 1 << 16 };

static bt_indices after(bt_indices indices, size_t count) {
    return (bt_indices){indices.items + count, indices.count - count};
}

static void add_run(bt_vec *runs, bt_run run) {
    bt_run *last = runs->size > 0 ? (bt_run *)(void *)(runs->data + runs->size) - 1 : NULL;
    if (last && last->array == run.array &&
        (!run.array || last->start + last->count == run.start)) {
        last->count += run.count;
    } else if (run.count > 0) {
        bt_vec_append(runs, &run, sizeof run);
    }
}

static void add_stride(bt_vec *runs, const batten_array *array, int64_t base, bt_stride stride) {
    int64_t each = stride.step == 1 ? stride.count : 1;
    for (int64_t i = 0; i < stride.count && !runs->failed; i += each) {
        add_run(runs, (bt_run){array, base + stride.start + i * stride.step, each});
    }
}

static batten_status materialize(const batten_schema *schema, const bt_vec *runs,
                                 batten_array **out, batten_error *err) {
    BT_TRY(bt_vec_check(runs, err));
    const bt_run *items = BT_VEC_ITEMS(runs, bt_run);
    size_t count = BT_VEC_COUNT(runs, bt_run);
    if (count == 1 && items->array) {
        return batten_array_slice(items->array, items->start, items->count, out, err);
    }
    batten_schema plan = *schema, *fitting = NULL;
    for (size_t i = 0; i < count; i++) {
        plan.nullable |= !items[i].array;
        if (items[i].array && (i == 0 || items[i].array != items[i - 1].array))
            BT_TRY(bt_array_check_views(items[i].array, err));
    }
    BT_TRY(bt_schema_new(&plan, &fitting, err));
    batten_status status = bt_array_take(fitting, items, count, out, err);
    batten_schema_release(fitting);
    return status;
}

/* Lists in the making: where each ends among its elements, and which are null. Starts as {0}. */
typedef struct lists {
    bt_vec offsets, validity;
    int64_t length, elements;
} lists;

static void add_list(lists *made, int64_t elements, bool is_null) {
    if (made->length == 0) bt_vec_append_zeros(&made->offsets, sizeof made->elements);
    if (made->length % 8 == 0) bt_vec_append_byte(&made->validity, 0);
    if (!made->validity.failed) bt_bit_set(made->validity.data, made->length, !is_null);
    made->length++;
    made->elements += elements;
    bt_vec_append(&made->offsets, &made->elements, sizeof made->elements);
}

static void free_lists(lists *made) {
    bt_vec_free(&made->offsets);
    bt_vec_free(&made->validity);
}

/* Uses `made` up. */
static batten_status finish_lists(lists *made, const char *name, batten_array *elements,
                                  batten_array **out, batten_error *err) {
    batten_schema *item = (batten_schema *)elements->schema, *schema = NULL;
    batten_schema type = {.name = name,
                          .type = BATTEN_TYPE_LARGE_LIST,
                          .nullable = true,
                          .child_count = 1,
                          .children = &item};
    batten_array plan = {
        .length = made->length, .null_count = BT_COUNT_NULLS, .children = &elements};
    batten_status status;
    BT_TRY_OR_DONE(bt_schema_new(&type, &schema, err));
    plan.schema = schema;
    BT_TRY_OR_DONE(bt_vec_to_buffer(&made->offsets, &plan.offsets, err));
    BT_TRY_OR_DONE(bt_vec_to_buffer(&made->validity, &plan.validity, err));
    status = bt_array_new(&plan, out, err);
done:
    bt_array_plan_release(&plan);
    batten_schema_release(schema);
    return status;
}

/* The part of a tensor that some indices select. Its strides count elements. */
typedef struct tensor_cut {
    int32_t rank;
    int64_t offset, size;
    int64_t shape[BATTEN_MAX_RANK], strides[BATTEN_MAX_RANK];
} tensor_cut;

/* The product of the place's shape is known to fit. */
static batten_status cut_tensor(const bt_tensor_type *type, const bt_tensor_place *place,
                                bt_indices indices, tensor_cut *out, batten_error *err) {
    if (indices.count > (size_t)place->rank) {
        return bt_fail(err, BATTEN_OUT_OF_RANGE, "too many indices for a tensor of %d dimensions",
                       place->rank);
    }
    int64_t strides[BATTEN_MAX_RANK], stride = place->span.count > 0;
    for (int32_t axis = place->rank; axis-- > 0; stride *= place->shape[axis])
        strides[axis] = stride;
    out->rank = 0;
    out->offset = place->span.start;
    out->size = place->span.count > 0;
    for (int32_t i = 0; i < place->rank; i++) {
        int32_t axis = type->is_permuted ? type->permutation[i] : i;
        batten_index index =
            (size_t)i < indices.count ? indices.items[i] : (batten_index){0, INT64_MAX, 1};
        bt_stride kept;
        BT_TRY(bt_stride_of(index, place->shape[axis], "index", &kept, err));
        out->offset += kept.start * strides[axis];
        out->size *= kept.count;
        if (index.step == 0) continue;
        out->shape[out->rank] = kept.count;
        out->strides[out->rank++] = kept.step * strides[axis];
    }
    return BATTEN_OK;
}

/* How many of a cut's elements lie together, and how many outer axes step between such runs. */
static int64_t run_length(const tensor_cut *cut, int32_t *outer) {
    int64_t together = 1;
    for (*outer = cut->rank; cut->size > 0 && *outer > 0; together *= cut->shape[--*outer]) {
        if (cut->shape[*outer - 1] != 1 && cut->strides[*outer - 1] != together) break;
    }
    return together;
}

static void add_elements(bt_vec *runs, const batten_array *elements, const tensor_cut *cut) {
    int32_t outer;
    int64_t together = run_length(cut, &outer);
    int64_t position[BATTEN_MAX_RANK] = {0}, offset = cut->offset;
    for (int64_t done = 0; done < cut->size && !runs->failed; done += together) {
        add_run(runs, (bt_run){elements, offset, together});
        for (int32_t axis = outer; axis-- > 0; position[axis] = 0) {
            offset += cut->strides[axis];
            if (++position[axis] < cut->shape[axis]) break;
            offset -= cut->strides[axis] * cut->shape[axis];
        }
    }
}

/* Cut tensors in the making. Starts as {0}. */
typedef struct tensors {
    bt_vec runs, axes;
    lists data, shapes;
    uint64_t ranks; /* A bit for each rank that occurs. */
} tensors;

/* `cut` is NULL for a null. Its elements are the caller's to add. */
static void add_tensor(tensors *made, const tensor_cut *cut) {
    add_list(&made->data, cut ? cut->size : 0, !cut);
    add_list(&made->shapes, cut ? cut->rank : 0, !cut);
    if (!cut) return;
    bt_vec_append(&made->axes, cut->shape, (size_t)cut->rank * sizeof *cut->shape);
    made->ranks |= (uint64_t)1 << cut->rank;
}

static void free_tensors(tensors *made) {
    bt_vec_free(&made->runs);
    bt_vec_free(&made->axes);
    free_lists(&made->data);
    free_lists(&made->shapes);
}

static batten_status finish_shapes(tensors *made, batten_array **out, batten_error *err) {
    batten_schema *type = NULL;
    batten_array plan = {.length = made->shapes.elements}, *axes = NULL;
    batten_status status;
    BT_TRY_OR_DONE(
        bt_schema_new(&(batten_schema){.name = "item", .type = BATTEN_TYPE_INT64}, &type, err));
    plan.schema = type;
    BT_TRY_OR_DONE(bt_vec_to_buffer(&made->axes, &plan.values, err));
    BT_TRY_OR_DONE(bt_array_new(&plan, &axes, err));
    status = finish_lists(&made->shapes, "shape", axes, out, err);
done:
    batten_array_release(axes);
    bt_array_plan_release(&plan);
    batten_schema_release(type);
    return status;
}

static batten_status join_tensors(batten_array *const columns[2], const char *name,
                                  batten_array **out, batten_error *err) {
    batten_key_value mark = {bt_text(BT_KIND_KEY), bt_text(BT_KIND_TENSOR)};
    batten_schema *fields[] = {(batten_schema *)columns[0]->schema,
                               (batten_schema *)columns[1]->schema};
    batten_schema *schema = NULL;
    BT_TRY(bt_schema_new(&(batten_schema){.name = name,
                                          .type = BATTEN_TYPE_STRUCT,
                                          .nullable = true,
                                          .child_count = 2,
                                          .children = fields,
                                          .metadata_count = 1,
                                          .metadata = &mark},
                         &schema, err));
    batten_array plan = {.schema = schema,
                         .length = columns[0]->length,
                         .null_count = columns[0]->null_count,
                         .validity = columns[0]->validity,
                         .children = columns};
    batten_status status = bt_array_new(&plan, out, err);
    batten_schema_release(schema);
    return status;
}

static batten_status narrow(const batten_schema *schema, const bt_vec *runs, bt_indices indices,
                            batten_array **out, batten_error *err);

/* Tensors that are all of rank 0 become scalars, and those that are all of rank 1 lists. */
static batten_status finish_tensors(tensors *made, const batten_schema *schema, batten_array **out,
                                    batten_error *err) {
    batten_array *elements = NULL, *columns[2] = {0};
    batten_status status;
    BT_TRY_OR_DONE(materialize(bt_tensor_element(schema), &made->runs, &elements, err));
    if (made->ranks == 1 && made->data.elements == made->data.length) {
        *out = batten_array_retain(elements);
        goto done;
    }
    BT_TRY_OR_DONE(finish_lists(&made->data, "data", elements, &columns[0], err));
    if (made->ranks == 1) { /* Some are null. */
        bt_run all = {columns[0], 0, columns[0]->length};
        bt_vec runs = {.data = (uint8_t *)&all, .size = sizeof all};
        status = narrow(columns[0]->schema, &runs, (bt_indices){&(batten_index){0}, 1}, out, err);
    } else if (made->ranks == 2 && batten_schema_kind(columns[0]->schema) == BATTEN_KIND_VECTOR) {
        *out = batten_array_retain(columns[0]);
    } else {
        BT_TRY_OR_DONE(finish_shapes(made, &columns[1], err));
        status = join_tensors(columns, schema->name, out, err);
    }
done:
    batten_array_release(columns[1]);
    batten_array_release(columns[0]);
    batten_array_release(elements);
    return status;
}

/* The array that holds a run's value, behind any encoding; NULL for a null. */
static const batten_array *holder_of(bt_run run, int64_t position, int64_t *index) {
    *index = run.start + position;
    const batten_array *array = run.array ? bt_array_resolve(run.array, index) : NULL;
    return array && !bt_array_is_null(array, *index) ? array : NULL;
}

static batten_status narrow_tensors(const batten_schema *schema, const bt_vec *runs,
                                    bt_indices indices, batten_array **out, batten_error *err) {
    bt_tensor_type type;
    BT_TRY(bt_tensor_type_of(schema, &type, err));
    tensors made = {0};
    batten_status status;
    for (size_t r = 0; r < BT_VEC_COUNT(runs, bt_run); r++) {
        bt_run run = BT_VEC_ITEMS(runs, bt_run)[r];
        for (int64_t i = 0, index; i < run.count; i++) {
            const batten_array *holder = holder_of(run, i, &index);
            bt_tensor_place place;
            tensor_cut cut;
            if (holder) {
                BT_TRY_OR_DONE(bt_tensor_at(holder, &type, index, &place, err));
                BT_TRY_OR_DONE(cut_tensor(&type, &place, indices, &cut, err));
                add_elements(&made.runs, place.elements, &cut);
            }
            add_tensor(&made, holder ? &cut : NULL);
        }
    }
    status = finish_tensors(&made, schema, out, err);
done:
    free_tensors(&made);
    return status;
}

static batten_status narrow_lists(const batten_schema *schema, const bt_vec *runs,
                                  bt_indices indices, batten_array **out, batten_error *err) {
    bool keeps_level = indices.items->step != 0;
    bt_vec selected = {0};
    lists made = {0};
    batten_array *elements = NULL;
    batten_status status;
    for (size_t r = 0; r < BT_VEC_COUNT(runs, bt_run); r++) {
        bt_run run = BT_VEC_ITEMS(runs, bt_run)[r];
        for (int64_t i = 0, index; i < run.count; i++) {
            const batten_array *holder = holder_of(run, i, &index);
            bt_stride kept = {0, !keeps_level, 1};
            bt_span list = holder ? bt_array_list_at(holder, index) : (bt_span){0};
            if (holder)
                BT_TRY_OR_DONE(bt_stride_of(*indices.items, list.count, "index", &kept, err));
            add_stride(&selected, holder ? holder->children[0] : NULL, list.start, kept);
            if (keeps_level) add_list(&made, kept.count, !holder);
        }
    }
    BT_TRY_OR_DONE(narrow(schema->children[0], &selected, after(indices, 1),
                          keeps_level ? &elements : out, err));
    if (keeps_level) status = finish_lists(&made, schema->name, elements, out, err);
done:
    batten_array_release(elements);
    free_lists(&made);
    bt_vec_free(&selected);
    return status;
}

static bool has_levels(const batten_schema *schema) {
    return bt_is_list(schema->type) && bt_tensor_form_of(schema) == BT_TENSOR_NONE &&
           bt_scalar_dtype(schema) == BATTEN_DTYPE_NONE && !bt_is_array_nd(schema);
}

/* A part of an ArrayND is a tensor too, so the values are cast to tensors first. */
static batten_status narrow_arrays_nd(const batten_schema *schema, const bt_vec *runs,
                                      bt_indices indices, batten_array **out, batten_error *err) {
    int32_t depth;
    batten_schema *field;
    BT_TRY(bt_field_of_tensor(bt_list_leaf(schema, &depth), schema->name, true, &field, err));
    batten_array *given = NULL, *cast = NULL;
    batten_status status;
    BT_TRY_OR_DONE(materialize(schema, runs, &given, err));
    BT_TRY_OR_DONE(
        bt_field_cast(given, field, BT_EXACT, &(bt_path){NULL, schema->name}, &cast, err));
    bt_run all = {cast, 0, cast->length};
    status = narrow_tensors(field, &(bt_vec){.data = (uint8_t *)&all, .size = sizeof all}, indices,
                            out, err);
done:
    bt_release(cast);
    bt_release(given);
    bt_release(field);
    return status;
}

/* Applies the indices to each value of the runs. */
static batten_status narrow(const batten_schema *schema, const bt_vec *runs, bt_indices indices,
                            batten_array **out, batten_error *err) {
    const batten_schema *decoded = bt_schema_decoded(schema);
    if (indices.count == 0 || decoded->type == BATTEN_TYPE_NULL) {
        return materialize(schema, runs, out, err);
    }
    BT_TRY(bt_vec_check(runs, err));
    if (has_levels(decoded)) return narrow_lists(decoded, runs, indices, out, err);
    if (bt_is_array_nd(decoded)) return narrow_arrays_nd(decoded, runs, indices, out, err);
    if (bt_tensor_form_of(decoded) != BT_TENSOR_NONE) {
        return narrow_tensors(decoded, runs, indices, out, err);
    }
    return bt_fail(err, BATTEN_OUT_OF_RANGE, "too many indices: a %s is no list or tensor",
                   bt_is_list(decoded->type) ? "complex number" : bt_types[decoded->type].name);
}

batten_status bt_narrow(const batten_array *value, bt_indices indices, batten_array **out,
                        batten_error *err) {
    bt_run run = {value, 0, 1};
    if (indices.count > 0) run.array = bt_array_resolve(value, &run.start);
    bt_vec runs = {.data = (uint8_t *)&run, .size = sizeof run};
    return narrow(run.array->schema, &runs, indices, out, err);
}

/* Reads some elements of the list that is the cell, or with `child` a field of it. */
static batten_status read_elements(const bt_cell *cell, size_t child, bt_span elements,
                                   batten_array **out, batten_error *err) {
    size_t children[BATTEN_MAX_DEPTH + 1];
    memcpy(children, cell->field.children, cell->field.depth * sizeof *children);
    children[cell->field.depth] = child;
    bt_field_path list = {cell->field.depth + (child != SIZE_MAX), children};
    return cell->reader->ops->read_elements(cell->reader, cell->batch, cell->row, list, NULL, 0,
                                            elements, out, err);
}

/* Reads the shape of the cell's tensor. If it is missing or wrong, `*is_known` stays false, and the
 * caller's read of the whole cell reports the error. */
static batten_status read_shape(const bt_cell *cell, const bt_tensor_type *type,
                                bt_tensor_place *place, bool *is_known, batten_error *err) {
    batten_array *axes = NULL;
    place->rank = type->rank;
    if (cell->schema->type == BATTEN_TYPE_STRUCT) {
        size_t shape = 1 - bt_tensor_data_child(cell->schema);
        BT_TRY(read_elements(cell, shape, (bt_span){0, BATTEN_MAX_RANK + 1}, &axes, err));
        if (!axes) return BATTEN_OK;
        place->rank = (int32_t)axes->length;
    }
    *is_known = place->rank <= BATTEN_MAX_RANK && (type->rank < 0 || place->rank == type->rank) &&
                (!axes || (axes->null_count == 0 && bt_is_integer(axes->schema->type)));
    place->span = (bt_span){0, 1};
    for (int32_t i = 0; i < place->rank && *is_known; i++) {
        place->shape[i] = axes ? bt_array_integer_at(axes, i) : type->shape[i];
        *is_known = place->shape[i] > 0 &&
                    bt_multiply(place->span.count, place->shape[i], &place->span.count) &&
                    place->span.count <= INT64_MAX / 4;
    }
    batten_array_release(axes);
    return BATTEN_OK;
}

/* Reads the elements that the runs name, and points the runs at them. `*is_read` stays false if
 * that cannot be done. */
static batten_status read_runs(const bt_cell *cell, size_t child, bt_vec *runs, bt_span cover,
                               bt_array_list *held, bool *is_read, batten_error *err) {
    bt_run *items = BT_VEC_ITEMS(runs, bt_run);
    size_t count = BT_VEC_COUNT(runs, bt_run);
    bool is_sparse = cover.count / (int64_t)count >= FAR_APART;
    for (size_t i = 0; i < count; i++) {
        if (is_sparse) cover = (bt_span){items[i].start, items[i].count};
        if (is_sparse || i == 0) {
            batten_array *elements = NULL;
            BT_TRY(read_elements(cell, child, cover, &elements, err));
            if (!elements) return BATTEN_OK;
            BT_TRY(bt_array_list_push(held, elements, err));
            if (elements->length != cover.count) return BATTEN_OK;
        }
        items[i].array = held->items[held->count - 1];
        items[i].start -= cover.start;
    }
    *is_read = true;
    return BATTEN_OK;
}

/* From the lowest of a cut's elements to the highest. */
static bt_span cover_of(const tensor_cut *cut) {
    int64_t lowest = cut->offset, highest = cut->offset;
    for (int32_t i = 0; i < cut->rank; i++) {
        *(cut->strides[i] < 0 ? &lowest : &highest) += cut->strides[i] * (cut->shape[i] - 1);
    }
    return (bt_span){lowest, highest - lowest + 1};
}

static batten_status narrow_stored_tensor(const bt_cell *cell, bt_indices indices,
                                          batten_array **out, batten_error *err) {
    bt_tensor_type type;
    bt_tensor_place place;
    tensor_cut cut = {0};
    bool is_known = false, is_read = false;
    BT_TRY(bt_tensor_type_of(cell->schema, &type, err));
    BT_TRY(read_shape(cell, &type, &place, &is_known, err));
    if (!is_known) return BATTEN_OK;
    BT_TRY(bt_in_field(cut_tensor(&type, &place, indices, &cut, err), cell->schema, err));
    /* The shape has not been checked against the data yet, so it must not cause a large
     * allocation. */
    int32_t outer;
    if (cut.size == 0 || cut.size / run_length(&cut, &outer) > MAX_STORED_RUNS) return BATTEN_OK;

    bool is_struct = cell->schema->type == BATTEN_TYPE_STRUCT;
    size_t child = is_struct ? bt_tensor_data_child(cell->schema) : SIZE_MAX;
    tensors made = {0};
    bt_array_list held = {0};
    add_tensor(&made, &cut);
    add_elements(&made.runs, &(batten_array){0}, &cut);
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_check(&made.runs, err));
    BT_TRY_OR_DONE(read_runs(cell, child, &made.runs, cover_of(&cut), &held, &is_read, err));
    if (is_read) status = finish_tensors(&made, cell->schema, out, err);
done:
    bt_array_list_free(&held);
    free_tensors(&made);
    return status;
}

/* Applies the indices to one list of `elements`. */
static batten_status narrow_elements(batten_array *elements, const char *name, batten_index first,
                                     bt_indices rest, batten_array **out, batten_error *err) {
    bt_stride kept;
    BT_TRY(bt_stride_of(first, elements->length, "index", &kept, err));
    bt_vec selected = {0};
    lists made = {0};
    batten_array *inner = NULL;
    add_stride(&selected, elements, 0, kept);
    add_list(&made, kept.count, false);
    batten_status status =
        narrow(elements->schema, &selected, rest, first.step ? &inner : out, err);
    if (status == BATTEN_OK && inner) status = finish_lists(&made, name, inner, out, err);
    batten_array_release(inner);
    free_lists(&made);
    bt_vec_free(&selected);
    return status;
}

static batten_status narrow_stored_lists(const bt_cell *cell, bt_indices indices,
                                         batten_array **out, batten_error *err) {
    int64_t outer[BATTEN_MAX_DEPTH];
    size_t depth = 0;
    for (const batten_schema *item = cell->schema->children[0];
         depth < indices.count && has_levels(item) && indices.items[depth].step == 0;
         item = item->children[0], depth++) {
        if ((outer[depth] = indices.items[depth].start) < 0) return BATTEN_OK;
    }
    bool has_index = depth < indices.count;
    batten_index index = has_index ? indices.items[depth] : (batten_index){0, INT64_MAX, 1};
    /* An end that counts from the back needs the list's length, and so the whole list. */
    bt_span wanted = {0, INT64_MAX};
    if (index.start >= 0 && index.start < INT64_MAX &&
        (index.step == 0 || (index.step > 0 && index.stop >= 0))) {
        wanted = (bt_span){index.start, index.step == 0 ? 1 : BT_MAX(index.stop - index.start, 0)};
        index = (batten_index){0, INT64_MAX, index.step};
    }
    batten_array *elements = NULL;
    BT_TRY(cell->reader->ops->read_elements(cell->reader, cell->batch, cell->row, cell->field,
                                            outer, depth, wanted, &elements, err));
    batten_status status = BATTEN_OK;
    if (elements && (elements->length > 0 || index.step != 0)) {
        status = narrow_elements(elements, cell->schema->name, index,
                                 after(indices, depth + has_index), out, err);
    }
    batten_array_release(elements);
    return bt_in_field(status, cell->schema, err);
}

batten_status bt_narrow_stored(const bt_cell *cell, bt_indices indices, batten_array **out,
                               batten_error *err) {
    if (has_levels(cell->schema)) return narrow_stored_lists(cell, indices, out, err);
    bool is_tensor = bt_tensor_form_of(cell->schema) != BT_TENSOR_NONE;
    return is_tensor ? narrow_stored_tensor(cell, indices, out, err) : BATTEN_OK;
}
