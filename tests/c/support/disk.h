/* A disk in memory, behind Batten's table of file operations, that can lose power or fail.
 *
 * Programs see every change at once, as through a page cache. A change is durable only after the
 * sync that covers it. In a power cut each unsynced sector write, size change and folder entry is
 * kept or lost on its own. Sectors of 512 bytes are written whole. */
#ifndef TESTS_SUPPORT_DISK_H
#define TESTS_SUPPORT_DISK_H

#include "batten/filesystem.h"

typedef struct test_disk test_disk;

/* A fault's `code`, beside errno values. */
enum {
    DISK_SHORT_TRANSFER = -1, /* A read or write does only some of its bytes. */
    DISK_KILL = -2            /* The process dies: no operation works until disk_revive(). */
};

/* With `size_outruns_data`, even Grow's block may be lost while the new size is kept. */
test_disk *disk_new(bool size_outruns_data);
void disk_free(test_disk *disk);
const batten_filesystem *disk_filesystem(test_disk *disk);

/* A new disk with what a power cut now could leave. Free it before `disk`. */
test_disk *disk_after_power_cut(const test_disk *disk, uint64_t *random);

/* Calls `watch` after each operation that changes the disk. */
void disk_watch(test_disk *disk, void (*watch)(void *context), void *context);

/* Lets `count` operations pass and gives the next one the fault; a negative count sets none. A sync
 * that fails drops its unsynced sectors, as Linux does, though programs go on seeing them. */
void disk_fail_after(test_disk *disk, int64_t count, int code);
/* Makes every lock fail with `code`. */
void disk_refuse_locks(test_disk *disk, int code);
/* The name of the operation that got the fault; NULL if none has yet. */
const char *disk_failed_operation(const test_disk *disk);
void disk_revive(test_disk *disk);

/* Fails the test if the first `size` bytes of this file ever change. */
void disk_protect(test_disk *disk, const char *path, uint64_t size);

int disk_open_files(const test_disk *disk);
/* Calls `visit` with each file. */
void disk_each_file(const test_disk *disk,
                    void (*visit)(void *context, const char *path, batten_bytes content),
                    void *context);

#endif
