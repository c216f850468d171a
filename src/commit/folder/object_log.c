#include "commit/folder/object_log.h"

#include <inttypes.h>

#include "base/interrupt.h"
#include "commit/folder/checkpoint.h"
#include "commit/folder/local_log.h"
#include "commit/folder/object_race.h"
#include "commit/folder/objects.h"
#include "commit/folder/sweep.h"
#include "commit/folder/uploads.h"

enum {
    SHORT_LOG = 16,           /* Fewer entries are replayed sooner than a checkpoint is fetched. */
    CHECK_EVERY = 1000000,    /* Microseconds, after which a writer checks its log again. */
    MOST_BACK_OFF_ROUNDS = 3, /* More would let the winners starve a writer that keeps losing. */
    LONGEST_BACK_OFF_UNIT = 50000
};
/* Repeating this many bytes costs less than the request that stores a checkpoint. */
#define NEGLIGIBLE_REPEATS (256 * BT_KIB)

typedef struct object_log {
    bt_log base;
    bt_log *manifest;      /* The log that the entries continue. It may not exist. */
    int64_t manifest_size; /* Of its file, as last seen. */
    bt_log_object newest;  /* That this log has fetched or created. */
    bool is_fresh;         /* `newest` was fetched by the look, and not replayed yet. */
    bool has_read_checkpoint;
    uint64_t repeat_from; /* Where the last entry of the latest known checkpoint starts. */

    /* For a writer. */
    bool is_in_turn;
    int64_t taken;   /* Entries before this number exist, since the writer lost a race for one. */
    int losses;      /* In this turn. */
    bt_link checked; /* The newest entry when the log was last read or checked. */
    int64_t checked_at; /* When that was. */
} object_log;

/* Reading. */

static batten_status fetch_newest(object_log *log, batten_error *err) {
    int64_t number;
    bool has_log;
    BT_TRY(bt_log_object_find_newest(&log->base, &number, &has_log, err));
    log->base.exists |= has_log;
    /* On some stores a listing lags behind. */
    number = BT_MAX(number, BT_MAX(log->newest.number, log->taken - 1));
    return number < 0 ? BATTEN_OK : bt_log_object_get(&log->base, number, &log->newest, err);
}

batten_status bt_object_log_look(bt_log *log, batten_error *err) {
    BT_TRY(fetch_newest((object_log *)log, err));
    ((object_log *)log)->is_fresh = true;
    return BATTEN_OK;
}

static batten_status measure_manifest(object_log *log, batten_error *err) {
    batten_file_info info;
    BT_TRY(bt_path_info(log->base.filesystem, log->manifest->path, &info, &log->manifest->exists,
                        err));
    log->manifest_size = (int64_t)info.size;
    return BATTEN_OK;
}

/* Invariant O4. */
static batten_status check_manifest(object_log *log, batten_error *err) {
    int64_t expected = log->newest.last.manifest_size;
    if (expected > 0) {
        BT_TRY(measure_manifest(log, err));
    } else { /* A store takes two requests to say that a path is neither a file nor a folder. */
        bt_vec text = {0};
        BT_TRY(bt_object_get(&log->base, BT_MANIFEST_NAME, &text, &(bool){false}, err));
        log->manifest_size = (int64_t)text.size;
        bt_vec_free(&text);
    }
    if (log->manifest_size == expected) return BATTEN_OK;
    return bt_corrupt(err,
                      "its commits continue a " BT_MANIFEST_NAME " of %" PRId64
                      " bytes, but that has %" PRId64 " now; if two copies of the folder were "
                      "changed apart and then mixed, keep the log of one",
                      expected, log->manifest_size);
}

/* Replays the manifest, which is the whole log until there is an entry. */
static batten_status replay_manifest(object_log *log, bt_replay *replay, batten_error *err) {
    BT_TRY(measure_manifest(log, err));
    if (log->manifest->exists) return log->manifest->ops->read_since(log->manifest, replay, err);
    replay->is_cut_off = replay->manifest->position.size > 0;
    return BATTEN_OK;
}

static bool is_over(const bt_replay *replay) {
    return replay->is_cut_off || replay->has_reached_limit;
}

