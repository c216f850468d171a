/* Checking arrays made of untrusted buffers. Failures are BATTEN_CORRUPT and name the field. */
#ifndef BT_ARRAY_VALIDATE_H
#define BT_ARRAY_VALIDATE_H

#include "array/array.h"

/* Checks one level: that the buffers and children of a plan are large enough for its length. It
 * reads no buffer, and makes it safe to call bt_array_new() and to slice the result. */
batten_status bt_array_check_sizes(const batten_array *plan, batten_error *err);

/* Checks all that `rows` of an array reach, at a cost in proportion to that (dictionaries, run ends
 * and the children of list views and dense unions are checked whole). Every level must have passed
 * bt_array_check_sizes(). Hand out bt_array_trim() of those rows, as the rest stays unchecked. */
batten_status bt_array_validate(const batten_array *array, bt_span rows, batten_error *err);

/* The same, for all rows. The columns of a large table are checked on up to `threads` threads. */
batten_status bt_array_validate_whole(const batten_array *array, int threads, batten_error *err);

/* As bt_array_validate(), for an array whose dictionaries were checked already. */
batten_status bt_array_validate_trusting_dictionaries(const batten_array *array, bt_span rows,
                                                      batten_error *err);

#endif
