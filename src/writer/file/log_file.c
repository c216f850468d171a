#include "writer/file/log_file.h"

#include <inttypes.h>

#include "commit/file/digest.h"
#include "format_api/fault.h"

static bt_settings *settings_of(const bt_log_file *log) {
    return log->locked.settings;
}

/* Equal rows must give equal bytes in a whole file, so it has no random terms. */
static bool states_terms(const bt_log_file *log) {
    return settings_of(log)->purpose != BT_WRITE_WHOLE;
}

batten_status bt_log_file_new_term(bt_log_file *log, batten_error *err) {
    uint64_t term;
    BT_TRY(bt_term_draw(&term, err));
    bt_terms_set_from(&log->terms, 0, term);
    if (!log->terms.runs.failed) return BATTEN_OK;
    bt_vec_free(&log->terms.runs);
    return bt_no_memory(err);
}

/* ---- Opening ---- */

static batten_status resume(bt_log_file *log, const bt_snapshot *snapshot, batten_error *err) {
    bt_settings *settings = settings_of(log);
    BT_TRY(bt_appender_resume(snapshot, &settings->encoding, &settings->durability, &log->appender,
                              err));
    if (snapshot->reader->is_cut) {
        bt_warn(settings, "the stream was cut inside a message; it goes on after row %" PRId64,
                log->rows);
    }
    return BATTEN_OK;
}

/* Readers derive this term from the state of the file, so it must be taken before that changes. */
static batten_status find_foreign_term(bt_log_file *log, const bt_snapshot *snapshot,
                                       batten_error *err) {
    uint64_t first = BT_NO_TERM;
    if (log->rows > 0) BT_TRY(bt_reader_term_at(snapshot->reader, 0, &first, err));
    if (log->rows == 0 || first != BT_NO_TERM) return bt_term_draw(&log->foreign_term, err);
    bt_terms terms = {0};
    batten_status status = bt_snapshot_terms(snapshot, &terms, err);
    log->foreign_term = bt_terms_at(&terms, 0);
    bt_vec_free(&terms.runs);
    return status;
}

static batten_status take_over(bt_log_file *log, const bt_snapshot *snapshot, batten_error *err) {
    bt_settings *settings = settings_of(log);
    const bt_reader *reader = snapshot->reader;
    log->rows = bt_reader_rows(reader);
    log->batch_count = reader->batch_count;
    BT_TRY(bt_settings_adopt_format(settings, reader->format, err));
    BT_TRY(bt_check_nothing_follows(reader, err));
    BT_TRY(find_foreign_term(log, snapshot, err));
    if (settings->purpose == BT_APPEND) return resume(log, snapshot, err);
    if (!reader->is_cut) return BATTEN_OK;
    return bt_corrupt(
        err, "the stream is cut inside a message; `batten recover` salvages its whole batches");
}

static batten_status open_content(bt_log_file *log, batten_schema **schema, batten_error *err) {
    bt_settings *settings = settings_of(log);
    batten_file_info info = {0};
    if (log->locked.file && settings->purpose != BT_WRITE_WHOLE)
        BT_TRY(bt_file_info(log->locked.file, &info, err));
    log->has_content = info.size > 0;
    if (!log->has_content) {
        if (settings->purpose == BT_COMPACT) return bt_corrupt(err, "the file is empty");
        return bt_settings_choose_format(settings, err);
    }
    bt_snapshot *snapshot;
    BT_TRY(bt_snapshot_open(log->locked.file, &settings->reading, &snapshot, err));
    batten_status status = take_over(log, snapshot, err);
    if (status == BATTEN_OK) *schema = bt_retain(snapshot->reader->schema);
    bt_release(snapshot);
    return status;
}

batten_status bt_log_file_open(bt_log_file *log, batten_schema **schema, batten_error *err) {
    *schema = NULL;
    BT_TRY(bt_locked_file_open(&log->locked, err));
    if (states_terms(log)) BT_TRY(bt_log_file_new_term(log, err));
    BT_TRY(open_content(log, schema, err));
    bt_locked_file_end_change(&log->locked);
    return BATTEN_OK;
}

/* ---- Appending ---- */

