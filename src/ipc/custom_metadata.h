/* The key-value pairs that an IPC file keeps outside its schema: in the footer, and in the message
 * of each batch. Reading rows ignores them, but a rewrite must keep them or say that it did not. */
#ifndef BT_IPC_CUSTOM_METADATA_H
#define BT_IPC_CUSTOM_METADATA_H

#include "format_api/reader.h"
#include "ipc/message.h"

/* Pairs, with the bytes that they point into. Starts as {0}. */
typedef struct bt_ipc_pairs {
    bt_vec items; /* batten_key_value */
    bt_buffer bytes;
} bt_ipc_pairs;

void bt_ipc_pairs_free(bt_ipc_pairs *pairs);
bool bt_ipc_pairs_equal(const bt_ipc_pairs *a, const bt_ipc_pairs *b);

/* These take a reader of any format, and find nothing where the format has no such place. They
 * leave out the pairs that describe how the old bytes were stored, such as Batten's checksums.
 * Free `*out` on failure too. */
batten_status bt_ipc_footer_metadata(const bt_reader *reader, bt_ipc_pairs *out, batten_error *err);
batten_status bt_ipc_batch_metadata(const bt_reader *reader, int64_t batch, bt_ipc_pairs *out,
                                    batten_error *err);

/* The same from a message that is parsed already. The pairs point into it. */
batten_status bt_ipc_message_metadata(const bt_ipc_message *message, bt_vec *out,
                                      batten_error *err);

/* Counts those of the batches that have metadata. */
batten_status bt_ipc_count_batch_metadata(const bt_reader *reader, bt_span batches, int64_t *out,
                                          batten_error *err);

#endif
