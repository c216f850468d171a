#include "builder/tape.h"

#include <inttypes.h>

#include "array/check_views.h"
#include "base/utf8.h"
#include "codec/deferred.h"
#include "tensor/flatten.h"
#include "type/field.h"
#include "type/uuid.h"

#define KEPT_TAPE_SIZE BT_MIB
#define FIRST_TAPE_SIZE (16 * sizeof(bt_node))
/* Growing copies the tape. So a small one grows in large steps, and then straight to the size that
 * callers gather before they finish. Only the pages that it uses take memory. */
#define SMALL_TAPE_SIZE (2 * BT_MIB)
#define LARGE_TAPE_SIZE (32 * BT_MIB)

static void free_tape(batten_builder *builder) {
    bt_allocation_free(builder->tape_memory);
    builder->tape_memory = (bt_allocation){0};
    builder->tape = (bt_vec){0};
}

/* A tape is several times the size of its values, so faulting in fresh memory for it would cost
 * more than filling it. Allocations are recycled, and have huge pages. */
static bool grow_tape(batten_builder *builder) {
    size_t size = builder->tape.size;
    size_t capacity = size < SMALL_TAPE_SIZE ? BT_MAX(4 * size, FIRST_TAPE_SIZE)
                                             : BT_MAX(2 * size, LARGE_TAPE_SIZE);
    bt_allocation larger;
    if (!bt_allocation_new(capacity, &larger)) return false;
    bt_copy(larger.data, builder->tape.data, size);
    free_tape(builder);
    builder->tape_memory = larger;
    builder->tape = (bt_vec){larger.data, size, capacity};
    return true;
}

batten_status batten_builder_new(batten_builder **out, batten_error *err) {
    *out = bt_alloc_zeroed(1, sizeof **out);
    if (!*out) return bt_no_memory(err);
    (*out)->key = BT_NO_NAME;
    return BATTEN_OK;
}

void bt_builder_clear_values(batten_builder *builder) {
    batten_builder_drop_unfinished(builder);
    /* A tape that one large commit grew is kept only while such commits go on. */
    size_t kept = BT_MIN(BT_MAX(4 * builder->tape.size, KEPT_TAPE_SIZE), LARGE_TAPE_SIZE);
    builder->tape.size = 0;
    if (builder->tape.capacity > kept) free_tape(builder);
    bt_arena_free(&builder->arena);
    bt_array_list_free(&builder->arrays);
    builder->held_bytes = 0;
    builder->finished_values = 0;
    builder->record_rows = 0;
}

void batten_builder_clear(batten_builder *builder) {
    bt_builder_clear_values(builder);
    bt_names_free(&builder->keys);
}

void batten_builder_free(batten_builder *builder) {
    if (!builder) return;
    batten_builder_clear(builder);
    free_tape(builder);
    for (size_t i = 0; i < BT_COUNT_OF(builder->elements); i++) {
        batten_schema_release(builder->elements[i]);
    }
    bt_free(builder);
}

void batten_builder_drop_unfinished(batten_builder *builder) {
    if (builder->depth > 0) builder->tape.size = builder->open[0] * sizeof(bt_node);
    builder->depth = 0;
    builder->key = BT_NO_NAME;
    builder->error.status = BATTEN_OK;
}

batten_status batten_builder_check(const batten_builder *builder, batten_error *err) {
    if (builder->error.status != BATTEN_OK && err) *err = builder->error;
    return builder->error.status;
}

int64_t batten_builder_num_records(const batten_builder *builder) {
    return builder->finished_values;
}

/* A key that a record lacks takes no node, but it takes a slot in its column once the builder is
 * finished. Those slots count, so that a batch of sparse records stays as small as any other. */
uint64_t batten_builder_size(const batten_builder *builder) {
    uint64_t slots = builder->record_rows * bt_names_count(&builder->keys);
    uint64_t absent = slots - BT_MIN(slots, BT_VEC_COUNT(&builder->tape, bt_node));
    return builder->tape.size + builder->held_bytes + absent * sizeof(int64_t);
}

