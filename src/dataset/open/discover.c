#include "dataset/open/discover.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "commit/folder/load.h"
#include "dataset/foreign/detect.h"
#include "dataset/open/declared.h"
#include "dataset/open/side_files.h"

enum { MAX_FOLDER_DEPTH = 64 };

typedef struct entry {
    const char *name;
    bool is_folder;
} entry;

/* A folder's entries in natural order, and the folders that lead to it. */
typedef struct folder {
    const struct folder *parent;
    batten_file_info info;
    bt_arena names;
    bt_vec entries;
    const char *path;
    bool has_manifest, has_log_objects;
    unsigned marks;
    bt_foreign_table *table; /* Retained: another library's table that it is, or lies in. */
} folder;

typedef struct search {
    batten_dataset *dataset;
    size_t keys_from;
    bt_vec *fragments;
    bool keeps_folders_whole;
    bool wants_other_tables; /* See `has_other_tables` of bt_foreign_table. */
    bool has_skipped_others;
} search;

static batten_status add_entry(void *context, const char *name, bool is_folder, batten_error *err) {
    folder *listed = context;
    entry found = {bt_arena_text(&listed->names, bt_text(name)), is_folder};
    if (!found.name) return bt_no_memory(err);
    listed->has_manifest |=
        strcmp(name, BT_MANIFEST_NAME) == 0 || strcmp(name, BT_PLAIN_MANIFEST_NAME) == 0;
    listed->has_log_objects |= is_folder && strcmp(name, BT_OBJECT_LOG_NAME) == 0;
    listed->marks |= bt_foreign_marks_of(name, is_folder);
    bt_vec_append(&listed->entries, &found, sizeof found);
    return bt_vec_check(&listed->entries, err);
}

static int by_name(const void *a, const void *b) {
    return bt_natural_order(((const entry *)a)->name, ((const entry *)b)->name);
}

static bool is_child(const char *path, const char *parent) {
    return strchr(bt_path_below(parent, path), '/') == NULL;
}

/* A link, "." or ".." can lead into a table that the path's own names do not show. The folder then
 * goes by its real path. */
static batten_status find_table_behind_link(const bt_access *access, folder *out,
                                            batten_error *err) {
    if (bt_is_remote(access->filesystem)) return BATTEN_OK;
    char *real = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_path_resolve(access->filesystem, out->path, &real, err));
    if (strcmp(real, out->path) == 0) goto done;
    BT_TRY_OR_DONE(bt_foreign_table_above(access, real, &out->table, err));
    if (!out->table) goto done;
    out->table->is_behind_link = true;
    out->path = bt_arena_text(&out->names, bt_text(real));
    if (!out->path) status = bt_no_memory(err);
done:
    bt_free(real);
    return status;
}

/* A table's log is read before its folders are listed. Otherwise a commit in between could replace
 * files that were listed with others that were not. */
static batten_status list_entries(const bt_access *access, folder *out, batten_error *err) {
    const folder *parent = out->parent;
    if (parent) out->table = bt_retain(parent->table);
    if (!out->table && (!parent || !is_child(out->path, parent->path)))
        BT_TRY(bt_foreign_table_above(access, out->path, &out->table, err));
    if (!out->table) BT_TRY(find_table_behind_link(access, out, err));
    BT_TRY(bt_folder_list(access->filesystem, out->path, add_entry, out, err));
    /* An empty folder of that name, as some stores leave behind, is no log. */
    if (out->has_log_objects && !out->has_manifest)
        BT_TRY(bt_log_exists(access->filesystem, out->path, &out->has_manifest, err));
    bt_foreign_table *own = NULL;
    if (!out->has_manifest) BT_TRY(bt_foreign_table_at(access, out->path, out->marks, &own, err));
    if (!own) return BATTEN_OK;
    bt_release(out->table);
    out->table = own;
    out->entries.size = 0;
    return bt_folder_list(access->filesystem, out->path, add_entry, out, err);
}

/* A folder that a link leads back into is left empty. The caller frees it, on failure too. */
static batten_status list_folder(search *state, const char *path, folder *out, batten_error *err) {
    const batten_filesystem *filesystem = state->dataset->access.filesystem;
    BT_TRY(bt_check_interrupt(err));
    if (!bt_is_remote(filesystem)) BT_TRY(bt_path_info(filesystem, path, &out->info, NULL, err));
    int depth = 0;
    for (const folder *above = out->parent; above; above = above->parent) {
        if (out->info.inode != 0 && bt_same_file(&above->info, &out->info)) return BATTEN_OK;
        if (++depth == MAX_FOLDER_DEPTH) {
            return bt_fail(err, BATTEN_LIMIT, "%s: folders nest more than %d deep", path, depth);
        }
    }
    out->path = path;
    BT_TRY(list_entries(&state->dataset->access, out, err));
    size_t count = BT_VEC_COUNT(&out->entries, entry);
    if (count > 1) qsort(out->entries.data, count, sizeof(entry), by_name);
    return BATTEN_OK;
}

