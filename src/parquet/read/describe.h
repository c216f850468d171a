/* What the footer and the page headers say about a row group, as records. */
#ifndef BT_PARQUET_READ_DESCRIBE_H
#define BT_PARQUET_READ_DESCRIBE_H

#include "format_api/reader.h"

batten_status bt_pq_describe(const bt_reader *base, int64_t batch, bool with_pages,
                             batten_builder *out, batten_error *err);

#endif
