/* As much of FlatBuffers as Arrow's metadata needs.
 *
 * Reading checks each access, so nothing is verified beforehand. What lies out of bounds reads as
 * absent and marks the buffer as failed: a series of accesses needs one check at its end. Links
 * only lead forward, so there are no cycles; but many may lead to one table, so whoever copies
 * what they reach must bound the total.
 *
 * Building goes from front to back, parents first, so that a vector at the end can grow. */
#ifndef BT_IPC_FLATBUFFER_H
#define BT_IPC_FLATBUFFER_H

#include "base/vec.h"

/* FlatBuffers' optional file identifier, which other readers ignore. */
enum { BT_FLAT_IDENTIFIER_AT = 4, BT_FLAT_IDENTIFIER_SIZE = 4 };

typedef struct bt_flat {
    batten_bytes bytes;
    bool failed;
} bt_flat;

/* An absent table has `at` 0, and every slot of it is absent. */
typedef struct bt_flat_table {
    bt_flat *flat;
    size_t at;
    size_t vtable_at;
    size_t slot_count;
} bt_flat_table;

/* An absent vector is empty. Its items need not be aligned. */
typedef struct bt_flat_vector {
    const uint8_t *items;
    size_t count;
} bt_flat_vector;

bool bt_flat_has_identifier(batten_bytes bytes, const char *identifier);
bt_flat_table bt_flat_root(bt_flat *flat);
/* A signed scalar of `width` bytes. */
int64_t bt_flat_scalar(bt_flat_table table, size_t slot, size_t width, int64_t absent);
bt_flat_table bt_flat_child(bt_flat_table table, size_t slot);
bt_flat_vector bt_flat_items(bt_flat_table table, size_t slot, size_t item_size);
/* An absent string has NULL data. */
batten_bytes bt_flat_string(bt_flat_table table, size_t slot);
bt_flat_vector bt_flat_tables(bt_flat_table table, size_t slot);
/* `index` is in range. */
bt_flat_table bt_flat_table_at(bt_flat *flat, bt_flat_vector tables, size_t index);

/* Builds at the end of `vec`, whose failure the caller checks afterwards. */
typedef struct bt_flat_builder {
    bt_vec *vec;
    size_t start;
} bt_flat_builder;

/* The place in the vec of an offset that is filled in when its target is built. */
typedef size_t bt_flat_link;

enum { BT_FLAT_LINK_SIZE = 4 };

typedef struct bt_flat_slot {
    size_t width; /* 0 leaves the slot out. */
    int64_t value;
    bt_flat_link link; /* Set by bt_flat_add_table(). */
} bt_flat_slot;

static inline bt_flat_slot bt_flat_link_if(bool is_present) {
    return (bt_flat_slot){.width = is_present ? BT_FLAT_LINK_SIZE : 0};
}

/* Starts a buffer and returns the link to its root table. `identifier` may be NULL. */
bt_flat_link bt_flat_begin(bt_flat_builder *builder, bt_vec *vec, const char *identifier);
void bt_flat_add_table(bt_flat_builder *builder, bt_flat_link from, bt_flat_slot *slots,
                       size_t count);
/* Returns the place of the text in the vec. */
size_t bt_flat_add_string(bt_flat_builder *builder, bt_flat_link from, batten_bytes text);
/* The items start at a multiple of 8. */
void bt_flat_add_vector(bt_flat_builder *builder, bt_flat_link from, batten_bytes items,
                        size_t count);
/* Adds a vector of tables, and returns the first of its links. */
bt_flat_link bt_flat_add_links(bt_flat_builder *builder, bt_flat_link from, size_t count);

static inline bt_flat_link bt_flat_nth_link(bt_flat_link first, size_t index) {
    return first + index * BT_FLAT_LINK_SIZE;
}

#endif
