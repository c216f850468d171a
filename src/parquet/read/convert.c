#include "parquet/read/convert.h"

#include <inttypes.h>

#include "scalar/ticks.h"

size_t bt_pq_decoded_width(const bt_pq_field *leaf) {
    bt_layout layout = bt_layout_of(leaf->schema);
    return layout == BT_LAYOUT_FIXED ? bt_value_width(leaf->schema) : layout == BT_LAYOUT_BITS;
}

bool bt_pq_is_verbatim(const bt_pq_field *leaf) {
    size_t width = bt_pq_physical_width(leaf->node);
    bool is_big_endian =
        leaf->node->physical == BT_PQ_FIXED_LEN_BYTE_ARRAY && bt_is_decimal(leaf->schema->type);
    return width > 0 && width == bt_pq_decoded_width(leaf) && !is_big_endian &&
           !bt_pq_is_rescaled(leaf);
}

static batten_status does_not_fit(const bt_pq_field *leaf, batten_error *err) {
    return bt_corrupt(err, "a stored number is beyond the range of %s",
                      bt_types[leaf->schema->type].name);
}

static inline bool narrow_each(const uint8_t *plain, size_t count, int32_t least, int32_t most,
                               size_t width, uint8_t *out) {
    int strays = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t value = bt_load_i32(plain + 4 * i);
        strays |= value < least || value > most;
        bt_store_integer(out, width, (int64_t)i, value);
    }
    return strays == 0;
}

/* Java has no unsigned numbers, so its writers may store a uint8 of 255 as -1. */
static bool narrow(batten_type type, const uint8_t *plain, size_t count, uint8_t *out) {
    switch (type) {
    case BATTEN_TYPE_INT8: return narrow_each(plain, count, INT8_MIN, INT8_MAX, 1, out);
    case BATTEN_TYPE_UINT8: return narrow_each(plain, count, INT8_MIN, UINT8_MAX, 1, out);
    case BATTEN_TYPE_INT16: return narrow_each(plain, count, INT16_MIN, INT16_MAX, 2, out);
    default: return narrow_each(plain, count, INT16_MIN, UINT16_MAX, 2, out);
    }
}

static inline bool store_decimal(int64_t value, size_t width, uint8_t *out) {
    if (width == 4) {
        bt_store_i32(out, (int32_t)value);
        return value == (int32_t)value;
    }
    bt_store_i64(out, value);
    for (size_t i = 8; i < width; i += 8) bt_store_i64(out + i, value < 0 ? -1 : 0);
    return true;
}

/* The usual case, as a loop with constant widths. */
static inline void widen_to_128_bits(const uint8_t *restrict plain, size_t size, size_t count,
                                     uint8_t *restrict out) {
    for (size_t i = 0; i < count; i++) {
        int64_t value = size == 4 ? bt_load_i32(plain + 4 * i) : bt_load_i64(plain + 8 * i);
        bt_store_i64(out + 16 * i, value);
        bt_store_i64(out + 16 * i + 8, value < 0 ? -1 : 0);
    }
}

batten_status bt_pq_convert_decimal(batten_bytes stored, size_t width, uint8_t *out,
                                    batten_error *err) {
    if (stored.size == 0) return bt_corrupt(err, "a decimal has no bytes");
    uint8_t sign = stored.data[0] & 0x80 ? 0xFF : 0;
    size_t kept = BT_MIN(stored.size, width);
    for (size_t i = 0; i < kept; i++) out[i] = stored.data[stored.size - 1 - i];
    memset(out + kept, sign, width - kept);
    bool fits = (out[width - 1] ^ sign) < 0x80;
    for (size_t i = 0; i < stored.size - kept; i++) fits &= stored.data[i] == sign;
    return fits ? BATTEN_OK : bt_corrupt(err, "a decimal does not fit %zu bytes", width);
}

static batten_status convert_big_endian(const uint8_t *plain, size_t size, size_t count,
                                        size_t width, uint8_t *out, batten_error *err) {
    size_t i = 0;
    /* Loads 8 bytes at a time, while the values that follow make that safe. */
    for (; width == 16 && size <= 16 && (i + 1) * size + 8 <= count * size; i++) {
        const uint8_t *stored = plain + i * size;
        int64_t top = (int64_t)__builtin_bswap64(bt_load_u64(stored));
        if (size <= 8) {
            store_decimal(top >> 8 * (8 - size), 16, out + 16 * i);
        } else {
            bt_store_u64(out + 16 * i, __builtin_bswap64(bt_load_u64(stored + size - 8)));
            bt_store_i64(out + 16 * i + 8, top >> 8 * (16 - size));
        }
    }
    for (; i < count; i++) {
        BT_TRY(bt_pq_convert_decimal((batten_bytes){plain + i * size, size}, width, out + i * width,
                                     err));
    }
    return BATTEN_OK;
}

