/* Where each field of a schema finds its node and its buffers in a message, and its dictionary. */
#ifndef BT_IPC_LAYOUT_H
#define BT_IPC_LAYOUT_H

#include "ipc/flatbuffer.h"
#include "type/schema.h"

typedef struct bt_ipc_counts {
    size_t nodes;
    size_t buffers; /* Those that every message has. */
    size_t views;   /* Fields that have a varying number of further buffers. */
    size_t unions;  /* Fields that have one more buffer in metadata version 4. */
} bt_ipc_counts;

typedef struct bt_ipc_field {
    const batten_schema *schema;
    bt_ipc_counts before;
    struct bt_ipc_field *children; /* A dictionary has none: its values are in other messages. */
    size_t dictionary;             /* Of a dictionary field: an index into the layout's. */
} bt_ipc_field;

/* The fields in one kind of message. */
typedef struct bt_ipc_columns {
    bt_ipc_field *fields;
    size_t count;
    bt_ipc_counts totals;
} bt_ipc_columns;

typedef struct bt_ipc_dictionary {
    int64_t id;
    bt_ipc_columns values;
} bt_ipc_dictionary;

/* Shared and immutable; ends with bt_release(). */
typedef struct bt_ipc_layout {
    batten_schema *schema;
    bool is_big_endian;
    bt_ipc_columns columns;
    bt_ipc_dictionary *dictionaries; /* One for each id, ascending. */
    size_t dictionary_count;
    bt_arena arena;
} bt_ipc_layout;

/* From a Schema table. */
batten_status bt_ipc_layout_read(bt_flat_table table, bt_ipc_layout **out, batten_error *err);
/* The layout of `schema` as bt_ipc_schema_write() stores it. */
batten_status bt_ipc_layout_new(const batten_schema *schema, bt_ipc_layout **out,
                                batten_error *err);

/* BATTEN_CORRUPT if no field uses the dictionary with this id. */
batten_status bt_ipc_layout_find(const bt_ipc_layout *layout, int64_t id, size_t *index,
                                 batten_error *err);

/* Which of validity, offsets and values a type has. They are stored in that order, but for a
 * union, whose values come first. */
bool bt_ipc_has_offsets(const batten_schema *schema);
bool bt_ipc_has_values(const batten_schema *schema);

#endif
