#include "io/sink.h"

#include "io/file.h"

batten_status bt_sink_put_at(bt_sink *sink, uint64_t offset, batten_bytes bytes,
                             batten_error *err) {
    BT_ASSERT(bt_fits(offset, bytes.size, sink->position));
    bt_sink earlier = *sink;
    earlier.position = offset;
    return sink->put(&earlier, &bytes, 1, err);
}

static batten_status put_in_file(bt_sink *sink, const batten_bytes *parts, size_t count,
                                 batten_error *err) {
    return bt_file_write_parts(sink->context, sink->position, parts, count, err);
}

bt_sink bt_sink_to_file(bt_file *file) {
    return (bt_sink){put_in_file, file, 0, bt_sink_put_at};
}

static batten_status put_in_vec(bt_sink *sink, const batten_bytes *parts, size_t count,
                                batten_error *err) {
    for (size_t i = 0; i < count; i++) bt_vec_append(sink->context, parts[i].data, parts[i].size);
    return bt_vec_check(sink->context, err);
}

bt_sink bt_sink_to_vec(bt_vec *vec) {
    return (bt_sink){put_in_vec, vec, 0};
}

batten_status bt_sink_write_vec(bt_sink *sink, bt_vec *bytes, batten_error *err) {
    batten_bytes part = bt_vec_bytes(bytes);
    batten_status status = bt_vec_check(bytes, err);
    if (status == BATTEN_OK) status = bt_sink_write(sink, &part, 1, err);
    bt_vec_free(bytes);
    return status;
}
