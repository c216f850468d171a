/* Statistics, as far as they can be trusted. */
#ifndef BT_PARQUET_READ_STATISTICS_H
#define BT_PARQUET_READ_STATISTICS_H

#include "parquet/read/state.h"

/* The one zone of a whole column chunk, for a column inside lists too. */
batten_status bt_pq_chunk_zone(const bt_pq_reader *reader, size_t row_group,
                               const bt_pq_column *column, const bt_pq_chunk *chunk, bt_zones *out,
                               batten_error *err);

#endif
