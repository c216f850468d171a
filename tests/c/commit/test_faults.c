/* Fails each file operation and each allocation of a log's life in turn. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "support/check.h"
#include "support/logbook.h"

enum { NO_MEMORY = -100 };

static const log_step plain_steps[] = {
    STEP_APPEND, STEP_APPEND, STEP_APPEND_LARGE, STEP_ABANDON, STEP_EXTEND_AND_WIDEN,
    STEP_APPEND, STEP_CLOSE,  STEP_TRUNCATE,     STEP_COMPACT, STEP_COUNT};
/* The second append merges, and the close reclaims. */
static const log_step merging_steps[] = {
    STEP_APPEND,    STEP_APPEND,         STEP_CHANGE_COLUMNS, STEP_DELETE, STEP_UPDATE_METADATA,
    STEP_KEEP_LAST, STEP_CHANGE_COLUMNS, STEP_CLOSE,          STEP_COUNT};

static void check_survives_power_cuts(const logbook *log, uint64_t random) {
    for (int i = 0; i < 2; i++) {
        test_disk *image = disk_after_power_cut(log->disk, &random);
        logbook_check(log, image);
        disk_free(image);
    }
}

/* What the header tells a caller to do: retry, and if the writer refuses, reopen it and look. */
static void retry(logbook *log, log_step step) {
    bool refuses = log->writer && batten_writer_begin(log->writer, &test_error) != BATTEN_OK;
    if (log->writer) batten_writer_rollback(log->writer);
    if (refuses) {
        assert_non_null(strstr(test_error.message, "open the file again")); /* Invariant 5. */
        int64_t before = log->acknowledged.count;
        logbook_crash_and_recheck(log);
        if (log->acknowledged.count != before) return;
    } else {
        assert_ptr_equal(logbook_check(log, log->disk), &log->acknowledged);
    }
    assert_ok(logbook_take(log, step));
}

/* Gives one step the fault. False if the step had too few operations to meet it. */
static bool try_fault(logbook *log, log_step step, int code, int64_t count) {
    if (code == NO_MEMORY) {
        bt_fail_allocation_after(count);
    } else {
        disk_fail_after(log->disk, count, code);
    }
    batten_status status = logbook_take(log, step);
    const char *operation = disk_failed_operation(log->disk);
    bool has_failed = code == NO_MEMORY ? bt_fail_allocation_after(-1) : operation != NULL;
    disk_fail_after(log->disk, -1, 0);

    if (!has_failed || code == EINTR || code == DISK_SHORT_TRANSFER) assert_ok(status);
    if (status != BATTEN_OK) {
        assert_true(status == (code == NO_MEMORY ? BATTEN_NO_MEMORY : BATTEN_IO));
        if (code != NO_MEMORY) assert_fails(status, BATTEN_IO, "/run");
        bool is_failed_sync = operation && strstr(operation, "sync");
        if (is_failed_sync && log->writer)
            assert_fails(batten_writer_begin(log->writer, &test_error), BATTEN_IO, "again");
        retry(log, step);
    }
    assert_ok(logbook_take(log, STEP_APPEND));
    check_survives_power_cuts(log, (uint64_t)count);
    assert_ok(logbook_take(log, STEP_CLOSE));
    assert_ptr_equal(logbook_check(log, log->disk), &log->acknowledged);
    assert_int_equal(disk_open_files(log->disk), 0);
    return has_failed;
}

static int fail_each_step(test_layout layout, const log_step *steps, int code, int64_t stride) {
    int faults = 0;
    for (size_t target = 0; steps[target] != STEP_COUNT; target++) {
        bool has_failed = true;
        for (int64_t count = (int64_t)target % stride; has_failed; count += stride) {
            logbook log = {disk_new(false), layout};
            if (steps == merging_steps) logbook_fill_a_tier(&log);
            for (size_t i = 0; i < target; i++) assert_ok(logbook_take(&log, steps[i]));
            has_failed = try_fault(&log, steps[target], code, count);
            faults += has_failed;
            disk_free(log.disk);
        }
    }
    assert_true(faults > 0);
    return faults;
}

