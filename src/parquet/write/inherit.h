/* What new row groups take over from stored ones: which columns have Bloom filters, and the sort
 * order to check for. Columns are matched by their paths, since the schema may have changed. */
#ifndef BT_PARQUET_WRITE_INHERIT_H
#define BT_PARQUET_WRITE_INHERIT_H

#include "parquet/write/row_group.h"

/* As bt_encoder_ops.inherit. */
batten_status bt_pqw_inherit(bt_encoder *base, const bt_reader *source, bt_span batches,
                             batten_error *err);

/* Appends the sort keys of a stored row group, as the encoder numbers their columns. They end
 * before the first whose column the encoder lacks. */
batten_status bt_pqw_stored_sort_keys(bt_pqw_encoder *encoder, const bt_pq_metadata *file,
                                      size_t row_group, bt_vec *out, batten_error *err);

#endif
