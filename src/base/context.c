#include "base/context.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/cgroup.h"

#define DEFAULT_CACHE_BYTES (256 * BT_MIB)
enum { CACHE_SHARE_OF_MEMORY = 8 };

/* Atomics, not a lock: threads that look at the environment together find the same values. */
static struct {
    atomic_int_least64_t threads, cache_bytes, memory_limit; /* As in batten_config, or zero. */
    atomic_bool knows_environment;
    atomic_uint_least64_t allowed_threads, available_memory;
} context;

static void forget_environment(void) {
    context.knows_environment = false;
}

/* A worker often gets limits of its own just after it is forked. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_environment);
}

/* The variable may list a number for each level of nesting, and the first is ours. */
static uint64_t omp_threads(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    long long count = text ? strtoll(text, NULL, 10) : 0;
    return count > 0 ? (uint64_t)count : UINT64_MAX;
}

static uint64_t physical_memory(void) {
    long pages = sysconf(_SC_PHYS_PAGES);
    return pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : INT64_MAX;
}

static void read_environment(void) {
    if (context.knows_environment) return;
    bt_cgroup_limits cgroup = bt_cgroup_read("");
    uint64_t threads = omp_threads(), memory = physical_memory();
    context.allowed_threads = BT_MIN(threads, cgroup.cpus);
    context.available_memory = BT_MIN(memory, cgroup.memory);
    context.knows_environment = true;
}

/* Asked afresh each time, since every thread has its own affinity, and may change it. */
static uint64_t allowed_cores(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return (uint64_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (uint64_t)online : 1;
}

int batten_threads(void) {
    int64_t chosen = context.threads;
    if (chosen > 0) return (int)BT_MIN(chosen, INT_MAX);
    read_environment();
    uint64_t cores = allowed_cores(), allowed = context.allowed_threads;
    return (int)BT_MIN(cores, allowed);
}

uint64_t batten_memory_limit(void) {
    int64_t chosen = context.memory_limit;
    if (chosen > 0) return (uint64_t)chosen;
    read_environment();
    return context.available_memory;
}

uint64_t batten_cache_bytes(void) {
    int64_t chosen = context.cache_bytes;
    if (chosen > 0) return (uint64_t)chosen;
    if (chosen == BATTEN_CONFIG_NO_CACHE) return 0;
    uint64_t share = batten_memory_limit() / CACHE_SHARE_OF_MEMORY;
    return BT_MIN(share, DEFAULT_CACHE_BYTES);
}

void bt_context_set(const batten_config *changes) {
    if (changes->threads != 0) context.threads = changes->threads;
    if (changes->cache_bytes != 0) context.cache_bytes = changes->cache_bytes;
    if (changes->memory_limit != 0) context.memory_limit = changes->memory_limit;
    forget_environment();
}
