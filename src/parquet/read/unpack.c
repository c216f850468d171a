#include "parquet/read/unpack.h"

#include "base/bits.h"
#include "base/cpu.h"

/* How many of the first `groups` have BT_UNPACK_MARGIN bytes after them. */
static size_t safe_groups(batten_bytes packed, unsigned width, size_t groups) {
    if (packed.size >= groups * width + BT_UNPACK_MARGIN) return groups;
    return packed.size > BT_UNPACK_MARGIN ? (packed.size - BT_UNPACK_MARGIN) / width : 0;
}

static void copy_group(batten_bytes packed, unsigned width, size_t group, uint8_t *out) {
    size_t start = BT_MIN(group * width, packed.size);
    memset(out, 0, width + BT_UNPACK_MARGIN);
    bt_copy(out, packed.data + start, BT_MIN(width, packed.size - start));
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

void bt_pq_unpack32(batten_bytes packed, unsigned width, size_t count, uint32_t *out) {
    if (width == 0) {
        memset(out, 0, count * sizeof *out);
        return;
    }
    size_t groups = (count + 7) / 8, safe = safe_groups(packed, width, groups);
    bt_cpu_kernels()->unpack32(packed.data, width, safe, out);
    for (size_t group = safe; group < groups; group++) {
        uint8_t padded[32 + BT_UNPACK_MARGIN];
        copy_group(packed, width, group, padded);
        bt_cpu_kernels()->unpack32(padded, width, 1, out + 8 * group);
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
        uint8_t padded[64 + BT_UNPACK_MARGIN];
        copy_group(packed, width, group, padded);
        unpack64_groups(padded, width, 1, out + 8 * group);
    }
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
BT_KERNEL void spread_each(size_t width, uint8_t *values, bt_pq_slots slots) {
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
    BT_WITH_WIDTH(spread_each, width, values, slots)
}

void bt_pq_spread_offsets(uint32_t *offsets, bt_pq_slots slots) {
    for (size_t slot = slots.count, from = slots.present; slot > from; slot--) {
        offsets[slot] = offsets[from];
        from -= bt_bit(slots.validity, slots.start + (int64_t)slot - 1);
    }
}