static bool has_failed(const batten_builder *builder) {
    return builder->error.status != BATTEN_OK;
}

static bt_node *open_node(const batten_builder *builder, size_t level) {
    BT_ASSERT(builder->tape.data);
    return BT_VEC_ITEMS(&builder->tape, bt_node) + builder->open[level];
}

static bt_node *innermost(const batten_builder *builder) {
    return builder->depth ? open_node(builder, builder->depth - 1) : NULL;
}

static bool has_keys(const bt_node *container) {
    return container && container->kind >= BT_NODE_RECORD;
}

/* Names the field being built in the error that `status` came with. False if there is one. */
static bool went_well(batten_builder *builder, batten_status status) {
    if (status == BATTEN_OK) return true;
    bt_path steps[BATTEN_MAX_DEPTH];
    const bt_path *path = NULL;
    for (size_t level = 0; level < builder->depth; level++) {
        size_t key = level + 1 < builder->depth ? open_node(builder, level + 1)->key : builder->key;
        if (!has_keys(open_node(builder, level)) || key == BT_NO_NAME) continue;
        steps[level] = (bt_path){path, (const char *)bt_name_at(&builder->keys, key).data};
        path = &steps[level];
    }
    bt_at_path(status, path, &builder->error);
    return false;
}

#define refuse(builder, status, ...)                                                               \
    ((void)went_well((builder), bt_fail(&(builder)->error, (status), __VA_ARGS__)))

void bt_builder_fail(batten_builder *builder, const batten_error *err) {
    if (has_failed(builder)) return;
    builder->error = *err;
    went_well(builder, err->status);
}

static void *checked_memory(batten_builder *builder, void *memory) {
    if (!memory) went_well(builder, bt_no_memory(&builder->error));
    return memory;
}

/* Keys are mostly short, and two loads that may overlap then cost less than a call of memcmp(). */
static inline bool is_same_key(batten_bytes a, batten_bytes b) {
    if (a.size != b.size || a.size < 4 || a.size > 16) return bt_bytes_equal(a, b);
    if (a.size < 8) {
        return bt_load_u32(a.data) == bt_load_u32(b.data) &&
               bt_load_u32(a.data + a.size - 4) == bt_load_u32(b.data + a.size - 4);
    }
    return bt_load_u64(a.data) == bt_load_u64(b.data) &&
           bt_load_u64(a.data + a.size - 8) == bt_load_u64(b.data + a.size - 8);
}

static void look_up_key(batten_builder *builder, batten_bytes text) {
    builder->key = bt_names_find(&builder->keys, text);
    if (builder->key != BT_NO_NAME) return;
    if (memchr(text.data, 0, text.size) || !bt_utf8_is_valid(text.data, text.size)) {
        refuse(builder, BATTEN_SCHEMA, "a key is not UTF-8, or has a NUL character in it");
    } else if (went_well(builder, bt_names_add(&builder->keys, text, &builder->error))) {
        builder->key = bt_names_count(&builder->keys) - 1;
        builder->held_bytes += text.size;
    }
}

batten_builder *batten_builder_key_sized(batten_builder *builder, const char *name, size_t size) {
    if (has_failed(builder)) return builder;
    if (!has_keys(innermost(builder)) || builder->key != BT_NO_NAME) {
        refuse(builder, BATTEN_INVALID, "a key must be in a record, and have a value after it");
        return builder;
    }
    batten_bytes text = {(const uint8_t *)(size ? name : ""), size};
    size_t count = bt_names_count(&builder->keys);
    size_t likely = builder->likely_key < count ? builder->likely_key : 0;
    if (count > 0 && is_same_key(bt_name_at(&builder->keys, likely), text)) {
        builder->key = likely;
    } else {
        look_up_key(builder, text);
    }
    builder->likely_key = builder->key + 1;
    return builder;
}

