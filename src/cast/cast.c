#include "cast/cast.h"

#include <inttypes.h>

#include "array/check_views.h"
#include "array/dictionary.h"
#include "array/take.h"
#include "array/trim.h"
#include "base/interrupt.h"
#include "cast/cast_scalar.h"
#include "cast/disassemble.h"
#include "cast/encode.h"
#include "type/extension.h"
#include "type/names.h"

static batten_status cast(const batten_array *array, const batten_schema *target,
                          const bt_site *site, batten_array **out);

static bt_site site_below(const bt_site *site, const bt_path *path, const batten_array *holder) {
    return (bt_site){path, site, holder, site->rounding, site->err};
}

static bool may_hold_nulls(const batten_array *array) {
    if (array->null_count > 0 || array->schema->type == BATTEN_TYPE_NULL) return true;
    return bt_is_encoded(array->schema) &&
           may_hold_nulls(array->children[array->schema->child_count - 1]);
}

static batten_status refuse_nulls(const batten_array *array, const bt_site *site) {
    if (!may_hold_nulls(array)) return BATTEN_OK;
    for (int64_t i = 0; i < array->length; i++) {
        int64_t index = i;
        const batten_array *holder = bt_array_resolve(array, &index);
        if (bt_array_is_null(holder, index) && bt_site_is_visible(site, i)) {
            return bt_misfit(site->err, site->path, "cannot be null or missing");
        }
    }
    return BATTEN_OK;
}

static batten_status missing_field(const batten_schema *field, const bt_site *site,
                                   batten_array **out) {
    static const batten_schema null_type = {.name = "", .nullable = true};
    batten_array nulls = {.schema = &null_type, .length = site->holder->length};
    if (!field->nullable) BT_TRY(refuse_nulls(&nulls, site));
    return bt_array_of_nulls(field, nulls.length, out, site->err);
}

static batten_status refuse_extra_fields(const batten_schema *given, const batten_schema *target,
                                         const bt_site *site) {
    size_t *matches;
    BT_TRY(bt_match_fields(given, target, site->path, &matches, site->err));
    size_t at = 0;
    while (at < given->child_count && matches[at] != BT_NO_NAME) at++;
    bt_free(matches);
    if (at == given->child_count) return BATTEN_OK;
    return bt_misfit(site->err, (&(bt_path){site->path, given->children[at]->name}),
                     "is not in the schema");
}

/* Casts the children of a struct or a union. If `matches` is NULL, they are paired by position. */
static batten_status cast_children(const batten_array *array, const batten_schema *target,
                                   const size_t *matches, const bt_site *site, batten_array **out) {
    batten_array **children = bt_alloc_zeroed(target->child_count, sizeof *children);
    if (!children) return bt_no_memory(site->err);
    batten_status status = BATTEN_OK;
    for (size_t i = 0; status == BATTEN_OK && i < target->child_count; i++) {
        const batten_schema *field = target->children[i];
        bt_path path = {site->path, field->name};
        bt_site below = site_below(site, &path, array);
        size_t match = matches ? matches[i] : i;
        if (match == BT_NO_NAME) {
            status = missing_field(field, &below, &children[i]);
        } else {
            if (bt_is_union(target->type)) below.holder = NULL;
            status = cast(array->children[match], field, &below, &children[i]);
        }
    }
    batten_array plan = *array;
    plan.schema = target;
    plan.children = children;
    if (status == BATTEN_OK) status = bt_array_new(&plan, out, site->err);
    bt_arrays_free(children, target->child_count);
    return status;
}

static batten_status cast_struct(const batten_array *array, const batten_schema *target,
                                 const bt_site *site, batten_array **out) {
    bool is_entry = site->holder && site->holder->schema->type == BATTEN_TYPE_MAP;
    if (is_entry && array->schema->child_count == 2) {
        return cast_children(array, target, NULL, site, out);
    }
    BT_TRY(refuse_extra_fields(array->schema, target, site));
    size_t *matches;
    BT_TRY(bt_match_fields(target, array->schema, site->path, &matches, site->err));
    batten_status status = cast_children(array, target, matches, site, out);
    bt_free(matches);
    return status;
}

static batten_status collect_fixed_lists(const batten_array *array, int32_t size,
                                         const bt_site *site, bt_vec *runs) {
    for (int64_t i = 0; i < array->length; i++) {
        bt_span items = bt_array_list_at(array, i);
        if (items.count == size) {
            bt_runs_push(runs, (bt_run){array->children[0], items.start, size});
        } else if (bt_array_is_null(array, i) || !bt_site_is_visible(site, i)) {
            bt_runs_push(runs, (bt_run){NULL, 0, size});
        } else {
            return bt_misfit(site->err, site->path,
                             "holds lists of %d, and cannot take one of %" PRId64, size,
                             items.count);
        }
    }
    return BATTEN_OK;
}

