/* Which file this is and how large, without its time.
 *
 * Once a file's time has been asked for, Linux gives the next write a new one, however soon it
 * comes. The next sync must then write the inode too. A writer that looks at its file between
 * commits would pay for that extra trip to the disk in each of them. */
#ifndef BT_IO_IDENTIFY_H
#define BT_IO_IDENTIFY_H

#include "io/file.h"

/* As bt_file_info() and bt_path_info(), but `modified_ns` means nothing. A path that does not exist
 * gives zeros. */
batten_status bt_file_identify(const bt_file *file, batten_file_info *out, batten_error *err);
batten_status bt_path_identify(const batten_filesystem *filesystem, const char *path,
                               batten_file_info *out, batten_error *err);

#endif
