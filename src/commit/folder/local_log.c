#include "commit/folder/local_log.h"

#include "base/interrupt.h"
#include "commit/folder/line.h"
#include "commit/folder/place.h"
#include "commit/folder/sweep.h"
#include "commit/staging.h"
#include "format_api/fault.h"

#define READ_SIZE (32 * BT_MIB)
#define FIRST_CHECKPOINT_READ (64 * BT_KIB)
/* A log this short is replayed sooner than a checkpoint is looked for. */
#define SHORT_LOG (4 * BT_KIB)

enum { FIRST_PAUSE = 50, LONGEST_PAUSE = 2000 }; /* In microseconds. */
enum { LOCK_TIMEOUT_SECONDS = 600 };

typedef struct local_log {
    bt_log base;
    bool is_short;
    bt_file *lock;         /* The log's file, during a turn. */
    batten_file_info seen; /* That file when this writer last knew all of it to be durable. */
} local_log;

/* Reads up to `size` more bytes of the file, from `offset` on. */
static batten_status read_more(const bt_file *file, uint64_t offset, size_t size, bt_vec *out,
                               size_t *done, batten_error *err) {
    *done = 0;
    uint8_t *into = bt_vec_extend(out, size);
    if (!into) return bt_no_memory(err);
    batten_status status = bt_file_read_some(file, offset, into, size, done, err);
    out->size -= size - *done;
    return status;
}

/* Replays the whole lines among the next `size` bytes, or all of them if the file ends there. */
static batten_status replay_chunk(const bt_file *file, uint64_t file_size, size_t size,
                                  bt_replay *replay, bool *is_last, batten_error *err) {
    const bt_log_position *position = &replay->manifest->position;
    size = position->last_size + BT_MIN(size, file_size - position->size);
    uint64_t start = position->size - position->last_size;
    bt_vec chunk = {0};
    size_t done;
    batten_status status = read_more(file, start, size, &chunk, &done, err);
    *is_last = done < size || start + done == file_size;
    batten_bytes text = bt_vec_bytes(&chunk);
    replay->is_cut_off = status == BATTEN_OK && !bt_skip_last_entry(position, &text);
    while (!*is_last && text.size > 0 && text.data[text.size - 1] != '\n') text.size--;
    if (status == BATTEN_OK && !replay->is_cut_off)
        status = bt_replay_lines(replay, text, *is_last, err);
    bt_vec_free(&chunk);
    return status;
}

static batten_status replay_file(const bt_file *file, bt_replay *replay, batten_file_info *info,
                                 batten_error *err) {
    const bt_log_position *position = &replay->manifest->position;
    BT_TRY(bt_file_info(file, info, err));
    replay->is_cut_off = info->size < position->size;
    bool is_last = false;
    for (size_t size = READ_SIZE; !is_last && !replay->is_cut_off && !replay->has_reached_limit;) {
        if (size > BT_MAX_LINE_SIZE) return bt_fail(err, BATTEN_LIMIT, "a line is over 1 GiB");
        uint64_t before = position->size;
        BT_TRY(replay_chunk(file, info->size, size, replay, &is_last, err));
        if (position->size == before) size *= 2;
    }
    return BATTEN_OK;
}

/* The file changed but did not grow, so it may have been overwritten before its last line. */
static batten_status check_unchanged(const local_log *log, bt_replay *replay, batten_error *err) {
    bt_replay again = {0};
    batten_file_info info;
    batten_error failure;
    BT_TRY(bt_manifest_new(log->base.path, &again.manifest, err));
    batten_status status = replay_file(log->lock, &again, &info, &failure);
    replay->is_cut_off = again.manifest->position.digest != replay->manifest->position.digest;
    bt_release(again.manifest);
    return bt_is_fault(status) ? BATTEN_OK : bt_pass_on(status, &failure, err);
}

/* Leaves the file durable and ending in a whole line. */
static batten_status read_in_turn(local_log *log, bt_replay *replay, batten_error *err) {
    bt_manifest *manifest = replay->manifest;
    batten_file_info info;
    BT_TRY(replay_file(log->lock, replay, &info, err));
    if (replay->is_cut_off || replay->has_reached_limit) return BATTEN_OK;
    if (info.size == log->seen.size && !manifest->is_torn) {
        if (info.size > 0 && info.modified_ns != log->seen.modified_ns)
            BT_TRY(check_unchanged(log, replay, err));
        if (!replay->is_cut_off) log->seen = info;
        return BATTEN_OK;
    }
    if (manifest->is_torn) BT_TRY(bt_file_truncate(log->lock, manifest->position.size, err));
    manifest->is_torn = false;
    /* Other writers' lines may be visible but not yet durable. Sync them first, or a power cut
     * could keep our line and lose one before it. */
    BT_TRY(bt_barrier(log->base.durability, log->lock, err));
    return bt_file_info(log->lock, &log->seen, err);
}

