#include "type/uuid.h"

#include "batten/types.h"

static const char hex_digits[] = "0123456789abcdef";

bool bt_is_uuid(const batten_schema *field) {
    return bt_extension_of(field) == BT_EXTENSION_UUID;
}

batten_status batten_schema_of_uuid(batten_schema **out, batten_error *err) {
    batten_key_value marks[] = {
        {bt_text(BT_EXTENSION_NAME_KEY), bt_text(bt_extension_name(BT_EXTENSION_UUID))},
        {bt_text(BT_EXTENSION_METADATA_KEY), bt_text("")}};
    batten_schema plan = {.type = BATTEN_TYPE_FIXED_BINARY,
                          .nullable = true,
                          .fixed_size = BT_UUID_SIZE,
                          .metadata = marks,
                          .metadata_count = BT_COUNT_OF(marks)};
    return bt_schema_new(&plan, out, err);
}

static bool follows_hyphen(size_t byte) {
    return byte == 4 || byte == 6 || byte == 8 || byte == 10;
}

void bt_uuid_to_text(const uint8_t uuid[BT_UUID_SIZE], bt_vec *out) {
    for (size_t i = 0; i < BT_UUID_SIZE; i++) {
        if (follows_hyphen(i)) bt_vec_append_byte(out, '-');
        bt_vec_append_byte(out, (uint8_t)hex_digits[uuid[i] >> 4]);
        bt_vec_append_byte(out, (uint8_t)hex_digits[uuid[i] & 15]);
    }
}

bool bt_parse_uuid(batten_bytes text, uint8_t out[BT_UUID_SIZE]) {
    for (size_t i = 0; i < BT_UUID_SIZE; i++) {
        if (follows_hyphen(i)) (void)bt_take_one_of(&text, "-");
        const uint8_t *pair = bt_bytes_take(&text, 2);
        if (!pair) return false;
        int high = bt_hex_value(pair[0]), low = bt_hex_value(pair[1]);
        if (high < 0 || low < 0) return false;
        out[i] = (uint8_t)(high << 4 | low);
    }
    return text.size == 0;
}
