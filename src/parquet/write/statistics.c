#include "parquet/write/statistics.h"

#include "array/array.h"
#include "base/cpu.h"
#include "base/utf8.h"
#include "parquet/write/plain.h"

/* ---- Numbers ----
 *
 * One loop finds the bounds of every kind of number, by mapping each to a signed integer key that
 * sorts in the same order. An unsigned number has its top bit flipped. A negative float has all its
 * other bits flipped, which also puts NaNs beyond the infinities. The mapping is its own inverse.
 */

static bt_key_rule key_rule_of(const bt_pqw_column *column) {
    int64_t lower_bits = INT64_MAX >> (64 - 8 * column->width);
    return (bt_key_rule){column->order == BT_PQW_UNSIGNED ? ~lower_bits : 0,
                         column->order == BT_PQW_FLOATING ? lower_bits : 0};
}

static int64_t key_of(bt_key_rule rule, int64_t bits) {
    return bits ^ rule.flip_always ^ (bits < 0 ? rule.flip_if_negative : 0);
}

static bool is_nan_key(int64_t key, size_t width) {
    int64_t infinity = width == 2   ? BT_HALF_INFINITY
                       : width == 4 ? BT_FLOAT_INFINITY
                                    : INT64_C(0x7FF) << 52;
    return key > infinity || key < ~infinity;
}

static bt_key_range skip_nans(const uint8_t *plain, size_t count, size_t width, bt_key_rule rule,
                              int64_t *nan_count) {
    bt_key_range range = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < count; i++) {
        int64_t key = key_of(rule, bt_load_signed(plain, width, (int64_t)i));
        if (is_nan_key(key, width)) {
            ++*nan_count;
        } else {
            range = (bt_key_range){BT_MIN(range.least, key), BT_MAX(range.most, key)};
        }
    }
    return range;
}

int64_t bt_pqw_count_nans(batten_bytes plain, size_t width) {
    BT_ASSERT(plain.size % width == 0 && plain.size <= INT32_MAX);
    return bt_cpu_kernels()->count_nans(plain, width);
}

static void set_number(bt_pqw_bound *bound, int64_t bits, size_t width, bool is_exact) {
    bt_store_integer(bound->bytes, width, 0, bits);
    bound->size = (uint8_t)width;
    bound->is_exact = is_exact;
}

static void bound_numbers(const bt_pqw_column *column, const uint8_t *plain, size_t count,
                          bt_pqw_statistics *out) {
    enum { NEGATIVE_ZERO = -1, POSITIVE_ZERO = 0 };
    size_t width = column->width;
    bt_key_rule rule = key_rule_of(column);
    bt_key_range found = bt_cpu_kernels()->key_range(plain, count, width, rule);
    bool is_floating = column->order == BT_PQW_FLOATING;
    if (is_floating && (is_nan_key(found.least, width) || is_nan_key(found.most, width))) {
        found = skip_nans(plain, count, width, rule, &out->nan_count);
        if (found.least > found.most) return;
    }
    bt_key_range range = found; /* The format wants bounds that cover both zeros. */
    if (is_floating && range.least == POSITIVE_ZERO) range.least = NEGATIVE_ZERO;
    if (is_floating && range.most == NEGATIVE_ZERO) range.most = POSITIVE_ZERO;
    set_number(&out->min, key_of(rule, range.least), width, range.least == found.least);
    set_number(&out->max, key_of(rule, range.most), width, range.most == found.most);
    out->state = BT_PQW_BOUNDED;
}

static void bound_booleans(const uint8_t *plain, size_t count, bt_pqw_statistics *out) {
    int64_t trues = bt_bits_count(plain, 0, (int64_t)count);
    set_number(&out->min, trues == (int64_t)count, 1, true);
    set_number(&out->max, trues > 0, 1, true);
    out->state = BT_PQW_BOUNDED;
}

/* ---- Bytes ---- */

static inline int compare_bytewise(batten_bytes a, batten_bytes b) {
    size_t shared = BT_MIN(a.size, b.size);
    if (shared >= sizeof(uint64_t)) { /* Most values differ early, and then need no call. */
        uint64_t a_start = __builtin_bswap64(bt_load_u64(a.data));
        uint64_t b_start = __builtin_bswap64(bt_load_u64(b.data));
        if (a_start != b_start) return a_start < b_start ? -1 : 1;
    } else if (shared > 0 && a.data[0] != b.data[0]) {
        return a.data[0] - b.data[0];
    }
    int order = memcmp(a.data, b.data, shared);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* Compares big-endian integers that have the same length, or else have no redundant sign bytes. */
static int compare_decimals(batten_bytes a, batten_bytes b) {
    bool is_negative = a.data[0] >= 0x80;
    if (is_negative != (b.data[0] >= 0x80)) return is_negative ? -1 : 1;
    if (a.size != b.size) return (a.size > b.size) == is_negative ? -1 : 1;
    return memcmp(a.data, b.data, a.size);
}

static inline int compare_bytes(bt_pqw_order order, batten_bytes a, batten_bytes b) {
    return order == BT_PQW_BYTEWISE ? compare_bytewise(a, b) : compare_decimals(a, b);
}

static void set_prefix(bt_pqw_bound *bound, batten_bytes value, bool is_text) {
    size_t size = BT_MIN(value.size, (size_t)BT_PQW_MAX_BOUND_SIZE);
    bound->is_exact = size == value.size;
    while (is_text && !bound->is_exact && size > 0 && bt_utf8_is_continuation(value.data[size])) {
        size--;
    }
    bound->size = (uint8_t)size;
    bt_copy(bound->bytes, value.data, size);
}

/* Turns a prefix into an upper bound on every value that starts with it, by incrementing the last
 * byte that allows it and dropping the rest. Text stays valid UTF-8. False if no byte allows it. */
static bool raise_prefix(bt_pqw_bound *bound, bool is_text) {
    for (; bound->size > 0; bound->size--) {
        uint8_t *last = &bound->bytes[bound->size - 1];
        if (*last == UINT8_MAX) continue;
        ++*last;
        if (!is_text || bt_utf8_is_valid(bound->bytes, bound->size)) return true;
    }
    return false;
}

/* Big-endian integers of up to 8 bytes compare as words, once the bytes after them are dropped. */
static void bound_short_decimals(const uint8_t *plain, size_t count, size_t width,
                                 bt_pqw_statistics *out) {
    uint64_t own_bits = UINT64_MAX << (64 - 8 * width);
    bt_key_range range = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < count; i++) {
        int64_t key = (int64_t)(__builtin_bswap64(bt_load_u64(plain + i * width)) & own_bits);
        range = (bt_key_range){BT_MIN(range.least, key), BT_MAX(range.most, key)};
    }
    out->min = out->max = (bt_pqw_bound){.size = (uint8_t)width, .is_exact = true};
    bt_store_u64(out->min.bytes, __builtin_bswap64((uint64_t)range.least));
    bt_store_u64(out->max.bytes, __builtin_bswap64((uint64_t)range.most));
    out->state = BT_PQW_BOUNDED;
}

