/* Schemas to and from the Arrow C Data interface. */
#include <stdlib.h>

#include "type/schema.h"

static const char unit_letters[] = "smun";

/* Reads comma-separated numbers up to the end of the text; -1 if it holds anything else. */
static int parse_numbers(const char *text, int32_t *numbers, int capacity) {
    int count = 0;
    while (*text) {
        char *end;
        long long number = strtoll(text, &end, 10);
        if (end == text || count == capacity || number != (int32_t)number) return -1;
        if (*end && *end != ',') return -1;
        numbers[count++] = (int32_t)number;
        text = *end ? end + 1 : end;
    }
    return count;
}

/* Whether `rest`, what follows the fixed part of a format, suits the plan's type. */
static bool parse_parameters(const char *rest, batten_schema *plan, int8_t type_codes[128]) {
    int32_t numbers[128];
    batten_type type = plan->type;
    if (bt_has_unit(type)) {
        const char *letter = *rest ? strchr(unit_letters, *rest) : NULL;
        if (!letter) return false;
        plan->unit = (batten_time_unit)(letter - unit_letters);
        if (type == BATTEN_TYPE_TIME32 && plan->unit > BATTEN_MILLISECONDS) return false;
        if (type != BATTEN_TYPE_TIMESTAMP) return rest[1] == '\0';
        if (rest[1] == ':') plan->time_zone = rest + 2;
        return rest[1] == ':';
    }
    int count = parse_numbers(rest, numbers, BT_COUNT_OF(numbers));
    if (bt_is_decimal(type) && (count == 2 || count == 3)) {
        plan->precision = numbers[0];
        plan->scale = numbers[1];
        return (count == 3 ? numbers[2] : 128) == 8 * bt_types[type].value_width;
    }
    if (type == BATTEN_TYPE_FIXED_BINARY || type == BATTEN_TYPE_FIXED_LIST) {
        if (count == 1) plan->fixed_size = numbers[0];
        return count == 1;
    }
    if (bt_is_union(type)) {
        for (int i = 0; i < count; i++) {
            type_codes[i] = (int8_t)(numbers[i] > INT8_MAX ? -1 : BT_MAX(numbers[i], -1));
        }
        plan->type_codes = type_codes;
        return count >= 0 && (size_t)count == plan->child_count;
    }
    return *rest == '\0' && !bt_is_decimal(type);
}

static bool parse_format(const char *format, batten_schema *plan, int8_t type_codes[128]) {
    for (int type = BATTEN_TYPE_NULL; type < BATTEN_TYPE_DICTIONARY; type++) {
        size_t size = strlen(bt_types[type].format);
        if (strncmp(format, bt_types[type].format, size) != 0) continue;
        plan->type = (batten_type)type;
        if (parse_parameters(format + size, plan, type_codes)) return true;
    }
    return false;
}

static batten_bytes take_sized(const uint8_t **next) {
    batten_bytes bytes = {*next + 4, bt_load_u32(*next)};
    *next += 4 + bytes.size;
    return bytes;
}

static void parse_metadata(const uint8_t *next, bt_vec *pairs) {
    int32_t count = bt_load_i32(next);
    next += 4;
    for (int32_t i = 0; i < count; i++) {
        batten_key_value pair = {.key = take_sized(&next)};
        pair.value = take_sized(&next);
        bt_vec_append(pairs, &pair, sizeof pair);
    }
}

static void restore_annotation(const struct ArrowSchema *source, bt_vec *pairs);

static batten_status import_field(const struct ArrowSchema *source, int depth, batten_schema **out,
                                  batten_error *err) {
    if (!source || !source->release || !source->format || source->n_children < 0) {
        return bt_fail(err, BATTEN_INVALID, "the Arrow schema is released or malformed");
    }
    if (depth > BATTEN_MAX_DEPTH) {
        return bt_fail(err, BATTEN_LIMIT, "nested deeper than the limit of %d", BATTEN_MAX_DEPTH);
    }
    int8_t type_codes[128];
    batten_schema plan = {.name = source->name, .child_count = (size_t)source->n_children};
    if (!parse_format(source->format, &plan, type_codes)) {
        return bt_fail(err, BATTEN_UNSUPPORTED, "field '%s': unknown Arrow format '%s'",
                       source->name ? source->name : "", source->format);
    }
    plan.nullable = source->flags & ARROW_FLAG_NULLABLE;
    plan.ordered = source->flags & (source->dictionary ? ARROW_FLAG_DICTIONARY_ORDERED
                                                       : ARROW_FLAG_MAP_KEYS_SORTED);
    if (source->dictionary) {
        plan.index_type = plan.type;
        plan.type = BATTEN_TYPE_DICTIONARY;
        plan.child_count = 1;
    }
    batten_schema **children = bt_alloc_zeroed(plan.child_count, sizeof *children);
    if (!children) return bt_no_memory(err);
    bt_vec pairs = {0};
    batten_status status;
    if (source->metadata) parse_metadata((const uint8_t *)source->metadata, &pairs);
    restore_annotation(source, &pairs);
    BT_TRY_OR_DONE(bt_vec_check(&pairs, err));
    for (size_t i = 0; i < plan.child_count; i++) {
        const struct ArrowSchema *child =
            source->dictionary ? source->dictionary : source->children[i];
        BT_TRY_OR_DONE(import_field(child, depth + 1, &children[i], err));
    }
    plan.children = children;
    status = bt_schema_new_with_pairs(plan, &pairs, out, err);
done:
    bt_vec_free(&pairs);
    bt_schemas_free(children, plan.child_count);
    return status;
}

