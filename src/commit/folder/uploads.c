#include "commit/folder/uploads.h"

#include <inttypes.h>

#include "commit/folder/contents.h"
#include "commit/folder/objects.h"
#include "commit/folder/place.h"
#include "io/spool.h"

batten_status bt_spool_part(bt_log *log, bt_stage *stage, bt_file **out, batten_error *err) {
    (void)log;
    size_t last = bt_stage_count(stage) - 1;
    bt_staged_part *part = bt_stage_part(stage, last);
    const bt_file *previous = last > 0 ? part[-1].spool : NULL;
    BT_TRY(bt_spool_open(previous, "a part that waits in TMPDIR for its upload", out, err));
    part->spool = bt_retain(*out);
    return BATTEN_OK;
}

static batten_status upload_part(const bt_log *log, bt_staged_part *staged, const char *file,
                                 batten_error *err) {
    char *path = bt_path_join(log->folder, file);
    if (!path) return bt_no_memory(err);
    bool is_there = staged->path && strcmp(staged->path, path) == 0;
    if (staged->path && !is_there) (void)bt_path_remove(log->filesystem, staged->path, NULL);
    bt_free(staged->path);
    staged->path = path;
    return is_there ? BATTEN_OK : bt_object_put_file(log, file, staged->spool, err);
}

batten_status bt_upload_parts(const bt_log *log, const bt_manifest *manifest, bt_stage *stage,
                              bt_commit *commit, batten_error *err) {
    if (bt_stage_count(stage) == 0) return BATTEN_OK;
    bt_part_name *name = &stage->upload_name;
    if (name->token == 0 || manifest->last.sweep >= name->version) { /* Invariant O3. */
        name->version = commit->version;
        BT_TRY(bt_term_draw(&name->token, err));
    }
    batten_status status = bt_name_parts(stage, *name, commit, err);
    for (size_t i = 0; i < bt_stage_count(stage) && status == BATTEN_OK; i++)
        status = upload_part(log, bt_stage_part(stage, i), bt_commit_part(commit, i)->file, err);
    if (status != BATTEN_OK) name->token = 0;
    return status;
}

typedef struct sweeping {
    const bt_folder *folder;
    bt_contents contents;
    bt_vec unlisted; /* The index of each in `contents`. */
    bt_vec added; /* The same, of the unlisted parts that commits added since the last restore. */
    bool has_read_history;
} sweeping;

/* A part at another depth than the partitions', or beside another log, is another folder's. */
static batten_status is_own_part(const sweeping *state, const char *file, bool *out,
                                 batten_error *err) {
    const batten_schema *keys = state->folder->manifest->partition_by;
    size_t depth = 0;
    for (const char *letter = file; *letter; letter++) depth += *letter == '/';
    *out = depth == (keys ? keys->child_count : 0);
    for (const char *slash = strchr(file, '/'); *out && slash; slash = strchr(slash + 1, '/')) {
        bt_vec text = {0};
        char *log;
        bt_vec_printf(&text, "%.*s/" BT_OBJECT_LOG_NAME, (int)(slash - file), file);
        BT_TRY(bt_vec_to_text(&text, &log, err));
        *out = !bt_contents_find(&state->contents, log);
        bt_free(log);
    }
    return BATTEN_OK;
}

static batten_status find_unlisted(sweeping *state, batten_error *err) {
    const bt_manifest *manifest = state->folder->manifest;
    for (size_t i = 0; i < manifest->segment_count; i++) {
        const char *file = manifest->segments[i].part->file;
        bt_folder_entry *entry = bt_contents_find(&state->contents, file);
        if (entry) entry->is_listed = true;
    }
    state->unlisted.size = 0;
    for (size_t i = 0; i < bt_contents_count(&state->contents); i++) {
        const bt_folder_entry *entry = bt_contents_at(&state->contents, i);
        bt_part_name name;
        bool is_own;
        if (entry->is_listed || !bt_part_name_parse(entry->file, &name) || name.token == 0)
            continue;
        BT_TRY(is_own_part(state, entry->file, &is_own, err));
        if (!is_own) continue;
        /* The log was read after the listing, so no writer can have known a later commit. */
        if (name.version > manifest->version + 1) {
            return bt_corrupt(err,
                              "%s: it lacks commits %" PRId64
                              " and later, whose parts exist; `batten recover` can salvage them",
                              manifest->path, manifest->version + 1);
        }
        bt_vec_append(&state->unlisted, &i, sizeof i);
    }
    return bt_vec_check(&state->unlisted, err);
}

/* What a restore drops was missing, not unwanted. If a slow copy has brought it since, it stays. */
static batten_status spare_late_parts(void *context, const bt_commit *commit, bt_effect effect,
                                      batten_error *err) {
    (void)effect;
    sweeping *state = context;
    while (commit->kind == BT_COMMIT_RESTORE && state->added.size > 0) {
        size_t last = BT_VEC_COUNT(&state->added, size_t) - 1;
        bt_folder_entry *entry =
            bt_contents_at(&state->contents, BT_VEC_ITEMS(&state->added, size_t)[last]);
        state->added.size -= sizeof last;
        entry->is_listed = true;
        bt_log_warn(state->folder->log,
                    "'%s' is unlisted but kept, since it may hold rows that were given up as "
                    "missing from a copy",
                    entry->file);
    }
    for (size_t i = 0; i < bt_commit_part_count(commit); i++) {
        bt_folder_entry *entry =
            bt_contents_find(&state->contents, bt_commit_part(commit, i)->file);
        if (!entry || entry->is_listed) continue;
        size_t index = (size_t)(entry - bt_contents_at(&state->contents, 0));
        bt_vec_append(&state->added, &index, sizeof index);
    }
    return bt_vec_check(&state->added, err);
}

static batten_status prepare_sweep(void *context, bt_commit *commit, bool *is_wanted,
                                   batten_error *err) {
    sweeping *state = context;
    BT_TRY(find_unlisted(state, err));
    if (state->unlisted.size > 0 && !state->has_read_history) {
        bt_replay history = {.visit = spare_late_parts, .context = state};
        batten_status status = bt_log_replay(state->folder->log, &history, err);
        bt_release(history.manifest);
        BT_TRY(status);
        state->has_read_history = true;
        BT_TRY(find_unlisted(state, err));
    }
    commit->kind = BT_COMMIT_SWEEP;
    *is_wanted = state->unlisted.size > 0;
    return BATTEN_OK;
}

batten_status bt_remove_unlisted_parts(bt_folder *folder, batten_error *err) {
    const bt_log *log = folder->log;
    if (!log->is_of_objects || !folder->manifest->schema) return BATTEN_OK;
    sweeping state = {folder};
    batten_status status;
    BT_TRY_OR_DONE(bt_contents_list(log->filesystem, log->folder, &state.contents, err));
    BT_TRY_OR_DONE(bt_folder_commit(folder, &(bt_stage){0}, prepare_sweep, &state, err));
    for (size_t i = 0; i < BT_VEC_COUNT(&state.unlisted, size_t) && status == BATTEN_OK; i++) {
        size_t index = BT_VEC_ITEMS(&state.unlisted, size_t)[i];
        char *path = bt_path_join(log->folder, bt_contents_at(&state.contents, index)->file);
        status = path ? bt_path_remove(log->filesystem, path, err) : bt_no_memory(err);
        bt_free(path);
    }
done:
    bt_vec_free(&state.unlisted);
    bt_vec_free(&state.added);
    bt_contents_free(&state.contents);
    return status;
}
