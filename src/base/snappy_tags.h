/* What each byte of a Snappy stream would mean if it were a tag. codec/snappy.c has the format, and
 * uses this. It is here because the kernels compile it for each instruction set. */
#ifndef BT_BASE_SNAPPY_TAGS_H
#define BT_BASE_SNAPPY_TAGS_H

#include "base/bytes.h"

enum { BT_SNAPPY_LITERAL, BT_SNAPPY_COPY_1, BT_SNAPPY_COPY_2, BT_SNAPPY_COPY_4 };
enum { BT_SNAPPY_WINDOW = 1024, BT_SNAPPY_UNUSUAL = 255 };

typedef struct bt_snappy_tags {
    uint16_t next[BT_SNAPPY_WINDOW];   /* Where the following tag lies. */
    uint16_t offset[BT_SNAPPY_WINDOW]; /* 0 for a literal. */
    /* BT_SNAPPY_UNUSUAL for a copy with a 4-byte offset, or with one that is less than its length.
     * For a literal whose length follows its tag, it is over 60 and `next` is wrong. */
    uint8_t length[BT_SNAPPY_WINDOW];
} bt_snappy_tags;

/* Reads two bytes beyond `count`. It uses masks and no branches, so that it is vectorized. */
static inline void bt_snappy_read_tags(const uint8_t *restrict in, size_t count,
                                       bt_snappy_tags *restrict out) {
    uint16_t at = 0;
    for (size_t i = 0; i < count; i++, at++) {
        uint8_t tag = in[i], kind = tag % 4, tagged_length = tag / 4 + 1;
        uint8_t is_copy = (uint8_t)-(kind != BT_SNAPPY_LITERAL);
        uint8_t is_short = (uint8_t)-(kind == BT_SNAPPY_COPY_1);
        uint8_t length = (uint8_t)((is_short & (tag / 4 % 8 + 4)) | (~is_short & tagged_length));
        uint8_t low = is_copy & in[i + 1];
        uint8_t high = (uint8_t)(is_copy & ((is_short & tag / 32) | (~is_short & in[i + 2])));
        uint8_t overlaps = is_copy & (uint8_t)-(high == 0) & (uint8_t)-(low < length);
        out->length[i] = length | overlaps | (uint8_t)-(kind == BT_SNAPPY_COPY_4);
        out->offset[i] = (uint16_t)(low | high << 8);
        out->next[i] = (uint16_t)(at + (uint8_t)(1 + (kind | (~is_copy & tagged_length))));
    }
}

#endif
