/* Trends through the C interface. */
#include <string.h>

#include "base/memory.h"
#include "support/check.h"
#include "support/samples.h"

static const batten_field_path nest = {(const char *[]){"nest"}, 1};
static const batten_field_path n = {(const char *[]){"n"}, 1};

/* Draws nest.x against n, for the rows from 100 on. */
static batten_status check_trends(test_disk *disk) {
    batten_dataset *dataset;
    batten_trends *trends = NULL;
    batten_selection wanted = {sizeof wanted, &nest, 1, .rows = &(batten_index){100, 400, 1}};
    batten_trend_options options = {sizeof options, .bins = 3, .x = &n};
    batten_status status = sample_open(disk, "/t.parquet", &dataset);
    if (status == BATTEN_OK)
        status = batten_dataset_trends(dataset, &wanted, &options, &trends, &test_error);
    batten_dataset_release(dataset);
    if (status != BATTEN_OK) return status;

    const batten_trend *trend = batten_trends_at(trends, 0);
    assert_null(batten_trends_at(trends, 1));
    assert_string_equal(trend->path.names[1], "x");
    assert_true(strncmp(trend->text, "▁", 3) == 0 && strcmp(trend->text + 6, "█") == 0);
    assert_true(trend->x_start == 100 && trend->x_stop == 399);
    assert_true(batten_value_float(trend->least) == 25);
    assert_true(batten_value_float(trend->most) == 399 / 4.0);
    for (int i = 0; i < 3; i++) {
        const batten_trend_bin *bin = &trend->bins[i];
        assert_int_equal(bin->count, 100);
        assert_true(bin->first.x == 100 + 100 * i && bin->lowest.x == bin->first.x);
        assert_true(bin->last.y == (199 + 100 * i) / 4.0 && bin->highest.y == bin->last.y);
        assert_float_equal(bin->mean, (149.5 + 100 * i) / 4, 1e-3);
    }
    batten_trends_release(trends);
    return BATTEN_OK;
}

static void bins_hold_their_rows_whichever_allocation_failed_before(void **state) {
    (void)state;
    test_disk *disk = disk_new(false);
    sample_log(disk, "/t.parquet", 0, 2, 200);
    /* A read can do without some allocations, such as those of the cache. */
    bool has_failed = true;
    for (int64_t count = 0; has_failed; count++) {
        bt_fail_allocation_after(count);
        batten_status status = check_trends(disk);
        has_failed = bt_fail_allocation_after(-1);
        assert_true(status == BATTEN_OK || (has_failed && status == BATTEN_NO_MEMORY));
    }
    disk_free(disk);
}

static void the_budget_is_spent_from_the_left(void **state) {
    (void)state;
    test_disk *disk = disk_new(false);
    sample_log(disk, "/t.parquet", 0, 2, 10);
    batten_dataset *dataset;
    batten_trends *trends;
    assert_ok(sample_open(disk, "/t.parquet", &dataset));
    batten_trend_options options = {sizeof options, .max_values = 200, .positive_only = true};
    assert_ok(batten_dataset_trends(dataset, NULL, &options, &trends, &test_error));
    assert_int_equal(batten_trends_at(trends, 0)->bin_count, 16);
    assert_int_equal(batten_trends_at(trends, 0)->not_positive, 1);
    assert_int_equal(batten_value_int(batten_trends_at(trends, 0)->least), 1);
    assert_int_equal(batten_trends_at(trends, 1)->blank, BATTEN_TREND_TOO_LARGE);
    batten_trends_release(trends);
    options.x = &nest;
    assert_fails(batten_dataset_trends(dataset, NULL, &options, &trends, &test_error),
                 BATTEN_SCHEMA, "/t.parquet: field 'nest': x must be");
    assert_null(trends);
    batten_dataset_release(dataset);
    disk_free(disk);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bins_hold_their_rows_whichever_allocation_failed_before),
        cmocka_unit_test(the_budget_is_spent_from_the_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
