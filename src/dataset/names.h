/* The names of files: their order, and what they say about a file before it is opened. */
#ifndef BT_DATASET_NAMES_H
#define BT_DATASET_NAMES_H

#include "base/vec.h"

/* As strcmp(), but with runs of digits compared as numbers. */
int bt_natural_order(const char *a, const char *b);
bool bt_is_glob(const char *path);

/* These two work on a vec of pointers to paths, and use the natural order. */
void bt_sort_paths(bt_vec *paths);
bool bt_sorted_paths_have(const bt_vec *paths, const char *path);

/* Ignores case. */
bool bt_ends_with(const char *name, const char *ending);
/* Whether readers skip this name, as they do _SUCCESS, _metadata, temporaries and dot files. A
 * folder called `_key=value` is a partition, and is not hidden. */
bool bt_is_hidden(const char *name, bool is_folder);
/* Whether the name alone shows that a file is not data, as that of a checksum or a note does. */
bool bt_is_side_file(const char *name);

/* As bt_path_join(), with the result in the arena. */
const char *bt_path_join_in(bt_arena *arena, const char *folder, const char *name);
/* Sets `out` to the text with its percent escapes undone, unless that would not be UTF-8. A NUL
 * follows it. */
void bt_unescape_name(batten_bytes escaped, bt_vec *out);

#endif
