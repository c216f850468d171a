/* A run of bytes that successive snapshots of a growing file share, so that a later snapshot costs
 * only what it adds. Each holder sees its own first `size` bytes, and those never change. */
#ifndef BT_BASE_SHARED_VEC_H
#define BT_BASE_SHARED_VEC_H

#include "base/vec.h"

/* Starts as {0}. BT_VEC_ITEMS() and BT_VEC_COUNT() work on it. */
typedef struct bt_shared_vec {
    uint8_t *data;
    size_t size;
    bt_vec *storage; /* Shared. Its size is that of the longest holder. */
} bt_shared_vec;

/* Makes `*out` the bytes of `earlier` and then `more`. It copies the earlier bytes only if the
 * storage is full, or if another holder has put different bytes after them. */
batten_status bt_shared_vec_extend(const bt_shared_vec *earlier, batten_bytes more,
                                   bt_shared_vec *out, batten_error *err);
/* The same, but `earlier` may be NULL, and it takes `more` over, on failure too. */
batten_status bt_shared_vec_continue(const bt_shared_vec *earlier, bt_vec *more, bt_shared_vec *out,
                                     batten_error *err);
void bt_shared_vec_release(bt_shared_vec *vec);

#endif
