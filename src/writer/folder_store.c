/* A folder. Each commit is a draft that becomes a part; the lock is held only to publish it. */
#include "cast/widen.h"
#include "commit/folder/folder.h"
#include "format_api/fault.h"
#include "writer/draft.h"
#include "writer/foreign_metadata.h"
#include "writer/store.h"

/* Compaction fills parts up to this size. */
#define MERGED_PART_BYTES (256 * BT_MIB)

typedef struct folder_store {
    bt_store base;
    bt_folder folder;
    bt_draft draft;
    bool has_warned;
} folder_store;

static void rollback(bt_store *base) {
    folder_store *store = (folder_store *)base;
    const bt_file *file = store->draft.file;
    /* Once it has a part's name, only the manifest can tell whether it counts. */
    if (file && bt_path_name(file->path)[0] == '_')
        (void)bt_path_remove(file->filesystem, file->path, NULL);
    bt_draft_end(&store->draft);
}

static batten_status open_draft(folder_store *store, const batten_schema *schema,
                                batten_error *err) {
    bt_file *file;
    BT_TRY(bt_folder_new_temporary(&store->folder, &file, err));
    batten_status status = bt_draft_open(&store->draft, store->base.settings, file, schema, err);
    bt_release(file);
    return status;
}

static batten_status widen_draft(folder_store *store, const batten_schema *schema,
                                 batten_error *err) {
    BT_TRY(bt_draft_finish(&store->draft, err));
    bt_file *narrow = bt_retain(store->draft.file);
    rollback(&store->base);
    batten_status status = open_draft(store, schema, err);
    if (status == BATTEN_OK) status = bt_draft_copy(&store->draft, narrow, INT64_MAX, NULL, err);
    bt_release(narrow);
    return status;
}

static batten_status write_batch(bt_store *base, const batten_schema *schema,
                                 batten_array *const *chunks, size_t count, batten_error *err) {
    folder_store *store = (folder_store *)base;
    if (store->draft.encoder) {
        if (!bt_schema_same_type(schema, store->draft.encoder->schema))
            BT_TRY(widen_draft(store, schema, err));
    } else if (count > 0 || !base->schema || !bt_schema_same_type(schema, base->schema)) {
        BT_TRY(open_draft(store, schema, err));
    }
    return count > 0 ? bt_draft_write(&store->draft, chunks, count, err) : BATTEN_OK;
}

static batten_status open_part(const folder_store *store, const bt_part *part, bt_file **out,
                               batten_error *err) {
    char *path = bt_path_join(store->folder.path, part->file);
    if (!path) return bt_no_memory(err);
    const bt_folder *folder = &store->folder;
    batten_error failure;
    batten_status status = bt_file_open(folder->filesystem, path, BATTEN_OPEN_READ, out, &failure);
    bt_free(path);
    if (bt_is_missing(status, &failure))
        BT_TRY(bt_part_check_listed(folder->filesystem, folder->manifest, part, err));
    return bt_pass_on(status, &failure, err);
}

/* Adds a part's first rows to the draft, making sure that it is the part that was listed. */
static batten_status copy_part(folder_store *store, const bt_part *part, int64_t rows,
                               bt_batcher *batcher, batten_error *err) {
    bt_file *file;
    BT_TRY(open_part(store, part, &file, err));
    batten_status status = bt_part_check(part, file, err);
    if (status == BATTEN_OK) status = bt_draft_copy(&store->draft, file, rows, batcher, err);
    bt_release(file);
    return status;
}

/* Whether any values at all fit `wider`. Integers, say, fit floats only one by one. */
static bool always_fits(const batten_schema *narrow, const batten_schema *wider) {
    if (narrow->type == BATTEN_TYPE_NULL || bt_schema_same_type(narrow, wider)) return true;
    if (narrow->type != wider->type || narrow->child_count == 0 ||
        narrow->child_count > wider->child_count) {
        return narrow->type == wider->type && narrow->type == BATTEN_TYPE_STRUCT &&
               narrow->child_count == 0;
    }
    for (size_t i = 0; i < narrow->child_count; i++) {
        bool is_renamed = narrow->type == BATTEN_TYPE_STRUCT &&
                          strcmp(narrow->children[i]->name, wider->children[i]->name) != 0;
        if (is_renamed || !always_fits(narrow->children[i], wider->children[i])) return false;
    }
    return true;
}

