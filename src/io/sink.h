/* Where an encoder's bytes go, in order. */
#ifndef BT_IO_SINK_H
#define BT_IO_SINK_H

#include "base/vec.h"

typedef struct bt_sink {
    /* Stores the parts at `position`, and keeps no pointer to them. */
    batten_status (*put)(struct bt_sink *sink, const batten_bytes *parts, size_t count,
                         batten_error *err);
    void *context;
    uint64_t position; /* The file offset of the next byte. */
    /* Replaces bytes of the batch that is being written. NULL where bytes can only go in order. */
    batten_status (*overwrite)(struct bt_sink *sink, uint64_t offset, batten_bytes bytes,
                               batten_error *err);
} bt_sink;

/* Each call may be a system call, so pass a batch's parts together. A sink may read them twice, so
 * they must not change meanwhile: see io/staged_write.h. */
static inline batten_status bt_sink_write(bt_sink *sink, const batten_bytes *parts, size_t count,
                                          batten_error *err) {
    BT_TRY(sink->put(sink, parts, count, err));
    for (size_t i = 0; i < count; i++) sink->position += parts[i].size;
    return BATTEN_OK;
}

/* Writes the vec's bytes unless it has failed, and frees it. */
batten_status bt_sink_write_vec(bt_sink *sink, bt_vec *bytes, batten_error *err);

/* The `overwrite` of a sink whose `put` can store at any position. */
batten_status bt_sink_put_at(bt_sink *sink, uint64_t offset, batten_bytes bytes, batten_error *err);

struct bt_file;

/* Both borrow their target and start at position 0. */
bt_sink bt_sink_to_file(struct bt_file *file);
bt_sink bt_sink_to_vec(bt_vec *vec);

#endif
