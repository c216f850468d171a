/* A selection bound to a dataset, and the walk over the rows that may satisfy it. */
#ifndef BT_DATASET_QUERY_H
#define BT_DATASET_QUERY_H

#include "dataset/read.h"
#include "filter/filter.h"

#define BT_SCAN_BUDGET (24 * BT_MIB)

/* Shared and immutable; ends with bt_release(). */
typedef struct bt_query {
    batten_dataset *dataset;
    bt_fields kept;
    bt_fields tested; /* Empty without a filter. */
    bt_predicate predicate;
    bt_span rows;
} bt_query;

/* A query of all rows, with no fields yet. */
batten_status bt_query_start(const batten_dataset *dataset, bt_query **out, batten_error *err);
batten_status bt_query_new(const batten_dataset *dataset, const batten_selection *selection,
                           bt_query **out, batten_error *err);
/* Reads those of `rows` that pass the filter. */
batten_status bt_query_read(const bt_query *query, bt_span rows, batten_table **out,
                            batten_error *err);

/* Consecutive rows of one fragment, and about how many bytes they take. */
typedef struct bt_slab {
    bt_span rows;
    uint64_t size;
} bt_slab;

/* Looks at one batch at a time, and only when it gets there. */
typedef struct bt_cursor {
    const bt_query *query;
    int64_t next_row, stop; /* The rows that it has not looked at. */
    bt_opened file;
    bt_vec spans; /* Those of the latest batch that may pass. */
    size_t next_span;
    uint64_t row_size;
} bt_cursor;

bt_cursor bt_cursor_over(const bt_query *query, bt_span rows);
/* The next rows that may pass: whole batches up to `budget` bytes, or an even share of a batch that
 * is over twice that. It has no rows at the end. */
batten_status bt_cursor_next(bt_cursor *cursor, uint64_t budget, bt_slab *out, batten_error *err);
/* Reads the next few slabs, and appends those of their rows that pass, which may be none. */
batten_status bt_cursor_read(bt_cursor *cursor, bool is_scan, bt_array_list *out, bool *is_done,
                             batten_error *err);
/* The first row that is not yet in a slab or ruled out. */
int64_t bt_cursor_position(const bt_cursor *cursor);
void bt_cursor_free(bt_cursor *cursor);

/* prune.c */

/* Sets `*out` to false if the fragment's path shows that none of its rows passes. */
batten_status bt_prune_path(const bt_query *query, const bt_fragment *fragment, bool *out,
                            batten_error *err);
/* Appends the spans of the batch, counted within it, that may hold a row that passes. */
batten_status bt_prune_batch(const bt_query *query, const bt_opened *file, int64_t batch,
                             bt_vec *spans, batten_error *err);

#endif
