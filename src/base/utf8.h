/* Validating UTF-8. */
#ifndef BT_BASE_UTF8_H
#define BT_BASE_UTF8_H

#include "batten/base.h"

/* Whether the bytes are well-formed UTF-8: no overlong forms, surrogates or cut characters. */
bool bt_utf8_is_valid(const uint8_t *text, size_t size);
/* The same without vector instructions. */
bool bt_utf8_is_valid_scalar(const uint8_t *text, size_t size);
/* How many bytes from the start are ASCII. */
size_t bt_utf8_ascii_prefix(const uint8_t *text, size_t size);

static inline bool bt_utf8_is_continuation(uint8_t byte) {
    return (byte & 0xC0) == 0x80;
}

#endif
