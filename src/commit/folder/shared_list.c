#include "commit/folder/shared_list.h"

#include <stdatomic.h>
#include <stddef.h>

#include "base/bytes.h"
#include "base/memory.h"

enum { LEAST_CAPACITY = 16 };

struct bt_shared_list {
    const bt_list_kind *kind;
    size_t capacity;
    atomic_size_t claimed; /* The slots beyond these are zero, and nobody's. */
    atomic_bool is_shared;
    _Alignas(max_align_t) uint8_t items[];
};

static const void *reference_at(const bt_shared_list *list, size_t index) {
    return *(const void *const *)(const void *)(list->items + index * list->kind->item_size);
}

static void end_list(void *object) {
    const bt_shared_list *list = object;
    size_t count = list->kind->holds_references ? atomic_load(&list->claimed) : 0;
    for (size_t i = 0; i < count; i++) bt_release(reference_at(list, i));
}

void *bt_shared_list_items(bt_shared_list *list) {
    return list ? list->items : NULL;
}

bt_shared_list *bt_shared_list_share(bt_shared_list *list) {
    if (list) atomic_store(&list->is_shared, true);
    return bt_retain(list);
}

static batten_status replace_by_copy(bt_shared_list **list, const bt_list_kind *kind, size_t count,
                                     size_t more, batten_error *err) {
    size_t capacity = count + count / 2 + more + LEAST_CAPACITY;
    bt_shared_list *copy = bt_shared_new(sizeof *copy + capacity * kind->item_size, end_list);
    if (!copy) return bt_no_memory(err);
    copy->kind = kind;
    copy->capacity = capacity;
    atomic_store(&copy->claimed, count + more);
    if (*list) bt_copy(copy->items, (*list)->items, count * kind->item_size);
    for (size_t i = 0; kind->holds_references && i < count; i++) bt_retain(reference_at(copy, i));
    bt_release(*list);
    *list = copy;
    return BATTEN_OK;
}

static bool has_room(const bt_shared_list *list, size_t count, size_t more) {
    return list && bt_fits(count, more, list->capacity);
}

batten_status bt_shared_list_own(bt_shared_list **list, const bt_list_kind *kind, size_t count,
                                 size_t more, batten_error *err) {
    if (!has_room(*list, count, more) || atomic_load(&(*list)->is_shared))
        return replace_by_copy(list, kind, count, more, err);
    atomic_store(&(*list)->claimed, count + more);
    return BATTEN_OK;
}

batten_status bt_shared_list_reserve(bt_shared_list **list, const bt_list_kind *kind, size_t count,
                                     size_t more, batten_error *err) {
    size_t expected = count;
    if (has_room(*list, count, more) &&
        atomic_compare_exchange_strong(&(*list)->claimed, &expected, count + more)) {
        return BATTEN_OK;
    }
    return bt_shared_list_own(list, kind, count, more, err);
}
