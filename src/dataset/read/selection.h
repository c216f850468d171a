/* A selection of columns and rows, bound to a dataset. */
#ifndef BT_DATASET_READ_SELECTION_H
#define BT_DATASET_READ_SELECTION_H

#include "dataset/read/fields.h"
#include "filter/match.h"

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

#endif