static void free_folder(folder *listed) {
    bt_release(listed->table);
    bt_vec_free(&listed->entries);
    bt_arena_free(&listed->names);
}

static batten_status add_file(search *state, const char *path, const bt_listing *listing,
                              const bt_part *part, batten_error *err) {
    bt_fragment fragment = {.listing = listing, .part = part};
    fragment.location.path = bt_arena_text(&state->dataset->arena, bt_text(path));
    bool has_keys = strchr(path + BT_MIN(state->keys_from, strlen(path)), '=') != NULL;
    fragment.location.keys_from = has_keys ? state->keys_from : BT_NO_KEYS;
    if (!fragment.location.path) return bt_no_memory(err);
    bt_vec_append(state->fragments, &fragment, sizeof fragment);
    BT_TRY(bt_vec_check(state->fragments, err));
    bt_retain(listing);
    return BATTEN_OK;
}

static batten_status add_within(search *state, const char *path, const char *name,
                                const bt_listing *listing, const bt_part *part, batten_error *err) {
    bt_vec whole = {0};
    bt_vec_printf(&whole, "%s%s%s%c", path, bt_ends_with(path, "/") ? "" : "/", name, 0);
    batten_status status = bt_vec_check(&whole, err);
    if (status == BATTEN_OK) status = add_file(state, (const char *)whole.data, listing, part, err);
    bt_vec_free(&whole);
    return status;
}

/* A file with a part's name may be a writer's first commit, which is yet to be listed. */
static batten_status note_unlisted(void *context, const char *name, bool is_folder,
                                   batten_error *err) {
    (void)err;
    bt_part_name part;
    *(bool *)context |= !is_folder && !bt_is_hidden(name, false) &&
                        !bt_part_name_parse(name, &part) &&
                        bt_format_from_path(name) != BATTEN_FORMAT_AUTO;
    return BATTEN_OK;
}

batten_status bt_warn_of_manifest(batten_dataset *dataset, const char *path,
                                  const bt_manifest *manifest, batten_error *err) {
    if (manifest->warning) return bt_dataset_warn(dataset, err, "%s", manifest->warning);
    bool has_unlisted = false;
    /* A manifest can be read where its folder cannot be listed. */
    if (manifest->version < 0)
        (void)bt_folder_list(dataset->access.filesystem, path, note_unlisted, &has_unlisted, NULL);
    if (!has_unlisted) return BATTEN_OK;
    return bt_dataset_warn(dataset, err,
                           "%s: it is empty, so the data files beside it are not read; remove it, "
                           "or open them with a glob",
                           manifest->path);
}

static batten_status add_listed(search *state, const char *path, batten_error *err) {
    bt_listing *listing = NULL;
    BT_TRY(bt_listing_open(&state->dataset->access, path, NULL, &listing, err));
    if (!listing) return BATTEN_OK;
    bool is_whole = state->keeps_folders_whole && listing->manifest->is_complete;
    batten_status status = is_whole ? add_within(state, path, "", listing, NULL, err) : BATTEN_OK;
    if (status == BATTEN_OK)
        status = bt_warn_of_manifest(state->dataset, path, listing->manifest, err);
    size_t count = is_whole ? 0 : listing->manifest->segment_count;
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        bt_segment segment = listing->manifest->segments[i];
        if (segment.part_row == 0)
            status = add_within(state, path, segment.part->file, listing, segment.part, err);
    }
    bt_release(listing);
    return status;
}

/* A table that declares its columns needs all its partition keys, also those above the path that
 * was opened. */
static search search_in(const search *state, const bt_foreign_table *table) {
    search inner = *state;
    if (table && table->schema) inner.keys_from = BT_MIN(inner.keys_from, strlen(table->root));
    if (table && table->is_behind_link) inner.keys_from = strlen(table->root);
    return inner;
}

