/* Cutting an array down to some of its rows, with as little copying as its layout allows. */
#ifndef BT_ARRAY_TRIM_H
#define BT_ARRAY_TRIM_H

#include "array/array.h"

/* `rows` of an array, with `offset` 0 and offsets from 0 at every level, and buffers and children
 * that hold just those rows (dictionaries aside). Values are shared wherever the layout allows. */
batten_status bt_array_trim(const batten_array *array, bt_span rows, batten_array **out,
                            batten_error *err);
/* The same, but a list view or a dense union that is kept whole stays as it is. Its rows may share
 * values, which laid end to end could take any amount of memory. */
batten_status bt_array_trim_keeping_shared(const batten_array *array, bt_span rows,
                                           batten_array **out, batten_error *err);

/* The runs end to end under `schema`: a view of a single run, and otherwise a copy. */
batten_status bt_runs_join(const batten_schema *schema, const bt_vec *runs, batten_array **out,
                           batten_error *err);

#endif
