/* The formats behind one interface: how each is framed, read and written. */
#ifndef BT_FORMAT_FORMAT_H
#define BT_FORMAT_FORMAT_H

#include "format/detect.h"
#include "format_api/encoder.h"
#include "format_api/reader.h"
#include "format_api/schema_codec.h"

enum { BT_MARKER_SIZE = 8, BT_LENGTH_SIZE = 4 };

/* IPC's end-of-stream marker: a message prefix whose length is zero. */
extern const uint8_t bt_marker[BT_MARKER_SIZE];

/* A schema as an IPC message: how Parquet files, manifests and handles all store one. */
extern const bt_schema_codec bt_arrow_schema_codec;

typedef struct bt_framing {
    const char *name;   /* As the `format` option names it. */
    const char *ending; /* The usual one for its files. */
    bool has_marker;
    bool has_footer;
    size_t terminator_size; /* Zero bytes that end the footer. */
    batten_bytes magic;     /* Starts the file and ends the trailer. */
} bt_framing;

const bt_framing *bt_framing_of(batten_format format);

static inline size_t bt_trailer_size(const bt_framing *framing) {
    return BT_LENGTH_SIZE + framing->magic.size;
}

batten_status bt_reader_open(batten_format format, const bt_reader_input *input, bt_reader **out,
                             batten_error *err);

batten_status bt_encoder_new(batten_format format, const batten_schema *schema,
                             const bt_encode_options *options, bt_encoder **out, batten_error *err);
/* An encoder that continues the reader's file, whose next batch belongs at `*batches_end`. `*out`
 * stays NULL if the file must be rewritten first. */
batten_status bt_encoder_resume(const bt_reader *reader, const bt_encode_options *options,
                                bt_encoder **out, uint64_t *batches_end, batten_error *err);

/* An encoder, with no batches yet, for the source's rows under `schema`. It can carry over what
 * does not change. If `is_in_place`, which only Parquet allows, that stays where it is in the
 * source's file. `*out` stays NULL where the source's layout is of no use to the new schema. */
batten_status bt_encoder_for_edit(const bt_reader *source, const batten_schema *schema,
                                  const bt_encode_options *options, bool is_in_place,
                                  bt_encoder **out, batten_error *err);

/* BATTEN_UNSUPPORTED if another stream follows the reader's, since any change would destroy it. */
batten_status bt_check_nothing_follows(const bt_reader *reader, batten_error *err);

/* Writes the exact footer and the trailer, if the format has them. */
batten_status bt_encoder_write_footer(const bt_encoder *encoder, bt_sink *sink, batten_error *err);
/* Ends a file after its last batch: what a whole file held back, the marker, and the footer. */
batten_status bt_encoder_write_ending(bt_encoder *encoder, bt_sink *sink, batten_error *err);

#endif
