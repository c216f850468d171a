#include "format_api/lineage.h"

#include "base/interrupt.h"
#include "codec/checksum.h"

/* Checksums cover values alone, and the same bytes under other names or types are other rows. */
static uint64_t hash_field(const batten_schema *field, uint64_t hash) {
    int64_t facts[] = {field->type,  field->index_type, field->unit,
                       field->scale, field->fixed_size, (int64_t)field->child_count};
    hash = bt_hash(field->name, strlen(field->name), bt_hash(facts, sizeof facts, hash));
    const batten_bytes *extension = bt_schema_lookup(field, BT_EXTENSION_METADATA_KEY);
    if (extension) hash = bt_hash(extension->data, extension->size, hash);
    for (size_t i = 0; i < field->child_count; i++) hash = hash_field(field->children[i], hash);
    return hash;
}

static bt_span rows_of(const bt_reader *reader, int64_t batch) {
    return (bt_span){reader->row_starts[batch], bt_reader_batch_rows(reader, batch)};
}

static batten_status read_stated(const bt_reader *reader, int64_t batch, bt_terms *terms,
                                 int64_t *commits, batten_error *err) {
    bt_vec text = {0};
    batten_status status =
        reader->ops->terms ? reader->ops->terms(reader, batch, &text, err) : BATTEN_OK;
    if (status == BATTEN_OK) status = bt_vec_check(&text, err);
    if (status == BATTEN_OK) {
        status =
            bt_batch_terms_parse(bt_vec_bytes(&text), rows_of(reader, batch), terms, commits, err);
    }
    bt_vec_free(&text);
    return status;
}

static batten_status derive(const bt_reader *reader, int64_t batch, uint64_t schema_hash,
                            bt_terms *terms, batten_error *err) {
    int64_t start = reader->row_starts[batch];
    uint64_t facts[] = {bt_terms_at(terms, start - 1), 0};
    bool is_known = start == 0 || facts[0] != BT_NO_TERM;
    if (is_known) BT_TRY(reader->ops->fingerprint(reader, batch, &facts[1], &is_known, err));
    uint64_t term = bt_term_of_hash(bt_hash(facts, sizeof facts, schema_hash));
    bt_terms_set_from(terms, start, is_known ? term : BT_NO_TERM);
    return BATTEN_OK;
}

static batten_status read_batches(const bt_reader *reader, int64_t count, bt_lineage *out,
                                  batten_error *err) {
    uint64_t schema_hash = hash_field(reader->schema, 0);
    for (int64_t batch = 0; batch < count; batch++) {
        int64_t commits = 0;
        BT_TRY(bt_check_interrupt(err));
        if (bt_reader_batch_rows(reader, batch) > 0) {
            BT_TRY(read_stated(reader, batch, &out->terms, &commits, err));
            if (commits == 0) BT_TRY(derive(reader, batch, schema_hash, &out->terms, err));
        }
        bt_vec_append(&out->commits, &commits, sizeof commits);
    }
    BT_TRY(bt_vec_check(&out->commits, err));
    return bt_vec_check(&out->terms.runs, err);
}

batten_status bt_lineage_read(const bt_reader *reader, bt_lineage *out, batten_error *err) {
    return read_batches(reader, reader->batch_count, out, err);
}

void bt_lineage_free(bt_lineage *lineage) {
    bt_vec_free(&lineage->terms.runs);
    bt_vec_free(&lineage->commits);
}

batten_status bt_reader_term_at(const bt_reader *reader, int64_t row, uint64_t *out,
                                batten_error *err) {
    bt_lineage lineage = {0};
    int64_t batch = bt_reader_batch_of(reader, row), commits = 0;
    batten_status status = read_stated(reader, batch, &lineage.terms, &commits, err);
    if (status == BATTEN_OK && commits == 0)
        status = read_batches(reader, batch + 1, &lineage, err);
    *out = status == BATTEN_OK ? bt_terms_at(&lineage.terms, row) : BT_NO_TERM;
    bt_lineage_free(&lineage);
    return status;
}

batten_status bt_reader_history(const bt_reader *reader, bt_vec *out, batten_error *err) {
    if (reader->ops->history) BT_TRY(reader->ops->history(reader, out, err));
    return bt_vec_check(out, err);
}
