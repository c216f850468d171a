#include "ipc/message.h"

#include "codec/checksum.h"
#include "format_api/history.h"
#include "ipc/schema_read.h"
#include "ipc/schema_write.h"

#define CHECKSUM_KEY "batten:xxh3"

/* The checksum's text: the body's digest, each buffer's if it has those, and last the metadata's.
 */
enum { DIGEST_DIGITS = 16, BUFFER_DIGEST_DIGITS = 8, NO_DIGEST = 0 };

static void write_digest(uint64_t digest, size_t digits, uint8_t *out) {
    for (size_t i = digits; i-- > 0; digest >>= 4)
        out[i] = (uint8_t)"0123456789abcdef"[digest & 15];
}

static bool is_digest(const uint8_t *text, size_t digits, uint64_t digest) {
    uint8_t wanted[DIGEST_DIGITS];
    write_digest(digest, digits, wanted);
    return memcmp(text, wanted, digits) == 0;
}

static uint64_t read_digest(const uint8_t *text) {
    uint64_t digest = 0;
    for (size_t i = 0; i < DIGEST_DIGITS; i++) {
        digest = digest << 4 | ((text[i] <= '9' ? text[i] : text[i] + 9U) & 15U);
    }
    return digest;
}

/* Covers all of the metadata but the digits, at `digits_at`, that hold the result. */
static uint64_t metadata_digest(batten_bytes metadata, size_t digits_at) {
    size_t rest_at = digits_at + DIGEST_DIGITS;
    return bt_hash(metadata.data + rest_at, metadata.size - rest_at,
                   bt_hash(metadata.data, digits_at, 0));
}

/* Batten's own pairs have fixed places in the custom metadata. */
enum { CHECKSUM_PAIR, LINEAGE_PAIR };

static const char *lineage_key(bt_ipc_kind kind) {
    return kind == BT_IPC_SCHEMA ? BT_HISTORY_KEY : BT_TERMS_KEY;
}

/* Empty unless the pair at `index` has this key. */
static batten_bytes own_value(bt_flat_table root, size_t index, const char *key) {
    bt_flat_vector pairs = bt_flat_tables(root, BT_MESSAGE_METADATA);
    if (pairs.count <= index) return (batten_bytes){0};
    bt_flat_table pair = bt_flat_table_at(root.flat, pairs, index);
    if (!bt_bytes_equal(bt_flat_string(pair, BT_PAIR_KEY), bt_text(key))) return (batten_bytes){0};
    return bt_flat_string(pair, BT_PAIR_VALUE);
}

static batten_bytes checksum_text(bt_flat_table root) {
    return own_value(root, CHECKSUM_PAIR, CHECKSUM_KEY);
}

static batten_status read_checksum(bt_flat_table root, bt_ipc_message *out, batten_error *err) {
    batten_bytes metadata = root.flat->bytes, text = checksum_text(root);
    if (text.size < 2 * DIGEST_DIGITS) return bt_corrupt(err, "the header has lost its checksum");
    const uint8_t *digits = text.data + text.size - DIGEST_DIGITS;
    if (!is_digest(digits, DIGEST_DIGITS,
                   metadata_digest(metadata, (size_t)(digits - metadata.data)))) {
        return bt_corrupt(err, "the header does not match its checksum");
    }
    out->has_checksum = true;
    out->body_digest = read_digest(text.data);
    out->buffer_digests = (batten_bytes){text.data + DIGEST_DIGITS, text.size - 2 * DIGEST_DIGITS};
    return BATTEN_OK;
}

bool bt_ipc_metadata_ends_within(batten_bytes bytes) {
    if (!bt_flat_has_identifier(bytes, BT_IPC_IDENTIFIER)) return false;
    bt_flat flat = {bytes};
    batten_bytes text = checksum_text(bt_flat_root(&flat));
    return text.data &&
           (size_t)(text.data - bytes.data) + text.size + BT_IPC_BODY_ALIGNMENT < bytes.size;
}

static batten_status mismatch(batten_error *err) {
    return bt_corrupt(err, "the values do not match their checksum");
}

batten_status bt_ipc_check_digest(batten_bytes body, uint64_t digest, batten_error *err) {
    return bt_hash(body.data, body.size, 0) == digest ? BATTEN_OK : mismatch(err);
}

