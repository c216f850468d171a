/* What the local filesystem can do beyond its table of operations. */
#ifndef BT_IO_LOCAL_H
#define BT_IO_LOCAL_H

#include "batten/filesystem.h"

/* As the table's `file_info` and `path_info`, but `modified_ns` means nothing. False if the table's
 * own operation must answer. */
bool bt_local_identify_file(const void *file, batten_file_info *out);
bool bt_local_identify_path(const char *path, batten_file_info *out);

#endif
