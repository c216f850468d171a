/* The kernels for AVX2 and BMI2. On x86-64, the build compiles this whole file for them. */
#include "base/kernels.h"

#ifdef BT_HAS_AVX2_KERNELS

#include <immintrin.h>

static inline uint64_t widen(uint64_t packed, unsigned width) {
    return _pdep_u64(packed, ((UINT64_C(1) << width) - 1) * UINT64_C(0x0101010101010101));
}

static inline uint64_t at_least(const uint8_t *bytes, uint8_t least) {
    __m256i bound = _mm256_set1_epi8((char)least);
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 32) {
        __m256i half = _mm256_loadu_si256((const void *)(bytes + i));
        __m256i reaches = _mm256_cmpeq_epi8(_mm256_max_epu8(half, bound), half);
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(reaches) << i;
    }
    return bits;
}

static inline uint64_t extract(uint64_t bits, uint64_t mask) {
    return _pext_u64(bits, mask);
}

#include "base/kernels_generic.h"

/* With its shift of up to 7 bits, such a number lies within 4 bytes. */
enum { WIDEST_SHUFFLED = 25 };

/* Each half of the vector loads the bytes of four numbers, and shuffles them into its lanes. */
static void unpack32(const uint8_t *packed, unsigned width, size_t groups, uint32_t *out) {
    if (width > WIDEST_SHUFFLED) {
        unpack32_generic(packed, width, groups, out);
        return;
    }
    int w = (int)width, lead = 4 * w % 8;
    __m256i bits =
        _mm256_setr_epi32(0, w, 2 * w, 3 * w, lead, lead + w, lead + 2 * w, lead + 3 * w);
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i first_bytes =
        _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101));
    __m256i shuffle = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(0x03020100));
    __m256i mask = _mm256_set1_epi32((1 << w) - 1);
    for (; groups > 0; groups--, packed += width, out += 8) {
        __m256i bytes =
            _mm256_loadu2_m128i((const void *)(packed + width / 2), (const void *)packed);
        __m256i numbers = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, shuffle), shifts);
        _mm256_storeu_si256((void *)out, _mm256_and_si256(numbers, mask));
    }
}

/* A dictionary that fits a vector is gathered by permuting it. For larger ones, AVX2's gather
 * instruction measured slower than single loads. Returns how many it did. */
static size_t gather_by_permuting(batten_bytes entries, size_t width, const uint32_t *indices,
                                  size_t count, uint8_t *out) {
    __m256i table = _mm256_setzero_si256();
    memcpy(&table, entries.data, entries.size);
    size_t i = 0;
    for (; width == 4 && i + 8 <= count; i += 8) {
        __m256i chosen = _mm256_loadu_si256((const void *)(indices + i));
        _mm256_storeu_si256((void *)(out + 4 * i), _mm256_permutevar8x32_epi32(table, chosen));
    }
    for (; width == 8 && i + 4 <= count; i += 4) {
        __m256i chosen = _mm256_cvtepu32_epi64(_mm_loadu_si128((const void *)(indices + i)));
        __m256i halves =
            _mm256_or_si256(_mm256_slli_epi64(chosen, 1), _mm256_slli_epi64(chosen, 33));
        halves = _mm256_or_si256(halves, _mm256_set1_epi64x(INT64_C(1) << 32));
        _mm256_storeu_si256((void *)(out + 8 * i), _mm256_permutevar8x32_epi32(table, halves));
    }
    return i;
}

static void gather(batten_bytes entries, size_t width, const uint32_t *indices, size_t count,
                   uint8_t *out) {
    size_t done = entries.size <= 32 ? gather_by_permuting(entries, width, indices, count, out) : 0;
    gather_generic(entries, width, indices + done, count - done, out + done * width);
}

/* UTF-8 is validated by the method of Keiser and Lemire, "Validating UTF-8 In Less Than One
 * Instruction Per Byte". Each way in which two neighbouring bytes can be wrong is a rule on three
 * nibbles, and has a bit. One table for each nibble gives the rules that its value matches, so a
 * bit that all three tables set is a fault. The rules follow from the Unicode Standard's table of
 * well-formed byte sequences. */
#define NIBBLES(from, to) ((2U << (to)) - (1U << (from)))
#define ANY NIBBLES(0x0, 0xF)
#define TAIL NIBBLES(0x8, 0xB)