batten_status bt_log_file_can_append(bt_log_file *log, bool *out, batten_error *err) {
    BT_TRY(bt_locked_file_begin_change(&log->locked, err));
    if (!log->appender && !log->draft.encoder && log->has_content &&
        settings_of(log)->purpose == BT_APPEND) {
        bt_snapshot *snapshot;
        BT_TRY(bt_snapshot_open(log->locked.file, &settings_of(log)->reading, &snapshot, err));
        batten_status status = resume(log, snapshot, err);
        bt_release(snapshot);
        BT_TRY(status);
    }
    *out = log->appender || log->draft.encoder;
    return BATTEN_OK;
}

batten_status bt_log_file_append(bt_log_file *log, batten_array *const *chunks, size_t count,
                                 batten_error *err) {
    bool is_draft = log->draft.encoder != NULL;
    BT_ASSERT(log->locked.is_changing && (is_draft || log->appender));
    bt_encoder *encoder = is_draft ? log->draft.encoder : bt_appender_encoder(log->appender);
    encoder->terms = &log->terms;
    encoder->commits = states_terms(log);
    /* The encoder may have the schema that the file is read with, which need not be the one that it
     * was written with: Parquet keeps seconds as milliseconds, for one. */
    return bt_write_cast(encoder, is_draft ? &log->draft.sink : bt_appender_sink(log->appender),
                         chunks, count, err);
}

/* ---- Editing ---- */

/* `*out` stays NULL if there are no rows to keep. */
static batten_status file_so_far(bt_log_file *log, bt_file **out, batten_error *err) {
    *out = NULL;
    if (log->draft.encoder) {
        BT_TRY(bt_draft_finish(&log->draft, err));
        *out = bt_retain(log->locked.temporary);
        bt_draft_end(&log->draft);
        bt_locked_file_remove_temporary(&log->locked);
    } else if (log->appender && bt_appender_has_open_commit(log->appender)) {
        BT_TRY(bt_appender_preview(log->appender, out, err));
    } else if (log->has_content) {
        *out = bt_retain(log->locked.file);
    }
    return BATTEN_OK;
}

static void name_foreign_rows(const bt_log_file *log, bt_terms *terms) {
    bt_terms named = {0};
    bt_terms_set_from(&named, 0, log->foreign_term);
    for (size_t i = 0; i < BT_VEC_COUNT(&terms->runs, bt_term_run); i++) {
        bt_term_run run = BT_VEC_ITEMS(&terms->runs, bt_term_run)[i];
        bt_terms_set_from(&named, run.start, run.term != BT_NO_TERM ? run.term : log->foreign_term);
    }
    bt_vec_free(&terms->runs);
    *terms = named;
}

batten_status bt_log_file_read(bt_log_file *log, bt_log_state *out, batten_error *err) {
    BT_TRY(bt_locked_file_begin_change(&log->locked, err));
    out->is_of_draft = log->draft.encoder != NULL;
    bt_file *file;
    BT_TRY(file_so_far(log, &file, err));
    if (!file) return BATTEN_OK;
    batten_status status = bt_snapshot_open(file, &settings_of(log)->reading, &out->snapshot, err);
    bt_release(file);
    BT_TRY(status);
    out->reader = out->snapshot->reader;
    if (!states_terms(log)) return BATTEN_OK;
    BT_TRY(bt_reader_history(out->reader, &out->history, err));
    BT_TRY(bt_lineage_read(out->reader, &out->lineage, err));
    name_foreign_rows(log, &out->lineage.terms);
    return bt_vec_check(&out->lineage.terms.runs, err);
}

void bt_log_state_free(bt_log_state *state) {
    bt_release(state->snapshot);
    bt_lineage_free(&state->lineage);
    bt_vec_free(&state->history);
    *state = (bt_log_state){0};
}

/* Does nothing, and leaves `*is_done` false, where the edit cannot be made in place. */
static batten_status edit_in_place(bt_log_file *log, const bt_log_state *state,
                                   const batten_schema *schema, const bt_edit *edit, bool *is_done,
                                   batten_error *err) {
    bt_encode_options options = settings_of(log)->encoding;
    options.history = bt_vec_bytes(&state->history);
    bt_encoder *encoder;
    BT_TRY(bt_encoder_for_edit(state->reader, schema, &options, true, &encoder, err));
    if (!encoder) return BATTEN_OK;
    bt_warn_of_lost_types(settings_of(log), schema);
    bt_appender_replace_encoder(log->appender, encoder);
    bt_release(encoder); /* The appender holds it now. */
    *is_done = log->has_dead_bytes = true;
    bt_sink *sink = bt_appender_sink(log->appender);
    BT_TRY(encoder->ops->begin_edit(encoder, sink, err));
    BT_TRY(bt_edit_apply(edit, state->reader, encoder, sink, err));
    return encoder->ops->end_edit(encoder, sink, err);
}

