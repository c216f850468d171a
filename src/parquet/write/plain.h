/* Arrow values in Parquet's plain encoding, from which statistics and other encodings are made. */
#ifndef BT_PARQUET_WRITE_PLAIN_H
#define BT_PARQUET_WRITE_PLAIN_H

#include "parquet/write/shred.h"

/* Appends the values that the shredder found, and leaves at least 8 readable bytes after them.
 * BATTEN_SCHEMA if one does not fit the stored type. */
batten_status bt_pqw_put_plain(const bt_pqw_shredder *shredder, bt_vec *out, batten_error *err);

/* The bytes of a run of fixed-width values, in the caller's array. */
static inline batten_bytes bt_pqw_run_bytes(const bt_run *run, size_t width) {
    size_t first = (size_t)(run->array->offset + run->start);
    return (batten_bytes){run->array->values.data + first * width, (size_t)run->count * width};
}

/* Returns the plain value at the cursor, and moves past it. A `width` of 0 means byte arrays. */
static inline batten_bytes bt_pqw_next_plain(const uint8_t **cursor, size_t width) {
    batten_bytes value = {*cursor, width};
    if (width == 0) value = (batten_bytes){*cursor + sizeof(uint32_t), bt_load_u32(*cursor)};
    *cursor = value.data + value.size;
    return value;
}

static inline void bt_pqw_put_byte_array(bt_vec *out, batten_bytes value) {
    uint8_t *to = bt_vec_extend(out, sizeof(uint32_t) + value.size);
    if (!to) return;
    bt_store_u32(to, (uint32_t)value.size);
    bt_copy(to + sizeof(uint32_t), value.data, value.size);
}

#endif
