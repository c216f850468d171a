/* The limits that Linux's control groups put on this process, as containers and batch systems set
 * them. Versions 1 and 2 are both read, where they are usually mounted. */
#ifndef BT_BASE_CGROUP_H
#define BT_BASE_CGROUP_H

#include "batten/base.h"

/* UINT64_MAX stands for no limit. */
typedef struct bt_cgroup_limits {
    uint64_t cpus; /* The quota, rounded up to whole cores. */
    uint64_t memory;
} bt_cgroup_limits;

/* `root` goes before "/proc" and "/sys", and is "" except in tests. */
bt_cgroup_limits bt_cgroup_read(const char *root);

#endif
