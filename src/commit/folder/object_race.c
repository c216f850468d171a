#include "commit/folder/object_race.h"

#include "base/interrupt.h"
#include "commit/folder/objects.h"
#include "format_api/fault.h"

#define PROBE BT_OBJECT_LOG_NAME "/" BT_PROBE_NAME

enum { MAX_ATTEMPTS = 12 };
/* In microseconds. */
enum { FIRST_PAUSE = 10000, LONGEST_PAUSE = 1000000, PATIENCE = 60000000 };

batten_status bt_back_off(int64_t unit, int round, batten_error *err) {
    uint64_t random;
    BT_TRY(bt_term_draw(&random, err));
    int64_t bound = BT_MIN(BT_MIN(unit, LONGEST_PAUSE) << BT_MIN(round, 20), LONGEST_PAUSE);
    return bt_pause((int64_t)(random % (uint64_t)(bound + 1)), err);
}

static bool failed_with(batten_status status, const batten_error *failure, int code) {
    return status == BATTEN_IO && failure->system_errno == code;
}

/* Whether the caller has to hear of a failure at once, with no further request. */
static bool must_stop(const bt_log *log, batten_status status, const batten_error *failure) {
    return status == BATTEN_INTERRUPTED || failed_with(status, failure, ECANCELED) ||
           log->durability->is_broken;
}

/* Whether the store has said no, and would say so again. */
static bool is_refusal(batten_status status, const batten_error *failure) {
    static const int codes[] = {EACCES, EPERM, EROFS, ENOSPC, EDQUOT, ENAMETOOLONG};
    for (size_t i = 0; i < BT_COUNT_OF(codes); i++) {
        if (failed_with(status, failure, codes[i])) return true;
    }
    return false;
}

/* Sets `*owner` to the id in the stored object of that number. It stays 0 if there is none. */
static batten_status read_back(const bt_log *log, int64_t number, uint64_t *owner,
                               batten_error *err) {
    bt_log_object stored = BT_NO_LOG_OBJECT;
    batten_status status = bt_log_object_get(log, number, &stored, err);
    if (status == BATTEN_OK && stored.number >= 0) status = bt_log_object_parse(&stored, err);
    *owner = stored.last.id;
    bt_vec_free(&stored.text);
    return status;
}

static batten_status unknown_outcome(const bt_log *log, batten_status status,
                                     const batten_error *failure, batten_error *err) {
    (void)bt_pass_on(status, failure, err);
    bt_error_prefix(err, "it is unknown whether the commit was made (with a key, an append can "
                         "safely be repeated)");
    return bt_in_file(status, log->folder, err);
}

static batten_status refuse_store(const bt_log *log, const char *cause, batten_error *err) {
    return bt_fail(err, BATTEN_UNSUPPORTED,
                   "%s: this object store takes only whole files, since a folder's commits need it "
                   "to create an object only if the name is free: %s",
                   log->folder, cause);
}

batten_status bt_race_for(const bt_log *log, const bt_log_object *object, bool *has_won,
                          batten_error *err) {
    bt_log_object_name name = bt_log_object_name_of(object->number);
    int64_t give_up_at = bt_now_microseconds() + PATIENCE;
    batten_error failure;
    batten_status status = BATTEN_OK;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && bt_now_microseconds() < give_up_at; attempt++) {
        if (attempt > 0 && (status = bt_back_off(FIRST_PAUSE, attempt, &failure)) != BATTEN_OK)
            break;
        status = bt_object_create(log, name.text, bt_vec_bytes(&object->text), &failure);
        *has_won = status == BATTEN_OK;
        if (*has_won) return BATTEN_OK;
        if (failed_with(status, &failure, ENOTSUP) && attempt == 0)
            return refuse_store(log, failure.message, err);
        if (must_stop(log, status, &failure)) break;

        uint64_t owner;
        batten_error doubt;
        batten_status reading = read_back(log, object->number, &owner, &doubt);
        *has_won = owner == object->last.id;
        if (owner != 0) return BATTEN_OK;
        bool is_refused = is_refusal(status, &failure);
        if (reading == BATTEN_OK && is_refused && attempt == 0)
            return bt_pass_on(status, &failure, err);
        if (reading != BATTEN_OK && !is_refused) status = bt_pass_on(reading, &doubt, &failure);
        if (is_refused || must_stop(log, reading, &doubt)) break;
    }
    /* "It exists" would read as if the caller had asked not to overwrite. */
    if (failed_with(status, &failure, EEXIST)) failure.system_errno = EIO;
    return unknown_outcome(log, status, &failure, err);
}

batten_status bt_race_check_store(const bt_log *log, batten_error *err) {
    batten_bytes content = bt_text("Batten checks that this object cannot be created again.\n");
    int64_t give_up_at = bt_now_microseconds() + PATIENCE;
    for (int creations = 0, failures = 0; creations < 2;) {
        batten_error failure;
        batten_status status = bt_object_create(log, PROBE, content, &failure);
        if (failed_with(status, &failure, EEXIST)) return BATTEN_OK;
        if (failed_with(status, &failure, ENOTSUP)) return refuse_store(log, failure.message, err);
        creations += status == BATTEN_OK;
        if (status == BATTEN_OK) continue;
        if (status != BATTEN_IO || is_refusal(status, &failure) ||
            failed_with(status, &failure, ENOENT) || must_stop(log, status, &failure) ||
            ++failures == MAX_ATTEMPTS || bt_now_microseconds() > give_up_at) {
            return bt_pass_on(status, &failure, err);
        }
        BT_TRY(bt_back_off(FIRST_PAUSE, failures, err));
    }
    char *path = bt_path_join(log->folder, PROBE);
    if (path) (void)bt_path_remove(log->filesystem, path, NULL);
    bt_free(path);
    return refuse_store(log, "it ignored that condition, and created one object twice", err);
}
