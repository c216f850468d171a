#include "parquet/write/carry.h"

#include "codec/checksum.h"
#include "parquet/write/inherit.h"
#include "parquet/write/relocate.h"
#include "parquet/write/sorting.h"

enum { COMPRESSED_SIZE_FIELD = 6, ORDINAL_FIELD = 7 };

/* ---- Signposts ---- */

/* The row groups so far are those that the edit leaves as they were. */
static void mark_kept(bt_pqw_encoder *encoder) {
    encoder->edit.signpost.kept_groups = encoder->base.batch_count;
    encoder->edit.signpost.kept_rows = encoder->base.row_count;
    encoder->edit.kept_size = encoder->base.entries.size;
}

batten_status bt_pqw_begin_edit(bt_encoder *base, bt_sink *sink, batten_error *err) {
    bt_pqw_encoder *encoder = (bt_pqw_encoder *)base;
    bt_pq_edit_signpost *signpost = &encoder->edit.signpost;
    signpost->begin_offset = sink->position;
    BT_TRY(bt_term_draw(&signpost->nonce, err));
    mark_kept(encoder);
    bt_vec bytes = {0};
    size_t start = bt_pq_signpost_begin(&bytes, BT_PQ_BEGIN_EDIT_SIGNPOST);
    bt_vec_append(&bytes, &signpost->nonce, sizeof signpost->nonce);
    bt_pq_signpost_end(&bytes, start);
    return bt_sink_write_vec(sink, &bytes, err);
}

batten_status bt_pqw_end_edit(bt_encoder *base, bt_sink *sink, batten_error *err) {
    const bt_pqw_encoder *encoder = (bt_pqw_encoder *)base;
    const bt_pqw_edit *edit = &encoder->edit;
    bt_pq_edit_signpost signpost = edit->signpost;
    bt_vec footer = {0}, bytes = {0};
    /* Another library's file does not start with its footer, and needs none if nothing is kept. */
    if (edit->is_in_place && (edit->changes_footer || signpost.kept_groups == 0))
        bt_pqw_put_empty_footer(&encoder->opening, &base->closing, &footer);
    signpost.offset = sink->position;
    signpost.footer_size = footer.size;
    size_t start = bt_pq_signpost_begin(&bytes, BT_PQ_END_EDIT_SIGNPOST);
    bt_vec_append(&bytes, &signpost, sizeof signpost);
    bt_vec_append(&bytes, footer.data, footer.size);
    if (base->entries.size > edit->kept_size) {
        bt_vec_append(&bytes, base->entries.data + edit->kept_size,
                      base->entries.size - edit->kept_size);
    }
    bt_pq_signpost_end(&bytes, start);
    bytes.failed |= footer.failed;
    bt_vec_free(&footer);
    return bt_sink_write_vec(sink, &bytes, err);
}

/* ---- Row groups ---- */

typedef struct carrying {
    bt_pqw_encoder *encoder;
    const bt_reader *source;
    const bt_pq_metadata *file;
    size_t batch;
    bt_pq_chunk first, last; /* Of the source. They hold its digest and its terms. */
    bt_vec terms;
    bt_vec recoded; /* The entry of a row group that has only the new chunks. */
    bt_sink *sink;
} carrying;

/* The new digest differs wherever the old one or the new chunks do. Another library's row group has
 * none, and gets none. */
static bool find_digest(const carrying *state, uint64_t *out) {
    const bt_pqw_encoder *encoder = state->encoder;
    batten_bytes old = state->first.digest;
    *out = 0;
    if (old.size == 0) return false;
    if (encoder->edit.keeps_columns && old.size == 2 * sizeof *out) {
        for (size_t i = 0; i < old.size; i++)
            *out = *out << 4 | ((unsigned)bt_hex_value(old.data[i]) & 15U);
        return true;
    }
    batten_bytes parts[] = {
        old,
        {(const uint8_t *)encoder->edit.sources, encoder->column_count * sizeof(size_t)},
        bt_vec_bytes(&state->recoded),
    };
    *out = bt_hash_parts(parts, BT_COUNT_OF(parts), 0);
    return true;
}

