/* Choosing the buffers of a message that some fields need, from its header alone. */
#ifndef BT_IPC_SELECT_H
#define BT_IPC_SELECT_H

#include "format_api/projection.h"
#include "ipc/layout.h"
#include "ipc/message.h"

typedef enum bt_ipc_role {
    BT_IPC_VALIDITY,
    BT_IPC_OFFSETS,
    BT_IPC_VALUES,
    BT_IPC_BLOCK /* What long views point into. */
} bt_ipc_role;

typedef struct bt_ipc_buffer {
    const bt_ipc_field *field;
    bt_ipc_role role;
    size_t index;     /* Among the message's buffers. */
    bt_extent extent; /* Within the body, and checked. */
    bt_buffer bytes;  /* Once it is loaded. */
} bt_ipc_buffer;

typedef struct bt_ipc_selection {
    const bt_ipc_message *message;
    size_t *blocks_before; /* For each view field, and then for all of them. */
    bt_vec buffers;        /* A field's own buffers come before its children's. */
    uint64_t stored_size;
} bt_ipc_selection;

typedef struct bt_ipc_node {
    int64_t length;
    int64_t null_count;
} bt_ipc_node;

/* Checks that the message has as many nodes and buffers as the columns need. Whatever the outcome,
 * end the selection with bt_ipc_selection_free(). */
batten_status bt_ipc_selection_begin(bt_ipc_selection *selection, const bt_ipc_message *message,
                                     const bt_ipc_columns *columns, batten_error *err);
/* Adds what the projection keeps of `count` sibling fields. */
batten_status bt_ipc_select(bt_ipc_selection *selection, const bt_ipc_field *fields, size_t count,
                            const bt_projection *projection, batten_error *err);
void bt_ipc_selection_free(bt_ipc_selection *selection);

/* Unchecked numbers. */
static inline bt_ipc_node bt_ipc_node_of(const bt_ipc_message *message, const bt_ipc_field *field) {
    const uint8_t *node = message->nodes.items + field->before.nodes * BT_IPC_NODE_SIZE;
    return (bt_ipc_node){bt_load_i64(node), bt_load_i64(node + sizeof(int64_t))};
}

/* The `index`th child that a projection keeps. */
static inline bt_kept_child bt_ipc_projected_child(const bt_projection *projection, size_t index) {
    return projection ? projection->children[index] : (bt_kept_child){.child = index};
}

#endif
