#include "io/file.h"

#include <inttypes.h>

#include "io/operation.h"

static batten_status status_of(const bt_file *file, int code, const char *action,
                               batten_error *err) {
    return bt_operation_status(file->filesystem, code, file->path, action, err);
}

/* An open file that refuses a transfer is on a mount that takes only new files, written in order.
 */
static batten_status transfer_status(const bt_file *file, int code, const char *action,
                                     batten_error *err) {
    if (code == EPERM && !file->filesystem->last_message)
        action = "read or write it in place, which its mount may not allow";
    return status_of(file, code, action, err);
}

static void end_file(void *object) {
    bt_file *file = object;
    (void)bt_file_close(file, NULL);
    if (file->lock_file) (void)bt_path_remove(file->filesystem, file->lock_file, NULL);
    bt_free(file->lock_file);
    bt_release(file->filesystem);
    bt_buffer_release(&file->memory);
    bt_free(file->path);
}

batten_status bt_file_open(const batten_filesystem *filesystem, const char *path,
                           batten_open_mode mode, bt_file **out, batten_error *err) {
    *out = NULL;
    bt_file *file = bt_shared_new(sizeof *file, end_file);
    if (file) file->path = bt_strdup(path);
    batten_status status = file && file->path ? BATTEN_OK : bt_no_memory(err);
    if (status == BATTEN_OK) status = bt_filesystem_copy(filesystem, &file->filesystem, err);
    if (status == BATTEN_OK) {
        int code;
        BT_OPERATE(code, file->filesystem, open, path, mode, &file->handle);
        file->is_open = code == 0;
        status = status_of(file, code, mode == BATTEN_OPEN_CREATE ? "create" : "open", err);
    }
    if (status == BATTEN_OK) {
        *out = file;
    } else {
        bt_release(file);
    }
    return bt_in_file(status, path, err);
}

/* The operations of a file in memory, whose handle is its buffer. */

static int memory_info(void *context, void *file, batten_file_info *out) {
    (void)context;
    *out = (batten_file_info){.size = ((const bt_buffer *)file)->size};
    return 0;
}

static int memory_read(void *context, void *file, uint64_t offset, void *into, size_t size,
                       size_t *done) {
    (void)context;
    const bt_buffer *bytes = file;
    *done = offset < bytes->size ? BT_MIN(size, bytes->size - offset) : 0;
    if (*done > 0) memcpy(into, bytes->data + offset, *done);
    return 0;
}

static int memory_open(void *context, const char *path, batten_open_mode mode, void **file) {
    (void)context, (void)path, (void)mode;
    *file = NULL;
    return 0;
}

batten_status bt_file_from_memory(const bt_buffer *bytes, const char *name, bt_file **out,
                                  batten_error *err) {
    static const batten_filesystem table = {
        .struct_size = sizeof table,
        .open = memory_open,
        .file_info = memory_info,
        .read = memory_read,
    };
    BT_TRY(bt_file_open(&table, name, BATTEN_OPEN_READ, out, err));
    (*out)->memory = bt_buffer_retain(bytes);
    (*out)->handle = &(*out)->memory;
    return BATTEN_OK;
}

batten_status bt_file_close(bt_file *file, batten_error *err) {
    bool must_close = file->is_open && file->filesystem->close;
    file->is_open = false;
    if (!must_close) return BATTEN_OK;
    int code = file->filesystem->close(file->filesystem->context, file->handle);
    return status_of(file, code, "close", err);
}

batten_status bt_file_info(const bt_file *file, batten_file_info *out, batten_error *err) {
    int code;
    *out = (batten_file_info){0};
    BT_OPERATE(code, file->filesystem, file_info, file->handle, out);
    return status_of(file, code, "find the size", err);
}

batten_status bt_file_read_some(const bt_file *file, uint64_t offset, void *into, size_t size,
                                size_t *done, batten_error *err) {
    for (*done = 0; *done < size;) {
        int code;
        size_t step = 0;
        BT_OPERATE(code, file->filesystem, read, file->handle, offset + *done,
                   (uint8_t *)into + *done, size - *done, &step);
        BT_TRY(transfer_status(file, code, "read", err));
        if (step == 0) break;
        *done += step;
    }
    return BATTEN_OK;
}

