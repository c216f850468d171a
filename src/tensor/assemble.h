/* Assembling a column of tensors from two parts: the shape of each row, and all the elements end to
 * end in C order. */
#ifndef BT_TENSOR_ASSEMBLE_H
#define BT_TENSOR_ASSEMBLE_H

#include "array/array.h"
#include "type/field.h"

/* The shape of each row. Starts as {0}, and remembers a failed allocation. */
typedef struct bt_row_shapes {
    bt_vec groups; /* Consecutive rows of one shape. */
    bt_vec axes;
    int64_t rows, null_count;
} bt_row_shapes;

/* Adds `count` rows of a shape that passed bt_shape_size(). */
void bt_row_shapes_add(bt_row_shapes *shapes, int64_t count, int32_t rank, const int64_t *shape);
void bt_row_shapes_add_nulls(bt_row_shapes *shapes, int64_t count);
/* BATTEN_SCHEMA if a shape is not one that the tensor type `schema` allows. */
batten_status bt_row_shapes_check(const bt_row_shapes *shapes, const batten_schema *schema,
                                  batten_error *err);
void bt_row_shapes_free(bt_row_shapes *shapes);

/* As `depth` levels of large lists, or as the elements themselves at depth 0. BATTEN_SCHEMA if a
 * tensor has another rank. */
batten_status bt_assemble_lists(const bt_row_shapes *shapes, int32_t depth,
                                const batten_array *elements, batten_array **out,
                                batten_error *err);

/* Whether `schema` is laid out as Batten's own tensors are: a struct of two lists with offsets,
 * whose axes are int64. The other tensor types are reached by casting. */
bool bt_can_assemble_tensors(const batten_schema *schema);

/* As an array of such a `schema`, whose element field is that of `elements`. If it is not nullable,
 * null rows become empty values: they lie beneath a null. */
batten_status bt_assemble_tensors(const bt_row_shapes *shapes, const batten_schema *schema,
                                  const batten_array *elements, batten_array **out,
                                  batten_error *err);

#endif
