/* A store that is one file. It turns each call into an edit or an append of a bt_log_file. */
#ifndef BT_WRITER_FILE_FILE_STORE_H
#define BT_WRITER_FILE_FILE_STORE_H

#include "writer/store/store.h"

/* May leave `*out` set after a failure. */
batten_status bt_file_store_open(bt_settings *settings, bt_store **out, batten_error *err);

#endif
