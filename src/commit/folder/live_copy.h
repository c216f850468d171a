/* Copies that were taken while a writer was at work.
 *
 * A copier lists the folder, and reads the manifest some time later. Its copy then has the lines of
 * the last commits, but not their parts. The state before those commits is whole, and stands in for
 * the manifest. That is safe only if no writer is at work on the copy, whose merges also make parts
 * vanish, and if none of those commits removed rows, which would come back. */
#ifndef BT_COMMIT_FOLDER_LIVE_COPY_H
#define BT_COMMIT_FOLDER_LIVE_COPY_H

#include "commit/folder/log.h"

/* Sets `*out` to that earlier state, with its warning. It stays NULL if `manifest` is not that of
 * such a copy, which takes only a look at the newest parts. */
batten_status bt_live_copy_prefix(bt_log *log, const bt_manifest *manifest, bt_manifest **out,
                                  batten_error *err);

/* Fills the commit that takes the folder from `manifest` back to `prefix`. */
batten_status bt_live_copy_restore(const bt_manifest *manifest, const bt_manifest *prefix,
                                   bt_commit *commit, batten_error *err);

#endif
