#include "support/values.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/vec.h"

static const char *add_tensor(batten_builder *builder, const char *text) {
    static const float counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    int64_t shape[BATTEN_MAX_RANK];
    int32_t rank = 0;
    char *end = (char *)text;
    while (*end != '>') shape[rank++] = strtoll(end + 1, &end, 10);
    batten_builder_tensor(builder, BATTEN_DTYPE_FLOAT32, rank, shape, counting);
    return end + 1;
}

static const char *add_word(batten_builder *builder, const char *text) {
    size_t size = strcspn(text, ":,]}");
    if (text[size] == ':') {
        batten_builder_key_sized(builder, text, size++);
    } else if (*text == '\'') {
        batten_builder_string_sized(builder, text + 1, size - 2);
    } else if (*text == 'n') {
        batten_builder_null(builder);
    } else if (*text == 't' || *text == 'f') {
        batten_builder_bool(builder, *text == 't');
    } else if (memchr(text, '.', size)) {
        batten_builder_float(builder, strtod(text, NULL));
    } else if (*text == '-') {
        batten_builder_int(builder, strtoll(text, NULL, 10));
    } else {
        batten_builder_uint(builder, strtoull(text, NULL, 10));
    }
    return text + size;
}

void add_values(batten_builder *builder, const char *text) {
    while (*text) {
        if (*text == '{') batten_builder_begin_record(builder);
        if (*text == '[') batten_builder_begin_list(builder);
        if (*text == '}' || *text == ']') batten_builder_end(builder);
        if (strchr("{}[],", *text)) {
            text++;
        } else {
            text = *text == '<' ? add_tensor(builder, text) : add_word(builder, text);
        }
    }
}

batten_array *array_of(const char *text, const batten_schema *schema) {
    batten_builder *builder;
    batten_array *array;
    assert_ok(batten_builder_new(&builder, &test_error));
    add_values(builder, text);
    assert_ok(batten_builder_finish(builder, schema, &array, &test_error));
    batten_builder_free(builder);
    return array;
}

static void print_element(batten_dtype dtype, const uint8_t *element, bt_vec *text) {
    switch (dtype) {
    case BATTEN_DTYPE_BOOL: bt_vec_printf(text, "%d", *element); break;
    case BATTEN_DTYPE_INT16: bt_vec_printf(text, "%d", bt_load_i16(element)); break;
    case BATTEN_DTYPE_FLOAT32: bt_vec_printf(text, "%g", (double)bt_load_f32(element)); break;
    case BATTEN_DTYPE_FLOAT64: bt_vec_printf(text, "%g", bt_load_f64(element)); break;
    default:
        assert_int_equal(batten_dtype_size(dtype), 8);
        bt_vec_printf(text, "%" PRId64, bt_load_i64(element));
    }
}

static void print_tensor(batten_tensor *tensor, bt_vec *text) {
    int64_t size = 1;
    for (int32_t axis = 0; axis < tensor->rank; size *= tensor->shape[axis++]) {
        bt_vec_printf(text, "%s%" PRId64, axis ? "x" : "<", tensor->shape[axis]);
    }
    bt_vec_printf(text, "%s", tensor->rank ? ">" : "<>");
    for (int64_t i = 0; i < size; i++) {
        const uint8_t *element = tensor->data;
        int64_t rest = i;
        for (int32_t axis = tensor->rank; axis-- > 0; rest /= tensor->shape[axis]) {
            element += rest % tensor->shape[axis] * tensor->strides[axis];
        }
        bt_vec_printf(text, " ");
        if (tensor->mask && tensor->mask[i]) {
            bt_vec_printf(text, "null");
        } else {
            print_element(tensor->dtype, element, text);
        }
    }
    batten_owner_release(tensor->owner);
}

