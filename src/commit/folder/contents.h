/* What a folder holds, in itself and in its partitions, whatever its manifest says. */
#ifndef BT_COMMIT_FOLDER_CONTENTS_H
#define BT_COMMIT_FOLDER_CONTENTS_H

#include "commit/folder/manifest.h"

typedef struct bt_folder_entry {
    const char *file; /* Relative to the folder. */
    bool is_folder;
    bool is_listed; /* Set by bt_contents_match(). */
} bt_folder_entry;

/* Starts as {0}. Free it after a failure too. */
typedef struct bt_contents {
    const batten_filesystem *filesystem; /* These two are borrowed. */
    const char *folder;
    bt_vec entries; /* In the order of strcmp(). */
    bt_arena names;
} bt_contents;

batten_status bt_contents_list(const batten_filesystem *filesystem, const char *folder,
                               bt_contents *out, batten_error *err);
void bt_contents_free(bt_contents *contents);

static inline size_t bt_contents_count(const bt_contents *contents) {
    return BT_VEC_COUNT(&contents->entries, bt_folder_entry);
}

static inline bt_folder_entry *bt_contents_at(const bt_contents *contents, size_t index) {
    return BT_VEC_ITEMS(&contents->entries, bt_folder_entry) + index;
}

/* NULL if the listing lacks it. */
bt_folder_entry *bt_contents_find(const bt_contents *contents, const char *file);
/* Marks the entries that the manifest lists, and lends its first part that is missing, or NULL. */
batten_status bt_contents_match(bt_contents *contents, const bt_manifest *manifest,
                                const bt_part **missing, batten_error *err);

/* Asks the filesystem whether the folder has a file. */
batten_status bt_folder_has_file(const batten_filesystem *filesystem, const char *folder,
                                 const char *file, bool *out, batten_error *err);
/* False if it holds anything, or cannot be removed. */
bool bt_folder_remove_if_empty(const batten_filesystem *filesystem, const char *path);

/* BATTEN_UNSUPPORTED if the folder has data files at any depth, which a new manifest would hide. */
batten_status bt_folder_check_no_data(const batten_filesystem *filesystem, const char *folder,
                                      batten_error *err);

#endif
