#include "codec/base64.h"

#include <openssl/evp.h>

/* OpenSSL counts in ints, so work goes in steps of whole groups. */
enum { GROUPS_PER_STEP = 1 << 20 };

void bt_base64_encode(batten_bytes bytes, bt_vec *out) {
    while (bytes.size > 0) {
        size_t step = BT_MIN(bytes.size, (size_t)3 * GROUPS_PER_STEP);
        if (!bt_vec_reserve(out, (step + 2) / 3 * 4 + 1)) return;
        const uint8_t *from = bt_bytes_take(&bytes, step);
        out->size += (size_t)EVP_EncodeBlock(out->data + out->size, from, (int)step);
    }
}

bool bt_base64_decode(batten_bytes text, bt_vec *out) {
    if (text.size % 4 != 0) return false;
    if (text.size == 0) return true;
    size_t padding = 0;
    while (padding < 2 && text.data[text.size - 1 - padding] == '=') padding++;
    if (memchr(text.data, '=', text.size - padding)) return false;
    while (text.size > 0) {
        size_t step = BT_MIN(text.size, (size_t)4 * GROUPS_PER_STEP), size = step / 4 * 3;
        uint8_t *to = bt_vec_extend(out, size);
        if (!to) return true;
        if (EVP_DecodeBlock(to, bt_bytes_take(&text, step), (int)step) != (int)size) return false;
    }
    out->size -= padding;
    return true;
}
