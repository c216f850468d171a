/* A new file is begun by making the footer that it would have with no rows, and resuming that. */
#include "parquet/encoder.h"

#include "base/cpu.h"
#include "base/parallel.h"
#include "parquet/signpost.h"
#include "parquet/write/entry.h"
#include "parquet/write/footer.h"
#include "parquet/write/pipeline.h"
#include "parquet/write/prepare.h"
#include "parquet/write/schema.h"
#include "parquet/write/thrift_writer.h"

/* pyarrow reads no Thrift list of more than a million elements. */
enum { MAX_ROW_GROUPS = 999999 };
/* Waking a thread takes about as long as encoding this many bytes. */
#define BYTES_PER_THREAD (128 * BT_KIB)
/* A mappable page is not encoded, so its bytes count for this many times less work. */
enum { MAPPABLE_DISCOUNT = 32 };

typedef struct parquet_encoder {
    bt_encoder base;
    bt_arena arena;
    bt_pqw_column *columns;
    size_t column_count;
    bt_pqw_opening opening;
    bool has_ordinals;
    bt_pqw_pending pending; /* Empty between batches, unless the file is whole. */
} parquet_encoder;

/* ---- Row groups ---- */

typedef struct row_group_job {
    const parquet_encoder *encoder;
    bt_pqw_rows rows;
    int64_t row_count;
    bt_pqw_chunk *chunks;
    int threads;
} row_group_job;

static batten_status prepare_chunk(void *context, size_t index, batten_error *err) {
    const row_group_job *job = context;
    bt_pqw_chunk *chunk = &job->chunks[index];
    return bt_pqw_in_column(
        bt_pqw_chunk_prepare(chunk, job->rows, &job->encoder->base.options, err), chunk->column,
        err);
}

static batten_status prepare_chunks(row_group_job *job, batten_error *err) {
    const parquet_encoder *encoder = job->encoder;
    const bt_encode_options *options = &encoder->base.options;
    uint64_t work = 0;
    for (size_t i = 0; i < encoder->column_count; i++) {
        bt_pqw_chunk *chunk = &job->chunks[i];
        chunk->column = &encoder->columns[i];
        bt_pqw_chunk_estimate(chunk, job->rows, options->compression);
        work +=
            chunk->is_mappable ? chunk->estimated_size / MAPPABLE_DISCOUNT : chunk->estimated_size;
    }
    job->threads = 1;
    if (work >= 2 * BYTES_PER_THREAD) {
        int allowed = options->threads > 0 ? options->threads : bt_cpu_count();
        job->threads = (int)BT_MIN((uint64_t)allowed, work / BYTES_PER_THREAD);
    }
    return bt_parallel_for(job->threads, encoder->column_count, prepare_chunk, job, err);
}

static bool has_too_many_categories(const row_group_job *job) {
    for (size_t i = 0; i < job->encoder->column_count; i++) {
        if (job->chunks[i].has_too_many_categories) return true;
    }
    return false;
}

static void put_signpost(const bt_pqw_row_group *group, size_t index_size, bt_vec *out) {
    size_t start = bt_pq_signpost_begin(out, BT_PQ_ROW_GROUP_SIGNPOST);
    bt_thrift_put_varint(out, (uint64_t)group->row_count);
    bt_thrift_put_varint(out, index_size);
    for (size_t i = 0; i < group->chunk_count; i++) {
        bt_thrift_put_varint(out, bt_pqw_page_count(&group->chunks[i]));
        bt_thrift_put_varint(out, group->chunks[i].codec);
    }
    bt_pq_signpost_end(out, start);
}

/* Writes the page indexes of the pending row groups after what `output` holds, and moves their
 * finished entries into the footer. */
static batten_status write_indexes(parquet_encoder *encoder, bt_pqw_output *output,
                                   batten_error *err) {
    const bt_pqw_pending *pending = &encoder->pending;
    uint64_t offset = bt_pqw_output_position(output);
    bt_vec_append(&output->copied, pending->column_indexes.data, pending->column_indexes.size);
    bt_vec_append(&output->copied, pending->offset_indexes.data, pending->offset_indexes.size);
    BT_TRY(bt_pqw_output_flush(output, err));
    return bt_pqw_pending_finish(pending, offset, &encoder->base.entries, err);
}

