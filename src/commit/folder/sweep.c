#include "commit/folder/sweep.h"

#include <inttypes.h>
#include <stdlib.h>

#include "commit/file/snapshot.h"
#include "commit/folder/contents.h"
#include "commit/staging.h"
#include "format_api/fault.h"

batten_status bt_is_own_file(const batten_filesystem *filesystem, const char *path, bool *out,
                             batten_error *err) {
    bt_file *file;
    bt_snapshot *snapshot = NULL;
    bt_read_options options = bt_read_defaults();
    batten_error failure;
    *out = false;
    batten_status status = bt_file_open(filesystem, path, BATTEN_OPEN_READ, &file, &failure);
    if (status == BATTEN_OK) status = bt_snapshot_open(file, &options, &snapshot, &failure);
    if (status == BATTEN_OK) {
        const bt_reader *reader = snapshot->reader;
        uint64_t fingerprint;
        *out = reader->batch_count == 0; /* Then there is nothing to lose. */
        if (!*out) status = reader->ops->fingerprint(reader, 0, &fingerprint, out, &failure);
    }
    bt_release(snapshot);
    bt_release(file);
    bool stops = status == BATTEN_NO_MEMORY || status == BATTEN_INTERRUPTED;
    return stops ? bt_pass_on(status, &failure, err) : BATTEN_OK;
}

static batten_status open_entry(const bt_log *log, const char *file, bt_file **out,
                                batten_error *err) {
    *out = NULL;
    char *path = bt_path_join(log->folder, file);
    if (!path) return bt_no_memory(err);
    batten_status status = bt_file_open(log->filesystem, path, BATTEN_OPEN_READ, out, err);
    bt_free(path);
    return status;
}

batten_status bt_set_aside(const bt_log *log, const bt_manifest *manifest, const char *file,
                           batten_error *err) {
    bt_part_name name;
    bool is_torn = bt_part_name_parse(file, &name) && name.version + 1 == manifest->after_old_crash;
    bt_file *part;
    BT_TRY(open_entry(log, file, &part, err));
    batten_error failure;
    batten_status status;
    unsigned number = 0;
    do {
        bt_vec text = {0};
        char *hidden;
        bt_vec_append(&text, part->path, (size_t)(bt_path_name(part->path) - part->path));
        bt_vec_printf(&text, "_%u%s", number++, is_torn ? BT_TORN_ENDING : BT_UNLISTED_ENDING);
        status = bt_vec_to_text(&text, &hidden, &failure);
        if (status == BATTEN_OK) status = bt_file_rename(part, hidden, false, &failure);
        bt_free(hidden);
    } while (status == BATTEN_IO && failure.system_errno == EEXIST);
    if (status == BATTEN_OK) {
        bt_log_warn(log,
                    "its manifest does not list '%s', which is set aside as '%s'; unless a writer "
                    "died in that commit, the file holds rows that the manifest has lost",
                    file, bt_path_name(part->path));
    }
    bt_release(part);
    return bt_pass_on(status, &failure, err);
}

/* A file with a part's name that the manifest does not list. */
typedef struct stray {
    const char *file;
    int64_t version;
    bool is_own; /* By its content. */
    /* The log has dropped a part that it matches: byte for byte if it is own, and else in size. */
    bool was_dropped;
} stray;

/* What a folder holds beside what its manifest lists. */
typedef struct survey {
    bt_log *log;
    const bt_manifest *manifest;
    bt_contents contents;
    const bt_part *missing;
    bt_vec strays; /* In the order of their names. */
    /* The least and the greatest version of own parts beyond the manifest's end; else -1. */
    int64_t first_beyond, last_beyond;
    int64_t foreign_beyond; /* Other files with such a name, whose numbers a commit steps over. */
} survey;

static batten_status survey_entry(survey *state, const bt_folder_entry *entry, batten_error *err) {
    bt_part_name name;
    if (entry->is_listed || !bt_part_name_parse(entry->file, &name)) return BATTEN_OK;
    /* In a folder without partitions, "lr=0.1/" is someone else's. */
    const bt_manifest *manifest = state->manifest;
    if (manifest->schema && !manifest->partition_by && strchr(entry->file, '/')) return BATTEN_OK;
    char *path = bt_path_join(state->log->folder, entry->file);
    if (!path) return bt_no_memory(err);
    bool is_own = false;
    batten_status status =
        entry->is_folder ? BATTEN_OK : bt_is_own_file(state->log->filesystem, path, &is_own, err);
    bt_free(path);
    BT_TRY(status);
    if (!entry->is_folder)
        bt_vec_append(&state->strays, &(stray){entry->file, name.version, is_own}, sizeof(stray));
    if (name.version > manifest->version) state->foreign_beyond += !is_own;
    if (name.version > manifest->version && is_own) {
        if (state->first_beyond < 0 || name.version < state->first_beyond)
            state->first_beyond = name.version;
        state->last_beyond = BT_MAX(state->last_beyond, name.version);
    }
    return bt_vec_check(&state->strays, err);
}

