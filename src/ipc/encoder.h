/* Writing Arrow IPC files and streams. */
#ifndef BT_IPC_ENCODER_H
#define BT_IPC_ENCODER_H

#include "format_api/encoder.h"
#include "format_api/reader.h"

batten_status bt_ipc_encoder_new(batten_format format, const batten_schema *schema,
                                 const bt_encode_options *options, bt_encoder **out,
                                 batten_error *err);

/* An encoder that continues the reader's file, with its batches as entries. `*marker_at` is where
 * the end-of-stream marker belongs: right after the last batch. `*out` stays NULL if the file must
 * be rewritten first: it is big-endian, has old framing, dictionaries, or an invalid embedded
 * stream, or leaves no room for the marker before its footer. */
batten_status bt_ipc_encoder_resume(const bt_reader *base, const bt_encode_options *options,
                                    bt_encoder **out, uint64_t *marker_at, batten_error *err);

/* As bt_encoder_for_edit(). Batches are carried only if no type changes. */
batten_status bt_ipc_encoder_for_edit(const bt_reader *source, const batten_schema *schema,
                                      const bt_encode_options *options, bt_encoder **out,
                                      batten_error *err);

/* For rewriting. These two take an encoder and a source of any format, and set the encoder's
 * `has_dropped_metadata` if the source has custom metadata that cannot be kept. */

batten_status bt_ipc_inherit_footer_metadata(bt_encoder *base, const bt_reader *source,
                                             batten_error *err);
/* The next batch is made from these batches of the source. Their metadata describes their rows, so
 * it is kept only if the batch has the same rows as one of them. */
batten_status bt_ipc_inherit_batch_metadata(bt_encoder *base, const bt_reader *source,
                                            bt_span batches, bool has_same_rows, batten_error *err);

#endif
