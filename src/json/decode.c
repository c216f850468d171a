/* UTF-16 and UTF-32, as Windows programs save text. JSON starts with a byte-order mark or with
 * ASCII, so the first four bytes tell the encoding. */
#include "base/text.h"
#include "json/split.h"

enum { NOT_UTF8 = 0xFF };

static void detect(bt_json_decoder *decoder, bool is_last) {
    const uint8_t *start = decoder->held;
    size_t count = decoder->held_count;
    bool is_little = count >= 2 && (start[0] == 0xFF ? start[1] == 0xFE : start[0] && !start[1]);
    bool is_big = count >= 2 && (start[0] == 0xFE ? start[1] == 0xFF : !start[0]);
    if (count < (is_little || is_big ? 4U : 2U) && !is_last) return;
    const uint8_t *high_half = is_big ? start : start + 2;
    decoder->is_big_endian = is_big;
    decoder->unit_size = !is_little && !is_big ? 1 : count == 4 && !bt_load_u16(high_half) ? 4 : 2;
}

static uint32_t held_unit(const bt_json_decoder *decoder, size_t index) {
    uint32_t unit = 0;
    for (size_t i = 0, size = decoder->unit_size; i < size; i++)
        unit =
            unit << 8 | decoder->held[index * size + (decoder->is_big_endian ? i : size - 1 - i)];
    return unit;
}

/* Decodes the whole characters among the held bytes. */
static void drain(bt_json_decoder *decoder, bt_vec *out) {
    while (decoder->held_count >= decoder->unit_size) {
        size_t used = decoder->unit_size;
        uint32_t code = held_unit(decoder, 0);
        if (used == 2 && bt_is_high_surrogate(code)) {
            if (decoder->held_count < 4) return;
            if (bt_is_low_surrogate(held_unit(decoder, 1))) {
                code = bt_join_surrogates(code, held_unit(decoder, 1));
                used = 4;
            }
        }
        if (bt_is_high_surrogate(code) || bt_is_low_surrogate(code) || code > 0x10FFFF) {
            bt_vec_append_byte(out, NOT_UTF8);
        } else {
            bt_utf8_append(code, out);
        }
        decoder->held_count -= used;
        memmove(decoder->held, decoder->held + used, decoder->held_count);
    }
}

void bt_json_decode(bt_json_decoder *decoder, batten_bytes bytes, bool is_last, bt_vec *out) {
    while (decoder->unit_size != 1 && bytes.size > 0) {
        decoder->held[decoder->held_count++] = *bt_bytes_take(&bytes, 1);
        if (decoder->unit_size == 0) detect(decoder, false);
        if (decoder->unit_size > 1) drain(decoder, out);
    }
    if (is_last && decoder->unit_size == 0) detect(decoder, true);
    if (decoder->unit_size == 1) {
        bt_vec_append(out, decoder->held, decoder->held_count);
        bt_vec_append(out, bytes.data, bytes.size);
        decoder->held_count = 0;
    } else if (is_last) {
        drain(decoder, out);
        if (decoder->held_count > 0) bt_vec_append_byte(out, NOT_UTF8);
        decoder->held_count = 0;
    }
}
