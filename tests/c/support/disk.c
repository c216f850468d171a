#include "support/disk.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "support/check.h"

enum { SECTOR = 512, MAX_NAMES = 128, MAX_PATH = 64 };

/* Never changes once it is filled, so files and their images share it. */
typedef struct sector {
    struct sector *older; /* Among those that its disk made. */
    uint8_t bytes[SECTOR];
} sector;

/* Zero beyond `size`, and where a sector is NULL. */
typedef struct content {
    const sector **sectors;
    size_t count, size;
} content;

typedef struct change {
    enum { WRITE, EXTEND, WRITE_AND_EXTEND, TRUNCATE } kind;
    size_t offset; /* Of the sector, or else the new size. */
    const sector *written;
} change;

typedef struct node {
    struct node *older;
    bool is_folder, is_locked;
    content seen, durable;
    change *changes;
    size_t change_count, change_capacity;
    size_t protected_size;
    int64_t version;
} node;

/* Gives `path` to `target`, or removes it if that is NULL; and in the same step removes `from`. */
typedef struct naming {
    char path[MAX_PATH], from[MAX_PATH];
    node *target;
} naming;

typedef struct names {
    naming items[MAX_NAMES];
    size_t count;
} names;

typedef struct handle {
    node *file;
    bool has_lock;
} handle;

struct test_disk {
    batten_filesystem table;
    node *newest;
    sector *newest_sector;
    names seen, durable, unsynced;
    void (*watch)(void *context);
    void *watch_context;
    int64_t until_fault;
    int fault, lock_fault, open_files;
    const char *failed_operation;
    bool is_dead, size_outruns_data;
};

static void *must(void *memory) {
    if (!memory) abort();
    return memory;
}

static void reserve(content *file, size_t size) {
    size_t count = size / SECTOR + 1;
    if (count <= file->count) return;
    count = BT_MAX(count, 2 * file->count); /* Under a sanitizer, every realloc() copies. */
    file->sectors = must(realloc((void *)file->sectors, count * sizeof *file->sectors));
    memset((void *)(file->sectors + file->count), 0, (count - file->count) * sizeof *file->sectors);
    file->count = count;
}

static void read_content(const content *file, size_t offset, uint8_t *into, size_t size) {
    for (size_t done = 0, step; done < size; done += step) {
        size_t index = (offset + done) / SECTOR, within = (offset + done) % SECTOR;
        step = BT_MIN(size - done, SECTOR - within);
        if (index < file->count && file->sectors[index]) {
            memcpy(into + done, file->sectors[index]->bytes + within, step);
        } else {
            memset(into + done, 0, step);
        }
    }
}

/* Replaces the sector that holds `offset` with a copy, and lends that to be changed. */
static uint8_t *renew_sector(test_disk *disk, content *file, size_t offset) {
    sector *copy = must(malloc(sizeof *copy));
    read_content(file, offset - offset % SECTOR, copy->bytes, SECTOR);
    copy->older = disk->newest_sector;
    reserve(file, offset);
    file->sectors[offset / SECTOR] = disk->newest_sector = copy;
    return copy->bytes;
}

static void resize(test_disk *disk, content *file, size_t size) {
    memset(renew_sector(disk, file, size) + size % SECTOR, 0, SECTOR - size % SECTOR);
    file->count = size / SECTOR + 1;
    file->size = size;
}

static content copy_of(const content *file) {
    content copy = {must(calloc(file->count + 1, sizeof *file->sectors)), file->count, file->size};
    for (size_t i = 0; i < file->count; i++) copy.sectors[i] = file->sectors[i];
    return copy;
}

static void apply_change(test_disk *disk, content *file, const change *step) {
    if (step->kind == TRUNCATE) {
        resize(disk, file, step->offset);
        return;
    }
    size_t end = step->kind == EXTEND ? step->offset : step->offset + SECTOR;
    reserve(file, end);
    if (step->kind != EXTEND) file->sectors[step->offset / SECTOR] = step->written;
    if (step->kind != WRITE) file->size = BT_MAX(file->size, end);
}

static void record(node *file, int kind, size_t offset) {
    if (file->change_count == file->change_capacity) {
        file->change_capacity = 2 * file->change_count + 16;
        file->changes = must(realloc(file->changes, file->change_capacity * sizeof(change)));
    }
    bool writes = kind == WRITE || kind == WRITE_AND_EXTEND;
    file->changes[file->change_count++] =
        (change){kind, offset, writes ? file->seen.sectors[offset / SECTOR] : NULL};
    file->version++;
}

