/* Merging small batches or parts into large ones. */
#ifndef BT_WRITER_COMPACT_H
#define BT_WRITER_COMPACT_H

#include "batten/writer.h"

typedef struct bt_compaction {
    /* Optional. Told the rows merged so far. */
    void (*progress)(void *context, int64_t done, int64_t total);
    void *context;
    uint64_t part_bytes; /* The size that a folder's parts should have; 0 for the default. */
} bt_compaction;

static inline void bt_compaction_report(const bt_compaction *compaction, int64_t done,
                                        int64_t total) {
    if (compaction->progress) compaction->progress(compaction->context, done, total);
}

/* Compacts the file or the Batten folder at `path`, which must exist, crash-safely and in bounded
 * memory. It takes the writer's lock. `options` give compression, batch rows and the filesystem. */
batten_status bt_compact(const char *path, const batten_writer_options *options,
                         const bt_compaction *compaction, batten_error *err);

#endif
