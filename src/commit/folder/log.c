#include "commit/folder/log.h"

#include "commit/folder/checkpoint.h"
#include "format_api/fault.h"

void bt_log_end(bt_log *log) {
    bt_free(log->folder);
    bt_free(log->path);
}

void bt_log_warn(const bt_log *log, const char *format, ...) {
    if (!log->warn) return;
    batten_error warning;
    va_list arguments;
    va_start(arguments, format);
    bt_error_vset(&warning, BATTEN_OK, format, arguments);
    va_end(arguments);
    log->warn(log->warn_context, warning.message);
}

batten_status bt_log_replay(bt_log *log, bt_replay *replay, batten_error *err) {
    BT_TRY(bt_manifest_new(log->path, &replay->manifest, err));
    return log->ops->read_since(log, replay, err);
}

/* Leaves the replay's manifest NULL if there is no checkpoint to start from. */
static batten_status load_checkpoint(bt_log *log, bt_replay *replay, batten_error *err) {
    bt_vec text = {0};
    batten_error failure;
    batten_status status = log->ops->read_checkpoint(log, replay->keys != NULL, &text, &failure);
    if (status == BATTEN_OK && text.size > 0)
        status = bt_manifest_new(log->path, &replay->manifest, &failure);
    if (replay->manifest)
        status = bt_checkpoint_parse(bt_vec_bytes(&text), replay->manifest, replay->keys, &failure);
    bt_vec_free(&text);
    if (status == BATTEN_OK && replay->manifest &&
        !(replay->has_limit && replay->manifest->version > replay->limit)) {
        return BATTEN_OK;
    }
    bt_release(replay->manifest);
    replay->manifest = NULL;
    bool stops = status == BATTEN_NO_MEMORY || status == BATTEN_INTERRUPTED;
    return stops ? bt_in_file(bt_pass_on(status, &failure, err), log->path, err) : BATTEN_OK;
}

batten_status bt_log_load(bt_log *log, bt_replay *replay, batten_error *err) {
    BT_ASSERT(!replay->manifest && !replay->visit);
    BT_TRY(load_checkpoint(log, replay, err));
    if (replay->manifest) {
        BT_TRY(log->ops->read_since(log, replay, err));
        if (!replay->is_cut_off) return BATTEN_OK;
        bt_release(replay->manifest);
        replay->is_cut_off = false;
    }
    if (replay->keys) bt_keys_free(replay->keys);
    return bt_log_replay(log, replay, err);
}

batten_status bt_log_has_moved(bt_log *log, const bt_manifest *manifest, bool *out,
                               batten_error *err) {
    bt_replay replay = {.has_limit = true, .limit = manifest->version};
    BT_TRY(bt_manifest_copy(manifest, &replay.manifest, err));
    batten_status status = log->ops->read_since(log, &replay, err);
    *out = replay.is_cut_off || replay.has_reached_limit;
    bt_release(replay.manifest);
    return status;
}
