/* Putting a body's loaded buffers together as arrays. */
#ifndef BT_IPC_DECODE_H
#define BT_IPC_DECODE_H

#include "ipc/body.h"

/* A struct array under `projected`. Only its sizes are validated: see array/validate.h. */
batten_status bt_ipc_decode_batch(bt_ipc_body *body, const bt_projection *projection,
                                  const batten_schema *projected, batten_array **out,
                                  batten_error *err);
/* The values in a message for dictionary `index`, validated in full. */
batten_status bt_ipc_decode_dictionary(bt_ipc_body *body, size_t index, batten_array **out,
                                       batten_error *err);

/* Validates the offsets, indices and text of some rows of a decoded batch. */
batten_status bt_ipc_validate_rows(const batten_array *batch, bt_span rows, int threads,
                                   batten_error *err);

#endif
