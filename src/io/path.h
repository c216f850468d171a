/* The text of paths, whatever their filesystem. */
#ifndef BT_IO_PATH_H
#define BT_IO_PATH_H

/* These results end with bt_free(), and are NULL without memory. */
char *bt_path_join(const char *folder, const char *name);
char *bt_path_folder(const char *path);
/* Lends the part of `path` below `folder`, with which it begins, and which may end in '/'. */
const char *bt_path_below(const char *folder, const char *path);
/* Lends the part after the last '/'. */
const char *bt_path_name(const char *path);

#endif