static void fail_each_in_turn(int code, int64_t stride) {
    /* The life that merges is longer, so the quick run tries fewer of its faults. */
    enum { MERGING_STRIDE = 17 };
    bool tries_all = getenv("BATTEN_EVERY_FAULT") != NULL;
    for (size_t i = 0; i < LOGBOOK_LAYOUTS; i++) {
        test_layout layout = logbook_layouts[i];
        int faults =
            fail_each_step(layout, plain_steps, code, tries_all ? 1 : stride) +
            fail_each_step(layout, merging_steps, code, tries_all ? 1 : MERGING_STRIDE * stride);
        print_message("%s: %d faults\n", layout.path, faults);
    }
}

/* A failed switch of a Parquet trailer leaves the outcome unknown, and so does fail the close. */
static void a_merge_that_lacks_space_does_not_fail_the_close(void **state) {
    (void)state;
    for (size_t i = 0; i < LOGBOOK_LAYOUTS; i++) {
        int skipped = 0;
        const char *operation = "";
        for (int64_t count = 0; operation; count += 2) {
            logbook log = {disk_new(false), logbook_layouts[i]};
            logbook_fill_a_tier(&log);
            disk_fail_after(log.disk, count, ENOSPC);
            batten_status status = logbook_take(&log, STEP_CLOSE);
            operation = disk_failed_operation(log.disk);
            if (operation && (strstr(operation, "write") || strstr(operation, "allocate"))) {
                assert_true(status == BATTEN_OK ||
                            strcmp(logbook_layouts[i].path, "/run.parquet") == 0);
                skipped += status == BATTEN_OK;
            }
            disk_fail_after(log.disk, -1, 0);
            assert_ptr_equal(logbook_check(&log, log.disk), &log.acknowledged);
            disk_free(log.disk);
        }
        assert_true(skipped > 0);
    }
}

static void io_errors(void **state) {
    (void)state;
    fail_each_in_turn(EIO, 1);
}

static void a_full_disk(void **state) {
    (void)state;
    fail_each_in_turn(ENOSPC, 5);
}

static void interrupted_calls_are_retried(void **state) {
    (void)state;
    fail_each_in_turn(EINTR, 5);
}

static void short_transfers_are_completed(void **state) {
    (void)state;
    fail_each_in_turn(DISK_SHORT_TRANSFER, 3);
}

static void no_memory(void **state) {
    (void)state;
    fail_each_in_turn(NO_MEMORY, 13);
}

static void nothing_is_written_without_a_lock(void **state) {
    (void)state;
    for (size_t i = 0; i < 2 * LOGBOOK_LAYOUTS; i++) {
        int code = i % 2 ? ENOLCK : ENOSYS;
        logbook log = {disk_new(false), logbook_layouts[i / 2]};
        for (int exists = 0; exists < 2; exists++) {
            disk_refuse_locks(log.disk, code);
            assert_fails(logbook_take(&log, STEP_APPEND), BATTEN_IO, "lock");
            assert_int_equal(test_error.system_errno, code);
            assert_int_equal(logbook_check(&log, log.disk)->count, exists);
            disk_refuse_locks(log.disk, 0);
            assert_ok(logbook_take(&log, STEP_APPEND));
            assert_ok(logbook_take(&log, STEP_CLOSE));
        }
        disk_free(log.disk);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(io_errors),
        cmocka_unit_test(a_full_disk),
        cmocka_unit_test(a_merge_that_lacks_space_does_not_fail_the_close),
        cmocka_unit_test(interrupted_calls_are_retried),
        cmocka_unit_test(short_transfers_are_completed),
        cmocka_unit_test(no_memory),
        cmocka_unit_test(nothing_is_written_without_a_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
