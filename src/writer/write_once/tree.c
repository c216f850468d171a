#include "writer/write_once/tree.h"

#include <errno.h>

#include "commit/staging.h"
#include "io/operation.h"

/* Within a folder that exists, the lock is the temporary of this name. */
#define INNER_NAME "partitions"
#define TREE_ENDING ".tree"

enum { MAX_DEPTH = 64 };

typedef struct staged_tree {
    bt_tree base;
    char *root;     /* Where the files are written. */
    bool is_inside; /* The folder existed, so `root` is within it rather than beside it. */
    bt_file *lock;
    bt_arena names;
    bt_vec folders; /* The paths of those that were made. */
    bt_vec exposed; /* The absolute paths of what readers can see before the end. */
} staged_tree;

static batten_status remember(staged_tree *tree, bt_vec *paths, const char *path,
                              batten_error *err) {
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
    size_t size = strlen(name), ending = strlen(BT_TEMPORARY_ENDING);
    bool is_ours = strncmp(name, "_" INNER_NAME ".", strlen("_" INNER_NAME ".")) == 0 &&
                   size > ending && strcmp(name + size - ending, BT_TEMPORARY_ENDING) == 0;
    return is_ours ? BATTEN_OK : refuse("one holds ", name, err);
}

batten_status bt_tree_check_vacant(const bt_settings *settings, bool *exists, batten_error *err) {
    batten_file_info info;
    BT_TRY(bt_path_info(settings->filesystem, settings->path, &info, exists, err));
    if (!*exists) return BATTEN_OK;
    if (!info.is_folder) return refuse("is a file", "", err);
    return bt_folder_list(settings->filesystem, settings->path, refuse_entry, NULL, err);
}

static char *lock_path_of(const staged_tree *tree) {
    char *path = tree->is_inside ? bt_path_join(tree->base.settings->path, INNER_NAME)
                                 : bt_strdup(tree->base.settings->path);
    char *temporary = path ? bt_temporary_path(path) : NULL;
    bt_free(path);
    return temporary;
}

/* Takes the lock, and names the tree after it. A tree of that name can only be a dead writer's. */
static batten_status make_root(staged_tree *tree, batten_error *err) {
    const batten_filesystem *filesystem = tree->base.settings->filesystem;
    char *lock_path = lock_path_of(tree);
    if (!lock_path) return bt_no_memory(err);
    batten_status status =
        bt_temporary_create_as(filesystem, lock_path, BT_LOCK_IF_POSSIBLE, &tree->lock, err);
    bt_free(lock_path);
    if (status == BATTEN_LOCKED) return bt_fail(err, status, "another writer has it open");
    BT_TRY(status);
    bt_vec root = {0};
    bt_vec_append(&root, tree->lock->path, strlen(tree->lock->path) - strlen(BT_TEMPORARY_ENDING));
    bt_vec_printf(&root, TREE_ENDING BT_TEMPORARY_ENDING);
    BT_TRY(bt_vec_to_text(&root, &tree->root, err));
    BT_TRY(remove_all((removal){filesystem, tree->root}, err));
    return bt_folder_make(filesystem, tree->root, false, err);
}

