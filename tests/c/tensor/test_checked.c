/* The calls that check what a C program would otherwise have to assume. */
#include <math.h>

#include "support/values.h"

static void getters_give_the_value_or_say_what_is_wrong(void **state) {
    (void)state;
    batten_array *rows = array_of("{n:-3,whole:4.0,x:0.5,big:18446744073709551615,on:true,"
                                  "name:'fc1',none:null,list:[7,8]}",
                                  NULL);
    batten_value row = batten_array_at(rows, 0), value;
    int64_t integer;
    uint64_t natural;
    double real;
    bool truth;
    batten_bytes bytes;
#define FIELD(name) batten_value_field(row, name)
    assert_ok(batten_value_get_int(FIELD("whole"), &integer, &test_error));
    assert_int_equal(integer, 4);
    assert_ok(batten_value_get_uint(FIELD("big"), &natural, &test_error));
    assert_true(natural == UINT64_MAX);
    assert_ok(batten_value_get_float(FIELD("n"), &real, &test_error));
    assert_true(real == -3);
    assert_ok(batten_value_get_bool(FIELD("on"), &truth, &test_error));
    assert_true(truth);
    assert_ok(batten_value_get_bytes(FIELD("name"), &bytes, &test_error));
    assert_int_equal(bytes.size, 3);
    assert_memory_equal(bytes.data, "fc1", 3);
    assert_ok(batten_value_get_field(row, "list", &value, &test_error));
    assert_ok(batten_value_get_item(value, 1, &value, &test_error));
    assert_int_equal(batten_value_int(value), 8);
    assert_ok(batten_value_get_field(row, "none", &value, &test_error));
    assert_true(batten_value_is_null(value));

    assert_fails(batten_value_get_int(FIELD("x"), &integer, &test_error), BATTEN_SCHEMA,
                 "field 'x': int64 cannot hold 0.5 exactly");
    assert_int_equal(integer, 0);
    assert_fails(batten_value_get_int(FIELD("big"), &integer, &test_error), BATTEN_SCHEMA, "'big'");
    assert_fails(batten_value_get_uint(FIELD("n"), &natural, &test_error), BATTEN_SCHEMA, "-3");
    assert_fails(batten_value_get_float(FIELD("big"), &real, &test_error), BATTEN_SCHEMA, "'big'");
    assert_fails(batten_value_get_float(FIELD("name"), &real, &test_error), BATTEN_SCHEMA,
                 "field 'name': string is not a float");
    assert_fails(batten_value_get_float(FIELD("none"), &real, &test_error), BATTEN_SCHEMA,
                 "field 'none': a null");
    assert_fails(batten_value_get_float(FIELD("lost"), &real, &test_error), BATTEN_NOT_FOUND, "");
    assert_fails(batten_value_get_bool(FIELD("n"), &truth, &test_error), BATTEN_SCHEMA, "a bool");
    assert_fails(batten_value_get_bytes(FIELD("n"), &bytes, &test_error), BATTEN_SCHEMA, "text");
    assert_fails(batten_value_get_field(row, "lost", &value, &test_error), BATTEN_NOT_FOUND,
                 "'lost'");
    assert_fails(batten_value_get_field(FIELD("n"), "a", &value, &test_error), BATTEN_SCHEMA,
                 "not a record");
    assert_fails(batten_value_get_item(FIELD("list"), 2, &value, &test_error), BATTEN_OUT_OF_RANGE,
                 "no item 2 of 2");
    assert_fails(batten_value_get_item(row, 0, &value, &test_error), BATTEN_SCHEMA, "not a list");
    batten_array_release(rows);
}

static void a_time_is_an_integer_and_no_float(void **state) {
    (void)state;
    batten_builder *builder;
    batten_array *times;
    assert_ok(batten_builder_new(&builder, &test_error));
    batten_builder_duration(builder, 90, BATTEN_SECONDS);
    assert_ok(batten_builder_finish(builder, NULL, &times, &test_error));
    int64_t count;
    double real;
    assert_ok(batten_value_get_int(batten_array_at(times, 0), &count, &test_error));
    assert_int_equal(count, 90);
    assert_fails(batten_value_get_float(batten_array_at(times, 0), &real, &test_error),
                 BATTEN_SCHEMA, "not a float");
    batten_array_release(times);
    batten_builder_free(builder);
}

