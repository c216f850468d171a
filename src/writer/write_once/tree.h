/* A tree of new files that appears in a folder at the end, or not at all. */
#ifndef BT_WRITER_WRITE_ONCE_TREE_H
#define BT_WRITER_WRITE_ONCE_TREE_H

#include "writer/store/settings.h"

typedef struct bt_tree bt_tree;

/* Paths within the tree are relative, and those of folders end in '/'. */
typedef struct bt_tree_ops {
    /* Creates a file, and the folders that lead to it. */
    batten_status (*create)(bt_tree *tree, const char *path, bt_file **out, batten_error *err);
    /* Makes a complete file durable, and closes it. */
    batten_status (*close_file)(bt_tree *tree, bt_file *file, batten_error *err);
    /* `folder_count` is how many different folders the paths named. */
    batten_status (*publish)(bt_tree *tree, size_t folder_count, batten_error *err);
    /* Removes all that was not published. */
    void (*tidy)(bt_tree *tree);
} bt_tree_ops;

/* The first member of each kind of tree. Ends with bt_release(), which changes nothing on disk. */
struct bt_tree {
    const bt_tree_ops *ops;
    bt_settings *settings; /* Borrowed. Its path is the folder's. */
};

/* Opens a tree that is built under a hidden name and then renamed. `*out` may be set after a
 * failure too. */
batten_status bt_staged_tree_open(bt_settings *settings, bt_tree **out, batten_error *err);

/* Fails with EEXIST unless the settings' folder is missing or empty. */
batten_status bt_tree_check_vacant(const bt_settings *settings, bool *exists, batten_error *err);

#endif
