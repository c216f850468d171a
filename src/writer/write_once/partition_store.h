/* Whole-file writes that are spread over hive partitions, in a new folder with no manifest. */
#ifndef BT_WRITER_WRITE_ONCE_PARTITION_STORE_H
#define BT_WRITER_WRITE_ONCE_PARTITION_STORE_H

#include "writer/store/store.h"

/* May leave `*out` set after a failure. */
batten_status bt_partition_store_open(bt_settings *settings, bt_store **out, batten_error *err);

#endif
