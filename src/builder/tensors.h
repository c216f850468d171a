/* Splitting a column of tensors into their shapes and the column of their elements, and joining
 * those again. */
#ifndef BT_BUILDER_TENSORS_H
#define BT_BUILDER_TENSORS_H

#include "builder/column.h"
#include "tensor/assemble.h"

/* Sets the field that the elements start from. The caller ends all three results, on failure too.
 */
batten_status bt_split_tensors(bt_finisher *finisher, const bt_column *column,
                               batten_schema **element, bt_row_shapes *shapes, bt_nodes *elements);
batten_status bt_join_tensors(const bt_column *column, const bt_row_shapes *shapes,
                              const batten_array *elements, batten_array **out, batten_error *err);

#endif
