/* From a message's body to arrays. */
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

typedef struct bt_ipc_body {
    bt_ipc_call *call;
    const bt_ipc_layout *layout;
    const bt_ipc_message *message;
    /* The whole body, or else empty: then just what is needed comes from `source`. */
    bt_buffer bytes;
    const bt_source *source;
    uint64_t offset;

    /* Gives the valid values of one of the layout's dictionaries, or NULL if none were sent. */
    batten_status (*find_dictionary)(void *context, size_t index, batten_array **out,
                                     batten_error *err);
    void *context;

    uint64_t copied_size; /* Grows by the bytes that could not be views. */
} bt_ipc_body;

/* Makes the bytes of each part plain, little-endian and aligned. */
batten_status bt_ipc_load(bt_ipc_body *body, bt_ipc_selection *selection, batten_error *err);

/* A struct array under `projected`. Only its sizes are checked: see array/validate.h. */
batten_status bt_ipc_decode_batch(bt_ipc_body *body, const bt_projection *projection,
                                  const batten_schema *projected, batten_array **out,
                                  batten_error *err);
/* The values in a message for dictionary `index`, checked in full. */
batten_status bt_ipc_decode_dictionary(bt_ipc_body *body, size_t index, batten_array **out,
                                       batten_error *err);

/* Checks rows of a decoded batch. */
batten_status bt_ipc_check_rows(const batten_array *batch, bt_span rows, int threads,
                                batten_error *err);

#endif