static void print_scalar(batten_value value, bt_vec *text) {
    batten_type type = batten_schema_type(batten_array_schema(value.array));
    batten_bytes bytes = batten_value_bytes(value);
    char decimal[BATTEN_DECIMAL_TEXT_SIZE];
    if (type == BATTEN_TYPE_BOOL) {
        bt_vec_printf(text, "%s", batten_value_bool(value) ? "true" : "false");
    } else if (type == BATTEN_TYPE_UINT64) {
        bt_vec_printf(text, "%" PRIu64, batten_value_uint(value));
    } else if (type >= BATTEN_TYPE_FLOAT16 && type <= BATTEN_TYPE_FLOAT64) {
        bt_vec_printf(text, "%.15g", batten_value_float(value));
    } else if (type >= BATTEN_TYPE_DECIMAL32 && type <= BATTEN_TYPE_DECIMAL256) {
        bt_vec_append(text, decimal, batten_value_decimal(value, decimal));
    } else if (type >= BATTEN_TYPE_FIXED_BINARY) {
        bt_vec_printf(text, "'%.*s'", (int)bytes.size, (const char *)bytes.data);
    } else {
        bt_vec_printf(text, "%" PRId64, batten_value_int(value));
    }
}

static void print_value(batten_value value, bt_vec *text);

static void print_record(batten_value value, bt_vec *text) {
    const batten_schema *schema = batten_array_schema(value.array);
    bt_vec_printf(text, "{");
    for (size_t i = 0; i < batten_schema_num_children(schema); i++) {
        bt_vec_printf(text, "%s%s:", i ? "," : "",
                      batten_schema_name(batten_schema_child(schema, i)));
        print_value(batten_value_field_at(value, i), text);
    }
    bt_vec_printf(text, "}");
}

static void print_value(batten_value value, bt_vec *text) {
    batten_tensor tensor;
    double parts[2];
    switch (batten_value_kind(value)) {
    case BATTEN_KIND_NULL: bt_vec_printf(text, "null"); break;
    case BATTEN_KIND_UUID:
    case BATTEN_KIND_SCALAR: print_scalar(value, text); break;
    case BATTEN_KIND_BFLOAT16: bt_vec_printf(text, "%g", batten_value_float(value)); break;
    case BATTEN_KIND_RECORD: print_record(value, text); break;
    case BATTEN_KIND_COMPLEX:
        assert_ok(batten_value_complex(value, parts, &test_error));
        bt_vec_printf(text, "%g%+gi", parts[0], parts[1]);
        break;
    case BATTEN_KIND_TENSOR:
        assert_ok(batten_value_tensor(value, &tensor, &test_error));
        print_tensor(&tensor, text);
        break;
    default:
        bt_vec_printf(text, "[");
        for (int64_t i = 0; i < batten_value_length(value); i++) {
            bt_vec_printf(text, "%s", i ? "," : "");
            print_value(batten_value_item(value, i), text);
        }
        bt_vec_printf(text, "]");
    }
}

static void check_text(bt_vec *text, const char *wanted, const char *file, int line) {
    char *got;
    assert_ok(bt_vec_to_text(text, &got, &test_error));
    _assert_string_equal(got, wanted, file, line);
    batten_free(got);
}

void check_values(const batten_array *array, const char *wanted, const char *file, int line) {
    bt_vec text = {0};
    for (int64_t i = 0; i < batten_array_length(array); i++) {
        bt_vec_printf(&text, "%s", i ? "," : "");
        print_value(batten_array_at(array, i), &text);
    }
    check_text(&text, wanted, file, line);
}

void check_tensor(batten_tensor *tensor, const char *wanted, const char *file, int line) {
    bt_vec text = {0};
    print_tensor(tensor, &text);
    check_text(&text, wanted, file, line);
}

void check_type(const batten_schema *schema, const char *wanted, const char *file, int line) {
    char *got;
    assert_ok(batten_schema_value_text(schema, &got, &test_error));
    _assert_string_equal(got, wanted, file, line);
    batten_free(got);
}

void fail_each_allocation(batten_status (*work)(void *context), void *context) {
    for (int64_t spared = 0;; spared++) {
        bt_fail_allocation_after(spared);
        batten_status status = work(context);
        if (!bt_fail_allocation_after(-1)) {
            assert_ok(status);
            assert_true(spared > 0);
            return;
        }
        assert_fails(status, BATTEN_NO_MEMORY, "memory");
    }
}