static batten_status put_old_chunk(const carrying *state, size_t column,
                                   bt_pqw_entry_changes changes, bt_pqw_chunk_size *size,
                                   batten_error *err) {
    const bt_pq_metadata *file = state->file;
    bt_pqw_move move;
    if (!state->encoder->edit.is_in_place) {
        bt_pq_chunk chunk;
        BT_TRY(bt_pq_chunk_parse(file, state->batch, column, &chunk, err));
        BT_TRY(bt_pq_in_column(
            bt_pqw_copy_chunk(state->source->source, &chunk, state->sink, &move, err),
            &file->columns[column], err));
        changes.move = &move;
    }
    bt_thrift in = bt_thrift_over(bt_pq_chunk_entry(file, state->batch, column));
    *size = bt_pqw_copy_chunk_entry(&in, &changes, &state->encoder->base.entries);
    return in.failed ? bt_corrupt(err, "the entry of row group %zu is malformed", state->batch)
                     : BATTEN_OK;
}

/* A column that is encoded anew has only been widened, which keeps the order of its values. */
static batten_status put_sorting(const carrying *state, bt_thrift_writer *entry,
                                 batten_error *err) {
    bt_vec keys = {0};
    batten_status status =
        bt_pqw_stored_sort_keys(state->encoder, state->file, state->batch, &keys, err);
    if (status == BATTEN_OK)
        bt_pqw_put_sort_keys(entry, BT_VEC_ITEMS(&keys, bt_pq_sort_key),
                             BT_VEC_COUNT(&keys, bt_pq_sort_key));
    bt_vec_free(&keys);
    return status;
}

static batten_status put_entry(const carrying *state, batten_error *err) {
    bt_pqw_encoder *encoder = state->encoder;
    bt_thrift recoded = bt_thrift_over(bt_vec_bytes(&state->recoded));
    bt_thrift_field list = {0};
    if (recoded.next && bt_thrift_next(&recoded, &list)) bt_thrift_structs(&recoded, list.type);
    uint64_t digest, first_offset = 0, uncompressed = 0, before_first = 0, from_first = 0;
    bool has_digest = find_digest(state, &digest);

    bt_thrift_writer entry = bt_thrift_begin(&encoder->base.entries);
    bt_thrift_put_list(&entry, 1, BT_THRIFT_STRUCT, encoder->column_count);
    for (size_t i = 0; i < encoder->column_count; i++) {
        bt_pqw_entry_changes changes = {.digest = i == 0 && has_digest ? &digest : NULL};
        if (i + 1 == encoder->column_count) changes.terms = bt_vec_bytes(&state->terms);
        bt_pqw_chunk_size size;
        if (encoder->edit.sources[i] == SIZE_MAX) {
            size = bt_pqw_copy_chunk_entry(&recoded, &changes, entry.out);
        } else {
            BT_TRY(put_old_chunk(state, encoder->edit.sources[i], changes, &size, err));
        }
        if (i == 0) first_offset = size.offset;
        uncompressed += size.uncompressed;
        *(size.offset < first_offset ? &before_first : &from_first) += size.compressed;
    }
    bt_thrift_put_i64(&entry, 2, (int64_t)uncompressed);
    bt_thrift_put_i64(&entry, 3, state->file->row_groups[state->batch].row_count);
    BT_TRY(put_sorting(state, &entry, err));
    /* Spark gives a row group to the task whose bytes hold its middle, which it reckons from the
     * first chunk and this size. Past the file's end, no task would read it. */
    if (before_first > 0) bt_thrift_put_i64(&entry, COMPRESSED_SIZE_FIELD, (int64_t)from_first);
    if (bt_pqw_next_ordinal(encoder) >= 0) {
        bt_thrift_put_field(&entry, ORDINAL_FIELD, BT_THRIFT_I16);
        bt_thrift_put_zigzag(entry.out, bt_pqw_next_ordinal(encoder));
    }
    bt_thrift_end(&entry);
    return BATTEN_OK;
}

