#include "ipc/index.h"

#include <inttypes.h>

batten_status bt_ipc_in_message(batten_status status, bt_ipc_kind kind, int64_t number,
                                int64_t offset, batten_error *err) {
    if (bt_is_fault(status)) {
        bt_error_prefix(err, "%s %" PRId64 " at byte %" PRId64,
                        kind == BT_IPC_RECORD_BATCH ? "batch" : "dictionary message", number,
                        offset);
    }
    return status;
}

batten_status bt_ipc_block_parse(bt_ipc_block block, batten_bytes header, bt_ipc_kind kind,
                                 bt_ipc_message *out, batten_error *err) {
    BT_TRY(bt_ipc_header_parse(header, out, err));
    bool ends_early = out->metadata.data + out->metadata.size != header.data + header.size;
    if (out->kind != kind || out->body_size > (uint64_t)block.body_size || ends_early) {
        return bt_corrupt(err, "its header disagrees with the footer");
    }
    return BATTEN_OK;
}

batten_status bt_ipc_get_header(const bt_ipc_reader *reader, bt_ipc_block block, bt_ipc_kind kind,
                                bool wants_body, bt_buffer *header, bt_ipc_message *out,
                                batten_error *err) {
    const bt_source *source = reader->base.source;
    bt_extent extent = {(uint64_t)block.offset, (uint64_t)block.header_size};
    *header = (bt_buffer){0};
    if (wants_body) {
        BT_TRY(bt_source_get(source, extent, header, err));
    } else {
        void *bytes = bt_buffer_new(extent.size, header);
        if (!bytes) return bt_no_memory(err);
        BT_TRY(bt_file_read(source->file, extent.offset, bytes, extent.size, err));
    }
    return bt_ipc_block_parse(block, bt_buffer_bytes(header), kind, out, err);
}
