/* Unicode, and strings as they stand between JSON's quotes. */
#ifndef BT_JSON_TEXT_H
#define BT_JSON_TEXT_H

#include "base/vec.h"

/* Appends UTF-8 text with quotes, backslashes and all control characters escaped. */
void bt_json_escape(batten_bytes text, bt_vec *out);

/* Appends one Unicode scalar value. */
void bt_utf8_append(uint32_t code, bt_vec *out);
/* Reads one character of valid UTF-8, and moves past it. */
uint32_t bt_utf8_next(const uint8_t **text);

static inline bool bt_is_high_surrogate(uint32_t unit) {
    return unit >= 0xD800 && unit < 0xDC00;
}

static inline bool bt_is_low_surrogate(uint32_t unit) {
    return unit >= 0xDC00 && unit < 0xE000;
}

static inline uint32_t bt_join_surrogates(uint32_t high, uint32_t low) {
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

/* Reads up to 8 hexadecimal digits. */
bool bt_parse_hex(batten_bytes digits, uint32_t *out);

/* For a message: the length of the start of `text` that has at most 40 bytes and one line. */
int bt_excerpt_size(batten_bytes text);

#endif
