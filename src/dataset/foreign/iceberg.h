/* Apache Iceberg tables. Their lists of files are in Avro, which Batten does not read. But the
 * latest `metadata/<version>.metadata.json` counts the files of the current snapshot, and if
 * `data/` has just that many then it has no others. */
#ifndef BT_DATASET_FOREIGN_ICEBERG_H
#define BT_DATASET_FOREIGN_ICEBERG_H

#include "dataset/foreign/table.h"

batten_status bt_iceberg_find_files(bt_foreign_table *table, batten_error *err);

#endif
