/* Checked sizes, unaligned little-endian access, and a bounds-checked cursor. */
#ifndef BT_BASE_BYTES_H
#define BT_BASE_BYTES_H

#include <string.h>

#include "batten/base.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || SIZE_MAX < UINT64_MAX
#error "Batten needs a 64-bit little-endian machine"
#endif

#define BT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define BT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define BT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define BT_KIB ((size_t)1 << 10)
#define BT_MIB ((size_t)1 << 20)
#define BT_GIB ((size_t)1 << 30)

/* Each stores the result, and is false if that did not fit the type of `*out`. */
#define bt_add(a, b, out) (!__builtin_add_overflow((a), (b), (out)))
#define bt_multiply(a, b, out) (!__builtin_mul_overflow((a), (b), (out)))

/* Whether [offset, offset + size) lies within `total`. Negative numbers, cast, never do. */
static inline bool bt_fits(uint64_t offset, uint64_t size, uint64_t total) {
    return offset <= total && size <= total - offset;
}

/* `alignment` is a power of two. */
static inline uint64_t bt_align_up(uint64_t value, uint64_t alignment) {
    return (value + alignment - 1) & ~(alignment - 1);
}

#define BT_DEFINE_ACCESS(name, type)                                                               \
    static inline type bt_load_##name(const void *from) {                                          \
        type value;                                                                                \
        memcpy(&value, from, sizeof value);                                                        \
        return value;                                                                              \
    }                                                                                              \
    static inline void bt_store_##name(void *to, type value) {                                     \
        memcpy(to, &value, sizeof value);                                                          \
    }
BT_DEFINE_ACCESS(u16, uint16_t)
BT_DEFINE_ACCESS(u32, uint32_t)
BT_DEFINE_ACCESS(u64, uint64_t)
BT_DEFINE_ACCESS(i16, int16_t)
BT_DEFINE_ACCESS(i32, int32_t)
BT_DEFINE_ACCESS(i64, int64_t)
BT_DEFINE_ACCESS(f32, float)
BT_DEFINE_ACCESS(f64, double)
#undef BT_DEFINE_ACCESS

/* memcpy that allows NULL when `size` is zero. */
static inline void bt_copy(void *to, const void *from, size_t size) {
    if (size > 0) memcpy(to, from, size);
}

static inline batten_bytes bt_text(const char *text) {
    return (batten_bytes){(const uint8_t *)text, strlen(text)};
}

static inline bool bt_bytes_equal(batten_bytes a, batten_bytes b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool bt_bytes_start_with(batten_bytes bytes, batten_bytes prefix) {
    return bytes.size >= prefix.size &&
           bt_bytes_equal((batten_bytes){bytes.data, prefix.size}, prefix);
}

/* Lends the next `count` bytes and moves past them, or returns NULL and stays put. `count` may come
 * from a file. `cursor->data` must not be NULL. */
static inline const uint8_t *bt_bytes_take(batten_bytes *cursor, uint64_t count) {
    if (count > cursor->size) return NULL;
    const uint8_t *taken = cursor->data;
    cursor->data += count;
    cursor->size -= count;
    return taken;
}

/* A cursor over several ranges of bytes. It starts as {first range, one past the last}. */
typedef struct bt_parts {
    const batten_bytes *next, *end;
    batten_bytes rest; /* Of the range before `next`. */
} bt_parts;

/* Takes up to `most` bytes from one range. The result is empty only at the end, or if `most` is 0.
 */
static inline batten_bytes bt_parts_take(bt_parts *cursor, size_t most) {
    while (cursor->rest.size == 0 && cursor->next < cursor->end) cursor->rest = *cursor->next++;
    size_t size = BT_MIN(cursor->rest.size, most);
    return (batten_bytes){size > 0 ? bt_bytes_take(&cursor->rest, size) : NULL, size};
}

/* -1 for what is not a hexadecimal digit. */
static inline int bt_hex_value(uint8_t digit) {
    if (digit >= '0' && digit <= '9') return digit - '0';
    int letter = digit | 0x20;
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

/* Moves past the next byte if it is one of `choices`. */
static inline bool bt_take_one_of(batten_bytes *text, const char *choices) {
    if (text->size == 0 || text->data[0] == '\0' || !strchr(choices, text->data[0])) return false;
    return bt_bytes_take(text, 1) != NULL;
}

#endif
