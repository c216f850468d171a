/* Where a dataset's files are, and how to reach and read them. */
#ifndef BT_DATASET_ACCESS_H
#define BT_DATASET_ACCESS_H

#include "batten/dataset.h"
#include "commit/file/snapshot.h"

/* How to reach and read files. */
typedef struct bt_access {
    const batten_filesystem *filesystem; /* From bt_filesystem_copy(). */
    bt_read_options options;
    bool no_mmap;            /* As asked for, and then `filesystem` cannot map. */
    char source_column[256]; /* Its name, or empty. */
} bt_access;

batten_status bt_access_new(const batten_dataset_options *given, bt_access *out, batten_error *err);

/* An absolute path. Only folder names from byte `keys_from` on may be partitions. */
typedef struct bt_location {
    const char *path;
    size_t keys_from;
} bt_location;

#define BT_NO_KEYS SIZE_MAX

/* The absolute form of a path or glob, with no link followed. End it with bt_free(). */
batten_status bt_location_of(const bt_access *access, const char *path, bt_location *out,
                             batten_error *err);

/* The same file, of the same size and time. */
bool bt_same_state(const batten_file_info *a, const batten_file_info *b);

#define bt_stale(path, reason, err)                                                                \
    bt_fail((err), BATTEN_STALE, "%s: %s; open it again to read what is there now", (path),        \
            (reason))

#endif
