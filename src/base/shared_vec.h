/* An array that successive snapshots of a growing file or manifest share, so that a later snapshot
 * costs only what it adds. Each holder sees its own first `size` bytes, and once they are shared
 * those never change. The first holder that wants the room after them gets it, without a copy. */
#ifndef BT_BASE_SHARED_VEC_H
#define BT_BASE_SHARED_VEC_H

#include "base/vec.h"

/* Starts as {0}. BT_VEC_ITEMS() and BT_VEC_COUNT() work on it. */
typedef struct bt_shared_vec {
    uint8_t *data;
    size_t size;
    struct bt_shared_storage *storage;
} bt_shared_vec;

/* Makes `*out` the bytes of `earlier` and then `more`. It copies the earlier bytes only if the
 * storage is full, or if another holder has put different bytes after them. */
batten_status bt_shared_vec_extend(const bt_shared_vec *earlier, batten_bytes more,
                                   bt_shared_vec *out, batten_error *err);
/* The same, but `earlier` may be NULL, and it takes `more` over, on failure too. */
batten_status bt_shared_vec_continue(const bt_shared_vec *earlier, bt_vec *more, bt_shared_vec *out,
                                     batten_error *err);
void bt_shared_vec_release(bt_shared_vec *vec);

/* ---- Items that are written in place ----
 *
 * A vec grows either by the calls above or by these. Here the holder has `count` items, and a
 * failure leaves the vec as it was. */

typedef struct bt_item_kind {
    size_t size;
    bool holds_references; /* Each item starts with a shared object, or NULL, that it retains. */
} bt_item_kind;

/* Retains the storage for a holder that has copied the struct. */
void bt_shared_vec_share(const bt_shared_vec *vec);
/* Lets the holder write `more` zeroed items after its own. */
batten_status bt_shared_vec_reserve(bt_shared_vec *vec, const bt_item_kind *kind, size_t count,
                                    size_t more, batten_error *err);
/* The same, and lets it change its own items too, which are copied first if they are shared. */
batten_status bt_shared_vec_own(bt_shared_vec *vec, const bt_item_kind *kind, size_t count,
                                size_t more, batten_error *err);

#endif
