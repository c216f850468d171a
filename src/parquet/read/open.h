/* Opening a Parquet file, and the operations that need only its footer. See reader.h. */
#ifndef BT_PARQUET_READ_OPEN_H
#define BT_PARQUET_READ_OPEN_H

#include "format_api/reader.h"
#include "format_api/schema_codec.h"

batten_status bt_parquet_open(const bt_reader_input *input, const bt_schema_codec *codec,
                              bt_reader **out, batten_error *err);

#endif
