/* The numbers that Arrow's Schema.fbs, Message.fbs and File.fbs give to slots and choices. A union
 * takes two slots: its tag, then its table. */
#ifndef BT_IPC_SPEC_H
#define BT_IPC_SPEC_H

#define BT_IPC_MAGIC "ARROW1"
#define BT_IPC_CONTINUATION 0xFFFFFFFFU

enum {
    BT_IPC_MAGIC_SIZE = 8,      /* At a file's start, with its padding. */
    BT_IPC_PREFIX_SIZE = 8,     /* The continuation token and the metadata's length. */
    BT_IPC_OLD_PREFIX_SIZE = 4, /* Before Arrow 0.15: the length alone. */
    BT_IPC_ALIGNMENT = 8,
    BT_IPC_NODE_SIZE = 16,      /* length, null count */
    BT_IPC_BUFFER_SIZE = 16,    /* offset, length */
    BT_IPC_PLAIN_SIZE_SIZE = 8, /* Leads each buffer of a compressed body. */
    BT_IPC_NOT_COMPRESSED = -1  /* In place of that size. */
};

enum { BT_IPC_V4 = 3, BT_IPC_V5 = 4 };
enum { BT_IPC_LZ4_FRAME, BT_IPC_ZSTD };

typedef enum bt_ipc_kind {
    BT_IPC_SCHEMA = 1,
    BT_IPC_DICTIONARY_BATCH,
    BT_IPC_RECORD_BATCH
} bt_ipc_kind;

typedef enum bt_ipc_tag {
    BT_TAG_NULL = 1,
    BT_TAG_INT,
    BT_TAG_FLOATING_POINT,
    BT_TAG_BINARY,
    BT_TAG_UTF8,
    BT_TAG_BOOL,
    BT_TAG_DECIMAL,
    BT_TAG_DATE,
    BT_TAG_TIME,
    BT_TAG_TIMESTAMP,
    BT_TAG_INTERVAL,
    BT_TAG_LIST,
    BT_TAG_STRUCT,
    BT_TAG_UNION,
    BT_TAG_FIXED_SIZE_BINARY,
    BT_TAG_FIXED_SIZE_LIST,
    BT_TAG_MAP,
    BT_TAG_DURATION,
    BT_TAG_LARGE_BINARY,
    BT_TAG_LARGE_UTF8,
    BT_TAG_LARGE_LIST,
    BT_TAG_RUN_END_ENCODED,
    BT_TAG_BINARY_VIEW,
    BT_TAG_UTF8_VIEW,
    BT_TAG_LIST_VIEW,
    BT_TAG_LARGE_LIST_VIEW
} bt_ipc_tag;

/* Each table's slots, and last their number. */
enum { BT_PAIR_KEY, BT_PAIR_VALUE, BT_PAIR_SLOTS };
enum { BT_ENCODING_ID, BT_ENCODING_INDEX_TYPE, BT_ENCODING_IS_ORDERED, BT_ENCODING_SLOTS };
enum {
    BT_FIELD_NAME,
    BT_FIELD_NULLABLE,
    BT_FIELD_TYPE_TAG,
    BT_FIELD_TYPE,
    BT_FIELD_ENCODING,
    BT_FIELD_CHILDREN,
    BT_FIELD_METADATA,
    BT_FIELD_SLOTS
};
enum { BT_SCHEMA_ENDIANNESS, BT_SCHEMA_FIELDS, BT_SCHEMA_METADATA, BT_SCHEMA_SLOTS };
enum { BT_COMPRESSION_CODEC, BT_COMPRESSION_METHOD };
enum {
    BT_BATCH_LENGTH,
    BT_BATCH_NODES,
    BT_BATCH_BUFFERS,
    BT_BATCH_COMPRESSION,
    BT_BATCH_VARIADIC_COUNTS,
    BT_BATCH_SLOTS
};
enum { BT_DICTIONARY_ID, BT_DICTIONARY_DATA, BT_DICTIONARY_IS_DELTA, BT_DICTIONARY_SLOTS };
enum {
    BT_MESSAGE_VERSION,
    BT_MESSAGE_KIND,
    BT_MESSAGE_HEADER,
    BT_MESSAGE_BODY_SIZE,
    BT_MESSAGE_METADATA,
    BT_MESSAGE_SLOTS
};
enum {
    BT_FOOTER_VERSION,
    BT_FOOTER_SCHEMA,
    BT_FOOTER_DICTIONARIES,
    BT_FOOTER_BATCHES,
    BT_FOOTER_METADATA,
    BT_FOOTER_SLOTS
};

#endif
