/* Reading every value, so that the sanitizers see any that lies outside its buffer. */
#include <stdio.h>
#include <stdlib.h>

#include "array/stream.h"
#include "array/validate.h"
#include "batten/json.h"
#include "support/exercise.h"

/* Nulls, runs and shared views let a few bytes hold any number of values. */
enum { MAX_VALUES = 2000, MAX_VALUES_TO_CONVERT = 300, MAX_BATCHES = 16, BYTES_PER_VALUE = 256 };

batten_error fuzz_error;
bool fuzz_may_lack_memory;

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): AddressSanitizer's interface. */
void *__asan_region_is_poisoned(void *start, size_t size);
const char *__asan_default_options(void);

const char *__asan_default_options(void) {
    return "allocator_may_return_null=1:max_allocation_size_mb=64:quarantine_size_mb=16:"
           "malloc_context_size=8";
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

void fuzz_finding(const char *what, const char *file, int line) {
    (void)fprintf(stderr, "ERROR: %s:%d: %s\nThe last message: %s\n", file, line, what,
                  fuzz_error.message);
    abort();
}

bool succeeds_on(const char *path, batten_status status) {
    if (status == BATTEN_OK) return true;
    REQUIRE(fuzz_error.status == status && fuzz_error.message[0]);
    REQUIRE(status == BATTEN_NO_MEMORY ? fuzz_may_lack_memory : !!strstr(fuzz_error.message, path));
    fuzz_error.status = BATTEN_OK;
    return false;
}

bool succeeds(batten_status status) {
    return succeeds_on("", status);
}

static void touch_bytes(batten_bytes bytes, int64_t *budget) {
    REQUIRE(bytes.size == 0 || !__asan_region_is_poisoned((void *)bytes.data, bytes.size));
    *budget -= (int64_t)(bytes.size / BYTES_PER_VALUE);
}

static void touch_value(batten_value value, int64_t *budget) {
    --*budget;
    if (batten_value_is_null(value)) return;
    const batten_schema *schema = value.array->schema;
    if (schema->type == BATTEN_TYPE_STRUCT) {
        for (size_t i = 0; i < schema->child_count && *budget > 0; i++) {
            touch_value(batten_value_field_at(value, i), budget);
        }
    } else if (schema->child_count > 0) {
        for (int64_t i = 0, count = batten_value_length(value); i < count && *budget > 0; i++) {
            touch_value(batten_value_item(value, i), budget);
        }
    } else if (schema->type == BATTEN_TYPE_BOOL) {
        (void)batten_value_bool(value);
    } else {
        touch_bytes(batten_value_bytes(value), budget);
    }
}

static void touch_tensor(batten_tensor *tensor) {
    int64_t count = 1, budget = 0;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        REQUIRE(tensor->shape[axis] >= 0);
        if (tensor->shape[axis] == 0) count = 0;
    }
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        REQUIRE(bt_multiply(count, tensor->shape[axis], &count));
    }
    touch_bytes((batten_bytes){tensor->data, (size_t)count * batten_dtype_size(tensor->dtype)},
                &budget);
    if (tensor->mask) touch_bytes((batten_bytes){tensor->mask, (size_t)count}, &budget);
    batten_owner_release(tensor->owner);
}

/* A state's tensors may be strided, so this finds the first and the last byte that one reaches. */
static void touch_strided(const batten_tensor *tensor) {
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        REQUIRE(tensor->shape[axis] >= 0);
        if (tensor->shape[axis] == 0) return;
    }
    int64_t start = 0, end = (int64_t)batten_dtype_size(tensor->dtype), budget = 0;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        int64_t reach = (tensor->shape[axis] - 1) * tensor->strides[axis];
        *(reach < 0 ? &start : &end) += reach;
    }
    touch_bytes((batten_bytes){(const uint8_t *)tensor->data + start, (size_t)(end - start)},
                &budget);
}

static void touch_node(const batten_state *node) {
    int64_t budget = 0;
    if (node->label) touch_bytes(bt_text(node->label), &budget);
    switch (node->kind) {
    case BATTEN_STATE_BIG_INT:
    case BATTEN_STATE_STRING:
    case BATTEN_STATE_BYTES: touch_bytes(node->bytes, &budget); break;
    case BATTEN_STATE_TENSOR: touch_strided(node->tensor); break;
    default:
        REQUIRE(node->kind != BATTEN_STATE_DICT || node->count % 2 == 0);
        for (size_t i = 0; i < node->count; i++) touch_node(&node->items[i]);
    }
}

