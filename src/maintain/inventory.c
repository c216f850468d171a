#include "maintain/inventory.h"

#include <inttypes.h>
#include <stdlib.h>

#include "commit/folder/contents.h"
#include "commit/folder/live_copy.h"
#include "commit/folder/load.h"
#include "commit/folder/sweep.h"
#include "dataset/names.h"
#include "dataset/open/discover.h"
#include "format_api/fault.h"

/* A file in the folder, in its manifest, or both. */
typedef struct entry {
    const char *name; /* Relative to the folder. */
    const bt_part *part;
} entry;

typedef struct stock {
    bt_inventory *inventory;
    const char *folder;
    bt_report *report;
    bt_log *log;
    bt_contents contents;
    bt_vec entries;
} stock;

static bool is_hidden_with_ending(const char *file, const char *ending) {
    const char *name = bt_path_name(file), *dot = strrchr(name, '.');
    return name[0] == '_' && dot && strcmp(dot, ending) == 0;
}

static bool is_data(const char *file) {
    const char *name = bt_path_name(file);
    return name[0] != '_' && name[0] != '.' && bt_format_from_path(name) != BATTEN_FORMAT_AUTO;
}

static int compare_entries(const void *a, const void *b) {
    const entry *first = a, *second = b;
    int order = bt_natural_order(first->name, second->name);
    return order != 0 ? order : (first->part == NULL) - (second->part == NULL);
}

