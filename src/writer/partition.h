/* Whole-file writes that are spread over hive partitions. */
#ifndef BT_WRITER_PARTITION_H
#define BT_WRITER_PARTITION_H

#include "writer/store.h"

/* Sets the settings' keys, and their path to the folder's. */
batten_status bt_partition_settle(bt_settings *settings, const char *path,
                                  const batten_writer_options *options, batten_error *err);
/* May leave `*out` set after a failure. */
batten_status bt_partition_store_open(bt_settings *settings, bt_store **out, batten_error *err);

#endif
