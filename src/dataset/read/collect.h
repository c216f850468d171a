/* Putting the arrays of a result together. */
#ifndef BT_DATASET_READ_COLLECT_H
#define BT_DATASET_READ_COLLECT_H

#include "array/array.h"
#include "batten/table.h"

/* Appends the arrays of each task to `out` in the tasks' order. */
typedef batten_status (*bt_array_task)(void *context, size_t index, bt_array_list *out,
                                       batten_error *err);
batten_status bt_collect_tasks(int threads, size_t count, bt_array_task task, void *context,
                               bt_array_list *out, batten_error *err);
/* Appends spans of the rows of `arrays`, which are numbered end to end. The spans may come in any
 * order. Large values stay views, and small ones are copied together. */
batten_status bt_collect_spans(const batten_schema *schema, const bt_array_list *arrays,
                               const bt_span *spans, size_t count, bt_array_list *out,
                               batten_error *err);
/* Appends all the rows of `arrays`. Arrays of only a few rows are copied together. */
batten_status bt_collect_joined(const batten_schema *schema, const bt_array_list *arrays,
                                bt_array_list *out, batten_error *err);
/* `length` copies of the one value. */
batten_status bt_array_repeat(const batten_array *value, int64_t length, batten_array **out,
                              batten_error *err);
/* Makes a table of the arrays if `status` is BATTEN_OK, and frees them in any case. */
batten_status bt_table_finish(batten_status status, const batten_schema *schema,
                              bt_array_list *arrays, batten_table **out, batten_error *err);

#endif
