/* Finding one stored tensor in an array, and checking its shape against its data. */
#ifndef BT_TENSOR_LOCATE_H
#define BT_TENSOR_LOCATE_H

#include "array/array.h"
#include "type/tensor_type.h"

/* Where one tensor lies: `span` of `elements`, in C order of the stored `shape`. */
typedef struct bt_tensor_place {
    const batten_array *elements;
    bt_span span;
    int32_t rank;
    int64_t shape[BATTEN_MAX_RANK];
} bt_tensor_place;

/* Finds the tensor at `index`, which is not null, and checks its shape against its data. */
batten_status bt_tensor_at(const batten_array *array, const bt_tensor_type *type, int64_t index,
                           bt_tensor_place *out, batten_error *err);

#endif
