/* The thread of `flush_every`: on a disk that stalls, fails or loses power, and beside other
 * threads. scripts/test runs this under ThreadSanitizer too. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/memory.h"
#include "batten/batten.h"
#include "support/check.h"
#include "support/disk.h"

enum { ROWS_PER_CALL = 2, NO_MEMORY = -100, NEVER = 3600 };

static const char *const paths[] = {"/run.parquet", "/run.arrow", "/run.arrows", "/run/"};

/* A log whose rows count upwards, so that any gap, repeat or half of a call shows. */
typedef struct counter {
    test_disk *disk;
    const char *path;
    batten_writer *writer;
    batten_builder *records;
    int64_t first; /* The number in its first row. */
    _Atomic int64_t offered;

    /* cmocka's assertions belong to the main thread, so the disk's watchers only count. */
    uint64_t random;
    int images, bad_images, commits_during_reclaim;
    int64_t durable_before;
} counter;

static void open_counter(counter *log, double flush_every) {
    batten_writer_options options = {.struct_size = sizeof options,
                                     .compression = BATTEN_COMPRESSION_NONE,
                                     .threads = 1,
                                     .filesystem = disk_filesystem(log->disk),
                                     .flush_every = flush_every};
    assert_ok(batten_writer_open(log->path, &options, &log->writer, &test_error));
    assert_ok(batten_builder_new(&log->records, &test_error));
    log->offered = log->first + batten_writer_num_rows(log->writer);
}

static batten_status close_counter(counter *log) {
    batten_builder_free(log->records);
    return batten_writer_close(log->writer, &test_error);
}

static void build_call(batten_builder *records, int64_t first, const char *key, size_t bytes) {
    static uint8_t zeros[BT_MIB];
    for (int64_t number = first; number < first + ROWS_PER_CALL; number++) {
        batten_builder_begin_record(records);
        batten_builder_int(batten_builder_key(records, "number"), number);
        batten_builder_bytes(batten_builder_key(records, key), zeros, bytes);
        batten_builder_end(records);
    }
}

static batten_status append_call(counter *log, const char *key, size_t bytes) {
    build_call(log->records, log->offered, key, bytes);
    log->offered += ROWS_PER_CALL;
    batten_status status = batten_writer_append(log->writer, log->records, &test_error);
    if (status != BATTEN_OK) log->offered -= ROWS_PER_CALL;
    return status;
}

/* How many rows `disk` holds, or -1 unless they are whole calls in order. */
static int64_t count_rows(const counter *log, test_disk *disk) {
    batten_dataset_options options = {sizeof options, .threads = 1,
                                      .filesystem = disk_filesystem(disk)};
    batten_dataset *dataset;
    batten_status status = batten_dataset_open(log->path, &options, &dataset, &test_error);
    if (status != BATTEN_OK) return test_error.system_errno == ENOENT ? 0 : -1;
    int64_t rows = batten_dataset_num_rows(dataset);
    batten_table *table = NULL;
    status = batten_dataset_slice(dataset, (batten_index){0, rows, 1}, &table, &test_error);
    bool is_right = status == BATTEN_OK && rows % ROWS_PER_CALL == 0;
    for (int64_t row = 0, index; is_right && row < rows; row++) {
        const batten_array *chunk = batten_table_locate(table, row, &index);
        batten_value number = batten_value_field(batten_array_at(chunk, index), "number");
        is_right = batten_value_int(number) == log->first + row;
    }
    batten_table_release(table);
    batten_dataset_release(dataset);
    return is_right ? rows : -1;
}

/* ---- Power cuts ---- */

static void cut_power(void *context) {
    counter *log = context;
    test_disk *image = disk_after_power_cut(log->disk, &log->random);
    int64_t rows = count_rows(log, image);
    log->images++;
    log->bad_images +=
        rows < batten_writer_durable_rows(log->writer) || log->first + rows > log->offered;
    disk_free(image);
}

static void a_power_cut_leaves_whole_calls_and_all_that_was_durable(void **state) {
    (void)state;
    for (size_t i = 0; i < BT_COUNT_OF(paths); i++) {
        counter log = {disk_new(false), paths[i], .random = i};
        open_counter(&log, 1e-4);
        disk_watch(log.disk, cut_power, &log);
        for (int call = 0; call < 60; call++) {
            assert_ok(append_call(&log, call < 30 ? "early" : "late", 8));
            if (call % 3 == 2) assert_ok(batten_writer_flush(log.writer, &test_error));
        }
        assert_ok(batten_writer_finish(log.writer, &test_error));
        assert_int_equal(count_rows(&log, log.disk), 60 * ROWS_PER_CALL);
        assert_true(log.images > 60);
        assert_int_equal(log.bad_images, 0);
        assert_ok(close_counter(&log));
        disk_free(log.disk);
    }
}

static int count_file(void *count, const char *name, bool is_folder) {
    (void)name, (void)is_folder;
    ++*(int *)count;
    return 0;
}

