#include "commit/folder/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/interrupt.h"
#include "codec/checksum.h"
#include "commit/folder/line.h"
#include "format/format.h"

enum { LINES_PER_INTERRUPT_CHECK = 256, BYTES_PER_LOAD_COST = 4096 };

static bool keeps_content(bt_commit_kind kind) {
    return kind == BT_COMMIT_MERGE || kind == BT_COMMIT_COMPACT || kind == BT_COMMIT_SWEEP;
}

/* A restore that lists the parts anew may be undoing a change of columns. */
static bool drops_columns(const bt_commit *commit) {
    return commit->kind == BT_COMMIT_DROP_COLUMNS ||
           (commit->kind == BT_COMMIT_RESTORE && commit->parts.size > 0);
}

/* Takes all the memory that the commit can need, so that nothing fails once the segments change. */
static batten_status reserve_for(bt_replay *replay, const bt_commit *commit, batten_error *err) {
    bt_manifest *manifest = replay->manifest;
    size_t count = manifest->term_count;
    bool only_adds = commit->kind == BT_COMMIT_APPEND && commit->drop == 0 && !commit->is_rewrite;
    if (!only_adds) {
        BT_TRY(bt_shared_vec_own(&manifest->term_list, &bt_term_list_kind, count, 1, err));
    } else if (count == 0 || manifest->terms[count - 1].term != commit->term) {
        BT_TRY(bt_shared_vec_reserve(&manifest->term_list, &bt_term_list_kind, count, 1, err));
    }
    manifest->terms = BT_VEC_ITEMS(&manifest->term_list, bt_term_run);
    bool has_room = (!manifest->is_refreshed ||
                     bt_vec_reserve(&manifest->removals, commit->removed.size + sizeof(bt_span))) &&
                    (!replay->keys || bt_vec_reserve(&replay->keys->seen, sizeof(bt_seen_key)));
    if (replay->keys) replay->keys->seen.failed = false; /* The writer may try again. */
    return has_room ? BATTEN_OK : bt_no_memory(err);
}

/* Gives `term` to the rows from `first_row` on. */
static void start_term(bt_manifest *manifest, int64_t first_row, uint64_t term) {
    bt_term_run *terms = BT_VEC_ITEMS(&manifest->term_list, bt_term_run);
    size_t count = manifest->term_count;
    while (count > 0 && terms[count - 1].start >= first_row) count--;
    if (first_row < manifest->rows && (count == 0 || terms[count - 1].term != term))
        terms[count++] = (bt_term_run){first_row, term};
    manifest->term_count = count;
}

/* The rows that a splice removed, which it does not list. It also corrects the commit's kind. */
static bt_span removed_by_splice(bt_commit *commit, bool was_at_end, int64_t before,
                                 int64_t after) {
    if (commit->kind == BT_COMMIT_WRITE) return (bt_span){0, before};
    if (commit->drop == 0) return (bt_span){before, 0};
    if (commit->is_sealed && after == before) {
        if (commit->kind == BT_COMMIT_TRUNCATE) commit->kind = BT_COMMIT_COMPACT;
        return (bt_span){before, 0};
    }
    if (commit->is_sealed && was_at_end && after < before) return (bt_span){after, before - after};
    /* Nothing says which rows a line that a person wrote has left as they were. */
    return (bt_span){0, before};
}

static void replace_schema(batten_schema **held, const batten_schema *schema) {
    batten_schema *before = *held;
    *held = bt_retain(schema);
    bt_release(before);
}

static void update_description(bt_manifest *manifest, const bt_commit *commit, bt_effect effect) {
    if (commit->schema || commit->kind == BT_COMMIT_RESTORE) {
        replace_schema(&manifest->schema, commit->schema);
        replace_schema(&manifest->partition_by, commit->partition_by);
    }
    size_t count = bt_commit_part_count(commit);
    const bt_part *newest = count > 0 ? bt_commit_part(commit, count - 1) : NULL;
    if (newest) manifest->format = bt_format_from_path(newest->file);
    if (newest || commit->drop > 0 || commit->is_rewrite) {
        bt_release(manifest->newest);
        manifest->newest = effect.removed > 0 ? NULL : bt_retain(newest);
    }
    manifest->version = commit->version;
    manifest->is_complete = manifest->schema && manifest->unhashed_count == 0;
    manifest->load_cost += BT_MAX(count, 1);

    bt_last_changes *last = &manifest->last;
    if (!keeps_content(commit->kind)) last->content = commit->version;
    if (commit->kind == BT_COMMIT_SWEEP) last->sweep = commit->version;
    if (effect.added > 0 || effect.removed > 0) last->rows = commit->version;
    if (drops_columns(commit)) last->column_drop = commit->version;
    if (effect.removed > 0 || drops_columns(commit) || commit->kind == BT_COMMIT_ADD_COLUMNS ||
        commit->kind == BT_COMMIT_WRITE) {
        last->edit = commit->version;
    }
}