/* Takes the table's word for which files lie below `path`, so that a missing one is an error. */
static batten_status add_table_files(search *state, const char *path, bt_foreign_table *table,
                                     batten_error *err) {
    BT_TRY(bt_declare_columns(state->dataset, table->schema, err));
    search inner = search_in(state, table);
    const char *within = bt_path_below(table->root, path);
    size_t size = strlen(within);
    while (size > 0 && within[size - 1] == '/') size--;
    for (size_t i = 0; i < BT_VEC_COUNT(&table->files, const char *); i++) {
        const char *file = BT_VEC_ITEMS(&table->files, const char *)[i];
        if (size > 0 && (strncmp(file, within, size) != 0 || file[size] != '/')) continue;
        BT_TRY(add_within(&inner, path, file + size + (size > 0), NULL, NULL, err));
    }
    return BATTEN_OK;
}

static batten_status add_folder(search *state, const char *path, const folder *parent,
                                batten_error *err) {
    folder listed = {.parent = parent};
    size_t count = 0;
    batten_status status;
    BT_TRY_OR_DONE(list_folder(state, path, &listed, err));
    if (listed.has_manifest) {
        status = add_listed(state, path, err);
    } else if (listed.table) {
        status = add_table_files(state, listed.path, listed.table, err);
    } else {
        count = BT_VEC_COUNT(&listed.entries, entry);
    }
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        entry found = BT_VEC_ITEMS(&listed.entries, entry)[i];
        if (bt_is_hidden(found.name, found.is_folder)) continue;
        if (!found.is_folder && bt_is_side_file(found.name)) continue;
        char *child = bt_path_join(path, found.name);
        status = !child            ? bt_no_memory(err)
                 : found.is_folder ? add_folder(state, child, &listed, err)
                                   : add_file(state, child, NULL, NULL, err);
        bt_free(child);
    }
done:
    free_folder(&listed);
    return status;
}

/* A glob, one name at a time. */
typedef struct pattern {
    char **names;
    size_t count;
} pattern;

static pattern rest_of(pattern glob) {
    return (pattern){glob.names + 1, glob.count - 1};
}

static batten_status add_matches(search *state, const char *path, pattern glob,
                                 const folder *parent, batten_error *err);

static batten_status add_matched_file(search *state, const char *path, const folder *parent,
                                      batten_error *err) {
    const bt_foreign_table *table = parent ? parent->table : NULL;
    if (!table || bt_foreign_table_has(table, path) ||
        (table->has_other_tables && state->wants_other_tables)) {
        if (table) BT_TRY(bt_declare_columns(state->dataset, table->schema, err));
        search inner = search_in(state, table);
        return add_file(&inner, path, NULL, NULL, err);
    }
    state->has_skipped_others |= table->has_other_tables;
    return BATTEN_OK;
}

static batten_status add_match(search *state, const char *path, entry found, pattern rest,
                               const folder *parent, batten_error *err) {
    if (rest.count > 0 && !found.is_folder) return BATTEN_OK;
    char *child = bt_path_join(path, found.name);
    batten_status status = !child            ? bt_no_memory(err)
                           : rest.count > 0  ? add_matches(state, child, rest, parent, err)
                           : found.is_folder ? add_folder(state, child, parent, err)
                                             : add_matched_file(state, child, parent, err);
    bt_free(child);
    return status;
}

/* A wildcard does not reach what a folder would skip, unless the pattern has that part in full. */
static bool matches(const char *name_pattern, entry found) {
    if (bt_is_hidden(found.name, found.is_folder) && name_pattern[0] != found.name[0]) return false;
    bool ends_open = name_pattern[strlen(name_pattern) - 1] == '*';
    if (ends_open && !found.is_folder && bt_is_side_file(found.name)) return false;
    return fnmatch(name_pattern, found.name, FNM_NOESCAPE) == 0;
}

static batten_status add_wildcard_matches(search *state, const char *path, pattern glob,
                                          const folder *parent, batten_error *err) {
    bool is_deep = strcmp(glob.names[0], "**") == 0;
    if (is_deep && glob.count == 1) return add_folder(state, path, parent, err);
    folder listed = {.parent = parent};
    batten_status status = list_folder(state, path, &listed, err);
    size_t count = BT_VEC_COUNT(&listed.entries, entry);
    if (status == BATTEN_OK && is_deep && count > 0) {
        status = add_matches(state, path, rest_of(glob), parent, err);
    }
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        entry found = BT_VEC_ITEMS(&listed.entries, entry)[i];
        if (!matches(glob.names[0], found)) continue;
        status = add_match(state, listed.path, found, is_deep ? glob : rest_of(glob), &listed, err);
    }
    free_folder(&listed);
    return status;
}

