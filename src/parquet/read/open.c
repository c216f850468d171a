#include "parquet/read/open.h"

#include "codec/checksum.h"
#include "codec/deferred.h"
#include "format_api/history.h"
#include "parquet/arrow_types.h"
#include "parquet/read/assemble.h"
#include "parquet/read/bloom.h"
#include "parquet/read/describe.h"
#include "parquet/read/elements.h"
#include "parquet/read/page_index.h"
#include "parquet/read/read.h"
#include "parquet/read/statistics.h"

/* Where the footer does not say how long a dictionary's strings are, this supposes that they are
 * short, and that each is used once at least. */
static double decoded_size(const bt_pq_field *leaf, const bt_pq_chunk *chunk) {
    enum { TYPICAL_STRING = 16 };
    const batten_schema *schema = leaf->schema;
    double values = (double)chunk->value_count;
    if (schema->type == BATTEN_TYPE_BOOL) return values / 8;
    double size = values * (double)(bt_value_width(schema) + bt_offset_width(schema));
    if (bt_layout_of(schema) == BT_LAYOUT_FIXED || schema->type == BATTEN_TYPE_NULL) return size;
    if (schema->type == BATTEN_TYPE_DICTIONARY) return size + (double)chunk->plain_size;
    if (chunk->string_bytes > 0) return size + (double)chunk->string_bytes;
    uint32_t compact =
        1U << BT_PQ_RLE_DICTIONARY | 1U << BT_PQ_PLAIN_DICTIONARY | 1U << BT_PQ_DELTA_BYTE_ARRAY;
    double least = chunk->encodings & compact ? values * (double)TYPICAL_STRING : 0;
    return size + BT_MAX((double)chunk->plain_size, least);
}

static batten_status estimate_size(const bt_reader *reader, int64_t batch,
                                   const bt_projection *projection, uint64_t *out,
                                   batten_error *err) {
    const bt_pq_metadata *metadata = bt_pq_metadata_of(reader);
    size_t count = bt_pq_list_columns(&metadata->fields, projection, NULL);
    size_t *columns = bt_alloc_zeroed(count, sizeof *columns);
    if (!columns) return bt_no_memory(err);
    bt_pq_list_columns(&metadata->fields, projection, columns);
    double size = 0, rows = (double)bt_reader_batch_rows(reader, batch);
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < count; i++) {
        bt_pq_chunk chunk;
        BT_TRY_OR_DONE(bt_pq_chunk_parse(metadata, (size_t)batch, columns[i], &chunk, err));
        const bt_pq_field *leaf = metadata->columns[columns[i]].field;
        size += decoded_size(leaf, &chunk) + rows * 4 * leaf->list_depth;
    }
    *out = (uint64_t)BT_MIN(size, (double)(UINT64_C(1) << 50));
done:
    bt_free(columns);
    return status;
}

/* Other writers' page CRCs would mean a visit to every page, so only Batten's own digest counts. */
static batten_status fingerprint(const bt_reader *reader, int64_t batch, uint64_t *out,
                                 bool *has_one, batten_error *err) {
    const bt_pq_metadata *metadata = bt_pq_metadata_of(reader);
    bt_pq_chunk first = {0};
    if (metadata->column_count > 0)
        BT_TRY(bt_pq_chunk_parse(metadata, (size_t)batch, 0, &first, err));
    *has_one = first.digest.size > 0 || metadata->column_count == 0;
    *out = bt_hash(first.digest.data, first.digest.size,
                   (uint64_t)bt_reader_batch_rows(reader, batch));
    return BATTEN_OK;
}

static batten_status terms(const bt_reader *reader, int64_t batch, bt_vec *out, batten_error *err) {
    const bt_pq_metadata *metadata = bt_pq_metadata_of(reader);
    if (metadata->column_count == 0) return BATTEN_OK;
    bt_pq_chunk last;
    BT_TRY(bt_pq_chunk_parse(metadata, (size_t)batch, metadata->column_count - 1, &last, err));
    bt_vec_append(out, last.terms.data, last.terms.size);
    return BATTEN_OK;
}

static batten_status history(const bt_reader *reader, bt_vec *out, batten_error *err) {
    const bt_pq_metadata *metadata = bt_pq_metadata_of(reader);
    for (size_t i = 0; i < metadata->pair_count; i++) {
        batten_key_value pair = metadata->pairs[i];
        if (bt_bytes_equal(pair.key, bt_text(BT_HISTORY_KEY)))
            bt_vec_append(out, pair.value.data, pair.value.size);
    }
    return bt_vec_check(out, err);
}

