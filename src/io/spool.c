#include "io/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/vec.h"

#define MEMORY_SIZE (16 * BT_MIB)

/* The bytes of some spools, one after another. */
typedef struct backing {
    bt_vec memory;
    int descriptor; /* Of the bytes from MEMORY_SIZE on; -1 until there are some. */
} backing;

typedef struct spool {
    backing *backing;
    uint64_t start, size;
} spool;

static void end_backing(void *object) {
    backing *bytes = object;
    bt_vec_free(&bytes->memory);
    if (bytes->descriptor >= 0) (void)close(bytes->descriptor);
}

static int open_descriptor(backing *bytes) {
    const char *folder = getenv("TMPDIR");
    char *path = bt_path_join(folder && *folder ? folder : "/tmp", "batten-XXXXXX");
    if (!path) return ENOMEM;
    bytes->descriptor = mkostemp(path, O_CLOEXEC);
    int code = bytes->descriptor < 0 || unlink(path) != 0 ? errno : 0;
    bt_free(path);
    return code;
}

static int read_spool(void *context, void *file, uint64_t offset, void *into, size_t size,
                      size_t *done) {
    (void)file;
    const spool *self = context;
    uint64_t at = self->start + offset;
    *done = offset < self->size ? BT_MIN(size, self->size - offset) : 0;
    if (*done == 0) return 0;
    if (at < MEMORY_SIZE) {
        *done = BT_MIN(*done, MEMORY_SIZE - at);
        memcpy(into, self->backing->memory.data + at, *done);
        return 0;
    }
    ssize_t count = pread(self->backing->descriptor, into, *done, (off_t)(at - MEMORY_SIZE));
    *done = count < 0 ? 0 : (size_t)count;
    return count < 0 ? errno : 0;
}

static int write_backing(backing *bytes, uint64_t at, batten_bytes part, size_t *done) {
    if (at < MEMORY_SIZE) {
        size_t size = BT_MIN(part.size, MEMORY_SIZE - at);
        bt_vec *memory = &bytes->memory;
        if (at + size > memory->size && !bt_vec_extend(memory, at + size - memory->size))
            return ENOMEM;
        bt_copy(memory->data + at, part.data, size);
        *done = size;
        return 0;
    }
    int code = bytes->descriptor < 0 ? open_descriptor(bytes) : 0;
    if (code != 0) return code;
    ssize_t count = pwrite(bytes->descriptor, part.data, part.size, (off_t)(at - MEMORY_SIZE));
    *done = count < 0 ? 0 : (size_t)count;
    return count < 0 ? errno : 0;
}

static int write_spool(void *context, void *file, uint64_t offset, const batten_bytes *parts,
                       size_t count, size_t *done) {
    (void)file, (void)count;
    spool *self = context;
    BT_ASSERT(offset <= self->size);
    int code = write_backing(self->backing, self->start + offset, parts[0], done);
    if (code == 0) self->size = BT_MAX(self->size, offset + *done);
    return code;
}

static int describe_spool(void *context, void *file, batten_file_info *out) {
    (void)file;
    *out = (batten_file_info){.size = ((const spool *)context)->size};
    return 0;
}

static int open_spool(void *context, const char *path, batten_open_mode mode, void **file) {
    (void)path, (void)mode;
    *file = context;
    return 0;
}

static void retain_spool(void *context) {
    bt_retain(context);
}

static void release_spool(void *context) {
    bt_release(context);
}

static void end_spool(void *object) {
    bt_release(((spool *)object)->backing);
}

batten_status bt_spool_open(const bt_file *previous, const char *name, bt_file **out,
                            batten_error *err) {
    *out = NULL;
    spool *self = bt_shared_new(sizeof *self, end_spool);
    if (!self) return bt_no_memory(err);
    if (previous) {
        BT_ASSERT(previous->filesystem->open == open_spool);
        const spool *before = previous->handle;
        *self = (spool){bt_retain(before->backing), before->start + before->size};
    } else {
        *self = (spool){bt_shared_new(sizeof(backing), end_backing)};
        if (self->backing) *self->backing = (backing){.descriptor = -1};
    }
    batten_filesystem table = {
        .struct_size = sizeof table,
        .context = self,
        .retain = retain_spool,
        .release = release_spool,
        .open = open_spool,
        .file_info = describe_spool,
        .read = read_spool,
        .write = write_spool,
        .capabilities = BATTEN_STORAGE_STATED,
    };
    batten_status status = self->backing ? bt_file_open(&table, name, BATTEN_OPEN_CREATE, out, err)
                                         : bt_no_memory(err);
    bt_release(self);
    return status;
}
