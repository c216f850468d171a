/* Paths and folders through a batten_filesystem, with retries done and errors worded. A NULL
 * filesystem is the local one. Every failure's message starts with the path. */
#ifndef BT_IO_FILESYSTEM_H
#define BT_IO_FILESYSTEM_H

#include <errno.h>

#include "base/error.h"
#include "batten/filesystem.h"

/* A shared copy of a caller's table, for keeping beyond the call. End it with bt_release(). */
batten_status bt_filesystem_copy(const batten_filesystem *given, const batten_filesystem **out,
                                 batten_error *err);

/* `filesystem` comes from bt_filesystem_copy(), which fills in the capabilities. */
static inline bool bt_is_object_store(const batten_filesystem *filesystem) {
    return filesystem->capabilities & BATTEN_STORAGE_OBJECTS;
}

static inline bool bt_is_remote(const batten_filesystem *filesystem) {
    return filesystem->capabilities & BATTEN_STORAGE_HIGH_LATENCY;
}

/* Whether an operation failed because its path names nothing. */
static inline bool bt_is_missing(batten_status status, const batten_error *err) {
    return status == BATTEN_IO && (err->system_errno == ENOENT || err->system_errno == ENOTDIR);
}

static inline bool bt_is_disk_full(batten_status status, const batten_error *err) {
    return status == BATTEN_IO && (err->system_errno == ENOSPC || err->system_errno == EDQUOT);
}

/* With `exists` given, a missing path is no failure. */
batten_status bt_path_info(const batten_filesystem *filesystem, const char *path,
                           batten_file_info *out, bool *exists, batten_error *err);
/* The absolute path with links followed, or `path` itself on a filesystem that has neither. */
batten_status bt_path_resolve(const batten_filesystem *filesystem, const char *path, char **out,
                              batten_error *err);
/* A path that is already missing is no failure. */
batten_status bt_path_remove(const batten_filesystem *filesystem, const char *path,
                             batten_error *err);

typedef batten_status (*bt_folder_visitor)(void *context, const char *name, bool is_folder,
                                           batten_error *err);
batten_status bt_folder_list(const batten_filesystem *filesystem, const char *path,
                             bt_folder_visitor visit, void *context, batten_error *err);
/* The same, but it may stop after the first `count` names in the order of their bytes. */
batten_status bt_folder_list_first(const batten_filesystem *filesystem, const char *path,
                                   size_t count, bt_folder_visitor visit, void *context,
                                   batten_error *err);
/* Makes the folder and any missing parents, durably if `sync`. */
batten_status bt_folder_make(const batten_filesystem *filesystem, const char *path, bool sync,
                             batten_error *err);
batten_status bt_folder_sync(const batten_filesystem *filesystem, const char *path,
                             batten_error *err);

#endif
