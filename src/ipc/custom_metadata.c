#include "ipc/custom_metadata.h"

#include "ipc/reader.h"
#include "ipc/schema_read.h"

void bt_ipc_pairs_free(bt_ipc_pairs *pairs) {
    bt_vec_free(&pairs->items);
    bt_buffer_release(&pairs->bytes);
}

bool bt_ipc_pairs_equal(const bt_ipc_pairs *a, const bt_ipc_pairs *b) {
    if (a->items.size != b->items.size) return false;
    for (size_t i = 0; i < BT_VEC_COUNT(&a->items, batten_key_value); i++) {
        batten_key_value first = BT_VEC_ITEMS(&a->items, batten_key_value)[i];
        batten_key_value second = BT_VEC_ITEMS(&b->items, batten_key_value)[i];
        if (!bt_bytes_equal(first.key, second.key) || !bt_bytes_equal(first.value, second.value))
            return false;
    }
    return true;
}

static bool describes_storage(batten_bytes key) {
    return bt_bytes_start_with(key, bt_text(BT_MARK_PREFIX)) ||
           bt_bytes_equal(key, bt_text("ARROW:experimental_compression"));
}

static batten_status read_pairs(batten_bytes flatbuffer, size_t slot, bt_vec *out,
                                batten_error *err) {
    bt_flat flat = {flatbuffer};
    BT_TRY(bt_ipc_pairs_read(bt_flat_root(&flat), slot, out, err));
    batten_key_value *pairs = BT_VEC_ITEMS(out, batten_key_value);
    size_t kept = 0;
    for (size_t i = 0; i < BT_VEC_COUNT(out, batten_key_value); i++) {
        if (!describes_storage(pairs[i].key)) pairs[kept++] = pairs[i];
    }
    out->size = kept * sizeof *pairs;
    return BATTEN_OK;
}

batten_status bt_ipc_footer_metadata(const bt_reader *reader, bt_ipc_pairs *out,
                                     batten_error *err) {
    if (reader->format != BATTEN_FORMAT_ARROW || reader->footer.size == 0) return BATTEN_OK;
    out->bytes = bt_buffer_retain(&reader->footer);
    return read_pairs(bt_buffer_bytes(&out->bytes), BT_FOOTER_METADATA, &out->items, err);
}

batten_status bt_ipc_message_metadata(const bt_ipc_message *message, bt_vec *out,
                                      batten_error *err) {
    return read_pairs(message->metadata, BT_MESSAGE_METADATA, out, err);
}

static bool is_ipc(const bt_reader *reader) {
    return reader->format == BATTEN_FORMAT_ARROW || reader->format == BATTEN_FORMAT_ARROW_STREAM;
}

batten_status bt_ipc_batch_metadata(const bt_reader *reader, int64_t batch, bt_ipc_pairs *out,
                                    batten_error *err) {
    if (!is_ipc(reader)) return BATTEN_OK;
    const bt_ipc_reader *ipc = (const bt_ipc_reader *)reader;
    bt_ipc_block block = bt_ipc_batch_block(ipc, batch);
    bt_ipc_message message;
    batten_status status =
        bt_ipc_get_header(ipc, block, BT_IPC_RECORD_BATCH, false, &out->bytes, &message, err);
    if (status == BATTEN_OK) status = bt_ipc_message_metadata(&message, &out->items, err);
    return bt_ipc_in_message(status, BT_IPC_RECORD_BATCH, batch, block.offset, err);
}

batten_status bt_ipc_count_batch_metadata(const bt_reader *reader, bt_span batches, int64_t *out,
                                          batten_error *err) {
    *out = 0;
    for (int64_t i = batches.start; is_ipc(reader) && i < batches.start + batches.count; i++) {
        bt_ipc_pairs pairs = {0};
        batten_status status = bt_ipc_batch_metadata(reader, i, &pairs, err);
        *out += pairs.items.size > 0;
        bt_ipc_pairs_free(&pairs);
        BT_TRY(status);
    }
    return BATTEN_OK;
}