static void bound_bytes(const bt_pqw_column *column, const uint8_t *plain, size_t count,
                        bt_pqw_statistics *out) {
    bt_pqw_order order = column->order;
    size_t width = column->width;
    batten_bytes least = bt_pqw_next_plain(&plain, width), most = least;
    for (size_t i = 1; i < count; i++) {
        batten_bytes value = bt_pqw_next_plain(&plain, width);
        if (compare_bytes(order, value, least) < 0) {
            least = value;
        } else if (compare_bytes(order, value, most) > 0) {
            most = value;
        }
    }
    /* A bound must be a valid value of the type. A prefix is one for text and for plain bytes, but
     * not for JSON or a decimal. */
    bool is_text = column->annotation == BT_PQ_LOGICAL_STRING;
    bool may_cut = width == 0 && (is_text || column->annotation == BT_PQ_LOGICAL_NONE);
    set_prefix(&out->min, least, is_text);
    set_prefix(&out->max, most, is_text);
    bool is_bounded = (out->min.is_exact || may_cut) &&
                      (out->max.is_exact || (may_cut && raise_prefix(&out->max, is_text)));
    out->state = is_bounded ? BT_PQW_BOUNDED : BT_PQW_UNKNOWN_BOUNDS;
}

/* ---- Any values ---- */

static bool has_keys(const bt_pqw_column *column) {
    return column->order != BT_PQW_BYTEWISE && column->order != BT_PQW_BIG_ENDIAN_SIGNED;
}

void bt_pqw_find_bounds(const bt_pqw_column *column, const uint8_t *plain, size_t count,
                        bt_pqw_statistics *out) {
    out->state = BT_PQW_NOTHING_TO_BOUND;
    out->nan_count = 0;
    if (column->order == BT_PQW_UNORDERED) {
        out->state = BT_PQW_UNKNOWN_BOUNDS;
        if (!column->is_float) return;
        out->nan_count =
            bt_pqw_count_nans((batten_bytes){plain, count * column->width}, column->width);
    } else if (count == 0) {
        return;
    } else if (column->physical == BT_PQ_BOOLEAN) {
        bound_booleans(plain, count, out);
    } else if (has_keys(column)) {
        bound_numbers(column, plain, count, out);
    } else if (column->order == BT_PQW_BIG_ENDIAN_SIGNED && column->width > 0 &&
               column->width <= sizeof(uint64_t)) {
        bound_short_decimals(plain, count, column->width, out);
    } else {
        bound_bytes(column, plain, count, out);
    }
}

int bt_pqw_compare_bounds(const bt_pqw_column *column, const bt_pqw_bound *a,
                          const bt_pqw_bound *b) {
    if (!has_keys(column)) {
        return compare_bytes(column->order, bt_pqw_bound_bytes(a), bt_pqw_bound_bytes(b));
    }
    bt_key_rule rule = key_rule_of(column);
    int64_t a_key = key_of(rule, bt_load_signed(a->bytes, column->width, 0));
    int64_t b_key = key_of(rule, bt_load_signed(b->bytes, column->width, 0));
    return (a_key > b_key) - (a_key < b_key);
}

void bt_pqw_merge_statistics(const bt_pqw_column *column, const bt_pqw_statistics *part,
                             bt_pqw_statistics *whole) {
    whole->null_count += part->null_count;
    whole->nan_count += part->nan_count;
    if (part->state == BT_PQW_BOUNDED && whole->state != BT_PQW_UNKNOWN_BOUNDS) {
        bool is_first = whole->state == BT_PQW_NOTHING_TO_BOUND;
        if (is_first || bt_pqw_compare_bounds(column, &part->min, &whole->min) < 0) {
            whole->min = part->min;
        }
        if (is_first || bt_pqw_compare_bounds(column, &part->max, &whole->max) > 0) {
            whole->max = part->max;
        }
    }
    whole->state = BT_MAX(whole->state, part->state);
}
