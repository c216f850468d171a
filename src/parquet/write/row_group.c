#include "parquet/write/row_group.h"

#include "base/context.h"
#include "base/parallel.h"
#include "parquet/write/bloom.h"
#include "parquet/write/for_takes.h"
#include "parquet/write/pipeline.h"
#include "parquet/write/prepare.h"
#include "parquet/write/sorting.h"

/* pyarrow reads no Thrift list of more than a million elements. */
enum { MAX_ROW_GROUPS = 999999 };
/* Waking a thread takes about as long as encoding this many bytes. */
#define BYTES_PER_THREAD (128 * BT_KIB)
/* A mappable page is not encoded, so its bytes count for this many times less work. */
enum { MAPPABLE_DISCOUNT = 32 };
/* Estimating takes time for each row only in some layouts, such as string views. */
enum { MIN_ROWS_TO_ESTIMATE_IN_PARALLEL = 1 << 16 };

typedef struct row_group_job {
    const bt_encode_options *options;
    const bt_pqw_column *columns;
    size_t column_count;
    bt_pqw_rows rows;
    int64_t row_count;
    bt_pqw_chunk *chunks;
    int threads;
    bt_pqw_output output;
} row_group_job;

static batten_status estimate_chunk(void *context, size_t index, batten_error *err) {
    const row_group_job *job = context;
    job->chunks[index].column = &job->columns[index];
    return bt_pqw_chunk_estimate(&job->chunks[index], job->rows, job->options->access, err);
}

static batten_status prepare_chunk(void *context, size_t index, batten_error *err) {
    const row_group_job *job = context;
    bt_pqw_chunk *chunk = &job->chunks[index];
    return bt_pqw_in_column(bt_pqw_chunk_prepare(chunk, job->rows, job->options->access, err),
                            chunk->column, err);
}

static batten_status prepare_chunks(row_group_job *job, batten_error *err) {
    const bt_encode_options *options = job->options;
    uint64_t work = 0;
    bool is_long = job->row_count >= MIN_ROWS_TO_ESTIMATE_IN_PARALLEL;
    BT_TRY(bt_parallel_for(is_long ? options->threads : 1, job->column_count, estimate_chunk, job,
                           err));
    for (size_t i = 0; i < job->column_count; i++) {
        const bt_pqw_chunk *chunk = &job->chunks[i];
        work +=
            chunk->is_mappable ? chunk->estimated_size / MAPPABLE_DISCOUNT : chunk->estimated_size;
    }
    job->threads = 1;
    if (work >= 2 * BYTES_PER_THREAD) {
        int allowed = bt_thread_count(options->threads);
        job->threads = (int)BT_MIN((uint64_t)allowed, work / BYTES_PER_THREAD);
    }
    BT_TRY(bt_parallel_for(job->threads, job->column_count, prepare_chunk, job, err));
    if (options->access == BATTEN_ACCESS_TAKE)
        bt_pqw_choose_codecs_for_takes(job->chunks, job->column_count);
    return BATTEN_OK;
}

static batten_status make_bloom_filter(void *chunks, size_t index, batten_error *err) {
    return bt_pqw_make_bloom_filter((bt_pqw_chunk *)chunks + index, err);
}

static bool has_bloom_filters(const row_group_job *job) {
    for (size_t i = 0; i < job->column_count; i++) {
        if (bt_pqw_has_bloom_filter(&job->columns[i])) return true;
    }
    return false;
}

