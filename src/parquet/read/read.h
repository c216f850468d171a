/* Reading and testing rows: the four steps that reader.h describes. */
#ifndef BT_PARQUET_READ_READ_H
#define BT_PARQUET_READ_READ_H

#include "format_api/reader.h"

batten_status bt_pq_read(const bt_reader *base, const bt_read_request *request, bt_array_list *out,
                         batten_error *err);
batten_status bt_pq_match(const bt_reader *base, const bt_read_request *request,
                          const bt_field_tests *tests, uint8_t *keep, batten_error *err);

#endif
