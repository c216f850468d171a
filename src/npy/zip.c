#include "npy/zip.h"

#include "base/lock.h"

void bt_zip_leave(const bt_zip *zip) {
    if (zip->defers_forks) bt_allow_forks();
}

void bt_zip_enter(const bt_zip *zip) {
    if (zip->defers_forks) bt_defer_forks();
}

static void set_deferring(bt_zip *zip, bool defers_forks) {
    bt_zip_leave(zip);
    zip->defers_forks = defers_forks;
    bt_zip_enter(zip);
}

zip_int64_t bt_zip_result(bt_zip *zip, batten_status status, zip_int64_t result) {
    if (status == BATTEN_OK) return result;
    zip_error_set(&zip->code, ZIP_ER_CANCELLED, 0);
    return -1;
}

batten_status bt_zip_failure(const bt_zip *zip, zip_error_t *code, batten_error *err) {
    if (zip->failure.status != BATTEN_OK) {
        if (err) *err = zip->failure;
        return zip->failure.status;
    }
    switch (zip_error_code_zip(code)) {
    case ZIP_ER_MEMORY: return bt_no_memory(err);
    case ZIP_ER_NOPASSWD:
    case ZIP_ER_ENCRNOTSUPP: return bt_fail(err, BATTEN_UNSUPPORTED, "the archive is encrypted");
    case ZIP_ER_COMPNOTSUPP:
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "the archive's compression method is not supported");
#ifdef ZIP_ER_TRUNCATED_ZIP
    case ZIP_ER_TRUNCATED_ZIP:
#endif
    case ZIP_ER_NOZIP: return bt_corrupt(err, "the zip archive is cut short, or has no directory");
    default: return bt_corrupt(err, "zip archive: %s", zip_error_strerror(code));
    }
}

static zip_int64_t seek(bt_zip *zip, uint64_t *position, void *data, zip_uint64_t length) {
    zip_int64_t target =
        zip_source_seek_compute_offset(*position, zip->size, data, length, &zip->code);
    if (target < 0) return -1;
    *position = (uint64_t)target;
    return 0;
}

static zip_int64_t serve_file(void *context, void *data, zip_uint64_t length,
                              zip_source_cmd_t command) {
    bt_zip *zip = context;
    batten_status status;
    size_t done = 0;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&zip->code, data, length);
    case ZIP_SOURCE_STAT:
        ((zip_stat_t *)data)->size = zip->size;
        ((zip_stat_t *)data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_READ:
        bt_zip_leave(zip);
        status = bt_file_read_some(zip->file, zip->read_at, data, length, &done, &zip->failure);
        bt_zip_enter(zip);
        zip->read_at += done;
        return bt_zip_result(zip, status, (zip_int64_t)done);
    case ZIP_SOURCE_WRITE:
        bt_zip_leave(zip);
        status = bt_file_write(zip->file, zip->write_at, data, length, &zip->failure);
        bt_zip_enter(zip);
        zip->write_at += length;
        zip->size = BT_MAX(zip->size, zip->write_at);
        return bt_zip_result(zip, status, (zip_int64_t)length);
    case ZIP_SOURCE_SEEK: return seek(zip, &zip->read_at, data, length);
    case ZIP_SOURCE_SEEK_WRITE: return seek(zip, &zip->write_at, data, length);
    case ZIP_SOURCE_TELL: return (zip_int64_t)zip->read_at;
    case ZIP_SOURCE_TELL_WRITE: return (zip_int64_t)zip->write_at;
    /* The file's owner opens, commits and closes it, so these requests have nothing to do. */
    default: return 0;
    }
}

batten_status bt_zip_open(bt_zip *zip, bt_file *file, bool for_writing, batten_error *err) {
    batten_file_info info;
    BT_TRY(bt_file_info(file, &info, err));
    *zip = (bt_zip){.file = file, .size = info.size};
    zip_error_t code;
    zip_error_init(&code);
    zip_source_t *source = zip_source_function_create(serve_file, zip, &code);
    set_deferring(zip, true);
    if (source)
        zip->archive = zip_open_from_source(source, for_writing ? ZIP_TRUNCATE : ZIP_RDONLY, &code);
    set_deferring(zip, false);
    batten_status status = zip->archive ? BATTEN_OK : bt_zip_failure(zip, &code, err);
    if (!zip->archive) zip_source_free(source);
    zip_error_fini(&code);
    return status;
}

batten_status bt_zip_finish(bt_zip *zip, batten_error *err) {
    set_deferring(zip, true);
    int result = zip_close(zip->archive);
    set_deferring(zip, false);
    if (result != 0) return bt_zip_failure(zip, zip_get_error(zip->archive), err);
    zip->archive = NULL;
    return BATTEN_OK;
}

void bt_zip_end(bt_zip *zip) {
    if (zip->archive) zip_discard(zip->archive);
    zip->archive = NULL;
}
