/* Opening the committed state of one file, closed or live, without a lock. */
#ifndef BT_COMMIT_FILE_SNAPSHOT_H
#define BT_COMMIT_FILE_SNAPSHOT_H

#include "commit/file/tail.h"

/* Shared and immutable; ends with bt_release(). */
typedef struct bt_snapshot {
    bt_reader *reader;
    batten_file_info info; /* As it was when the footer was read. */
    bool is_live;          /* It ends in footer slots: its writer is busy, or died. */
    bt_tail tail;
} bt_snapshot;

/* The content decides the format. Messages name the file. */
batten_status bt_snapshot_open(const bt_file *file, const bt_read_options *options,
                               bt_snapshot **out, batten_error *err);

/* The latest state of `file`, reading only what is new; `previous` itself, retained, if nothing is.
 * The caller has opened `file` afresh, and seen by its inode that no rewrite has replaced it.
 * Reading through the new handle is right even on a mount that gives the old inode number to a new
 * file. */
batten_status bt_snapshot_refresh(const bt_snapshot *previous, const bt_file *file,
                                  bt_snapshot **out, batten_error *err);

#endif
