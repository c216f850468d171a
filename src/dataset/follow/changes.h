/* Where a later snapshot first departs from an earlier one. A manifest says so. A rewritten file is
 * compared with the one that it replaced, which is still open: by checksums as far as they agree,
 * and then value by value, since widening and compaction change the bytes but no row. */
#ifndef BT_DATASET_FOLLOW_CHANGES_H
#define BT_DATASET_FOLLOW_CHANGES_H

#include "dataset/dataset.h"

/* How many leading rows `later`, a refresh of `earlier`, surely has as they were. */
batten_status bt_intact_rows(const batten_dataset *earlier, const batten_dataset *later,
                             int64_t *out, batten_error *err);

#endif
