/* A folder as a writer's store. It passes each call to the code for appends,
 * merges or edits. commit/folder/folder.h explains the protocol that all three follow. */
#ifndef BT_WRITER_FOLDER_FOLDER_STORE_H
#define BT_WRITER_FOLDER_FOLDER_STORE_H

#include "writer/store/store.h"

/* May leave `*out` set after a failure. */
batten_status bt_folder_store_open(bt_settings *settings, bt_store **out, batten_error *err);

#endif