static batten_status try_casting(void *schema, const batten_array *rows, bool ends_batch,
                                 batten_error *err) {
    (void)ends_batch;
    batten_array *converted;
    BT_TRY(bt_array_cast(rows, schema, BT_EXACT, &converted, err));
    bt_release(converted);
    return BATTEN_OK;
}

static batten_status check_file_fits(const folder_store *store, const bt_file *file,
                                     batten_schema *schema, batten_error *err) {
    bt_snapshot *snapshot;
    BT_TRY(bt_snapshot_open(file, &store->base.settings->reading, &snapshot, err));
    const bt_reader *reader = snapshot->reader;
    batten_status status = BATTEN_OK;
    if (!always_fits(reader->schema, schema))
        status = bt_reader_visit(reader, bt_reader_rows(reader), try_casting, schema, err);
    bt_release(snapshot);
    return status;
}

/* Readers bring every part to the folder's schema, so it widens only if every value allows that. */
static batten_status check_all_fit(const folder_store *store, batten_schema *schema,
                                   batten_error *err) {
    const bt_manifest *manifest = store->folder.manifest;
    if (!always_fits(store->draft.encoder->schema, schema))
        BT_TRY(check_file_fits(store, store->draft.file, schema, err));
    if (always_fits(manifest->schema, schema)) return BATTEN_OK;
    for (size_t i = 0; i < manifest->part_count; i++) {
        bt_file *file;
        BT_TRY(open_part(store, &manifest->parts[i], &file, err));
        batten_status status = check_file_fits(store, file, schema, err);
        bt_release(file);
        BT_TRY(status);
    }
    return BATTEN_OK;
}

/* The folder's schema once the draft joins it. Another writer may have widened it meanwhile. */
static batten_status join_schemas(const folder_store *store, batten_schema **out,
                                  batten_error *err) {
    const batten_schema *current = store->folder.manifest->schema,
                        *drafted = store->draft.encoder->schema;
    if (!current || bt_schema_same_type(current, drafted)) {
        *out = bt_retain(current ? current : drafted);
        return BATTEN_OK;
    }
    batten_schema *wider;
    BT_TRY(bt_schema_widen(current, drafted, &wider, err));
    batten_status status =
        store->base.settings->declared && wider != current
            ? bt_fail(err, BATTEN_SCHEMA,
                      "another writer gave it a schema other than the declared one")
            : check_all_fit(store, wider, err);
    if (status == BATTEN_OK) status = bt_foreign_metadata_revise(current, wider, out, err);
    bt_release(wider);
    return status;
}

static batten_status seal_draft(folder_store *store, bt_part *part, batten_error *err) {
    bt_draft *draft = &store->draft;
    BT_TRY(bt_draft_finish(draft, err));
    *part = (bt_part){.rows = draft->encoder->row_count,
                      .bytes = (int64_t)draft->sink.position,
                      .has_sha256 = true};
    BT_TRY(bt_sha256_finish(&draft->hash, part->sha256, err));
    return bt_barrier(store->folder.durability, draft->file, err);
}

static void warn_of_set_aside(folder_store *store) {
    if (!store->folder.has_set_aside) return;
    store->folder.has_set_aside = false;
    bt_warn(store->base.settings,
            "its manifest was empty beside a part, which is now '_*" BT_UNLISTED_ENDING
            "'; unless the first commit crashed, that file holds lost rows");
}

/* Under the lock: publishes `change`, with the sealed draft as its part if it adds one. */
static batten_status publish(folder_store *store, bt_manifest_change change, batten_error *err) {
    const bt_manifest *manifest = store->folder.manifest;
    batten_schema *schema = NULL;
    batten_status status = BATTEN_OK;
    if (change.is_replacement) {
        schema = bt_retain(store->draft.encoder->schema);
    } else if (change.added) {
        status = join_schemas(store, &schema, err);
    }
    if (schema != manifest->schema) change.schema = schema;
    bool leaves_narrow_parts = change.schema && manifest->part_count > change.drop;
    if (status == BATTEN_OK) {
        status = bt_folder_publish(&store->folder, change, store->draft.file,
                                   store->base.settings->format, err);
    }
    bt_release(schema);
    warn_of_set_aside(store);
    BT_TRY(status);
    bt_draft_end(&store->draft);
    bt_store_set_state(&store->base, manifest->schema, manifest->rows);
    if (leaves_narrow_parts && !store->has_warned) {
        store->has_warned = true;
        bt_warn(store->base.settings,
                "the schema has widened, so its parts differ: other libraries need "
                "union_by_name to read them rightly, until it is compacted");
    }
    return BATTEN_OK;
}