/* Replays those of the object's entries that come after the position. */
static batten_status replay_object(const bt_log_object *object, bool holds_position,
                                   bt_replay *replay, batten_error *err) {
    const bt_log_position *position = &replay->manifest->position;
    batten_bytes text = bt_vec_bytes(&object->text);
    if (holds_position) {
        uint64_t skipped = position->size - position->last_size - (uint64_t)object->first.offset;
        replay->is_cut_off = !bt_bytes_take(&text, skipped) || !bt_skip_last_entry(position, &text);
    } else if (position->size != (uint64_t)object->first.offset) {
        return bt_corrupt(err, "entry %" PRId64 " does not follow from the lines before it",
                          object->first.number);
    }
    return replay->is_cut_off ? BATTEN_OK : bt_replay_lines(replay, text, false, err);
}

/* Fetches the object that ends where `later` starts. */
static batten_status fetch_before(const object_log *log, const bt_link *later, bt_log_object *out,
                                  batten_error *err) {
    bt_log_object_name name = bt_log_object_name_of(later->number - 1);
    BT_TRY(bt_log_object_get(&log->base, later->number - 1, out, err));
    if (out->number < 0) return bt_corrupt(err, "'%s' is missing", bt_path_name(name.text));
    BT_TRY(bt_log_object_parse(out, err));
    if (out->last.id == later->previous) return BATTEN_OK;
    return bt_corrupt(err, "'%s' belongs to another log than the later objects do",
                      bt_path_name(name.text));
}

/* Walks back from the newest object to one that has the entry at the position, and replays them. */
static batten_status replay_objects(object_log *log, bt_replay *replay, batten_error *err) {
    const bt_log_position *position = &replay->manifest->position;
    int64_t wanted = (int64_t)(position->size - position->last_size);
    bt_vec earlier = {0};
    bt_link first = log->newest.first;
    batten_status status = BATTEN_OK;
    while (first.offset > wanted && first.number > 0) {
        bt_vec_append(&earlier, &BT_NO_LOG_OBJECT, sizeof(bt_log_object));
        BT_TRY_OR_DONE(bt_vec_check(&earlier, err));
        bt_log_object *object =
            BT_VEC_ITEMS(&earlier, bt_log_object) + BT_VEC_COUNT(&earlier, bt_log_object) - 1;
        BT_TRY_OR_DONE(bt_check_interrupt(err));
        BT_TRY_OR_DONE(fetch_before(log, &first, object, err));
        first = object->first;
    }
    bool holds_position = first.offset <= wanted && position->size > 0;
    if (first.offset > wanted) BT_TRY_OR_DONE(replay_manifest(log, replay, err));
    for (size_t i = BT_VEC_COUNT(&earlier, bt_log_object); i-- > 0 && !is_over(replay);) {
        const bt_log_object *object = BT_VEC_ITEMS(&earlier, bt_log_object) + i;
        BT_TRY_OR_DONE(replay_object(object, holds_position, replay, err));
        holds_position = false;
    }
    if (!is_over(replay)) status = replay_object(&log->newest, holds_position, replay, err);
done:
    for (size_t i = 0; i < BT_VEC_COUNT(&earlier, bt_log_object); i++)
        bt_vec_free(&BT_VEC_ITEMS(&earlier, bt_log_object)[i].text);
    bt_vec_free(&earlier);
    return status;
}

static batten_status replay_log(object_log *log, bt_replay *replay, batten_error *err) {
    bt_log_object *newest = &log->newest;
    bool was_fresh = log->is_fresh;
    log->is_fresh = false;
    if (!was_fresh) BT_TRY(fetch_newest(log, err));
    if (newest->number < 0) return replay_manifest(log, replay, err);
    BT_TRY(bt_log_object_parse(newest, err));
    /* A checkpoint may have been stored since the look. */
    if (was_fresh && replay->manifest->position.size > bt_log_object_end(newest)) {
        BT_TRY(fetch_newest(log, err));
        BT_TRY(bt_log_object_parse(newest, err));
    }
    if (was_fresh || !bt_is_remote(log->base.filesystem)) BT_TRY(check_manifest(log, err));
    return replay_objects(log, replay, err);
}

static batten_status read_since(bt_log *base, bt_replay *replay, batten_error *err) {
    object_log *log = (object_log *)base;
    bt_log_position before = replay->manifest->position;
    bool is_at_checkpoint = log->has_read_checkpoint;
    log->has_read_checkpoint = false;
    batten_status status = replay_log(log, replay, err);
    if (status != BATTEN_OK || replay->is_cut_off) {
        base->is_uncontended = false;
        return bt_in_file(status, base->path, err);
    }
    if (is_at_checkpoint) log->repeat_from = before.size - before.last_size;
    if (log->is_in_turn) base->is_uncontended = replay->manifest->position.size == before.size;
    log->checked = log->newest.last;
    log->checked_at = bt_now_microseconds();
    return BATTEN_OK;
}

