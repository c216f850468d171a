#include "writer/folder/merge.h"

#include <stdlib.h>

#include "base/search.h"
#include "format_api/fault.h"
#include "type/field.h"
#include "writer/store/tiers.h"

#define DEFAULT_PART_BYTES (256 * BT_MIB)

enum {
    /* Merging looks this far back for small parts that a large one has cut off from the end. */
    RECENT_SEGMENTS = 4 * BT_TIER_WIDTH,
    COMMITS_AFTER_FULL_DISK = 16 * BT_TIER_WIDTH,
    MAX_CONFLICTS = 16
};

/* Parts, retained, in the order of their partitions and then of their rows. Starts as {0}. */
typedef struct part_list {
    bt_vec parts;
} part_list;

typedef struct listed_part {
    const bt_part *part;
    size_t segment;
} listed_part;

static listed_part *parts_of(const part_list *list) {
    return BT_VEC_ITEMS(&list->parts, listed_part);
}

static size_t count_of(const part_list *list) {
    return BT_VEC_COUNT(&list->parts, listed_part);
}

static int compare_partitions(const bt_part *a, const bt_part *b) {
    batten_bytes left = bt_part_partition(a), right = bt_part_partition(b);
    if (left.size != right.size) return left.size < right.size ? -1 : 1;
    return memcmp(left.data, right.data, left.size);
}

static int by_partition(const void *a, const void *b) {
    const listed_part *left = a, *right = b;
    int order = compare_partitions(left->part, right->part);
    return order != 0 ? order : (left->segment > right->segment) - (left->segment < right->segment);
}

/* Lists the parts that start at segment `first` or later. Free `*out` after a failure too. */
static batten_status list_parts(const bt_manifest *manifest, size_t first, part_list *out,
                                batten_error *err) {
    for (size_t i = first; i < manifest->segment_count; i++) {
        listed_part listed = {manifest->segments[i].part, i};
        if (manifest->segments[i].part_row > 0) continue;
        bt_vec_append(&out->parts, &listed, sizeof listed);
        BT_TRY(bt_vec_check(&out->parts, err));
        bt_retain(listed.part);
    }
    if (manifest->partition_by && count_of(out) > 1)
        qsort(parts_of(out), count_of(out), sizeof(listed_part), by_partition);
    return BATTEN_OK;
}

static void free_parts(part_list *list) {
    for (size_t i = 0; i < count_of(list); i++) bt_release(parts_of(list)[i].part);
    bt_vec_free(&list->parts);
}

/* Where the partition of the part at `first` ends in the list. */
static size_t end_of_partition(const bt_manifest *manifest, const part_list *list, size_t first) {
    if (!manifest->partition_by) return count_of(list);
    size_t end = first + 1;
    while (end < count_of(list) &&
           compare_partitions(parts_of(list)[first].part, parts_of(list)[end].part) == 0) {
        end++;
    }
    return end;
}

typedef struct progress {
    const bt_compaction *compaction;
    int64_t done, total;
} progress;

static void advance(progress *state, int64_t rows) {
    if (!state) return;
    state->done = BT_MIN(state->done + rows, state->total);
    bt_compaction_report(state->compaction, state->done, state->total);
}

typedef struct merge {
    bt_part_writer *writer;
    bt_commit_kind kind;
    const listed_part *parts;
    size_t count;
    int64_t version; /* That of the schema under which they are merged. */
} merge;

/* Puts the merged part in place of the others, wherever those now stand. */
static batten_status prepare(void *context, bt_commit *commit, bool *is_wanted, batten_error *err) {
    const merge *job = context;
    const bt_manifest *manifest = job->writer->folder->manifest;
    *is_wanted = true;
    commit->kind = job->kind;
    commit->is_rewrite = manifest->partition_by != NULL;
    size_t left = job->count, at = manifest->segment_count;
    while (left > 0 && at > 0) {
        const bt_segment *segment = &manifest->segments[--at];
        if (segment->part != job->parts[left - 1].part || segment->part_row > 0) continue;
        left--;
        if (commit->is_rewrite)
            bt_vec_append(&commit->replaced, &(bt_pair){(int64_t)at, 0}, sizeof(bt_pair));
    }
    if (left > 0 || manifest->last.column_drop > job->version) {
        return bt_fail(err, BATTEN_STALE,
                       "another writer replaced parts while they were being merged; try again");
    }
    if (!commit->is_rewrite) {
        commit->keep = at;
        commit->drop = job->count;
    }
    return bt_vec_check(&commit->replaced, err);
}

