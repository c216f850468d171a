/* Loops over many entries of a string or binary view array.
 *
 * A view is 16 bytes. It starts with the size. Up to 12 bytes then follow inline, padded with
 * zeros. A longer value has its first 4 bytes there, and then its block's number and its offset. */
#ifndef BT_ARRAY_VIEWS_H
#define BT_ARRAY_VIEWS_H

#include "array/array.h"

static inline const uint8_t *bt_view_at(const batten_array *array, int64_t index) {
    return array->values.data + (array->offset + index) * BT_VIEW_SIZE;
}

/* The sum of the sizes of those rows that are not null. */
static inline uint64_t bt_views_size(const batten_array *array, bt_span rows) {
    uint64_t size = 0;
    for (int64_t i = rows.start; i < rows.start + rows.count; i++) {
        if (!array->validity.data || bt_bit(array->validity.data, array->offset + i))
            size += bt_load_u32(bt_view_at(array, i));
    }
    return size;
}

#endif
