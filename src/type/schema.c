#include "type/schema.h"

#include <stdio.h>

#include "base/utf8.h"
#include "codec/checksum.h"

enum { MAX_TYPE_CODES = 128, MAX_CHILDREN = 1 << 20 };

static bool has_valid_type_codes(const batten_schema *plan) {
    bool is_taken[MAX_TYPE_CODES] = {0};
    for (size_t i = 0; plan->type_codes && i < plan->child_count; i++) {
        uint8_t code = (uint8_t)plan->type_codes[i];
        if (code >= MAX_TYPE_CODES || is_taken[code]) return false;
        is_taken[code] = true;
    }
    return plan->child_count <= MAX_TYPE_CODES;
}

static bool has_valid_children(const batten_schema *plan) {
    if (plan->type == BATTEN_TYPE_STRUCT) return true;
    if (bt_is_union(plan->type)) return has_valid_type_codes(plan);
    if (plan->type == BATTEN_TYPE_RUN_END) {
        return plan->child_count == 2 && bt_is_signed(plan->children[0]->type) &&
               plan->children[0]->type != BATTEN_TYPE_INT8;
    }
    if (plan->child_count != (size_t)(plan->type >= BATTEN_TYPE_LIST)) return false;
    if (plan->type == BATTEN_TYPE_MAP) {
        return plan->children[0]->type == BATTEN_TYPE_STRUCT && plan->children[0]->child_count == 2;
    }
    return plan->type != BATTEN_TYPE_DICTIONARY || plan->children[0]->type != plan->type;
}

static bool has_valid_parameters(const batten_schema *plan) {
    static const int32_t max_digits[] = {9, 18, 38, 76};
    if (bt_is_decimal(plan->type)) {
        return plan->precision >= 1 &&
               plan->precision <= max_digits[plan->type - BATTEN_TYPE_DECIMAL32] &&
               plan->scale >= INT16_MIN && plan->scale <= INT16_MAX;
    }
    if (bt_has_unit(plan->type) && (unsigned)plan->unit > BATTEN_NANOSECONDS) return false;
    switch (plan->type) {
    case BATTEN_TYPE_TIME32: return plan->unit <= BATTEN_MILLISECONDS;
    case BATTEN_TYPE_TIME64: return plan->unit >= BATTEN_MICROSECONDS;
    case BATTEN_TYPE_FIXED_BINARY:
    case BATTEN_TYPE_FIXED_LIST: return plan->fixed_size >= 0;
    case BATTEN_TYPE_DICTIONARY: return bt_is_integer(plan->index_type);
    default: return true;
    }
}

/* The plan with every member that its type does not use at zero, so that members compare. */
static batten_schema tidied(const batten_schema *plan) {
    batten_schema tidy = *plan;
    batten_type type = plan->type;
    if (!tidy.name) tidy.name = "";
    if (!tidy.time_zone || type != BATTEN_TYPE_TIMESTAMP) tidy.time_zone = "";
    if (!bt_has_unit(type)) tidy.unit = BATTEN_SECONDS;
    if (!bt_is_decimal(type)) tidy.precision = tidy.scale = 0;
    if (!bt_is_union(type)) tidy.type_codes = NULL;
    if (type != BATTEN_TYPE_FIXED_BINARY && type != BATTEN_TYPE_FIXED_LIST) tidy.fixed_size = 0;
    if (type != BATTEN_TYPE_DICTIONARY) tidy.index_type = BATTEN_TYPE_NULL;
    if (type != BATTEN_TYPE_DICTIONARY && type != BATTEN_TYPE_MAP) tidy.ordered = false;
    tidy.depth = 1;
    for (size_t i = 0; i < plan->child_count; i++) {
        tidy.depth = BT_MAX(tidy.depth, plan->children[i]->depth + 1);
    }
    return tidy;
}

static bool is_utf8(const char *text) {
    return bt_utf8_is_valid((const uint8_t *)text, strlen(text));
}

static batten_status check_plan(const batten_schema *plan, batten_error *err) {
    if (!is_utf8(plan->name) || !is_utf8(plan->time_zone)) {
        return bt_corrupt(err, "a field's name or time zone is not UTF-8");
    }
    if (plan->depth > BATTEN_MAX_DEPTH) {
        return bt_fail(err, BATTEN_LIMIT, "field '%s': nested deeper than the limit of %d",
                       plan->name, BATTEN_MAX_DEPTH);
    }
    if (plan->child_count > MAX_CHILDREN) {
        return bt_fail(err, BATTEN_LIMIT, "a record has over %d fields", MAX_CHILDREN);
    }
    if ((unsigned)plan->type > BATTEN_TYPE_DICTIONARY) {
        return bt_corrupt(err, "field '%s': unknown type %d", plan->name, plan->type);
    }
    if (has_valid_parameters(plan) && has_valid_children(plan)) return BATTEN_OK;
    return bt_corrupt(err, "field '%s': invalid %s for a %s", plan->name,
                      has_valid_parameters(plan) ? "children" : "parameters",
                      bt_types[plan->type].name);
}