batten_status bt_file_read(const bt_file *file, uint64_t offset, void *into, size_t size,
                           batten_error *err) {
    size_t done;
    BT_TRY(bt_file_read_some(file, offset, into, size, &done, err));
    if (done == size) return BATTEN_OK;
    return bt_corrupt(err, "%s: the file ends at byte %" PRIu64 ", inside %zu bytes at %" PRIu64,
                      file->path, offset + done, size, offset);
}

batten_status bt_file_read_many(const bt_file *file, const batten_read_request *requests,
                                size_t count, batten_error *err) {
    if (file->filesystem->read_many && count > 0) {
        int code;
        BT_OPERATE(code, file->filesystem, read_many, file->handle, requests, count);
        return status_of(file, code, "read", err);
    }
    for (size_t i = 0; i < count; i++) {
        BT_TRY(bt_file_read(file, requests[i].offset, requests[i].into, requests[i].size, err));
    }
    return BATTEN_OK;
}

static int receive(void *out, batten_bytes content) {
    bt_vec_append(out, content.data, content.size);
    return ((bt_vec *)out)->failed ? ENOMEM : 0;
}

static batten_status read_whole(const batten_filesystem *filesystem, const char *path, bt_vec *out,
                                batten_error *err) {
    bt_file *file;
    BT_TRY(bt_file_open(filesystem, path, BATTEN_OPEN_READ, &file, err));
    batten_file_info info;
    batten_status status = bt_file_info(file, &info, err);
    if (status == BATTEN_OK) {
        uint8_t *into = bt_vec_extend(out, info.size);
        status = into ? bt_file_read(file, 0, into, info.size, err) : bt_no_memory(err);
    }
    bt_release(file);
    return status;
}

batten_status bt_path_read(const batten_filesystem *filesystem, const char *path, bt_vec *out,
                           batten_error *err) {
    BT_ASSERT(out->size == 0);
    int code;
    BT_OPERATE(code, filesystem, get_object, path, receive, out);
    batten_status status = filesystem->get_object
                               ? bt_operation_status(filesystem, code, path, "read", err)
                               : read_whole(filesystem, path, out, err);
    if (status != BATTEN_OK) bt_vec_free(out);
    return status;
}

typedef struct mapping {
    const batten_filesystem *filesystem;
    batten_bytes bytes;
} mapping;

static void end_mapping(void *object) {
    mapping *mapped = object;
    const batten_filesystem *filesystem = mapped->filesystem;
    if (filesystem && filesystem->unmap) {
        filesystem->unmap(filesystem->context, mapped->bytes.data, mapped->bytes.size);
    }
    bt_release(filesystem);
}

batten_status bt_file_map(const bt_file *file, size_t size, bt_buffer *out, batten_error *err) {
    *out = (bt_buffer){0};
    if (file->memory.data && size <= file->memory.size) {
        *out = bt_buffer_slice(&file->memory, 0, size);
        return BATTEN_OK;
    }
    if (size == 0 || !file->filesystem->map) return BATTEN_OK;
    mapping *mapped = bt_shared_new(sizeof *mapped, end_mapping);
    if (!mapped) return bt_in_file(bt_no_memory(err), file->path, err);
    const void *address;
    if (file->filesystem->map(file->filesystem->context, file->handle, size, &address) != 0) {
        bt_release(mapped); /* Out of mappings or address space, say. Reads still work. */
        return BATTEN_OK;
    }
    *mapped = (mapping){bt_retain(file->filesystem), {address, size}};
    *out = (bt_buffer){address, size, mapped};
    return BATTEN_OK;
}

batten_status bt_file_write_parts(bt_file *file, uint64_t offset, const batten_bytes *parts,
                                  size_t count, batten_error *err) {
    size_t written = 0; /* Of the first part. */
    for (;;) {
        for (; count > 0 && written >= parts->size; parts++, count--) written -= parts->size;
        if (count == 0) return BATTEN_OK;
        batten_bytes rest = {parts->data + written, parts->size - written};
        int code;
        size_t step = 0;
        BT_OPERATE(code, file->filesystem, write, file->handle, offset, written ? &rest : parts,
                   written ? 1 : count, &step);
        BT_TRY(transfer_status(file, code == 0 && step == 0 ? EIO : code, "write", err));
        offset += step;
        written += step;
    }
}

