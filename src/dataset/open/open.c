#include "dataset/open/open.h"

#include "dataset/open/discover.h"
#include "dataset/open/table_reader.h"
#include "dataset/open/unify.h"
#include "dataset/sources.h"

/* A dataset of one snapshot, which it takes over. */
static batten_status pin(bt_dataset_kind kind, const bt_access *access, const char *path,
                         bt_snapshot *snapshot, batten_dataset **out, batten_error *err) {
    batten_dataset *dataset = NULL;
    batten_status status;
    BT_TRY_OR_DONE(
        bt_dataset_new(kind, access, &(bt_location){path, BT_NO_KEYS}, 1, &dataset, err));
    BT_TRY_OR_DONE(bt_dataset_reserve(dataset, 1, err));
    dataset->is_pinned = true;
    dataset->schema = batten_schema_retain(snapshot->reader->schema);
    *dataset->fragments =
        (bt_fragment){.location = *dataset->origins, .snapshot = bt_retain(snapshot)};
    bt_fragment_describe(dataset->fragments, snapshot);
    BT_TRY_OR_DONE(bt_dataset_count_rows(dataset, err));
    status = bt_add_source_column(dataset, err);
done:
    bt_release(snapshot);
    return bt_dataset_finish(status, dataset, out);
}

static batten_status open_listed(const bt_access *access, bt_location origin,
                                 const bt_listing *listing, batten_dataset **out,
                                 batten_error *err) {
    batten_dataset *dataset = NULL;
    BT_TRY(bt_dataset_new(BT_DATASET_LISTED, access, &origin, 1, &dataset, err));
    dataset->schema = batten_schema_retain(listing->manifest->schema);
    dataset->has_version = true;
    dataset->version = listing->manifest->version;
    batten_status status;
    BT_TRY_OR_DONE(bt_warn_of_manifest(dataset, origin.path, listing->manifest, err));
    BT_TRY_OR_DONE(bt_dataset_reserve(dataset, 1, err));
    dataset->fragments->location = (bt_location){dataset->origins->path, BT_NO_KEYS};
    bt_fragment_set_folder(dataset->fragments, listing, listing->manifest->rows);
    BT_TRY_OR_DONE(bt_dataset_count_rows(dataset, err));
    status = bt_add_source_column(dataset, err);
done:
    return bt_dataset_finish(status, dataset, out);
}

static batten_status open_many(bt_dataset_kind kind, const bt_access *access,
                               const bt_location *origins, size_t count,
                               const batten_dataset *previous, batten_dataset **out,
                               batten_error *err) {
    batten_dataset *dataset = NULL;
    BT_TRY(bt_dataset_new(kind, access, origins, count, &dataset, err));
    batten_status status;
    BT_TRY_OR_DONE(bt_dataset_unify(dataset, previous, err));
    status = bt_add_source_column(dataset, err);
done:
    return bt_dataset_finish(status, dataset, out);
}

static batten_status open_folder(const bt_access *access, const char *path,
                                 const batten_dataset *previous, batten_dataset **out,
                                 batten_error *err) {
    bt_location origin = {path, strlen(path)};
    const bt_listing *known =
        previous && previous->kind == BT_DATASET_LISTED ? previous->fragments->listing : NULL;
    bt_listing *listing = NULL;
    BT_TRY(bt_listing_open(access, path, known, &listing, err));
    batten_status status = BATTEN_OK;
    if (!listing || !listing->manifest->is_complete) {
        status = open_many(BT_DATASET_FOUND, access, &origin, 1, previous, out, err);
    } else if (known && known->manifest == listing->manifest && !previous->shares_snapshots) {
        *out = bt_retain(previous);
    } else {
        status = open_listed(access, origin, listing, out, err);
    }
    bt_release(listing);
    return status;
}

/* Whether `file`, which was just opened and is in the state `now`, seems to be the one of `known`.
 */
static bool is_same_file(const bt_snapshot *known, const bt_file *file,
                         const batten_file_info *now) {
    if (bt_file_is_immutable(file)) return false;
    /* A Python file object has no inode number. */
    if (now->inode == 0) return bt_same_state(now, &known->info);
    return bt_same_file(now, &known->info);
}

/* Sets `*out` to the later state of the dataset's open file, if that is still the one at `file`'s
 * path. Only Batten's writers, and those of streams, are known to leave earlier bytes alone. */
