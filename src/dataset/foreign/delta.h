/* Delta Lake tables, after PROTOCOL.md of the Delta project.
 *
 * `_delta_log/` has one file of JSON actions for each version. An `add` or `remove` action names a
 * data file. A checkpoint holds the actions that are in force at its version, so that earlier
 * versions can be deleted. */
#ifndef BT_DATASET_FOREIGN_DELTA_H
#define BT_DATASET_FOREIGN_DELTA_H

#include "dataset/foreign/table.h"

/* Replays the log, and gives the table the files that it leaves. */
batten_status bt_delta_find_files(bt_foreign_table *table, batten_error *err);

#endif
