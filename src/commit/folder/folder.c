#include "commit/folder/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "commit/file/snapshot.h"
#include "commit/staging.h"
#include "format_api/fault.h"

enum { NAME_SIZE = 64, FIRST_PAUSE = 50, LONGEST_PAUSE = 2000, LOCK_PATIENCE_SECONDS = 600 };
/* How many names a search for data files looks at. */
enum { MAX_SEARCHED = 20000 };

#define PART_PREFIX "part-"
#define DIGITS "0123456789"

/* Over a bt_vec of names, each with its NUL. */
#define FOR_EACH_NAME(name, names)                                                                 \
    for (size_t at_ = 0; at_ < (names)->size && ((name) = (char *)(names)->data + at_);            \
         at_ += strlen(name) + 1)

/* A part is "part-<commit>", or "part-<first merged commit>-<commit>" so that a merged one sorts
 * where its rows belong. False for any other name. */
static bool parse_part_name(const char *name, int64_t *first, int64_t *commit) {
    if (!bt_bytes_start_with(bt_text(name), bt_text(PART_PREFIX))) return false;
    const char *next = name + strlen(PART_PREFIX);
    for (int number = 0; number < 2; number++) {
        size_t digits = strspn(next, DIGITS);
        if (digits < 6 || digits > 18) return false;
        *commit = strtoll(next, NULL, 10);
        if (number == 0) *first = *commit;
        next += digits;
        if (*next != '-') break;
        next++;
    }
    return *next == '.' && !strchr(next + 1, '.') &&
           bt_format_from_path(name) != BATTEN_FORMAT_AUTO;
}

/* Batten removes no file that it did not write. It knows its own by their checksums. */
static bool is_own_file(const bt_folder *folder, const char *path) {
    bt_file *file;
    bt_snapshot *snapshot = NULL;
    bt_read_options options = bt_read_defaults();
    bool is_own = false;
    if (bt_file_open(folder->filesystem, path, BATTEN_OPEN_READ, &file, NULL) == BATTEN_OK &&
        bt_snapshot_open(file, &options, &snapshot, NULL) == BATTEN_OK) {
        const bt_reader *reader = snapshot->reader;
        uint64_t fingerprint;
        is_own = reader->batch_count == 0; /* Then there is nothing to lose. */
        if (!is_own) (void)reader->ops->fingerprint(reader, 0, &fingerprint, &is_own, NULL);
    }
    bt_release(snapshot);
    bt_release(file);
    return is_own;
}

static batten_status remove_entry(const bt_folder *folder, const char *name, batten_error *err) {
    char *path = bt_path_join(folder->path, name);
    if (!path) return bt_no_memory(err);
    batten_status status = bt_path_remove(folder->filesystem, path, err);
    bt_free(path);
    return status;
}

/* For a part of Batten's that the manifest does not list. A crash in the first commit looks just
 * like an emptied manifest, so beside one with no line the part is only moved out of sight. */
static batten_status clear_away(bt_folder *folder, const char *name, batten_error *err) {
    if (folder->manifest->next_commit > 0) return remove_entry(folder, name, err);
    bt_file *file = NULL;
    char *path = bt_path_join(folder->path, name);
    if (!path) return bt_no_memory(err);
    batten_error failure;
    batten_status status =
        bt_file_open(folder->filesystem, path, BATTEN_OPEN_READ, &file, &failure);
    bt_free(path);
    for (unsigned number = 0; file; number++) {
        char hidden[NAME_SIZE];
        (void)snprintf(hidden, sizeof hidden, "_%u" BT_UNLISTED_ENDING, number);
        path = bt_path_join(folder->path, hidden);
        status = path ? bt_file_rename(file, path, false, &failure) : bt_no_memory(&failure);
        bt_free(path);
        if (status != BATTEN_IO || failure.system_errno != EEXIST) break;
    }
    bt_release(file);
    folder->has_set_aside |= status == BATTEN_OK;
    return bt_pass_on(status, &failure, err);
}

