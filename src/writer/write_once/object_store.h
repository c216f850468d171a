/* Writing whole files to an object store. An upload is invisible until it is complete, so nothing
 * is staged, locked or renamed. Both openers may leave `*out` set after a failure. */
#ifndef BT_WRITER_WRITE_ONCE_OBJECT_STORE_H
#define BT_WRITER_WRITE_ONCE_OBJECT_STORE_H

#include "writer/store/store.h"
#include "writer/write_once/tree.h"

/* One object, written by one commit. */
batten_status bt_object_store_open(bt_settings *settings, bt_store **out, batten_error *err);
/* Objects that appear one by one, and are removed again unless all of them are written. */
batten_status bt_object_tree_open(bt_settings *settings, bt_tree **out, batten_error *err);

#endif
