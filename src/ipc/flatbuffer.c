#include "ipc/flatbuffer.h"

#include "array/array.h"

/* A vtable holds its own size, its table's size, and then where each slot lies in the table. */
enum { VTABLE_HEAD_SIZE = 4, VTABLE_ENTRY_SIZE = 2, COUNT_SIZE = 4, VTABLE_LINK_SIZE = 4 };

static bool holds(bt_flat *flat, uint64_t at, uint64_t size) {
    if (bt_fits(at, size, flat->bytes.size)) return true;
    flat->failed = true;
    return false;
}

/* Where the link at `at` leads, with at least 4 bytes there; or 0. */
static size_t follow(bt_flat *flat, size_t at) {
    if (!holds(flat, at, BT_FLAT_LINK_SIZE)) return 0;
    uint32_t distance = bt_load_u32(flat->bytes.data + at);
    if (distance < BT_FLAT_LINK_SIZE) {
        flat->failed = true;
        return 0;
    }
    return holds(flat, at + distance, COUNT_SIZE) ? at + distance : 0;
}

static bt_flat_table linked_table(bt_flat *flat, size_t link_at) {
    bt_flat_table absent = {.flat = flat};
    size_t at = follow(flat, link_at);
    if (at == 0) return absent;
    uint64_t vtable_at = (uint64_t)((int64_t)at - bt_load_i32(flat->bytes.data + at));
    if (!holds(flat, vtable_at, VTABLE_HEAD_SIZE)) return absent;
    size_t vtable_size = bt_load_u16(flat->bytes.data + vtable_at);
    if (vtable_size < VTABLE_HEAD_SIZE || !holds(flat, vtable_at, vtable_size)) {
        flat->failed = true;
        return absent;
    }
    return (bt_flat_table){flat, at, vtable_at,
                           (vtable_size - VTABLE_HEAD_SIZE) / VTABLE_ENTRY_SIZE};
}

/* Where a slot's value lies, or 0. */
static size_t slot_at(bt_flat_table table, size_t slot) {
    if (slot >= table.slot_count) return 0;
    const uint8_t *entries = table.flat->bytes.data + table.vtable_at + VTABLE_HEAD_SIZE;
    size_t offset = bt_load_u16(entries + slot * VTABLE_ENTRY_SIZE);
    return offset == 0 ? 0 : table.at + offset;
}

bool bt_flat_has_identifier(batten_bytes bytes, const char *identifier) {
    return bt_fits(BT_FLAT_IDENTIFIER_AT, BT_FLAT_IDENTIFIER_SIZE, bytes.size) &&
           memcmp(bytes.data + BT_FLAT_IDENTIFIER_AT, identifier, BT_FLAT_IDENTIFIER_SIZE) == 0;
}

bt_flat_table bt_flat_root(bt_flat *flat) {
    return linked_table(flat, 0);
}

int64_t bt_flat_scalar(bt_flat_table table, size_t slot, size_t width, int64_t absent) {
    size_t at = slot_at(table, slot);
    if (at == 0 || !holds(table.flat, at, width)) return absent;
    return bt_load_signed(table.flat->bytes.data + at, width, 0);
}

bt_flat_table bt_flat_child(bt_flat_table table, size_t slot) {
    size_t at = slot_at(table, slot);
    return at == 0 ? (bt_flat_table){.flat = table.flat} : linked_table(table.flat, at);
}

bt_flat_vector bt_flat_items(bt_flat_table table, size_t slot, size_t item_size) {
    size_t link_at = slot_at(table, slot);
    size_t at = link_at == 0 ? 0 : follow(table.flat, link_at);
    if (at == 0) return (bt_flat_vector){0};
    size_t count = bt_load_u32(table.flat->bytes.data + at);
    if (!holds(table.flat, at + COUNT_SIZE, count * item_size)) return (bt_flat_vector){0};
    return (bt_flat_vector){table.flat->bytes.data + at + COUNT_SIZE, count};
}

batten_bytes bt_flat_string(bt_flat_table table, size_t slot) {
    bt_flat_vector text = bt_flat_items(table, slot, 1);
    return (batten_bytes){text.items, text.count};
}

bt_flat_vector bt_flat_tables(bt_flat_table table, size_t slot) {
    return bt_flat_items(table, slot, BT_FLAT_LINK_SIZE);
}

