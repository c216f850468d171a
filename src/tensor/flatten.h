/* From a caller's tensor, in any strides and byte order, to a flat array of its elements. */
#ifndef BT_TENSOR_FLATTEN_H
#define BT_TENSOR_FLATTEN_H

#include "array/array.h"
#include "type/tensor_type.h"

/* Checks a caller's dtype, rank, shape and data, and counts the elements. */
batten_status bt_tensor_check(const batten_tensor *tensor, int64_t *size, batten_error *err);
/* Sets the strides of C order, for a checked shape. */
void bt_tensor_set_strides(batten_tensor *tensor);
bool bt_tensor_is_in_c_order(const batten_tensor *tensor);
/* Copies the elements of a checked tensor to `out` in C order, as they are. */
void bt_tensor_copy(const batten_tensor *tensor, uint8_t *out);
/* Whether bt_tensor_flatten() would share the tensor's memory. */
bool bt_tensor_is_shareable(const batten_tensor *tensor);
/* The elements of a checked tensor in C order, as an array of `element`, which is what
 * bt_field_of_element() gives, or of its nullable form if there are nulls. Shared memory gets the
 * shared object `owner`, which is NULL for borrowed memory. */
batten_status bt_tensor_flatten(const batten_tensor *tensor, const batten_schema *element,
                                const void *owner, batten_array **out, batten_error *err);

#endif