static batten_status continue_file(const bt_snapshot *known, const bt_file *file, bt_snapshot **out,
                                   batten_error *err) {
    batten_file_info now;
    BT_TRY(bt_file_info(file, &now, err));
    bool is_stream = known->reader->format == BATTEN_FORMAT_ARROW_STREAM;
    bool only_grows =
        known->is_live ||
        (is_stream && (now.size > known->info.size || bt_same_state(&now, &known->info)));
    if (only_grows && now.size >= known->reader->source->size && is_same_file(known, file, &now)) {
        return bt_snapshot_refresh(known, file, out, err);
    }
    if (bt_same_state(&now, &known->info)) *out = bt_retain(known);
    return BATTEN_OK;
}

static batten_status open_file(const bt_access *access, const char *path,
                               const batten_dataset *previous, batten_dataset **out,
                               batten_error *err) {
    const bt_snapshot *known =
        previous && previous->is_pinned ? previous->fragments->snapshot : NULL;
    bt_file *file = NULL;
    bt_snapshot *snapshot = NULL;
    BT_TRY(bt_file_open(access->filesystem, path, BATTEN_OPEN_READ, &file, err));
    batten_status status = known ? continue_file(known, file, &snapshot, err) : BATTEN_OK;
    if (status == BATTEN_OK && !snapshot) {
        status = bt_snapshot_open(file, &access->options, &snapshot, err);
    }
    bt_release(file);
    BT_TRY(status);
    if (snapshot != known) return pin(BT_DATASET_FILE, access, path, snapshot, out, err);
    bt_release(snapshot);
    *out = bt_retain(previous);
    return BATTEN_OK;
}

/* Most paths are files, so this tries to open one first. Only if that fails does it ask whether the
 * path is a folder or a glob. */
static batten_status open_origin(const bt_access *access, bt_location origin,
                                 const batten_dataset *previous, batten_dataset **out,
                                 batten_error *err) {
    bool is_remote = bt_is_remote(access->filesystem);
    if (is_remote && previous && previous->kind == BT_DATASET_LISTED)
        return open_folder(access, origin.path, previous, out, err);
    batten_error failure;
    batten_status status = open_file(access, origin.path, previous, out, &failure);
    if (status == BATTEN_OK) return status;
    if (is_remote && status == BATTEN_IO && failure.system_errno == EISDIR)
        return open_folder(access, origin.path, previous, out, err);
    batten_file_info info = {0};
    bool exists = true;
    if ((status == BATTEN_IO || status == BATTEN_CORRUPT) && access->filesystem->path_info) {
        BT_TRY(bt_path_info(access->filesystem, origin.path, &info, &exists, err));
    }
    if (exists && info.is_folder) return open_folder(access, origin.path, previous, out, err);
    if (!exists && origin.keys_from != BT_NO_KEYS && bt_is_glob(origin.path + origin.keys_from)) {
        return open_many(BT_DATASET_FOUND, access, &origin, 1, previous, out, err);
    }
    if (err) *err = failure;
    return status;
}

/* Opens what is at the origins now. `previous` may be NULL; what it knows is not read again, and
 * `*out` may be itself, retained. */
static batten_status open_origins(const bt_access *access, const bt_location *origins, size_t count,
                                  bool is_list, const batten_dataset *previous,
                                  batten_dataset **out, batten_error *err) {
    *out = NULL;
    batten_status status =
        is_list ? open_many(BT_DATASET_PATHS, access, origins, count, previous, out, err)
                : open_origin(access, *origins, previous, out, err);
    return status == BATTEN_NO_MEMORY ? bt_in_file(status, origins->path, err) : status;
}

batten_status batten_dataset_open(const char *path, const batten_dataset_options *options,
                                  batten_dataset **out, batten_error *err) {
    *out = NULL;
    bt_access access;
    BT_TRY(bt_access_new(options, &access, err));
    bt_location origin;
    batten_status status = bt_location_of(&access, path, &origin, err);
    if (status == BATTEN_OK) {
        status = open_origins(&access, &origin, 1, false, NULL, out, err);
    }
    bt_free((char *)origin.path);
    bt_release(access.filesystem);
    return status;
}

