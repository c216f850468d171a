/* Open files of a batten_filesystem, with retries done and errors worded. A NULL filesystem
 * is the local one. Every failure's message starts with the path. */
#ifndef BT_IO_FILE_H
#define BT_IO_FILE_H

#include <errno.h>

#include "base/vec.h"
#include "io/filesystem.h"
#include "io/path.h"

enum { BT_BLOCK_SIZE = 4096 };

/* Shared; the last bt_release() closes it. */
typedef struct bt_file {
    const batten_filesystem *filesystem;
    void *handle;
    bool is_open;
    char *path;
    char *lock_file;  /* From bt_file_lock_by_file(), or NULL. */
    bt_buffer memory; /* The content, for a file from bt_file_from_memory(). */
} bt_file;

batten_status bt_file_open(const batten_filesystem *filesystem, const char *path,
                           batten_open_mode mode, bt_file **out, batten_error *err);
/* A read-only file that shares `bytes`. `name` stands for its path in messages. */
batten_status bt_file_from_memory(const bt_buffer *bytes, const char *name, bt_file **out,
                                  batten_error *err);
/* Closes now and reports the outcome, which an object store gives only here. Still release it. */
batten_status bt_file_close(bt_file *file, batten_error *err);

batten_status bt_file_info(const bt_file *file, batten_file_info *out, batten_error *err);
/* Reads exactly `size` bytes. A file that ends sooner is BATTEN_CORRUPT. */
batten_status bt_file_read(const bt_file *file, uint64_t offset, void *into, size_t size,
                           batten_error *err);
/* Reads `size` bytes, or up to the end of the file. */
batten_status bt_file_read_some(const bt_file *file, uint64_t offset, void *into, size_t size,
                                size_t *done, batten_error *err);
batten_status bt_file_read_many(const bt_file *file, const batten_read_request *requests,
                                size_t count, batten_error *err);
/* Reads a whole file into `out`, which is empty, and stays so on failure. An object store takes one
 * request for it. `filesystem` comes from bt_filesystem_copy(). */
batten_status bt_path_read(const batten_filesystem *filesystem, const char *path, bt_vec *out,
                           batten_error *err);
/* Maps the first `size` bytes. `*out` stays empty where that is not possible. */
batten_status bt_file_map(const bt_file *file, size_t size, bt_buffer *out, batten_error *err);

/* Whether each read is a round trip, so that few and large ones are best. */
static inline bool bt_file_is_remote(const bt_file *file) {
    return bt_is_remote(file->filesystem);
}

/* Whether the file cannot change while it is open, and its `modified_ns` names its content. */
static inline bool bt_file_is_immutable(const bt_file *file) {
    return file->filesystem->capabilities & BATTEN_STORAGE_IMMUTABLE;
}

batten_status bt_file_write(bt_file *file, uint64_t offset, const void *bytes, size_t size,
                            batten_error *err);
batten_status bt_file_write_parts(bt_file *file, uint64_t offset, const batten_bytes *parts,
                                  size_t count, batten_error *err);
batten_status bt_file_write_block(bt_file *file, uint64_t offset, const void *block,
                                  batten_error *err);
void bt_file_start_sync(bt_file *file, uint64_t offset, uint64_t size);
batten_status bt_file_sync(bt_file *file, batten_error *err);
batten_status bt_file_truncate(bt_file *file, uint64_t size, batten_error *err);
/* Succeeds where the filesystem cannot reserve space at all. */
batten_status bt_file_allocate(bt_file *file, uint64_t offset, uint64_t size, batten_error *err);
/* Whether a lock's errno says that the filesystem has no locks at all. */
static inline bool bt_means_no_locks(int code) {
    return code == ENOTSUP || code == ENOSYS || code == ENOLCK;
}
/* BATTEN_LOCKED if another holds the lock. */
batten_status bt_file_lock(bt_file *file, batten_error *err);
/* Stands in for bt_file_lock() where there are no locks: creates "<path>.lock", and removes it when
 * the file ends. Fails with EEXIST if it exists, and so also after its holder has crashed. */
batten_status bt_file_lock_by_file(bt_file *file, batten_error *err);
batten_status bt_file_copy_permissions(bt_file *file, const bt_file *model, batten_error *err);
/* Renames the file on disk and in `file->path`. */
batten_status bt_file_rename(bt_file *file, const char *to, bool replace, batten_error *err);

static inline bool bt_same_file(const batten_file_info *a, const batten_file_info *b) {
    return a->device == b->device && a->inode == b->inode;
}

#endif
