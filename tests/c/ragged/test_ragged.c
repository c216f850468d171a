/* Ragged arrays, dense columns and raw buffers. */
#include "base/bytes.h"
#include "base/error.h"
#include "support/values.h"

static const float numbers[] = {0, 1, 2, 3, 4, 5};
static const batten_tensor flat = {BATTEN_DTYPE_FLOAT32, 1, .data = numbers, .shape = {6},
                                   .strides = {4}};
static const batten_tensor matrices[] = {
    {BATTEN_DTYPE_FLOAT32, 2, .data = numbers, .shape = {2, 2}, .strides = {4, 12}},
    {BATTEN_DTYPE_FLOAT32, 2, .shape = {1, 0}},
    {BATTEN_DTYPE_FLOAT64, 2, .data = (const double[]){0.1}, .shape = {1, 1}, .strides = {8, 8}},
};

static void count_call(void *calls) {
    ++*(int *)calls;
}

static void tensors_become_rows(void **state) {
    (void)state;
    batten_array *ragged;
    assert_ok(batten_ragged_from_tensors(matrices, 3, &ragged, &test_error));
    assert_values(ragged, "[[0,3],[1,4]],[[]],[[0.1]]");
    assert_int_equal(batten_ragged_depth(ragged), 2);
    batten_array_release(ragged);
    assert_ok(batten_ragged_from_tensors(NULL, 0, &ragged, &test_error));
    assert_type(batten_array_schema(ragged), "list<float64>");
    batten_array_release(ragged);
    assert_fails(
        batten_ragged_from_tensors((batten_tensor[]){flat, matrices[0]}, 2, &ragged, &test_error),
        BATTEN_SCHEMA, "2 dimensions");
}

static void content_is_shared_until_the_last_view_ends(void **state) {
    (void)state;
    int releases = 0;
    batten_array *content, *counts = array_of("2,0,4", NULL), *ragged;
    assert_ok(batten_array_from_tensor(&flat, count_call, &releases, &content, &test_error));
    assert_ok(batten_ragged_from_counts(counts, content, &ragged, &test_error));
    batten_tensor row;
    assert_ok(batten_value_tensor(batten_array_at(ragged, 2), &row, &test_error));
    batten_array_release(counts);
    batten_array_release(content);
    batten_array_release(ragged);
    assert_ptr_equal(row.data, numbers + 2);
    assert_int_equal(releases, 0);
    assert_tensor(&row, "<4> 2 3 4 5");
    assert_int_equal(releases, 1);
}

static void cuts_that_do_not_fit_are_refused(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"0,4", "offsets[1] is 4, outside the content of 3", "more than the content"},
        {"2,0", "offsets[1] is 0, below the 2", "add up to 2, but the content has 3"},
        {"-1,2", "offsets[0] is -1", "counts[0] is negative"},
        {"1,18446744073709551615", "offsets[1]", "counts[1]"},
        {"1.5", "integers", "integers"},
        {"0,null", "integers", "integers"},
    };
    batten_array *content = array_of("1,2,3", NULL), *ragged;
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        batten_array *cuts = array_of(cases[i][0], NULL);
        assert_fails(batten_ragged_from_offsets(cuts, content, &ragged, &test_error),
                     BATTEN_INVALID, cases[i][1]);
        assert_fails(batten_ragged_from_counts(cuts, content, &ragged, &test_error), BATTEN_INVALID,
                     cases[i][2]);
        batten_array_release(cuts);
    }
    batten_array_release(content);
}

static void parts_cover_just_the_rows(void **state) {
    (void)state;
    batten_array *inner = array_of("[1],[2,3],null,[4],[5]", NULL),
                 *cuts = array_of("1,3,3,4", NULL);
    batten_array *ragged, *content;
    batten_tensor tensor;
    assert_ok(batten_ragged_from_offsets(cuts, inner, &ragged, &test_error));
    assert_ok(batten_ragged_offsets(ragged, &tensor, &test_error));
    assert_tensor(&tensor, "<4> 0 2 2 3");
    assert_ok(batten_ragged_content(ragged, &content, &test_error));
    assert_values(content, "[2,3],null,[4]");
    assert_ok(batten_ragged_counts(content, &tensor, &test_error));
    assert_tensor(&tensor, "<3> 2 null 1");
    assert_fails(batten_ragged_counts(cuts, &tensor, &test_error), BATTEN_SCHEMA, "not ragged");
    batten_array_release(content);
    batten_array_release(ragged);
    batten_array_release(cuts);
    batten_array_release(inner);
}

