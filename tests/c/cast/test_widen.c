/* Widening schemas, and casting arrays to them. */
#include <math.h>

#include "array/validate.h"
#include "cast/widen.h"
#include "scalar/number.h"
#include "support/values.h"

/* Takes the plan's child over, if it has one. */
static batten_schema *field(batten_schema plan, batten_schema *child) {
    plan.nullable = true;
    plan.children = &child;
    plan.child_count = child != NULL;
    batten_schema *made;
    assert_ok(bt_schema_new(&plan, &made, &test_error));
    batten_schema_release(child);
    return made;
}

static batten_schema *plain(batten_type type) {
    return field((batten_schema){.type = type}, NULL);
}

static batten_schema *list(batten_type type, int32_t size, batten_schema *item) {
    return field((batten_schema){.type = type, .fixed_size = size}, item);
}

static batten_schema *dictionary(batten_type index, batten_type values) {
    return field((batten_schema){.type = BATTEN_TYPE_DICTIONARY, .index_type = index},
                 plain(values));
}

static batten_schema *run_ends(batten_type values) {
    batten_schema *children[2] = {NULL, plain(values)}, *made;
    assert_ok(bt_field_of_element(BATTEN_DTYPE_INT16, &children[0], &test_error));
    batten_schema plan = {
        .type = BATTEN_TYPE_RUN_END, .nullable = true, .children = children, .child_count = 2};
    assert_ok(bt_schema_new(&plan, &made, &test_error));
    batten_schema_release(children[0]);
    batten_schema_release(children[1]);
    return made;
}

static batten_schema *canonical_tensor(const char *parameters) {
    batten_key_value pairs[] = {
        {bt_text(BT_EXTENSION_NAME_KEY), bt_text("arrow.fixed_shape_tensor")},
        {bt_text(BT_EXTENSION_METADATA_KEY), bt_text(parameters)}};
    batten_schema plan = {
        .type = BATTEN_TYPE_FIXED_LIST, .fixed_size = 6, .metadata = pairs, .metadata_count = 2};
    return field(plan, plain(BATTEN_TYPE_FLOAT64));
}

static void numbers_widen_alike_in_any_order(void **state) {
    (void)state;
    for (batten_dtype a = BATTEN_DTYPE_INT8; a <= BATTEN_DTYPE_BFLOAT16; a++) {
        for (batten_dtype b = BATTEN_DTYPE_INT8; b <= BATTEN_DTYPE_BFLOAT16; b++) {
            assert_int_equal(bt_wider_number(a, b), bt_wider_number(b, a));
            for (batten_dtype c = BATTEN_DTYPE_INT8; c <= BATTEN_DTYPE_BFLOAT16; c++) {
                assert_int_equal(bt_wider_number(bt_wider_number(a, b), c),
                                 bt_wider_number(a, bt_wider_number(b, c)));
            }
        }
    }
}

static void every_16_bit_float_survives_a_double(void **state) {
    (void)state;
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        uint8_t element[2], back[2];
        bt_store_u16(element, (uint16_t)bits);
        double brain = bt_number_load(BATTEN_DTYPE_BFLOAT16, element).real;
        if (!isnan(brain)) assert_true(brain == (double)bt_load_f32(&(uint32_t){bits << 16}));
        for (int i = 0; i < 2; i++) {
            batten_dtype dtype = i ? BATTEN_DTYPE_FLOAT16 : BATTEN_DTYPE_BFLOAT16;
            bt_number number = bt_number_load(dtype, element);
            assert_true(bt_number_store(number, dtype, BT_EXACT, back));
            if (!isnan(number.real)) assert_memory_equal(element, back, 2);
        }
    }
}

typedef struct conversion {
    const batten_array *array;
    const batten_schema *target;
} conversion;

static batten_status widen_and_cast(void *context) {
    const conversion *job = context;
    batten_schema *wider;
    BT_TRY(bt_schema_widen_for(job->target, NULL, job->array, &wider, &test_error));
    batten_array *converted;
    batten_status status = bt_array_cast(job->array, wider, BT_EXACT, &converted, &test_error);
    batten_array_release(converted);
    batten_schema_release(wider);
    return status;
}

/* Converts from each layout to each, without the first value so as to have an offset. */
static void check_layouts(const char *values, const char *rest, batten_schema **types,
                          size_t count) {
    for (size_t from = 0; from < count; from++) {
        batten_array *whole = array_of(values, types[from]), *array, *converted;
        assert_ok(batten_array_slice(whole, 1, whole->length - 1, &array, &test_error));
        for (size_t to = 0; to < count; to++) {
            assert_ok(bt_array_cast(array, types[to], BT_EXACT, &converted, &test_error));
            assert_ptr_equal(converted->schema, types[to]);
            assert_ok(bt_array_validate(converted, (bt_span){0, converted->length}, &test_error));
            assert_values(converted, rest);
            batten_array_release(converted);
            if (to != from) fail_each_allocation(widen_and_cast, &(conversion){array, types[to]});
        }
        batten_array_release(array);
        batten_array_release(whole);
    }
    for (size_t i = 0; i < count; i++) batten_schema_release(types[i]);
}