static batten_status extent(const bt_reader *reader, int64_t batch, bt_extent *out,
                            batten_error *err) {
    const bt_pq_metadata *metadata = bt_pq_metadata_of(reader);
    uint64_t start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < metadata->column_count; i++) {
        bt_pq_chunk chunk;
        BT_TRY(bt_pq_chunk_parse(metadata, (size_t)batch, i, &chunk, err));
        if (chunk.pages.offset == 0 || chunk.pages.size == 0) continue;
        start = BT_MIN(start, chunk.pages.offset);
        end = BT_MAX(end, chunk.pages.offset + chunk.pages.size);
    }
    *out = end > 0 ? (bt_extent){start, end - start} : (bt_extent){0};
    return BATTEN_OK;
}

static const bt_reader_ops operations = {
    .read = bt_pq_read,
    .match = bt_pq_match,
    .read_elements = bt_pq_read_elements,
    .estimate_size = estimate_size,
    .fingerprint = fingerprint,
    .zones = bt_pq_zones,
    .may_contain = bt_pq_may_contain,
    .terms = terms,
    .history = history,
    .extent = extent,
    .describe = bt_pq_describe,
};

static void end_page_index(void *place) {
    bt_release(*(_Atomic(bt_pq_page_index *) *)place);
}

static void end_reader(void *object) {
    bt_pq_reader *reader = object;
    bt_sparse_array_free(&reader->page_indexes, end_page_index);
    bt_buffer_release(&reader->first_footer);
    bt_pq_metadata_end(&reader->metadata);
    bt_reader_end(&reader->base);
}

/* Adds up the row groups. The footer's own total is ignored, since some writers get it wrong. */
static batten_status number_rows(bt_pq_reader *reader, const bt_reader *previous,
                                 batten_error *err) {
    const bt_pq_metadata *metadata = &reader->metadata;
    int64_t end = previous ? bt_reader_rows(previous) : 0;
    bt_vec ends = {0};
    if (!previous) bt_vec_append(&ends, &end, sizeof end);
    for (size_t i = previous ? (size_t)previous->batch_count : 0; i < metadata->row_group_count;
         i++) {
        if (!bt_add(end, metadata->row_groups[i].row_count, &end)) {
            bt_vec_free(&ends);
            return bt_corrupt(err, "its row groups claim over 2^63 rows");
        }
        bt_vec_append(&ends, &end, sizeof end);
    }
    return bt_reader_number_rows(&reader->base, previous, &ends, err);
}

static batten_status start_reader(bt_pq_reader *reader, const bt_reader_input *input,
                                  const bt_schema_codec *codec, batten_error *err) {
    bt_pq_metadata *metadata = &reader->metadata;
    reader->base = (bt_reader){.ops = &operations,
                               .format = BATTEN_FORMAT_PARQUET,
                               .options = input->options,
                               .footer = bt_buffer_retain(&input->footer)};
    const bt_pq_reader *previous = (const bt_pq_reader *)input->previous;
    reader->first_footer = bt_buffer_retain(previous ? &previous->first_footer : &input->footer);
    BT_TRY(bt_pq_metadata_continue(previous ? &previous->metadata : NULL,
                                   bt_buffer_bytes(&input->footer), input->added_entries, metadata,
                                   err));
    BT_TRY(bt_pq_metadata_link(metadata, codec, input->options.int96_unit, err));
    reader->base.schema = bt_retain(metadata->schema);
    reader->quirks = bt_pq_quirks_of(metadata->created_by);
    BT_TRY(number_rows(reader, input->previous, err));
    BT_TRY(bt_sparse_array_init(&reader->page_indexes,
                                metadata->row_group_count * metadata->column_count,
                                sizeof(_Atomic(bt_pq_page_index *)), err));
    BT_TRY(bt_source_new(input->file, input->data_end, &reader->base.source, err));
    return bt_deferred_attach(reader->base.source, err);
}

batten_status bt_parquet_open(const bt_reader_input *input, const bt_schema_codec *codec,
                              bt_reader **out, batten_error *err) {
    *out = NULL;
    bt_pq_reader *reader = bt_shared_new(sizeof *reader, end_reader);
    if (!reader) return bt_no_memory(err);
    batten_status status = start_reader(reader, input, codec, err);
    if (status == BATTEN_OK) {
        *out = &reader->base;
    } else {
        bt_release(reader);
    }
    return status;
}
