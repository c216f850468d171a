#include "ipc/encoder.h"

#include "array/take.h"
#include "array/trim.h"
#include "codec/compress.h"
#include "ipc/custom_metadata.h"
#include "ipc/schema_read.h"
#include "ipc/walk.h"
#include "ipc/write.h"

typedef struct ipc_encoder {
    bt_encoder base;
    bt_ipc_layout *layout;
    bt_ipc_sent *sent;
    bt_codec codec;
    bt_vec head; /* Of a file's footer, with a count of 0. */
    bt_ipc_pairs footer_metadata;
    bt_ipc_pairs batch_metadata; /* For the next batch. */
} ipc_encoder;

static bt_ipc_output output_to(const ipc_encoder *encoder, bt_sink *sink) {
    const bt_column_options *columns = encoder->base.options.columns;
    int level = columns ? bt_compression_level_of(&columns->common) : BT_FAST_LEVEL;
    return (bt_ipc_output){encoder->layout, encoder->sent, sink,
                           encoder->codec,  level,         encoder->base.options.threads};
}

static batten_status write_header(bt_encoder *base, bt_sink *sink, batten_error *err) {
    static const uint8_t magic[BT_IPC_MAGIC_SIZE] = BT_IPC_MAGIC;
    bt_vec header = {0};
    if (base->format == BATTEN_FORMAT_ARROW) bt_vec_append(&header, magic, sizeof magic);
    batten_status status = bt_ipc_write_schema_header(base->schema, base->options.history,
                                                      sink->position + header.size, &header, err);
    batten_bytes part = bt_vec_bytes(&header);
    if (status == BATTEN_OK) status = bt_sink_write(sink, &part, 1, err);
    bt_vec_free(&header);
    return status;
}

static void attach_metadata(bt_ipc_message *message, const bt_ipc_pairs *pairs) {
    message->pairs = BT_VEC_ITEMS(&pairs->items, batten_key_value);
    message->pair_count = BT_VEC_COUNT(&pairs->items, batten_key_value);
}

/* Lists a batch that has been written. */
static batten_status add_entry(bt_encoder *base, bt_ipc_block block, int64_t rows,
                               batten_error *err) {
    if (base->format == BATTEN_FORMAT_ARROW) bt_vec_append(&base->entries, &block, sizeof block);
    if (base->entries.failed) {
        base->entries.failed = false; /* The encoder stays usable. */
        return bt_no_memory(err);
    }
    base->batch_count++;
    base->row_count += rows;
    return BATTEN_OK;
}

static batten_status write_batch(bt_encoder *base, batten_array *const *chunks, size_t count,
                                 bt_sink *sink, batten_error *err) {
    ipc_encoder *encoder = (ipc_encoder *)base;
    bt_ipc_output output = output_to(encoder, sink);
    batten_array *joined = NULL, *rows = NULL;
    bt_vec terms = {0};
    bt_ipc_block block;
    batten_status status;
    BT_TRY_OR_DONE(bt_array_concat(base->schema, chunks, count, &joined, err));
    BT_TRY_OR_DONE(bt_array_trim(joined, (bt_span){0, joined->length}, &rows, err));
    if (rows->null_count > 0)
        BT_TRY_OR_DONE(bt_fail(err, BATTEN_SCHEMA, "a whole row cannot be null"));
    BT_TRY_OR_DONE(bt_encoder_print_terms(base, rows->length, &terms, err));
    bt_ipc_message message = {
        .kind = BT_IPC_RECORD_BATCH, .length = rows->length, .lineage = bt_vec_bytes(&terms)};
    attach_metadata(&message, &encoder->batch_metadata);
    BT_TRY_OR_DONE(bt_ipc_write_message(&output, message, &encoder->layout->columns, rows->children,
                                        &block, err));
    status = add_entry(base, block, rows->length, err);
done:
    bt_ipc_pairs_free(&encoder->batch_metadata);
    bt_vec_free(&terms);
    batten_array_release(rows);
    batten_array_release(joined);
    return status;
}

/* The body is copied, and gets a new header, whose padding depends on where it lies. Only a body
 * with a checksum is, since decoding is the one check that another library's batch gets. */
