/* Reading Thrift's compact protocol. A cursor remembers a failure and gives only zeros after it, so
 * a series of reads needs one check at its end.
 *
 *     for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
 *         if (field.id == 1) count = bt_thrift_i32(&in, field.type);
 *         else bt_thrift_skip(&in, field.type);
 *     }
 *
 * Each reading function takes the type that the file gave, and fails on one that does not suit. */
#ifndef BT_PARQUET_THRIFT_H
#define BT_PARQUET_THRIFT_H

#include "base/bytes.h"

typedef enum bt_thrift_type {
    BT_THRIFT_STOP = 0,
    BT_THRIFT_TRUE,
    BT_THRIFT_FALSE,
    BT_THRIFT_I8,
    BT_THRIFT_I16,
    BT_THRIFT_I32,
    BT_THRIFT_I64,
    BT_THRIFT_DOUBLE,
    BT_THRIFT_BINARY,
    BT_THRIFT_LIST,
    BT_THRIFT_SET,
    BT_THRIFT_MAP,
    BT_THRIFT_STRUCT,
    BT_THRIFT_UUID,
    /* Never stored. bt_thrift_next_known() takes these for lists of that element. */
    BT_THRIFT_STRUCT_LIST = 16,
    BT_THRIFT_INTEGER_LIST
} bt_thrift_type;

typedef struct bt_thrift {
    const uint8_t *next, *end;
    bool failed;
} bt_thrift;

typedef struct bt_thrift_field {
    int32_t id;
    bt_thrift_type type;
} bt_thrift_field;

static inline bt_thrift bt_thrift_over(batten_bytes bytes) {
    return (bt_thrift){bytes.data, bytes.data ? bytes.data + bytes.size : NULL, false};
}

static inline size_t bt_thrift_left(const bt_thrift *in) {
    return (size_t)(in->end - in->next);
}

static inline void bt_thrift_fail(bt_thrift *in) {
    in->next = in->end;
    in->failed = true;
}

static inline uint8_t bt_thrift_byte(bt_thrift *in) {
    if (in->next != in->end) return *in->next++;
    in->failed = true;
    return 0;
}

/* Lends the next `count` bytes; NULL on failure. */
static inline const uint8_t *bt_thrift_take(bt_thrift *in, uint64_t count) {
    if (in->failed || count > bt_thrift_left(in)) {
        bt_thrift_fail(in);
        return NULL;
    }
    in->next += count;
    return in->next - count;
}

/* The encodings of values use these two as well. */
static inline uint64_t bt_thrift_varint(bt_thrift *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = bt_thrift_byte(in);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return value;
    }
    bt_thrift_fail(in);
    return 0;
}

static inline int64_t bt_thrift_zigzag(bt_thrift *in) {
    uint64_t folded = bt_thrift_varint(in);
    return (int64_t)(folded >> 1 ^ (0 - (folded & 1)));
}

/* Moves to a struct's next field; false at its end, or on failure. `*field` starts as {0}. */
static inline bool bt_thrift_next(bt_thrift *in, bt_thrift_field *field) {
    uint8_t byte = bt_thrift_byte(in);
    field->type = (bt_thrift_type)(byte & 0x0F);
    if (field->type == BT_THRIFT_STOP) return false;
    field->id = (int16_t)(byte >> 4 ? field->id + (byte >> 4) : bt_thrift_zigzag(in));
    return !in->failed;
}

static inline bool bt_thrift_expect(bt_thrift *in, bt_thrift_type type, bt_thrift_type wanted) {
    if (type != wanted) bt_thrift_fail(in);
    return !in->failed;
}

/* Both take an integer of any width whose value fits. */
int64_t bt_thrift_i64(bt_thrift *in, bt_thrift_type type);
int32_t bt_thrift_i32(bt_thrift *in, bt_thrift_type type);
/* A field's value. In a list, a bool is a bt_thrift_byte() that equals BT_THRIFT_TRUE. */
bool bt_thrift_bool(bt_thrift *in, bt_thrift_type type);
/* `data` is NULL only on failure. */
batten_bytes bt_thrift_binary(bt_thrift *in, bt_thrift_type type);
/* Starts a list and gives its length, which is never more than the bytes that are left. */
size_t bt_thrift_list(bt_thrift *in, bt_thrift_type type, bt_thrift_type *element);
/* As bt_thrift_list(), for elements that must be structs. */
size_t bt_thrift_structs(bt_thrift *in, bt_thrift_type type);

/* Whether the value at the cursor, of this `type`, can be read as `wanted`. */
bool bt_thrift_suits(const bt_thrift *in, bt_thrift_type type, bt_thrift_type wanted);

/* Passes over a field's value. */
void bt_thrift_skip(bt_thrift *in, bt_thrift_type type);
/* The same, and lends the bytes passed. */
batten_bytes bt_thrift_raw(bt_thrift *in, bt_thrift_type type);

/* Moves to the next field whose type suits `types[field->id]`, and skips all others. Any integer
 * suits any other, and either bool BT_THRIFT_TRUE. Thrift's own readers skip a mistyped field too,
 * and some writers have given a field's number a meaning of their own. */
static inline bool bt_thrift_next_known(bt_thrift *in, bt_thrift_field *field,
                                        const bt_thrift_type *types, size_t count) {
    while (bt_thrift_next(in, field)) {
        bt_thrift_type wanted = (size_t)field->id < count ? types[field->id] : BT_THRIFT_STOP;
        if (field->type == wanted ||
            (wanted != BT_THRIFT_STOP && bt_thrift_suits(in, field->type, wanted)))
            return true;
        bt_thrift_skip(in, field->type);
    }
    return false;
}

/* Loops over the known fields of a struct, given an array of their types by id. */
#define BT_THRIFT_FOR_KNOWN(in, field, types)                                                      \
    for (bt_thrift_field field = {0};                                                              \
         bt_thrift_next_known(in, &(field), types, BT_COUNT_OF(types));)

/* Reads a KeyValue struct. A key or value that is absent has NULL data. */
batten_key_value bt_thrift_pair(bt_thrift *in);

#endif
