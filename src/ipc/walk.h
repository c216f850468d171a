/* Walking from one header of a stream to the next, while a writer may be extending the stream. It
 * uses reads and not a mapping, since the size may change. */
#ifndef BT_IPC_WALK_H
#define BT_IPC_WALK_H

#include "ipc/reader.h"

typedef struct bt_ipc_walker {
    const bt_file *file;
    uint64_t file_size; /* As last seen. */
    uint64_t max_header_size;
    size_t prefix_size; /* 0 until the first message has shown it. */
    size_t read_ahead;
    bt_vec window;
    uint64_t window_at;
} bt_ipc_walker;

typedef enum bt_ipc_outcome {
    BT_IPC_WHOLE_MESSAGE,
    BT_IPC_END, /* The marker, or the file's end. */
    BT_IPC_CUT
} bt_ipc_outcome;

/* It lends from the walker until the next call. */
typedef struct bt_ipc_step {
    bt_ipc_outcome outcome;
    batten_bytes header;
    bt_ipc_message message;
    bt_ipc_block block;
} bt_ipc_step;

batten_status bt_ipc_walker_begin(bt_ipc_walker *walker, const bt_file *file,
                                  const bt_read_options *options, batten_error *err);
void bt_ipc_walker_end(bt_ipc_walker *walker);

/* Lends `size` or more bytes from `at` on; fewer only at the file's end. */
batten_status bt_ipc_peek(bt_ipc_walker *walker, uint64_t at, size_t size, batten_bytes *out,
                          batten_error *err);
/* Reads what lies at `at`, once. */
batten_status bt_ipc_read_step(bt_ipc_walker *walker, uint64_t at, bt_ipc_step *out,
                               batten_error *err);
/* The same, but a concurrent commit can make a message seem cut or malformed. So this reads again
 * until the message is whole, or until the file has stayed the same between two attempts. */
batten_status bt_ipc_read_stable_step(bt_ipc_walker *walker, uint64_t at, bt_ipc_step *out,
                                      batten_error *err);

/* Adds a whole message that follows the schema to the reader's index. */
batten_status bt_ipc_add_step(bt_ipc_reader *reader, const bt_ipc_step *step, batten_error *err);

#endif
