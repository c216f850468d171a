/* Finding the whole messages of a file that cannot be opened. */
#ifndef BT_IPC_SALVAGE_H
#define BT_IPC_SALVAGE_H

#include "format_api/fault.h"
#include "format_api/reader.h"

/* A reader of the whole messages in a file or stream, found without a footer and past damage. Their
 * bodies are not checked. Appends a bt_gap to `gaps` for each range of bytes that was left out. */
batten_status bt_ipc_salvage(const bt_file *file, const bt_read_options *options, bt_reader **out,
                             bt_vec *gaps, batten_error *err);

#endif
