/* Small files for the tests of reading, on a simulated disk. Row n holds
 * {"n": n, "text": "row <n>", "nest": {"x": n / 4.0}, "grid": int32 [[n, n + 1, n + 2], [...]]}. */
#ifndef TESTS_SUPPORT_SAMPLES_H
#define TESTS_SUPPORT_SAMPLES_H

#include "batten/batten.h"
#include "support/disk.h"

/* Appends `commits` commits of `rows` rows each, numbered from `first`. */
void sample_log(test_disk *disk, const char *path, int64_t first, int commits, int rows);

batten_status sample_open(test_disk *disk, const char *path, batten_dataset **out);

/* Asserts the table's column "n", or its own values if it is a column, and releases it. */
void sample_expect(batten_table *table, const int64_t *numbers, size_t count);
#define expect_numbers(table, ...)                                                                 \
    sample_expect((table), (const int64_t[]){__VA_ARGS__},                                         \
                  sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

#endif