batten_status bt_folder_new_temporary(const bt_folder *folder, bt_file **out, batten_error *err) {
    static atomic_uint counter;
    batten_status status = BATTEN_LOCKED;
    /* Process numbers repeat between containers, and a sweep holds a temporary for a moment. */
    for (int attempt = 0; attempt < 1000 && status == BATTEN_LOCKED; attempt++) {
        char name[NAME_SIZE];
        (void)snprintf(name, sizeof name, "_%ld-%u" BT_TEMPORARY_ENDING, (long)getpid(), counter++);
        char *path = bt_path_join(folder->path, name);
        status = path ? bt_temporary_create(folder->filesystem, path, out, err) : bt_no_memory(err);
        bt_free(path);
    }
    return status;
}

static batten_status wait_for_lock(bt_folder *folder, batten_error *err) {
    int64_t give_up_at = bt_now_microseconds() + LOCK_PATIENCE_SECONDS * INT64_C(1000000);
    for (int64_t pause = FIRST_PAUSE;; pause = BT_MIN(2 * pause, LONGEST_PAUSE)) {
        batten_status status =
            bt_open_locked(folder->filesystem, folder->manifest->path, &folder->lock, err);
        if (status != BATTEN_LOCKED || bt_now_microseconds() > give_up_at) return status;
        BT_TRY(bt_pause(pause, err));
    }
}

batten_status bt_folder_lock(bt_folder *folder, batten_error *err) {
    bt_manifest *manifest = folder->manifest;
    BT_TRY(wait_for_lock(folder, err));
    if (!folder->lock) return bt_fail(err, BATTEN_STALE, "%s: it was removed", manifest->path);
    uint64_t known = manifest->size;
    batten_status status;
    BT_TRY_OR_DONE(bt_manifest_advance(manifest, folder->lock, err));
    /* Going on would reuse the numbers of acknowledged commits, and replace their parts. */
    if (manifest->next_commit < folder->commits_seen) {
        BT_TRY_OR_DONE(bt_fail(err, BATTEN_STALE,
                               "%s: it was cut or replaced while this writer was open",
                               manifest->path));
    }
    folder->commits_seen = manifest->next_commit;
    if (manifest->is_torn) BT_TRY_OR_DONE(bt_file_truncate(folder->lock, manifest->size, err));
    /* Others' lines may be visible but not durable, and a power cut must not keep ours alone. */
    if (manifest->is_torn || manifest->size != known)
        status = bt_barrier(folder->durability, folder->lock, err);
done:
    if (status != BATTEN_OK) bt_folder_unlock(folder);
    return status;
}

void bt_folder_unlock(bt_folder *folder) {
    bt_release(folder->lock);
    folder->lock = NULL;
}

static void name_part(const bt_manifest *manifest, const bt_manifest_change *change,
                      batten_format format, char name[NAME_SIZE]) {
    const char *ending = bt_framing_of(format)->ending;
    int64_t first, commit;
    if (change->drop > 0 && parse_part_name(manifest->parts[change->keep].file, &first, &commit)) {
        (void)snprintf(name, NAME_SIZE, PART_PREFIX "%06" PRId64 "-%06" PRId64 "%s", first,
                       change->commit, ending);
    } else {
        (void)snprintf(name, NAME_SIZE, PART_PREFIX "%06" PRId64 "%s", change->commit, ending);
    }
}

/* Renames the part to the next number. A crash can have left an unlisted part there, which goes;
 * anyone else's file is stepped over. */
static batten_status place_part(bt_folder *folder, bt_manifest_change *change, bt_file *part,
                                batten_format format, char name[NAME_SIZE], batten_error *err) {
    for (;; change->commit++) {
        name_part(folder->manifest, change, format, name);
        char *path = bt_path_join(folder->path, name);
        if (!path) return bt_no_memory(err);
        batten_error failure;
        batten_status status = bt_file_rename(part, path, false, &failure);
        bool is_taken = status == BATTEN_IO && failure.system_errno == EEXIST;
        if (is_taken && is_own_file(folder, path)) {
            is_taken = false;
            status =
                bt_folder_check_end(folder->filesystem, folder->path, folder->manifest, &failure);
            if (status == BATTEN_OK) status = clear_away(folder, name, &failure);
            if (status == BATTEN_OK) status = bt_file_rename(part, path, false, &failure);
        }
        bt_free(path);
        if (status != BATTEN_OK && err) *err = failure;
        if (!is_taken) return status;
    }
}

