/* Running a query: the walk over the rows that may pass its filter, and reading those that do. */
#ifndef BT_DATASET_READ_QUERY_H
#define BT_DATASET_READ_QUERY_H

#include "dataset/read/budget.h"
#include "dataset/read/matches.h"
#include "dataset/read/read.h"

#define BT_SCAN_BUDGET (24 * BT_MIB)

/* Reads those of `rows` that pass the filter. */
batten_status bt_query_read(const bt_query *query, bt_span rows, batten_table **out,
                            batten_error *err);

/* Consecutive rows of one fragment, and about how many bytes they take. */
typedef struct bt_morsel {
    bt_span rows;
    uint64_t size;
} bt_morsel;

/* Looks at one batch at a time, and only when it gets there. */
typedef struct bt_cursor {
    const bt_query *query;
    int64_t next_row, stop; /* The rows that it has not looked at. */
    bt_opened file;
    bt_vec spans; /* Those of the latest batch that may pass. */
    size_t next_span;
    uint64_t row_size;
    bt_result_budget budget; /* Unless it scans, a cursor reads one file in one call. */
} bt_cursor;

bt_cursor bt_cursor_over(const bt_query *query, bt_span rows);
/* The next rows that may pass: whole batches up to `budget` bytes, or an even share of a batch that
 * is over twice that. It has no rows at the end. */
batten_status bt_cursor_next(bt_cursor *cursor, uint64_t budget, bt_morsel *out, batten_error *err);
/* Reads the next few morsels, and appends those of their rows that pass, which may be none. */
batten_status bt_cursor_read(bt_cursor *cursor, bool is_scan, bt_array_list *out, bool *is_done,
                             batten_error *err);
/* The first row that is not yet in a morsel or ruled out. */
int64_t bt_cursor_position(const bt_cursor *cursor);
void bt_cursor_free(bt_cursor *cursor);

#endif
