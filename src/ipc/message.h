/* One IPC message:  | prefix | metadata | padding | body |.  The first three are its header.
 *
 * Batten's own messages carry BT_IPC_IDENTIFIER and a checksum in their custom metadata, whose
 * text docs/arrow.md describes. The identifier keeps a checksum that another library copied into
 * a message of its own from being taken for one. */
#ifndef BT_IPC_MESSAGE_H
#define BT_IPC_MESSAGE_H

#include "codec/compress.h"
#include "format_api/fault.h"
#include "io/source.h"
#include "ipc/flatbuffer.h"
#include "ipc/spec.h"
#include "type/schema.h"

#define BT_IPC_IDENTIFIER "BTN1"

enum { BT_IPC_BODY_ALIGNMENT = 64 };

typedef struct bt_ipc_prefix {
    size_t size;           /* BT_IPC_PREFIX_SIZE or BT_IPC_OLD_PREFIX_SIZE. */
    int32_t metadata_size; /* 0 ends a stream. Unchecked. */
} bt_ipc_prefix;

/* False if `bytes` are too few. */
bool bt_ipc_prefix_read(batten_bytes bytes, bt_ipc_prefix *out);

/* It lends from the metadata that it was parsed from. */
typedef struct bt_ipc_message {
    batten_bytes metadata;
    bt_ipc_kind kind;
    int version;
    uint64_t body_size;

    /* Of record batches and dictionary batches. */
    int64_t length;
    bt_flat_vector nodes, buffers, variadic_counts;
    bt_codec codec;
    int64_t dictionary_id;
    bool is_delta;

    bool has_checksum;
    uint64_t body_digest;
    batten_bytes buffer_digests; /* Text; empty if the buffers have none of their own. */
    /* In a message with a checksum: a batch's terms, or in a schema the file's history. */
    batten_bytes lineage;
    /* For writing only: the user's custom metadata. */
    const batten_key_value *pairs;
    size_t pair_count;
} bt_ipc_message;

/* `metadata` includes the padding. If it carries a checksum, it is checked. */
batten_status bt_ipc_message_parse(batten_bytes metadata, bt_ipc_message *out, batten_error *err);
/* The same from a prefix on. Bytes after the metadata are ignored. */
batten_status bt_ipc_header_parse(batten_bytes header, bt_ipc_message *out, batten_error *err);
/* Whether `bytes` start with whole metadata of Batten's, and go on beyond any padding of it. */
bool bt_ipc_metadata_ends_within(batten_bytes bytes);
/* The Schema table of a schema message; `flat` receives the state that it refers to. */
bt_flat_table bt_ipc_message_schema(const bt_ipc_message *message, bt_flat *flat);

batten_status bt_ipc_check_digest(batten_bytes body, uint64_t digest, batten_error *err);
/* Both pass where there is no checksum. */
batten_status bt_ipc_check_body(const bt_ipc_message *message, batten_bytes body,
                                batten_error *err);
batten_status bt_ipc_check_buffer(const bt_ipc_message *message, size_t index, batten_bytes stored,
                                  batten_error *err);
/* Stands for the content of a message that has a checksum, wherever it lies. */
uint64_t bt_ipc_message_digest(const bt_ipc_message *message);

/* Each appends a header that ends where the body is aligned, if it starts at `position`. */
batten_status bt_ipc_write_schema_header(const batten_schema *schema, batten_bytes history,
                                         uint64_t position, bt_vec *out, batten_error *err);
/* Ignores `metadata`, `version` and `has_checksum`. */
batten_status bt_ipc_write_batch_header(const bt_ipc_message *message, uint64_t position,
                                        bt_vec *out, batten_error *err);
/* Appends one buffer's part of `buffer_digests`. With NULL, that buffer gets no checksum. */
void bt_ipc_add_buffer_digest(const batten_bytes *stored, bt_vec *digests);
/* Gives a checksum to a buffer that was added without one. */
void bt_ipc_set_buffer_digest(bt_vec *digests, size_t index, uint64_t digest);

/* A schema as one framed IPC message, and back. */
batten_status bt_ipc_schema_encode(const batten_schema *schema, bt_vec *out, batten_error *err);
batten_status bt_ipc_schema_decode(batten_bytes message, batten_schema **out, batten_error *err);
/* As bt_ipc_schema_read_known(). */
batten_status bt_ipc_schema_decode_known(batten_bytes message, batten_schema **out,
                                         batten_error *err);

#endif