static batten_status read_since(bt_log *base, bt_replay *replay, batten_error *err) {
    local_log *log = (local_log *)base;
    if (log->lock) return bt_in_file(read_in_turn(log, replay, err), base->path, err);
    bt_file *file;
    BT_TRY(bt_file_open(base->filesystem, base->path, BATTEN_OPEN_READ, &file, err));
    batten_file_info info;
    batten_status status = replay_file(file, replay, &info, err);
    /* A read that races a writer who replaces a torn line can see half of each. */
    if (status == BATTEN_CORRUPT) status = replay_file(file, replay, &info, err);
    bt_release(file);
    return bt_in_file(status, base->path, err);
}

static batten_status read_checkpoint(bt_log *base, bool with_keys, bt_vec *out, batten_error *err) {
    if (((local_log *)base)->is_short || base->is_plain) return BATTEN_OK;
    char *path = bt_path_join(base->folder, BT_CHECKPOINT_NAME);
    if (!path) return bt_no_memory(err);
    bt_file *file;
    batten_status status = bt_file_open(base->filesystem, path, BATTEN_OPEN_READ, &file, err);
    bt_free(path);
    for (size_t size = FIRST_CHECKPOINT_READ, done; status == BATTEN_OK; size = out->size) {
        status = read_more(file, out->size, size, out, &done, err);
        if (done < size || out->size > BT_MAX_LINE_SIZE) break;
        if (!with_keys && memchr(out->data + out->size - done, '\n', done)) break;
    }
    bt_release(file);
    return status;
}

static batten_status write_checkpoint(bt_log *base, batten_bytes checkpoint, batten_error *err) {
    char *path = bt_path_join(base->folder, BT_CHECKPOINT_NAME);
    char *temporary = path ? bt_temporary_path(path) : NULL;
    bt_file *file = NULL, *model = NULL;
    batten_status status;
    BT_TRY_OR_DONE(temporary ? BATTEN_OK : bt_no_memory(err));
    BT_TRY_OR_DONE(bt_file_open(base->filesystem, base->path, BATTEN_OPEN_READ, &model, err));
    BT_TRY_OR_DONE(
        bt_temporary_create_as(base->filesystem, temporary, BT_LOCK_IF_POSSIBLE, &file, err));
    BT_TRY_OR_DONE(bt_file_copy_permissions(file, model, err));
    BT_TRY_OR_DONE(bt_file_write(file, 0, checkpoint.data, checkpoint.size, err));
    status = bt_file_rename(file, path, true, err);
done:
    if (status != BATTEN_OK && file) (void)bt_path_remove(base->filesystem, file->path, NULL);
    bt_release(file);
    bt_release(model);
    bt_free(temporary);
    bt_free(path);
    return status;
}

batten_status bt_local_log_look(bt_log *log, batten_error *err) {
    batten_file_info info;
    BT_TRY(bt_path_info(log->filesystem, log->path, &info, &log->exists, err));
    ((local_log *)log)->is_short = info.size < SHORT_LOG;
    return BATTEN_OK;
}

/* An empty log would hide the rows of the parts, so it gets its name only once it is whole. */
static batten_status create_with(bt_log *log, const bt_commit *first, batten_error *err) {
    bt_vec line = {0};
    bt_stage stage = {0};
    bt_file *file = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_commit_print(first, &line, err));
    BT_TRY_OR_DONE(bt_line_seal(&line, 0, err));
    BT_TRY_OR_DONE(bt_stage_add(&stage, bt_text(""), BATTEN_FORMAT_AUTO, NULL, err));
    BT_TRY_OR_DONE(bt_create_temporary_part(log, &stage, &file, err));
    BT_TRY_OR_DONE(bt_file_write(file, 0, line.data, line.size, err));
    BT_TRY_OR_DONE(bt_barrier(log->durability, file, err));
    BT_TRY_OR_DONE(bt_file_rename(file, log->path, false, err));
    bt_stage_free(&stage);
done:
    bt_stage_discard(&stage, log->filesystem);
    bt_release(file);
    bt_vec_free(&line);
    return status;
}

