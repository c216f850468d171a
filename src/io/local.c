/* The table of file operations for POSIX. */
#include "io/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/magic.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#endif

#include "base/lock.h"
#include "io/file.h"
#include "io/permissions.h"

enum { MAX_PARTS = 256, MAX_LINKS = 40 };

typedef struct local_file {
    int descriptor;
    bool is_writable, is_locked;
    struct local_file *newer, *older; /* Among the writable files. */
} local_file;

/* A lock belongs to every copy of its descriptor. A forked child closes its copies of the writable
 * files, so that it neither writes to them nor keeps them locked after its parent has died. */
static local_file *newest_writable; /* Under bt_lock() of its address. */

static void close_writable_in_child(void) {
    for (local_file *file = newest_writable; file; file = file->older) {
        if (file->descriptor >= 0) close(file->descriptor);
        file->descriptor = -1;
    }
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, close_writable_in_child);
}

static void list_writable(local_file *file) {
    bt_lock(&newest_writable);
    file->older = newest_writable;
    if (file->older) file->older->newer = file;
    newest_writable = file;
    bt_unlock(&newest_writable);
}

static void unlist_writable(const local_file *file) {
    bt_lock(&newest_writable);
    if (file->older) file->older->newer = file->newer;
    *(file->newer ? &file->newer->older : &newest_writable) = file->older;
    bt_unlock(&newest_writable);
}

static int outcome(long result) {
    return result < 0 ? errno : 0;
}

static int descriptor_of(const void *file) {
    return ((const local_file *)file)->descriptor;
}

#define UNUSED __attribute__((unused))

static const int open_flags[] = {
    [BATTEN_OPEN_READ] = O_CLOEXEC | O_RDONLY,
    [BATTEN_OPEN_UPDATE] = O_CLOEXEC | O_RDWR,
    [BATTEN_OPEN_CREATE] = O_CLOEXEC | O_RDWR | O_CREAT | O_EXCL,
};

/* O_NONBLOCK keeps a FIFO from hanging the call. */
static int open_at_once(local_file *file, const char *path, batten_open_mode mode) {
    file->descriptor = open(path, open_flags[mode] | O_NONBLOCK, 0666);
    if (file->descriptor < 0 || mode != BATTEN_OPEN_UPDATE) return outcome(file->descriptor);
    /* A writer renames a file over what it opened, which must never be a device or a pipe. */
    struct stat found;
    if (fstat(file->descriptor, &found) == 0 && S_ISREG(found.st_mode)) return 0;
    close(file->descriptor);
    return ESPIPE;
}

static int open_and_list(local_file *file, const char *path, batten_open_mode mode) {
    if (!file->is_writable) return open_at_once(file, path, mode);
    bt_defer_forks(); /* A child must not get a descriptor that is not listed yet. */
    int failure = open_at_once(file, path, mode);
    if (!failure) list_writable(file);
    bt_allow_forks();
    return failure;
}

/* File servers hold leases for their clients. A blocking open waits until the holder lets go, and
 * keeps the next lease out. It only waits, since it may take too long to hold up forks. */
static int open_after_lease(local_file *file, const char *path, batten_open_mode mode) {
    int waiter = open(path, open_flags[mode]);
    if (waiter < 0) return errno;
    int failure = open_and_list(file, path, mode);
    close(waiter);
    return failure;
}

static int local_open(void *context UNUSED, const char *path, batten_open_mode mode, void **out) {
    local_file *file = bt_alloc_zeroed(1, sizeof *file);
    if (!file) return ENOMEM;
    file->is_writable = mode != BATTEN_OPEN_READ;
    int failure = open_and_list(file, path, mode);
    if (failure == EWOULDBLOCK && mode != BATTEN_OPEN_CREATE)
        failure = open_after_lease(file, path, mode);
    if (failure) bt_free(file);
    *out = failure ? NULL : file;
    return failure;
}

static int local_close(void *context UNUSED, void *handle) {
    local_file *file = handle;
    /* Closing alone would leave the lock with a child that has not yet closed its copy. */
    if (file->is_locked && file->descriptor >= 0) flock(file->descriptor, LOCK_UN);
    if (file->is_writable) unlist_writable(file);
    int failure = file->descriptor >= 0 ? outcome(close(file->descriptor)) : 0;
    bt_free(file);
    return failure == EINTR ? 0 : failure;
}