/* Runs on the writer's thread. Whenever no row waits, it adds a call for the next commit. */
static void append_during_reclaim(void *context) {
    counter *log = context;
    int64_t durable = batten_writer_durable_rows(log->writer);
    if (batten_writer_num_rows(log->writer) > durable || durable == log->durable_before) return;
    int files = 0;
    const batten_filesystem *filesystem = disk_filesystem(log->disk);
    if (filesystem->list(filesystem->context, "/", count_file, &files) != 0 || files == 1) return;
    build_call(log->records, log->offered, "bytes", 8);
    if (batten_writer_try_append(log->writer, log->records)) {
        log->commits_during_reclaim += log->durable_before > 0;
        log->durable_before = durable;
        log->offered += ROWS_PER_CALL;
        cut_power(log);
    }
    batten_builder_clear(log->records);
}

static void commits_go_on_during_a_reclaim(void **state) {
    (void)state;
    enum { DEAD_ROWS = 56, LIVE_ROWS = 52 }; /* Of a MiB each, so the copy takes several steps. */
    counter log = {disk_new(false), paths[0]};
    open_counter(&log, 0);
    while (log.offered < DEAD_ROWS + LIVE_ROWS) assert_ok(append_call(&log, "bytes", BT_MIB));
    assert_ok(batten_writer_keep_last(log.writer, LIVE_ROWS, NULL, &test_error));
    batten_writer_abandon(log.writer);
    batten_builder_free(log.records);

    log.first = DEAD_ROWS;
    open_counter(&log, 1e-6);
    disk_watch(log.disk, append_during_reclaim, &log);
    /* The commit of this call starts the reclaim, and the watcher then has the builder. */
    batten_builder *records;
    assert_ok(batten_builder_new(&records, &test_error));
    build_call(records, log.offered, "bytes", 8);
    log.offered += ROWS_PER_CALL;
    assert_ok(batten_writer_append(log.writer, records, &test_error));
    batten_builder_free(records);
    for (int i = 0; batten_writer_durable_rows(log.writer) < LIVE_ROWS + 3 * ROWS_PER_CALL; i++) {
        assert_true(i < 30000);
        usleep(10000);
    }
    assert_ok(batten_writer_finish(log.writer, &test_error));
    assert_true(log.commits_during_reclaim > 0);
    assert_int_equal(log.bad_images, 0);
    assert_int_equal(log.first + count_rows(&log, log.disk), log.offered);
    assert_ok(close_counter(&log));
    disk_free(log.disk);
}

/* ---- Faults ---- */

/* Gives the fault to a burst of calls and its flush. False if they were too few to meet it. */
static bool try_fault(const char *path, int code, int64_t count) {
    counter log = {disk_new(false), path};
    open_counter(&log, 0);
    assert_ok(append_call(&log, "early", 8));
    assert_ok(close_counter(&log));
    open_counter(&log, NEVER);
    if (code == NO_MEMORY) bt_fail_allocation_after(count);
    if (code != NO_MEMORY) disk_fail_after(log.disk, count, code);
    for (int call = 0; call < 4; call++) {
        batten_status status = append_call(&log, call < 2 ? "early" : "late", 8);
        assert_true(status == BATTEN_OK || status == BATTEN_NO_MEMORY);
    }
    batten_status status = batten_writer_flush(log.writer, &test_error);
    if (status != BATTEN_OK) {
        assert_int_equal(status, code == NO_MEMORY ? BATTEN_NO_MEMORY : BATTEN_IO);
        assert_fails(append_call(&log, "late", 8), status, "/run");
    }
    batten_status stopped = batten_writer_stop_thread(log.writer, &test_error);
    assert_true(status == BATTEN_OK || stopped == status);
    bool has_failed =
        code == NO_MEMORY ? bt_fail_allocation_after(-1) : disk_failed_operation(log.disk) != NULL;
    disk_fail_after(log.disk, -1, 0);
    int64_t durable = batten_writer_durable_rows(log.writer);
    assert_true(durable == log.offered || (status != BATTEN_OK && durable == ROWS_PER_CALL));
    batten_status closed = close_counter(&log);
    if (stopped != BATTEN_OK) assert_fails(closed, stopped, "/run");
    if (!has_failed) assert_ok(closed);
    assert_int_equal(disk_open_files(log.disk), 0);

    test_disk *image = disk_after_power_cut(log.disk, &(uint64_t){(uint64_t)count});
    int64_t rows = count_rows(&log, image);
    assert_true(rows == durable || rows == log.offered);
    disk_free(image);
    disk_free(log.disk);
    return has_failed;
}

static void a_failure_of_the_thread_loses_no_durable_row_and_is_reported(void **state) {
    (void)state;
    static const int codes[] = {EIO, ENOSPC, NO_MEMORY};
    for (size_t i = 0; i < BT_COUNT_OF(paths); i++) {
        for (size_t k = 0; k < BT_COUNT_OF(codes); k++) {
            int64_t count = 0;
            while (try_fault(paths[i], codes[k], count)) count++;
            assert_true(count > 3);
        }
    }
}

/* ---- A disk that stalls ---- */

static pthread_mutex_t stall = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool has_stalled;

