/* A new file is begun by making the footer that it would have with no rows, and resuming that. */
#include "parquet/write/encoder.h"

#include "parquet/arrow_types.h"
#include "parquet/write/carry.h"
#include "parquet/write/inherit.h"
#include "parquet/write/revise.h"
#include "parquet/write/schema.h"
#include "parquet/write/sorting.h"

static void footer_head(const bt_encoder *base, int64_t batch_count, int64_t row_count,
                        bt_vec *out) {
    bt_pqw_put_footer_head(&((const bt_pqw_encoder *)base)->opening, batch_count, row_count, out);
}

static size_t footer_filler(const bt_encoder *base, uint64_t gap, uint8_t out[BT_MAX_FILLER_SIZE]) {
    (void)base;
    return bt_pqw_footer_filler(gap, out);
}

static batten_status write_header(bt_encoder *base, bt_sink *sink, batten_error *err) {
    bt_vec header = {0};
    bt_vec_append(&header, BT_PQ_MAGIC, strlen(BT_PQ_MAGIC));
    size_t start = bt_pq_signpost_begin(&header, BT_PQ_SCHEMA_SIGNPOST);
    bt_pqw_put_empty_footer(&((bt_pqw_encoder *)base)->opening, &base->closing, &header);
    bt_pq_signpost_end(&header, start);
    return bt_sink_write_vec(sink, &header, err);
}

static const bt_encoder_ops parquet_ops = {
    .write_header = write_header,
    .write_batch = bt_pqw_write_batch,
    .finish = bt_pqw_finish,
    .footer_head = footer_head,
    .footer_filler = footer_filler,
    .carry_batch = bt_pqw_carry_batch,
    .inherit = bt_pqw_inherit,
    .begin_edit = bt_pqw_begin_edit,
    .end_edit = bt_pqw_end_edit,
};

/* ---- Beginning and resuming ---- */

static void destroy(void *object) {
    bt_pqw_encoder *encoder = object;
    bt_pqw_pending_free(&encoder->pending);
    bt_vec_free(&encoder->sort_keys);
    bt_vec_free(&encoder->opening.bytes);
    bt_arena_free(&encoder->arena);
    bt_encoder_end(&encoder->base);
}

/* Only encryption needs ordinals, and they run out at 32,767, so new files have none. But arrow-rs
 * refuses a file in which just some row groups have one. */
static bool has_ordinals(const bt_pq_metadata *file) {
    if (file->row_group_count == 0) return false;
    bt_thrift in = bt_thrift_over(bt_pq_row_group_entry(file, 0));
    for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
        if (field.id == 7) return true;
        bt_thrift_skip(&in, field.type);
    }
    return false;
}

static batten_status keep_row_groups(bt_pqw_encoder *encoder, const bt_pq_metadata *file,
                                     batten_error *err) {
    for (size_t i = 0; i < file->row_group_count; i++) {
        const bt_pq_row_group *group = &file->row_groups[i];
        batten_bytes entry = bt_pq_row_group_entry(file, i);
        bt_vec_append(&encoder->base.entries, entry.data, entry.size);
        encoder->base.row_count += group->row_count;
    }
    encoder->base.batch_count = (int64_t)file->row_group_count;
    return bt_vec_check(&encoder->base.entries, err);
}

/* An encoder with the layout and the footer of `file`, but none of its row groups. */
static batten_status begin_like(const bt_pq_metadata *file, const batten_schema *schema,
                                const bt_encode_options *options, bt_encoder **out,
                                batten_error *err) {
    bt_pqw_encoder *encoder = bt_shared_new(sizeof *encoder, destroy);
    if (!encoder) return bt_no_memory(err);
    encoder->base =
        (bt_encoder){&parquet_ops, BATTEN_FORMAT_PARQUET, *options, batten_schema_retain(schema)};
    encoder->column_count = file->column_count;
    batten_status status;
    BT_TRY_OR_DONE(
        bt_pqw_plan_columns(schema, file, options, &encoder->arena, &encoder->columns, err));
    BT_TRY_OR_DONE(
        bt_pqw_sort_keys_of(encoder->columns, encoder->column_count, &encoder->sort_keys, err));
    encoder->has_given_sort_keys = encoder->sort_keys.size > 0;
    BT_TRY_OR_DONE(bt_pqw_split_footer(file, options->history, &encoder->opening,
                                       &encoder->base.closing, err));
    *out = bt_retain(encoder);
done:
    bt_release(encoder);
    return status;
}