static bool stays_as_it_is(const carrying *state) {
    const bt_pqw_encoder *encoder = state->encoder;
    return encoder->edit.is_in_place && encoder->edit.keeps_columns &&
           (!encoder->has_ordinals || encoder->base.batch_count == (int64_t)state->batch) &&
           bt_bytes_equal(bt_vec_bytes(&state->terms), state->last.terms);
}

static batten_status carry(carrying *state, bt_pqw_rows rows, bool *is_carried, batten_error *err) {
    bt_pqw_encoder *encoder = state->encoder;
    bt_encoder *base = &encoder->base;
    const bt_pq_row_group *group = &state->file->row_groups[state->batch];
    BT_TRY(bt_pq_chunk_parse(state->file, state->batch, 0, &state->first, err));
    BT_TRY(bt_pq_chunk_parse(state->file, state->batch, state->file->column_count - 1, &state->last,
                             err));
    BT_TRY(bt_encoder_print_terms(base, group->row_count, &state->terms, err));
    bool is_unchanged = stays_as_it_is(state), must_split = false;
    /* In a new file each row group is an edit of its own, so that a file cut short keeps some. */
    if (!encoder->edit.is_in_place) BT_TRY(bt_pqw_begin_edit(base, state->sink, err));
    if (encoder->edit.recoded_count > 0) {
        BT_TRY(bt_pqw_inherit(base, state->source, (bt_span){(int64_t)state->batch, 1}, err));
        BT_TRY(bt_pqw_write_recoded(encoder, rows, state->sink, &state->recoded, &must_split, err));
    }
    if (must_split) {
        return bt_fail(err, BATTEN_LIMIT,
                       "the new values of row group %zu have more categories than their index type "
                       "can number",
                       state->batch);
    }
    if (is_unchanged) {
        batten_bytes entry = bt_pq_row_group_entry(state->file, state->batch);
        bt_vec_append(&base->entries, entry.data, entry.size);
    } else {
        BT_TRY(put_entry(state, err));
    }
    BT_TRY(bt_vec_check(&base->entries, err));
    bool is_kept = is_unchanged && encoder->edit.signpost.kept_groups == (int64_t)state->batch &&
                   base->batch_count == (int64_t)state->batch;
    base->batch_count++;
    base->row_count += group->row_count;
    if (is_kept) mark_kept(encoder);
    *is_carried = true;
    return encoder->edit.is_in_place ? BATTEN_OK : bt_pqw_end_edit(base, state->sink, err);
}

batten_status bt_pqw_carry_batch(bt_encoder *base, const bt_reader *source, int64_t batch,
                                 batten_array *const *arrays, size_t count, bt_sink *sink,
                                 bool *is_carried, batten_error *err) {
    carrying state = {(bt_pqw_encoder *)base, source, bt_pq_metadata_of(source), (size_t)batch,
                      .sink = sink};
    batten_status status = carry(&state, (bt_pqw_rows){arrays, count}, is_carried, err);
    bt_vec_free(&state.terms);
    bt_vec_free(&state.recoded);
    return status;
}

batten_status bt_parquet_live_size(const bt_reader *reader, uint64_t *out, batten_error *err) {
    const bt_pq_metadata *file = bt_pq_metadata_of(reader);
    *out = file->footer.size; /* The signposts repeat it. */
    for (size_t group = 0; group < file->row_group_count; group++) {
        *out += 2 * sizeof(bt_pq_edit_signpost);
        for (size_t column = 0; column < file->column_count; column++) {
            bt_pq_chunk chunk;
            BT_TRY(bt_pq_chunk_parse(file, group, column, &chunk, err));
            *out += chunk.pages.size + chunk.offset_index.size + chunk.column_index.size +
                    chunk.bloom_filter.size + sizeof(int64_t);
        }
    }
    return BATTEN_OK;
}