static batten_status append_line(bt_folder *folder, const bt_vec *line, batten_error *err) {
    uint64_t end = folder->manifest->size;
    /* A line counts once it is whole, so a full disk is found while it can still be taken back. */
    BT_TRY(bt_file_allocate(folder->lock, end, line->size, err));
    return bt_switch(folder->durability, folder->lock, end, line->data, line->size, err);
}

batten_status bt_folder_publish(bt_folder *folder, bt_manifest_change change, bt_file *part,
                                batten_format format, batten_error *err) {
    bt_manifest *manifest = folder->manifest;
    bt_vec line = {0}, dropped = {0};
    char name[NAME_SIZE] = "";
    bt_part added;
    bool is_placed = false;
    batten_status status;
    change.commit = manifest->next_commit;
    if (part) {
        BT_TRY_OR_DONE(place_part(folder, &change, part, format, name, err));
        is_placed = true;
        BT_TRY_OR_DONE(bt_name_barrier(folder->durability, folder->filesystem, part->path, err));
        added = *change.added;
        added.file = name;
        change.added = &added;
    }
    for (size_t i = change.keep; i < change.keep + change.drop; i++) {
        bt_vec_append(&dropped, manifest->parts[i].file, strlen(manifest->parts[i].file) + 1);
    }
    BT_TRY_OR_DONE(bt_vec_check(&dropped, err));
    BT_TRY_OR_DONE(bt_manifest_encode_line(manifest, &change, &line, err));
    BT_TRY_OR_DONE(append_line(folder, &line, err));

    /* It is committed. If that cannot be read back, the writer no longer knows the folder. */
    status = bt_manifest_advance(manifest, folder->lock, err);
    folder->durability->is_broken |= status != BATTEN_OK;
    folder->commits_seen = change.commit + 1;
    const char *file;
    FOR_EACH_NAME(file, &dropped) {
        int64_t first, commit;
        /* What stays is unlisted, and goes when a writer next opens the folder. */
        if (parse_part_name(file, &first, &commit)) (void)remove_entry(folder, file, NULL);
    }
done:
    if (status != BATTEN_OK && is_placed && !folder->durability->is_broken)
        (void)remove_entry(folder, name, NULL);
    bt_vec_free(&dropped);
    bt_vec_free(&line);
    return status;
}

static bool starts_like_data(const batten_filesystem *filesystem, const char *path) {
    bt_file *file;
    uint8_t start[BT_MARKER_SIZE];
    size_t size = 0;
    if (bt_file_open(filesystem, path, BATTEN_OPEN_READ, &file, NULL) == BATTEN_OK)
        (void)bt_file_read_some(file, 0, start, sizeof start, &size, NULL);
    bt_release(file);
    batten_format format;
    return bt_format_detect((batten_bytes){start, size}, &format, NULL) == BATTEN_OK;
}

/* A search of one folder for what `open` would read. */
typedef struct search {
    const bt_folder *root;
    const char *path;
    int *names_left; /* Which also ends a loop of links. */
} search;

static batten_status refuse_data(void *context, const char *name, bool is_folder,
                                 batten_error *err) {
    const search *state = context;
    const bt_folder *root = state->root;
    if (name[0] == '.' || (name[0] == '_' && !(is_folder && strchr(name, '=')))) return BATTEN_OK;
    char *path = bt_path_join(state->path, name);
    if (!path) return bt_no_memory(err);
    bool may_look_inside = *state->names_left > 0;
    *state->names_left -= may_look_inside;
    bool is_data = is_folder ? strchr(name, '=') != NULL
                             : bt_format_from_path(name) != BATTEN_FORMAT_AUTO ||
                                   strcmp(name, BT_PLAIN_MANIFEST_NAME) == 0 ||
                                   (may_look_inside && starts_like_data(root->filesystem, path));
    batten_status status = BATTEN_OK;
    if (is_data) {
        status = bt_fail(err, BATTEN_UNSUPPORTED,
                         "%s: it holds '%s' but no " BT_MANIFEST_NAME
                         ", and a new manifest would hide those rows; "
                         "`batten convert` copies them to a folder that can be appended to",
                         root->path, path + strlen(root->path) + 1);
    } else if (is_folder && may_look_inside) {
        search inner = {root, path, state->names_left};
        status = bt_folder_list(root->filesystem, path, refuse_data, &inner, err);
        if (status == BATTEN_IO) status = BATTEN_OK; /* Such as lost+found, which is root's. */
    }
    bt_free(path);
    return status;
}

