#include "dataset/fragment.h"

#include "base/parallel.h"
#include "dataset/cache.h"
#include "dataset/identity.h"

static batten_status open_snapshot(const batten_dataset *dataset, const char *path,
                                   bt_snapshot **out, batten_error *err) {
    bt_file *file = NULL;
    BT_TRY(bt_file_open(dataset->access.filesystem, path, BATTEN_OPEN_READ, &file, err));
    batten_status status = dataset->shares_snapshots
                               ? bt_snapshot_open_shared(file, &dataset->access.options, out, err)
                               : bt_snapshot_open(file, &dataset->access.options, out, err);
    bt_release(file);
    return status;
}

static batten_status check_rows(const bt_fragment *fragment, const bt_snapshot *snapshot,
                                batten_error *err) {
    const char *path = fragment->location.path;
    if (fragment->part) BT_TRY(bt_fragment_check_part(fragment, snapshot, err));
    if (!fragment->has_digest) return BATTEN_OK;
    if (bt_reader_rows(snapshot->reader) < fragment->rows ||
        snapshot->reader->batch_count < fragment->batches) {
        return bt_stale(path, "it has fewer rows than it had", err);
    }
    uint64_t digest;
    BT_TRY(bt_digest_rows(snapshot, fragment->digested, &digest, err));
    return digest == fragment->digest ? BATTEN_OK : bt_stale(path, "its rows were replaced", err);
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
    bool is_opening = !manifest->schema && !fragment->has_digest;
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
    batten_status status = open_snapshot(dataset, path, &snapshot, &failure);
    if (bt_is_missing(status, &failure) && (fragment->has_digest || fragment->part)) {
        status = explain_missing(dataset, fragment, &failure);
    }
    if (status == BATTEN_OK) status = check_rows(fragment, snapshot, &failure);
    if (status == BATTEN_OK) {
        *out = snapshot;
        return BATTEN_OK;
    }
    bt_release(snapshot);
    if (err) *err = failure;
    bt_in_file(status, path, err);
    return status;
}

void bt_fragment_keep(const batten_dataset *dataset, size_t index, bt_snapshot *snapshot,
                      bool is_alike) {
    bt_fragment *fragments = dataset->fragments;
    bt_open_ring *ring = dataset->open;
    bt_snapshot *evicted = NULL;
    bt_cache_lock();
    if (!fragments[index].snapshot) {
        size_t oldest = ring->fragments[ring->next];
        if (oldest != SIZE_MAX) {
            evicted = fragments[oldest].snapshot;
            fragments[oldest].snapshot = NULL;
        }
        ring->fragments[ring->next] = index;
        ring->next = (ring->next + 1) % BT_MAX_OPEN_FILES;
        fragments[index].snapshot = bt_retain(snapshot);
        fragments[index].is_alike = is_alike;
    }
    bt_cache_unlock();
    bt_release(evicted);
}

batten_status bt_fragment_open(const batten_dataset *dataset, size_t index, bt_opened *out,
                               batten_error *err) {
    const bt_fragment *fragment = &dataset->fragments[index];
    *out = (bt_opened){.dataset = dataset, .fragment = fragment};
    if (dataset->failure) {
        if (err) *err = *dataset->failure;
        return dataset->failure->status;
    }
    if (!dataset->is_pinned) bt_cache_lock();
    out->snapshot = bt_retain(fragment->snapshot);
    out->is_alike = fragment->is_alike;
    if (!dataset->is_pinned) bt_cache_unlock();

    if (!out->snapshot) {
        BT_TRY(bt_fragment_load(dataset, fragment, &out->snapshot, err));
        out->is_alike =
            dataset->schema && bt_schema_same_type(out->snapshot->reader->schema, dataset->schema);
        bt_fragment_keep(dataset, index, out->snapshot, out->is_alike);
    }
    out->reader = out->snapshot->reader;
    return BATTEN_OK;
}

void bt_opened_release(bt_opened *opened) {
    bt_release(opened->snapshot);
    *opened = (bt_opened){0};
}
