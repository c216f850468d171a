/* From arrays to messages. */
#ifndef BT_IPC_WRITE_H
#define BT_IPC_WRITE_H

#include "array/array.h"
#include "io/sink.h"
#include "ipc/footer.h"
#include "ipc/layout.h"

/* What has been written of each of a layout's dictionaries. */
typedef struct bt_ipc_sent bt_ipc_sent;

typedef struct bt_ipc_output {
    const bt_ipc_layout *layout;
    bt_ipc_sent *sent;
    bt_sink *sink;
    bt_codec codec;
    int threads;
} bt_ipc_output;

/* Writes trimmed arrays, one for each column, after any dictionary messages that they need.
 * `message` gives the kind and the length, and for a dictionary its id and whether it is a delta.
 */
batten_status bt_ipc_write_message(const bt_ipc_output *output, bt_ipc_message message,
                                   const bt_ipc_columns *columns, batten_array *const *arrays,
                                   bt_ipc_block *out, batten_error *err);

/* With `unifies`, all batches index one dictionary for each field. Ends with bt_release(). */
batten_status bt_ipc_sent_new(const bt_ipc_layout *layout, bool unifies, bt_ipc_sent **out,
                              batten_error *err);
/* Brings dictionary `index` up to date for a trimmed array, and gives the indices to store. */
batten_status bt_ipc_send_dictionary(const bt_ipc_output *output, size_t index,
                                     const batten_array *array, bt_buffer *indices,
                                     batten_error *err);
/* Sees to it that one message holds each unified dictionary, and appends their blocks. */
batten_status bt_ipc_finish_dictionaries(const bt_ipc_output *output, bt_vec *blocks,
                                         batten_error *err);

#endif
