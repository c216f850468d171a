/* Which dictionary each batch sees. A stream may replace a dictionary, and any file may extend one
 * with deltas. A dictionary together with its deltas is a generation. Each generation is decoded
 * and validated once, and a batch gets as much of it as had been sent before that batch. */
#ifndef BT_IPC_DICTIONARIES_H
#define BT_IPC_DICTIONARIES_H

#include "ipc/index.h"

/* The context of bt_ipc_find_dictionary(). */
typedef struct bt_ipc_lookup {
    const bt_ipc_reader *reader;
    bt_ipc_call *call;
    int64_t batch;
} bt_ipc_lookup;

batten_status bt_ipc_sort_updates(bt_ipc_reader *reader, batten_error *err);
/* The latest update of a dictionary that a batch sees, or NULL. */
const bt_ipc_update *bt_ipc_find_update(const bt_ipc_reader *reader, size_t dictionary,
                                        int64_t batch);
/* A bt_ipc_body's `find_dictionary`, with a bt_ipc_lookup as its context. */
batten_status bt_ipc_find_dictionary(void *context, size_t index, batten_array **out,
                                     batten_error *err);

#endif
