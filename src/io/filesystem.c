#include "io/filesystem.h"

#include <limits.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "io/operation.h"
#include "io/path.h"

static void end_filesystem(void *object) {
    batten_filesystem *filesystem = object;
    if (filesystem->release) filesystem->release(filesystem->context);
}

static uint64_t infer_capabilities(const batten_filesystem *table) {
    uint64_t flags = BATTEN_STORAGE_STATED;
    if (!table->rename) flags |= BATTEN_STORAGE_OBJECTS;
    if (table->read_many) flags |= BATTEN_STORAGE_IMMUTABLE | BATTEN_STORAGE_HIGH_LATENCY;
    return flags;
}

batten_status bt_filesystem_copy(const batten_filesystem *given, const batten_filesystem **out,
                                 batten_error *err) {
    *out = NULL;
    batten_filesystem table;
    BT_TRY(bt_options_copy(&table, sizeof table, given ? given : batten_local_filesystem(), err));
    table.struct_size = sizeof table;
    if (table.capabilities == 0) table.capabilities = infer_capabilities(&table);
    batten_filesystem *copy = bt_shared_new(sizeof *copy, end_filesystem);
    if (!copy) return bt_no_memory(err);
    *copy = table;
    if (copy->retain) copy->retain(copy->context);
    *out = copy;
    return BATTEN_OK;
}

/* A caller's table may be NULL, or shorter than ours. */
static batten_status complete(const batten_filesystem *given, batten_filesystem *out,
                              batten_error *err) {
    return bt_options_copy(out, sizeof *out, given ? given : batten_local_filesystem(), err);
}

batten_status bt_path_info(const batten_filesystem *filesystem, const char *path,
                           batten_file_info *out, bool *exists, batten_error *err) {
    batten_filesystem table;
    BT_TRY(complete(filesystem, &table, err));
    *out = (batten_file_info){0};
    int code;
    BT_OPERATE(code, &table, path_info, path, out);
    if (exists) *exists = code == 0;
    if (exists && (code == ENOENT || code == ENOTDIR)) return BATTEN_OK;
    return bt_operation_status(&table, code, path, "open", err);
}

batten_status bt_path_resolve(const batten_filesystem *filesystem, const char *path, char **out,
                              batten_error *err) {
    *out = NULL;
    batten_filesystem table;
    BT_TRY(complete(filesystem, &table, err));
    char resolved[PATH_MAX];
    int code;
    BT_OPERATE(code, &table, resolve, path, resolved, sizeof resolved);
    if (code != ENOTSUP) BT_TRY(bt_operation_status(&table, code, path, "open", err));
    *out = bt_strdup(code == 0 ? resolved : path);
    return *out ? BATTEN_OK : bt_in_file(bt_no_memory(err), path, err);
}

batten_status bt_path_remove(const batten_filesystem *filesystem, const char *path,
                             batten_error *err) {
    batten_filesystem table;
    BT_TRY(complete(filesystem, &table, err));
    int code;
    BT_OPERATE(code, &table, remove, path);
    return bt_operation_status(&table, code == ENOENT ? 0 : code, path, "remove", err);
}

typedef struct listing {
    bt_folder_visitor visit;
    void *context;
    batten_status status;
    batten_error *err;
} listing;

static int visit_entry(void *context, const char *name, bool is_folder) {
    listing *state = context;
    state->status = state->visit(state->context, name, is_folder, state->err);
    return state->status == BATTEN_OK ? 0 : ECANCELED;
}

batten_status bt_folder_list(const batten_filesystem *filesystem, const char *path,
                             bt_folder_visitor visit, void *context, batten_error *err) {
    batten_filesystem table;
    BT_TRY(complete(filesystem, &table, err));
    listing state = {visit, context, BATTEN_OK, err};
    int code;
    BT_OPERATE(code, &table, list, path, visit_entry, &state);
    BT_TRY(state.status);
    return bt_operation_status(&table, code, path, "list", err);
}

batten_status bt_folder_list_first(const batten_filesystem *filesystem, const char *path,
                                   size_t count, bt_folder_visitor visit, void *context,
                                   batten_error *err) {
    batten_filesystem table;
    BT_TRY(complete(filesystem, &table, err));
    if (!table.list_first) return bt_folder_list(filesystem, path, visit, context, err);
    listing state = {visit, context, BATTEN_OK, err};
    int code;
    BT_OPERATE(code, &table, list_first, path, count, visit_entry, &state);
    BT_TRY(state.status);
    return bt_operation_status(&table, code, path, "list", err);
}

batten_status bt_folder_sync(const batten_filesystem *filesystem, const char *path,
                             batten_error *err) {
    batten_filesystem table;
    BT_TRY(complete(filesystem, &table, err));
    int code;
    BT_OPERATE(code, &table, sync_folder, path);
    return bt_operation_status(&table, code, path, "sync the folder", err);
}

batten_status bt_folder_make(const batten_filesystem *filesystem, const char *path, bool sync,
                             batten_error *err) {
    batten_filesystem table;
    BT_TRY(complete(filesystem, &table, err));
    char *parent = bt_path_folder(path);
    if (!parent) return bt_in_file(bt_no_memory(err), path, err);
    batten_status status = BATTEN_OK;
    int code;
    BT_OPERATE(code, &table, make_folder, path);
    if (code == ENOENT && strlen(parent) < strlen(path)) {
        BT_TRY_OR_DONE(bt_folder_make(&table, parent, sync, err));
        BT_OPERATE(code, &table, make_folder, path);
    }
    bool existed = code == EEXIST;
    BT_TRY_OR_DONE(bt_operation_status(&table, existed ? 0 : code, path, "make the folder", err));
    if (!sync) goto done;
    BT_OPERATE(code, &table, sync_folder, parent);
    /* A user may be given a folder inside one that they cannot read, such as /home. */
    if (!existed || code != EACCES)
        status = bt_operation_status(&table, code, parent, "sync the folder", err);
done:
    bt_free(parent);
    return status;
}
