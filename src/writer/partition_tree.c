#include "writer/partition_tree.h"

#include <errno.h>

#include "commit/staging.h"
#include "io/operation.h"

/* The lock and the tree take the temporaries' names of these, within a folder that exists. */
#define INNER_NAME "partitions"
#define TREE_ENDING ".tree"

enum { MAX_DEPTH = 64 };

static bool is_object_store(const bt_tree *tree) {
    return !tree->settings->filesystem->rename;
}

static batten_status remember(bt_tree *tree, bt_vec *paths, const char *path, batten_error *err) {
    const char *kept = bt_arena_text(&tree->names, bt_text(path));
    if (!kept) return bt_no_memory(err);
    bt_vec_append(paths, (const void *)&kept, sizeof kept);
    return bt_vec_check(paths, err);
}

typedef struct removal {
    const batten_filesystem *filesystem;
    const char *path;
    int depth;
} removal;

static batten_status remove_all(removal target, batten_error *err);

static batten_status remove_entry(void *context, const char *name, bool is_folder,
                                  batten_error *err) {
    (void)is_folder;
    const removal *folder = context;
    char *path = bt_path_join(folder->path, name);
    if (!path) return bt_no_memory(err);
    batten_status status = remove_all((removal){folder->filesystem, path, folder->depth + 1}, err);
    bt_free(path);
    return status;
}

/* Only a folder with entries is entered, so a link is removed and never followed. */
static batten_status remove_all(removal target, batten_error *err) {
    int code;
    BT_OPERATE(code, target.filesystem, remove, target.path);
    if ((code != ENOTEMPTY && code != EEXIST) || target.depth == MAX_DEPTH) {
        return bt_operation_status(target.filesystem, code == ENOENT ? 0 : code, target.path,
                                   "remove", err);
    }
    BT_TRY(bt_folder_list(target.filesystem, target.path, remove_entry, &target, err));
    return bt_path_remove(target.filesystem, target.path, err);
}

static batten_status refuse(const char *what, const char *name, batten_error *err) {
    bt_error_set(err, BATTEN_IO, "partitions go in a new or empty folder, but this %s%.200s", what,
                 name);
    if (err) err->system_errno = EEXIST;
    return BATTEN_IO;
}

static batten_status refuse_entry(void *context, const char *name, bool is_folder,
                                  batten_error *err) {
    (void)context, (void)is_folder;
    bool is_ours = strcmp(name, "_" INNER_NAME BT_TEMPORARY_ENDING) == 0 ||
                   strcmp(name, "_" INNER_NAME TREE_ENDING BT_TEMPORARY_ENDING) == 0;
    return is_ours ? BATTEN_OK : refuse("one holds ", name, err);
}

static batten_status check_vacant(const bt_tree *tree, bool *exists, batten_error *err) {
    const bt_settings *settings = tree->settings;
    batten_file_info info;
    BT_TRY(bt_path_info(settings->filesystem, settings->path, &info, exists, err));
    if (!*exists) return BATTEN_OK;
    if (!info.is_folder) return refuse("is a file", "", err);
    return bt_folder_list(settings->filesystem, settings->path, refuse_entry, NULL, err);
}

static char *temporary_for(const bt_tree *tree, const char *ending) {
    bt_vec text = {0};
    bt_vec_printf(&text, "%s%s%s", tree->settings->path, tree->is_inside ? "/" INNER_NAME : "",
                  ending);
    char *path, *temporary;
    if (bt_vec_to_text(&text, &path, NULL) != BATTEN_OK) return NULL;
    temporary = bt_temporary_path(path);
    bt_free(path);
    return temporary;
}

/* Takes the lock, under which a tree that is there already is a dead writer's. */
static batten_status make_root(bt_tree *tree, batten_error *err) {
    const batten_filesystem *filesystem = tree->settings->filesystem;
    char *lock_path = temporary_for(tree, "");
    tree->root = temporary_for(tree, TREE_ENDING);
    batten_status status = lock_path && tree->root
                               ? bt_temporary_create(filesystem, lock_path, &tree->lock, err)
                               : bt_no_memory(err);
    bt_free(lock_path);
    if (status == BATTEN_LOCKED) return bt_fail(err, status, "another writer has it open");
    BT_TRY(status);
    BT_TRY(remove_all((removal){filesystem, tree->root}, err));
    return bt_folder_make(filesystem, tree->root, false, err);
}

batten_status bt_tree_open(bt_tree *tree, bt_settings *settings, batten_error *err) {
    tree->settings = settings;
    BT_TRY(check_vacant(tree, &tree->is_inside, err));
    if (!is_object_store(tree)) return make_root(tree, err);
    tree->root = bt_strdup(settings->path);
    return tree->root ? BATTEN_OK : bt_no_memory(err);
}

