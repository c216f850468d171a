/* The first step of a cast from or to a tensor type. */
#ifndef BT_CAST_DISASSEMBLE_H
#define BT_CAST_DISASSEMBLE_H

#include "cast/site.h"
#include "tensor/assemble.h"

/* Splits an array of tensors, or of nested lists that are rectangular, into the shape of each row
 * and all the elements. Both are in the order of axes that `target` stores. Rows that are not
 * visible count as null. The caller frees `shapes`, on failure too. */
batten_status bt_disassemble_tensors(const batten_array *array, const batten_schema *target,
                                     const bt_site *site, bt_row_shapes *shapes,
                                     batten_array **elements);

#endif
