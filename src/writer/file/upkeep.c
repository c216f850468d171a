#include "writer/file/upkeep.h"

#include <errno.h>

#include "commit/file/slots.h"
#include "parquet/write/carry.h"
#include "type/field.h"
#include "writer/store/tiers.h"

/* While the file is open, fewer dead bytes than this are not worth a rewrite. */
#define MIN_DEAD_BYTES (24 * BT_MIB)
/* Commits wait for a step of a rewrite, which ends at the first batch after this many bytes. */
#define STEP_SIZE (16 * BT_MIB)

enum {
    /* A look at the file, and an edit in place, cost time for each of its batches. So both wait for
     * new batches that are at least this share of them. */
    BATCH_SHARE = 8,
    /* The share of a file that a rewrite must save: of an open Arrow file, and of any at close. */
    OPEN_SHARE = 4,
    CLOSE_SHARE = 10,
};

static bt_settings *settings_of(const bt_upkeep *upkeep) {
    return upkeep->log->locked.settings;
}

static bool is_parquet(const bt_upkeep *upkeep) {
    return settings_of(upkeep)->format == BATTEN_FORMAT_PARQUET;
}

/* ---- Deciding ---- */

/* Sets `upkeep->merges`, and `*saved` to the number of batches that they would save. */
static batten_status plan_merges(bt_upkeep *upkeep, bool is_final, size_t *saved,
                                 batten_error *err) {
    const bt_reader *reader = upkeep->state.reader;
    size_t count = (size_t)reader->batch_count;
    bt_tier_batch *batches = bt_alloc_zeroed(count, sizeof *batches);
    if (!batches) return bt_no_memory(err);
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        batches[i].rows = bt_reader_batch_rows(reader, (int64_t)i);
        batches[i].commits = BT_VEC_ITEMS(&upkeep->state.lineage.commits, int64_t)[i];
        if (batches[i].commits > 0)
            status = reader->ops->estimate_size(reader, (int64_t)i, NULL, &batches[i].size, err);
    }
    bt_tier_rules rules = {bt_count_leaves(reader->schema), settings_of(upkeep)->batch_rows,
                           is_final};
    if (status == BATTEN_OK) *saved = bt_tiers_plan(batches, count, &rules, &upkeep->merges);
    bt_free(batches);
    BT_TRY(status);
    upkeep->edit.merges = BT_VEC_ITEMS(&upkeep->merges, bt_span);
    upkeep->edit.merge_count = BT_VEC_COUNT(&upkeep->merges, bt_span);
    return bt_vec_check(&upkeep->merges, err);
}

/* Whether the commits that would be merged for the first time are a good share of an Arrow file. */
static batten_status is_mostly_unmerged(const bt_upkeep *upkeep, bool is_closing, bool *out,
                                        batten_error *err) {
    const bt_reader *reader = upkeep->state.reader;
    uint64_t size = 0;
    for (size_t i = 0; i < upkeep->edit.merge_count; i++) {
        bt_span merge = upkeep->edit.merges[i];
        for (int64_t batch = merge.start; batch < merge.start + merge.count; batch++) {
            bt_extent extent;
            BT_TRY(reader->ops->extent(reader, batch, &extent, err));
            if (BT_VEC_ITEMS(&upkeep->state.lineage.commits, int64_t)[batch] == 1)
                size += extent.size;
        }
    }
    *out = size > reader->source->size / (is_closing ? CLOSE_SHARE : OPEN_SHARE);
    return BATTEN_OK;
}

/* Another library's file may have gaps of its own, and is left alone until it is edited. */
static bool may_have_dead_bytes(const bt_upkeep *upkeep) {
    const bt_vec *commits = &upkeep->state.lineage.commits;
    for (size_t i = 0; i < BT_VEC_COUNT(commits, int64_t); i++) {
        if (BT_VEC_ITEMS(commits, int64_t)[i] > 0) return true;
    }
    return upkeep->log->has_dead_bytes;
}

