#include "commit/folder/place.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "commit/folder/sweep.h"
#include "commit/staging.h"
#include "io/operation.h"

enum { MAX_ATTEMPTS = 1000, TEMPORARY_NAME_SIZE = 64 };

static batten_status create_first(const bt_log *log, bt_file **out, batten_error *err) {
    static atomic_uint counter;
    bt_locking locking = log->writes_whole ? BT_LOCK_IF_POSSIBLE : BT_LOCK_REQUIRED;
    batten_status status = BATTEN_LOCKED;
    /* The name may be locked already: processes in two containers can have one number, and a sweep
     * briefly locks each temporary. Then try the next name. */
    for (int attempt = 0; attempt < MAX_ATTEMPTS && status == BATTEN_LOCKED; attempt++) {
        char name[TEMPORARY_NAME_SIZE];
        (void)snprintf(name, sizeof name, "_%ld-%u" BT_TEMPORARY_ENDING, (long)getpid(), counter++);
        char *path = bt_path_join(log->folder, name);
        status = path ? bt_temporary_create_as(log->filesystem, path, locking, out, err)
                      : bt_no_memory(err);
        bt_free(path);
    }
    return status;
}

/* The first one's lock covers the others, so a commit of many parts keeps only two files open. */
static batten_status create_further(const bt_log *log, const bt_stage *stage, bt_file **out,
                                    batten_error *err) {
    const char *first = stage->lock->path;
    bt_vec text = {0};
    bt_vec_append(&text, first, strlen(first) - strlen(BT_TEMPORARY_ENDING));
    bt_vec_printf(&text, "%c%zu" BT_TEMPORARY_ENDING, BT_STAGE_SEPARATOR, bt_stage_count(stage));
    char *path;
    BT_TRY(bt_vec_to_text(&text, &path, err));
    batten_status status = bt_path_remove(log->filesystem, path, err);
    if (status == BATTEN_OK)
        status = bt_file_open(log->filesystem, path, BATTEN_OPEN_CREATE, out, err);
    bt_free(path);
    return status;
}

/* A part that replaces another must not be open to more people than that was. */
static batten_status inherit_permissions(const bt_log *log, const bt_part *predecessor,
                                         bt_file *file, batten_error *err) {
    char *path = bt_path_join(log->folder, predecessor->file);
    if (!path) return bt_no_memory(err);
    bt_file *model;
    batten_status status = BATTEN_OK;
    if (bt_file_open(log->filesystem, path, BATTEN_OPEN_READ, &model, NULL) == BATTEN_OK)
        status = bt_file_copy_permissions(file, model, err);
    bt_release(model);
    bt_free(path);
    return status;
}

batten_status bt_create_temporary_part(bt_log *log, bt_stage *stage, bt_file **out,
                                       batten_error *err) {
    bt_staged_part *part = bt_stage_part(stage, bt_stage_count(stage) - 1);
    bt_file *file = NULL;
    *out = NULL;
    BT_TRY(stage->lock ? create_further(log, stage, &file, err) : create_first(log, &file, err));
    if (!stage->lock) stage->lock = bt_retain(file);
    part->path = bt_strdup(file->path);
    if (!part->path) (void)bt_path_remove(log->filesystem, file->path, NULL);
    batten_status status = part->path ? BATTEN_OK : bt_no_memory(err);
    if (status == BATTEN_OK && part->predecessor)
        status = inherit_permissions(log, part->predecessor, file, err);
    if (status == BATTEN_OK) *out = bt_retain(file);
    bt_release(file);
    return status;
}

batten_status bt_name_parts(const bt_stage *stage, bt_part_name model, bt_commit *commit,
                            batten_error *err) {
    bt_commit_clear_parts(commit);
    int64_t index = 0;
    for (size_t i = 0; i < bt_stage_count(stage); i++) {
        const bt_staged_part *staged = bt_stage_part(stage, i);
        index = i > 0 && strcmp(staged[-1].partition, staged->partition) == 0 ? index + 1 : 0;
        bt_part_name name;
        if (!staged->predecessor || !bt_part_name_parse(staged->predecessor->file, &name))
            name = (bt_part_name){model.version, index};
        name.version = model.version;
        /* Parts that raced for one number differ only in their tokens, so their successors must. */
        if (model.token != 0) name.token = model.token + i;
        bt_vec text = {0};
        bt_vec_printf(&text, "%s", staged->partition);
        bt_part_name_print(name, staged->format, &text);
        char *file;
        BT_TRY(bt_vec_to_text(&text, &file, err));
        bt_part plan = staged->description;
        plan.file = file;
        plan.version = commit->version;
        const bt_part *part;
        batten_status status = bt_part_new(&plan, &part, err);
        bt_free(file);
        BT_TRY(status);
        BT_TRY(bt_commit_add_part(commit, part, err));
    }
    return BATTEN_OK;
}

