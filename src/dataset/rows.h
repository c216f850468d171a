/* Arithmetic on ranges of rows. */
#ifndef BT_DATASET_ROWS_H
#define BT_DATASET_ROWS_H

#include "array/array.h"
#include "batten/dataset.h"

static inline int64_t bt_span_end(bt_span rows) {
    return rows.start + rows.count;
}

/* Appends a span to a vec of them, joining it to the last where they touch. */
void bt_spans_append(bt_vec *spans, bt_span span);
/* For assertions: whether the spans are not empty, ascend without overlap, and end by `row_count`.
 */
bool bt_spans_are_ordered(const bt_span *spans, size_t count, int64_t row_count);
/* The part of `rows` within `bounds`, which may be empty. */
bt_span bt_span_overlap(bt_span rows, bt_span bounds);

/* `count` positions from `start` on, `step` apart. */
typedef struct bt_stride {
    int64_t start, count, step;
} bt_stride;

/* Applies an index to `length` things, which the message for a missing one calls `noun`. */
batten_status bt_stride_of(batten_index index, int64_t length, const char *noun, bt_stride *out,
                           batten_error *err);

#endif
