#include "support/bucket.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/check.h"

enum { PATH_SIZE = 128 };

typedef enum verb { PUT, CREATE, DELETE } verb;

/* A stored object, an open file, or a request that changes the store. */
typedef struct object {
    char path[PATH_SIZE];
    bt_vec bytes;
    verb verb;
} object;

static bool happens(bucket *store, unsigned percent) {
    return test_random(&store->random) % 100 < percent;
}

static object object_of(const char *path, batten_bytes bytes, verb action) {
    object made = {.verb = action};
    assert_true(snprintf(made.path, sizeof made.path, "%s", path) < PATH_SIZE);
    bt_vec_append(&made.bytes, bytes.data, bytes.size);
    return made;
}

static object *find(const bucket *store, const char *path) {
    for (size_t i = 0; i < BT_VEC_COUNT(&store->objects, object); i++) {
        object *each = BT_VEC_ITEMS(&store->objects, object) + i;
        if (strcmp(each->path, path) == 0) return each;
    }
    return NULL;
}

static object take(bt_vec *list, object *item) {
    object taken = *item;
    list->size -= sizeof *item;
    *item = BT_VEC_ITEMS(list, object)[BT_VEC_COUNT(list, object)];
    return taken;
}

static int apply(bucket *store, const object *request) {
    object *old = find(store, request->path);
    if (old && request->verb == CREATE && !store->ignores_conditions) return EEXIST;
    if (old) {
        assert_null(strstr(request->path, "_COMMITS/9")); /* Invariant O1. */
        object gone = take(&store->objects, old);
        bt_vec_free(&gone.bytes);
    }
    if (request->verb == DELETE) return 0;
    object stored = object_of(request->path, bt_vec_bytes(&request->bytes), PUT);
    bt_vec_append(&store->objects, &stored, sizeof stored);
    return 0;
}

static void deliver_one(bucket *store) {
    size_t index = test_random(&store->random) % BT_VEC_COUNT(&store->delayed, object);
    object request = take(&store->delayed, BT_VEC_ITEMS(&store->delayed, object) + index);
    (void)apply(store, &request);
    bt_vec_free(&request.bytes);
}

void bucket_drain(bucket *store) {
    while (store->delayed.size > 0) deliver_one(store);
}

/* What may happen while a request is on its way. */
static int travel(bucket_client *client) {
    bucket *store = client->bucket;
    if (client->is_dead) return EIO;
    store->requests++;
    if (store->interleave) store->interleave(store->context);
    while (store->delayed.size > 0 && happens(store, 15)) deliver_one(store);
    return 0;
}

static int ask(bucket_client *client) {
    int code = travel(client);
    return code == 0 && happens(client->bucket, client->bucket->fault_percent / 8) ? EIO : code;
}

static int change(bucket_client *client, const char *path, batten_bytes bytes, verb action) {
    bucket *store = client->bucket;
    if (travel(client) != 0) return EIO;
    enum { NONE, BUSY, REPLY_LOST, DELAYED, RETRIED, ECHOED, FAULT_COUNT };
    uint64_t fault = NONE;
    /* A store repeats its other requests itself, so few of their faults reach Batten. */
    if (happens(store, store->fault_percent / (action == CREATE ? 1 : 3)))
        fault = BUSY + test_random(&store->random) % (FAULT_COUNT - BUSY);
    store->faults += fault != NONE;
    object request = object_of(path, bytes, action);
    int code = fault == BUSY || fault == DELAYED ? ETIMEDOUT : apply(store, &request);
    if (fault == REPLY_LOST) code = ETIMEDOUT;
    if (fault == RETRIED) code = apply(store, &request);
    if (fault == DELAYED || fault == ECHOED) {
        bt_vec_append(&store->delayed, &request, sizeof request);
    } else {
        bt_vec_free(&request.bytes);
    }
    client->is_dead = client->may_die && happens(store, fault == NONE ? 2 : 10);
    return client->is_dead ? EIO : code;
}

static int create_object(void *client, const char *path, batten_bytes content) {
    return change(client, path, content, CREATE);
}

static int remove_object(void *client, const char *path) {
    return change(client, path, (batten_bytes){0}, DELETE);
}

static int fetch(bucket_client *client, const char *path, batten_bytes *out) {
    if (ask(client) != 0) return EIO;
    const object *found = find(client->bucket, path);
    if (found) *out = bt_vec_bytes(&found->bytes);
    return found ? 0 : ENOENT;
}

static int get_object(void *client, const char *path, batten_object_receiver receive,
                      void *context) {
    batten_bytes bytes;
    int code = fetch(client, path, &bytes);
    return code == 0 ? receive(context, bytes) : code;
}

/* The rest of the object's path, if it lies in the folder. */
static const char *within(const object *each, const char *folder) {
    size_t size = strlen(folder) - (folder[strlen(folder) - 1] == '/');
    bool is_inside = strncmp(each->path, folder, size) == 0 && each->path[size] == '/';
    return is_inside ? each->path + size + 1 : NULL;
}