static batten_status read_checkpoint(bt_log *base, bool with_keys, bt_vec *out, batten_error *err) {
    (void)with_keys;
    object_log *log = (object_log *)base;
    if (log->newest.number >= 0 && log->newest.number < SHORT_LOG) return BATTEN_OK;
    return bt_object_get(base, BT_CHECKPOINT_NAME, out, &log->has_read_checkpoint, err);
}

/* Writing. */

static batten_status write_checkpoint(bt_log *base, batten_bytes checkpoint, batten_error *err) {
    object_log *log = (object_log *)base;
    /* Whether or not it is stored. Without it, readers fetch one more object. */
    log->repeat_from = (uint64_t)log->newest.last.offset;
    base->wants_checkpoint = false;
    return bt_object_put(base, BT_CHECKPOINT_NAME, checkpoint, err);
}

static batten_status begin_turn(bt_log *base, batten_error *err) {
    (void)err;
    object_log *log = (object_log *)base;
    log->is_in_turn = true;
    log->losses = 0;
    return BATTEN_OK;
}

static void end_turn(bt_log *base) {
    ((object_log *)base)->is_in_turn = false;
}

/* A writer that never loses has no other cause to read the log. It would not notice that the folder
 * was removed, and would go on committing to what is left. */
static batten_status check_log_remains(object_log *log, batten_error *err) {
    bool is_remote = bt_is_remote(log->base.filesystem);
    int64_t now = bt_now_microseconds();
    if (is_remote && (now - log->checked_at < CHECK_EVERY || log->base.wants_checkpoint))
        return BATTEN_OK;
    bt_log_object stored = BT_NO_LOG_OBJECT;
    batten_status status = BATTEN_OK;
    if (log->checked.id == 0) log->checked = log->newest.last;
    if (log->checked.id == 0) return BATTEN_OK;
    if (!is_remote) BT_TRY(check_manifest(log, err));
    BT_TRY(bt_log_object_get(&log->base, log->checked.number, &stored, err));
    if (stored.number >= 0) status = bt_log_object_parse(&stored, err);
    bool remains = stored.last.id == log->checked.id;
    bt_vec_free(&stored.text);
    BT_TRY(status);
    if (!remains)
        return bt_fail(err, BATTEN_STALE, "it was removed or replaced while this writer was open");
    log->checked = log->newest.last;
    log->checked_at = now;
    return BATTEN_OK;
}

/* The entries that the next object repeats. */
static batten_bytes repeated_entries(const object_log *log) {
    batten_bytes text = bt_vec_bytes(&log->newest.text);
    uint64_t start = (uint64_t)log->newest.first.offset;
    if (text.size > 0 && log->repeat_from > start) bt_bytes_take(&text, log->repeat_from - start);
    return text;
}

/* A checkpoint is due once the repeats since the last have cost as much as storing it would. */
static bool wants_checkpoint(batten_bytes repeated, const bt_replay *replay) {
    uint64_t count = 0;
    for (size_t i = 0; i < repeated.size; i++) count += repeated.data[i] == '\n';
    return count >= SHORT_LOG &&
           count * repeated.size / 2 >
               bt_checkpoint_estimate_size(replay->manifest, replay->keys) + NEGLIGIBLE_REPEATS;
}

/* Free the text of `*out` after a failure too. */
static batten_status make_next_object(const object_log *log, uint64_t offset,
                                      const bt_commit *commit, bt_log_object *out,
                                      batten_error *err) {
    const bt_log_object *newest = &log->newest;
    bt_link link = {newest->number + 1, (int64_t)offset, .previous = newest->last.id,
                    .manifest_size = log->manifest_size};
    if (newest->number >= 0) link.manifest_size = newest->last.manifest_size;
    BT_TRY(bt_term_draw(&link.id, err));
    batten_bytes repeated = repeated_entries(log);
    out->number = link.number;
    bt_vec_append(&out->text, repeated.data, repeated.size);
    BT_TRY(bt_log_entry_print(commit, &link, &out->text, err));
    return bt_log_object_parse(out, err);
}

