/* A table in memory behind the face of a format's reader. */
#ifndef BT_DATASET_OPEN_TABLE_READER_H
#define BT_DATASET_OPEN_TABLE_READER_H

#include "batten/table.h"
#include "commit/file/snapshot.h"

/* A snapshot, with no file, whose batches are the table's chunks. */
batten_status bt_snapshot_of_table(const batten_table *table, bt_snapshot **out, batten_error *err);

#endif