static batten_status make_folders(staged_tree *tree, char *path, size_t root_size,
                                  batten_error *err) {
    const batten_filesystem *filesystem = tree->base.settings->filesystem;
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

static batten_status create(bt_tree *base, const char *path, bt_file **out, batten_error *err) {
    staged_tree *tree = (staged_tree *)base;
    *out = NULL;
    char *whole = bt_path_join(tree->root, path);
    if (!whole) return bt_no_memory(err);
    batten_status status = make_folders(tree, whole, strlen(tree->root), err);
    if (status == BATTEN_OK)
        status = bt_file_open(tree->base.settings->filesystem, whole, BATTEN_OPEN_CREATE, out, err);
    bt_free(whole);
    return status;
}

static batten_status close_file(bt_tree *base, bt_file *file, batten_error *err) {
    BT_TRY(bt_barrier(&base->settings->durability, file, err));
    return bt_file_close(file, err);
}

static batten_status sync_folders(const staged_tree *tree, batten_error *err) {
    const batten_filesystem *filesystem = tree->base.settings->filesystem;
    for (size_t i = 0; i < BT_VEC_COUNT(&tree->folders, char *); i++) {
        char *path = bt_path_join(tree->root, BT_VEC_ITEMS(&tree->folders, char *)[i]);
        batten_status status = path ? bt_folder_sync(filesystem, path, err) : bt_no_memory(err);
        bt_free(path);
        BT_TRY(status);
    }
    return bt_folder_sync(filesystem, tree->root, err);
}

/* A folder never replaces one that has entries, so nothing can be lost. */
static batten_status move(staged_tree *tree, const char *from, const char *to, batten_error *err) {
    BT_TRY(remember(tree, &tree->exposed, to, err));
    int code;
    BT_OPERATE(code, tree->base.settings->filesystem, rename, from, to, true);
    if (code != 0) tree->exposed.size -= sizeof to;
    return bt_operation_status(tree->base.settings->filesystem, code, to, "put it in place", err);
}

static batten_status move_entry(void *context, const char *name, bool is_folder,
                                batten_error *err) {
    (void)is_folder;
    staged_tree *tree = context;
    char *from = bt_path_join(tree->root, name),
         *to = bt_path_join(tree->base.settings->path, name);
    batten_status status = from && to ? move(tree, from, to, err) : bt_no_memory(err);
    bt_free(from);
    bt_free(to);
    return status;
}

/* A folder that exists keeps its identity: it may be a mount point, or someone's directory. */
static batten_status move_into_place(staged_tree *tree, batten_error *err) {
    bt_settings *settings = tree->base.settings;
    bool exists;
    BT_TRY(bt_tree_check_vacant(settings, &exists, err));
    BT_TRY(tree->is_inside ? bt_folder_list(settings->filesystem, tree->root, move_entry, tree, err)
                           : move(tree, tree->root, settings->path, err));
    return bt_name_barrier(&settings->durability, settings->filesystem, tree->root, err);
}

static batten_status publish(bt_tree *base, size_t folder_count, batten_error *err) {
    staged_tree *tree = (staged_tree *)base;
    if (BT_VEC_COUNT(&tree->folders, char *) != folder_count) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "two partitions differ only in case, which this file system ignores");
    }
    if (base->settings->durability.syncs) BT_TRY(sync_folders(tree, err));
    BT_TRY(move_into_place(tree, err));
    tree->exposed.size = 0;
    return BATTEN_OK;
}

static void tidy(bt_tree *base) {
    staged_tree *tree = (staged_tree *)base;
    const batten_filesystem *filesystem = base->settings->filesystem;
    for (size_t i = 0; i < BT_VEC_COUNT(&tree->exposed, char *); i++)
        (void)remove_all((removal){filesystem, BT_VEC_ITEMS(&tree->exposed, char *)[i]}, NULL);
    tree->exposed.size = 0;
    if (!tree->lock) return;
    if (tree->root) (void)remove_all((removal){filesystem, tree->root}, NULL);
    (void)bt_path_remove(filesystem, tree->lock->path, NULL);
    bt_release(tree->lock);
    tree->lock = NULL;
}

static void end_tree(void *object) {
    staged_tree *tree = object;
    bt_release(tree->lock);
    bt_free(tree->root);
    bt_vec_free(&tree->folders);
    bt_vec_free(&tree->exposed);
    bt_arena_free(&tree->names);
}

batten_status bt_staged_tree_open(bt_settings *settings, bt_tree **out, batten_error *err) {
    static const bt_tree_ops ops = {create, close_file, publish, tidy};
    staged_tree *tree = bt_shared_new(sizeof *tree, end_tree);
    *out = (bt_tree *)tree;
    if (!tree) return bt_no_memory(err);
    tree->base = (bt_tree){&ops, settings};
    BT_TRY(bt_tree_check_vacant(settings, &tree->is_inside, err));
    return make_root(tree, err);
}