/* Gives `plan` the offsets of the array's lists laid end to end, and notes where their items are.
 */
static batten_status collect_lists(const batten_array *array, const bt_site *site,
                                   batten_array *plan, bt_vec *runs) {
    size_t width = bt_offset_width(plan->schema);
    uint8_t *offsets = bt_plan_offsets(plan), *sizes = NULL;
    if (!offsets) return bt_no_memory(site->err);
    if (bt_layout_of(plan->schema) == BT_LAYOUT_LIST_VIEW) {
        sizes = bt_buffer_new((size_t)plan->length * width, &plan->values);
        if (!sizes) return bt_no_memory(site->err);
    }
    int64_t end = 0;
    for (int64_t i = 0; i < array->length; i++) {
        bt_span items = bt_array_is_null(array, i) ? (bt_span){0} : bt_array_list_at(array, i);
        bt_runs_push(runs, (bt_run){array->children[0], items.start, items.count});
        if (!bt_add(end, items.count, &end)) return bt_no_memory(site->err);
        bt_store_integer(offsets, width, i + 1, end);
        if (sizes) bt_store_integer(sizes, width, i, items.count);
    }
    return bt_check_offset(plan->schema, end, site->path, site->err);
}

/* Gives `plan` its own buffers, and sets the items, still in their old type, that go with them. */
static batten_status convert_offsets(const batten_array *array, const bt_site *site,
                                     batten_array *plan, batten_array **items) {
    const batten_schema *given = array->schema, *target = plan->schema;
    if (bt_layout_of(given) == bt_layout_of(target) && bt_layout_of(given) != BT_LAYOUT_LIST_VIEW &&
        bt_offset_width(given) == bt_offset_width(target) &&
        given->fixed_size == target->fixed_size) {
        plan->offsets = bt_buffer_retain(&array->offsets);
        *items = batten_array_retain(array->children[0]);
        return BATTEN_OK;
    }
    BT_TRY(bt_array_check_views(array, site->err));
    bt_vec runs = {0};
    batten_status status = target->type == BATTEN_TYPE_FIXED_LIST
                               ? collect_fixed_lists(array, target->fixed_size, site, &runs)
                               : collect_lists(array, site, plan, &runs);
    if (status == BATTEN_OK) status = bt_runs_join(given->children[0], &runs, items, site->err);
    bt_vec_free(&runs);
    return status;
}

static batten_status cast_list(const batten_array *array, const batten_schema *target,
                               const bt_site *site, batten_array **out) {
    batten_array plan = bt_plan_like(array, target), *items = NULL, *converted = NULL;
    batten_status status = convert_offsets(array, site, &plan, &items);
    bt_path path = {site->path, NULL};
    bt_site below = site_below(site, &path, &plan);
    if (status == BATTEN_OK) status = cast(items, target->children[0], &below, &converted);
    plan.children = &converted;
    status = bt_plan_finish(status, &plan, out, site->err);
    batten_array_release(items);
    batten_array_release(converted);
    return status;
}

static batten_status cast_decoded(const batten_array *array, const batten_schema *target,
                                  const bt_site *site, batten_array **out) {
    batten_array *values;
    BT_TRY(bt_array_decode(array, &values, site->err));
    batten_status status = cast(values, target, site, out);
    batten_array_release(values);
    return status;
}

/* Casts the values of a dictionary or of runs. They may be null even if `target` may not, since the
 * encoded field above them has checked those that its rows use. */
static batten_status cast_entries(const batten_array *values, const batten_schema *target,
                                  const bt_site *site, batten_array **out) {
    batten_schema plan = *target, *lenient;
    plan.nullable = true;
    BT_TRY(bt_schema_new(&plan, &lenient, site->err));
    batten_array *trimmed = NULL, *converted = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_array_trim(values, (bt_span){0, values->length}, &trimmed, site->err));
    BT_TRY_OR_DONE(cast(trimmed, lenient, site, &converted));
    status = bt_array_relabel(converted, target, out, site->err);
done:
    batten_array_release(converted);
    batten_array_release(trimmed);
    batten_schema_release(lenient);
    return status;
}

static batten_status cast_to_encoded(const batten_array *array, const batten_schema *target,
                                     const bt_site *site, batten_array **out) {
    bool keeps_indices =
        target->type == BATTEN_TYPE_DICTIONARY && array->schema->type == target->type;
    bt_site of_values = *site;
    if (keeps_indices) of_values.holder = NULL;
    batten_array *values;
    BT_TRY(cast_entries(keeps_indices ? array->children[0] : array,
                        target->children[target->child_count - 1], &of_values, &values));
    batten_status status = keeps_indices ? bt_encode_with_entries(array, values, target, site, out)
                                         : bt_encode(values, target, site, out);
    batten_array_release(values);
    return status;
}

