#include "writer/write_once/partition_store.h"

#include "writer/partition/partitioner.h"
#include "writer/store/draft.h"
#include "writer/write_once/object_store.h"
#include "writer/write_once/tree.h"

typedef struct partition_store {
    bt_store base;
    bt_tree *tree;
    bt_partitioner partitioner;
    size_t file_count;
} partition_store;

static batten_status write_file(void *context, const char *folder, const batten_schema *schema,
                                const bt_array_list *rows, batten_error *err) {
    partition_store *store = context;
    const bt_settings *settings = store->base.settings;
    bt_vec text = {0};
    bt_vec_printf(&text, "%spart-%06zu%s", folder, store->file_count++,
                  bt_framing_of(settings->format)->ending);
    char *path = NULL;
    bt_file *file = NULL;
    bt_draft draft = {0};
    bt_batcher batcher =
        bt_batcher_for(settings->format, settings->batch_rows, true, bt_draft_write, &draft);
    batten_status status;
    BT_TRY_OR_DONE(bt_vec_to_text(&text, &path, err));
    BT_TRY_OR_DONE(store->tree->ops->create(store->tree, path, &file, err));
    BT_TRY_OR_DONE(bt_draft_open(&draft, settings, file, schema, err));
    BT_TRY_OR_DONE(bt_partitioner_feed(rows, schema, &batcher, err));
    BT_TRY_OR_DONE(bt_draft_finish(&draft, err));
    status = store->tree->ops->close_file(store->tree, file, err);
done:
    bt_draft_end(&draft);
    bt_release(file);
    bt_free(path);
    return status;
}

static batten_status write_batch(bt_store *base, const batten_schema *schema,
                                 batten_array *const *chunks, size_t count, batten_error *err) {
    partition_store *store = (partition_store *)base;
    if (store->file_count > 0 && !bt_schema_same_type(schema, store->partitioner.schema)) {
        /* Other libraries would take the first file's schema for that of all. */
        return bt_fail(err, BATTEN_SCHEMA,
                       "the schema cannot widen once partitions have been written; declare it");
    }
    return bt_partitioner_add(&store->partitioner, schema, chunks, count, err);
}

static batten_status commit(bt_store *base, batten_error *err) {
    partition_store *store = (partition_store *)base;
    bt_partitioner *partitioner = &store->partitioner;
    /* With no rows there are no partitions, and one empty file keeps the schema. */
    BT_TRY(partitioner->rows > 0
               ? bt_partitioner_flush(partitioner, err)
               : write_file(store, "", partitioner->schema, &(bt_array_list){0}, err));
    BT_TRY(store->tree->ops->publish(store->tree, bt_partitioner_count_folders(partitioner), err));
    bt_store_set_state(base, partitioner->schema, partitioner->rows);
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
    bt_partitioner_free(&store->partitioner);
    bt_release(store->tree);
    bt_release(store->base.schema);
}

batten_status bt_partition_store_open(bt_settings *settings, bt_store **out, batten_error *err) {
    /* A whole-file write is never truncated or compacted, and ends with its first failure. */
    static const bt_store_ops ops = {write_batch, commit, .rollback = tidy, .close = close_store,
                                     .tidy = tidy};
    partition_store *store = bt_shared_new(sizeof *store, end_store);
    *out = (bt_store *)store;
    if (!store) return bt_no_memory(err);
    store->base = (bt_store){&ops, settings};
    store->partitioner = (bt_partitioner){settings->partition_by, write_file, store};
    if (settings->format == BATTEN_FORMAT_AUTO) settings->format = BATTEN_FORMAT_PARQUET;
    BT_TRY(bt_settings_choose_format(settings, err));
    return bt_is_object_store(settings->filesystem)
               ? bt_object_tree_open(settings, &store->tree, err)
               : bt_staged_tree_open(settings, &store->tree, err);
}
