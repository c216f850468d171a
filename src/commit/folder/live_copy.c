#include "commit/folder/live_copy.h"

#include <inttypes.h>

#include "commit/folder/contents.h"
#include "format_api/fault.h"

/* A commit may have thousands of parts, and each look may be a request to a server. */
enum { MAX_PARTS_LOOKED_AT = 16 };

static batten_status has_newest_parts(const bt_log *log, const bt_manifest *manifest, bool *out,
                                      batten_error *err) {
    const bt_part *newest = manifest->newest;
    *out = true;
    if (!newest || !manifest->is_complete || log->is_plain) return BATTEN_OK;
    /* On its store, an object log is no copy, and asking would cost each reader a request. */
    if (log->is_of_objects && !log->durability && bt_is_remote(log->filesystem)) return BATTEN_OK;
    BT_TRY(bt_folder_has_file(log->filesystem, log->folder, newest->file, out, err));
    size_t count = BT_MIN(manifest->segment_count, MAX_PARTS_LOOKED_AT);
    for (size_t i = manifest->segment_count - count; i < manifest->segment_count && *out; i++) {
        const bt_part *part = manifest->segments[i].part;
        if (part != newest && part->version == newest->version)
            BT_TRY(bt_folder_has_file(log->filesystem, log->folder, part->file, out, err));
    }
    return BATTEN_OK;
}

/* Finds the commits at the log's end of which none has all its parts. */
typedef struct search {
    bt_contents contents;
    int64_t last_whole; /* The version before those commits. */
    int64_t skipped;    /* How many they are. */
    bool removes_rows, replaces_parts;
} search;

static batten_status note_commit(void *context, const bt_commit *commit, bt_effect effect,
                                 batten_error *err) {
    (void)err;
    search *state = context;
    bool lacks_part = false;
    for (size_t i = 0; i < bt_commit_part_count(commit) && !lacks_part; i++)
        lacks_part = !bt_contents_find(&state->contents, bt_commit_part(commit, i)->file);
    bool replaces_parts = commit->drop > 0 || commit->is_rewrite;
    bool touches_no_part = commit->parts.size == 0 && !replaces_parts;
    if (lacks_part || (touches_no_part && state->skipped > 0)) {
        state->skipped++;
        state->removes_rows |= effect.removed > 0;
        state->replaces_parts |= replaces_parts;
    } else {
        *state = (search){state->contents, .last_whole = commit->version};
    }
    return BATTEN_OK;
}

static batten_status add_warning(const bt_log *log, const search *state, bt_manifest *prefix,
                                 batten_error *err) {
    bt_vec text = {0};
    bt_vec_printf(&text,
                  "%s: the parts of its last %" PRId64 " commit%s are missing, as in a copy that "
                  "was taken while it was written; it holds the %" PRId64 " rows before them",
                  log->folder, state->skipped, state->skipped == 1 ? "" : "s", prefix->rows);
    return bt_vec_to_text(&text, &prefix->warning, err);
}

/* Then the manifest is older than the folder, not newer, and later commits took the parts away. */
static bool has_later_part(const bt_contents *contents, const bt_manifest *manifest) {
    for (size_t i = 0; i < bt_contents_count(contents); i++) {
        bt_part_name name;
        if (bt_part_name_parse(bt_contents_at(contents, i)->file, &name) &&
            name.version > manifest->version) {
            return true;
        }
    }
    return false;
}

static batten_status find_prefix(bt_log *log, const bt_manifest *manifest, search *state,
                                 bt_manifest **out, batten_error *err) {
    bt_replay whole = {.visit = note_commit, .context = state}, prefix = {.has_limit = true};
    const bt_part *missing;
    batten_status status;
    BT_TRY_OR_DONE(bt_log_replay(log, &whole, err));
    if (whole.manifest->position.digest != manifest->position.digest || state->skipped == 0 ||
        state->removes_rows) {
        goto done;
    }
    prefix.limit = state->last_whole;
    BT_TRY_OR_DONE(bt_log_load(log, &prefix, err));
    /* With nothing left of what was merged, the merged part is far likelier lost than not copied.
     */
    if (state->replaces_parts && prefix.manifest->rows == 0) goto done;
    BT_TRY_OR_DONE(bt_contents_match(&state->contents, prefix.manifest, &missing, err));
    if (missing) goto done;
    BT_TRY_OR_DONE(add_warning(log, state, prefix.manifest, err));
    *out = bt_retain(prefix.manifest);
done:
    bt_release(whole.manifest);
    bt_release(prefix.manifest);
    return status;
}

batten_status bt_live_copy_prefix(bt_log *log, const bt_manifest *manifest, bt_manifest **out,
                                  batten_error *err) {
    *out = NULL;
    bool is_whole, has_writer;
    BT_TRY(has_newest_parts(log, manifest, &is_whole, err));
    if (is_whole) return BATTEN_OK;
    BT_TRY(bt_log_has_moved(log, manifest, &has_writer, err));
    if (has_writer) return BATTEN_OK;
    search state = {.last_whole = -1};
    batten_error failure;
    batten_status status =
        bt_contents_list(log->filesystem, log->folder, &state.contents, &failure);
    /* A manifest can be read where its folder cannot be listed. */
    if (status == BATTEN_OK && !has_later_part(&state.contents, manifest)) {
        status = find_prefix(log, manifest, &state, out, &failure);
    } else if (status == BATTEN_UNSUPPORTED) {
        status = BATTEN_OK;
    }
    bt_contents_free(&state.contents);
    return bt_pass_on(status, &failure, err);
}

batten_status bt_live_copy_restore(const bt_manifest *manifest, const bt_manifest *prefix,
                                   bt_commit *commit, batten_error *err) {
    commit->kind = BT_COMMIT_RESTORE;
    bool only_drops = bt_manifest_starts_with(manifest, prefix);
    commit->keep = only_drops ? prefix->segment_count : 0;
    commit->drop = manifest->segment_count - commit->keep;
    if (!only_drops) return bt_commit_add_all(commit, prefix, err);
    commit->schema = bt_retain(prefix->schema);
    commit->partition_by = bt_retain(prefix->partition_by);
    return BATTEN_OK;
}
