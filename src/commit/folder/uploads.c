#include "commit/folder/uploads.h"

#include <inttypes.h>
#include <stdlib.h>

#include "commit/folder/contents.h"
#include "commit/folder/objects.h"
#include "commit/folder/place.h"
#include "commit/folder/sweep.h"
#include "format_api/fault.h"
#include "io/spool.h"

enum { TOKEN_DIGITS = 16 };

batten_status bt_spool_part(bt_log *log, bt_stage *stage, bt_file **out, batten_error *err) {
    (void)log;
    size_t last = bt_stage_count(stage) - 1;
    bt_staged_part *part = bt_stage_part(stage, last);
    const bt_file *previous = last > 0 ? part[-1].spool : NULL;
    BT_TRY(bt_spool_open(previous, "a part that waits in TMPDIR for its upload", out, err));
    part->spool = bt_retain(*out);
    return BATTEN_OK;
}

/* Where an uploaded part is set aside: beside it, under a hidden name made of its token. */
static batten_status name_aside(const char *part, char **out, batten_error *err) {
    bt_part_name name;
    (void)bt_part_name_parse(part, &name);
    bt_vec text = {0};
    bt_vec_append(&text, part, (size_t)(bt_path_name(part) - part));
    bt_vec_printf(&text, "_%0*" PRIx64 BT_UNLISTED_ENDING, TOKEN_DIGITS, name.token);
    return bt_vec_to_text(&text, out, err);
}

/* The token of a file that name_aside() has named, or 0. */
static uint64_t token_of_aside(const char *file) {
    const char *name = bt_path_name(file);
    bool is_aside = name[0] == '_' && strspn(name + 1, "0123456789abcdef") == TOKEN_DIGITS &&
                    strcmp(name + 1 + TOKEN_DIGITS, BT_UNLISTED_ENDING) == 0;
    return is_aside ? strtoull(name + 1, NULL, 16) : 0;
}

/* A sweep may have set the upload aside by now. What this leaves goes in a later sweep. */
static void withdraw_upload(const bt_log *log, const char *path) {
    char *aside;
    (void)bt_path_remove(log->filesystem, path, NULL);
    if (name_aside(path, &aside, NULL) != BATTEN_OK) return;
    (void)bt_path_remove(log->filesystem, aside, NULL);
    bt_free(aside);
}

static batten_status upload_part(const bt_log *log, bt_staged_part *staged, const char *file,
                                 batten_error *err) {
    char *path = bt_path_join(log->folder, file);
    if (!path) return bt_no_memory(err);
    bool is_there = staged->path && strcmp(staged->path, path) == 0;
    if (staged->path && !is_there) withdraw_upload(log, staged->path);
    bt_free(staged->path);
    staged->path = path;
    return is_there ? BATTEN_OK : bt_object_put_file(log, file, staged->spool, err);
}

batten_status bt_upload_parts(const bt_log *log, const bt_manifest *manifest, bt_stage *stage,
                              bt_commit *commit, batten_error *err) {
    if (bt_stage_count(stage) == 0) return BATTEN_OK;
    bt_part_name *name = &stage->upload_name;
    if (name->token == 0 || manifest->last.sweep >= name->version) /* Invariant O3. */
        name->version = commit->version;
    if (name->token == 0) BT_TRY(bt_term_draw(&name->token, err));
    batten_status status = bt_name_parts(stage, *name, commit, err);
    for (size_t i = 0; i < bt_stage_count(stage) && status == BATTEN_OK; i++)
        status = upload_part(log, bt_stage_part(stage, i), bt_commit_part(commit, i)->file, err);
    if (status != BATTEN_OK) name->token = 0;
    return status;
}

/* What the log says of the part that has some token. */
typedef enum fate {
    NEVER_ADDED, /* Its writer has not committed it, or the log has lost that commit. */
    ADDED,
    GIVEN_UP /* A restore followed, which may have dropped it because a slow copy lacked it. */
} fate;

/* An uploaded part that the folder does not list, or one that was set aside. */
typedef struct stray {
    uint64_t token;
    bt_folder_entry *entry;
    bool is_aside;
    fate fate;
} stray;

typedef struct sweeping {
    const bt_folder *folder;
    bt_contents contents;
    bt_vec strays; /* In the order of their tokens. */
    bool has_found_strays;
} sweeping;

static size_t stray_count(const sweeping *state) {
    return BT_VEC_COUNT(&state->strays, stray);
}

static stray *stray_at(const sweeping *state, size_t index) {
    return BT_VEC_ITEMS(&state->strays, stray) + index;
}

static int by_token(const void *a, const void *b) {
    uint64_t first = ((const stray *)a)->token, second = ((const stray *)b)->token;
    return (first > second) - (first < second);
}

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

static void mark_listed(const sweeping *state) {
    const bt_manifest *manifest = state->folder->manifest;
    for (size_t i = 0; i < bt_contents_count(&state->contents); i++)
        bt_contents_at(&state->contents, i)->is_listed = false;
    for (size_t i = 0; i < manifest->segment_count; i++) {
        const char *file = manifest->segments[i].part->file;
        bt_folder_entry *entry = bt_contents_find(&state->contents, file);
        if (entry) entry->is_listed = true;
    }
}

