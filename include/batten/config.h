/* The limits that the whole process works within. */
#ifndef BATTEN_CONFIG_H
#define BATTEN_CONFIG_H

#include "batten/base.h"

enum {
    BATTEN_CONFIG_DEFAULT = -1, /* For any member: goes back to its default. */
    BATTEN_CONFIG_NO_CACHE = -2 /* For `cache_bytes`, in place of zero. */
};

typedef struct batten_config {
    size_t struct_size;
    /* For calls that name no number of their own. By default the least of the CPU affinity, the
     * cgroup's CPU quota and OMP_NUM_THREADS. */
    int64_t threads;
    /* What Batten may keep between calls: decoded pages and batches, footers, codec contexts and
     * freed buffers. By default 256 MiB, or an eighth of `memory_limit` if that is less. */
    int64_t cache_bytes;
    /* The memory that Batten takes the process to have, and the default of `max_decoded_bytes`. By
     * default the lesser of the machine's memory and the cgroup's limit. */
    int64_t memory_limit;
} batten_config;

/* Sets the members that are not zero, and leaves the others as they are. A smaller cache is emptied
 * down to its size at once. Any thread may call this, and a forked child inherits the result. */
BATTEN_API batten_status batten_configure(const batten_config *changes, batten_error *err);

/* The values in force, whether they were set or are defaults. */
BATTEN_API int batten_threads(void);
BATTEN_API uint64_t batten_cache_bytes(void);
BATTEN_API uint64_t batten_memory_limit(void);

#endif
