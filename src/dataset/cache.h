/* The files that handles opened last stay in the process's cache, so that many pieces of one file
 * parse its footer once. An entry serves only a file that was just opened at its path and found to
 * be the same. The entry's own descriptor keeps its inode number from going to another file. */
#ifndef BT_DATASET_CACHE_H
#define BT_DATASET_CACHE_H

#include "dataset/access.h"

/* As bt_snapshot_open(), but a file that the process lately opened this way is not parsed again. */
batten_status bt_snapshot_open_shared(const bt_file *file, const bt_read_options *options,
                                      bt_snapshot **out, batten_error *err);

#endif
