#include "dataset/follow/changes.h"

#include "dataset/follow/compare.h"
#include "dataset/follow/lost_edits.h"
#include "dataset/fragment.h"

typedef enum likeness { DIFFERENT, SAME_PLACE, SAME_CONTENT } likeness;

typedef struct batch_facts {
    uint64_t fingerprint;
    bool has_fingerprint;
    bt_extent place; /* Only where there is no fingerprint. */
} batch_facts;

static batten_status facts_of(const bt_reader *reader, int64_t batch, batch_facts *out,
                              batten_error *err) {
    *out = (batch_facts){0};
    BT_TRY(reader->ops->fingerprint(reader, batch, &out->fingerprint, &out->has_fingerprint, err));
    return out->has_fingerprint ? BATTEN_OK : reader->ops->extent(reader, batch, &out->place, err);
}

static batten_status compare_batch(const bt_reader *before, const bt_reader *now, int64_t batch,
                                   likeness *out, batten_error *err) {
    *out = DIFFERENT;
    if (batch >= now->batch_count || before->row_starts[batch + 1] != now->row_starts[batch + 1]) {
        return BATTEN_OK;
    }
    batch_facts was, is;
    batten_status status = facts_of(before, batch, &was, err);
    if (status == BATTEN_CORRUPT || status == BATTEN_STALE) return BATTEN_OK; /* Overwritten. */
    BT_TRY(status);
    BT_TRY(facts_of(now, batch, &is, err));
    if (was.has_fingerprint && is.has_fingerprint) {
        if (was.fingerprint == is.fingerprint) *out = SAME_CONTENT;
    } else if (was.has_fingerprint == is.has_fingerprint && was.place.offset == is.place.offset &&
               was.place.size == is.place.size) {
        *out = SAME_PLACE;
    }
    return BATTEN_OK;
}

/* Counts the rows in the leading batches that match in both readers, to the degree `least` or
 * better. */
static batten_status alike_rows(const bt_reader *before, const bt_reader *now, likeness least,
                                int64_t *out, batten_error *err) {
    *out = 0;
    if (before->format != now->format || !bt_schema_same_type(before->schema, now->schema)) {
        return BATTEN_OK;
    }
    for (int64_t batch = 0; batch < before->batch_count; batch++) {
        likeness found;
        BT_TRY(compare_batch(before, now, batch, &found, err));
        if (found < least) break;
        *out = before->row_starts[batch + 1];
    }
    return BATTEN_OK;
}

/* The earlier bytes of a file that was changed in place cannot be read. It was appended to if its
 * batches lie where they lay, and it grew or has a writer; else another program overwrote it. */
static batten_status intact_in_place(const bt_snapshot *before, const bt_snapshot *now,
                                     int64_t *out, batten_error *err) {
    const bt_reader *reader = before->reader;
    bool has_grown =
        now->is_live || before->is_live || now->reader->batch_count > reader->batch_count;
    *out = 0;
    if (now->reader->source->size < reader->source->size && now->info.size < before->info.size) {
        return BATTEN_OK;
    }
    return alike_rows(reader, now->reader, has_grown ? SAME_PLACE : SAME_CONTENT, out, err);
}

static batten_status try_position(bt_term_finder *before, bt_term_finder *now, int64_t rows,
                                  bt_matched_position *best, batten_error *err) {
    bt_position position = {rows};
    batten_status status = bt_find_term(before, rows - 1, &position.term, err);
    if (status == BATTEN_CORRUPT || status == BATTEN_STALE) return BATTEN_OK; /* Overwritten. */
    BT_TRY(status);
    bool is_found;
    BT_TRY(bt_find_position(now, &position, &is_found, err));
    if (is_found) *best = (bt_matched_position){rows, position.rows};
    return BATTEN_OK;
}

/* Finds the last position, up to `rows`, that terms vouch for. That is usually `rows` itself. */
static batten_status match_by_terms(const bt_snapshot *earlier, const bt_snapshot *later,
                                    int64_t rows, bt_matched_position *out, batten_error *err) {
    bt_term_finder before = {earlier}, now = {later};
    batten_status status = BATTEN_OK;
    *out = (bt_matched_position){0};
    for (int64_t high = rows, tried = rows; status == BATTEN_OK && out->earlier < high;) {
        status = try_position(&before, &now, tried, out, err);
        if (out->earlier < tried) high = tried - 1;
        tried = high - (high - out->earlier) / 2;
    }
    bt_vec_free(&before.terms.runs);
    bt_vec_free(&now.terms.runs);
    return status;
}

