/* New arrays from the rows of others: the one kernel behind concatenate, take and filter. */
#ifndef BT_ARRAY_TAKE_H
#define BT_ARRAY_TAKE_H

#include "array/array.h"

typedef struct bt_run {
    const batten_array *array; /* NULL for `count` nulls. */
    int64_t start;
    int64_t count;
} bt_run;

/* Copies the runs, which have the layout of `schema`, end to end. Dictionaries are shared, or
 * merged where they differ. BATTEN_LIMIT if offsets or indices overflow their type. */
batten_status bt_array_gather(const batten_schema *schema, const bt_run *runs, size_t count,
                              batten_array **out, batten_error *err);

/* One array is shared rather than copied. */
batten_status bt_array_concat(const batten_schema *schema, batten_array *const *arrays,
                              size_t count, batten_array **out, batten_error *err);

/* `length` nulls. Fields below that cannot be null hold zeros and empty values. */
batten_status bt_array_of_nulls(const batten_schema *schema, int64_t length, batten_array **out,
                                batten_error *err);

/* `rows` of an array, with `offset` 0 and offsets from 0 at every level, and buffers and children
 * that hold just those rows (dictionaries aside). Values are shared wherever the layout allows. */
batten_status bt_array_trim(const batten_array *array, bt_span rows, batten_array **out,
                            batten_error *err);
/* The same, but a list view or a dense union that is kept whole stays as it is. Its rows may share
 * values, which laid end to end could take any amount of memory. */
batten_status bt_array_trim_keeping_shared(const batten_array *array, bt_span rows,
                                           batten_array **out, batten_error *err);

#endif