batten_builder *batten_builder_key(batten_builder *builder, const char *name) {
    return batten_builder_key_sized(builder, name, strlen(name));
}

static void count_column(batten_builder *builder, bt_node *columns, const bt_node *node) {
    bool is_list = bt_node_is_list(node);
    if (!is_list && node->kind != BT_NODE_COLUMNS) {
        refuse(builder, BATTEN_SCHEMA, "a column must be a list or an array, not a single value");
        return;
    }
    int64_t rows = is_list ? bt_node_length(node) : node->count;
    if (columns->length++ == 0) columns->count = rows;
    if (rows != columns->count) {
        refuse(builder, BATTEN_SCHEMA,
               "has %" PRId64 " rows, but the columns before it have %" PRId64, rows,
               columns->count);
    }
}

/* Counts a finished value in its container. */
static void complete(batten_builder *builder, const bt_node *node) {
    bt_node *container = innermost(builder);
    builder->key = node->key;
    if (container && container->kind == BT_NODE_COLUMNS) {
        count_column(builder, container, node);
    } else if (container && container->kind != BT_NODE_LIST &&
               (node->count != 1 || node->kind == BT_NODE_COLUMNS)) {
        refuse(builder, BATTEN_INVALID, "exactly one value belongs here");
    } else {
        int64_t *total = container ? &container->length : &builder->finished_values;
        int64_t sum;
        if (bt_add(*total, node->count, &sum)) {
            *total = sum;
            builder->record_rows += !container && node->kind == BT_NODE_RECORD;
        } else {
            refuse(builder, BATTEN_LIMIT, "there are too many values");
        }
    }
    builder->key = BT_NO_NAME;
}

static bool is_full(const batten_builder *builder) {
    return builder->tape.size == builder->tape.capacity;
}

static inline bt_node *extend_tape(batten_builder *builder) {
    BT_ASSERT(builder->tape.data && !is_full(builder));
    builder->tape.size += sizeof(bt_node);
    return BT_VEC_ITEMS(&builder->tape, bt_node) + BT_VEC_COUNT(&builder->tape, bt_node) - 1;
}

static bt_node *push(batten_builder *builder, bt_node node) {
    if (has_failed(builder)) return NULL;
    if (has_keys(innermost(builder)) && builder->key == BT_NO_NAME) {
        refuse(builder, BATTEN_INVALID, "a value in a record needs a key before it");
        return NULL;
    }
    if (is_full(builder) && !grow_tape(builder)) return checked_memory(builder, NULL);
    bt_node *slot = extend_tape(builder);
    *slot = node;
    slot->key = (uint32_t)builder->key;
    return slot;
}

static bt_node *add_values(batten_builder *builder, bt_node node) {
    bt_node *added = push(builder, node);
    if (added) complete(builder, added);
    return added ? added : &builder->discarded;
}

static void add(batten_builder *builder, bt_node node) {
    node.count = 1;
    add_values(builder, node);
}

/* Adds a scalar, whose value the caller then sets in place. Nearly every one goes into a record or
 * a list, where there is little to check. */
static inline bt_node *add_scalar(batten_builder *builder, bt_class class) {
    bt_node *container = innermost(builder);
    bt_node_kind expected = builder->key == BT_NO_NAME ? BT_NODE_LIST : BT_NODE_RECORD;
    if (!container || container->kind != expected || container->length == INT64_MAX ||
        has_failed(builder) || is_full(builder)) {
        return add_values(builder, (bt_node){BT_NODE_SCALAR, (uint8_t)class, .count = 1});
    }
    bt_node *node = extend_tape(builder);
    *node = (bt_node){BT_NODE_SCALAR, (uint8_t)class, .key = (uint32_t)builder->key, .count = 1};
    container->length++;
    builder->key = BT_NO_NAME;
    return node;
}