static batten_status make_folders(bt_tree *tree, char *path, size_t root_size, batten_error *err) {
    const batten_filesystem *filesystem = tree->settings->filesystem;
    for (char *end = path + root_size; (end = strchr(end + 1, '/'));) {
        *end = '\0';
        int code;
        BT_OPERATE(code, filesystem, make_folder, path);
        if (code == 0) BT_TRY(remember(tree, &tree->folders, path + root_size + 1, err));
        if (code != EEXIST) BT_TRY(bt_operation_status(filesystem, code, path, "make it", err));
        *end = '/';
    }
    return BATTEN_OK;
}

batten_status bt_tree_create(bt_tree *tree, const char *path, bt_file **out, batten_error *err) {
    *out = NULL;
    char *whole = bt_path_join(tree->root, path);
    if (!whole) return bt_no_memory(err);
    batten_status status = is_object_store(tree)
                               ? remember(tree, &tree->exposed, whole, err)
                               : make_folders(tree, whole, strlen(tree->root), err);
    if (status == BATTEN_OK)
        status = bt_file_open(tree->settings->filesystem, whole, BATTEN_OPEN_CREATE, out, err);
    bt_free(whole);
    return status;
}

batten_status bt_tree_seal(bt_tree *tree, bt_file *file, batten_error *err) {
    BT_TRY(is_object_store(tree) ? bt_file_sync(file, err)
                                 : bt_barrier(&tree->settings->durability, file, err));
    return bt_file_close(file, err);
}

static batten_status sync_folders(const bt_tree *tree, batten_error *err) {
    const batten_filesystem *filesystem = tree->settings->filesystem;
    for (size_t i = 0; i < BT_VEC_COUNT(&tree->folders, char *); i++) {
        char *path = bt_path_join(tree->root, BT_VEC_ITEMS(&tree->folders, char *)[i]);
        batten_status status = path ? bt_folder_sync(filesystem, path, err) : bt_no_memory(err);
        bt_free(path);
        BT_TRY(status);
    }
    return bt_folder_sync(filesystem, tree->root, err);
}

/* A folder never replaces one that has entries, so nothing can be lost. */
static batten_status move(bt_tree *tree, const char *from, const char *to, batten_error *err) {
    BT_TRY(remember(tree, &tree->exposed, to, err));
    int code;
    BT_OPERATE(code, tree->settings->filesystem, rename, from, to, true);
    if (code != 0) tree->exposed.size -= sizeof to;
    return bt_operation_status(tree->settings->filesystem, code, to, "put it in place", err);
}

static batten_status move_entry(void *context, const char *name, bool is_folder,
                                batten_error *err) {
    (void)is_folder;
    bt_tree *tree = context;
    char *from = bt_path_join(tree->root, name), *to = bt_path_join(tree->settings->path, name);
    batten_status status = from && to ? move(tree, from, to, err) : bt_no_memory(err);
    bt_free(from);
    bt_free(to);
    return status;
}

/* A folder that exists keeps its identity: it may be a mount point, or someone's directory. */
static batten_status move_into_place(bt_tree *tree, batten_error *err) {
    bt_settings *settings = tree->settings;
    bool exists;
    BT_TRY(check_vacant(tree, &exists, err));
    BT_TRY(tree->is_inside ? bt_folder_list(settings->filesystem, tree->root, move_entry, tree, err)
                           : move(tree, tree->root, settings->path, err));
    return bt_name_barrier(&settings->durability, settings->filesystem, tree->root, err);
}

batten_status bt_tree_publish(bt_tree *tree, size_t folder_count, batten_error *err) {
    if (!is_object_store(tree)) {
        if (BT_VEC_COUNT(&tree->folders, char *) != folder_count) {
            return bt_fail(err, BATTEN_UNSUPPORTED,
                           "two partitions differ only in case, which this file system ignores");
        }
        if (tree->settings->durability.syncs) BT_TRY(sync_folders(tree, err));
        BT_TRY(move_into_place(tree, err));
    }
    tree->exposed.size = 0;
    return BATTEN_OK;
}

void bt_tree_tidy(bt_tree *tree) {
    if (!tree->settings) return;
    const batten_filesystem *filesystem = tree->settings->filesystem;
    for (size_t i = 0; i < BT_VEC_COUNT(&tree->exposed, char *); i++)
        (void)remove_all((removal){filesystem, BT_VEC_ITEMS(&tree->exposed, char *)[i]}, NULL);
    tree->exposed.size = 0;
    if (!tree->lock) return;
    (void)remove_all((removal){filesystem, tree->root}, NULL);
    (void)bt_path_remove(filesystem, tree->lock->path, NULL);
    bt_release(tree->lock);
    tree->lock = NULL;
}

void bt_tree_free(bt_tree *tree) {
    bt_release(tree->lock);
    bt_free(tree->root);
    bt_vec_free(&tree->folders);
    bt_vec_free(&tree->exposed);
    bt_arena_free(&tree->names);
}
