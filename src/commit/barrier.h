/* The two steps that every commit protocol here is made of. A barrier is a sync: what was written
 * before it reaches the disk before anything that is written after it. A switch is one small write
 * that publishes what the last barrier made durable, and that a reader sees whole or not at all. */
#ifndef BT_COMMIT_BARRIER_H
#define BT_COMMIT_BARRIER_H

#include "io/file.h"

/* One for each writer. */
typedef struct bt_durability {
    bool syncs; /* Otherwise barriers do nothing. */
    /* A barrier or a switch failed, so what the disk holds is unknown. Invariant 5: the writer
     * refuses all work from then on. */
    bool is_broken;
} bt_durability;

/* Makes the file's bytes and size durable. */
batten_status bt_barrier(bt_durability *durability, bt_file *file, batten_error *err);
/* Makes the name `path` durable. */
batten_status bt_name_barrier(bt_durability *durability, const batten_filesystem *filesystem,
                              const char *path, batten_error *err);
/* Publishes with one small write, and makes that durable. */
batten_status bt_switch(bt_durability *durability, bt_file *file, uint64_t offset,
                        const void *bytes, size_t size, batten_error *err);

#endif
