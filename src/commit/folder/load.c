#include "commit/folder/load.h"

#include <inttypes.h>

#include "commit/folder/contents.h"
#include "commit/folder/live_copy.h"
#include "commit/folder/local_log.h"
#include "commit/folder/object_log.h"
#include "commit/folder/sweep.h"

static batten_status look_for(const batten_filesystem *filesystem, const char *folder,
                              const char *name, bt_log **out, batten_error *err) {
    BT_TRY(bt_local_log_new(filesystem, folder, name, out, err));
    return bt_local_log_look(*out, err);
}

/* Sets `*out` to the folder's object log, if a writer has started one. */
static batten_status look_for_objects(const batten_filesystem *filesystem, const char *folder,
                                      bt_log **out, batten_error *err) {
    bt_log *log = NULL;
    bool may_exist = true;
    batten_status status;
    *out = NULL;
    if (!bt_is_remote(filesystem))
        BT_TRY(bt_folder_has_file(filesystem, folder, BT_OBJECT_LOG_NAME, &may_exist, err));
    if (!may_exist) return BATTEN_OK;
    BT_TRY_OR_DONE(bt_object_log_new(filesystem, folder, &log, err));
    BT_TRY_OR_DONE(bt_object_log_look(log, err));
    if (log->exists) *out = bt_retain(log);
done:
    bt_release(log);
    return status;
}

batten_status bt_log_find(const batten_filesystem *filesystem, const char *folder, bt_log **out,
                          batten_error *err) {
    BT_TRY(look_for_objects(filesystem, folder, out, err));
    if (*out) return BATTEN_OK;
    bt_log *own = NULL, *plain = NULL;
    batten_status status = look_for(filesystem, folder, BT_MANIFEST_NAME, &own, err);
    if (status == BATTEN_OK && !own->exists)
        status = look_for(filesystem, folder, BT_PLAIN_MANIFEST_NAME, &plain, err);
    *out = status != BATTEN_OK ? NULL : bt_retain(plain && plain->exists ? plain : own);
    bt_release(own);
    bt_release(plain);
    return status;
}

batten_status bt_log_exists(const batten_filesystem *filesystem, const char *folder, bool *out,
                            batten_error *err) {
    bt_log *log;
    BT_TRY(bt_log_find(filesystem, folder, &log, err));
    *out = log->exists;
    bt_release(log);
    return BATTEN_OK;
}

batten_status bt_log_find_for_writing(const batten_filesystem *filesystem, const char *folder,
                                      bt_log **out, batten_error *err) {
    BT_TRY(bt_log_find(filesystem, folder, out, err));
    if (!bt_is_object_store(filesystem) || (*out)->is_of_objects || (*out)->is_plain)
        return BATTEN_OK;
    bool has_manifest = (*out)->exists;
    bt_release(*out);
    BT_TRY(bt_object_log_new(filesystem, folder, out, err));
    (*out)->exists = has_manifest;
    return BATTEN_OK;
}

batten_status bt_no_versions(const batten_filesystem *filesystem, const char *path,
                             batten_error *err) {
    batten_file_info info;
    BT_TRY(bt_path_info(filesystem, path, &info, NULL, err));
    return bt_fail(err, BATTEN_UNSUPPORTED, "%s: only a folder with a manifest has versions", path);
}

/* The log that the manifest was read from, or the object log that has continued it since. */
static batten_status log_of(const batten_filesystem *filesystem, const bt_manifest *manifest,
                            bt_log **out, batten_error *err) {
    char *folder = bt_path_folder(manifest->path);
    *out = NULL;
    if (!folder) return bt_in_file(bt_no_memory(err), manifest->path, err);
    batten_status status = BATTEN_OK;
    if (bt_manifest_is_of_objects(manifest)) {
        status = bt_object_log_new(filesystem, folder, out, err);
    } else if (!bt_manifest_is_plain(manifest)) {
        status = look_for_objects(filesystem, folder, out, err);
    }
    if (status == BATTEN_OK && !*out)
        status = bt_local_log_new(filesystem, folder, bt_path_name(manifest->path), out, err);
    bt_free(folder);
    return bt_in_file(status, manifest->path, err);
}

/* What readers take the folder to be, when `manifest` is all of its log. */
static batten_status view_of(bt_log *log, const bt_manifest *manifest, bt_manifest **out,
                             batten_error *err) {
    /* Comparing the log with the folder's contents takes a listing, which the manifest exists to
     * avoid. So it is done only if the log has no commits. */
    if (manifest->version < 0) BT_TRY(bt_check_log_end(log, manifest, err));
    BT_TRY(bt_live_copy_prefix(log, manifest, out, err));
    if (!*out) *out = bt_retain(manifest);
    return BATTEN_OK;
}

