#include "codec/file_hash.h"

#include "base/interrupt.h"

batten_status bt_sha256_update_from_file(bt_sha256 *hash, const bt_file *file, uint64_t size,
                                         batten_error *err) {
    uint8_t *chunk = bt_alloc(BT_MIN(size, BT_MIB));
    if (!chunk) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (uint64_t at = 0; at < size; at += BT_MIB) {
        size_t step = BT_MIN(size - at, BT_MIB);
        BT_TRY_OR_DONE(bt_check_interrupt(err));
        BT_TRY_OR_DONE(bt_file_read(file, at, chunk, step, err));
        bt_sha256_update(hash, chunk, step);
    }
done:
    bt_free(chunk);
    return status;
}