static node *new_node(test_disk *disk, bool is_folder) {
    node *made = must(calloc(1, sizeof *made));
    *made = (node){.older = disk->newest, .is_folder = is_folder};
    return disk->newest = made;
}

static size_t trimmed_size(const char *path) {
    size_t size = strlen(path);
    return size > 1 && path[size - 1] == '/' ? size - 1 : size;
}

static naming *find(const names *list, const char *path) {
    size_t size = trimmed_size(path);
    for (size_t i = 0; i < list->count; i++) {
        const char *name = list->items[i].path;
        if (strncmp(name, path, size) == 0 && name[size] == '\0') return (naming *)&list->items[i];
    }
    return NULL;
}

static node *lookup(const test_disk *disk, const char *path) {
    const naming *found = find(&disk->seen, path);
    return found ? found->target : NULL;
}

static bool is_in(const char *path, const char *folder) {
    size_t size = (size_t)(strrchr(path, '/') - path);
    if (size == 0) return strcmp(folder, "/") == 0 && path[1];
    return trimmed_size(folder) == size && strncmp(path, folder, size) == 0;
}

static void push(names *list, const naming *item) {
    if (list->count == MAX_NAMES) abort();
    list->items[list->count++] = *item;
}

static void drop(names *list, const char *path) {
    naming *found = find(list, path);
    if (found) *found = list->items[--list->count];
}

static void apply_naming(names *list, const naming *step) {
    drop(list, step->from);
    drop(list, step->path);
    if (step->target) push(list, step);
}

static int changed(const test_disk *disk) {
    if (disk->watch) disk->watch(disk->watch_context);
    return 0;
}

static int rename_node(test_disk *disk, const char *path, node *target, const char *from) {
    naming step = {.target = target};
    (void)snprintf(step.path, MAX_PATH, "%.*s", (int)trimmed_size(path), path);
    (void)snprintf(step.from, MAX_PATH, "%s", from);
    apply_naming(&disk->seen, &step);
    push(&disk->unsynced, &step);
    return changed(disk);
}

/* The fault for this operation, or 0. */
static int fault_for(test_disk *disk, const char *operation, bool transfers) {
    if (disk->is_dead) return EIO;
    if (disk->fault == DISK_SHORT_TRANSFER && !transfers) return 0;
    if (disk->until_fault-- != 0) return 0;
    disk->failed_operation = operation;
    disk->is_dead = disk->fault == DISK_KILL;
    return disk->is_dead ? EIO : disk->fault;
}

#define MAY_FAIL(disk)                                                                             \
    do {                                                                                           \
        int fault = fault_for((disk), __func__, false);                                            \
        if (fault) return fault;                                                                   \
    } while (0)

static int on_open(void *context, const char *path, batten_open_mode mode, void **out) {
    test_disk *disk = context;
    MAY_FAIL(disk);
    node *file = lookup(disk, path);
    if ((mode == BATTEN_OPEN_CREATE) == (file != NULL)) return file ? EEXIST : ENOENT;
    if (!file) rename_node(disk, path, file = new_node(disk, false), "");
    handle *opened = must(malloc(sizeof *opened));
    *opened = (handle){file};
    *out = opened;
    disk->open_files++;
    return 0;
}

static int on_close(void *context, void *file) {
    handle *opened = file;
    if (opened->has_lock) opened->file->is_locked = false;
    free(opened);
    ((test_disk *)context)->open_files--;
    return 0;
}

static int describe(const node *file, batten_file_info *out) {
    if (!file) return ENOENT;
    *out = (batten_file_info){file->seen.size, file->version, 1, (uintptr_t)file, file->is_folder};
    return 0;
}

static int on_file_info(void *context, void *file, batten_file_info *out) {
    MAY_FAIL(context);
    return describe(((handle *)file)->file, out);
}

static int on_path_info(void *context, const char *path, batten_file_info *out) {
    MAY_FAIL(context);
    return describe(lookup(context, path), out);
}

static int on_read(void *context, void *file, uint64_t offset, void *into, size_t size,
                   size_t *done) {
    int fault = fault_for(context, __func__, true);
    if (fault > 0) return fault;
    const content *seen = &((handle *)file)->file->seen;
    *done = offset < seen->size ? BT_MIN(size, seen->size - offset) : 0;
    if (fault == DISK_SHORT_TRANSFER) *done -= *done / 2;
    read_content(seen, offset, into, *done);
    return 0;
}

