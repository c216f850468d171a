/* A tree of new files that appears in a folder at the end, or not at all. It is built under a
 * hidden name and renamed; an object store has no renames, so there its files are removed again. */
#ifndef BT_WRITER_PARTITION_TREE_H
#define BT_WRITER_PARTITION_TREE_H

#include "writer/settings.h"

/* Starts as {0}. Paths within the tree are relative, and those of folders end in '/'. */
typedef struct bt_tree {
    bt_settings *settings; /* Borrowed. Its path is the folder's. */
    char *root;            /* Where the files are written. */
    bool is_inside;        /* The folder existed, so `root` is within it rather than beside it. */
    bt_file *lock;
    bt_arena names;
    bt_vec folders; /* The paths of those that were made. */
    bt_vec exposed; /* The absolute paths of what readers can see before the end. */
} bt_tree;

/* Fails with EEXIST unless the folder is missing or empty. */
batten_status bt_tree_open(bt_tree *tree, bt_settings *settings, batten_error *err);
/* Creates a file, and the folders that lead to it. */
batten_status bt_tree_create(bt_tree *tree, const char *path, bt_file **out, batten_error *err);
/* Makes the whole file durable, and closes it. */
batten_status bt_tree_seal(bt_tree *tree, bt_file *file, batten_error *err);
/* `folder_count` is how many different folders the paths named. */
batten_status bt_tree_publish(bt_tree *tree, size_t folder_count, batten_error *err);
/* Removes all that was not published. */
void bt_tree_tidy(bt_tree *tree);
/* Changes nothing on disk. */
void bt_tree_free(bt_tree *tree);

#endif
