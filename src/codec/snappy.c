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
 * decode_element() takes any one element. decode_window() is a short cut for the usual ones. */
#include "codec/snappy.h"

#include "base/cpu.h"

enum {
    LONGEST_TAGGED_LITERAL = 60,
    LONGEST_COPY = 64,
    STRIDE = 16, /* Moving this many bytes is one load and one store. */
    /* More than one element can touch, when it is rounded up to whole strides. */
    MARGIN = LONGEST_COPY + 2 * STRIDE,
    /* An element takes two bytes at least, so those of one stride give this much for each byte. */
    USUAL_GROWTH = STRIDE / 2
};

typedef struct decoder {
    const uint8_t *in, *in_end;
    uint8_t *out_start, *out, *out_end;
    bool is_whole;
} decoder;

/* A copy that is longer than its offset repeats the last `offset` bytes. Each round doubles the
 * repeated part, until that is long enough to be moved in strides. */
static inline void repeat(uint8_t *to, size_t offset, size_t length) {
    size_t done = 0;
    for (; offset < STRIDE && done < length; done += offset, offset *= 2)
        memmove(to + done, to + done - offset, STRIDE);
    for (; done < length; done += STRIDE) memcpy(to + done, to + done - offset, STRIDE);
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
    if (kind != BT_SNAPPY_LITERAL) {
        if (!take_number(state, kind == BT_SNAPPY_COPY_4 ? 4 : kind, &offset)) return false;
        if (kind == BT_SNAPPY_COPY_1) {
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
    if (kind == BT_SNAPPY_LITERAL) {
        if (length > (size_t)(state->in_end - state->in)) return false;
        memcpy(state->out, state->in, length);
        state->in += length;
    } else if (offset >= length) {
        memcpy(state->out, state->out - offset, length);
    } else {
        const uint8_t *from = state->out - offset;
        for (size_t i = 0; i < length; i++) state->out[i] = from[i];
    }
    state->out += length;
    return true;
}

/* Decodes an element of more than a stride, unless it is rare or wrong. Returns its length, or 0.
 */
static inline size_t decode_long(const uint8_t *tag, size_t length, size_t offset, uint8_t *out) {
    if (length <= LONGEST_TAGGED_LITERAL || (length <= LONGEST_COPY && offset > 0)) {
        const uint8_t *from = offset > 0 ? out - offset : tag + 1;
        for (size_t i = 0; i < LONGEST_COPY; i += STRIDE) memmove(out + i, from + i, STRIDE);
        return length;
    }
    if (offset == 0 || *tag % 4 == BT_SNAPPY_COPY_4) return 0;
    length = *tag % 4 == BT_SNAPPY_COPY_1 ? *tag / 4 % 8 + 4U : *tag / 4 + 1U;
    repeat(out, offset, length);
    return length;
}

/* Decodes the elements that start in the `count` bytes at `window`, and stops early at one that is
 * rare or wrong. It borrows LZ4's "wild copy", which moves too many bytes rather than count them,
 * so the output must have room for a margin beyond what those bytes usually give.
 *
 * What limits a decoder is that it finds each tag only from the one before, and that literals and
 * copies alternate unpredictably. With every byte read as a tag beforehand, the first takes a
 * single load, and the second needs no branch. */
static void decode_window(decoder *state, const uint8_t *window, size_t count,
                          const bt_snappy_tags *tags) {
    size_t at = (size_t)(state->in - window), size = (size_t)(state->out - state->out_start);
    size_t capacity = (size_t)(state->out_end - state->out_start);
    uint8_t *start = state->out_start;
    for (size_t length; at < count; at = tags->next[at], size += length) {
        size_t offset = tags->offset[at];
        length = tags->length[at];
        if (offset > size) break;
        if (__builtin_expect(length <= STRIDE, true)) {
            const uint8_t *earlier = start + size - offset, *literal = window + at + 1;
            __asm__("" : "+r"(earlier), "+r"(literal)); /* Keeps both out of a branch. */
            memmove(start + size, offset == 0 ? literal : earlier, STRIDE);
        } else if (capacity - size < (count - at) * USUAL_GROWTH + 2 * MARGIN ||
                   (length = decode_long(window + at, length, offset, start + size)) == 0) {
            break;
        }
    }
    state->in = window + at;
    state->out = start + size;
}

/* How many of the next `count` bytes are far enough from both ends for decode_window(). */
static size_t safe_count(const decoder *state, size_t count) {
    size_t left = (size_t)(state->in_end - state->in), room = (size_t)(state->out_end - state->out);
    if (left <= MARGIN || room <= 2 * MARGIN) return 0;
    return BT_MIN(count, BT_MIN(left - MARGIN, (room - 2 * MARGIN) / USUAL_GROWTH));
}

static bool is_long_literal(uint8_t tag) {
    return tag % 4 == BT_SNAPPY_LITERAL && tag / 4 >= LONGEST_TAGGED_LITERAL;
}

/* Where long literals are frequent, few bytes are tags, and reading all as such would be a waste.
 * So this goes on an element at a time, until it has seen several in a row that are something else.
 */
static bool decode_singly(decoder *state) {
    enum { CALM_ELEMENTS = 8 };
    for (int left = 1; left > 0 && state->out < state->out_end; left--) {
        if (state->in < state->in_end && is_long_literal(*state->in)) left = CALM_ELEMENTS + 1;
        if (!decode_element(state)) return false;
    }
    return true;
}

static bool decode_elements(decoder *state) {
    bt_snappy_tags tags;
    const uint8_t *window = state->in;
    for (size_t known = 0; state->out < state->out_end;) {
        size_t at = (size_t)(state->in - window);
        if (at >= known) {
            window = state->in;
            at = 0;
            size_t left = (size_t)(state->in_end - window);
            known = left > MARGIN ? BT_MIN(left - MARGIN, BT_SNAPPY_WINDOW) : 0;
            /* The margin lets it read whole vectors. */
            if (known > 0)
                bt_cpu_kernels()->read_snappy_tags(window, bt_align_up(known, 2 * STRIDE), &tags);
        }
        size_t count = safe_count(state, known - at);
        if (count > 0) decode_window(state, window, at + count, &tags);
        bool is_stuck = count == 0 || state->in < window + at + count;
        if (is_stuck && !decode_singly(state)) return false;
    }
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
    return decode_elements(&state) && (!is_whole || state.in == state.in_end);
}
