#include "parquet/write/plain.h"

#include <inttypes.h>

#include "array/views.h"
#include "scalar/ticks.h"

enum { JULIAN_DAY_OF_1970 = 2440588, SHORT_TEXT = 32 };

/* ---- Bytes ---- */

static void put_bits(const bt_run *runs, size_t count, int64_t total, bt_vec *out) {
    size_t start = out->size;
    bt_vec_append_zeros(out, bt_bitmap_size(total));
    if (out->failed) return;
    int64_t written = 0;
    for (const bt_run *run = runs; run < runs + count; run++) {
        bt_bits_copy(out->data + start, written, run->array->values.data,
                     run->array->offset + run->start, run->count);
        written += run->count;
    }
}

static void put_offset_bytes(const bt_run *run, bt_vec *out) {
    const batten_array *array = run->array;
    size_t width = bt_offset_width(array->schema);
    const uint8_t *offsets = array->offsets.data + (size_t)(array->offset + run->start) * width;
    const uint8_t *bytes = array->values.data;
    int64_t start = bt_load_signed(offsets, width, 0);
    size_t total = (size_t)(bt_load_signed(offsets, width, run->count) - start);
    uint8_t *to = bt_vec_extend(out, total + sizeof(uint32_t) * (size_t)run->count + SHORT_TEXT);
    if (!to) return;
    out->size -= SHORT_TEXT;
    int64_t last_roomy_start = (int64_t)array->values.size - SHORT_TEXT;
    for (int64_t i = 1, count = run->count; i <= count; i++) {
        int64_t end = bt_load_signed(offsets, width, i);
        size_t size = (size_t)(end - start);
        bt_store_u32(to, (uint32_t)size);
        to += sizeof(uint32_t);
        /* A copy of a fixed size needs no call, and the next value overwrites its excess. */
        if (size <= SHORT_TEXT && start <= last_roomy_start) {
            memcpy(to, bytes + start, SHORT_TEXT);
        } else if (size > 0) {
            memcpy(to, bytes + start, size);
        }
        to += size;
        start = end;
    }
}

static void put_view_bytes(const bt_run *run, bt_vec *out) {
    enum { SHORT_VIEW = 2 * SHORT_TEXT };
    const batten_array *array = run->array;
    size_t count = (size_t)run->count;
    size_t most = array->block_count == 0 ? count * BT_VIEW_INLINE_MAX
                                          : bt_views_size(array, (bt_span){run->start, run->count});
    uint8_t *to = bt_vec_extend(out, most + sizeof(uint32_t) * count + SHORT_VIEW);
    if (!to) return;
    const uint8_t *view = bt_view_at(array, run->start);
    for (size_t i = 0; i < count; i++, view += BT_VIEW_SIZE) {
        /* An inline view starts with the plain encoding of its value. */
        size_t size = bt_load_u32(view);
        memcpy(to, view, BT_VIEW_SIZE);
        to += sizeof(uint32_t);
        if (size > BT_VIEW_INLINE_MAX) {
            const bt_buffer *block = &array->blocks[bt_load_u32(view + 8)];
            size_t start = bt_load_u32(view + 12);
            if (size <= SHORT_VIEW && start + SHORT_VIEW <= block->size) {
                memcpy(to, block->data + start, SHORT_VIEW);
            } else {
                memcpy(to, block->data + start, size);
            }
        }
        to += size;
    }
    out->size = (size_t)(to - out->data);
}

/* ---- Integers and times ---- */

#define WIDEN_EACH(type)                                                                           \
    for (size_t i = 0; i < count; i++) {                                                           \
        type value;                                                                                \
        memcpy(&value, from + i * sizeof value, sizeof value);                                     \
        bt_store_i32(to + i * sizeof(int32_t), value);                                             \
    }