static batten_status carry_batch(bt_encoder *base, const bt_reader *source, int64_t batch,
                                 batten_array *const *chunks, size_t count, bt_sink *sink,
                                 bool *is_carried, batten_error *err) {
    (void)chunks, (void)count;
    const bt_ipc_reader *reader = (const bt_ipc_reader *)source;
    bt_ipc_block block = bt_ipc_batch_block(reader, batch);
    bt_buffer old_header, body = {0};
    bt_vec terms = {0}, header = {0};
    bt_ipc_pairs metadata = {0};
    bt_ipc_message message;
    batten_status status;
    BT_TRY_OR_DONE(
        bt_ipc_get_header(reader, block, BT_IPC_RECORD_BATCH, false, &old_header, &message, err));
    if (!message.has_checksum) goto done;
    bt_extent extent = {(uint64_t)(block.offset + block.header_size), message.body_size};
    BT_TRY_OR_DONE(bt_source_get(source->source, extent, &body, err));
    BT_TRY_OR_DONE(bt_ipc_check_body(&message, bt_buffer_bytes(&body), err));
    BT_TRY_OR_DONE(bt_encoder_print_terms(base, message.length, &terms, err));
    message.lineage = bt_vec_bytes(&terms);
    BT_TRY_OR_DONE(bt_ipc_message_metadata(&message, &metadata.items, err));
    attach_metadata(&message, &metadata);
    BT_TRY_OR_DONE(bt_ipc_write_batch_header(&message, sink->position, &header, err));
    bt_ipc_block copy = bt_ipc_block_of(&message, sink->position, header.size);
    batten_bytes parts[] = {bt_vec_bytes(&header), bt_buffer_bytes(&body)};
    BT_TRY_OR_DONE(bt_sink_write(sink, parts, BT_COUNT_OF(parts), err));
    bt_source_forget(source->source, extent);
    status = add_entry(base, copy, message.length, err);
    *is_carried = true;
done:
    bt_ipc_pairs_free(&metadata);
    bt_vec_free(&header);
    bt_vec_free(&terms);
    bt_buffer_release(&body);
    bt_buffer_release(&old_header);
    return bt_ipc_in_message(status, BT_IPC_RECORD_BATCH, batch, block.offset, err);
}

static batten_status make_footer_head(ipc_encoder *encoder, batten_bytes dictionary_blocks,
                                      batten_error *err) {
    const bt_vec *pairs = &encoder->footer_metadata.items;
    encoder->head.size = 0;
    return bt_ipc_footer_begin(encoder->base.schema, dictionary_blocks,
                               BT_VEC_ITEMS(pairs, batten_key_value),
                               BT_VEC_COUNT(pairs, batten_key_value), &encoder->head, err);
}

static batten_status finish(bt_encoder *base, bt_sink *sink, batten_error *err) {
    ipc_encoder *encoder = (ipc_encoder *)base;
    if (base->format != BATTEN_FORMAT_ARROW || encoder->layout->dictionary_count == 0)
        return BATTEN_OK;
    bt_ipc_output output = output_to(encoder, sink);
    bt_vec blocks = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_ipc_finish_dictionaries(&output, &blocks, err));
    status = make_footer_head(encoder, bt_vec_bytes(&blocks), err);
done:
    bt_vec_free(&blocks);
    return status;
}

static void footer_head(const bt_encoder *base, int64_t batch_count, int64_t row_count,
                        bt_vec *out) {
    (void)row_count;
    const bt_vec *head = &((const ipc_encoder *)base)->head;
    uint32_t count = (uint32_t)batch_count;
    bt_vec_append(out, head->data, head->size - sizeof count);
    bt_vec_append(out, &count, sizeof count);
}

static const bt_encoder_ops file_ops = {write_header, write_batch, finish, footer_head,
                                        .carry_batch = carry_batch};
static const bt_encoder_ops stream_ops = {write_header, write_batch, finish,
                                          .carry_batch = carry_batch};

static void destroy_encoder(void *object) {
    ipc_encoder *encoder = object;
    bt_release(encoder->sent);
    bt_release(encoder->layout);
    bt_vec_free(&encoder->head);
    bt_ipc_pairs_free(&encoder->footer_metadata);
    bt_ipc_pairs_free(&encoder->batch_metadata);
    bt_encoder_end(&encoder->base);
}

