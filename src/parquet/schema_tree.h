/* The footer's flat list of schema elements, as a tree. */
#ifndef BT_PARQUET_SCHEMA_TREE_H
#define BT_PARQUET_SCHEMA_TREE_H

#include "parquet/metadata.h"

/* Reads the list at the cursor into the metadata's `root`, `columns` and `column_count`. */
batten_status bt_pq_schema_tree_parse(bt_thrift *in, bt_thrift_type type, bt_pq_metadata *metadata,
                                      batten_error *err);

#endif