static void wait_for_stall(void *context) {
    (void)context;
    has_stalled = true;
    pthread_mutex_lock(&stall);
    pthread_mutex_unlock(&stall);
}

static bool always(void *context) {
    (void)context;
    return true;
}

static void only_a_full_queue_waits_for_the_disk(void **state) {
    (void)state;
    counter log = {disk_new(false), paths[2]};
    open_counter(&log, 1e-6);
    disk_watch(log.disk, wait_for_stall, NULL);
    pthread_mutex_lock(&stall);
    assert_ok(append_call(&log, "early", 8));
    while (!has_stalled) usleep(1000);
    assert_ok(append_call(&log, "late", 8));
    batten_array *last;
    assert_ok(batten_writer_last(log.writer, &last, &test_error));
    assert_int_equal(batten_value_int(batten_value_field(batten_array_at(last, 0), "number")), 3);
    batten_array_release(last);

    /* 31 calls of 2 MiB fit, and the next must wait until it is interrupted. */
    for (int call = 0; call < 31; call++) assert_ok(append_call(&log, "late", BT_MIB));
    batten_set_interrupt_check(always, NULL);
    assert_fails(append_call(&log, "late", BT_MIB), BATTEN_INTERRUPTED, "interrupted");
    assert_fails(batten_writer_flush(log.writer, &test_error), BATTEN_INTERRUPTED, "interrupted");
    batten_set_interrupt_check(NULL, NULL);
    assert_int_equal(batten_writer_durable_rows(log.writer), 0);

    pthread_mutex_unlock(&stall);
    assert_ok(append_call(&log, "late", BT_MIB));
    assert_ok(close_counter(&log));
    assert_int_equal(count_rows(&log, log.disk), 34 * ROWS_PER_CALL);
    disk_free(log.disk);
}

/* ---- Threads ---- */

enum { THREADS = 3, CALLS_PER_THREAD = 150 };

static batten_status take_turn(batten_writer *writer, batten_builder *records, int call) {
    build_call(records, call, call < CALLS_PER_THREAD / 2 ? "early" : "late", 8);
    if (call % 10 == 0) {
        BT_TRY(batten_writer_lock(writer, &test_error));
        batten_status status = batten_writer_begin(writer, &test_error);
        if (status == BATTEN_OK) status = batten_writer_append(writer, records, &test_error);
        if (status == BATTEN_OK) status = batten_writer_commit(writer, &test_error);
        batten_writer_unlock(writer);
        return status == BATTEN_OK ? batten_writer_flush(writer, &test_error) : status;
    }
    if (!batten_writer_try_append(writer, records))
        BT_TRY(batten_writer_append(writer, records, &test_error));
    batten_array *last = NULL;
    if (call % 10 == 5) BT_TRY(batten_writer_last(writer, &last, &test_error));
    batten_array_release(last);
    batten_key_value pair = {bt_text("state"), bt_text("running")};
    return call % 70 == 1 ? batten_writer_update_metadata(writer, &pair, 1, &test_error)
                          : BATTEN_OK;
}

static void *keep_appending(void *writer) {
    batten_builder *records;
    batten_status status = batten_builder_new(&records, &test_error);
    for (int call = 0; call < CALLS_PER_THREAD && status == BATTEN_OK; call++)
        status = take_turn(writer, records, call);
    batten_builder_free(records);
    if (status != BATTEN_OK) (void)fprintf(stderr, "%s\n", test_error.message);
    return status == BATTEN_OK ? NULL : writer;
}

static void share_writer(const char *ending, double flush_every) {
    char path[64];
    (void)snprintf(path, sizeof path, "shared-%d.%s", (int)getpid(), ending);
    batten_writer_options options = {.struct_size = sizeof options,
                                     .no_sync = true,
                                     .merge = BATTEN_MERGE_ALWAYS,
                                     .flush_every = flush_every};
    batten_writer *writer;
    assert_ok(batten_writer_open(path, &options, &writer, &test_error));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, keep_appending, writer), 0);
    int failures = 0;
    for (int i = 0; i < THREADS; i++) {
        void *failed = NULL;
        pthread_join(threads[i], &failed);
        failures += failed != NULL;
    }
    assert_ok(batten_writer_close(writer, &test_error));
    batten_dataset *dataset;
    assert_ok(batten_dataset_open(path, NULL, &dataset, &test_error));
    assert_int_equal(batten_dataset_num_rows(dataset), THREADS * CALLS_PER_THREAD * ROWS_PER_CALL);
    batten_dataset_release(dataset);
    assert_int_equal(remove(path), 0);
    assert_int_equal(failures, 0);
}

static void threads_share_a_writer(void **state) {
    (void)state;
    share_writer("parquet", 0);
    share_writer("parquet", 1e-3);
    share_writer("arrow", 1e-3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_power_cut_leaves_whole_calls_and_all_that_was_durable),
        cmocka_unit_test(commits_go_on_during_a_reclaim),
        cmocka_unit_test(a_failure_of_the_thread_loses_no_durable_row_and_is_reported),
        cmocka_unit_test(only_a_full_queue_waits_for_the_disk),
        cmocka_unit_test(threads_share_a_writer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
