/* The commit log as numbered objects in the folder's _COMMITS, for storage that has no locks.
 *
 * A writer uploads its parts under names that nobody else can choose, and then creates the next log
 * object on condition that it is absent. Whoever does that first has committed. The others replay
 * that commit and try the next number, with the parts that they have already uploaded.
 *
 * The entries continue the folder's _MANIFEST.jsonl, if it came from a disk with one, so a position
 * in the log and a checkpoint mean what they mean there. Each object repeats the entries since the
 * last checkpoint. A reader therefore needs one listing, the checkpoint and the newest object.
 *
 * Invariants, beside those of folder.h:
 *
 * O1. A log object is never replaced or removed. A stalled writer could otherwise create it again,
 *     and believe that it had won.
 * O2. A part stays once an object that lists it has been sent, unless another has won that number.
 * O3. An unlisted part is removed only after a sweep commit that follows its upload, and no writer
 *     lists a part that it uploaded before such a commit (uploads.h).
 * O4. The manifest does not change once entries continue it. A folder where it has is refused.
 * O5. A sweep destroys no part that the log has never listed, since the log may have lost its end.
 */
#ifndef BT_COMMIT_FOLDER_OBJECT_LOG_H
#define BT_COMMIT_FOLDER_OBJECT_LOG_H

#include "commit/folder/log.h"

/* This touches no file, and leaves `exists` false. */
batten_status bt_object_log_new(const batten_filesystem *filesystem, const char *folder,
                                bt_log **out, batten_error *err);
/* Sets its `exists` if a writer has started it. */
batten_status bt_object_log_look(bt_log *log, batten_error *err);

#endif
