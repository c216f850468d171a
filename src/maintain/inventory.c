#include "maintain/inventory.h"

#include "dataset/open/discover.h"

#include <inttypes.h>
#include <stdlib.h>

#include "commit/folder/folder.h"
#include "format_api/fault.h"

/* A name in the folder, in its manifest, or both. */
typedef struct entry {
    const char *name;
    const bt_part *part;
} entry;

typedef struct stock {
    bt_inventory *inventory;
    const char *folder;
    bt_report *report;
    const char *manifest_name;
    bt_vec entries;
} stock;

static bool is_temporary(const char *name) {
    const char *ending = strrchr(name, '.');
    return name[0] == '_' && ending && strcmp(ending, ".tmp") == 0;
}

static bool is_data(const char *name) {
    return name[0] != '_' && name[0] != '.' && bt_format_from_path(name) != BATTEN_FORMAT_AUTO;
}

static batten_status add_name(void *context, const char *name, bool is_folder, batten_error *err) {
    stock *taking = context;
    if (strcmp(name, BT_MANIFEST_NAME) == 0) taking->manifest_name = BT_MANIFEST_NAME;
    if (strcmp(name, BT_PLAIN_MANIFEST_NAME) == 0 && !taking->manifest_name) {
        taking->manifest_name = BT_PLAIN_MANIFEST_NAME;
    }
    if (is_folder || !(is_data(name) || is_temporary(name))) return BATTEN_OK;
    entry found = {bt_arena_text(&taking->inventory->files->arena, bt_text(name))};
    if (!found.name) return bt_no_memory(err);
    bt_vec_append(&taking->entries, &found, sizeof found);
    return bt_vec_check(&taking->entries, err);
}

static int compare_entries(const void *a, const void *b) {
    const entry *first = a, *second = b;
    int order = bt_natural_order(first->name, second->name);
    return order != 0 ? order : (first->part == NULL) - (second->part == NULL);
}

/* Adds the manifest's parts, sorts all by name, and keeps one entry for each name. */
static batten_status merge_parts(stock *taking, batten_error *err) {
    const bt_manifest *manifest = taking->inventory->manifest;
    for (size_t i = 0; i < manifest->part_count; i++) {
        entry listed = {manifest->parts[i].file, &manifest->parts[i]};
        bt_vec_append(&taking->entries, &listed, sizeof listed);
    }
    BT_TRY(bt_vec_check(&taking->entries, err));
    entry *entries = BT_VEC_ITEMS(&taking->entries, entry);
    size_t count = BT_VEC_COUNT(&taking->entries, entry), kept = 0;
    if (count > 0) qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || strcmp(entries[kept - 1].name, entries[i].name) != 0)
            entries[kept++] = entries[i];
    }
    taking->entries.size = kept * sizeof *entries;
    return BATTEN_OK;
}

static batten_status read_manifest(stock *taking, const char *path, batten_error *err) {
    bt_inventory *inventory = taking->inventory;
    bt_file *file;
    BT_TRY(bt_manifest_new(path, &inventory->manifest, err));
    BT_TRY(bt_file_open(inventory->files->access.filesystem, path, BATTEN_OPEN_READ, &file, err));
    batten_error fault;
    inventory->is_manifest_whole =
        bt_manifest_advance(inventory->manifest, file, &fault) == BATTEN_OK;
    bt_release(file);
    batten_finding finding = bt_finding_in(BATTEN_FINDING_DAMAGE, path);
    finding.offset = (int64_t)inventory->manifest->size;
    if (inventory->is_manifest_whole) return BATTEN_OK;
    /* A later Batten's manifest is no damage, and its folder is not for this one to guess at. */
    if (fault.status == BATTEN_UNSUPPORTED) return bt_pass_on(fault.status, &fault, err);
    return bt_report_fault(taking->report, finding, &fault, err);
}

/* The commit that made a part: the last number in its name. -1 for a file of any other name. */
static int64_t commit_of(const char *name) {
    return bt_bytes_start_with(bt_text(name), bt_text("part-"))
               ? strtoll(strrchr(name, '-') + 1, NULL, 10)
               : -1;
}

static batten_status shows_lost_end(const stock *taking, bool *out, batten_error *err) {
    batten_error failure;
    batten_status status =
        bt_folder_check_end(taking->inventory->files->access.filesystem, taking->folder,
                            taking->inventory->manifest, &failure);
    *out = status == BATTEN_CORRUPT;
    return *out ? BATTEN_OK : bt_pass_on(status, &failure, err);
}

/* Each commit first removes what an unfinished one left, and the folder was listed before its
 * manifest was read. So two parts beyond the manifest show that it has lost its end. So does one,
 * if its number is not the next, or a part that it may have replaced is gone. */
