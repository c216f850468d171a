/* The numbers that the Parquet format assigns. */
#ifndef BT_PARQUET_SPEC_H
#define BT_PARQUET_SPEC_H

#include "batten/schema.h"
#include "codec/compress.h"

/* The footer's key for the Arrow schema: an IPC message, in base64. */
#define BT_PQ_ARROW_SCHEMA_KEY "ARROW:schema"
/* Field metadata that stands for a schema element's field_id, in decimal. */
#define BT_PQ_FIELD_ID_KEY "PARQUET:field_id"
/* Batten's digest of a row group's content, in the key-value metadata of the group's first column
 * chunk. The value is text that readers only compare. */
#define BT_PQ_DIGEST_KEY "batten:digest"
/* Parquet has no empty groups, so an empty struct is stored with this one child, of null type. */
#define BT_PQ_EMPTY_STRUCT_CHILD "batten:empty"

typedef enum bt_pq_physical {
    BT_PQ_BOOLEAN = 0,
    BT_PQ_INT32,
    BT_PQ_INT64,
    BT_PQ_INT96,
    BT_PQ_FLOAT,
    BT_PQ_DOUBLE,
    BT_PQ_BYTE_ARRAY,
    BT_PQ_FIXED_LEN_BYTE_ARRAY
} bt_pq_physical;

typedef enum bt_pq_repetition {
    BT_PQ_REQUIRED = 0,
    BT_PQ_OPTIONAL,
    BT_PQ_REPEATED
} bt_pq_repetition;

typedef enum bt_pq_encoding {
    BT_PQ_PLAIN = 0,
    BT_PQ_PLAIN_DICTIONARY = 2,
    BT_PQ_RLE,
    BT_PQ_BIT_PACKED,
    BT_PQ_DELTA_BINARY_PACKED,
    BT_PQ_DELTA_LENGTH_BYTE_ARRAY,
    BT_PQ_DELTA_BYTE_ARRAY,
    BT_PQ_RLE_DICTIONARY,
    BT_PQ_BYTE_STREAM_SPLIT,
    BT_PQ_ALP
} bt_pq_encoding;

typedef enum bt_pq_codec {
    BT_PQ_UNCOMPRESSED = 0,
    BT_PQ_SNAPPY,
    BT_PQ_GZIP,
    BT_PQ_LZO,
    BT_PQ_BROTLI,
    BT_PQ_LZ4,
    BT_PQ_ZSTD,
    BT_PQ_LZ4_RAW
} bt_pq_codec;

typedef enum bt_pq_page_type {
    BT_PQ_DATA_PAGE = 0,
    BT_PQ_INDEX_PAGE,
    BT_PQ_DICTIONARY_PAGE,
    BT_PQ_DATA_PAGE_V2
} bt_pq_page_type;

/* The annotations that came before logical types. */
typedef enum bt_pq_converted {
    BT_PQ_CONVERTED_NONE = -1,
    BT_PQ_CONVERTED_UTF8,
    BT_PQ_CONVERTED_MAP,
    BT_PQ_CONVERTED_MAP_KEY_VALUE,
    BT_PQ_CONVERTED_LIST,
    BT_PQ_CONVERTED_ENUM,
    BT_PQ_CONVERTED_DECIMAL,
    BT_PQ_CONVERTED_DATE,
    BT_PQ_CONVERTED_TIME_MILLIS,
    BT_PQ_CONVERTED_TIME_MICROS,
    BT_PQ_CONVERTED_TIMESTAMP_MILLIS,
    BT_PQ_CONVERTED_TIMESTAMP_MICROS,
    BT_PQ_CONVERTED_UINT_8,
    BT_PQ_CONVERTED_UINT_16,
    BT_PQ_CONVERTED_UINT_32,
    BT_PQ_CONVERTED_UINT_64,
    BT_PQ_CONVERTED_INT_8,
    BT_PQ_CONVERTED_INT_16,
    BT_PQ_CONVERTED_INT_32,
    BT_PQ_CONVERTED_INT_64,
    BT_PQ_CONVERTED_JSON,
    BT_PQ_CONVERTED_BSON,
    BT_PQ_CONVERTED_INTERVAL
} bt_pq_converted;

/* Each is its field id in the LogicalType union. */
typedef enum bt_pq_logical_kind {
    BT_PQ_LOGICAL_OTHER = -1, /* Variant, geometry, and whatever comes later. */
    BT_PQ_LOGICAL_NONE,
    BT_PQ_LOGICAL_STRING,
    BT_PQ_LOGICAL_MAP,
    BT_PQ_LOGICAL_LIST,
    BT_PQ_LOGICAL_ENUM,
    BT_PQ_LOGICAL_DECIMAL,
    BT_PQ_LOGICAL_DATE,
    BT_PQ_LOGICAL_TIME,
    BT_PQ_LOGICAL_TIMESTAMP,
    BT_PQ_LOGICAL_INTERVAL, /* Reserved: it exists only as a converted type. */
    BT_PQ_LOGICAL_INTEGER,
    BT_PQ_LOGICAL_NULL,
    BT_PQ_LOGICAL_JSON,
    BT_PQ_LOGICAL_BSON,
    BT_PQ_LOGICAL_UUID,
    BT_PQ_LOGICAL_FLOAT16
} bt_pq_logical_kind;

typedef struct bt_pq_logical {
    bt_pq_logical_kind kind;
    int32_t precision, scale;
    batten_time_unit unit; /* Its number is also the field id in the TimeUnit union. */
    bool is_utc;
    bool is_signed;
    uint8_t bit_width;
} bt_pq_logical;

/* How a column's statistics are ordered: field ids in the ColumnOrder union. */
typedef enum bt_pq_order {
    BT_PQ_ORDER_OTHER = -1,
    BT_PQ_ORDER_UNSTATED,
    BT_PQ_ORDER_OF_TYPE,
    BT_PQ_ORDER_IEEE_754,
    BT_PQ_ORDER_INT96
} bt_pq_order;

/* These accept any number that a file holds. */
const char *bt_pq_encoding_name(int32_t encoding);
const char *bt_pq_codec_name(int32_t codec);
/* BATTEN_UNSUPPORTED for LZO, and for codecs of a later format. */
batten_status bt_pq_codec_find(int32_t codec, bt_codec *out, batten_error *err);

/* The bits that the numbers up to `largest` take. */
static inline unsigned bt_pq_bit_width(uint64_t largest) {
    return largest == 0 ? 0 : 64 - (unsigned)__builtin_clzll(largest);
}

#endif
