#include "io/sink.h"

#include "io/file.h"

static batten_status put_in_file(bt_sink *sink, const batten_bytes *parts, size_t count,
                                 batten_error *err) {
    return bt_file_write_parts(sink->context, sink->position, parts, count, err);
}

bt_sink bt_sink_to_file(bt_file *file) {
    return (bt_sink){put_in_file, file, 0};
}

static batten_status put_in_vec(bt_sink *sink, const batten_bytes *parts, size_t count,
                                batten_error *err) {
    for (size_t i = 0; i < count; i++) bt_vec_append(sink->context, parts[i].data, parts[i].size);
    return bt_vec_check(sink->context, err);
}

bt_sink bt_sink_to_vec(bt_vec *vec) {
    return (bt_sink){put_in_vec, vec, 0};
}
