/* The footer of an IPC file, and its blocks, which say where each message lies.
 *
 * A footer does not say how many rows a batch has, so finding a row would take one read for every
 * batch. Batten therefore notes that number in the four bytes of padding that each block has. Such
 * a hint counts only in a footer with BT_IPC_IDENTIFIER and if its check byte is right, and it is
 * compared with the batch's own header whenever that is read. */
#ifndef BT_IPC_FOOTER_H
#define BT_IPC_FOOTER_H

#include "ipc/message.h"

/* As it is stored. */
typedef struct bt_ipc_block {
    int64_t offset;
    int32_t header_size;
    uint32_t hint;
    int64_t body_size;
} bt_ipc_block;

_Static_assert(sizeof(bt_ipc_block) == 24, "File.fbs fixes a block's size");

static inline bt_ipc_block bt_ipc_block_at(bt_flat_vector blocks, size_t index) {
    bt_ipc_block block;
    memcpy(&block, blocks.items + index * sizeof block, sizeof block);
    return block;
}

/* Of a block that has been checked. */
static inline bt_extent bt_ipc_block_extent(bt_ipc_block block) {
    return (bt_extent){(uint64_t)block.offset, (uint64_t)(block.header_size + block.body_size)};
}

static inline uint64_t bt_ipc_block_end(bt_ipc_block block) {
    return (uint64_t)(block.offset + block.header_size + block.body_size);
}

typedef struct bt_ipc_hint {
    int64_t rows;
    bool is_compressed;
} bt_ipc_hint;

/* False if `packed` holds none. */
bool bt_ipc_hint_unpack(uint32_t packed, bt_ipc_hint *out);

/* The block of a message that starts at `offset`. */
bt_ipc_block bt_ipc_block_of(const bt_ipc_message *message, uint64_t offset, size_t header_size);

/* Appends a footer as far as its count of batches, which is the last 4 bytes and is 0. The batches'
 * blocks follow it. */
batten_status bt_ipc_footer_begin(const batten_schema *schema, batten_bytes dictionary_blocks,
                                  const batten_key_value *pairs, size_t pair_count, bt_vec *out,
                                  batten_error *err);

#endif
