#include "writer/folder/folder_store.h"

#include "commit/folder/contents.h"
#include "commit/folder/load.h"
#include "commit/folder/uploads.h"
#include "format_api/fault.h"
#include "writer/folder/adopt.h"
#include "writer/folder/append.h"
#include "writer/folder/edit.h"
#include "writer/folder/merge.h"

typedef struct folder_store {
    bt_store base;
    bt_folder folder;
    /* The version that `base` shows. Merging moves the manifest on, unseen by the caller. */
    int64_t seen_version;
    bt_folder_append append;
    bt_folder_merger merger;
    bool has_committed, has_warned_of_widening;
} folder_store;

static void show_manifest(folder_store *store) {
    const bt_manifest *manifest = store->folder.manifest;
    bt_store_set_state(&store->base, manifest->schema, manifest->rows);
    store->seen_version = manifest->version;
}

static batten_status write_batch(bt_store *base, const batten_schema *schema,
                                 batten_array *const *chunks, size_t count, batten_error *err) {
    return bt_folder_append_write(&((folder_store *)base)->append, schema, chunks, count, err);
}

static void rollback(bt_store *base) {
    bt_folder_append_discard(&((folder_store *)base)->append);
    bt_vec_free(&base->key);
}

static batten_status commit(bt_store *base, batten_error *err) {
    folder_store *store = (folder_store *)base;
    bt_append_basis basis = {base->schema, store->seen_version, base->is_ahead_of_writer};
    bt_append_outcome outcome;
    batten_bytes key = {base->key.data, BT_MAX(base->key.size, 1) - 1};
    BT_TRY(bt_folder_append_commit(&store->append, basis, key, &outcome, err));
    if (key.data) base->key_was_new = outcome.has_added_rows;
    rollback(base);
    show_manifest(store);
    store->has_committed = true;
    if (outcome.leaves_narrow_parts && !store->has_warned_of_widening) {
        store->has_warned_of_widening = true;
        bt_warn(base->settings, "the schema has widened, so its parts differ: other libraries need "
                                "union_by_name to read them rightly, until it is compacted");
    }
    return BATTEN_OK;
}

static batten_status truncate_rows(bt_store *base, int64_t keep, batten_error *err) {
    folder_store *store = (folder_store *)base;
    BT_TRY(bt_folder_catch_up(&store->folder, err));
    show_manifest(store);
    BT_TRY(bt_store_check_keep(base, keep, err));
    BT_TRY(bt_folder_truncate(base->settings, &store->folder, keep, err));
    show_manifest(store);
    return BATTEN_OK;
}

static batten_status make_change(bt_store *base, const bt_change *change, int64_t *removed,
                                 batten_error *err) {
    folder_store *store = (folder_store *)base;
    batten_status status =
        bt_folder_change(base->settings, &store->folder, change, store->seen_version, removed, err);
    /* After a conflict too, so that the caller can look at what is there now and try again. */
    if (status == BATTEN_OK || status == BATTEN_STALE) show_manifest(store);
    return status;
}

static batten_status compact(bt_store *base, const bt_compaction *compaction, batten_error *err) {
    folder_store *store = (folder_store *)base;
    BT_TRY(bt_folder_compact(&store->merger, compaction, err));
    return bt_clear_unlisted_parts(&store->folder, err);
}

static batten_status upkeep(bt_store *base, bool *has_more, batten_error *err) {
    *has_more = false;
    if (!base->settings->merges) return BATTEN_OK;
    return bt_folder_merge_tiers(&((folder_store *)base)->merger, false, has_more, err);
}

static batten_status close_folder(bt_store *base, batten_error *err) {
    folder_store *store = (folder_store *)base;
    const bt_settings *settings = base->settings;
    if (!settings->merges || settings->purpose != BT_APPEND || !store->has_committed)
        return BATTEN_OK;
    for (bool has_more = true; has_more;)
        BT_TRY(bt_folder_merge_tiers(&store->merger, true, &has_more, err));
    bt_folder_checkpoint(&store->folder);
    return BATTEN_OK;
}

static void tidy(bt_store *base) {
    const bt_settings *settings = base->settings;
    rollback(base);
    /* A whole write that failed leaves no folder. */
    if (settings->has_made_folder && !((folder_store *)base)->folder.is_resumed)
        (void)bt_folder_remove_if_empty(settings->filesystem, settings->path);
}

static void warn(void *settings, const char *message) {
    bt_warn(settings, "%s", message);
}

