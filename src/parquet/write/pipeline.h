/* Finishing a row group's pages on many threads, and writing them in order from the caller's. */
#ifndef BT_PARQUET_WRITE_PIPELINE_H
#define BT_PARQUET_WRITE_PIPELINE_H

#include "parquet/write/output.h"

/* The chunks must have been prepared. Only a few finished pages for each thread are in memory at a
 * time. */
batten_status bt_pqw_write_pages(const bt_pqw_chunk *chunks, size_t count, int threads,
                                 bt_pqw_output *output, batten_error *err);

#endif