static batten_status create(bt_log *base, const bt_commit *first, batten_error *err) {
    object_log *log = (object_log *)base;
    bt_log_object own = BT_NO_LOG_OBJECT;
    batten_status status = BATTEN_OK;
    /* The probe alone would be an empty log, which hides the parts, so it comes second. */
    if (first && !base->exists) {
        status = make_next_object(log, 0, first, &own, err);
        if (status == BATTEN_OK) status = bt_race_for(base, &own, &(bool){false}, err);
        bt_vec_free(&own.text);
    }
    BT_TRY(status);
    BT_TRY(bt_race_check_store(base, err));
    base->exists = true;
    log->is_fresh = false;
    return BATTEN_OK;
}

/* Takes over `own`, which has won. */
static batten_status accept_win(object_log *log, bt_log_object *own, bt_replay *replay,
                                batten_error *err) {
    bt_vec_free(&log->newest.text);
    log->newest = *own;
    *own = BT_NO_LOG_OBJECT;
    batten_bytes entry = bt_vec_bytes(&log->newest.text);
    bt_bytes_take(&entry, (uint64_t)(log->newest.last.offset - log->newest.first.offset));
    batten_status status = bt_replay_lines(replay, entry, false, err);
    /* It is committed. If that cannot be taken in, the writer no longer knows the folder. */
    log->base.durability->is_broken |= status != BATTEN_OK;
    return status;
}

static batten_status try_commit(bt_log *base, bt_replay *replay, bt_commit *commit, bt_stage *stage,
                                bool *has_won, batten_error *err) {
    object_log *log = (object_log *)base;
    const bt_manifest *manifest = replay->manifest;
    *has_won = false;
    if (log->newest.number >= 0 && bt_log_object_end(&log->newest) != manifest->position.size)
        return BATTEN_OK; /* The log has been read further for another manifest. */
    base->wants_checkpoint = wants_checkpoint(repeated_entries(log), replay);
    BT_TRY(bt_upload_parts(base, manifest, stage, commit, err));
    BT_TRY(bt_in_file(check_log_remains(log, err), base->path, err));

    bt_log_object own = BT_NO_LOG_OBJECT;
    batten_status status;
    BT_TRY_OR_DONE(make_next_object(log, manifest->position.size, commit, &own, err));
    int64_t started_at = bt_now_microseconds();
    status = bt_race_for(base, &own, has_won, err);
    if (*has_won || status != BATTEN_OK) bt_stage_free(stage); /* Invariant O2. */
    if (*has_won) {
        status = accept_win(log, &own, replay, err);
    } else if (status == BATTEN_OK) {
        int64_t unit = BT_MIN(bt_now_microseconds() - started_at, LONGEST_BACK_OFF_UNIT);
        status = bt_back_off(unit, BT_MIN(log->losses, MOST_BACK_OFF_ROUNDS), err);
        log->losses++;
        log->taken = own.number + 1;
    }
done:
    bt_vec_free(&own.text);
    return status;
}

/* Unlisted parts may be those of live writers, so they are left for bt_clear_unlisted_parts(). */
static batten_status sweep(bt_log *log, const bt_manifest *manifest, batten_error *err) {
    BT_TRY(bt_check_log_end(log, manifest, err));
    return bt_is_object_store(log->filesystem) ? BATTEN_OK : bt_sweep_temporaries(log, err);
}

static void end_log(void *object) {
    object_log *log = object;
    bt_release(log->manifest);
    bt_vec_free(&log->newest.text);
    bt_log_end(&log->base);
}

batten_status bt_object_log_new(const batten_filesystem *filesystem, const char *folder,
                                bt_log **out, batten_error *err) {
    static const bt_log_ops ops = {
        .read_since = read_since,
        .read_checkpoint = read_checkpoint,
        .create = create,
        .begin_turn = begin_turn,
        .end_turn = end_turn,
        .create_part = bt_spool_part,
        .try_commit = try_commit,
        .sweep = sweep,
        .write_checkpoint = write_checkpoint,
    };
    *out = NULL;
    object_log *log = bt_shared_new(sizeof *log, end_log);
    if (!log) return bt_in_file(bt_no_memory(err), folder, err);
    *log = (object_log){{&ops, filesystem, bt_strdup(folder),
                         bt_path_join(folder, BT_OBJECT_LOG_NAME), .is_of_objects = true},
                        .newest = BT_NO_LOG_OBJECT};
    batten_status status =
        log->base.folder && log->base.path
            ? bt_local_log_new(filesystem, folder, BT_MANIFEST_NAME, &log->manifest, err)
            : bt_no_memory(err);
    if (status == BATTEN_OK) *out = bt_retain(log);
    bt_release(log);
    return bt_in_file(status, folder, err);
}
