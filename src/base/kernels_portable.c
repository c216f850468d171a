/* The kernels for any processor. */
#include "base/kernels.h"
#include "base/utf8.h"

static inline uint64_t widen(uint64_t packed, unsigned width) {
    uint64_t four = (UINT64_C(1) << 4 * width) - 1;
    uint64_t two = ((UINT64_C(1) << 2 * width) - 1) * 0x0000000100000001;
    uint64_t one = ((UINT64_C(1) << width) - 1) * 0x0001000100010001;
    packed = (packed & four) | (packed >> 4 * width & four) << 32;
    packed = (packed & two) | (packed >> 2 * width & two) << 16;
    return (packed & one) | (packed >> width & one) << 8;
}

static inline uint64_t at_least(const uint8_t *bytes, uint8_t least) {
    uint8_t flags[64];
    for (size_t i = 0; i < 64; i++) flags[i] = bytes[i] >= least;
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 8) {
        bits |= bt_load_u64(flags + i) * 0x0102040810204080 >> 56 << i;
    }
    return bits;
}

static inline uint64_t extract(uint64_t bits, uint64_t mask) {
    if (mask == UINT64_MAX) return bits;
    uint64_t kept = 0;
    for (unsigned i = 0; mask != 0; i++, mask &= mask - 1) {
        kept |= (bits >> __builtin_ctzll(mask) & 1) << i;
    }
    return kept;
}

#include "base/kernels_generic.h"

static void copy_past_cache(uint8_t *out, batten_bytes bytes) {
    bt_copy(out, bytes.data, bytes.size);
}

const bt_kernels bt_portable_kernels = {
    .is_utf8 = bt_utf8_is_valid_scalar,
    .hash_parts = hash_parts,
    .hash_update = hash_update,
    .copy_past_cache = copy_past_cache,
    .read_snappy_tags = bt_snappy_read_tags,
    .unpack32 = unpack32_generic,
    .largest = largest,
    .gather = gather_generic,
    .unsplit = unsplit,
    .key_range = key_range,
    .count_nans = count_nans,
    .expand_rle = expand_rle,
    .mask_at_least = mask_at_least,
    .count_bits = count_bits,
    .append_selected = append_selected,
    .store_ranks = store_ranks,
};
