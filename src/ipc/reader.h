/* The Arrow IPC reader, for files and streams. Start here.
 *
 * Opening builds an index (index.h) of where each record batch and dictionary message lies. A
 * file's footer lists them (open_file.c). A stream has no footer, so its headers are walked
 * (open_stream.c, walk.c). A read (read.c) then takes each batch that holds wanted rows, in
 * parallel:
 *
 *   1. It parses the batch's header, and selects the buffers of the wanted fields (select.c).
 *   2. It gets those buffers (body.c), as views of the file's mapping where there is one. It then
 *      decompresses, byte-swaps or aligns those that need it (load.c).
 *   3. It puts the buffers together as arrays (decode.c), with their dictionaries (dictionaries.c).
 *   4. It validates the wanted rows, and slices them out.
 *
 * A batch whose buffers are all views costs only the rows that are asked for. One that had to be
 * copied is validated whole, and cached (cache.c) if more of it is likely to be wanted.
 *
 * Invariants:
 *
 *   1. A finished reader serves any number of threads. Its index never changes.
 *   2. The file is untrusted. No row leaves the reader before its offsets, indices and text have
 *      been validated, and copies are counted against the call's limit before they are made.
 *   3. Only Batten's own messages have checksums. Unless those are off, a read checks each small or
 *      compressed buffer that it uses, and a body that is small or wholly read. The check of any
 *      other mapped body is deferred (codec/deferred.h). */
#ifndef BT_IPC_READER_H
#define BT_IPC_READER_H

#include "ipc/index.h"

/* Building a reader: make it, set `layout`, add the messages, and finish it. */
batten_status bt_ipc_reader_new(batten_format format, const bt_read_options *options,
                                bt_ipc_reader **out, batten_error *err);
/* Starts with the batches of an earlier reader, which must last until this one is finished. */
void bt_ipc_inherit_batches(bt_ipc_reader *reader, const bt_ipc_reader *previous);
batten_status bt_ipc_add_batch(bt_ipc_reader *reader, bt_ipc_block block, int64_t rows,
                               batten_error *err);
/* The update applies to the batches that are added after it. */
batten_status bt_ipc_add_update(bt_ipc_reader *reader, bt_ipc_block block,
                                const bt_ipc_message *message, batten_error *err);
batten_status bt_ipc_reader_finish(bt_ipc_reader *reader, const bt_file *file, uint64_t data_end,
                                   batten_error *err);

#endif