/* A name that exists as it is written stands for itself, whatever characters it has. */
static batten_status add_matches(search *state, const char *path, pattern glob,
                                 const folder *parent, batten_error *err) {
    char *literal = bt_path_join(path, glob.names[0]);
    if (!literal) return bt_no_memory(err);
    batten_file_info info;
    bool exists;
    batten_status status =
        bt_path_info(state->dataset->access.filesystem, literal, &info, &exists, err);
    bt_free(literal);
    BT_TRY(status);
    if (exists) {
        return add_match(state, path, (entry){glob.names[0], info.is_folder}, rest_of(glob), parent,
                         err);
    }
    return bt_is_glob(glob.names[0]) ? add_wildcard_matches(state, path, glob, parent, err)
                                     : BATTEN_OK;
}

static int by_path(const void *a, const void *b) {
    return bt_natural_order(((const bt_fragment *)a)->location.path,
                            ((const bt_fragment *)b)->location.path);
}

/* `**` finds files folder by folder, and some of them by more than one way. Parts keep the order
 * of their manifest, which after a compaction is not that of their names. */
static void sort_matches(bt_vec *fragments, size_t first) {
    bt_fragment *found = BT_VEC_ITEMS(fragments, bt_fragment) + first;
    size_t count = BT_VEC_COUNT(fragments, bt_fragment) - first, kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (found[i].listing) return;
    }
    qsort(found, count, sizeof *found, by_path);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || by_path(&found[kept - 1], &found[i]) != 0) found[kept++] = found[i];
    }
    fragments->size = (first + kept) * sizeof *found;
}

static batten_status add_glob(search *state, const char *path, batten_error *err) {
    size_t base_size = (size_t)(strpbrk(path + state->keys_from, "*?[") - path);
    while (base_size > 0 && path[base_size - 1] != '/') base_size--;
    bt_arena arena = {0};
    char *base = bt_arena_text(&arena, (batten_bytes){(const uint8_t *)path, base_size});
    char *rest = bt_arena_text(&arena, bt_text(path + base_size)), *position = NULL;
    pattern glob = {bt_arena_alloc(&arena, strlen(path) + 1, sizeof(char *)), 0};
    batten_file_info info = {.is_folder = true};
    bool exists = true;
    batten_status status = base && rest && glob.names ? BATTEN_OK : bt_no_memory(err);
    if (status == BATTEN_OK && base_size > 0) {
        status = bt_path_info(state->dataset->access.filesystem, base, &info, &exists, err);
    }
    if (status == BATTEN_OK && exists && info.is_folder) {
        while ((glob.names[glob.count] = strtok_r(glob.count ? NULL : rest, "/", &position))) {
            glob.count++;
        }
        if (glob.count > 0) status = add_matches(state, base, glob, NULL, err);
    }
    bt_arena_free(&arena);
    return status;
}

static batten_status discover(search state, bt_location origin, batten_error *err) {
    batten_dataset *dataset = state.dataset;
    bt_vec *fragments = state.fragments;
    batten_file_info info = {0};
    bool exists = true;
    if (dataset->access.filesystem->path_info) {
        BT_TRY(bt_path_info(dataset->access.filesystem, origin.path, &info, &exists, err));
    }
    bool is_folder = exists && info.is_folder;
    if (!is_folder && (exists || !bt_is_glob(origin.path + origin.keys_from))) {
        return add_file(&state, origin.path, NULL, NULL, err);
    }
    size_t first = BT_VEC_COUNT(fragments, bt_fragment);
    BT_TRY(is_folder ? add_folder(&state, origin.path, NULL, err)
                     : add_glob(&state, origin.path, err));
    if (BT_VEC_COUNT(fragments, bt_fragment) == first && state.has_skipped_others) {
        state.wants_other_tables = true;
        BT_TRY(add_glob(&state, origin.path, err));
    }
    if (BT_VEC_COUNT(fragments, bt_fragment) > first) {
        if (!is_folder) sort_matches(fragments, first);
        return bt_drop_side_files(&dataset->access, fragments, first, err);
    }
    if (is_folder) return BATTEN_OK;
    bt_error_set(err, BATTEN_IO, "%s: no file has this path or matches it as a glob", origin.path);
    if (err) err->system_errno = ENOENT;
    return BATTEN_IO;
}

batten_status bt_discover(batten_dataset *dataset, bt_location origin, bt_vec *fragments,
                          batten_error *err) {
    return discover((search){dataset, origin.keys_from, fragments}, origin, err);
}

batten_status bt_discover_fragments(batten_dataset *dataset, bt_location origin, bt_vec *fragments,
                                    batten_error *err) {
    search state = {dataset, origin.keys_from, fragments, .keeps_folders_whole = true};
    return discover(state, origin, err);
}
