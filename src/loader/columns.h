/* The columns of a loader's batches: the selected fields, with records taken apart. */
#ifndef BT_LOADER_COLUMNS_H
#define BT_LOADER_COLUMNS_H

#include "array/array.h"
#include "batten/loader.h"
#include "type/tensor_type.h"

typedef struct bt_batch_field {
    batten_loader_column column; /* Its schema is retained. */
    const size_t *children;      /* The child numbers that its path stands for. */
    uint8_t fill[BT_LARGEST_ELEMENT];
} bt_batch_field;

/* Starts as {0}. */
typedef struct bt_batch_fields {
    bt_vec items;
    bt_arena arena;
} bt_batch_fields;

/* Lists the columns of `schema`, which lends their names. Each gets the form that its type allows
 * at best, which bt_survey() may then correct. `pad` may be NULL. */
batten_status bt_batch_fields_list(const batten_schema *schema, const batten_array *pad,
                                   bt_batch_fields *out, batten_error *err);
void bt_batch_fields_free(bt_batch_fields *fields);

static inline size_t bt_batch_field_count(const bt_batch_fields *fields) {
    return BT_VEC_COUNT(&fields->items, bt_batch_field);
}

static inline bt_batch_field *bt_batch_field_at(const bt_batch_fields *fields, size_t index) {
    return BT_VEC_ITEMS(&fields->items, bt_batch_field) + index;
}

/* Appends to a vec of runs a field's values in some rows, with nulls where a record above it is
 * null. `children` lead to it. */
void bt_push_field_runs(bt_run rows, const size_t *children, size_t depth, bt_vec *runs);
/* As bt_stack_in_place(), for the field's values in some rows. */
batten_status bt_field_in_place(const bt_batch_field *field, bt_run rows, batten_tensor *out,
                                batten_error *err);

#endif
