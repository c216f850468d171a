/* Arrow's types without their parameters: what each is called, and how it is laid out in memory. */
#ifndef BT_TYPE_LAYOUT_H
#define BT_TYPE_LAYOUT_H

#include "base/bytes.h"
#include "batten/schema.h"

/* Which members of a batten_array a type uses. All but NULL, unions and RUN_END have validity. */
typedef enum bt_layout {
    BT_LAYOUT_NULL,
    BT_LAYOUT_BITS,         /* values: one bit each */
    BT_LAYOUT_FIXED,        /* values: bt_value_width() bytes each */
    BT_LAYOUT_BYTES,        /* offsets, values */
    BT_LAYOUT_VIEWS,        /* values: 16-byte views; blocks */
    BT_LAYOUT_LIST,         /* offsets, one child; maps too */
    BT_LAYOUT_LIST_VIEW,    /* offsets, values: the sizes; one child */
    BT_LAYOUT_FIXED_LIST,   /* one child */
    BT_LAYOUT_STRUCT,       /* children */
    BT_LAYOUT_SPARSE_UNION, /* values: type codes; children */
    BT_LAYOUT_DENSE_UNION,  /* values: type codes; offsets; children */
    BT_LAYOUT_RUN_END,      /* two children: run ends and values */
    BT_LAYOUT_DICTIONARY    /* values: indices; one child: the dictionary */
} bt_layout;

typedef struct bt_type_traits {
    const char *name;
    const char *format; /* In the C Data interface: all of it, or the part before parameters. */
    bt_layout layout;
    uint8_t value_width;  /* Bytes for each entry of `values`, where the type alone fixes it. */
    uint8_t offset_width; /* Bytes for each entry of `offsets`. */
} bt_type_traits;

extern const bt_type_traits bt_types[BATTEN_TYPE_DICTIONARY + 1];

static inline bool bt_is_signed(batten_type type) {
    return type >= BATTEN_TYPE_INT8 && type <= BATTEN_TYPE_INT64;
}

static inline bool bt_is_unsigned(batten_type type) {
    return type >= BATTEN_TYPE_UINT8 && type <= BATTEN_TYPE_UINT64;
}

static inline bool bt_is_integer(batten_type type) {
    return bt_is_signed(type) || bt_is_unsigned(type);
}

static inline bool bt_is_float(batten_type type) {
    return type >= BATTEN_TYPE_FLOAT16 && type <= BATTEN_TYPE_FLOAT64;
}

static inline bool bt_is_decimal(batten_type type) {
    return type >= BATTEN_TYPE_DECIMAL32 && type <= BATTEN_TYPE_DECIMAL256;
}

static inline bool bt_has_unit(batten_type type) {
    return type >= BATTEN_TYPE_TIME32 && type <= BATTEN_TYPE_DURATION;
}

static inline bool bt_is_binary(batten_type type) {
    return type >= BATTEN_TYPE_FIXED_BINARY && type <= BATTEN_TYPE_BINARY_VIEW;
}

static inline bool bt_is_string(batten_type type) {
    return type >= BATTEN_TYPE_STRING && type <= BATTEN_TYPE_STRING_VIEW;
}

/* Any kind of list, but not a map. */
static inline bool bt_is_list(batten_type type) {
    return type >= BATTEN_TYPE_LIST && type <= BATTEN_TYPE_FIXED_LIST;
}

static inline bool bt_is_union(batten_type type) {
    return type == BATTEN_TYPE_SPARSE_UNION || type == BATTEN_TYPE_DENSE_UNION;
}

/* Entry `index` of signed integers that are `width` bytes wide. */
static inline int64_t bt_load_signed(const uint8_t *entries, size_t width, int64_t index) {
    switch (width) {
    case 1: return (int8_t)entries[index];
    case 2: return bt_load_i16(entries + 2 * index);
    case 4: return bt_load_i32(entries + 4 * index);
    default: return bt_load_i64(entries + 8 * index);
    }
}

/* Stores the low `width` bytes of `value` as entry `index`. */
static inline void bt_store_integer(uint8_t *entries, size_t width, int64_t index, int64_t value) {
    switch (width) {
    case 1: entries[index] = (uint8_t)value; break;
    case 2: bt_store_u16(entries + 2 * index, (uint16_t)value); break;
    case 4: bt_store_u32(entries + 4 * index, (uint32_t)value); break;
    default: bt_store_i64(entries + 8 * index, value);
    }
}

#endif
