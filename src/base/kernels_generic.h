/* Kernels in plain C, which each instruction set's file compiles for itself. That file first
 * defines three steps:
 *
 *   widen(packed, width)     Widens the low 8 numbers of `width` bits to a byte each.
 *   at_least(bytes, least)   Gives one bit for each of 64 bytes.
 *   extract(bits, mask)      Moves the bits that `mask` selects to the low end. */
#ifndef BT_BASE_KERNELS_GENERIC_H
#define BT_BASE_KERNELS_GENERIC_H

#include "base/kernels.h"

/* Inlined, since xxHash chooses its vector code when it is compiled. */
#ifdef __clang_analyzer__
#define XXH_STATIC_LINKING_ONLY
#else
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

static inline void hash_update(void *state, batten_bytes bytes) {
    if (bytes.size > 0) XXH3_64bits_update(state, bytes.data, bytes.size);
}

static inline uint64_t hash_parts(const batten_bytes *parts, size_t count, uint64_t seed) {
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset_withSeed(&state, seed);
    for (size_t i = 0; i < count; i++) hash_update(&state, parts[i]);
    return XXH3_64bits_digest(&state);
}

static inline void unpack32_generic(const uint8_t *packed, unsigned width, size_t groups,
                                    uint32_t *out) {
    uint64_t mask = (UINT64_C(1) << width) - 1;
    for (; groups > 0; groups--, packed += width, out += 8) {
        for (unsigned i = 0, bit = 0; i < 8; i++, bit += width) {
            out[i] = (uint32_t)(bt_load_u64(packed + bit / 8) >> bit % 8 & mask);
        }
    }
}

static inline uint32_t largest(const uint32_t *numbers, size_t count) {
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++) largest = BT_MAX(largest, numbers[i]);
    return largest;
}

BT_KERNEL void gather_each(size_t width, const uint8_t *restrict entries,
                           const uint32_t *restrict indices, size_t count, uint8_t *restrict out) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) memcpy(out + i * width, entries + indices[i] * width, width);
}

/* For a constant width, compilers turn this into byte shuffles. */
BT_KERNEL void unsplit_each(size_t width, const uint8_t *restrict streams, size_t count,
                            uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < width; k++) out[i * width + k] = streams[k * count + i];
    }
}

static inline void gather_generic(batten_bytes entries, size_t width, const uint32_t *indices,
                                  size_t count, uint8_t *out) {
    for (size_t i = 0; entries.size > 2 * BT_MIB && i < count; i++) {
        __builtin_prefetch(entries.data + indices[i] * width); /* So that cache misses overlap. */
    }
    BT_WITH_WIDTH(gather_each, width, entries.data, indices, count, out)
}

static inline void unsplit(const uint8_t *streams, size_t width, size_t count,
                           uint8_t *out){BT_WITH_WIDTH(unsplit_each, width, streams, count, out)}

#define RETURN_KEY_RANGE(type, load)                                                               \
    do {                                                                                           \
        type always = (type)rule.flip_always, if_negative = (type)rule.flip_if_negative;           \
        type least = (type)(INT64_MAX >> (64 - 8 * sizeof(type))), most = (type)~least;            \
        for (size_t i = 0; i < count; i++) {                                                       \
            type bits = load(numbers + i * sizeof(type));                                          \
            type key = (type)(bits ^ always ^ (bits >> (8 * sizeof(type) - 1) & if_negative));     \
            least = key < least ? key : least;                                                     \
            most = key > most ? key : most;                                                        \
        }                                                                                          \
        return (bt_key_range){least, most};                                                        \
    } while (0)

static inline bt_key_range
    key_range(const uint8_t *numbers, size_t count, size_t width, bt_key_rule rule) {
    if (width == sizeof(int16_t)) RETURN_KEY_RANGE(int16_t, bt_load_i16);
    if (width == sizeof(int32_t)) RETURN_KEY_RANGE(int32_t, bt_load_i32);
    RETURN_KEY_RANGE(int64_t, bt_load_i64);
}