/* BATTEN_FORMAT_AUTO if there are none, or they are not Batten's. */
static batten_format format_of_parts(const bt_manifest *manifest) {
    if (manifest->part_count == 0 || !manifest->schema) return BATTEN_FORMAT_AUTO;
    return bt_format_from_path(manifest->parts[manifest->part_count - 1].file);
}

static batten_status commit_locked(folder_store *store, const bt_part *part, batten_error *err) {
    bt_settings *settings = store->base.settings;
    const bt_manifest *manifest = store->folder.manifest;
    size_t count = manifest->part_count;
    if (settings->purpose == BT_WRITE_WHOLE && manifest->schema) {
        bt_manifest_change change = {.drop = count, .added = part, .is_replacement = true};
        return settings->no_overwrite ? bt_store_exists(err) : publish(store, change, err);
    }
    /* Since this writer opened it, another may have given the folder a schema, which is all that an
     * empty part is for, or a different format. */
    if (part->rows == 0 && manifest->schema) {
        rollback(&store->base);
        bt_store_set_state(&store->base, manifest->schema, manifest->rows);
        return BATTEN_OK;
    }
    batten_format format = format_of_parts(manifest);
    if (format != BATTEN_FORMAT_AUTO) BT_TRY(bt_settings_adopt_format(settings, format, err));
    return publish(store, (bt_manifest_change){.keep = count, .added = part}, err);
}

static batten_status commit(bt_store *base, batten_error *err) {
    folder_store *store = (folder_store *)base;
    if (!store->draft.encoder) return BATTEN_OK;
    bt_part part;
    BT_TRY(seal_draft(store, &part, err));
    BT_TRY(bt_folder_lock(&store->folder, err));
    batten_status status = commit_locked(store, &part, err);
    bt_folder_unlock(&store->folder);
    return status;
}

static batten_status truncate_locked(folder_store *store, int64_t keep, batten_error *err) {
    const bt_manifest *manifest = store->folder.manifest;
    bt_store_set_state(&store->base, manifest->schema, manifest->rows);
    BT_TRY(bt_store_check_keep(&store->base, keep, err));
    if (keep == manifest->rows) return BATTEN_OK;
    size_t index = bt_manifest_part_of(manifest, keep);
    bt_manifest_change change = {.keep = index, .drop = manifest->part_count - index};
    int64_t rest = keep - manifest->parts[index].first_row;
    bt_part part;
    /* With no part left, an empty one keeps the folder's format, and shows others its schema. */
    if (rest > 0 || index == 0) {
        BT_TRY(open_draft(store, manifest->schema, err));
        if (rest > 0) BT_TRY(copy_part(store, &manifest->parts[index], rest, NULL, err));
        BT_TRY(seal_draft(store, &part, err));
        change.added = &part;
    }
    return publish(store, change, err);
}

static batten_status truncate_rows(bt_store *base, int64_t keep, batten_error *err) {
    folder_store *store = (folder_store *)base;
    BT_TRY(bt_folder_lock(&store->folder, err));
    batten_status status = truncate_locked(store, keep, err);
    bt_folder_unlock(&store->folder);
    return status;
}

/* Publishes the draft in place of `parts`, wherever they now stand in the manifest. */
static batten_status replace_parts(folder_store *store, const bt_part *parts, size_t count,
                                   batten_error *err) {
    bt_part merged;
    BT_TRY(seal_draft(store, &merged, err));
    BT_TRY(bt_folder_lock(&store->folder, err));
    const bt_manifest *manifest = store->folder.manifest;
    size_t first = 0, found = 0;
    while (first < manifest->part_count && strcmp(manifest->parts[first].file, parts->file) != 0)
        first++;
    while (found < count && first + found < manifest->part_count &&
           strcmp(manifest->parts[first + found].file, parts[found].file) == 0) {
        found++;
    }
    bt_manifest_change change = {.keep = first, .drop = count, .added = &merged};
    batten_status status =
        found == count ? publish(store, change, err)
                       : bt_fail(err, BATTEN_STALE,
                                 "another writer replaced parts while they were being merged");
    bt_folder_unlock(&store->folder);
    return status;
}