static void begin(batten_builder *builder, bt_node_kind kind) {
    if (!has_failed(builder) && builder->depth == BATTEN_MAX_DEPTH) {
        refuse(builder, BATTEN_LIMIT, "values are nested over %d deep", BATTEN_MAX_DEPTH);
    }
    if (!push(builder, (bt_node){(uint8_t)kind, .count = kind != BT_NODE_COLUMNS})) return;
    builder->open[builder->depth++] = BT_VEC_COUNT(&builder->tape, bt_node) - 1;
    builder->key = BT_NO_NAME;
}

void batten_builder_begin_record(batten_builder *builder) {
    begin(builder, BT_NODE_RECORD);
}

void batten_builder_begin_list(batten_builder *builder) {
    begin(builder, BT_NODE_LIST);
}

void batten_builder_begin_map(batten_builder *builder) {
    begin(builder, BT_NODE_MAP);
}

void batten_builder_begin_columns(batten_builder *builder) {
    begin(builder, BT_NODE_COLUMNS);
}

void batten_builder_end(batten_builder *builder) {
    if (has_failed(builder)) return;
    bt_node *container = innermost(builder);
    if (!container) {
        refuse(builder, BATTEN_INVALID, "there is nothing to end");
    } else if (builder->key != BT_NO_NAME ||
               (container->kind == BT_NODE_MAP && container->length % 2 != 0)) {
        refuse(builder, BATTEN_INVALID, "a key has no value");
    } else {
        size_t place = builder->open[--builder->depth];
        container->inner_nodes = BT_VEC_COUNT(&builder->tape, bt_node) - place - 1;
        complete(builder, container);
    }
}

void batten_builder_null(batten_builder *builder) {
    add(builder, (bt_node){BT_NODE_NULL});
}

void batten_builder_bool(batten_builder *builder, bool value) {
    add_scalar(builder, BT_CLASS_BOOL)->number.integer = value;
}

void batten_builder_int(batten_builder *builder, int64_t value) {
    add_scalar(builder, BT_CLASS_NUMBER)->number = (bt_number){BT_SIGNED, .integer = value};
}

void batten_builder_uint(batten_builder *builder, uint64_t value) {
    add_scalar(builder, BT_CLASS_NUMBER)->number = bt_number_of_unsigned(value);
}

void batten_builder_float(batten_builder *builder, double value) {
    add_scalar(builder, BT_CLASS_NUMBER)->number = (bt_number){BT_FLOATING, .real = value};
}

static const char *keep_text(batten_builder *builder, const void *text, size_t size) {
    if (has_failed(builder)) return NULL;
    builder->held_bytes += size;
    return checked_memory(builder, bt_arena_text(&builder->arena, (batten_bytes){text, size}));
}

static void add_text(batten_builder *builder, bt_class class, const void *text, size_t size) {
    const uint8_t *kept = (const uint8_t *)keep_text(builder, text, size);
    add_scalar(builder, class)->text = (batten_bytes){kept, size};
}

void batten_builder_string_sized(batten_builder *builder, const char *text, size_t size) {
    if (!has_failed(builder) && size > 0 && !bt_utf8_is_valid((const uint8_t *)text, size)) {
        refuse(builder, BATTEN_SCHEMA, "a string is not UTF-8");
    }
    add_text(builder, BT_CLASS_STRING, text, size);
}

void batten_builder_string(batten_builder *builder, const char *text) {
    batten_builder_string_sized(builder, text, strlen(text));
}

void batten_builder_bytes(batten_builder *builder, const void *bytes, size_t size) {
    add_text(builder, BT_CLASS_BINARY, bytes, size);
}

void batten_builder_uuid(batten_builder *builder, const uint8_t bytes[BT_UUID_SIZE]) {
    const uint8_t *kept = (const uint8_t *)keep_text(builder, bytes, BT_UUID_SIZE);
    add(builder,
        (bt_node){BT_NODE_SCALAR, BT_CLASS_BINARY, .is_uuid = true, .text = {kept, BT_UUID_SIZE}});
}

