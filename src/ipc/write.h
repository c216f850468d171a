/* Writes arrays as IPC messages.
 *
 * A batch is flattened into the nodes and buffers that its header lists. The buffers are compressed
 * if a codec is set, and laid out with padding as the body. The header, which holds the body's
 * checksum, is written before it. A dictionary is written ahead of the first batch that needs it:
 * see write_dictionaries.c. */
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
    int level;
    int threads;
} bt_ipc_output;

/* Writes one array for each column, after any dictionary messages that they need. The arrays come
 * from bt_array_trim(), since IPC has no way to give an array an offset.
 * `message` gives the kind and the length, and for a dictionary its id and whether it is a delta.
 */
batten_status bt_ipc_write_message(const bt_ipc_output *output, bt_ipc_message message,
                                   const bt_ipc_columns *columns, batten_array *const *arrays,
                                   bt_ipc_block *out, batten_error *err);

/* With `unifies`, the dictionaries of all batches are merged into one for each field, as a file
 * requires. Otherwise each replaces the one before, as a stream allows. Ends with bt_release(). */
batten_status bt_ipc_sent_new(const bt_ipc_layout *layout, bool unifies, bt_ipc_sent **out,
                              batten_error *err);
/* Writes whatever dictionary `index` lacks of a trimmed array's values. `*indices` is the array's
 * indices into the dictionary as it is written. */
batten_status bt_ipc_send_dictionary(const bt_ipc_output *output, size_t index,
                                     const batten_array *array, bt_buffer *indices,
                                     batten_error *err);
/* Writes each unified dictionary once more if deltas have added to it. Appends the block of the
 * message that holds each one whole, for the footer. */
batten_status bt_ipc_finish_dictionaries(const bt_ipc_output *output, bt_vec *blocks,
                                         batten_error *err);

#endif