static batten_status end_row_group(parquet_encoder *encoder, const row_group_job *job,
                                   bt_pqw_output *output, batten_error *err) {
    bool is_whole = encoder->base.options.is_whole;
    int64_t number = encoder->base.batch_count;
    bool has_ordinal = encoder->has_ordinals && number <= INT16_MAX;
    bt_pqw_row_group group = {job->chunks, encoder->column_count, job->row_count,
                              has_ordinal ? (int32_t)number : -1,
                              .skips_single_page_index = !is_whole};
    bt_pqw_pending *pending = &encoder->pending;
    BT_TRY(bt_pqw_pending_add(pending, &group, err));
    size_t index_size = is_whole ? 0 : pending->column_indexes.size + pending->offset_indexes.size;
    put_signpost(&group, index_size, &output->copied);
    BT_TRY(is_whole ? bt_pqw_output_flush(output, err) : write_indexes(encoder, output, err));
    encoder->base.batch_count++;
    encoder->base.row_count += job->row_count;
    return BATTEN_OK;
}

/* If the arrays of a categorical column together have more categories than its index type can
 * number, this writes nothing and sets `*must_split`. */
static batten_status write_row_group(parquet_encoder *encoder, row_group_job *job, bt_sink *sink,
                                     bool *must_split, batten_error *err) {
    job->chunks = bt_alloc_zeroed(encoder->column_count, sizeof *job->chunks);
    if (!job->chunks) return bt_no_memory(err);
    bt_pqw_output output = {.sink = sink};
    batten_status status;
    BT_TRY_OR_DONE(prepare_chunks(job, err));
    *must_split = has_too_many_categories(job);
    if (*must_split) goto done;
    BT_TRY_OR_DONE(
        bt_pqw_write_pages(job->chunks, encoder->column_count, job->threads, &output, err));
    status = end_row_group(encoder, job, &output, err);
done:
    if (!encoder->base.options.is_whole) bt_pqw_pending_free(&encoder->pending);
    bt_pqw_output_free(&output);
    for (size_t i = 0; i < encoder->column_count; i++) bt_pqw_chunk_free(&job->chunks[i]);
    bt_free(job->chunks);
    return status;
}

/* ---- The operations of bt_encoder ---- */

static batten_status write_batch(bt_encoder *base, batten_array *const *arrays, size_t count,
                                 bt_sink *sink, batten_error *err) {
    parquet_encoder *encoder = (parquet_encoder *)base;
    row_group_job job = {encoder, {arrays, count}};
    for (size_t i = 0; i < count; i++) job.row_count += arrays[i]->length;
    if (job.row_count == 0) return BATTEN_OK;
    if (base->batch_count >= MAX_ROW_GROUPS) {
        return bt_fail(err, BATTEN_LIMIT,
                       "the file has %d row groups, and pyarrow would refuse it with more; compact "
                       "it, or commit more rows at a time",
                       MAX_ROW_GROUPS);
    }
    bool must_split = false;
    BT_TRY(write_row_group(encoder, &job, sink, &must_split, err));
    if (!must_split) return BATTEN_OK;
    BT_TRY(write_batch(base, arrays, count / 2, sink, err));
    return write_batch(base, arrays + count / 2, count - count / 2, sink, err);
}

static batten_status finish(bt_encoder *base, bt_sink *sink, batten_error *err) {
    parquet_encoder *encoder = (parquet_encoder *)base;
    bt_pqw_output output = {.sink = sink};
    batten_status status = write_indexes(encoder, &output, err);
    bt_pqw_output_free(&output);
    bt_pqw_pending_free(&encoder->pending);
    return status;
}

static void footer_head(const bt_encoder *base, int64_t batch_count, int64_t row_count,
                        bt_vec *out) {
    bt_pqw_put_footer_head(&((const parquet_encoder *)base)->opening, batch_count, row_count, out);
}

static size_t footer_filler(const bt_encoder *base, uint64_t gap, uint8_t out[BT_MAX_FILLER_SIZE]) {
    (void)base;
    return bt_pqw_footer_filler(gap, out);
}

