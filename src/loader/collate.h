/* Making a batch from rows in memory. */
#ifndef BT_LOADER_COLLATE_H
#define BT_LOADER_COLLATE_H

#include "loader/block.h"

/* Shared; ends with bt_release(). */
typedef struct bt_batch {
    int64_t rows;
    size_t column_count;
    batten_minibatch_column columns[];
} bt_batch;

/* Copies the runs, of which there is at least one. Their blocks were made for these fields. */
batten_status bt_collate(const bt_batch_fields *fields, const bt_block_run *runs, size_t count,
                         bt_batch **out, batten_error *err);

#endif
