#include "base/text.h"

#include "base/utf8.h"

size_t bt_utf8_encode(uint32_t code, uint8_t *out) {
    BT_ASSERT(code <= 0x10FFFF);
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out[0] = (uint8_t)(leads[more] | code >> (6 * more));
    for (int i = 1; i <= more; i++) out[i] = (uint8_t)(0x80 | (code >> (6 * (more - i)) & 0x3F));
    return (size_t)more + 1;
}

void bt_utf8_append(uint32_t code, bt_vec *out) {
    uint8_t bytes[BT_UTF8_MAX_SIZE];
    bt_vec_append(out, bytes, bt_utf8_encode(code, bytes));
}

uint32_t bt_utf8_next(const uint8_t **text) {
    uint32_t code = *(*text)++;
    int more = (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0);
    if (more > 0) code &= 0x3FU >> more;
    while (more-- > 0) code = code << 6 | (*(*text)++ & 0x3FU);
    return code;
}

bool bt_parse_hex(batten_bytes digits, uint32_t *out) {
    BT_ASSERT(digits.size <= 8);
    *out = 0;
    for (size_t i = 0; i < digits.size; i++) {
        int digit = bt_hex_value(digits.data[i]);
        if (digit < 0) return false;
        *out = *out << 4 | (uint32_t)digit;
    }
    return true;
}

bool bt_equals_word(batten_bytes text, const char *word) {
    if (text.size != strlen(word)) return false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if ((byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte) != (uint8_t)word[i])
            return false;
    }
    return true;
}

int bt_excerpt_size(batten_bytes text) {
    size_t size = 0;
    while (size < BT_MIN(text.size, 40) && text.data[size] != '\n' && text.data[size] != '\r')
        size++;
    while (size > 0 && size < text.size && bt_utf8_is_continuation(text.data[size])) size--;
    return (int)size;
}
