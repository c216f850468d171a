/* An array that successive states of a manifest share, so that a refresh costs only what is new.
 *
 * Each holder knows how many leading items are its own. Once a list is shared those never change,
 * but the first holder that wants the slots after them gets them, without a copy. Any other change
 * gives the holder a private copy first. */
#ifndef BT_COMMIT_FOLDER_SHARED_LIST_H
#define BT_COMMIT_FOLDER_SHARED_LIST_H

#include "base/error.h"

typedef struct bt_list_kind {
    size_t item_size;
    bool holds_references; /* Each item starts with a shared object, or NULL, that it retains. */
} bt_list_kind;

/* Ends with bt_release(). NULL is an empty list. */
typedef struct bt_shared_list bt_shared_list;

void *bt_shared_list_items(bt_shared_list *list);
/* Retains the list for another holder. */
bt_shared_list *bt_shared_list_share(bt_shared_list *list);

/* In these the caller has `count` items. A failure leaves `*list` as it was. */

/* Lets the caller write `more` zeroed slots after its items. */
batten_status bt_shared_list_reserve(bt_shared_list **list, const bt_list_kind *kind, size_t count,
                                     size_t more, batten_error *err);
/* The same, and lets it change its items too. */
batten_status bt_shared_list_own(bt_shared_list **list, const bt_list_kind *kind, size_t count,
                                 size_t more, batten_error *err);

#endif