void batten_builder_decimal(batten_builder *builder, const char *text, size_t size) {
    bt_decimal decimal;
    if (!has_failed(builder) &&
        !bt_decimal_parse((batten_bytes){(const uint8_t *)text, size}, &decimal)) {
        refuse(builder, BATTEN_SCHEMA, "%.*s is not a finite decimal of at most %d digits",
               (int)BT_MIN(size, 100), size ? text : "", BT_DECIMAL256_DIGITS);
    }
    add_text(builder, BT_CLASS_DECIMAL, text, size);
}

void batten_builder_date(batten_builder *builder, int32_t days) {
    add_scalar(builder, BT_CLASS_DATE)->ticks = days;
}

static bt_node *add_ticks(batten_builder *builder, bt_class class, int64_t count,
                          batten_time_unit unit) {
    if (has_failed(builder)) return &builder->discarded;
    if ((size_t)unit > BATTEN_NANOSECONDS) {
        refuse(builder, BATTEN_INVALID, "there is no unit of time %d", (int)unit);
    } else if (class == BT_CLASS_TIME &&
               (count < 0 || count >= BT_NANOSECONDS_IN_DAY / bt_tick_of_unit(unit))) {
        refuse(builder, BATTEN_SCHEMA, "a time is not within a day");
    }
    bt_node *node = add_scalar(builder, class);
    node->unit = (uint8_t)unit;
    node->ticks = count;
    return node;
}

void batten_builder_time(batten_builder *builder, int64_t count, batten_time_unit unit) {
    add_ticks(builder, BT_CLASS_TIME, count, unit);
}

void batten_builder_timestamp(batten_builder *builder, int64_t count, batten_time_unit unit,
                              const char *zone) {
    zone = zone && zone[0] ? keep_text(builder, zone, strlen(zone)) : NULL;
    add_ticks(builder, zone ? BT_CLASS_ZONED_TIMESTAMP : BT_CLASS_TIMESTAMP, count, unit)->zone =
        zone;
}

void batten_builder_duration(batten_builder *builder, int64_t count, batten_time_unit unit) {
    add_ticks(builder, BT_CLASS_DURATION, count, unit);
}

/* Takes `array` over, on failure too. */
static bt_tape_array *keep_array(batten_builder *builder, batten_array *array, int32_t rank) {
    if (!went_well(builder, bt_array_list_push(&builder->arrays, array, &builder->error))) {
        return NULL;
    }
    size_t size = sizeof(bt_tape_array) + (size_t)rank * sizeof(int64_t);
    bt_tape_array *source = checked_memory(builder, bt_arena_alloc(&builder->arena, 1, size));
    if (source) *source = (bt_tape_array){.array = array, .rank = rank};
    builder->held_bytes += size + sizeof *array;
    return source;
}

void batten_builder_values(batten_builder *builder, const batten_array *array, int64_t start,
                           int64_t count) {
    if (has_failed(builder)) return;
    if (!went_well(builder, bt_array_check_views(array, &builder->error))) return;
    batten_array *slice;
    if (!went_well(builder, batten_array_slice(array, start, count, &slice, &builder->error)))
        return;
    builder->held_bytes += batten_array_size(slice);
    const bt_tape_array *source = keep_array(builder, slice, 0);
    add_values(builder, (bt_node){BT_NODE_ARRAY, .count = count, .source = source});
}

void batten_builder_list(batten_builder *builder, const batten_array *array) {
    batten_builder_begin_list(builder);
    batten_builder_values(builder, array, 0, array->length);
    batten_builder_end(builder);
}

static batten_status flatten(batten_builder *builder, const batten_tensor *tensor,
                             const void *owner, batten_array **out) {
    int64_t size;
    BT_TRY(bt_tensor_check(tensor, &size, &builder->error));
    BT_TRY(bt_deferred_check((batten_bytes){tensor->data, size > 0}, &builder->error));
    batten_schema **element = &builder->elements[tensor->dtype];
    if (!*element) BT_TRY(bt_field_of_element(tensor->dtype, element, &builder->error));
    builder->held_bytes += (size_t)size * batten_dtype_size(tensor->dtype);
    return bt_tensor_flatten(tensor, *element, owner, out, &builder->error);
}

