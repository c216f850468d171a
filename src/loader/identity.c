#include "loader/identity.h"

#include <inttypes.h>

#include "batten/piece.h"
#include "codec/checksum.h"
#include "dataset/fragment.h"
#include "handle/handle.h"

/* A state holds the term of such a dataset as it is, so that the file's history can be asked. */
static bool is_one_file(const batten_dataset *dataset) {
    return !bt_dataset_is_in_memory(dataset) && dataset->fragment_count == 1 &&
           !bt_fragment_is_folder(dataset->fragments);
}

/* Rows in memory have no time of their last change, so all their bytes count. */
static batten_status identify_content(const batten_dataset *dataset, bt_identity *out,
                                      batten_error *err) {
    if (dataset->kind == BT_DATASET_BYTES) {
        const bt_buffer *bytes = &dataset->fragments->snapshot->reader->source->file->memory;
        out->digest = bt_hash(bytes->data, bytes->size, 0);
        return BATTEN_OK;
    }
    uint8_t *bytes;
    size_t size;
    BT_TRY(batten_table_serialize(dataset->table, &bytes, &size, err));
    out->digest = bt_hash(bytes, size, 0);
    batten_free(bytes);
    return BATTEN_OK;
}

batten_status bt_identify_samples(const batten_dataset *dataset, const bt_samples *samples,
                                  batten_loader_state *state, batten_error *err) {
    state->terms = state->digest = 0;
    state->passing = bt_hash(samples->passes, samples->word_count * sizeof *samples->passes, 0);
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        const bt_fragment *fragment = &dataset->fragments[i];
        if (fragment->rows == 0) continue;
        bt_identity identity = {0};
        BT_TRY(bt_dataset_is_in_memory(dataset) ? identify_content(dataset, &identity, err)
                                                : bt_fragment_identity(fragment, &identity, err));
        uint64_t rows = (uint64_t)fragment->rows;
        uint64_t term = identity.term != BT_NO_TERM ? identity.term : identity.digest;
        state->terms = is_one_file(dataset) ? term : bt_digest_mix(state->terms, rows, term);
        state->digest = bt_digest_mix(state->digest, rows, identity.digest);
    }
    return BATTEN_OK;
}

/* Adding a column gives a file's rows a new term, and its history says that they are the same. */
static batten_status follow_edits(const batten_dataset *dataset, uint64_t term, bool *is_same,
                                  batten_error *err) {
    bt_opened file;
    BT_TRY(bt_fragment_open(dataset, 0, &file, err));
    bt_term_finder finder = {file.snapshot};
    bt_position position = {dataset->rows, term};
    batten_status status = bt_find_position(&finder, &position, is_same, err);
    *is_same &= position.rows == dataset->rows;
    bt_vec_free(&finder.terms.runs);
    bt_opened_release(&file);
    return status;
}

batten_status bt_check_samples(const batten_dataset *dataset, const batten_loader_state *own,
                               const batten_loader_state *saved, batten_error *err) {
    if (saved->rows != own->rows) {
        return bt_fail(err, BATTEN_STALE,
                       "the state is of %" PRId64 " rows, and the loader has %" PRId64, saved->rows,
                       own->rows);
    }
    bool is_same = saved->terms == own->terms || saved->digest == own->digest;
    if (!is_same && is_one_file(dataset))
        BT_TRY(follow_edits(dataset, saved->terms, &is_same, err));
    if (is_same && saved->passing == own->passing) return BATTEN_OK;
    return bt_fail(err, BATTEN_STALE, "the state is of other rows than the loader has");
}
