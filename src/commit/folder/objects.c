#include "commit/folder/objects.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/interrupt.h"
#include "commit/staging.h"
#include "format_api/fault.h"
#include "io/operation.h"

#define COPY_SIZE (8 * BT_MIB)

batten_status bt_object_get(const bt_log *log, const char *file, bt_vec *out, bool *exists,
                            batten_error *err) {
    *exists = false;
    char *path = bt_path_join(log->folder, file);
    if (!path) return bt_no_memory(err);
    batten_error failure;
    batten_status status = bt_path_read(log->filesystem, path, out, &failure);
    bt_free(path);
    *exists = status == BATTEN_OK;
    return bt_is_missing(status, &failure) ? BATTEN_OK : bt_pass_on(status, &failure, err);
}

/* What an object is to hold: a file's bytes, or else those in memory. */
typedef struct payload {
    const bt_file *file;
    batten_bytes bytes;
} payload;

static batten_status copy(payload source, bt_file *target, batten_error *err) {
    if (!source.file) return bt_file_write(target, 0, source.bytes.data, source.bytes.size, err);
    batten_file_info info;
    BT_TRY(bt_file_info(source.file, &info, err));
    uint8_t *chunk = bt_alloc(BT_MIN(info.size, COPY_SIZE));
    batten_status status = chunk ? BATTEN_OK : bt_no_memory(err);
    for (uint64_t at = 0; at < info.size && status == BATTEN_OK; at += COPY_SIZE) {
        size_t size = BT_MIN(info.size - at, COPY_SIZE);
        BT_TRY_OR_DONE(bt_check_interrupt(err));
        BT_TRY_OR_DONE(bt_file_read(source.file, at, chunk, size, err));
        status = bt_file_write(target, at, chunk, size, err);
    }
done:
    bt_free(chunk);
    return status;
}

static batten_status upload(const bt_log *log, const char *path, payload source,
                            batten_error *err) {
    bt_file *object;
    BT_TRY(bt_file_open(log->filesystem, path, BATTEN_OPEN_CREATE, &object, err));
    batten_status status = copy(source, object, err);
    if (status == BATTEN_OK) status = bt_file_sync(object, err);
    if (status == BATTEN_OK) status = bt_file_close(object, err);
    bt_release(object);
    return status;
}

static batten_status create_temporary(const bt_log *log, bt_file **out, batten_error *err) {
    uint64_t number;
    char name[64];
    *out = NULL;
    BT_TRY(bt_term_draw(&number, err));
    (void)snprintf(name, sizeof name, "_%016" PRIx64 BT_TEMPORARY_ENDING, number);
    char *path = bt_path_join(log->folder, name);
    if (!path) return bt_no_memory(err);
    batten_status status =
        bt_temporary_create_as(log->filesystem, path, BT_LOCK_IF_POSSIBLE, out, err);
    bt_free(path);
    /* Another writer's sweep holds a new temporary for a moment. */
    return status == BATTEN_LOCKED ? create_temporary(log, out, err) : status;
}

static batten_status put_on_disk(const bt_log *log, const char *path, payload source, bool replace,
                                 batten_error *err) {
    bt_file *temporary = NULL;
    char *parent = bt_path_folder(path);
    bool is_in_place = false;
    batten_status status;
    BT_TRY_OR_DONE(parent ? create_temporary(log, &temporary, err) : bt_no_memory(err));
    BT_TRY_OR_DONE(copy(source, temporary, err));
    BT_TRY_OR_DONE(bt_barrier(log->durability, temporary, err));
    BT_TRY_OR_DONE(bt_folder_make(log->filesystem, parent, log->durability->syncs, err));
    BT_TRY_OR_DONE(bt_file_rename(temporary, path, replace, err));
    is_in_place = true;
    status = bt_name_barrier(log->durability, log->filesystem, path, err);
done:
    if (temporary && !is_in_place) (void)bt_path_remove(log->filesystem, temporary->path, NULL);
    bt_release(temporary);
    bt_free(parent);
    return status;
}

static batten_status store(const bt_log *log, const char *file, payload source, bool replace,
                           batten_error *err) {
    const batten_filesystem *filesystem = log->filesystem;
    char *path = bt_path_join(log->folder, file);
    if (!path) return bt_no_memory(err);
    batten_status status;
    if (!bt_is_object_store(filesystem)) {
        status = put_on_disk(log, path, source, replace, err);
    } else if (replace) {
        status = upload(log, path, source, err);
    } else {
        int code;
        BT_OPERATE(code, filesystem, create_object, path, source.bytes);
        status = bt_operation_status(filesystem, code, path, "create", err);
    }
    bt_free(path);
    return status;
}

batten_status bt_object_put(const bt_log *log, const char *file, batten_bytes content,
                            batten_error *err) {
    return store(log, file, (payload){.bytes = content}, true, err);
}

batten_status bt_object_put_file(const bt_log *log, const char *file, const bt_file *content,
                                 batten_error *err) {
    return store(log, file, (payload){content}, true, err);
}

batten_status bt_object_create(const bt_log *log, const char *file, batten_bytes content,
                               batten_error *err) {
    return store(log, file, (payload){.bytes = content}, false, err);
}