static void write_bytes(test_disk *disk, node *file, size_t offset, batten_bytes bytes,
                        bool ties_size) {
    while (bytes.size > 0) {
        size_t within = offset % SECTOR, step = BT_MIN(bytes.size, SECTOR - within),
               end = offset + step;
        uint8_t *to = renew_sector(disk, &file->seen, offset) + within;
        const uint8_t *from = bt_bytes_take(&bytes, step);
        if (offset < file->protected_size) { /* Invariant 1. */
            assert_memory_equal(to, from, BT_MIN(end, file->protected_size) - offset);
        }
        memcpy(to, from, step);
        bool extends = (bytes.size == 0 || end % 4096 == 0) && end > file->seen.size;
        record(file, extends && ties_size ? WRITE_AND_EXTEND : WRITE, offset - within);
        if (extends && !ties_size) record(file, EXTEND, end);
        if (extends) file->seen.size = end;
        offset = end;
    }
}

static int on_write(void *context, void *file, uint64_t offset, const batten_bytes *parts,
                    size_t count, size_t *done) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += parts[i].size;
    int fault = fault_for(context, __func__, size > 8); /* Nothing splits a switch. */
    if (fault > 0) return fault;
    *done = fault == DISK_SHORT_TRANSFER ? size - size / 2 : size;
    for (size_t at = 0; at < *done; at += parts++->size) {
        write_bytes(context, ((handle *)file)->file, offset + at,
                    (batten_bytes){parts->data, BT_MIN(parts->size, *done - at)}, false);
    }
    return changed(context);
}

static int on_write_block(void *context, void *file, uint64_t offset, const void *block) {
    const test_disk *disk = context;
    MAY_FAIL(context);
    write_bytes(context, ((handle *)file)->file, offset, (batten_bytes){block, 4096},
                !disk->size_outruns_data);
    return changed(disk);
}

static int on_truncate(void *context, void *file, uint64_t size) {
    MAY_FAIL(context);
    node *target = ((handle *)file)->file;
    assert_true(size >= target->protected_size); /* Invariant 1. */
    resize(context, &target->seen, size);
    record(target, TRUNCATE, size);
    return changed(context);
}

static int on_sync(void *context, void *file) {
    int fault = fault_for(context, __func__, false);
    if (fault == EINTR || ((test_disk *)context)->is_dead) return fault;
    node *target = ((handle *)file)->file;
    size_t kept = 0;
    for (size_t i = 0; i < target->change_count; i++) {
        if (!fault) apply_change(context, &target->durable, &target->changes[i]);
        if (fault && target->changes[i].kind != WRITE) target->changes[kept++] = target->changes[i];
    }
    target->change_count = kept;
    changed(context);
    return fault;
}

static int on_allocate(void *context, void *file, uint64_t offset, uint64_t size) {
    (void)file, (void)offset, (void)size;
    return fault_for(context, __func__, false);
}

static int on_lock(void *context, void *file) {
    MAY_FAIL(context);
    handle *opened = file;
    if (((test_disk *)context)->lock_fault) return ((test_disk *)context)->lock_fault;
    if (opened->file->is_locked) return EWOULDBLOCK;
    opened->has_lock = opened->file->is_locked = true;
    return 0;
}

static int on_list(void *context, const char *folder, batten_list_visitor visit,
                   void *visitor_context) {
    MAY_FAIL(context);
    names *listed = must(malloc(sizeof *listed));
    *listed = ((test_disk *)context)->seen;
    int result = 0;
    for (const naming *item = listed->items; item < listed->items + listed->count && !result;
         item++) {
        if (is_in(item->path, folder))
            result = visit(visitor_context, strrchr(item->path, '/') + 1, item->target->is_folder);
    }
    free(listed);
    return result;
}

static int on_rename(void *context, const char *from, const char *to, bool replace) {
    MAY_FAIL(context);
    if (!lookup(context, from)) return ENOENT;
    return !replace && lookup(context, to) ? EEXIST
                                           : rename_node(context, to, lookup(context, from), from);
}

static int on_remove(void *context, const char *path) {
    MAY_FAIL(context);
    return lookup(context, path) ? rename_node(context, path, NULL, "") : ENOENT;
}

static int on_make_folder(void *context, const char *path) {
    MAY_FAIL(context);
    return lookup(context, path) ? EEXIST : rename_node(context, path, new_node(context, true), "");
}

static int on_sync_folder(void *context, const char *path) {
    test_disk *disk = context;
    MAY_FAIL(disk);
    size_t kept = 0;
    for (const naming *step = disk->unsynced.items;
         step < disk->unsynced.items + disk->unsynced.count; step++) {
        if (is_in(step->path, path)) {
            apply_naming(&disk->durable, step);
        } else {
            disk->unsynced.items[kept++] = *step;
        }
    }
    disk->unsynced.count = kept;
    return changed(disk);
}