bt_flat_table bt_flat_table_at(bt_flat *flat, bt_flat_vector tables, size_t index) {
    BT_ASSERT(index < tables.count);
    return linked_table(flat, bt_flat_nth_link((size_t)(tables.items - flat->bytes.data), index));
}

/* Pads until the place `ahead` bytes on is a multiple of `alignment`. */
static void align(bt_flat_builder *builder, size_t alignment, size_t ahead) {
    size_t at = builder->vec->size - builder->start + ahead;
    bt_vec_append_zeros(builder->vec, bt_align_up(at, alignment) - at);
}

static void add_integer(bt_flat_builder *builder, uint64_t value, size_t width) {
    bt_vec_append(builder->vec, &value, width);
}

static void link_here(bt_flat_builder *builder, bt_flat_link from) {
    bt_vec *vec = builder->vec;
    if (!vec->failed) bt_store_u32(vec->data + from, (uint32_t)(vec->size - from));
}

bt_flat_link bt_flat_begin(bt_flat_builder *builder, bt_vec *vec, const char *identifier) {
    *builder = (bt_flat_builder){vec, vec->size};
    add_integer(builder, 0, BT_FLAT_LINK_SIZE);
    if (identifier) bt_vec_append(vec, identifier, BT_FLAT_IDENTIFIER_SIZE);
    return builder->start;
}

/* Sets each link to the slot's place in its table, widest first so that none needs padding, and
 * returns the table's size. */
static size_t place_slots(bt_flat_slot *slots, size_t count) {
    size_t size = VTABLE_LINK_SIZE;
    for (size_t width = 8; width > 0; width /= 2) {
        for (size_t i = 0; i < count; i++) {
            if (slots[i].width != width) continue;
            slots[i].link = size;
            size += width;
        }
    }
    return size;
}

void bt_flat_add_table(bt_flat_builder *builder, bt_flat_link from, bt_flat_slot *slots,
                       size_t count) {
    bt_vec *vec = builder->vec;
    while (count > 0 && slots[count - 1].width == 0) count--;
    size_t table_size = place_slots(slots, count);
    size_t alignment = VTABLE_LINK_SIZE;

    align(builder, VTABLE_ENTRY_SIZE, 0);
    size_t vtable_at = vec->size;
    add_integer(builder, VTABLE_HEAD_SIZE + count * VTABLE_ENTRY_SIZE, VTABLE_ENTRY_SIZE);
    add_integer(builder, table_size, VTABLE_ENTRY_SIZE);
    for (size_t i = 0; i < count; i++) {
        add_integer(builder, slots[i].width ? slots[i].link : 0, VTABLE_ENTRY_SIZE);
        alignment = BT_MAX(alignment, slots[i].width);
    }

    align(builder, alignment, VTABLE_LINK_SIZE);
    link_here(builder, from);
    size_t at = vec->size;
    uint8_t *table = bt_vec_extend(vec, table_size);
    if (!table) return;
    bt_store_u32(table, (uint32_t)(at - vtable_at));
    for (size_t i = 0; i < count; i++) {
        if (slots[i].width == 0) continue;
        bt_store_integer(table + slots[i].link, slots[i].width, 0, slots[i].value);
        slots[i].link += at;
    }
}

static void begin_vector(bt_flat_builder *builder, bt_flat_link from, size_t alignment,
                         size_t count) {
    align(builder, alignment, COUNT_SIZE);
    link_here(builder, from);
    add_integer(builder, count, COUNT_SIZE);
}

size_t bt_flat_add_string(bt_flat_builder *builder, bt_flat_link from, batten_bytes text) {
    begin_vector(builder, from, COUNT_SIZE, text.size);
    size_t at = builder->vec->size;
    bt_vec_append(builder->vec, text.data, text.size);
    bt_vec_append_byte(builder->vec, 0);
    return at;
}

void bt_flat_add_vector(bt_flat_builder *builder, bt_flat_link from, batten_bytes items,
                        size_t count) {
    begin_vector(builder, from, 8, count);
    bt_vec_append(builder->vec, items.data, items.size);
}

bt_flat_link bt_flat_add_links(bt_flat_builder *builder, bt_flat_link from, size_t count) {
    begin_vector(builder, from, COUNT_SIZE, count);
    bt_flat_link first = builder->vec->size;
    bt_vec_append_zeros(builder->vec, count * BT_FLAT_LINK_SIZE);
    return first;
}