static bool has_too_many_categories(const row_group_job *job) {
    for (size_t i = 0; i < job->column_count; i++) {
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

/* If the arrays of a categorical column together have more categories than its index type can
 * number, this writes nothing and sets `*must_split`. */
static batten_status write_pages(row_group_job *job, bool *must_split, batten_error *err) {
    job->chunks = bt_alloc_zeroed(job->column_count, sizeof *job->chunks);
    if (!job->chunks) return bt_no_memory(err);
    BT_TRY(prepare_chunks(job, err));
    *must_split = has_too_many_categories(job);
    if (*must_split) return BATTEN_OK;
    BT_TRY(bt_pqw_write_pages(job->chunks, job->column_count, job->threads, &job->output, err));
    if (!has_bloom_filters(job)) return BATTEN_OK;
    return bt_parallel_for(job->threads, job->column_count, make_bloom_filter, job->chunks, err);
}

static row_group_job begin_job(const bt_pqw_encoder *encoder, const bt_pqw_column *columns,
                               size_t column_count, bt_pqw_rows rows, bt_sink *sink) {
    row_group_job job = {&encoder->base.options, columns, column_count, rows, .output.sink = sink};
    for (size_t i = 0; i < rows.count; i++) job.row_count += rows.arrays[i]->length;
    return job;
}

static void end_job(row_group_job *job) {
    bt_pqw_output_free(&job->output);
    for (size_t i = 0; job->chunks && i < job->column_count; i++)
        bt_pqw_chunk_free(&job->chunks[i]);
    bt_free(job->chunks);
}

/* Writes the page indexes and Bloom filters of the pending row groups after what `output` holds,
 * and appends their finished entries. */
static batten_status write_indexes(const bt_pqw_pending *pending, bt_pqw_output *output,
                                   bt_vec *entries, batten_error *err) {
    uint64_t offset = bt_pqw_output_position(output);
    bt_vec_append(&output->copied, pending->column_indexes.data, pending->column_indexes.size);
    bt_vec_append(&output->copied, pending->offset_indexes.data, pending->offset_indexes.size);
    bt_vec_append(&output->copied, pending->bloom_filters.data, pending->bloom_filters.size);
    BT_TRY(bt_pqw_output_flush(output, err));
    return bt_pqw_pending_finish(pending, offset, entries, err);
}

static batten_status end_row_group(bt_pqw_encoder *encoder, row_group_job *job, batten_bytes terms,
                                   batten_error *err) {
    bool is_whole = encoder->base.options.is_whole;
    bt_pqw_row_group group = {job->chunks,
                              job->column_count,
                              job->row_count,
                              bt_pqw_next_ordinal(encoder),
                              .skips_single_page_index = !is_whole,
                              .terms = terms,
                              .sort_keys = BT_VEC_ITEMS(&encoder->sort_keys, bt_pq_sort_key)};
    BT_TRY(bt_pqw_count_sorted_keys(encoder->columns, &encoder->sort_keys, job->rows,
                                    &group.sort_key_count, err));
    bt_pqw_pending *pending = &encoder->pending;
    BT_TRY(bt_pqw_pending_add(pending, &group, err));
    /* Bloom filters are too large to stay in memory until the end of the file. */
    bool indexes_wait = is_whole && pending->bloom_filters.size == 0;
    put_signpost(&group, indexes_wait ? 0 : bt_pqw_pending_index_size(pending),
                 &job->output.copied);
    if (indexes_wait) {
        BT_TRY(bt_pqw_output_flush(&job->output, err));
    } else {
        BT_TRY(write_indexes(pending, &job->output, &encoder->base.entries, err));
        bt_pqw_pending_free(pending);
    }
    encoder->base.batch_count++;
    encoder->base.row_count += job->row_count;
    return BATTEN_OK;
}

batten_status bt_pqw_write_batch(bt_encoder *base, batten_array *const *arrays, size_t count,
                                 bt_sink *sink, batten_error *err) {
    bt_pqw_encoder *encoder = (bt_pqw_encoder *)base;
    row_group_job job = begin_job(encoder, encoder->columns, encoder->column_count,
                                  (bt_pqw_rows){arrays, count}, sink);
    if (job.row_count == 0) return BATTEN_OK;
    if (base->batch_count >= MAX_ROW_GROUPS) {
        return bt_fail(err, BATTEN_LIMIT,
                       "the file has %d row groups, and pyarrow would refuse it with more; compact "
                       "it, or commit more rows at a time",
                       MAX_ROW_GROUPS);
    }
    bool must_split = false;
    bt_vec terms = {0};
    batten_status status = bt_encoder_print_terms(base, job.row_count, &terms, err);
    if (status == BATTEN_OK) status = write_pages(&job, &must_split, err);
    if (status == BATTEN_OK && !must_split)
        status = end_row_group(encoder, &job, bt_vec_bytes(&terms), err);
    if (!base->options.is_whole) bt_pqw_pending_free(&encoder->pending);
    bt_vec_free(&terms);
    end_job(&job);
    if (status != BATTEN_OK || !must_split) return status;
    BT_TRY(bt_pqw_write_batch(base, arrays, count / 2, sink, err));
    return bt_pqw_write_batch(base, arrays + count / 2, count - count / 2, sink, err);
}

batten_status bt_pqw_finish(bt_encoder *base, bt_sink *sink, batten_error *err) {
    bt_pqw_encoder *encoder = (bt_pqw_encoder *)base;
    bt_pqw_output output = {.sink = sink};
    batten_status status = write_indexes(&encoder->pending, &output, &base->entries, err);
    bt_pqw_output_free(&output);
    bt_pqw_pending_free(&encoder->pending);
    return status;
}

batten_status bt_pqw_write_recoded(const bt_pqw_encoder *encoder, bt_pqw_rows rows, bt_sink *sink,
                                   bt_vec *entry, bool *must_split, batten_error *err) {
    const bt_pqw_edit *edit = &encoder->edit;
    row_group_job job = begin_job(encoder, edit->recoded, edit->recoded_count, rows, sink);
    bt_pqw_pending pending = {0};
    batten_status status = write_pages(&job, must_split, err);
    if (status == BATTEN_OK && !*must_split) {
        bt_pqw_row_group group = {job.chunks, job.column_count, job.row_count, -1,
                                  .skips_single_page_index = true};
        status = bt_pqw_pending_add(&pending, &group, err);
        if (status == BATTEN_OK) status = write_indexes(&pending, &job.output, entry, err);
    }
    bt_pqw_pending_free(&pending);
    end_job(&job);
    return status;
}