batten_status bt_ipc_check_body(const bt_ipc_message *message, batten_bytes body,
                                batten_error *err) {
    return message->has_checksum ? bt_ipc_check_digest(body, message->body_digest, err) : BATTEN_OK;
}

batten_status bt_ipc_check_buffer(const bt_ipc_message *message, size_t index, batten_bytes stored,
                                  batten_error *err) {
    if (index >= message->buffer_digests.size / BUFFER_DIGEST_DIGITS) return BATTEN_OK;
    const uint8_t *digits = message->buffer_digests.data + index * BUFFER_DIGEST_DIGITS;
    if (is_digest(digits, BUFFER_DIGEST_DIGITS, NO_DIGEST)) return BATTEN_OK;
    return is_digest(digits, BUFFER_DIGEST_DIGITS, bt_hash(stored.data, stored.size, 0))
               ? BATTEN_OK
               : mismatch(err);
}

void bt_ipc_add_buffer_digest(const batten_bytes *stored, bt_vec *digests) {
    uint8_t *digits = bt_vec_extend(digests, BUFFER_DIGEST_DIGITS);
    if (digits)
        write_digest(stored ? bt_hash(stored->data, stored->size, 0) : NO_DIGEST,
                     BUFFER_DIGEST_DIGITS, digits);
}

void bt_ipc_set_buffer_digest(bt_vec *digests, size_t index, uint64_t digest) {
    BT_ASSERT(index < digests->size / BUFFER_DIGEST_DIGITS);
    write_digest(digest, BUFFER_DIGEST_DIGITS, digests->data + index * BUFFER_DIGEST_DIGITS);
}

static batten_bytes vector_bytes(bt_flat_vector vector, size_t item_size) {
    return (batten_bytes){vector.items, vector.count * item_size};
}

uint64_t bt_ipc_message_digest(const bt_ipc_message *message) {
    int64_t facts[] = {message->length, message->codec, message->dictionary_id, message->is_delta};
    batten_bytes parts[] = {
        {(const uint8_t *)facts, sizeof facts},
        vector_bytes(message->nodes, BT_IPC_NODE_SIZE),
        vector_bytes(message->buffers, BT_IPC_BUFFER_SIZE),
        vector_bytes(message->variadic_counts, sizeof(int64_t)),
    };
    return bt_hash_parts(parts, BT_COUNT_OF(parts), message->body_digest);
}

bool bt_ipc_prefix_read(batten_bytes bytes, bt_ipc_prefix *out) {
    if (bytes.size < BT_IPC_OLD_PREFIX_SIZE) return false;
    bool continues = bt_load_u32(bytes.data) == BT_IPC_CONTINUATION;
    out->size = continues ? BT_IPC_PREFIX_SIZE : BT_IPC_OLD_PREFIX_SIZE;
    if (bytes.size < out->size) return false;
    out->metadata_size = bt_load_i32(bytes.data + out->size - sizeof(int32_t));
    return true;
}

static batten_status parse_compression(bt_flat_table table, bt_codec *out, batten_error *err) {
    if (!table.at) return BATTEN_OK;
    int64_t codec = bt_flat_scalar(table, BT_COMPRESSION_CODEC, 1, BT_IPC_LZ4_FRAME);
    if ((codec != BT_IPC_LZ4_FRAME && codec != BT_IPC_ZSTD) ||
        bt_flat_scalar(table, BT_COMPRESSION_METHOD, 1, 0) != 0) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "the body is compressed in an unknown way");
    }
    *out = codec == BT_IPC_ZSTD ? BT_CODEC_ZSTD : BT_CODEC_LZ4_FRAME;
    return BATTEN_OK;
}

/* Arrow 0.17 named the codec in custom metadata, before the format had a place for it. */
static batten_status parse_early_compression(bt_flat_table root, bt_codec *out, batten_error *err) {
    bt_flat_vector pairs = bt_flat_tables(root, BT_MESSAGE_METADATA);
    for (size_t i = 0; i < pairs.count; i++) {
        bt_flat_table pair = bt_flat_table_at(root.flat, pairs, i);
        batten_bytes name = bt_flat_string(pair, BT_PAIR_VALUE);
        if (!bt_bytes_equal(bt_flat_string(pair, BT_PAIR_KEY),
                            bt_text("ARROW:experimental_compression"))) {
            continue;
        }
        int initial = name.size > 0 ? name.data[0] | ('a' - 'A') : 0;
        if (initial != 'z' && initial != 'l') {
            return bt_fail(err, BATTEN_UNSUPPORTED, "the body is compressed in an unknown way");
        }
        *out = initial == 'z' ? BT_CODEC_ZSTD : BT_CODEC_LZ4_FRAME;
    }
    return BATTEN_OK;
}

