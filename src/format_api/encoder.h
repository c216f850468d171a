/* What every format offers for writing. An encoder turns rows into bytes and keeps the footer; it
 * knows nothing of files, syncs or commits.
 *
 *     | header | batch | batch | ... | marker | footer | length | magic |
 *     footer = | head | entries | closing | terminator |
 *
 * Only the head depends on the totals, and each batch adds bytes to the end of the entries. That is
 * what lets a commit update a footer in place. The caller writes the marker, the footer and the
 * trailer, as far as the format's bt_framing has them. */
#ifndef BT_FORMAT_API_ENCODER_H
#define BT_FORMAT_API_ENCODER_H

#include "array/array.h"
#include "format_api/column_options.h"
#include "format_api/terms.h"
#include "io/sink.h"

typedef struct bt_encoder bt_encoder;
typedef struct bt_reader bt_reader;

typedef struct bt_encode_options {
    batten_compression compression;
    uint32_t encodings; /* batten_encoding flags. */
    int threads;
    /* The file is written once and then finished, so page indexes and dictionaries may wait for
     * that. Otherwise the file must be whole after every batch, and an IPC schema has no
     * dictionaries. */
    bool is_whole;
    /* What the file stores as its history (history.h). With NULL data, a file that is continued
     * keeps its own. It is borrowed until the header is written. */
    batten_bytes history;
    batten_access access;
    const bt_column_options *columns; /* Borrowed for the encoder's life; or NULL. */
} bt_encode_options;

enum { BT_MAX_FILLER_SIZE = 16 };

typedef struct bt_encoder_ops {
    /* Writes what comes before the first batch. */
    batten_status (*write_header)(bt_encoder *encoder, bt_sink *sink, batten_error *err);

    /* Writes the chunks, which have the encoder's schema, as one batch, and adds it to `entries`,
     * `batch_count` and `row_count`. Unless the file is whole, a batch leaves no other trace in the
     * encoder, so the caller undoes batches by setting those three back. */
    batten_status (*write_batch)(bt_encoder *encoder, batten_array *const *chunks, size_t count,
                                 bt_sink *sink, batten_error *err);

    /* Whole files only: writes what was held back, and completes `entries`. */
    batten_status (*finish)(bt_encoder *encoder, bt_sink *sink, batten_error *err);

    /* Appends the head of a footer with these totals; at most 32 bytes more than for totals of 0.
     * In IPC, head and entries are multiples of 8 bytes. NULL for a format with no footer. */
    void (*footer_head)(const bt_encoder *encoder, int64_t batch_count, int64_t row_count,
                        bt_vec *out);

    /* Optional. Writes the few bytes that make readers skip a `gap` between the closing and the
     * terminator, themselves included, and returns their number. `gap` is at least 64. */
    size_t (*footer_filler)(const bt_encoder *encoder, uint64_t gap,
                            uint8_t out[BT_MAX_FILLER_SIZE]);

    /* For an encoder that has `recoded`: adds a batch of `source` without decoding it. The chunks
     * hold the batch's rows of the fields in `recoded`, which are encoded anew. If `*is_carried`
     * stays false, nothing was written and the whole batch must be encoded instead. */
    batten_status (*carry_batch)(bt_encoder *encoder, const bt_reader *source, int64_t batch,
                                 batten_array *const *chunks, size_t count, bt_sink *sink,
                                 bool *is_carried, batten_error *err);

    /* Optional. Makes later batches keep the Bloom filters of these batches of `source`, and their
     * sort order wherever it still holds. */
    batten_status (*inherit)(bt_encoder *encoder, const bt_reader *source, bt_span batches,
                             batten_error *err);

    /* For an edit in place: these two enclose all that it writes, and record it for recovery. */
    batten_status (*begin_edit)(bt_encoder *encoder, bt_sink *sink, batten_error *err);
    batten_status (*end_edit)(bt_encoder *encoder, bt_sink *sink, batten_error *err);
} bt_encoder_ops;

/* The first member of each format's own encoder. Ends with bt_release(). */
struct bt_encoder {
    const bt_encoder_ops *ops;
    batten_format format;
    bt_encode_options options;
    batten_schema *schema; /* What write_batch takes. Its metadata is the user's. */
    bt_vec entries;
    bt_vec closing; /* The same for the encoder's whole life. */
    int64_t batch_count;
    int64_t row_count;

    /* The caller sets these two. The next batch states its part of the terms, which are borrowed,
     * and that it holds `commits` commits. With 0 commits it states nothing. */
    const bt_terms *terms;
    int64_t commits;

    /* For an edit: a struct of those fields of `schema` that cannot be carried over from the source
     * as they are stored. NULL if no batch can be carried. */
    batten_schema *recoded;
    bool has_dropped_metadata; /* The source had footer or batch metadata that it could not keep. */
};

/* Appends what the next batch, of `rows` rows, states of its terms. That may be nothing. */
batten_status bt_encoder_print_terms(const bt_encoder *encoder, int64_t rows, bt_vec *out,
                                     batten_error *err);

/* For a format's destructor: ends the members above, set or not. */
void bt_encoder_end(bt_encoder *encoder);

#endif