static batten_status choose_codec(batten_compression compression, bt_codec *out,
                                  batten_error *err) {
    switch (compression) {
    case BATTEN_COMPRESSION_AUTO:
    case BATTEN_COMPRESSION_NONE: *out = BT_CODEC_NONE; return BATTEN_OK;
    case BATTEN_COMPRESSION_ZSTD: *out = BT_CODEC_ZSTD; return BATTEN_OK;
    case BATTEN_COMPRESSION_LZ4: *out = BT_CODEC_LZ4_FRAME; return BATTEN_OK;
    default:
        return bt_fail(err, BATTEN_UNSUPPORTED,
                       "Arrow files can be compressed only with zstd or lz4");
    }
}

batten_status bt_ipc_encoder_new(batten_format format, const batten_schema *schema,
                                 const bt_encode_options *options, bt_encoder **out,
                                 batten_error *err) {
    *out = NULL;
    ipc_encoder *encoder = bt_shared_new(sizeof *encoder, destroy_encoder);
    if (!encoder) return bt_no_memory(err);
    bool is_file = format == BATTEN_FORMAT_ARROW;
    encoder->base = (bt_encoder){.ops = is_file ? &file_ops : &stream_ops,
                                 .format = format,
                                 .options = *options,
                                 .schema = batten_schema_retain(schema)};
    batten_status status;
    BT_TRY_OR_DONE(choose_codec(options->compression, &encoder->codec, err));
    BT_TRY_OR_DONE(bt_ipc_layout_new(schema, &encoder->layout, err));
    if (!options->is_whole && encoder->layout->dictionary_count > 0) {
        BT_TRY_OR_DONE(
            bt_fail(err, BATTEN_INVALID, "only a whole Arrow file can hold dictionaries"));
    }
    BT_TRY_OR_DONE(bt_ipc_sent_new(encoder->layout, is_file, &encoder->sent, err));
    if (is_file) BT_TRY_OR_DONE(make_footer_head(encoder, (batten_bytes){0}, err));
    *out = bt_retain(encoder);
done:
    bt_release(encoder);
    return status;
}

batten_status bt_ipc_inherit_footer_metadata(bt_encoder *base, const bt_reader *source,
                                             batten_error *err) {
    bt_ipc_pairs pairs = {0};
    batten_status status = bt_ipc_footer_metadata(source, &pairs, err);
    if (status == BATTEN_OK && pairs.items.size > 0) {
        ipc_encoder *encoder = base->format == BATTEN_FORMAT_ARROW ? (ipc_encoder *)base : NULL;
        if (encoder && encoder->footer_metadata.items.size == 0) {
            encoder->footer_metadata = pairs;
            return make_footer_head(encoder, (batten_bytes){0}, err);
        }
        base->has_dropped_metadata |=
            !encoder || !bt_ipc_pairs_equal(&encoder->footer_metadata, &pairs);
    }
    bt_ipc_pairs_free(&pairs);
    return status;
}

batten_status bt_ipc_inherit_batch_metadata(bt_encoder *base, const bt_reader *source,
                                            bt_span batches, bool has_same_rows,
                                            batten_error *err) {
    BT_ASSERT(!has_same_rows || batches.count == 1);
    if (has_same_rows && base->format != BATTEN_FORMAT_PARQUET) {
        bt_ipc_pairs *next = &((ipc_encoder *)base)->batch_metadata;
        bt_ipc_pairs_free(next);
        return bt_ipc_batch_metadata(source, batches.start, next, err);
    }
    int64_t count;
    BT_TRY(bt_ipc_count_batch_metadata(source, batches, &count, err));
    base->has_dropped_metadata |= count > 0;
    return BATTEN_OK;
}

/* Unless the caller names a codec, an edited file stays compressed as its first batch is. */
static batten_status adopt_codec(ipc_encoder *encoder, const bt_ipc_reader *source,
                                 batten_error *err) {
    if (encoder->base.options.compression != BATTEN_COMPRESSION_AUTO ||
        source->base.batch_count == 0) {
        return BATTEN_OK;
    }
    bt_ipc_block block = bt_ipc_batch_block(source, 0);
    bt_buffer header;
    bt_ipc_message message;
    batten_status status =
        bt_ipc_get_header(source, block, BT_IPC_RECORD_BATCH, false, &header, &message, err);
    if (status == BATTEN_OK) encoder->codec = message.codec;
    bt_buffer_release(&header);
    return bt_is_fault(status) ? BATTEN_OK : status;
}

