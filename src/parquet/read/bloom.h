/* Split-block Bloom filters. Any doubt, about the filter or about which bytes the writer hashed for
 * a value, makes the answer "maybe". */
#ifndef BT_PARQUET_READ_BLOOM_H
#define BT_PARQUET_READ_BLOOM_H

#include "format_api/reader.h"

batten_status bt_pq_may_contain(const bt_reader *base, int64_t batch, bt_field_path field,
                                const batten_array *values, bool *out, batten_error *err);

#endif
