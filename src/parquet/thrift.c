#include "parquet/thrift.h"

enum { MAX_DEPTH = 64 };

int64_t bt_thrift_i64(bt_thrift *in, bt_thrift_type type) {
    if (type >= BT_THRIFT_I16 && type <= BT_THRIFT_I64) return bt_thrift_zigzag(in);
    return bt_thrift_expect(in, type, BT_THRIFT_I8) ? (int8_t)bt_thrift_byte(in) : 0;
}

int32_t bt_thrift_i32(bt_thrift *in, bt_thrift_type type) {
    int64_t value = bt_thrift_i64(in, type);
    if (value == (int32_t)value) return (int32_t)value;
    bt_thrift_fail(in);
    return 0;
}

bool bt_thrift_bool(bt_thrift *in, bt_thrift_type type) {
    return type != BT_THRIFT_FALSE && bt_thrift_expect(in, type, BT_THRIFT_TRUE);
}

batten_bytes bt_thrift_binary(bt_thrift *in, bt_thrift_type type) {
    bt_thrift_expect(in, type, BT_THRIFT_BINARY);
    uint64_t size = bt_thrift_varint(in);
    const uint8_t *data = bt_thrift_take(in, size);
    return (batten_bytes){data, data ? size : 0};
}

size_t bt_thrift_list(bt_thrift *in, bt_thrift_type type, bt_thrift_type *element) {
    if (type != BT_THRIFT_SET) bt_thrift_expect(in, type, BT_THRIFT_LIST);
    uint8_t byte = bt_thrift_byte(in);
    *element = (bt_thrift_type)(byte & 0x0F);
    uint64_t count = byte >> 4 == 15 ? bt_thrift_varint(in) : (uint64_t)byte >> 4;
    if (count <= bt_thrift_left(in)) return count;
    bt_thrift_fail(in);
    return 0;
}

size_t bt_thrift_structs(bt_thrift *in, bt_thrift_type type) {
    bt_thrift_type element;
    size_t count = bt_thrift_list(in, type, &element);
    return count > 0 && bt_thrift_expect(in, element, BT_THRIFT_STRUCT) ? count : 0;
}

/* Skipping is nearly all that opening a wide file costs. So these keep the position in a register:
 * each returns where its value ends, or NULL. */

static inline const uint8_t *pass_varint(const uint8_t *at, const uint8_t *end) {
    while (at != end) {
        if (*at++ < 0x80) return at;
    }
    return NULL;
}

static inline const uint8_t *pass_bytes(const uint8_t *at, const uint8_t *end, uint64_t count) {
    return count <= (size_t)(end - at) ? at + count : NULL;
}

static inline const uint8_t *read_size(const uint8_t *at, const uint8_t *end, uint64_t *size) {
    if (at != end && *at < 0x80) {
        *size = *at;
        return at + 1;
    }
    bt_thrift in = {at, end, false};
    *size = bt_thrift_varint(&in);
    return in.failed ? NULL : in.next;
}

static inline const uint8_t *pass_binary(const uint8_t *at, const uint8_t *end) {
    uint64_t size;
    at = read_size(at, end, &size);
    return at ? pass_bytes(at, end, size) : NULL;
}

static inline bool is_varint(unsigned type) {
    return type >= BT_THRIFT_I16 && type <= BT_THRIFT_I64;
}

static const uint8_t *pass_struct(const uint8_t *at, const uint8_t *end, int depth);
static const uint8_t *pass_element(const uint8_t *at, const uint8_t *end, unsigned type, int depth);

static inline const uint8_t *pass_list(const uint8_t *at, const uint8_t *end, int depth) {
    if (at == end) return NULL;
    unsigned type = *at & 0x0FU;
    uint64_t count = *at++ >> 4;
    if (count == 15) at = read_size(at, end, &count);
    if (is_varint(type)) {
        for (; at && count > 0; count--) at = pass_varint(at, end);
    } else if (type == BT_THRIFT_STRUCT) {
        for (; at && count > 0; count--) at = pass_struct(at, end, depth);
    } else {
        for (; at && count > 0; count--) at = pass_element(at, end, type, depth);
    }
    return at;
}

