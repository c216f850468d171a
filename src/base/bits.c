#include "base/bits.h"

#include "base/bytes.h"

/* The 64 bits from `start` on, which must all exist. */
static uint64_t load_word(const uint8_t *bitmap, int64_t start) {
    const uint8_t *first = bitmap + (start >> 3);
    unsigned shift = (unsigned)start & 7;
    uint64_t word = bt_load_u64(first);
    return shift == 0 ? word : word >> shift | (uint64_t)first[8] << (64 - shift);
}

int64_t bt_bits_count(const uint8_t *bitmap, int64_t start, int64_t count) {
    int64_t set = 0, i = 0;
    for (; count - i >= 64; i += 64) set += __builtin_popcountll(load_word(bitmap, start + i));
    for (; i < count; i++) set += bt_bit(bitmap, start + i);
    return set;
}

int64_t bt_bits_run(const uint8_t *bitmap, int64_t start, int64_t limit, bool value) {
    int64_t i = 0;
    for (; limit - i >= 64; i += 64) {
        uint64_t different = load_word(bitmap, start + i) ^ (value ? UINT64_MAX : 0);
        if (different != 0) return i + __builtin_ctzll(different);
    }
    while (i < limit && bt_bit(bitmap, start + i) == value) i++;
    return i;
}

void bt_bits_fill(uint8_t *bitmap, int64_t start, int64_t count, bool value) {
    int64_t end = start + count;
    for (; start < end && (start & 7) != 0; start++) bt_bit_set(bitmap, start, value);
    int64_t bytes = (end - start) / 8;
    if (bytes > 0) memset(bitmap + start / 8, value ? 0xFF : 0, (size_t)bytes);
    for (start += 8 * bytes; start < end; start++) bt_bit_set(bitmap, start, value);
}

void bt_bits_copy(uint8_t *to, int64_t to_start, const uint8_t *from, int64_t from_start,
                  int64_t count) {
    int64_t i = 0;
    for (; i < count && ((to_start + i) & 7) != 0; i++) {
        bt_bit_set(to, to_start + i, bt_bit(from, from_start + i));
    }
    for (; count - i >= 64; i += 64) {
        bt_store_u64(to + (to_start + i) / 8, load_word(from, from_start + i));
    }
    for (; i < count; i++) bt_bit_set(to, to_start + i, bt_bit(from, from_start + i));
}
