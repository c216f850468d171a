/* Stacking rows that lie in many arrays. batten/tensor.h has the calls for whole columns. */
#ifndef BT_TENSOR_STACK_H
#define BT_TENSOR_STACK_H

#include "array/array.h"
#include "batten/tensor.h"

/* As batten_table_to_tensor() with no fill, for runs of the field `column`. The result is never a
 * view. */
batten_status bt_stack_runs(const batten_schema *column, const bt_run *runs, size_t count,
                            batten_tensor *out, batten_error *err);
/* Sets `out` to the stack of the rows, with no owner, if their elements lie end to end in C order
 * and none is null. Otherwise `out->data` is NULL. */
batten_status bt_stack_in_place(const batten_schema *column, bt_run rows, batten_tensor *out,
                                batten_error *err);

#endif