static void a_copied_tensor_keeps_the_values_that_it_was_given(void **state) {
    (void)state;
    batten_builder *builder;
    batten_array *array;
    assert_ok(batten_builder_new(&builder, &test_error));
    for (float scratch[2] = {0, 1}; scratch[0] < 3; scratch[0]++)
        batten_builder_tensor_copy(builder, BATTEN_DTYPE_FLOAT32, 2, (int64_t[]){1, 2}, scratch);
    batten_builder_tensor_copy(builder, BATTEN_DTYPE_FLOAT32, 2, (int64_t[]){0, 2}, NULL);
    assert_ok(batten_builder_finish(builder, NULL, &array, &test_error));
    assert_values(array, "<1x2> 0 1,<1x2> 1 1,<1x2> 2 1,<0x2>");
    batten_array_release(array);

    batten_builder_tensor_copy(builder, BATTEN_DTYPE_INT8, 0, NULL, &(int8_t){5});
    assert_ok(batten_builder_finish(builder, NULL, &array, &test_error));
    assert_values(array, "5");
    batten_array_release(array);

    batten_builder_tensor_copy(builder, BATTEN_DTYPE_INT8, 1, (int64_t[]){-1}, "");
    assert_fails(batten_builder_check(builder, &test_error), BATTEN_INVALID, "shape");
    batten_builder_free(builder);
}

static void elements_are_lent_only_as_what_they_are(void **state) {
    (void)state;
    static const float numbers[] = {0, 1, 2, 3, 4, 5};
    batten_tensor matrix = {BATTEN_DTYPE_FLOAT32, 2, .data = numbers, .shape = {2, 3},
                            .strides = {12, 4}};
    batten_tensor transposed = {BATTEN_DTYPE_FLOAT32, 2, .data = numbers, .shape = {3, 2},
                                .strides = {4, 12}};
    const void *found;
    assert_int_equal(batten_tensor_size(&matrix), 6);
    assert_ok(batten_tensor_get_elements(&matrix, BATTEN_DTYPE_FLOAT32, &found, &test_error));
    assert_ptr_equal(found, numbers);
    assert_fails(batten_tensor_get_elements(&matrix, BATTEN_DTYPE_FLOAT64, &found, &test_error),
                 BATTEN_SCHEMA, "holds float32, not float64");
    assert_null(found);
    assert_fails(batten_tensor_get_elements(&transposed, BATTEN_DTYPE_FLOAT32, &found, &test_error),
                 BATTEN_SCHEMA, "C order");
    matrix.mask = (const uint8_t[]){0, 0, 1, 0, 0, 0};
    assert_fails(batten_tensor_get_elements(&matrix, BATTEN_DTYPE_FLOAT32, &found, &test_error),
                 BATTEN_SCHEMA, "nulls");

    int16_t copy[6];
    assert_ok(batten_tensor_copy(&transposed, BATTEN_DTYPE_INT16, NULL, copy, 6, &test_error));
    assert_memory_equal(copy, ((int16_t[]){0, 3, 1, 4, 2, 5}), sizeof copy);
}

/* Copies a column of three values as float32. */
static batten_status copy_floats(const char *values, const float *fill, float out[3]) {
    batten_array *array = array_of(values, NULL);
    batten_tensor tensor;
    assert_ok(batten_array_to_tensor(array, NULL, &tensor, &test_error));
    batten_array_release(array);
    batten_status status =
        batten_tensor_copy(&tensor, BATTEN_DTYPE_FLOAT32, fill, out, 3, &test_error);
    batten_owner_release(tensor.owner);
    return status;
}

static void a_copy_rounds_floats_and_changes_nothing_else(void **state) {
    (void)state;
    float out[3];
    assert_ok(copy_floats("0.1,null,3", &(float){NAN}, out));
    assert_true(out[0] == 0.1F && isnan(out[1]) && out[2] == 3);
    assert_ok(copy_floats("true,false,true", NULL, out));
    assert_memory_equal(out, ((float[]){1, 0, 1}), sizeof out);
    assert_fails(copy_floats("1,null", NULL, out), BATTEN_SCHEMA, "nulls");
    assert_fails(copy_floats("1,16777217", NULL, out), BATTEN_SCHEMA, "element 1");
    assert_fails(copy_floats("1.0e300", NULL, out), BATTEN_SCHEMA, "element 0");
    assert_fails(copy_floats("1,2,3,4", NULL, out), BATTEN_INVALID, "room for 3");
    batten_tensor complex = {BATTEN_DTYPE_COMPLEX64, .data = out};
    assert_fails(batten_tensor_copy(&complex, BATTEN_DTYPE_FLOAT32, NULL, out, 3, &test_error),
                 BATTEN_SCHEMA, "cannot be copied as float32");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(getters_give_the_value_or_say_what_is_wrong),
        cmocka_unit_test(a_time_is_an_integer_and_no_float),
        cmocka_unit_test(a_copied_tensor_keeps_the_values_that_it_was_given),
        cmocka_unit_test(elements_are_lent_only_as_what_they_are),
        cmocka_unit_test(a_copy_rounds_floats_and_changes_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
