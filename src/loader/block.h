/* Samples that have been read, and can be gathered in any order. Where the file allows, they are
 * views of it, so that a batch is their only copy. */
#ifndef BT_LOADER_BLOCK_H
#define BT_LOADER_BLOCK_H

#include "loader/columns.h"

/* Where a stacked column's rows lie end to end. Following an array down to its values would miss
 * the processor's cache several times for each shuffled row, which costs more than the copy. */
typedef struct bt_flat_rows {
    const uint8_t *data; /* NULL if they do not. */
    size_t row_size;
} bt_flat_rows;

/* Shared and immutable; ends with bt_release(). */
typedef struct bt_block {
    bt_array_list arrays; /* Structs with one child for each column. */
    size_t column_count;
    bt_flat_rows *flat;   /* For each array, one for each column. */
    uint64_t owned_bytes; /* Those that are not views. */
    int64_t starts[];     /* The first row of each array. */
} bt_block;

/* Takes the arrays over, on failure too. It checks the checksums that views have put off, since no
 * one could check a copy. */
batten_status bt_block_of(const bt_batch_fields *fields, bt_array_list *arrays, bt_block **out,
                          batten_error *err);

/* Consecutive rows of one of a block's arrays. */
typedef struct bt_block_run {
    bt_run rows;
    const bt_flat_rows *flat; /* Of that array. */
} bt_block_run;

static inline bt_block_run bt_block_row(const bt_block *block, int64_t row) {
    size_t low = 0;
    for (size_t count = block->arrays.count; count > 1; count -= count / 2)
        low += block->starts[low + count / 2] <= row ? count / 2 : 0;
    return (bt_block_run){{block->arrays.items[low], row - block->starts[low], 1},
                          block->flat + low * block->column_count};
}

#endif
