/* Threaded reads beside a racing writer. scripts/test runs this under ThreadSanitizer too. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/parallel.h"
#include "batten/batten.h"
#include "support/check.h"

enum { COMMITS = 40, ROWS_PER_COMMIT = 200, READERS = 2 };

typedef struct race {
    char path[256];
    batten_compression compression;
    batten_dataset *shared; /* Of the first commits, for all readers at once. */
    atomic_bool is_over;
} race;

static batten_status commit_rows(batten_writer *writer) {
    batten_builder *rows;
    BT_TRY(batten_builder_new(&rows, &test_error));
    for (int64_t i = 0; i < ROWS_PER_COMMIT; i++) {
        int64_t id = batten_writer_num_rows(writer) + i;
        batten_builder_begin_record(rows);
        batten_builder_int(batten_builder_key(rows, "id"), id);
        batten_builder_string(batten_builder_key(rows, "parity"), id % 2 ? "odd" : "even");
        batten_builder_begin_list(batten_builder_key(rows, "copies"));
        for (int64_t copy = 0; copy <= id % 40; copy++) batten_builder_int(rows, id);
        batten_builder_end(rows);
        batten_builder_end(rows);
    }
    batten_status status = batten_writer_append(writer, rows, &test_error);
    batten_builder_free(rows);
    return status;
}

static void write_commits(const race *state, int count) {
    batten_writer_options options = {.struct_size = sizeof options,
                                     .compression = state->compression,
                                     .threads = 4,
                                     .no_sync = true};
    batten_writer *writer;
    assert_ok(batten_writer_open(state->path, &options, &writer, &test_error));
    for (int i = 0; i < count; i++) assert_ok(commit_rows(writer));
    assert_ok(batten_writer_close(writer, &test_error));
}

static batten_status check_row(const batten_array *chunk, int64_t index, int64_t id) {
    batten_value row = batten_array_at(chunk, index), copies = batten_value_field(row, "copies");
    bool is_right = batten_value_int(batten_value_field(row, "id")) == id &&
                    batten_value_length(copies) == id % 40 + 1 &&
                    batten_value_int(batten_value_item(copies, id % 40)) == id;
    return is_right ? BATTEN_OK : bt_corrupt(&test_error, "row %d is wrong", (int)id);
}

static batten_status check_dataset(const batten_dataset *dataset, uint64_t *random) {
    int64_t rows = batten_dataset_num_rows(dataset), index;
    int64_t id = (int64_t)(test_random(random) % (uint64_t)rows);
    batten_array *row;
    BT_TRY(batten_dataset_row(dataset, id, &row, &test_error));
    batten_status status = check_row(row, 0, id);
    batten_array_release(row);
    BT_TRY(status);
    batten_table *table;
    BT_TRY(batten_dataset_slice(dataset, (batten_index){-4 * ROWS_PER_COMMIT, INT64_MAX, 1}, &table,
                                &test_error));
    const batten_array *last = batten_table_locate(table, batten_table_num_rows(table) - 1, &index);
    status = check_row(last, index, rows - 1);
    batten_table_release(table);
    return status;
}

/* cmocka's assertions belong to the main thread, so this returns whether it failed. */
static void *keep_reading(void *context) {
    race *state = context;
    uint64_t random = 1;
    batten_dataset *latest = batten_dataset_retain(state->shared);
    batten_status status = BATTEN_OK;
    while (status == BATTEN_OK && !state->is_over) {
        batten_dataset *before = latest;
        status = batten_dataset_refresh(before, &latest, &test_error);
        batten_dataset_release(before);
        if (status == BATTEN_OK) status = check_dataset(latest, &random);
        if (status == BATTEN_OK) status = check_dataset(state->shared, &random);
        usleep(1000);
    }
    batten_dataset_release(latest);
    if (status != BATTEN_OK) (void)fprintf(stderr, "%s\n", test_error.message);
    return status == BATTEN_OK ? NULL : state;
}

static void run_race(const char *ending, batten_compression compression) {
    race state = {.compression = compression};
    (void)snprintf(state.path, sizeof state.path, "race-%d.%s", (int)getpid(), ending);
    write_commits(&state, 5);
    batten_dataset_options options = {.struct_size = sizeof options, .threads = 4};
    assert_ok(batten_dataset_open(state.path, &options, &state.shared, &test_error));
    pthread_t readers[READERS];
    for (int i = 0; i < READERS; i++)
        assert_int_equal(pthread_create(&readers[i], NULL, keep_reading, &state), 0);
    for (int i = 0; i < COMMITS / 10; i++) write_commits(&state, 10);
    state.is_over = true;
    int failures = 0;
    for (int i = 0; i < READERS; i++) {
        void *failed = NULL;
        pthread_join(readers[i], &failed);
        failures += failed != NULL;
    }
    batten_dataset_release(state.shared);
    assert_int_equal(remove(state.path), 0);
    assert_int_equal(failures, 0);
}

static void parquet(void **state) {
    (void)state;
    run_race("parquet", BATTEN_COMPRESSION_ZSTD);
}

static void arrow(void **state) {
    (void)state;
    run_race("arrow", BATTEN_COMPRESSION_LZ4);
}

static void arrow_stream(void **state) {
    (void)state;
    run_race("arrows", BATTEN_COMPRESSION_NONE);
}

/* Ends only once two threads are in it. */
static batten_status meet(void *context, size_t index, batten_error *err) {
    atomic_int *present = context;
    ++*present;
    for (int waited_ms = 0; *present < 2; waited_ms++, usleep(1000)) {
        if (waited_ms == 30000) return bt_fail(err, BATTEN_LIMIT, "task %zu stayed alone", index);
    }
    return BATTEN_OK;
}

static batten_status meet_and_divide(void *context, size_t index, batten_error *err) {
    atomic_int present = 0;
    BT_TRY(meet(context, index, err));
    return index == 0 ? BATTEN_OK : bt_parallel_for(2, 2, meet, &present, err);
}

/* This comes first, while the pool has one worker, so that only the caller can be the second. */
static void a_caller_helps_with_the_jobs_of_its_tasks(void **state) {
    (void)state;
    atomic_int present = 0;
    assert_ok(bt_parallel_for(2, 2, meet_and_divide, &present, &test_error));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_caller_helps_with_the_jobs_of_its_tasks),
                                       cmocka_unit_test(parquet), cmocka_unit_test(arrow),
                                       cmocka_unit_test(arrow_stream)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
