/* Choosing the kind of store that the settings call for. */
#ifndef BT_WRITER_OPEN_STORE_H
#define BT_WRITER_OPEN_STORE_H

#include "writer/store/store.h"

batten_status bt_store_open(bt_settings *settings, bt_store **out, batten_error *err);

#endif
