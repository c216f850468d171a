#include "dataset/fragment.h"

#include "base/interrupt.h"
#include "base/lock.h"
#include "commit/folder/load.h"
#include "dataset/cache.h"
#include "dataset/part_check.h"
#include "dataset/sources.h"

static batten_status open_snapshot(const batten_dataset *dataset, const bt_fragment *fragment,
                                   bt_snapshot **out, batten_error *err) {
    const batten_filesystem *filesystem = dataset->access.filesystem;
    const char *path = fragment->location.path;
    bt_file *file = NULL;
    BT_TRY(fragment->part ? bt_part_open(fragment->part, filesystem, path, &file, err)
                          : bt_file_open(filesystem, path, BATTEN_OPEN_READ, &file, err));
    /* A copy in memory has no version by which the cache could know it again. */
    batten_status status = dataset->shares_snapshots && !file->memory.data
                               ? bt_snapshot_open_shared(file, &dataset->access.options, out, err)
                               : bt_snapshot_open(file, &dataset->access.options, out, err);
    bt_release(file);
    return status;
}

static batten_status check_rows(const batten_dataset *dataset, const bt_fragment *fragment,
                                const bt_snapshot *snapshot, batten_error *err) {
    if (fragment->part) BT_TRY(bt_check_part(fragment->listing, fragment->part, snapshot, err));
    if (!fragment->has_identity) return BATTEN_OK;
    BT_TRY(bt_check_file_rows(snapshot, &fragment->identity, err));
    if (!dataset->schema) return BATTEN_OK;
    return bt_check_file_columns(snapshot, &fragment->identity, dataset->schema, err);
}

/* Opening the folder again helps only if its manifest no longer lists the file. */
static batten_status explain_missing(const batten_dataset *dataset, const bt_fragment *fragment,
                                     batten_error *err) {
    const char *path = fragment->location.path;
    const bt_manifest *manifest = fragment->part ? fragment->listing->manifest : NULL;
    if (!manifest || bt_part_check_listed(dataset->access.filesystem, manifest, fragment->part,
                                          NULL) != BATTEN_OK) {
        return bt_stale(path, "it was removed", err);
    }
    /* With no schema in the manifest, `open` is what looks at each file first. */
    bool is_opening = !manifest->schema && !fragment->has_identity;
    return bt_fail(err, is_opening ? BATTEN_CORRUPT : BATTEN_STALE,
                   "%s: there is no such file, but %s lists it; put it back, or let `batten "
                   "recover` copy the other rows",
                   path, bt_path_name(manifest->path));
}

batten_status bt_fragment_load(const batten_dataset *dataset, const bt_fragment *fragment,
                               bt_snapshot **out, batten_error *err) {
    *out = NULL;
    const char *path = fragment->location.path;
    bt_snapshot *snapshot = NULL;
    batten_error failure;
    batten_status status = open_snapshot(dataset, fragment, &snapshot, &failure);
    if (bt_is_missing(status, &failure) && (fragment->has_identity || fragment->part)) {
        status = explain_missing(dataset, fragment, &failure);
    }
    if (status == BATTEN_OK) status = check_rows(dataset, fragment, snapshot, &failure);
    if (status == BATTEN_OK) {
        *out = snapshot;
        return BATTEN_OK;
    }
    bt_release(snapshot);
    if (err) *err = failure;
    bt_in_file(status, path, err);
    return status;
}

static const bt_kept_file *find_kept(const bt_dataset_memo *memo, const char *key) {
    for (size_t i = 0; i < BT_MAX_OPEN_FILES && memo->open[i].key; i++) {
        if (memo->open[i].key == key) return &memo->open[i];
    }
    return NULL;
}

static void keep(const batten_dataset *dataset, bt_kept_file file) {
    bt_dataset_memo *memo = dataset->memo;
    bt_kept_file evicted = {0};
    bt_lock(dataset);
    if (!find_kept(memo, file.key)) {
        bt_retain(file.snapshot);
        bt_retain(file.listing);
        evicted = memo->open[memo->next_open];
        memo->open[memo->next_open] = file;
        memo->next_open = (memo->next_open + 1) % BT_MAX_OPEN_FILES;
    }
    bt_unlock(dataset);
    bt_release(evicted.snapshot);
    bt_release(evicted.listing);
}

