/* Reading rows of one open file, by their numbers within it. */
#ifndef BT_DATASET_READ_FILE_READ_H
#define BT_DATASET_READ_FILE_READ_H

#include "dataset/read/fields.h"

/* `spans` are in bounds, not empty, ascending, and do not overlap. */
batten_status bt_read_file_spans(const bt_opened *file, const bt_fields *fields,
                                 const bt_span *spans, size_t count, bool is_scan,
                                 bt_array_list *out, batten_error *err);
/* Some of the rows in a span of one file. */
typedef struct bt_chosen_rows {
    bt_span among;
    const int64_t *rows; /* Ascending. NULL if all are chosen. */
    size_t count;
} bt_chosen_rows;

/* Appends a range for each batch that has chosen rows. It borrows them. */
void bt_chosen_ranges(const bt_reader *reader, bt_chosen_rows chosen, bt_vec *out);
/* For a reader that has `match`, which decodes only those rows. */
batten_status bt_read_chosen_rows(const bt_opened *file, const bt_fields *fields,
                                  bt_chosen_rows chosen, bool is_scan, bt_array_list *out,
                                  batten_error *err);

batten_status bt_read_row(const bt_opened *file, const bt_fields *fields, int64_t row,
                          batten_array **out, batten_error *err);

#endif