batten_status batten_schema_import(const struct ArrowSchema *source, batten_schema **out,
                                   batten_error *err) {
    *out = NULL;
    return import_field(source, 1, out, err);
}

static void append_format(const batten_schema *schema, bt_vec *text) {
    batten_type type = schema->type == BATTEN_TYPE_DICTIONARY ? schema->index_type : schema->type;
    bt_vec_printf(text, "%s", bt_types[type].format);
    if (bt_has_unit(type)) bt_vec_printf(text, "%c", unit_letters[schema->unit]);
    if (type == BATTEN_TYPE_TIMESTAMP) bt_vec_printf(text, ":%s", schema->time_zone);
    if (bt_is_decimal(type)) bt_vec_printf(text, "%d,%d", schema->precision, schema->scale);
    if (bt_is_decimal(type) && type != BATTEN_TYPE_DECIMAL128) {
        bt_vec_printf(text, ",%d", 8 * bt_types[type].value_width);
    }
    if (type == BATTEN_TYPE_FIXED_BINARY || type == BATTEN_TYPE_FIXED_LIST) {
        bt_vec_printf(text, "%d", schema->fixed_size);
    }
    for (size_t i = 0; bt_is_union(type) && i < schema->child_count; i++) {
        bt_vec_printf(text, "%s%d", i > 0 ? "," : "", schema->type_codes[i]);
    }
    bt_vec_append_byte(text, 0);
}

static void append_size(bt_vec *bytes, size_t size) {
    bt_vec_append(bytes, &(int32_t){(int32_t)size}, sizeof(int32_t));
}

static void append_metadata(const batten_schema *schema, bt_vec *bytes) {
    size_t count;
    const batten_key_value *pairs = batten_schema_metadata(schema, &count);
    append_size(bytes, count);
    for (size_t i = 0; i < count; i++) {
        batten_key_value pair = pairs[i];
        append_size(bytes, pair.key.size);
        bt_vec_append(bytes, pair.key.data, pair.key.size);
        append_size(bytes, pair.value.size);
        bt_vec_append(bytes, pair.value.data, pair.value.size);
    }
}

typedef struct exported_schema {
    const batten_schema *schema;
    bt_vec text; /* The metadata, and then the format. */
    struct ArrowSchema **pointers;
    struct ArrowSchema children[]; /* The pointers follow. */
} exported_schema;

static void release_exported(struct ArrowSchema *target) {
    exported_schema *exported = target->private_data;
    for (size_t i = 0; i < exported->schema->child_count; i++) {
        struct ArrowSchema *child = &exported->children[i];
        if (child->release) child->release(child);
    }
    bt_release(exported->schema);
    bt_vec_free(&exported->text);
    bt_free(exported);
    target->release = NULL;
}

/* An export leaves the annotation out, but one of our own still knows it. So a dataset that is
 * handed straight to a writer keeps its Parquet types. */
static void restore_annotation(const struct ArrowSchema *source, bt_vec *pairs) {
    if (source->release != release_exported) return;
    const exported_schema *exported = source->private_data;
    const batten_bytes *value = bt_schema_lookup(exported->schema, BT_ANNOTATION_KEY);
    if (!value) return;
    batten_key_value pair = {bt_text(BT_ANNOTATION_KEY), *value};
    bt_vec_append(pairs, &pair, sizeof pair);
}

batten_status batten_schema_export(const batten_schema *schema, struct ArrowSchema *out,
                                   batten_error *err) {
    *out = (struct ArrowSchema){0};
    size_t count = schema->child_count;
    exported_schema *exported =
        bt_alloc_zeroed(1, sizeof *exported + count * (sizeof *out + sizeof out));
    if (!exported) return bt_no_memory(err);
    exported->schema = bt_retain(schema);
    exported->pointers = (struct ArrowSchema **)(exported->children + count);
    *out = (struct ArrowSchema){
        .name = schema->name, .release = release_exported, .private_data = exported};

    append_metadata(schema, &exported->text);
    size_t format_at = exported->text.size;
    append_format(schema, &exported->text);
    batten_status status = bt_vec_check(&exported->text, err);
    for (size_t i = 0; i < count && status == BATTEN_OK; i++) {
        exported->pointers[i] = &exported->children[i];
        status = batten_schema_export(schema->children[i], &exported->children[i], err);
    }
    if (status != BATTEN_OK) {
        release_exported(out);
        return status;
    }
    out->format = (const char *)exported->text.data + format_at;
    if (format_at > sizeof(int32_t)) out->metadata = (const char *)exported->text.data;
    if (schema->nullable) out->flags = ARROW_FLAG_NULLABLE;
    if (schema->type == BATTEN_TYPE_DICTIONARY) {
        out->dictionary = exported->children;
        if (schema->ordered) out->flags |= ARROW_FLAG_DICTIONARY_ORDERED;
    } else {
        out->n_children = (int64_t)count;
        out->children = exported->pointers;
        if (schema->ordered) out->flags |= ARROW_FLAG_MAP_KEYS_SORTED;
    }
    return BATTEN_OK;
}
