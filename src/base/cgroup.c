#include "base/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    int size = snprintf(path, sizeof path, "%s/%s", folder, name);
    return size > 0 && size < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The file's number at `position`, counting from 0. A missing file, "max" and "-1" all give 0. */
static uint64_t read_number(const char *folder, const char *name, int position) {
    FILE *file = open_in(folder, name);
    if (!file) return 0;
    char line[64], *next = fgets(line, sizeof line, file);
    (void)fclose(file);
    long long number = 0;
    for (int i = 0; next && i <= position; i++) number = strtoll(next, &next, 10);
    return number > 0 ? (uint64_t)number : 0;
}

static void limit_memory(bt_cgroup_limits *limits, uint64_t bytes) {
    if (bytes > 0) limits->memory = BT_MIN(limits->memory, bytes);
}

static void limit_cpus(bt_cgroup_limits *limits, uint64_t quota, uint64_t period) {
    if (quota > 0 && period > 0) limits->cpus = BT_MIN(limits->cpus, (quota - 1) / period + 1);
}

static void read_v2(const char *group, bt_cgroup_limits *limits) {
    limit_memory(limits, read_number(group, "memory.max", 0));
    limit_cpus(limits, read_number(group, "cpu.max", 0), read_number(group, "cpu.max", 1));
}

static void read_v1_memory(const char *group, bt_cgroup_limits *limits) {
    limit_memory(limits, read_number(group, "memory.limit_in_bytes", 0));
}

static void read_v1_cpu(const char *group, bt_cgroup_limits *limits) {
    limit_cpus(limits, read_number(group, "cpu.cfs_quota_us", 0),
               read_number(group, "cpu.cfs_period_us", 0));
}

static const struct hierarchy {
    const char *controller; /* Version 2 names none. */
    const char *mount;
    void (*read)(const char *group, bt_cgroup_limits *limits);
} hierarchies[] = {
    {"", "/sys/fs/cgroup", read_v2},
    {"memory", "/sys/fs/cgroup/memory", read_v1_memory},
    {"cpu", "/sys/fs/cgroup/cpu", read_v1_cpu},
};

/* The limits of every group above bind too. Going up also finds a container's own group, which is
 * mounted at the top although its path names the host's folders. */
static void read_upwards(const char *root, const struct hierarchy *hierarchy, const char *path,
                         bt_cgroup_limits *limits) {
    char group[PATH_MAX];
    int size = snprintf(group, sizeof group, "%s%s%s/", root, hierarchy->mount, path);
    if (size < 0 || size >= PATH_MAX) return;
    char *top = group + strlen(root) + strlen(hierarchy->mount);
    for (char *slash; (slash = strrchr(top, '/'));) {
        *slash = '\0';
        hierarchy->read(group, limits);
    }
}

static bool lists(const char *controllers, const char *wanted) {
    for (;; controllers++) {
        size_t size = strcspn(controllers, ",");
        if (size == strlen(wanted) && memcmp(controllers, wanted, size) == 0) return true;
        controllers += size;
        if (*controllers == '\0') return false;
    }
}

bt_cgroup_limits bt_cgroup_read(const char *root) {
    bt_cgroup_limits limits = {UINT64_MAX, UINT64_MAX};
    FILE *memberships = open_in(root, "proc/self/cgroup");
    if (!memberships) return limits;
    /* Each line is "number:controller,controller:path". */
    for (char line[PATH_MAX]; fgets(line, sizeof line, memberships);) {
        char *rest = line;
        (void)strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        for (size_t i = 0; path && i < BT_COUNT_OF(hierarchies); i++) {
            if (lists(controllers, hierarchies[i].controller))
                read_upwards(root, &hierarchies[i], path, &limits);
        }
    }
    (void)fclose(memberships);
    return limits;
}
