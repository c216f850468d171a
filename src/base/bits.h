/* Bitmaps, least significant bit first. Nothing here touches a byte outside the given range. */
#ifndef BT_BASE_BITS_H
#define BT_BASE_BITS_H

#include "batten/base.h"

static inline size_t bt_bitmap_size(int64_t bits) {
    return ((size_t)bits + 7) / 8;
}

static inline bool bt_bit(const uint8_t *bitmap, int64_t index) {
    return (bitmap[index >> 3] >> (index & 7)) & 1;
}

static inline void bt_bit_set(uint8_t *bitmap, int64_t index, bool value) {
    unsigned shift = (unsigned)index & 7;
    bitmap[index >> 3] =
        (uint8_t)((bitmap[index >> 3] & ~(1U << shift)) | (unsigned)value << shift);
}

int64_t bt_bits_count(const uint8_t *bitmap, int64_t start, int64_t count);
/* How many bits from `start` on, up to `limit`, equal `value`. */
int64_t bt_bits_run(const uint8_t *bitmap, int64_t start, int64_t limit, bool value);
void bt_bits_fill(uint8_t *bitmap, int64_t start, int64_t count, bool value);
void bt_bits_copy(uint8_t *to, int64_t to_start, const uint8_t *from, int64_t from_start,
                  int64_t count);

#endif
