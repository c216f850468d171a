/* A message's body: getting its bytes, and checking them against the message's checksums. */
#ifndef BT_IPC_BODY_H
#define BT_IPC_BODY_H

#include <stdatomic.h>

#include "format_api/reader.h"
#include "ipc/select.h"

/* What all the work of one call shares, on any thread. */
typedef struct bt_ipc_call {
    bt_read_options options;
    atomic_uint_least64_t decoded_size;
} bt_ipc_call;

/* Which of a mapped batch's checksums have passed, so that each is computed once. Starts zeroed. */
typedef struct bt_ipc_checked {
    atomic_bool body;
    _Atomic(struct bt_ipc_checked_buffers *) buffers; /* Made on first use. Ends with bt_free(). */
} bt_ipc_checked;

typedef struct bt_ipc_body {
    bt_ipc_call *call;
    const bt_ipc_layout *layout;
    const bt_ipc_message *message;
    /* The whole body, already checked. If it is empty, the body lies at `offset` in `source`. */
    bt_buffer bytes;
    const bt_source *source;
    uint64_t offset;
    bt_ipc_checked *checked;
    bool is_projected;   /* Some columns are left out. */
    bool is_wholly_read; /* All its rows are wanted, and not just a view of one. */

    /* Gives the valid values of one of the layout's dictionaries, or NULL if none were sent. */
    batten_status (*find_dictionary)(void *context, size_t index, batten_array **out,
                                     batten_error *err);
    void *context;

    uint64_t copied_size; /* Grows by the bytes that could not be views. */
} bt_ipc_body;

/* Sets the stored bytes of each selected buffer, and checks what reader.h says is due. The buffers
 * of a compressed body are checked later, as they are decompressed. */
batten_status bt_ipc_body_fetch(bt_ipc_body *body, bt_ipc_selection *selection, batten_error *err);

#endif
