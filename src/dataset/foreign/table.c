#include "dataset/foreign/table.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "dataset/names.h"

static void end_table(void *object) {
    bt_foreign_table *table = object;
    bt_release(table->schema);
    bt_vec_free(&table->files);
    bt_arena_free(&table->arena);
}

batten_status bt_foreign_table_new(const bt_access *access, const char *root, const char *format,
                                   bt_foreign_table **out, batten_error *err) {
    bt_foreign_table *table = *out = bt_shared_new(sizeof *table, end_table);
    if (!table) return bt_no_memory(err);
    table->access = access;
    table->format = format;
    table->root = bt_arena_text(&table->arena, bt_text(root));
    return table->root ? BATTEN_OK : bt_no_memory(err);
}

batten_status bt_foreign_add_file(bt_foreign_table *table, const char *path, batten_error *err) {
    if (!path) return bt_no_memory(err);
    if (path[0] == '/' || strstr(path, ":/") || strncmp(path, "../", 3) == 0 ||
        strstr(path, "/../")) {
        return bt_foreign_refuse(table, "some of its files lie outside its folder", err);
    }
    bt_vec_append(&table->files, &path, sizeof path);
    return bt_vec_check(&table->files, err);
}

batten_status bt_foreign_refuse(const bt_foreign_table *table, const char *reason,
                                batten_error *err) {
    return bt_fail(err, BATTEN_UNSUPPORTED,
                   "%s: it is %s, and %s, so its files alone would give wrong rows; read it with "
                   "that format's own library",
                   table->root, table->format, reason);
}

const char *bt_foreign_join(bt_foreign_table *table, const char *folder, const char *name) {
    return bt_path_join_in(&table->arena, folder, name);
}

typedef struct listing {
    bt_foreign_table *table;
    const char *folder;
    bt_vec *files, *folders;
} listing;

static batten_status add_name(void *context, const char *name, bool is_folder, batten_error *err) {
    const listing *job = context;
    if (is_folder && (!job->folders || bt_is_hidden(name, true))) return BATTEN_OK;
    const char *path = bt_foreign_join(job->table, job->folder, name);
    if (!path) return bt_no_memory(err);
    bt_vec *list = is_folder ? job->folders : job->files;
    bt_vec_append(list, &path, sizeof path);
    return bt_vec_check(list, err);
}

static batten_status list_one(listing *job, batten_error *err) {
    BT_TRY(bt_check_interrupt(err));
    const char *path = bt_foreign_join(job->table, job->table->root, job->folder);
    if (!path) return bt_no_memory(err);
    batten_error failure;
    batten_status status =
        bt_folder_list(job->table->access->filesystem, path, add_name, job, &failure);
    if (status == BATTEN_OK || bt_is_missing(status, &failure)) return BATTEN_OK;
    if (err) *err = failure;
    return status;
}

/* The system ends a cycle of links with an error, once a path passes through too many. */
batten_status bt_foreign_list(bt_foreign_table *table, const char *folder, bool is_deep,
                              bt_vec *paths, batten_error *err) {
    bt_vec waiting = {0};
    listing job = {table, folder, paths, is_deep ? &waiting : NULL};
    batten_status status = list_one(&job, err);
    while (status == BATTEN_OK && waiting.size > 0) {
        waiting.size -= sizeof job.folder;
        job.folder = BT_VEC_ITEMS(&waiting, const char *)[BT_VEC_COUNT(&waiting, const char *)];
        status = list_one(&job, err);
    }
    bt_vec_free(&waiting);
    bt_sort_paths(paths);
    return status;
}

batten_status bt_foreign_open(const bt_foreign_table *table, const char *path, bt_file **out,
                              batten_error *err) {
    char *whole = bt_path_join(table->root, path);
    if (!whole) return bt_no_memory(err);
    batten_status status =
        bt_file_open(table->access->filesystem, whole, BATTEN_OPEN_READ, out, err);
    bt_free(whole);
    return status;
}

batten_status bt_foreign_read(const bt_foreign_table *table, const char *path, bt_vec *out,
                              batten_error *err) {
    bt_file *file = NULL;
    batten_file_info info;
    batten_status status;
    BT_TRY_OR_DONE(bt_check_interrupt(err));
    BT_TRY_OR_DONE(bt_foreign_open(table, path, &file, err));
    BT_TRY_OR_DONE(bt_file_info(file, &info, err));
    if (info.size > table->access->options.max_footer_bytes) {
        status = bt_fail(err, BATTEN_LIMIT, "%s: it is over the limit for footers", file->path);
        goto done;
    }
    uint8_t *content = bt_vec_extend(out, info.size);
    status = content ? bt_file_read(file, 0, content, info.size, err) : bt_no_memory(err);
done:
    bt_release(file);
    return status;
}

batten_status bt_foreign_read_json(const bt_foreign_table *table, const char *path, bt_json **out,
                                   batten_error *err) {
    *out = NULL;
    bt_vec text = {0};
    batten_status status = bt_foreign_read(table, path, &text, err);
    if (status == BATTEN_OK) {
        status = bt_json_parse(bt_vec_bytes(&text), out, err);
        if (status != BATTEN_OK)
            bt_error_prefix(err, "%s: %s of %s", table->root, path, table->format);
    }
    bt_vec_free(&text);
    return status;
}
