/* Unpacking bits, and spreading values out around their nulls. */
#ifndef BT_PARQUET_READ_UNPACK_H
#define BT_PARQUET_READ_UNPACK_H

#include "base/bytes.h"

/* Both unpack `count` numbers of `width` bits, least significant first, and may write up to the
 * next multiple of 8. They are fastest where `packed` goes on beyond those numbers, and take bytes
 * beyond its end as zeros. */
void bt_pq_unpack32(batten_bytes packed, unsigned width, size_t count, uint32_t *out);
void bt_pq_unpack64(batten_bytes packed, unsigned width, size_t count, uint64_t *out);

/* Packs bytes that are 0 or 1 into a bitmap, and back. */
void bt_pq_pack_bits(const uint8_t *bytes, size_t count, uint8_t *bitmap);
void bt_pq_unpack_bits(const uint8_t *bitmap, size_t count, uint8_t *bytes);

/* Which of `count` slots hold a value: `present` of them do, by the bits from `start` on. */
typedef struct bt_pq_slots {
    const uint8_t *validity;
    int64_t start;
    size_t count, present;
} bt_pq_slots;

/* Moves values that lie side by side to their slots, and zeroes the others. */
void bt_pq_spread(uint8_t *values, size_t width, bt_pq_slots slots);
/* The same for offsets, of which the first stays. The other slots become empty. */
void bt_pq_spread_offsets(uint32_t *offsets, bt_pq_slots slots);

#endif
