/* Statistics, as far as they can be trusted. */
#ifndef BT_PARQUET_READ_STATISTICS_H
#define BT_PARQUET_READ_STATISTICS_H

#include "parquet/read/reader.h"

/* The one zone of a whole column chunk, for a column inside lists too. */
batten_status bt_pq_chunk_zone(const bt_pq_reader *reader, size_t row_group,
                               const bt_pq_column *column, const bt_pq_chunk *chunk, bt_zones *out,
                               batten_error *err);

batten_status bt_pq_zones(const bt_reader *base, int64_t batch, bt_field_path field, bool by_page,
                          bt_zones *out, batten_error *err);

#endif
