/* Putting decoded leaf columns together as the Arrow arrays of their fields. */
#ifndef BT_PARQUET_READ_ASSEMBLE_H
#define BT_PARQUET_READ_ASSEMBLE_H

#include "parquet/read/budget.h"
#include "parquet/read/decoded.h"

/* Lists the columns that a projection of `field` needs, in the order that assembly takes them, and
 * returns their number. `out` may be NULL. */
size_t bt_pq_list_columns(const bt_pq_field *field, const bt_projection *projection, size_t *out);

/* Makes the struct array of `rows` rows from those columns, each of which bt_pq_join() made. */
batten_status bt_pq_assemble(const bt_pq_metadata *metadata, const bt_read_request *request,
                             bt_pq_decoded *const *columns, int64_t rows, bt_pq_budget *budget,
                             batten_array **out, batten_error *err);

#endif