static batten_status is_mostly_dead(const bt_upkeep *upkeep, bool is_closing, bool *out,
                                    batten_error *err) {
    *out = false;
    if (!may_have_dead_bytes(upkeep)) return BATTEN_OK;
    const bt_tail *tail = &upkeep->state.snapshot->tail;
    uint64_t live, end = tail->data_end;
    BT_TRY(bt_parquet_live_size(upkeep->state.reader, &live, err));
    /* Old slots pile up as free space, which Close gives back by itself. */
    if (!is_closing && tail->descriptor.slot_size > 0) {
        uint64_t slots = bt_slot_start(&tail->descriptor, 0);
        end = BT_MAX(end, slots - BT_MIN(slots, BT_MAX_FREE_SPACE));
    }
    uint64_t dead = end - BT_MIN(end, live);
    *out = dead > (is_closing ? live / CLOSE_SHARE : BT_MAX(live, MIN_DEAD_BYTES));
    return BATTEN_OK;
}

/* ---- Rewriting ---- */

void bt_upkeep_cancel(bt_upkeep *upkeep) {
    bt_draft_end(&upkeep->draft);
    bt_log_state_free(&upkeep->state);
    bt_vec_free(&upkeep->merges);
}

static batten_status begin_rewrite(bt_upkeep *upkeep, batten_error *err) {
    const bt_log_state *state = &upkeep->state;
    upkeep->next_rewrite_size =
        state->snapshot->info.size + state->snapshot->info.size / OPEN_SHARE;
    BT_TRY(bt_log_file_open_draft(upkeep->log, &upkeep->draft, state, state->reader->schema, true,
                                  err));
    upkeep->editor = (bt_editor){&upkeep->edit, upkeep->draft.encoder, &upkeep->draft.sink};
    return BATTEN_OK;
}

static batten_status copy_batches(bt_upkeep *upkeep, uint64_t until, batten_error *err) {
    const bt_reader *reader = upkeep->state.reader;
    while (upkeep->editor.batch < reader->batch_count && upkeep->draft.sink.position < until)
        BT_TRY(bt_editor_step(&upkeep->editor, reader, err));
    return BATTEN_OK;
}

static batten_status continue_rewrite(bt_upkeep *upkeep, batten_error *err) {
    bt_log_file *log = upkeep->log;
    BT_TRY(bt_locked_file_begin_change(&log->locked, err));
    BT_TRY(copy_batches(upkeep, upkeep->draft.sink.position + STEP_SIZE, err));
    if (upkeep->editor.batch < upkeep->state.reader->batch_count) return BATTEN_OK;
    if (upkeep->editor.batch < log->batch_count) {
        bt_log_state_free(&upkeep->state);
        BT_TRY(bt_log_file_read(log, &upkeep->state, err));
        BT_TRY(copy_batches(upkeep, UINT64_MAX, err));
    }
    /* A temporary that cannot be synced says nothing about the file, so it breaks no writer. */
    bt_durability own = {.syncs = settings_of(upkeep)->durability.syncs};
    BT_TRY(bt_log_file_install(log, &upkeep->draft, &own, err));
    upkeep->next_rewrite_size = 0;
    return BATTEN_OK;
}

/* ---- Looking ---- */

static batten_status look_at_arrow(bt_upkeep *upkeep, bool is_closing, batten_error *err) {
    size_t saved;
    bool is_worth_it;
    BT_TRY(plan_merges(upkeep, true, &saved, err));
    BT_TRY(is_mostly_unmerged(upkeep, is_closing, &is_worth_it, err));
    if (!is_worth_it) return BATTEN_OK;
    bool is_due = saved >= BT_TIER_WIDTH - 1 &&
                  upkeep->state.snapshot->info.size >= upkeep->next_rewrite_size;
    return is_due || is_closing ? begin_rewrite(upkeep, err) : BATTEN_OK;
}

static batten_status look_at_parquet(bt_upkeep *upkeep, bool is_closing, batten_error *err) {
    const bt_log_state *state = &upkeep->state;
    size_t saved = 0;
    bool needs_reclaim;
    if (settings_of(upkeep)->merges) BT_TRY(plan_merges(upkeep, is_closing, &saved, err));
    BT_TRY(is_mostly_dead(upkeep, is_closing, &needs_reclaim, err));
    if (needs_reclaim && state->snapshot->info.size >= upkeep->next_rewrite_size)
        return begin_rewrite(upkeep, err);
    size_t least = is_closing ? 1 : BT_TIER_WIDTH - 1;
    if (saved < least || (!is_closing && saved < (size_t)state->reader->batch_count / BATCH_SHARE))
        return BATTEN_OK;
    return bt_log_file_edit(upkeep->log, state, state->reader->schema, upkeep->edit, err);
}

