#include "commit/folder/folder.h"

#include <time.h>

#include "codec/checksum.h"
#include "commit/folder/checkpoint.h"
#include "commit/folder/contents.h"
#include "commit/folder/live_copy.h"

static bt_replay replay_of(bt_folder *folder) {
    return (bt_replay){folder->manifest, &folder->keys};
}

/* Within a turn. */
static batten_status catch_up(bt_folder *folder, batten_error *err) {
    bt_replay replay = replay_of(folder);
    BT_TRY(folder->log->ops->read_since(folder->log, &replay, err));
    if (!replay.is_cut_off) return BATTEN_OK;
    /* Going on would reuse the numbers of acknowledged commits. */
    return bt_fail(err, BATTEN_STALE, "%s: it was cut or replaced while this writer was open",
                   folder->log->path);
}

static int64_t microseconds_since_1970(void) {
    struct timespec now;
    return timespec_get(&now, TIME_UTC) ? (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000 : 0;
}

/* The same rows, written whole again, get the same term, so their handles stay valid. */
static uint64_t term_of_content(const bt_stage *stage) {
    uint64_t hash = 0;
    for (size_t i = 0; i < bt_stage_count(stage); i++) {
        const bt_staged_part *staged = bt_stage_part(stage, i);
        hash = bt_hash(staged->partition, strlen(staged->partition), hash);
        hash = bt_hash(staged->description.sha256, BT_SHA256_SIZE, hash);
    }
    return bt_term_of_hash(hash);
}

/* A term must stand for one history of rows, so it goes on only while nobody else changes them. */
static batten_status choose_term(const bt_folder *folder, const bt_stage *stage, bt_commit *commit,
                                 batten_error *err) {
    const bt_last_changes *last = &folder->manifest->last;
    switch (commit->kind) {
    case BT_COMMIT_COMPACT:
    case BT_COMMIT_MERGE:
    case BT_COMMIT_SWEEP:
    case BT_COMMIT_UPDATE_METADATA: return BATTEN_OK;
    case BT_COMMIT_WRITE: commit->term = term_of_content(stage); return BATTEN_OK;
    case BT_COMMIT_APPEND:
        if (last->rows == folder->append_version && last->edit < last->rows)
            commit->term = folder->append_term;
        break;
    default: break;
    }
    return commit->term != BT_NO_TERM ? BATTEN_OK : bt_term_draw(&commit->term, err);
}

/* Lists the files of the parts that the commit drops, each with a NUL after it. */
static batten_status list_dropped(const bt_manifest *manifest, const bt_commit *commit, bt_vec *out,
                                  batten_error *err) {
    const bt_pair *replaced = BT_VEC_ITEMS(&commit->replaced, bt_pair);
    size_t count = commit->is_rewrite ? BT_VEC_COUNT(&commit->replaced, bt_pair) : commit->drop;
    for (size_t i = 0; i < count && commit->kind != BT_COMMIT_RESTORE; i++) {
        const bt_segment *segment =
            &manifest->segments[commit->is_rewrite ? (size_t)replaced[i].first : commit->keep + i];
        const char *file = segment->part->file;
        /* A part with a name that Batten does not give is someone else's file. */
        if (segment->part_row == 0 && bt_part_name_parse(file, &(bt_part_name){0}))
            bt_vec_append(out, file, strlen(file) + 1);
    }
    return bt_vec_check(out, err);
}

/* Removes the part, and the partitions that it leaves empty. What stays goes in a later sweep. */
static void remove_part(const bt_log *log, const char *file) {
    char *path = bt_path_join(log->folder, file);
    if (!path) return;
    char *inner = path + strlen(path) - strlen(file);
    bool is_removed = bt_path_remove(log->filesystem, path, NULL) == BATTEN_OK;
    is_removed &= !bt_is_object_store(log->filesystem); /* Its folders go with their objects. */
    for (char *slash; is_removed && (slash = strrchr(inner, '/'));) {
        *slash = '\0';
        is_removed = bt_folder_remove_if_empty(log->filesystem, path);
    }
    bt_free(path);
}

/* Steps 3 to 5, once. Unless the writer has caught up, only a commit that wins settles anything:
 * a conflict or a repeated key may be gone from the latest manifest. */
static batten_status attempt(bt_folder *folder, bt_stage *stage, bt_commit_preparer prepare,
                             void *context, bool has_caught_up, bool *is_over, batten_error *err) {
    bt_log *log = folder->log;
    const bt_manifest *manifest = folder->manifest;
    bt_commit commit = {manifest->version + 1, .keep = manifest->segment_count};
    bt_replay replay = replay_of(folder);
    bt_vec dropped = {0};
    bool is_wanted = true;
    batten_status status =
        prepare(context, &commit, &is_wanted, has_caught_up ? err : &(batten_error){0});
    *is_over = has_caught_up && !is_wanted;
    if (status != BATTEN_OK && !has_caught_up) {
        status = BATTEN_OK;
        is_wanted = false;
    }
    if (status != BATTEN_OK || !is_wanted) goto done;
    commit.time = microseconds_since_1970();
    BT_TRY_OR_DONE(choose_term(folder, stage, &commit, err));
    BT_TRY_OR_DONE(list_dropped(manifest, &commit, &dropped, err));
    BT_TRY_OR_DONE(log->ops->try_commit(log, &replay, &commit, stage, is_over, err));
    if (*is_over && commit.kind == BT_COMMIT_APPEND) {
        folder->append_version = commit.version;
        folder->append_term = commit.term;
    }
    const char *files = (const char *)dropped.data;
    for (size_t at = 0; *is_over && at < dropped.size; at += strlen(files + at) + 1)
        remove_part(log, files + at);
done:
    bt_vec_free(&dropped);
    bt_commit_free(&commit);
    return status;
}

static batten_status commit_in_turn(bt_folder *folder, bt_stage *stage, bt_commit_preparer prepare,
                                    void *context, batten_error *err) {
    bool is_over = false;
    if (folder->log->is_uncontended && bt_stage_count(stage) > 0)
        BT_TRY(attempt(folder, stage, prepare, context, false, &is_over, err));
    while (!is_over) {
        BT_TRY(catch_up(folder, err));
        BT_TRY(attempt(folder, stage, prepare, context, true, &is_over, err));
    }
    return BATTEN_OK;
}

static batten_status prepare_restore(void *context, bt_commit *commit, bool *is_wanted,
                                     batten_error *err) {
    bt_folder *folder = context;
    bt_manifest *prefix;
    BT_TRY(bt_live_copy_prefix(folder->log, folder->manifest, &prefix, err));
    *is_wanted = prefix != NULL;
    if (!prefix) return BATTEN_OK;
    batten_status status = bt_live_copy_restore(folder->manifest, prefix, commit, err);
    if (status == BATTEN_OK) bt_log_warn(folder->log, "%s", prefix->warning);
    bt_release(prefix);
    return status;
}

static batten_status resume(bt_folder *folder, batten_error *err) {
    bt_log *log = folder->log;
    BT_TRY(log->ops->create(log, NULL, err));
    BT_TRY(log->ops->begin_turn(log, err));
    batten_status status = commit_in_turn(folder, &(bt_stage){0}, prepare_restore, folder, err);
    if (status == BATTEN_OK) status = log->ops->sweep(log, folder->manifest, err);
    log->ops->end_turn(log);
    folder->is_resumed = status == BATTEN_OK;
    return status;
}

batten_status bt_folder_catch_up(bt_folder *folder, batten_error *err) {
    bt_log *log = folder->log;
    if (!folder->is_resumed) return resume(folder, err);
    BT_TRY(log->ops->begin_turn(log, err));
    batten_status status = catch_up(folder, err);
    log->ops->end_turn(log);
    return status;
}

batten_status bt_folder_open(bt_folder *folder, batten_error *err) {
    bt_log *log = folder->log;
    if (!log->exists) {
        BT_TRY(bt_manifest_new(log->path, &folder->manifest, err));
        return log->writes_whole ? BATTEN_OK : resume(folder, err);
    }
    bt_replay replay = {.keys = &folder->keys};
    batten_status status = bt_log_load(log, &replay, err);
    folder->manifest = replay.manifest;
    return status == BATTEN_OK ? resume(folder, err) : status;
}

void bt_folder_free(bt_folder *folder) {
    bt_release(folder->log);
    bt_release(folder->manifest);
    bt_keys_free(&folder->keys);
    *folder = (bt_folder){0};
}

void bt_folder_checkpoint(bt_folder *folder) {
    bt_manifest *manifest = folder->manifest;
    bool would_help = folder->log->wants_checkpoint || bt_checkpoint_would_help(manifest);
    if (!would_help || manifest->position.is_within_line) return;
    bt_vec text = {0};
    if (bt_checkpoint_print(manifest, &folder->keys, &text, NULL) == BATTEN_OK)
        (void)folder->log->ops->write_checkpoint(folder->log, bt_vec_bytes(&text), NULL);
    bt_vec_free(&text);
    manifest->load_cost = manifest->part_count; /* A failure is not retried at every commit. */
}

batten_status bt_folder_commit(bt_folder *folder, bt_stage *stage, bt_commit_preparer prepare,
                               void *context, batten_error *err) {
    bt_log *log = folder->log;
    if (!folder->is_resumed) BT_TRY(resume(folder, err));
    BT_TRY(log->ops->begin_turn(log, err));
    batten_status status = commit_in_turn(folder, stage, prepare, context, err);
    log->ops->end_turn(log);
    bool is_due = log->is_of_objects ? log->wants_checkpoint
                                     : bt_checkpoint_is_due(folder->manifest, &folder->keys);
    if (status == BATTEN_OK && is_due) bt_folder_checkpoint(folder);
    return status;
}