static batten_status create(bt_log *log, const bt_commit *first, batten_error *err) {
    if (!log->exists) {
        bt_file *file = NULL;
        batten_error failure;
        batten_status status =
            first ? create_with(log, first, &failure)
                  : bt_file_open(log->filesystem, log->path, BATTEN_OPEN_CREATE, &file, &failure);
        bt_release(file);
        /* Another writer may have started the folder meanwhile. */
        if (status != BATTEN_IO || failure.system_errno != EEXIST)
            BT_TRY(bt_pass_on(status, &failure, err));
        log->exists = true;
    }
    return bt_name_barrier(log->durability, log->filesystem, log->path, err);
}

static batten_status begin_turn(bt_log *base, batten_error *err) {
    local_log *log = (local_log *)base;
    BT_ASSERT(!log->lock);
    bt_locking locking = base->writes_whole ? BT_LOCK_OR_LOCK_FILE : BT_LOCK_REQUIRED;
    int64_t give_up_at = bt_now_microseconds() + LOCK_TIMEOUT_SECONDS * INT64_C(1000000);
    for (int64_t pause = FIRST_PAUSE;; pause = BT_MIN(2 * pause, LONGEST_PAUSE)) {
        batten_status status =
            bt_open_locked_as(base->filesystem, base->path, locking, &log->lock, err);
        if (status == BATTEN_OK && !log->lock)
            return bt_fail(err, BATTEN_STALE, "%s: it was removed", base->path);
        if (status != BATTEN_LOCKED || bt_now_microseconds() > give_up_at) return status;
        BT_TRY(bt_pause(pause, err));
    }
}

static void end_turn(bt_log *base) {
    local_log *log = (local_log *)base;
    bt_release(log->lock);
    log->lock = NULL;
}

static batten_status finish_part(bt_log *log, bt_file *file, batten_error *err) {
    return bt_barrier(log->durability, file, err);
}

static batten_status append_line(local_log *log, const bt_manifest *manifest,
                                 const bt_commit *commit, bt_vec *line, batten_error *err) {
    if (manifest->position.is_within_line) bt_vec_append_byte(line, '\n');
    size_t start = line->size;
    BT_TRY(bt_commit_print(commit, line, err));
    BT_TRY(bt_line_seal(line, start, err));
    /* A line counts once it is whole, so a full disk is found while it can still be taken back. */
    uint64_t end = manifest->position.size;
    BT_TRY(bt_file_allocate(log->lock, end, line->size, err));
    return bt_switch(log->base.durability, log->lock, end, line->data, line->size, err);
}

static batten_status try_commit(bt_log *base, bt_replay *replay, bt_commit *commit, bt_stage *stage,
                                bool *has_won, batten_error *err) {
    local_log *log = (local_log *)base;
    BT_ASSERT(log->lock && log->seen.size == replay->manifest->position.size);
    bt_vec line = {0};
    batten_status status = bt_place_parts(base, replay->manifest, stage, commit, err);
    bool is_placed = status == BATTEN_OK;
    if (is_placed) status = append_line(log, replay->manifest, commit, &line, err);
    *has_won = status == BATTEN_OK;
    /* If the line's fate is unknown, only the log can tell whether the parts count. */
    if (*has_won || (is_placed && base->durability->is_broken)) bt_stage_free(stage);
    if (*has_won) {
        status = bt_replay_lines(replay, bt_vec_bytes(&line), true, err);
        if (status == BATTEN_OK) status = bt_file_info(log->lock, &log->seen, err);
        /* It is committed. If that cannot be taken in, the writer no longer knows the folder. */
        base->durability->is_broken |= status != BATTEN_OK;
    }
    bt_vec_free(&line);
    return status;
}

static void end_log(void *object) {
    end_turn(object);
    bt_log_end(object);
}

batten_status bt_local_log_new(const batten_filesystem *filesystem, const char *folder,
                               const char *name, bt_log **out, batten_error *err) {
    static const bt_log_ops ops = {
        .read_since = read_since,
        .read_checkpoint = read_checkpoint,
        .create = create,
        .begin_turn = begin_turn,
        .end_turn = end_turn,
        .create_part = bt_create_temporary_part,
        .finish_part = finish_part,
        .try_commit = try_commit,
        .sweep = bt_sweep,
        .write_checkpoint = write_checkpoint,
    };
    *out = bt_shared_new(sizeof(local_log), end_log);
    if (*out) **out = (bt_log){&ops, filesystem, bt_strdup(folder), bt_path_join(folder, name)};
    if (*out) (*out)->is_plain = strcmp(name, BT_PLAIN_MANIFEST_NAME) == 0;
    if (*out && (*out)->folder && (*out)->path) return BATTEN_OK;
    bt_release(*out);
    *out = NULL;
    return bt_in_file(bt_no_memory(err), folder, err);
}
