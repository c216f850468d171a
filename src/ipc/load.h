/* Fetching, decompressing and byte-swapping the buffers of a body. */
#ifndef BT_IPC_LOAD_H
#define BT_IPC_LOAD_H

#include "ipc/body.h"

/* Gets each selected buffer, checks it, and makes it uncompressed, little-endian and aligned. */
batten_status bt_ipc_load(bt_ipc_body *body, bt_ipc_selection *selection, batten_error *err);

#endif
