/* Spools: scratch files that have no name and can be read back, for bytes on their way to storage
 * that allows neither. The first 16 MiB stay in memory, and the rest goes to TMPDIR. */
#ifndef BT_IO_SPOOL_H
#define BT_IO_SPOOL_H

#include "io/file.h"

/* Opens an empty spool, which messages call `name`. If `previous` is a spool, it must not grow any
 * more, and the two share their memory and their descriptor. Otherwise it is NULL. */
batten_status bt_spool_open(const bt_file *previous, const char *name, bt_file **out,
                            batten_error *err);

#endif
