#include "parquet/read/kernels.h"

#include "base/bits.h"
#include "base/cpu.h"

#if BT_HAS_AVX2_KERNELS
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

/* Calls `body(width, ...)` with a constant width where that is a common one. */
#define WITH_WIDTH(body, width, ...)                                                               \
    switch (width) {                                                                               \
    case 1: body(1, __VA_ARGS__); break;                                                           \
    case 2: body(2, __VA_ARGS__); break;                                                           \
    case 4: body(4, __VA_ARGS__); break;                                                           \
    case 8: body(8, __VA_ARGS__); break;                                                           \
    case 16: body(16, __VA_ARGS__); break;                                                         \
    default: body(width, __VA_ARGS__);                                                             \
    }

/* Unpacking a group of 8 numbers may read this far beyond it. */
enum { UNPACK_MARGIN = 16 };

/* How many of the first `groups` have that margin after them. */
static size_t safe_groups(batten_bytes packed, unsigned width, size_t groups) {
    if (packed.size >= groups * width + UNPACK_MARGIN) return groups;
    return packed.size > UNPACK_MARGIN ? (packed.size - UNPACK_MARGIN) / width : 0;
}

static void copy_group(batten_bytes packed, unsigned width, size_t group, uint8_t *out) {
    size_t start = BT_MIN(group * width, packed.size);
    memset(out, 0, width + UNPACK_MARGIN);
    bt_copy(out, packed.data + start, BT_MIN(width, packed.size - start));
}

static void unpack32_portable(const uint8_t *packed, unsigned width, size_t groups, uint32_t *out) {
    uint64_t mask = (UINT64_C(1) << width) - 1;
    for (; groups > 0; groups--, packed += width, out += 8) {
        for (unsigned i = 0, bit = 0; i < 8; i++, bit += width) {
            out[i] = (uint32_t)(bt_load_u64(packed + bit / 8) >> bit % 8 & mask);
        }
    }
}

static void unpack64_groups(const uint8_t *packed, unsigned width, size_t groups, uint64_t *out) {
    uint64_t mask = UINT64_MAX >> (64 - width);
    for (; groups > 0; groups--, packed += width, out += 8) {
        for (unsigned i = 0, bit = 0; i < 8; i++, bit += width) {
            uint64_t number = bt_load_u64(packed + bit / 8) >> bit % 8;
            if (width > 56) number |= (uint64_t)packed[bit / 8 + 8] << 1 << (63 - bit % 8);
            out[i] = number & mask;
        }
    }
}

INLINE uint32_t largest_of(const uint32_t *numbers, size_t count) {
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++) largest = BT_MAX(largest, numbers[i]);
    return largest;
}

INLINE void gather_each(size_t width, const uint8_t *restrict entries,
                        const uint32_t *restrict indices, size_t count, uint8_t *restrict out) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) memcpy(out + i * width, entries + indices[i] * width, width);
}

/* For a constant width, compilers turn this into byte shuffles. */
INLINE void unsplit_each(size_t width, const uint8_t *restrict streams, size_t count,
                         uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < width; k++) out[i * width + k] = streams[k * count + i];
    }
}

#if BT_HAS_AVX2_KERNELS

/* With its shift of up to 7 bits, such a number lies within 4 bytes. */
enum { WIDEST_SHUFFLED = 25 };

