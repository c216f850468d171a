#include "support/shelf.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/file.h"
#include "support/exercise.h"

enum { MAX_FILES = 96 };

typedef struct entry {
    const char *name;
    batten_bytes content;
    int64_t version;
} entry;

static entry entries[MAX_FILES];
static size_t used; /* No later entry has ever held a file. */
static bt_arena stock;
static const char *confines;

static entry *find(const char *name) {
    for (entry *file = entries; file < entries + used; file++) {
        if (file->name && strcmp(file->name, name) == 0) return file;
    }
    return NULL;
}

static bool shows_tree(void) {
    for (const entry *file = entries; file < entries + used; file++) {
        if (file->name && file->name[0] == '/') return true;
    }
    return false;
}

/* What follows `folder` in the file's absolute path. NULL if it lies elsewhere. */
static const char *path_within(const entry *file, const char *folder) {
    size_t size = strlen(folder);
    if (size > 0 && folder[size - 1] == '/') size--;
    bool is_within = file->name && strncmp(file->name, folder, size) == 0;
    return is_within && file->name[size] == '/' ? file->name + size + 1 : NULL;
}

static bool is_folder(const char *path) {
    if (!shows_tree()) return !strchr(bt_path_name(path), '.');
    for (const entry *file = entries; file < entries + used; file++) {
        if (path_within(file, path)) return true;
    }
    return false;
}

void shelf_put(const char *name, batten_bytes content) {
    entry *file = find(name);
    for (size_t i = 0; !file; i++) {
        REQUIRE(i < MAX_FILES);
        if (!entries[i].name) file = &entries[i];
        used = BT_MAX(used, i + 1);
    }
    *file = (entry){name, content, file->version + 1};
}

void shelf_remove(const char *name) {
    entry *file = find(name);
    if (file) *file = (entry){0};
}

batten_bytes shelf_content(const char *name) {
    const entry *file = find(name);
    return file && name[0] != '/' ? file->content : bt_text("");
}

static void stock_file(const char *folder, const char *name) {
    char *path = bt_path_join(folder, name);
    bt_file *file = NULL;
    batten_file_info info = {0};
    REQUIRE(path && !bt_file_open(NULL, path, BATTEN_OPEN_READ, &file, NULL));
    REQUIRE(!bt_file_info(file, &info, NULL));
    uint8_t *content = bt_arena_alloc(&stock, info.size, 1);
    REQUIRE(content && !bt_file_read(file, 0, content, info.size, NULL));
    shelf_put(bt_arena_text(&stock, bt_text(name)), (batten_bytes){content, info.size});
    bt_release(file);
    bt_free(path);
}

void shelf_stock(const char *set) {
    if (stock.newest) return;
    const char *root = getenv("BATTEN_FUZZ_FILES"); /* NOLINT(concurrency-mt-unsafe) */
    char *folder = root ? bt_path_join(root, set) : NULL;
    struct dirent **names = NULL;
    int count = folder ? scandir(folder, &names, NULL, alphasort) : 0;
    REQUIRE(count > 0 && "scripts/fuzz sets BATTEN_FUZZ_FILES");
    for (int i = 0; i < count; i++) {
        if (names[i]->d_name[0] != '.') stock_file(folder, names[i]->d_name);
        free(names[i]);
    }
    free((void *)names);
    bt_free(folder);
}

batten_dataset *shelf_open(const char *name) {
    batten_dataset_options options = {sizeof options, .threads = 1,
                                      .filesystem = shelf_filesystem(0)};
    batten_dataset *dataset;
    shelf_stock("samples");
    REQUIRE(succeeds(batten_dataset_open(name, &options, &dataset, &fuzz_error)));
    return dataset;
}

batten_array *shelf_rows(const char *name) {
    batten_dataset *dataset = shelf_open(name);
    batten_table *table;
    batten_array *rows;
    REQUIRE(succeeds(batten_dataset_read(dataset, NULL, &table, &fuzz_error)));
    REQUIRE(succeeds(batten_table_combine(table, &rows, &fuzz_error)));
    batten_table_release(table);
    batten_dataset_release(dataset);
    return rows;
}