/* The children's names are indexed by a hash table with linear probing. A slot holds one more than
 * the index of the first child with a name, and IS_DUPLICATED if another has that name too. */
enum { MAX_UNINDEXED = 8, IS_DUPLICATED = 1 << 30 };

static size_t slot_count_for(size_t child_count) {
    if (child_count <= MAX_UNINDEXED) return 0;
    return (size_t)4 << (63 - __builtin_clzll(child_count));
}

/* The seed is an address, so that a file cannot hold names that were chosen to collide. */
static uint32_t hash_name(const char *name) {
    static const char seed;
    return (uint32_t)bt_hash(name, strlen(name), (uintptr_t)&seed);
}

/* The slot that holds `name`, or the empty one where it would go. */
static size_t find_slot(const batten_schema *schema, const char *name, uint32_t hash) {
    size_t last = slot_count_for(schema->child_count) - 1, at = hash & last;
    for (; schema->name_slots[at] != 0; at = (at + 1) & last) {
        const batten_schema *child = schema->children[schema->name_slots[at] % IS_DUPLICATED - 1];
        if (child->name_hash == hash && strcmp(child->name, name) == 0) break;
    }
    return at;
}

static void index_names(batten_schema *schema, uint32_t *slots) {
    schema->name_hash = hash_name(schema->name);
    schema->name_slots = schema->child_count > MAX_UNINDEXED ? slots : NULL;
    for (uint32_t i = 0; schema->name_slots && i < schema->child_count; i++) {
        const batten_schema *child = schema->children[i];
        uint32_t *slot = &slots[find_slot(schema, child->name, child->name_hash)];
        *slot |= *slot ? IS_DUPLICATED : i + 1;
    }
}

static void end_schema(void *object) {
    batten_schema *schema = object;
    for (size_t i = 0; i < schema->child_count; i++) bt_release(schema->children[i]);
}

/* Copies bytes to `*room`, which is zeroed, and moves that past them and a NUL. */
static batten_bytes keep(uint8_t **room, batten_bytes bytes) {
    batten_bytes kept = {*room, bytes.size};
    bt_copy(*room, bytes.data, bytes.size);
    *room += bytes.size + 1;
    return kept;
}

static bool is_annotation(const batten_key_value *pair) {
    return bt_bytes_equal(pair->key, bt_text(BT_ANNOTATION_KEY));
}

static void move_annotation_last(batten_key_value *pairs, size_t count) {
    for (size_t i = 0; i + 1 < count; i++) {
        if (!is_annotation(&pairs[i])) continue;
        batten_key_value annotation = pairs[i];
        pairs[i] = pairs[i + 1];
        pairs[i + 1] = annotation;
    }
}

batten_status bt_schema_new(const batten_schema *plan, batten_schema **out, batten_error *err) {
    *out = NULL;
    batten_schema tidy = tidied(plan);
    BT_TRY(check_plan(&tidy, err));

    /* One allocation holds the schema, its lists, and then its text. */
    size_t slot_count = slot_count_for(tidy.child_count);
    size_t size = sizeof tidy + tidy.child_count * (sizeof(batten_schema *) + 1) +
                  slot_count * sizeof(uint32_t) + strlen(tidy.name) + strlen(tidy.time_zone) + 2;
    for (size_t i = 0; i < tidy.metadata_count; i++) {
        size += sizeof *tidy.metadata + tidy.metadata[i].key.size + tidy.metadata[i].value.size + 2;
    }
    batten_schema *schema = bt_shared_new(size, end_schema);
    if (!schema) return bt_no_memory(err);
    batten_schema **children = (batten_schema **)(schema + 1);
    batten_key_value *metadata = (batten_key_value *)(children + tidy.child_count);
    uint32_t *slots = (uint32_t *)(metadata + tidy.metadata_count);
    int8_t *type_codes = (int8_t *)(slots + slot_count);
    uint8_t *room = (uint8_t *)type_codes + tidy.child_count;

    *schema = tidy;
    for (size_t i = 0; i < tidy.child_count; i++) {
        children[i] = bt_retain(tidy.children[i]);
        type_codes[i] = (int8_t)(tidy.type_codes ? tidy.type_codes[i] : (int8_t)i);
    }
    for (size_t i = 0; i < tidy.metadata_count; i++) {
        metadata[i].key = keep(&room, tidy.metadata[i].key);
        metadata[i].value = keep(&room, tidy.metadata[i].value);
    }
    move_annotation_last(metadata, tidy.metadata_count);
    schema->children = children;
    schema->metadata = metadata;
    schema->type_codes = bt_is_union(tidy.type) ? type_codes : NULL;
    schema->name = (const char *)keep(&room, bt_text(tidy.name)).data;
    schema->time_zone = (const char *)keep(&room, bt_text(tidy.time_zone)).data;
    index_names(schema, slots);
    *out = schema;
    return BATTEN_OK;
}

