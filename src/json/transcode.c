#include "json/transcode.h"

#include <errno.h>

#include "base/lock.h"

/* Leaves the encoding unknown if more bytes are needed to tell it. */
static batten_status detect(bt_transcoder *transcoder, batten_bytes text, bool is_last,
                            batten_error *err) {
    const uint8_t *start = text.data;
    size_t size = text.size;
    bool is_little = size >= 2 && (start[0] == 0xFF ? start[1] == 0xFE : start[0] && !start[1]);
    bool is_big = size >= 2 && (start[0] == 0xFE ? start[1] == 0xFF : !start[0]);
    if (size < (is_little || is_big ? 4U : 2U) && !is_last) return BATTEN_OK;
    if (!is_little && !is_big) {
        transcoder->encoding = BT_ENCODING_UTF8;
        return BATTEN_OK;
    }
    bool is_32 = size >= 4 && bt_load_u16(is_big ? start : start + 2) == 0;
    const char *name = is_32    ? (is_big ? "UTF-32BE" : "UTF-32LE")
                       : is_big ? "UTF-16BE"
                                : "UTF-16LE";
    bt_defer_forks();
    transcoder->converter = iconv_open("UTF-8", name);
    bt_allow_forks();
    if ((intptr_t)transcoder->converter == -1) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "this system cannot read %s; save it as UTF-8",
                       name);
    }
    transcoder->encoding = BT_ENCODING_WIDE;
    return BATTEN_OK;
}

static batten_status convert(bt_transcoder *transcoder, bool is_last, batten_error *err) {
    bt_vec *held = &transcoder->held, *converted = &transcoder->converted;
    size_t left = held->size, room = left / 2 * 3 + 1; /* Two bytes become at most three. */
    converted->size = 0;
    if (!bt_vec_reserve(converted, room)) return bt_no_memory(err);
    char *from = (char *)held->data, *to = (char *)converted->data;
    transcoder->is_invalid = iconv(transcoder->converter, &from, &left, &to, &room) == (size_t)-1 &&
                             (errno != EINVAL || is_last);
    converted->size = (size_t)(to - (char *)converted->data);
    memmove(held->data, from, left);
    held->size = left;
    return BATTEN_OK;
}

batten_status bt_transcode(bt_transcoder *transcoder, batten_bytes *text, bool is_last,
                           batten_error *err) {
    /* A first chunk of UTF-8 may be large, and needs no copy. */
    if (transcoder->encoding == BT_ENCODING_UNKNOWN && transcoder->held.size == 0)
        BT_TRY(detect(transcoder, *text, is_last, err));
    if (transcoder->encoding == BT_ENCODING_UTF8) return BATTEN_OK;
    bt_vec_append(&transcoder->held, text->data, text->size);
    BT_TRY(bt_vec_check(&transcoder->held, err));
    if (transcoder->encoding == BT_ENCODING_UNKNOWN)
        BT_TRY(detect(transcoder, bt_vec_bytes(&transcoder->held), is_last, err));
    if (transcoder->encoding == BT_ENCODING_WIDE) BT_TRY(convert(transcoder, is_last, err));
    *text = bt_vec_bytes(transcoder->encoding == BT_ENCODING_UTF8 ? &transcoder->held
                                                                  : &transcoder->converted);
    return BATTEN_OK;
}

void bt_transcoder_free(bt_transcoder *transcoder) {
    if (transcoder->encoding == BT_ENCODING_WIDE) {
        bt_defer_forks();
        (void)iconv_close(transcoder->converter);
        bt_allow_forks();
    }
    bt_vec_free(&transcoder->held);
    bt_vec_free(&transcoder->converted);
}
