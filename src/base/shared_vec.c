#include "base/shared_vec.h"

#include "base/lock.h"

static void end_storage(void *storage) {
    bt_vec_free(storage);
}

static batten_status adopt(bt_vec *bytes, bt_shared_vec *out, batten_error *err) {
    bt_vec *storage = bytes->failed ? NULL : bt_shared_new(sizeof *storage, end_storage);
    if (!storage) {
        bt_vec_free(bytes);
        return bt_no_memory(err);
    }
    *storage = *bytes;
    *bytes = (bt_vec){0};
    *out = (bt_shared_vec){storage->data, storage->size, storage};
    return BATTEN_OK;
}

/* Two refreshes of one snapshot add the same bytes, and so both get to share them. */
static bool extend_in_place(const bt_shared_vec *earlier, batten_bytes more) {
    bt_vec *storage = earlier->storage;
    if (more.size == 0) return true;
    if (!storage || !bt_fits(earlier->size, more.size, storage->capacity)) return false;
    bt_lock(storage);
    size_t present = BT_MIN(storage->size - earlier->size, more.size);
    bool agrees = memcmp(storage->data + earlier->size, more.data, present) == 0;
    if (agrees) {
        bt_copy(storage->data + storage->size, more.data + present, more.size - present);
        storage->size += more.size - present;
    }
    bt_unlock(storage);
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