batten_status bt_schema_new_with_pairs(batten_schema plan, const bt_vec *pairs, batten_schema **out,
                                       batten_error *err) {
    *out = NULL;
    BT_TRY(bt_vec_check(pairs, err));
    plan.metadata = BT_VEC_ITEMS(pairs, batten_key_value);
    plan.metadata_count = BT_VEC_COUNT(pairs, batten_key_value);
    return bt_schema_new(&plan, out, err);
}

batten_status bt_schema_with_children(const batten_schema *model, batten_schema *const *children,
                                      size_t count, batten_schema **out, batten_error *err) {
    batten_schema plan = *model;
    plan.children = children;
    plan.child_count = count;
    if (count != model->child_count) plan.type_codes = NULL;
    return bt_schema_new(&plan, out, err);
}

batten_status bt_schema_with_metadata(const batten_schema *model, const batten_key_value *pairs,
                                      size_t count, batten_schema **out, batten_error *err) {
    *out = NULL;
    batten_key_value *merged = bt_alloc_zeroed(model->metadata_count + count, sizeof *merged);
    if (!merged) return bt_no_memory(err);
    batten_schema plan = *model;
    plan.metadata = merged;
    bt_copy(merged, model->metadata, model->metadata_count * sizeof *merged);
    for (size_t i = 0; i < count; i++) {
        size_t at = 0;
        while (at < plan.metadata_count && !bt_bytes_equal(merged[at].key, pairs[i].key)) at++;
        merged[at] = pairs[i];
        plan.metadata_count = BT_MAX(plan.metadata_count, at + 1);
    }
    batten_status status = bt_schema_new(&plan, out, err);
    bt_free(merged);
    return status;
}

void bt_schemas_free(batten_schema **schemas, size_t count) {
    for (size_t i = 0; schemas && i < count; i++) bt_release(schemas[i]);
    bt_free((void *)schemas);
}

batten_status bt_in_field(batten_status status, const batten_schema *field, batten_error *err) {
    static const char lead[] = "field '";
    if (status == BATTEN_OK || !err || !*field->name) return status;
    if (strncmp(err->message, lead, sizeof lead - 1) != 0) {
        bt_error_prefix(err, "%s%s'", lead, field->name);
        return status;
    }
    char longer[sizeof err->message];
    int size = snprintf(longer, sizeof longer, "%s%s.%s", lead, field->name,
                        err->message + sizeof lead - 1);
    if (size > 0 && (size_t)size < sizeof longer / 2)
        memcpy(err->message, longer, (size_t)size + 1);
    return status;
}

static const batten_bytes *lookup(const batten_schema *schema, batten_bytes key) {
    for (size_t i = 0; i < schema->metadata_count; i++) {
        if (bt_bytes_equal(schema->metadata[i].key, key)) return &schema->metadata[i].value;
    }
    return NULL;
}

const batten_bytes *bt_schema_lookup(const batten_schema *schema, const char *key) {
    return schema->metadata_count > 0 ? lookup(schema, bt_text(key)) : NULL;
}

bool bt_is_marked(const batten_schema *schema, const char *key, const char *value) {
    if (schema->metadata_count == 0) return false;
    const batten_bytes *mark = bt_schema_lookup(schema, key);
    return mark && bt_bytes_equal(*mark, bt_text(value));
}

/* Whether `other` has each mark of `schema`. An empty mark is as good as none. */
static bool has_marks_of(const batten_schema *other, const batten_schema *schema) {
    for (size_t i = 0; i < schema->metadata_count; i++) {
        batten_key_value pair = schema->metadata[i];
        bool is_mark = bt_bytes_start_with(pair.key, bt_text(BT_MARK_PREFIX)) ||
                       bt_bytes_start_with(pair.key, bt_text("ARROW:extension:"));
        if (!is_mark || pair.value.size == 0) continue;
        const batten_bytes *value = lookup(other, pair.key);
        if (!value || !bt_bytes_equal(*value, pair.value)) return false;
    }
    return true;
}

