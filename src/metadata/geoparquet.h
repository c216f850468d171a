/* GeoParquet's "geo" key. For each geometry column it says how to read the coordinates, which must
 * be the same for all rows, and sums up the rows, by which readers skip whole files. */
#ifndef BT_METADATA_GEOPARQUET_H
#define BT_METADATA_GEOPARQUET_H

#include "metadata/addition.h"

#define BT_GEOPARQUET_KEY "geo"

/* Each of these may replace `*schema`. metadata/foreign.h says when they are called. */
batten_status bt_geoparquet_revise(batten_schema **schema, batten_error *err);
batten_status bt_geoparquet_combine(batten_schema **schema, const bt_addition *addition,
                                    batten_error *err);

#endif
