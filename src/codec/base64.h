/* Standard base64, with padding. */
#ifndef BT_CODEC_BASE64_H
#define BT_CODEC_BASE64_H

#include "base/vec.h"

/* Both append to `out`, whose failure the caller checks. */
void bt_base64_encode(batten_bytes bytes, bt_vec *out);
/* False if the text is not base64. */
bool bt_base64_decode(batten_bytes text, bt_vec *out);

#endif