batten_status bt_ipc_encoder_for_edit(const bt_reader *source, const batten_schema *schema,
                                      const bt_encode_options *options, bt_encoder **out,
                                      batten_error *err) {
    *out = NULL;
    const bt_ipc_reader *reader = (const bt_ipc_reader *)source;
    bt_encode_options whole = *options;
    whole.is_whole = true;
    bt_encoder *encoder = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_ipc_encoder_new(source->format, schema, &whole, &encoder, err));
    BT_TRY_OR_DONE(bt_ipc_inherit_footer_metadata(encoder, source, err));
    BT_TRY_OR_DONE(adopt_codec((ipc_encoder *)encoder, reader, err));
    if (bt_schema_same_type(schema, source->schema) && reader->layout->dictionary_count == 0)
        BT_TRY_OR_DONE(bt_schema_with_children(schema, NULL, 0, &encoder->recoded, err));
    *out = bt_retain(encoder);
done:
    bt_release(encoder);
    return status;
}

/* Where the embedded stream's batches start, or 0 if it does not start as a current one does. */
static batten_status find_first_batch(const bt_ipc_reader *reader, uint64_t *out,
                                      batten_error *err) {
    bt_ipc_walker walker;
    bt_ipc_step step;
    *out = 0;
    batten_status status;
    BT_TRY_OR_DONE(
        bt_ipc_walker_begin(&walker, reader->base.source->file, &reader->base.options, err));
    walker.prefix_size = BT_IPC_PREFIX_SIZE;
    BT_TRY_OR_DONE(bt_ipc_read_step(&walker, BT_IPC_MAGIC_SIZE, &step, err));
    if (step.outcome == BT_IPC_WHOLE_MESSAGE && step.message.kind == BT_IPC_SCHEMA &&
        step.message.version == BT_IPC_V5) {
        *out = bt_ipc_block_end(step.block);
    }
done:
    bt_ipc_walker_end(&walker);
    return bt_is_fault(status) ? BATTEN_OK : status;
}

/* Where the next batch belongs, or 0 if the file cannot be continued. */
static batten_status find_end(const bt_ipc_reader *reader, uint64_t *out, batten_error *err) {
    const bt_reader *base = &reader->base;
    *out = 0;
    if (reader->layout->is_big_endian || reader->layout->dictionary_count > 0 || reader->is_old) {
        return BATTEN_OK;
    }
    uint64_t end = base->source->size;
    if (base->format == BATTEN_FORMAT_ARROW) {
        BT_TRY(find_first_batch(reader, &end, err));
        for (int64_t i = 0; end > 0 && i < base->batch_count; i++) {
            bt_ipc_block block = bt_ipc_batch_block(reader, i);
            end = (uint64_t)block.offset == end ? bt_ipc_block_end(block) : 0;
        }
        if (!bt_fits(end, BT_IPC_PREFIX_SIZE, base->source->size)) return BATTEN_OK;
    }
    if (end % BT_IPC_ALIGNMENT == 0) *out = end;
    return BATTEN_OK;
}

batten_status bt_ipc_encoder_resume(const bt_reader *base, const bt_encode_options *options,
                                    bt_encoder **out, uint64_t *marker_at, batten_error *err) {
    const bt_ipc_reader *reader = (const bt_ipc_reader *)base;
    bool is_file = base->format == BATTEN_FORMAT_ARROW;
    *out = NULL;
    BT_TRY(find_end(reader, marker_at, err));
    if (*marker_at == 0) return BATTEN_OK;

    bt_encoder *encoder = NULL;
    batten_status status;
    BT_TRY_OR_DONE(bt_ipc_encoder_new(base->format, base->schema, options, &encoder, err));
    BT_TRY_OR_DONE(bt_ipc_inherit_footer_metadata(encoder, base, err));
    if (is_file) bt_vec_append(&encoder->entries, reader->blocks.data, reader->blocks.size);
    BT_TRY_OR_DONE(bt_vec_check(&encoder->entries, err));
    encoder->batch_count = base->batch_count;
    encoder->row_count = bt_reader_rows(base);
    *out = bt_retain(encoder);
done:
    bt_release(encoder);
    return status;
}
