/* Comparing two snapshots value by value. */
#ifndef BT_DATASET_FOLLOW_COMPARE_H
#define BT_DATASET_FOLLOW_COMPARE_H

#include "dataset/dataset.h"

/* Moves `*intact` on, up to `stop`, while both have the same row there. `later` may have a wider
 * schema. */
batten_status bt_compare_values(const batten_dataset *earlier, const batten_dataset *later,
                                int64_t stop, int64_t *intact, batten_error *err);

/* Goes through `rows` of `earlier`, and moves `*matched` past the next row of `later` whenever one
 * is equal to it. So it counts the most leading rows of `later` that can be survivors of them.
 * BATTEN_SCHEMA if they cannot be cast to the later schema. */
batten_status bt_match_survivors(const batten_dataset *earlier, bt_span rows,
                                 const batten_dataset *later, int64_t *matched, batten_error *err);

#endif
