#include "parquet/write/thrift_writer.h"

size_t bt_thrift_store_varint(uint8_t *to, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7) to[size++] = (uint8_t)(value | 0x80);
    to[size] = (uint8_t)value;
    return size + 1;
}

void bt_thrift_put_varint(bt_vec *out, uint64_t value) {
    uint8_t *end = bt_vec_extend(out, BT_THRIFT_MAX_VARINT_SIZE);
    if (end) out->size -= BT_THRIFT_MAX_VARINT_SIZE - bt_thrift_store_varint(end, value);
}

static inline uint64_t zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

void bt_thrift_put_zigzag(bt_vec *out, int64_t value) {
    bt_thrift_put_varint(out, zigzag(value));
}

void bt_thrift_put_bytes(bt_vec *out, batten_bytes bytes) {
    bt_thrift_put_varint(out, bytes.size);
    bt_vec_append(out, bytes.data, bytes.size);
}

enum { MAX_FIELD_HEADER_SIZE = 1 + BT_THRIFT_MAX_VARINT_SIZE };

/* Returns the bytes written. */
static inline size_t store_field_header(uint8_t *out, bt_thrift_writer *to, int32_t id,
                                        bt_thrift_type type) {
    int32_t delta = id - to->last_id;
    to->last_id = id;
    if (delta > 0 && delta <= BT_THRIFT_MAX_ID_DELTA) {
        out[0] = (uint8_t)((unsigned)delta << 4 | type);
        return 1;
    }
    out[0] = (uint8_t)type;
    return 1 + bt_thrift_store_varint(out + 1, zigzag(id));
}

void bt_thrift_put_field(bt_thrift_writer *to, int32_t id, bt_thrift_type type) {
    uint8_t *end = bt_vec_extend(to->out, MAX_FIELD_HEADER_SIZE);
    if (end) to->out->size -= MAX_FIELD_HEADER_SIZE - store_field_header(end, to, id, type);
}

void bt_thrift_put_bool(bt_thrift_writer *to, int32_t id, bool value) {
    bt_thrift_put_field(to, id, value ? BT_THRIFT_TRUE : BT_THRIFT_FALSE);
}

/* Most of a page header and of a footer is integers, so their room is checked only once. */
static inline void put_integer(bt_thrift_writer *to, int32_t id, bt_thrift_type type,
                               int64_t value) {
    enum { ROOM = MAX_FIELD_HEADER_SIZE + BT_THRIFT_MAX_VARINT_SIZE };
    uint8_t *end = bt_vec_extend(to->out, ROOM);
    if (!end) return;
    size_t size = store_field_header(end, to, id, type);
    to->out->size -= ROOM - size - bt_thrift_store_varint(end + size, zigzag(value));
}

void bt_thrift_put_i32(bt_thrift_writer *to, int32_t id, int32_t value) {
    put_integer(to, id, BT_THRIFT_I32, value);
}

void bt_thrift_put_i64(bt_thrift_writer *to, int32_t id, int64_t value) {
    put_integer(to, id, BT_THRIFT_I64, value);
}

void bt_thrift_put_binary(bt_thrift_writer *to, int32_t id, batten_bytes bytes) {
    bt_thrift_put_field(to, id, BT_THRIFT_BINARY);
    bt_thrift_put_bytes(to->out, bytes);
}

void bt_thrift_put_list_head(bt_vec *out, bt_thrift_type element, size_t count) {
    enum { LONG_LIST = 15 };
    bt_vec_append_byte(out, (uint8_t)(BT_MIN(count, (size_t)LONG_LIST) << 4 | element));
    if (count >= LONG_LIST) bt_thrift_put_varint(out, count);
}

void bt_thrift_put_list(bt_thrift_writer *to, int32_t id, bt_thrift_type element, size_t count) {
    bt_thrift_put_field(to, id, BT_THRIFT_LIST);
    bt_thrift_put_list_head(to->out, element, count);
}

void bt_thrift_put_empty_struct(bt_thrift_writer *to, int32_t id) {
    bt_thrift_writer inner = bt_thrift_begin_field(to, id);
    bt_thrift_end(&inner);
}

void bt_thrift_put_pair(bt_vec *out, batten_key_value pair) {
    bt_thrift_writer to = bt_thrift_begin(out);
    bt_thrift_put_binary(&to, 1, pair.key);
    bt_thrift_put_binary(&to, 2, pair.value);
    bt_thrift_end(&to);
}