static bool has_dataset_schema(const batten_dataset *dataset, const bt_snapshot *snapshot) {
    return dataset->schema && !bt_has_source_column(dataset) &&
           bt_schema_same_type(snapshot->reader->schema, dataset->schema);
}

void bt_fragment_keep(const batten_dataset *dataset, const bt_fragment *fragment,
                      bt_snapshot *snapshot) {
    keep(dataset, (bt_kept_file){fragment->location.path, NULL, snapshot,
                                 has_dataset_schema(dataset, snapshot)});
}

/* Gives `out` the file that is kept under `key`, if there is one. */
static bool reuse(const char *key, bt_opened *out) {
    bt_lock(out->dataset);
    const bt_kept_file *kept = find_kept(out->dataset->memo, key);
    if (kept) {
        out->snapshot = bt_retain(kept->snapshot);
        out->is_alike = kept->has_dataset_schema;
    }
    bt_unlock(out->dataset);
    return kept != NULL;
}

static batten_status load_and_keep(const bt_fragment *file, const char *key, bt_opened *out,
                                   batten_error *err) {
    BT_TRY(bt_fragment_load(out->dataset, file, &out->snapshot, err));
    out->is_alike = has_dataset_schema(out->dataset, out->snapshot);
    keep(out->dataset, (bt_kept_file){key, file->listing, out->snapshot, out->is_alike});
    return BATTEN_OK;
}

batten_status bt_fragment_open(const batten_dataset *dataset, size_t index, bt_opened *out,
                               batten_error *err) {
    const bt_fragment *fragment = &dataset->fragments[index];
    BT_ASSERT(!bt_fragment_is_folder(fragment));
    *out = (bt_opened){dataset, fragment, .rows = {fragment->first_row, fragment->rows},
                       .shift = fragment->first_row};
    if (fragment->failure) {
        if (err) *err = *fragment->failure;
        return fragment->failure->status;
    }
    if (dataset->is_pinned) {
        out->snapshot = bt_retain(fragment->snapshot);
        out->is_alike = !bt_has_source_column(dataset);
    } else if (!reuse(fragment->location.path, out)) {
        BT_TRY(load_and_keep(fragment, fragment->location.path, out, err));
    }
    out->reader = out->snapshot->reader;
    return BATTEN_OK;
}

/* Where some of a folder fragment's rows are thought to be. */
typedef struct place {
    const bt_listing *listing; /* Retained. */
    bt_segment segment;
    bt_span rows; /* Those of the segment that are the fragment's, numbered within the dataset. */
} place;

static place place_of(const batten_dataset *dataset, const bt_fragment *fragment, int64_t row) {
    row -= fragment->first_row;
    bt_lock(dataset);
    bool has_moved = row < fragment->rows_in_latest;
    const bt_listing *listing = bt_retain(has_moved ? fragment->latest : fragment->listing);
    int64_t limit = has_moved ? fragment->rows_in_latest : fragment->rows;
    bt_unlock(dataset);
    bt_segment segment = *bt_manifest_segment_of(listing->manifest, row);
    bt_span rows = {fragment->first_row + segment.first_row,
                    BT_MIN(segment.rows, limit - segment.first_row)};
    return (place){listing, segment, rows};
}

static bt_file_rows file_rows_of(const place *at) {
    const bt_part *part = at->segment.part;
    return (bt_file_rows){at->rows, at->rows.start - at->segment.part_row,
                          at->segment.rows < part->rows ? part : NULL};
}

bt_file_rows bt_file_rows_at(const batten_dataset *dataset, int64_t row) {
    const bt_fragment *fragment = &dataset->fragments[bt_fragment_of(dataset, row)];
    if (!bt_fragment_is_folder(fragment))
        return (bt_file_rows){{fragment->first_row, fragment->rows}, fragment->first_row, NULL};
    place at = place_of(dataset, fragment, row);
    bt_file_rows found = file_rows_of(&at);
    bt_release(at.listing);
    return found;
}