/* For a folder that has no log of Batten's. */
static batten_status check_may_start(const bt_settings *settings, batten_error *err) {
    if (settings->purpose != BT_COMPACT)
        return bt_folder_check_no_data(settings->filesystem, settings->path, err);
    return bt_fail(err, BATTEN_UNSUPPORTED,
                   "it has no " BT_MANIFEST_NAME
                   "; `batten convert` copies its rows to a folder that has one");
}

static batten_status look_for_log(bt_settings *settings, bt_log **log, batten_error *err) {
    bt_release(*log);
    BT_TRY(bt_log_find_for_writing(settings->filesystem, settings->path, log, err));
    (*log)->durability = &settings->durability;
    (*log)->writes_whole = settings->purpose == BT_WRITE_WHOLE;
    (*log)->warn = warn;
    (*log)->warn_context = settings;
    return BATTEN_OK;
}

static bool is_started(const bt_log *log) {
    return log->exists && !log->is_plain;
}

static batten_status find_log(bt_settings *settings, bt_log **log, batten_error *err) {
    BT_TRY(look_for_log(settings, log, err));
    if (is_started(*log)) return BATTEN_OK;
    batten_error refusal;
    batten_status status = check_may_start(settings, &refusal);
    if (status != BATTEN_UNSUPPORTED) return bt_pass_on(status, &refusal, err);
    /* What stands in the way may be the first part of another writer, which has started the log. */
    BT_TRY(look_for_log(settings, log, err));
    if (!(*log)->exists && settings->partition_by) BT_TRY(bt_folder_adopt(settings, *log, err));
    return is_started(*log) ? BATTEN_OK : bt_pass_on(status, &refusal, err);
}

/* A writer that names no keys takes the folder's. Only a whole write may name others. */
static batten_status adopt_partitions(bt_settings *settings, const bt_manifest *manifest,
                                      batten_error *err) {
    if (!settings->partition_by) settings->partition_by = bt_retain(manifest->partition_by);
    if (!manifest->schema || settings->purpose == BT_WRITE_WHOLE) return BATTEN_OK;
    return bt_check_same_keys(manifest->partition_by, settings->partition_by, err);
}

static batten_status open_folder(folder_store *store, batten_error *err) {
    bt_settings *settings = store->base.settings;
    bt_folder *folder = &store->folder;
    BT_TRY(find_log(settings, &folder->log, err));
    BT_TRY(bt_folder_open(folder, err));

    const bt_manifest *manifest = folder->manifest;
    batten_format format = manifest->part_count > 0 ? manifest->format : BATTEN_FORMAT_AUTO;
    if (manifest->part_count > 0 && (!manifest->schema || format == BATTEN_FORMAT_AUTO)) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "its manifest is not Batten's; `batten convert` copies its rows to "
                       "a folder that can be appended to");
    }
    BT_TRY(adopt_partitions(settings, manifest, err));
    if (settings->purpose != BT_WRITE_WHOLE) {
        show_manifest(store);
        if (format != BATTEN_FORMAT_AUTO) return bt_settings_adopt_format(settings, format, err);
    } else if (settings->no_overwrite && manifest->schema) {
        return bt_store_exists(err);
    } else if (settings->has_if_version) {
        BT_TRY(bt_folder_check_version(folder, settings->if_version, err));
    }
    if (settings->format == BATTEN_FORMAT_AUTO) settings->format = manifest->format;
    return bt_settings_choose_format(settings, err);
}

static void end_store(void *object) {
    folder_store *store = object;
    bt_folder_append_free(&store->append);
    bt_folder_free(&store->folder);
    bt_vec_free(&store->base.key);
    bt_release(store->base.schema);
}

batten_status bt_folder_store_open(bt_settings *settings, bt_store **out, batten_error *err) {
    static const bt_store_ops ops = {
        .write = write_batch,
        .commit = commit,
        .rollback = rollback,
        .truncate = truncate_rows,
        .compact = compact,
        .close = close_folder,
        .tidy = tidy,
        .change = make_change,
        .upkeep = upkeep,
    };
    folder_store *store = bt_shared_new(sizeof *store, end_store);
    *out = (bt_store *)store;
    if (!store) return bt_no_memory(err);
    store->base = (bt_store){&ops, settings};
    store->append.parts = store->merger.parts = (bt_part_writer){settings, &store->folder};
    return open_folder(store, err);
}
