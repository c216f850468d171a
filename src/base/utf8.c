#include "base/utf8.h"

#include "base/bytes.h"
#include "base/cpu.h"

#if BT_HAS_AVX2_KERNELS
#include <immintrin.h>
#endif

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

static bool is_valid_portable(const uint8_t *text, size_t size) {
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

#if BT_HAS_AVX2_KERNELS

/* Keiser and Lemire's method. A fault of two neighbouring bytes has a bit, which three tables set
 * for the nibbles that can have it: the first byte's high and low ones, and the second's high one.
 * A bit that all three set is a fault. */
enum {
    CUT_SHORT = 1 << 0,  /* A lead byte, and no continuation. */
    STRAY = 1 << 1,      /* ASCII, and a continuation. */
    OVERLONG_2 = 1 << 2, /* C0 or C1. */
    OVERLONG_3 = 1 << 3, /* E0, and 80 to 9F. */
    SURROGATE = 1 << 4,  /* ED, and A0 to BF. */
    BAD_AT_80 = 1 << 5,  /* F0 or F5 to FF, and 80 to 8F. */
    TOO_LARGE = 1 << 6,  /* F4 to FF, and 90 to BF. */
    CONTINUED = 1 << 7,  /* Two continuations: right only as a third or fourth byte. */
    ANY_LOW = CUT_SHORT | STRAY | CONTINUED,
    HIGH_LOW = ANY_LOW | BAD_AT_80 | TOO_LARGE,
    ANY_TAIL = STRAY | OVERLONG_2 | CONTINUED
};

/* clang-format off */
static const uint8_t by_first_high[16] = {
    STRAY, STRAY, STRAY, STRAY, STRAY, STRAY, STRAY, STRAY,
    CONTINUED, CONTINUED, CONTINUED, CONTINUED,
    CUT_SHORT | OVERLONG_2, CUT_SHORT, CUT_SHORT | OVERLONG_3 | SURROGATE,
    CUT_SHORT | BAD_AT_80 | TOO_LARGE};
static const uint8_t by_first_low[16] = {
    ANY_LOW | OVERLONG_2 | OVERLONG_3 | BAD_AT_80, ANY_LOW | OVERLONG_2, ANY_LOW, ANY_LOW,
    ANY_LOW | TOO_LARGE, HIGH_LOW, HIGH_LOW, HIGH_LOW,
    HIGH_LOW, HIGH_LOW, HIGH_LOW, HIGH_LOW, HIGH_LOW, HIGH_LOW | SURROGATE, HIGH_LOW, HIGH_LOW};
static const uint8_t by_second_high[16] = {
    CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT,
    ANY_TAIL | OVERLONG_3 | BAD_AT_80, ANY_TAIL | OVERLONG_3 | TOO_LARGE,
    ANY_TAIL | SURROGATE | TOO_LARGE, ANY_TAIL | SURROGATE | TOO_LARGE,
    CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT};
/* clang-format on */

BT_TARGET_AVX2 static inline __m256i load(const uint8_t *bytes) {
    return _mm256_loadu_si256((const void *)bytes);
}

BT_TARGET_AVX2 static inline __m256i look_up(const uint8_t *table, __m256i nibbles) {
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                               _mm256_and_si256(nibbles, _mm256_set1_epi8(0x0F)));
}

/* Not all zero if one of 32 bytes is wrong after the three before it. */
BT_TARGET_AVX2 static inline __m256i find_faults(const uint8_t *text) {
    __m256i first = load(text - 1);
    __m256i faults = _mm256_and_si256(look_up(by_first_high, _mm256_srli_epi16(first, 4)),
                                      look_up(by_first_low, first));
    faults = _mm256_and_si256(faults, look_up(by_second_high, _mm256_srli_epi16(load(text), 4)));
    __m256i is_third = _mm256_subs_epu8(load(text - 2), _mm256_set1_epi8(0xE0 - CONTINUED));
    __m256i is_fourth = _mm256_subs_epu8(load(text - 3), _mm256_set1_epi8(0xF0 - CONTINUED));
    __m256i must_continue =
        _mm256_and_si256(_mm256_or_si256(is_third, is_fourth), _mm256_set1_epi8(INT8_MIN));
    return _mm256_xor_si256(faults, must_continue);
}

/* For 32 bytes or more. Both ends are checked in copies, with ASCII beyond them. */
BT_TARGET_AVX2 static bool is_valid_avx2(const uint8_t *text, size_t size) {
    uint8_t start[3 + 32] = {0}, end[3 + 32] = {0};
    memcpy(start + 3, text, 32);
    __m256i faults = find_faults(start + 3);
    size_t i = 32;
    for (; size - i >= 32; i += 32) faults = _mm256_or_si256(faults, find_faults(text + i));
    memcpy(end, text + i - 3, 3 + size - i);
    faults = _mm256_or_si256(faults, find_faults(end + 3));
    return _mm256_testz_si256(faults, faults);
}

#endif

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
#if BT_HAS_AVX2_KERNELS
    if (size >= 32 && bt_cpu_has_avx2()) return is_valid_avx2(text, size);
#endif
    return is_valid_portable(text, size);
}