static void end_survey(survey *state) {
    bt_contents_free(&state->contents);
    bt_vec_free(&state->strays);
}

/* End `*out` on failure too. */
static batten_status take_survey(bt_log *log, const bt_manifest *manifest, survey *out,
                                 batten_error *err) {
    *out = (survey){log, manifest, .first_beyond = -1, .last_beyond = -1};
    BT_TRY(bt_contents_list(log->filesystem, log->folder, &out->contents, err));
    BT_TRY(bt_contents_match(&out->contents, manifest, &out->missing, err));
    for (size_t i = 0; i < bt_contents_count(&out->contents); i++)
        BT_TRY(survey_entry(out, bt_contents_at(&out->contents, i), err));
    return BATTEN_OK;
}

/* A crash leaves one commit's parts at the most, under the next free number, and what they were to
 * replace is still there. */
static bool has_lost_lines(const survey *state) {
    return state->last_beyond >= 0 &&
           (state->first_beyond != state->last_beyond || state->missing ||
            state->last_beyond - (state->manifest->version + 1) > state->foreign_beyond);
}

static batten_status refuse_lost_lines(const bt_manifest *manifest, batten_error *err) {
    return bt_corrupt(err,
                      "%s: it lacks the lines of commits %" PRId64
                      " and later, whose parts exist; `batten recover` can salvage them",
                      manifest->path, manifest->version + 1);
}

batten_status bt_check_log_end(bt_log *log, const bt_manifest *manifest, batten_error *err) {
    if (log->is_plain) return BATTEN_OK;
    survey state;
    batten_error failure;
    batten_status status = take_survey(log, manifest, &state, &failure);
    bool seems_lost = status == BATTEN_OK && has_lost_lines(&state);
    end_survey(&state);
    /* A manifest can be read where its folder cannot be listed. */
    if (status == BATTEN_IO || status == BATTEN_UNSUPPORTED) return BATTEN_OK;
    if (!seems_lost) return bt_pass_on(status, &failure, err);
    bool has_writer;
    BT_TRY(bt_log_has_moved(log, manifest, &has_writer, err));
    return has_writer ? BATTEN_OK : refuse_lost_lines(manifest, err);
}

static int by_file(const void *a, const void *b) {
    return strcmp(((const stray *)a)->file, ((const stray *)b)->file);
}

static batten_status has_size_of(const bt_log *log, const bt_part *part, bool *out,
                                 batten_error *err) {
    char *path = bt_path_join(log->folder, part->file);
    if (!path) return bt_no_memory(err);
    batten_file_info info;
    batten_status status = bt_path_info(log->filesystem, path, &info, out, err);
    bt_free(path);
    *out = status == BATTEN_OK && *out && (int64_t)info.size == part->bytes;
    return status;
}

/* A stray that some commit added, byte for byte, must have been dropped by a later one. */
static batten_status note_commit(void *context, const bt_commit *commit, bt_effect effect,
                                 batten_error *err) {
    (void)effect;
    survey *state = context;
    stray *strays = BT_VEC_ITEMS(&state->strays, stray);
    size_t count = BT_VEC_COUNT(&state->strays, stray);
    /* What a restore drops was missing, not unwanted, and a slow copy may bring it yet. */
    for (size_t i = 0; commit->kind == BT_COMMIT_RESTORE && i < count; i++)
        strays[i].was_dropped = false;
    for (size_t i = 0; i < bt_commit_part_count(commit); i++) {
        const bt_part *part = bt_commit_part(commit, i);
        stray *found = bsearch(&(stray){part->file}, strays, count, sizeof *found, by_file);
        if (!found) continue;
        if (!found->is_own) {
            BT_TRY(has_size_of(state->log, part, &found->was_dropped, err));
            continue;
        }
        bt_file *file;
        BT_TRY(open_entry(state->log, part->file, &file, err));
        batten_error failure;
        batten_status status = bt_part_check(part, file, &failure);
        bt_release(file);
        if (status != BATTEN_CORRUPT) BT_TRY(bt_pass_on(status, &failure, err));
        found->was_dropped = status == BATTEN_OK && part->has_sha256;
    }
    return BATTEN_OK;
}