/* `before` is the open file of `earlier`. */
static batten_status carry_in_file(const batten_dataset *earlier, const bt_snapshot *before,
                                   const batten_dataset *later, int64_t *position,
                                   batten_error *err) {
    const bt_snapshot *now = later->fragments->snapshot;
    if (earlier->is_pinned && now->reader->continues) return BATTEN_OK;
    bt_matched_position found;
    BT_TRY(match_by_terms(before, now, *position, &found, err));
    bt_history_totals lost = {0};
    if (found.earlier < *position)
        BT_TRY(bt_find_lost_edits(before->reader, now->reader, &lost, err));
    if (lost.edits > 0)
        return bt_cross_lost_edits(earlier, before->reader, later, lost, found, position, err);
    int64_t intact = found.later;
    bool is_in_place = bt_same_file(&before->info, &now->info);
    bool may_compare = found.earlier < *position && found.earlier == found.later;
    if (may_compare && intact == 0) {
        BT_TRY(is_in_place ? intact_in_place(before, now, &intact, err)
                           : alike_rows(before->reader, now->reader, SAME_CONTENT, &intact, err));
    }
    /* Earlier bytes are still there if Batten edited the file, and it did if some terms match. */
    if (is_in_place)
        may_compare &= found.earlier > 0 && now->info.size >= before->reader->source->size;
    if (may_compare && intact < *position) {
        batten_status status = bt_compare_values(earlier, later, *position, &intact, err);
        if (status != BATTEN_CORRUPT || !is_in_place) BT_TRY(status);
    }
    *position = BT_MIN(*position, intact);
    return BATTEN_OK;
}

/* A handle whose rows were edited before it opened its file knows only the term of its last row. */
static batten_status carry_unopened(const batten_dataset *earlier, const batten_dataset *later,
                                    int64_t *position, batten_error *err) {
    const bt_fragment *before = earlier->fragments;
    bt_term_finder now = {later->fragments->snapshot};
    bt_position end = {before->rows, before->identity.term};
    bool is_found = false;
    batten_status status =
        *position == before->rows ? bt_find_position(&now, &end, &is_found, err) : BATTEN_OK;
    bt_vec_free(&now.terms.runs);
    BT_TRY(status);
    bt_history_totals lost = {0};
    if (!is_found && *position > 0)
        BT_TRY(bt_find_lost_edits(NULL, now.snapshot->reader, &lost, err));
    if (lost.edits > 0)
        return bt_cross_lost_edits(earlier, NULL, later, lost, (bt_matched_position){0}, position,
                                   err);
    *position = is_found ? end.rows : 0;
    return BATTEN_OK;
}

static batten_status carry_to_file(const batten_dataset *earlier, const batten_dataset *later,
                                   int64_t *position, batten_error *err) {
    bt_opened file;
    batten_status status = bt_fragment_open(earlier, 0, &file, err);
    if (status == BATTEN_STALE) return carry_unopened(earlier, later, position, err);
    if (status == BATTEN_OK) status = carry_in_file(earlier, file.snapshot, later, position, err);
    bt_opened_release(&file);
    return status;
}

/* Counts the leading rows of `before` that start the later dataset's fragment too. */
static batten_status common_rows(const bt_fragment *before, const batten_dataset *later,
                                 size_t index, int64_t *out, batten_error *err) {
    const bt_fragment *now = &later->fragments[index];
    *out = 0;
    if (before->failure && before->failure->status != BATTEN_STALE) {
        if (err) *err = *before->failure;
        return before->failure->status;
    }
    if (bt_fragment_is_folder(before) && bt_fragment_is_folder(now))
        *out = BT_MIN(bt_common_folder_rows(before->listing, now->listing), before->rows);
    if (bt_fragment_is_folder(now) || !before->has_identity || before->failure) return BATTEN_OK;
    batten_error failure;
    batten_status status = BATTEN_OK;
    if (!now->has_identity || now->identity.digest != before->identity.digest) {
        bt_opened file;
        BT_TRY(bt_fragment_open(later, index, &file, err));
        status = bt_check_file_rows(file.snapshot, &before->identity, &failure);
        bt_opened_release(&file);
    }
    if (status == BATTEN_OK) *out = before->rows;
    if (status == BATTEN_OK || status == BATTEN_STALE) return BATTEN_OK;
    if (err) *err = failure;
    return bt_in_file(status, now->location.path, err);
}

static batten_status intact_in_fragments(const batten_dataset *earlier, const batten_dataset *later,
                                         int64_t *out, batten_error *err) {
    *out = 0;
    for (size_t i = 0; i < BT_MIN(earlier->fragment_count, later->fragment_count); i++) {
        if (earlier->fragments[i].first_row != *out || later->fragments[i].first_row != *out) break;
        int64_t common;
        BT_TRY(common_rows(&earlier->fragments[i], later, i, &common, err));
        *out += common;
    }
    return BATTEN_OK;
}

static const bt_listing *only_listing(const batten_dataset *dataset) {
    return dataset->kind == BT_DATASET_LISTED ? dataset->fragments->listing : NULL;
}

batten_status bt_carry_position(const batten_dataset *earlier, const batten_dataset *later,
                                int64_t *position, batten_error *err) {
    BT_ASSERT(*position <= earlier->rows);
    const bt_listing *before = only_listing(earlier), *now = only_listing(later);
    if (before && now && bt_manifest_map_row(before->manifest, now->manifest, position))
        return BATTEN_OK;
    if (earlier->kind == BT_DATASET_FILE && later->kind == BT_DATASET_FILE)
        return bt_in_dataset(carry_to_file(earlier, later, position, err), later, err);
    int64_t intact;
    BT_TRY(intact_in_fragments(earlier, later, &intact, err));
    *position = BT_MIN(*position, intact);
    return BATTEN_OK;
}