/* Widens 8- and 16-bit integers to Parquet's 32. False for any other type. */
static bool widen_small_integers(const bt_run *run, uint8_t *restrict to) {
    const uint8_t *from = bt_pqw_run_bytes(run, bt_value_width(run->array->schema)).data;
    size_t count = (size_t)run->count;
    switch (run->array->schema->type) {
    case BATTEN_TYPE_INT8: WIDEN_EACH(int8_t) return true;
    case BATTEN_TYPE_UINT8: WIDEN_EACH(uint8_t) return true;
    case BATTEN_TYPE_INT16: WIDEN_EACH(int16_t) return true;
    case BATTEN_TYPE_UINT16: WIDEN_EACH(uint16_t) return true;
    default: return false;
    }
}

static batten_status out_of_range(const bt_pqw_column *column, int64_t value, batten_error *err) {
    return bt_fail(err, BATTEN_SCHEMA, "Parquet's unit and range cannot hold the %s %" PRId64 "%s",
                   bt_types[column->type->type].name, value,
                   value % column->divisor != 0 ? " without rounding it" : "");
}

static batten_status convert_integers(const bt_pqw_column *column, const bt_run *run, uint8_t *to,
                                      batten_error *err) {
    if (column->physical == BT_PQ_INT32 && widen_small_integers(run, to)) return BATTEN_OK;
    for (int64_t i = 0; i < run->count; i++) {
        int64_t value = bt_array_integer_at(run->array, run->start + i), stored;
        if (value % column->divisor != 0 ||
            !bt_multiply(value / column->divisor, column->multiplier, &stored) ||
            (column->physical == BT_PQ_INT32 && stored != (int32_t)stored)) {
            return out_of_range(column, value, err);
        }
        bt_store_integer(to, column->width, i, stored);
    }
    return BATTEN_OK;
}

static batten_status convert_to_int96(const bt_pqw_column *column, const bt_run *run, uint8_t *to,
                                      batten_error *err) {
    int64_t units_per_day = BT_NANOSECONDS_IN_DAY / column->multiplier;
    for (int64_t i = 0; i < run->count; i++, to += column->width) {
        int64_t value = bt_array_integer_at(run->array, run->start + i);
        int64_t within_day = value % units_per_day;
        int64_t day = value / units_per_day - (within_day < 0) + JULIAN_DAY_OF_1970;
        if (day < 0 || day > INT32_MAX) return out_of_range(column, value, err);
        if (within_day < 0) within_day += units_per_day;
        bt_store_i64(to, within_day * column->multiplier);
        bt_store_i32(to + sizeof(int64_t), (int32_t)day);
    }
    return BATTEN_OK;
}

/* ---- Decimals ---- */

static uint8_t sign_filling(uint8_t top_byte) {
    return top_byte < 0x80 ? 0 : 0xFF;
}

/* The fewest bytes of a little-endian integer that keep its value and sign. */
static size_t significant_size(batten_bytes value) {
    size_t size = value.size;
    while (size > 1 && value.data[size - 1] == sign_filling(value.data[size - 2])) size--;
    return size;
}

static batten_status too_many_digits(const bt_pqw_column *column, batten_error *err) {
    return bt_fail(err, BATTEN_SCHEMA, "a decimal has more digits than its precision of %d",
                   column->type->precision);
}

/* Stores decimals of `from_width` bytes in `width`, which is at most 8, and may write 8 more bytes.
 * False if one does not fit. */
static inline bool narrow_decimals(const uint8_t *from, size_t from_width, size_t count,
                                   size_t width, bool is_big_endian, uint8_t *to) {
    unsigned spare_bits = 64 - 8 * (unsigned)width;
    int64_t lost = 0;
    for (size_t i = 0; i < count; i++, from += from_width, to += width) {
        int64_t value = bt_load_signed(from, BT_MIN(from_width, sizeof value), 0);
        uint64_t raised = (uint64_t)value << spare_bits;
        lost |= (int64_t)raised >> spare_bits ^ value;
        for (size_t at = sizeof value; at < from_width; at += sizeof value)
            lost |= bt_load_i64(from + at) ^ value >> 63;
        bt_store_u64(to, is_big_endian ? __builtin_bswap64(raised) : (uint64_t)value);
    }
    return lost == 0;
}

