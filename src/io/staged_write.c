#include "io/staged_write.h"

/* This much fits a core's cache along with its source. */
#define COPY_STEP (64 * BT_KIB)

void bt_copy_observed(const batten_bytes *parts, size_t count, uint8_t *out,
                      bt_copy_observer observe, void *context) {
    for (size_t i = 0; i < count; i++) {
        for (batten_bytes rest = parts[i]; rest.size > 0;) {
            size_t size = BT_MIN(rest.size, COPY_STEP);
            memcpy(out, bt_bytes_take(&rest, size), size);
            observe(context, (batten_bytes){out, size});
            out += size;
        }
    }
}

batten_status bt_sink_write_staged(bt_sink *sink, const batten_bytes *parts, size_t count,
                                   bt_copy_observer observe, void *context, batten_error *err) {
    bt_buffer stage;
    uint8_t *bytes = bt_buffer_new(BT_STAGE_SIZE, &stage);
    if (!bytes) return bt_no_memory(err);
    batten_bytes filled = {bytes, 0};
    batten_status status;
    for (size_t i = 0; i < count; i++) {
        for (batten_bytes rest = parts[i]; rest.size > 0;) {
            if (filled.size == BT_STAGE_SIZE) {
                BT_TRY_OR_DONE(bt_sink_write(sink, &filled, 1, err));
                filled.size = 0;
            }
            size_t size = BT_MIN(rest.size, BT_STAGE_SIZE - filled.size);
            batten_bytes next = {bt_bytes_take(&rest, size), size};
            bt_copy_observed(&next, 1, bytes + filled.size, observe, context);
            filled.size += size;
        }
    }
    status = bt_sink_write(sink, &filled, 1, err);
done:
    bt_buffer_release(&stage);
    return status;
}
