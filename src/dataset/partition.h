/* Hive partitions: folders named `key=value`, which stand for a column that their files lack. */
#ifndef BT_DATASET_PARTITION_H
#define BT_DATASET_PARTITION_H

#include "dataset/dataset.h"

/* Adds a column to the schema for each key of the fragments' paths that it lacks. */
batten_status bt_partition_add_columns(batten_dataset *dataset, batten_error *err);
/* The path's value for this column, as an array of length 1; NULL if it has no such key. */
batten_status bt_partition_value(bt_location location, const batten_schema *column,
                                 batten_array **out, batten_error *err);
/* Whether the path has the key, with any value. */
batten_status bt_partition_has_key(bt_location location, const char *key, bool *out,
                                   batten_error *err);
/* Sets `out` to the text of that value. False if the path has no such key or a null for it, and
 * without memory, which `out` then remembers. */
bool bt_partition_text(bt_location location, const char *key, bt_vec *out);

#endif