/* The manifest's column terms as they will be after the commit. */
static batten_status next_column_terms(const bt_manifest *manifest, const bt_commit *commit,
                                       bt_buffer *out, batten_error *err) {
    const bt_buffer *now = &manifest->column_terms;
    *out = (bt_buffer){0};
    if (commit->kind == BT_COMMIT_WRITE || drops_columns(commit)) return BATTEN_OK;
    if (commit->kind != BT_COMMIT_ADD_COLUMNS) {
        *out = bt_buffer_retain(now);
        return BATTEN_OK;
    }
    bt_vec terms = {0};
    bt_vec_append(&terms, now->data, now->size);
    bt_vec_append(&terms, &commit->term, sizeof commit->term);
    return bt_vec_to_buffer(&terms, out, err);
}

static batten_status apply(bt_replay *replay, bt_commit *commit, bt_effect *effect,
                           batten_error *err) {
    bt_manifest *manifest = replay->manifest;
    int64_t before = manifest->rows;
    bool is_at_end = commit->keep + commit->drop == manifest->segment_count;
    bool has_key = replay->keys && commit->key.data;
    bt_seen_key key = {0};
    if (has_key) BT_TRY(bt_key_digest(commit->key, &key, err));
    BT_TRY(reserve_for(replay, commit, err));
    bt_buffer column_terms;
    BT_TRY(next_column_terms(manifest, commit, &column_terms, err));
    batten_status status = bt_segments_apply(manifest, &replay->gaps, commit, err);
    bt_buffer_release(status == BATTEN_OK ? &manifest->column_terms : &column_terms);
    BT_TRY(status);
    manifest->column_terms = column_terms;

    const bt_span *removed = BT_VEC_ITEMS(&commit->removed, bt_span);
    size_t count = BT_VEC_COUNT(&commit->removed, bt_span);
    bt_span spliced;
    if (!commit->is_rewrite) {
        spliced = removed_by_splice(commit, is_at_end, before, manifest->rows);
        removed = &spliced;
        count = spliced.count > 0;
    }
    *effect = (bt_effect){.total = manifest->rows};
    for (size_t i = count; i-- > 0;) { /* Backwards, so that no span renumbers the next. */
        effect->removed += removed[i].count;
        if (manifest->is_refreshed)
            bt_vec_append(&manifest->removals, &removed[i], sizeof *removed);
    }
    effect->added = manifest->rows - (before - effect->removed);
    start_term(manifest,
               drops_columns(commit) ? 0
               : count > 0           ? removed->start
                                     : before,
               commit->term);
    update_description(manifest, commit, *effect);

    if (!replay->keys) return BATTEN_OK;
    if (commit->kind == BT_COMMIT_WRITE) bt_keys_clear(replay->keys);
    bt_keys_remove_rows(replay->keys, removed, count,
                        commit->kind == BT_COMMIT_TRUNCATE || commit->kind == BT_COMMIT_RESTORE);
    key.rows = (bt_span){manifest->rows - effect->added, effect->added};
    if (has_key) bt_vec_append(&replay->keys->seen, &key, sizeof key);
    return BATTEN_OK;
}

static batten_status apply_line(bt_replay *replay, const bt_json *line, batten_bytes text,
                                bool is_sealed, batten_error *err) {
    bt_manifest *manifest = replay->manifest;
    uint64_t digest = bt_hash(text.data, text.size, manifest->position.digest);
    bt_commit commit;
    bt_effect effect;
    batten_status status;
    BT_TRY_OR_DONE(bt_commit_parse(line, is_sealed, manifest, &commit, err));
    replay->has_reached_limit = replay->has_limit && commit.version > replay->limit;
    if (replay->has_reached_limit) goto done;
    /* The digest covers this part's SHA-256 and all before it, so it can stand for a term. */
    if (commit.term == 0) commit.term = bt_term_of_hash(digest);
    BT_TRY_OR_DONE(apply(replay, &commit, &effect, err));
    manifest->position.digest = digest;
    manifest->load_cost += text.size / BYTES_PER_LOAD_COST;
    if (replay->visit) status = replay->visit(replay->context, &commit, effect, err);
done:
    bt_commit_free(&commit);
    return status;
}

typedef enum line_state {
    LINE_WHOLE, /* One JSON object, or blank. */
    LINE_CUT,   /* It may be the start of one. */
    LINE_MALFORMED
} line_state;

