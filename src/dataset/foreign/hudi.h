/* Apache Hudi tables. A data file is named `<file group>_<write token>_<instant>.parquet`, and an
 * update or a delete writes a later file of the same group, or a log file beside it. `.hoodie/` has
 * a file for each instant that was committed. Batten reads a table to which none of that happened:
 * one in which every group has one file, of a committed instant. */
#ifndef BT_DATASET_FOREIGN_HUDI_H
#define BT_DATASET_FOREIGN_HUDI_H

#include "dataset/foreign/table.h"

batten_status bt_hudi_find_files(bt_foreign_table *table, batten_error *err);

#endif
