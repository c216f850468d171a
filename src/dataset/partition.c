/* Hive partitions: folders named `key=value`, which stand for a column that their files lack. */
#include "array/filter.h"
#include "base/utf8.h"
#include "batten/builder.h"
#include "dataset/read.h"

#define NULL_VALUE "__HIVE_DEFAULT_PARTITION__"

/* A walk over the partitions of one path. Starts as {location}; the caller frees `key` and `value`.
 */
typedef struct key_walk {
    bt_location location;
    bt_vec key, value; /* Each has a NUL after it. */
} key_walk;

static int hex_digit(char c) {
    const char *digits = "0123456789abcdef", *found = strchr(digits, c >= 'A' ? c | 0x20 : c);
    return found && *found ? (int)(found - digits) : -1;
}

/* Undoes percent escapes, unless that would leave something other than text. */
static void unescape(const char *text, size_t size, bt_vec *out) {
    out->size = 0;
    for (size_t i = 0; i < size; i++) {
        bool is_escape = text[i] == '%' && i + 2 < size && hex_digit(text[i + 1]) >= 0 &&
                         hex_digit(text[i + 2]) >= 0;
        int byte = is_escape ? hex_digit(text[i + 1]) * 16 + hex_digit(text[i + 2]) : text[i];
        bt_vec_append_byte(out, (uint8_t)byte);
        i += is_escape ? 2 : 0;
    }
    if (!bt_utf8_is_valid(out->data, out->size)) {
        out->size = 0;
        bt_vec_append(out, text, size);
    }
    bt_vec_append_byte(out, 0);
    out->size -= !out->failed;
}

/* False at the end, or without memory. */
static bool next_key(key_walk *walk) {
    if (walk->location.keys_from == BT_NO_KEYS) return false;
    const char *name = walk->location.path + walk->location.keys_from;
    for (const char *end; (end = strchr(name, '/')); name = end + 1) {
        const char *equals = memchr(name, '=', (size_t)(end - name));
        if (!equals || equals == name) continue;
        unescape(name, (size_t)(equals - name), &walk->key);
        unescape(equals + 1, (size_t)(end - equals - 1), &walk->value);
        walk->location.keys_from = (size_t)(end + 1 - walk->location.path);
        return !walk->key.failed && !walk->value.failed;
    }
    return false;
}

static batten_status end_walk(key_walk *walk, batten_status status, batten_error *err) {
    if (status == BATTEN_OK && (walk->key.failed || walk->value.failed)) status = bt_no_memory(err);
    bt_vec_free(&walk->key);
    bt_vec_free(&walk->value);
    return status;
}

static bool is_null(const bt_vec *value) {
    return bt_bytes_equal(bt_vec_bytes(value), bt_text(NULL_VALUE));
}

/* Only the one spelling of an integer counts: as numbers, "007" and "+7" would lose something. */
static bool parse_integer(const bt_vec *value, int64_t *out) {
    bool is_negative = value->size > 0 && value->data[0] == '-';
    size_t first = is_negative;
    if (value->size == first || (value->data[first] == '0' && value->size > 1)) return false;
    *out = 0;
    for (size_t i = first; i < value->size; i++) {
        int digit = value->data[i] - '0';
        if (digit < 0 || digit > 9 || !bt_multiply(*out, 10, out) ||
            !bt_add(*out, is_negative ? -digit : digit, out)) {
            return false;
        }
    }
    return true;
}

/* The order of batten_type puts these from narrow to wide. */
static batten_type type_of(const bt_vec *value) {
    int64_t number;
    if (is_null(value)) return BATTEN_TYPE_NULL;
    if (!parse_integer(value, &number)) return BATTEN_TYPE_STRING;
    return number >= INT32_MIN && number <= INT32_MAX ? BATTEN_TYPE_INT32 : BATTEN_TYPE_INT64;
}

typedef struct key_column {
    const char *name;
    batten_type type;
} key_column;