/* Each half of the vector loads the bytes of four numbers, and shuffles them into its lanes. */
BT_TARGET_AVX2 static void unpack32_avx2(const uint8_t *packed, unsigned width, size_t groups,
                                         uint32_t *out) {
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

BT_TARGET_AVX2 static uint32_t largest_avx2(const uint32_t *numbers, size_t count) {
    return largest_of(numbers, count);
}

/* A dictionary that fits a vector is gathered by permuting it. For larger ones, AVX2's gather
 * instruction measured slower than single loads. Returns how many it did. */
BT_TARGET_AVX2 static size_t gather_avx2(batten_bytes entries, size_t width,
                                         const uint32_t *indices, size_t count, uint8_t *out) {
    __m256i table = _mm256_setzero_si256();
    memcpy(&table, entries.data, entries.size);
    size_t i = 0;
    for (; width == 4 && i + 8 <= count; i += 8) {
        __m256i picks = _mm256_loadu_si256((const void *)(indices + i));
        _mm256_storeu_si256((void *)(out + 4 * i), _mm256_permutevar8x32_epi32(table, picks));
    }
    for (; width == 8 && i + 4 <= count; i += 4) {
        __m256i picks = _mm256_cvtepu32_epi64(_mm_loadu_si128((const void *)(indices + i)));
        __m256i halves = _mm256_or_si256(_mm256_slli_epi64(picks, 1), _mm256_slli_epi64(picks, 33));
        halves = _mm256_or_si256(halves, _mm256_set1_epi64x(INT64_C(1) << 32));
        _mm256_storeu_si256((void *)(out + 8 * i), _mm256_permutevar8x32_epi32(table, halves));
    }
    return i;
}

BT_TARGET_AVX2 static void unsplit_avx2(const uint8_t *streams, size_t width, size_t count,
                                        uint8_t *out) {
    WITH_WIDTH(unsplit_each, width, streams, count, out)
}

#endif

static void unpack32_groups(const uint8_t *packed, unsigned width, size_t groups, uint32_t *out) {
#if BT_HAS_AVX2_KERNELS
    if (width <= WIDEST_SHUFFLED && bt_cpu_has_avx2()) {
        unpack32_avx2(packed, width, groups, out);
        return;
    }
#endif
    unpack32_portable(packed, width, groups, out);
}

void bt_pq_unpack32(batten_bytes packed, unsigned width, size_t count, uint32_t *out) {
    if (width == 0) {
        memset(out, 0, count * sizeof *out);
        return;
    }
    size_t groups = (count + 7) / 8, safe = safe_groups(packed, width, groups);
    unpack32_groups(packed.data, width, safe, out);
    for (size_t group = safe; group < groups; group++) {
        uint8_t padded[32 + UNPACK_MARGIN];
        copy_group(packed, width, group, padded);
        unpack32_portable(padded, width, 1, out + 8 * group);
    }
}

void bt_pq_unpack64(batten_bytes packed, unsigned width, size_t count, uint64_t *out) {
    if (width == 0) {
        memset(out, 0, count * sizeof *out);
        return;
    }
    size_t groups = (count + 7) / 8, safe = safe_groups(packed, width, groups);
    unpack64_groups(packed.data, width, safe, out);
    for (size_t group = safe; group < groups; group++) {
        uint8_t padded[64 + UNPACK_MARGIN];
        copy_group(packed, width, group, padded);
        unpack64_groups(padded, width, 1, out + 8 * group);
    }
}

uint32_t bt_pq_largest(const uint32_t *numbers, size_t count) {
#if BT_HAS_AVX2_KERNELS
    if (bt_cpu_has_avx2()) return largest_avx2(numbers, count);
#endif
    return largest_of(numbers, count);
}

void bt_pq_gather(batten_bytes entries, size_t width, const uint32_t *indices, size_t count,
                  uint8_t *out) {
    size_t done = 0;
    for (size_t i = 0; entries.size > 2 * BT_MIB && i < count; i++) {
        __builtin_prefetch(entries.data + indices[i] * width); /* So that cache misses overlap. */
    }
#if BT_HAS_AVX2_KERNELS
    if (entries.size <= 32 && bt_cpu_has_avx2())
        done = gather_avx2(entries, width, indices, count, out);
#endif
    WITH_WIDTH(gather_each, width, entries.data, indices + done, count - done, out + done * width)
}

void bt_pq_unsplit(const uint8_t *streams, size_t width, size_t count, uint8_t *out) {
#if BT_HAS_AVX2_KERNELS
    if (bt_cpu_has_avx2()) {
        unsplit_avx2(streams, width, count, out);
        return;
    }
#endif
    WITH_WIDTH(unsplit_each, width, streams, count, out)
}

void bt_pq_pack_bits(const uint8_t *bytes, size_t count, uint8_t *bitmap) {
    size_t i = 0;
    /* The product gathers the low bit of each byte in its top byte. */
    for (; i + 8 <= count; i += 8) {
        bitmap[i / 8] = (uint8_t)(bt_load_u64(bytes + i) * 0x0102040810204080 >> 56);
    }
    if (i < count) bitmap[i / 8] = 0;
    for (; i < count; i++) bt_bit_set(bitmap, (int64_t)i, bytes[i]);
}

void bt_pq_unpack_bits(const uint8_t *bitmap, size_t count, uint8_t *bytes) {
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        uint64_t own_bits = bitmap[i / 8] * UINT64_C(0x0101010101010101) & 0x8040201008040201;
        bt_store_u64(bytes + i, (own_bits + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101);
    }
    for (; i < count; i++) bytes[i] = bt_bit(bitmap, (int64_t)i);
}

/* From the back, so that no value is overwritten before it has moved. */
INLINE void spread_each(size_t width, uint8_t *values, bt_pq_slots slots) {
    for (size_t slot = slots.count, from = slots.present; slot > from;) {
        slot--;
        bool is_valid = bt_bit(slots.validity, slots.start + (int64_t)slot);
        from -= is_valid;
        if (width <= 8) { /* With no branch to mispredict. */
            uint64_t value = 0;
            memcpy(&value, values + from * width, BT_MIN(width, sizeof value));
            value &= 0 - (uint64_t)is_valid;
            memcpy(values + slot * width, &value, BT_MIN(width, sizeof value));
        } else if (is_valid) {
            memcpy(values + slot * width, values + from * width, width);
        } else {
            memset(values + slot * width, 0, width);
        }
    }
}

void bt_pq_spread(uint8_t *values, size_t width, bt_pq_slots slots) {
    if (slots.present == 0) {
        memset(values, 0, slots.count * width);
        return;
    }
    WITH_WIDTH(spread_each, width, values, slots)
}

void bt_pq_spread_offsets(uint32_t *offsets, bt_pq_slots slots) {
    for (size_t slot = slots.count, from = slots.present; slot > from; slot--) {
        offsets[slot] = offsets[from];
        from -= bt_bit(slots.validity, slots.start + (int64_t)slot - 1);
    }
}
