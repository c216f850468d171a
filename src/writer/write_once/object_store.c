#include "writer/write_once/object_store.h"

#include "metadata/foreign.h"
#include "writer/store/draft.h"

static batten_status complete_upload(bt_file *upload, batten_error *err) {
    BT_TRY(bt_file_sync(upload, err));
    return bt_file_close(upload, err);
}

typedef struct object_store {
    bt_store base;
    bt_draft draft; /* Its file is the upload. */
} object_store;

static batten_status start_upload(object_store *store, const batten_schema *schema,
                                  batten_error *err) {
    const bt_settings *settings = store->base.settings;
    bt_file *upload;
    BT_TRY(bt_file_open(settings->filesystem, settings->path, BATTEN_OPEN_CREATE, &upload, err));
    batten_status status = bt_draft_open(&store->draft, settings, upload, schema, err);
    bt_release(upload);
    return status;
}

static batten_status write_batch(bt_store *base, const batten_schema *schema,
                                 batten_array *const *chunks, size_t count, batten_error *err) {
    object_store *store = (object_store *)base;
    if (!store->draft.encoder) {
        BT_TRY(start_upload(store, schema, err));
    } else if (!bt_schema_same_type(schema, store->draft.encoder->schema)) {
        return bt_fail(err, BATTEN_SCHEMA,
                       "the schema cannot widen once an upload has begun; declare it");
    } else if (!bt_same_type_and_metadata(schema, store->draft.encoder->schema)) {
        return bt_fail(err, BATTEN_SCHEMA,
                       "later rows outdate the metadata, which cannot change once an upload has "
                       "begun; declare a schema without it");
    }
    return count > 0 ? bt_draft_write(&store->draft, chunks, count, err) : BATTEN_OK;
}

static batten_status commit(bt_store *base, batten_error *err) {
    bt_draft *draft = &((object_store *)base)->draft;
    BT_ASSERT(draft->encoder); /* The writer always sends the schema before it commits. */
    BT_TRY(bt_draft_finish(draft, err));
    BT_TRY(complete_upload(draft->file, err));
    bt_store_set_state(base, draft->encoder->schema, draft->encoder->row_count);
    bt_store_warn_of_row_groups(base, draft->encoder->batch_count);
    bt_draft_end(draft);
    return BATTEN_OK;
}

static void discard_upload(bt_store *base) {
    bt_draft_end(&((object_store *)base)->draft);
}

static batten_status close_store(bt_store *base, batten_error *err) {
    (void)err;
    discard_upload(base);
    return BATTEN_OK;
}

static void end_store(void *object) {
    object_store *store = object;
    bt_draft_end(&store->draft);
    bt_release(store->base.schema);
}

batten_status bt_object_store_open(bt_settings *settings, bt_store **out, batten_error *err) {
    static const bt_store_ops ops = {.write = write_batch,
                                     .commit = commit,
                                     .rollback = discard_upload,
                                     .close = close_store,
                                     .tidy = discard_upload};
    BT_ASSERT(settings->purpose == BT_WRITE_WHOLE);
    object_store *store = bt_shared_new(sizeof *store, end_store);
    *out = (bt_store *)store;
    if (!store) return bt_no_memory(err);
    store->base = (bt_store){&ops, settings};
    BT_TRY(bt_store_check_overwrite(settings, err));
    return bt_settings_choose_format(settings, err);
}

typedef struct object_tree {
    bt_tree base;
    bt_vec unpublished; /* The paths of the objects so far, each with its terminating zero. */
} object_tree;

static batten_status create_object(bt_tree *base, const char *path, bt_file **out,
                                   batten_error *err) {
    object_tree *tree = (object_tree *)base;
    *out = NULL;
    char *absolute = bt_path_join(base->settings->path, path);
    if (!absolute) return bt_no_memory(err);
    bt_vec_append(&tree->unpublished, absolute, strlen(absolute) + 1);
    batten_status status = bt_vec_check(&tree->unpublished, err);
    if (status == BATTEN_OK)
        status = bt_file_open(base->settings->filesystem, absolute, BATTEN_OPEN_CREATE, out, err);
    bt_free(absolute);
    return status;
}

static batten_status close_object(bt_tree *base, bt_file *file, batten_error *err) {
    (void)base;
    return complete_upload(file, err);
}

static batten_status keep_objects(bt_tree *base, size_t folder_count, batten_error *err) {
    (void)folder_count, (void)err;
    ((object_tree *)base)->unpublished.size = 0;
    return BATTEN_OK;
}

static void remove_objects(bt_tree *base) {
    bt_vec *paths = &((object_tree *)base)->unpublished;
    for (size_t at = 0; at < paths->size;) {
        const char *path = (const char *)paths->data + at;
        (void)bt_path_remove(base->settings->filesystem, path, NULL);
        at += strlen(path) + 1;
    }
    paths->size = 0;
}

static void end_tree(void *object) {
    bt_vec_free(&((object_tree *)object)->unpublished);
}

batten_status bt_object_tree_open(bt_settings *settings, bt_tree **out, batten_error *err) {
    static const bt_tree_ops ops = {create_object, close_object, keep_objects, remove_objects};
    object_tree *tree = bt_shared_new(sizeof *tree, end_tree);
    *out = (bt_tree *)tree;
    if (!tree) return bt_no_memory(err);
    tree->base = (bt_tree){&ops, settings};
    bool exists;
    return bt_tree_check_vacant(settings, &exists, err);
}