static batten_status load_latest(bt_log *log, bt_manifest **out, batten_error *err) {
    bt_replay replay = {0};
    batten_status status = bt_log_load(log, &replay, err);
    if (status == BATTEN_OK) status = view_of(log, replay.manifest, out, err);
    bt_release(replay.manifest);
    return bt_in_file(status, log->folder, err);
}

batten_status bt_manifest_open(const batten_filesystem *filesystem, const char *folder,
                               bt_manifest **out, batten_error *err) {
    *out = NULL;
    bt_log *log;
    BT_TRY(bt_log_find(filesystem, folder, &log, err));
    batten_status status = log->exists ? load_latest(log, out, err) : BATTEN_OK;
    bt_release(log);
    return status;
}

static batten_status load_version(bt_log *log, const bt_manifest *latest, int64_t version,
                                  bt_manifest **out, batten_error *err) {
    bt_replay replay = {.has_limit = true, .limit = version};
    batten_status status = BATTEN_OK;
    if (version >= 0 && version < latest->version) status = bt_log_load(log, &replay, err);
    const bt_manifest *found = replay.manifest ? replay.manifest : latest;
    if (status == BATTEN_OK && (version < 0 || found->version != version)) {
        status = bt_fail(err, BATTEN_STALE, "it has no version %" PRId64 "; its latest is %" PRId64,
                         version, latest->version);
    } else if (status == BATTEN_OK && !bt_manifest_keeps_rows(found, latest)) {
        status = bt_fail(err, BATTEN_STALE,
                         "rows or columns of version %" PRId64 " have been removed since", version);
    }
    if (status == BATTEN_OK) *out = bt_retain(found);
    bt_release(replay.manifest);
    return bt_in_file(status, log->folder, err);
}

batten_status bt_manifest_open_at(const batten_filesystem *filesystem, const char *folder,
                                  int64_t version, bt_manifest **out, batten_error *err) {
    *out = NULL;
    bt_log *log;
    BT_TRY(bt_log_find(filesystem, folder, &log, err));
    bt_manifest *latest = NULL;
    batten_status status =
        log->exists ? load_latest(log, &latest, err) : bt_no_versions(filesystem, folder, err);
    if (latest) status = load_version(log, latest, version, out, err);
    bt_release(latest);
    bt_release(log);
    return status;
}

/* Replays what follows `previous` into a copy of it. The caller releases that, on failure too. */
static batten_status read_on(bt_log *log, const bt_manifest *previous, bt_replay *replay,
                             batten_error *err) {
    BT_TRY(bt_manifest_copy(previous, &replay->manifest, err));
    replay->manifest->is_refreshed = true;
    replay->manifest->refreshed_from = previous->position;
    return log->ops->read_since(log, replay, err);
}

batten_status bt_manifest_refresh(const batten_filesystem *filesystem, const bt_manifest *previous,
                                  bt_manifest **out, batten_error *err) {
    *out = NULL;
    bt_log *log;
    BT_TRY(log_of(filesystem, previous, &log, err));
    bt_replay replay = {0};
    bt_manifest *later = NULL;
    batten_status status;
    BT_TRY_OR_DONE(read_on(log, previous, &replay, err));
    if (replay.is_cut_off) {
        BT_TRY_OR_DONE(load_latest(log, &later, err));
    } else if (replay.manifest->version != previous->version || previous->version < 0) {
        BT_TRY_OR_DONE(view_of(log, replay.manifest, &later, err));
    }
    bool is_new = later && (later->position.digest != previous->position.digest ||
                            (replay.is_cut_off && later->position.size != previous->position.size));
    *out = bt_retain(is_new ? later : previous);
done:
    bt_release(later);
    bt_release(replay.manifest);
    bt_release(log);
    return bt_in_file(status, previous->path, err);
}

batten_status bt_part_check_listed(const batten_filesystem *filesystem, const bt_manifest *manifest,
                                   const bt_part *part, batten_error *err) {
    bt_log *log;
    BT_TRY(log_of(filesystem, manifest, &log, err));
    bt_replay replay = {0};
    batten_status status = read_on(log, manifest, &replay, err);
    bool is_listed = false;
    for (size_t i = 0; status == BATTEN_OK && i < replay.manifest->segment_count && !is_listed; i++)
        is_listed = strcmp(replay.manifest->segments[i].part->file, part->file) == 0;
    bt_release(replay.manifest);
    bt_release(log);
    if (status != BATTEN_OK || (is_listed && !replay.is_cut_off)) return status;
    return bt_fail(err, BATTEN_STALE, "%s: a writer merged or dropped '%s' meanwhile; try again",
                   manifest->path, part->file);
}