void bt_builder_add_tensor(batten_builder *builder, const batten_tensor *tensor,
                           const void *owner) {
    batten_array *elements;
    if (has_failed(builder) || !went_well(builder, flatten(builder, tensor, owner, &elements)))
        return;
    bt_tape_array *source = keep_array(builder, elements, tensor->rank);
    if (!source) return;
    source->is_borrowed = !owner && bt_tensor_is_shareable(tensor);
    bt_copy(source->shape, tensor->shape, (size_t)tensor->rank * sizeof *source->shape);
    add(builder, (bt_node){BT_NODE_ARRAY, .rank = (uint8_t)tensor->rank, .source = source});
}

static void add_copy(batten_builder *builder, batten_dtype dtype, batten_bytes element) {
    bt_buffer copy;
    if (has_failed(builder) ||
        !went_well(builder, bt_buffer_copy(element, &copy, &builder->error))) {
        return;
    }
    bt_builder_add_tensor(builder, &(batten_tensor){dtype, .data = copy.data}, copy.owner);
    bt_buffer_release(&copy);
}

static void add_time_scalar(batten_builder *builder, batten_dtype dtype, int64_t ticks) {
    bt_node node = {BT_NODE_SCALAR, BT_CLASS_DATE, (uint8_t)dtype, .ticks = ticks};
    if (dtype >= BATTEN_DTYPE_TIMEDELTA_S) {
        node.class = BT_CLASS_DURATION;
        node.unit = (uint8_t)(dtype - BATTEN_DTYPE_TIMEDELTA_S);
    } else if (dtype >= BATTEN_DTYPE_DATETIME_S) {
        node.class = BT_CLASS_TIMESTAMP;
        node.unit = (uint8_t)(dtype - BATTEN_DTYPE_DATETIME_S);
    }
    add(builder, ticks == INT64_MIN ? (bt_node){BT_NODE_NULL} : node);
}

void batten_builder_scalar(batten_builder *builder, batten_dtype dtype, const void *element) {
    size_t size = batten_dtype_size(dtype);
    if (size == 0 || bt_dtype_is_complex(dtype)) {
        add_copy(builder, dtype, (batten_bytes){element, size});
    } else if (dtype == BATTEN_DTYPE_BOOL) {
        batten_builder_bool(builder, *(const uint8_t *)element != 0);
    } else if (bt_dtype_is_temporal(dtype)) {
        add_time_scalar(builder, dtype, bt_load_i64(element));
    } else {
        bt_number number = bt_number_load(dtype, element);
        /* Other libraries would see only the bits of an 8-bit float. */
        if (bt_dtype_is_float8(dtype)) dtype = BATTEN_DTYPE_FLOAT32;
        add(builder, (bt_node){BT_NODE_SCALAR, BT_CLASS_NUMBER, (uint8_t)dtype, .number = number});
    }
}

void batten_builder_strided(batten_builder *builder, const batten_tensor *tensor) {
    bool is_plain_scalar =
        tensor->rank == 0 && tensor->data && !tensor->byte_swapped && !tensor->mask;
    if (is_plain_scalar) {
        batten_builder_scalar(builder, tensor->dtype, tensor->data);
    } else {
        bt_builder_add_tensor(builder, tensor, NULL);
    }
}

void batten_builder_tensor(batten_builder *builder, batten_dtype dtype, int32_t rank,
                           const int64_t *shape, const void *elements) {
    batten_tensor tensor = {.dtype = dtype, .rank = rank, .data = elements};
    int64_t size;
    if (rank >= 0 && rank <= BATTEN_MAX_RANK) {
        bt_copy(tensor.shape, shape, (size_t)rank * sizeof *shape);
        if (bt_shape_size(rank, shape, &size)) bt_tensor_set_strides(&tensor);
    }
    batten_builder_strided(builder, &tensor);
}
