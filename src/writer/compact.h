/* Merging small batches or parts into large ones. */
#ifndef BT_WRITER_COMPACT_H
#define BT_WRITER_COMPACT_H

#include "writer/store/store.h"

/* Compacts the file or the Batten folder at `path`, which must exist, crash-safely and in bounded
 * memory. It takes the writer's lock. `options` give compression, batch rows and the filesystem. */
batten_status bt_compact(const char *path, const batten_writer_options *options,
                         const bt_compaction *compaction, batten_error *err);

#endif
