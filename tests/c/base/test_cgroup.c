/* Control groups, read from made-up trees of /proc and /sys. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cgroup.h"
#include "io/file.h"
#include "support/check.h"

static int make_root(void **state) {
    char *root = *state = strdup("/tmp/batten-cgroup-XXXXXX");
    return root && mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info, (void)kind, (void)place;
    return remove(path);
}

static int remove_root(void **state) {
    int result = nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

static void put(const char *root, const char *name, const char *text) {
    char *path = bt_path_join(root, name), *folder = bt_path_folder(path);
    assert_ok(bt_folder_make(NULL, folder, false, &test_error));
    FILE *file = fopen(path, "we");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
    bt_free(folder);
    bt_free(path);
}

static void assert_limits(const char *root, uint64_t cpus, uint64_t memory) {
    bt_cgroup_limits limits = bt_cgroup_read(root);
    assert_int_equal(limits.cpus, cpus);
    assert_int_equal(limits.memory, memory);
}

static void test_version_2_takes_the_tightest_group_above(void **state) {
    assert_limits(*state, UINT64_MAX, UINT64_MAX);
    put(*state, "proc/self/cgroup", "0::/jobs/job:7/step\n");
    put(*state, "sys/fs/cgroup/jobs/job:7/step/cpu.max", "max 100000\n");
    put(*state, "sys/fs/cgroup/jobs/job:7/step/memory.max", "max\n");
    assert_limits(*state, UINT64_MAX, UINT64_MAX);
    put(*state, "sys/fs/cgroup/jobs/job:7/cpu.max", "250000 100000\n");
    put(*state, "sys/fs/cgroup/jobs/job:7/memory.max", "9000\n");
    put(*state, "sys/fs/cgroup/jobs/memory.max", "5000\n");
    assert_limits(*state, 3, 5000);
}

static void test_a_container_sees_its_group_at_the_top(void **state) {
    put(*state, "proc/self/cgroup", "0::/\n");
    put(*state, "sys/fs/cgroup/cpu.max", "10000 100000\n");
    assert_limits(*state, 1, UINT64_MAX);
    put(*state, "proc/self/cgroup", "5:memory:/docker/abc\n");
    put(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
    assert_limits(*state, UINT64_MAX, 7000);
}

static void test_version_1_has_a_tree_for_each_controller(void **state) {
    put(*state, "proc/self/cgroup", "4:cpuset:/other\n3:cpuacct,cpu:/a/b\nnonsense\n0::/\n");
    put(*state, "sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000\n");
    put(*state, "sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "1000\n");
    put(*state, "sys/fs/cgroup/cpu/a/b/cpu.cfs_quota_us", "-1\n");
    put(*state, "sys/fs/cgroup/cpu/a/b/cpu.cfs_period_us", "50000\n");
    put(*state, "sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "200000\n");
    put(*state, "sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "50000\n");
    assert_limits(*state, 4, UINT64_MAX);
}

#define IN_A_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_A_ROOT(test_version_2_takes_the_tightest_group_above),
        IN_A_ROOT(test_a_container_sees_its_group_at_the_top),
        IN_A_ROOT(test_version_1_has_a_tree_for_each_controller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