static batten_status write_header(bt_encoder *base, bt_sink *sink, batten_error *err) {
    bt_pqw_output output = {.sink = sink};
    bt_vec *out = &output.copied;
    bt_vec_append(out, BT_PQ_MAGIC, strlen(BT_PQ_MAGIC));
    size_t start = bt_pq_signpost_begin(out, BT_PQ_SCHEMA_SIGNPOST);
    footer_head(base, 0, 0, out);
    bt_vec_append(out, base->closing.data, base->closing.size);
    bt_vec_append_byte(out, BT_THRIFT_STOP);
    bt_pq_signpost_end(out, start);
    batten_status status = bt_pqw_output_flush(&output, err);
    bt_pqw_output_free(&output);
    return status;
}

static const bt_encoder_ops parquet_ops = {write_header, write_batch, finish, footer_head,
                                           footer_filler};

/* ---- Beginning and resuming ---- */

static void destroy(void *object) {
    parquet_encoder *encoder = object;
    bt_pqw_pending_free(&encoder->pending);
    bt_vec_free(&encoder->opening.bytes);
    bt_arena_free(&encoder->arena);
    bt_encoder_end(&encoder->base);
}

/* Only encryption needs ordinals, and they run out at 32,767, so new files have none. But arrow-rs
 * refuses a file in which just some row groups have one. */
static bool has_ordinal(const bt_pq_row_group *group) {
    bt_thrift in = bt_thrift_over(group->raw);
    for (bt_thrift_field field = {0}; bt_thrift_next(&in, &field);) {
        if (field.id == 7) return true;
        bt_thrift_skip(&in, field.type);
    }
    return false;
}

static batten_status keep_row_groups(parquet_encoder *encoder, const bt_pq_metadata *file,
                                     batten_error *err) {
    for (size_t i = 0; i < file->row_group_count; i++) {
        const bt_pq_row_group *group = &file->row_groups[i];
        bt_vec_append(&encoder->base.entries, group->raw.data, group->raw.size);
        encoder->base.row_count += group->row_count;
    }
    encoder->base.batch_count = (int64_t)file->row_group_count;
    encoder->has_ordinals = file->row_group_count > 0 && has_ordinal(file->row_groups);
    return bt_vec_check(&encoder->base.entries, err);
}

static batten_status continue_file(const bt_pq_metadata *file, const batten_schema *schema,
                                   const bt_encode_options *options, bt_encoder **out,
                                   batten_error *err) {
    parquet_encoder *encoder = bt_shared_new(sizeof *encoder, destroy);
    if (!encoder) return bt_no_memory(err);
    encoder->base =
        (bt_encoder){&parquet_ops, BATTEN_FORMAT_PARQUET, *options, batten_schema_retain(schema)};
    encoder->column_count = file->column_count;
    batten_status status;
    BT_TRY_OR_DONE(bt_pqw_plan_columns(schema, file, &encoder->arena, &encoder->columns, err));
    BT_TRY_OR_DONE(bt_pqw_split_footer(file, &encoder->opening, &encoder->base.closing, err));
    BT_TRY_OR_DONE(keep_row_groups(encoder, file, err));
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
    status = continue_file(&file, schema, options, out, err);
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

batten_status bt_parquet_encoder_resume(const bt_reader *reader, const bt_encode_options *options,
                                        bt_encoder **out, batten_error *err) {
    *out = NULL;
    const bt_pq_metadata *file = bt_pq_metadata_of(reader);
    BT_TRY(check_resumable(file, err));
    return continue_file(file, reader->schema, options, out, err);
}

static batten_status check_annotations(const bt_pq_node *group, batten_error *err) {
    for (const bt_pq_node *node = group->children; node < group->children + group->child_count;
         node++) {
        bt_pq_logical_kind kind = node->logical.kind;
        if (kind == BT_PQ_LOGICAL_OTHER || kind == BT_PQ_LOGICAL_INTERVAL ||
            kind == BT_PQ_LOGICAL_ENUM || kind == BT_PQ_LOGICAL_BSON) {
            return bt_fail(
                err, BATTEN_UNSUPPORTED,
                "column \"%s\" has a Parquet type that Arrow lacks, which a rewrite would "
                "drop; `batten convert` copies the file without it",
                node->name);
        }
        if (node->child_count > 0) BT_TRY(check_annotations(node, err));
    }
    return BATTEN_OK;
}

batten_status bt_parquet_check_rewritable(const bt_reader *reader, batten_error *err) {
    const bt_pq_node *root = &bt_pq_metadata_of(reader)->root;
    return root->child_count > 0 ? check_annotations(root, err) : BATTEN_OK;
}
