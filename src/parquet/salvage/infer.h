/* Working out which pages make up which column chunk, from the pages alone.
 *
 * A row group is one chunk for each column, all with the same number of rows. Each possible end of
 * its first chunk fixes that number, and with it the other chunks. The group is taken only if just
 * one such reading holds, counting those in which the file ends before the group does. */
#ifndef BT_PARQUET_SALVAGE_INFER_H
#define BT_PARQUET_SALVAGE_INFER_H

#include "parquet/salvage/found_page.h"

typedef struct bt_pq_found_chunk {
    const bt_pq_found_page *pages;
    size_t page_count;
    int32_t codec;
} bt_pq_found_chunk;

typedef struct bt_pq_page_run {
    const bt_pq_metadata *file;
    bt_pq_found_page *pages; /* Back to back in the file. */
    size_t page_count;
    batten_bytes after; /* The rest of the file. */
    uint64_t max_page_size;
} bt_pq_page_run;

/* Reads the row group that starts at page `first` into `chunks`, one for each column, and
 * `*row_count`. If it cannot, `*doubt` says why; otherwise that is NULL. */
batten_status bt_pq_infer_row_group(const bt_pq_page_run *run, size_t first,
                                    bt_pq_found_chunk *chunks, int64_t *row_count,
                                    const char **doubt, batten_error *err);

#endif
