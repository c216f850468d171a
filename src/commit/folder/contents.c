#include "commit/folder/contents.h"

#include <stdlib.h>
#include <strings.h>

#include "format/format.h"
#include "format_api/fault.h"

/* Both also end a loop of links. */
enum { MAX_PARTITION_DEPTH = 32, MAX_SEARCHED_NAMES = 20000 };

typedef struct listing {
    bt_contents *contents;
    const char *prefix; /* The partition's path; "" at the top. */
    int depth;
} listing;

static batten_status list_partition(listing state, batten_error *err);

static batten_status add_entry(void *context, const char *name, bool is_folder, batten_error *err) {
    const listing *state = context;
    bt_contents *contents = state->contents;
    char *file = bt_path_join(state->prefix, name);
    bt_folder_entry entry = {file ? bt_arena_text(&contents->names, bt_text(file)) : NULL,
                             is_folder};
    bt_free(file);
    if (!entry.file) return bt_no_memory(err);
    if (is_folder && strchr(name, '=') && state->depth < MAX_PARTITION_DEPTH)
        return list_partition((listing){contents, entry.file, state->depth + 1}, err);
    bt_vec_append(&contents->entries, &entry, sizeof entry);
    return bt_vec_check(&contents->entries, err);
}

static batten_status list_partition(listing state, batten_error *err) {
    const bt_contents *contents = state.contents;
    if (state.depth == 0)
        return bt_folder_list(contents->filesystem, contents->folder, add_entry, &state, err);
    char *path = bt_path_join(contents->folder, state.prefix);
    if (!path) return bt_no_memory(err);
    batten_error failure;
    batten_status status = bt_folder_list(contents->filesystem, path, add_entry, &state, &failure);
    bt_free(path);
    /* A writer removes a partition that it has emptied, and "lr=0.1" may be another user's. */
    bool is_out_of_reach =
        bt_is_missing(status, &failure) || (status == BATTEN_IO && failure.system_errno == EACCES);
    return is_out_of_reach ? BATTEN_OK : bt_pass_on(status, &failure, err);
}

static int by_file(const void *a, const void *b) {
    return strcmp(((const bt_folder_entry *)a)->file, ((const bt_folder_entry *)b)->file);
}

batten_status bt_contents_list(const batten_filesystem *filesystem, const char *folder,
                               bt_contents *out, batten_error *err) {
    *out = (bt_contents){filesystem, folder};
    BT_TRY(list_partition((listing){out, ""}, err));
    if (out->entries.size > 0)
        qsort(out->entries.data, bt_contents_count(out), sizeof(bt_folder_entry), by_file);
    return BATTEN_OK;
}

void bt_contents_free(bt_contents *contents) {
    bt_vec_free(&contents->entries);
    bt_arena_free(&contents->names);
}

bt_folder_entry *bt_contents_find(const bt_contents *contents, const char *file) {
    if (contents->entries.size == 0) return NULL;
    return bsearch(&(bt_folder_entry){file}, contents->entries.data, bt_contents_count(contents),
                   sizeof(bt_folder_entry), by_file);
}

batten_status bt_folder_has_file(const batten_filesystem *filesystem, const char *folder,
                                 const char *file, bool *out, batten_error *err) {
    char *path = bt_path_join(folder, file);
    if (!path) return bt_no_memory(err);
    batten_file_info info;
    batten_status status = bt_path_info(filesystem, path, &info, out, err);
    bt_free(path);
    return status;
}

static batten_status stop_listing(void *context, const char *name, bool is_folder,
                                  batten_error *err) {
    (void)context, (void)name, (void)is_folder;
    return bt_fail(err, BATTEN_INVALID, "it is not empty");
}

/* A caller's filesystem is not bound to refuse a folder that has entries, so this looks first. */
bool bt_folder_remove_if_empty(const batten_filesystem *filesystem, const char *path) {
    return bt_folder_list(filesystem, path, stop_listing, NULL, NULL) == BATTEN_OK &&
           bt_path_remove(filesystem, path, NULL) == BATTEN_OK;
}

/* A file system that ignores case lists a partition in the case that it was made with. */
static void mark_ignoring_case(const bt_contents *contents, const char *file) {
    for (size_t i = 0; i < bt_contents_count(contents); i++) {
        bt_folder_entry *entry = bt_contents_at(contents, i);
        entry->is_listed |= strcasecmp(entry->file, file) == 0;
    }
}

batten_status bt_contents_match(bt_contents *contents, const bt_manifest *manifest,
                                const bt_part **missing, batten_error *err) {
    *missing = NULL;
    for (size_t i = 0; i < manifest->segment_count; i++) {
        const bt_part *part = manifest->segments[i].part;
        if (manifest->segments[i].part_row > 0) continue;
        bt_folder_entry *entry = bt_contents_find(contents, part->file);
        if (entry) entry->is_listed = true;
        if (entry || *missing) continue;
        bool exists; /* A person's manifest may lead into folders that are not partitions. */
        BT_TRY(
            bt_folder_has_file(contents->filesystem, contents->folder, part->file, &exists, err));
        if (exists && manifest->partition_by) mark_ignoring_case(contents, part->file);
        if (!exists) *missing = part;
    }
    return BATTEN_OK;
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
    const batten_filesystem *filesystem;
    const char *root, *path;
    int *names_left;
} search;

static batten_status refuse_data(void *context, const char *name, bool is_folder,
                                 batten_error *err) {
    const search *state = context;
    if (name[0] == '.' || (name[0] == '_' && !(is_folder && strchr(name, '=')))) return BATTEN_OK;
    char *path = bt_path_join(state->path, name);
    if (!path) return bt_no_memory(err);
    bool may_look_inside = *state->names_left > 0;
    *state->names_left -= may_look_inside;
    bool is_data = is_folder ? strchr(name, '=') != NULL
                             : bt_format_from_path(name) != BATTEN_FORMAT_AUTO ||
                                   strcmp(name, BT_PLAIN_MANIFEST_NAME) == 0 ||
                                   (may_look_inside && starts_like_data(state->filesystem, path));
    batten_status status = BATTEN_OK;
    if (is_data) {
        status = bt_fail(err, BATTEN_UNSUPPORTED,
                         "%s: it holds '%s' but no " BT_MANIFEST_NAME
                         ", and a new manifest would hide those rows; "
                         "`batten convert` copies them to a folder that can be appended to",
                         state->root, bt_path_below(state->root, path));
    } else if (is_folder && may_look_inside) {
        search inner = {state->filesystem, state->root, path, state->names_left};
        status = bt_folder_list(state->filesystem, path, refuse_data, &inner, err);
        if (status == BATTEN_IO) status = BATTEN_OK; /* Such as lost+found, which is root's. */
    }
    bt_free(path);
    return status;
}

batten_status bt_folder_check_no_data(const batten_filesystem *filesystem, const char *folder,
                                      batten_error *err) {
    search top = {filesystem, folder, folder, &(int){MAX_SEARCHED_NAMES}};
    batten_error failure;
    batten_status status = bt_folder_list(filesystem, folder, refuse_data, &top, &failure);
    /* On an object store, a folder begins to exist with its first object. */
    bool is_new = bt_is_object_store(filesystem) && bt_is_missing(status, &failure);
    return is_new ? BATTEN_OK : bt_pass_on(status, &failure, err);
}