static batten_status parse_batch(bt_flat_table root, bt_ipc_message *out, batten_error *err) {
    bt_flat_table batch = bt_flat_child(root, BT_MESSAGE_HEADER);
    if (out->kind == BT_IPC_DICTIONARY_BATCH) {
        out->dictionary_id = bt_flat_scalar(batch, BT_DICTIONARY_ID, 8, 0);
        out->is_delta = bt_flat_scalar(batch, BT_DICTIONARY_IS_DELTA, 1, false) != 0;
        batch = bt_flat_child(batch, BT_DICTIONARY_DATA);
    }
    out->length = bt_flat_scalar(batch, BT_BATCH_LENGTH, 8, 0);
    out->nodes = bt_flat_items(batch, BT_BATCH_NODES, BT_IPC_NODE_SIZE);
    out->buffers = bt_flat_items(batch, BT_BATCH_BUFFERS, BT_IPC_BUFFER_SIZE);
    out->variadic_counts = bt_flat_items(batch, BT_BATCH_VARIADIC_COUNTS, sizeof(int64_t));
    if (out->version == BT_IPC_V4) BT_TRY(parse_early_compression(root, &out->codec, err));
    BT_TRY(parse_compression(bt_flat_child(batch, BT_BATCH_COMPRESSION), &out->codec, err));
    if (root.flat->failed || !batch.at) return bt_corrupt(err, "the header is malformed");
    if (out->length < 0 || (out->nodes.count > 0 && bt_load_i64(out->nodes.items) != out->length)) {
        return bt_corrupt(err, "the header's row count differs from its first column's");
    }
    return BATTEN_OK;
}

batten_status bt_ipc_message_parse(batten_bytes metadata, bt_ipc_message *out, batten_error *err) {
    *out = (bt_ipc_message){.metadata = metadata};
    bt_flat flat = {metadata};
    bt_flat_table root = bt_flat_root(&flat);
    if (bt_flat_has_identifier(metadata, BT_IPC_IDENTIFIER)) BT_TRY(read_checksum(root, out, err));
    int64_t kind = bt_flat_scalar(root, BT_MESSAGE_KIND, 1, 0);
    int64_t body_size = bt_flat_scalar(root, BT_MESSAGE_BODY_SIZE, 8, 0);
    out->version = (int)bt_flat_scalar(root, BT_MESSAGE_VERSION, 2, 0);
    if (flat.failed || kind <= 0 || body_size < 0)
        return bt_corrupt(err, "the header is malformed");
    if (out->version != BT_IPC_V4 && out->version != BT_IPC_V5) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "IPC metadata version %d is not 4 or 5",
                       out->version + 1);
    }
    if (kind > BT_IPC_RECORD_BATCH) {
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "the message holds no rows, but a bare tensor or something unknown");
    }
    out->kind = (bt_ipc_kind)kind;
    out->body_size = (uint64_t)body_size;
    if (out->has_checksum) out->lineage = own_value(root, LINEAGE_PAIR, lineage_key(out->kind));
    return kind == BT_IPC_SCHEMA ? BATTEN_OK : parse_batch(root, out, err);
}

batten_status bt_ipc_header_parse(batten_bytes header, bt_ipc_message *out, batten_error *err) {
    bt_ipc_prefix prefix;
    if (!bt_ipc_prefix_read(header, &prefix) ||
        !bt_fits(prefix.size, (uint64_t)prefix.metadata_size, header.size)) {
        return bt_corrupt(err, "the header's length is wrong");
    }
    batten_bytes metadata = {header.data + prefix.size, (size_t)prefix.metadata_size};
    return bt_ipc_message_parse(metadata, out, err);
}

bt_flat_table bt_ipc_message_schema(const bt_ipc_message *message, bt_flat *flat) {
    *flat = (bt_flat){message->metadata};
    if (message->kind != BT_IPC_SCHEMA) return (bt_flat_table){.flat = flat};
    return bt_flat_child(bt_flat_root(flat), BT_MESSAGE_HEADER);
}

