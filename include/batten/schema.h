/* Schemas. A batten_schema is one named, typed field with its children. The schema of a file is a
 * struct whose children are the columns and whose metadata is the file's. */
#ifndef BATTEN_SCHEMA_H
#define BATTEN_SCHEMA_H

#include "batten/arrow_c.h"
#include "batten/base.h"

/* Deeper schemas are refused with BATTEN_LIMIT. */
#define BATTEN_MAX_DEPTH 128

typedef struct batten_schema batten_schema;

/* Arrow's types. */
typedef enum batten_type {
    BATTEN_TYPE_NULL = 0,
    BATTEN_TYPE_BOOL,
    BATTEN_TYPE_INT8,
    BATTEN_TYPE_INT16,
    BATTEN_TYPE_INT32,
    BATTEN_TYPE_INT64,
    BATTEN_TYPE_UINT8,
    BATTEN_TYPE_UINT16,
    BATTEN_TYPE_UINT32,
    BATTEN_TYPE_UINT64,
    BATTEN_TYPE_FLOAT16,
    BATTEN_TYPE_FLOAT32,
    BATTEN_TYPE_FLOAT64,
    BATTEN_TYPE_DECIMAL32,
    BATTEN_TYPE_DECIMAL64,
    BATTEN_TYPE_DECIMAL128,
    BATTEN_TYPE_DECIMAL256,
    BATTEN_TYPE_DATE32,
    BATTEN_TYPE_DATE64,
    BATTEN_TYPE_TIME32,
    BATTEN_TYPE_TIME64,
    BATTEN_TYPE_TIMESTAMP,
    BATTEN_TYPE_DURATION,
    BATTEN_TYPE_INTERVAL_MONTHS,
    BATTEN_TYPE_INTERVAL_DAY_TIME,
    BATTEN_TYPE_INTERVAL_MONTH_DAY_NANO,
    BATTEN_TYPE_FIXED_BINARY,
    BATTEN_TYPE_BINARY,
    BATTEN_TYPE_LARGE_BINARY,
    BATTEN_TYPE_BINARY_VIEW,
    BATTEN_TYPE_STRING,
    BATTEN_TYPE_LARGE_STRING,
    BATTEN_TYPE_STRING_VIEW,
    BATTEN_TYPE_LIST,
    BATTEN_TYPE_LARGE_LIST,
    BATTEN_TYPE_LIST_VIEW,
    BATTEN_TYPE_LARGE_LIST_VIEW,
    BATTEN_TYPE_FIXED_LIST,
    BATTEN_TYPE_MAP, /* One child: a struct of key and value. */
    BATTEN_TYPE_STRUCT,
    BATTEN_TYPE_SPARSE_UNION,
    BATTEN_TYPE_DENSE_UNION,
    BATTEN_TYPE_RUN_END,   /* Two children: run ends and values. */
    BATTEN_TYPE_DICTIONARY /* One child: the values. */
} batten_type;

typedef enum batten_time_unit {
    BATTEN_SECONDS = 0,
    BATTEN_MILLISECONDS,
    BATTEN_MICROSECONDS,
    BATTEN_NANOSECONDS
} batten_time_unit;

/* Copies `source`, which stays the caller's. */
BATTEN_API batten_status batten_schema_import(const struct ArrowSchema *source, batten_schema **out,
                                              batten_error *err);
/* The caller ends `*out` through its `release` member. */
BATTEN_API batten_status batten_schema_export(const batten_schema *schema, struct ArrowSchema *out,
                                              batten_error *err);

BATTEN_API batten_schema *batten_schema_retain(const batten_schema *schema);
BATTEN_API void batten_schema_release(const batten_schema *schema);

BATTEN_API const char *batten_schema_name(const batten_schema *schema);
BATTEN_API batten_type batten_schema_type(const batten_schema *schema);
BATTEN_API bool batten_schema_is_nullable(const batten_schema *schema);
/* Of times, timestamps and durations. */
BATTEN_API batten_time_unit batten_schema_time_unit(const batten_schema *schema);
/* Of timestamps; "" for none. */
BATTEN_API const char *batten_schema_time_zone(const batten_schema *schema);
/* Of decimals. */
BATTEN_API int32_t batten_schema_precision(const batten_schema *schema);
BATTEN_API int32_t batten_schema_scale(const batten_schema *schema);
/* The bytes of a fixed binary, or the elements of a fixed list. */
BATTEN_API int32_t batten_schema_fixed_size(const batten_schema *schema);

BATTEN_API size_t batten_schema_num_children(const batten_schema *schema);
/* NULL if there is no such child. */
BATTEN_API const batten_schema *batten_schema_child(const batten_schema *schema, size_t index);
/* Finds the child called `name`. BATTEN_NOT_FOUND says whether it is missing or duplicated.
 * `*index` is then left alone, or set to the first of them. A unique name is found in constant
 * time. */
BATTEN_API batten_status batten_schema_find(const batten_schema *schema, const char *name,
                                            size_t *index, batten_error *err);

/* Lends the metadata pairs and sets `*count`. */
BATTEN_API const batten_key_value *batten_schema_metadata(const batten_schema *schema,
                                                          size_t *count);

/* Whether both have the same types, field names, nullability and meaning (extension types, tensor
 * and dtype marks). Other metadata, and the names that writers give to the elements of lists and
 * maps, do not count. */
BATTEN_API bool batten_schema_equals(const batten_schema *a, const batten_schema *b);

/* Writes the type on one line, as in `list<float32 not null>`. End `*out` with batten_free(). */
BATTEN_API batten_status batten_schema_type_text(const batten_schema *schema, char **out,
                                                 batten_error *err);

#endif