/* The common case of put_decimals(): those of up to 18 digits, stored at a fixed width. */
static batten_status put_short_decimals(const bt_pqw_column *column, const bt_run *run, bt_vec *out,
                                        batten_error *err) {
    size_t count = (size_t)run->count, width = column->width,
           from_width = bt_value_width(column->type);
    uint8_t *to = bt_vec_extend(out, count * width + sizeof(uint64_t));
    if (!to) return bt_no_memory(err);
    out->size -= sizeof(uint64_t);
    const uint8_t *from = bt_pqw_run_bytes(run, from_width).data;
    bool is_big_endian = column->physical >= BT_PQ_BYTE_ARRAY;
    bool fit = from_width == 16 /* The usual width gets a loop of its own. */
                   ? narrow_decimals(from, 16, count, width, is_big_endian, to)
                   : narrow_decimals(from, from_width, count, width, is_big_endian, to);
    return fit ? BATTEN_OK : too_many_digits(column, err);
}

static batten_status put_decimals(const bt_pqw_column *column, const bt_run *run, bt_vec *out,
                                  batten_error *err) {
    if (column->width > 0 && column->width <= sizeof(uint64_t))
        return put_short_decimals(column, run, out, err);
    for (int64_t i = 0; i < run->count; i++) {
        batten_bytes value = bt_array_bytes_at(run->array, run->start + i);
        size_t needed = significant_size(value), size = column->width;
        if (column->physical == BT_PQ_BYTE_ARRAY) {
            size = needed;
            bt_vec_append(out, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
        } else if (needed > size) {
            return too_many_digits(column, err);
        }
        uint8_t *to = bt_vec_extend(out, size);
        if (!to) return bt_no_memory(err);
        memset(to, sign_filling(value.data[needed - 1]), size);
        for (size_t k = 0; k < needed; k++) to[size - 1 - k] = value.data[k];
    }
    return BATTEN_OK;
}

/* ---- Any values ---- */

static batten_status put_run(const bt_pqw_column *column, const bt_run *run, bt_vec *out,
                             batten_error *err) {
    if (column->conversion == BT_PQW_DECIMALS) return put_decimals(column, run, out, err);
    if (column->conversion == BT_PQW_BYTE_ARRAYS) {
        (bt_layout_of(run->array->schema) == BT_LAYOUT_BYTES ? put_offset_bytes
                                                             : put_view_bytes)(run, out);
        return BATTEN_OK;
    }
    size_t size = (size_t)run->count * column->width;
    uint8_t *to = bt_vec_extend(out, size);
    if (!to) return bt_no_memory(err);
    if (column->conversion == BT_PQW_INTEGERS) return convert_integers(column, run, to, err);
    if (column->conversion == BT_PQW_INT96) return convert_to_int96(column, run, to, err);
    memcpy(to, bt_pqw_run_bytes(run, column->width).data, size);
    return BATTEN_OK;
}

batten_status bt_pqw_put_plain(const bt_pqw_shredder *shredder, bt_vec *out, batten_error *err) {
    const bt_run *runs = BT_VEC_ITEMS(&shredder->values, bt_run);
    size_t count = BT_VEC_COUNT(&shredder->values, bt_run);
    if (count > 0 && shredder->column->conversion == BT_PQW_BITS) {
        put_bits(runs, count, shredder->value_count, out);
    } else {
        for (size_t i = 0; i < count; i++) BT_TRY(put_run(shredder->column, &runs[i], out, err));
    }
    bt_vec_reserve(out, sizeof(uint64_t));
    return bt_vec_check(out, err);
}