batten_status bt_parquet_encoder_new(const batten_schema *schema, const bt_encode_options *options,
                                     const bt_schema_codec *codec, bt_encoder **out,
                                     batten_error *err) {
    *out = NULL;
    bt_vec footer = {0};
    bt_pq_metadata file = {0};
    batten_status status;
    BT_TRY_OR_DONE(bt_pqw_empty_footer(schema, codec, &footer, err));
    BT_TRY_OR_DONE(bt_pq_metadata_parse(bt_vec_bytes(&footer), &file, err));
    BT_TRY_OR_DONE(bt_pq_metadata_link(&file, NULL, BATTEN_NANOSECONDS, err));
    status = begin_like(&file, schema, options, out, err);
done:
    bt_pq_metadata_end(&file);
    bt_vec_free(&footer);
    return status;
}

static batten_status check_resumable(const bt_pq_metadata *file, batten_error *err) {
    if (file->row_group_count == 0 || file->column_count == 0) return BATTEN_OK;
    bt_pq_chunk chunk;
    BT_TRY(bt_pq_chunk_parse(file, 0, 0, &chunk, err));
    if (!chunk.is_elsewhere) return BATTEN_OK;
    return bt_fail(err, BATTEN_UNSUPPORTED,
                   "cannot append to a summary whose row groups are in other files");
}

/* Rows that are appended go on as the file ends. */
static batten_status inherit_from_last(bt_encoder *encoder, const bt_reader *source,
                                       batten_error *err) {
    if (source->batch_count == 0) return BATTEN_OK;
    return bt_pqw_inherit(encoder, source, (bt_span){source->batch_count - 1, 1}, err);
}

batten_status bt_parquet_encoder_resume(const bt_reader *reader, const bt_encode_options *options,
                                        bt_encoder **out, batten_error *err) {
    *out = NULL;
    const bt_pq_metadata *file = bt_pq_metadata_of(reader);
    BT_TRY(check_resumable(file, err));
    bt_encoder *encoder;
    BT_TRY(begin_like(file, reader->schema, options, &encoder, err));
    ((bt_pqw_encoder *)encoder)->has_ordinals = has_ordinals(file);
    batten_status status = keep_row_groups((bt_pqw_encoder *)encoder, file, err);
    if (status == BATTEN_OK) status = inherit_from_last(encoder, reader, err);
    if (status == BATTEN_OK) *out = bt_retain(encoder);
    bt_release(encoder);
    return status;
}

batten_status bt_parquet_encoder_for_edit(const bt_reader *source, const batten_schema *schema,
                                          const bt_encode_options *options, bool is_in_place,
                                          const bt_schema_codec *codec, bt_encoder **out,
                                          batten_error *err) {
    *out = NULL;
    const bt_pq_metadata *before = bt_pq_metadata_of(source), *after = before;
    if (before->column_count == 0 || schema->child_count == 0) return BATTEN_OK;
    BT_TRY(check_resumable(before, err));
    bt_encode_options in_steps = *options;
    in_steps.is_whole = false; /* Entries are carried in order, so none may wait for its indexes. */
    bt_vec footer = {0};
    bt_pq_metadata revised = {0};
    bt_encoder *base = NULL;
    batten_status status;
    if (schema != source->schema) {
        BT_TRY_OR_DONE(bt_pqw_revise_footer(before, schema, codec, &footer, err));
        BT_TRY_OR_DONE(bt_pq_metadata_parse(bt_vec_bytes(&footer), &revised, err));
        BT_TRY_OR_DONE(bt_pq_metadata_link(&revised, codec, source->options.int96_unit, err));
        after = &revised;
    }
    BT_TRY_OR_DONE(begin_like(after, after->schema, &in_steps, &base, err));
    bt_pqw_encoder *encoder = (bt_pqw_encoder *)base;
    encoder->has_ordinals = has_ordinals(before);
    encoder->edit.is_in_place = is_in_place;
    BT_TRY_OR_DONE(bt_pqw_match_columns(encoder, before, after, err));
    BT_TRY_OR_DONE(inherit_from_last(base, source, err));
    *out = bt_retain(base);
done:
    bt_release(base);
    bt_pq_metadata_end(&revised);
    bt_vec_free(&footer);
    return status;
}
