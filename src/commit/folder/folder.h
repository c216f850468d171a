/* Changing a folder: its lock, publishing a part by one line of the manifest, and telling what a
 * crash left from damage. */
#ifndef BT_COMMIT_FOLDER_FOLDER_H
#define BT_COMMIT_FOLDER_FOLDER_H

#include "commit/barrier.h"
#include "commit/folder/manifest.h"

/* Ends the name of a part that was set aside. */
#define BT_UNLISTED_ENDING ".unlisted"

/* All pointers but the manifest and the lock are borrowed. */
typedef struct bt_folder {
    const batten_filesystem *filesystem;
    const char *path;
    bt_durability *durability;
    bt_manifest *manifest; /* As of the latest lock. */
    bt_file *lock;         /* The manifest's file, while the lock is held. */
    int64_t commits_seen;
    bool has_set_aside;
} bt_folder;

/* Creates or resumes the folder that the first three members name, and clears away what crashes
 * left in it. One that holds data files but no manifest of Batten's is refused. */
batten_status bt_folder_resume(bt_folder *folder, bool may_create, batten_error *err);
void bt_folder_free(bt_folder *folder);

/* Without the lock: BATTEN_CORRUPT if the folder's parts show that `manifest` has lost lines. */
batten_status bt_folder_check_end(const batten_filesystem *filesystem, const char *path,
                                  bt_manifest *manifest, batten_error *err);

/* A new locked temporary in the folder. */
batten_status bt_folder_new_temporary(const bt_folder *folder, bt_file **out, batten_error *err);

/* Waits for the lock, and brings the manifest up to date. */
batten_status bt_folder_lock(bt_folder *folder, batten_error *err);
void bt_folder_unlock(bt_folder *folder);

/* Under the lock: commits `change`, whose number and part name are chosen here, and then removes
 * the parts that it drops. `part` is a synced temporary, or NULL if nothing is added. */
batten_status bt_folder_publish(bt_folder *folder, bt_manifest_change change, bt_file *part,
                                batten_format format, batten_error *err);

#endif
