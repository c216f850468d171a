/* The record builder, and reading its values back. */
#include "builder/builder.h"
#include "support/values.h"

static int new_builder(void **state) {
    return batten_builder_new((batten_builder **)state, NULL) != BATTEN_OK;
}

static int free_builder(void **state) {
    batten_builder_free(*state);
    return 0;
}

static void expect(batten_builder *builder, const char *type, const char *values) {
    batten_array *array;
    assert_ok(batten_builder_finish(builder, NULL, &array, &test_error));
    assert_type(batten_array_schema(array), type);
    assert_values(array, values);
    batten_array_release(array);
}

static void expect_failure(batten_builder *builder, batten_status status, const char *words) {
    batten_array *array;
    assert_fails(batten_builder_finish(builder, NULL, &array, &test_error), status, words);
    assert_null(array);
}

static void types_are_inferred(void **state) {
    static const char *const cases[][3] = {
        {"1,0.5,null", "float64", "1,0.5,null"},
        {"1,18446744073709551615", "uint64", "1,18446744073709551615"},
        {"[],null,[[true]]", "list<list<bool>>", "[],null,[[true]]"},
        {"{},{a:'x'},{b:{}}", "struct<a: string, b: struct<>>",
         "{a:null,b:null},{a:'x',b:null},{a:null,b:{}}"},
        {"<2>,[0.5],[]", "list<float32>", "[0,1],[0.5],[]"},
        {"<2>,[0.1]", "list<float64>", "[0,1],[0.1]"},
        {"<2x2>,null,<0x3>,<1>,[[7],[8]]", "tensor<float32>",
         "<2x2> 0 1 2 3,null,<0x3>,<1> 0,<2x1> 7 8"},
        {"[<1x1>,<1x2>]", "list<tensor<float32>>", "[<1x1> 0,<1x2> 0 1]"},
        {"[<1>,<2>]", "list<list<float32>>", "[[0],[0,1]]"},
        {"[{data:[1],shape:[9]}]", "list<struct<data: list<int64>, shape: list<int64>>>",
         "[{data:[1],shape:[9]}]"},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        add_values(*state, cases[i][0]);
        expect(*state, cases[i][1], cases[i][2]);
    }
}

static void misfits_name_their_field(void **state) {
    static const char *const cases[][2] = {
        {"{a:{b:[9007199254740993,0.5]}}", "field 'a.b': 9007199254740993 does not fit float64"},
        {"{a:1},{a:true}", "field 'a': holds int64, and cannot take a bool"},
        {"{a:[]},{a:{}}", "field 'a': mixes lists"},
        {"{a:{}},{a:1}", "field 'a': mixes records"},
        {"{a:<1x1>},{a:'x'}", "field 'a': mixes tensors"},
        {"{a:<1x1>},{a:[[1],[]]}", "field 'a': holds tensors, and cannot take uneven lists"},
        {"{a:1,a:2}", "field 'a': is given twice"},
        {"{a:{b:'\xff'}}", "field 'a.b': a string is not UTF-8"},
        {"{a:{\xff:1}}", "field 'a': a key is not UTF-8"},
    };
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        add_values(*state, cases[i][0]);
        expect_failure(*state, BATTEN_SCHEMA, cases[i][1]);
    }
}

static void misuse_is_an_error(void **state) {
    static const char *const cases[] = {"{1}", "{a:}", "{a:b:1}", "a:1", "}", "{a:[", "<-1x2>"};
    for (size_t i = 0; i < BT_COUNT_OF(cases); i++) {
        add_values(*state, cases[i]);
        expect_failure(*state, BATTEN_INVALID, "");
    }
    for (int i = 0; i < 10000; i++) batten_builder_begin_list(*state);
    expect_failure(*state, BATTEN_LIMIT, "nested");
    batten_builder_tensor(*state, BATTEN_DTYPE_INT8, BATTEN_MAX_RANK + 1, NULL, NULL);
    expect_failure(*state, BATTEN_LIMIT, "33 dimensions");
    batten_builder_scalar(*state, (batten_dtype)99, "");
    expect_failure(*state, BATTEN_INVALID, "no dtype 99");
}

static void an_unfinished_record_can_be_dropped(void **state) {
    add_values(*state, "{a:1},{a:2,late:['\xff'");
    assert_fails(batten_builder_check(*state, &test_error), BATTEN_SCHEMA, "'late'");
    batten_builder_drop_unfinished(*state);
    add_values(*state, "{a:3}");
    assert_int_equal(batten_builder_num_records(*state), 2);
    expect(*state, "struct<a: int64>", "{a:1},{a:3}");
    assert_int_equal(batten_builder_size(*state), 0);
}

