#include "codec/json_value.h"

size_t bt_json_count(const bt_json *container) {
    size_t count = 0;
    for (const bt_json *item = bt_json_first(container); item; item = bt_json_next(container, item))
        count++;
    return count;
}

const bt_json *bt_json_get(const bt_json *object, const char *key) {
    if (bt_json_type_of(object) != BT_JSON_OBJECT) return NULL;
    batten_bytes wanted = bt_text(key);
    const bt_json *value = NULL;
    for (const bt_json *name = bt_json_first(object); name; name = bt_json_next(object, name)) {
        if (bt_bytes_equal(bt_json_text(name), wanted)) value = bt_json_value_of(name);
    }
    return bt_json_type_of(value) == BT_JSON_NULL ? NULL : value;
}

const char *bt_json_string(const bt_json *value) {
    batten_bytes text = bt_json_text(value);
    bool is_plain = bt_json_type_of(value) == BT_JSON_STRING && !memchr(text.data, 0, text.size);
    return is_plain ? (const char *)text.data : NULL;
}

static bool read_magnitude(const bt_json *value, bool *is_negative, uint64_t *out) {
    if (bt_json_type_of(value) != BT_JSON_INTEGER) return false;
    batten_bytes text = bt_json_text(value);
    *is_negative = text.data[0] == '-';
    uint64_t magnitude = 0;
    for (size_t i = *is_negative; i < text.size; i++) {
        if (!bt_multiply(magnitude, 10, &magnitude) ||
            !bt_add(magnitude, text.data[i] - '0', &magnitude))
            return false;
    }
    *out = magnitude;
    return true;
}

bool bt_json_int64(const bt_json *value, int64_t *out) {
    bool is_negative;
    uint64_t magnitude;
    return read_magnitude(value, &is_negative, &magnitude) &&
           bt_multiply(magnitude, is_negative ? -1 : 1, out);
}

bool bt_json_uint64(const bt_json *value, uint64_t *out) {
    bool is_negative;
    return read_magnitude(value, &is_negative, out) && (!is_negative || *out == 0);
}
