/* Parsed JSON, and how to look into it.
 *
 * Values lie one after another on a tape, in the order of the text, as they do in simdjson. Each is
 * a header and a body. A scalar's body is its text and a NUL: a number exactly as it was written,
 * and a string without its quotes and escapes. An array's body is its items. An object's body is
 * its keys and values in turn, repeated keys included. A tape holds no pointers, so it can move.
 *
 * Every function that takes a value accepts NULL, which stands for one that is absent. So a chain
 * of look-ups needs a check only at its end. */
#ifndef BT_CODEC_JSON_VALUE_H
#define BT_CODEC_JSON_VALUE_H

#include "base/bytes.h"

typedef enum bt_json_type {
    BT_JSON_NULL, /* Also the type of an absent value. */
    BT_JSON_BOOL,
    BT_JSON_INTEGER, /* Digits alone, of any length, perhaps after a minus. */
    BT_JSON_FLOAT,   /* Any other number, NaN and the infinities included. */
    BT_JSON_STRING,
    BT_JSON_ARRAY,
    BT_JSON_OBJECT
} bt_json_type;

typedef struct bt_json {
    uint64_t header; /* The type in the low byte, and above it the size of the body. */
} bt_json;

static inline bt_json bt_json_header(bt_json_type type, size_t body_size) {
    return (bt_json){(uint64_t)body_size << 8 | type};
}

static inline bt_json_type bt_json_type_of(const bt_json *value) {
    return value ? (bt_json_type)(value->header & 0xFF) : BT_JSON_NULL;
}

static inline bool bt_json_is_container(const bt_json *value) {
    return bt_json_type_of(value) >= BT_JSON_ARRAY;
}

/* Where the tape goes on after `value`, which is not NULL, and all that it holds. */
static inline const bt_json *bt_json_after(const bt_json *value) {
    size_t size = (value->header >> 8) + !bt_json_is_container(value);
    return value + 1 + (size + sizeof *value - 1) / sizeof *value;
}

/* A scalar's text; empty for anything else. */
static inline batten_bytes bt_json_text(const bt_json *value) {
    if (!value || bt_json_is_container(value)) return bt_text("");
    return (batten_bytes){(const uint8_t *)(value + 1), value->header >> 8};
}

static inline bool bt_json_is_true(const bt_json *value) {
    return bt_json_type_of(value) == BT_JSON_BOOL && (bt_json_text(value).data[0] | 0x20) == 't';
}

/* These walk the items of an array, or the keys of an object, and give NULL at the end. */
static inline const bt_json *bt_json_first(const bt_json *container) {
    return bt_json_is_container(container) && container->header >> 8 ? container + 1 : NULL;
}

static inline const bt_json *bt_json_next(const bt_json *container, const bt_json *item) {
    if (!item) return NULL;
    const bt_json *next = bt_json_after(item);
    if (bt_json_type_of(container) == BT_JSON_OBJECT) next = bt_json_after(next);
    return next < bt_json_after(container) ? next : NULL;
}

static inline const bt_json *bt_json_value_of(const bt_json *key) {
    return key ? bt_json_after(key) : NULL;
}

/* How many items or members there are. It walks them. */
size_t bt_json_count(const bt_json *container);
/* The value of an object's last member of that name. NULL if there is none, or if it is null. */
const bt_json *bt_json_get(const bt_json *object, const char *key);
/* NULL unless the value is a string with no NUL in it. */
const char *bt_json_string(const bt_json *value);
/* False unless the value is an integer that fits. */
bool bt_json_int64(const bt_json *value, int64_t *out);
bool bt_json_uint64(const bt_json *value, uint64_t *out);

#endif
