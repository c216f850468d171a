/* From runs of flat arrays to a tensor. It is a view where it can be, and has a mask only if it has
 * nulls. */
#ifndef BT_TENSOR_DENSE_H
#define BT_TENSOR_DENSE_H

#include "array/array.h"
#include "type/tensor_type.h"

/* Where the two parts of a complex number start in `children[0]`. */
batten_status bt_complex_at(const batten_array *array, int64_t index, int64_t *first,
                            batten_error *err);

/* Lends the run's elements if they are stored as a tensor holds them, and none is null. */
const void *bt_elements_in_place(bt_run run, batten_dtype dtype);

/* A tensor being filled. Starts as {0}, with its first three members set. */
typedef struct bt_dense {
    batten_dtype dtype;
    int64_t size;
    const void *fill; /* What a null becomes; NULL to mask it. */
    bt_buffer data, mask;
    const batten_array *checked; /* The last array whose views were checked for copying. */
} bt_dense;

batten_status bt_dense_start(bt_dense *dense, batten_error *err);
/* Copies the run to the elements from `at` on. */
batten_status bt_dense_put(bt_dense *dense, int64_t at, bt_run run, batten_error *err);
/* Repeats `element`, or zero if it is NULL. */
void bt_dense_fill(bt_dense *dense, int64_t at, int64_t count, const void *element);
/* Completes a tensor that has its rank and shape, and ends `dense`, on failure too. */
batten_status bt_dense_finish(bt_dense *dense, batten_tensor *out, batten_error *err);
void bt_dense_free(bt_dense *dense);

/* Completes a tensor that has its dtype, rank and stored shape, whose elements the runs hold. It is
 * a view if it can be. The permutation of `type` is applied to the last axes. */
batten_status bt_tensor_from_runs(const bt_run *runs, size_t count, const void *fill,
                                  const bt_tensor_type *type, batten_tensor *out,
                                  batten_error *err);
/* The same, but never a view. */
batten_status bt_tensor_copy_runs(const bt_run *runs, size_t count, const void *fill,
                                  const bt_tensor_type *type, batten_tensor *out,
                                  batten_error *err);

#endif
