/* What a schema means for values, and how to make one with no Arrow library. */
#ifndef BATTEN_TYPES_H
#define BATTEN_TYPES_H

#include "batten/tensor.h"

/* The kind of object that a field gives. Dictionaries and run ends have their values' kind. */
typedef enum batten_kind {
    BATTEN_KIND_NULL = 0,
    BATTEN_KIND_SCALAR,   /* batten_schema_type() says which. */
    BATTEN_KIND_BFLOAT16, /* This and the next are scalars that Arrow has no type for. */
    BATTEN_KIND_COMPLEX,
    BATTEN_KIND_VECTOR, /* A 1-d array: a list of numbers or bools, or of NumPy's times. */
    BATTEN_KIND_TENSOR, /* Batten's struct of data and shape, or a canonical Arrow tensor. */
    BATTEN_KIND_RAGGED, /* A list of vectors, at any depth. */
    BATTEN_KIND_LIST,   /* Any other list. */
    BATTEN_KIND_MAP,
    BATTEN_KIND_RECORD,
    BATTEN_KIND_UNION, /* Each value has the kind of the child that holds it. */
    BATTEN_KIND_UUID,  /* arrow.uuid, whose 16 bytes batten_value_bytes() lends. */
    BATTEN_KIND_FLOAT8 /* A scalar; batten_schema_dtype() says of which 8-bit float. */
} batten_kind;

/* The rows of a file are records whatever its columns are called: do not ask this of its schema. */
BATTEN_API batten_kind batten_schema_kind(const batten_schema *schema);

/* Whether a map was inferred from values with integer keys. Python reads such a map as a dict, and
 * any other as a list of pairs. */
BATTEN_API bool batten_schema_is_dict(const batten_schema *schema);

/* The dtype of a scalar, or of the innermost elements of lists and tensors; NONE if there is no
 * such dtype. Timestamps with a zone count in UTC. It is BOOL for arrow.bool8, whose type is INT8.
 */
BATTEN_API batten_dtype batten_schema_dtype(const batten_schema *schema);

/* Writes a type on one line as the values read, as in `tensor<float32>` or `list<string>`.
 * batten_schema_type_text() writes it as it is stored. End `*out` with batten_free(). */
BATTEN_API batten_status batten_schema_value_text(const batten_schema *schema, char **out,
                                                  batten_error *err);
/* The same for the fields of a struct, one on each line, with nested records indented and control
 * characters escaped. There is no newline after the last. */
BATTEN_API batten_status batten_schema_text(const batten_schema *schema, char **out,
                                            batten_error *err);

/* Constructors. Each makes the nameless, nullable field that inference would make for such values.
 * batten_schema_import() takes all other Arrow types. */

/* A type that has no children, no unit and no size: null, bool, a number, a date, text, bytes. */
BATTEN_API batten_status batten_schema_of_type(batten_type type, batten_schema **out,
                                               batten_error *err);
BATTEN_API batten_status batten_schema_of_dtype(batten_dtype dtype, batten_schema **out,
                                                batten_error *err);
/* A time, a timestamp or a duration. `zone` may be NULL. */
BATTEN_API batten_status batten_schema_of_time(batten_type type, batten_time_unit unit,
                                               const char *zone, batten_schema **out,
                                               batten_error *err);
BATTEN_API batten_status batten_schema_of_decimal(int32_t precision, int32_t scale,
                                                  batten_schema **out, batten_error *err);
BATTEN_API batten_status batten_schema_of_uuid(batten_schema **out, batten_error *err);
BATTEN_API batten_status batten_schema_of_list(const batten_schema *item, bool items_may_be_null,
                                               batten_schema **out, batten_error *err);
/* Of any rank and shape. */
BATTEN_API batten_status batten_schema_of_tensor(batten_dtype dtype, batten_schema **out,
                                                 batten_error *err);
/* Each field takes its name from `names`, and its type from `fields`. */
BATTEN_API batten_status batten_schema_of_record(const char *const *names,
                                                 batten_schema *const *fields, size_t count,
                                                 batten_schema **out, batten_error *err);

#endif
