/* `max_decoded_bytes` for a filter or a take.
 *
 * A file's reader keeps each request within that limit, but these calls make many requests. So they
 * also add up the rows that they keep from each file. Rows that are decoded only to be dropped do
 * not count, and neither do views. */
#ifndef BT_DATASET_READ_BUDGET_H
#define BT_DATASET_READ_BUDGET_H

#include <stdatomic.h>

#include "format_api/reader.h"

/* For one file in one call, on any number of threads. Starts as {0}. */
typedef struct bt_result_budget {
    atomic_uint_least64_t spent;
} bt_result_budget;

/* Charges the arrays from index `first` on, which were read from `reader`. BATTEN_LIMIT if the
 * total is now over the reader's limit. */
batten_status bt_result_budget_charge(bt_result_budget *budget, const bt_reader *reader,
                                      const bt_array_list *arrays, size_t first, batten_error *err);

#endif