static batten_status assemble_as_lists(const bt_row_shapes *shapes, const batten_array *elements,
                                       const batten_schema *target, const bt_site *site,
                                       batten_array **out) {
    int32_t depth;
    bt_list_leaf(target, &depth);
    batten_array *lists;
    BT_TRY(bt_at_path(bt_assemble_lists(shapes, depth, elements, &lists, site->err), site->path,
                      site->err));
    batten_status status = cast(lists, target, site, out);
    batten_array_release(lists);
    return status;
}

/* Casts the storage of Batten's own tensors to the storage of another tensor type. */
static batten_status cast_tensor_storage(const batten_array *tensors, const batten_schema *target,
                                         const bt_site *site, batten_array **out) {
    batten_array *stored;
    if (target->type == BATTEN_TYPE_STRUCT) {
        BT_TRY(cast_struct(tensors, target, site, &stored));
    } else {
        batten_array data = *tensors->children[bt_tensor_data_child(tensors->schema)];
        data.validity = tensors->validity;
        data.null_count = tensors->null_count;
        BT_TRY(cast_list(&data, target, site, &stored));
    }
    /* A field that is not nullable has nulls here only where a parent is null. */
    batten_array plan = *stored;
    if (!target->nullable) plan.null_count = 0;
    batten_status status = bt_array_new(&plan, out, site->err);
    batten_array_release(stored);
    return status;
}

static batten_status assemble_as_tensors(const bt_row_shapes *shapes, const batten_array *elements,
                                         const batten_schema *target, const bt_site *site,
                                         batten_array **out) {
    batten_status status;
    batten_error *err = site->err;
    bt_site of_elements = *site;
    of_elements.holder = NULL;
    batten_array *converted, *tensors = NULL;
    batten_schema *own = NULL;
    BT_TRY(cast(elements, bt_tensor_element(target), &of_elements, &converted));
    BT_ASSERT(converted);
    BT_TRY_OR_DONE(bt_at_path(bt_row_shapes_check(shapes, target, err), site->path, err));
    if (bt_can_assemble_tensors(target)) {
        status =
            bt_at_path(bt_assemble_tensors(shapes, target, converted, out, err), site->path, err);
    } else {
        BT_TRY_OR_DONE(bt_field_of_tensor(converted->schema, "", true, &own, err));
        BT_TRY_OR_DONE(bt_assemble_tensors(shapes, own, converted, &tensors, err));
        status = cast_tensor_storage(tensors, target, site, out);
    }
done:
    batten_array_release(tensors);
    batten_array_release(converted);
    batten_schema_release(own);
    return status;
}

/* One of the two types is a tensor, and the other is a tensor or nested lists. */
static batten_status cast_tensors(const batten_array *array, const batten_schema *target,
                                  const bt_site *site, batten_array **out) {
    batten_status status;
    bt_row_shapes shapes = {0};
    batten_array *elements = NULL;
    BT_TRY_OR_DONE(bt_disassemble_tensors(array, target, site, &shapes, &elements));
    status = bt_tensor_form_of(target) ? assemble_as_tensors(&shapes, elements, target, site, out)
                                       : assemble_as_lists(&shapes, elements, target, site, out);
done:
    batten_array_release(elements);
    bt_row_shapes_free(&shapes);
    return status;
}

static bool has_visible_value(const batten_array *array, const bt_site *site) {
    for (int64_t i = 0; i < array->length; i++) {
        int64_t index = i;
        const batten_array *holder = bt_array_resolve(array, &index);
        if (!bt_array_is_null(holder, index) && bt_site_is_visible(site, i)) return true;
    }
    return false;
}

/* Records without fields, which is what `{}` is stored as, become empty maps. */
static batten_status cast_to_empty_maps(const batten_array *array, const batten_schema *target,
                                        const bt_site *site, batten_array **out) {
    batten_array *nulls;
    BT_TRY(bt_array_of_nulls(target, array->length, &nulls, site->err));
    batten_array plan = *nulls;
    plan.validity = array->validity;
    plan.null_count = array->null_count;
    batten_status status = bt_array_new(&plan, out, site->err);
    batten_array_release(nulls);
    return status;
}