static int64_t nanoseconds(int64_t seconds, int64_t fraction) {
    return (int64_t)((uint64_t)seconds * 1000000000 + (uint64_t)fraction);
}

/* FUSE and network mounts answer stat() from a cache, which hides what others have written, and
 * which in rclone holds a wrong inode number after a rename. So statx() is asked first. ENOSYS
 * leaves the answer to stat(), also where a sandbox refuses the newer call. */
static int describe_afresh(int at UNUSED, const char *path UNUSED, bool is_open_file UNUSED,
                           bool needs_time UNUSED, batten_file_info *out UNUSED) {
#ifdef STATX_BASIC_STATS
    struct statx found;
    int flags = AT_STATX_FORCE_SYNC | (is_open_file ? AT_EMPTY_PATH : 0);
    unsigned wanted = STATX_TYPE | STATX_INO | STATX_SIZE | (needs_time ? STATX_MTIME : 0);
    if (statx(at, path, flags, wanted, &found) < 0) return errno == ENOENT ? ENOENT : ENOSYS;
    *out = (batten_file_info){
        found.stx_size, nanoseconds(found.stx_mtime.tv_sec, found.stx_mtime.tv_nsec),
        makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino, S_ISDIR(found.stx_mode)};
    return 0;
#else
    return ENOSYS;
#endif
}

static int describe(int result, const struct stat *found, batten_file_info *out) {
    if (result < 0) return errno;
#ifdef __APPLE__
    struct timespec modified = found->st_mtimespec;
#else
    struct timespec modified = found->st_mtim;
#endif
    *out =
        (batten_file_info){(uint64_t)found->st_size, nanoseconds(modified.tv_sec, modified.tv_nsec),
                           (uint64_t)found->st_dev, found->st_ino, S_ISDIR(found->st_mode)};
    return 0;
}

static int local_file_info(void *context UNUSED, void *file, batten_file_info *out) {
    struct stat found;
    int failure = describe_afresh(descriptor_of(file), "", true, true, out);
    return failure == ENOSYS ? describe(fstat(descriptor_of(file), &found), &found, out) : failure;
}

static int local_path_info(void *context UNUSED, const char *path, batten_file_info *out) {
    struct stat found;
    int failure = describe_afresh(AT_FDCWD, path, false, true, out);
    return failure == ENOSYS ? describe(stat(path, &found), &found, out) : failure;
}

bool bt_local_identify_file(const void *file, batten_file_info *out) {
    return describe_afresh(descriptor_of(file), "", true, false, out) == 0;
}

bool bt_local_identify_path(const char *path, batten_file_info *out) {
    return describe_afresh(AT_FDCWD, path, false, false, out) == 0;
}

static int transferred(ssize_t result, size_t *done) {
    *done = result < 0 ? 0 : (size_t)result;
    return outcome(result);
}

static int local_read(void *context UNUSED, void *file, uint64_t offset, void *into, size_t size,
                      size_t *done) {
    return transferred(pread(descriptor_of(file), into, BT_MIN(size, BT_GIB), (off_t)offset), done);
}

/* Linux allows a process about 65,000 mappings, which malloc needs too. Past our share of them,
 * files are read instead. */
enum { MAX_MAPPINGS = 16000 };
static atomic_int mapping_count;

static int local_map(void *context UNUSED, void *file, size_t size, const void **out) {
    /* A mapping would keep a lock alive in a forked child, which cannot close it. */
    if (((local_file *)file)->is_writable) return ENOTSUP;
    if (atomic_load(&mapping_count) >= MAX_MAPPINGS) return ENOMEM;
    *out = mmap(NULL, size, PROT_READ, MAP_SHARED, descriptor_of(file), 0);
    if (*out == MAP_FAILED) return errno;
    atomic_fetch_add(&mapping_count, 1);
    return 0;
}

static void local_unmap(void *context UNUSED, const void *mapping, size_t size) {
    munmap((void *)mapping, size);
    atomic_fetch_sub(&mapping_count, 1);
}