typedef struct header_writer {
    bt_flat_builder builder;
    const bt_ipc_message *message;
    bt_flat_slot slots[BT_MESSAGE_SLOTS];
} header_writer;

/* Returns the link to the table of the message's kind. */
static bt_flat_link begin_header(header_writer *writer, const bt_ipc_message *message,
                                 bool with_checksum, bt_vec *out) {
    *writer = (header_writer){
        .message = message,
        .slots[BT_MESSAGE_VERSION] = {2, BT_IPC_V5},
        .slots[BT_MESSAGE_KIND] = {1, message->kind},
        .slots[BT_MESSAGE_HEADER] = bt_flat_link_if(true),
        .slots[BT_MESSAGE_BODY_SIZE] = {8, (int64_t)message->body_size},
        .slots[BT_MESSAGE_METADATA] = bt_flat_link_if(with_checksum),
    };
    bt_vec_append_zeros(out, BT_IPC_PREFIX_SIZE);
    bt_flat_link root =
        bt_flat_begin(&writer->builder, out, with_checksum ? BT_IPC_IDENTIFIER : NULL);
    bt_flat_add_table(&writer->builder, root, writer->slots, BT_MESSAGE_SLOTS);
    return writer->slots[BT_MESSAGE_HEADER].link;
}

/* Adds the checksum last of all, and returns where the metadata's own digest belongs. */
static size_t add_checksum(header_writer *writer) {
    bt_flat_builder *builder = &writer->builder;
    batten_bytes buffer_digests = writer->message->buffer_digests;
    batten_key_value lineage = {bt_text(lineage_key(writer->message->kind)),
                                writer->message->lineage};
    size_t own_count = lineage.value.size > 0 ? 2 : 1, user_count = writer->message->pair_count;
    bt_flat_link pair =
        bt_flat_add_links(builder, writer->slots[BT_MESSAGE_METADATA].link, own_count + user_count);
    for (size_t i = 0; i < user_count; i++) {
        bt_ipc_pair_write(builder, bt_flat_nth_link(pair, own_count + i),
                          writer->message->pairs[i]);
    }
    if (lineage.value.size > 0)
        bt_ipc_pair_write(builder, bt_flat_nth_link(pair, LINEAGE_PAIR), lineage);
    size_t text_at = bt_ipc_pair_write(builder, pair, (batten_key_value){bt_text(CHECKSUM_KEY)});
    size_t text_size = buffer_digests.size + 2 * DIGEST_DIGITS;
    bt_vec_append_zeros(builder->vec, text_size); /* The empty value grows in place. */
    if (builder->vec->failed) return 0;
    uint8_t *text = builder->vec->data + text_at;
    bt_store_u32(text - sizeof(uint32_t), (uint32_t)text_size);
    write_digest(writer->message->body_digest, DIGEST_DIGITS, text);
    bt_copy(text + DIGEST_DIGITS, buffer_digests.data, buffer_digests.size);
    return text_at + text_size - DIGEST_DIGITS;
}

static batten_status end_header(header_writer *writer, uint64_t position, batten_error *err) {
    bt_vec *out = writer->builder.vec;
    size_t start = writer->builder.start;
    bool with_checksum = writer->slots[BT_MESSAGE_METADATA].width > 0;
    size_t digits_at = with_checksum ? add_checksum(writer) : 0;
    uint64_t end = position + BT_IPC_PREFIX_SIZE + out->size - start;
    bt_vec_append_zeros(out, bt_align_up(end, BT_IPC_BODY_ALIGNMENT) - end);
    BT_TRY(bt_vec_check(out, err));

    batten_bytes metadata = {out->data + start, out->size - start};
    if (metadata.size > INT32_MAX - BT_IPC_PREFIX_SIZE) {
        return bt_fail(err, BATTEN_LIMIT, "an IPC message cannot hold 2 GiB of metadata");
    }
    uint8_t *prefix = out->data + start - BT_IPC_PREFIX_SIZE;
    bt_store_u32(prefix, BT_IPC_CONTINUATION);
    bt_store_u32(prefix + sizeof(uint32_t), (uint32_t)metadata.size);
    if (with_checksum) {
        write_digest(metadata_digest(metadata, digits_at - start), DIGEST_DIGITS,
                     out->data + digits_at);
    }
    return BATTEN_OK;
}