static batten_status create_manifest(bt_folder *folder, bool may_create, batten_error *err) {
    const char *path = folder->manifest->path;
    batten_file_info info;
    bool exists;
    BT_TRY(bt_path_info(folder->filesystem, path, &info, &exists, err));
    if (exists) return BATTEN_OK;
    if (!may_create) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "%s: it has no " BT_MANIFEST_NAME "; `batten convert` copies its rows to a "
                       "folder that has one",
                       folder->path);
    }
    batten_error failure;
    bt_file *file = NULL;
    search top = {folder, folder->path, &(int){MAX_SEARCHED}};
    batten_status status =
        bt_folder_list(folder->filesystem, folder->path, refuse_data, &top, &failure);
    if (status == BATTEN_OK)
        status = bt_file_open(folder->filesystem, path, BATTEN_OPEN_CREATE, &file, &failure);
    bt_release(file);
    if (status == BATTEN_OK) return BATTEN_OK;
    /* Another writer may have started the folder meanwhile. */
    BT_TRY(bt_path_info(folder->filesystem, path, &info, &exists, err));
    return exists ? BATTEN_OK : bt_pass_on(status, &failure, err);
}

/* What a folder holds beside what its manifest lists. */
typedef struct survey {
    const bt_folder *folder;
    const char **listed;          /* The manifest's parts, sorted by name. */
    size_t found;                 /* How many of them are there. */
    bt_vec temporaries, unlisted; /* Of names. */
    /* The least and the greatest commit of own parts beyond the manifest's end; else -1. */
    int64_t first_beyond, last_beyond;
    int64_t foreign_beyond; /* Other files with such a name, whose numbers a commit steps over. */
} survey;

