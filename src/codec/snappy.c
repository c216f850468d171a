/* After its plain size, a block is a series of elements. The low two bits of an element's first
 * byte, its tag, say whether it is a literal, or a copy of earlier output with an offset of 1, 2 or
 * 4 more bytes. */
#include "codec/snappy.h"

#include "base/bytes.h"

enum { LITERAL, COPY_1, COPY_2, COPY_4 };
enum {
    LONGEST_TAGGED_LITERAL = 60, /* A longer one has its length after the tag. */
    LONGEST_COPY = 64,
    /* The quick loop moves whole vectors, so it stops this far from either end. */
    MARGIN = LONGEST_COPY + 16
};

typedef struct decoder {
    const uint8_t *in, *in_end;
    uint8_t *out_start, *out, *out_end;
    bool is_whole;
} decoder;

/* For each tag, the length and above it the offset's high bits; 0 if the quick loop leaves it. */
#define ENTRY(tag)                                                                                 \
    ((tag) % 4 == COPY_1 ? 4 + (tag) / 4 % 8 + (tag) / 32 * 256                                    \
     : (tag) % 4 == COPY_2                                                                         \
         ? (tag) / 4 + 1                                                                           \
         : ((tag) % 4 == LITERAL && (tag) / 4 < LONGEST_TAGGED_LITERAL) * ((tag) / 4 + 1))
#define ENTRIES_4(tag) ENTRY(tag), ENTRY((tag) + 1), ENTRY((tag) + 2), ENTRY((tag) + 3)
#define ENTRIES_16(tag)                                                                            \
    ENTRIES_4(tag), ENTRIES_4((tag) + 4), ENTRIES_4((tag) + 8), ENTRIES_4((tag) + 12)
#define ENTRIES_64(tag)                                                                            \
    ENTRIES_16(tag), ENTRIES_16((tag) + 16), ENTRIES_16((tag) + 32), ENTRIES_16((tag) + 48)
static const uint16_t entries[256] = {ENTRIES_64(0), ENTRIES_64(64), ENTRIES_64(128),
                                      ENTRIES_64(192)};

/* A copy that overlaps its own output repeats a pattern. It may write 16 bytes too many. */
static inline void repeat_pattern(uint8_t *out, size_t offset, size_t length) {
    const uint8_t *from = out - offset, *end = out + length;
    for (; out - from < 8 && out < end; out += out - from) memmove(out, from, 8);
    for (; out < end; out += 8, from += 8) memcpy(out, from, 8);
}

/* Literals and copies alternate at random, so both take one path, chosen by masks. */
static void decode_quickly(decoder *state) {
    if (state->in_end - state->in <= MARGIN || state->out_end - state->out <= MARGIN) return;
    const uint8_t *in = state->in, *in_stop = state->in_end - MARGIN;
    uint8_t *out = state->out, *out_start = state->out_start, *out_stop = state->out_end - MARGIN;
    for (size_t tag = *in; in < in_stop && out < out_stop;) {
        size_t kind = tag & 3, entry = entries[tag], length = entry & 0xFF;
        size_t offset =
            (entry & 0x700) | (bt_load_u16(in + 1) & (UINT64_C(0xFFFF00FF0000) >> 16 * kind));
        size_t is_literal = 0 - (size_t)(kind == LITERAL);
        if (__builtin_expect(length == 0 || offset > (size_t)(out - out_start), 0)) break;
        const uint8_t *from = kind == LITERAL ? in + 1 : out - offset;
        if (__builtin_expect((offset | is_literal) < length, 0)) {
            if (offset == 0) break;
            repeat_pattern(out, offset, length);
        } else {
            memmove(out, from, 16);
            if (length > 16) {
                for (size_t i = 16; i < LONGEST_COPY; i += 16) memmove(out + i, from + i, 16);
            }
        }
        out += length;
        /* Loading both candidates early shortens the chain from one tag to the next. */
        const uint8_t *after_literal = in + 2 + (tag >> 2), *after_copy = in + 1 + kind;
        size_t tag_after_literal = *after_literal, tag_after_copy = *after_copy;
        tag = tag_after_copy ^ ((tag_after_copy ^ tag_after_literal) & is_literal);
        in = after_copy + ((size_t)(after_literal - after_copy) & is_literal);
    }
    state->in = in;
    state->out = out;
}

static bool take_number(decoder *state, size_t size, size_t *out) {
    if (size > (size_t)(state->in_end - state->in)) return false;
    *out = 0;
    for (size_t i = 0; i < size; i++) *out |= (size_t)*state->in++ << 8 * i;
    return true;
}

/* Any one element, touching no byte beyond it. */
static bool decode_carefully(decoder *state) {
    size_t tag, offset = 0, room = (size_t)(state->out_end - state->out);
    if (!take_number(state, 1, &tag)) return false;
    size_t kind = tag & 3, length = (tag >> 2) + 1;
    if (kind != LITERAL) {
        if (!take_number(state, kind == COPY_4 ? 4 : kind, &offset)) return false;
        if (kind == COPY_1) {
            length = entries[tag] & 0xFF;
            offset |= entries[tag] & 0x700;
        }
        if (offset == 0 || offset > (size_t)(state->out - state->out_start)) return false;
    } else if (length > LONGEST_TAGGED_LITERAL) {
        if (!take_number(state, length - LONGEST_TAGGED_LITERAL, &length)) return false;
        length++;
    }
    if (length > room && state->is_whole) return false;
    length = BT_MIN(length, room);
    if (kind == LITERAL) {
        if (length > (size_t)(state->in_end - state->in)) return false;
        memcpy(state->out, state->in, length);
        state->in += length;
    } else {
        const uint8_t *from = state->out - offset;
        for (size_t i = 0; i < length; i++) state->out[i] = from[i];
    }
    state->out += length;
    return true;
}

bool bt_snappy_decode(batten_bytes packed, uint8_t *out, size_t size, bool is_whole) {
    decoder state = {packed.data, packed.data + packed.size, out, out, out + size, is_whole};
    size_t stated = 0, byte = 0x80;
    for (unsigned shift = 0; byte >= 0x80; shift += 7) {
        if (shift > 28 || !take_number(&state, 1, &byte)) return false;
        stated |= (byte & 0x7F) << shift;
    }
    if (is_whole ? stated != size : stated < size) return false;
    while (state.out < state.out_end) {
        decode_quickly(&state);
        if (!decode_carefully(&state)) return false;
    }
    return !is_whole || state.in == state.in_end;
}
