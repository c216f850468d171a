#include "json/text.h"

#include "base/utf8.h"

static void put_escape(uint8_t code, bt_vec *out) {
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *found = code ? strchr(special, code) : NULL;
    if (found) {
        char pair[] = {'\\', letters[found - special]};
        bt_vec_append(out, pair, sizeof pair);
    } else {
        bt_vec_printf(out, "\\u%04x", code);
    }
}

/* Has no branch, so that it costs little for the text that most files hold. */
static bool is_plain_ascii(batten_bytes text) {
    uint8_t is_special = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        is_special |= (byte < ' ') | (byte >= 0x7F) | (byte == '"') | (byte == '\\');
    }
    return !is_special;
}

/* JSON allows DEL and U+0080 to U+009F as they are, but terminals obey them. */
void bt_json_escape(batten_bytes text, bt_vec *out) {
    size_t start = 0;
    for (size_t i = is_plain_ascii(text) ? text.size : 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        bool is_high_control = byte == 0xC2 && i + 1 < text.size && text.data[i + 1] < 0xA0;
        if (byte >= ' ' && byte != '"' && byte != '\\' && byte != 0x7F && !is_high_control)
            continue;
        bt_vec_append(out, text.data + start, i - start);
        i += is_high_control;
        put_escape(text.data[i], out);
        start = i + 1;
    }
    if (start < text.size) bt_vec_append(out, text.data + start, text.size - start);
}

void bt_utf8_append(uint32_t code, bt_vec *out) {
    static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    bt_vec_append_byte(out, (uint8_t)(leads[more] | code >> (6 * more)));
    while (more-- > 0) bt_vec_append_byte(out, (uint8_t)(0x80 | (code >> (6 * more) & 0x3F)));
}

uint32_t bt_utf8_next(const uint8_t **text) {
    uint32_t code = *(*text)++;
    int more = (code >= 0xC0) + (code >= 0xE0) + (code >= 0xF0);
    if (more > 0) code &= 0x3FU >> more;
    while (more-- > 0) code = code << 6 | (*(*text)++ & 0x3FU);
    return code;
}

bool bt_parse_hex(batten_bytes digits, uint32_t *out) {
    *out = 0;
    for (size_t i = 0; i < digits.size; i++) {
        uint32_t digit = digits.data[i] - (uint32_t)'0', letter = (digits.data[i] | 0x20U) - 'a';
        if (digit > 9 && letter > 5) return false;
        *out = *out << 4 | (digit <= 9 ? digit : letter + 10);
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
