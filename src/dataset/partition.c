#include "dataset/partition.h"

#include "batten/builder.h"
#include "dataset/hive.h"
#include "dataset/names.h"
#include "filter/operand.h"

/* A walk over the partitions of one path. Starts as {location}; the caller frees `key` and `value`.
 */
typedef struct key_walk {
    bt_location location;
    bt_vec key, value; /* Each has a NUL after it. */
} key_walk;

/* False at the end, or without memory. */
static bool next_key(key_walk *walk) {
    if (walk->location.keys_from == BT_NO_KEYS) return false;
    const char *name = walk->location.path + walk->location.keys_from;
    for (const char *end; (end = strchr(name, '/')); name = end + 1) {
        const char *equals = memchr(name, '=', (size_t)(end - name));
        if (!equals || equals == name) continue;
        bt_unescape_name((batten_bytes){(const uint8_t *)name, (size_t)(equals - name)},
                         &walk->key);
        bt_unescape_name((batten_bytes){(const uint8_t *)equals + 1, (size_t)(end - equals - 1)},
                         &walk->value);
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

batten_status bt_partition_has_key(bt_location location, const char *key, bool *out,
                                   batten_error *err) {
    key_walk walk = {location};
    *out = false;
    while (!*out && next_key(&walk)) *out = strcmp((const char *)walk.key.data, key) == 0;
    return end_walk(&walk, BATTEN_OK, err);
}

static bool is_null(const bt_vec *value) {
    return bt_bytes_equal(bt_vec_bytes(value), bt_text(BT_HIVE_NULL));
}

/* Only the plain form of an integer counts: as numbers, "007" and "+7" would lose something. */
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
    batten_type type; /* What the names alone suggest. */
    /* The key's type as the files recorded it. NULL if they did not, or if some folder's name does
     * not fit that type. */
    const batten_schema *recorded;
    size_t value_count; /* Of the files that have a value other than null. */
} key_column;

typedef struct key_survey {
    bt_hive_record record;
    bt_vec columns;
    bt_arena names;
} key_survey;

static key_column *find_column(const key_survey *survey, const char *name) {
    for (size_t i = 0; i < BT_VEC_COUNT(&survey->columns, key_column); i++) {
        key_column *column = BT_VEC_ITEMS(&survey->columns, key_column) + i;
        if (strcmp(column->name, name) == 0) return column;
    }
    return NULL;
}

static key_column *add_column(key_survey *survey, const char *name) {
    key_column column = {bt_arena_text(&survey->names, bt_text(name)), BATTEN_TYPE_NULL};
    if (!column.name) return NULL;
    const batten_schema *keys = survey->record.keys;
    size_t index = keys ? bt_find_child(keys, name, 0) : SIZE_MAX;
    if (index != SIZE_MAX && bt_hive_can_partition_by(keys->children[index]))
        column.recorded = keys->children[index];
    bt_vec_append(&survey->columns, &column, sizeof column);
    return find_column(survey, name);
}

static batten_status note_key(const key_walk *walk, key_survey *survey, batten_error *err) {
    const char *name = (const char *)walk->key.data;
    key_column *column = find_column(survey, name);
    if (!column) column = add_column(survey, name);
    if (!column) return bt_no_memory(err);
    column->type = BT_MAX(column->type, type_of(&walk->value));
    if (is_null(&walk->value)) return BATTEN_OK;
    column->value_count++;
    if (!column->recorded) return BATTEN_OK;
    batten_array *value;
    batten_status status = bt_hive_parse(bt_vec_bytes(&walk->value), column->recorded, &value, err);
    bt_release(value);
    if (status != BATTEN_SCHEMA) return status;
    column->recorded = NULL;
    return BATTEN_OK;
}

static batten_status insert_field(const batten_dataset *dataset, const key_column *key,
                                  size_t position, batten_schema **fields, size_t *count,
                                  batten_error *err) {
    batten_schema plan = {.name = key->name, .type = key->type, .nullable = true}, *field;
    if (plan.type == BATTEN_TYPE_NULL) plan.type = BATTEN_TYPE_STRING;
    if (key->recorded) plan = *key->recorded;
    plan.nullable |= key->value_count != dataset->fragment_count;
    BT_TRY(bt_schema_new(&plan, &field, err));
    size_t at = (*count)++;
    for (; at > position; at--) fields[at] = fields[at - 1];
    fields[at] = field;
    return BATTEN_OK;
}

/* Recorded keys go back to their places, and the others at the end. */
static batten_status insert_fields(const batten_dataset *dataset, const key_survey *survey,
                                   batten_schema **fields, size_t *count, batten_error *err) {
    const batten_schema *recorded = survey->record.keys;
    for (size_t i = 0, absent = 0; recorded && i < recorded->child_count; i++) {
        const char *name = recorded->children[i]->name;
        const key_column *key = find_column(survey, name);
        if (!key || bt_find_child(dataset->schema, name, 0) != SIZE_MAX ||
            bt_find_child(recorded, name, 0) != i) {
            absent++;
            continue;
        }
        size_t position = BT_VEC_ITEMS(&survey->record.positions, size_t)[i] - absent;
        BT_TRY(insert_field(dataset, key, position, fields, count, err));
    }
    for (size_t i = 0; i < BT_VEC_COUNT(&survey->columns, key_column); i++) {
        const key_column *key = BT_VEC_ITEMS(&survey->columns, key_column) + i;
        if (bt_find_child(dataset->schema, key->name, 0) == SIZE_MAX &&
            (!recorded || bt_find_child(recorded, key->name, 0) == SIZE_MAX)) {
            BT_TRY(insert_field(dataset, key, SIZE_MAX, fields, count, err));
        }
    }
    return BATTEN_OK;
}

/* Adds the keys' columns to the dataset's schema, and removes the metadata that recorded their
 * types. */
static batten_status add_columns(batten_dataset *dataset, const key_survey *survey,
                                 batten_error *err) {
    const batten_schema *stored = dataset->schema;
    size_t most = stored->child_count + BT_VEC_COUNT(&survey->columns, key_column);
    batten_schema **fields = (batten_schema **)bt_alloc_zeroed(most, sizeof *fields), *joined;
    batten_key_value *pairs = bt_alloc_zeroed(stored->metadata_count, sizeof *pairs);
    batten_schema plan = *stored;
    plan.children = fields;
    plan.metadata = pairs;
    plan.child_count = plan.metadata_count = 0;
    batten_status status;
    BT_TRY_OR_DONE(fields && pairs ? BATTEN_OK : bt_no_memory(err));
    for (size_t i = 0; i < stored->child_count; i++)
        fields[plan.child_count++] = bt_retain(stored->children[i]);
    for (size_t i = 0; i < stored->metadata_count; i++) {
        if (!bt_bytes_equal(stored->metadata[i].key, bt_text(BT_HIVE_RECORD_KEY)))
            pairs[plan.metadata_count++] = stored->metadata[i];
    }
    BT_TRY_OR_DONE(insert_fields(dataset, survey, fields, &plan.child_count, err));
    BT_TRY_OR_DONE(bt_schema_new(&plan, &joined, err));
    bt_release(stored);
    dataset->schema = joined;
done:
    bt_schemas_free(fields, plan.child_count);
    bt_free(pairs);
    return status;
}

batten_status bt_partition_add_columns(batten_dataset *dataset, batten_error *err) {
    key_survey survey = {0};
    key_walk walk = {0};
    batten_status status = bt_hive_record_read(dataset->schema, &survey.record, err);
    for (size_t i = 0; i < dataset->fragment_count; i++) {
        bt_fragment *fragment = &dataset->fragments[i];
        walk.location = fragment->location;
        fragment->lacks_its_keys = true;
        while (status == BATTEN_OK && next_key(&walk)) {
            const char *key = (const char *)walk.key.data;
            fragment->lacks_its_keys &= bt_find_child(fragment->schema, key, 0) == SIZE_MAX;
            status = note_key(&walk, &survey, err);
        }
    }
    status = end_walk(&walk, status, err);
    if (status == BATTEN_OK && survey.columns.size > 0) status = add_columns(dataset, &survey, err);
    bt_hive_record_free(&survey.record);
    bt_arena_free(&survey.names);
    bt_vec_free(&survey.columns);
    return bt_in_file(status, dataset->origins->path, err);
}

static batten_status build_value(const bt_vec *value, const batten_schema *column,
                                 batten_array **out, batten_error *err) {
    if (value->size == 0 && bt_is_marked(column, BT_HIVE_EMPTY_KEY, "null"))
        return bt_hive_parse(bt_text(BT_HIVE_NULL), column, out, err);
    /* As an integer, `01` would lose what sets it apart from `1`. */
    batten_status status = (bt_is_integer(column->type) ? bt_hive_parse : bt_hive_parse_any_form)(
        bt_vec_bytes(value), column, out, err);
    if (status != BATTEN_SCHEMA) return status;
    /* The column has the type that some other file stores it under. */
    batten_builder *builder = NULL;
    BT_TRY(batten_builder_new(&builder, err));
    int64_t number;
    if (is_null(value)) {
        batten_builder_null(builder);
    } else if (!bt_is_string(bt_schema_decoded(column)->type) && parse_integer(value, &number)) {
        batten_builder_int(builder, number);
    } else {
        batten_builder_string_sized(builder, (const char *)value->data, value->size);
    }
    status = batten_builder_finish(builder, column, out, err);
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

bool bt_partition_text(bt_location location, const char *key, bt_vec *out) {
    key_walk walk = {.location = location};
    bool has_value = false;
    while (next_key(&walk)) {
        if (strcmp((const char *)walk.key.data, key) != 0) continue;
        has_value = !is_null(&walk.value);
        out->size = 0;
        bt_vec_append(out, walk.value.data, walk.value.size);
    }
    out->failed |= end_walk(&walk, BATTEN_OK, NULL) != BATTEN_OK;
    return has_value && !out->failed;
}