static batten_status note_entry(sweeping *state, bt_folder_entry *entry, batten_error *err) {
    const bt_manifest *manifest = state->folder->manifest;
    bt_part_name name;
    bool is_part = bt_part_name_parse(entry->file, &name), is_own;
    stray found = {is_part ? name.token : token_of_aside(entry->file), entry, !is_part};
    if (entry->is_listed || found.token == 0) return BATTEN_OK;
    BT_TRY(is_own_part(state, entry->file, &is_own, err));
    if (!is_own) return BATTEN_OK;
    /* The log was read after the listing, so no writer can have known a later commit. */
    if (is_part && name.version > manifest->version + 1) {
        return bt_corrupt(err,
                          "%s: it lacks commits %" PRId64
                          " and later, whose parts exist; `batten recover` can salvage them",
                          manifest->path, manifest->version + 1);
    }
    bt_vec_append(&state->strays, &found, sizeof found);
    return bt_vec_check(&state->strays, err);
}

/* Several strays have one token if a part was uploaded again, or was set aside. */
static void mark_added(const sweeping *state, uint64_t token) {
    stray *first = stray_at(state, 0), *end = first + stray_count(state);
    stray *found = bsearch(&(stray){token}, first, stray_count(state), sizeof *found, by_token);
    if (!found) return;
    while (found > first && found[-1].token == token) found--;
    for (; found < end && found->token == token; found++) found->fate = ADDED;
}

static batten_status note_commit(void *context, const bt_commit *commit, bt_effect effect,
                                 batten_error *err) {
    (void)effect, (void)err;
    const sweeping *state = context;
    for (size_t i = 0; commit->kind == BT_COMMIT_RESTORE && i < stray_count(state); i++) {
        if (stray_at(state, i)->fate == ADDED) stray_at(state, i)->fate = GIVEN_UP;
    }
    for (size_t i = 0; i < bt_commit_part_count(commit); i++) {
        bt_part_name name;
        if (bt_part_name_parse(bt_commit_part(commit, i)->file, &name))
            mark_added(state, name.token);
    }
    return BATTEN_OK;
}

/* This reads the whole log, but only if the folder has strays. */
static batten_status find_strays(sweeping *state, batten_error *err) {
    for (size_t i = 0; i < bt_contents_count(&state->contents); i++)
        BT_TRY(note_entry(state, bt_contents_at(&state->contents, i), err));
    state->has_found_strays = true;
    if (stray_count(state) == 0) return BATTEN_OK;
    qsort(state->strays.data, stray_count(state), sizeof(stray), by_token);
    bt_replay history = {.visit = note_commit, .context = state};
    batten_status status = bt_log_replay(state->folder->log, &history, err);
    bt_release(history.manifest);
    return status;
}

static bool must_go(const stray *file) {
    if (file->entry->is_listed) return false; /* Its writer has committed it meanwhile. */
    return file->fate == ADDED || (file->fate == NEVER_ADDED && !file->is_aside);
}

static batten_status prepare_sweep(void *context, bt_commit *commit, bool *is_wanted,
                                   batten_error *err) {
    sweeping *state = context;
    mark_listed(state);
    if (!state->has_found_strays) BT_TRY(find_strays(state, err));
    commit->kind = BT_COMMIT_SWEEP;
    *is_wanted = false;
    for (size_t i = 0; i < stray_count(state); i++) *is_wanted |= must_go(stray_at(state, i));
    return BATTEN_OK;
}

/* Stores cannot rename, so this makes a copy. */
static batten_status copy_aside(const bt_log *log, const char *file, const char *path,
                                batten_error *err) {
    char *aside;
    BT_TRY(name_aside(file, &aside, err));
    bt_file *part;
    batten_status status = bt_file_open(log->filesystem, path, BATTEN_OPEN_READ, &part, err);
    if (status == BATTEN_OK) status = bt_object_put_file(log, aside, part, err);
    if (status == BATTEN_OK) {
        bt_log_warn(
            log,
            "its log does not list '%s', which is set aside as '%s'; unless a writer died "
            "in that commit or is still making it, the file holds rows that the log has lost",
            file, aside);
    }
    bt_release(part);
    bt_free(aside);
    return status;
}

static batten_status clear_stray(const bt_log *log, const stray *file, batten_error *err) {
    const char *name = file->entry->file;
    if (file->fate == GIVEN_UP && !file->entry->is_listed) {
        bt_log_warn(log,
                    "'%s' is unlisted but kept, since it may hold rows that were given up as "
                    "missing from a copy",
                    name);
    }
    if (!must_go(file)) return BATTEN_OK;
    char *path = bt_path_join(log->folder, name);
    if (!path) return bt_no_memory(err);
    batten_error failure;
    batten_status status = file->fate == ADDED ? BATTEN_OK : copy_aside(log, name, path, &failure);
    if (status == BATTEN_OK) status = bt_path_remove(log->filesystem, path, &failure);
    bt_free(path);
    /* The part's writer, or another sweep, may have dealt with it first. */
    bool is_gone = status == BATTEN_STALE || bt_is_missing(status, &failure);
    return is_gone ? BATTEN_OK : bt_pass_on(status, &failure, err);
}

batten_status bt_clear_unlisted_parts(bt_folder *folder, batten_error *err) {
    const bt_log *log = folder->log;
    if (!log->is_of_objects || !folder->manifest->schema) return BATTEN_OK;
    sweeping state = {folder};
    batten_status status;
    BT_TRY_OR_DONE(bt_contents_list(log->filesystem, log->folder, &state.contents, err));
    BT_TRY_OR_DONE(bt_folder_commit(folder, &(bt_stage){0}, prepare_sweep, &state, err));
    for (size_t i = 0; i < stray_count(&state); i++)
        BT_TRY_OR_DONE(clear_stray(log, stray_at(&state, i), err));
done:
    bt_vec_free(&state.strays);
    bt_contents_free(&state.contents);
    return status;
}