static const uint8_t *pass_map(const uint8_t *at, const uint8_t *end, int depth) {
    uint64_t count;
    at = read_size(at, end, &count);
    if (!at || count == 0) return at;
    if (at == end) return NULL;
    unsigned types = *at++;
    for (; at && count > 0; count--) {
        at = pass_element(at, end, types >> 4, depth);
        if (at) at = pass_element(at, end, types & 0x0F, depth);
    }
    return at;
}

/* Unlike a field, an element always takes at least one byte. */
static const uint8_t *pass_element(const uint8_t *at, const uint8_t *end, unsigned type,
                                   int depth) {
    if (depth > MAX_DEPTH) return NULL;
    if (is_varint(type)) return pass_varint(at, end);
    switch (type) {
    case BT_THRIFT_TRUE:
    case BT_THRIFT_FALSE:
    case BT_THRIFT_I8: return pass_bytes(at, end, 1);
    case BT_THRIFT_DOUBLE: return pass_bytes(at, end, 8);
    case BT_THRIFT_UUID: return pass_bytes(at, end, 16);
    case BT_THRIFT_BINARY: return pass_binary(at, end);
    case BT_THRIFT_LIST:
    case BT_THRIFT_SET: return pass_list(at, end, depth + 1);
    case BT_THRIFT_MAP: return pass_map(at, end, depth + 1);
    case BT_THRIFT_STRUCT: return pass_struct(at, end, depth);
    default: return NULL;
    }
}

static const uint8_t *pass_struct(const uint8_t *at, const uint8_t *end, int depth) {
    if (++depth > MAX_DEPTH) return NULL;
    while (at && at != end) {
        unsigned byte = *at++, type = byte & 0x0F;
        if (type == BT_THRIFT_STOP) return at;
        if (byte < 0x10 && !(at = pass_varint(at, end))) break;
        if (is_varint(type)) {
            at = pass_varint(at, end);
        } else if (type == BT_THRIFT_BINARY) {
            at = pass_binary(at, end);
        } else if (type == BT_THRIFT_LIST) {
            at = pass_list(at, end, depth);
        } else if (type == BT_THRIFT_STRUCT) {
            at = pass_struct(at, end, depth);
        } else if (type > BT_THRIFT_FALSE) {
            at = pass_element(at, end, type, depth);
        }
    }
    return NULL;
}

void bt_thrift_skip(bt_thrift *in, bt_thrift_type type) {
    if (type == BT_THRIFT_TRUE || type == BT_THRIFT_FALSE) return;
    const uint8_t *after = in->next == in->end ? NULL : pass_element(in->next, in->end, type, 0);
    if (after) {
        in->next = after;
    } else {
        bt_thrift_fail(in);
    }
}

batten_bytes bt_thrift_raw(bt_thrift *in, bt_thrift_type type) {
    const uint8_t *start = in->next;
    bt_thrift_skip(in, type);
    return in->failed ? (batten_bytes){0} : (batten_bytes){start, (size_t)(in->next - start)};
}

static bool is_integer(unsigned type) {
    return type == BT_THRIFT_I8 || is_varint(type);
}

bool bt_thrift_suits(const bt_thrift *in, bt_thrift_type type, bt_thrift_type wanted) {
    if (is_integer(wanted)) return is_integer(type);
    if (wanted == BT_THRIFT_TRUE) return type == BT_THRIFT_TRUE || type == BT_THRIFT_FALSE;
    if (wanted < BT_THRIFT_STRUCT_LIST) return type == wanted;
    if ((type != BT_THRIFT_LIST && type != BT_THRIFT_SET) || in->next == in->end) return false;
    unsigned element = *in->next & 0x0FU, short_count = *in->next >> 4;
    if (short_count == 0) return true;
    return wanted == BT_THRIFT_STRUCT_LIST ? element == BT_THRIFT_STRUCT : is_integer(element);
}

batten_key_value bt_thrift_pair(bt_thrift *in) {
    static const bt_thrift_type types[] = {[1] = BT_THRIFT_BINARY, [2] = BT_THRIFT_BINARY};
    batten_key_value pair = {0};
    BT_THRIFT_FOR_KNOWN(in, field, types) {
        switch (field.id) {
        case 1: pair.key = bt_thrift_binary(in, field.type); break;
        case 2: pair.value = bt_thrift_binary(in, field.type); break;
        default: break;
        }
    }
    return pair;
}
