/* A follower's position after edits that a file's history no longer has in full.
 *
 * The position is the number of rows that were handed out and survive. Matching the earlier
 * snapshot's rows against the later's, by value, gives an upper bound, and the history's totals
 * give a lower one. Where the two do not meet, a new row may merely equal a removed one. To go on
 * could then skip a row and to step back would repeat one, so the follower is stale. */
#ifndef BT_DATASET_FOLLOW_LOST_EDITS_H
#define BT_DATASET_FOLLOW_LOST_EDITS_H

#include "dataset/dataset.h"
#include "format_api/history.h"

/* A position of an earlier snapshot, and where it lies in a later one. */
typedef struct bt_matched_position {
    int64_t earlier, later;
} bt_matched_position;

/* Sets `*out` to the totals of the edits between two states of a file, if some of those are lost or
 * partial, and else to zeros. `before` is NULL if it is not known. */
batten_status bt_find_lost_edits(const bt_reader *before, const bt_reader *now,
                                 bt_history_totals *out, batten_error *err);

/* Moves a position of `earlier` through such edits, or is BATTEN_STALE. `before` is the open file
 * of `earlier`, or NULL. `known` is the last position up to there that terms vouch for. */
batten_status bt_cross_lost_edits(const batten_dataset *earlier, const bt_reader *before,
                                  const batten_dataset *later, bt_history_totals edits,
                                  bt_matched_position known, int64_t *position, batten_error *err);

#endif
