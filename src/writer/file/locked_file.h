/* A writer's hold on one path: the lock, the temporary that can take the file's place, and the
 * check that no other program has touched the file. */
#ifndef BT_WRITER_FILE_LOCKED_FILE_H
#define BT_WRITER_FILE_LOCKED_FILE_H

#include "writer/store/settings.h"

/* Starts as {settings}. */
typedef struct bt_locked_file {
    bt_settings *settings;
    bt_file *file; /* NULL until the file exists. */
    char *temporary_path;
    bt_file *temporary; /* While there is no file, its lock holds the name. */

    /* The file after this writer's latest change, if `is_known`. */
    batten_file_info as_left;
    uint64_t tail_digest;
    bool is_known;
    bool is_changing; /* From a commit's first write until it ends. */
} bt_locked_file;

batten_status bt_locked_file_open(bt_locked_file *locked, batten_error *err);
/* Changes nothing on disk. */
void bt_locked_file_free(bt_locked_file *locked);

/* These enclose each change. The lock binds only Batten: others may move, remove or overwrite the
 * file, and then a commit would be lost, or destroy what they wrote. That is BATTEN_STALE. */
batten_status bt_locked_file_begin_change(bt_locked_file *locked, batten_error *err);
void bt_locked_file_end_change(bt_locked_file *locked);
/* The same check before closing, which a file that was only moved passes. */
batten_status bt_locked_file_check_content(const bt_locked_file *locked, batten_error *err);

/* Makes sure that there is a temporary, which is empty if it is new. */
batten_status bt_locked_file_need_temporary(bt_locked_file *locked, batten_error *err);
void bt_locked_file_remove_temporary(bt_locked_file *locked);
/* Renames the temporary, which is durable, into the file's place, durably. */
batten_status bt_locked_file_replace(bt_locked_file *locked, batten_error *err);

#endif
