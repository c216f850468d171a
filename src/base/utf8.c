#include "base/utf8.h"

#include "base/bytes.h"
#include "base/cpu.h"

#define HIGH_BITS UINT64_C(0x8080808080808080)

/* The size of the well-formed character that starts with a byte above ASCII, or 0. */
static size_t character_size(const uint8_t *text, size_t left) {
    uint8_t first = text[0];
    if (first < 0xC2 || first > 0xF4) return 0;
    size_t size = 2 + (size_t)(first >= 0xE0) + (size_t)(first >= 0xF0);
    if (left < size) return 0;
    for (size_t i = 1; i < size; i++) {
        if (!bt_utf8_is_continuation(text[i])) return 0;
    }
    bool is_overlong = (first == 0xE0 && text[1] < 0xA0) || (first == 0xF0 && text[1] < 0x90);
    bool is_surrogate = first == 0xED && text[1] > 0x9F;
    bool is_too_large = first == 0xF4 && text[1] > 0x8F;
    return is_overlong || is_surrogate || is_too_large ? 0 : size;
}

bool bt_utf8_is_valid_scalar(const uint8_t *text, size_t size) {
    size_t i = 0;
    while (i < size) {
        if (size - i >= 8 && (bt_load_u64(text + i) & HIGH_BITS) == 0) {
            i += 8;
            continue;
        }
        size_t step = text[i] < 0x80 ? 1 : character_size(text + i, size - i);
        if (step == 0) return false;
        i += step;
    }
    return true;
}

size_t bt_utf8_ascii_prefix(const uint8_t *text, size_t size) {
    size_t i = 0;
    for (; size - i >= 64; i += 64) {
        uint64_t seen = 0;
        for (size_t k = 0; k < 64; k += 8) seen |= bt_load_u64(text + i + k);
        if (seen & HIGH_BITS) break;
    }
    while (i < size && text[i] < 0x80) i++;
    return i;
}

bool bt_utf8_is_valid(const uint8_t *text, size_t size) {
    return size >= 32 ? bt_cpu_kernels()->is_utf8(text, size) : bt_utf8_is_valid_scalar(text, size);
}