/* Lists the folder's files and the manifest's parts by name, with one entry for each name. */
static batten_status list_entries(stock *taking, batten_error *err) {
    const bt_manifest *manifest = taking->inventory->manifest;
    bool may_have_partitions = manifest->partition_by || !manifest->schema;
    for (size_t i = 0; i < bt_contents_count(&taking->contents); i++) {
        const bt_folder_entry *found = bt_contents_at(&taking->contents, i);
        const char *file = found->file;
        if (found->is_folder || (strchr(file, '/') && !may_have_partitions)) continue;
        if (is_data(file) || is_hidden_with_ending(file, ".tmp") ||
            is_hidden_with_ending(file, BT_UNLISTED_ENDING)) {
            bt_vec_append(&taking->entries, &(entry){file}, sizeof(entry));
        }
    }
    for (size_t i = 0; i < manifest->segment_count; i++) {
        const bt_part *part = manifest->segments[i].part;
        bt_vec_append(&taking->entries, &(entry){part->file, part}, sizeof(entry));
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

static batten_finding finding_at_end(const bt_manifest *manifest, batten_finding_kind kind) {
    batten_finding finding = bt_finding_in(kind, manifest->path);
    finding.offset = (int64_t)manifest->position.size;
    return finding;
}

/* Reads every line, since a checkpoint would hide damage to the early ones. */
static batten_status read_manifest(stock *taking, batten_error *err) {
    bt_inventory *inventory = taking->inventory;
    bt_replay replay = {0};
    batten_error fault;
    batten_status status = bt_log_replay(taking->log, &replay, &fault);
    inventory->manifest = replay.manifest;
    inventory->is_manifest_whole = status == BATTEN_OK;
    /* A manifest from a later version of Batten is not damaged, so fail instead of trying to
     * recover its folder. */
    if (!bt_is_fault(status) || status == BATTEN_UNSUPPORTED)
        return bt_pass_on(status, &fault, err);
    return bt_report_fault(taking->report, finding_at_end(replay.manifest, BATTEN_FINDING_DAMAGE),
                           &fault, err);
}

static batten_status shows_lost_end(const stock *taking, bool *out, batten_error *err) {
    batten_error failure;
    batten_status status = bt_check_log_end(taking->log, taking->inventory->manifest, &failure);
    *out = status == BATTEN_CORRUPT;
    return *out ? BATTEN_OK : bt_pass_on(status, &failure, err);
}

/* A crash leaves the parts of one commit, and the folder was listed before its manifest was read.
 * So parts of two commits beyond the manifest show that it has lost its end. So do those of one, if
 * its number is not the next, or a part that it may have replaced is gone. */
static batten_status check_manifest_end(stock *taking, batten_error *err) {
    bt_inventory *inventory = taking->inventory;
    const bt_manifest *manifest = inventory->manifest;
    const entry *entries = BT_VEC_ITEMS(&taking->entries, entry);
    size_t beyond = 0;
    int64_t version = -1;
    bool has_lost_end = false;
    for (size_t i = 0; !taking->log->is_plain && i < BT_VEC_COUNT(&taking->entries, entry); i++) {
        bt_part_name name;
        if (entries[i].part || !bt_part_name_parse(entries[i].name, &name) ||
            name.version <= manifest->version) {
            continue;
        }
        has_lost_end |= beyond++ > 0 && name.version != version;
        version = name.version;
    }
    if (beyond > 0 && !has_lost_end) BT_TRY(shows_lost_end(taking, &has_lost_end, err));
    if (has_lost_end) {
        inventory->is_manifest_whole = false;
        return bt_report_add(taking->report, finding_at_end(manifest, BATTEN_FINDING_DAMAGE), err,
                             "it ends at byte %" PRIu64 ", before the commits of %zu part%s",
                             manifest->position.size, beyond, beyond == 1 ? "" : "s");
    }
    if (!manifest->is_torn) return BATTEN_OK;
    return bt_report_add(taking->report, finding_at_end(manifest, BATTEN_FINDING_UNCOMMITTED), err,
                         "its last line, at byte %" PRIu64 ", is torn and was never committed",
                         manifest->position.size);
}

/* A live copy that lacks a merged part may still have those that went into it. Its readers use
 * those, so they are what is examined. Missing parts that merged none are reported one by one. */
static batten_status step_back_in_copy(stock *taking, batten_error *err) {
    bt_manifest *manifest = taking->inventory->manifest, *prefix;
    BT_TRY(bt_live_copy_prefix(taking->log, manifest, &prefix, err));
    batten_status status = BATTEN_OK;
    if (prefix && !bt_manifest_starts_with(manifest, prefix)) {
        batten_finding finding = bt_finding_in(BATTEN_FINDING_DAMAGE, taking->folder);
        finding.first_row = prefix->rows;
        finding.rows = manifest->rows - prefix->rows;
        status = bt_report_add(taking->report, finding, err, "%s", prefix->warning);
        taking->inventory->manifest = prefix;
        prefix = manifest;
    }
    bt_release(prefix);
    return status;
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
    batten_finding finding = bt_finding_in(BATTEN_FINDING_UNCOMMITTED, path);
    if (is_hidden_with_ending(name, BT_UNLISTED_ENDING)) {
        return bt_report_add(taking->report, finding, err,
                             "a writer set this part aside, since the manifest did not list it; "
                             "open it to see whether it holds rows that the folder lacks");
    }
    bt_part_name part;
    if (bt_part_name_parse(name, &part) && part.token != 0) {
        return bt_report_add(
            taking->report, finding, err,
            "the log does not list this part: either a writer has not finished "
            "its commit, or the log has lost the object that committed these rows");
    }
    return bt_report_add(taking->report, finding, err,
                         "the manifest does not list this file, so it is no part of the folder");
}

/* An intact manifest says which parts count. Without one, only the files' names can. */
static batten_status list_parts(stock *taking, bt_vec *fragments, batten_error *err) {
    const bt_manifest *manifest = taking->inventory->manifest;
    bool is_whole = taking->inventory->is_manifest_whole;
    for (size_t i = 0; is_whole && i < manifest->segment_count; i++) {
        const bt_part *part = manifest->segments[i].part;
        if (manifest->segments[i].part_row == 0)
            BT_TRY(add_fragment(taking, (entry){part->file, part}, fragments, err));
    }
    for (size_t i = 0; i < BT_VEC_COUNT(&taking->entries, entry); i++) {
        entry file = BT_VEC_ITEMS(&taking->entries, entry)[i];
        if (!is_whole && (file.part || is_data(file.name))) {
            BT_TRY(add_fragment(taking, file, fragments, err));
        } else if (!file.part) {
            BT_TRY(report_stray(taking, file.name, err));
        }
    }
    if (is_whole && manifest->segment_count > manifest->part_count &&
        taking->report->is_of_recovery) {
        return bt_report_add(taking->report, bt_finding_in(BATTEN_FINDING_NOTE, taking->folder),
                             err,
                             "its rows are copied part by part, so they keep their order only "
                             "within each partition");
    }
    if (is_whole) return BATTEN_OK;
    return bt_report_add(
        taking->report, bt_finding_in(BATTEN_FINDING_NOTE, taking->folder), err,
        "its parts are taken in the order of their names; if a writer died, some may "
        "hold rows that were never committed, or that were merged or dropped");
}

static batten_status take_folder(stock *taking, bt_vec *fragments, batten_error *err) {
    batten_dataset *files = taking->inventory->files;
    const batten_filesystem *filesystem = files->access.filesystem;
    BT_TRY(bt_log_find(filesystem, taking->folder, &taking->log, err));
    if (!taking->log->exists) {
        BT_TRY(bt_report_add(taking->report, bt_finding_in(BATTEN_FINDING_NOTE, taking->folder),
                             err,
                             "it has no manifest, so a missing or extra file cannot be noticed"));
        return bt_discover(files, (bt_location){taking->folder, strlen(taking->folder)}, fragments,
                           err);
    }
    BT_TRY(bt_contents_list(filesystem, taking->folder, &taking->contents, err));
    BT_TRY(read_manifest(taking, err));
    if (taking->inventory->is_manifest_whole) BT_TRY(step_back_in_copy(taking, err));
    BT_TRY(list_entries(taking, err));
    if (taking->inventory->is_manifest_whole && !taking->inventory->manifest->warning)
        BT_TRY(check_manifest_end(taking, err));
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
    bt_contents_free(&taking.contents);
    bt_release(taking.log);
    bt_release(access.filesystem);
    return status;
}

void bt_inventory_free(bt_inventory *inventory) {
    batten_dataset_release(inventory->files);
    bt_release(inventory->manifest);
    *inventory = (bt_inventory){0};
}
