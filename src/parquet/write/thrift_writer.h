/* Writing Thrift's compact protocol to a vec, whose failure the caller checks. */
#ifndef BT_PARQUET_WRITE_THRIFT_WRITER_H
#define BT_PARQUET_WRITE_THRIFT_WRITER_H

#include "base/vec.h"
#include "parquet/thrift.h"

/* One struct that is being written. Field ids are stored as deltas from `last_id`. */
typedef struct bt_thrift_writer {
    bt_vec *out;
    int32_t last_id;
} bt_thrift_writer;

enum { BT_THRIFT_MAX_VARINT_SIZE = 10, BT_THRIFT_MAX_ID_DELTA = 15 };

/* The encodings of values use these three as well. Returns the bytes written. */
size_t bt_thrift_store_varint(uint8_t *to, uint64_t value);
void bt_thrift_put_varint(bt_vec *out, uint64_t value);
void bt_thrift_put_zigzag(bt_vec *out, int64_t value);
/* Values with no field header. */
void bt_thrift_put_bytes(bt_vec *out, batten_bytes bytes);
void bt_thrift_put_list_head(bt_vec *out, bt_thrift_type element, size_t count);

/* The header alone: the value is the caller's to append. */
void bt_thrift_put_field(bt_thrift_writer *to, int32_t id, bt_thrift_type type);
void bt_thrift_put_bool(bt_thrift_writer *to, int32_t id, bool value);
void bt_thrift_put_i32(bt_thrift_writer *to, int32_t id, int32_t value);
void bt_thrift_put_i64(bt_thrift_writer *to, int32_t id, int64_t value);
void bt_thrift_put_binary(bt_thrift_writer *to, int32_t id, batten_bytes bytes);
/* The caller appends the `count` elements. */
void bt_thrift_put_list(bt_thrift_writer *to, int32_t id, bt_thrift_type element, size_t count);
void bt_thrift_put_empty_struct(bt_thrift_writer *to, int32_t id);

/* Starts a struct that is no field: the outermost one, or an element of a list. */
static inline bt_thrift_writer bt_thrift_begin(bt_vec *out) {
    return (bt_thrift_writer){out, 0};
}

static inline bt_thrift_writer bt_thrift_begin_field(bt_thrift_writer *to, int32_t id) {
    bt_thrift_put_field(to, id, BT_THRIFT_STRUCT);
    return bt_thrift_begin(to->out);
}

static inline void bt_thrift_end(const bt_thrift_writer *to) {
    bt_vec_append_byte(to->out, BT_THRIFT_STOP);
}

/* A KeyValue as an element of a list. */
void bt_thrift_put_pair(bt_vec *out, batten_key_value pair);

#endif