static batten_status copy_part(bt_part_writer *writer, const bt_part *part, bt_batcher *batcher,
                               batten_error *err) {
    bt_file *file;
    BT_TRY(bt_folder_open_checked_part(writer->folder, part, &file, err));
    batten_status status = bt_draft_copy(&writer->draft, file, INT64_MAX, batcher, err);
    bt_release(file);
    return status;
}

static batten_status stage_merged(const merge *job, progress *shown, batten_error *err) {
    bt_part_writer *writer = job->writer;
    const bt_manifest *manifest = writer->folder->manifest;
    const bt_part *first = job->parts[0].part;
    batten_bytes partition = manifest->partition_by ? bt_part_partition(first) : bt_text("");
    bt_batcher batcher = bt_part_writer_batcher(writer);
    batten_schema *schema;
    int64_t commits = 0, rows = 0;
    BT_TRY(bt_schema_of_parts(manifest->schema, manifest->partition_by, &schema, err));
    batten_status status;
    BT_TRY_OR_DONE(bt_part_writer_open(writer, partition, first, schema, err));
    for (size_t i = 0; i < job->count; i++) {
        const bt_part *part = job->parts[i].part;
        BT_TRY_OR_DONE(copy_part(writer, part, &batcher, err));
        commits = BT_MIN(commits + BT_MIN(BT_MAX(part->commits, 1), INT32_MAX), INT32_MAX);
        rows += part->rows;
        advance(shown, part->rows);
    }
    BT_TRY_OR_DONE(bt_batcher_flush(&batcher, err));
    BT_TRY_OR_DONE(bt_part_writer_check_rows(writer, rows, err));
    status = bt_part_writer_finish(writer, commits, "", err);
done:
    bt_batcher_clear(&batcher);
    bt_release(schema);
    return status;
}

static batten_status merge_parts(bt_part_writer *writer, bt_commit_kind kind,
                                 const listed_part *parts, size_t count, progress *shown,
                                 batten_error *err) {
    merge job = {writer, kind, parts, count, writer->folder->manifest->version};
    batten_error failure;
    batten_status status = stage_merged(&job, shown, &failure);
    if (status == BATTEN_OK)
        status = bt_folder_commit(writer->folder, &writer->stage, prepare, &job, &failure);
    bt_part_writer_discard(writer);
    return bt_pass_on(status, &failure, err);
}

static bt_tier_batch as_batch(const bt_folder_merger *merger, const bt_part *part) {
    bool may_merge = part->version >= merger->given_up_before && part->bytes >= 0;
    return (bt_tier_batch){part->rows, (uint64_t)part->bytes,
                           may_merge ? BT_MIN(part->commits, INT32_MAX) : 0};
}

/* The first segment that a merge can reach. The small parts of a partition may lie anywhere. */
static size_t start_of_tiers(const bt_folder_merger *merger, const bt_tier_rules *rules) {
    const bt_manifest *manifest = merger->parts.folder->manifest;
    if (manifest->partition_by) return 0;
    size_t first = manifest->segment_count - BT_MIN(manifest->segment_count, RECENT_SEGMENTS);
    for (; first > 0; first--) {
        bt_tier_batch batch = as_batch(merger, manifest->segments[first].part);
        if (!bt_tiers_is_small(&batch, rules)) break;
    }
    return first;
}

/* Sets `*out` to the first merge that is due, within the list. Its count stays 0 if none is. */
static batten_status find_due(const bt_folder_merger *merger, const part_list *list,
                              const bt_tier_rules *rules, bt_span *out, batten_error *err) {
    bt_tier_batch *batches = bt_alloc_zeroed(count_of(list), sizeof *batches);
    if (!batches) return bt_no_memory(err);
    for (size_t i = 0; i < count_of(list); i++)
        batches[i] = as_batch(merger, parts_of(list)[i].part);
    bt_vec due = {0};
    for (size_t first = 0, end; first < count_of(list) && due.size == 0; first = end) {
        end = end_of_partition(merger->parts.folder->manifest, list, first);
        (void)bt_tiers_plan(batches + first, end - first, rules, &due);
        if (due.size == 0) continue;
        *out = *BT_VEC_ITEMS(&due, bt_span);
        out->start += (int64_t)first;
    }
    batten_status status = bt_vec_check(&due, err);
    bt_vec_free(&due);
    bt_free(batches);
    return status;
}