static void text_converts_among_its_layouts(void **state) {
    (void)state;
    batten_schema *types[] = {plain(BATTEN_TYPE_STRING),
                              plain(BATTEN_TYPE_LARGE_STRING),
                              plain(BATTEN_TYPE_STRING_VIEW),
                              dictionary(BATTEN_TYPE_INT8, BATTEN_TYPE_STRING),
                              dictionary(BATTEN_TYPE_UINT32, BATTEN_TYPE_STRING_VIEW),
                              run_ends(BATTEN_TYPE_LARGE_STRING)};
    check_layouts("'a','more than twelve bytes',null,'','a'",
                  "'more than twelve bytes',null,'','a'", types, BT_COUNT_OF(types));
}

static void lists_convert_among_their_layouts(void **state) {
    (void)state;
    batten_schema *types[] = {list(BATTEN_TYPE_LIST, 0, plain(BATTEN_TYPE_INT8)),
                              list(BATTEN_TYPE_LARGE_LIST, 0, plain(BATTEN_TYPE_FLOAT16)),
                              list(BATTEN_TYPE_LIST_VIEW, 0, plain(BATTEN_TYPE_UINT64)),
                              list(BATTEN_TYPE_LARGE_LIST_VIEW, 0, plain(BATTEN_TYPE_INT8)),
                              list(BATTEN_TYPE_FIXED_LIST, 2, plain(BATTEN_TYPE_FLOAT64))};
    check_layouts("[1,2],[3,null],null,[5,6]", "[3,null],null,[5,6]", types, BT_COUNT_OF(types));
}

static void tensors_convert_among_their_types(void **state) {
    (void)state;
    batten_schema *types[] = {NULL, canonical_tensor("{\"shape\":[2,3]}"),
                              canonical_tensor("{\"shape\":[3,2],\"permutation\":[1,0]}")};
    assert_ok(batten_schema_of_tensor(BATTEN_DTYPE_FLOAT32, &types[0], &test_error));
    check_layouts("<2x3>,null,<2x3>", "null,<2x3> 0 1 2 3 4 5", types, BT_COUNT_OF(types));
}

static void decimals_convert_among_their_widths(void **state) {
    (void)state;
    batten_schema *types[] = {
        field((batten_schema){.type = BATTEN_TYPE_DECIMAL32, .precision = 9, .scale = 1}, NULL),
        field((batten_schema){.type = BATTEN_TYPE_DECIMAL64, .precision = 18, .scale = 1}, NULL),
        field((batten_schema){.type = BATTEN_TYPE_DECIMAL256, .precision = 76, .scale = 1}, NULL)};
    check_layouts("1,-99999999,null,0", "-99999999.0,null,0.0", types, BT_COUNT_OF(types));
}

static void records_widen_field_by_field(void **state) {
    (void)state;
    batten_array *old = array_of("{a:1,r:{l:[]},gone:'x'}", NULL), *converted;
    batten_array *incoming = array_of("{r:{t:<1x1>,l:[true]},a:0.5}", NULL);
    batten_schema *wider, *again;
    assert_ok(bt_schema_widen(old->schema, incoming->schema, &wider, &test_error));
    assert_type(wider,
                "struct<a: float64, r: struct<l: list<bool>, t: tensor<float32>>, gone: string>");
    assert_ok(bt_array_cast(old, wider, BT_EXACT, &converted, &test_error));
    assert_values(converted, "{a:1,r:{l:[],t:null},gone:'x'}");
    assert_ok(bt_schema_widen(wider, old->schema, &again, &test_error));
    assert_ptr_equal(again, wider);
    fail_each_allocation(widen_and_cast, &(conversion){incoming, old->schema});
    batten_array_release(converted);
    assert_fails(bt_array_cast(incoming, old->schema, BT_ROUND_FLOATS, &converted, &test_error),
                 BATTEN_SCHEMA, "field 'a': the float64 value 0.5 does not fit int64");
    batten_schema_release(again);
    batten_schema_release(wider);
    batten_array_release(incoming);
    batten_array_release(old);
}

static void an_equal_type_passes_through(void **state) {
    (void)state;
    batten_array *array = array_of("{a:[1]}", NULL), *converted;
    assert_ok(bt_array_cast(array, array->schema, BT_EXACT, &converted, &test_error));
    assert_ptr_equal(converted, array);
    batten_array_release(converted);
    batten_array_release(array);
}

static void a_dictionary_never_wraps_its_indices(void **state) {
    (void)state;
    int16_t values[129];
    for (int16_t i = 0; i < 129; i++) values[i] = i;
    batten_tensor tensor = {BATTEN_DTYPE_INT16, 1, .data = values, .shape = {129}, .strides = {2}};
    batten_array *array, *converted;
    assert_ok(batten_array_from_tensor(&tensor, NULL, NULL, &array, &test_error));
    batten_schema *narrow = dictionary(BATTEN_TYPE_INT8, BATTEN_TYPE_INT16);
    assert_fails(bt_array_cast(array, narrow, BT_EXACT, &converted, &test_error), BATTEN_LIMIT,
                 "int8");
    assert_ok(widen_and_cast(&(conversion){array, narrow}));
    batten_schema_release(narrow);
    batten_array_release(array);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_widen_alike_in_any_order),
        cmocka_unit_test(every_16_bit_float_survives_a_double),
        cmocka_unit_test(text_converts_among_its_layouts),
        cmocka_unit_test(lists_convert_among_their_layouts),
        cmocka_unit_test(tensors_convert_among_their_types),
        cmocka_unit_test(decimals_convert_among_their_widths),
        cmocka_unit_test(records_widen_field_by_field),
        cmocka_unit_test(an_equal_type_passes_through),
        cmocka_unit_test(a_dictionary_never_wraps_its_indices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
