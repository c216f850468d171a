/* Rows wait in memory by partition. When too many do, the fullest partitions each become one more
 * file, so one file is open at a time. */
#include "writer/partition.h"

#include <stdlib.h>

#include "array/take.h"
#include "cast/widen.h"
#include "writer/draft.h"
#include "writer/object_store.h"
#include "writer/partition_split.h"
#include "writer/partition_tree.h"

#define MAX_WAITING_BYTES (256 * BT_MIB)
/* About what an array of one field takes beside its values. */
enum { ARRAY_OVERHEAD = 512 };
enum { MAX_PARTITIONS = 100000 };

typedef struct partition {
    const char *folder;
    bt_array_list waiting;
    uint64_t waiting_bytes;
} partition;

typedef struct partition_store {
    bt_store base;
    bt_tree *tree;
    batten_schema *schema; /* Of the latest rows, keys included. */
    bt_split split;
    bt_arena folders;
    bt_vec partitions;
    size_t sorted_count; /* The first ones are in the order of their folders. */
    uint64_t waiting_bytes;
    size_t file_count;
    int64_t rows;
} partition_store;

static partition *partitions_of(const partition_store *store) {
    return BT_VEC_ITEMS(&store->partitions, partition);
}

static size_t count_of(const partition_store *store) {
    return BT_VEC_COUNT(&store->partitions, partition);
}

static int by_folder(const void *a, const void *b) {
    return strcmp(((const partition *)a)->folder, ((const partition *)b)->folder);
}

static uint64_t count_fields(const batten_schema *schema) {
    uint64_t count = 1;
    for (size_t i = 0; i < schema->child_count; i++) count += count_fields(schema->children[i]);
    return count;
}

static batten_status take_group(void *context, const char *folder, const batten_array *rows,
                                batten_error *err) {
    partition_store *store = context;
    partition *found = store->sorted_count == 0
                           ? NULL
                           : bsearch(&(partition){folder}, partitions_of(store),
                                     store->sorted_count, sizeof *found, by_folder);
    if (!found) {
        if (count_of(store) == MAX_PARTITIONS) return bt_too_many_partitions(MAX_PARTITIONS, err);
        partition added = {bt_arena_text(&store->folders, bt_text(folder))};
        if (added.folder) bt_vec_append(&store->partitions, &added, sizeof added);
        if (!added.folder || store->partitions.failed) return bt_no_memory(err);
        found = partitions_of(store) + count_of(store) - 1;
    }
    uint64_t size = batten_array_size(rows) + count_fields(rows->schema) * ARRAY_OVERHEAD;
    found->waiting_bytes += size;
    store->waiting_bytes += size;
    return bt_array_list_push(&found->waiting, bt_retain(rows), err);
}

/* `rows` may be narrower than the draft, from before the schema widened. */
static batten_status fill(bt_draft *draft, const bt_array_list *rows, batten_error *err) {
    bt_batcher batcher = bt_batcher_for(draft->settings->format, draft->settings->batch_rows, true,
                                        bt_draft_write, draft);
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < rows->count && status == BATTEN_OK; i++) {
        batten_array *converted = NULL;
        status = bt_array_cast(rows->items[i], draft->encoder->schema, BT_EXACT, &converted, err);
        if (status == BATTEN_OK) status = bt_batcher_add(&batcher, converted, err);
        bt_release(converted);
    }
    if (status == BATTEN_OK) status = bt_batcher_flush(&batcher, err);
    bt_batcher_clear(&batcher);
    return status == BATTEN_OK ? bt_draft_finish(draft, err) : status;
}

static batten_status write_file(partition_store *store, partition *source,
                                const batten_schema *schema, batten_error *err) {
    const bt_settings *settings = store->base.settings;
    bt_vec text = {0};
    bt_vec_printf(&text, "%spart-%06zu%s", source->folder, store->file_count++,
                  bt_framing_of(settings->format)->ending);
    char *path = NULL;
    bt_file *file = NULL;
    bt_draft draft = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_to_text(&text, &path, err));
    BT_TRY_OR_DONE(store->tree->ops->create(store->tree, path, &file, err));
    BT_TRY_OR_DONE(bt_draft_open(&draft, settings, file, schema, err));
    BT_TRY_OR_DONE(fill(&draft, &source->waiting, err));
    BT_TRY_OR_DONE(store->tree->ops->close_file(store->tree, file, err));
    bt_array_list_free(&source->waiting);
    store->waiting_bytes -= source->waiting_bytes;
    source->waiting_bytes = 0;