void shelf_confine(const char *folder) {
    confines = folder;
}

static void check_confines(const char *path) {
    if (!confines) return;
    REQUIRE(bt_bytes_start_with(bt_text(path), bt_text(confines)));
    REQUIRE(path[strlen(confines)] == '/' || path[strlen(confines)] == '\0');
    REQUIRE(!strstr(path, "/../") && strcmp(bt_path_name(path), "..") != 0);
}

static int open_file(void *context, const char *path, batten_open_mode mode, void **file) {
    (void)context;
    check_confines(path);
    *file = find(shows_tree() ? path : bt_path_name(path));
    if (mode != BATTEN_OPEN_READ) return EROFS;
    return *file ? 0 : is_folder(path) ? EISDIR : ENOENT;
}

static int file_info(void *context, void *handle, batten_file_info *out) {
    (void)context;
    const entry *file = handle;
    *out = (batten_file_info){file->content.size, file->version, 1, (uint64_t)(file - entries) + 1};
    return 0;
}

static int path_info(void *context, const char *path, batten_file_info *out) {
    void *file;
    int code = open_file(context, path, BATTEN_OPEN_READ, &file);
    *out = (batten_file_info){.is_folder = true};
    return code == 0 ? file_info(context, file, out) : code == EISDIR ? 0 : code;
}

static int read_some(void *context, void *file, uint64_t offset, void *into, size_t size,
                     size_t *done) {
    (void)context;
    batten_bytes content = ((const entry *)file)->content;
    *done = offset < content.size ? BT_MIN(size, content.size - offset) : 0;
    if (*done > 0) memcpy(into, content.data + offset, *done);
    return 0;
}

static int read_many(void *context, void *file, const batten_read_request *requests, size_t count) {
    for (const batten_read_request *request = requests; request < requests + count; request++) {
        size_t done;
        read_some(context, file, request->offset, request->into, request->size, &done);
        if (done < request->size) return ESTALE;
    }
    return 0;
}

static int map(void *context, void *file, size_t size, const void **out) {
    void *copy = malloc(size);
    size_t done;
    REQUIRE(copy);
    read_some(context, file, 0, copy, size, &done);
    REQUIRE(done == size); /* A real mapping would give SIGBUS. */
    *out = copy;
    return 0;
}

static void unmap(void *context, const void *mapping, size_t size) {
    (void)context, (void)size;
    free((void *)mapping);
}

static int list_tree(const char *folder, batten_list_visitor visit, void *visitor) {
    int code = is_folder(folder) ? 0 : ENOENT;
    for (size_t i = 0; i < used && code == 0; i++) {
        const char *rest = path_within(&entries[i], folder);
        if (!rest) continue;
        size_t size = strcspn(rest, "/");
        bool is_listed = false;
        for (size_t before = 0; before < i; before++) {
            const char *other = path_within(&entries[before], folder);
            is_listed |= other && strcspn(other, "/") == size && memcmp(other, rest, size) == 0;
        }
        char *name = copy_text((batten_bytes){(const uint8_t *)rest, size});
        if (!is_listed) code = visit(visitor, name, rest[size] == '/');
        bt_free(name);
    }
    return code;
}

static int list(void *context, const char *folder, batten_list_visitor visit, void *visitor) {
    (void)context;
    check_confines(folder);
    if (shows_tree()) return list_tree(folder, visit, visitor);
    int code = 0;
    for (size_t i = 0; i < used && code == 0; i++) {
        if (entries[i].name) code = visit(visitor, entries[i].name, false);
    }
    return code;
}

const batten_filesystem *shelf_filesystem(size_t choice) {
#define READING                                                                                    \
    .struct_size = sizeof(batten_filesystem), .open = open_file, .file_info = file_info,           \
    .read = read_some, .path_info = path_info, .list = list
    static const batten_filesystem tables[] = {
        {READING, .map = map, .unmap = unmap},
        {READING},
        {READING, .read_many = read_many},
    };
    return &tables[choice % BT_COUNT_OF(tables)];
}