static batten_status check_manifest_end(stock *taking, batten_error *err) {
    bt_inventory *inventory = taking->inventory;
    const entry *entries = BT_VEC_ITEMS(&taking->entries, entry);
    size_t beyond = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(&taking->entries, entry); i++) {
        beyond +=
            !entries[i].part && commit_of(entries[i].name) >= inventory->manifest->next_commit;
    }
    batten_finding finding = bt_finding_in(BATTEN_FINDING_DAMAGE, inventory->manifest->path);
    finding.offset = (int64_t)inventory->manifest->size;
    bool has_lost_end = beyond > 0 && strcmp(taking->manifest_name, BT_MANIFEST_NAME) == 0;
    if (has_lost_end && beyond == 1) BT_TRY(shows_lost_end(taking, &has_lost_end, err));
    if (has_lost_end) {
        inventory->is_manifest_whole = false;
        return bt_report_add(taking->report, finding, err,
                             "it ends at byte %" PRId64 ", before the commits of %zu part%s",
                             finding.offset, beyond, beyond == 1 ? "" : "s");
    }
    if (!inventory->manifest->is_torn) return BATTEN_OK;
    finding.kind = BATTEN_FINDING_UNCOMMITTED;
    return bt_report_add(taking->report, finding, err,
                         "its last line, at byte %" PRId64 ", is torn and was never committed",
                         finding.offset);
}

static const char *path_of(const stock *taking, const char *name) {
    char *joined = bt_path_join(taking->folder, name);
    const char *kept =
        joined ? bt_arena_text(&taking->inventory->files->arena, bt_text(joined)) : NULL;
    bt_free(joined);
    return kept;
}

static batten_status add_fragment(const stock *taking, entry file, bt_vec *fragments,
                                  batten_error *err) {
    bt_fragment fragment = {.location = {path_of(taking, file.name), strlen(taking->folder)},
                            .part = file.part};
    if (!fragment.location.path) return bt_no_memory(err);
    bt_vec_append(fragments, &fragment, sizeof fragment);
    return bt_vec_check(fragments, err);
}

static batten_status report_stray(const stock *taking, const char *name, batten_error *err) {
    const char *path = path_of(taking, name);
    if (!path) return bt_no_memory(err);
    return bt_report_add(taking->report, bt_finding_in(BATTEN_FINDING_UNCOMMITTED, path), err,
                         "the manifest does not list this file, so it is no part of the folder");
}

/* A whole manifest is the authority. Without one, the names are all that there is to go by. */
static batten_status list_parts(stock *taking, bt_vec *fragments, batten_error *err) {
    const bt_manifest *manifest = taking->inventory->manifest;
    bool is_whole = taking->inventory->is_manifest_whole;
    for (size_t i = 0; is_whole && i < manifest->part_count; i++) {
        BT_TRY(add_fragment(taking, (entry){manifest->parts[i].file, &manifest->parts[i]},
                            fragments, err));
    }
    for (size_t i = 0; i < BT_VEC_COUNT(&taking->entries, entry); i++) {
        entry file = BT_VEC_ITEMS(&taking->entries, entry)[i];
        if (!is_whole && !is_temporary(file.name)) {
            BT_TRY(add_fragment(taking, file, fragments, err));
        } else if (!file.part) {
            BT_TRY(report_stray(taking, file.name, err));
        }
    }
    if (is_whole) return BATTEN_OK;
    return bt_report_add(
        taking->report, bt_finding_in(BATTEN_FINDING_NOTE, taking->folder), err,
        "its parts are taken in the order of their names; if a writer died, some may "
        "hold rows that were never committed, or that were merged or dropped");
}

static batten_status take_folder(stock *taking, bt_vec *fragments, batten_error *err) {
    batten_dataset *files = taking->inventory->files;
    BT_TRY(bt_folder_list(files->access.filesystem, taking->folder, add_name, taking, err));
    if (!taking->manifest_name) {
        BT_TRY(bt_report_add(taking->report, bt_finding_in(BATTEN_FINDING_NOTE, taking->folder),
                             err,
                             "it has no manifest, so a missing or extra file cannot be noticed"));
        return bt_discover(files, (bt_location){taking->folder, strlen(taking->folder)}, fragments,
                           err);
    }
    const char *path = path_of(taking, taking->manifest_name);
    if (!path) return bt_no_memory(err);
    BT_TRY(read_manifest(taking, path, err));
    BT_TRY(merge_parts(taking, err));
    if (taking->inventory->is_manifest_whole) BT_TRY(check_manifest_end(taking, err));
    return list_parts(taking, fragments, err);
}

batten_status bt_inventory_take(const char *path, const batten_dataset_options *options,
                                bt_report *report, bt_inventory *out, batten_error *err) {
    bt_access access;
    BT_TRY(bt_access_new(options, &access, err));
    stock taking = {.inventory = out, .folder = path, .report = report};
    bt_fragment file = {.location = {path, BT_NO_KEYS}};
    batten_file_info info = {0};
    bt_vec fragments = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_dataset_new(BT_DATASET_FOUND, &access, &file.location, 1, &out->files, err));
    if (access.filesystem->path_info)
        BT_TRY_OR_DONE(bt_path_info(access.filesystem, path, &info, NULL, err));
    out->is_folder = info.is_folder;
    if (!info.is_folder) bt_vec_append(&fragments, &file, sizeof file);
    status = info.is_folder ? take_folder(&taking, &fragments, err) : bt_vec_check(&fragments, err);
    out->files->fragments = BT_VEC_ITEMS(&fragments, bt_fragment);
    out->files->fragment_count = BT_VEC_COUNT(&fragments, bt_fragment);
done:
    bt_vec_free(&taking.entries);
    bt_release(access.filesystem);
    return status;
}

void bt_inventory_free(bt_inventory *inventory) {
    batten_dataset_release(inventory->files);
    bt_release(inventory->manifest);
    *inventory = (bt_inventory){0};
}