enum { JULIAN_DAY_OF_1970 = 2440588 };

/* An INT96 is the nanoseconds within a day, and then a Julian day. */
static __int128 nanoseconds_of(const uint8_t *plain) {
    int64_t days = (int64_t)bt_load_i32(plain + 8) - JULIAN_DAY_OF_1970;
    __int128 count = (__int128)days * BT_NANOSECONDS_IN_DAY + bt_load_i64(plain);
    /* Spark shifts its microseconds to Julian ones in 64 bits. Its last few thousand years wrap
     * around, to just before the earliest time that it can hold. */
    __int128 earliest = (__int128)INT64_MIN * 1000;
    bool has_wrapped = count < earliest &&
                       count >= earliest - (__int128)JULIAN_DAY_OF_1970 * BT_NANOSECONDS_IN_DAY;
    return has_wrapped ? count - 2 * earliest : count;
}

/* Rounds down, in 64 bits where it can, as that is many times faster. */
static inline __int128 in_ticks(__int128 count, int64_t tick) {
    if (tick == 1) return count;
    if (count == (int64_t)count) return (int64_t)count / tick - ((int64_t)count % tick < 0);
    return count / tick - (count % tick < 0);
}

static batten_status convert_int96(const uint8_t *plain, size_t count, batten_time_unit unit,
                                   uint8_t *out, batten_error *err) {
    static const int64_t ticks[] = {1000000000, 1000000, 1000, 1};
    static const char *const names[] = {"seconds", "milliseconds", "microseconds", "nanoseconds"};
    for (size_t i = 0; i < count; i++) {
        __int128 nanoseconds = nanoseconds_of(plain + 12 * i);
        __int128 value = in_ticks(nanoseconds, ticks[unit]);
        if (value != (int64_t)value) {
            int64_t days = (int64_t)(nanoseconds / BT_NANOSECONDS_IN_DAY);
            return bt_fail(err, BATTEN_LIMIT,
                           "an INT96 timestamp near the year %" PRId64
                           " is beyond what %s can count; choose a coarser `int96_unit`",
                           1970 + days * 400 / 146097, names[unit]);
        }
        bt_store_i64(out + 8 * i, (int64_t)value);
    }
    return BATTEN_OK;
}

static batten_status to_seconds(const uint8_t *plain, size_t count, uint8_t *out,
                                batten_error *err) {
    for (size_t i = 0; i < count; i++) {
        int64_t milliseconds = bt_load_i64(plain + 8 * i);
        if (milliseconds % 1000 != 0)
            return bt_corrupt(err, "a timestamp in seconds has a fraction");
        bt_store_i64(out + 8 * i, milliseconds / 1000);
    }
    return BATTEN_OK;
}

batten_status bt_pq_convert(const bt_pq_field *leaf, const uint8_t *plain, size_t count,
                            uint8_t *out, batten_error *err) {
    BT_ASSERT(!bt_pq_is_verbatim(leaf));
    size_t size = bt_pq_physical_width(leaf->node), width = bt_pq_decoded_width(leaf);
    if (bt_pq_is_rescaled(leaf)) return to_seconds(plain, count, out, err);
    if (leaf->node->physical == BT_PQ_INT96) {
        return convert_int96(plain, count, leaf->schema->unit, out, err);
    }
    if (leaf->node->physical == BT_PQ_FIXED_LEN_BYTE_ARRAY) {
        return convert_big_endian(plain, size, count, width, out, err);
    }
    bool fits = true;
    if (width == 16 && size == 4) {
        widen_to_128_bits(plain, 4, count, out);
    } else if (width == 16) {
        widen_to_128_bits(plain, 8, count, out);
    } else if (bt_is_decimal(leaf->schema->type)) {
        for (size_t i = 0; i < count; i++) {
            fits &= store_decimal(bt_load_signed(plain, size, (int64_t)i), width, out + i * width);
        }
    } else {
        fits = narrow(leaf->schema->type, plain, count, out);
    }
    return fits ? BATTEN_OK : does_not_fit(leaf, err);
}
