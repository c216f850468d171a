#include "commit/folder/line.h"

#include <inttypes.h>
#include <stdio.h>

#include "codec/base64.h"
#include "codec/checksum.h"
#include "codec/json.h"

#define SEAL_FORMAT ", \"crc32\": \"%08" PRIx32 "\"}"
enum { SEAL_SIZE = 22, SEAL_KEY_SIZE = 12 };

bt_seal bt_line_seal_of(batten_bytes text) {
    if (text.size < SEAL_SIZE) return BT_SEAL_ABSENT;
    size_t sealed = text.size - SEAL_SIZE;
    if (memcmp(text.data + sealed, SEAL_FORMAT, SEAL_KEY_SIZE) != 0) return BT_SEAL_ABSENT;
    char seal[SEAL_SIZE + 1];
    (void)snprintf(seal, sizeof seal, SEAL_FORMAT, bt_crc32(0, text.data, sealed));
    return memcmp(text.data + sealed, seal, SEAL_SIZE) == 0 ? BT_SEAL_INTACT : BT_SEAL_BROKEN;
}

batten_status bt_line_seal(bt_vec *out, size_t start, batten_error *err) {
    BT_TRY(bt_vec_check(out, err));
    bt_vec_printf(out, SEAL_FORMAT "\n", bt_crc32(0, out->data + start, out->size - start));
    if (out->size - start <= BT_MAX_LINE_SIZE) return bt_vec_check(out, err);
    return bt_fail(err, BATTEN_LIMIT, "the manifest's line would pass 1 GiB; change less at once");
}

batten_status bt_line_count(const bt_json *line, const char *key, int64_t *out, batten_error *err) {
    const bt_json *value = bt_json_get(line, key);
    if (!value || (bt_json_int64(value, out) && *out >= 0 && *out < INT64_MAX)) return BATTEN_OK;
    return bt_corrupt(err, "\"%s\" is not a count", key);
}

batten_status bt_line_text(const bt_json *line, const char *key, const char **out,
                           batten_error *err) {
    const bt_json *value = bt_json_get(line, key);
    if (!value || (*out = bt_json_string(value))) return BATTEN_OK;
    return bt_corrupt(err, "\"%s\" is not plain text", key);
}

batten_status bt_line_hex(const bt_json *line, const char *key, void *out, size_t size,
                          batten_error *err) {
    const char *text = NULL;
    BT_TRY(bt_line_text(line, key, &text, err));
    if (!text) return BATTEN_OK;
    bool is_sound = strlen(text) == 2 * size;
    for (size_t i = 0; i < size && is_sound; i++) {
        int high = bt_hex_value((uint8_t)text[2 * i]), low = bt_hex_value((uint8_t)text[2 * i + 1]);
        is_sound = high >= 0 && low >= 0;
        ((uint8_t *)out)[i] = (uint8_t)(high * 16 + low);
    }
    if (is_sound) return BATTEN_OK;
    return bt_corrupt(err, "\"%s\" is not %zu hexadecimal digits", key, 2 * size);
}

batten_status bt_line_bytes(const bt_json *line, const char *key, bt_vec *out, batten_error *err) {
    const char *text = NULL;
    BT_TRY(bt_line_text(line, key, &text, err));
    if (!text || bt_base64_decode(bt_text(text), out)) return bt_vec_check(out, err);
    return bt_corrupt(err, "\"%s\" is not base64", key);
}

void bt_line_put_text(bt_vec *out, const char *key, batten_bytes text) {
    bt_vec_printf(out, ", \"%s\": \"", key);
    bt_json_escape(text, out);
    bt_vec_append_byte(out, '"');
}

void bt_line_put_hex(bt_vec *out, const char *key, const void *bytes, size_t size) {
    static const uint8_t digits[] = "0123456789abcdef";
    bt_vec_printf(out, ", \"%s\": \"", key);
    for (const uint8_t *byte = bytes; byte < (const uint8_t *)bytes + size; byte++)
        bt_vec_append(out, (uint8_t[]){digits[*byte >> 4], digits[*byte & 15]}, 2);
    bt_vec_append_byte(out, '"');
}

void bt_line_put_bytes(bt_vec *out, const char *key, batten_bytes bytes) {
    bt_vec_printf(out, ", \"%s\": \"", key);
    bt_base64_encode(bytes, out);
    bt_vec_append_byte(out, '"');
}
