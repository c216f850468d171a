/* A column of tensors as two parts, their shapes and their elements end to end, from which each way
 * to store it can be made. */
#ifndef BT_TENSOR_SHAPES_H
#define BT_TENSOR_SHAPES_H

#include "type/field.h"

/* Starts as {0}, and remembers a failed allocation. */
typedef struct bt_shapes {
    bt_vec groups; /* Rows of one shape. */
    bt_vec axes;
    int64_t rows, null_count;
} bt_shapes;

/* Adds `count` rows of a shape that passed bt_shape_size(). */
void bt_shapes_add(bt_shapes *shapes, int64_t count, int32_t rank, const int64_t *shape);
void bt_shapes_add_nulls(bt_shapes *shapes, int64_t count);
void bt_shapes_free(bt_shapes *shapes);

/* As `depth` levels of large lists, or as the elements themselves at depth 0. BATTEN_SCHEMA if a
 * tensor has another rank. */
batten_status bt_shapes_to_lists(const bt_shapes *shapes, int32_t depth,
                                 const batten_array *elements, batten_array **out,
                                 batten_error *err);

/* As an array of `schema`, a tensor type whose element field `elements` have. BATTEN_SCHEMA if a
 * shape is not what a canonical type states. Rows that are null in a field that cannot be, which
 * lie beneath a null, become empty values. */
batten_status bt_shapes_to_tensors(const bt_shapes *shapes, const batten_schema *schema,
                                   const batten_array *elements, batten_array **out,
                                   batten_error *err);

#endif
