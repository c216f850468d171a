/* Parquet files keep their Arrow schema as an IPC message. The two formats never use each other, so
 * the layer above them passes this in. */
#ifndef BT_FORMAT_API_SCHEMA_CODEC_H
#define BT_FORMAT_API_SCHEMA_CODEC_H

#include "type/schema.h"

typedef struct bt_schema_codec {
    batten_status (*encode)(const batten_schema *schema, bt_vec *out, batten_error *err);
    batten_status (*decode)(batten_bytes message, batten_schema **out, batten_error *err);
    /* The same, but a field of a type that Batten does not know gets the null type. */
    batten_status (*decode_known)(batten_bytes message, batten_schema **out, batten_error *err);
} bt_schema_codec;

#endif
