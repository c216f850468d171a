#include "commit/staging.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "base/interrupt.h"
#include "base/vec.h"
#include "codec/checksum.h"
#include "format_api/fault.h"

/* Each retry means that another process replaced the file just then. */
enum { MAX_ATTEMPTS = 100, MAX_NAME_SIZE = 200 };
enum { LOCK_FILE_WAIT_MICROSECONDS = 10000000, LOCK_FILE_POLL_MICROSECONDS = 2000 };

static bool failed_with(batten_status status, const batten_error *failure, int code) {
    return status == BATTEN_IO && failure->system_errno == code;
}

static bool may_do_without_locks(bt_locking locking, batten_status status,
                                 const batten_error *failure) {
    return locking != BT_LOCK_REQUIRED && status == BATTEN_IO &&
           bt_means_no_locks(failure->system_errno);
}

/* Leaves `*out` NULL if the path no longer names the file by the time that it is locked. */
static batten_status open_and_lock(const batten_filesystem *filesystem, const char *path,
                                   batten_open_mode mode, bt_file **out, batten_error *err) {
    *out = NULL;
    bt_file *file;
    BT_TRY(bt_file_open(filesystem, path, mode, &file, err));
    batten_file_info held, named;
    bool exists;
    batten_status status;
    BT_TRY_OR_DONE(bt_file_lock(file, err));
    BT_TRY_OR_DONE(bt_file_info(file, &held, err));
    BT_TRY_OR_DONE(bt_path_info(filesystem, path, &named, &exists, err));
    /* Some FUSE mounts give a file the inode number of the one that it replaced. */
    if (exists && bt_same_file(&held, &named) && held.size == named.size) *out = bt_retain(file);
done:
    if (status != BATTEN_OK && status != BATTEN_LOCKED && mode == BATTEN_OPEN_CREATE) {
        (void)bt_path_remove(filesystem, path, NULL);
    }
    bt_release(file);
    return status;
}

static batten_status take_lock_file(bt_file *file, batten_error *failure) {
    int64_t deadline = bt_now_microseconds() + LOCK_FILE_WAIT_MICROSECONDS;
    batten_status status;
    while (failed_with(status = bt_file_lock_by_file(file, failure), failure, EEXIST)) {
        if (bt_now_microseconds() > deadline) {
            bt_error_set(failure, status,
                         "%s.lock: this filesystem has no locks, and this file stands in for one; "
                         "if no writer is running, remove it",
                         file->path);
            failure->system_errno = EEXIST;
            break;
        }
        BT_TRY(bt_pause(LOCK_FILE_POLL_MICROSECONDS, failure));
    }
    return status;
}

static batten_status open_without_locks(const batten_filesystem *filesystem, const char *path,
                                        bt_locking locking, bt_file **out, batten_error *failure) {
    BT_TRY(bt_file_open(filesystem, path, BATTEN_OPEN_UPDATE, out, failure));
    batten_status status =
        locking == BT_LOCK_OR_LOCK_FILE ? take_lock_file(*out, failure) : BATTEN_OK;
    if (status != BATTEN_OK) {
        bt_release(*out);
        *out = NULL;
    }
    return status;
}

static batten_status keeps_changing(const char *path, batten_error *err) {
    return bt_fail(err, BATTEN_LOCKED, "%s: another writer keeps replacing it", path);
}

batten_status bt_open_locked_as(const batten_filesystem *filesystem, const char *path,
                                bt_locking locking, bt_file **out, batten_error *err) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        batten_error failure;
        batten_status status = open_and_lock(filesystem, path, BATTEN_OPEN_UPDATE, out, &failure);
        if (may_do_without_locks(locking, status, &failure))
            status = open_without_locks(filesystem, path, locking, out, &failure);
        if (failed_with(status, &failure, ENOENT)) return BATTEN_OK;
        if (status != BATTEN_OK || *out) return bt_pass_on(status, &failure, err);
    }
    return keeps_changing(path, err);
}

char *bt_temporary_path(const char *path) {
    const char *name = bt_path_name(path);
    bt_vec text = {0};
    bt_vec_append(&text, path, (size_t)(name - path));
    if (strlen(name) <= MAX_NAME_SIZE) {
        bt_vec_printf(&text, "_%s" BT_TEMPORARY_ENDING, name);
    } else {
        bt_vec_printf(&text, "_%016" PRIx64 BT_TEMPORARY_ENDING, bt_hash(name, strlen(name), 0));
    }
    char *temporary;
    (void)bt_vec_to_text(&text, &temporary, NULL);
    return temporary;
}

batten_status bt_temporary_sweep(const batten_filesystem *filesystem, const char *path,
                                 batten_error *err) {
    bt_file *dead;
    BT_TRY(bt_open_locked(filesystem, path, &dead, err));
    batten_status status = dead ? bt_path_remove(filesystem, path, err) : BATTEN_OK;
    bt_release(dead);
    return status;
}

/* Creates a temporary whose name is `path` with a random number before the ending. */
static batten_status create_unique(const batten_filesystem *filesystem, const char *path,
                                   bt_file **out, batten_error *err) {
    uint64_t number;
    if (getentropy(&number, sizeof number) != 0)
        return bt_fail(err, BATTEN_IO, "%s: cannot name a temporary: %s", path, strerror(errno));
    bt_vec text = {0};
    bt_vec_append(&text, path, strlen(path) - strlen(BT_TEMPORARY_ENDING));
    bt_vec_printf(&text, ".%016" PRIx64 BT_TEMPORARY_ENDING, number);
    char *unique;
    BT_TRY(bt_vec_to_text(&text, &unique, err));
    batten_status status = bt_file_open(filesystem, unique, BATTEN_OPEN_CREATE, out, err);
    bt_free(unique);
    return status;
}

batten_status bt_temporary_create_as(const batten_filesystem *filesystem, const char *path,
                                     bt_locking locking, bt_file **out, batten_error *err) {
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        batten_error failure;
        batten_status status = open_and_lock(filesystem, path, BATTEN_OPEN_CREATE, out, &failure);
        if (failed_with(status, &failure, EEXIST))
            status = bt_temporary_sweep(filesystem, path, &failure);
        if (may_do_without_locks(locking, status, &failure))
            return create_unique(filesystem, path, out, err);
        if (status != BATTEN_OK || *out) return bt_pass_on(status, &failure, err);
    }
    return keeps_changing(path, err);
}
