/* Partitions such as `month=02` or `lr=0.10` are text, since as numbers they would lose their form.
 * A filter that is given as text takes its operands in the column's type, so `month >= 3` would
 * compare "10" with "3" as text, and quietly miss October. */
#ifndef BT_DATASET_READ_NUMERIC_KEYS_H
#define BT_DATASET_READ_NUMERIC_KEYS_H

#include "dataset/dataset.h"
#include "filter/predicate.h"

/* BATTEN_SCHEMA if the filter, which may be NULL, compares such partitions with a number, and would
 * keep other rows than a comparison of numbers would. */
batten_status bt_check_numeric_keys(const batten_dataset *dataset, const batten_filter *filter,
                                    batten_error *err);

#endif
