/* Locks, and the temporaries through which files are created and rewritten. */
#ifndef BT_COMMIT_STAGING_H
#define BT_COMMIT_STAGING_H

#include "io/file.h"

/* Every temporary is called "_<something>" and then this. */
#define BT_TEMPORARY_ENDING ".batten.tmp"

/* Opens and locks the file that `path` names once the lock is held. `*out` stays NULL if there is
 * no file. */
batten_status bt_open_locked(const batten_filesystem *filesystem, const char *path, bt_file **out,
                             batten_error *err);

/* The temporary's path for `path`, ended with bt_free(); NULL without memory. It is always the
 * same, so it stands for the lock of a file that does not exist yet, and the next writer finds
 * what a crash left. */
char *bt_temporary_path(const char *path);

/* Creates and locks a temporary, in place of a dead writer's. BATTEN_LOCKED for a live one's. */
batten_status bt_temporary_create(const batten_filesystem *filesystem, const char *path,
                                  bt_file **out, batten_error *err);
/* Removes a dead writer's temporary, if there is one. */
batten_status bt_temporary_sweep(const batten_filesystem *filesystem, const char *path,
                                 batten_error *err);

#endif
