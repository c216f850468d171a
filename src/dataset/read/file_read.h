/* Reading rows of one open file, by their numbers within it. */
#ifndef BT_DATASET_READ_FILE_READ_H
#define BT_DATASET_READ_FILE_READ_H

#include "dataset/read/fields.h"

/* `spans` are in bounds, not empty, ascending, and do not overlap. */
batten_status bt_read_file_spans(const bt_opened *file, const bt_fields *fields,
                                 const bt_span *spans, size_t count, bool is_scan,
                                 bt_array_list *out, batten_error *err);
batten_status bt_read_row(const bt_opened *file, const bt_fields *fields, int64_t row,
                          batten_array **out, batten_error *err);

#endif