static batten_status open_part(const place *at, bt_opened *out, batten_error *err) {
    const bt_part *part = at->segment.part;
    if (!reuse(part->file, out)) {
        char *path = bt_path_join(out->fragment->location.path, part->file);
        if (!path) return bt_no_memory(err);
        bt_fragment file = {.location = {path}, .listing = at->listing, .part = part};
        batten_status status = load_and_keep(&file, part->file, out, err);
        bt_free(path);
        BT_TRY(status);
    }
    out->reader = out->snapshot->reader;
    bt_file_rows found = file_rows_of(at);
    out->rows = found.rows;
    out->shift = found.shift;
    out->interleaved = found.interleaved;
    return BATTEN_OK;
}

/* Looks for the rows of a part that is gone in the folder's latest state (invariant 4). If the
 * manifest cannot be read, the loss of the part remains the failure to report. */
static batten_status relocate(const batten_dataset *dataset, bt_fragment *fragment,
                              const place *gone, int64_t row, bool *has_moved, batten_error *err) {
    *has_moved = false;
    BT_TRY(bt_check_interrupt(err));
    bt_listing *latest = NULL;
    batten_error failure;
    batten_status status = bt_listing_open(&dataset->access, fragment->location.path, gone->listing,
                                           &latest, &failure);
    if (status == BATTEN_NO_MEMORY || status == BATTEN_INTERRUPTED) {
        if (err) *err = failure;
        return status;
    }
    if (!latest) return BATTEN_OK;
    int64_t common = BT_MIN(bt_common_folder_rows(fragment->listing, latest), fragment->rows);
    row -= fragment->first_row;
    if (row < common) {
        const bt_part *part = bt_manifest_segment_of(latest->manifest, row)->part;
        *has_moved = strcmp(part->file, gone->segment.part->file) != 0;
    }
    const bt_listing *unwanted = latest;
    if (*has_moved) {
        bt_lock(dataset);
        unwanted = fragment->latest;
        fragment->latest = latest;
        fragment->rows_in_latest = common;
        bt_unlock(dataset);
    }
    bt_release(unwanted);
    return BATTEN_OK;
}

batten_status bt_open_row(const batten_dataset *dataset, int64_t row, bt_opened *out,
                          batten_error *err) {
    BT_ASSERT(row >= 0 && row < batten_dataset_num_rows(dataset));
    size_t index = bt_fragment_of(dataset, row);
    bt_fragment *fragment = &dataset->fragments[index];
    if (!bt_fragment_is_folder(fragment)) return bt_fragment_open(dataset, index, out, err);
    *out = (bt_opened){dataset, fragment};
    for (;;) {
        place at = place_of(dataset, fragment, row);
        batten_status status = open_part(&at, out, err);
        bool has_moved = false;
        batten_status search = status == BATTEN_STALE
                                   ? relocate(dataset, fragment, &at, row, &has_moved, err)
                                   : BATTEN_OK;
        bt_release(at.listing);
        BT_TRY(search);
        if (!has_moved) return status;
    }
}

bt_location bt_opened_location(const bt_opened *opened) {
    bt_location location = opened->fragment->location;
    if (!bt_fragment_is_folder(opened->fragment)) return location;
    if (location.keys_from == BT_NO_KEYS && opened->fragment->listing->manifest->partition_by)
        location.keys_from = strlen(location.path);
    location.path = opened->reader->source->file->path;
    return location;
}

bt_span bt_opened_batch_rows(const bt_opened *opened, int64_t batch) {
    bt_span own = {opened->rows.start - opened->shift, opened->rows.count};
    bt_span rows = {opened->reader->row_starts[batch], bt_reader_batch_rows(opened->reader, batch)};
    rows = bt_span_overlap(rows, own);
    return (bt_span){BT_MIN(rows.start, bt_span_end(own)) + opened->shift, rows.count};
}

void bt_opened_release(bt_opened *opened) {
    bt_release(opened->snapshot);
    *opened = (bt_opened){0};
}
