/* The private copies of a state's elements. They are listed while its trees are read, and then made
 * all at once, on several threads. */
#ifndef BT_STATE_COPIES_H
#define BT_STATE_COPIES_H

#include "state/layout.h"
#include "type/names.h"

/* Starts as {0}. */
typedef struct bt_state_copies {
    bt_names sources; /* The addresses of the arrays that are copied, numbered as `copies` are. */
    bt_vec copies, views;
} bt_state_copies;

/* Notes that `tensor` lies `offset` bytes into the elements of a stored list, whose field is named
 * by their dtype. If `is_all`, it must be the whole list. BATTEN_CORRUPT if it does not fit. */
batten_status bt_state_copies_add(bt_state_copies *copies, batten_value list, batten_tensor *tensor,
                                  int64_t offset, bool is_all, batten_error *err);
/* Checks and copies the elements, and sets each tensor's `data` and `owner`. */
batten_status bt_state_copies_make(bt_state_copies *copies, batten_error *err);
void bt_state_copies_free(bt_state_copies *copies);

#endif
