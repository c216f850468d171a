/* Moving elements between tensors in memory and flat arrays, with no copy where that can be. */
#ifndef BT_TENSOR_ELEMENTS_H
#define BT_TENSOR_ELEMENTS_H

#include "array/take.h"
#include "type/meaning.h"

/* From tensors. */

/* Checks a caller's dtype, rank, shape and data, and counts the elements. */
batten_status bt_tensor_check(const batten_tensor *tensor, int64_t *size, batten_error *err);
/* Sets the strides of C order, for a checked shape. */
void bt_tensor_set_strides(batten_tensor *tensor);
/* Copies the elements of a checked tensor to `out` in C order, as they are. */
void bt_tensor_copy(const batten_tensor *tensor, uint8_t *out);
/* Whether bt_tensor_flatten() would share the tensor's memory. */
bool bt_tensor_is_shareable(const batten_tensor *tensor);
/* The elements of a checked tensor in C order, as an array of `element`, which is what
 * bt_field_of_element() gives, or of its nullable form if there are nulls. Shared memory gets the
 * shared object `owner`, which is NULL for borrowed memory. */
batten_status bt_tensor_flatten(const batten_tensor *tensor, const batten_schema *element,
                                const void *owner, batten_array **out, batten_error *err);

/* To tensors. */

/* Where the two parts of a complex number start in `children[0]`. */
batten_status bt_complex_at(const batten_array *array, int64_t index, int64_t *first,
                            batten_error *err);

/* A tensor being filled. Starts as {0}, with its first three members set. */
typedef struct bt_dense {
    batten_dtype dtype;
    int64_t size;
    const void *fill; /* What a null becomes; NULL to mask it. */
    bt_buffer data, mask;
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

/* Appends to a vec of runs, joining the last one where it can. */
static inline void bt_runs_push(bt_vec *runs, bt_run run) {
    if (run.count == 0) return;
    bt_run *last = runs->size ? BT_VEC_ITEMS(runs, bt_run) + BT_VEC_COUNT(runs, bt_run) - 1 : NULL;
    if (last && last->array == run.array &&
        last->start + (run.array ? last->count : 0) == run.start) {
        last->count += run.count;
    } else {
        bt_vec_append(runs, &run, sizeof run);
    }
}

/* The runs end to end under `schema`: a view of a single run, and otherwise a copy. */
batten_status bt_runs_join(const batten_schema *schema, const bt_vec *runs, batten_array **out,
                           batten_error *err);

#endif