static batten_status merge_parts(folder_store *store, const bt_manifest *plan, size_t first,
                                 size_t count, const bt_compaction *compaction, batten_error *err) {
    const bt_settings *settings = store->base.settings;
    bt_batcher batcher =
        bt_batcher_for(settings->format, settings->batch_rows, true, bt_draft_write, &store->draft);
    batten_status status = open_draft(store, plan->schema, err);
    for (const bt_part *part = plan->parts + first;
         part < plan->parts + first + count && status == BATTEN_OK; part++) {
        status = copy_part(store, part, INT64_MAX, &batcher, err);
        bt_compaction_report(compaction, part->first_row + part->rows, plan->rows);
    }
    if (status == BATTEN_OK) status = bt_batcher_flush(&batcher, err);
    bt_batcher_clear(&batcher);
    return status == BATTEN_OK ? replace_parts(store, plan->parts + first, count, err) : status;
}

static batten_status has_schema(const folder_store *store, const bt_part *part,
                                const batten_schema *schema, bool *out, batten_error *err) {
    bt_file *file;
    BT_TRY(open_part(store, part, &file, err));
    bt_snapshot *snapshot;
    batten_status status = bt_snapshot_open(file, &store->base.settings->reading, &snapshot, err);
    *out = status == BATTEN_OK && bt_schema_same_type(snapshot->reader->schema, schema);
    bt_release(snapshot);
    bt_release(file);
    return status;
}

/* Merging goes on outside the lock, so that writers keep committing. Each merged part is a commit.
 */
static batten_status compact(bt_store *base, const bt_compaction *compaction, batten_error *err) {
    folder_store *store = (folder_store *)base;
    const bt_settings *settings = base->settings;
    bool reencodes =
        settings->encoding.compression != BATTEN_COMPRESSION_AUTO || settings->batch_rows > 0;
    bt_manifest *plan;
    BT_TRY(bt_manifest_copy(store->folder.manifest, &plan, err));
    batten_status status = BATTEN_OK;
    for (size_t first = 0, end; first < plan->part_count; first = end) {
        uint64_t bytes = (uint64_t)plan->parts[first].bytes;
        for (end = first + 1; end < plan->part_count; end++) {
            bytes += (uint64_t)plan->parts[end].bytes;
            if (bytes > MERGED_PART_BYTES) break;
        }
        bool can_stay = end == first + 1 && !reencodes;
        if (can_stay)
            BT_TRY_OR_DONE(has_schema(store, &plan->parts[first], plan->schema, &can_stay, err));
        if (!can_stay)
            BT_TRY_OR_DONE(merge_parts(store, plan, first, end - first, compaction, err));
    }
    bt_compaction_report(compaction, plan->rows, plan->rows);
done:
    bt_release(plan);
    return status;
}

static batten_status close_folder(bt_store *base, batten_error *err) {
    (void)base, (void)err;
    return BATTEN_OK;
}

static batten_status open_folder(folder_store *store, batten_error *err) {
    bt_settings *settings = store->base.settings;
    store->folder = (bt_folder){settings->filesystem, settings->path, &settings->durability};
    BT_TRY(bt_folder_resume(&store->folder, settings->purpose != BT_COMPACT, err));
    warn_of_set_aside(store);
    const bt_manifest *manifest = store->folder.manifest;
    if (manifest->part_count == 0) return bt_settings_choose_format(settings, err);
    batten_format format = format_of_parts(manifest);
    if (format == BATTEN_FORMAT_AUTO) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "its manifest is not Batten's; `batten convert` copies its rows to "
                       "a folder that can be appended to");
    }
    if (settings->purpose != BT_WRITE_WHOLE) {
        bt_store_set_state(&store->base, manifest->schema, manifest->rows);
        return bt_settings_adopt_format(settings, format, err);
    }
    if (settings->no_overwrite) return bt_store_exists(err);
    if (settings->format == BATTEN_FORMAT_AUTO) settings->format = format;
    return bt_settings_choose_format(settings, err);
}

static void end_store(void *object) {
    folder_store *store = object;
    bt_draft_end(&store->draft);
    bt_folder_free(&store->folder);
    bt_release(store->base.schema);
}

batten_status bt_folder_store_open(bt_settings *settings, bt_store **out, batten_error *err) {
    static const bt_store_ops ops = {write_batch, commit,       rollback, truncate_rows,
                                     compact,     close_folder, rollback};
    folder_store *store = bt_shared_new(sizeof *store, end_store);
    *out = (bt_store *)store;
    if (!store) return bt_no_memory(err);
    store->base = (bt_store){&ops, settings};
    return open_folder(store, err);
}