/* A count as narrow as this lets the compiler keep it in a vector. */
static inline uint32_t count_nans(batten_bytes floats, size_t width) {
    uint32_t count = 0;
    if (width == sizeof(double)) {
        for (size_t at = 0; at < floats.size; at += sizeof(double)) {
            /* Adding the largest mantissa carries into the sign bit only for a NaN. */
            uint64_t magnitude = bt_load_u64(floats.data + at) & INT64_MAX;
            count += (uint32_t)((magnitude + (UINT64_MAX >> 12)) >> 63);
        }
    } else if (width == sizeof(float)) {
        for (size_t at = 0; at < floats.size; at += sizeof(float))
            count += (bt_load_i32(floats.data + at) & INT32_MAX) > BT_FLOAT_INFINITY;
    } else {
        for (size_t at = 0; at < floats.size; at += sizeof(int16_t))
            count += (bt_load_i16(floats.data + at) & INT16_MAX) > BT_HALF_INFINITY;
    }
    return count;
}

/* Widens whole groups, four at a time where the input has bytes to spare. */
BT_KERNEL void widen_groups(const bt_rle *runs, size_t count, uint8_t *out) {
    const uint8_t *from = runs->packed, *end = out + count;
    unsigned width = runs->width;
    for (out -= runs->phase; out < end && runs->end - from >= 32; out += 32) {
        for (size_t i = 0; i < 32; i += 8, from += width)
            bt_store_u64(out + i, widen(bt_load_u64(from), width));
    }
    for (size_t at = 0; out < end; out += 8, at += width) {
        uint64_t packed = 0;
        memcpy(&packed, from + at, BT_MIN((size_t)(runs->end - from) - at, width));
        bt_store_u64(out, widen(packed, width));
    }
}

static inline bool expand_rle(bt_rle *stream, size_t count, uint8_t *out) {
    bt_rle runs = *stream; /* Stores of bytes could alias the original. */
    for (const uint8_t *end = out + count; out < end;) {
        if (!bt_rle_ready(&runs)) return false;
        size_t taken = BT_MIN(runs.left, (size_t)(end - out));
        if (runs.packed) {
            widen_groups(&runs, taken, out);
        } else if (taken <= 32) {
            memset(out, (int)runs.value, 32);
        } else {
            memset(out, (int)runs.value, taken);
        }
        bt_rle_advance(&runs, taken);
        out += taken;
    }
    *stream = runs;
    return true;
}

static inline void mask_at_least(const uint8_t *bytes, size_t words, uint8_t least, uint64_t *out) {
    for (size_t i = 0; i < words; i++) out[i] = at_least(bytes + 64 * i, least);
}

static inline size_t count_bits(const uint64_t *bits, size_t words) {
    size_t total = 0;
    for (size_t i = 0; i < words; i++) total += (size_t)__builtin_popcountll(bits[i]);
    return total;
}

static inline void append_selected(const uint64_t *bits, const uint64_t *mask, size_t words,
                                   uint8_t *bitmap, size_t length) {
    for (size_t i = 0; i < words; length += (size_t)__builtin_popcountll(mask[i++])) {
        uint8_t *first = bitmap + length / 8;
        unsigned shift = length % 8;
        uint64_t kept = shift > 0 ? *first & ((1U << shift) - 1) : 0,
                 added = extract(bits[i], mask[i]);
        bt_store_u64(first, kept | added << shift);
        first[8] = (uint8_t)(added >> 1 >> (63 - shift));
    }
}

/* Stores six at a time whatever their number, because a loop that ends at random is mispredicted.
 * The surplus is overwritten by the next word's ranks. */
BT_KERNEL void store_ranks_each(size_t width, const uint64_t *bits, const uint64_t *mask,
                                size_t words, int64_t base, uint8_t *out) {
    for (size_t i = 0; i < words; i++) {
        uint64_t places = mask[i], counted = bits[i];
        uint8_t *end = out + (size_t)__builtin_popcountll(places) * width;
        for (; out < end; out += 6 * width) {
            for (int64_t k = 0; k < 6; k++, places &= places - 1) {
                uint64_t below = ~places & (places - 1);
                int64_t rank = base + __builtin_popcountll(counted & below);
                if (width == 4) {
                    bt_store_i32(out + 4 * k, (int32_t)rank);
                } else {
                    bt_store_i64(out + 8 * k, rank);
                }
            }
        }
        out = end;
        base += __builtin_popcountll(counted);
    }
}

static inline void store_ranks(const uint64_t *bits, const uint64_t *mask, size_t words,
                               int64_t base, size_t width, uint8_t *out) {
    if (width == 4) {
        store_ranks_each(4, bits, mask, words, base, out);
    } else {
        store_ranks_each(8, bits, mask, words, base, out);
    }
}

#endif
