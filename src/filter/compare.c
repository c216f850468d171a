#include "filter/compare.h"

/* Up to this many keys, comparing with each in turn is faster than a search among them. */
enum { FEW_KEYS = 8 };

#define EACH(load, condition)                                                                      \
    for (int64_t i = 0; i < count; i++) {                                                          \
        __auto_type value = load(values, i);                                                       \
        keep[i] = (condition);                                                                     \
    }                                                                                              \
    return

/* Loops that the compiler can vectorize, for numbers of one width: `type` in the array, and
 * `key_type` when compared. Each comparison is written out rather than negated, so that NaN fails
 * all but `!=` and `not in`. */
#define DEFINE_COMPARE(name, type, key_type)                                                       \
    static inline key_type load_##name(const uint8_t *values, int64_t i) {                         \
        type value;                                                                                \
        memcpy(&value, values + (size_t)i * sizeof value, sizeof value);                           \
        return value;                                                                              \
    }                                                                                              \
                                                                                                   \
    static inline key_type key_##name(const bt_key *key) {                                         \
        key_type value; /* An integer key is little-endian, and within the type's range. */        \
        memcpy(&value, key, sizeof value);                                                         \
        return value;                                                                              \
    }                                                                                              \
                                                                                                   \
    static inline bool is_among_##name(const bt_key *keys, size_t count, key_type value) {         \
        for (size_t half; (half = count / 2) > 0; count -= half)                                   \
            keys += key_##name(keys + half) <= value ? half : 0;                                   \
        return key_##name(keys) == value;                                                          \
    }                                                                                              \
                                                                                                   \
    static void compare_##name(const bt_test *test, const batten_array *array,                     \
                               uint8_t *restrict keep) {                                           \
        const uint8_t *values = array->values.data + (size_t)array->offset * sizeof(type);         \
        key_type key = key_##name(test->keys);                                                     \
        int64_t count = array->length;                                                             \
        bool is_negated = test->is_negated;                                                        \
        if (test->key_count > FEW_KEYS) {                                                          \
            EACH(load_##name, is_among_##name(test->keys, test->key_count, value) != is_negated);  \
        }                                                                                          \
        if (test->key_count > 1) {                                                                 \
            memset(keep, is_negated, (size_t)count);                                               \
            for (size_t k = 0; k < test->key_count; k++) {                                         \
                key = key_##name(test->keys + k);                                                  \
                for (int64_t i = 0; i < count; i++)                                                \
                    keep[i] = load_##name(values, i) == key ? !is_negated : keep[i];               \
            }                                                                                      \
            return;                                                                                \
        }                                                                                          \
        switch (2 * test->relation + is_negated) {                                                 \
        case 2 * BT_AMONG: EACH(load_##name, value == key);                                        \
        case 2 * BT_AMONG + 1: EACH(load_##name, value != key);                                    \
        case 2 * BT_BELOW: EACH(load_##name, value < key);                                         \
        case 2 * BT_BELOW + 1: EACH(load_##name, value >= key);                                    \
        case 2 * BT_AT_MOST: EACH(load_##name, value <= key);                                      \
        default: EACH(load_##name, value > key);                                                   \
        }                                                                                          \
    }
DEFINE_COMPARE(i8, int8_t, int8_t)
DEFINE_COMPARE(i16, int16_t, int16_t)
DEFINE_COMPARE(i32, int32_t, int32_t)
DEFINE_COMPARE(i64, int64_t, int64_t)
DEFINE_COMPARE(i128, __int128, __int128)
DEFINE_COMPARE(u8, uint8_t, uint8_t)
DEFINE_COMPARE(u16, uint16_t, uint16_t)
DEFINE_COMPARE(u32, uint32_t, uint32_t)
DEFINE_COMPARE(u64, uint64_t, uint64_t)
DEFINE_COMPARE(f32, float, double)
DEFINE_COMPARE(f64, double, double)

/* Most values differ from the key in their size or their first byte, which needs no call. */
static inline bool bytes_pass(const bt_test *test, batten_bytes value) {
    if (test->key_count > 1) return bt_key_passes(test, &(bt_key){.bytes = value});
    batten_bytes key = test->keys->bytes;
    if (test->relation == BT_AMONG && value.size != key.size) return test->is_negated;
    size_t common = BT_MIN(value.size, key.size);
    int order = common > 0 ? *value.data - *key.data : 0;
    if (order == 0 && common > 1) order = memcmp(value.data, key.data, common);
    if (order == 0) order = (value.size > key.size) - (value.size < key.size);
    bool holds = test->relation == BT_AMONG ? order == 0 : order < (test->relation == BT_AT_MOST);
    return holds != test->is_negated;
}

static void compare_bytes(const bt_test *test, const batten_array *array, uint8_t *restrict keep) {
    size_t width = bt_offset_width(array->schema);
    const uint8_t *offsets = array->offsets.data + (size_t)array->offset * width;
    for (int64_t i = 0; i < array->length; i++) {
        int64_t start = bt_load_signed(offsets, width, i);
        size_t size = (size_t)(bt_load_signed(offsets, width, i + 1) - start);
        keep[i] = bytes_pass(test, (batten_bytes){size ? array->values.data + start : NULL, size});
    }
}

static void compare_views(const bt_test *test, const batten_array *array, uint8_t *restrict keep) {
    const uint8_t *view = array->values.data + (size_t)array->offset * BT_VIEW_SIZE;
    for (int64_t i = 0; i < array->length; i++, view += BT_VIEW_SIZE) {
        batten_bytes value = {view + 4, bt_array_is_null(array, i) ? 0 : bt_load_u32(view)};
        if (value.size > BT_VIEW_INLINE_MAX)
            value.data = array->blocks[bt_load_u32(view + 8)].data + bt_load_u32(view + 12);
        keep[i] = bytes_pass(test, value);
    }
}

static void compare_bits(const bt_test *test, const batten_array *array, uint8_t *restrict keep) {
    uint8_t passes[2];
    for (uint64_t bit = 0; bit < 2; bit++)
        passes[bit] = bt_key_passes(test, &(bt_key){.integer = {{bit}}});
    for (int64_t i = 0; i < array->length; i++)
        keep[i] = passes[bt_bit(array->values.data, array->offset + i)];
}

/* With no keys, as in a test for null, all values but NaN have one verdict. */
static void compare_with_nothing(const bt_test *test, const batten_array *array, uint8_t *keep) {
    memset(keep, test->is_negated, (size_t)array->length);
}

typedef void (*comparer)(const bt_test *test, const batten_array *array, uint8_t *keep);

static comparer number_comparer(const bt_test *test, const batten_schema *schema) {
    size_t width = bt_value_width(schema);
    if (test->kind == BT_KEY_REAL) return width < 4 ? NULL : width == 4 ? compare_f32 : compare_f64;
    if (test->kind != BT_KEY_INTEGER) return NULL;
    bool is_unsigned = bt_is_unsigned(schema->type);
    switch (width) {
    case 1: return is_unsigned ? compare_u8 : compare_i8;
    case 2: return is_unsigned ? compare_u16 : compare_i16;
    case 4: return is_unsigned ? compare_u32 : compare_i32;
    case 8: return is_unsigned ? compare_u64 : compare_i64;
    case 16: return compare_i128;
    default: return NULL;
    }
}

static comparer comparer_for(const bt_test *test, const batten_schema *schema) {
    bool nan_follows = test->keeps_nan == (test->relation == BT_AMONG && test->is_negated);
    if (test->kind == BT_KEY_REAL && !nan_follows) return NULL;
    comparer compare;
    switch (bt_layout_of(schema)) {
    case BT_LAYOUT_BITS: compare = compare_bits; break;
    case BT_LAYOUT_BYTES: compare = compare_bytes; break;
    case BT_LAYOUT_VIEWS: compare = compare_views; break;
    case BT_LAYOUT_FIXED: compare = number_comparer(test, schema); break;
    default: return NULL;
    }
    return test->key_count == 0 ? compare_with_nothing : compare;
}

bool bt_test_array(const bt_test *test, const batten_array *array, uint8_t *keep) {
    comparer compare = comparer_for(test, array->schema);
    if (compare) compare(test, array, keep);
    return compare != NULL;
}