static int local_write(void *context UNUSED, void *file, uint64_t offset, const batten_bytes *parts,
                       size_t count, size_t *done) {
    struct iovec vectors[MAX_PARTS];
    size_t used = 0;
    for (size_t room = BT_GIB; used < BT_MIN(count, MAX_PARTS) && room > 0; used++) {
        vectors[used] = (struct iovec){(void *)parts[used].data, BT_MIN(parts[used].size, room)};
        room -= vectors[used].iov_len;
    }
    return transferred(pwritev(descriptor_of(file), vectors, (int)used, (off_t)offset), done);
}

/* ext4 may make a buffered write's new size durable before its data; a direct write's, never. */
static int local_write_block(void *context UNUSED, void *file UNUSED, uint64_t offset UNUSED,
                             const void *block UNUSED) {
#ifdef O_DIRECT
    int descriptor = descriptor_of(file), flags = fcntl(descriptor, F_GETFL);
    if (flags < 0 || fcntl(descriptor, F_SETFL, flags | O_DIRECT) < 0) return ENOTSUP;
    ssize_t written = pwrite(descriptor, block, BT_BLOCK_SIZE, (off_t)offset);
    int failure = outcome(written);
    if (fcntl(descriptor, F_SETFL, flags) < 0) return errno;
    if (failure) return failure == EINVAL ? ENOTSUP : failure;
    return written == BT_BLOCK_SIZE ? 0 : ENOSPC;
#else
    return ENOTSUP;
#endif
}

static void local_start_sync(void *context UNUSED, void *file UNUSED, uint64_t offset UNUSED,
                             uint64_t size UNUSED) {
#ifdef __linux__
    sync_file_range(descriptor_of(file), (off_t)offset, (off_t)size, SYNC_FILE_RANGE_WRITE);
#endif
}

/* On macOS, fsync() leaves the data in the drive's cache. F_FULLFSYNC does not, but network and
 * FUSE file systems may not offer it. Any other failure of it is a failure to sync. */
static int sync_fully(int descriptor) {
#ifdef __APPLE__
    int failure = outcome(fcntl(descriptor, F_FULLFSYNC));
    if (failure != ENOTSUP && failure != EOPNOTSUPP && failure != ENOTTY && failure != EINVAL)
        return failure;
#endif
    return outcome(fsync(descriptor));
}

static int local_sync(void *context UNUSED, void *file) {
#ifdef __APPLE__
    return sync_fully(descriptor_of(file));
#else
    return outcome(fdatasync(descriptor_of(file)));
#endif
}

static int local_truncate(void *context UNUSED, void *file, uint64_t size) {
    return outcome(ftruncate(descriptor_of(file), (off_t)size));
}

static int local_allocate(void *context UNUSED, void *file UNUSED, uint64_t offset UNUSED,
                          uint64_t size UNUSED) {
#ifdef __linux__
    return outcome(fallocate(descriptor_of(file), FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size));
#else
    return ENOTSUP;
#endif
}

static int local_lock(void *context UNUSED, void *handle) {
    local_file *file = handle;
    int failure = outcome(flock(file->descriptor, LOCK_EX | LOCK_NB));
    file->is_locked |= failure == 0;
    return failure;
}

static int local_copy_permissions(void *context UNUSED, void *file, void *model) {
    return bt_copy_permissions(descriptor_of(file), descriptor_of(model));
}

static int join(char *out, size_t capacity, const char *folder, const char *name) {
    const char *slash = strcmp(folder, "/") == 0 ? "" : "/";
    int size = snprintf(out, capacity, "%s%s%s", folder, slash, name);
    return size >= 0 && (size_t)size < capacity ? 0 : ENAMETOOLONG;
}

/* Resolves the folder of a path that does not exist, leaving it in `folder`. */
static int resolve_folder(const char *path, char folder[PATH_MAX]) {
    char *written = bt_path_folder(path);
    if (!written) return ENOMEM;
    int failure = realpath(written, folder) ? 0 : errno;
    bt_free(written);
    return failure;
}

static int local_resolve(void *context UNUSED, const char *path, char *out, size_t capacity) {
    char resolved[PATH_MAX], target[PATH_MAX], next[PATH_MAX];
    for (int links = 0; links < MAX_LINKS; links++) {
        if (realpath(path, resolved)) return join(out, capacity, "/", resolved + 1);
        if (errno != ENOENT || *bt_path_name(path) == '\0') return errno;
        int failure = resolve_folder(path, resolved);
        if (failure) return failure;
        ssize_t size = readlink(path, target, sizeof target - 1);
        if (size < 0) return join(out, capacity, resolved, bt_path_name(path));
        target[size] = '\0'; /* A link to a file that is yet to be made. */
        bool is_absolute = target[0] == '/';
        failure = join(next, sizeof next, is_absolute ? "/" : resolved, target + is_absolute);
        if (failure) return failure;
        path = next;
    }
    return ELOOP;
}

