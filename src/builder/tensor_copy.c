/* Giving the builder a tensor whose elements it must not borrow. */
#include "batten/builder.h"
#include "builder/tape.h"
#include "tensor/flatten.h"

void batten_builder_tensor_copy(batten_builder *builder, batten_dtype dtype, int32_t rank,
                                const int64_t *shape, const void *elements) {
    int64_t size = 0;
    if (rank <= 0 || rank > BATTEN_MAX_RANK || !elements || !bt_shape_size(rank, shape, &size)) {
        /* There is nothing to borrow in a scalar, or in a mistake, which this call reports. */
        batten_builder_tensor(builder, dtype, rank, shape, elements);
        return;
    }
    if (batten_builder_check(builder, NULL) != BATTEN_OK) return;
    batten_error err;
    bt_buffer copy;
    batten_bytes bytes = {elements, (size_t)size * batten_dtype_size(dtype)};
    if (batten_check_view(elements, &err) != BATTEN_OK ||
        bt_buffer_copy(bytes, &copy, &err) != BATTEN_OK) {
        bt_builder_fail(builder, &err);
        return;
    }
    batten_tensor tensor = {.dtype = dtype, .rank = rank, .data = copy.data};
    memcpy(tensor.shape, shape, (size_t)rank * sizeof *shape);
    bt_tensor_set_strides(&tensor);
    bt_builder_add_tensor(builder, &tensor, copy.owner);
    bt_buffer_release(&copy);
}
