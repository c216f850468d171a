/* Reading Parquet. */
#ifndef BT_PARQUET_READER_H
#define BT_PARQUET_READER_H

#include "format_api/reader.h"
#include "format_api/schema_codec.h"

batten_status bt_parquet_open(const bt_reader_input *input, const bt_schema_codec *codec,
                              bt_reader **out, batten_error *err);

#endif
