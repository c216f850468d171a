/* Checking that a file is the part that its folder's manifest lists. */
#ifndef BT_DATASET_PART_CHECK_H
#define BT_DATASET_PART_CHECK_H

#include "dataset/listing.h"

/* BATTEN_STALE if the file was replaced, and BATTEN_CORRUPT if it was damaged. */
batten_status bt_check_part(const bt_listing *listing, const bt_part *part,
                            const bt_snapshot *snapshot, batten_error *err);

#endif
