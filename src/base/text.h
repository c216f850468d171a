/* Small steps that the parsers of text share. None depends on the locale. */
#ifndef BT_BASE_TEXT_H
#define BT_BASE_TEXT_H

#include "base/vec.h"

enum { BT_UTF8_MAX_SIZE = 4 };

/* Writes one Unicode scalar value as UTF-8, and returns its size. */
size_t bt_utf8_encode(uint32_t code, uint8_t *out);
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

static inline bool bt_is_digit(uint8_t byte) {
    return byte >= '0' && byte <= '9';
}

/* Reads up to 8 hexadecimal digits. */
bool bt_parse_hex(batten_bytes digits, uint32_t *out);

/* Whether `text` is `word`, which is in lower case, whatever the case of its ASCII letters. */
bool bt_equals_word(batten_bytes text, const char *word);

/* How much of `text` a message quotes: at most 40 bytes, of its first line. */
int bt_excerpt_size(batten_bytes text);

#endif