test_disk *disk_new(bool size_outruns_data) {
    test_disk *disk = must(calloc(1, sizeof *disk));
    disk->table = (batten_filesystem){
        .struct_size = sizeof disk->table,
        .context = disk,
        .open = on_open,
        .close = on_close,
        .file_info = on_file_info,
        .read = on_read,
        .write = on_write,
        .write_block = on_write_block,
        .sync = on_sync,
        .truncate = on_truncate,
        .allocate = on_allocate,
        .lock = on_lock,
        .path_info = on_path_info,
        .list = on_list,
        .rename = on_rename,
        .remove = on_remove,
        .make_folder = on_make_folder,
        .sync_folder = on_sync_folder,
    };
    disk->until_fault = -1;
    disk->size_outruns_data = size_outruns_data;
    naming root = {"/", "", new_node(disk, true)};
    push(&disk->seen, &root);
    push(&disk->durable, &root);
    return disk;
}

void disk_free(test_disk *disk) {
    while (disk->newest) {
        node *file = disk->newest;
        disk->newest = file->older;
        free((void *)file->seen.sectors);
        free((void *)file->durable.sectors);
        free(file->changes);
        free(file);
    }
    while (disk->newest_sector) {
        sector *older = disk->newest_sector->older;
        free(disk->newest_sector);
        disk->newest_sector = older;
    }
    free(disk);
}

/* From keeping nothing to keeping all, so that both lone survivors and lone losses come up. */
static uint64_t draw_odds(uint64_t *random) {
    static const uint64_t percent[] = {0, 10, 50, 50, 90, 100};
    return percent[test_random(random) % BT_COUNT_OF(percent)];
}

static bool has_its_folder(const names *list, const char *path) {
    for (size_t i = 0; i < list->count; i++) {
        if (is_in(path, list->items[i].path)) return true;
    }
    return false;
}

test_disk *disk_after_power_cut(const test_disk *disk, uint64_t *random) {
    test_disk *after = disk_new(disk->size_outruns_data);
    names *kept = must(malloc(sizeof *kept));
    *kept = disk->durable;
    uint64_t odds = draw_odds(random);
    for (size_t i = 0; i < disk->unsynced.count; i++) {
        if (test_random(random) % 100 < odds) apply_naming(kept, &disk->unsynced.items[i]);
    }
    for (naming *item = kept->items; item < kept->items + kept->count; item++) {
        if (!has_its_folder(kept, item->path)) continue;
        const node *file = item->target;
        node *copy = item->target = new_node(after, file->is_folder);
        copy->seen = copy_of(&file->durable);
        odds = draw_odds(random);
        for (size_t i = 0; i < file->change_count; i++) {
            if (test_random(random) % 100 < odds)
                apply_change(after, &copy->seen, &file->changes[i]);
        }
        resize(after, &copy->seen, copy->seen.size);
        copy->durable = copy_of(&copy->seen);
        push(&after->seen, item);
        push(&after->durable, item);
    }
    free(kept);
    return after;
}

const batten_filesystem *disk_filesystem(test_disk *disk) {
    return &disk->table;
}

void disk_watch(test_disk *disk, void (*watch)(void *context), void *context) {
    disk->watch = watch;
    disk->watch_context = context;
}

void disk_fail_after(test_disk *disk, int64_t count, int code) {
    disk->until_fault = count;
    disk->fault = code;
    disk->failed_operation = NULL;
}

void disk_refuse_locks(test_disk *disk, int code) {
    disk->lock_fault = code;
}

const char *disk_failed_operation(const test_disk *disk) {
    return disk->failed_operation;
}

void disk_revive(test_disk *disk) {
    disk->is_dead = false;
}

void disk_protect(test_disk *disk, const char *path, uint64_t size) {
    node *file = lookup(disk, path);
    if (file) file->protected_size = size;
}

int disk_open_files(const test_disk *disk) {
    return disk->open_files;
}

void disk_each_file(const test_disk *disk,
                    void (*visit)(void *context, const char *path, batten_bytes content),
                    void *context) {
    for (const naming *item = disk->seen.items; item < disk->seen.items + disk->seen.count;
         item++) {
        const node *file = item->target;
        if (file->is_folder) continue;
        uint8_t *bytes = must(malloc(file->seen.size + 1));
        read_content(&file->seen, 0, bytes, file->seen.size);
        visit(context, item->path, (batten_bytes){bytes, file->seen.size});
        free(bytes);
    }
}
