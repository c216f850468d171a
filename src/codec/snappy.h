/* Decoding Snappy. Its library cannot stop after the first bytes of a page, which taking a row
 * needs. Distributions also build it without its vector copies: Debian's calls memmove for every
 * element, which took over half the time of reading a typical table. */
#ifndef BT_CODEC_SNAPPY_H
#define BT_CODEC_SNAPPY_H

#include "batten/base.h"

/* Gives exactly `size` bytes: all that `packed` holds if `is_whole`, and else its first ones. */
bool bt_snappy_decode(batten_bytes packed, uint8_t *out, size_t size, bool is_whole);

#endif
