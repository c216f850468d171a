/* What the parts of bt_array_cast() share. Every array here is trimmed, as by bt_array_trim().
 */
#ifndef BT_CAST_CAST_H
#define BT_CAST_CAST_H

#include "cast/widen.h"
#include "tensor/elements.h"

/* Where an array lies in the one being converted. */
typedef struct bt_site {
    const bt_path *path;
    const struct bt_site *parent;
    const batten_array *holder; /* The struct or list at `parent` whose child this is, if any. */
    bt_rounding rounding;
    batten_error *err;
} bt_site;

/* Whether a value counts. Anything may lie beneath a null, so this is asked of one that misfits. */
bool bt_site_reaches(const bt_site *site, int64_t index);

batten_status bt_cast(const batten_array *array, const batten_schema *target, const bt_site *site,
                      batten_array **out);

/* Neither type is encoded in these. */
batten_status bt_cast_fixed(const batten_array *array, const batten_schema *target,
                            const bt_site *site, batten_array **out);
batten_status bt_cast_bytes(const batten_array *array, const batten_schema *target,
                            const bt_site *site, batten_array **out);
/* One of the two is a tensor, and the other a tensor or nested lists. */
batten_status bt_cast_tensors(const batten_array *array, const batten_schema *target,
                              const bt_site *site, batten_array **out);

/* From dictionaries or run ends to their values. */
batten_status bt_cast_decode(const batten_array *array, batten_array **out, batten_error *err);
/* To dictionaries or run ends. */
batten_status bt_cast_encode(const batten_array *array, const batten_schema *target,
                             const bt_site *site, batten_array **out);

/* A plan with the rows and the nulls of `array`, which the caller releases. */
static inline batten_array bt_plan_like(const batten_array *array, const batten_schema *schema) {
    return (batten_array){.schema = schema,
                          .length = array->length,
                          .null_count = array->null_count,
                          .validity = bt_buffer_retain(&array->validity)};
}

/* Makes the array unless `status` is a failure already, and releases the plan either way. */
static inline batten_status bt_plan_finish(batten_status status, batten_array *plan,
                                           batten_array **out, batten_error *err) {
    if (status == BATTEN_OK) status = bt_array_new(plan, out, err);
    bt_array_plan_release(plan);
    return status;
}

/* Gives a plan its offsets, unset but for the first, which is 0. NULL on failure. */
static inline uint8_t *bt_plan_offsets(batten_array *plan) {
    size_t width = bt_offset_width(plan->schema), size;
    if (!bt_multiply((size_t)plan->length + 1, width, &size)) return NULL;
    uint8_t *offsets = bt_buffer_new(size, &plan->offsets);
    if (offsets) bt_store_integer(offsets, width, 0, 0);
    return offsets;
}

/* BATTEN_LIMIT if the offsets of `schema` cannot reach `end`. */
batten_status bt_check_offset(const batten_schema *schema, int64_t end, const bt_path *path,
                              batten_error *err);

#endif
