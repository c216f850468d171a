/* Finding and reading the rows that pass a query's filter, among rows that pruning has left.
 *
 * Where the file's reader can test rows as it decodes them, the filter's fields are tested one at a
 * time, in the filter's order, and each only for the rows that are still in question. The wanted
 * fields are then decoded for just the rows that passed. With any other reader, the tested fields
 * are read whole, which in an Arrow file gives views. */
#ifndef BT_DATASET_READ_MATCHES_H
#define BT_DATASET_READ_MATCHES_H

#include "dataset/read/selection.h"

/* For both, the query has a filter, and `rows` are not empty. */

/* Appends to a vec of spans those of `rows` that pass. */
batten_status bt_query_match(const bt_query *query, bt_span rows, bool is_scan, bt_vec *spans,
                             batten_error *err);
/* Appends the wanted fields of those rows. `is_broad` is as in bt_read_memo. */
batten_status bt_read_matches(const bt_query *query, bt_span rows, bool is_scan, bool is_broad,
                              bt_array_list *out, batten_error *err);

#endif