/* The commits stand whatever became of the merge, so most of its failures are not the caller's. */
static batten_status after_failure(bt_folder_merger *merger, batten_status status,
                                   const batten_error *failure, batten_error *err) {
    bt_settings *settings = merger->parts.settings;
    int64_t version = merger->parts.folder->manifest->version;
    if (bt_is_disk_full(status, failure)) {
        /* Some file systems find that they are full only in a write or a sync, which leaves the
         * merge's fate unknown. Either fate has the same rows, so the writer need only resume. */
        merger->parts.folder->is_resumed &= !settings->durability.is_broken;
        settings->durability.is_broken = false;
        merger->next_look = version + COMMITS_AFTER_FULL_DISK;
    } else if (bt_is_fault(status) || bt_is_missing(status, failure)) {
        merger->given_up_before = version + 1;
        bt_warn(settings, "its parts so far stay unmerged: %s", failure->message);
    } else if (status == BATTEN_IO && bt_is_remote(settings->filesystem) &&
               failure->system_errno != ECANCELED) {
        merger->next_look = version + BT_TIER_WIDTH; /* The next append reports a lasting fault. */
    } else if (status != BATTEN_STALE) {
        return bt_pass_on(status, failure, err);
    }
    return BATTEN_OK;
}

batten_status bt_folder_merge_tiers(bt_folder_merger *merger, bool is_final, bool *has_more,
                                    batten_error *err) {
    const bt_manifest *manifest = merger->parts.folder->manifest;
    *has_more = false;
    if (manifest->part_count < 2 || (manifest->version < merger->next_look && !is_final))
        return BATTEN_OK;
    bt_tier_rules rules = {bt_count_leaves(manifest->schema), .is_final = is_final};
    part_list list = {0};
    bt_span due = {0};
    batten_error failure;
    batten_status status;
    BT_TRY_OR_DONE(list_parts(manifest, start_of_tiers(merger, &rules), &list, err));
    BT_TRY_OR_DONE(find_due(merger, &list, &rules, &due, err));
    if (due.count == 0) {
        /* That look went through all the segments, so its cost is spread over several commits. */
        if (manifest->partition_by)
            merger->next_look = manifest->version + 1 + (int64_t)manifest->segment_count / 1024;
        goto done;
    }
    status = merge_parts(&merger->parts, BT_COMMIT_MERGE, parts_of(&list) + due.start,
                         (size_t)due.count, NULL, &failure);
    *has_more = status == BATTEN_OK;
    if (status != BATTEN_OK) status = after_failure(merger, status, &failure, err);
done:
    free_parts(&list);
    return status;
}

typedef struct compacting {
    bt_part_writer *writer;
    uint64_t part_bytes;
    int64_t version; /* Later parts are left for the next compaction, so that this one ends. */
    bt_vec results;  /* The version of each part that it has made, ascending. */
    progress shown;
} compacting;

static bool is_result(const compacting *state, const bt_part *part) {
    const int64_t *versions = BT_VEC_ITEMS(&state->results, int64_t);
    size_t count = BT_VEC_COUNT(&state->results, int64_t);
    return count > 0 && versions[bt_last_at_most(versions, count, part->version)] == part->version;
}

static bool is_large_enough(const compacting *state, const bt_part *part) {
    return (uint64_t)part->bytes >= state->part_bytes - state->part_bytes / 4;
}

/* Where the group that starts at `first` ends. */
static size_t end_of_group(const compacting *state, const listed_part *parts, size_t first,
                           size_t limit) {
    uint64_t bytes = 0;
    size_t end = first;
    for (; end < limit && !is_large_enough(state, parts[end].part); end++) {
        bytes += (uint64_t)parts[end].part->bytes;
        if (bytes > state->part_bytes) break;
    }
    return BT_MAX(end, first + 1);
}