/* clang-format off */
#define RULES(RULE, nibble) (                                                                      \
    /*   bit        first byte: high   and low            second byte: high */                     \
    RULE(0, nibble, NIBBLES(0x0, 0x7), ANY,               TAIL) |              /* No lead. */      \
    RULE(1, nibble, NIBBLES(0xC, 0xF), ANY,               ANY & ~TAIL) |       /* Cut short. */    \
    RULE(2, nibble, 1U << 0xC,         NIBBLES(0x0, 0x1), ANY) |               /* Overlong. */     \
    RULE(3, nibble, 1U << 0xE,         1U << 0x0,         NIBBLES(0x8, 0x9)) | /* Overlong. */     \
    RULE(4, nibble, 1U << 0xE,         1U << 0xD,         NIBBLES(0xA, 0xB)) | /* A surrogate. */  \
    /* Overlong after F0, and beyond U+10FFFF after F4 and above. */                               \
    RULE(5, nibble, 1U << 0xF,         ~NIBBLES(0x1, 0x4), 1U << 0x8) |                            \
    RULE(6, nibble, 1U << 0xF,         NIBBLES(0x4, 0xF), NIBBLES(0x9, 0xB)) |                     \
    RULE(7, nibble, TAIL,              ANY,               TAIL))
/* clang-format on */

/* Rule 7: two continuation bytes, which are right only if the second is a third or fourth byte. */
enum { CONTINUED = 1 << 7 };

#define FIRST_HIGH(bit, nibble, high, low, second) (((high) >> (nibble) & 1) << (bit))
#define FIRST_LOW(bit, nibble, high, low, second) (((low) >> (nibble) & 1) << (bit))
#define SECOND_HIGH(bit, nibble, high, low, second) (((second) >> (nibble) & 1) << (bit))
#define FOUR(RULE, n)                                                                              \
    RULES(RULE, n), RULES(RULE, (n) + 1), RULES(RULE, (n) + 2), RULES(RULE, (n) + 3)
#define TABLE(RULE) {FOUR(RULE, 0), FOUR(RULE, 4), FOUR(RULE, 8), FOUR(RULE, 12)}

static const uint8_t by_first_high[16] = TABLE(FIRST_HIGH);
static const uint8_t by_first_low[16] = TABLE(FIRST_LOW);
static const uint8_t by_second_high[16] = TABLE(SECOND_HIGH);

static inline __m256i load(const uint8_t *bytes) {
    return _mm256_loadu_si256((const void *)bytes);
}

static inline __m256i look_up(const uint8_t *table, __m256i nibbles) {
    return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)),
                               _mm256_and_si256(nibbles, _mm256_set1_epi8(0x0F)));
}

/* Returns a nonzero vector if any of the 32 bytes cannot follow the three bytes before it. */
static inline __m256i find_faults(const uint8_t *text) {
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
static bool is_utf8(const uint8_t *text, size_t size) {
    uint8_t start[3 + 32] = {0}, end[3 + 32] = {0};
    memcpy(start + 3, text, 32);
    __m256i faults = find_faults(start + 3);
    size_t i = 32;
    for (; size - i >= 32; i += 32) faults = _mm256_or_si256(faults, find_faults(text + i));
    memcpy(end, text + i - 3, 3 + size - i);
    faults = _mm256_or_si256(faults, find_faults(end + 3));
    return _mm256_testz_si256(faults, faults);
}

/* Only whole cache lines are streamed. Reading four places at once keeps more of them in flight. */
static void copy_past_cache(uint8_t *out, batten_bytes bytes) {
    const size_t line = 64, streams = 4;
    size_t start = BT_MIN(bytes.size, bt_align_up((uintptr_t)out, line) - (uintptr_t)out);
    size_t stride = (bytes.size - start) / (streams * line) * line, end = start + streams * stride;
    bt_copy(out, bytes.data, start);
    for (size_t first = start; first < start + stride; first += line) {
        for (size_t at = first; at < end; at += stride) {
            const __m256i *from = (const void *)(bytes.data + at);
            __m256i *to = (void *)(out + at);
            _mm256_stream_si256(to, _mm256_loadu_si256(from));
            _mm256_stream_si256(to + 1, _mm256_loadu_si256(from + 1));
        }
    }
    _mm_sfence();
    bt_copy(out + end, bytes.data + end, bytes.size - end);
}

const bt_kernels bt_avx2_kernels = {
    .is_utf8 = is_utf8,
    .hash_parts = hash_parts,
    .hash_update = hash_update,
    .copy_past_cache = copy_past_cache,
    .read_snappy_tags = bt_snappy_read_tags,
    .unpack32 = unpack32,
    .largest = largest,
    .gather = gather,
    .unsplit = unsplit,
    .key_range = key_range,
    .count_nans = count_nans,
    .expand_rle = expand_rle,
    .mask_at_least = mask_at_least,
    .count_bits = count_bits,
    .append_selected = append_selected,
    .store_ranks = store_ranks,
};

#endif
