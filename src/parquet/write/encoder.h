/* Writing Parquet. */
#ifndef BT_PARQUET_WRITE_ENCODER_H
#define BT_PARQUET_WRITE_ENCODER_H

#include "format_api/encoder.h"
#include "format_api/reader.h"
#include "format_api/schema_codec.h"

/* Some readers stop at this many row groups. */
enum { BT_PARQUET_PORTABLE_ROW_GROUPS = 32767 };

batten_status bt_parquet_encoder_new(const batten_schema *schema, const bt_encode_options *options,
                                     const bt_schema_codec *codec, bt_encoder **out,
                                     batten_error *err);

/* An encoder that continues the reader's file in the file's own physical layout, with its row
 * groups as entries and the rest of its footer kept. BATTEN_UNSUPPORTED says why it cannot. */
batten_status bt_parquet_encoder_resume(const bt_reader *reader, const bt_encode_options *options,
                                        bt_encoder **out, batten_error *err);

/* As bt_encoder_for_edit(). The columns that do not change keep the source's physical layout. */
batten_status bt_parquet_encoder_for_edit(const bt_reader *source, const batten_schema *schema,
                                          const bt_encode_options *options, bool is_in_place,
                                          const bt_schema_codec *codec, bt_encoder **out,
                                          batten_error *err);

/* BATTEN_UNSUPPORTED if the file has an annotation that its Arrow schema does not carry. */
batten_status bt_parquet_check_rewritable(const bt_reader *reader, batten_error *err);

#endif
