#include "ipc/footer.h"

#include "ipc/schema_write.h"

/* A hint's low 23 bits are the rows, the next says compressed, and the top byte checks them. */
enum { COMPRESSED_BIT = 1 << 23, FACTS_MASK = (1 << 24) - 1, CHECK_SEED = 0xB7 };

static uint32_t with_check(uint32_t facts) {
    return facts | (CHECK_SEED ^ facts ^ facts >> 8 ^ facts >> 16) << 24;
}

/* 0 where there are too many rows for one. */
static uint32_t pack_hint(bt_ipc_hint hint) {
    if (hint.rows >= COMPRESSED_BIT) return 0;
    return with_check((uint32_t)hint.rows | (hint.is_compressed ? COMPRESSED_BIT : 0));
}

bool bt_ipc_hint_unpack(uint32_t packed, bt_ipc_hint *out) {
    *out = (bt_ipc_hint){packed & (COMPRESSED_BIT - 1), (packed & COMPRESSED_BIT) != 0};
    return packed == with_check(packed & FACTS_MASK);
}

bt_ipc_block bt_ipc_block_of(const bt_ipc_message *message, uint64_t offset, size_t header_size) {
    bt_ipc_hint hint = {message->length, message->codec != BT_CODEC_NONE};
    return (bt_ipc_block){
        .offset = (int64_t)offset,
        .header_size = (int32_t)header_size,
        .hint = message->kind == BT_IPC_RECORD_BATCH ? pack_hint(hint) : 0,
        .body_size = (int64_t)message->body_size,
    };
}

batten_status bt_ipc_footer_begin(const batten_schema *schema, batten_bytes dictionary_blocks,
                                  const batten_key_value *pairs, size_t pair_count, bt_vec *out,
                                  batten_error *err) {
    bt_flat_slot slots[BT_FOOTER_SLOTS] = {
        [BT_FOOTER_VERSION] = {2, BT_IPC_V5},
        [BT_FOOTER_SCHEMA] = bt_flat_link_if(true),
        [BT_FOOTER_DICTIONARIES] = bt_flat_link_if(true),
        [BT_FOOTER_BATCHES] = bt_flat_link_if(true),
        [BT_FOOTER_METADATA] = bt_flat_link_if(pair_count > 0),
    };
    bt_flat_builder builder;
    bt_flat_link root = bt_flat_begin(&builder, out, BT_IPC_IDENTIFIER);
    bt_flat_add_table(&builder, root, slots, BT_FOOTER_SLOTS);
    BT_TRY(bt_ipc_schema_write(&builder, slots[BT_FOOTER_SCHEMA].link, schema, err));
    if (pair_count > 0)
        bt_ipc_pairs_write(&builder, slots[BT_FOOTER_METADATA].link, pairs, pair_count);
    bt_flat_add_vector(&builder, slots[BT_FOOTER_DICTIONARIES].link, dictionary_blocks,
                       dictionary_blocks.size / sizeof(bt_ipc_block));
    bt_flat_add_vector(&builder, slots[BT_FOOTER_BATCHES].link, (batten_bytes){0}, 0);
    return bt_vec_check(out, err);
}
