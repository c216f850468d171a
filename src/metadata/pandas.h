/* The "pandas" key, as pyarrow writes it: each column's dtype, and which columns are the index.
 *
 * A RangeIndex is not stored as a column. Its start, stop and step are noted instead, and a reader
 * applies them whenever their length equals the number of rows. */
#ifndef BT_METADATA_PANDAS_H
#define BT_METADATA_PANDAS_H

#include "metadata/addition.h"

/* Each of these may replace `*schema`. metadata/foreign.h says when they are called. */
batten_status bt_pandas_revise(const batten_schema *before, batten_schema **schema,
                               batten_error *err);
batten_status bt_pandas_adopt(batten_schema **schema, const batten_schema *added,
                              batten_error *err);
batten_status bt_pandas_combine(batten_schema **schema, const bt_addition *addition,
                                batten_error *err);
batten_status bt_pandas_keep_rows(batten_schema **schema, int64_t total, int64_t start,
                                  int64_t count, int64_t step, batten_error *err);

typedef struct bt_range_index {
    int64_t start, step, length;
} bt_range_index;

/* Sets `*found` if there is a RangeIndex that says more than the rows' own numbers do. */
batten_status bt_pandas_range(const batten_schema *schema, bt_range_index *out, bool *found,
                              batten_error *err);
/* Adds a last column of int64 to `*schema`, and makes that the index in place of such a range. */
batten_status bt_pandas_add_index_column(batten_schema **schema, batten_error *err);

#endif
