/* Reading rows: the steps that reader.h describes. */
#ifndef BT_IPC_READ_H
#define BT_IPC_READ_H

#include "format_api/reader.h"

batten_status bt_ipc_read(const bt_reader *base, const bt_read_request *request, bt_array_list *out,
                          batten_error *err);

#endif
