#include "commit/file/digest.h"

#include "base/interrupt.h"
#include "codec/checksum.h"
#include "format_api/annotation.h"
#include "format_api/lineage.h"
#include "wire/schema.h"

#define SAMPLE_SIZE (8 * BT_KIB)

uint64_t bt_digest_mix(uint64_t digest, uint64_t first, uint64_t second) {
    return bt_hash((uint64_t[]){first, second}, 2 * sizeof first, digest);
}

batten_status bt_digest_schema(const batten_schema *schema, uint64_t *out, batten_error *err) {
    batten_schema *bare;
    BT_TRY(bt_schema_without_annotations(schema, &bare, err));
    bt_vec bytes = {0};
    for (size_t i = 0; i < bare->child_count; i++) bt_put_schema(&bytes, bare->children[i]);
    bt_release(bare);
    batten_status status = bt_vec_check(&bytes, err);
    *out = bt_hash(bytes.data, bytes.size, 0);
    bt_vec_free(&bytes);
    return status;
}

/* A refreshed snapshot has only part of its footer. If the file has changed since, the digest
 * matches no later state, which is right. */
static batten_status digest_footer(const bt_snapshot *snapshot, uint64_t *digest,
                                   batten_error *err) {
    const bt_reader *reader = snapshot->reader;
    bt_tail whole = {0};
    if (snapshot->tail.continues)
        BT_TRY(bt_tail_read(reader->source->file, reader->options.max_footer_bytes, NULL, &whole,
                            err));
    const bt_buffer *footer = snapshot->tail.continues ? &whole.footer : &reader->footer;
    *digest = bt_hash(footer->data, footer->size, *digest);
    bt_buffer_release(&whole.footer);
    return BATTEN_OK;
}

/* Identifies rows that have no checksums by their file's size, time and footer. Two quick writes of
 * a small file can get the same time, so its first and last bytes are hashed too. An object store's
 * version number makes that unnecessary. */
static batten_status digest_file_state(const bt_snapshot *snapshot, uint64_t *digest,
                                       batten_error *err) {
    const bt_reader *reader = snapshot->reader;
    *digest = bt_digest_mix(*digest, snapshot->info.size, (uint64_t)snapshot->info.modified_ns);
    BT_TRY(digest_footer(snapshot, digest, err));
    if (bt_file_is_immutable(reader->source->file)) return BATTEN_OK;
    uint8_t sample[SAMPLE_SIZE];
    uint64_t size = reader->source->size;
    for (uint64_t offset = 0; offset < size;
         offset = BT_MAX(offset + SAMPLE_SIZE, size - BT_MIN(size, SAMPLE_SIZE))) {
        size_t done;
        BT_TRY(bt_file_read_some(reader->source->file, offset, sample,
                                 BT_MIN(size - offset, SAMPLE_SIZE), &done, err));
        *digest = bt_hash(sample, done, *digest);
    }
    return BATTEN_OK;
}

batten_status bt_digest_rows(const bt_snapshot *snapshot, bt_span rows, uint64_t *out,
                             batten_error *err) {
    const bt_reader *reader = snapshot->reader;
    BT_TRY(bt_digest_schema(reader->schema, out, err));
    if (rows.count == 0) return BATTEN_OK;
    int64_t last = bt_reader_batch_of(reader, rows.start + rows.count - 1);
    for (int64_t batch = bt_reader_batch_of(reader, rows.start); batch <= last; batch++) {
        if (bt_reader_batch_rows(reader, batch) == 0) continue;
        BT_TRY(bt_check_interrupt(err));
        uint64_t fingerprint = 0;
        bool has_one = false;
        BT_TRY(reader->ops->fingerprint(reader, batch, &fingerprint, &has_one, err));
        if (!has_one) return digest_file_state(snapshot, out, err);
        *out = bt_digest_mix(*out, (uint64_t)reader->row_starts[batch], fingerprint);
    }
    return BATTEN_OK;
}

batten_status bt_snapshot_terms(const bt_snapshot *snapshot, bt_terms *out, batten_error *err) {
    bt_lineage lineage = {0};
    batten_status status = bt_lineage_read(snapshot->reader, &lineage, err);
    const bt_term_run *runs = BT_VEC_ITEMS(&lineage.terms.runs, bt_term_run);
    size_t count = BT_VEC_COUNT(&lineage.terms.runs, bt_term_run);
    int64_t rows = bt_reader_rows(snapshot->reader);
    /* The rows before the first run have no term either. */
    for (size_t i = 0; i <= count && status == BATTEN_OK; i++) {
        bt_term_run run = i > 0 ? runs[i - 1] : (bt_term_run){0, BT_NO_TERM};
        int64_t end = i < count ? runs[i].start : rows;
        if (end <= run.start) continue;
        if (run.term == BT_NO_TERM) {
            status =
                bt_digest_rows(snapshot, (bt_span){run.start, end - run.start}, &run.term, err);
            run.term = bt_term_of_hash(run.term);
        }
        bt_terms_set_from(out, run.start, run.term);
    }
    bt_lineage_free(&lineage);
    return status == BATTEN_OK ? bt_vec_check(&out->runs, err) : status;
}

static batten_status read_stated_term(const bt_reader *reader, int64_t row, uint64_t *out,
                                      batten_error *err) {
    int64_t batch = bt_reader_batch_of(reader, row), commits = 0;
    bt_span rows = {reader->row_starts[batch], bt_reader_batch_rows(reader, batch)};
    bt_vec text = {0};
    bt_terms terms = {0};
    batten_status status;
    if (reader->ops->terms) BT_TRY_OR_DONE(reader->ops->terms(reader, batch, &text, err));
    BT_TRY_OR_DONE(bt_vec_check(&text, err));
    BT_TRY_OR_DONE(bt_batch_terms_parse(bt_vec_bytes(&text), rows, &terms, &commits, err));
    *out = bt_terms_at(&terms, row);
done:
    bt_vec_free(&terms.runs);
    bt_vec_free(&text);
    return status;
}

batten_status bt_find_term(bt_term_finder *finder, int64_t row, uint64_t *out, batten_error *err) {
    BT_ASSERT(row >= 0 && row < bt_reader_rows(finder->snapshot->reader));
    *out = BT_NO_TERM;
    if (finder->terms.runs.size == 0) {
        BT_TRY(read_stated_term(finder->snapshot->reader, row, out, err));
        if (*out != BT_NO_TERM) return BATTEN_OK;
        batten_status status = bt_snapshot_terms(finder->snapshot, &finder->terms, err);
        if (status != BATTEN_OK) bt_vec_free(&finder->terms.runs);
        BT_TRY(status);
    }
    *out = bt_terms_at(&finder->terms, row);
    return BATTEN_OK;
}
