/* From Parquet's schema to Arrow's, with the types that pyarrow gives. */
#ifndef BT_PARQUET_ARROW_TYPES_H
#define BT_PARQUET_ARROW_TYPES_H

#include "parquet/metadata.h"

/* Sets the metadata's `schema` and `fields`. Unless `codec` is NULL, the Arrow schema that the
 * footer stores brings back what Parquet's types cannot say. */
batten_status bt_pq_metadata_link(bt_pq_metadata *metadata, const bt_schema_codec *codec,
                                  batten_time_unit int96_unit, batten_error *err);

#endif