static batten_status cast_plain(const batten_array *array, const batten_schema *target,
                                const bt_site *site, batten_array **out) {
    const batten_schema *schema = array->schema;
    bt_class given = bt_class_at(schema, site->path), wanted = bt_class_at(target, site->path);
    if ((given == BT_CLASS_TENSOR && (wanted == given || wanted == BT_CLASS_LIST)) ||
        (given == BT_CLASS_LIST && wanted == BT_CLASS_TENSOR)) {
        return cast_tensors(array, target, site, out);
    }
    if (given == BT_CLASS_RECORD && wanted == BT_CLASS_MAP && schema->child_count == 0) {
        return cast_to_empty_maps(array, target, site, out);
    }
    if (given == BT_CLASS_LIST && wanted == BT_CLASS_MAP) given = wanted;
    if (schema->type == BATTEN_TYPE_INT8 && target->type == BATTEN_TYPE_INT8) given = wanted;
    if (bt_is_integer(schema->type) && wanted == BT_CLASS_DECIMAL) given = wanted;
    bool is_compatible = given == wanted &&
                         (wanted != BT_CLASS_INTERVAL || schema->type == target->type) &&
                         (wanted != BT_CLASS_UNION || bt_has_same_cases(schema, target));
    if (!is_compatible) {
        if (!has_visible_value(array, site))
            return bt_array_of_nulls(target, array->length, out, site->err);
        return bt_mismatch(target, bt_label(schema).text, site->path, site->err);
    }
    switch (wanted) {
    case BT_CLASS_BOOL: return bt_cast_bools(array, target, site, out);
    case BT_CLASS_INTERVAL: return bt_array_relabel(array, target, out, site->err);
    case BT_CLASS_STRING:
    case BT_CLASS_BINARY: return bt_cast_bytes(array, target, site, out);
    case BT_CLASS_COMPLEX:
    case BT_CLASS_LIST:
    case BT_CLASS_MAP: return cast_list(array, target, site, out);
    case BT_CLASS_RECORD: return cast_struct(array, target, site, out);
    case BT_CLASS_UNION: return cast_children(array, target, NULL, site, out);
    default: return bt_cast_fixed(array, target, site, out);
    }
}

/* The categories of a dictionary are worth keeping even if no row uses them. */
static bool has_nothing_to_convert(const batten_array *array, const batten_schema *target) {
    bt_class given = bt_class_of(array->schema);
    if (given == BT_CLASS_NULL) return true;
    return bt_array_is_all_null(array) &&
           (given != bt_class_of(target) || !bt_schema_contains(target, BATTEN_TYPE_DICTIONARY));
}

/* Records and lists mostly keep their buffers, and leave any copying to the casts of their
 * children. */
static bool may_copy(const batten_schema *given, const batten_schema *target, const bt_path *path) {
    bt_class class = bt_class_at(given, path);
    return bt_is_encoded(given) || bt_is_encoded(target) || class != bt_class_at(target, path) ||
           (class != BT_CLASS_RECORD && class != BT_CLASS_LIST);
}

/* Unless it has the type of `target` already, `array` is trimmed. */
static batten_status cast(const batten_array *array, const batten_schema *target,
                          const bt_site *site, batten_array **out) {
    *out = NULL;
    if (!target->nullable) BT_TRY(refuse_nulls(array, site));
    if (bt_schema_same_type(array->schema, target)) {
        return bt_array_relabel(array, target, out, site->err);
    }
    BT_TRY(bt_check_interrupt(site->err));
    if (has_nothing_to_convert(array, target))
        return bt_array_of_nulls(target, array->length, out, site->err);
    batten_status status =
        bt_check_extension_parameters(target, array->schema, site->path, site->err);
    if (status == BATTEN_SCHEMA && !has_visible_value(array, site))
        return bt_array_of_nulls(target, array->length, out, site->err);
    BT_TRY(status);
    if (may_copy(array->schema, target, site->path)) BT_TRY(bt_array_check_views(array, site->err));
    if (bt_is_encoded(target)) return cast_to_encoded(array, target, site, out);
    if (bt_is_encoded(array->schema)) return cast_decoded(array, target, site, out);
    return cast_plain(array, target, site, out);
}

batten_status bt_field_cast(const batten_array *array, const batten_schema *target,
                            bt_rounding rounding, const bt_path *path, batten_array **out,
                            batten_error *err) {
    bt_site site = {.path = path, .rounding = rounding, .err = err};
    if (bt_schema_same_type(array->schema, target)) return cast(array, target, &site, out);
    *out = NULL;
    batten_array *trimmed;
    BT_TRY(bt_array_trim(array, (bt_span){0, array->length}, &trimmed, err));
    batten_status status = cast(trimmed, target, &site, out);
    batten_array_release(trimmed);
    return status;
}

batten_status bt_array_cast(const batten_array *array, const batten_schema *target,
                            bt_rounding rounding, batten_array **out, batten_error *err) {
    bool is_column = target->type != BATTEN_TYPE_STRUCT && target->name[0];
    bt_path column = {NULL, target->name};
    return bt_field_cast(array, target, rounding, is_column ? &column : NULL, out, err);
}

batten_status bt_cast_to_tensors(const bt_row_shapes *shapes, const batten_array *elements,
                                 const batten_schema *target, const bt_path *path,
                                 batten_array **out, batten_error *err) {
    return assemble_as_tensors(shapes, elements, target, &(bt_site){.path = path, .err = err}, out);
}