static bool leads_to_folder(DIR *listing, const struct dirent *entry) {
    if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK) return entry->d_type == DT_DIR;
    struct stat found;
    int folder = dirfd(listing);
    return folder >= 0 && fstatat(folder, entry->d_name, &found, 0) == 0 && S_ISDIR(found.st_mode);
}

static int local_list(void *context UNUSED, const char *folder, batten_list_visitor visit,
                      void *visitor_context) {
    DIR *listing = opendir(folder);
    if (!listing) return errno;
    int failure = 0;
    while (!failure) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry) {
            failure = errno;
            break;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        failure = visit(visitor_context, entry->d_name, leads_to_folder(listing, entry));
    }
    closedir(listing);
    return failure;
}

/* On FUSE, each name of a file may be another file to the kernel, with its own lock and size. A
 * link would then leave the writer's lock behind on the old name. */
static bool links_share_locks(const char *path UNUSED) {
#ifdef __linux__
    struct statfs mount;
    return statfs(path, &mount) < 0 || mount.f_type != FUSE_SUPER_MAGIC;
#else
    return true;
#endif
}

static int rename_unless_taken(const char *from, const char *to) {
#ifdef RENAME_NOREPLACE
    int failure = outcome(renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE));
    if (failure != EINVAL && failure != ENOSYS && failure != ENOTSUP) return failure;
#endif
    if (links_share_locks(from)) {
        if (link(from, to) == 0) {
            unlink(from);
            return 0;
        }
        if (errno != EPERM && errno != ENOSYS && errno != ENOTSUP) return errno;
    }
    /* Not atomic, but the caller holds the lock that keeps Batten's other writers from `to`. */
    struct stat found;
    if (lstat(to, &found) == 0) return EEXIST;
    return errno == ENOENT ? outcome(rename(from, to)) : errno;
}

static int local_rename(void *context UNUSED, const char *from, const char *to, bool replace) {
    return replace ? outcome(rename(from, to)) : rename_unless_taken(from, to);
}

static int local_remove(void *context UNUSED, const char *path) {
    return outcome(remove(path));
}

static int local_make_folder(void *context UNUSED, const char *path) {
    return outcome(mkdir(path, 0777));
}

/* A folder that may be written but not read cannot be opened, so its whole filesystem is synced,
 * through a file with no name. Where even that cannot be made, nothing more can be done. */
static int sync_unreadable_folder(const char *path UNUSED) {
#ifdef __linux__
    int descriptor = open(path, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600);
    if (descriptor < 0) return 0;
    int failure = outcome(syncfs(descriptor));
    close(descriptor);
    return failure;
#else
    return 0;
#endif
}

static int local_sync_folder(void *context UNUSED, const char *path) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return errno == EACCES ? sync_unreadable_folder(path) : errno;
    int failure = sync_fully(descriptor);
    close(descriptor);
    return failure == EINVAL ? 0 : failure; /* Some filesystems have no such thing to do. */
}

/* It leaves its capabilities to be inferred, so that they also suit a copy with other operations.
 */
const batten_filesystem *batten_local_filesystem(void) {
    static const batten_filesystem table = {
        .struct_size = sizeof table,
        .open = local_open,
        .close = local_close,
        .file_info = local_file_info,
        .read = local_read,
        .map = local_map,
        .unmap = local_unmap,
        .write = local_write,
        .write_block = local_write_block,
        .start_sync = local_start_sync,
        .sync = local_sync,
        .truncate = local_truncate,
        .allocate = local_allocate,
        .lock = local_lock,
        .copy_permissions = local_copy_permissions,
        .path_info = local_path_info,
        .resolve = local_resolve,
        .list = local_list,
        .rename = local_rename,
        .remove = local_remove,
        .make_folder = local_make_folder,
        .sync_folder = local_sync_folder,
    };
    return &table;
}
