/* Comparing two snapshots value by value. */
#ifndef BT_DATASET_FOLLOW_COMPARE_H
#define BT_DATASET_FOLLOW_COMPARE_H

#include "dataset/dataset.h"

/* Moves `*intact` on, up to `stop`, while both have the same row there. `later` may have a wider
 * schema. */
batten_status bt_compare_values(const batten_dataset *earlier, const batten_dataset *later,
                                int64_t stop, int64_t *intact, batten_error *err);

#endif
