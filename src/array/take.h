/* New arrays from the rows of others: the one kernel behind concatenating, filtering and reading
 * rows by number. */
#ifndef BT_ARRAY_TAKE_H
#define BT_ARRAY_TAKE_H

#include "array/array.h"

/* Copies the runs, which have the layout of `schema`, end to end. Dictionaries are shared, or
 * merged where they differ. BATTEN_LIMIT if offsets or indices overflow their type. */
batten_status bt_array_take(const batten_schema *schema, const bt_run *runs, size_t count,
                            batten_array **out, batten_error *err);

/* One array is shared rather than copied. */
batten_status bt_array_concat(const batten_schema *schema, batten_array *const *arrays,
                              size_t count, batten_array **out, batten_error *err);

/* `length` nulls. Fields below that cannot be null hold zeros and empty values. Unions aside, the
 * result takes no memory for each row, and neither does any result that is all null (zeros.h). */
batten_status bt_array_of_nulls(const batten_schema *schema, int64_t length, batten_array **out,
                                batten_error *err);

#endif
