/* Where a follower's position lies in a later snapshot.
 *
 * Terms and the record of edits say how far the rows are the same, and which were removed. Beyond
 * that point a file may have been given the same rows again, so it is compared with the earlier
 * snapshot, which is still open: by checksums as far as they agree, and then value by value. */
#ifndef BT_DATASET_FOLLOW_CHANGES_H
#define BT_DATASET_FOLLOW_CHANGES_H

#include "dataset/dataset.h"

/* Moves a position, which counts rows of `earlier`, to `later`, a refresh of it. The rows before it
 * are then the same as before, less those that were removed. Where rows were replaced, it steps
 * back to the first of them. BATTEN_STALE if too many edits hide it (lost_edits.h). */
batten_status bt_carry_position(const batten_dataset *earlier, const batten_dataset *later,
                                int64_t *position, batten_error *err);

#endif