done:
    bt_draft_end(&draft);
    bt_release(file);
    bt_free(path);
    return status;
}

/* Writes the partitions in which at least `least` bytes wait. */
static batten_status write_files(partition_store *store, uint64_t least, batten_error *err) {
    for (size_t i = 0; i < count_of(store); i++) {
        partition *source = partitions_of(store) + i;
        if (source->waiting_bytes >= least)
            BT_TRY(write_file(store, source, store->split.stored, err));
    }
    return BATTEN_OK;
}

/* Whether a copy of a few rows may keep the values of a whole batch alive. */
static bool shares_values(const batten_schema *schema) {
    return bt_schema_contains(schema, BATTEN_TYPE_DICTIONARY) ||
           bt_schema_contains(schema, BATTEN_TYPE_STRING_VIEW) ||
           bt_schema_contains(schema, BATTEN_TYPE_BINARY_VIEW);
}

static batten_status make_room(partition_store *store, batten_error *err) {
    if (store->waiting_bytes > MAX_WAITING_BYTES && shares_values(store->split.stored))
        return write_files(store, 1, err);
    for (uint64_t least = MAX_WAITING_BYTES / 2; store->waiting_bytes > MAX_WAITING_BYTES;
         least = least / 2 + 1) {
        BT_TRY(write_files(store, least, err));
    }
    return BATTEN_OK;
}

static batten_status adopt_schema(partition_store *store, const batten_schema *schema,
                                  batten_error *err) {
    if (store->schema && bt_schema_same_type(schema, store->schema)) return BATTEN_OK;
    if (store->file_count > 0) {
        /* Other libraries would take the first file's schema for that of all. */
        return bt_fail(err, BATTEN_SCHEMA,
                       "the schema cannot widen once partitions have been written; declare it");
    }
    bt_split before = store->split;
    batten_status status = bt_split_new(store->base.settings, schema, &store->split, err);
    for (size_t i = 0; status == BATTEN_OK && before.keys && i < before.keys->child_count; i++) {
        const batten_schema *was = before.keys->children[i], *key = store->split.keys->children[i];
        if (was->type == BATTEN_TYPE_NULL || bt_schema_same_type(was, key) ||
            (bt_is_integer(was->type) && bt_is_integer(key->type))) {
            continue;
        }
        status = bt_fail(err, BATTEN_SCHEMA,
                         "field '%s': a partition key cannot change its type; declare the schema",
                         key->name);
    }
    bt_split_free(&before);
    bt_release(store->schema);
    store->schema = bt_retain(schema);
    return status;
}

static batten_status write_batch(bt_store *base, const batten_schema *schema,
                                 batten_array *const *chunks, size_t count, batten_error *err) {
    partition_store *store = (partition_store *)base;
    if (count == 0 && schema->child_count == 0) {
        /* No records at all: there is no schema to look for the keys in. */
        store->schema = store->schema ? store->schema : bt_retain(schema);
        return BATTEN_OK;
    }
    BT_TRY(adopt_schema(store, schema, err));
    if (count == 0) return BATTEN_OK;
    batten_array *rows;
    BT_TRY(bt_array_concat(schema, chunks, count, &rows, err));
    store->rows += rows->length;
    batten_status status =
        bt_split_rows(&store->split, rows, MAX_PARTITIONS, take_group, store, err);
    bt_release(rows);
    BT_TRY(status);
    if (store->sorted_count < count_of(store))
        qsort(partitions_of(store), count_of(store), sizeof(partition), by_folder);
    store->sorted_count = count_of(store);
    return make_room(store, err);
}

/* At every depth. Those that a path shares with others, it shares with its neighbour. */
static size_t count_folders(const partition_store *store) {
    size_t count = 0;
    const char *previous = "";
    for (size_t i = 0; i < count_of(store); i++) {
        const char *folder = partitions_of(store)[i].folder;
        size_t at = 0;
        while (folder[at] && folder[at] == previous[at]) at++;
        for (; folder[at]; at++) count += folder[at] == '/';
        previous = folder;
    }
    return count;
}

