/* Decoding byte arrays as Arrow's views. A long value is copied only where that cannot be avoided:
 * its view points into the chunk's dictionary, or into the plain page where it was decompressed. */
#ifndef BT_PARQUET_READ_VIEWS_H
#define BT_PARQUET_READ_VIEWS_H

#include "parquet/read/strings.h"

/* What the views of one array point into. Its blocks are the dictionary's bytes, if those are
 * shared, and then slices of `strings`, each small enough for a view's 32-bit offset. */
typedef struct bt_pq_views {
    const bt_pq_dictionary *shared; /* NULL to copy the entries that are used. */
    bt_pq_strings *strings;
    bt_vec block_ends;  /* A size_t for each slice but the last. */
    size_t block_start; /* Of the last. */
} bt_pq_views;

/* Stores a view of each of `count` byte arrays that lie in `strings` from `start` on. */
void bt_pq_view_strings(const uint32_t *offsets, size_t count, size_t start, bt_pq_views *views,
                        uint8_t *out);

/* Stores a view of each value. Text is checked if `is_text`. A plain page may have been
 * decompressed into `strings`, just beyond its size, and then stays there. */
batten_status bt_pq_decode_views(bt_pq_encoded values, const bt_pq_dictionary *dictionary,
                                 bool is_text, bt_pq_views *views, uint8_t *out, batten_error *err);

/* Appends the blocks, as bt_buffers that are only borrowed. */
void bt_pq_list_blocks(const bt_pq_views *views, bt_vec *out);

#endif