static batten_status read_line(bt_replay *replay, batten_bytes text, line_state *state,
                               batten_error *err) {
    bool is_own = !bt_manifest_is_plain(replay->manifest);
    bt_json_parser *parser = &replay->parser;
    *state = LINE_WHOLE;
    if (bt_bytes_start_with(text, bt_text("\xEF\xBB\xBF"))) bt_bytes_take(&text, 3);
    while (text.size > 0 && text.data[text.size - 1] && strchr(" \t\r\n", text.data[text.size - 1]))
        text.size--;
    if (text.size == 0) return BATTEN_OK;
    bt_json_parser_drop(parser, parser->tape.size);
    batten_bytes rest = text;
    bool is_complete;
    batten_status status = bt_json_parser_feed(parser, &rest, &is_complete, NULL);
    if (status == BATTEN_NO_MEMORY) return bt_no_memory(err);
    const bt_json *line = BT_VEC_ITEMS(&parser->tape, bt_json);
    if (!is_complete || bt_json_type_of(line) != BT_JSON_OBJECT) {
        /* A power cut may leave stale bytes in Batten's line. In another, they are mistyped. */
        bool stops_early = status == BATTEN_OK && parser->depth > 0;
        *state = is_own || stops_early ? LINE_CUT : LINE_MALFORMED;
        return bt_corrupt(err, "not a JSON object");
    }
    if (!bt_json_is_blank(rest)) {
        *state = LINE_MALFORMED;
        return bt_corrupt(err, "more follows its JSON object before a line feed");
    }
    bt_seal seal = is_own ? bt_line_seal_of(text) : BT_SEAL_ABSENT;
    if (seal == BT_SEAL_BROKEN) return bt_corrupt(err, "it fails its checksum");
    return apply_line(replay, line, text, seal == BT_SEAL_INTACT, err);
}

/* A sealed last line counts even if a power cut took its line feed, and left zeros or a stale byte
 * there. Those are then a torn line of their own. */
static size_t size_without_debris(batten_bytes last) {
    const uint8_t *zero = memchr(last.data, 0, last.size);
    batten_bytes line = {last.data, zero ? (size_t)(zero - last.data) : last.size - 1};
    bool has_debris = last.data[line.size] != '\n' && bt_line_seal_of(line) == BT_SEAL_INTACT;
    return has_debris ? line.size : last.size;
}

/* Batten 0.1 names the part right after the commit. Later lines name their operation there. */
static bool starts_like_old_line(batten_bytes line, int64_t version) {
    char start[64];
    (void)snprintf(start, sizeof start, "{\"commit\": %" PRId64 ", \"file\"", version);
    return bt_bytes_start_with(line, bt_text(start));
}

static void move_past(bt_log_position *position, batten_bytes line) {
    position->size += line.size;
    position->is_within_line = line.data[line.size - 1] != '\n';
    position->line_count += !position->is_within_line;
    position->last_size = line.size;
    position->last_crc = bt_crc32(0, line.data, line.size);
}

bool bt_skip_last_entry(const bt_log_position *position, batten_bytes *text) {
    const uint8_t *last = bt_bytes_take(text, position->last_size);
    return last && bt_crc32(0, last, position->last_size) == position->last_crc;
}

batten_status bt_replay_lines(bt_replay *replay, batten_bytes text, bool ends_log,
                              batten_error *err) {
    bt_manifest *manifest = replay->manifest;
    bt_log_position *position = &manifest->position;
    manifest->is_torn = false;
    replay->parser = (bt_json_parser){.is_lenient = true};
    batten_status status = BATTEN_OK;
    for (size_t count = 1; text.size > 0; count++) {
        const uint8_t *newline = memchr(text.data, '\n', text.size);
        batten_bytes line = {text.data, newline ? (size_t)(newline - text.data) + 1 : text.size};
        if (ends_log && line.size == text.size && !bt_manifest_is_plain(manifest))
            line.size = size_without_debris(line);
        bt_bytes_take(&text, line.size);
        line_state state;
        status = read_line(replay, line, &state, err);
        /* A crash leaves a line's start, or a line with unwritten sectors, which read as zeros. */
        manifest->is_torn = state != LINE_WHOLE && ends_log && text.size == 0 &&
                            ((state == LINE_CUT && !newline) || memchr(line.data, 0, line.size));
        if (manifest->is_torn) status = BATTEN_OK;
        if (manifest->is_torn && manifest->version < INT64_MAX - 2 &&
            starts_like_old_line(line, manifest->version + 1))
            manifest->after_old_crash = manifest->version + 2;
        if (status != BATTEN_OK) bt_error_prefix(err, "line %" PRId64, position->line_count + 1);
        if (status != BATTEN_OK || manifest->is_torn || replay->has_reached_limit) break;
        move_past(position, line);
        if (count % LINES_PER_INTERRUPT_CHECK == 0) BT_TRY_OR_DONE(bt_check_interrupt(err));
    }
done:
    bt_segments_close_gaps(manifest, &replay->gaps);
    bt_vec_free(&replay->parser.tape);
    return status;
}
