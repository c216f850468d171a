/* States through the C interface. */
#include "base/bytes.h"
#include "base/memory.h"
#include "batten/state.h"
#include "support/check.h"

static const float numbers[] = {0, 1, 2, 3, 4, 5};
static const batten_tensor matrix = {BATTEN_DTYPE_FLOAT32, 2, .data = numbers, .shape = {2, 3},
                                     .strides = {12, 4}};
static const batten_tensor reversed = {BATTEN_DTYPE_FLOAT32, 1, .data = numbers + 4, .shape = {2},
                                       .strides = {-12}};
static const batten_state pair[] = {{BATTEN_STATE_TENSOR, "mine", .tensor = &reversed},
                                    {BATTEN_STATE_BYTES, .bytes = {(const uint8_t *)"a\0", 2}}};
static const batten_state entries[] = {
    {BATTEN_STATE_INT, .integer = 7},
    {BATTEN_STATE_TUPLE, .items = pair, .count = 2},
    {BATTEN_STATE_STRING, .bytes = {(const uint8_t *)"7", 1}},
    {BATTEN_STATE_TENSOR, .tensor = &matrix},
};
static const batten_state tree = {BATTEN_STATE_DICT, .items = entries, .count = 4};

static batten_status round_trip(const batten_state *given, batten_state **out) {
    batten_builder *builder;
    batten_array *rows;
    batten_status status = batten_builder_new(&builder, &test_error);
    if (status != BATTEN_OK) return status;
    batten_builder_state(builder, given, SIZE_MAX);
    status = batten_builder_finish(builder, NULL, &rows, &test_error);
    batten_builder_free(builder);
    if (status == BATTEN_OK)
        status = batten_value_state(batten_array_at(rows, 0), out, &test_error);
    batten_array_release(rows);
    return status;
}

static void a_tree_comes_back_whichever_allocation_failed_before(void **state) {
    (void)state;
    batten_state *found = NULL;
    for (int64_t count = 0; !found; count++) {
        bt_fail_allocation_after(count);
        batten_status status = round_trip(&tree, &found);
        assert_int_equal(status, bt_fail_allocation_after(-1) ? BATTEN_NO_MEMORY : BATTEN_OK);
    }
    assert_int_equal(found->count, 4);
    assert_int_equal(found->items[0].integer, 7);
    const batten_state *tuple = found->items[1].items;
    assert_string_equal(tuple[0].label, "mine");
    assert_true(bt_bytes_equal(tuple[1].bytes, pair[1].bytes));
    batten_tensor whole = *found->items[3].tensor;
    assert_ptr_equal(tuple[0].tensor->data, (const float *)whole.data + 4);
    assert_int_equal(tuple[0].tensor->strides[0], -12);

    batten_owner_retain(whole.owner);
    batten_state_free(found);
    assert_ptr_not_equal(whole.data, numbers);
    assert_memory_equal(whole.data, numbers, sizeof numbers);
    batten_owner_release(whole.owner);
}

static void a_tree_that_breaks_the_rules_is_refused(void **state) {
    (void)state;
    batten_state *found, loop = {BATTEN_STATE_LIST, .items = &loop, .count = 1};
    assert_fails(round_trip(&loop, &found), BATTEN_LIMIT, "holds itself");
    batten_state dict = {BATTEN_STATE_DICT, .items = entries, .count = 3};
    assert_fails(round_trip(&dict, &found), BATTEN_SCHEMA, "has no value");
    dict = (batten_state){BATTEN_STATE_DICT, .items = entries + 1, .count = 2};
    assert_fails(round_trip(&dict, &found), BATTEN_SCHEMA, "neither text nor an integer");
    batten_state text = {BATTEN_STATE_STRING, .bytes = bt_text("\xff")};
    assert_fails(round_trip(&text, &found), BATTEN_SCHEMA, "not UTF-8");
    assert_fails(batten_value_state((batten_value){0}, &found, &test_error), BATTEN_SCHEMA,
                 "not a state");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_comes_back_whichever_allocation_failed_before),
        cmocka_unit_test(a_tree_that_breaks_the_rules_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