/* A crash can have left an unlisted part under the name, which makes way. Another's file stays. */
static batten_status vacate(bt_log *log, const bt_manifest *manifest, const char *file,
                            bool *is_vacant, batten_error *err) {
    char *path = bt_path_join(log->folder, file);
    if (!path) return bt_no_memory(err);
    batten_file_info info;
    bool exists, is_own = false;
    batten_status status = bt_path_info(log->filesystem, path, &info, &exists, err);
    if (status == BATTEN_OK && exists) status = bt_is_own_file(log->filesystem, path, &is_own, err);
    bt_free(path);
    BT_TRY(status);
    *is_vacant = !exists || is_own;
    if (!is_own) return BATTEN_OK;
    BT_TRY(bt_check_log_end(log, manifest, err));
    return bt_set_aside(log, manifest, file, err);
}

static batten_status choose_names(bt_log *log, const bt_manifest *manifest, const bt_stage *stage,
                                  bt_commit *commit, batten_error *err) {
    for (;; commit->version++) {
        BT_TRY(bt_name_parts(stage, (bt_part_name){.version = commit->version}, commit, err));
        bool is_vacant = true;
        for (size_t i = 0; i < bt_commit_part_count(commit) && is_vacant; i++)
            BT_TRY(vacate(log, manifest, bt_commit_part(commit, i)->file, &is_vacant, err));
        if (is_vacant) return BATTEN_OK;
    }
}

static batten_status move_part(const bt_log *log, bt_staged_part *staged, const char *file,
                               batten_error *err) {
    char *path = bt_path_join(log->folder, file), *parent = path ? bt_path_folder(path) : NULL;
    batten_status status = parent ? BATTEN_OK : bt_no_memory(err);
    if (status == BATTEN_OK && *staged->partition)
        status = bt_folder_make(log->filesystem, parent, false, err);
    if (status == BATTEN_OK) {
        int code;
        BT_OPERATE(code, log->filesystem, rename, staged->path, path, false);
        status = bt_operation_status(log->filesystem, code, path, "put it in place", err);
    }
    bt_free(parent);
    bt_free(status == BATTEN_OK ? staged->path : path);
    if (status == BATTEN_OK) staged->path = path;
    return status;
}

/* Syncs each folder on the way to `path`, but for those on the way to `previous` too. Even one that
 * existed may be the work of a writer that died before it could sync. */
static batten_status sync_names(const bt_log *log, const char *previous, char *path,
                                size_t file_size, batten_error *err) {
    for (char *slash = path + strlen(path) - file_size - 1; slash; slash = strchr(slash + 1, '/')) {
        size_t size = (size_t)(slash - path) + 1;
        if (strncmp(path, previous, size) == 0) continue;
        char *end = slash + 1 + strcspn(slash + 1, "/"), after = *end;
        *end = '\0';
        batten_status status = bt_name_barrier(log->durability, log->filesystem, path, err);
        *end = after;
        BT_TRY(status);
    }
    return BATTEN_OK;
}

batten_status bt_place_parts(bt_log *log, const bt_manifest *manifest, bt_stage *stage,
                             bt_commit *commit, batten_error *err) {
    size_t count = bt_stage_count(stage);
    if (count == 0) return BATTEN_OK;
    BT_TRY(choose_names(log, manifest, stage, commit, err));
    for (size_t i = 0; i < count; i++)
        BT_TRY(move_part(log, bt_stage_part(stage, i), bt_commit_part(commit, i)->file, err));
    for (size_t i = 0; i < count; i++) {
        bt_staged_part *staged = bt_stage_part(stage, i);
        BT_TRY(sync_names(log, i > 0 ? staged[-1].path : "", staged->path,
                          strlen(bt_commit_part(commit, i)->file), err));
    }
    return BATTEN_OK;
}
