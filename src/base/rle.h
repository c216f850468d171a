/* Parquet's RLE encoding: runs that either repeat one number, or hold bit-packed groups of 8. */
#ifndef BT_BASE_RLE_H
#define BT_BASE_RLE_H

#include "base/bytes.h"

typedef struct bt_rle {
    const uint8_t *next, *end;
    unsigned width;        /* In bits, up to 32. */
    uint64_t left;         /* How many numbers the current run still has. */
    uint32_t value;        /* If the run repeats a number. */
    const uint8_t *packed; /* If it is bit-packed, its current group; else NULL. */
    unsigned phase;        /* How many of that group are used up. */
} bt_rle;

static inline bt_rle bt_rle_over(batten_bytes bytes, unsigned width) {
    return (bt_rle){bytes.data, bytes.data ? bytes.data + bytes.size : NULL, width};
}

/* Makes `left` positive. Returns false if the runs are used up or malformed. */
static inline __attribute__((always_inline)) bool bt_rle_ready(bt_rle *runs) {
    while (runs->left == 0) {
        const uint8_t *at = runs->next;
        uint64_t header = 0;
        for (unsigned shift = 0;; shift += 7) {
            if (at == runs->end || shift >= 64) return false;
            header |= (uint64_t)(*at & 0x7F) << shift;
            if (*at++ < 0x80) break;
        }
        if (header > UINT32_MAX) return false;
        size_t size = (header >> 1) * runs->width, available = (size_t)(runs->end - at);
        if (header & 1) {
            /* Some writers leave out the padding of their last group. */
            runs->left = size <= available ? (header >> 1) * 8 : available * 8 / runs->width;
            runs->packed = at;
            runs->phase = 0;
            runs->next = at + BT_MIN(size, available);
        } else {
            if (available * 8 < runs->width) return false;
            runs->value = 0;
            for (unsigned shift = 0; shift < runs->width; shift += 8)
                runs->value |= (uint32_t)*at++ << shift;
            runs->left = header >> 1;
            runs->packed = NULL;
            runs->next = at;
        }
    }
    return true;
}

/* Uses up `count` numbers of the current run. */
static inline void bt_rle_advance(bt_rle *runs, size_t count) {
    runs->left -= count;
    if (!runs->packed) return;
    runs->packed += (runs->phase + count) / 8 * runs->width;
    runs->phase = (unsigned)((runs->phase + count) % 8);
}

#endif