static bool same_type(const batten_schema *a, const batten_schema *b, bool names_count) {
    if (a == b) return true;
    if (a->type != b->type || a->ordered != b->ordered || a->index_type != b->index_type ||
        a->unit != b->unit || a->precision != b->precision || a->scale != b->scale ||
        a->fixed_size != b->fixed_size || a->child_count != b->child_count ||
        strcmp(a->time_zone, b->time_zone) != 0 || !has_marks_of(a, b) || !has_marks_of(b, a)) {
        return false;
    }
    if (a->type_codes && memcmp(a->type_codes, b->type_codes, a->child_count) != 0) return false;
    bool has_names = names_count && (a->type == BATTEN_TYPE_STRUCT || bt_is_union(a->type));
    bool is_encoding = a->type == BATTEN_TYPE_DICTIONARY || a->type == BATTEN_TYPE_RUN_END;
    for (size_t i = 0; i < a->child_count; i++) {
        const batten_schema *first = a->children[i], *second = b->children[i];
        if (has_names && strcmp(first->name, second->name) != 0) return false;
        if (!is_encoding && first->nullable != second->nullable) return false;
        if (!same_type(first, second, a->type != BATTEN_TYPE_MAP)) return false;
    }
    return true;
}

bool bt_schema_same_type(const batten_schema *a, const batten_schema *b) {
    return same_type(a, b, true);
}

bool batten_schema_equals(const batten_schema *a, const batten_schema *b) {
    /* The nameless struct of a file's columns is never null, however its maker flagged it. */
    bool is_root = a->type == BATTEN_TYPE_STRUCT && !*a->name;
    return strcmp(a->name, b->name) == 0 && (is_root || a->nullable == b->nullable) &&
           same_type(a, b, true);
}

bool bt_schema_contains(const batten_schema *schema, batten_type type) {
    for (size_t i = 0; i < schema->child_count; i++) {
        if (bt_schema_contains(schema->children[i], type)) return true;
    }
    return schema->type == type;
}

/* Returns how many children have the name, and sets `*index` as bt_find_child() says. */
static size_t find_children(const batten_schema *schema, const char *name, size_t hint,
                            size_t *index) {
    if (schema->name_slots) {
        uint32_t slot = schema->name_slots[find_slot(schema, name, hash_name(name))];
        if (slot == 0) return 0;
        *index = slot % IS_DUPLICATED - 1;
        if (slot < IS_DUPLICATED) return 1;
    }
    size_t matches = 0;
    for (size_t i = 0; i < schema->child_count; i++) {
        if (strcmp(schema->children[i]->name, name) != 0) continue;
        if (matches++ == 0 || (*index < hint && i >= hint)) *index = i;
    }
    return matches;
}

size_t bt_find_child(const batten_schema *schema, const char *name, size_t hint) {
    if (hint < schema->child_count && strcmp(schema->children[hint]->name, name) == 0) return hint;
    size_t index = SIZE_MAX;
    find_children(schema, name, hint, &index);
    return index;
}

batten_status batten_schema_find(const batten_schema *schema, const char *name, size_t *index,
                                 batten_error *err) {
    size_t matches = find_children(schema, name, 0, index);
    if (matches == 1) return BATTEN_OK;
    if (matches == 0) return bt_fail(err, BATTEN_NOT_FOUND, "no field is named '%s'", name);
    return bt_fail(err, BATTEN_NOT_FOUND, "the name '%s' is duplicated: %zu fields have it", name,
                   matches);
}

batten_schema *batten_schema_retain(const batten_schema *schema) {
    return bt_retain(schema);
}

void batten_schema_release(const batten_schema *schema) {
    bt_release(schema);
}

const char *batten_schema_name(const batten_schema *schema) {
    return schema->name;
}

batten_type batten_schema_type(const batten_schema *schema) {
    return schema->type;
}

bool batten_schema_is_nullable(const batten_schema *schema) {
    return schema->nullable;
}

batten_time_unit batten_schema_time_unit(const batten_schema *schema) {
    return schema->unit;
}

const char *batten_schema_time_zone(const batten_schema *schema) {
    return schema->time_zone;
}

int32_t batten_schema_precision(const batten_schema *schema) {
    return schema->precision;
}

int32_t batten_schema_scale(const batten_schema *schema) {
    return schema->scale;
}

int32_t batten_schema_fixed_size(const batten_schema *schema) {
    return schema->fixed_size;
}

size_t batten_schema_num_children(const batten_schema *schema) {
    return schema->child_count;
}

const batten_schema *batten_schema_child(const batten_schema *schema, size_t index) {
    return index < schema->child_count ? schema->children[index] : NULL;
}

const batten_key_value *batten_schema_metadata(const batten_schema *schema, size_t *count) {
    *count = schema->metadata_count;
    if (*count > 0 && is_annotation(&schema->metadata[*count - 1])) --*count;
    return schema->metadata;
}