batten_status bt_log_file_open_draft(bt_log_file *log, bt_draft *draft, const bt_log_state *state,
                                     const batten_schema *schema, bool may_carry,
                                     batten_error *err) {
    BT_TRY(bt_locked_file_need_temporary(&log->locked, err));
    return bt_draft_open_for_edit(draft, settings_of(log), log->locked.temporary,
                                  may_carry ? state->reader : NULL, schema,
                                  bt_vec_bytes(&state->history), err);
}

batten_status bt_log_file_edit(bt_log_file *log, const bt_log_state *state,
                               const batten_schema *schema, bt_edit edit, batten_error *err) {
    edit.lineage = states_terms(log) ? &state->lineage : NULL;
    bool is_done = false, can_append = false;
    if (state->reader && !state->is_of_draft && settings_of(log)->format == BATTEN_FORMAT_PARQUET)
        BT_TRY(bt_log_file_can_append(log, &can_append, err));
    if (can_append) BT_TRY(edit_in_place(log, state, schema, &edit, &is_done, err));
    if (is_done) return BATTEN_OK;
    BT_TRY(bt_log_file_open_draft(log, &log->draft, state, schema, log->has_content, err));
    if (!state->reader) return BATTEN_OK;
    return bt_edit_apply(&edit, state->reader, log->draft.encoder, &log->draft.sink, err);
}

/* ---- Ending a commit ---- */

batten_status bt_log_file_install(bt_log_file *log, bt_draft *draft, bt_durability *durability,
                                  batten_error *err) {
    BT_TRY(bt_draft_finish(draft, err));
    BT_TRY(bt_barrier(durability, draft->file, err));
    batten_status status = bt_locked_file_replace(&log->locked, err);
    if (log->locked.file != draft->file) return status;
    log->rows = draft->encoder->row_count;
    log->batch_count = draft->encoder->batch_count;
    log->has_content = true;
    log->has_dead_bytes = false;
    bt_draft_end(draft);
    bt_release(log->appender);
    log->appender = NULL;
    return status;
}

batten_status bt_log_file_commit(bt_log_file *log, batten_error *err) {
    if (log->draft.encoder) {
        BT_TRY(bt_log_file_install(log, &log->draft, &settings_of(log)->durability, err));
    } else if (log->appender) {
        BT_TRY(bt_appender_commit(log->appender, err));
        log->rows = bt_appender_encoder(log->appender)->row_count;
        log->batch_count = bt_appender_encoder(log->appender)->batch_count;
    }
    if (log->locked.is_changing) bt_locked_file_end_change(&log->locked);
    return BATTEN_OK;
}

void bt_log_file_rollback(bt_log_file *log) {
    bt_locked_file *locked = &log->locked;
    if (log->appender) bt_appender_rollback(log->appender);
    if (locked->is_changing) bt_locked_file_end_change(locked);
    bt_draft_end(&log->draft);
    bool holds_the_name = locked->temporary && !locked->file;
    if (!holds_the_name || bt_file_truncate(locked->temporary, 0, NULL) != BATTEN_OK)
        bt_locked_file_remove_temporary(locked);
}

/* The room for the last footer is allocated ahead, but a copy-on-write filesystem needs new blocks
 * for it all the same. A live file is as valid as a closed one, so that is no failure. */
static batten_status close_appender(bt_log_file *log, batten_error *err) {
    const bt_settings *settings = settings_of(log);
    batten_error failure;
    batten_status status = bt_appender_close(log->appender, &failure);
    if (!bt_is_disk_full(status, &failure) || settings->durability.is_broken)
        return bt_pass_on(status, &failure, err);
    bt_warn(settings, "it holds every commit, but the disk is too full to trim its free space; "
                      "its next writer will");
    return BATTEN_OK;
}

batten_status bt_log_file_close(bt_log_file *log, batten_error *err) {
    BT_TRY(bt_locked_file_check_content(&log->locked, err));
    if (log->appender) BT_TRY(close_appender(log, err));
    return log->locked.file ? bt_file_close(log->locked.file, err) : BATTEN_OK;
}

void bt_log_file_free(bt_log_file *log) {
    bt_draft_end(&log->draft);
    bt_release(log->appender);
    bt_locked_file_free(&log->locked);
    bt_vec_free(&log->terms.runs);
}
