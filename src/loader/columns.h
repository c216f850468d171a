/* The columns of a loader's batches: the selected fields, with records taken apart. A list of
 * records becomes one list for each of their fields. */
#ifndef BT_LOADER_COLUMNS_H
#define BT_LOADER_COLUMNS_H

#include "array/unwrap.h"
#include "batten/loader.h"
#include "type/tensor_type.h"

typedef struct bt_batch_field {
    batten_loader_column column; /* Its schema is retained. */
    bt_struct_path place;        /* The child numbers that its path stands for. */
    uint8_t fill[BT_LARGEST_ELEMENT];
} bt_batch_field;

/* Starts as {0}. */
typedef struct bt_batch_fields {
    bt_vec items;
    bt_arena arena;
    batten_schema *unwrapped; /* A struct of the columns. NULL if no record is taken apart. */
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

/* Replaces rows with a struct that has one child for each column. */
batten_status bt_batch_fields_unwrap(const bt_batch_fields *fields, batten_array **rows,
                                     batten_error *err);

/* A column's values in some rows of such a struct. */
static inline bt_run bt_column_run(bt_run rows, size_t column) {
    return (bt_run){rows.array->children[column], rows.array->offset + rows.start, rows.count};
}

#endif
