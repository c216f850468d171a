/* The commit log as one file that only grows, the folder's _MANIFEST.jsonl.
 *
 * A turn is that file's lock. To commit, a writer renames its parts into place, syncs their
 * folders, appends one line, and syncs that. A line counts once it is whole. Readers take no lock,
 * and can read this log from any filesystem. */
#ifndef BT_COMMIT_FOLDER_LOCAL_LOG_H
#define BT_COMMIT_FOLDER_LOCAL_LOG_H

#include "commit/folder/log.h"

#define BT_CHECKPOINT_NAME "_CHECKPOINT.jsonl"

/* The log in the folder's file `name`. This touches no file, and leaves `exists` false. */
batten_status bt_local_log_new(const batten_filesystem *filesystem, const char *folder,
                               const char *name, bt_log **out, batten_error *err);
/* Sets its `exists`. */
batten_status bt_local_log_look(bt_log *log, batten_error *err);

#endif
