/* Running planned chunk reads on several threads. */
#ifndef BT_PARQUET_READ_SCHEDULE_H
#define BT_PARQUET_READ_SCHEDULE_H

#include "parquet/read/chunk_read.h"

/* How many threads to use for work that touches `cost` bytes. */
int bt_pq_threads_for(const bt_pq_reader *reader, uint64_t cost);

/* `chunks` has `column_count` chunk reads for each of one or more row groups. */
batten_status bt_pq_run_chunks(bt_pq_chunk_read *chunks, size_t count, size_t column_count,
                               batten_error *err);

#endif
