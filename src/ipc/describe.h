/* What a batch's header says about its columns. */
#ifndef BT_IPC_DESCRIBE_H
#define BT_IPC_DESCRIBE_H

#include "format_api/reader.h"

batten_status bt_ipc_estimate_size(const bt_reader *base, int64_t batch,
                                   const bt_projection *projection, uint64_t *out,
                                   batten_error *err);
batten_status bt_ipc_describe(const bt_reader *base, int64_t batch, bool with_pages,
                              batten_builder *out, batten_error *err);

#endif