static batten_status commit(bt_store *base, batten_error *err) {
    partition_store *store = (partition_store *)base;
    /* With no rows there are no partitions, and one empty file keeps the schema. */
    BT_TRY(store->rows > 0 ? write_files(store, 1, err)
                           : write_file(store, &(partition){""}, store->schema, err));
    BT_TRY(store->tree->ops->publish(store->tree, count_folders(store), err));
    bt_store_set_state(base, store->schema, store->rows);
    return BATTEN_OK;
}

static void tidy(bt_store *base) {
    bt_tree *tree = ((partition_store *)base)->tree;
    if (tree) tree->ops->tidy(tree);
}

static batten_status close_store(bt_store *base, batten_error *err) {
    (void)err;
    tidy(base);
    return BATTEN_OK;
}

static void end_store(void *object) {
    partition_store *store = object;
    for (size_t i = 0; i < count_of(store); i++)
        bt_array_list_free(&partitions_of(store)[i].waiting);
    bt_vec_free(&store->partitions);
    bt_arena_free(&store->folders);
    bt_split_free(&store->split);
    bt_release(store->tree);
    bt_release(store->schema);
    bt_release(store->base.schema);
}

static batten_status name_keys(const batten_writer_options *options, batten_schema **out,
                               batten_error *err) {
    size_t count = options->partition_count;
    batten_schema **keys = (batten_schema **)bt_alloc_zeroed(count, sizeof *keys);
    if (!keys) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        batten_schema plan = {options->partition_by[i], BATTEN_TYPE_NULL, .nullable = true};
        status = bt_schema_new(&plan, &keys[i], err);
    }
    batten_schema model = {.type = BATTEN_TYPE_STRUCT};
    if (status == BATTEN_OK) status = bt_schema_with_children(&model, keys, count, out, err);
    bt_schemas_free(keys, count);
    return status;
}

batten_status bt_partition_settle(bt_settings *settings, const char *path,
                                  const batten_writer_options *options, batten_error *err) {
    if (settings->purpose != BT_WRITE_WHOLE)
        return bt_fail(err, BATTEN_UNSUPPORTED, "partitions are written whole, not appended to");
    if (*path == '\0') return bt_fail(err, BATTEN_INVALID, "the path is empty");
    BT_TRY(name_keys(options, &settings->partition_by, err));
    char *folder = bt_strdup(path), *parent = bt_path_folder(path);
    batten_status status;
    BT_TRY_OR_DONE(folder && parent ? BATTEN_OK : bt_no_memory(err));
    for (size_t size = strlen(folder); size > 1 && folder[size - 1] == '/';) folder[--size] = '\0';
    bool exists = true;
    batten_file_info info;
    if (!bt_is_object_store(settings->filesystem))
        BT_TRY_OR_DONE(bt_path_info(settings->filesystem, parent, &info, &exists, err));
    if (!exists)
        BT_TRY_OR_DONE(
            bt_folder_make(settings->filesystem, parent, settings->durability.syncs, err));
    status = bt_path_resolve(settings->filesystem, folder, &settings->path, err);
done:
    bt_free(parent);
    bt_free(folder);
    return status;
}

batten_status bt_partition_store_open(bt_settings *settings, bt_store **out, batten_error *err) {
    /* A whole-file write is never truncated or compacted, and ends with its first failure. */
    static const bt_store_ops ops = {write_batch, commit, .rollback = tidy, .close = close_store,
                                     .tidy = tidy};
    partition_store *store = bt_shared_new(sizeof *store, end_store);
    *out = (bt_store *)store;
    if (!store) return bt_no_memory(err);
    store->base = (bt_store){&ops, settings};
    if (settings->format == BATTEN_FORMAT_AUTO) settings->format = BATTEN_FORMAT_PARQUET;
    BT_TRY(bt_settings_choose_format(settings, err));
    return bt_is_object_store(settings->filesystem)
               ? bt_object_tree_open(settings, &store->tree, err)
               : bt_staged_tree_open(settings, &store->tree, err);
}