static void decimals_are_exact(void **state) {
    static const char *const texts[] = {"-12.50", ".001", "+12E+3", "0e-2", "-0.000"};
    for (size_t i = 0; i < BT_COUNT_OF(texts); i++) {
        batten_builder_decimal(*state, texts[i], strlen(texts[i]));
    }
    batten_builder_int(*state, INT64_MIN);
    expect(*state, "decimal128(38, 3)",
           "-12.500,0.001,12000.000,0.000,0.000,-9223372036854775808.000");
    static const char *const wrong[] = {"", "-", "NaN", "1e", "1.2.3", "1e99999999999", "1e77"};
    for (size_t i = 0; i < BT_COUNT_OF(wrong); i++) {
        batten_builder_decimal(*state, wrong[i], strlen(wrong[i]));
        expect_failure(*state, BATTEN_SCHEMA, "decimal");
    }
}

static void scalars_keep_their_width(void **state) {
    batten_builder_scalar(*state, BATTEN_DTYPE_BFLOAT16, &(uint16_t){0x3FC0});
    batten_builder_int(*state, 256);
    expect(*state, "bfloat16", "1.5,256");
    batten_builder_scalar(*state, BATTEN_DTYPE_BFLOAT16, &(uint16_t){0x3FC0});
    batten_builder_scalar(*state, BATTEN_DTYPE_FLOAT16, &(uint16_t){0x8001});
    expect(*state, "float32", "1.5,-5.96046447753906e-08");
    batten_builder_scalar(*state, BATTEN_DTYPE_COMPLEX64, (float[]){1, -2});
    batten_builder_null(*state);
    batten_builder_scalar(*state, BATTEN_DTYPE_COMPLEX128, (double[]){3, 4});
    expect(*state, "complex128", "1-2i,null,3+4i");
    batten_builder_scalar(*state, BATTEN_DTYPE_COMPLEX64, (float[]){1, -2});
    add_values(*state, "2,null");
    expect(*state, "complex64", "1-2i,2+0i,null");
    batten_builder_scalar(*state, BATTEN_DTYPE_COMPLEX64, (float[]){1, -2});
    add_values(*state, "0.1");
    expect(*state, "complex128", "1-2i,0.1+0i");
    batten_builder_duration(*state, 2, BATTEN_SECONDS);
    batten_builder_duration(*state, 3, BATTEN_MILLISECONDS);
    batten_builder_duration(*state, 4000, BATTEN_MICROSECONDS);
    expect(*state, "duration[ms]", "2000,3,4");
}

static void any_strides_and_byte_order_are_taken(void **state) {
    _Alignas(2) static const uint8_t bytes[] = {9, 0, 1, 0, 2, 0, 3, 0, 4};
    batten_tensor tensor = {.dtype = BATTEN_DTYPE_INT16,
                            .rank = 2,
                            .byte_swapped = true,
                            .data = bytes + 3,
                            .mask = (const uint8_t[]){0, 0, 0, 1},
                            .shape = {2, 2},
                            .strides = {-2, 4}};
    batten_builder_strided(*state, &tensor);
    expect(*state, "tensor<int16>", "<2x2> 2 4 1 null");
}

static const void *first_element(const batten_array *rows) {
    batten_tensor tensor;
    assert_ok(batten_value_tensor(batten_value_field(batten_array_at(rows, 0), "w"), &tensor,
                                  &test_error));
    batten_owner_release(tensor.owner);
    return tensor.data;
}

static void a_lone_tensor_is_copied_only_if_it_may_not_be_borrowed(void **state) {
    static const double weights[4] = {1, 2, 3, 4};
    for (int may_borrow = 0; may_borrow < 2; may_borrow++) {
        add_values(*state, "{w:");
        batten_builder_tensor(*state, BATTEN_DTYPE_FLOAT64, 2, (int64_t[]){2, 2}, weights);
        batten_builder_end(*state);
        batten_array *rows;
        assert_ok(bt_builder_finish(*state, (bt_finish_options){.may_borrow = may_borrow}, &rows,
                                    &test_error));
        assert_int_equal(first_element(rows) == weights, may_borrow);
        assert_values(rows, "{w:<2x2> 1 2 3 4}");
        batten_array_release(rows);
    }
}

static void columns_and_records_mix(void **state) {
    batten_array *words = array_of("'a','b'", NULL), *rows = array_of("{n:0.5},{n:0.1}", NULL);
    batten_builder_begin_columns(*state);
    add_values(*state, "n:<2>,t:<2x1x2>,s:");
    batten_builder_list(*state, words);
    batten_builder_end(*state);
    batten_builder_values(*state, rows, 1, 1);
    add_values(*state, "{s:'c'}");
    assert_int_equal(batten_builder_num_records(*state), 4);
    expect(*state, "struct<n: float64, t: tensor<float32>, s: string>",
           "{n:0,t:<1x2> 0 1,s:'a'},{n:1,t:<1x2> 2 3,s:'b'},{n:0.1,t:null,s:null},"
           "{n:null,t:null,s:'c'}");
    batten_array_release(words);
    batten_array_release(rows);
}

static void maps_take_records_and_pairs(void **state) {
    batten_builder_begin_map(*state);
    add_values(*state, "'a',1]{b:2},[['c',0.5]],null,[]");
    expect(*state, "map<string, float64>",
           "[{key:'a',value:1}],[{key:'b',value:2}],[{key:'c',value:0.5}],null,[]");
}

