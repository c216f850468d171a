/* Written from Snappy's format description.
 *
 * A block is its decoded size as a varint, and then elements. An element is a literal, or a copy of
 * earlier output, and its first byte is a tag:
 *
 *     tag        element  length                           offset back into the output
 *     LLLLLL 00  literal  L + 1; from L = 60, in the next L - 59 bytes
 *     OOOLLL 01  copy     L + 4                            O, above the next byte
 *     LLLLLL 10  copy     L + 1                            the next 2 bytes
 *     LLLLLL 11  copy     L + 1                            the next 4 bytes
 *
 * decode_element() takes any one element. decode_sequences() is a short cut for the usual ones. */
#include "codec/snappy.h"

#include "base/bytes.h"

enum { LITERAL, COPY_1, COPY_2, COPY_4 };
enum {
    LONGEST_TAGGED_LITERAL = 60,
    LONGEST_COPY = 64,
    STRIDE = 16, /* Moving this many bytes is one load and one store. */
    /* More than a literal and a copy can touch, when each is rounded up to whole strides. */
    MARGIN = 2 * LONGEST_COPY + STRIDE
};

typedef struct decoder {
    const uint8_t *in, *in_end;
    uint8_t *out_start, *out, *out_end;
    bool is_whole;
} decoder;

/* Moves whole strides, and at least one. What follows overwrites the excess. */
static inline void move_strides(uint8_t *to, const uint8_t *from, size_t length) {
    memmove(to, from, STRIDE);
    if (length <= STRIDE) return;
    for (size_t i = STRIDE; i < LONGEST_COPY; i += STRIDE) memmove(to + i, from + i, STRIDE);
}

/* A copy that is longer than its offset repeats the last `offset` bytes. Each round doubles the
 * repeated part, until that is long enough to be moved in strides. */
static inline void repeat(uint8_t *to, size_t offset, size_t length) {
    size_t done = 0;
    for (; offset < STRIDE && done < length; done += offset, offset *= 2)
        memmove(to + done, to + done - offset, STRIDE);
    for (; done < length; done += STRIDE) memcpy(to + done, to + done - offset, STRIDE);
}

static inline size_t choose(size_t mask, size_t if_ones, size_t if_zero) {
    return (if_ones & mask) | (if_zero & ~mask);
}

/* Compressors seldom write two literals in a row, so this reads the stream as LZ4 reads its own: as
 * sequences of a literal, which may be empty, and then a copy. It also borrows LZ4's "wild copy",
 * which moves too many bytes rather than count them, and so stops a margin before either end. It
 * stops too at any element that is rare or wrong. */
static void decode_sequences(decoder *state) {
    const uint8_t *in = state->in, *in_end = state->in_end, *out_start = state->out_start;
    uint8_t *out = state->out, *out_end = state->out_end;
    while (in_end - in >= MARGIN && out_end - out >= MARGIN) {
        size_t tag = *in;
        if (tag % 4 == LITERAL) {
            size_t length = tag / 4 + 1;
            if (length > LONGEST_TAGGED_LITERAL) break;
            move_strides(out, in + 1, length);
            out += length;
            in += 1 + length;
            tag = *in;
        }
        size_t kind = tag % 4;
        if (kind != COPY_1 && kind != COPY_2) break;
        /* Which of the two it is varies too much for a branch, so both are read and one is kept. */
        size_t is_short = kind - COPY_2; /* All ones, or zero. */
        size_t length = choose(is_short, tag / 4 % 8 + 4, tag / 4 + 1);
        size_t offset = choose(is_short, tag / 32 << 8 | in[1], bt_load_u16(in + 1));
        if (offset == 0 || offset > (size_t)(out - out_start)) break;
        if (offset >= length) {
            move_strides(out, out - offset, length);
        } else {
            repeat(out, offset, length);
        }
        out += length;
        in += 1 + kind;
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

/* Touches no byte beyond the element. */
static bool decode_element(decoder *state) {
    size_t tag, offset = 0, room = (size_t)(state->out_end - state->out);
    if (!take_number(state, 1, &tag)) return false;
    size_t kind = tag % 4, length = tag / 4 + 1;
    if (kind != LITERAL) {
        if (!take_number(state, kind == COPY_4 ? 4 : kind, &offset)) return false;
        if (kind == COPY_1) {
            length = tag / 4 % 8 + 4;
            offset |= tag / 32 << 8;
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
        decode_sequences(&state);
        if (!decode_element(&state)) return false;
    }
    return !is_whole || state.in == state.in_end;
}
