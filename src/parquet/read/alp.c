#include "parquet/read/alp.h"

#include "parquet/read/unpack.h"

enum { HEADER_SIZE = 7, STEP = 256 };

/* The format demands these very constants, and two multiplications in the value's own precision. */
static const float float_powers[] = {1e-10F, 1e-9F, 1e-8F, 1e-7F, 1e-6F, 1e-5F, 1e-4F,
                                     1e-3F,  1e-2F, 1e-1F, 1e0F,  1e1F,  1e2F,  1e3F,
                                     1e4F,   1e5F,  1e6F,  1e7F,  1e8F,  1e9F,  1e10F};
static const double double_powers[] = {
    1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6,
    1e-5,  1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,   1e3,   1e4,  1e5,  1e6,  1e7,
    1e8,   1e9,   1e10,  1e11,  1e12,  1e13,  1e14,  1e15,  1e16,  1e17, 1e18};
enum { MOST_FLOAT_EXPONENT = 10, MOST_DOUBLE_EXPONENT = 18 };

typedef struct vector {
    int exponent, factor;
    uint64_t frame;
    unsigned bits;
} vector;

static void decode_floats(vector info, batten_bytes packed, size_t count, uint8_t *out) {
    uint32_t deltas[STEP];
    bt_pq_unpack32(packed, info.bits, count, deltas);
    float up = float_powers[MOST_FLOAT_EXPONENT + info.factor];
    float down = float_powers[MOST_FLOAT_EXPONENT - info.exponent];
    for (size_t i = 0; i < count; i++) {
        bt_store_f32(out + 4 * i, (float)(int32_t)(deltas[i] + (uint32_t)info.frame) * up * down);
    }
}

static void decode_doubles(vector info, batten_bytes packed, size_t count, uint8_t *out) {
    uint64_t deltas[STEP];
    bt_pq_unpack64(packed, info.bits, count, deltas);
    double up = double_powers[MOST_DOUBLE_EXPONENT + info.factor];
    double down = double_powers[MOST_DOUBLE_EXPONENT - info.exponent];
    for (size_t i = 0; i < count; i++) {
        bt_store_f64(out + 8 * i, (double)(int64_t)(deltas[i] + info.frame) * up * down);
    }
}

static bool decode_vector(batten_bytes bytes, size_t count, size_t width, uint8_t *out) {
    const uint8_t *header = bt_bytes_take(&bytes, 5 + width);
    if (!header) return false;
    vector info = {header[0], header[1], 0, header[4 + width]};
    memcpy(&info.frame, header + 4, width);
    size_t exceptions = bt_load_u16(header + 2);
    int most_exponent = width == 4 ? MOST_FLOAT_EXPONENT : MOST_DOUBLE_EXPONENT;
    if (info.exponent > most_exponent || info.factor > info.exponent || info.bits > 8 * width) {
        return false;
    }
    batten_bytes packed = bytes;
    if (!bt_bytes_take(&bytes, (count * info.bits + 7) / 8)) return false;
    const uint8_t *positions = bt_bytes_take(&bytes, exceptions * (2 + width));
    if (!positions) return false;

    for (size_t done = 0; done < count; done += STEP) {
        (width == 4 ? decode_floats : decode_doubles)(info, packed, BT_MIN(count - done, STEP),
                                                      out + done * width);
        bt_bytes_take(&packed, STEP / 8 * info.bits);
    }
    const uint8_t *originals = positions + 2 * exceptions;
    for (size_t i = 0; i < exceptions; i++) {
        size_t position = bt_load_u16(positions + 2 * i);
        if (position >= count) return false;
        memcpy(out + position * width, originals + i * width, width);
    }
    return true;
}

batten_status bt_pq_decode_alp(batten_bytes bytes, size_t count, size_t width, uint8_t *out,
                               batten_error *err) {
    const uint8_t *header = bt_bytes_take(&bytes, HEADER_SIZE);
    if (!header) return bt_pq_too_few_values(err);
    if (header[0] != 0 || header[1] != 0) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "ALP mode %d with integer encoding %d is unknown",
                       header[0], header[1]);
    }
    if (header[2] < 3 || header[2] > 15 || bt_load_u32(header + 3) != count) {
        return bt_corrupt(err, "its ALP header is malformed");
    }
    size_t vector_size = (size_t)1 << header[2], vectors = (count + vector_size - 1) / vector_size;
    if (vectors > bytes.size / 4) return bt_pq_too_few_values(err);
    for (size_t i = 0, done = 0; i < vectors; i++, done += vector_size) {
        batten_bytes rest = bytes;
        if (!bt_bytes_take(&rest, bt_load_u32(bytes.data + 4 * i)) ||
            !decode_vector(rest, BT_MIN(count - done, vector_size), width, out + done * width)) {
            return bt_corrupt(err, "ALP vector %zu is malformed", i);
        }
    }
    return BATTEN_OK;
}