static bool has_work(const bt_upkeep *upkeep) {
    const bt_log_file *log = upkeep->log;
    return log->has_content && (settings_of(upkeep)->merges || log->has_dead_bytes);
}

static batten_status look(bt_upkeep *upkeep, bool is_closing, batten_error *err) {
    BT_TRY(bt_log_file_read(upkeep->log, &upkeep->state, err));
    upkeep->edit = (bt_edit){.lineage = &upkeep->state.lineage, .states_from = INT64_MAX};
    return is_parquet(upkeep) ? look_at_parquet(upkeep, is_closing, err)
                              : look_at_arrow(upkeep, is_closing, err);
}

/* The rows are safe without upkeep, so its failure must not keep more of them from being stored. */
static batten_status skip(bt_upkeep *upkeep, const batten_error *failure, batten_error *err) {
    bt_upkeep_cancel(upkeep);
    bt_log_file_rollback(upkeep->log);
    if (failure->status == BATTEN_INTERRUPTED || settings_of(upkeep)->durability.is_broken) {
        if (err) *err = *failure;
        return failure->status;
    }
    bool lacks_space = failure->status == BATTEN_IO &&
                       (failure->system_errno == ENOSPC || failure->system_errno == EDQUOT ||
                        failure->system_errno == EFBIG);
    if (lacks_space || failure->status == BATTEN_STALE || upkeep->has_warned) return BATTEN_OK;
    upkeep->has_warned = true;
    bt_warn(settings_of(upkeep), "it could not be tidied: %s", failure->message);
    return BATTEN_OK;
}

static batten_status step(bt_upkeep *upkeep, bool is_closing, batten_error *err) {
    bt_log_file *log = upkeep->log;
    batten_error failure;
    batten_status status = upkeep->draft.encoder ? continue_rewrite(upkeep, &failure)
                                                 : look(upkeep, is_closing, &failure);
    if (status == BATTEN_OK) status = bt_log_file_commit(log, &failure);
    if (!upkeep->draft.encoder) bt_upkeep_cancel(upkeep);
    int64_t count = log->batch_count;
    upkeep->next_batch_count = count + BT_MAX(BT_TIER_WIDTH, count / BATCH_SHARE);
    return status == BATTEN_OK ? BATTEN_OK : skip(upkeep, &failure, err);
}

batten_status bt_upkeep_step(bt_upkeep *upkeep, bool *has_more, batten_error *err) {
    bool is_due = upkeep->draft.encoder ||
                  (has_work(upkeep) && upkeep->log->batch_count >= upkeep->next_batch_count);
    batten_status status = is_due ? step(upkeep, false, err) : BATTEN_OK;
    *has_more = upkeep->draft.encoder != NULL;
    return status;
}

batten_status bt_upkeep_finish(bt_upkeep *upkeep, batten_error *err) {
    while (upkeep->draft.encoder) BT_TRY(step(upkeep, false, err));
    return BATTEN_OK;
}

batten_status bt_upkeep_close(bt_upkeep *upkeep, batten_error *err) {
    BT_TRY(bt_upkeep_finish(upkeep, err));
    if (!has_work(upkeep)) return BATTEN_OK;
    upkeep->next_rewrite_size = 0;
    int64_t count = upkeep->log->batch_count;
    BT_TRY(step(upkeep, true, err));
    BT_TRY(bt_upkeep_finish(upkeep, err));
    /* A merge in place leaves more dead bytes, and is also what is left if a reclaim failed. */
    if (!is_parquet(upkeep) ||
        (count == upkeep->log->batch_count && upkeep->next_rewrite_size == 0))
        return BATTEN_OK;
    BT_TRY(step(upkeep, true, err));
    return bt_upkeep_finish(upkeep, err);
}
