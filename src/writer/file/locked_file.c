#include "writer/file/locked_file.h"

#include "commit/staging.h"
#include "io/identify.h"

static bool is_whole(const bt_locked_file *locked) {
    return locked->settings->purpose == BT_WRITE_WHOLE;
}

/* A whole file does not build on what it replaces, so it is safe where there are no locks. */
static bt_locking locking_of(const bt_locked_file *locked) {
    return is_whole(locked) ? BT_LOCK_IF_POSSIBLE : BT_LOCK_REQUIRED;
}

/* A live file keeps one size for many commits, and its time changes at a mere `touch`. So only its
 * content tells whether it was overwritten. */
static batten_status check_undisturbed(const bt_locked_file *locked, const batten_file_info *now,
                                       batten_error *err) {
    if (!bt_same_file(now, &locked->as_left))
        return bt_fail(err, BATTEN_STALE, "it was moved, removed or replaced under its writer");
    if (locked->is_changing) return BATTEN_OK;
    if (now->size == locked->as_left.size) {
        uint64_t digest;
        BT_TRY(bt_tail_digest(locked->file, locked->settings->format, now->size, &digest, err));
        if (digest == locked->tail_digest) return BATTEN_OK;
    }
    return bt_fail(err, BATTEN_STALE, "another program changed it under its writer");
}

static batten_status check_path(const bt_locked_file *locked, batten_error *err) {
    if (!locked->is_known) return BATTEN_OK;
    batten_file_info now;
    BT_TRY(bt_path_identify(locked->settings->filesystem, locked->settings->path, &now, err));
    return check_undisturbed(locked, &now, err);
}

batten_status bt_locked_file_check_content(const bt_locked_file *locked, batten_error *err) {
    if (!locked->is_known) return BATTEN_OK;
    batten_file_info now;
    BT_TRY(bt_file_info(locked->file, &now, err));
    return check_undisturbed(locked, &now, err);
}

batten_status bt_locked_file_begin_change(bt_locked_file *locked, batten_error *err) {
    if (!locked->is_changing) BT_TRY(check_path(locked, err));
    locked->is_changing = true;
    return BATTEN_OK;
}

void bt_locked_file_end_change(bt_locked_file *locked) {
    locked->is_changing = false;
    locked->is_known = locked->file && !is_whole(locked) &&
                       bt_file_identify(locked->file, &locked->as_left, NULL) == BATTEN_OK &&
                       bt_tail_digest(locked->file, locked->settings->format, locked->as_left.size,
                                      &locked->tail_digest, NULL) == BATTEN_OK;
}

batten_status bt_locked_file_need_temporary(bt_locked_file *locked, batten_error *err) {
    if (locked->temporary) return BATTEN_OK;
    batten_status status =
        bt_temporary_create_as(locked->settings->filesystem, locked->temporary_path,
                               locking_of(locked), &locked->temporary, err);
    if (status == BATTEN_LOCKED) return bt_fail(err, status, "another writer has it open");
    BT_TRY(status);
    return locked->file ? bt_file_copy_permissions(locked->temporary, locked->file, err)
                        : BATTEN_OK;
}

void bt_locked_file_remove_temporary(bt_locked_file *locked) {
    if (!locked->temporary) return;
    (void)bt_path_remove(locked->temporary->filesystem, locked->temporary->path, NULL);
    bt_release(locked->temporary);
    locked->temporary = NULL;
}

batten_status bt_locked_file_replace(bt_locked_file *locked, batten_error *err) {
    bt_settings *settings = locked->settings;
    BT_TRY(check_path(locked, err));
    BT_TRY(bt_file_rename(locked->temporary, settings->path, locked->file != NULL, err));
    bt_release(locked->file);
    locked->file = locked->temporary;
    locked->temporary = NULL;
    return bt_name_barrier(&settings->durability, settings->filesystem, settings->path, err);
}

static batten_status lock_file(bt_locked_file *locked, batten_error *err) {
    return bt_open_locked_as(locked->settings->filesystem, locked->settings->path,
                             locking_of(locked), &locked->file, err);
}

batten_status bt_locked_file_open(bt_locked_file *locked, batten_error *err) {
    locked->temporary_path = bt_temporary_path(locked->settings->path);
    if (!locked->temporary_path) return bt_no_memory(err);
    BT_TRY(lock_file(locked, err));
    if (locked->file) {
        (void)bt_temporary_sweep(locked->settings->filesystem, locked->temporary_path, NULL);
        return BATTEN_OK;
    }
    BT_TRY(bt_locked_file_need_temporary(locked, err));
    /* The temporary is free again once another writer has renamed it into place. */
    BT_TRY(lock_file(locked, err));
    if (locked->file) bt_locked_file_remove_temporary(locked);
    return BATTEN_OK;
}

void bt_locked_file_free(bt_locked_file *locked) {
    bt_release(locked->temporary);
    bt_release(locked->file);
    bt_free(locked->temporary_path);
}
