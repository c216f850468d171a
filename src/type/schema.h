/* The inside of a schema. As in Arrow's C Data interface, one struct describes a field and its
 * type, and the schema of a file is a struct field without a name.
 *
 * A "plan" is such a struct on the stack, from which bt_schema_new() makes the shared schema.
 * A "mark" is a pair of field metadata under BT_MARK_PREFIX. Marks say what Arrow's types cannot,
 * and other libraries may ignore them.
 *
 * Code that switches on a type asks one of two questions. layout.h says how values are stored, and
 * class.h says what they are. */
#ifndef BT_TYPE_SCHEMA_H
#define BT_TYPE_SCHEMA_H

#include "base/vec.h"
#include "type/layout.h"

#define BT_EXTENSION_NAME_KEY "ARROW:extension:name"
#define BT_EXTENSION_METADATA_KEY "ARROW:extension:metadata"
/* Marks are part of a field's type, as its extension type is. */
#define BT_MARK_PREFIX "batten:"
/* Field metadata that the public API does not show, so that a file's fields read as they do in
 * other libraries. A schema keeps it as its last pair. See format_api/annotation.h. */
#define BT_ANNOTATION_KEY "PARQUET:annotation"

/* Shared and immutable. To make or alter one, fill a plain struct and call bt_schema_new(). */
struct batten_schema {
    const char *name;
    batten_type type;
    bool nullable;
    bool ordered;           /* A dictionary's values, or a map's keys, are in order. */
    batten_type index_type; /* Of a dictionary. */
    batten_time_unit unit;
    int32_t precision, scale;
    int32_t fixed_size;
    const char *time_zone;
    const int8_t *type_codes; /* Of a union: one for each child. NULL in a plan means 0, 1, ... */
    size_t child_count;
    batten_schema *const *children;
    size_t metadata_count;
    const batten_key_value *metadata;
    /* bt_schema_new() sets the rest. */
    int depth; /* 1 for a leaf. */
    uint32_t name_hash;
    const uint32_t *name_slots; /* A hash table of the children. NULL if they are few. */
};

/* Copies the plan's text and retains its children. NULL text counts as "". A plan that Arrow does
 * not allow, or a name that is not UTF-8, is BATTEN_CORRUPT. */
batten_status bt_schema_new(const batten_schema *plan, batten_schema **out, batten_error *err);
/* The same with `pairs`, a vector of batten_key_value that may have failed, as its metadata. */
batten_status bt_schema_new_with_pairs(batten_schema plan, const bt_vec *pairs, batten_schema **out,
                                       batten_error *err);
/* `model` with other children. */
batten_status bt_schema_with_children(const batten_schema *model, batten_schema *const *children,
                                      size_t count, batten_schema **out, batten_error *err);
/* `model` with these pairs added, replacing any with the same keys. */
batten_status bt_schema_with_metadata(const batten_schema *model, const batten_key_value *pairs,
                                      size_t count, batten_schema **out, batten_error *err);
/* Releases each schema, and frees the list. Accepts NULL for either. */
void bt_schemas_free(batten_schema **schemas, size_t count);

/* Puts "field '<name>': " before a failure's message, or lengthens the path that is there. */
batten_status bt_in_field(batten_status status, const batten_schema *field, batten_error *err);

/* Lends the value under `key`, with a NUL after it; NULL if there is none. */
const batten_bytes *bt_schema_lookup(const batten_schema *schema, const char *key);

/* Whether the metadata has exactly this pair. */
bool bt_is_marked(const batten_schema *schema, const char *key, const char *value);

/* The index of the child called `name`, or SIZE_MAX. If several have that name, it is the first of
 * them from `hint` onwards, wrapping around. A name that is unique is found in constant time. */
size_t bt_find_child(const batten_schema *schema, const char *name, size_t hint);

/* As batten_schema_equals(), but ignoring the name and nullability of the two roots. */
bool bt_schema_same_type(const batten_schema *a, const batten_schema *b);
/* Whether `schema` or any field below it has this type. */
bool bt_schema_contains(const batten_schema *schema, batten_type type);

static inline bool bt_is_encoded(const batten_schema *schema) {
    return schema->type == BATTEN_TYPE_DICTIONARY || schema->type == BATTEN_TYPE_RUN_END;
}

/* Follows dictionaries and run ends to the field of their values. */
static inline const batten_schema *bt_schema_decoded(const batten_schema *schema) {
    while (bt_is_encoded(schema)) schema = schema->children[schema->child_count - 1];
    return schema;
}

/* Whether two unions have one mode and the same type codes. */
static inline bool bt_has_same_cases(const batten_schema *a, const batten_schema *b) {
    return a->type == b->type &&
           bt_bytes_equal((batten_bytes){(const uint8_t *)a->type_codes, a->child_count},
                          (batten_bytes){(const uint8_t *)b->type_codes, b->child_count});
}

static inline bt_layout bt_layout_of(const batten_schema *schema) {
    return bt_types[schema->type].layout;
}

static inline size_t bt_value_width(const batten_schema *schema) {
    if (schema->type == BATTEN_TYPE_FIXED_BINARY) return (size_t)schema->fixed_size;
    if (schema->type == BATTEN_TYPE_DICTIONARY) return bt_types[schema->index_type].value_width;
    return bt_types[schema->type].value_width;
}

static inline size_t bt_offset_width(const batten_schema *schema) {
    return bt_types[schema->type].offset_width;
}

static inline bool bt_has_validity(const batten_schema *schema) {
    bt_layout layout = bt_layout_of(schema);
    return layout != BT_LAYOUT_NULL && layout != BT_LAYOUT_SPARSE_UNION &&
           layout != BT_LAYOUT_DENSE_UNION && layout != BT_LAYOUT_RUN_END;
}

/* Whether neighbouring rows have their values side by side in the children. */
static inline bool bt_has_ordered_children(const batten_schema *schema) {
    bt_layout layout = bt_layout_of(schema);
    return layout == BT_LAYOUT_LIST || layout == BT_LAYOUT_FIXED_LIST ||
           layout == BT_LAYOUT_STRUCT || layout == BT_LAYOUT_SPARSE_UNION;
}

#endif
