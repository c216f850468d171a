/* The inside of a schema, and what each type looks like in memory. */
#ifndef BT_TYPE_SCHEMA_H
#define BT_TYPE_SCHEMA_H

#include "base/vec.h"
#include "batten/schema.h"

#define BT_EXTENSION_NAME_KEY "ARROW:extension:name"
#define BT_EXTENSION_METADATA_KEY "ARROW:extension:metadata"
/* Field metadata under this prefix is part of a field's meaning, as extension types are. */
#define BT_MARK_PREFIX "batten:"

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
    int depth; /* Set by bt_schema_new(): 1 for a leaf. */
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

/* As batten_schema_equals(), but ignoring the name and nullability of the two roots. */
bool bt_schema_same_type(const batten_schema *a, const batten_schema *b);
/* Whether `schema` or any field below it has this type. */
bool bt_schema_contains(const batten_schema *schema, batten_type type);

/* Appends what batten_schema_type_text() gives. */
void bt_schema_to_text(const batten_schema *schema, bt_vec *text);

/* Which members of a batten_array a type uses. All but NULL, unions and RUN_END have validity. */
typedef enum bt_layout {
    BT_LAYOUT_NULL,
    BT_LAYOUT_BITS,         /* values: one bit each */
    BT_LAYOUT_FIXED,        /* values: bt_value_width() bytes each */
    BT_LAYOUT_BYTES,        /* offsets, values */
    BT_LAYOUT_VIEWS,        /* values: 16-byte views; blocks */
    BT_LAYOUT_LIST,         /* offsets, one child; maps too */
    BT_LAYOUT_LIST_VIEW,    /* offsets, values: the sizes; one child */
    BT_LAYOUT_FIXED_LIST,   /* one child */
    BT_LAYOUT_STRUCT,       /* children */
    BT_LAYOUT_SPARSE_UNION, /* values: type codes; children */
    BT_LAYOUT_DENSE_UNION,  /* values: type codes; offsets; children */
    BT_LAYOUT_RUN_END,      /* two children: run ends and values */
    BT_LAYOUT_DICTIONARY    /* values: indices; one child: the dictionary */
} bt_layout;

typedef struct bt_type_traits {
    const char *name;
    const char *format; /* In the C Data interface: all of it, or the part before parameters. */
    bt_layout layout;
    uint8_t value_width;  /* Bytes for each entry of `values`, where the type alone fixes it. */
    uint8_t offset_width; /* Bytes for each entry of `offsets`. */
} bt_type_traits;

extern const bt_type_traits bt_types[BATTEN_TYPE_DICTIONARY + 1];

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

static inline bool bt_is_signed(batten_type type) {
    return type >= BATTEN_TYPE_INT8 && type <= BATTEN_TYPE_INT64;
}

static inline bool bt_is_unsigned(batten_type type) {
    return type >= BATTEN_TYPE_UINT8 && type <= BATTEN_TYPE_UINT64;
}

static inline bool bt_is_integer(batten_type type) {
    return bt_is_signed(type) || bt_is_unsigned(type);
}

static inline bool bt_is_float(batten_type type) {
    return type >= BATTEN_TYPE_FLOAT16 && type <= BATTEN_TYPE_FLOAT64;
}

static inline bool bt_is_decimal(batten_type type) {
    return type >= BATTEN_TYPE_DECIMAL32 && type <= BATTEN_TYPE_DECIMAL256;
}

static inline bool bt_has_unit(batten_type type) {
    return type >= BATTEN_TYPE_TIME32 && type <= BATTEN_TYPE_DURATION;
}

static inline bool bt_is_binary(batten_type type) {
    return type >= BATTEN_TYPE_FIXED_BINARY && type <= BATTEN_TYPE_BINARY_VIEW;
}

static inline bool bt_is_string(batten_type type) {
    return type >= BATTEN_TYPE_STRING && type <= BATTEN_TYPE_STRING_VIEW;
}

/* Any kind of list, but not a map. */
static inline bool bt_is_list(batten_type type) {
    return type >= BATTEN_TYPE_LIST && type <= BATTEN_TYPE_FIXED_LIST;
}

static inline bool bt_is_union(batten_type type) {
    return type == BATTEN_TYPE_SPARSE_UNION || type == BATTEN_TYPE_DENSE_UNION;
}

#endif