static void what_is_not_there_reads_as_null(void **state) {
    (void)state;
    batten_array *rows = array_of("{a:[1],s:'x'}", NULL);
    batten_value row = batten_array_at(rows, 0), list = batten_value_field(row, "a");
    batten_value absent[] = {batten_array_at(rows, 1),     batten_array_at(rows, -1),
                             batten_value_field(row, "b"), batten_value_field(list, "item"),
                             batten_value_item(list, 1),   batten_value_item(row, 0),
                             batten_value_field_at(row, 2)};
    batten_tensor tensor;
    for (size_t i = 0; i < BT_COUNT_OF(absent); i++) {
        assert_true(batten_value_is_null(batten_value_field(absent[i], "a")));
        assert_int_equal(batten_value_int(absent[i]) + batten_value_length(absent[i]), 0);
        assert_fails(batten_value_tensor(absent[i], &tensor, &test_error), BATTEN_SCHEMA, "null");
    }
    assert_int_equal(batten_value_int(batten_value_field(row, "s")), 0);
    assert_fails(batten_value_tensor(batten_value_field(row, "s"), &tensor, &test_error),
                 BATTEN_SCHEMA, "field 's': string is not a tensor");
    batten_array_release(rows);
}

static void a_schema_reads_as_its_values_do(void **state) {
    (void)state;
    batten_array *rows = array_of("{n:1,net:{w:<1x1>,\x1b\xc2\x9b:{}}}", NULL);
    char *text;
    assert_ok(batten_schema_text(batten_array_schema(rows), &text, &test_error));
    assert_string_equal(text, "n: int64\nnet:\n  w: tensor<float32>\n  \\x1b\\x9b: struct<>");
    batten_free(text);
    batten_array_release(rows);
}

static void constructors_make_what_inference_does(void **state) {
    (void)state;
    batten_schema *fields[4], *record;
    assert_ok(batten_schema_of_type(BATTEN_TYPE_STRING, &fields[0], &test_error));
    assert_ok(batten_schema_of_tensor(BATTEN_DTYPE_FLOAT32, &fields[1], &test_error));
    assert_ok(batten_schema_of_dtype(BATTEN_DTYPE_INT64, &fields[2], &test_error));
    assert_ok(batten_schema_of_list(fields[2], false, &fields[3], &test_error));
    assert_ok(batten_schema_of_record((const char *[]){"s", "t", "n", "l"}, fields, 4, &record,
                                      &test_error));
    batten_array *rows = array_of("{s:'x',t:<1x1>,n:1,l:[1]}", NULL);
    assert_true(batten_schema_equals(batten_array_schema(rows), record));
    batten_array_release(rows);
    batten_schema_release(record);
    for (size_t i = 0; i < BT_COUNT_OF(fields); i++) batten_schema_release(fields[i]);
    assert_fails(batten_schema_of_type(BATTEN_TYPE_LIST, &record, &test_error), BATTEN_INVALID, "");
    assert_fails(
        batten_schema_of_time(BATTEN_TYPE_TIME32, BATTEN_NANOSECONDS, NULL, &record, &test_error),
        BATTEN_INVALID, "");
}

static batten_status build_a_bit_of_everything(void *unused) {
    (void)unused;
    batten_builder *builder;
    BT_TRY(batten_builder_new(&builder, &test_error));
    add_values(builder, "{a:1,l:[],t:<2x2>,r:[{data:[1],shape:[1]}]},{a:0.5,l:<3>,t:[0.1],z:");
    batten_builder_scalar(builder, BATTEN_DTYPE_COMPLEX64, (float[]){1, 2});
    batten_builder_timestamp(batten_builder_key(builder, "when"), 1, BATTEN_SECONDS, "UTC");
    batten_builder_tensor(batten_builder_key(builder, "days"), BATTEN_DTYPE_DATETIME_DAYS, 1,
                          (int64_t[]){2}, (int64_t[]){1, INT64_MIN});
    batten_builder_begin_map(batten_builder_key(builder, "m"));
    add_values(builder, "1,'a']}");
    batten_array *rows;
    batten_status status = batten_builder_finish(builder, NULL, &rows, &test_error);
    batten_array_release(rows);
    batten_builder_free(builder);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    fail_each_allocation(build_a_bit_of_everything, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_are_inferred),
        cmocka_unit_test(misfits_name_their_field),
        cmocka_unit_test(misuse_is_an_error),
        cmocka_unit_test(an_unfinished_record_can_be_dropped),
        cmocka_unit_test(decimals_are_exact),
        cmocka_unit_test(scalars_keep_their_width),
        cmocka_unit_test(any_strides_and_byte_order_are_taken),
        cmocka_unit_test(a_lone_tensor_is_copied_only_if_it_may_not_be_borrowed),
        cmocka_unit_test(columns_and_records_mix),
        cmocka_unit_test(maps_take_records_and_pairs),
        cmocka_unit_test(what_is_not_there_reads_as_null),
        cmocka_unit_test(a_schema_reads_as_its_values_do),
        cmocka_unit_test(constructors_make_what_inference_does),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, new_builder, free_builder);
}