void exercise_state(batten_state *state) {
    touch_node(state);
    batten_state_free(state);
}

/* What Python makes of a column: a state, or NumPy arrays of all rows and of one. */
static void convert_to_tensors(const batten_array *column) {
    batten_tensor tensor;
    batten_state *state;
    batten_value first = batten_array_at(column, 0);
    if (batten_value_is_state(first) && succeeds(batten_value_state(first, &state, &fuzz_error)))
        exercise_state(state);
    if (batten_schema_dtype(column->schema) == BATTEN_DTYPE_NONE) return;
    if (succeeds(batten_array_to_tensor(column, NULL, &tensor, &fuzz_error))) touch_tensor(&tensor);
    if (succeeds(batten_value_tensor(first, &tensor, &fuzz_error))) touch_tensor(&tensor);
}

static int count_text(void *context, const void *bytes, size_t size) {
    int64_t *budget = context;
    touch_bytes((batten_bytes){bytes, size}, budget);
    return *budget > 0 ? 0 : 1;
}

static void check_sizes(const batten_array *array) {
    REQUIRE(bt_array_check_sizes(array, &fuzz_error) == BATTEN_OK);
    for (size_t i = 0; i < array->schema->child_count; i++) check_sizes(array->children[i]);
}

/* Returns whether the array is small enough to convert. */
static bool touch_array(const batten_array *array) {
    check_sizes(array);
    REQUIRE(bt_array_validate(array, (bt_span){0, array->length}, &fuzz_error) == BATTEN_OK);
    int64_t budget = MAX_VALUES;
    for (int64_t row = 0; row < array->length && budget > 0; row++) {
        touch_value(batten_array_at(array, row), &budget);
    }
    bool is_small = MAX_VALUES - budget <= MAX_VALUES_TO_CONVERT;
    budget = MAX_VALUES_TO_CONVERT;
    touch_value(batten_array_at(array, array->length - 1), &budget);
    return is_small;
}

void exercise_array(const batten_array *array) {
    bool is_small = touch_array(array), had_leave = fuzz_may_lack_memory;
    int64_t budget = MAX_VALUES;
    if (is_small && array->schema->type == BATTEN_TYPE_STRUCT && array->null_count == 0) {
        (void)succeeds(batten_json_write_rows(array, count_text, &budget, &fuzz_error));
    }
    /* A null row of a tensor type takes no bytes here, but its whole shape in NumPy. */
    fuzz_may_lack_memory = true;
    if (is_small) convert_to_tensors(array);
    fuzz_may_lack_memory = had_leave;
    batten_array_release(array);
}

void exercise_table(const batten_table *table) {
    size_t count = BT_MIN(batten_table_num_chunks(table), MAX_BATCHES);
    for (size_t i = 0; i < count; i++) {
        const batten_array *chunk = batten_table_chunk(table, i);
        REQUIRE(bt_schema_same_type(chunk->schema, batten_table_schema(table)));
        if (i == 0) {
            exercise_array(batten_array_retain(chunk));
        } else {
            touch_array(chunk);
        }
    }
    batten_table_release(table);
}

void exercise_schema(const batten_schema *schema) {
    char *text;
    struct ArrowSchema exported;
    if (succeeds(batten_schema_type_text(schema, &text, &fuzz_error))) batten_free(text);
    if (succeeds(batten_schema_value_text(schema, &text, &fuzz_error))) batten_free(text);
    if (succeeds(batten_schema_export(schema, &exported, &fuzz_error))) exported.release(&exported);
    batten_schema_release(schema);
}

void exercise_stream(struct ArrowArrayStream *stream) {
    batten_schema *schema;
    REQUIRE(succeeds(bt_stream_schema(stream, &schema, &fuzz_error)));
    for (int batch = 0; batch < MAX_BATCHES; batch++) {
        batten_array *rows;
        if (!succeeds(bt_stream_next(stream, schema, &rows, &fuzz_error)) || !rows) break;
        exercise_array(rows);
    }
    exercise_schema(schema);
    bt_stream_release(stream);
}