static void rows_are_taken_and_joined(void **state) {
    (void)state;
    batten_array *parts[] = {array_of("[1],[2,3]", NULL), array_of("[0.5]", NULL)}, *both, *taken;
    assert_ok(batten_ragged_concatenate(parts, 2, &both, &test_error));
    assert_ok(batten_ragged_take(both, (int64_t[]){-1, 1, 1}, 3, &taken, &test_error));
    assert_values(taken, "[0.5],[2,3],[2,3]");
    batten_array_release(taken);
    assert_fails(batten_ragged_take(both, (int64_t[]){INT64_MIN}, 1, &taken, &test_error),
                 BATTEN_OUT_OF_RANGE, "3 rows");
    batten_array_release(both);
    batten_array_release(parts[0]);
    batten_array_release(parts[1]);
}

static void padding_fills_every_axis(void **state) {
    (void)state;
    batten_array *ragged = array_of("[[1],[2,null]],null,[[3]]", NULL);
    batten_tensor batch, lengths;
    assert_ok(batten_ragged_padded(ragged, &(int64_t){-1}, &batch, &lengths, &test_error));
    assert_tensor(&batch, "<3x2x2> 1 -1 2 null -1 -1 -1 -1 3 -1 -1 -1");
    assert_tensor(&lengths, "<3x2> 1 2 0 0 1 0");
    batten_array_release(ragged);
}

static void a_column_is_dense_if_it_has_one_shape(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"null,<1x2>", "<2x1x2> null null 0 1"},
        {"[null,[1,2]],[[3,null],[5,6]]", "<2x2x2> null null 1 2 3 null 5 6"},
        {"[true,false,true,true,false,false,true,false,true]", "<1x9> 1 0 1 1 0 0 1 0 1"},
        {"<0x3>,<0x3>", "<2x0x3>"},
        {"[1],[2,3]", NULL},
        {"<1x2>,<1x2x1>", NULL},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        batten_array *column = array_of(cases[i][0], NULL);
        batten_tensor tensor;
        batten_status status = batten_array_to_tensor(column, NULL, &tensor, &test_error);
        batten_array_release(column);
        if (!cases[i][1]) {
            assert_fails(status, BATTEN_INVALID, "not rectangular");
            continue;
        }
        assert_ok(status);
        assert_tensor(&tensor, cases[i][1]);
    }
}

static void buffers_are_checked(void **state) {
    (void)state;
    batten_array *lists = array_of("[1],[2,3]", NULL), *again;
    batten_array *child = (batten_array *)batten_array_child(lists, 0);
    batten_buffers buffers = batten_array_buffers(lists);
    int releases = 0;
    assert_ok(batten_array_from_buffers(batten_array_schema(lists), &buffers, NULL, &child,
                                        count_call, &releases, &again, &test_error));
    assert_values(again, "[1],[2,3]");
    batten_array_release(again);
    buffers.offsets.data = (const uint8_t *)(const int64_t[]){0, 1, 4};
    assert_fails(batten_array_from_buffers(batten_array_schema(lists), &buffers, NULL, &child,
                                           count_call, &releases, &again, &test_error),
                 BATTEN_CORRUPT, "");
    assert_int_equal(releases, 2);
    batten_array_release(lists);
}

static batten_status use_a_column(void *column) {
    batten_status status;
    batten_array *parts[2] = {0}, *both = NULL;
    batten_tensor dense = {0}, batch = {0}, lengths = {0}, counts = {0};
    BT_TRY_OR_DONE(batten_table_to_tensor(column, NULL, &dense, &test_error));
    BT_TRY_OR_DONE(batten_ragged_from_column(column, &parts[0], &test_error));
    BT_TRY_OR_DONE(batten_ragged_from_tensors(matrices, 3, &parts[1], &test_error));
    BT_TRY_OR_DONE(batten_ragged_concatenate(parts, 2, &both, &test_error));
    BT_TRY_OR_DONE(batten_ragged_counts(both, &counts, &test_error));
    status = batten_ragged_padded(both, NULL, &batch, &lengths, &test_error);
done:
    batten_owner_release(dense.owner);
    batten_owner_release(batch.owner);
    batten_owner_release(lengths.owner);
    batten_owner_release(counts.owner);
    batten_array_release(parts[0]);
    batten_array_release(parts[1]);
    batten_array_release(both);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    batten_array *chunk = array_of("<2x1>,null,[[1],[null]]", NULL);
    batten_table *column;
    assert_ok(batten_table_new(batten_array_schema(chunk), (batten_array *[]){chunk, chunk}, 2,
                               &column, &test_error));
    fail_each_allocation(use_a_column, column);
    batten_table_release(column);
    batten_array_release(chunk);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tensors_become_rows),
        cmocka_unit_test(content_is_shared_until_the_last_view_ends),
        cmocka_unit_test(cuts_that_do_not_fit_are_refused),
        cmocka_unit_test(parts_cover_just_the_rows),
        cmocka_unit_test(rows_are_taken_and_joined),
        cmocka_unit_test(padding_fills_every_axis),
        cmocka_unit_test(a_column_is_dense_if_it_has_one_shape),
        cmocka_unit_test(buffers_are_checked),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
