/* Opening an IPC stream, which has no footer: one walk over its headers makes the index. */
#ifndef BT_IPC_OPEN_STREAM_H
#define BT_IPC_OPEN_STREAM_H

#include "format_api/reader.h"

batten_status bt_ipc_open_stream(const bt_reader_input *input, bt_reader **out, batten_error *err);

#endif
