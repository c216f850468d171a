/* Arrow's canonical UUID type, and its text: 8-4-4-4-12 hexadecimal digits. */
#ifndef BT_TYPE_UUID_H
#define BT_TYPE_UUID_H

#include "type/extension.h"

bool bt_is_uuid(const batten_schema *field);

void bt_uuid_to_text(const uint8_t uuid[BT_UUID_SIZE], bt_vec *out);
/* Takes either case, with or without the hyphens. */
bool bt_parse_uuid(batten_bytes text, uint8_t out[BT_UUID_SIZE]);

#endif
