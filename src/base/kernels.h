/* The inner loops that gain from vector instructions, with one table for each instruction set.
 *
 * kernels_generic.h has the loops that a compiler can vectorize by itself. kernels_portable.c and
 * kernels_avx2.c each compile those for their own instruction set, and add hand-written ones. Both
 * give the same results, and bt_cpu_kernels() chooses between them. To add a kernel, add a member
 * here and a line to each table. */
#ifndef BT_BASE_KERNELS_H
#define BT_BASE_KERNELS_H

#include "base/rle.h"
#include "base/snappy_tags.h"

#define BT_KERNEL static inline __attribute__((always_inline))

/* Calls `body(width, ...)` with a constant width where that is a common one. */
#define BT_WITH_WIDTH(body, width, ...)                                                            \
    switch (width) {                                                                               \
    case 1: body(1, __VA_ARGS__); break;                                                           \
    case 2: body(2, __VA_ARGS__); break;                                                           \
    case 4: body(4, __VA_ARGS__); break;                                                           \
    case 8: body(8, __VA_ARGS__); break;                                                           \
    case 16: body(16, __VA_ARGS__); break;                                                         \
    default: body(width, __VA_ARGS__);                                                             \
    }

/* unpack32() may read this far beyond the groups that it unpacks. */
enum { BT_UNPACK_MARGIN = 16 };

/* The bits of an infinity. Any greater magnitude is a NaN. */
enum { BT_HALF_INFINITY = 0x7C00, BT_FLOAT_INFINITY = 0x7F800000 };

/* Maps the bits of a number to a signed key that orders as the number does. */
typedef struct bt_key_rule {
    int64_t flip_always, flip_if_negative;
} bt_key_rule;

typedef struct bt_key_range {
    int64_t least, most;
} bt_key_range;

typedef struct bt_kernels {
    /* Whether 32 or more bytes are well-formed UTF-8. */
    bool (*is_utf8)(const uint8_t *text, size_t size);
    /* XXH3 of the parts' concatenation. */
    uint64_t (*hash_parts)(const batten_bytes *parts, size_t count, uint64_t seed);

    /* Adds bytes to an XXH3_state_t. */
    void (*hash_update)(void *state, batten_bytes bytes);

    /* Copies with non-temporal stores where the processor has them. Those do not read the target
     * first, and leave it out of the cache. */
    void (*copy_past_cache)(uint8_t *out, batten_bytes bytes);

    void (*read_snappy_tags)(const uint8_t *in, size_t count, bt_snappy_tags *out);

    /* Unpacks groups of 8 numbers of 1 to 32 bits, least significant bit first. */
    void (*unpack32)(const uint8_t *packed, unsigned width, size_t groups, uint32_t *out);
    /* 0 if there are none. */
    uint32_t (*largest)(const uint32_t *numbers, size_t count);
    /* Copies the entry, of `width` bytes, at each index. The caller has checked the indices. */
    void (*gather)(batten_bytes entries, size_t width, const uint32_t *indices, size_t count,
                   uint8_t *out);
    /* Undoes BYTE_STREAM_SPLIT: `width` streams of `count` bytes become `count` values. */
    void (*unsplit)(const uint8_t *streams, size_t width, size_t count, uint8_t *out);
    /* The least and greatest key of one or more numbers of 2, 4 or 8 bytes. */
    bt_key_range (*key_range)(const uint8_t *numbers, size_t count, size_t width, bt_key_rule rule);
    /* Counts the NaNs among fewer than 2^32 floats of 2, 4 or 8 bytes. */
    uint32_t (*count_nans)(batten_bytes floats, size_t width);

    /* Reads `count` numbers of up to 8 bits, a byte for each. It may write 8 bytes before `out` and
     * 32 beyond its end. Returns false if there are too few. */
    bool (*expand_rle)(bt_rle *runs, size_t count, uint8_t *out);

    /* The rest work on bitmaps of `words` 64-bit words. */

    /* Sets one bit for each of the bytes that is at least `least`. */
    void (*mask_at_least)(const uint8_t *bytes, size_t words, uint8_t least, uint64_t *out);
    size_t (*count_bits)(const uint64_t *bits, size_t words);
    /* Appends the `bits` that `mask` selects to a bitmap of `length` bits, which needs a margin. */
    void (*append_selected)(const uint64_t *bits, const uint64_t *mask, size_t words,
                            uint8_t *bitmap, size_t length);
    /* For each bit of `mask`, stores `base` plus the number of `bits` that are set before it, as an
     * integer of 4 or 8 bytes. It may store five more. */
    void (*store_ranks)(const uint64_t *bits, const uint64_t *mask, size_t words, int64_t base,
                        size_t width, uint8_t *out);
} bt_kernels;

extern const bt_kernels bt_portable_kernels, bt_avx2_kernels;

#endif
