#include "format/format.h"

#include <inttypes.h>

#include "ipc/encoder.h"
#include "ipc/inspect.h"
#include "ipc/message.h"
#include "ipc/open_file.h"
#include "ipc/open_stream.h"
#include "parquet/read/open.h"
#include "parquet/write/encoder.h"

const uint8_t bt_marker[BT_MARKER_SIZE] = {0xFF, 0xFF, 0xFF, 0xFF, 0, 0, 0, 0};

const bt_schema_codec bt_arrow_schema_codec = {bt_ipc_schema_encode, bt_ipc_schema_decode,
                                               bt_ipc_schema_decode_known};

const bt_framing *bt_framing_of(batten_format format) {
    static const bt_framing framings[] = {
        [BATTEN_FORMAT_PARQUET] =
            {"parquet", ".parquet", false, true, 1, {(const uint8_t *)"PAR1", 4}},
        [BATTEN_FORMAT_ARROW] = {"arrow", ".arrow", true, true, 0, {(const uint8_t *)"ARROW1", 6}},
        [BATTEN_FORMAT_ARROW_STREAM] = {"arrows", ".arrows", true, false},
    };
    return &framings[format];
}

batten_status bt_reader_open(batten_format format, const bt_reader_input *input, bt_reader **out,
                             batten_error *err) {
    if (format == BATTEN_FORMAT_PARQUET)
        return bt_parquet_open(input, &bt_arrow_schema_codec, out, err);
    if (format == BATTEN_FORMAT_ARROW) return bt_ipc_open_file(input, out, err);
    return bt_ipc_open_stream(input, out, err);
}

batten_status bt_encoder_new(batten_format format, const batten_schema *schema,
                             const bt_encode_options *options, bt_encoder **out,
                             batten_error *err) {
    if (format != BATTEN_FORMAT_PARQUET)
        return bt_ipc_encoder_new(format, schema, options, out, err);
    return bt_parquet_encoder_new(schema, options, &bt_arrow_schema_codec, out, err);
}

batten_status bt_encoder_resume(const bt_reader *reader, const bt_encode_options *options,
                                bt_encoder **out, uint64_t *batches_end, batten_error *err) {
    if (reader->format != BATTEN_FORMAT_PARQUET)
        return bt_ipc_encoder_resume(reader, options, out, batches_end, err);
    *batches_end = reader->source->size;
    return bt_parquet_encoder_resume(reader, options, out, err);
}

batten_status bt_encoder_for_edit(const bt_reader *source, const batten_schema *schema,
                                  const bt_encode_options *options, bool is_in_place,
                                  bt_encoder **out, batten_error *err) {
    if (source->format == BATTEN_FORMAT_PARQUET) {
        return bt_parquet_encoder_for_edit(source, schema, options, is_in_place,
                                           &bt_arrow_schema_codec, out, err);
    }
    BT_ASSERT(!is_in_place);
    return bt_ipc_encoder_for_edit(source, schema, options, out, err);
}

batten_status bt_check_nothing_follows(const bt_reader *reader, batten_error *err) {
    if (reader->format != BATTEN_FORMAT_ARROW_STREAM) return BATTEN_OK;
    bt_ipc_ending ending;
    BT_TRY(bt_ipc_stream_ending(reader, &ending, err));
    if (!ending.is_followed) return BATTEN_OK;
    return bt_fail(err, BATTEN_UNSUPPORTED,
                   "another stream starts at byte %" PRIu64
                   ", and would be lost; split the file there",
                   ending.rest.offset);
}

batten_status bt_encoder_write_footer(const bt_encoder *encoder, bt_sink *sink, batten_error *err) {
    const bt_framing *framing = bt_framing_of(encoder->format);
    if (!framing->has_footer) return BATTEN_OK;
    bt_vec head = {0};
    encoder->ops->footer_head(encoder, encoder->batch_count, encoder->row_count, &head);
    uint8_t terminator = 0, length[BT_LENGTH_SIZE];
    batten_bytes parts[] = {
        bt_vec_bytes(&head),
        bt_vec_bytes(&encoder->entries),
        bt_vec_bytes(&encoder->closing),
        {&terminator, framing->terminator_size},
        {length, sizeof length},
        framing->magic,
    };
    size_t size = parts[0].size + parts[1].size + parts[2].size + parts[3].size;
    bt_store_u32(length, (uint32_t)size);
    batten_status status = bt_vec_check(&head, err);
    if (size > INT32_MAX) status = bt_fail(err, BATTEN_LIMIT, "the footer would pass 2 GiB");
    if (status == BATTEN_OK) status = bt_sink_write(sink, parts, BT_COUNT_OF(parts), err);
    bt_vec_free(&head);
    return status;
}

batten_status bt_encoder_write_ending(bt_encoder *encoder, bt_sink *sink, batten_error *err) {
    if (encoder->options.is_whole && encoder->ops->finish)
        BT_TRY(encoder->ops->finish(encoder, sink, err));
    if (bt_framing_of(encoder->format)->has_marker) {
        BT_TRY(bt_sink_write(sink, &(batten_bytes){bt_marker, BT_MARKER_SIZE}, 1, err));
    }
    return bt_encoder_write_footer(encoder, sink, err);
}
