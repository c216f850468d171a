#include "parquet/write/plain.h"

#include <inttypes.h>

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

static void put_byte_arrays(const bt_run *run, bt_vec *out) {
    if (bt_layout_of(run->array->schema) == BT_LAYOUT_BYTES) {
        put_offset_bytes(run, out);
        return;
    }
    for (int64_t i = 0; i < run->count; i++) {
        bt_pqw_put_byte_array(out, bt_array_bytes_at(run->array, run->start + i));
    }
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

static batten_status put_decimals(const bt_pqw_column *column, const bt_run *run, bt_vec *out,
                                  batten_error *err) {
    bool is_big_endian = column->physical >= BT_PQ_BYTE_ARRAY;
    for (int64_t i = 0; i < run->count; i++) {
        batten_bytes value = bt_array_bytes_at(run->array, run->start + i);
        size_t needed = significant_size(value), size = column->width;
        if (column->physical == BT_PQ_BYTE_ARRAY) {
            size = needed;
            bt_vec_append(out, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
        } else if (needed > size) {
            return bt_fail(err, BATTEN_SCHEMA, "a decimal has more digits than its precision of %d",
                           column->type->precision);
        }
        uint8_t *to = bt_vec_extend(out, size);
        if (!to) return bt_no_memory(err);
        memset(to, sign_filling(value.data[needed - 1]), size);
        for (size_t k = 0; k < needed; k++) to[is_big_endian ? size - 1 - k : k] = value.data[k];
    }
    return BATTEN_OK;
}

/* ---- Any values ---- */

static batten_status put_run(const bt_pqw_column *column, const bt_run *run, bt_vec *out,
                             batten_error *err) {
    if (column->conversion == BT_PQW_DECIMALS) return put_decimals(column, run, out, err);
    if (column->conversion == BT_PQW_BYTE_ARRAYS) {
        put_byte_arrays(run, out);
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
