/* Hopping over the headers of a stream with reads, while a writer may be extending it. */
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

typedef enum bt_ipc_sight {
    BT_IPC_WHOLE_MESSAGE,
    BT_IPC_END, /* The marker, or the file's end. */
    BT_IPC_CUT
} bt_ipc_sight;

/* It lends from the walker until the next call. */
typedef struct bt_ipc_step {
    bt_ipc_sight sight;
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
/* What lies at `at`, at one look. */
batten_status bt_ipc_look(bt_ipc_walker *walker, uint64_t at, bt_ipc_step *out, batten_error *err);
/* The same, but a cut or a fault counts only once the file has stood still for it. */
batten_status bt_ipc_look_steadily(bt_ipc_walker *walker, uint64_t at, bt_ipc_step *out,
                                   batten_error *err);

/* Adds a whole message that follows the schema to the reader's index. */
batten_status bt_ipc_add_step(bt_ipc_reader *reader, const bt_ipc_step *step, batten_error *err);

#endif