static batten_status note_key(const key_walk *walk, bt_vec *columns, bt_arena *names,
                              batten_error *err) {
    const char *name = (const char *)walk->key.data;
    batten_type type = type_of(&walk->value);
    for (size_t i = 0; i < BT_VEC_COUNT(columns, key_column); i++) {
        key_column *column = BT_VEC_ITEMS(columns, key_column) + i;
        if (strcmp(column->name, name) != 0) continue;
        column->type = BT_MAX(column->type, type);
        return BATTEN_OK;
    }
    key_column column = {bt_arena_text(names, bt_text(name)), type};
    if (!column.name) return bt_no_memory(err);
    bt_vec_append(columns, &column, sizeof column);
    return bt_vec_check(columns, err);
}

static batten_status add_columns(batten_dataset *dataset, const key_column *keys, size_t key_count,
                                 batten_error *err) {
    const batten_schema *stored = dataset->schema;
    batten_schema **fields = bt_alloc_zeroed(stored->child_count + key_count, sizeof *fields);
    if (!fields) return bt_no_memory(err);
    size_t count = 0;
    for (; count < stored->child_count; count++) {
        fields[count] = batten_schema_retain(stored->children[count]);
    }
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < key_count && status == BATTEN_OK; i++) {
        if (bt_find_child(stored, keys[i].name, 0) != SIZE_MAX) continue;
        batten_schema plan = {.name = keys[i].name, .type = keys[i].type, .nullable = true};
        if (plan.type == BATTEN_TYPE_NULL) plan.type = BATTEN_TYPE_STRING;
        status = bt_schema_new(&plan, &fields[count++], err);
    }
    batten_schema *joined = NULL;
    if (status == BATTEN_OK) status = bt_schema_with_children(stored, fields, count, &joined, err);
    if (status == BATTEN_OK) {
        batten_schema_release(stored);
        dataset->schema = joined;
    }
    bt_schemas_free(fields, count);
    return status;
}

batten_status bt_partition_add_columns(batten_dataset *dataset, batten_error *err) {
    bt_vec columns = {0};
    bt_arena names = {0};
    key_walk walk = {0};
    batten_status status = BATTEN_OK;
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        bt_fragment *fragment = &dataset->fragments[i];
        walk.location = fragment->location;
        fragment->lacks_its_keys = true;
        while (status == BATTEN_OK && next_key(&walk)) {
            const char *key = (const char *)walk.key.data;
            fragment->lacks_its_keys &= bt_find_child(fragment->schema, key, 0) == SIZE_MAX;
            status = note_key(&walk, &columns, &names, err);
        }
    }
    status = end_walk(&walk, status, err);
    if (status == BATTEN_OK && columns.size > 0) {
        status = add_columns(dataset, BT_VEC_ITEMS(&columns, key_column),
                             BT_VEC_COUNT(&columns, key_column), err);
    }
    bt_arena_free(&names);
    bt_vec_free(&columns);
    return bt_in_file(status, dataset->origins->path, err);
}

static batten_status build_value(const bt_vec *value, const batten_schema *column,
                                 batten_array **out, batten_error *err) {
    batten_builder *builder = NULL;
    BT_TRY(batten_builder_new(&builder, err));
    int64_t number;
    if (is_null(value)) {
        batten_builder_null(builder);
    } else if (!bt_is_string(bt_value_schema(column)->type) && parse_integer(value, &number)) {
        batten_builder_int(builder, number);
    } else {
        batten_builder_string_sized(builder, (const char *)value->data, value->size);
    }
    batten_status status = batten_builder_finish(builder, column, out, err);
    if (status != BATTEN_OK) bt_error_prefix(err, "partition '%s'", column->name);
    batten_builder_free(builder);
    return status;
}

batten_status bt_partition_value(bt_location location, const batten_schema *column,
                                 batten_array **out, batten_error *err) {
    *out = NULL;
    key_walk walk = {.location = location};
    batten_status status = BATTEN_OK;
    while (status == BATTEN_OK && next_key(&walk)) {
        if (strcmp((const char *)walk.key.data, column->name) != 0) continue;
        batten_array_release(*out); /* The innermost folder wins. */
        status = build_value(&walk.value, column, out, err);
    }
    status = end_walk(&walk, status, err);
    if (status != BATTEN_OK) {
        batten_array_release(*out);
        *out = NULL;
    }
    return status;
}
