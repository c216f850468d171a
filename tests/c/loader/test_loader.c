/* Loaders through the public API. tests/python/loader has the rest. */
#include "base/memory.h"
#include "support/check.h"
#include "support/samples.h"

enum { ROWS = 24, COLUMNS = 4, BATCH_SIZE = 5 };

static test_disk *disk;
static batten_dataset *dataset;

static int open_log(void **state) {
    (void)state;
    disk = disk_new(false);
    sample_log(disk, "/run.parquet", 0, 4, ROWS / 4);
    assert_ok(sample_open(disk, "/run.parquet", &dataset));
    return 0;
}

static int close_log(void **state) {
    (void)state;
    batten_dataset_release(dataset);
    disk_free(disk);
    return 0;
}

/* Checks each row, and sets its bit in `*seen`. */
static void check_batch(const batten_minibatch_column *columns, int64_t rows, uint32_t *seen) {
    const int64_t *numbers = columns[0].tensor.data;
    const double *quarters = columns[2].tensor.data;
    const int32_t *grids = columns[3].tensor.data;
    assert_int_equal(batten_array_length(columns[1].array), rows);
    for (int64_t i = 0; i < rows; i++) {
        assert_true(4 * quarters[i] == (double)numbers[i]);
        assert_int_equal(grids[6 * i], numbers[i]);
        assert_false(*seen >> numbers[i] & 1);
        *seen |= 1U << numbers[i];
    }
}

/* A call may fail once for lack of memory, and is then made again. */
#define retried(call)                                                                              \
    do {                                                                                           \
        batten_status first_try = (call);                                                          \
        assert_ok(first_try == BATTEN_NO_MEMORY ? (call) : first_try);                             \
    } while (0)

static void take_batches(const batten_loader *loader, batten_loader_state *state, int most,
                         uint32_t *seen) {
    batten_pass *pass;
    retried(batten_loader_start(loader, state, 0, 1, &pass, &test_error));
    for (int i = 0; i < most; i++) {
        batten_minibatch_column columns[COLUMNS];
        int64_t rows;
        retried(batten_pass_next(pass, columns, &rows, &test_error));
        if (rows == 0) break;
        check_batch(columns, rows, seen);
        batten_minibatch_columns_release(columns, COLUMNS);
        assert_ok(batten_loader_advance(loader, state, 1, &test_error));
    }
    batten_pass_close(pass);
}

static void run_epoch_in_two_passes(batten_shuffle shuffle) {
    batten_loader_options options = {sizeof options, BATCH_SIZE, .shuffle = shuffle};
    batten_loader *loader;
    retried(batten_loader_new(dataset, NULL, &options, &loader, &test_error));
    assert_int_equal(batten_loader_num_batches(loader), 5);
    assert_int_equal(batten_loader_num_columns(loader), COLUMNS);
    assert_int_equal(batten_loader_column_at(loader, 1)->form, BATTEN_FORM_VALUES);
    assert_string_equal(batten_loader_column_at(loader, 2)->path.names[1], "x");
    assert_null(batten_loader_column_at(loader, COLUMNS));

    batten_loader_state state = batten_loader_first_state(loader);
    uint32_t seen = 0;
    take_batches(loader, &state, 2, &seen);
    assert_int_equal(state.position, 2 * BATCH_SIZE);
    take_batches(loader, &state, ROWS, &seen);
    assert_int_equal(seen, (1U << ROWS) - 1);
    batten_loader_release(loader);
}

static void test_each_row_comes_once_whichever_allocation_fails(void **state) {
    (void)state;
    for (batten_shuffle shuffle = 0; shuffle <= BATTEN_SHUFFLE_BLOCKS; shuffle++) {
        int64_t spared = 0;
        do {
            bt_fail_allocation_after(spared++);
            run_epoch_in_two_passes(shuffle);
        } while (bt_fail_allocation_after(-1));
    }
}

static void test_a_pass_refuses_a_wrong_state_or_worker(void **unused) {
    (void)unused;
    batten_loader *loader;
    batten_pass *pass;
    assert_ok(batten_loader_new(dataset, NULL, NULL, &loader, &test_error));
    batten_loader_state state = batten_loader_first_state(loader);
    assert_fails(batten_loader_start(loader, &state, 2, 2, &pass, &test_error), BATTEN_INVALID,
                 "worker");
    state.terms++;
    state.digest++;
    assert_fails(batten_loader_start(loader, &state, 0, 1, &pass, &test_error), BATTEN_STALE,
                 "/run.parquet: the state is of other rows");
    assert_null(pass);
    batten_loader_release(loader);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_row_comes_once_whichever_allocation_fails),
        cmocka_unit_test(test_a_pass_refuses_a_wrong_state_or_worker),
    };
    return cmocka_run_group_tests(tests, open_log, close_log);
}
