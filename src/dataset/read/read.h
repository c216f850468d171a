/* Reading chosen fields of chosen rows. Everything that reads a dataset comes through here. */
#ifndef BT_DATASET_READ_READ_H
#define BT_DATASET_READ_READ_H

#include "dataset/read/collect.h"
#include "dataset/read/file_read.h"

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
/* Turns positions among `within`, which may be negative, into rows. End `*out` with bt_free(). */
batten_status bt_rows_within(bt_stride within, const int64_t *positions, size_t count,
                             int64_t **out, batten_error *err);
/* The fields of a selection that may have nothing else. */
batten_status bt_fields_of_selection(const batten_schema *schema, const batten_selection *selection,
                                     bt_fields *out, batten_error *err);

#endif