static bool is_folder(const bucket *store, const char *path) {
    for (size_t i = 0; i < BT_VEC_COUNT(&store->objects, object); i++) {
        if (within(BT_VEC_ITEMS(&store->objects, object) + i, path)) return true;
    }
    return false;
}

static int path_info(void *client, const char *path, batten_file_info *out) {
    batten_bytes bytes = {0};
    int code = fetch(client, path, &bytes);
    *out = (batten_file_info){bytes.size};
    out->is_folder = code == ENOENT && is_folder(((bucket_client *)client)->bucket, path);
    return out->is_folder ? 0 : code;
}

static int by_bytes(const void *a, const void *b) {
    return strcmp(a, b);
}

static int list_first(void *client, const char *folder, size_t count, batten_list_visitor visit,
                      void *context) {
    if (ask(client) != 0) return EIO;
    const bucket *store = ((bucket_client *)client)->bucket;
    size_t total = BT_VEC_COUNT(&store->objects, object), found = 0;
    char (*names)[PATH_SIZE] = calloc(total + 1, PATH_SIZE);
    assert_non_null(names);
    for (size_t i = 0; i < total; i++) {
        const char *rest = within(BT_VEC_ITEMS(&store->objects, object) + i, folder);
        if (rest) memcpy(names[found++], rest, strcspn(rest, "/") + 1);
    }
    qsort(names, found, PATH_SIZE, by_bytes);
    int code = found > 0 ? 0 : ENOENT;
    for (size_t i = 0; i < BT_MIN(found, count) && code == 0; i++) {
        if (i + 1 < found && strcmp(names[i], names[i + 1]) == 0) continue;
        char *slash = strchr(names[i], '/');
        if (slash) *slash = '\0';
        code = visit(context, names[i], slash != NULL);
    }
    free(names);
    return code;
}

static int list_all(void *client, const char *folder, batten_list_visitor visit, void *context) {
    return list_first(client, folder, SIZE_MAX, visit, context);
}

static int open_object(void *client, const char *path, batten_open_mode mode, void **file) {
    batten_bytes bytes = {0};
    int code = mode == BATTEN_OPEN_READ ? fetch(client, path, &bytes) : 0;
    if (code == ENOENT && is_folder(((bucket_client *)client)->bucket, path)) return EISDIR;
    if (code != 0) return code;
    object *opened = *file = malloc(sizeof *opened);
    if (!opened) return ENOMEM;
    *opened = object_of(path, bytes, PUT);
    return 0;
}

static int close_object(void *client, void *file) {
    (void)client;
    bt_vec_free(&((object *)file)->bytes);
    free(file);
    return 0;
}

static int file_info(void *client, void *file, batten_file_info *out) {
    (void)client;
    *out = (batten_file_info){((object *)file)->bytes.size};
    return 0;
}

static int read_object(void *client, void *file, uint64_t offset, void *into, size_t size,
                       size_t *done) {
    (void)client;
    const bt_vec *bytes = &((object *)file)->bytes;
    *done = offset < bytes->size ? BT_MIN(size, bytes->size - offset) : 0;
    if (*done > 0) memcpy(into, bytes->data + offset, *done);
    return 0;
}

static int write_object(void *client, void *file, uint64_t offset, const batten_bytes *parts,
                        size_t count, size_t *done) {
    (void)client, (void)count;
    bt_vec *bytes = &((object *)file)->bytes;
    assert_int_equal(offset, bytes->size);
    bt_vec_append(bytes, parts->data, parts->size);
    *done = parts->size;
    return 0;
}

static int publish(void *client, void *file) {
    const object *upload = file;
    return change(client, upload->path, bt_vec_bytes(&upload->bytes), PUT);
}

void bucket_connect(bucket *store, bucket_client *out) {
    *out = (bucket_client){store};
    out->filesystem = (batten_filesystem){
        .struct_size = sizeof out->filesystem,
        .context = out,
        .open = open_object,
        .close = close_object,
        .file_info = file_info,
        .read = read_object,
        .write = write_object,
        .sync = publish,
        .path_info = path_info,
        .list = list_all,
        .remove = remove_object,
        .capabilities =
            BATTEN_STORAGE_OBJECTS | BATTEN_STORAGE_IMMUTABLE | BATTEN_STORAGE_HIGH_LATENCY,
        .create_object = create_object,
        .get_object = get_object,
        .list_first = list_first,
    };
}

size_t bucket_count(const bucket *store, const char *words) {
    size_t count = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(&store->objects, object); i++)
        count += strstr(BT_VEC_ITEMS(&store->objects, object)[i].path, words) != NULL;
    return count;
}

void bucket_free(bucket *store) {
    bucket_drain(store);
    for (size_t i = 0; i < BT_VEC_COUNT(&store->objects, object); i++)
        bt_vec_free(&BT_VEC_ITEMS(&store->objects, object)[i].bytes);
    bt_vec_free(&store->objects);
    bt_vec_free(&store->delayed);
}