/* This reads the whole log, but only a crash just after a commit makes it necessary. */
static batten_status find_dropped(survey *state, batten_error *err) {
    bool has_early_stray = false;
    for (size_t i = 0; i < BT_VEC_COUNT(&state->strays, stray); i++)
        has_early_stray |=
            BT_VEC_ITEMS(&state->strays, stray)[i].version <= state->manifest->version;
    if (!has_early_stray) return BATTEN_OK;
    bt_replay replay = {.visit = note_commit, .context = state};
    batten_status status = bt_log_replay(state->log, &replay, err);
    bt_release(replay.manifest);
    return status;
}

static bool is_temporary(const bt_folder_entry *entry) {
    size_t size = strlen(entry->file), ending = strlen(BT_TEMPORARY_ENDING);
    return !entry->is_folder && entry->file[0] == '_' && size > ending &&
           strcmp(entry->file + size - ending, BT_TEMPORARY_ENDING) == 0;
}

/* Removes the temporary if the lock that covers it, its own or its stage's, is nobody's. */
static batten_status sweep_temporary(const bt_log *log, const char *file, batten_error *err) {
    const char *separator = strrchr(file, BT_STAGE_SEPARATOR);
    bt_vec text = {0};
    bt_vec_printf(&text, "%s/%.*s%s", log->folder,
                  (int)(separator ? (size_t)(separator - file) : strlen(file)), file,
                  separator ? BT_TEMPORARY_ENDING : "");
    char *lock, *path = bt_path_join(log->folder, file);
    batten_status status = bt_vec_to_text(&text, &lock, err);
    if (!path) status = bt_no_memory(err);
    if (status == BATTEN_OK && bt_temporary_sweep(log->filesystem, lock, NULL) == BATTEN_OK &&
        separator) {
        (void)bt_temporary_sweep(log->filesystem, path, NULL);
    }
    bt_free(lock);
    bt_free(path);
    return status;
}

static batten_status sweep_temporaries(const bt_log *log, const bt_contents *contents,
                                       batten_error *err) {
    for (size_t i = 0; i < bt_contents_count(contents); i++) {
        const bt_folder_entry *entry = bt_contents_at(contents, i);
        if (is_temporary(entry)) BT_TRY(sweep_temporary(log, entry->file, err));
    }
    return BATTEN_OK;
}

batten_status bt_sweep_temporaries(const bt_log *log, batten_error *err) {
    bt_contents contents;
    batten_status status = bt_contents_list(log->filesystem, log->folder, &contents, err);
    if (status == BATTEN_OK) status = sweep_temporaries(log, &contents, err);
    bt_contents_free(&contents);
    return status;
}

static batten_status clear_stray(const survey *state, const stray *part, batten_error *err) {
    const bt_log *log = state->log;
    if (!part->is_own && !part->was_dropped) return BATTEN_OK; /* Someone else's. */
    if (!part->is_own || !part->was_dropped)
        return bt_set_aside(log, state->manifest, part->file, err);
    char *path = bt_path_join(log->folder, part->file);
    batten_status status = path ? bt_path_remove(log->filesystem, path, err) : bt_no_memory(err);
    bt_free(path);
    return status;
}

batten_status bt_sweep(bt_log *log, const bt_manifest *manifest, batten_error *err) {
    survey state;
    batten_status status;
    BT_TRY_OR_DONE(take_survey(log, manifest, &state, err));
    if (has_lost_lines(&state)) BT_TRY_OR_DONE(refuse_lost_lines(manifest, err));
    if (state.missing && !log->writes_whole) {
        BT_TRY_OR_DONE(bt_corrupt(err,
                                  "%s: it lists '%s', which is missing; put that back, or let "
                                  "`batten recover` copy the other rows",
                                  manifest->path, state.missing->file));
    }
    BT_TRY_OR_DONE(sweep_temporaries(log, &state.contents, err));
    BT_TRY_OR_DONE(find_dropped(&state, err));
    for (size_t i = 0; i < BT_VEC_COUNT(&state.strays, stray); i++)
        BT_TRY_OR_DONE(clear_stray(&state, BT_VEC_ITEMS(&state.strays, stray) + i, err));
done:
    end_survey(&state);
    return status;
}