batten_status batten_dataset_open_version(const char *folder, int64_t version,
                                          const batten_dataset_options *options,
                                          batten_dataset **out, batten_error *err) {
    *out = NULL;
    bt_access access;
    BT_TRY(bt_access_new(options, &access, err));
    bt_location origin;
    bt_listing *listing = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_location_of(&access, folder, &origin, err));
    BT_TRY_OR_DONE(bt_listing_open_at(&access, origin.path, version, &listing, err));
    origin.keys_from = strlen(origin.path);
    status = listing->manifest->is_complete
                 ? open_listed(&access, origin, listing, out, err)
                 : bt_fail(err, BATTEN_UNSUPPORTED,
                           "%s: its manifest states no schema for that version", origin.path);
done:
    bt_release(listing);
    bt_free((char *)origin.path);
    bt_release(access.filesystem);
    return status;
}

batten_status batten_dataset_open_paths(const char *const *paths, size_t count,
                                        const batten_dataset_options *options, batten_dataset **out,
                                        batten_error *err) {
    *out = NULL;
    if (count == 0) return bt_fail(err, BATTEN_INVALID, "the list of paths is empty");
    bt_access access;
    BT_TRY(bt_access_new(options, &access, err));
    bt_location *origins = bt_alloc_zeroed(count, sizeof *origins);
    batten_status status = origins ? BATTEN_OK : bt_no_memory(err);
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        status = bt_location_of(&access, paths[i], &origins[i], err);
    }
    if (status == BATTEN_OK) {
        status = open_origins(&access, origins, count, true, NULL, out, err);
    }
    for (size_t i = 0; origins && i < count; i++) bt_free((char *)origins[i].path);
    bt_free(origins);
    bt_release(access.filesystem);
    return status;
}

batten_status batten_dataset_refresh(const batten_dataset *dataset, batten_dataset **out,
                                     batten_error *err) {
    if (bt_dataset_is_in_memory(dataset)) {
        *out = bt_retain(dataset);
        return BATTEN_OK;
    }
    return open_origins(&dataset->access, dataset->origins, dataset->origin_count,
                        dataset->kind == BT_DATASET_PATHS, dataset, out, err);
}

batten_status bt_buffer_from_caller(batten_bytes bytes, void (*release)(void *), void *context,
                                    bt_buffer *out, batten_error *err) {
    return release ? bt_buffer_adopt(bytes, release, context, out, err)
                   : bt_buffer_copy(bytes, out, err);
}

batten_status bt_dataset_from_buffer(const bt_access *access, const bt_buffer *bytes,
                                     const char *name, batten_dataset **out, batten_error *err) {
    bt_file *file = NULL;
    bt_snapshot *snapshot = NULL;
    BT_TRY(bt_file_from_memory(bytes, name, &file, err));
    batten_status status = bt_snapshot_open(file, &access->options, &snapshot, err);
    bt_release(file);
    BT_TRY(status);
    return pin(BT_DATASET_BYTES, access, name, snapshot, out, err);
}

batten_status batten_dataset_open_bytes(batten_bytes bytes, void (*release)(void *), void *context,
                                        const char *name, const batten_dataset_options *options,
                                        batten_dataset **out, batten_error *err) {
    *out = NULL;
    bt_buffer buffer = {0};
    BT_TRY(bt_buffer_from_caller(bytes, release, context, &buffer, err));
    bt_access access;
    batten_status status = bt_access_new(options, &access, err);
    if (status == BATTEN_OK) {
        status = bt_dataset_from_buffer(&access, &buffer, name ? name : "<bytes>", out, err);
    }
    bt_release(access.filesystem);
    bt_buffer_release(&buffer);
    return status;
}

batten_status batten_dataset_from_table(const batten_table *table, batten_dataset **out,
                                        batten_error *err) {
    *out = NULL;
    if (batten_table_schema(table)->type != BATTEN_TYPE_STRUCT) {
        return bt_fail(err, BATTEN_SCHEMA, "a dataset needs a table of rows, not of one column");
    }
    bt_snapshot *snapshot = NULL;
    BT_TRY(bt_snapshot_of_table(table, &snapshot, err));
    bt_access access = {.options = bt_read_defaults()};
    BT_TRY(pin(BT_DATASET_TABLE, &access, "<table>", snapshot, out, err));
    (*out)->table = batten_table_retain(table);
    return BATTEN_OK;
}
