/* Ruling rows out without reading them: by a file's path and the manifest's bounds, then by each
 * batch's statistics, Bloom filters and page index, in the order of their cost. What is left is
 * still filtered exactly. */
#ifndef BT_DATASET_READ_PRUNE_H
#define BT_DATASET_READ_PRUNE_H

#include "dataset/read/selection.h"

/* Moves `*row` past its file if it is known, without opening that, that none of its rows passes. */
batten_status bt_prune_file(const bt_query *query, int64_t *row, batten_error *err);
/* Appends the spans of the batch, counted within it, that may hold a row that passes. */
batten_status bt_prune_batch(const bt_query *query, const bt_opened *file, int64_t batch,
                             bt_vec *spans, batten_error *err);

#endif