batten_status bt_file_write(bt_file *file, uint64_t offset, const void *bytes, size_t size,
                            batten_error *err) {
    return bt_file_write_parts(file, offset, &(batten_bytes){bytes, size}, 1, err);
}

batten_status bt_file_write_block(bt_file *file, uint64_t offset, const void *block,
                                  batten_error *err) {
    BT_ASSERT(offset % BT_BLOCK_SIZE == 0 && (uintptr_t)block % BT_BLOCK_SIZE == 0);
    int code;
    BT_OPERATE(code, file->filesystem, write_block, file->handle, offset, block);
    if (code == ENOTSUP) return bt_file_write(file, offset, block, BT_BLOCK_SIZE, err);
    return status_of(file, code, "write", err);
}

void bt_file_start_sync(bt_file *file, uint64_t offset, uint64_t size) {
    const batten_filesystem *filesystem = file->filesystem;
    if (filesystem->start_sync)
        filesystem->start_sync(filesystem->context, file->handle, offset, size);
}

batten_status bt_file_sync(bt_file *file, batten_error *err) {
    int code;
    BT_OPERATE(code, file->filesystem, sync, file->handle);
    return status_of(file, code, "sync", err);
}

batten_status bt_file_truncate(bt_file *file, uint64_t size, batten_error *err) {
    int code;
    BT_OPERATE(code, file->filesystem, truncate, file->handle, size);
    return status_of(file, code, "truncate", err);
}

static int unless_unsupported(int code) {
    return code == ENOTSUP || code == ENOSYS ? 0 : code;
}

batten_status bt_file_allocate(bt_file *file, uint64_t offset, uint64_t size, batten_error *err) {
    int code = 0;
    if (size > 0) BT_OPERATE(code, file->filesystem, allocate, file->handle, offset, size);
    return status_of(file, unless_unsupported(code), "reserve space", err);
}

batten_status bt_file_lock(bt_file *file, batten_error *err) {
    int code;
    BT_OPERATE(code, file->filesystem, lock, file->handle);
    if (code == EWOULDBLOCK) {
        return bt_fail(err, BATTEN_LOCKED, "%s: another writer has it open", file->path);
    }
    const char *action = bt_means_no_locks(code)
                             ? "take the lock that keeps other writers out (on a filesystem "
                               "without locks, only whole files can be written)"
                             : "take the lock that keeps other writers out";
    return status_of(file, code, action, err);
}

batten_status bt_file_lock_by_file(bt_file *file, batten_error *err) {
    BT_ASSERT(!file->lock_file);
    bt_vec text = {0};
    bt_vec_printf(&text, "%s.lock", file->path);
    char *path;
    BT_TRY(bt_vec_to_text(&text, &path, err));
    bt_file *created;
    batten_status status = bt_file_open(file->filesystem, path, BATTEN_OPEN_CREATE, &created, err);
    bt_release(created);
    if (status == BATTEN_OK) {
        file->lock_file = path;
    } else {
        bt_free(path);
    }
    return status;
}

batten_status bt_file_copy_permissions(bt_file *file, const bt_file *model, batten_error *err) {
    BT_ASSERT(file->filesystem->open == model->filesystem->open);
    int code;
    BT_OPERATE(code, file->filesystem, copy_permissions, file->handle, model->handle);
    return status_of(file, unless_unsupported(code), "set permissions", err);
}

batten_status bt_file_rename(bt_file *file, const char *to, bool replace, batten_error *err) {
    char *path = bt_strdup(to);
    if (!path) return bt_in_file(bt_no_memory(err), to, err);
    int code;
    BT_OPERATE(code, file->filesystem, rename, file->path, to, replace);
    bt_free(code == 0 ? file->path : path);
    if (code == 0) file->path = path;
    return bt_operation_status(file->filesystem, code, to, "put the new file in place", err);
}
