#include "support/shelf.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/file.h"
#include "support/exercise.h"

enum { MAX_FILES = 32 };

typedef struct entry {
    const char *name;
    batten_bytes content;
    int64_t version;
} entry;

static entry entries[MAX_FILES];
static bt_arena stock;
static const char *confines;

static entry *find(const char *path) {
    for (entry *file = entries; file < entries + MAX_FILES; file++) {
        if (file->name && strcmp(file->name, bt_path_name(path)) == 0) return file;
    }
    return NULL;
}

void shelf_put(const char *name, batten_bytes content) {
    entry *file = find(name);
    for (size_t i = 0; !file; i++) {
        REQUIRE(i < MAX_FILES);
        if (!entries[i].name) file = &entries[i];
    }
    *file = (entry){name, content, file->version + 1};
}

void shelf_remove(const char *name) {
    entry *file = find(name);
    if (file) *file = (entry){0};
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

void shelf_stock(void) {
    if (stock.newest) return;
    const char *folder = getenv("BATTEN_FUZZ_FILES"); /* NOLINT(concurrency-mt-unsafe) */
    struct dirent **names = NULL;
    int count = folder ? scandir(folder, &names, NULL, alphasort) : 0;
    REQUIRE(count > 0 && "scripts/fuzz sets BATTEN_FUZZ_FILES");
    for (int i = 0; i < count; i++) {
        if (names[i]->d_name[0] != '.') stock_file(folder, names[i]->d_name);
        free(names[i]);
    }
    free((void *)names);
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
    *file = find(path);
    if (mode != BATTEN_OPEN_READ) return EROFS;
    return *file ? 0 : strchr(bt_path_name(path), '.') ? ENOENT : EISDIR;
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

static int list(void *context, const char *folder, batten_list_visitor visit, void *visitor) {
    (void)context;
    check_confines(folder);
    int code = 0;
    for (size_t i = 0; i < MAX_FILES && code == 0; i++) {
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
