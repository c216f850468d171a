/* Changing a manifest's segments, while its log is replayed. */
#ifndef BT_COMMIT_FOLDER_SEGMENTS_H
#define BT_COMMIT_FOLDER_SEGMENTS_H

#include "commit/folder/commit.h"

/* Any commit may drop early segments, so moving the later ones each time would cost commits times
 * segments. Dropped ones leave gaps instead, which are closed all at once. Starts as {0}. */
typedef struct bt_gaps {
    size_t count;
    size_t capacity; /* How many slots the tree covers. */
    size_t *tree;    /* A Fenwick tree that counts the gaps among the slots. */
} bt_gaps;

/* Updates the segments, and the counts of parts and rows; a failure changes none of them. The
 * segments must then not be read until their gaps are closed. */
batten_status bt_segments_apply(bt_manifest *manifest, bt_gaps *gaps, const bt_commit *commit,
                                batten_error *err);
void bt_segments_close_gaps(bt_manifest *manifest, bt_gaps *gaps);

#endif
