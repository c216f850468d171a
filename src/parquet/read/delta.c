#include "parquet/read/delta.h"

#include "parquet/read/unpack.h"

enum { STEP = 256 };

typedef struct delta_state {
    bt_thrift in;
    size_t width;
    uint8_t *out;
    uint64_t last, least_delta;
} delta_state;

#define ADD_DELTAS(state, deltas, count, type, name)                                               \
    do {                                                                                           \
        uint64_t sum = (state)->last, least = (state)->least_delta;                                \
        uint8_t *to = (state)->out;                                                                \
        for (size_t i = 0; i < (count); i++) {                                                     \
            sum += least + (deltas)[i];                                                            \
            bt_store_##name(to + i * sizeof(type), (type)sum);                                     \
        }                                                                                          \
        (state)->last = sum;                                                                       \
    } while (0)

static void add_packed(delta_state *state, batten_bytes packed, unsigned bits, size_t count) {
    if (bits <= 32) {
        uint32_t deltas[STEP];
        bt_pq_unpack32(packed, bits, count, deltas);
        if (state->width == 4) ADD_DELTAS(state, deltas, count, uint32_t, u32);
        if (state->width == 8) ADD_DELTAS(state, deltas, count, uint64_t, u64);
    } else { /* Some writers take differences of 32-bit numbers in 64 bits. */
        uint64_t deltas[STEP];
        bt_pq_unpack64(packed, bits, count, deltas);
        if (state->width == 4) ADD_DELTAS(state, deltas, count, uint32_t, u32);
        if (state->width == 8) ADD_DELTAS(state, deltas, count, uint64_t, u64);
    }
    state->out += count * state->width;
}

/* Uses `count` of a miniblock's `capacity` numbers. Its padding may be missing at the very end. */
static bool read_miniblock(delta_state *state, unsigned bits, size_t capacity, size_t count) {
    size_t left = bt_thrift_left(&state->in);
    if (bits > 64 || (count * bits + 7) / 8 > left) return false;
    for (size_t done = 0; done < count; done += STEP) {
        size_t skipped = done / 8 * bits;
        batten_bytes packed = {state->in.next + skipped, left - skipped};
        add_packed(state, packed, bits, BT_MIN(count - done, STEP));
    }
    state->in.next += BT_MIN(capacity / 8 * bits, left);
    return true;
}

batten_status bt_pq_decode_deltas(batten_bytes *bytes, size_t count, size_t width, void *out,
                                  batten_error *err) {
    delta_state state = {bt_thrift_over(*bytes), width, out};
    bt_thrift *in = &state.in;
    uint64_t block_size = bt_thrift_varint(in), miniblocks = bt_thrift_varint(in);
    uint64_t stated_count = bt_thrift_varint(in);
    state.last = (uint64_t)bt_thrift_zigzag(in);
    if (in->failed || block_size == 0 || block_size > INT32_MAX || miniblocks == 0 ||
        block_size % miniblocks != 0 || block_size / miniblocks % 8 != 0) {
        return bt_corrupt(err, "the header of its deltas is malformed");
    }
    if (count == 0 || stated_count < count) return bt_pq_too_few_values(err);
    memcpy(state.out, &state.last, width);
    state.out += width;
    size_t capacity = block_size / miniblocks;
    for (size_t left = count - 1; left > 0;) {
        state.least_delta = (uint64_t)bt_thrift_zigzag(in);
        const uint8_t *bits = bt_thrift_take(in, miniblocks);
        if (!bits) return bt_pq_too_few_values(err);
        for (size_t i = 0; i < miniblocks && left > 0; i++) {
            size_t taken = BT_MIN(capacity, left);
            if (!read_miniblock(&state, bits[i], capacity, taken)) return bt_pq_too_few_values(err);
            left -= taken;
        }
    }
    /* If only some of the numbers were decoded, the end of the encoding is unknown, so no bytes are
     * left for the caller. */
    *bytes = (batten_bytes){in->next, stated_count == count ? bt_thrift_left(in) : 0};
    return BATTEN_OK;
}