static int by_name(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static batten_status survey_entry(void *context, const char *name, bool is_folder,
                                  batten_error *err) {
    survey *state = context;
    const bt_folder *folder = state->folder;
    size_t size = strlen(name), ending = strlen(BT_TEMPORARY_ENDING);
    if (bsearch((const void *)&name, (const void *)state->listed, folder->manifest->part_count,
                sizeof name, by_name)) {
        state->found++;
        return BATTEN_OK;
    }
    if (!is_folder && name[0] == '_' && size > ending &&
        strcmp(name + size - ending, BT_TEMPORARY_ENDING) == 0) {
        bt_vec_append(&state->temporaries, name, size + 1);
    }
    int64_t first, commit, next = folder->manifest->next_commit;
    if (!parse_part_name(name, &first, &commit)) return BATTEN_OK;
    char *path = bt_path_join(folder->path, name);
    if (!path) return bt_no_memory(err);
    bool is_own = !is_folder && is_own_file(folder, path);
    bt_free(path);
    if (is_own && commit <= next) bt_vec_append(&state->unlisted, name, size + 1);
    if (commit < next) return BATTEN_OK;
    state->foreign_beyond += !is_own;
    if (is_own) {
        state->first_beyond =
            state->first_beyond < 0 ? commit : BT_MIN(state->first_beyond, commit);
        state->last_beyond = BT_MAX(state->last_beyond, commit);
    }
    return BATTEN_OK;
}

static void end_survey(survey *state) {
    bt_vec_free(&state->temporaries);
    bt_vec_free(&state->unlisted);
    bt_free((void *)state->listed);
}

/* End `*out` on failure too. */
static batten_status take_survey(const bt_folder *folder, survey *out, batten_error *err) {
    const bt_manifest *manifest = folder->manifest;
    *out = (survey){folder, bt_alloc_zeroed(manifest->part_count, sizeof(char *)),
                    .first_beyond = -1, .last_beyond = -1};
    if (!out->listed) return bt_no_memory(err);
    for (size_t i = 0; i < manifest->part_count; i++) out->listed[i] = manifest->parts[i].file;
    qsort((void *)out->listed, manifest->part_count, sizeof(char *), by_name);
    BT_TRY(bt_folder_list(folder->filesystem, folder->path, survey_entry, out, err));
    BT_TRY(bt_vec_check(&out->temporaries, err));
    return bt_vec_check(&out->unlisted, err);
}

/* A crash leaves one commit's part at the most, under the next free number, and what that was to
 * replace is still there. */
static bool has_lost_lines(const survey *state) {
    const bt_manifest *manifest = state->folder->manifest;
    return state->last_beyond >= 0 &&
           (state->first_beyond != state->last_beyond || state->found < manifest->part_count ||
            state->last_beyond - manifest->next_commit > state->foreign_beyond);
}

static batten_status refuse_lost_lines(const bt_manifest *manifest, batten_error *err) {
    return bt_corrupt(err,
                      "%s: it lacks the lines of commits %" PRId64
                      " and later, whose parts exist; `batten recover` can salvage them",
                      manifest->path, manifest->next_commit);
}

batten_status bt_folder_check_end(const batten_filesystem *filesystem, const char *path,
                                  bt_manifest *manifest, batten_error *err) {
    if (strcmp(bt_path_name(manifest->path), BT_MANIFEST_NAME) != 0) return BATTEN_OK;
    bt_folder folder = {filesystem, path, .manifest = manifest};
    survey state;
    batten_error failure;
    batten_status status = take_survey(&folder, &state, &failure);
    bool seems_lost = status == BATTEN_OK && has_lost_lines(&state);
    end_survey(&state);
    /* A manifest can be read where its folder cannot be listed. */
    if (status == BATTEN_IO || status == BATTEN_UNSUPPORTED) return BATTEN_OK;
    if (!seems_lost) return bt_pass_on(status, &failure, err);
    bt_manifest *now;
    BT_TRY(bt_manifest_refresh(filesystem, manifest, &now, err));
    bool has_grown = now->next_commit > manifest->next_commit; /* A writer is at work. */
    bt_release(now);
    return has_grown ? BATTEN_OK : refuse_lost_lines(manifest, err);
}

/* Under the lock: removes dead writers' temporaries, and parts that were dropped or never listed.
 */
static batten_status sweep_folder(bt_folder *folder, batten_error *err) {
    survey state;
    const char *name;
    batten_status status;
    BT_TRY_OR_DONE(take_survey(folder, &state, err));
    if (has_lost_lines(&state)) BT_TRY_OR_DONE(refuse_lost_lines(folder->manifest, err));
    FOR_EACH_NAME(name, &state.temporaries) {
        char *path = bt_path_join(folder->path, name);
        BT_TRY_OR_DONE(path ? BATTEN_OK : bt_no_memory(err));
        (void)bt_temporary_sweep(folder->filesystem, path, NULL); /* Its writer may be alive. */
        bt_free(path);
    }
    FOR_EACH_NAME(name, &state.unlisted) {
        BT_TRY_OR_DONE(clear_away(folder, name, err));
    }
done:
    end_survey(&state);
    return status;
}

batten_status bt_folder_resume(bt_folder *folder, bool may_create, batten_error *err) {
    char *path = bt_path_join(folder->path, BT_MANIFEST_NAME);
    batten_status status = path ? bt_manifest_new(path, &folder->manifest, err) : bt_no_memory(err);
    bt_free(path);
    BT_TRY(status);
    BT_TRY(create_manifest(folder, may_create, err));
    BT_TRY(bt_name_barrier(folder->durability, folder->filesystem, folder->manifest->path, err));
    BT_TRY(bt_folder_lock(folder, err));
    status = sweep_folder(folder, err);
    bt_folder_unlock(folder);
    return status;
}

void bt_folder_free(bt_folder *folder) {
    bt_folder_unlock(folder);
    bt_release(folder->manifest);
}
