/* Reading chosen fields of chosen rows. Everything that reads a dataset comes through here. */
#ifndef BT_DATASET_READ_H
#define BT_DATASET_READ_H

#include "dataset/dataset.h"

/* fields.c */

/* Some of a dataset's fields. Starts as {0}. */
typedef struct bt_fields {
    batten_schema *schema;
    const bt_projection *projection; /* From the dataset's schema to that one. */
    bt_arena arena;
} bt_fields;

/* NULL `paths` select every field. */
batten_status bt_fields_select(const batten_schema *schema, const batten_field_path *paths,
                               size_t count, bt_fields *out, batten_error *err);
void bt_fields_free(bt_fields *fields);

/* The child called `name`, or SIZE_MAX. It looks at `hint` first and goes on from there. */
size_t bt_find_child(const batten_schema *schema, const char *name, size_t hint);

/* Appends the ranges' rows under the fields' schema, whatever the file's own is. */
batten_status bt_fields_read(const bt_opened *file, const bt_fields *fields,
                             const bt_row_range *ranges, size_t count, bool is_scan,
                             bt_array_list *out, batten_error *err);
/* About how many bytes each of the batch's rows takes; at least 1. */
batten_status bt_fields_row_size(const bt_opened *file, const bt_fields *fields, int64_t batch,
                                 uint64_t *out, batten_error *err);

/* collect.c */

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
/* Appends a span to a vec of them, joining it to the last where they touch. */
void bt_spans_append(bt_vec *spans, bt_span span);
/* `length` copies of the one value. */
batten_status bt_array_repeat(const batten_array *value, int64_t length, batten_array **out,
                              batten_error *err);
/* Makes a table of the arrays if `status` is BATTEN_OK, and frees them in any case. */
batten_status bt_table_finish(batten_status status, const batten_schema *schema,
                              bt_array_list *arrays, batten_table **out, batten_error *err);

/* read.c */

/* `spans` are in bounds, not empty, ascending, and do not overlap. */
batten_status bt_read_spans(const batten_dataset *dataset, const bt_fields *fields,
                            const bt_span *spans, size_t count, bool is_scan, bt_array_list *out,
                            batten_error *err);
/* `rows` are in bounds, in any order. */
batten_status bt_read_rows(const batten_dataset *dataset, const bt_fields *fields,
                           const int64_t *rows, size_t count, bt_array_list *out,
                           batten_error *err);
batten_status bt_read_stride(const batten_dataset *dataset, const bt_fields *fields, bt_stride rows,
                             bt_array_list *out, batten_error *err);
/* `row` counts within the file. */
batten_status bt_read_row(const bt_opened *file, const bt_fields *fields, int64_t row,
                          batten_array **out, batten_error *err);
/* Turns positions among `within`, which may be negative, into rows. End `*out` with bt_free(). */
batten_status bt_rows_within(bt_stride within, const int64_t *positions, size_t count,
                             int64_t **out, batten_error *err);
/* The fields of a selection that may have nothing else. */
batten_status bt_fields_of_selection(const batten_schema *schema, const batten_selection *selection,
                                     bt_fields *out, batten_error *err);

#endif
