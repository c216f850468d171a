/* From the strips of columns to the Arrow arrays of their fields. */
#ifndef BT_PARQUET_READ_ASSEMBLE_H
#define BT_PARQUET_READ_ASSEMBLE_H

#include "parquet/read/budget.h"
#include "parquet/read/strip.h"

/* Lists the columns that a projection of `field` needs, in the order that assembly takes them, and
 * returns their number. `out` may be NULL. */
size_t bt_pq_list_columns(const bt_pq_field *field, const bt_projection *projection, size_t *out);

/* Makes the struct array of `rows` rows from one joined strip for each of those columns. */
batten_status bt_pq_assemble(const bt_pq_metadata *metadata, const bt_read_request *request,
                             bt_pq_strip *const *strips, int64_t rows, bt_pq_budget *budget,
                             batten_array **out, batten_error *err);

#endif