static batten_status write_schema(const batten_schema *schema, bool with_checksum,
                                  batten_bytes history, uint64_t position, bt_vec *out,
                                  batten_error *err) {
    bt_ipc_message message = {
        .kind = BT_IPC_SCHEMA, .body_digest = bt_hash("", 0, 0), .lineage = history};
    header_writer writer;
    bt_flat_link table = begin_header(&writer, &message, with_checksum, out);
    BT_TRY(bt_ipc_schema_write(&writer.builder, table, schema, err));
    return end_header(&writer, position, err);
}

batten_status bt_ipc_write_schema_header(const batten_schema *schema, batten_bytes history,
                                         uint64_t position, bt_vec *out, batten_error *err) {
    return write_schema(schema, true, history, position, out, err);
}

static void add_vector(bt_flat_builder *builder, bt_flat_slot slot, bt_flat_vector vector,
                       size_t item_size) {
    if (slot.width > 0) {
        bt_flat_add_vector(builder, slot.link, vector_bytes(vector, item_size), vector.count);
    }
}

static void add_batch(bt_flat_builder *builder, bt_flat_link from, const bt_ipc_message *message) {
    bt_flat_slot slots[BT_BATCH_SLOTS] = {
        [BT_BATCH_LENGTH] = {8, message->length},
        [BT_BATCH_NODES] = bt_flat_link_if(true),
        [BT_BATCH_BUFFERS] = bt_flat_link_if(true),
        [BT_BATCH_COMPRESSION] = bt_flat_link_if(message->codec != BT_CODEC_NONE),
        [BT_BATCH_VARIADIC_COUNTS] = bt_flat_link_if(message->variadic_counts.count > 0),
    };
    bt_flat_add_table(builder, from, slots, BT_BATCH_SLOTS);
    add_vector(builder, slots[BT_BATCH_NODES], message->nodes, BT_IPC_NODE_SIZE);
    add_vector(builder, slots[BT_BATCH_BUFFERS], message->buffers, BT_IPC_BUFFER_SIZE);
    add_vector(builder, slots[BT_BATCH_VARIADIC_COUNTS], message->variadic_counts, sizeof(int64_t));
    if (message->codec == BT_CODEC_NONE) return;
    bt_flat_slot codec = {1, message->codec == BT_CODEC_ZSTD ? BT_IPC_ZSTD : BT_IPC_LZ4_FRAME};
    bt_flat_add_table(builder, slots[BT_BATCH_COMPRESSION].link, &codec, 1);
}

batten_status bt_ipc_write_batch_header(const bt_ipc_message *message, uint64_t position,
                                        bt_vec *out, batten_error *err) {
    header_writer writer;
    bt_flat_link table = begin_header(&writer, message, true, out);
    if (message->kind == BT_IPC_DICTIONARY_BATCH) {
        bt_flat_slot slots[BT_DICTIONARY_SLOTS] = {
            [BT_DICTIONARY_ID] = {8, message->dictionary_id},
            [BT_DICTIONARY_DATA] = bt_flat_link_if(true),
            [BT_DICTIONARY_IS_DELTA] = {1, message->is_delta},
        };
        bt_flat_add_table(&writer.builder, table, slots, BT_DICTIONARY_SLOTS);
        table = slots[BT_DICTIONARY_DATA].link;
    }
    add_batch(&writer.builder, table, message);
    return end_header(&writer, position, err);
}

batten_status bt_ipc_schema_encode(const batten_schema *schema, bt_vec *out, batten_error *err) {
    return write_schema(schema, false, (batten_bytes){0}, 0, out, err);
}

static batten_status decode_schema(batten_bytes message, bool skips_unknown_types,
                                   batten_schema **out, batten_error *err) {
    *out = NULL;
    bt_ipc_message parsed;
    BT_TRY(bt_ipc_header_parse(message, &parsed, err));
    bt_flat flat;
    bt_vec ids = {0};
    batten_status status = (skips_unknown_types ? bt_ipc_schema_read_known : bt_ipc_schema_read)(
        bt_ipc_message_schema(&parsed, &flat), out, &ids, err);
    bt_vec_free(&ids);
    return status;
}

batten_status bt_ipc_schema_decode(batten_bytes message, batten_schema **out, batten_error *err) {
    return decode_schema(message, false, out, err);
}

batten_status bt_ipc_schema_decode_known(batten_bytes message, batten_schema **out,
                                         batten_error *err) {
    return decode_schema(message, true, out, err);
}
