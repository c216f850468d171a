#include "cast/encode.h"

#include "array/dictionary.h"
#include "array/take.h"
#include "array/trim.h"

static batten_status check_count(batten_type integer, int64_t largest, const bt_site *site) {
    unsigned bits = 8U * bt_types[integer].value_width - bt_is_signed(integer);
    if (bits >= 63 || largest < INT64_C(1) << bits) return BATTEN_OK;
    bt_error_set(site->err, BATTEN_LIMIT, "one batch has more values than %s can number",
                 bt_types[integer].name);
    return bt_at_path(BATTEN_LIMIT, site->path, site->err);
}

/* Sets the indices: those of `array` if there is no `mapping`, else its next entry for each value.
 */
static batten_status set_indices(const batten_array *array, const int64_t *mapping,
                                 const bt_site *site, batten_array *plan) {
    size_t width = bt_value_width(plan->schema);
    uint8_t *indices = bt_buffer_new_zeroed((size_t)array->length * width, &plan->values);
    if (!indices) return bt_no_memory(site->err);
    int64_t largest = 0;
    for (int64_t i = 0; i < array->length; i++) {
        if (bt_array_is_null(array, i)) continue;
        int64_t index = mapping ? *mapping++ : bt_array_integer_at(array, i);
        largest = BT_MAX(largest, index);
        bt_store_integer(indices, width, i, index);
    }
    return check_count(plan->schema->index_type, largest, site);
}

batten_status bt_encode_with_entries(const batten_array *array, batten_array *entries,
                                     const batten_schema *target, const bt_site *site,
                                     batten_array **out) {
    BT_ASSERT(entries->length == array->children[0]->length);
    batten_array plan = bt_plan_like(array, target);
    plan.children = &entries;
    return bt_plan_finish(set_indices(array, NULL, site, &plan), &plan, out, site->err);
}

static batten_status without_nulls(const batten_array *array, batten_array **out,
                                   batten_error *err) {
    bt_vec runs = {0};
    for (int64_t i = 0; i < array->length; i++) {
        if (!bt_array_is_null(array, i)) bt_runs_push(&runs, (bt_run){array, i, 1});
    }
    batten_status status = bt_runs_join(array->schema, &runs, out, err);
    bt_vec_free(&runs);
    return status;
}

static batten_status to_dictionary(const batten_array *values, const batten_schema *target,
                                   const bt_site *site, batten_array **out) {
    if (values->schema->type == BATTEN_TYPE_NULL) {
        return bt_array_of_nulls(target, values->length, out, site->err);
    }
    batten_status status;
    batten_array plan = bt_plan_like(values, target), *present = NULL, *entries = NULL;
    bt_dictionary_merger merger = {0};
    const int64_t *mapping;
    BT_TRY_OR_DONE(without_nulls(values, &present, site->err));
    BT_TRY_OR_DONE(bt_dictionary_merge(&merger, present, &mapping, site->err));
    BT_TRY_OR_DONE(set_indices(values, mapping, site, &plan));
    BT_TRY_OR_DONE(bt_dictionary_values(&merger, target->children[0], &entries, site->err));
    plan.children = &entries;
done:
    status = bt_plan_finish(status, &plan, out, site->err);
    bt_dictionary_merger_free(&merger);
    batten_array_release(present);
    batten_array_release(entries);
    return status;
}

/* Each value becomes a run of its own. */
static batten_status to_run_ends(batten_array *values, const batten_schema *target,
                                 const bt_site *site, batten_array **out) {
    batten_array ends = {.schema = target->children[0], .length = values->length};
    BT_TRY(check_count(ends.schema->type, ends.length, site));
    size_t width = bt_value_width(ends.schema);
    uint8_t *entries = bt_buffer_new((size_t)ends.length * width, &ends.values);
    if (!entries) return bt_no_memory(site->err);
    for (int64_t i = 0; i < ends.length; i++) bt_store_integer(entries, width, i, i + 1);
    batten_array *children[2] = {NULL, values};
    BT_TRY(bt_plan_finish(BATTEN_OK, &ends, &children[0], site->err));
    batten_array plan = {.schema = target, .length = values->length, .children = children};
    batten_status status = bt_array_new(&plan, out, site->err);
    batten_array_release(children[0]);
    return status;
}

batten_status bt_encode(batten_array *values, const batten_schema *target, const bt_site *site,
                        batten_array **out) {
    BT_ASSERT(bt_is_encoded(target));
    return target->type == BATTEN_TYPE_DICTIONARY ? to_dictionary(values, target, site, out)
                                                  : to_run_ends(values, target, site, out);
}
