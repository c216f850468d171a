/* Turns UTF-16 and UTF-32, as Windows programs save text, into UTF-8. JSON starts with a byte-order
 * mark or with ASCII, so its first four bytes tell the encoding. */
#ifndef BT_JSON_TRANSCODE_H
#define BT_JSON_TRANSCODE_H

#include <iconv.h>

#include "base/vec.h"

/* Starts as {0}. */
typedef struct bt_transcoder {
    enum { BT_ENCODING_UNKNOWN, BT_ENCODING_UTF8, BT_ENCODING_WIDE } encoding;
    iconv_t converter; /* For a wide encoding. */
    bt_vec held;       /* The first bytes, and later a character that a chunk's end cut. */
    bt_vec converted;
    bool is_invalid;
} bt_transcoder;

/* Replaces the chunk in `*text` by UTF-8, which is lent until the next call. It stops before the
 * first bytes that are no character, and then sets `is_invalid`. */
batten_status bt_transcode(bt_transcoder *transcoder, batten_bytes *text, bool is_last,
                           batten_error *err);
void bt_transcoder_free(bt_transcoder *transcoder);

#endif
