/* Opening an IPC file: its footer, and the headers that the footer's hints do not stand in for. */
#ifndef BT_IPC_OPEN_FILE_H
#define BT_IPC_OPEN_FILE_H

#include "format_api/reader.h"

batten_status bt_ipc_open_file(const bt_reader_input *input, bt_reader **out, batten_error *err);

#endif
