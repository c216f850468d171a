/* Locks, and the temporaries through which files are created and rewritten. */
#ifndef BT_COMMIT_STAGING_H
#define BT_COMMIT_STAGING_H

#include "io/file.h"

/* Every temporary is called "_<something>" and then this. */
#define BT_TEMPORARY_ENDING ".batten.tmp"

/* What to do on a filesystem that has no locks. */
typedef enum bt_locking {
    BT_LOCK_REQUIRED,    /* Refuse, since a second writer could undo this one's commits. */
    BT_LOCK_IF_POSSIBLE, /* Go on without, which is safe for a file that is replaced whole. */
    /* Hold a lock file, for a moment's work. A crash leaves it behind, for the user to remove. */
    BT_LOCK_OR_LOCK_FILE,
} bt_locking;

/* Opens and locks the file that `path` names once the lock is held. `*out` stays NULL if there is
 * no file. */
batten_status bt_open_locked_as(const batten_filesystem *filesystem, const char *path,
                                bt_locking locking, bt_file **out, batten_error *err);

static inline batten_status bt_open_locked(const batten_filesystem *filesystem, const char *path,
                                           bt_file **out, batten_error *err) {
    return bt_open_locked_as(filesystem, path, BT_LOCK_REQUIRED, out, err);
}

/* The temporary's path for `path`, ended with bt_free(); NULL without memory. It is always the
 * same, so it stands for the lock of a file that does not exist yet, and the next writer finds
 * what a crash left. */
char *bt_temporary_path(const char *path);

/* Creates and locks a temporary, in place of a dead writer's. BATTEN_LOCKED for a live one's.
 * Without locks the two cannot be told apart, so the temporary gets a name of its own instead of
 * `path`: remove it by `(*out)->path`. */
batten_status bt_temporary_create_as(const batten_filesystem *filesystem, const char *path,
                                     bt_locking locking, bt_file **out, batten_error *err);

/* Removes a dead writer's temporary, if there is one. */
batten_status bt_temporary_sweep(const batten_filesystem *filesystem, const char *path,
                                 batten_error *err);

#endif
