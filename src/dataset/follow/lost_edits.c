#include "dataset/follow/lost_edits.h"

#include "dataset/follow/compare.h"
#include "dataset/fragment.h"
#include "format_api/lineage.h"

static batten_status totals_of(const bt_reader *reader, bt_history_totals *out, batten_error *err) {
    bt_vec history = {0};
    batten_status status = reader ? bt_reader_history(reader, &history, err) : BATTEN_OK;
    if (status == BATTEN_OK) status = bt_history_sum(bt_vec_bytes(&history), out, err);
    bt_vec_free(&history);
    return status;
}

batten_status bt_find_lost_edits(const bt_reader *before, const bt_reader *now,
                                 bt_history_totals *out, batten_error *err) {
    *out = (bt_history_totals){0};
    bt_history_totals was = {0}, is;
    BT_TRY(totals_of(now, &is, err));
    if (is.lost_edits == 0 && is.partial_edits == 0) return BATTEN_OK;
    batten_status status = totals_of(before, &was, err);
    if (status != BATTEN_CORRUPT && status != BATTEN_STALE) BT_TRY(status); /* Or overwritten. */
    bt_history_totals since = {is.edits - was.edits,
                               is.partial_edits - was.partial_edits,
                               is.column_edits - was.column_edits,
                               is.leading_rows - was.leading_rows,
                               is.other_rows - was.other_rows,
                               is.lost_edits - was.edits,
                               is.last_term};
    /* Totals that fall are those of another file, which has taken the path. */
    bool continues = since.edits > 0 && since.leading_rows >= 0 && since.other_rows >= 0;
    if (continues && (since.lost_edits > 0 || since.partial_edits > 0)) *out = since;
    return BATTEN_OK;
}

/* One delete removes all equal rows or none of them. So no row that was there then, and thus has
 * its term, can pass for a removed one. */
static batten_status is_within_one_delete(const batten_dataset *later, bt_history_totals edits,
                                          int64_t rows, bool *out, batten_error *err) {
    uint64_t term = BT_NO_TERM;
    if (edits.edits == 1 && edits.other_rows > 0)
        BT_TRY(bt_reader_term_at(later->fragments->snapshot->reader, rows - 1, &term, err));
    *out = term != BT_NO_TERM && term == edits.last_term;
    return BATTEN_OK;
}

static batten_status lost_track(const batten_dataset *later, batten_error *err) {
    return bt_fail(err, BATTEN_STALE,
                   "%s: it has had too many edits since this follower last looked to tell which "
                   "rows are new; open it again, and follow from a row number",
                   later->fragments->location.path);
}

batten_status bt_cross_lost_edits(const batten_dataset *earlier, const bt_reader *before,
                                  const batten_dataset *later, bt_history_totals edits,
                                  bt_matched_position known, int64_t *position, batten_error *err) {
    if (!before) return lost_track(later, err);
    int64_t start = BT_MAX(known.earlier, edits.leading_rows), most = known.later;
    if (start >= *position) {
        *position = 0;
        return BATTEN_OK;
    }
    /* A row that has gained or lost a column no longer equals itself. */
    if (edits.column_edits != 0 || before->schema->child_count != earlier->schema->child_count)
        return lost_track(later, err);
    batten_status status =
        bt_match_survivors(earlier, (bt_span){start, *position - start}, later, &most, err);
    if (status == BATTEN_SCHEMA) return lost_track(later, err);
    BT_TRY(status);
    int64_t least = BT_MAX(known.later, *position - edits.leading_rows - edits.other_rows);
    bool is_proved = most == least || most == known.later;
    if (!is_proved) BT_TRY(is_within_one_delete(later, edits, most, &is_proved, err));
    if (!is_proved) return lost_track(later, err);
    *position = most;
    return BATTEN_OK;
}