/* A part that merges with no other is still rewritten if its schema or encoding is to change. */
static batten_status is_up_to_date(const compacting *state, const bt_part *part, bool *out,
                                   batten_error *err) {
    const bt_settings *settings = state->writer->settings;
    const bt_manifest *manifest = state->writer->folder->manifest;
    *out = is_result(state, part);
    if (*out || bt_column_options_are_set(settings->columns) ||
        settings->encoding.access != BATTEN_ACCESS_SCAN || settings->batch_rows > 0)
        return BATTEN_OK;
    bt_file *file = NULL;
    bt_snapshot *snapshot = NULL;
    batten_schema *schema;
    BT_TRY(bt_schema_of_parts(manifest->schema, manifest->partition_by, &schema, err));
    batten_status status = bt_folder_open_part(state->writer->folder, part, &file, err);
    if (status == BATTEN_OK) status = bt_snapshot_open(file, &settings->reading, &snapshot, err);
    *out = status == BATTEN_OK && bt_schema_same_type(snapshot->reader->schema, schema);
    bt_release(snapshot);
    bt_release(file);
    bt_release(schema);
    return status;
}

static batten_status compact_group(compacting *state, const listed_part *parts, size_t count,
                                   batten_error *err) {
    bool can_stay = false;
    if (count == 1) BT_TRY(is_up_to_date(state, parts->part, &can_stay, err));
    if (can_stay) {
        advance(&state->shown, parts->part->rows);
        return BATTEN_OK;
    }
    BT_TRY(merge_parts(state->writer, BT_COMMIT_COMPACT, parts, count, &state->shown, err));
    bt_vec_append(&state->results, &state->writer->folder->manifest->version, sizeof(int64_t));
    return bt_vec_check(&state->results, err);
}

/* Leaves out the parts that other writers have added at the end since the compaction began. */
static size_t end_of_own(const compacting *state, const listed_part *parts, size_t first,
                         size_t end) {
    while (end > first && parts[end - 1].part->version > state->version &&
           !is_result(state, parts[end - 1].part)) {
        end--;
    }
    return end;
}

static batten_status compact_once(compacting *state, batten_error *err) {
    const bt_manifest *manifest = state->writer->folder->manifest;
    part_list list = {0};
    batten_status status = list_parts(manifest, 0, &list, err);
    const listed_part *parts = parts_of(&list);
    for (size_t first = 0, next; status == BATTEN_OK && first < count_of(&list); first = next) {
        next = end_of_partition(manifest, &list, first);
        size_t limit = end_of_own(state, parts, first, next);
        for (size_t end; status == BATTEN_OK && first < limit; first = end) {
            end = end_of_group(state, parts, first, limit);
            status = compact_group(state, parts + first, end - first, err);
        }
    }
    free_parts(&list);
    return status;
}

/* Small parts are mostly overhead, so what they merge into is far smaller than their sum. Passes
 * therefore repeat until one finds nothing to do. */
batten_status bt_folder_compact(bt_folder_merger *merger, const bt_compaction *compaction,
                                batten_error *err) {
    bt_folder *folder = merger->parts.folder;
    const bt_manifest *manifest = folder->manifest;
    compacting state = {&merger->parts,
                        compaction->part_bytes > 0 ? compaction->part_bytes : DEFAULT_PART_BYTES,
                        manifest->version, .shown = {compaction, .total = manifest->rows}};
    batten_status status;
    for (int conflicts = 0;;) {
        size_t made = state.results.size;
        batten_error failure;
        batten_status outcome = compact_once(&state, &failure);
        /* Another writer's merge changes no row, and only calls for a new plan. */
        if (outcome == BATTEN_STALE && ++conflicts < MAX_CONFLICTS) {
            BT_TRY_OR_DONE(bt_folder_catch_up(folder, err));
            if (manifest->last.edit <= state.version) continue;
        }
        BT_TRY_OR_DONE(bt_pass_on(outcome, &failure, err));
        if (state.results.size == made) break;
    }
    advance(&state.shown, state.shown.total);
    bt_folder_checkpoint(folder);
done:
    bt_vec_free(&state.results);
    return status;
}
