#include "base/shared_vec.h"

#include "base/lock.h"

enum { LEAST_SPARE_ITEMS = 16 };

/* bt_lock() guards the size of `bytes`, which is that of the longest holder, and `is_shared`. */
typedef struct bt_shared_storage {
    bt_vec bytes;
    const bt_item_kind *kind; /* NULL unless items are written in place. */
    bool is_shared;
} bt_shared_storage;

static const void *reference_at(const bt_shared_storage *storage, size_t offset) {
    return *(const void *const *)(const void *)(storage->bytes.data + offset);
}

static void end_storage(void *object) {
    bt_shared_storage *storage = object;
    const bt_item_kind *kind = storage->kind;
    for (size_t at = 0; kind && kind->holds_references && at < storage->bytes.size;
         at += kind->size)
        bt_release(reference_at(storage, at));
    bt_vec_free(&storage->bytes);
}

static batten_status adopt(bt_vec *bytes, bt_shared_vec *out, batten_error *err) {
    bt_shared_storage *storage = bytes->failed ? NULL : bt_shared_new(sizeof *storage, end_storage);
    if (!storage) {
        bt_vec_free(bytes);
        return bt_no_memory(err);
    }
    storage->bytes = *bytes;
    *bytes = (bt_vec){0};
    *out = (bt_shared_vec){storage->bytes.data, storage->bytes.size, storage};
    return BATTEN_OK;
}

static bool has_room(const bt_shared_vec *vec, size_t size, size_t more) {
    return vec->storage && bt_fits(size, more, vec->storage->bytes.capacity);
}

/* Two refreshes of one snapshot add the same bytes, and so both get to share them. */
static bool extend_in_place(const bt_shared_vec *earlier, batten_bytes more) {
    if (more.size == 0) return true;
    if (!has_room(earlier, earlier->size, more.size)) return false;
    bt_vec *storage = &earlier->storage->bytes;
    bt_lock(earlier->storage);
    size_t present = BT_MIN(storage->size - earlier->size, more.size);
    bool agrees = memcmp(storage->data + earlier->size, more.data, present) == 0;
    if (agrees) {
        bt_copy(storage->data + storage->size, more.data + present, more.size - present);
        storage->size += more.size - present;
    }
    bt_unlock(earlier->storage);
    return agrees;
}

batten_status bt_shared_vec_extend(const bt_shared_vec *earlier, batten_bytes more,
                                   bt_shared_vec *out, batten_error *err) {
    size_t size = earlier->size + more.size;
    if (extend_in_place(earlier, more)) {
        *out = (bt_shared_vec){earlier->data, size, bt_retain(earlier->storage)};
        return BATTEN_OK;
    }
    bt_vec copy = {0};
    bt_vec_reserve(&copy, 2 * size);
    bt_vec_append(&copy, earlier->data, earlier->size);
    bt_vec_append(&copy, more.data, more.size);
    return adopt(&copy, out, err);
}

batten_status bt_shared_vec_continue(const bt_shared_vec *earlier, bt_vec *more, bt_shared_vec *out,
                                     batten_error *err) {
    if (!earlier) return adopt(more, out, err);
    batten_status status = bt_vec_check(more, err);
    if (status == BATTEN_OK) status = bt_shared_vec_extend(earlier, bt_vec_bytes(more), out, err);
    bt_vec_free(more);
    return status;
}

void bt_shared_vec_release(bt_shared_vec *vec) {
    bt_release(vec->storage);
    *vec = (bt_shared_vec){0};
}

/* ---- Items that are written in place ---- */

void bt_shared_vec_share(const bt_shared_vec *vec) {
    if (!vec->storage) return;
    bt_lock(vec->storage);
    vec->storage->is_shared = true;
    bt_unlock(vec->storage);
    bt_retain(vec->storage);
}

static batten_status replace_by_copy(bt_shared_vec *vec, const bt_item_kind *kind, size_t size,
                                     size_t more, batten_error *err) {
    bt_vec bytes = {0};
    if (bt_vec_reserve(&bytes, size + size / 2 + more + LEAST_SPARE_ITEMS * kind->size)) {
        bt_vec_append(&bytes, vec->data, size);
        memset(bytes.data + size, 0, bytes.capacity - size);
        bytes.size += more;
    }
    bt_shared_vec copy;
    BT_TRY(adopt(&bytes, &copy, err));
    copy.storage->kind = kind;
    for (size_t at = 0; kind->holds_references && at < size; at += kind->size)
        bt_retain(reference_at(copy.storage, at));
    bt_shared_vec_release(vec);
    *vec = copy;
    return BATTEN_OK;
}

static batten_status claim(bt_shared_vec *vec, const bt_item_kind *kind, size_t size, size_t more,
                           bool only_adds, batten_error *err) {
    if (!has_room(vec, size, more)) return replace_by_copy(vec, kind, size, more, err);
    bt_shared_storage *storage = vec->storage;
    bt_lock(storage);
    bool is_free = !storage->is_shared || (only_adds && storage->bytes.size == size);
    if (is_free) vec->size = storage->bytes.size = size + more;
    bt_unlock(storage);
    return is_free ? BATTEN_OK : replace_by_copy(vec, kind, size, more, err);
}

batten_status bt_shared_vec_reserve(bt_shared_vec *vec, const bt_item_kind *kind, size_t count,
                                    size_t more, batten_error *err) {
    return claim(vec, kind, count * kind->size, more * kind->size, true, err);
}

batten_status bt_shared_vec_own(bt_shared_vec *vec, const bt_item_kind *kind, size_t count,
                                size_t more, batten_error *err) {
    return claim(vec, kind, count * kind->size, more * kind->size, false, err);
}
