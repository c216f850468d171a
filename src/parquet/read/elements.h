/* Reading part of one row's list. The levels of the row's pages say where the elements lie, and
 * only the pages that hold them are decoded. */
#ifndef BT_PARQUET_READ_ELEMENTS_H
#define BT_PARQUET_READ_ELEMENTS_H

#include "format_api/reader.h"

batten_status bt_pq_read_elements(const bt_reader *base, int64_t batch, int64_t row,
                                  bt_field_path list, const int64_t *outer, size_t outer_count,
                                  bt_span elements, batten_array **out, batten_error *err);

#endif
