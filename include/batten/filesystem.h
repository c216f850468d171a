/* The one table of file operations. Batten touches storage through nothing else, so a program can
 * put an object store or a simulated disk behind it.
 *
 * Operations return 0 or an errno value. Batten retries EINTR and short transfers, and reports
 * ESTALE as BATTEN_STALE. An operation left NULL counts as ENOTSUP: reading needs only `open`,
 * `close`, `read` and `file_info`. Several threads may call the reading operations at once.
 *
 * What the operations cannot show, such as whether a file may change while it is open, a filesystem
 * states in `capabilities`. */
#ifndef BATTEN_FILESYSTEM_H
#define BATTEN_FILESYSTEM_H

#include "batten/base.h"

typedef enum batten_open_mode {
    BATTEN_OPEN_READ = 0,
    BATTEN_OPEN_UPDATE, /* Read and write a file that exists. */
    BATTEN_OPEN_CREATE  /* Read and write a new file; EEXIST if the path is taken. */
} batten_open_mode;

/* Flags for `batten_filesystem.capabilities`. */
typedef enum batten_storage_capability {
    /* The flags below are exact. Set this one to state that none of them applies. */
    BATTEN_STORAGE_STATED = 1 << 0,
    /* It stores whole objects, and needs no folders, renames or locks. Batten creates the file at
     * its final path (replacing any), writes it in order, and calls `sync` once to publish it. A
     * `close` with no `sync` before it discards the file. */
    BATTEN_STORAGE_OBJECTS = 1 << 1,
    /* An open file never changes, or else reading it fails with ESTALE, and `modified_ns` is a
     * version that tells any two contents apart. Batten then never reads a footer twice. */
    BATTEN_STORAGE_IMMUTABLE = 1 << 2,
    /* Each operation is a round trip, so Batten makes few and large reads. */
    BATTEN_STORAGE_HIGH_LATENCY = 1 << 3
} batten_storage_capability;

typedef struct batten_file_info {
    uint64_t size;
    int64_t modified_ns; /* Since the epoch; or any number that changes with the content. */
    uint64_t device;     /* With `inode`, tells files apart. Both are zero where unknown. */
    uint64_t inode;
    bool is_folder;
} batten_file_info;

typedef struct batten_read_request {
    uint64_t offset;
    size_t size;
    void *into;
} batten_read_request;

/* Receives an object's bytes, lent for the call. A result other than 0 is passed on. */
typedef int (*batten_object_receiver)(void *receiver_context, batten_bytes content);

/* Receives one entry of a folder. A result other than 0 ends the listing, which returns it. */
typedef int (*batten_list_visitor)(void *visitor_context, const char *name, bool is_folder);

typedef struct batten_filesystem {
    size_t struct_size;
    void *context; /* Passed to every operation. */
    /* Batten copies the table. Each copy calls `retain` when made and `release` when done. */
    void (*retain)(void *context);
    void (*release)(void *context);
    /* Words for this thread's last failure, or NULL for the errno's own. */
    const char *(*last_message)(void *context);

    int (*open)(void *context, const char *path, batten_open_mode mode, void **file);
    int (*close)(void *context, void *file);
    int (*file_info)(void *context, void *file, batten_file_info *out);
    /* Sets `*done` to the bytes read, which is 0 only at the end of the file. */
    int (*read)(void *context, void *file, uint64_t offset, void *into, size_t size, size_t *done);
    /* Fills every request whole, concurrently if it can. `read` stands in where this is NULL. */
    int (*read_many)(void *context, void *file, const batten_read_request *requests, size_t count);
    /* Maps the first `size` bytes read-only. The mapping outlives the file's `close`. */
    int (*map)(void *context, void *file, size_t size, const void **out);
    void (*unmap)(void *context, const void *mapping, size_t size);

    int (*write)(void *context, void *file, uint64_t offset, const batten_bytes *parts,
                 size_t count, size_t *done);
    /* Extends the file by one 4096-byte block, aligned in memory and in the file, such that the new
     * size becomes durable no sooner than the block. `write` stands in where this is NULL. */
    int (*write_block)(void *context, void *file, uint64_t offset, const void *block);
    /* A hint that a `sync` of this range is coming. */
    void (*start_sync)(void *context, void *file, uint64_t offset, uint64_t size);
    int (*sync)(void *context, void *file);
    int (*truncate)(void *context, void *file, uint64_t size);
    /* Reserves disk space for a range without changing the file's size or bytes. */
    int (*allocate)(void *context, void *file, uint64_t offset, uint64_t size);
    /* Takes an exclusive lock that ends with `close` or the process; EWOULDBLOCK if it is held.
     * Where there are no locks (ENOTSUP, ENOSYS or ENOLCK), only whole files can be written. */
    int (*lock)(void *context, void *file);
    /* Gives `file` the permissions and attributes of `model`, which it is about to replace. */
    int (*copy_permissions)(void *context, void *file, void *model);

    int (*path_info)(void *context, const char *path, batten_file_info *out);
    /* Writes the absolute form of `path`, with links followed. The last name need not exist. */
    int (*resolve)(void *context, const char *path, char *out, size_t capacity);
    int (*list)(void *context, const char *folder, batten_list_visitor visit,
                void *visitor_context);
    /* Atomic. Without `replace`, EEXIST if `to` exists. */
    int (*rename)(void *context, const char *from, const char *to, bool replace);
    int (*remove)(void *context, const char *path);
    int (*make_folder)(void *context, const char *path);
    int (*sync_folder)(void *context, const char *path);

    /* Flags of batten_storage_capability. With 0, Batten infers them: a filesystem without `rename`
     * stores objects, and one with `read_many` is immutable and has high latency. */
    uint64_t capabilities;

    /* For object stores. A store repeats its own requests after a passing failure, except that of
     * `create_object`, whose outcome Batten finds out by reading the object back. */

    /* Stores a whole object, atomically, and only if the path is free; otherwise EEXIST. With it,
     * and with `list` and `remove`, a folder on the store can be appended to. */
    int (*create_object)(void *context, const char *path, batten_bytes content);
    /* Fetches a whole object in one request, and calls `receive` once. `open` and `read` stand in
     * where this is NULL. */
    int (*get_object)(void *context, const char *path, batten_object_receiver receive,
                      void *receiver_context);
    /* Like `list`, but may stop after the first `count` names in the order of their bytes. `list`
     * stands in where this is NULL. */
    int (*list_first)(void *context, const char *folder, size_t count, batten_list_visitor visit,
                      void *visitor_context);
} batten_filesystem;

/* The operating system's files, which is what a NULL filesystem means everywhere. If you copy it to
 * replace some operations, set the copy's `struct_size`: a later library's table is larger. */
BATTEN_API const batten_filesystem *batten_local_filesystem(void);

#endif
